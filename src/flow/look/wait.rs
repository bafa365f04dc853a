//! Waiting for tasks without polling, and without hanging when nothing can happen.

use std::time::Instant;

use anyhow::Result;

use super::{prospects::Prospects, task_view, watcher::Watcher};
use crate::{
    flow::{facts::reconcile, project::Project},
    ledger::Snapshot,
    process::Lock,
    refusal::{Code, Refusal},
    task::{
        Action, Limit, Phase, Sha, Status, Step, Task, TaskId,
        event::{PullState, Watch},
    },
};

pub struct Waited {
    pub tasks: Vec<Task>,
    /// The ledger as it was seen. A later wait can leave out what was news then.
    pub cursor: Option<Sha>,
    pub refusal: Option<Refusal>,
}

/// Whether a task that a person works on by hand is worth waiting for.
#[derive(Clone, Copy, PartialEq)]
pub enum ByHand {
    Awaited,
    Ignored,
}

/// Returns when all the tasks have settled, or one is blocked.
pub fn for_tasks(project: &Project, ids: &[TaskId], timeout: Option<Limit>) -> Result<Waited> {
    let mut waited = until(project, timeout, ByHand::Awaited, |snapshot| {
        let tasks = snapshot.get_each(ids)?;
        let is_over = tasks.iter().any(is_blocked) || is_all_settled(snapshot, &tasks)?;
        Ok(Look { tasks, is_over })
    })?;
    let in_question = without_losers(&waited.tasks);
    // After a merge with plain git, no process is there to strike the losers, and that is no stall.
    let is_decided = in_question
        .iter()
        .all(|task| has_settled(task) && !task.awaits_race());
    let gave_up = match waited.refusal {
        Some(refusal) if is_decided && refusal.code == Code::Stalled => None,
        other => other,
    };
    waited.refusal = outcome(&in_question, gave_up);
    Ok(waited)
}

/// A race is waited for to its end where all its tasks are named, or where its winner is to go on.
fn is_all_settled(snapshot: &Snapshot, tasks: &[Task]) -> Result<bool> {
    if !tasks.iter().all(has_settled) {
        return Ok(false);
    }
    let is_named = |id: &TaskId| tasks.iter().any(|task| task.id == *id);
    for task in tasks.iter().filter(|task| task.race_id().is_some()) {
        let is_for_the_race =
            task.order.land || task.order.ship || task.racers().iter().all(is_named);
        if is_for_the_race && snapshot.race_of(task)?.is_under_way() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A race has gone well if its winner has, whatever became of the others.
fn without_losers(tasks: &[Task]) -> Vec<Task> {
    let has_lost = |task: &&Task| {
        let mut rivals = tasks.iter().filter(|other| task.is_rival_of(other.id));
        !task.has_arrived() && rivals.any(|it| it.has_arrived() || it.is_open() && it.wins_race())
    };
    tasks
        .iter()
        .filter(|task| !has_lost(task))
        .cloned()
        .collect()
}

fn is_blocked(task: &Task) -> bool {
    task.status == Status::Blocked && !task.is_active()
}

fn has_settled(task: &Task) -> bool {
    !task.is_active() && !task.is_awaited_on_forge() && task.status != Status::Pending
}

/// What to tell the caller of the tasks that it waited for. `gave_up` says why the wait ended before
/// they had settled, if it did.
fn outcome(tasks: &[Task], gave_up: Option<Refusal>) -> Option<Refusal> {
    if let Some(task) = tasks.iter().find(|task| is_blocked(task)) {
        return Some(describe(task, Code::Blocked));
    }
    if gave_up
        .as_ref()
        .is_some_and(|refusal| refusal.code == Code::Timeout)
    {
        return gave_up;
    }
    // This comes before a stall, since a failed parent is why its dependants cannot go on.
    let ended_badly =
        |task: &&Task| has_settled(task) && !matches!(task.status, Status::Done | Status::Shipped);
    if let Some(task) = tasks.iter().find(ended_badly) {
        return Some(describe(task, Code::NotDone));
    }
    if let Some(task) = tasks
        .iter()
        .find(|task| task.watch() == Some(Watch::GaveUp))
    {
        let refusal =
            Code::NotDone.because(format!("{} is not followed any more", task.id.short()));
        return Some(refusal.evidence(&task.detail).hint(Step::Next(task.id)));
    }
    if gave_up.is_some() {
        return gave_up;
    }
    tasks.iter().find_map(|task| {
        let refusal = Code::Refused.because(format!("{} {}", task.id.short(), shortfall(task)?));
        Some(refusal.evidence(&task.detail).hint(Step::Next(task.id)))
    })
}

/// What its runner was to do, where something other than the work stood in the way.
fn shortfall(task: &Task) -> Option<&'static str> {
    if task.order.remote || !task.needs_commander() || task.landed.is_some() {
        return None;
    }
    let is_merged = task
        .pr
        .as_ref()
        .is_some_and(|pr| pr.state == PullState::Merged);
    match task.status {
        Status::Done if task.order.ship => Some("is done, but has not been shipped"),
        Status::Done if task.order.land => Some("is done, but has not landed"),
        Status::Shipped if task.watch() == Some(Watch::Lost) => Some("is not followed any more"),
        Status::Shipped if task.merges_by_itself() && !is_merged => {
            Some("is shipped, but has not been merged")
        }
        _ => None,
    }
}

fn describe(task: &Task, code: Code) -> Refusal {
    let mut message = format!("{} is {}", task.id.short(), task.status);
    if let Some(reason) = &task.reason {
        message += &format!(" ({reason})");
    }
    code.because(message).hint(Step::Next(task.id))
}

/// Returns the tasks that need the commander, as soon as there is one that did not at `since`. With
/// `only`, other tasks neither end the wait nor keep it going.
pub fn for_news(
    project: &Project,
    since: Option<Sha>,
    only: Option<&dyn Fn(&Task) -> bool>,
    timeout: Option<Limit>,
    by_hand: ByHand,
) -> Result<Waited> {
    let Ok(seen) = Snapshot::at(project.repo.clone(), since) else {
        let refusal = Code::Usage.because("that cursor is not from this ledger");
        return Err(refusal.hint(Step::WaitForNews).into());
    };
    let mut waited = until(project, timeout, by_hand, |snapshot| {
        let mut news = Vec::new();
        let mut may_come = only.is_none();
        for task in snapshot.open_tasks()? {
            if only.is_some_and(|is_wanted| !is_wanted(&task)) {
                continue;
            }
            let is_awaited = by_hand == ByHand::Awaited || !task.is_manual();
            may_come |= task.is_active() && is_awaited || task.is_awaited_on_forge();
            if task.needs_commander() && !was_told(&seen, &task)? {
                news.push(task);
            }
        }
        Ok(Look {
            is_over: !news.is_empty() || !may_come,
            tasks: news,
        })
    })?;
    if waited.tasks.is_empty() && waited.refusal.is_none() {
        let refusal = Code::Stalled.because("nothing of yours is running that could end the wait");
        waited.refusal = Some(refusal.hint(Step::Status));
    }
    Ok(waited)
}

/// Whether the task already needed the commander, for the same reason, in the ledger `seen`.
fn was_told(seen: &Snapshot, task: &Task) -> Result<bool> {
    let then = seen.try_get(task.id)?;
    Ok(then.is_some_and(|then| then.needs_commander() && then.news_clock == task.news_clock))
}

/// What one look at the ledger shows.
struct Look {
    /// The tasks in question. With none, any task may end the wait.
    tasks: Vec<Task>,
    is_over: bool,
}

fn until(
    project: &Project,
    timeout: Option<Limit>,
    by_hand: ByHand,
    look: impl Fn(&Snapshot) -> Result<Look>,
) -> Result<Waited> {
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout.0));
    let mut watcher: Option<Watcher> = None;
    loop {
        // This is asked before the look. A process that has left by now has already started all that
        // it could, and the look will show that.
        let has_scheduler = Lock::is_shared(&project.paths.scheduler_lock());
        let snapshot = project.ledger.read()?;
        let Look { tasks, is_over } = look(&snapshot)?;
        let end = |tasks, refusal| Waited {
            tasks,
            cursor: snapshot.tip,
            refusal,
        };
        if is_over {
            return Ok(end(tasks, None));
        }
        // Watching is set up only once it is needed. The ledger is then looked at again, in case it
        // changed just before.
        let Some(watcher) = &mut watcher else {
            watcher = Some(Watcher::new(project)?);
            continue;
        };
        let open = reconcile::update_open(project, snapshot.open_tasks()?)?;
        if project.ledger.read()?.tip != snapshot.tip {
            continue;
        }
        // A lost runner has been noticed even if the ledger was too busy to record it.
        let tasks = as_noticed(tasks, &open);
        if !tasks.is_empty() && is_all_settled(&snapshot, &tasks)? {
            return Ok(end(tasks, None));
        }

        if let Some(refusal) = refuse_unstarted(&tasks) {
            return Ok(end(tasks, Some(refusal)));
        }
        let prospects = Prospects::new(project, &snapshot, &open, &tasks);
        let has_runner = watcher.follow_runners(prospects.tasks_to_follow())?;
        let has_person = by_hand == ByHand::Awaited && has_person_at_work(project, &tasks, &open);
        if !has_runner && !has_person {
            if has_scheduler {
                watcher.follow_schedulers()?;
            } else if Lock::is_shared(&project.paths.worker_lock())
                && prospects.could_use_a_worker()
            {
                watcher.follow_workers()?;
            } else {
                let refusal =
                    refuse_stalled(project, if tasks.is_empty() { &open } else { &tasks })?;
                return Ok(end(tasks, Some(refusal)));
            }
        }

        project.progress.step(&match tasks.as_slice() {
            [task] => format!("waiting for {}: {}", task.id.short(), task.order.title),
            _ => "waiting".to_owned(),
        });
        if !watcher.sleep(deadline) {
            let refusal =
                timeout.map(|time| Code::Timeout.because(format!("still waiting after {time}")));
            return Ok(end(tasks, refusal));
        }
    }
}

/// Each of `tasks` that is running, as `open` has it.
fn as_noticed(mut tasks: Vec<Task>, open: &[Task]) -> Vec<Task> {
    for task in &mut tasks {
        if task.status == Status::Running
            && let Some(noticed) = open.iter().find(|it| it.id == task.id)
        {
            task.clone_from(noticed);
        }
    }
    tasks
}

/// Whether someone works by hand on a task that could end the wait.
fn has_person_at_work(project: &Project, awaited: &[Task], open: &[Task]) -> bool {
    // A queued task may be waiting for any other.
    let could_be_any = awaited.is_empty() || awaited.iter().any(|task| task.queued.is_some());
    let in_question = if could_be_any { open } else { awaited };
    in_question
        .iter()
        .any(|task| task.is_manual() && task.runs_on(project.me()))
}

fn refuse_unstarted(awaited: &[Task]) -> Option<Refusal> {
    let task = awaited.iter().find(|task| task.phase() == Phase::Pending)?;
    // Its parents may not have been started either.
    let start = if task.order.waits_for().next().is_none() {
        Step::On(task.id, Action::Start)
    } else {
        Step::StartAll
    };
    let refusal = Code::Stalled.because(format!("{} has not been started", task.id.short()));
    Some(refusal.hint(start))
}

fn refuse_stalled(project: &Project, in_question: &[Task]) -> Result<Refusal> {
    let refusal = Code::Stalled.because("nothing is running that could end the wait");
    let Some(task) = in_question
        .iter()
        .find(|task| task.is_active() || task.is_awaited_on_forge())
    else {
        return Ok(refusal.hint(Step::Status));
    };
    if task.order.remote || !project.is_home_of(task) {
        return Ok(refusal.hint(Step::Sync));
    }
    let view = task_view::of(project, task.clone())?;
    let way_on = if view.next.contains(&Step::ResumeAll) {
        Step::ResumeAll
    } else {
        Step::Status
    };
    let why = view
        .waiting
        .map(|why| format!("{}: {why}", task.id.short()));
    Ok(refusal.evidence(why).hint(way_on))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::story;

    #[test]
    fn the_outcome_is_what_the_commander_most_needs_to_know() {
        let table = [
            (&["started done"][..], None, None),
            (
                &["started done", "started failed"],
                None,
                Some(Code::NotDone),
            ),
            (
                &["started failed", "started blocked"],
                None,
                Some(Code::Blocked),
            ),
            (
                &["started failed", "queued"],
                Some(Code::Stalled),
                Some(Code::NotDone),
            ),
            (
                &["started failed", "started"],
                Some(Code::Timeout),
                Some(Code::Timeout),
            ),
            (
                &["started done", "queued"],
                Some(Code::Stalled),
                Some(Code::Stalled),
            ),
        ];
        for (stories, gave_up, expected) in table {
            let tasks: Vec<Task> = stories.iter().map(|words| story::task(words)).collect();
            let refusal = outcome(&tasks, gave_up.map(|code| code.because("")));
            assert_eq!(refusal.map(|refusal| refusal.code), expected, "{stories:?}");
        }
    }
}
