//! What a worker makes sure of before it claims, and what a failure there brings home.

use crate::support::{Repo, SECRET};

#[test]
fn a_worker_with_no_git_identity_claims_nothing() {
    let r = Repo::new().with_origin();
    let id = r.dispatch("--remote", "save a");
    r.ok("git vx sync");
    let worker = r.another_clone("worker");
    r.ok("git config --global --remove-section user; git config --global user.useConfigOnly true");

    let refusal = worker.exits(1, "git vx work --once");
    r.ok("git vx sync");
    assert_eq!(r.show(&id)["phase"], "queued");

    worker.ok(refusal.split_once("hint: ").unwrap().1);
    assert_has!(worker.ok("git vx work --once"), "ready");
}

#[test]
fn a_worker_leaves_the_tasks_that_it_could_not_run_and_says_why_once() {
    let r = Repo::new().with_origin();
    let flags = [
        "--harness gemini",
        "--harness gemini",
        "--harness claude",
        "--acp absent",
        "--run true --review",
        "--run true --sandbox strict",
    ];
    let left = flags.map(|flags| r.ok(f!("git vx dispatch Work --remote {flags}")));
    let taken = r.dispatch("--remote", "save a");
    r.ok("git vx sync");
    r.script("$T/bin/claude", "echo \"$*\" >>$T/asked; exit 1");
    r.script("$T/bin/bwrap", "exit 1");

    let warnings = r.another_clone("worker").exits(0, "git vx work --once");
    assert_has!(
        warnings,
        "claude has no login",
        "absent is not installed",
        "sandbox"
    );
    assert_eq!(warnings.matches("gemini is not installed").count(), 1);
    assert_eq!(r.ok("cat $T/asked"), "auth status");
    r.ok("git vx sync");
    assert_eq!(r.state(&taken), "done");
    for id in left {
        assert_eq!(r.show(&id)["phase"], "queued");
    }
}

#[test]
fn a_failure_on_a_worker_brings_home_the_masked_end_of_its_transcript() {
    let r = Repo::new().with_origin();
    r.write("../secret", SECRET);
    let soldier = "seq 5000; cat $T/secret; echo; echo no route to the database; echo $DB_PASSWORD >&2; exit 7";
    let failed = r.dispatch("--remote", soldier);
    let done = r.dispatch("--remote", "echo chatter | tr a-z A-Z; save a");
    r.dispatch("--remote", "echo needs-decision: Is $DB_PASSWORD right?");
    r.dispatch(
        "--remote --verify --check 'echo $DATABASE_URL | tr @ \" \"; test ! -e b'",
        "save b $VEXILLUM_TURN",
    );
    r.ok("git vx sync");
    let worker = r
        .another_clone("worker")
        .env("DB_PASSWORD", "correct-horse")
        .env("DATABASE_URL", "postgres://me:battery-staple@db")
        .env("CACHE_KEY", r.ok("git rev-parse HEAD"));
    worker.ok("git vx work --once");
    r.ok("git vx sync");

    for verb in ["log", "show", "log --json"] {
        let shown = r.ok(f!("git vx {verb} {failed}"));
        assert_has!(
            shown,
            "4999",
            "no route to the database",
            "[masked DB_PASSWORD]"
        );
    }
    assert_has!(r.show(&failed)["next"], "git vx log");
    r.exits(1, f!("git vx log {done}"));
    let ledger = r.ok("git log -p refs/vexillum/tasks");
    for private in [
        SECRET,
        "correct-horse",
        "battery-staple",
        "CHATTER",
        "\\n4000\\n",
    ] {
        assert!(!ledger.contains(private), "{private}");
    }
}

#[test]
fn a_repository_cannot_lower_a_workers_own_sandbox() {
    let r = Repo::new();
    r.configure("[sandbox]\nlevel = 'off'");
    let r = r.with_origin();
    r.dispatch("--remote", "save a");
    r.ok("git vx sync");
    r.script("$T/bin/bwrap", "exit 1");
    r.write("../own/config.toml", "[sandbox]\nlevel = 'strict'");
    let worker = r.another_clone("worker");
    assert_has!(
        worker.exits(0, "VEXILLUM_HOME=$T/own git vx work --once"),
        "left to other workers"
    );
}
