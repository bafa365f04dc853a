//! Work on worktrees, against what plain git takes for the same.

use std::time::Instant;

use crate::{
    fixtures::{USUAL_FILES, with_files},
    support::Repo,
    table::{NO_TARGET, against, in_f, milliseconds_in_f, row},
    timing::{Times, bare_command, milliseconds_since, rounds, time, time_all, time_f},
};

pub fn land() {
    let r = with_files(USUAL_FILES);
    let by_hand = [
        "git -C ../side rebase main",
        "git merge --ff-only side",
        "git worktree remove ../side",
        "git branch -d side",
    ];
    let mut ours = Times::default();
    let mut plain = Times::default();
    for n in rounds(21) {
        let id = r.done(f!("save ours{n}"));
        r.ok("git worktree add -q -b side ../side");
        r.at("side").ok(f!("save plain{n}"));
        r.ok(f!("save moved{n}"));

        ours.push(time(&r, f!("git-vx land {id}")));
        plain.push(time_all(&r, &by_hand));
    }
    row(
        "`land`, base moved, strike included, against the four git commands",
        &against(&ours, &plain),
        "0.6",
    );

    if which::which("wt").is_ok() {
        beside_worktrunk(&r);
    }
}

/// A verb of git vx, and the nearest one of worktrunk.
#[derive(Default)]
struct Rivals {
    ours: Times,
    theirs: Times,
}

impl Rivals {
    fn row(&self, work: &str, f: &Times) {
        let ours = in_f(&self.ours, f);
        let theirs = in_f(&self.theirs, f);
        row(work, f!("{ours} against {theirs}"), NO_TARGET);
    }
}

fn beside_worktrunk(r: &Repo) {
    let mut f = Times::default();
    let mut start = Rivals::default();
    let mut look = Rivals::default();
    let mut land = Rivals::default();
    for n in rounds(11) {
        let task = format!("vx{n}");
        start
            .ours
            .push(time(r, f!("git-vx dispatch --harness manual {task}")));
        start.theirs.push(time(r, f!("wt switch --create wt{n}")));

        let worktree = r.at(f!("repo.wt{n}"));
        r.camp(&task).ok(f!("save {task}"));
        r.ok(f!("git vx finish {task}"));
        worktree.ok(f!("save wt{n}"));
        r.ok(f!("save wt-moved{n}"));

        f.push(time_f(r));
        look.ours.push(time(r, "git-vx status"));
        look.theirs.push(time(r, "wt list"));
        land.ours.push(time(r, f!("git-vx land {task}")));
        land.theirs.push(time(&worktree, "wt merge --yes"));
        // Worktrunk removes its worktree in the background.
        r.ok("sleep 0.5");
    }
    start.row(
        "`dispatch --harness manual`, against `wt switch --create`",
        &f,
    );
    look.row("`status`, against `wt list`", &f);
    land.row("`land`, against `wt merge`", &f);
}

pub fn dispatch() {
    dispatch_in(&with_files(USUAL_FILES), "700 files", 21);
    dispatch_in(&with_files(50_000), "50,000 files", 7);
}

fn dispatch_in(r: &Repo, size: &str, round_count: usize) {
    r.ok("mkfifo $T/runs");
    // This worktree stands for a warm camp, and has an index that is newer than its files.
    r.ok("git worktree add -q --detach ../warm; sleep 1; git -C ../warm status -s");
    let mut ours = Times::default();
    let mut gits_share = Times::default();
    let mut plain = Times::default();
    for n in rounds(round_count) {
        r.ok(f!("save moved{n}; sync"));
        ours.push(time_until_the_soldier_runs(r));
        gits_share.push(time_all(
            r,
            &[
                "git update-ref refs/probe main",
                "git -C ../warm --no-optional-locks status --porcelain -uall --ignored=matching",
                f!("git -C ../warm checkout --quiet --force -B warm{n} main"),
            ],
        ));
        plain.push(time(r, f!("git worktree add -b side{n} ../side{n}")));
    }
    row(
        f!("`dispatch` into a warm camp, {size}, against `git worktree add -b`"),
        &against(&ours, &plain),
        NO_TARGET,
    );
    row(
        "the `update-ref`, `status` and `checkout` that it needs, run bare",
        &against(&gits_share, &plain),
        NO_TARGET,
    );
}

/// Strikes the task afterwards, so that its camp is warm for the next.
pub fn time_until_the_soldier_runs(r: &Repo) -> f64 {
    let mut command = bare_command(r, "git-vx dispatch x --run ': >$T/runs'");
    let began = Instant::now();
    let mut dispatching = command.spawn().unwrap();
    // Reading a named pipe ends when its writer has opened and closed it.
    std::fs::read(r.top().join("runs")).unwrap();
    let taken = milliseconds_since(began);

    assert!(dispatching.wait().unwrap().success());
    r.settle("x");
    r.ok("git vx strike x");
    taken
}

pub fn hooks() {
    let r = with_files(USUAL_FILES);
    r.ok("git vx init");
    for n in 0..5 {
        r.done(f!("save done{n}"));
    }
    let (_, camp) = r.manual();
    row(
        "what the hooks add to a commit in a camp",
        &cost_of_hooks(&r, &camp),
        "15 F",
    );
    row(
        "what the hooks add to a commit in the checkout, with 5 missions done",
        &cost_of_hooks(&r, &r),
        "4 F",
    );
}

fn cost_of_hooks(checkout: &Repo, worktree: &Repo) -> String {
    let stage = |line: &str| worktree.ok(f!("echo {line} >>README.md; git add README.md"));
    let mut f = Times::default();
    let mut with = Times::default();
    let mut without = Times::default();
    for n in rounds(101) {
        stage(f!("without {n}"));
        without.push(time(
            worktree,
            "git -c core.hooksPath=/dev/null commit -m change",
        ));
        // Otherwise the hooks would have that commit to catch up on as well.
        worktree.ok("git reset -q --hard HEAD~1");

        f.push(time_f(checkout));
        stage(f!("with {n}"));
        with.push(time(worktree, "git commit -m change"));
    }
    milliseconds_in_f(with.median() - without.median(), &f)
}
