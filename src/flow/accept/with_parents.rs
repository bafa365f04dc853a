//! What landing a stacked task takes beyond landing any other: its parents go first.

use std::collections::HashSet;

use anyhow::Result;

use super::{
    land::{LandOptions, is_due, land},
    parents,
    ship::{self, ShipOptions},
};
use crate::{
    flow::{
        examine::Failure,
        facts::reconcile,
        project::{Held, Project},
    },
    task::{Phase, Task, TaskId},
};

/// With which options each task of one `land` is taken.
pub(super) struct OptionsByTask<'a> {
    pub options: &'a LandOptions,
    for_parents: LandOptions,
    /// Those that nobody has named.
    parents: Vec<TaskId>,
}

impl<'a> OptionsByTask<'a> {
    pub fn new(options: &'a LandOptions, parents: &[Task]) -> Self {
        // A message, a check, a waiver and leave to go without a review are for the task that was named.
        let mut for_parents = LandOptions {
            message: None,
            no_review: None,
            ..options.clone()
        };
        for_parents.adjustments.allow.clear();
        for_parents.adjustments.checks.clear();
        Self {
            options,
            for_parents,
            parents: parents.iter().map(|task| task.id).collect(),
        }
    }

    pub fn of(&self, id: TaskId) -> &LandOptions {
        if self.parents.contains(&id) {
            &self.for_parents
        } else {
            self.options
        }
    }
}

pub(super) fn add_parents(project: &Project, tasks: &mut Vec<Task>) -> Result<()> {
    let mut known: HashSet<TaskId> = tasks.iter().map(|task| task.id).collect();
    for position in 0..tasks.len() {
        if !tasks[position].is_in_play() {
            continue;
        }
        for parent in project.unlanded_below(&tasks[position])? {
            // It may have been merged with plain git.
            let parent = reconcile::get(project, parent.id)?;
            // Another person's task lands only where that is asked for.
            if !project.is_mine(&parent) && project.is_mine(&tasks[position]) {
                break;
            }
            if parent.is_in_play() && known.insert(parent.id) {
                project.progress.note(&format!(
                    "{} is stacked on {}, which goes first",
                    tasks[position].id.short(),
                    parent.id.short()
                ));
                tasks.push(parent);
            }
        }
    }
    Ok(())
}

/// Whatever is wrong with the parent is no fault of the child's soldier.
pub(super) fn land_parent_unattended(
    project: &Project,
    id: TaskId,
    options: &LandOptions,
) -> Result<()> {
    let parent = reconcile::get(project, id)?;
    if !parent.is_in_play() {
        return Ok(());
    }
    if parent.phase() != Phase::Ready
        || !is_due(&parent)
        || !project.is_mine(&parent)
        || !project.trusts(&parent)
    {
        return Err(parents::refuse_before(id).into());
    }
    let refusals = land(project, &[parent], options).map(|it| it.batch.refusals);
    // Another child may have landed it meanwhile.
    if project.task(id)?.is_wholly_landed() {
        return Ok(());
    }
    Err(refusals?
        .pop()
        .unwrap_or_else(|| parents::refuse_before(id))
        .into())
}

/// See `parents::move_to_base`. The task's own change is as it was, so it needs no other review.
pub(super) fn ship_from_base(held: &mut Held) -> Result<(), Failure> {
    let task = held.task();
    let is_as_shipped_here = task
        .pr
        .as_ref()
        .is_some_and(|pr| held.project.evidence().has_pushed(task, pr.pushed));
    if !is_as_shipped_here {
        return Ok(());
    }
    let skipped = task
        .current_review()
        .and_then(|review| review.skipped.clone());
    let Some(ended) = parents::move_to_base(held)? else {
        return Ok(());
    };
    held.record(ended)?;
    let reason = "only its base has been merged in since its review".to_owned();
    let options = ShipOptions {
        no_review: skipped.or(Some(reason)),
        ..ShipOptions::default()
    };
    ship::ship(held, &options)?;
    held.project.progress.note(&format!(
        "{} has been moved to its parent's base, and shipped again",
        held.id().short()
    ));
    Ok(())
}
