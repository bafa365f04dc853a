//! A person's review of a task's change.

use anyhow::Result;

use super::prompt::{self, Urgency};
use crate::{
    brief::news::{self, LineComment},
    flow::{look::diff::DiffStart, project::Project},
    task::{Sha, Task, TaskId, event::Read},
};

/// After an earlier review on this clone, only what has changed since is shown. If nothing has, all
/// of it is shown again.
pub fn start(project: &Project, task: &Task) -> Result<DiffStart> {
    let mut read = task.read.iter().filter(|(clone, _)| clone == project.me());
    Ok(match read.next() {
        Some((_, head)) if project.repo.has(*head) && Some(*head) != project.tip_of(task)? => {
            DiffStart::Since(*head)
        }
        _ => DiffStart::Base,
    })
}

pub fn review(project: &Project, id: TaskId, head: Sha, comments: &[LineComment]) -> Result<()> {
    if comments.is_empty() {
        project
            .progress
            .note("you have added no comment, so its soldier is told nothing");
    } else {
        prompt::prompt(
            project,
            id,
            &news::from_a_person(head, comments),
            Urgency::NextTurn,
        )?;
    }
    project.record(id, Read { head })?;
    Ok(())
}
