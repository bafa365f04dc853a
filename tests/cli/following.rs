//! A runner ships, and follows the pull request, with a stand-in for `gh`. `tests/real` has a real forge.

use crate::{
    shipping::with_forge,
    support::{ROOT, Repo, eventually},
};

const SOLDIER: &str = "cat >$T/told; save a $VEXILLUM_TURN; echo delivered: turn $VEXILLUM_TURN";

fn followed() -> Repo {
    with_forge().env("VEXILLUM_TEST_DELAY", "100ms")
}

/// The one check on whatever head the pull request has.
fn ci(r: &Repo, status: &str, conclusion: &str) {
    let run = format!(
        r#"{{"id":1,"name":"ci","status":"{status}","conclusion":{conclusion},"output":{{}}}}"#
    );
    r.ok(f!(
        r#"echo '{{"check_runs":[{run}]}}' >$T/new; mv $T/new $T/check-runs"#
    ));
}

fn green(r: &Repo) {
    ci(r, "completed", r#""success""#);
}

fn red(r: &Repo) {
    ci(r, "completed", r#""failure""#);
}

fn pending(r: &Repo) {
    ci(r, "in_progress", "null");
}

fn await_shipped(r: &Repo, id: &str) {
    eventually("the pull request", || r.show(id)["phase"] == "shipped");
}

#[test]
fn a_wait_lasts_until_the_checks_have_ended_and_nothing_is_merged_unasked() {
    let r = followed();
    pending(&r);
    let id = r.dispatch("--ship", SOLDIER);
    await_shipped(&r, &id);
    r.exits(124, f!("git vx wait {id} --timeout 1s"));
    assert_has!(r.ok("git vx"), "Working", "checks pending, followed");
    green(&r);
    r.ok(f!("git vx wait {id}; ! grep PUT $T/gh.log"));
    assert_has!(r.ok("git vx"), "Needs you", "next: git vx land");
    assert_eq!(r.ok("cat $T/reviews"), "x");
}

#[test]
fn rounds_are_bounded_and_each_answer_is_posted() {
    let r = followed();
    red(&r);
    let id = r.dispatch("--ship --land", SOLDIER);
    assert_has!(
        r.exits(3, f!("git vx wait {id}")),
        "still needs work after 5 rounds"
    );
    assert_eq!(
        (&r.show(&id)["status"], &r.show(&id)["turn"]),
        (&"shipped".into(), &6.into())
    );
    assert_has!(
        r.ok("cat $T/told"),
        "Failing checks",
        "is posted on the pull request"
    );
    assert_eq!(
        r.ok("grep -c 'POST .*/comments.*turn' $T/gh.log; ! grep PUT $T/gh.log"),
        "5"
    );
    assert_eq!(
        r.json("status --since 1h")["since"]["retries"]["pull_request"],
        5
    );
}

#[test]
fn a_soldier_that_leaves_the_checks_red_is_not_asked_again() {
    let r = followed();
    red(&r);
    let id = r.dispatch(
        "--ship",
        "test -e a || save a; echo delivered: not my doing",
    );
    assert_has!(
        r.exits(3, f!("git vx wait {id}")),
        "its soldier has left it so"
    );
    assert_eq!(r.show(&id)["turn"], 2);
    r.ok("grep 'POST .*/comments.*not my doing' $T/gh.log");
}

#[test]
fn a_red_check_here_goes_back_to_the_soldier_before_anything_is_pushed() {
    let r = followed();
    let id = r.dispatch("--ship", "save bad $VEXILLUM_TURN");
    assert_eq!(r.settle(&id), "failed: checks");
    assert_eq!(r.show(&id)["turn"], 3);
    assert_eq!(r.ok("git ls-remote origin 'refs/heads/vexillum/*'"), "");
}

#[test]
fn work_that_needs_a_person_is_not_merged_unattended() {
    let r = followed();
    green(&r);
    let id = r.ended("--ship --land", "save a; save .mcp.json");
    assert_has!(r.show(&id)["detail"], "held for a person");
    assert_has!(r.show(&id)["next"][0], "git vx ship");
}

#[test]
fn with_no_check_on_the_forge_it_waits_for_a_person_and_still_merges_if_one_comes() {
    let r = followed().env("VEXILLUM_TEST_LIMIT", "2s");
    let id = r.dispatch("--ship --land", SOLDIER);
    assert_has!(r.exits(1, f!("git vx wait {id}")), "has not been merged");
    green(&r);
    eventually("the merge", || r.show(&id)["pr"]["state"] == "merged");
}

#[test]
fn a_stop_ends_the_following_and_a_lost_runner_is_resumed() {
    let r = followed();
    pending(&r);
    let id = r.dispatch("--ship --land", SOLDIER);
    await_shipped(&r, &id);
    r.kill_runner(&id);
    assert_has!(
        r.exits(1, f!("git vx wait {id}")),
        "was lost",
        "git vx resume"
    );
    r.ok("git vx resume");
    await_shipped(&r, &id);

    let runner = r.runner_of(&id);
    r.ok(f!("git vx stop {id}"));
    eventually("the runner's end", || !r.is_alive(&runner));
    assert_eq!(
        (&r.show(&id)["status"], &r.show(&id)["turn"]),
        (&"shipped".into(), &1.into())
    );
}

#[test]
fn ship_with_watch_carries_its_terms_into_later_rounds() {
    let r = followed();
    red(&r);
    let id = r.done(f!(
        "{SOLDIER}; test $VEXILLUM_TURN = 1 || sed -i.old s/failure/success/ $T/check-runs"
    ));
    r.ok(f!(
        "git vx ship {id} --watch --no-review --reason trivial --check 'echo run >>$T/runs'"
    ));
    let task = r.show(&id);
    assert_eq!(
        (&task["turn"], &task["pr"]["checks"]),
        (&2.into(), &"passed".into())
    );
    assert_eq!(task["pr"]["head"], task["head"]);
    assert_eq!(r.ok("test ! -e $T/reviews; cat $T/runs"), "run\nrun");
}

#[test]
fn ship_all_takes_the_missions_that_are_ready_and_goes_past_one_that_is_refused() {
    let r = followed();
    let (bad, good) = (r.done("save bad"), r.done("save a"));
    let failed = r.ended("", "save c; exit 1");
    r.exits(3, "git vx ship --all");
    let statuses = [bad, good, failed].map(|id| r.show(&id)["phase"].clone());
    assert_eq!(statuses, ["red", "shipped", "failed"]);
    assert_has!(r.exits(0, "git vx ship --all"), "no task needs that");
}

#[test]
fn what_could_not_be_shipped_is_refused_at_the_dispatch() {
    let r = followed();
    for flags in [
        "--remote --run true",
        "--kind scout --run true",
        "--harness manual",
    ] {
        r.exits(2, f!("git vx dispatch x --ship {flags}"));
    }
    assert_has!(
        r.exits(
            1,
            "touch $T/logged-out; git vx dispatch x --ship --run true"
        ),
        "gh auth login"
    );
    assert_eq!(r.ok("git for-each-ref refs/vexillum"), "");
}

/// Runs `script` before each call of the stand-in. It sees the call's arguments.
fn before_each_call(r: &Repo, script: &str) {
    r.script(
        "$T/bin/gh",
        f!("{script}\nexec {ROOT}/tests/support/fakes/gh \"$@\""),
    );
}

#[test]
fn a_refusal_that_passes_is_no_end_of_merging_or_of_answering() {
    let r = followed();
    red(&r);
    before_each_call(
        &r,
        r#"case "$*" in *PUT*) once=merge;; *POST*/comments) once=comment;; *) once=;; esac
        if [ -n "$once" ] && mkdir $T/$once 2>/dev/null; then
            printf 'HTTP/2.0 405 Method Not Allowed\r\n\r\n{"message":"Base branch was modified."}'; exit 1
        fi"#,
    );
    let mends = "test $VEXILLUM_TURN = 1 || sed -i.old s/failure/success/ $T/check-runs";
    let id = r.dispatch("--ship --land", f!("{SOLDIER}; {mends}"));
    r.ok(f!(
        "git vx wait {id}; test -d $T/merge; grep 'POST .*/comments.*turn 2' $T/gh.log"
    ));
}

#[test]
fn nothing_is_merged_after_a_stop() {
    let r = followed();
    green(&r);
    // The third reading is the one with which the merge begins.
    before_each_call(
        &r,
        r#"case "$*" in *check-runs*) echo x >>$T/reads
            if [ $(wc -l <$T/reads) = 3 ]; then touch $T/merging; await stopped; fi;; esac"#,
    );
    let id = r.dispatch("--ship --land", SOLDIER);
    r.ok(f!(
        "await merging; git vx stop {id} & sleep 1; touch $T/stopped; wait $!; ! grep PUT $T/gh.log"
    ));
}
