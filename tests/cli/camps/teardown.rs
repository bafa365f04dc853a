//! Every setup is followed by a teardown, even when the process that began it is killed.

use crate::support::Repo;

/// Like `createdb`, the setup fails where the last one has not been torn down. Each of the three
/// commands hangs once if `$T/hang-in-<its name>` exists.
fn with_database() -> Repo {
    let r = Repo::new();
    r.script(
        "$T/bin/maybe-hang",
        "if rm $T/hang-in-$1 2>/dev/null; then touch $T/hanging; await never; fi",
    );
    r.configure(
        "camp.setup = 'mkdir $T/db-$VEXILLUM_SLOT && echo $VEXILLUM_TASK >$T/db-$VEXILLUM_SLOT/by && maybe-hang setup'
         camp.teardown = 'maybe-hang teardown; grep $VEXILLUM_TASK $T/db-$VEXILLUM_SLOT/by && rm -r $T/db-$VEXILLUM_SLOT'
         check = [{run = 'maybe-hang check'}]",
    );
    r
}

fn kill_in(r: &Repo, step: &str, verb: &str) {
    r.ok(f!("touch $T/hang-in-{step}
             git-vx {verb} >/dev/null 2>&1 &
             await hanging; kill -9 $!; wait; rm $T/hanging"));
}

fn databases(r: &Repo) -> usize {
    r.run("ls -d $T/db-*").stdout.lines().count()
}

#[test]
fn a_check_that_was_killed_is_torn_down_for_its_own_task_before_the_next_setup() {
    for step in ["setup", "check", "teardown"] {
        let r = with_database();
        let ids = [r.done("save a"), r.done("save b")];
        kill_in(&r, step, f!("land {}", ids[0]));

        r.ok(f!("git vx land {}; git vx land {}", ids[1], ids[0]));

        assert_eq!(databases(&r), 0, "{step}");
    }
}

#[test]
fn prune_and_repair_run_what_an_idle_camp_owes() {
    for verb in ["prune", "doctor --repair"] {
        let r = with_database();
        let id = r.done("save a");
        kill_in(&r, "check", f!("verify {id}"));
        r.ok("git vx prune --dry-run");
        assert_eq!(databases(&r), 2);

        r.ok(f!("git vx {verb}"));

        // The open task keeps its own.
        assert_eq!(r.ok("cd $T; ls -d db-*"), "db-1", "{verb}");
    }
}

#[test]
fn a_soldiers_setup_that_was_killed_or_whose_folder_is_gone_is_torn_down_before_it_runs_again() {
    let r = with_database();
    r.ok("touch $T/hang-in-setup");
    let id = r.dispatch("", "save turn-$VEXILLUM_TURN");
    r.ok("await hanging");
    r.kill_runner(&id);
    r.ok(f!("git vx resume {id}"));
    assert_eq!(r.settle(&id), "done");

    r.camp(&id).ok("rm -r $PWD");
    r.ok(f!("git vx prompt {id} more"));
    assert_eq!(r.settle(&id), "done");
}

#[test]
fn a_teardown_that_was_killed_in_a_strike_is_run_by_the_next() {
    let r = with_database();
    let id = r.done("save a");
    kill_in(&r, "teardown", f!("strike {id} --discard"));
    r.ok(f!("git vx strike {id} --discard"));
    assert_eq!(databases(&r), 0);
}

#[test]
fn a_spare_camp_is_torn_down_before_it_is_removed() {
    let r = with_database();
    let ids = [r.done("save a"), r.done("save b")];
    r.ok("echo 'soldiers.max_parallel = 1' >$HOME/.vexillum/config.toml");
    let spare = r.camp(&ids[1]);
    // That ends the leases, and nothing else.
    r.ok("rm .git/worktrees/*/locked");
    r.ok("git vx prune");
    assert_eq!(databases(&r), 0);
    assert!(!spare.path.exists());
}
