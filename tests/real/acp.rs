//! The real agents that speak ACP, in the sandbox.

use serde_json::{Value, json};

use crate::{
    agents::{last_request, save},
    repo, scripted,
    support::{Repo, eventually},
};

fn explain(r: &Repo, id: &str) -> String {
    let all =
        format!("git vx show {id}; git vx log {id}; tail .git/vexillum/transcripts/{id}/*.err");
    r.run(&all).stdout
}

/// `RECORD_TO` names a folder for the streams, from which those in `tests/transcripts` are taken.
fn record(r: &Repo, id: &str, harness: &str, name: &str) {
    if let Ok(folder) = std::env::var("RECORD_TO") {
        r.ok(f!("cp $(ls .git/vexillum/transcripts/{id}/*.{harness} | tail -1) {folder}/{harness}{name}.jsonl"));
    }
}

fn asks_resumes_is_stopped_and_lands(harness: &str, level: &str, tokens: Option<u64>) {
    let steps = json!([
        {"cmd": "touch $T/repo/escaped; save a"},
        {"text": "A memorable remark.\n\nneeds-decision: Which one?\n1. Left\n2. Right"},
        {"cmd": "sh slow"},
        save("b"), {"text": "delivered: a and b"},
    ]);
    let (r, _model) = scripted(repo().confined(level), harness, steps);
    r.write("slow", "touch began; sleep 3003");
    r.ok("echo began >.gitignore; git add .; git commit -qm Slow");

    let id = r.ok(f!(
        "git vx dispatch 'The task' --harness {harness} --check 'test -e b'"
    ));
    r.settle(&id);
    let task = r.show(&id);
    assert_eq!(
        task["decision"]["question"],
        "Which one?",
        "{}",
        explain(&r, &id)
    );
    assert_eq!(task["sandbox"], level);
    assert_eq!(task["usage"]["input_tokens"], tokens.unwrap_or(0));

    let camp = r.camp(&id).path;
    r.ok(f!("git vx decide {id} 2"));
    let has_begun = || camp.join("began").exists();
    eventually("its command", || {
        has_begun() || r.show(&id)["status"] != "running"
    });
    assert!(has_begun(), "{}", explain(&r, &id));
    assert_has!(
        last_request(&r, harness),
        "A memorable remark.",
        "answer: Right"
    );
    r.ok(f!("git vx stop {id}"));
    assert_eq!(r.state(&id), "failed: stopped");
    assert_has!(
        r.ok(f!("git vx log {id} --raw")),
        r#""stopReason":"cancelled""#
    );
    let in_camp = format!(
        "ls -l /proc/*/cwd 2>&1 | grep -c {} || true",
        camp.display()
    );
    assert_eq!(r.ok(&in_camp), "0");

    r.ok(f!("git vx resume {id}"));
    assert_eq!(r.settle(&id), "done", "{}", explain(&r, &id));
    assert_has!(last_request(&r, harness), "A memorable remark.");
    record(&r, &id, harness, "");
    let log = r.ok(f!("git vx log {id}"));
    assert_has!(log, "$ save b", "delivered: a and b");
    assert_eq!(log.matches("A memorable remark.").count(), 1, "{log}");
    r.ok(f!(
        "git vx land {id}; test -e a; test -e b; test ! -e escaped"
    ));
}

/// It has committed by then, so only the way in which its turn ends can keep it from being done.
fn after_a_commit_and(harness: &str, status: u16) -> Value {
    let steps = json!([save("a"), {"status": status, "headers": {"retry-after": "1"}}]);
    let (r, _model) = scripted(repo(), harness, steps);
    let task = r.json(f!("dispatch 'The task' --harness {harness} --wait"));
    let id = task["id"].as_str().unwrap();
    record(&r, id, harness, f!(".{status}"));
    assert_eq!(task["status"], "failed", "{}", explain(&r, id));
    assert_eq!(task["commits"].as_array().unwrap().len(), 1);
    assert_eq!(task["sandbox"], "repo");
    task
}

fn a_refused_key_holds_it(harness: &str) {
    let task = after_a_commit_and(harness, 401);
    assert_eq!(task["phase"], "held", "{task}");
}

#[test]
fn gemini() {
    asks_resumes_is_stopped_and_lands("gemini", "strict", Some(2000));
    a_refused_key_holds_it("gemini");
    assert_eq!(after_a_commit_and("gemini", 429)["reason"], "usage_limit");
}

#[test]
fn copilot() {
    asks_resumes_is_stopped_and_lands("copilot", "strict", Some(2000));
    a_refused_key_holds_it("copilot");
    assert_eq!(after_a_commit_and("copilot", 429)["reason"], "usage_limit");
}

#[test]
fn kimi() {
    asks_resumes_is_stopped_and_lands("kimi", "strict", None);
    a_refused_key_holds_it("kimi");
    assert_has!(after_a_commit_and("kimi", 429)["detail"], "without a word");
}

/// It would retry a 429 until the limit of silence.
#[test]
fn slow_qwen() {
    asks_resumes_is_stopped_and_lands("qwen", "strict", Some(2000));
    a_refused_key_holds_it("qwen");
}

#[test]
fn slow_each_takes_a_model_and_reports_as_a_scout() {
    for (harness, flags, sent) in [
        ("gemini", "--model gemini-3.8-flash", "findings"),
        ("copilot", "--model chosen", "\"chosen\""),
        ("kimi", "--model mock-model --effort off", "mock-model"),
        ("qwen", "", "mock-model"),
    ] {
        let steps = json!([{"cmd": "echo findings >$VEXILLUM_REPORT"}, {"text": "delivered: it"}]);
        let (r, _model) = scripted(repo(), harness, steps);
        let id = r.ok(f!(
            "git vx dispatch Look --kind scout --harness {harness} {flags}"
        ));
        assert_eq!(r.settle(&id), "done", "{}", explain(&r, &id));
        assert_has!(last_request(&r, harness), sent);
    }
}

#[test]
fn any_other_agent_is_given_by_its_command() {
    let (r, _model) = scripted(repo(), "opencode", json!([save("a"), {"text": "Added."}]));
    let task =
        r.json("dispatch Task --acp 'opencode acp' --model mock/chosen --land --check true --wait");
    assert_eq!(
        task["phase"],
        "landed",
        "{}",
        explain(&r, task["id"].as_str().unwrap())
    );
    assert_eq!(
        (&task["harness"], &task["sandbox"]),
        (&json!("acp"), &json!("repo"))
    );
    assert_has!(last_request(&r, "opencode"), "chosen\"");
}
