//! The files from which a coding agent takes commands to run, as soon as someone opens it in the
//! repository: hooks, plugins and MCP servers.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{git::Repo, task::Sha};

/// Each applies in any folder, and to all that is below it.
const PLACES: [&str; 17] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks",
    ".mcp.json",
    ".codex",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".pi",
    ".gemini/settings.json",
    ".qwen/settings.json",
    ".kimi-code",
    ".github/hooks",
    ".github/mcp.json",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
];

/// Those that differ between two commits.
pub fn changed(repo: &Repo, from: Sha, to: Sha) -> Result<BTreeSet<String>> {
    let changes = repo.changes(Some(from), to)?;
    let paths = changes.iter().map(|change| change.path.to_string());
    let mut changed: BTreeSet<String> = paths.filter(|path| runs_commands(path)).collect();
    // One at the top may be a link, to a file that has changed under another name.
    let at_top = repo.entries(repo.tree_of(to)?)?;
    for place in PLACES {
        let first_name = place.split_once('/').map_or(place, |(folder, _)| folder);
        if at_top.iter().any(|(name, _)| name == first_name)
            && repo.blob_through_links(from, place)? != repo.blob_through_links(to, place)?
        {
            changed.insert(place.to_owned());
        }
    }
    Ok(changed)
}

/// Whether a change of the file or link at `path` can change what an agent runs.
fn runs_commands(path: &str) -> bool {
    // Many file systems ignore case.
    let path = format!("/{}/", path.to_lowercase());
    PLACES.iter().any(|place| {
        // A link in place of the folder, such as `.claude`, would lead to other settings.
        let folder = place
            .split_once('/')
            .map(|(folder, _)| format!("/{folder}/"));
        path.contains(&format!("/{place}/")) || folder.is_some_and(|folder| path.ends_with(&folder))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_count_at_any_depth_and_instructions_do_not() {
        for path in [
            ".claude/settings.json",
            "web/.Claude/Settings.local.json",
            ".claude/hooks/stop.sh",
            ".claude",
            ".mcp.json",
            ".opencode/plugin/a.ts",
            "api/opencode.json",
            ".codex/config.toml",
            ".pi/extensions/a.ts",
        ] {
            assert!(runs_commands(path), "{path}");
        }
        for path in [
            ".claude/CLAUDE.md",
            "AGENTS.md",
            "docs/mcp.json",
            "api.pi",
            ".vscode/a.json",
        ] {
            assert!(!runs_commands(path), "{path}");
        }
    }
}
