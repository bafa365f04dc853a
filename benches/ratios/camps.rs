//! Work on worktrees, against what plain git takes for the same.

use crate::{against, f, in_f, medians, milliseconds, row, timed, with_files};

pub fn land() {
    let r = with_files(700);
    let top = r.top().display().to_string();
    let [ours, plain] = medians(21, |n| {
        let id = r.done(f!("save ours{n}"));
        r.ok(f!("git worktree add -q -b side {top}/side; (cd {top}/side; save plain{n}); save moved{n}"));
        let ours = timed(&r, f!("git-vx land {id}"));
        let steps = [
            format!("-C {top}/side rebase main"),
            "merge --ff-only side".into(),
            format!("worktree remove {top}/side"),
            "branch -d side".into(),
        ];
        [ours, steps.iter().map(|step| timed(&r, f!("git {step}"))).sum()]
    });
    row("`land`, base moved, strike included, against the four git commands", against(ours, plain), "1.0");

    if which::which("wt").is_ok() {
        let [unit, create, list, merge] = medians(11, |n| {
            let create = timed(&r, f!("wt switch --create wt{n}"));
            let worktree = r.at(f!("repo.wt{n}"));
            worktree.ok(f!("save wt{n}; cd $T/repo; save wt-moved{n}"));
            let times = [f(&r), create, timed(&r, "wt list"), timed(&worktree, "wt merge --yes")];
            r.ok("sleep 0.5");
            times
        });
        row(
            "worktrunk's `switch --create`, `list` and `merge`",
            [create, list, merge].map(|time| in_f(time, unit)).join("; "),
            "none",
        );
    }
}

pub fn dispatch() {
    for (files, name, rounds, target) in [(700, "700", 21, "0.5"), (50_000, "50,000", 5, "0.15")] {
        let r = with_files(files);
        let top = r.top().display().to_string();
        r.ok("mkfifo $T/runs");
        let [ours, plain] = medians(rounds, |n| {
            r.ok(f!("save moved{n}; sync"));
            let mut command = r.command(r.top().join("bin/git-vx"));
            command.args(["dispatch", "x", "--run", ": >$T/runs"]).stdout(std::process::Stdio::null());
            let mut child = None;
            let ours = milliseconds(|| {
                child = command.spawn().ok();
                std::fs::read(r.top().join("runs")).unwrap();
            });
            child.unwrap().wait().unwrap();
            r.settle("x");
            r.ok("git vx strike x");
            [ours, timed(&r, f!("git worktree add -b side{n} {top}/side{n}"))]
        });
        row(
            f!("`dispatch` into a warm camp, {name} files, against `git worktree add -b`"),
            against(ours, plain),
            target,
        );
    }
}

pub fn hooks() {
    let r = with_files(700);
    r.ok("git vx init");
    (0..5).for_each(|n| _ = r.done(f!("save done{n}")));
    let (_, camp) = r.manual();
    for (place, name, target) in [(&camp, "in a camp", "10 F"), (&r, "in the checkout, with 5 missions done", "4 F")] {
        let commit = |n: usize, options: &str| {
            place.ok(f!("echo {n} {options} >>README.md; git add README.md"));
            timed(place, f!("git {options} commit -m change"))
        };
        let [f, with, without] = medians(41, |n| {
            let without = commit(n, "-c core.hooksPath=/dev/null");
            place.ok("git reset -q --hard HEAD~1");
            [f(&r), commit(n, ""), without]
        });
        row(f!("what the hooks add to a commit {name}"), in_f(with - without, f), target);
    }
}
