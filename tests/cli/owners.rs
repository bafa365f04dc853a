//! Whose a task is, and the words in which tasks are shown.

use serde_json::json;

use crate::support::Repo;

/// The second clone is another person's, and has the first one's finished experiment.
fn two_people() -> (Repo, String) {
    let r = Repo::new().with_origin();
    r.ok("git config user.name First; git config user.email first@example.invalid");
    let theirs = r.ended("--title Experiment", "save first");
    assert_has!(r.ok("git vx sync 2>&1"), "for good", "sent  ", "Experiment");
    let second = r.another_clone("second");
    assert_has!(
        second.ok("git vx sync"),
        "received  ",
        "Experiment",
        "First"
    );
    (second, theirs)
}

#[test]
fn other_peoples_tasks_stand_apart_and_are_never_suggested() {
    let (r, theirs) = two_people();
    let task = r.show(&theirs);
    assert_eq!(
        task["owner"],
        json!({"name": "First", "email": "first@example.invalid", "mine": false})
    );
    assert!(!task["next"].to_string().contains("land"), "{task}");
    let inbox = r.ok("git vx");
    assert!(
        inbox.starts_with("Tasks of First") && !inbox.contains("next:"),
        "{inbox}"
    );
    assert_has!(r.exits(1, "git vx wait --mine"), "nothing of yours");
    assert_eq!(r.ok("git vx hook stop"), "");

    let mine = r.done("save second");
    for verb in ["status --mine", "wait --mine", "land --mine"] {
        let tasks = r.json(verb)["tasks"].clone();
        assert!(
            tasks[0]["id"] == mine && tasks[1].is_null(),
            "{verb}: {tasks}"
        );
    }
    r.ok("test ! -e first");
    assert_has!(
        r.ok("git vx land --all 2>&1; test -e first"),
        "1 task of First"
    );
}

#[test]
fn the_stop_hook_holds_only_the_conversation_that_dispatched() {
    let r = Repo::new();
    let hook =
        |session: &str| format!(r#"echo '{{"session_id": "{session}"}}' | git vx hook stop"#);
    let id = r
        .clone()
        .env("CLAUDE_CODE_SESSION_ID", "one")
        .running("", "", "save a");
    r.done("save b");
    assert_eq!(r.ok(&hook("two")), "");
    let said = r.ok(f!("(sleep 0.3; touch $T/go) & {}", hook("one")));
    assert_has!(said, f!("land {id}"));
    assert_eq!(said.matches("next: ").count(), 1, "{said}");
    assert_eq!(r.ok(&hook("one")), "");
}

#[test]
fn the_inbox_shows_phases_collisions_and_whole_reasons_in_80_columns() {
    let r = Repo::new();
    r.ended("--title Left", "save same left");
    r.ended("--title Right", "save same right");
    let title = "--title 'A title that is long enough to take up all of the room on a line'";
    let red = r.ended(
        f!("{title} --check 'test -e a-file-with-a-long-name-that-is-missing'"),
        "save a",
    );
    r.exits(3, f!("git vx verify {red}"));
    r.ok("git vx add Later --run true");
    let inbox = r.ok("COLUMNS=80 git vx");
    assert_has!(
        inbox,
        " ready ",
        " red ",
        "collides with",
        "with 1\n",
        "\nWaiting\n"
    );
    assert!(
        inbox.lines().all(|line| line.chars().count() <= 80),
        "{inbox}"
    );
    assert_has!(r.ok(f!("git vx show {red}")), "state    done");
}

#[test]
fn verbs_of_other_programs_lead_to_ours_and_the_help_is_grouped() {
    let r = Repo::new();
    for (typed, meant) in [
        ("rm", "'strike'"),
        ("cancel", "'stop'"),
        ("merge", "'land'"),
        ("lnad", "'land'"),
    ] {
        assert_has!(r.exits(2, f!("git vx {typed} x")), meant);
    }
    for typed in ["runner", "pane", "notify", "_run"] {
        assert!(!r.exits(2, f!("git vx {typed}")).contains("'__"));
    }
    assert_has!(r.ok("git vx help"), "Every day:\n  dispatch ", "--json");
}
