//! What a stack of tasks needs on its way to the base: children follow their parents, and parents
//! land first.

use anyhow::Result;

use super::{connection::Connection, reading};
use crate::{
    flow::{
        camps::merging,
        project::{Held, Project},
    },
    process::OrTrace,
    refusal::{Code, Refusal},
    task::{
        Phase, Sha, Status, Step, Task, TaskId,
        event::{Ended, Queued},
    },
};

pub(super) fn refuse_before(parent: TaskId) -> Refusal {
    Code::WrongState
        .because(format!(
            "it is stacked on {}, which has not landed",
            parent.short()
        ))
        .hint(Step::Next(parent))
}

/// The head of the task's parent, if nothing below the task stands in the way of its runner.
pub fn head_if_ready(project: &Project, task: &Task) -> Result<Option<Sha>> {
    let needed = if task.order.ship {
        Phase::Shipped
    } else {
        Phase::Ready
    };
    let below = project.unlanded_below(task)?;
    if below.iter().any(|parent| parent.phase() != needed) {
        return Ok(None);
    }
    Ok(below.first().and_then(Task::head))
}

/// Gives the latest work of `parent` to the finished tasks above it. Any that cannot simply take it
/// gets it before its next turn, or as it lands.
pub fn pass_up(project: &Project, parent: TaskId) -> Result<()> {
    let open = project.ledger.open_tasks()?;
    let mut changed = vec![parent];
    while let Some(parent) = changed.pop() {
        for child in open
            .iter()
            .filter(|task| task.order.parent() == Some(parent))
        {
            let has_moved = follow(project, child.id).or_trace("follow a parent");
            if has_moved == Some(true) {
                changed.push(child.id);
            }
        }
    }
    Ok(())
}

/// Returns whether its branch has moved.
fn follow(project: &Project, id: TaskId) -> Result<bool> {
    let Some(held) = project.try_hold(id)? else {
        return Ok(false);
    };
    let task = held.task();
    // One that is red keeps that verdict until its soldier has seen to it.
    let is_at_rest = matches!(task.phase(), Phase::Ready | Phase::Conflict);
    let is_free_to_move =
        is_at_rest && task.pr.is_none() && project.is_home_of(task) && project.trusts(task);
    let (true, Some(head)) = (is_free_to_move, task.head()) else {
        return Ok(false);
    };
    let Some(news) = project.news_from_parent(task, head)? else {
        return Ok(false);
    };
    let Some(ended) = merging::merge_if_clean(&held, news)? else {
        return Ok(false);
    };
    project.ledger.write(|tx| {
        let status = tx.append(id, ended.clone())?.status;
        if status == Status::Done && task.order.verify {
            tx.append(id, Queued::for_checks(project.me()))?;
        }
        Ok(true)
    })
}

/// After its parent was squashed or rebased on the forge, a pull request would show the parent's
/// commits as its own, and may conflict with their copies. Merging the base mends both, with no
/// forced push. Returns the verdict to record, if that was needed and could be done.
pub fn move_to_base(held: &Held) -> Result<Option<Ended>> {
    let (project, task) = (held.project, held.task());
    if task.order.parent().is_none() || task.is_pull_merged() {
        return Ok(None);
    }
    let connection = Connection::open(project, held.settings()?)?;
    reading::notice_merged_parents(project, &connection, task)?;
    let merged_as = project
        .parent_of(task)?
        .and_then(|parent| parent.commit_on_base());
    let (Some(merged_as), Some(head)) = (merged_as, task.head()) else {
        return Ok(None);
    };
    if !project.repo.has(head) || project.repo.contains(head, merged_as)? {
        return Ok(None);
    }
    let base = project
        .repo
        .fetch_branch(&connection.remote, &project.target_on_remote(task)?)?;
    if project.stand_in_for(task, head, base)? == base {
        return Ok(None);
    }
    merging::merge_if_clean(held, base)
}
