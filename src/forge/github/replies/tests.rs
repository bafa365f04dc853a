use serde_json::{Value, json};

use super::*;
use crate::forge::{
    github::graphql::{Answer, PageInfo, PullData, ReviewedPull, Thread},
    review::shown,
    shape::{assert_needs_every_key, read},
};

fn open_pull() -> Value {
    json!({
        "number": 7,
        "html_url": "https://github.test/o/r/pull/7",
        "title": "Fix it",
        "body": null,
        "state": "open",
        "merged_at": null,
        "head": {"sha": "a".repeat(40)},
        "base": {"ref": "main"},
    })
}

fn thread() -> Value {
    let comment = json!({"fullDatabaseId": "5000000000", "state": "SUBMITTED", "author": null, "body": "Why?"});
    json!({"isResolved": false, "path": "a.rs", "comments": {"nodes": [comment]}})
}

#[test]
fn an_answer_that_lacks_a_key_is_not_read() {
    assert_needs_every_key::<PullRequest>(&open_pull());
    assert_needs_every_key::<CheckRuns>(&json!({"check_runs": []}));
    assert_needs_every_key::<CheckRun>(&json!({"name": "ci", "status": "queued"}));
    assert_needs_every_key::<CombinedStatus>(&json!({"statuses": []}));
    assert_needs_every_key::<CommitStatus>(&json!({"context": "ci", "state": "error"}));
    assert_needs_every_key::<Review>(
        &json!({"id": 1, "user": null, "state": "APPROVED", "body": ""}),
    );
    assert_needs_every_key::<IssueComment>(&json!({"id": 1, "user": null, "body": "Why?"}));
    assert_needs_every_key::<PageInfo>(&json!({"hasNextPage": false, "endCursor": null}));
    assert_needs_every_key::<Thread>(&thread());
}

#[test]
fn a_trial_merge_is_not_taken_for_the_merge() {
    let mut answer = open_pull();
    answer["merge_commit_sha"] = "b".repeat(40).into();
    answer["state"] = "closed".into();
    let closed = read::<PullRequest>(&answer).into_pull().unwrap();
    assert_eq!(closed.state, PullState::Closed);
    assert_eq!(closed.merge_commit, None);

    answer["merged_at"] = "2030-01-02T03:04:05Z".into();
    let merged = read::<PullRequest>(&answer).into_pull().unwrap();
    assert_eq!(merged.state, PullState::Merged);
    assert_eq!(merged.merge_commit.unwrap().short(), "bbbbbbbb");
}

#[test]
fn a_check_passes_only_on_a_conclusion_that_is_known_to_be_good() {
    let state = |status: &str, conclusion: Option<&str>| {
        let answer = json!({"name": "ci", "status": status, "conclusion": conclusion});
        read::<CheckRun>(&answer).into_status().state
    };
    assert_eq!(state("completed", Some("neutral")), CheckState::Passed);
    assert_eq!(state("completed", Some("stale")), CheckState::Pending);
    assert_eq!(state("completed", None), CheckState::Failed);
    assert_eq!(state("waiting", None), CheckState::Pending);
}

#[test]
fn a_thread_is_shown_with_its_place_until_it_is_resolved() {
    let comments = |answer: &Value| shown(read::<Thread>(answer).into_open_comments());
    let mut answer = thread();
    assert_eq!(comments(&answer), ["ghost on a.rs: Why?"]);
    answer["line"] = 3.into();
    assert_eq!(comments(&answer), ["ghost on a.rs:3: Why?"]);
    answer["isResolved"] = true.into();
    assert!(comments(&answer).is_empty());
}

#[test]
fn a_query_that_failed_is_not_taken_for_no_threads() {
    let answer = json!({"data": {"repository": null}, "errors": [{"message": "No access"}]});
    let error = read::<Answer<PullData<ReviewedPull>>>(&answer)
        .into_fields("read")
        .err()
        .unwrap();
    assert!(error.to_string().contains("No access"), "{error}");
}
