//! Another turn, with the message that the task's situation calls for.

use anyhow::Result;

use super::{prompt, watch};
use crate::{
    brief::news,
    flow::{
        accept::{holds, pull_request},
        batch::Batch,
        look::task_view,
        project::Project,
        run::{launch, queue, shipping::Terms},
    },
    git::Merge,
    task::{
        Action, Cause, Kind, Status, Task, TaskId,
        event::{Prompted, Reason, Watch},
    },
};

/// Whether bare `resume` takes the task: a reboot or a setback has stopped it on this clone.
pub fn is_stranded(project: &Project, task: &Task) -> bool {
    let was_cut_short = task.status == Status::Interrupted
        || task.reason == Some(Reason::UsageLimit)
        || task.setback.is_some()
        || task.watch() == Some(Watch::Lost) && Terms::of(project, task).is_some();
    was_cut_short
        && task.queued.is_none()
        && !task.order.remote
        && project.is_home_of(task)
        && project.trusts(task)
        && project.require(task, Action::Resume).is_ok()
}

/// How the commander has chosen the tasks.
#[derive(Clone, Copy, PartialEq)]
pub enum Chosen {
    ByName,
    AllStranded,
}

pub fn resume(project: &Project, tasks: &[Task], chosen: Chosen) -> Batch {
    let mut batch = Batch::of(tasks.iter().map(|task| task.id));
    for task in tasks {
        batch.attempt(resume_one(project, task, chosen));
    }
    batch
}

pub fn queued_here(project: &Project) -> Result<Vec<TaskId>> {
    let open = project.ledger.open_tasks()?;
    let queued = open
        .iter()
        .filter(|task| queue::is_queued_here(project, task));
    Ok(queued.map(|task| task.id).collect())
}

/// Those of the tasks that have left the queue. Of the others it says why the first has not.
pub fn started_among(project: &Project, queued: &[TaskId]) -> Result<Vec<TaskId>> {
    let tasks = project.ledger.read()?.get_each(queued)?;
    let (waiting, started): (Vec<Task>, Vec<Task>) =
        tasks.into_iter().partition(|task| task.queued.is_some());
    if let Some(first) = waiting.first()
        && let Some(why) = task_view::of(project, first.clone())?.waiting
    {
        project
            .progress
            .note(&format!("{} still waits: {why}", first.id.short()));
    }
    Ok(started.iter().map(|task| task.id).collect())
}

/// Where the base is as red as it was, naming the task asks its soldier to see to that.
fn goes_on_without_a_turn(project: &Project, task: &Task, chosen: Chosen) -> bool {
    let is_for_the_soldier = chosen == Chosen::ByName
        && task.hold() == Some(Cause::RedBase)
        && !holds::is_due(project, task);
    holds::can_go_on(project, task) && !is_for_the_soldier
}

fn resume_one(project: &Project, task: &Task, chosen: Chosen) -> Result<()> {
    project.require(task, Action::Resume)?;
    if goes_on_without_a_turn(project, task, chosen) {
        return project.ledger.write(|tx| {
            // Another process may have let it go on meanwhile.
            let now = tx.task(task.id)?.clone();
            if holds::can_go_on(project, &now) {
                holds::release(project, tx, &now)?;
            }
            Ok(())
        });
    }
    if chosen == Chosen::AllStranded && task.watch() == Some(Watch::Lost) {
        return watch::resume(project, task.id);
    }
    if task.queued.is_some() {
        // The queue is started when the verb ends.
        return Ok(());
    }
    if task.is_manual() && task.runs_on(project.me()) {
        return resume_by_hand(project, task.id);
    }
    prompt::tell(project, task.id, &message_for(project, task)?)?;
    Ok(())
}

/// There is no runner to wake, so this ends any pause itself and says where the camp is.
fn resume_by_hand(project: &Project, id: TaskId) -> Result<()> {
    let mut held = project.hold(id, Action::Resume)?;
    if held.task().pause.is_some() {
        let base = project.base_of(held.task())?;
        held.record(queue::next_turn(held.task(), base))?;
    }
    launch::hand_over(&held)
}

/// What to tell the soldier, and what to merge into its camp first.
pub(super) fn message_for(project: &Project, task: &Task) -> Result<Prompted> {
    let was_examined = task.status == Status::Done || task.reason == Some(Reason::Checks);
    if was_examined && let Some(message) = objection(project, task)? {
        return Ok(message);
    }
    if matches!(task.status, Status::Done | Status::Shipped) && task.pr.is_some() {
        return pull_request::feedback(project, task);
    }
    if task.status == Status::Done
        && let Some(message) = conflict(project, task)?
    {
        return Ok(message);
    }
    Ok(Prompted::automatic(news::after_last_turn(task)))
}

/// What the gates, the checks or the review hold against the work as it is.
fn objection(project: &Project, task: &Task) -> Result<Option<Prompted>> {
    if let Some(checked) = task.current_check()
        && let Some(problem) = &checked.problem
    {
        // The tribunal checks against the remote's base, which may be ahead of the local one.
        let local = project.base_of(task)?;
        // Where another clone has checked it, that base may not be here at all.
        let is_ahead = task.pr.is_some()
            || !project.repo.has(checked.base)
            || project.repo.contains(checked.base, local)?;
        return Ok(Some(Prompted {
            merge: Some(if is_ahead { checked.base } else { local }),
            ..Prompted::automatic(news::cannot_land(problem))
        }));
    }
    let findings = task.current_review().and_then(news::from_review);
    Ok(findings.map(Prompted::automatic))
}

/// A conflict with the base that no examination has found yet.
fn conflict(project: &Project, task: &Task) -> Result<Option<Prompted>> {
    let (Kind::Mission, Some(head)) = (task.order.kind, task.head()) else {
        return Ok(None);
    };
    // Its branch may never have been pushed. The clone that has it finds any conflict later.
    if !project.repo.has(head) {
        return Ok(None);
    }
    let base = project.base_of(task)?;
    let Merge::Conflict(files) = project
        .repo
        .merge(project.stand_in_for(task, head, base)?, head)?
    else {
        return Ok(None);
    };
    Ok(Some(Prompted {
        merge: Some(base),
        ..Prompted::automatic(news::conflicts_with(&project.target_of(task)?, &files))
    }))
}
