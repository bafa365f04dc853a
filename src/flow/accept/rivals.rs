//! Of the tasks of a race, only one is ever accepted.

use anyhow::Result;

use super::tickets;
use crate::{
    flow::{facts::reconcile, project::Project},
    process::Lock,
    refusal::{Code, Refusal},
    task::{Action, Step, Task, TaskId},
};

/// A landing asks this while it has the turn in the merge queue, so no rival can land meanwhile.
pub(super) fn refuse_if_beaten(project: &Project, task: &Task) -> Result<()> {
    if task.race_id().is_none() {
        return Ok(());
    }
    let race = project.ledger.read()?.race_of(task)?;
    for rival in race.tasks.iter().filter(|rival| rival.id != task.id) {
        if rival.has_arrived() || reconcile::is_on_its_base(project, rival)? {
            return Err(refuse(rival.id, "has landed").into());
        }
        if rival.is_accepted() {
            return Err(refuse(rival.id, "has a pull request").into());
        }
        if is_pushed_and_unrecorded(project, rival) {
            return Err(refuse(rival.id, "has been pushed").into());
        }
    }
    Ok(())
}

/// Its pull request is being opened, or was just before its process was killed.
fn is_pushed_and_unrecorded(project: &Project, task: &Task) -> bool {
    let Some(head) = task.head().filter(|_| task.is_open()) else {
        return false;
    };
    let is_recorded = task.pr.as_ref().is_some_and(|pr| pr.pushed == head);
    !is_recorded && project.evidence().has_pushed(task, head)
}

/// For a task of a race that is about to be pushed. No rival lands or is pushed while the lock is held.
pub(super) fn keep_out(project: &Project, task: &Task) -> Result<Option<Lock>> {
    if task.race_id().is_none() {
        return Ok(None);
    }
    let turn = tickets::await_turn_alone(project)?;
    refuse_if_beaten(project, task)?;
    Ok(Some(turn))
}

/// For `--all`, which takes a winner only while its win stands.
pub fn leave_out_undecided(project: &Project, tasks: Vec<Task>) -> Result<Vec<Task>> {
    let mut decided = Vec::new();
    for task in tasks {
        let is_only_a_winner = task.wins_race() && !task.is_accepted();
        if is_only_a_winner
            && project
                .ledger
                .read()?
                .race_of(&task)?
                .is_open_again(task.id)
        {
            let id = task.id.short();
            project.progress.note(&format!(
                "{id} is left out, since its race will be judged again"
            ));
        } else {
            decided.push(task);
        }
    }
    Ok(decided)
}

pub fn warn_of_those_that_have_not_won(project: &Project, named: &[Task]) {
    for task in named
        .iter()
        .filter(|task| task.is_open() && task.is_contending())
    {
        let id = task.id.short();
        project.progress.warn(&format!(
            "{id} has not won its race; if it lands, the others are struck"
        ));
    }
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
