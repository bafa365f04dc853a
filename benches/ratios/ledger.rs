//! Reading, writing and sharing ledgers of several sizes.

use crate::{
    fixtures::{Ledger, USUAL_FILES, with_files},
    support::Repo,
    table::{NO_TARGET, against, in_f, row},
    timing::{Times, rounds, time, time_all, time_f, time_script},
};

const STATUS_TARGET_AT_10_000: &str = "3 F";
const STATUS_TARGET_AT_100_000: &str = "4 F";

pub fn sizes() {
    let small = Ledger::with_tasks(1_000);
    let middle = Ledger::with_tasks(10_000);
    let large = Ledger::with_tasks(100_000);

    // Those that only read come first, while the ledgers are as they were made.
    status(&middle.repo);
    let status_line = |_: &Ledger| "git-vx status".to_owned();
    growth(
        "status",
        &small,
        &large,
        status_line,
        STATUS_TARGET_AT_100_000,
    );
    for verb in ["show --json", "show"] {
        let line = |ledger: &Ledger| format!("git-vx {verb} {}", ledger.done_task);
        growth(verb, &small, &large, line, "3 F; 1.3");
    }
    status_of_all(&middle.repo, &large.repo);
    planning(&middle, &large);
    status_after_a_write(&large.repo);

    large.repo.ok("git vx sync; git -C ../origin.git gc -q");
    let plain = without_a_ledger();
    users_own_git(&large.repo, &plain);
    sync(&large.repo, &plain);
    add(&middle.repo, "10,000");
    add(&large.repo, "100,000");
}

fn status(middle: &Repo) {
    let mut f = Times::default();
    let mut status = Times::default();
    for _ in rounds(101) {
        f.push(time_f(middle));
        status.push(time(middle, "git-vx status"));
    }
    row(
        "`status`, 20 open among 10,000",
        &in_f(&status, &f),
        STATUS_TARGET_AT_10_000,
    );
}

/// A verb that reads only open tasks, which should hardly feel the struck ones.
fn growth(
    verb: &str,
    small: &Ledger,
    large: &Ledger,
    line: impl Fn(&Ledger) -> String,
    target: &str,
) {
    let mut f = Times::default();
    let mut at_small = Times::default();
    let mut at_large = Times::default();
    for _ in rounds(101) {
        f.push(time_f(&large.repo));
        at_small.push(time(&small.repo, &line(small)));
        at_large.push(time(&large.repo, &line(large)));
    }
    let growth = at_large.ratio_to(&at_small);
    row(
        f!("`{verb}`, 20 open among 100,000"),
        f!(
            "{}; {growth:.2} times its time at 1,000",
            in_f(&at_large, &f)
        ),
        target,
    );
}

fn status_of_all(middle: &Repo, large: &Repo) {
    middle.ok("git notes --ref=vexillum list | cut -d' ' -f1 >$T/notes");
    let read_notes = "sh -c 'exec git cat-file --batch --buffer <$T/notes'";
    let mut f = Times::default();
    let mut at_middle = Times::default();
    let mut gits_share = Times::default();
    let mut at_large = Times::default();
    for _ in rounds(7) {
        f.push(steady_f(middle));
        at_middle.push(time(middle, "git-vx status --all --json"));
        gits_share.push(time(middle, read_notes));
        at_large.push(time(large, "git-vx status --all --json"));
    }
    let growth = at_large.ratio_to(&at_middle);
    row(
        "`status --all --json`, 10,000",
        f!(
            "{}; {growth:.1} times that at 100,000",
            in_f(&at_middle, &f)
        ),
        NO_TARGET,
    );
    row(
        "`git cat-file --batch` of those 10,000 notes",
        &in_f(&gits_share, &f),
        NO_TARGET,
    );
}

/// For a row with few rounds, where one slow F would move the result.
fn steady_f(r: &Repo) -> f64 {
    let mut f = Times::default();
    for _ in rounds(9) {
        f.push(time_f(r));
    }
    f.median()
}

fn planning(middle: &Ledger, large: &Ledger) {
    let seconds = large.planning_time / 1000.0;
    let growth = large.planning_time / middle.planning_time;
    row(
        "`add --plan`, 100,000",
        f!("{seconds:.1} s; {growth:.1} times its time at 10,000"),
        "linear",
    );
}

fn status_after_a_write(large: &Repo) {
    let mut f = Times::default();
    let mut status = Times::default();
    for _ in rounds(51) {
        large.ok("git vx strike $(git vx add x --run true)");
        f.push(time_f(large));
        status.push(time(large, "git-vx status"));
    }
    row(
        "`status`, 20 open among 100,000, just after a write",
        &in_f(&status, &f),
        STATUS_TARGET_AT_100_000,
    );
}

/// It has ten branches, as a repository with a ledger has for its tasks that are done.
fn without_a_ledger() -> Repo {
    let r = with_files(USUAL_FILES).with_origin();
    r.ok("git gc -q");
    for n in 1..=10 {
        r.ok(f!("git branch side/{n}"));
    }
    r.ok("git push -q origin 'refs/heads/side/*'; git fetch -q");
    r
}

fn users_own_git(large: &Repo, plain: &Repo) {
    for line in ["git status", "git fetch"] {
        let mut with = Times::default();
        let mut without = Times::default();
        for _ in rounds(101) {
            with.push(time(large, line));
            without.push(time(plain, line));
        }
        row(
            f!("the user's `{line}` with that ledger, against without"),
            &against(&with, &without),
            "1.2",
        );
    }
}

fn sync(large: &Repo, plain: &Repo) {
    let by_hand = [
        "git fetch origin refs/vexillum/tasks",
        "git push origin refs/vexillum/tasks",
    ];
    let mut sync = Times::default();
    let mut same_ledger = Times::default();
    let mut code_only = Times::default();
    for n in rounds(21) {
        large.ok("git vx add x --run true");
        same_ledger.push(time_all(large, &by_hand));

        large.ok("git vx add x --run true");
        plain.ok(f!("save f{n}"));
        sync.push(time(large, "git-vx sync"));
        code_only.push(time_all(plain, &["git fetch", "git push"]));
    }
    row(
        "`sync` of one event at 100,000, against a plain fetch and push of such a commit",
        &against(&sync, &same_ledger),
        "3",
    );
    row(
        "the same, against those of a code commit in a repository with no ledger",
        &against(&sync, &code_only),
        NO_TARGET,
    );
}

fn add(r: &Repo, size: &str) {
    let mut f = Times::default();
    let mut add = Times::default();
    for _ in rounds(51) {
        f.push(time_f(r));
        add.push(time(r, "git-vx add 'One more task' --run true"));
    }
    row(f!("`add` at {size}"), &in_f(&add, &f), "6 F");
}

pub fn writers() {
    let r = Repo::new();
    let mut at_once = Times::default();
    let mut in_turn = Times::default();
    for _ in rounds(9) {
        at_once.push(time_script(
            &r,
            "for n in $(seq 32); do git-vx add x --run true & done; wait",
        ));
        in_turn.push(time_script(
            &r,
            "for n in $(seq 32); do git-vx add x --run true; done",
        ));
    }
    row(
        "32 writers at once, against one after another",
        &against(&at_once, &in_turn),
        "1.0",
    );
}
