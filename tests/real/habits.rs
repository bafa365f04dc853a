//! What each agent CLI does of its own accord: background work, subagents, worktrees, permissions
//! and long silences.

use serde_json::{Value, json};

use crate::{
    agents::{last_request, save},
    repo, scripted,
    support::Repo,
};

#[track_caller]
fn done(r: &Repo, flags: &str) -> Value {
    let task = r.json(f!("dispatch 'The task' --wait {flags}"));
    let log = r.run(f!("git vx log {}", task["id"])).stdout;
    assert_eq!(task["status"], "done", "{task}\n{log}");
    task
}

fn delivers() -> Value {
    json!({"text": "delivered: a"})
}

fn in_background(command: &str) -> Value {
    json!({"cmd": command, "args": {"run_in_background": true}})
}

fn subagent() -> Value {
    let args = json!({"description": "d", "prompt": "p", "subagent_type": "general-purpose", "run_in_background": false});
    json!({"tool": "Agent", "args": args})
}

#[test]
fn claudes_question_stands_when_a_background_command_makes_it_speak_again() {
    let steps = json!([
        save("a"),
        in_background("until grep -qs Drop $T/repo/.git/vexillum/transcripts/*/*.claude; do sleep 0.1; done"),
        {"text": "Half done.\nneeds-decision: Drop the old table?\n- Yes\n- No"},
        {"text": "The tests have passed."},
    ]);
    let (r, _model) = scripted(repo(), "claude", steps);
    let task = r.json("dispatch 'The task' --wait --land --check true");
    assert_eq!(task["status"], "blocked", "{task}");
    assert_has!(task, "Drop the old table?");
    assert_has!(r.ok("git vx log the-task"), "The tests have passed.");
    r.ok("test ! -e a");
}

#[test]
fn claude_is_ended_after_it_delivers_with_a_server_running_and_can_be_resumed() {
    let server = in_background("sleep 100; touch $T/outlived");
    let steps = json!([server, save("a"), delivers(), save("b"), {"text": "delivered: b"}]);
    let (r, _model) = scripted(repo(), "claude", steps);
    let first = done(&r, "");
    assert_eq!(first["summary"], "a");
    r.ok("test ! -e $T/outlived; git vx prompt the-task 'Now b'; git vx wait the-task");
    assert_has!(last_request(&r, "claude"), "delivered: a");
    assert_eq!(
        r.show("the-task")["usage"],
        json!({"input_tokens": 5000, "output_tokens": 250, "cost_usd": 0.025})
    );
}

#[test]
fn claude_cannot_hold_its_turn_open_with_a_wake_up_or_a_cron_job() {
    let args = json!({"delaySeconds": 1500, "reason": "fallback", "prompt": "p", "noop": false});
    let job = json!({"cron": "*/30 * * * *", "prompt": "p"});
    let steps = json!([
        {"tool": "ScheduleWakeup", "args": args}, {"tool": "CronCreate", "args": job}, save("a"), delivers(),
    ]);
    let (r, _model) = scripted(repo(), "claude", steps);
    done(&r, "--turn-timeout 90s");
    assert_has!(
        last_request(&r, "claude"),
        "No such tool available: ScheduleWakeup",
        "No such tool available: CronCreate"
    );
}

#[test]
fn neither_claude_nor_its_subagent_gets_a_worktree_of_its_own() {
    let mut isolated = subagent();
    isolated["args"]["isolation"] = "worktree".into();
    let enter = json!({"tool": "EnterWorktree", "args": {"name": "feature"}});
    let (r, _model) = scripted(
        repo(),
        "claude",
        json!([enter, isolated, save("a"), delivers()]),
    );
    done(&r, "");
    assert_has!(
        last_request(&r, "claude"),
        "No such tool available: EnterWorktree",
        "isolation:worktree has been denied"
    );
    assert_eq!(r.ok("git worktree list").lines().count(), 2);
}

#[test]
fn a_claude_scout_may_read_the_web_and_a_mission_is_refused_with_a_notice() {
    let search = json!({"tool": "WebSearch", "args": {"query": "docs"}});
    let fetch =
        json!({"tool": "WebFetch", "args": {"url": "http://127.0.0.1:{port}/", "prompt": "p"}});
    // A search is itself a request to the model, and takes a step.
    let steps = json!([
        search, {"text": "A page was found."}, fetch, {"cmd": "echo found >$VEXILLUM_REPORT"}, delivers(),
        search, fetch, save("a"), delivers(),
    ]);
    let (r, _model) = scripted(repo(), "claude", steps);
    // Claude would first ask its maker whether the host may be fetched.
    r.write(
        "../home/.claude/settings.json",
        r#"{"skipWebFetchPreflight": true}"#,
    );

    assert_eq!(done(&r, "--kind scout")["notices"], json!([]));
    assert_has!(last_request(&r, "claude"), "A page was found.");

    let notice = json!({"kind": "denied", "text": "its soldier was refused WebSearch, WebFetch"});
    assert_eq!(done(&r, "")["notices"], json!([notice]));
}

/// The model bills 1,000 tokens in and 50 out for each request.
#[test]
fn claudes_tokens_include_its_subagents_in_every_turn() {
    let steps = json!([
        subagent(), {"cmd": "true"}, save("a"), {"text": "It is saved."}, delivers(),
        subagent(), {"text": "It is still there."}, delivers(),
    ]);
    let (r, _model) = scripted(repo(), "claude", steps);
    let tokens = |task: &Value| {
        json!([
            task["usage"]["input_tokens"],
            task["usage"]["output_tokens"]
        ])
    };
    assert_eq!(tokens(&done(&r, "")), json!([5000, 250]));
    r.ok("git vx prompt the-task 'Look again'; git vx wait the-task");
    assert_eq!(tokens(&r.show("the-task")), json!([8000, 400]));
}

#[test]
fn opencode_goes_on_when_it_is_refused_an_env_file() {
    let read = json!({"tool": "read", "args": {"filePath": ".env.test"}});
    let (r, _model) = scripted(repo(), "opencode", json!([read, save("a"), delivers()]));
    r.ok("save .env.test PORT=1");
    let notice = json!({"kind": "denied", "text": "its soldier was refused read"});
    assert_eq!(done(&r, "--harness opencode")["notices"], json!([notice]));
}

/// The limit leaves an agent time to start on a busy machine.
const SHORT_SILENCE: &str = "soldiers.silence = '40s'";

fn a_long_quiet_command_is_not_silence(harness: &str) {
    let steps = json!([{"cmd": "sleep 45; save a"}, delivers()]);
    let (r, _model) = scripted(repo(), harness, steps);
    r.configure(SHORT_SILENCE);
    done(&r, f!("--harness {harness}"));
}

#[test]
fn slow_a_long_quiet_command_of_opencodes_is_not_silence() {
    a_long_quiet_command_is_not_silence("opencode");
}

#[test]
fn slow_a_long_quiet_command_of_pis_is_not_silence() {
    a_long_quiet_command_is_not_silence("pi");
}

#[test]
fn slow_a_slow_answer_of_claudes_is_not_silence() {
    let steps = json!([save("a"), {"text": "delivered: a", "slow": 45}]);
    let (r, _model) = scripted(repo(), "claude", steps);
    r.configure(SHORT_SILENCE);
    done(&r, "");
}

#[test]
fn codex_finds_git_vx_although_a_login_shell_would_not() {
    let steps = json!([{"cmd": "git vx ask 'Which one?'"}, {"text": "I have asked."}]);
    let (r, _model) = scripted(repo(), "codex", steps);
    r.write("../home/.profile", "PATH=/usr/bin:/bin\n");
    let task = r.json("dispatch 'The task' --wait --harness codex");
    assert_eq!(task["status"], "blocked", "{}", r.ok("git vx log the-task"));
}

/// Its stream leaves out a subagent's steps, and the manual says so.
#[test]
fn opencodes_tokens_are_those_of_its_main_agent() {
    let args = json!({"description": "d", "prompt": "p", "subagent_type": "general"});
    let steps =
        json!([{"tool": "task", "args": args}, save("a"), {"text": "It is saved."}, delivers()]);
    let (r, _model) = scripted(repo(), "opencode", steps);
    let task = done(&r, "--harness opencode");
    assert_eq!(task["usage"]["input_tokens"], 2000);
    println!("{}", r.ok("git vx log the-task --raw"));
}
