//! Notices when a task runs with other keys or endpoints than it was dispatched with.
//!
//! A queued task is started by whichever process ends before it, and inherits that one's variables.
//! They are not stored for it, because they hold secrets. Only hashes are, and only on this clone.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    flow::project::{Held, Project},
    process::{self, Environment, OrTrace},
    task::{Notice, NoticeKind, Sha, TaskId},
};

/// A variable is a provider's if its name begins or ends like one of these.
const BEGINNINGS: [&str; 13] = [
    "ANTHROPIC_",
    "OPENAI_",
    "OPENROUTER_",
    "GEMINI_",
    "GOOGLE_",
    "COPILOT_",
    "QWEN_",
    "KIMI_",
    "AZURE_OPENAI_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "AWS_PROFILE",
];
const ENDINGS: [&str; 4] = ["KEY", "TOKEN", "BASE_URL", "API_BASE"];
/// These end like a provider's, but belong to a forge, a board or git itself.
const OTHERS: [&str; 6] = ["GH_", "GITHUB_", "GITLAB_", "GITEA_", "HERMES_", "GIT_"];

#[derive(Serialize, Deserialize)]
struct Hashes {
    /// Keeps equal values in two tasks from showing as equal hashes.
    salt: String,
    by_name: BTreeMap<String, Sha>,
}

pub fn is_providers(name: &str) -> bool {
    // A terminal or an editor gives each of its sessions a token of its own.
    if name.contains("SESSION") || OTHERS.iter().any(|other| name.starts_with(other)) {
        return false;
    }
    BEGINNINGS
        .iter()
        .any(|beginning| name.starts_with(beginning))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

impl Hashes {
    fn of(environment: &Environment, salt: String) -> Self {
        let mut by_name = BTreeMap::new();
        for (name, value) in environment.variables() {
            let name = name.to_string_lossy();
            if is_providers(&name) {
                let hash = Sha::digest(&[&salt, &name, &value.to_string_lossy()]);
                by_name.insert(name.into_owned(), hash);
            }
        }
        Self { salt, by_name }
    }

    /// The names of the variables that `environment` has added, lost or changed.
    fn differences(&self, environment: &Environment) -> Vec<String> {
        let now = Self::of(environment, self.salt.clone()).by_name;
        let names: BTreeSet<&String> = self.by_name.keys().chain(now.keys()).collect();
        let differs = |name: &&String| self.by_name.get(*name) != now.get(*name);
        names.into_iter().filter(differs).cloned().collect()
    }
}

/// Called when the commander queues a task.
pub(super) fn remember(project: &Project, id: TaskId) -> Result<()> {
    let environment = project.environment();
    let salt = environment.random_hex(16, &["provider salt", &id.to_string()])?;
    let json = serde_json::to_vec(&Hashes::of(environment, salt))?;
    process::write_atomically(&project.paths.provider_hashes(id), json, 0o600)
}

/// Called by a runner before each turn.
pub(super) fn compare(held: &mut Held) -> Result<()> {
    // A worker has no such file, and neither has a task that an earlier release queued.
    let Ok(json) = std::fs::read(held.project.paths.provider_hashes(held.id())) else {
        return Ok(());
    };
    let Some(hashes) =
        serde_json::from_slice::<Hashes>(&json).or_trace("read the provider's hashes")
    else {
        return Ok(());
    };
    let names = hashes.differences(held.project.environment());
    if names.is_empty() {
        return Ok(());
    }
    let text = format!(
        "it ran with the variables of the command that started its turn, which differ from those \
         at its dispatch in {}",
        names.join(", ")
    );
    let notice = Notice::new(NoticeKind::Environment, text);
    if !held.task().notices.contains(&notice) {
        held.record(notice)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_in_a_providers_variable_is_a_difference() {
        let at_dispatch = Environment::from_iter([
            ("OPENAI_API_KEY", "first"),
            ("ANTHROPIC_MODEL", "same"),
            ("INHOUSE_BASE_URL", "gone"),
            ("GH_TOKEN", "first"),
            ("PWD", "/first"),
        ]);
        let at_start = Environment::from_iter([
            ("OPENAI_API_KEY", "second"),
            ("ANTHROPIC_MODEL", "same"),
            ("CODEX_HOME", "new"),
            ("GH_TOKEN", "second"),
            ("PWD", "/second"),
        ]);
        let hashes = Hashes::of(&at_dispatch, "salt".to_owned());
        assert_eq!(hashes.differences(&at_dispatch), [""; 0]);
        assert_eq!(
            hashes.differences(&at_start),
            ["CODEX_HOME", "INHOUSE_BASE_URL", "OPENAI_API_KEY"]
        );
    }
}
