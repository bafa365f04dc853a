//! Which conversation of a commanding agent has sent a task off.

use anyhow::Result;

use crate::{flow::project::Project, process, task::TaskId};

/// Claude Code and Codex give their commands these, and give their hooks the same id.
const VARIABLES: [&str; 2] = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"];

pub(super) fn remember(project: &Project, id: TaskId) -> Result<()> {
    // Where one agent runs inside another, it cannot be told which is calling.
    let sessions: Vec<&str> = VARIABLES
        .iter()
        .filter_map(|name| project.environment().text(name))
        .collect();
    if sessions.is_empty() {
        return Ok(());
    }
    process::write_if_changed(&project.paths.sessions(id), &sessions.join("\n"), 0o666)
}

pub fn has_sent(project: &Project, session: &str, id: TaskId) -> bool {
    let sessions = std::fs::read_to_string(project.paths.sessions(id));
    sessions.is_ok_and(|sessions| sessions.lines().any(|line| line == session))
}
