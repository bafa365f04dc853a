//! `sync`: an exchange with the remote, and whatever follows here from its news.

use std::collections::HashSet;

use anyhow::Result;

use super::remote::{Remote, Synced};
use crate::{
    flow::{
        accept::land::{self, LandOptions},
        examine::Adjustments,
        project::Project,
    },
    refusal::Hint,
    task::{Action, Cause, Phase, Step, Task, TaskId},
};

pub fn sync(remote: &Remote) -> Result<Synced> {
    let project = remote.project;
    project
        .progress
        .step(&format!("syncing with {}", remote.name));
    let mut synced = remote.exchange()?;

    let open = project.ledger.open_tasks()?;
    let open_ids: HashSet<TaskId> = open.iter().map(|task| task.id).collect();
    for (id, _) in project.pool.leases_of(|id| !open_ids.contains(&id)) {
        let words = format!(
            "{} was struck on another clone; to free its camp here",
            id.short()
        );
        project
            .progress
            .advise(&Hint::new(words, Step::On(id, Action::Discard)));
    }

    let due = open.iter().filter(|task| is_due_to_land(project, task));
    let due: Vec<Task> = due.cloned().collect();
    if !due.is_empty() {
        let options = LandOptions {
            adjustments: Adjustments::unattended(),
            ..LandOptions::default()
        };
        for refusal in land::land(project, &due, &options)?.batch.refusals {
            project.progress.warn(&refusal.in_full());
        }
        let afterwards = remote.exchange()?;
        synced.sent |= afterwards.sent;
        synced.went.extend(afterwards.went);
    }
    Ok(synced)
}

/// A worker never moves a base. So a task that this clone sent out with `--land` is landed here, once
/// its work has come back and nothing is known against it.
fn is_due_to_land(project: &Project, task: &Task) -> bool {
    let was_sent_to_land = task.order.land && task.order.remote && task.origin == *project.me();
    let has_another_base = || {
        let was_red = task.current_check().map(|checked| checked.base);
        task.hold() == Some(Cause::RedBase) && project.base_of(task).ok() != was_red
    };
    was_sent_to_land
        && project.trusts(task)
        && (task.phase() == Phase::Ready || has_another_base())
        && task.landed.is_none()
        && task.head().is_some_and(|head| project.repo.has(head))
}
