//! The commander's kit: the files that teach a coding agent to command, its Stop hook and its MCP server.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    block::Markers,
    edits::{Intent, Plan},
    mcp_files, stop_hook,
};
use crate::{
    process::{self, Environment},
    refusal::Code,
    task::Harness,
};

const GUIDE: &str = include_str!("kit/commander.md");
const HERMES_SKILL: &str = include_str!("kit/hermes.md");
const SKILL_HEAD: &str = "---\n\
    name: git-vx\n\
    description: Hand coding tasks to other agents with git vx, wait for them, and land only what \
    is proven. Use when work can be split, run in parallel or investigated on the side.\n\
    ---\n\n";
const MARKERS: Markers = Markers {
    begin: "<!-- git vx: begin. `git vx init --agents` replaces this block. -->",
    end: "<!-- git vx: end -->",
};
const HOOK_COMMAND: &str = "git vx hook stop";

/// An agent that can be taught to command.
#[derive(Clone, Debug, PartialEq)]
pub enum CommandingAgent {
    Coding(Harness),
    Hermes,
}

impl CommandingAgent {
    pub fn all() -> impl Iterator<Item = Self> {
        Harness::agents().map(Self::Coding).chain([Self::Hermes])
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Coding(harness) => harness.description().map_or("", |it| it.name),
            Self::Hermes => "hermes",
        }
    }
}

/// Adds to `plan` the kit, or its removal. With nobody `named`, it is for every coding agent.
pub(super) fn add_to(
    plan: &mut Plan,
    environment: &Environment,
    top: &Path,
    named: &[CommandingAgent],
    intent: Intent,
) -> Result<()> {
    let is_chosen = |harness: &Harness| {
        named.is_empty() || named.contains(&CommandingAgent::Coding(harness.clone()))
    };
    let chosen = Harness::agents().filter(is_chosen);
    // Several agents read their skills from the same folder.
    let mut skills_folders = HashSet::new();
    for agent in chosen.filter_map(|harness| harness.agent()) {
        if skills_folders.insert(agent.skills_folder) {
            let path = top.join(agent.skills_folder).join("git-vx/SKILL.md");
            plan.put_file(
                "the commander's skill",
                path,
                intent.content([SKILL_HEAD, GUIDE].concat()),
            )?;
        }
        if let Some(file) = agent.mcp {
            mcp_files::add_to(plan, environment, top, file, intent)?;
        }
        if let Some(hooks) = &agent.hooks {
            let planned_before = plan.edits.len();
            add_stop_hook(plan, top.join(hooks.file), intent)?;
            if intent == Intent::Install && plan.edits.len() > planned_before {
                plan.advice.extend(hooks.advice.map(str::to_owned));
            }
        }
    }
    if !skills_folders.is_empty() {
        let path = top.join("AGENTS.md");
        plan.change_file("a block for agents", path, |text| {
            Ok(match intent {
                Intent::Install => Some(MARKERS.put_in(text, GUIDE)),
                Intent::Remove => MARKERS.take_out(text),
            })
        })?;
    }
    if named.contains(&CommandingAgent::Hermes) {
        add_hermes_skill(plan, environment, intent)?;
    }
    Ok(())
}

/// A Kanban worker runs as a profile, which sees only the skills in its own folder.
fn add_hermes_skill(plan: &mut Plan, environment: &Environment, intent: Intent) -> Result<()> {
    let home = match environment.path("HERMES_HOME") {
        Some(home) => home,
        None => environment
            .home_folder()
            .context("HOME is not set")?
            .join(".hermes"),
    };
    let mut profiles = process::entries(&home.join("profiles"));
    profiles.retain(|profile| profile.is_dir());
    profiles.sort();
    let planned_before = plan.edits.len();
    for folder in [home].into_iter().chain(profiles) {
        let path = folder.join("skills/git-vx-lane/SKILL.md");
        plan.put_file("the skill for Hermes", path, intent.content(HERMES_SKILL))?;
    }
    if intent == Intent::Install && plan.edits.len() > planned_before {
        let advice =
            "each Hermes profile has skills of its own, so do this again after you add one";
        plan.advice.push(advice.to_owned());
    }
    Ok(())
}

fn add_stop_hook(plan: &mut Plan, path: PathBuf, intent: Intent) -> Result<()> {
    let name = path.display().to_string();
    plan.change_file("a Stop hook that wakes the commander", path, |file| {
        let has_hook = file.is_some_and(|text| text.contains(HOOK_COMMAND));
        if has_hook == (intent == Intent::Install) {
            return Ok(file.map(str::to_owned));
        }
        with_stop_hook(file.unwrap_or_default(), intent).map_err(|error| {
            Code::Settings
                .because(format!("cannot add to {name}: {error}"))
                .into()
        })
    })
}

/// An agent's settings with our hook put in or taken out. None where nothing is left in them.
fn with_stop_hook(text: &str, intent: Intent) -> Result<Option<String>> {
    const UNUSUAL: &str = "its `hooks` are not in the usual form";
    let text = text.trim_start_matches('\u{feff}').trim();
    let mut settings: Value = serde_json::from_str(if text.is_empty() { "{}" } else { text })?;
    let root = settings.as_object_mut().context(UNUSUAL)?;
    let events = root
        .entry("hooks")
        .or_insert(json!({}))
        .as_object_mut()
        .context(UNUSUAL)?;
    let groups = events
        .entry("Stop")
        .or_insert(json!([]))
        .as_array_mut()
        .context(UNUSUAL)?;
    match intent {
        Intent::Install => {
            let timeout = stop_hook::TIMEOUT.as_secs();
            groups.push(json!({"hooks": [{"type": "command", "command": HOOK_COMMAND, "timeout": timeout}]}));
        }
        Intent::Remove => {
            for group in groups.iter_mut() {
                if let Some(Value::Array(hooks)) = group.get_mut("hooks") {
                    hooks.retain(|hook| hook["command"] != HOOK_COMMAND);
                }
            }
            groups.retain(|group| group["hooks"] != json!([]));
        }
    }
    // Whatever was there only to hold our hook goes with it.
    if groups.is_empty() {
        events.shift_remove("Stop");
    }
    if events.is_empty() {
        root.shift_remove("hooks");
    }
    Ok((!root.is_empty()).then(|| format!("{settings:#}\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stop_hook_comes_out_and_leaves_the_users_own() {
        let own = json!({"model": "m", "hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}});
        let own = format!("{own:#}\n");
        let with = with_stop_hook(&own, Intent::Install).unwrap().unwrap();
        assert!(with.contains(HOOK_COMMAND));
        assert_eq!(with_stop_hook(&with, Intent::Remove).unwrap(), Some(own));
    }
}
