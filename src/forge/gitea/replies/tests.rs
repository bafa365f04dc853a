use serde_json::{Value, json};

use super::*;
use crate::{
    forge::{
        review::shown,
        shape::{assert_needs_every_key, read},
    },
    process::Environment,
};

fn open_pull() -> Value {
    json!({
        "number": 7,
        "html_url": "https://gitea.test/o/r/pulls/7",
        "title": "Fix it",
        "body": "",
        "state": "open",
        "merged": false,
        "mergeable": true,
        "merge_commit_sha": null,
        "head": {"ref": "topic", "sha": "a".repeat(40), "repo": {"full_name": "Fork/r"}},
        "base": {"ref": "main", "sha": "b".repeat(40), "repo": {"full_name": "o/r"}},
    })
}

fn line_comment() -> Value {
    let user = json!({"login": "ann"});
    json!({"id": 1, "user": user, "body": "Why?", "path": "a.rs", "position": 0, "resolver": null})
}

#[test]
fn an_answer_that_lacks_a_key_is_not_read() {
    assert_needs_every_key::<PullRequest>(&open_pull());
    assert_needs_every_key::<Side>(&open_pull()["head"]);
    assert_needs_every_key::<CombinedStatus>(&json!({"statuses": null}));
    assert_needs_every_key::<CommitStatus>(&json!({"context": "ci", "status": "warning"}));
    assert_needs_every_key::<IssueComment>(&json!({"id": 1, "user": null, "body": "Why?"}));
    assert_needs_every_key::<LineComment>(&line_comment());
    assert_needs_every_key::<Review>(&json!({
        "id": 1,
        "user": null,
        "state": "REQUEST_REVIEW",
        "body": "",
        "dismissed": false,
        "official": false,
        "comments_count": 0,
    }));
}

#[test]
fn a_branch_of_the_same_name_in_another_fork_is_not_ours() {
    let source = Location::parse(&Environment::default(), "https://gitea.test/fork/r").unwrap();
    let is_ours = |answer: &Value| {
        let branch = "topic".parse().unwrap();
        read::<PullRequest>(answer).proposes(&source, &branch, &"main".parse().unwrap())
    };
    let mut answer = open_pull();
    assert!(is_ours(&answer));
    answer["head"]["repo"]["full_name"] = "other/r".into();
    assert!(!is_ours(&answer));
    answer["head"] = json!({"ref": "topic", "sha": "", "repo": null});
    assert!(!is_ours(&answer));
}

#[test]
fn a_comment_on_a_removed_line_names_only_its_file_until_it_is_resolved() {
    let comments = |answer: &Value| shown(read::<LineComment>(answer).into_comment());
    let mut answer = line_comment();
    assert_eq!(comments(&answer), ["ann on a.rs: Why?"]);
    answer["resolver"] = json!({"login": "bob"});
    assert!(comments(&answer).is_empty());
}
