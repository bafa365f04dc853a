//! The lock files that a killed git leaves.

use std::{io::Write, process::Stdio};

use crate::support::{Repo, eventually};

/// None where the installed git has no reftable.
pub fn with_reftable() -> Option<Repo> {
    let probe = Repo::new().run("git init -q --ref-format=reftable $T/probe");
    (probe.code == 0).then(|| Repo::with("--ref-format=reftable"))
}

#[test]
fn doctor_names_every_stale_lock_and_a_repair_removes_only_gits() {
    let r = Repo::with("");
    let id = r.done("save a");
    let locks = [
        &format!("refs/heads/vexillum/{id}.lock"),
        "refs/heads/main.lock",
        "packed-refs.lock",
        "packed-refs.new",
        "index.lock",
        "HEAD.lock",
        "config.lock",
        "worktrees/vexillum-camp-1/index.lock",
    ];
    r.ok(f!("cd .git; touch other-tool.lock {}", locks.join(" ")));
    let found = r.run("git vx doctor");
    assert_eq!(found.code, 1);
    let repaired = r.ok("git vx doctor --repair --json");
    for lock in locks {
        assert_has!(found.stdout, f!("{lock} was left by a git that was killed"));
        assert_has!(
            repaired,
            f!("removed the stale lock {}/.git/{lock}", r.path.display())
        );
    }
    r.ok(f!(
        "test -e .git/other-tool.lock; git vx land {id}; git gc -q"
    ));
}

/// Has a git hold the lock of `main` for as long as `meanwhile` runs.
fn while_main_is_locked(r: &Repo, lock: &str, meanwhile: impl FnOnce()) {
    // It is not run from inside the repository, so only its variable says where it works.
    let mut git = r.command("git");
    git.current_dir("/").env("GIT_DIR", r.path.join(".git"));
    git.args(["update-ref", "--stdin"]);
    let mut git = git
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = git.stdin.take().unwrap();
    let next = r.ok("git commit-tree -p HEAD -m next HEAD^{tree}");
    write!(input, "start\nupdate refs/heads/main {next}\nprepare\n").unwrap();
    eventually("the lock", || r.path.join(lock).exists());
    meanwhile();
    writeln!(input, "commit").unwrap();
    drop(input);
    assert!(git.wait().unwrap().success());
    assert_eq!(r.ok("git rev-parse main"), next);
}

#[test]
fn a_lock_that_a_live_git_holds_is_left_alone() {
    let r = Repo::with("");
    while_main_is_locked(&r, ".git/refs/heads/main.lock", || {
        assert_has!(r.ok("git vx doctor --repair"), "main.lock may be held by");
    });
}

#[test]
fn a_stale_lock_of_a_tasks_branch_or_of_packed_refs_stops_neither_a_turn_nor_a_strike() {
    let r = Repo::with("");
    let id = r.done("save a$VEXILLUM_TURN");
    let lock = f!("touch .git/refs/heads/vexillum/{id}.lock");
    r.ok(f!("{lock}; git vx prompt {id} more"));
    assert_eq!(r.settle(&id), "done");
    assert_eq!(r.show(&id)["commits"].as_array().unwrap().len(), 2);
    r.ok(f!(
        "{lock} .git/packed-refs.lock; git vx strike {id} --discard"
    ));
}

#[test]
fn reftables_lock_is_named_while_it_is_held_and_removed_once_it_is_stale() {
    let Some(r) = with_reftable() else { return };
    let lock = ".git/reftable/tables.list.lock";
    while_main_is_locked(&r, lock, || {
        assert_has!(r.exits(1, "git vx add first --run true"), lock);
    });
    r.write(lock, "");
    assert_has!(r.run("git vx doctor").stdout, "tables.list.lock was left");
    r.ok("git vx doctor --repair; save mine");
    r.write(lock, "");
    r.ok("git vx add second --run true; save more");
}
