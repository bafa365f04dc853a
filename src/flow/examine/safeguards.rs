//! Notices when the rules that judge a task are not the base's committed ones.
//!
//! Uncommitted settings apply, so that they can be tried out. But a soldier can write to the user's
//! checkout too. So the safeguards are noted when a task is dispatched with `--land`, and one that
//! has gone since, other than by a commit, keeps the task from landing unattended.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    config::{Check, Choice, Profiles, Settings, Via},
    flow::project::{Project, TaskContext},
    process::{self, OrTrace},
    task::{Notice, Sha, Task},
};

/// Each safeguard is a phrase that can be shown, such as "the check `make test`".
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Safeguards {
    in_force: BTreeSet<String>,
    /// Those that the base's committed files would give by themselves.
    committed: BTreeSet<String>,
}

impl Safeguards {
    fn now(project: &Project, task: &Task, settings: &Settings) -> Result<Self> {
        let profiles = || project.profiles_on(Some(&project.target_of(task)?));
        let mut in_force = list(task, settings, profiles)?;
        in_force.insert(included(&project.included_patterns(task)?));
        Ok(Self {
            in_force,
            // An uncommitted edit may be there to mend a committed file that cannot be read.
            committed: committed(project, task)
                .or_trace("read the committed settings")
                .unwrap_or_default(),
        })
    }

    /// Those that should be in force and are not. They are the ones that were in force `earlier`,
    /// with whatever commits have added or taken away since.
    fn lost_since(&self, earlier: &Self) -> Vec<String> {
        let dropped_by_commits = &earlier.committed - &self.committed;
        let added_by_commits = &self.committed - &earlier.committed;
        let expected = &(&earlier.in_force - &dropped_by_commits) | &added_by_commits;
        expected.difference(&self.in_force).cloned().collect()
    }
}

fn committed(project: &Project, task: &Task) -> Result<BTreeSet<String>> {
    let settings = Settings::layered(project.committed_file(task, Settings::FILE)?.as_slice())?;
    let mut safeguards = list(task, &settings, || {
        Ok(Profiles::layered(
            project.committed_file(task, Profiles::FILE)?.as_slice(),
        )?)
    })?;
    safeguards.insert(included(&project.committed_patterns(task)?));
    Ok(safeguards)
}

/// An included file is in the camp of every check, and in no commit.
fn included(patterns: &[String]) -> String {
    format!("the list of included files {patterns:?}")
}

fn list(
    task: &Task,
    settings: &Settings,
    profiles: impl FnOnce() -> Result<Profiles>,
) -> Result<BTreeSet<String>> {
    let mut safeguards = BTreeSet::new();
    let mut before: Option<&Check> = None;
    for check in &settings.checks {
        let mut phrase = format!("the check `{}`", check.run);
        if check.retries > 0 {
            phrase += &format!(" with retries = {}", check.retries);
        }
        // A check that is put in front of another can prepare the camp so that the other passes.
        if let Some(before) = before {
            phrase += &format!(" after `{}`", before.name());
        }
        safeguards.insert(phrase);
        before = Some(check);
    }
    for pattern in &settings.policy.protected {
        safeguards.insert(format!("the protection of {pattern}"));
    }
    // A setup runs before the checks, and so can make any of them pass.
    safeguards.insert(match &settings.camp.setup {
        Some(script) => format!("the setup `{script}`"),
        None => "the absence of a setup".to_owned(),
    });
    safeguards.insert(match &settings.camp.keep {
        Some(patterns) => format!("camp.keep = {patterns:?}"),
        None => "the default of camp.keep".to_owned(),
    });
    if settings.land.via == Via::Pr {
        safeguards.insert("landing by pull request".to_owned());
    }
    if task.order.review {
        safeguards.insert(reviewer(settings, profiles)?);
    }
    Ok(safeguards)
}

fn reviewer(settings: &Settings, profiles: impl FnOnce() -> Result<Profiles>) -> Result<String> {
    let Some(name) = &settings.ship.reviewer else {
        return Ok("the default reviewer".to_owned());
    };
    let mut definition = serde_json::to_value(profiles()?.choose(&Choice::of_profile(name))?)?;
    // Neither decides a review, and what was noted at a dispatch may be from before there were such keys.
    if let Some(fields) = definition.as_object_mut() {
        fields.shift_remove("fallback");
        fields.shift_remove("profile");
    }
    let definition = definition.to_string();
    Ok(format!(
        "the reviewer `{name}` ({})",
        Sha::digest(&[&definition]).short()
    ))
}

/// Called when the commander queues a task.
pub fn remember(project: &Project, task: &Task) -> Result<()> {
    let file = project.paths.safeguards(task.id);
    // A redispatch keeps the first record, since an earlier soldier may have edited the settings.
    if !task.order.land || file.exists() {
        return Ok(());
    }
    let safeguards = Safeguards::now(project, task, &project.settings(task)?)?;
    let set_aside = &safeguards.committed - &safeguards.in_force;
    if !set_aside.is_empty() {
        // A soldier of an earlier task may have made that edit.
        project.progress.warn(&format!(
            "{} will land by uncommitted settings, which remove or change {}",
            task.id.short(),
            Notice::list(set_aside)
        ));
    }
    process::write_atomically(&file, serde_json::to_vec(&safeguards)?, 0o666)
}

/// The safeguards that have been removed or changed since a task's dispatch.
#[derive(Default)]
pub(super) struct Lost {
    pub by_commits: Vec<String>,
    pub by_edits: Vec<String>,
}

pub(super) fn lost(context: TaskContext) -> Result<Lost> {
    let TaskContext {
        project,
        task,
        settings,
        ..
    } = context;
    // A worker's checkout has no say, and the clone that sent the task will look at its own.
    if project.is_worker_for(task) && task.origin != *project.me() {
        return Ok(Lost::default());
    }
    let now = Safeguards::now(project, task, settings)?;
    // An earlier release kept no such file. The committed safeguards are then the ones that must hold.
    let json = std::fs::read(project.paths.safeguards(task.id)).unwrap_or_default();
    let at_dispatch = serde_json::from_slice(&json).unwrap_or_else(|_| Safeguards {
        in_force: now.committed.clone(),
        committed: now.committed.clone(),
    });
    // A commit that changes them, with no edit left over, settles what they are.
    let is_settled =
        now.committed != at_dispatch.committed && now.committed.is_subset(&now.in_force);
    if is_settled {
        let by_commits = at_dispatch.in_force.difference(&now.in_force);
        return Ok(Lost {
            by_commits: by_commits.cloned().collect(),
            by_edits: Vec::new(),
        });
    }
    Ok(Lost {
        by_commits: Vec::new(),
        by_edits: now.lost_since(&at_dispatch),
    })
}

/// Whether an edit in the user's checkout makes any difference to the settings.
pub(super) fn are_uncommitted(context: TaskContext) -> bool {
    let without_edits = || -> Result<Settings> {
        let mut layers = Vec::from_iter(context.project.users_file(Settings::FILE)?);
        layers.extend(
            context
                .project
                .committed_file(context.task, Settings::FILE)?,
        );
        Ok(Settings::layered(&layers)?)
    };
    without_edits()
        .or_trace("read the committed settings")
        .as_ref()
        != Some(context.settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a safeguard: those in force, a slash, and those that are committed.
    fn of(letters: &str) -> Safeguards {
        let (in_force, committed) = letters.split_once('/').unwrap();
        Safeguards {
            in_force: in_force.chars().map(String::from).collect(),
            committed: committed.chars().map(String::from).collect(),
        }
    }

    #[test]
    fn a_safeguard_is_lost_only_by_an_edit_that_came_after_the_dispatch() {
        for (at_dispatch, now, lost) in [
            ("a/a", "a/a", ""),
            ("a/a", "t/a", "a"),
            ("a/a", "ab/a", ""),
            ("a/a", "b/b", ""),
            ("t/a", "t/a", ""),
            ("a/", "/", "a"),
            ("a/a", "a/ab", "b"),
        ] {
            let found = of(now).lost_since(&of(at_dispatch)).concat();
            assert_eq!(found, lost, "{at_dispatch} to {now}");
        }
    }
}
