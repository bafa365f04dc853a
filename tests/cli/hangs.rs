//! Programs that git vx waits for, and that never return: hooks, filters, a remote and a forge.

use crate::support::{Repo, eventually};

/// A repository with the command `hang`. For as long as `$T/stuck` exists, it starts a child and an
/// orphan, notes all three process ids, makes `$T/hanging`, and waits to be ended. If nothing ends it,
/// it gives up in the end, and makes `$T/outwaited`.
fn repo() -> Repo {
    let r = Repo::new();
    r.script(
        "$T/bin/hang",
        "test -e $T/stuck || exit 0
         (await never & echo $! >>$T/pids)
         await never &
         echo $$ $! >>$T/pids
         touch $T/hanging
         wait $!
         test $? -gt 128 || touch $T/outwaited",
    );
    r
}

fn with_hook(name: &str, body: &str) -> Repo {
    let r = repo();
    r.script(f!(".git/hooks/{name}"), body);
    r.ok("touch $T/stuck");
    r
}

#[track_caller]
fn assert_none_is_left(r: &Repo) {
    r.ok("test ! -e $T/outwaited");
    for pid in r.ok("cat $T/pids").split_whitespace() {
        assert!(!r.is_alive(pid), "{}", r.ok(f!("ps -o args= -p {pid}")));
    }
}

#[test]
fn a_hook_that_hangs_hears_stop_and_sigterm_and_the_task_can_go_on() {
    let r = with_hook("post-checkout", "hang");
    let id = r.dispatch("", "save a");
    r.ok(f!("await hanging; git vx stop {id}"));
    assert_eq!(r.state(&id), "failed: stopped");
    assert_none_is_left(&r);

    r.ok(f!("rm $T/hanging; git vx resume {id}; await hanging"));
    r.ok(f!("kill {}", r.runner_of(&id)));
    assert_has!(r.settle(&id), "interrupted", "its processes were ended");
    assert_none_is_left(&r);

    r.ok(f!("rm $T/stuck; git vx resume {id}"));
    assert_eq!(r.settle(&id), "done");
}

#[test]
fn a_hook_or_a_filter_that_hangs_is_ended_by_the_turn_timeout() {
    let with_filter = repo();
    with_filter.ok("save .gitattributes '*.md filter=slow'; touch $T/stuck");
    with_filter.ok("git config filter.slow.smudge 'hang; cat'");
    for (r, culprit) in [
        (with_hook("post-checkout", "hang"), "your hooks"),
        (with_filter, "your filters"),
    ] {
        let id = r.dispatch("--turn-timeout 3s", "save a");
        assert_eq!(r.settle(&id), "failed: timeout");
        assert_has!(r.show(&id)["detail"], culprit, "ran longer than 3s");
        assert_none_is_left(&r);
    }
}

#[test]
fn the_hook_of_a_runner_that_was_killed_is_ended_by_the_next_verb() {
    let r = with_hook("post-checkout", "hang");
    let id = r.dispatch("", "save a");
    r.ok("await hanging");
    r.kill_runner(&id);
    r.ok(f!("git vx strike {id} --discard"));
    assert_none_is_left(&r);
}

#[test]
fn what_a_hook_puts_in_the_background_holds_nothing_up_and_is_ended() {
    let r = with_hook(
        "post-checkout",
        "(await never; touch $T/waited) & echo $! >>$T/pids",
    );
    r.configure("[[check]]\nrun = 'true'");
    assert_eq!(r.settle(&r.dispatch("--land", "save a")), "done");
    r.ok("test -e a && test ! -e $T/waited");
    assert_eq!(r.ok("cat $T/pids").lines().count(), 2, "one for each camp");
    assert_none_is_left(&r);
}

#[test]
fn a_verb_that_is_told_to_terminate_takes_its_hook_with_it() {
    let r = repo();
    r.configure("[[check]]\nrun = 'true'");
    let id = r.done("save a");
    r.script(".git/hooks/post-checkout", "hang");
    r.exits(
        143,
        f!("touch $T/stuck; git-vx land {id} & await hanging; kill $!; wait $!"),
    );
    assert_none_is_left(&r);
    r.ok(f!("rm $T/stuck; git vx land {id}"));
}

#[test]
fn a_landing_that_hangs_in_a_hook_or_a_signing_program_hears_stop() {
    let in_hook = with_hook(
        "reference-transaction",
        "if grep -q refs/heads/main; then hang; fi",
    );
    let in_signing = repo();
    in_signing.ok("git config commit.gpgSign true; git config gpg.program hang; touch $T/stuck");
    for r in [in_hook, in_signing] {
        r.write(
            ".vexillum/config.toml",
            "land.strategy = 'squash'\n[[check]]\nrun = 'true'",
        );
        let base = r.ok("git rev-parse main");
        let id = r.dispatch("--land", "save a a --no-gpg-sign");
        r.ok(f!("await hanging; git vx stop {id}"));
        assert_eq!(r.state(&id), "failed: stopped");
        assert_eq!(r.ok("git rev-parse main"), base);
        assert_eq!(r.ok("find .git/refs -name '*.lock'"), "");
        assert_none_is_left(&r);
    }
}

/// Its remote answers only once `hang` has returned.
fn with_remote() -> Repo {
    let r = repo().with_origin();
    for program in ["upload", "receive"] {
        r.ok(f!(
            "git config remote.origin.{program}pack 'test ! -e $T/{program} || hang; git {program}-pack'"
        ));
    }
    r.ok("touch $T/stuck");
    r
}

#[test]
fn a_fetch_or_a_push_that_stalls_is_given_up() {
    let r = with_remote();
    r.ok("git vx add Task --run true");
    for (program, verb) in [("upload", "fetch"), ("receive", "push")] {
        let sync = format!("touch $T/{program}; VEXILLUM_TEST_LIMIT=3s git vx sync");
        assert_has!(r.exits(1, &sync), f!("git {verb} made no progress for 3s"));
        assert_none_is_left(&r);
        r.ok(f!("rm $T/{program}"));
    }
    r.ok("git vx sync");
}

/// Git reports no progress in the middle of one large object, so this needs the copy of what arrives.
#[test]
fn a_fetch_that_is_slow_but_moving_goes_on_past_the_limit() {
    let r = Repo::new().with_origin();
    let mate = r.another_clone("mate");
    mate.ok("head -c 1000000 /dev/urandom >big; git add big; git commit -qm Big");
    mate.ok("git push -q origin HEAD:refs/heads/vexillum/0123456789ab");
    // It passes the pack on in 25 pieces, over more than five seconds.
    r.script(
        "$T/bin/trickle",
        r#""$@" >$T/pack
        for piece in $(seq 0 25); do
            dd if=$T/pack bs=40000 skip=$piece count=1 2>/dev/null; sleep 0.2
        done"#,
    );
    r.ok("git config --global uploadpack.packObjectsHook trickle");
    r.ok("VEXILLUM_TEST_LIMIT=3s git vx sync; test -s $T/pack");
    r.ok("git cat-file -e origin/vexillum/0123456789ab:big");
}

#[test]
fn a_worker_that_is_stuck_in_a_fetch_exits_on_sigterm_and_hands_its_task_back() {
    let r = with_remote();
    let id = r.dispatch("--remote", "save a; touch $T/began; await never");
    r.ok("git vx sync");
    r.ok(
        "git-vx work --every 100ms & await began; touch $T/upload; await hanging; rm $T/upload
         kill $!; wait $!",
    );
    assert_none_is_left(&r);
    assert_has!(r.state(&id), "interrupted");
    r.ok(f!("git -C $T/origin.git cat-file -e vexillum/{id}:a"));
}

#[test]
fn a_worker_under_nohup_outlives_a_hang_up() {
    let r = Repo::new().with_origin();
    let id = r.dispatch("--remote", "touch $T/began; await go; save a");
    r.ok("git vx sync");
    let worker = r.ok("nohup git-vx work --every 100ms >$T/log 2>&1 & echo $!; await began");
    let second = r.ok(f!(
        "kill -HUP {worker}; touch $T/go; git vx dispatch --remote Second --run 'save b'"
    ));
    assert_eq!([r.settle(&id), r.settle(&second)], ["done", "done"]);
    r.ok(f!("kill {worker}"));
    eventually("the worker's end", || !r.is_alive(&worker));
}

#[test]
fn a_forge_that_never_answers_is_given_up() {
    let r = repo();
    r.configure("ship.forge = 'github'\n[[check]]\nrun = 'true'");
    let r = r.with_origin();
    r.script("$T/bin/gh", "hang");
    let id = r.done("save a");
    let ship = format!("VEXILLUM_TEST_LIMIT=3s git vx ship {id} --no-review --reason none");
    r.ok("touch $T/stuck");
    assert_has!(
        r.exits(1, &ship),
        "gh got no answer for GET",
        "made no progress for 3s"
    );
    assert_none_is_left(&r);
}
