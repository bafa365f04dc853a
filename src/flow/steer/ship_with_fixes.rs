//! Ships a task. With `--fix`, what the tribunal finds goes back to the soldier a few times.

use anyhow::Result;

use super::{prompt, resume};
use crate::{
    flow::{
        accept::ship::{self, Proposed, ShipOptions},
        examine::{Failure, Remedy},
        look::wait,
        project::Project,
        run::queue,
    },
    task::{Action, TaskId},
};

/// This is not to be called inside `queue::changing`. It would hold the scheduler lock while it
/// waited, and so wait for ever for a turn that cannot start.
pub fn ship(project: &Project, id: TaskId, options: &ShipOptions) -> Result<Option<Proposed>> {
    let mut round = 0;
    loop {
        let attempt = queue::changing(project, || {
            let mut held = project.hold(id, Action::Ship)?;
            Ok(ship::ship(&mut held, options))
        })?;
        let failure = match attempt {
            Ok(proposed) => return Ok(proposed),
            Err(failure) => failure,
        };
        round += 1;
        let task = project.task(id)?;
        let can_go_back = round <= options.fix_rounds && !task.is_manual();
        match &failure {
            Failure::Work(problem)
                if can_go_back && !matches!(problem.remedy, Remedy::Person | Remedy::Base) =>
            {
                project.progress.note(&format!(
                    "{}\nsending it back to its soldier, round {round} of {}",
                    problem.refusal.in_full(),
                    options.fix_rounds
                ))
            }
            _ => return Err(failure.cannot(Action::Ship, id)),
        }
        prompt::tell(project, id, &resume::message_for(project, &task)?)?;
        if let Some(refusal) = wait::for_tasks(project, &[id], None)?.refusal {
            return Err(refusal.into());
        }
    }
}
