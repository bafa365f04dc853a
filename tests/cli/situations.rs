//! A task named `job` in every situation that a commander can find one in.

use crate::{
    lanes, shipping,
    support::{Repo, eventually},
};

pub struct Situation {
    pub name: &'static str,
    arrange: fn(&Repo),
}

impl Situation {
    /// A new repository with a forge, a reviewer and one check, which fails on a file named `bad`.
    pub fn make(&self) -> Repo {
        let r = shipping::with_forge();
        self.arrange_in(&r);
        r
    }

    pub fn arrange_in(&self, r: &Repo) {
        (self.arrange)(r);
    }
}

const fn situation(name: &'static str, arrange: fn(&Repo)) -> Situation {
    Situation { name, arrange }
}

/// Commits in its first turn, and does nothing in any later one.
const WORKS: &str = "test -e a || save a";

/// Dispatches `job` with a soldier that runs `script`, and waits until it has settled.
fn settled(r: &Repo, flags: &str, script: &str) {
    r.ok(f!("git vx dispatch job {flags} --run '{script}'"));
    r.settle("job");
}

/// Dispatches a task whose soldier commits, and then works on until `$T/go` exists.
fn working(r: &Repo, title: &str) {
    r.ok(f!(
        "git vx dispatch {title} --run '{WORKS}; touch $T/began; await go'"
    ));
    r.ok("await began");
}

/// Adds lines at the top of the repository's settings, on the base and on the remote.
fn configure(r: &Repo, lines: &str) {
    let settings = r.ok("cat .vexillum/config.toml");
    r.configure(f!("{lines}\n{settings}\n"));
    r.ok("git push -q origin main");
}

fn shipped(r: &Repo, check_runs: &str) {
    r.write(
        "../check-runs",
        format!(r#"{{"check_runs": [{check_runs}]}}"#),
    );
    settled(r, "", WORKS);
    r.ok("git vx ship job");
}

fn merge_with_git(r: &Repo) {
    r.ok(f!("git merge -q {}", r.show("job")["branch"]));
}

pub const ALL: &[Situation] = &[
    situation("pending", |r| {
        r.ok(f!("git vx add job --run '{WORKS}'"));
    }),
    situation("pending-scout", |r| {
        r.ok("git vx add job --kind scout --run 'echo found >$VEXILLUM_REPORT'");
    }),
    situation("queued", |r| {
        configure(r, "soldiers.max_parallel = 1");
        working(r, "ahead");
        r.ok("git vx dispatch job --run 'test -e b || save b'");
    }),
    situation("queued-after-pending", |r| {
        r.ok("git vx add parent --run 'save p'");
        r.ok(f!("git vx dispatch job --after parent --run '{WORKS}'"));
    }),
    situation("offered", |r| {
        r.ok(f!("git vx dispatch job --remote --run '{WORKS}'"));
    }),
    situation("working", |r| working(r, "job")),
    situation("working-by-hand", |r| {
        r.ok("git vx dispatch job --harness manual");
        r.camp("job").ok("save a");
    }),
    situation("checking", |r| {
        r.ok(f!(
            "git vx dispatch job --verify --check 'touch $T/began; await go' --run '{WORKS}'"
        ));
        r.ok("await began");
    }),
    situation("paused", |r| {
        r.ok("git vx dispatch job --run 'test -e a || git vx pause lunch; test -e a || save a'");
        eventually("the pause", || r.show("job")["pause"].is_object());
    }),
    situation("blocked", |r| {
        settled(
            r,
            "",
            "test -e a || echo needs-decision: Which?; test -e a || save a",
        );
    }),
    situation("ready", |r| settled(r, "", WORKS)),
    situation("ready-scout", |r| {
        settled(r, "--kind scout", "echo found >$VEXILLUM_REPORT")
    }),
    situation("ready-for-pull-request", |r| {
        configure(r, "land.via = 'pr'");
        settled(r, "", WORKS);
    }),
    situation("red", |r| {
        settled(
            r,
            "",
            "if test -e bad; then git rm -q bad; git commit -qm Mend; else save bad; save a; fi",
        );
        r.exits(3, "git vx verify job");
    }),
    situation("held-by-a-red-base", |r| {
        r.ok("save bad; git push -q origin main");
        settled(r, "--land", WORKS);
    }),
    situation("held-by-its-setup", |r| {
        configure(r, "camp.setup = 'false'");
        settled(r, "", WORKS);
    }),
    situation("conflict", |r| {
        settled(r, "", "echo ours >a; git add a; git commit -qm Work");
        r.ok("save a theirs; git push -q origin main");
        r.exits(3, "git vx verify job");
    }),
    situation("unconfirmed", |r| {
        settled(r, "", "test $VEXILLUM_TURN = 1 || save a")
    }),
    situation("unconfirmed-by-hand", |r| {
        r.ok("git vx dispatch job --harness manual");
        r.exits(3, "git vx finish job");
    }),
    situation("failed", |r| {
        settled(r, "", "test -e a || { save a; exit 1; }")
    }),
    situation("held-for-a-person", |r| {
        settled(r, "--land", "test -e .mcp.json || save .mcp.json")
    }),
    situation("failed-setup", |r| {
        configure(r, "camp.setup = 'test -e $T/go'");
        settled(r, "", WORKS);
    }),
    situation("interrupted", |r| {
        working(r, "job");
        r.kill_runner(r.show("job")["id"].as_str().unwrap());
        assert_eq!(r.show("job")["status"], "interrupted");
    }),
    situation("shipped", |r| shipped(r, "")),
    situation("shipped-red", |r| {
        shipped(
            r,
            r#"{"name": "ci", "status": "completed", "conclusion": "failure"}"#,
        );
    }),
    situation("partly-landed", |r| {
        settled(r, "", "test -e a || { save a; save b; }");
        r.ok(f!(
            "git vx land job --commit {}",
            r.show("job")["commits"][0]
        ));
    }),
    situation("landed-by-git", |r| {
        settled(r, "", WORKS);
        merge_with_git(r);
    }),
    situation("landed-with-leftovers", |r| {
        settled(r, "", "save a; touch draft");
        r.ok("git vx land job");
    }),
    situation("landed", |r| {
        settled(r, "", WORKS);
        r.ok("git vx land job");
    }),
    situation("discarded", |r| {
        settled(r, "", WORKS);
        r.ok("git vx strike job --discard");
    }),
    situation("struck-scout", |r| {
        settled(r, "--kind scout", "echo found >$VEXILLUM_REPORT");
        r.ok("git vx strike job");
    }),
    situation("lane", |r| {
        lanes::with_codex(r, WORKS);
        r.ok("git vx lane run job");
    }),
    situation("lane-rejected", |r| {
        lanes::with_codex(r, WORKS);
        r.ok("git vx lane run job --keep; git vx lane reject job --reason No");
    }),
];
