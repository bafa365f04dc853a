//! Of the tasks of a race, only one is ever accepted.

use anyhow::Result;

use crate::{
    flow::{facts::reconcile, project::Project},
    refusal::{Code, Refusal},
    task::{Action, Step, Task, TaskId},
};

/// A landing asks this while it has the turn in the merge queue, so no rival can land meanwhile.
pub(super) fn refuse_if_beaten(project: &Project, task: &Task) -> Result<()> {
    let race = project.ledger.read()?.race_of(task)?;
    for rival in race.tasks.iter().filter(|rival| rival.id != task.id) {
        if rival.has_arrived() || reconcile::is_on_its_base(project, rival)? {
            return Err(refuse(rival.id, "has landed").into());
        }
        if rival.is_accepted() {
            return Err(refuse(rival.id, "has a pull request").into());
        }
    }
    Ok(())
}

pub(super) fn refuse(rival: TaskId, what_it_did: &str) -> Refusal {
    let message = format!(
        "only one task of a race can land, and {} {what_it_did}",
        rival.short()
    );
    Code::WrongState
        .because(message)
        .hint(Step::On(rival, Action::Show))
}
