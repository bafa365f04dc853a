//! Lanes with the real Codex and the real Hermes board.

use serde_json::{Value, json};

use crate::{agents::save, repo, scripted};

#[test]
fn a_card_goes_through_a_lane_and_holds_its_record() {
    let (r, _model) = scripted(
        repo(),
        "codex",
        json!([save("a"), {"cmd": "test -e a"}, {"text": "delivered: a"}]),
    );
    let parsed = |text: String| serde_json::from_str::<Value>(&text).unwrap();
    let card = parsed(
        r.ok("hermes kanban init >&2; hermes kanban create 'Add a' --body 'One file.' --json"),
    )["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let r = r.env("HERMES_KANBAN_TASK", &card);
    r.ok(f!(
        "hermes kanban claim {card}; hermes kanban show {card} --json | git vx lane run --card - --check 'test -e a'"
    ));
    r.ok(f!("git vx lane accept {card} >$T/record; hermes kanban complete {card} --summary Done --metadata \"$(cat $T/record)\"; cat a"));
    let shown = parsed(r.ok(f!("hermes kanban show {card} --json")));
    assert_has!(shown["events"], "heartbeat", "codex lane ");
    let record = &shown["runs"][0]["metadata"]["codex_lane"];
    assert_eq!(*record, parsed(r.ok("cat $T/record"))["codex_lane"]);
    assert_eq!(
        [
            &record["result"],
            &record["tests_run"][0]["owner"],
            &record["tests_run"][1]["command"]
        ],
        ["accepted", "hermes", "codex-reported: test -e a"]
    );
}

fn complete() -> Value {
    json!({"tool": "update_goal", "namespace": "goals", "args": {"status": "complete"}})
}

#[test]
fn a_goal_runs_two_turns_and_one_called_complete_still_needs_proof() {
    // `save` is not on the PATH of a login shell.
    let steps = json!([save("a"), {"text": "Half way."}, save("b"), complete(), {"text": "delivered: both"}, complete(), {"text": "delivered: nothing"}]);
    let (r, _model) = scripted(repo(), "codex", steps);
    let task = r.json("lane run 'Add a and b' --mode goal --check 'test -e b'");
    assert_eq!(
        [&task["status"], &task["summary"], &task["lane"]["command"]],
        ["done", "both", "codex app-server"],
        "{task}"
    );
    assert_eq!(
        r.ok(f!(
            "git vx log {} --raw | grep -c '\"turn/started\"'",
            task["id"]
        )),
        "2"
    );
    r.ok("git vx lane accept t_manual; cat a b");
    assert_eq!(
        r.json("lane run 'Add c' --mode goal")["status"],
        "unconfirmed"
    );
}

#[test]
fn codex_is_stopped_when_it_writes_outside_its_camp() {
    for mode in ["exec", "goal"] {
        let steps = json!([{"cmd": "echo x >\"$HOME/outside\""}, save("a"), complete(), {"text": "delivered: a"}]);
        let (r, _model) = scripted(repo(), "codex", steps);
        let task = r.json(f!("lane run x --mode {mode}"));
        assert_eq!(
            task["lane"]["result"],
            "rejected",
            "{task}\n{}",
            r.ok(f!(
                "git vx log {0} --raw; cat .git/vexillum/transcripts/{0}/*.err",
                task["id"]
            ))
        );
        assert_has!(task["lane"]["rejected_reason"], "outside its camp");
        r.ok("test ! -e $HOME/outside");
    }
}

/// Runs the command in `$T/command` through Hermes's own tools: first in the foreground, where it is
/// killed, and then as the skill says.
const WORKER: &str = r#"
import json, os, subprocess
from tools.process_registry import process_registry
from tools.skills_tool import skills_list
from tools.terminal_tool import terminal_tool

assert "git-vx-lane" in skills_list()
command = open(os.environ["T"] + "/command").read()
killed = json.loads(terminal_tool(command, timeout=30))
assert killed["exit_code"] == 124, killed
subprocess.run("touch $T/go; git vx wait add-a", shell=True, check=True)

session = json.loads(terminal_tool(command, background=True))["session_id"]
ended = process_registry.wait(session)
assert ended["exit_code"] == 0, ended
print(ended["output"])
"#;

#[test]
fn slow_a_profiles_worker_gets_its_finished_lane_after_hermes_has_killed_the_command() {
    let hold =
        json!({"cmd": "until [ -e $T/go ]; do sleep 0.1; done", "args": {"yield_time_ms": 30000}});
    let (r, _model) = scripted(
        repo(),
        "codex",
        json!([hold, save("a"), {"text": "delivered: a"}]),
    );
    r.ok("hermes kanban init; hermes profile create coder --no-alias; git vx init --agents hermes");
    let card: Value = serde_json::from_str(&r.ok("hermes kanban create 'Add a' --json")).unwrap();
    // Hermes takes the PATH of its commands from a login shell.
    r.ok("echo \"PATH=$PATH\" >$HOME/.profile");
    r.ok(
        "grep 'git vx lane run' $HOME/.hermes/skills/git-vx-lane/SKILL.md |
          sed \"s/--scope.*/--check 'test -e a'/\" >$T/command",
    );
    r.write("../worker.py", WORKER);

    let profile = r.top().join("home/.hermes/profiles/coder");
    let worker = r
        .clone()
        .env("HERMES_HOME", profile.display())
        .env("HERMES_KANBAN_TASK", card["id"].as_str().unwrap())
        // In a container, Hermes would give its commands another HOME, without Codex's settings.
        .env("TERMINAL_HOME_MODE", "real")
        .env("TERMINAL_CWD", r.path.display());
    assert_has!(
        worker.ok("$TOOLS/python/bin/python $T/worker.py"),
        "has already run this prompt",
        "Save a"
    );
    assert_eq!(r.json("status --all")["tasks"].as_array().unwrap().len(), 1);
}
