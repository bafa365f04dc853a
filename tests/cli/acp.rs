//! Soldiers that speak ACP, played by a script. `tests/real/acp.rs` has the real ones.

use crate::support::{Repo, quote};

fn with_agent() -> Repo {
    let r = Repo::new();
    r.fake("acp");
    r
}

fn dispatch(r: &Repo, flags: &str, turn: &str) -> String {
    let command = format!("acp {}", quote(turn));
    r.ok(f!("git vx dispatch Work {flags} --acp {}", quote(&command)))
}

#[test]
fn an_agent_asks_resumes_its_conversation_and_lands() {
    let r = with_agent();
    let turn = "if [ $VEXILLUM_TURN = 1 ]; then say needs-; say 'decision: Which?'
        else tool 'save a'; say 'Rate limits are handled now.\\ndelivered: It prints '; say 'Error: 429'; fi; end";
    let id = dispatch(&r, "", turn);
    r.settle(&id);
    assert_eq!(r.show(&id)["decision"]["question"], "Which?");

    r.ok(f!("git vx decide {id} Left"));
    assert_eq!(r.settle(&id), "done");
    assert_has!(
        r.ok("grep -A1 session/load $T/acp"),
        r#""sessionId":"s1""#,
        "answer: Left"
    );
    let log = r.ok(f!("git vx log {id}"));
    assert_has!(log, "$ save a", "Rate limits are handled now.");
    assert!(!log.contains("An old question"), "{log}");
    r.ok(f!("git vx land {id}; test -e a"));
}

#[test]
fn an_agent_that_cannot_resume_is_told_everything_again() {
    let r = with_agent().env("GREETING", r#""protocolVersion":1"#);
    let id = dispatch(&r, "", "tool \"save $VEXILLUM_TURN\"; say Done.; end");
    r.settle(&id);
    r.ok(f!("git vx prompt {id} More"));
    assert_eq!(r.settle(&id), "done");
    assert_has!(
        r.ok("grep session/prompt $T/acp | tail -1"),
        "# Task",
        "More"
    );
}

#[test]
fn a_turn_that_the_model_did_not_finish_is_not_done_whatever_it_has_committed() {
    let cases = [
        ("end", "harness", "without a word"),
        (
            r#"say 'First this.'; send '"id":"p","method":"session/request_permission","params":{"toolCall":{"toolCallId":"t"},"options":[{"optionId":"y","kind":"allow_once"}]}'; hear; end"#,
            "harness",
            "without a word",
        ),
        (
            "say Retrying.; say 'Error: HTTP 429'; end",
            "usage_limit",
            "429",
        ),
        (
            "say 'API call '; say 'failed: HTTP 401'; end",
            "harness",
            "log in",
        ),
        (
            "say 'delivered: a'; end max_tokens",
            "harness",
            "max_tokens",
        ),
        ("say No.; end refusal", "harness", "refusal"),
        ("fail 429 Slow", "usage_limit", "Slow"),
        ("fail -32000 Who", "harness", "log in"),
        (
            "say 'delivered: a'; exit 0",
            "harness",
            "without its closing event",
        ),
    ];
    for (ending, reason, detail) in cases {
        let r = with_agent();
        let id = dispatch(&r, "", f!("tool 'save a'; {ending}"));
        assert_eq!(r.settle(&id), format!("failed: {reason}"), "{ending}");
        assert_has!(r.show(&id)["detail"], detail);
    }
}

#[test]
fn the_end_of_a_turn_is_no_proof_and_an_agent_that_stays_is_ended() {
    let r = with_agent();
    let idle = dispatch(&r, "", "say 'delivered: all of it'; end");
    let stays = dispatch(&r, "", "tool 'save a'; say Done.; end; sleep 600");
    let fails_and_stays = dispatch(&r, "", "tool 'save a'; fail -32603 Broken; sleep 600");
    assert_eq!(r.settle(&idle), "unconfirmed: no commit of its own");
    assert_eq!(r.settle(&stays), "done");
    assert_eq!(r.settle(&fails_and_stays), "failed: harness");
}

#[test]
fn a_stop_cancels_and_ends_an_agent_that_ignores_that() {
    for then in ["hear; end cancelled", "hear; sleep 600"] {
        let r = with_agent();
        let id = dispatch(&r, "", f!("touch $T/began; {then}"));
        r.ok(f!("await began; git vx stop {id}"));
        assert_eq!(r.state(&id), "failed: stopped");
        assert_has!(r.ok("tail -1 $T/acp"), "session/cancel");
    }
}

#[test]
fn the_mode_the_model_and_the_effort_are_set_or_the_model_is_never_called() {
    let session = r#""modes":{"currentModeId":"auto","availableModes":[{"id":"default","name":"Ask"}]},"configOptions":[
        {"id":"m","category":"model","options":[{"group":"g","options":[{"value":"big-1","name":"Big"}]}]},
        {"id":"e","category":"thought_level","options":[{"value":"low","name":"Low"}]}]"#;
    let r = with_agent().env("SESSION", session.replace('\n', ""));
    let turn = "tool 'save a'; say Done.; end";
    assert_eq!(
        r.settle(&dispatch(&r, "--model Big --effort low", turn)),
        "done"
    );
    let sent = r.ok("cat $T/acp; rm $T/acp");
    assert_has!(
        sent,
        r#""modeId":"default""#,
        r#""m","value":"big-1""#,
        r#""e","value":"low""#
    );

    let id = dispatch(&r, "--effort max", turn);
    r.settle(&id);
    assert_has!(r.show(&id)["detail"], "no effort `max`, only low");
    r.exits(1, "grep session/prompt $T/acp");
}

#[test]
fn what_cannot_be_done_with_such_an_agent_is_refused_or_said() {
    let r = with_agent();
    r.ok("ln -s acp $T/bin/gemini");
    assert_has!(
        r.exits(2, "git vx add Work --acp acp --max-tokens 9"),
        "cannot be enforced"
    );
    assert_has!(
        r.exits(0, "git vx add Work --harness gemini --max-tokens 9"),
        "only when a turn ends"
    );
    assert_has!(
        r.exits(1, "git vx add Work --acp 'absent acp'"),
        "absent is not installed"
    );
    assert_has!(r.exits(2, "git vx add Work --harness acp"), "add --acp CMD");
    r.exits(2, "git vx add Work --harness gemini --acp acp");

    r.write(
        ".vexillum/models.json",
        r#"{"profiles": {"mine": {"acp": "acp end"}}}"#,
    );
    r.configure("[ship]\nreviewer = 'mine'");
    assert_has!(
        r.exits(1, "git vx add Work --profile mine --review"),
        "acp cannot review"
    );
}
