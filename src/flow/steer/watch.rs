//! `ship --watch`: has a runner follow a task's pull request.

use anyhow::Result;

use super::ship_with_fixes;
use crate::{
    flow::{
        accept::{
            review,
            ship::{Proposed, ShipOptions},
        },
        project::Project,
        run::{queue, shipping::Terms},
    },
    refusal::{Code, Hint, Refusal},
    task::{
        Action, Phase, Step, Task, TaskId,
        event::{PullState, Queued},
    },
};

/// Ships the task, and with `options.watch` leaves a runner to follow its pull request.
pub fn ship(project: &Project, task: &Task, options: &ShipOptions) -> Result<Option<Proposed>> {
    if !options.watch {
        return ship_with_fixes::ship(project, task.id, options);
    }
    project.require(task, Action::Ship)?;
    refuse_without_soldier(project, task)?;
    let mut terms = Terms {
        no_review: options.no_review.clone(),
        checks: options.adjustments.checks.clone(),
    };
    let is_closed = task
        .pr
        .as_ref()
        .is_some_and(|pr| pr.state == PullState::Closed);
    let has_new_text = options.title.is_some() || options.description.is_some();
    if task.phase() != Phase::Shipped || is_closed || has_new_text {
        ship_with_fixes::ship(project, task.id, options)?;
    } else if terms.no_review.is_none() {
        // It goes on as it was shipped.
        terms.no_review = task
            .current_review()
            .and_then(|review| review.skipped.clone());
        if terms.no_review.is_none() {
            let target = project.target_of(task)?;
            review::reviewer_for(
                project,
                &project.settings(task)?,
                &target,
                &task.order.soldier,
            )?;
        }
    }
    queue::changing(project, || {
        terms.save(project, task.id)?;
        resume(project, task.id)
    })?;
    Ok(None)
}

fn refuse_without_soldier(project: &Project, task: &Task) -> Result<(), Refusal> {
    let why = if task.is_manual() {
        "it is a manual task, so no soldier could answer its pull request"
    } else if task.order.remote || !project.is_home_of(task) || !project.trusts(task) {
        "its soldier is on another clone"
    } else {
        return Ok(());
    };
    Err(Code::Refused
        .because(format!("cannot follow {}: {why}", task.id.short()))
        .hint(Hint::new(
            "leave --watch out",
            Step::On(task.id, Action::Ship),
        )))
}

/// Queues a shipped task for a runner that only follows it, unless one does already.
pub(super) fn resume(project: &Project, id: TaskId) -> Result<()> {
    project.ledger.write(|tx| {
        let task = tx.task(id)?;
        if task.phase() == Phase::Shipped && !task.is_followed_on(project.me()) {
            let queued = Queued::for_checks(project.me());
            tx.append(id, queued)?;
        }
        Ok(())
    })
}
