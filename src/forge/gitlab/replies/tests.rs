use serde_json::{Value, json};

use super::*;
use crate::forge::{
    review::shown,
    shape::{assert_needs_every_key, read},
};

fn just_opened() -> Value {
    json!({
        "iid": 7,
        "web_url": "https://gitlab.test/o/r/-/merge_requests/7",
        "title": "Fix it",
        "description": null,
        "state": "opened",
        "draft": false,
        "sha": null,
        "merge_commit_sha": null,
        "squash_commit_sha": null,
        "source_project_id": 1,
        "target_branch": "main",
    })
}

fn note() -> Value {
    json!({"id": 1, "author": {"id": 2, "username": "ann"}, "body": "Why?", "system": false})
}

#[test]
fn an_answer_that_lacks_a_key_is_not_read() {
    let user = json!({"id": 2, "username": "ann"});
    let sha = "a".repeat(40);
    assert_needs_every_key::<Project>(&json!({"id": 1}));
    assert_needs_every_key::<MergeRequest>(&just_opened());
    assert_needs_every_key::<HeadPipeline>(&json!({"head_pipeline": null}));
    assert_needs_every_key::<Pipeline>(
        &json!({"id": 3, "project_id": 1, "sha": sha, "ref": "topic", "status": "manual"}),
    );
    assert_needs_every_key::<Commit>(&json!({"parent_ids": [sha]}));
    assert_needs_every_key::<Approvals>(&json!({"approved_by": [{"user": user}]}));
    assert_needs_every_key::<Reviewer>(&json!({"user": user, "state": "unreviewed"}));
    assert_needs_every_key::<Discussion>(&json!({"notes": []}));
    assert_needs_every_key::<Note>(&note());
}

#[test]
fn what_was_merged_is_the_merge_commit_or_else_the_squash_or_else_the_head() {
    let merged_as = |answer: &Value| {
        Some(
            read::<MergeRequest>(answer)
                .into_pull()
                .merge_commit?
                .short(),
        )
    };
    let mut answer = just_opened();
    answer["sha"] = "a".repeat(40).into();
    assert_eq!(merged_as(&answer), None);
    answer["state"] = "merged".into();
    assert_eq!(merged_as(&answer).unwrap(), "aaaaaaaa");
    answer["squash_commit_sha"] = "b".repeat(40).into();
    assert_eq!(merged_as(&answer).unwrap(), "bbbbbbbb");
    answer["merge_commit_sha"] = "c".repeat(40).into();
    assert_eq!(merged_as(&answer).unwrap(), "cccccccc");
}

#[test]
fn only_the_open_notes_of_people_are_shown() {
    let with = |key: &str, value: Value| {
        let mut answer = note();
        answer[key] = value;
        shown(read::<Note>(&answer).into_comment())
    };
    let position = json!({"new_path": "a.rs", "new_line": 3});
    assert_eq!(with("position", position), ["ann on a.rs:3: Why?"]);
    assert_eq!(with("resolved", false.into()), ["ann: Why?"]);
    assert!(with("resolved", true.into()).is_empty());
    assert!(with("system", true.into()).is_empty());
}
