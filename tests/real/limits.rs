//! The real agents meet a usage limit, as their providers send it.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    agents::{last_request, save},
    repo, scripted,
    support::{Repo, eventually},
};

/// What a Claude subscription answers until `reset`.
fn claudes_limit(reset: i64) -> Value {
    json!({"status": 429, "until": reset, "headers": {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": reset.to_string(),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }})
}

fn with_subscription(r: Repo) -> Repo {
    r.env("ANTHROPIC_API_KEY", "")
        .env("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
}

fn pause_of(r: &Repo, id: &str) -> i64 {
    eventually("a pause", || !r.show(id)["pause"].is_null());
    let until: Timestamp = r.show(id)["pause"]["until"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    until.as_second()
}

#[test]
fn claude_pauses_until_the_reset_and_then_finishes() {
    let reset = Timestamp::now().as_second() + 25;
    let steps = json!([claudes_limit(reset), save("a"), {"text": "delivered: a"}]);
    let (r, _model) = scripted(repo(), "claude", steps);
    let r = with_subscription(r);
    r.configure("soldiers.on_limit = 'wait'");
    let id = r.ok("git vx dispatch 'The task' --land --check 'test -e a'");
    assert_eq!(pause_of(&r, &id), reset);
    assert_eq!(r.settle(&id), "done");
    assert_eq!(r.show(&id)["turn"], 2);
    assert_has!(last_request(&r, "claude"), "The task", "Your pause is over");
    r.ok("test -e a");
}

#[test]
fn codex_finishes_what_claude_has_begun() {
    let limit = claudes_limit(Timestamp::now().as_second() + 4 * 3600);
    let steps = json!([save("committed"), {"cmd": "echo half >uncommitted"}, limit]);
    let (r, _claude) = scripted(repo(), "claude", steps);
    let steps = json!([{"cmd": "git add -A && git commit -m Rest"}, {"text": "delivered: all"}]);
    let (r, _codex) = scripted(r, "codex", steps);
    let r = with_subscription(r);
    r.write(
        "../home/.vexillum/models.json",
        r#"{"default": {"fallback": "other"}, "profiles": {"other": {"harness": "codex"}}}"#,
    );
    let task = r.json("dispatch 'The task' --land --check true --wait");
    assert_eq!(
        (&task["phase"], &task["harness"]),
        (&"landed".into(), &"codex".into()),
        "{task}"
    );
    assert_has!(
        last_request(&r, "codex"),
        "The task",
        "Another soldier began"
    );
    r.ok("test -e committed; test -e uncommitted");
    assert_has!(
        r.ok("git vx status --since 1h"),
        "1 usage limit, 1 handover",
        "no cost is known for codex"
    );
}

#[test]
fn codex_gives_the_end_of_its_limit_in_its_record_or_else_in_words() {
    let reset = Timestamp::now().as_second() + 3 * 24 * 3600;
    let window = json!({
        "x-codex-primary-used-percent": "100",
        "x-codex-primary-window-minutes": "10080",
        "x-codex-primary-reset-at": reset.to_string(),
    });
    for (headers, expected) in [(window, reset), (json!({}), reset / 60 * 60 + 60)] {
        let error = json!({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset});
        let (r, _model) = scripted(
            repo(),
            "codex",
            json!([{"status": 429, "headers": headers, "error": error}]),
        );
        r.configure("soldiers.on_limit = 'wait'");
        assert_eq!(
            pause_of(&r, &r.ok("git vx dispatch x --harness codex")),
            expected
        );
    }
}
