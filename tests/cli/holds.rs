//! What is no fault of a task holds it, costs it no turn, and lets it go on once it is mended.

use crate::support::{ROOT, Repo, eventually};

const CHECK: &str = "[[check]]\nname = 'test'\nrun = 'test ! -e broken && test ! -e $T/down'\n";

fn with_red_base() -> Repo {
    let r = Repo::new();
    r.configure(f!("[notify]\nrun = 'echo told >>$T/told'\n{CHECK}"));
    r.ok("save broken");
    r
}

#[track_caller]
fn held(r: &Repo, flags: &str, soldier: &str) -> String {
    let id = r.dispatch(flags, soldier);
    assert_ne!(r.run(f!("git vx wait {id}")).code, 0);
    assert_eq!(r.show(&id)["phase"], "held", "{}", r.show(&id));
    id
}

#[track_caller]
fn assert_lands_in_one_turn(r: &Repo, id: &str) {
    r.ok(f!("git vx wait {id}"));
    let task = r.show(id);
    assert_eq!(
        (&task["phase"], &task["turn"]),
        (&"landed".into(), &1.into()),
        "{task}"
    );
}

#[test]
fn a_red_base_is_said_once_and_its_tasks_land_after_the_one_that_mends_it() {
    let r = with_red_base();
    let ids = ["a", "b", "c"].map(|name| held(&r, "--land", f!("save {name}")));
    assert_eq!(r.settle(&ids[0]), "failed: checks");
    let inbox = r.ok("git vx");
    assert_eq!(inbox.matches("main is red").count(), 1, "{inbox}");
    assert_has!(inbox, "the check `test`", "next: git vx resume");
    eventually("the news", || r.run("cat $T/told").stdout == "told");

    let child = r.dispatch(f!("--land --after {}", ids[0]), "save child");
    assert_has!(r.state(&child), "which is held");
    r.dispatch("--land", "git rm -q broken; git commit -qm Mend");
    assert_lands_in_one_turn(&r, &child);
    for id in &ids {
        assert_lands_in_one_turn(&r, id);
    }
    assert_eq!(r.ok("cat $T/told"), "told");
}

#[test]
fn a_task_that_a_red_base_held_goes_on_at_a_hook_a_resume_or_a_landing() {
    for (before, after) in [
        ("git vx init", "true"),
        ("true", "git vx resume"),
        ("true", "git vx resume $id"),
        ("true", "git vx land $id"),
        ("true", "git vx land --all"),
    ] {
        let r = with_red_base();
        r.ok(before);
        let id = held(&r, "--land", "save a");
        r.ok(f!(
            "id={id}; git rm -q broken; git commit -qm Mend; {after}"
        ));
        assert_lands_in_one_turn(&r, &id);
    }
}

#[test]
fn a_base_that_has_passed_before_can_be_red_with_no_commit() {
    let r = Repo::new();
    r.configure(CHECK);
    r.ended("--land", "save first");
    r.ok("touch $T/down");
    let id = held(&r, "--land", "save a");
    r.exits(3, f!("git vx resume; git vx wait {id}"));
    r.ok("rm $T/down; git vx resume");
    assert_lands_in_one_turn(&r, &id);
}

#[test]
fn a_task_with_a_fault_of_its_own_hears_of_it_once_the_base_is_mended() {
    let r = with_red_base();
    let id = held(&r, "--verify", "touch $T/down; save f$VEXILLUM_TURN");
    r.ok("git rm -q broken; git commit -qm Mend");
    r.configure("[[check]]\nrun = 'test ! -e f1'");
    r.exits(3, f!("git vx resume; git vx wait {id}"));
    let task = r.show(&id);
    assert_eq!(
        (&task["phase"], &task["turn"]),
        (&"failed".into(), &3.into())
    );
}

#[test]
fn a_tasks_own_check_is_meant_to_be_red_on_the_base() {
    let r = with_red_base();
    let id = r.dispatch(
        "--land --check 'test ! -e broken && test ! -e $T/down'",
        "if [ $VEXILLUM_TURN = 1 ]; then save a; else git rm -q broken; git commit -qm Mend; fi",
    );
    assert_eq!(r.settle(&id), "done");
    assert_eq!(r.show(&id)["turn"], 2);
}

#[test]
fn naming_a_task_on_a_base_that_is_still_red_gives_its_soldier_the_failure() {
    let r = with_red_base();
    let id = held(
        &r,
        "--land",
        "if grep -q 'fails on main too'; then git rm -q broken; git commit -qm Mend; else save a; fi",
    );
    r.ok(f!("git vx resume {id}; git vx wait {id}; test -e a"));
}

#[test]
fn your_own_landing_says_that_the_base_is_red_and_is_not_repeated_unasked() {
    let r = with_red_base();
    let id = r.done("save a");
    assert_has!(r.exits(3, f!("git vx land {id}")), "fails on main too");
    assert_eq!(
        (&r.show(&id)["status"], &r.show(&id)["phase"]),
        (&"done".into(), &"held".into())
    );
    r.ok(f!(
        "git rm -q broken; git commit -qm Mend; git vx resume; git vx wait {id}; test ! -e a"
    ));
    r.ok(f!("git vx land {id}"));
}

#[test]
fn a_setup_that_fails_holds_its_task_which_then_begins_from_the_mended_base() {
    let r = Repo::new();
    r.configure("[camp]\nsetup = 'test ! -e broken'\n[[check]]\nrun = 'true'");
    r.ok("save broken");
    let id = held(&r, "--land", "cat >$T/told; save a");
    assert_eq!(r.state(&id), "failed: setup");
    r.ok("git rm -q broken; git commit -qm Mend; git vx resume");
    assert_lands_in_one_turn(&r, &id);
    assert!(!r.ok("cat $T/told").contains("failed"));
}

#[test]
fn a_setup_that_the_base_has_broken_since_is_no_fault_of_the_work() {
    let r = Repo::new();
    r.configure("[camp]\nsetup = 'test ! -e broken'\n[[check]]\nrun = 'true'");
    let id = r.running("--land", "true", "save a");
    r.exits(3, f!("save broken; touch $T/go; git vx wait {id}"));
    assert_has!(r.ok("git vx"), "main is red, as camp.setup fails");
    r.ok("git rm -q broken; git commit -qm Mend; git vx resume");
    assert_lands_in_one_turn(&r, &id);
}

#[test]
fn a_busy_checkout_holds_a_chain_until_it_is_cleared() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'true'");
    r.ok("echo mine >>README.md");
    let id = held(&r, "--land", "save README.md theirs");
    r.exits(1, f!("git vx wait {id}"));
    assert_eq!(r.show(&id)["status"], "done");
    let child = r.dispatch(f!("--land --after {id}"), "save b");
    r.ok("git checkout -q README.md; git vx resume");
    assert_lands_in_one_turn(&r, &child);
    assert_lands_in_one_turn(&r, &id);
}

#[test]
fn a_setup_that_only_the_work_breaks_keeps_its_log() {
    let r = Repo::new();
    r.configure(
        "[camp]\nsetup = 'if test -e a; then echo spoilt; false; fi'\n[[check]]\nrun = 'true'",
    );
    let id = r.done("save a");
    assert!(!r.exits(3, f!("git vx land {id}")).contains("too"));
    assert_eq!(
        r.ok(f!(
            "cat .git/vexillum/transcripts/{id}/setup-for-checks.log"
        )),
        "spoilt"
    );
}

#[test]
fn a_reviewer_at_its_limit_is_waited_for_and_the_soldier_has_no_further_turn() {
    let r = Repo::new().env("VEXILLUM_TEST_DELAY", "200ms");
    r.configure(f!("soldiers.on_limit = 'wait'\n{CHECK}"));
    let streams = format!("{ROOT}/tests/transcripts");
    let passes = r#"{"type":"result","is_error":false,"result":"{\"findings\":[],\"reviewed_paths\":[\"a\"]}"}"#;
    r.write("../passes", passes);
    r.script(
        "$T/bin/claude",
        f!("if mkdir $T/once; then cat {streams}/claude.429.jsonl; else cat $T/passes; fi"),
    );
    assert_lands_in_one_turn(&r, &r.dispatch("--review --land", "save a"));
}

#[test]
fn a_held_task_that_is_stopped_does_not_go_on() {
    let r = with_red_base();
    let id = held(&r, "--land", "save a");
    r.ok(f!("git vx stop {id}"));
    r.ended("--land", "git rm -q broken; git commit -qm Mend");
    assert_eq!(r.settle(&id), "failed: stopped");
    r.ok("git vx resume; test ! -e a");
}

#[test]
fn a_task_that_is_to_be_shipped_goes_on_once_the_remotes_base_is_mended() {
    let r = crate::shipping::with_forge();
    r.ok("save bad; git push -q");
    let id = held(&r, "--ship", "save a");
    r.another_clone("mate")
        .ok("git rm -q bad; git commit -qm Mend; git push -q");
    r.ok("git fetch -q; git vx start --all");
    eventually("its pull request", || r.show(&id)["phase"] == "shipped");
}
