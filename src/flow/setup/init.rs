//! Plans to set a repository up, or to take that out again.

use std::path::Path;

use anyhow::Result;

use super::{
    edits::{Edit, Intent, Plan, SHOWN_NOTES, SHOWN_NOTES_KEY, Target},
    kit::{self, CommandingAgent},
};
use crate::{
    camp::Camp,
    config::{self, Settings},
    flow::project::Project,
    hook::{self, checkout::Slot},
};

const CHECKOUT_HOOK: &str = "a hook that notices landings";

#[derive(Default)]
pub struct InitOptions {
    /// Whom to teach to command. An empty list stands for every coding agent.
    pub agents: Option<Vec<CommandingAgent>>,
    pub show_notes: bool,
    pub remove: bool,
    pub dry_run: bool,
}

impl InitOptions {
    pub fn intent(&self) -> Intent {
        if self.remove {
            Intent::Remove
        } else {
            Intent::Install
        }
    }
}

/// The checkout that gets the settings and the commander's kit. A bare repository may have none.
pub fn checkout(project: &Project) -> Option<&Path> {
    let here = &project.repo.here;
    if !Camp::is_camp(here) && here.path.is_some() {
        return here.path.as_deref();
    }
    project.repo.primary.as_deref()
}

pub fn plan(project: &Project, options: &InitOptions) -> Result<Plan> {
    let mut plan = Plan::default();
    let intent = options.intent();
    // The settings are the user's once they are drafted, so they are never changed or removed.
    if intent == Intent::Install
        && let Some(top) = checkout(project)
    {
        let path = top.join(config::FOLDER).join(Settings::FILE);
        if !path.exists() {
            let draft = config::draft::draft(top, project.environment());
            for tool in &draft.missing_tools {
                plan.advice
                    .push(format!("{tool}, so the settings do not use it"));
            }
            plan.put_file("settings, to review and commit", path, Some(draft.text))?;
        }
    }
    plan.add(camp_hooks(project, intent)?);
    if options.show_notes || intent == Intent::Remove {
        plan.add(shown_notes(project, intent)?);
    }
    match intent {
        Intent::Install => add_checkout_hooks(project, &mut plan)?,
        Intent::Remove => {
            for path in hook::checkout::installed(&project.repo) {
                plan.put_file(CHECKOUT_HOOK, path, None)?;
            }
        }
    }
    if options.agents.is_some() || intent == Intent::Remove {
        let top = checkout(project).unwrap_or(project.repo.root());
        let named = options.agents.as_deref().unwrap_or_default();
        kit::add_to(&mut plan, project.environment(), top, named, intent)?;
    }
    Ok(plan)
}

fn camp_hooks(project: &Project, intent: Intent) -> Result<Edit> {
    let hooks = project.camp_hooks();
    let line = "extensions.worktreeConfig = true\n";
    let before = if hooks.has_old_entry()? {
        Some(format!("{}\n", hooks.old_key()))
    } else if hooks.is_installed() && (intent == Intent::Remove || hooks.is_enabled()?) {
        Some(line.to_owned())
    } else {
        None
    };
    Ok(Edit {
        what: "hooks for camps",
        path: project.repo.common.join("config"),
        before,
        after: intent.content(line),
        target: Target::CampHooks,
    })
}

fn shown_notes(project: &Project, intent: Intent) -> Result<Edit> {
    let line = format!("{SHOWN_NOTES_KEY} = {SHOWN_NOTES}\n");
    let is_set = project.repo.has_local_value(SHOWN_NOTES_KEY, SHOWN_NOTES)?;
    Ok(Edit {
        what: "receipts in git log",
        path: project.repo.common.join("config"),
        before: is_set.then(|| line.clone()),
        after: intent.content(line),
        target: Target::ShownNotes,
    })
}

fn add_checkout_hooks(project: &Project, plan: &mut Plan) -> Result<()> {
    for name in hook::checkout::NAMES {
        match hook::checkout::slot(&project.repo, name) {
            Slot::Free(path) => {
                plan.put_file(CHECKOUT_HOOK, path, Some(hook::checkout::SCRIPT.to_owned()))?
            }
            Slot::Taken(path) => plan.advice.push(format!(
                "{} is not ours to change. To have landings noticed at once,\n  {}",
                path.display(),
                hook::checkout::directions(&path, name)
            )),
            Slot::Ours | Slot::Wired => {}
        }
    }
    Ok(())
}
