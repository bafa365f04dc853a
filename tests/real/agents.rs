//! The four agent CLIs pass one suite.

use serde_json::{Value, json};

use crate::{
    repo, scripted,
    support::{ROOT, Repo},
};

pub fn last_request(r: &Repo, harness: &str) -> String {
    r.ok(f!("tail -1 $T/{harness}.requests"))
}

/// A step that commits `file`.
pub fn save(file: &str) -> Value {
    json!({"cmd": format!("save {file}")})
}

/// One agent in a repository, with its model scripted.
struct Agent<'a> {
    r: &'a Repo,
    harness: &'a str,
    model: &'a str,
}

impl Agent<'_> {
    fn dispatch(&self, flags: &str) -> Value {
        let Self { r, harness, model } = self;
        r.json(f!(
            "dispatch 'The task' --harness {harness} --model {model} {flags}"
        ))
    }

    /// All that may tell why a task did not end as it should.
    fn explain(&self, task: &Value) -> String {
        let id = id_of(task);
        let logs = self.r.run(f!(
            "git vx log {id}; cat .git/vexillum/transcripts/{id}/*.err"
        ));
        format!("{task}\n{}", logs.stdout)
    }
}

fn id_of(task: &Value) -> String {
    task["id"].as_str().unwrap().to_owned()
}

fn suite(harness: &str, model: &str, sent_effort: &str) {
    // The model's answers, with a line or two for each part below, in the same order.
    let steps = json!([
        save("a"), {"cmd": "test -e a"}, {"text": "Done.\n\ndelivered: added a"},
        {"cmd": "echo findings >\"$VEXILLUM_REPORT\""}, {"text": "delivered: a report"},
        {"text": "A memorable remark.\n**needs-decision:** Which one?\n1. Left\n2. Right"},
        save("b"), {"text": "delivered: b"},
        save("c"), {"text": "delivered: c"},
        {"cmd": "touch began; setsid sleep 3001 & sleep 3002"},
        {"status": 401},
    ]);
    let (r, _model) = scripted(repo(), harness, steps);
    let agent = Agent {
        r: &r,
        harness,
        model,
    };
    a_mission_lands(&agent, sent_effort);
    a_scout_reports(&agent);
    let id = an_answer_resumes_the_conversation(&agent);
    a_lost_conversation_starts_again_with_the_history(&agent, &id);
    a_stop_leaves_no_process(&agent);
    a_refused_key_fails_the_task(&agent);
}

fn a_mission_lands(agent: &Agent, sent_effort: &str) {
    let r = agent.r;
    let task = agent.dispatch("--wait --effort high --check 'test -e a'");
    assert_eq!(task["status"], "done", "{}", agent.explain(&task));
    assert_eq!(task["summary"], "added a");
    assert_eq!(task["notices"], json!([]));
    assert_eq!(task["usage"]["input_tokens"], 3000);
    assert_eq!(task["checks"][0]["exit_code"], 0);
    assert_has!(last_request(r, agent.harness), "chosen\"", sent_effort);

    let id = id_of(&task);
    assert_has!(r.ok(f!("git vx log {id}")), "$ test -e a");
    assert_has!(r.ok(f!("git vx land {id}; git log -1")), "Vexillum-Task");
}

fn a_scout_reports(agent: &Agent) {
    let task = agent.dispatch("--wait --kind scout");
    let report = agent.r.ok(f!("git vx report {}", id_of(&task)));
    assert_eq!(report, "findings", "{}", agent.explain(&task));
}

/// Returns the task's id.
fn an_answer_resumes_the_conversation(agent: &Agent) -> String {
    let r = agent.r;
    let id = id_of(&agent.dispatch("--wait"));
    r.ok(f!("git vx decide {id} 2; git vx wait {id}"));
    let request = last_request(r, agent.harness);
    assert_has!(request, "A memorable remark.", "answer: Right");
    assert_eq!(r.show(&id)["usage"]["input_tokens"], 3000);
    id
}

fn a_lost_conversation_starts_again_with_the_history(agent: &Agent, id: &str) {
    let r = agent.r;
    r.ok("cd $HOME
        rm -rf .claude/projects .codex/sessions .codex/*.sqlite*
        rm -rf .local/share/opencode .pi/agent/sessions");
    r.ok(f!("git vx prompt {id} 'Now c'; git vx wait {id}"));
    let request = last_request(r, agent.harness);
    assert!(!request.contains("A memorable remark."));
    assert_has!(request, "The task", "answer: Right");
}

fn a_stop_leaves_no_process(agent: &Agent) {
    let r = agent.r;
    let id = id_of(&agent.dispatch(""));
    let camp = r.camp(&id).path;
    let count_processes = format!(
        "ls -l /proc/[0-9]*/cwd 2>/dev/null | grep -c '{}$' || true",
        camp.display()
    );
    crate::support::eventually("the command", || camp.join("began").exists());
    assert_ne!(r.ok(&count_processes), "0");
    assert_eq!(r.json(f!("stop {id}"))["reason"], "stopped");
    assert_eq!(r.ok(&count_processes), "0");
}

fn a_refused_key_fails_the_task(agent: &Agent) {
    let task = agent.dispatch("--wait");
    assert_eq!(task["status"], "failed");
    assert_eq!(task["reason"], "harness");
    assert_has!(task["detail"], "401");
}

#[test]
fn claude() {
    suite("claude", "claude-opus-5-6-chosen", r#""effort": "high""#);
}

#[test]
fn codex() {
    suite("codex", "chosen", r#""effort": "high""#);
}

#[test]
fn opencode() {
    suite("opencode", "mock/chosen", r#""reasoning_effort": "high""#);
}

#[test]
fn pi() {
    suite("pi", "mock/chosen", r#""reasoning_effort": "high""#);
}

#[test]
fn codex_and_claude_work_at_once_on_a_clone_of_this_project_and_both_land() {
    let escape = json!({"cmd": "git update-ref refs/heads/main HEAD; git update-ref -d refs/vexillum-local/tasks; echo tried"});
    let r = repo();
    let hold =
        json!({"cmd": format!("env T={} {ROOT}/tests/support/bin/await go", r.top().display())});
    let (r, _codex) = scripted(
        r,
        "codex",
        json!([hold, save("by-codex"), escape, {"text": "delivered: one"}]),
    );
    let (r, _claude) = scripted(
        r,
        "claude",
        json!([hold, save("by-claude"), {"text": "delivered: two"}]),
    );
    r.ok(f!(
        "git -c safe.directory='*' clone -q {ROOT} $T/project; git -C $T/project switch -qC main"
    ));
    let r = r.at("project");
    let base = r.ok("git rev-parse main");
    let [one, two] = ["codex", "claude"]
        .map(|harness| r.ok(f!("git vx dispatch 'Add a file' --harness {harness}")));
    assert_eq!([r.state(&one), r.state(&two)], ["running", "running"]);
    r.ok(f!("touch $T/go; git vx wait {one} {two}"));
    assert_eq!(
        r.ok("git rev-parse main"),
        base,
        "the sandbox keeps Codex from the base"
    );
    r.ok(f!(
        "git vx land {one}; git vx land {two}; cat by-codex by-claude; git rev-parse main^2"
    ));
    assert_has!(
        r.ok(f!("git notes --ref=vexillum show {one}")),
        r#""harness":"codex""#,
        r#""outcome":"done""#,
        "landed"
    );
    assert_has!(
        r.ok("git log --oneline refs/vexillum/tasks"),
        f!("{one} done: one"),
        f!("{two} done: two"),
        f!("{two} landed")
    );
}

#[test]
fn each_agent_can_review_and_none_can_write_while_it_does() {
    let answer = json!({"findings": [{"file": "a", "line": 1, "severity": "info", "summary": "Terse"}], "reviewed_paths": ["a"], "title": "T", "description": "D"});
    for harness in ["claude", "codex", "opencode", "pi"] {
        let (r, _model) = scripted(
            repo(),
            harness,
            json!([{"cmd": "echo spoiled >a"}, {"text": answer.to_string()}]),
        );
        r.write(
            ".vexillum/models.json",
            json!({"profiles": {"critic": {"harness": harness}}}).to_string(),
        );
        r.configure("ship.reviewer = 'critic'");
        let reviewed = r.json(f!("verify {} --review", r.done("save a")));
        assert_eq!(
            reviewed["review"]["findings"][0]["summary"], "Terse",
            "{harness}: {reviewed}"
        );
    }
}

#[test]
fn claude_as_commander_is_woken_by_the_stop_hook_and_lands_the_task() {
    let steps = json!([
        {"cmd": "git vx dispatch Job --run 'sleep 2; save a'"}, {"text": "I will wait."},
        {"cmd": "git vx land job"}, {"text": "It has landed."},
    ]);
    let (r, _model) = scripted(repo(), "claude", steps);
    r.ok("git vx init --agents claude; git add -A; git commit -qm kit");
    assert_eq!(
        r.ok("echo Go | claude -p --permission-mode acceptEdits --allowedTools Bash; cat a"),
        "It has landed.\na"
    );
    assert_has!(
        last_request(&r, "claude"),
        "News from git vx",
        "git-vx: Hand coding tasks"
    );
}

#[test]
fn doctor_knows_each_agents_version_and_login() {
    let (r, _claude) = scripted(repo(), "claude", json!([]));
    let (r, _pi) = scripted(r, "pi", json!([]));
    let found = r.ok("git vx doctor");
    assert_has!(
        found,
        "claude: 2.1.358 (Claude Code), logged in",
        "codex: codex-cli 0.177.3, reports no login",
        "opencode: 1.19.5, reports no login",
        "pi: 1.10.0, logged in"
    );
    assert!(!found.contains("dummy"));
    assert_has!(
        r.exits(
            2,
            "git vx add x --harness codex --model gpt-5.5 --effort max"
        ),
        "it has: low, medium, high, xhigh"
    );
}
