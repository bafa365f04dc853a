//! Another process has a lock and does not let go, as after Ctrl-Z.

use std::{
    fs::File,
    process::{Child, Stdio},
};

use crate::support::{Repo, eventually};

/// A verb that has been suspended. It goes on when this is dropped.
struct Suspended<'a> {
    r: &'a Repo,
    verb: Child,
}

impl<'a> Suspended<'a> {
    /// Runs `git-vx` with `arguments`, and suspends it once `$T/<sign>` exists.
    fn at(r: &'a Repo, arguments: &[&str], sign: &str) -> Self {
        let mut command = r.command(r.top().join("bin/git-vx"));
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let verb = command.args(arguments).spawn().unwrap();
        r.ok(f!("await {sign}; kill -STOP {}", verb.id()));
        Self { r, verb }
    }

    fn name(&self, verb: &str) -> String {
        format!("git-vx {verb} (process {}, suspended)", self.verb.id())
    }
}

impl Drop for Suspended<'_> {
    fn drop(&mut self) {
        self.r.run(f!("touch $T/go; kill -CONT {}", self.verb.id()));
        self.verb.wait().unwrap();
    }
}

fn hold(r: &Repo, lock: &str) -> File {
    let file = File::create(r.path.join(".git/vexillum").join(lock)).unwrap();
    file.lock().unwrap();
    file
}

#[test]
fn a_suspended_landing_is_named_by_all_that_wait_for_it() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'touch $T/checking; await go'");
    let first = r.done("save a");
    let second = r.done("save b");
    let land = Suspended::at(&r, &["land", &first], "checking");

    let unattended = r.dispatch("--land", "save c");
    let wait = format!("waiting for another landing: {}", land.name("land"));
    eventually("the wait, in status", || {
        r.ok("COLUMNS=200 git vx status").contains(&wait)
    });
    for (verb, id) in [("land", &second), ("strike", &first)] {
        assert_has!(
            r.exits(1, f!("VEXILLUM_TEST_LIMIT=1s git vx {verb} {id}")),
            "waited 1s for another",
            land.name("land"),
            f!("kill -CONT {}", land.verb.id())
        );
    }

    drop(land);
    assert_eq!(r.settle(&unattended), "done");
    r.ok("test -e a && test -e c");
}

#[test]
fn looking_never_hangs_on_the_ledger_and_a_write_gives_up() {
    let r = Repo::new();
    let id = r.running("", "true", "true");
    let lock = hold(&r, "ledger.lock");
    r.kill_runner(&id);

    assert_has!(r.ok("git vx status"), "interrupted");
    let waited = r.exits(3, f!("git vx wait {id} --timeout 1s"));
    assert_has!(
        waited,
        "cannot record",
        "the ledger's lock",
        "is interrupted"
    );
    assert_has!(r.run("git vx doctor").stderr, "the ledger's lock");
    let added = r.exits(1, "VEXILLUM_TEST_LIMIT=1s git vx add Task --run true");
    assert_has!(added, "waited 1s for the ledger's lock");
    if cfg!(target_os = "linux") {
        assert_has!(added, f!("(process {})", std::process::id()));
    }

    drop(lock);
    assert_has!(r.settle(&id), "its runner was lost");
}

#[test]
fn a_runner_that_waits_for_the_camps_says_so_and_hears_stop() {
    let r = Repo::new();
    r.ok("git vx add First --run true");
    let _lock = hold(&r, "pool.lock");
    let id = r.ok("VEXILLUM_TEST_LIMIT=1s git vx dispatch Task --run true");
    eventually("the wait, in status", || {
        r.ok("git vx status").contains("waiting for the lock")
    });
    r.ok(f!("git vx stop {id}"));
    assert_eq!(r.state(&id), "failed: stopped");
}

#[test]
fn stop_names_a_runner_that_is_suspended_and_ends_a_job_that_suspends_its_keeper() {
    let r = Repo::new();
    let id = r.running("", "kill -STOP $PPID", "true");
    let runner = r.runner_of(&id);
    let stop = format!("kill -STOP {runner}; VEXILLUM_TEST_LIMIT=1s git vx stop {id}");
    let stopped = r.run(&stop);
    r.ok(f!("kill -CONT {runner}"));
    assert_has!(
        stopped.stderr,
        f!("the runner of {} (process {runner}, suspended)", &id[..8])
    );
    assert_eq!(r.settle(&id), "failed: stopped");
}
