//! Tells a soldier something more.

use anyhow::Result;

use super::vet;
use crate::{
    brief::news,
    flow::{project::Project, run::queue},
    process::control::Stopped,
    task::{Action, Phase, Status, Task, TaskId, event::Prompted},
};

/// Whether a message, or a start, waits for its turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    NextTurn,
    Now,
}

pub fn prompt(project: &Project, id: TaskId, text: &str, urgency: Urgency) -> Result<()> {
    let message = Prompted {
        text: vet::checked_text(project, "the prompt", text)?,
        automatic: false,
        merge: None,
        round: None,
        about: Vec::new(),
    };
    let task = tell(project, id, &message)?;
    if urgency == Urgency::NextTurn || task.status != Status::Running {
        return Ok(());
    }
    if task.pause.is_some() {
        // A message from git vx itself is what ends a pause.
        tell(project, id, &Prompted::automatic(news::PAUSE_ENDED))?;
    } else {
        project.interrupt(id, Stopped::ForPrompt);
    }
    Ok(())
}

/// Gives a task a message for its next turn, and queues that turn unless one is under way. Returns
/// the task as it was before that turn could start.
pub(super) fn tell(project: &Project, id: TaskId, message: &Prompted) -> Result<Task> {
    queue::write(project, |tx| {
        project.require(tx.task(id)?, Action::Prompt)?;
        // One that has not been started hears it with its brief, whenever it is.
        if tx.append(id, message.clone())?.phase() != Phase::Pending {
            queue::requeue(tx, id)?;
        }
        tx.task(id).cloned()
    })
}
