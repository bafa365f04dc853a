//! Registers the MCP server in the files in which agents look for a project's servers.
//!
//! An entry that the user has written or added to stays as it is.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, ensure};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstRootNode},
    json,
};

use super::{
    block::Markers,
    edits::{Intent, Plan},
};
use crate::{flow::run::provider, process::Environment, task::McpFile};

const NAME: &str = "vx";
const WHAT: &str = "the MCP server, through which an agent commands";
const MARKERS: Markers = Markers {
    begin: "# git vx: begin",
    end: "# git vx: end",
};

/// Codex gives a server only the variables that are named for it, and soldiers inherit the server's.
const PASSED_ON: [&str; 24] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CONFIG_DIR",
    "CODEX_API_KEY",
    "CODEX_HOME",
    "COPILOT_GITHUB_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "OPENROUTER_API_KEY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "SSH_AUTH_SOCK",
    "VEXILLUM_HOME",
    "VEXILLUM_TASK",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
];

pub(super) fn add_to(
    plan: &mut Plan,
    environment: &Environment,
    top: &Path,
    file: McpFile,
    intent: Intent,
) -> Result<()> {
    let name = match file {
        McpFile::Claude => ".mcp.json",
        McpFile::Codex => ".codex/config.toml",
        McpFile::Opencode => "opencode.json",
    };
    let planned_before = plan.edits.len();
    let mut fault = None;
    plan.change_file(WHAT, top.join(name), |text| {
        let changed = match file {
            McpFile::Claude => in_json(
                text,
                "mcpServers",
                json!({"command": "git", "args": ["vx", "mcp"]}),
                intent,
            ),
            McpFile::Opencode => in_json(
                text,
                "mcp",
                json!({"type": "local", "command": ["git", "vx", "mcp"]}),
                intent,
            ),
            McpFile::Codex => in_toml(text, environment, intent),
        };
        // The rest of the kit is of use without this, so such a file is only left alone.
        Ok(changed.unwrap_or_else(|error| {
            fault = Some(error);
            text.map(str::to_owned)
        }))
    })?;

    if intent == Intent::Remove {
        return Ok(());
    }
    if let Some(error) = fault {
        plan.advice.push(format!("the MCP server could not be added to {name}: {error}. Add it by hand, with the command `git vx mcp`"));
    } else if file == McpFile::Codex && plan.edits.len() > planned_before {
        plan.advice.push(format!("Codex reads {name} only once you trust the project. Its soldiers get only the variables that are named there."));
    }
    Ok(())
}

/// The rest of the file keeps its layout, and its comments, which OpenCode allows.
fn in_json(
    file: Option<&str>,
    key: &str,
    entry: CstInputValue,
    intent: Intent,
) -> Result<Option<String>> {
    let parse = |text| CstRootNode::parse(text, &ParseOptions::default());
    let unchanged = Ok(file.map(str::to_owned));
    let document = parse(file.unwrap_or_default())?;
    let root = document
        .object_value_or_create()
        .context("it is not an object")?;
    let servers = root.object_value_or_create(key);
    let servers = servers.with_context(|| format!("its `{key}` is not an object"))?;
    match (intent, servers.get(NAME)) {
        (Intent::Install, None) => _ = servers.append(NAME, entry),
        (Intent::Remove, Some(found)) => {
            let ours = parse("")?;
            ours.set_value(entry);
            if found.value().and_then(|it| it.to_serde_value()) != ours.to_serde_value() {
                return unchanged;
            }
            found.remove();
        }
        _ => return unchanged,
    }
    if let Some(emptied) = root.get(key).filter(|_| servers.properties().is_empty()) {
        emptied.remove();
    }
    let text = document.to_string();
    Ok((text.trim() != "{}").then_some(text))
}

/// The table goes between two comments, so that the rest of the file keeps every byte.
fn in_toml(
    file: Option<&str>,
    environment: &Environment,
    intent: Intent,
) -> Result<Option<String>> {
    let text = file.unwrap_or_default();
    // A block without our table has become the user's own.
    let changed = match (intent, has_our_table(text)?) {
        (Intent::Install, false) => MARKERS.append(text, &table_for_codex(environment)),
        (Intent::Remove, true) => return Ok(MARKERS.take_out(file)),
        _ => return Ok(file.map(str::to_owned)),
    };
    ensure!(
        has_our_table(&changed).unwrap_or(false),
        "its `mcp_servers` cannot take another table"
    );
    Ok(Some(changed))
}

fn has_our_table(text: &str) -> Result<bool> {
    let settings: toml::Table = text.parse().ok().context("it is not valid TOML")?;
    Ok(settings
        .get("mcp_servers")
        .and_then(|servers| servers.get(NAME))
        .is_some())
}

/// It names variables, and holds none of their values.
fn table_for_codex(environment: &Environment) -> String {
    let set_now = environment
        .variables()
        .filter_map(|(name, _)| name.to_str());
    let mut names: BTreeSet<&str> = set_now
        .filter(|name| provider::is_providers(name))
        .collect();
    names.extend(PASSED_ON);
    let names: String = names
        .into_iter()
        .map(|name| format!("  {},\n", toml::Value::from(name)))
        .collect();
    format!(
        "[mcp_servers.{NAME}]\ncommand = \"git\"\nargs = [\"vx\", \"mcp\"]\n\
        tool_timeout_sec = 3600\nenv_vars = [\n{names}]\n"
    )
}
