//! Each agent starts in the folder that its task was sent from, and still has its whole camp.

use serde_json::json;

use crate::{agents::save, repo, scripted};

fn works_from_a_subfolder(harness: &str, model: &str) {
    let steps = json!([
        save("here"), save("../../at-the-top"), {"text": "A memorable remark.\n\ndelivered: two files"},
        save("later"), {"text": "delivered: a third"},
    ]);
    let (r, _model) = scripted(repo(), harness, steps);
    r.ok("for name in CLAUDE AGENTS; do save services/api/$name.md 'The rule of the api'; done");
    let id = r.at("repo/services/api").ok(f!(
        "git vx dispatch 'The task' --harness {harness} --model {model} --wait"
    ));
    let first_requests = r.ok(f!("head -2 $T/{harness}.requests"));
    assert_has!(first_requests, "The rule of the api");

    r.ok(f!("git vx prompt {id} 'One more'; git vx wait {id}"));
    assert_has!(
        r.ok(f!("tail -1 $T/{harness}.requests")),
        "A memorable remark."
    );
    r.ok(f!(
        "git vx land {id}; ls at-the-top services/api/here services/api/later"
    ));
}

#[test]
fn claude() {
    works_from_a_subfolder("claude", "claude-opus-5-6-chosen");
}

#[test]
fn codex() {
    works_from_a_subfolder("codex", "chosen");
}

#[test]
fn opencode() {
    works_from_a_subfolder("opencode", "mock/chosen");
}

#[test]
fn pi() {
    works_from_a_subfolder("pi", "mock/chosen");
}
