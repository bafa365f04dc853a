//! The real agents as commanders, through the server that `init --agents` registers.

use serde_json::{Value, json};

use crate::{agents::last_request, repo, scripted, support::Repo};

/// `call` gives a step of the model from a tool's name and its arguments.
fn dispatches_waits_and_lands(
    harness: &str,
    first: Option<Value>,
    call: fn(&str, Value) -> Value,
    command: &str,
) -> Repo {
    let mut steps = Vec::from_iter(first);
    steps.extend([
        call("dispatch", json!({"prompt": "Greet", "profile": "script"})),
        call("wait", json!({"ids": ["greet"]})),
        call("land", json!({"ids": ["greet"]})),
        json!({"text": "Landed."}),
    ]);
    let (r, _model) = scripted(repo().env("SOME_API_KEY", "dummy"), harness, steps.into());
    let soldier = "echo $SOME_API_KEY >greeting; git add greeting; git commit -qm Greet";
    r.write(
        ".vexillum/models.json",
        json!({"profiles": {"script": {"run": soldier}}}).to_string(),
    );
    r.ok(f!(
        "git vx init --agents {harness}; git add -A; git commit -qm Kit"
    ));

    let ran = r.run(command);
    let said = format!("{}\n{}", ran.stdout, ran.stderr);
    assert_eq!(r.run("git show main:greeting").stdout, "dummy", "{said}");
    assert_has!(
        last_request(&r, harness),
        "unchecked text",
        r#"phase\":\"landed"#
    );
    r
}

#[test]
fn claude() {
    let call =
        |tool: &str, arguments| json!({"tool": format!("mcp__vx__{tool}"), "args": arguments});
    dispatches_waits_and_lands(
        "claude",
        None,
        call,
        "echo Go | claude -p --allowedTools mcp__vx",
    );
}

#[test]
fn codex_whose_sandbox_stops_the_command_line() {
    let call =
        |tool: &str, arguments| json!({"tool": tool, "namespace": "mcp__vx", "args": arguments});
    let command = r#"printf '\n[projects."%s"]\ntrust_level = "trusted"\n' $PWD >>$HOME/.codex/config.toml
        echo Go | codex exec -s workspace-write -"#;
    let by_shell =
        json!({"cmd": "git vx dispatch Other --run true; git vx", "args": {"login": false}});
    let r = dispatches_waits_and_lands("codex", Some(by_shell), call, command);
    assert_has!(
        last_request(&r, "codex"),
        "because of a sandbox",
        "MCP server `vx`",
        "No open tasks"
    );
}

#[test]
fn opencode() {
    let call = |tool: &str, arguments| json!({"tool": format!("vx_{tool}"), "args": arguments});
    dispatches_waits_and_lands("opencode", None, call, "echo Go | opencode run --title t");
}

#[test]
fn the_official_inspector_passes_in_both_revisions() {
    let r = repo();
    r.script(
        "$T/bin/server",
        "exec git vx mcp --allow commands,waivers,sandbox,ship",
    );
    for era in ["modern", "legacy"] {
        let inspect = |rest: &str| {
            r.ok(f!(
                "mcp-inspector --cli server --protocol-era {era} --method {rest}"
            ))
        };
        let listed: Value = serde_json::from_str(&inspect("tools/list --strict")).unwrap();
        assert_eq!(listed["tools"].as_array().unwrap().len(), 8);
        assert_has!(inspect("tools/call --tool-name status"), "tasks");
    }
}
