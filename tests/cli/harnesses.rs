//! Streams that the real agents wrote, replayed. `tests/real` runs the agents themselves.

use serde_json::{Value, json};

use crate::support::{ROOT, Repo, quote};

/// The task after a harness has run `before`, printed a recorded stream and exited 0.
fn replay(r: &Repo, recording: &str, flags: &str, before: &str) -> Value {
    let harness = recording.split('.').next().unwrap();
    let script = format!(
        "echo \"$*\" >$T/arguments
        cat >$T/told
        {before}
        cat {ROOT}/tests/transcripts/{recording}.jsonl"
    );
    r.script(f!("$T/bin/{harness}"), &script);
    r.json(f!("dispatch x --wait --harness {harness} {flags}"))
}

#[test]
fn each_harness_gives_its_message_commands_and_spending() {
    let r = Repo::new();
    for (harness, cost) in [
        ("claude", Some(0.01)),
        ("codex", None),
        ("opencode", Some(0.0022)),
        ("pi", Some(0.0022)),
    ] {
        // A huge line and one that is not UTF-8 come before the stream, and must not spoil it.
        let before = "save a >/dev/null; head -c 3000000 /dev/zero; printf '\\n\\377\\n'";
        let task = replay(&r, harness, "--check 'git add hello.txt'", before);
        assert_eq!(task["status"], "done", "{task}");
        assert_eq!(
            task["usage"],
            json!({"input_tokens": 2000, "output_tokens": 100, "cost_usd": cost})
        );
        assert_eq!(task["checks"][0]["owner"], "soldier");
        assert_eq!(task["checks"][0]["exit_code"], 0);
        assert_has!(
            r.ok(f!("git vx log {}", task["id"])),
            "$ echo hi > hello.txt && git add",
            "1 file changed",
            "\nAll done."
        );
    }
    assert_has!(r.ok("git vx"), "8000 tokens in, 400 out, $0.01");
}

#[test]
fn an_exit_code_of_zero_is_never_believed() {
    for (recording, reason, cause) in [
        ("claude.401", "harness", "401"),
        ("codex.401", "harness", "401"),
        ("opencode.401", "harness", "401"),
        ("pi.401", "harness", "401"),
        ("claude.429", "usage_limit", "429"),
        ("codex.429", "usage_limit", "429"),
        ("opencode.429", "usage_limit", "429"),
        ("pi.429", "usage_limit", "429"),
        ("claude.budget", "budget", "maximum budget"),
    ] {
        let task = replay(&Repo::new(), recording, "", "save a");
        assert_eq!(task["status"], "failed", "{recording}");
        assert_eq!(task["reason"], reason, "{recording}");
        assert_has!(task["detail"], cause);
    }
}

#[test]
fn a_stream_that_breaks_off_is_a_failure() {
    let break_off = format!("save a; exec head -3 {ROOT}/tests/transcripts/claude.jsonl");
    let task = replay(&Repo::new(), "claude", "", &break_off);
    assert_has!(task["detail"], "without its closing event");
}

#[test]
fn a_soldier_that_was_kept_from_committing_is_not_done() {
    let r = Repo::new();
    let denied = replay(&r, "claude.denied", "", "");
    assert_has!(denied["detail"], "denied: Bash");
    let blocked = replay(&r, "codex.commit-blocked", "", "");
    assert_eq!(blocked["status"], "unconfirmed");
}

#[test]
fn a_turn_over_its_tokens_fails_although_it_committed() {
    let task = replay(&Repo::new(), "pi", "--max-tokens 1500", "save a");
    assert_eq!(task["reason"], "budget");
}

#[test]
fn running_totals_are_not_counted_twice() {
    let r = Repo::new();
    assert_eq!(
        replay(&r, "claude.two-results", "", "")["usage"]["cost_usd"],
        0.015
    );
    let id = &replay(&r, "codex", "", "")["id"];
    r.run(f!("git vx resume {id}; git vx wait {id}"));
    assert_has!(
        r.ok("cat $T/arguments"),
        "workspace-write",
        "resume 01a2ad0f"
    );
    assert_eq!(r.show(&id.to_string())["usage"]["input_tokens"], 2000);
}

#[test]
fn a_lost_conversation_gets_the_whole_brief_and_the_history() {
    let r = Repo::new();
    let cannot_resume = "case $* in *resume*) exit 1;; esac; save f$VEXILLUM_TURN";
    let id = &replay(&r, "codex", "", cannot_resume)["id"];
    r.ok(f!("git vx prompt {id} 'one more'; git vx wait {id}"));
    assert_has!(r.ok("cat $T/told"), "## What to do", "Save f1", "one more");
}

#[test]
fn a_usage_limit_holds_the_queue_of_that_harness_until_resume() {
    let r = Repo::new();
    let limited = replay(&r, "pi.429", "", "")["id"].to_string();
    let held = r.ok("git vx dispatch x --harness pi");
    assert_has!(r.state(&held), "pending: pi met its usage limit");
    r.done("save other");
    r.script(
        "$T/bin/pi",
        f!("save a; cat {ROOT}/tests/transcripts/pi.jsonl"),
    );
    r.ok(f!("git vx resume; git vx wait {limited} {held}"));
}

#[test]
fn profiles_come_in_three_layers_and_a_flag_beats_them() {
    let r = Repo::new();
    r.write(
        "../home/.vexillum/models.json",
        r#"{"profiles": {"large": {"model": "sonnet", "effort": "low", "args": ["--x"]}}}"#,
    );
    r.write(
        ".vexillum/models.json",
        r#"{"profiles": {"large": {"effort": "max"}}}"#,
    );
    assert_has!(
        r.ok("git vx models"),
        "claude, sonnet, max, --x\n  A mission that spans",
        "quick-scout",
        "deep-scout",
        "mechanical"
    );
    replay(&r, "claude", "--profile large --effort medium", "");
    assert_has!(
        r.ok("cat $T/arguments"),
        "--model sonnet --effort medium --x"
    );
}

#[test]
fn a_bad_model_effort_or_profile_creates_nothing() {
    let r = Repo::new();
    for (flags, says) in [
        ("--effort hihg", "did you mean `high`?"),
        ("--model gpt-5", "claude has no model"),
        ("--model=--yolo", "not the name of a model"),
        ("--harness codex --effort off", "no effort"),
        ("--harness pi --model sonnet", "provider/model"),
        ("--harness opencode --effort turbo", "no effort"),
        ("--harness manual --model opus", "has no model or effort"),
        ("--harness codex --run true", "shell harness"),
    ] {
        assert_has!(r.exits(2, f!("git vx dispatch x {flags}")), says);
    }
    assert_has!(
        r.exits(1, "git vx dispatch x --profile larg"),
        "did you mean `large`?"
    );
    assert_eq!(r.ok("git for-each-ref refs/vexillum"), "");
}

#[test]
fn a_redispatch_with_another_model_keeps_the_profiles_arguments() {
    let r = Repo::new();
    crate::lanes::with_codex(&r, "save a");
    let codex = format!("{}/tests/support/fakes/codex", crate::support::ROOT);
    r.script(
        "$T/bin/codex",
        f!(r#"[ "$1" != exec ] || echo "$*" >$T/arguments; exec {codex} "$@""#),
    );
    r.write(
        ".vexillum/models.json",
        r#"{"profiles": {"own": {"harness": "codex", "model": "m1", "args": ["-c", "model_provider=inhouse"]}}}"#,
    );
    r.ok("git vx dispatch job --profile own --wait");
    for flags in ["--model m2", "--harness codex --model m3"] {
        r.ok(f!("git vx redispatch job {flags}; git vx wait job"));
        let model = flags.rsplit(' ').next().unwrap();
        assert_has!(r.ok("cat $T/arguments"), model, "model_provider=inhouse");
    }
}

/// The task after a stand-in for `harness` has committed a file and run `script`.
fn acted(r: &Repo, harness: &str, flags: &str, script: &[&str]) -> Value {
    let script = format!("save a >/dev/null\n{}", script.join("\n"));
    r.script(f!("$T/bin/{harness}"), &script);
    r.json(f!("dispatch x --wait --harness {harness} {flags}"))
}

fn prints(event: Value) -> String {
    format!("printf '%s\\n' {}", quote(&event.to_string()))
}

fn claude_closes(message: &str) -> String {
    prints(json!({"type": "result", "is_error": false, "result": message}))
}

/// `parent` is the tool call of the subagent that the block comes from.
fn claude_block(parent: Option<&str>, block: Value) -> String {
    let message = json!({"content": [block]});
    prints(json!({"type": "assistant", "parent_tool_use_id": parent, "message": message}))
}

fn bash_call() -> Value {
    json!({"type": "tool_use", "id": "call", "name": "Bash", "input": {"command": "make"}})
}

#[test]
fn a_question_outlasts_later_messages_and_nothing_lands() {
    let question = "needs-decision: Drop it?\n- Yes\n- No";
    let in_passing = claude_block(None, json!({"type": "text", "text": question}));
    for asks in [claude_closes(question), in_passing] {
        let r = Repo::new();
        let script: [&str; 2] = [&asks, &claude_closes("The tests have passed.")];
        let task = acted(&r, "claude", "--land --check true", &script);
        assert_eq!(task["status"], "blocked", "{task}");
        assert_has!(task, "Drop it?");
        r.ok("test ! -e a");
    }
}

#[test]
fn a_question_outlasts_a_later_error() {
    let r = Repo::new();
    let script: [&str; 3] = [
        &claude_closes("needs-decision: Drop it?"),
        &prints(json!({"type": "result", "is_error": true, "result": "API Error: 500"})),
        "exit 1",
    ];
    let task = acted(&r, "claude", "", &script);
    assert_eq!(task["status"], "blocked", "{task}");
    assert_has!(task["detail"], "500");
    assert_has!(r.ok("git vx"), "Drop it?");
}

#[test]
fn a_summary_outlasts_later_messages_and_a_subagent_asks_nothing() {
    let asks = json!({"type": "text", "text": "needs-decision: Which?"});
    let script: [&str; 3] = [
        &claude_block(Some("agent"), asks),
        &claude_closes("delivered: a"),
        &claude_closes("The server has stopped."),
    ];
    let task = acted(&Repo::new(), "claude", "", &script);
    assert_eq!([&task["status"], &task["summary"]], ["done", "a"]);
}

#[test]
fn a_harness_that_stays_after_a_delivery_is_ended_although_its_subagent_works_on() {
    let r = Repo::new();
    let script: [&str; 3] = [
        &claude_closes("delivered: a"),
        &claude_block(Some("agent"), bash_call()),
        "sleep 60; touch $T/stayed",
    ];
    let task = acted(&r, "claude", "", &script);
    assert_eq!([&task["status"], &task["summary"]], ["done", "a"]);
    r.ok("test ! -e $T/stayed");
}

#[test]
fn an_agent_that_resumes_after_a_delivery_gets_its_time_to_exit_anew() {
    let r = Repo::new();
    let script: [&str; 5] = [
        &claude_closes("delivered: a"),
        &claude_block(None, json!({"type": "text", "text": "A test has failed."})),
        "sleep 6; save b >/dev/null",
        &claude_closes("delivered: a and b"),
        "sleep 1; touch $T/saved",
    ];
    let task = acted(&r, "claude", "", &script);
    assert_eq!([&task["status"], &task["summary"]], ["done", "a and b"]);
    r.ok("test -e $T/saved");
}

#[test]
fn a_harness_that_stays_after_asking_through_its_mailbox_is_ended() {
    let r = Repo::new();
    let script: [&str; 3] = [
        "git vx ask 'Which?'",
        &claude_closes("I have asked."),
        "sleep 60; touch $T/stayed",
    ];
    assert_eq!(acted(&r, "claude", "", &script)["status"], "blocked");
    r.ok("test ! -e $T/stayed");
}

/// `first` is printed before anything slow is done, so that a busy machine is not taken for silence.
fn after_a_quiet_time(harness: &str, first: &str, then: &str) -> Value {
    let r = Repo::new();
    r.configure("soldiers.silence = '3s'");
    r.script(f!("$T/bin/{harness}"), f!("{first}\n{then}"));
    r.json(f!("dispatch x --wait --harness {harness}"))
}

#[test]
fn a_quiet_command_is_not_silence() {
    let began = claude_block(None, bash_call());
    let then = format!("sleep 4; save a; {}", claude_closes("delivered: a"));
    let task = after_a_quiet_time("claude", &began, &then);
    assert_eq!(task["status"], "done", "{task}");
}

#[test]
fn opencode_may_be_quiet_within_a_step_and_not_after_it() {
    let started = prints(json!({"type": "step_start"}));
    let finished = prints(json!({"type": "step_finish", "part": {"reason": "tool-calls"}}));
    let then = format!("sleep 4; save a; {finished}; sleep 60");
    let task = after_a_quiet_time("opencode", &started, &then);
    assert_eq!(task["reason"], "silence", "{task}");
    assert_eq!(task["commits"].as_array().unwrap().len(), 1);
}

#[test]
fn a_turn_that_closed_without_delivering_and_fell_silent_fails_although_it_committed() {
    let began = claude_block(None, bash_call());
    let waits = claude_closes("I am waiting for the generator.");
    let task = after_a_quiet_time("claude", &began, f!("save a; {waits}; sleep 60"));
    assert_eq!([&task["status"], &task["reason"]], ["failed", "silence"]);
    assert_eq!(task["commits"].as_array().unwrap().len(), 1);
}

#[test]
fn a_denied_tool_is_a_notice_on_work_that_is_done() {
    let task = replay(&Repo::new(), "claude.denied", "", "save a");
    assert_eq!(task["status"], "done");
    let notice = json!({"kind": "denied", "text": "its soldier was refused Bash"});
    assert_eq!(task["notices"], json!([notice]));
}

#[test]
fn a_harnesss_last_error_is_told_without_its_colours() {
    let script = [r"printf '\033[93m!\033[0m refused\n' >&2; exit 1"];
    let task = acted(&Repo::new(), "opencode", "", &script);
    assert_eq!(task["detail"], "opencode exited with 1: ! refused");
}
