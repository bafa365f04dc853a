//! The queue goes on where it can, and `wait` says so where it cannot.

use crate::support::{BINARY, Repo, eventually};

fn one_at_a_time() -> Repo {
    let r = Repo::new();
    r.configure("soldiers.max_parallel = 1");
    r
}

/// A worker on this clone, until this is dropped.
struct Worker<'a>(&'a Repo, String);

impl<'a> Worker<'a> {
    fn on(r: &'a Repo) -> Self {
        let pid = r.ok("git-vx work --every 200ms >$T/log 2>&1 & echo $!");
        r.ok("await repo/.git/vexillum/fetch.lock");
        Self(r, pid)
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.0.run(f!("kill {}", self.1));
        eventually("the worker's end", || !self.0.is_alive(&self.1));
    }
}

#[test]
fn a_worker_starts_what_its_news_has_queued_and_keeps_no_hopeless_wait_alive() {
    let r = Repo::new().with_origin();
    let asking = r.ended("", "grep -q 'answer: yes' && save a || git vx ask Go");
    let failed = r.ended("", "false");
    let hopeless = r.dispatch(f!("--after {failed}"), "save b");
    r.ok("git vx sync; rm .git/vexillum/fetch.lock");
    let _worker = Worker::on(&r);

    let mate = r.another_clone("mate");
    mate.ok(f!("git vx sync; git vx decide {asking} yes; git vx sync"));
    eventually("its next turn", || r.state(&asking) == "done");

    let stalled = r.exits(1, f!("git vx wait {hopeless} --timeout 60s"));
    assert_has!(stalled, "nothing is running", "which failed");
}

#[test]
fn wait_counts_on_a_worker_for_a_task_that_is_elsewhere() {
    let r = Repo::new().with_origin();
    let mate = r.another_clone("mate");
    let id = mate.running("", "true", "save a");
    mate.ok("git vx sync");
    r.ok("git vx sync; rm .git/vexillum/fetch.lock");
    r.exits(1, f!("git vx wait {id}"));

    let _worker = Worker::on(&r);
    r.exits(124, f!("git vx wait {id} --timeout 1s"));
    mate.ok(f!("touch $T/go; git vx wait {id}; git vx sync"));
    assert_eq!(r.settle(&id), "done");
}

#[test]
fn a_paused_runner_keeps_a_wait_alive_only_if_its_task_is_needed() {
    let r = one_at_a_time();
    let paused = r.dispatch("", "git vx pause CI --until 2h");
    let killed = r.running("", "true", "true");
    let queued = r.dispatch("", "save a");
    let dependant = r.dispatch(f!("--after {paused}"), "save b");
    r.kill_runner(&killed);

    let stalled = r.exits(1, f!("git vx wait {queued} --timeout 60s"));
    assert_has!(stalled, "nothing is running", "git vx resume");
    r.run(f!("git vx log -f {queued}"));
    for id in [paused, dependant] {
        r.exits(124, f!("git vx wait {id} --timeout 100ms"));
    }

    r.ok("touch $T/go; git vx resume");
    assert_eq!(r.settle(&queued), "done");
}

#[test]
fn a_queue_that_broken_settings_have_halted_says_why_and_how_to_go_on() {
    let r = one_at_a_time();
    let first = r.running("", "true", "save a");
    let second = r.dispatch("", "save b");
    r.ok("echo oops >>.vexillum/config.toml; touch $T/go");
    r.settle(&first);
    let wait = format!("git vx wait {second} --timeout 60s");
    assert_has!(r.exits(1, &wait), "config.toml");

    r.ok("git checkout .vexillum");
    assert_has!(r.exits(1, &wait), "git vx resume");
    r.ok(f!("git vx resume; {wait}"));
}

#[test]
fn a_launch_that_fails_is_set_aside_and_the_rest_of_the_queue_goes_on() {
    let r = one_at_a_time();
    let add = |name: &str| r.ok(f!("git vx add {name} --run 'save {name}'"));
    let [no_lock, no_log, no_log_either, sound] = ["a", "b", "c", "d"].map(add);
    r.ok(f!(
        "cd .git/vexillum; mkdir -p runners/{no_lock}.lock transcripts
         touch transcripts/{no_log} transcripts/{no_log_either}"
    ));

    r.run("git vx start --all");

    assert_eq!(r.settle(&sound), "done");
    for id in [&no_lock, &no_log, &no_log_either] {
        assert_has!(r.state(id), "interrupted: its runner could not be started");
    }
}

#[test]
fn runners_go_on_after_an_upgrade_that_removes_their_folder() {
    let r = Repo::new();
    r.configure("soldiers.max_parallel = 1\n[[check]]\nrun = 'true'");
    r.ok(f!(
        "mkdir $T/old; ln {BINARY} $T/old/ || cp {BINARY} $T/old/; ln -sf $T/old/git-vx $T/bin/"
    ));
    let first = r.running("--land", "true", "save a");
    let second = r.dispatch("--land", "save b");

    r.ok(f!("ln -sf {BINARY} $T/bin/; rm -r $T/old; touch $T/go"));

    assert_eq!([r.settle(&first), r.settle(&second)], ["done", "done"]);
    r.ok("test -e a && test -e b");
}

#[test]
fn where_no_thread_can_be_started_a_verb_works_or_fails_and_never_panics() {
    let r = Repo::new();
    let running = r.running("", "true", "save a");
    let plan: String = (0..1100)
        .map(|number| format!("[[task]]\nprompt = 'Task {number}'\nrun = 'true'\n"))
        .collect();
    r.write("../plan.toml", plan);
    r.ok("git vx add --plan $T/plan.toml");
    // No system has room for such a stack.
    let starved = r.clone().env("RUST_MIN_STACK", 1_u64 << 60);

    assert_has!(starved.ok("git vx status --json"), "Task 1099");
    assert_has!(starved.run("git vx doctor").stdout, "ledger");
    let waited = starved.exits(1, f!("git vx wait {running}"));
    assert_has!(waited, "cannot start a thread");
    let id = starved.dispatch("", "save b");
    assert_has!(r.settle(&id), "interrupted");
    let log = r.ok(f!("cat .git/vexillum/transcripts/{id}/runner.log"));
    assert!(log.contains("cannot start a thread") && !log.contains("panicked"));
}

#[test]
fn a_teammate_can_resume_a_task_whose_branch_was_withheld() {
    let r = Repo::new().with_origin();
    let mate = r.another_clone("mate");
    r.configure("[[check]]\nrun = 'test ! -e bad'");
    let done = r.done("save a $VEXILLUM_TURN");
    let red = r.done("save bad $VEXILLUM_TURN");
    r.run(f!("git vx verify {red}"));
    r.ok("git vx sync");

    mate.ok(f!(
        "git vx sync; git vx resume {done}; git vx resume {red}; git vx sync"
    ));

    r.ok("git vx sync");
    for id in [done, red] {
        r.settle(&id);
        assert_eq!(r.show(&id)["turn"], 2);
    }
}
