//! `edit`, priorities, and verbs on tasks that wait.

use serde_json::json;

use crate::support::Repo;

const TELLS: &str = "cat >$T/told-$VEXILLUM_TURN; save f$VEXILLUM_TASK$VEXILLUM_TURN";

#[test]
fn a_waiting_task_is_edited_and_prompted_and_keeps_its_dependants() {
    let r = Repo::new();
    r.ok(f!("git vx add 'Use v1' --title one --criteria old --scope docs --land --check false --run '{TELLS}'"));
    r.ok("git vx add two --after one --run 'save b'");
    r.ok("git vx edit one --prompt 'Use v2' --title First --criteria '' --scope '' --check true");
    r.ok("git vx prompt one 'and be brief'");
    let task = r.show("one");
    assert_eq!(
        (&task["phase"], &task["title"], &task["scope"]),
        (&json!("pending"), &json!("First"), &json!([]))
    );

    r.ok("git vx start --all; git vx wait one two");
    let told = r.ok("cat $T/told-1");
    assert_has!(told, "Use v2", "and be brief");
    assert!(
        !told.contains("v1") && !told.contains("Acceptance") && !told.contains("has changed"),
        "{told}"
    );
    assert_has!(
        r.ok("git log -p refs/vexillum/tasks"),
        "Use v1",
        "edited: title, prompt"
    );
    assert_has!(r.exits(1, "git vx edit one --title Late"), "it is landed");
}

#[test]
fn a_soldier_at_work_gets_another_turn_before_anything_lands() {
    let r = Repo::new();
    let id = r.running("--land --check true", TELLS, "true");
    r.ok(f!("git vx edit {id} --priority 3; git vx edit {id} --prompt 'Something else'; touch $T/go; git vx wait {id}"));
    assert_eq!(r.show(&id)["turn"], 2);
    assert_has!(
        r.ok("cat $T/told-2"),
        "has changed your task",
        "Something else"
    );

    r.ok("rm $T/go");
    let id = r.running("", "save b", "true");
    r.ok(f!(
        "git vx edit {id} --title Renamed --priority 1; touch $T/go; git vx wait {id}"
    ));
    assert_eq!(r.show(&id)["turn"], 1);
}

#[test]
fn an_edit_drops_the_evidence_that_it_outdates_and_no_more() {
    let r = crate::shipping::with_forge();
    let id = r.ended("--review --scope a", "save a");
    r.ok(f!("git vx edit {id} --title Renamed"));
    assert_eq!(r.show(&id)["review"]["passed"], true);

    r.ok(f!("git vx edit {id} --criteria 'Must be fast'"));
    let task = r.show(&id);
    assert!(
        task["review"].is_null() && task["checks"][0].is_object() && task["phase"] == "ready",
        "{task}"
    );
    r.ok(f!("git vx verify {id}; grep -q 'Must be fast' $T/shown"));

    r.ok(f!("git vx edit {id} --check false"));
    assert_eq!(r.show(&id)["checks"], json!([]));
    r.exits(3, f!("git vx land {id}"));
    r.ok(f!("git vx edit {id} --check '' --scope b"));
    assert_has!(r.exits(3, f!("git vx land {id}")), "scope");
}

#[test]
fn a_cycle_and_whatever_add_would_refuse_are_refused() {
    let r = Repo::new();
    r.ok("git vx add a --run true --land --check true; git vx add b --after a --run true; git vx add c --after b --run true");
    let before = r.ok("git rev-parse refs/vexillum/tasks");
    for (flags, code, says) in [
        ("--after c", 1, "in a cycle"),
        ("--after a", 1, "in a cycle"),
        ("--after nobody", 1, "no task"),
        ("--check ''", 1, "needs a check"),
        ("--prompt ' '", 2, "is empty"),
        ("--title ''", 2, "is empty"),
        ("--base nowhere", 1, "no branch"),
        ("--scope '['", 2, "["),
    ] {
        assert_has!(r.exits(code, f!("git vx edit a {flags}")), says);
    }
    assert_eq!(r.ok("git rev-parse refs/vexillum/tasks"), before);
}

#[test]
fn the_editor_changes_only_what_was_changed_there_and_loses_nothing() {
    let r = Repo::new();
    r.ok(r#"git vx add 'Match \d+ and """ too' --title t --run true"#);
    assert_has!(
        r.exits(0, "GIT_EDITOR=true git vx edit t"),
        "nothing is changed"
    );

    // It saves with a byte order mark and CRLF, and another command edits the task meanwhile.
    r.script(
        "$T/bin/editor",
        r#"git vx edit t --criteria Meanwhile
        { printf '\357\273\277'; sed 's/priority = 0/priority = 2/' "$1"; echo More; } | sed 's/$/\r/' >"$1.new"; mv "$1.new" "$1""#,
    );
    r.ok("GIT_EDITOR=editor git vx edit t");
    let task = r.show("t");
    assert_eq!(task["prompt"], "Match \\d+ and \"\"\" too\nMore");
    assert_eq!(
        (&task["priority"], &task["criteria"]),
        (&json!(2), &json!("Meanwhile"))
    );

    let said = r.exits(
        1,
        "GIT_EDITOR='sed -i.old s/priority/priorty/' git vx edit t",
    );
    assert_has!(
        said,
        "did you mean `priority`?",
        "what you wrote is kept in"
    );
    r.ok("grep priorty .git/vexillum/drafts/*.txt");
    assert_has!(
        r.exits(1, "GIT_EDITOR=false git vx edit t"),
        "nothing is done"
    );
    r.ok("GIT_EDITOR='sed -i.old s/priorty.*/priority=7/' git vx edit t");
    assert_eq!(r.show("t")["priority"], 7);
}

#[test]
fn two_clones_edit_offline_and_agree_and_neither_runs_the_others_commands() {
    let r = Repo::new().with_origin();
    r.ok("git vx add t --run 'save a'; git vx sync");
    let other = r.another_clone("other");
    other.ok("git vx sync; git vx edit t --title Theirs --check 'touch $T/ran'");
    r.ok("git vx edit t --title Ours --criteria Ours; git vx sync");
    other.ok("git vx sync");
    r.ok("git vx sync");
    for key in ["title", "criteria", "updated_at"] {
        assert_eq!(r.show("t")[key], other.show("t")[key]);
    }
    assert_eq!(r.show("t")["criteria"], "Ours");
    assert_has!(r.exits(0, "git vx start --all"), "no task needs that");
    r.ok("git vx start t; git vx wait t; git vx verify t; test -e $T/ran");
}

#[test]
fn a_higher_priority_starts_first_and_now_starts_at_once() {
    let r = Repo::new();
    r.configure("soldiers.max_parallel = 1");
    r.running("", "true", "save a");
    for (name, flags) in [
        ("low", "--priority -1"),
        ("usual", ""),
        ("high", "--priority 2"),
        ("raised", ""),
        ("urgent", ""),
    ] {
        r.ok(f!(
            "git vx dispatch {name} {flags} --run 'echo {name} >>$T/order; save {name}'"
        ));
    }
    r.ok("git vx edit raised --priority 1; git vx start urgent --now; git vx wait urgent; touch $T/go; git vx wait low");
    assert_eq!(r.ok("xargs <$T/order"), "urgent high raised usual low");
}

#[test]
fn stopping_several_starts_none_of_them() {
    let r = Repo::new();
    r.configure("soldiers.max_parallel = 1");
    let running = r.running("", "true", "true");
    let queued = r.dispatch("", "touch $T/ran");
    let stopped = r.json(f!("stop {running} {queued}"));
    assert_eq!(
        (
            &stopped["tasks"][0]["reason"],
            &stopped["tasks"][1]["reason"]
        ),
        (&json!("stopped"), &json!("stopped"))
    );
    assert_eq!(r.show(&queued)["turn"], 0);
    assert_eq!(r.json(f!("stop {running}"))["id"], running);
}

#[test]
fn what_another_clone_has_changed_lands_only_once_it_is_agreed_to() {
    for edit in ["--prompt Other", "--check ''", "--scope ''"] {
        let r = Repo::new().with_origin();
        let id = r.ended("--check 'test -e $T/good' --scope a", "save a");
        r.ok("git vx sync");
        r.another_clone("other")
            .ok(f!("git vx sync; git vx edit {id} {edit}; git vx sync"));
        assert_has!(r.ok("git vx sync; git vx"), "another clone has edited it");
        assert_has!(r.exits(1, "git vx land --mine"), "git vx start");
        r.ok(f!("git vx start {id}; touch $T/good"));
        let landed = r.json(f!("land {id}"))["tasks"][0].take();
        assert_eq!(
            (&landed["phase"], &landed["turn"]),
            (&json!("landed"), &json!(1))
        );
        assert_eq!(landed["checks"][0].is_null(), edit == "--check ''");
    }
}

#[test]
fn a_pass_from_before_an_edit_is_not_recorded() {
    let r = Repo::new();
    let id = r.ended("--check 'touch $T/checking; await go'", "save a");
    r.ok(f!(
        "git vx verify {id} & await checking; git vx edit {id} --check false; touch $T/go; wait"
    ));
    assert_eq!(r.show(&id)["checks"], json!([]));
}

#[test]
fn a_turn_that_waits_for_attach_says_so() {
    let r = Repo::new();
    let id = r.done("save a");
    let said = r.ok(f!(
        "git vx attach {id} -- sh -c 'touch $T/in; await go' >/dev/null 2>&1 &
        await in; git vx prompt {id} More; touch $T/go; wait"
    ));
    assert_has!(said, "holds its camp");
}
