//! What the model may do only if the user has started the server with `--allow`.

use crate::{
    refusal::{Code, Refusal},
    task::{Action, Phase, Task},
    text::words,
};

words!(
    Leave {
        /// Give shell commands, as checks or as soldiers
        Commands = "commands",
        /// Waive a gate or a review, and accept work that is held for a person
        Waivers = "waivers",
        /// Choose a task's sandbox level
        Sandbox = "sandbox",
        /// Push, and open and merge pull requests
        Ship = "ship",
    }
);

impl Leave {
    /// `what` is the subject of the refusal.
    pub(super) fn require(self, allowed: &[Self], what: &str) -> Result<(), Refusal> {
        if allowed.contains(&self) {
            return Ok(());
        }
        Err(Code::Refused
            .because(format!("{what} is not allowed through this server"))
            .hint(format!(
                "only the user can allow it, by starting the server with --allow {self}"
            )))
    }
}

/// Refuses what needs leave because of how the task stands, whatever the call's arguments are.
pub(super) fn require_for(task: &Task, action: Action, allowed: &[Leave]) -> Result<(), Refusal> {
    use Action::*;
    let id = task.id.short();
    if matches!(action, Land | Ship) && task.awaits_person {
        Leave::Waivers.require(
            allowed,
            &format!("accepting {id}, which is held for a person,"),
        )?;
    }
    let runner_ships = task.order.ship || task.pr.is_some();
    match action {
        Land if task.phase() == Phase::Shipped => {
            Leave::Ship.require(allowed, &format!("merging the pull request of {id}"))
        }
        Decide | Prompt | Resume | Redispatch | Finish if runner_ships => Leave::Ship.require(
            allowed,
            &format!("steering {id}, whose work may then be pushed,"),
        ),
        _ => Ok(()),
    }
}
