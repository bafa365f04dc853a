//! Lets held tasks go on, with no turn of their soldiers, once what held them may have been mended.

use anyhow::Result;

use super::parents;
use crate::{
    flow::project::Project,
    ledger::Transaction,
    process::OrTrace,
    task::{
        Cause, Sha, Task,
        event::{Queued, Reason, Redispatched},
    },
};

/// Whether a runner on this clone has left the task held for something in the repository.
pub fn can_go_on(project: &Project, task: &Task) -> bool {
    matches!(
        task.hold(),
        Some(Cause::RedBase | Cause::Setup | Cause::Checkout | Cause::Parent)
    ) && task.setback.is_some()
        && !task.read_only
        && !task.order.remote
        && project.is_home_of(task)
        && project.trusts(task)
}

/// Whether it can go on, and its base has moved since it was held.
pub fn is_due(project: &Project, task: &Task) -> bool {
    if !can_go_on(project, task) {
        return false;
    }
    let now = if task.hold() == Some(Cause::Parent) {
        if project
            .unlanded_below(task)
            .is_ok_and(|below| below.is_empty())
        {
            return true;
        }
        parents::head_if_ready(project, task)
            .or_trace("look at a held task's parent")
            .flatten()
    } else {
        base_in_question(project, task).or_trace("find a held task's base")
    };
    now.is_some() && now != task.setback.and_then(|setback| setback.base)
}

/// The tip of the base that the task is set up from, or examined on. Work for a pull request is
/// examined on the remote's.
pub fn base_in_question(project: &Project, task: &Task) -> Result<Sha> {
    let is_for_the_forge = task.order.ship || task.pr.is_some();
    if is_for_the_forge && task.reason != Some(Reason::Setup) {
        let remote = project.remote(&project.settings(task).unwrap_or_default());
        if let Some(tip) = project
            .repo
            .tracking_tip(&remote, &project.target_on_remote(task)?)?
        {
            return Ok(tip);
        }
    }
    project.base_of(task)
}

/// Queues those of `open` that are due. Returns whether there was any.
pub fn release_due(project: &Project, tx: &mut Transaction, open: &[Task]) -> Result<bool> {
    let mut has_released = false;
    for task in open.iter().filter(|task| is_due(project, task)) {
        // One whose record is full stays held, and keeps no other from going on.
        has_released |= release(project, tx, task)
            .or_trace("let a held task go on")
            .is_some();
    }
    Ok(has_released)
}

/// A commit on any branch may have cleared the checkout, or mended the settings. A red base is
/// tried again only once it has moved, since that costs a run of the checks.
pub fn release_after_commit(project: &Project, tx: &mut Transaction) -> Result<()> {
    for task in tx.open_tasks()? {
        if can_go_on(project, &task) && !matches!(task.hold(), Some(Cause::RedBase | Cause::Parent))
        {
            release(project, tx, &task)?;
        }
    }
    Ok(())
}

/// `task` is as `tx` has it, and can go on.
pub fn release(project: &Project, tx: &mut Transaction, task: &Task) -> Result<()> {
    let never_began = task.reason == Some(Reason::Setup);
    if never_began {
        // It begins from the base as that is now, which may be what has mended the setup.
        let again = Redispatched {
            soldier: task.order.soldier.clone(),
            keep: false,
        };
        tx.append(task.id, again)?;
    }
    let queued = Queued {
        on: Some(project.me().clone()),
        only_checks: !never_began,
        ..Queued::default()
    };
    tx.append(task.id, queued)?;
    Ok(())
}
