//! Tasks for tests, each told as a few words: `started done landed`.

use serde_json::{Value, json};

use super::Task;

const SHA: &str = "1111111111111111111111111111111111111111";

fn ended(outcome: Value) -> Value {
    let work = json!({"head": SHA, "base": SHA, "commits": [SHA]});
    json!({"type": "ended", "run": "run", "outcome": outcome, "work": work})
}

/// A mission for `pi`, with the keys of `changes` in place of its own.
fn created(changes: Value) -> Value {
    let mut order = json!({
        "type": "created", "title": "t", "kind": "mission", "agent": "t", "prompt": "p",
        "base": "main", "soldier": {"harness": "pi"},
    });
    for (key, value) in changes.as_object().unwrap() {
        order[key] = value.clone();
    }
    order
}

fn body(word: &str, id: &str) -> Value {
    match word {
        "created" => created(json!({})),
        "scout:" => created(json!({"kind": "scout"})),
        "manual:" => created(json!({"soldier": {"harness": "manual"}})),
        "lane:" => created(json!({"lane": {"card": "c", "mode": "exec", "branch": "codex/c/1"}})),
        "new-harness:" => created(json!({"soldier": {"harness": "later"}})),
        "new-kind:" => created(json!({"kind": "race"})),
        "damaged:" => created(json!({"soldier": 7, "base": "a..b", "prompt": null})),
        "queued" | "struck" => json!({"type": word}),
        "started" => json!({"type": word, "attempt": 0, "turn": 1, "base_commit": SHA}),
        "claimed" => json!({"type": word, "attempt": 1, "lease": "1m", "seal": SHA}),
        "done" | "checking" | "unconfirmed" | "interrupted" => ended(json!(word)),
        "reported" => json!({"type": "ended", "run": "run", "outcome": "done", "report": "r"}),
        "failed" => ended(json!({"failed": "timeout"})),
        "for-a-person" => {
            let mut event = ended(json!({"failed": "checks"}));
            event["awaits_person"] = true.into();
            event
        }
        "red-base" => {
            let mut event = ended(json!({"failed": "checks"}));
            event["setback"] = json!({"cause": "red_base"});
            event
        }
        "red-on-base" => json!({
            "type": "checked", "head": SHA, "base": SHA, "commit": SHA, "problem": "p", "red_on_base": true,
        }),
        "followed" => json!({"type": word, "watch": "active"}),
        "failed-anew" => ended(json!({"failed": "a_reason_from_the_future"})),
        "blocked" => ended(json!({"blocked": {"question": "q"}})),
        "paused" => ended(json!({"paused": {"reason": "r", "until": "2030-01-01T00:00:00Z"}})),
        "decided" | "prompted" => json!({"type": word, "text": id}),
        "redispatched" => json!({"type": word, "soldier": {"harness": "codex"}}),
        "kept" => json!({"type": "redispatched", "soldier": {"harness": "codex"}, "keep": true}),
        "waived" => json!({"type": word, "gate": "scope", "reason": "r", "head": SHA}),
        "red" => {
            json!({"type": "checked", "head": SHA, "base": SHA, "commit": SHA, "problem": "p"})
        }
        "conflict" => json!({"type": "checked", "head": SHA, "base": SHA, "problem": "p"}),
        "shipped" => json!({
            "type": word, "number": 1, "url": "u", "head": SHA, "state": "open",
            "checks": "none", "review": "none", "pushed": SHA,
        }),
        "landed" => json!({"type": word, "commit": SHA, "into": "main", "head": SHA}),
        "rejected" => json!({"type": "lane", "result": "rejected"}),
        "noticed" => json!({"type": word, "kind": "environment", "text": id}),
        "critical" => json!({"type": "unheard_of", "critical": true}),
        other => json!({"type": other, "extra": [1]}),
    }
}

/// The event that a word stands for. A word that ends in a quote is another clone's event. Every
/// turn's `started` has the id `run`.
pub fn line(clock: usize, id: &str, word: &str) -> String {
    let clone = if word.ends_with('\'') {
        "other"
    } else {
        "ours"
    };
    let id = if word == "started" { "run" } else { id };
    let mut event = json!({
        "clock": format!("{clock:08}"), "id": id, "at": "2030-01-01T00:00:00Z", "by": "b",
        "clone": clone,
    });
    for (key, value) in body(word.trim_end_matches('\''), id).as_object().unwrap() {
        event[key] = value.clone();
    }
    format!("{event}\n")
}

pub fn fold(note: &[u8]) -> Option<Task> {
    Task::fold("0123456789ab".parse().unwrap(), note)
}

/// A first word that ends in a colon says what is created. Without one it is a plain mission.
pub fn task(story: &str) -> Task {
    let mut words: Vec<&str> = story.split_whitespace().collect();
    if !story.contains(':') {
        words.insert(0, "created");
    }
    let mut note = String::new();
    for (word, clock) in words.into_iter().zip(1..) {
        note += &line(clock, &format!("e{clock}"), word);
    }
    fold(note.as_bytes()).unwrap()
}
