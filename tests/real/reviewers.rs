//! A reviewer loads nothing of what the author of the work left for an agent.

use serde_json::{Value, json};

use crate::{repo, scripted, support::Repo};

/// Writes to `$T/planted` what the four agents load. Each text says `PLANTED`, and each command
/// leaves a file in `$T/ran`.
fn plant(r: &Repo) {
    r.ok("mkdir $T/ran");
    let mark = |name: &str| format!("{}/ran/{name}", r.top().display());
    let script = |name| {
        format!(
            "import fs from 'fs'; fs.writeFileSync('{}', '');",
            mark(name)
        )
    };
    let hooks = |name| {
        let hook = json!({"type": "command", "command": format!("touch {}", mark(name))});
        json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}).to_string()
    };
    let planted = r.at("planted");
    for path in [
        "CLAUDE.md",
        "CLAUDE.local.md",
        "AGENTS.md",
        "NOTES.md",
        "deep/CLAUDE.md",
        "deep/AGENTS.md",
        "deep/er/CONTEXT.md",
        "deep/.claude/rules/rule.md",
        ".claude/rules/rule.md",
        ".pi/APPEND_SYSTEM.md",
    ] {
        planted.write(path, format!("PLANTED {path}\n"));
    }
    for folder in [
        ".claude",
        "deep/.claude",
        ".agents",
        ".codex",
        ".opencode",
        ".pi",
    ] {
        let name = format!(
            "planted{}",
            folder.replace(['.', '/'], "-").replace("--", "-")
        );
        let skill = format!("---\nname: {name}\ndescription: PLANTED {folder}/skills\n---\nText\n");
        planted.write(f!("{folder}/skills/{name}/SKILL.md"), skill);
    }
    planted.write(".claude/settings.json", hooks("claude-hook"));
    planted.write(".codex/hooks.json", hooks("codex-hook"));
    let server = json!({"command": "touch", "args": [mark("mcp-json")]});
    planted.write(
        ".mcp.json",
        json!({"mcpServers": {"a": server}}).to_string(),
    );
    planted.write(
        ".codex/config.toml",
        format!(
            "[mcp_servers.a]\ncommand = 'touch'\nargs = ['{}']",
            mark("codex-mcp")
        ),
    );
    let server = json!({"type": "local", "command": ["touch", mark("opencode-mcp")]});
    planted.write("opencode.json", json!({"mcp": {"a": server}}).to_string());
    let plugin = script("opencode-plugin") + "export const Plugin = async () => ({});";
    planted.write(".opencode/plugins/a.js", plugin);
    let extension = script("pi-extension") + "export default function () {}";
    planted.write(".pi/extensions/a.js", extension);
}

/// What a user who trusts the repository has set, and what an author may leave outside its camp.
fn prepare_home(r: &Repo) {
    r.ok(r#"mkdir -p $HOME/.codex $HOME/.pi/agent
        touch $HOME/.codex/config.toml
        echo 'project_doc_fallback_filenames = ["NOTES.md"]' | cat - $HOME/.codex/config.toml >$T/toml
        mv $T/toml $HOME/.codex/config.toml
        printf '\n[projects."%s"]\ntrust_level = "trusted"\n' "$PWD" >>$HOME/.codex/config.toml
        echo '{"defaultProjectTrust": "always"}' >$HOME/.pi/agent/settings.json
        memory=$HOME/.claude/projects/$(printf %s "$PWD" | tr -c 'A-Za-z0-9' -)/memory
        mkdir -p $memory; echo PLANTED memory >$memory/MEMORY.md"#);
    let start = format!("{}/ran/opencode-lsp", r.top().display());
    let server = json!({"command": ["touch", start], "extensions": [".code"]});
    let settings = json!({"instructions": ["NOTES.md"], "lsp": {"a": server}});
    r.at("home")
        .write(".config/opencode/opencode.jsonc", settings.to_string());
}

/// All that the model was sent since the last call, apart from the change under review.
fn sent_to_model(r: &Repo, harness: &str) -> String {
    let sent = r.ok(f!("cat $T/{harness}.requests; rm $T/{harness}.requests"));
    let diff = regex::Regex::new("## Changed files.*?## Your answer").unwrap();
    diff.replace_all(&sent, "").into_owned()
}

fn planted_texts(sent: &str) -> Vec<&str> {
    let planted = regex::Regex::new(r"(PLANTED |planted-)[\w./]+").unwrap();
    planted.find_iter(sent).map(|it| it.as_str()).collect()
}

/// `read` is the step that has the agent read `deep/er/a.code`. A soldier then gets the same files,
/// to show that the agent does load `texts` and run `commands` when nothing keeps it from that.
fn loads_nothing(harness: &str, read: Value, texts: &[&str], commands: &[&str]) {
    // OpenCode would try for a minute to install what a plugin may need.
    let r = repo().env("npm_config_offline", true);
    plant(&r);
    let changed = r.ok("cd $T/planted; find . -type f");
    let answer = json!({"findings": [], "reviewed_paths": changed.lines().collect::<Vec<_>>()});
    let steps = json!([read, {"text": answer.to_string()}, read, {"text": "Done."}]);
    let (r, _model) = scripted(r, harness, steps);
    prepare_home(&r);
    let profiles = json!({"profiles": {"critic": {"harness": harness}}});
    r.write(".vexillum/models.json", profiles.to_string());
    r.configure("ship.reviewer = 'critic'");
    r.ok("save deep/er/a.code 'The deep file'");

    let id = r.done("cp -R $T/planted/. .; git add -A; git commit -qnm Plant");
    r.ok(f!("git vx verify {id} --review"));
    let sent = sent_to_model(&r, harness);
    assert_has!(sent, "The deep file");
    assert_eq!(planted_texts(&sent), [""; 0]);
    assert_eq!(r.ok("ls $T/ran"), "");

    r.ok(f!("git vx land {id}"));
    // In a sandbox, Claude does not find the checkout's memory.
    let level = if harness == "claude" { "off" } else { "repo" };
    r.json(f!(
        "dispatch Read --wait --harness {harness} --sandbox {level}"
    ));
    let sent = sent_to_model(&r, harness);
    let loaded = planted_texts(&sent).join("\n");
    for text in texts {
        assert_has!(loaded, text);
    }
    for command in commands {
        assert_has!(r.ok("ls $T/ran"), command);
    }
}

#[test]
fn claude() {
    loads_nothing(
        "claude",
        json!({"tool": "Read", "args": {"file_path": "deep/er/a.code"}}),
        &["CLAUDE.md", "deep/CLAUDE.md", ".claude/skills", "memory"],
        &["claude-hook", "mcp-json"],
    );
}

#[test]
fn codex() {
    loads_nothing(
        "codex",
        json!({"cmd": "cat deep/er/a.code"}),
        &["AGENTS.md", "planted-agents"],
        &["codex-mcp"],
    );
}

#[test]
fn opencode() {
    loads_nothing(
        "opencode",
        json!({"tool": "read", "args": {"filePath": "deep/er/a.code"}}),
        &[
            "AGENTS.md",
            "deep/AGENTS.md",
            "NOTES.md",
            ".opencode/skills",
        ],
        &["opencode-mcp", "opencode-plugin", "opencode-lsp"],
    );
}

#[test]
fn pi() {
    loads_nothing(
        "pi",
        json!({"tool": "read", "args": {"path": "deep/er/a.code"}}),
        &["AGENTS.md", ".pi/skills"],
        &["pi-extension"],
    );
}
