//! The queue of tasks that want a turn.
//!
//! There is no daemon. Whichever runner, or verb that changes tasks, ends next starts whatever can
//! start. Each of those shares the scheduler lock while it is awake, so `wait` can tell whether anything
//! is left that will.

use anyhow::Result;

use super::{
    launch::{self, Launch},
    notify,
    obstacles::Obstacles,
    provider, races, sessions,
};
use crate::{
    flow::{
        accept::{holds, post_merge},
        examine::safeguards,
        project::{Project, confined},
    },
    ledger::Transaction,
    process::{self, Lock, OrTrace, control},
    refusal::{Code, Hint},
    task::{
        Cause, CloneId, Order, Sha, Start, Status, Step, Task, TaskId,
        event::{Ended, Outcome, Queued, Started},
    },
};

/// After this many writes in a row that start nothing, the fault is not that of one task. The rest
/// stay queued.
const MOST_FRUITLESS_ROUNDS: usize = 5;

pub fn refuse_in_camp(project: &Project) -> Result<()> {
    let Some(task) = project.calling_task()? else {
        return Ok(());
    };
    Err(Code::Refused
        .because(format!(
            "only the commander can do that, and this is the camp of {}",
            task.id.short()
        ))
        .hint(Hint::new("ask for it", Step::Ask))
        .into())
}

/// Runs a verb that changes tasks, and then starts whatever that has made room for.
pub fn changing<T>(project: &Project, verb: impl FnOnce() -> Result<T>) -> Result<T> {
    refuse_in_camp(project)?;
    let scheduler_lock = Lock::share(&project.paths.scheduler_lock()).or_else(|error| {
        confined::refuse_if_walled_off(&project.repo.common)?;
        Err(error)
    })?;
    let result = verb();
    let advanced = advance(project);
    // Where the verb failed, this most likely failed for the same reason.
    if let (Ok(_), Err(error)) = (&result, advanced) {
        project
            .progress
            .warn(&format!("cannot start queued tasks: {error:#}"));
    }
    drop(scheduler_lock);
    post_merge::run_due(project);
    result
}

/// Starts what can start, and has `notify.run` called for what needs the commander.
pub fn advance(project: &Project) -> Result<()> {
    let mut open = project.ledger.read()?.open_tasks()?;
    let has_struck = races::strike_losers(project, &open)?;
    if has_struck {
        open = project.ledger.read()?.open_tasks()?;
    }
    if !races::judges(project, &open).is_empty() || any_wants_a_turn(project, &open) {
        write(project, |_| Ok(()))?;
    }
    notify::announce(project, &open);
    Ok(())
}

/// Writes to the ledger, and starts in the same step whatever the change allows to start.
pub fn write<T>(
    project: &Project,
    mut change: impl FnMut(&mut Transaction) -> Result<T>,
) -> Result<T> {
    let (value, admitted) = project.ledger.write(|tx| {
        let value = change(tx)?;
        Ok((value, admit(project, tx)?))
    })?;
    // The change stands, whatever becomes of the other tasks.
    if let Err(error) = launch_until_full(project, admitted) {
        let warning = format!("cannot start queued tasks: {error:#}");
        project.progress.warn(&warning);
    }
    Ok(value)
}

/// What one write has started.
#[derive(Default)]
struct Admitted {
    launches: Vec<Launch>,
    /// It ended before the end of the queue, with places that may be free.
    is_cut_short: bool,
}

/// A launch that fails frees its place, and no runner's end will fill that.
fn launch_until_full(project: &Project, mut admitted: Admitted) -> Result<()> {
    let mut fruitless_rounds = 0;
    loop {
        let tried = admitted.launches.len();
        let failures = launch::go_all(project, admitted.launches);
        if failures == tried {
            fruitless_rounds += 1;
        } else {
            fruitless_rounds = 0;
        }
        let may_have_room = failures > 0 || admitted.is_cut_short;
        if !may_have_room || fruitless_rounds == MOST_FRUITLESS_ROUNDS {
            return Ok(());
        }
        admitted = project.ledger.write(|tx| admit(project, tx))?;
    }
}

/// Each launch keeps two files open until its runner has started, so one write admits only this many.
fn most_launched_at_once() -> usize {
    process::most_held_at_once().div_ceil(2).min(32)
}

/// Where a task is to run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Here,
    AnyWorker,
}

impl Place {
    pub fn of(order: &Order) -> Self {
        if order.remote {
            Self::AnyWorker
        } else {
            Self::Here
        }
    }
}

/// Asks for a turn, and records that this clone's own user wants the task's commands to be run.
pub fn enqueue(project: &Project, tx: &mut Transaction, id: TaskId, place: Place) -> Result<()> {
    let on = match place {
        Place::Here => {
            project.pool.refuse_paths_that_are_not_text()?;
            // Where a runner has been started before, that need not be tried again.
            if !project.paths.all_transcripts().exists() {
                control::require_pipes(&project.repo.common)?;
            }
            project.ledger.identity().refuse_if_nameless()?;
            provider::remember(project, id)?;
            Some(project.me().clone())
        }
        Place::AnyWorker => None,
    };
    safeguards::remember(project, tx.task(id)?)?;
    sessions::remember(project, id)?;
    seal_and_queue(project, tx, id, on)
}

pub(super) fn seal_and_queue(
    project: &Project,
    tx: &mut Transaction,
    id: TaskId,
    on: Option<CloneId>,
) -> Result<()> {
    let seal = Some(project.ledger.identity().seal(tx.task(id)?));
    tx.append(
        id,
        Queued {
            on,
            seal,
            ..Queued::default()
        },
    )?;
    Ok(())
}

/// Has a task that is queued here start although every place is taken.
pub fn hurry(tx: &mut Transaction, id: TaskId) -> Result<()> {
    if let Some(queued) = tx.task(id)?.queued.clone() {
        tx.append(
            id,
            Queued {
                now: true,
                seal: None,
                ..queued
            },
        )?;
    }
    Ok(())
}

/// Asks for another turn wherever the task has been running, unless one is under way or due.
///
/// Unlike `enqueue` it adds no seal. Answering another clone's task must not make its commands
/// trusted here.
pub fn requeue(tx: &mut Transaction, id: TaskId) -> Result<()> {
    let task = tx.task(id)?;
    if task.is_active() {
        return Ok(());
    }
    let on = match Place::of(&task.order) {
        Place::Here => Some(task.home().clone()),
        Place::AnyWorker => None,
    };
    tx.append(
        id,
        Queued {
            on,
            ..Queued::default()
        },
    )?;
    Ok(())
}

pub fn is_queued_here(project: &Project, task: &Task) -> bool {
    let Some(queued) = &task.queued else {
        return false;
    };
    !task.read_only && queued.on.as_ref() == Some(project.me()) && project.trusts(task)
}

fn any_wants_a_turn(project: &Project, open: &[Task]) -> bool {
    let now = project.now();
    open.iter().any(|task| {
        is_queued_here(project, task) || task.is_pause_over(now) || holds::is_due(project, task)
    })
}

/// How many of the `soldiers.max_parallel` places are taken. A paused task gives its place up, and a
/// manual one takes none.
pub fn places_taken(project: &Project, open: &[Task]) -> usize {
    let takes_a_place = |task: &&Task| {
        task.runs_on(project.me())
            && task.pause.is_none()
            && !task.is_manual()
            && project.is_held(task.id)
    };
    open.iter().filter(takes_a_place).count()
}

/// The start of a task's next turn, where its base stands at `base`.
pub fn next_turn(task: &Task, base: Sha) -> Started {
    let start = match task.order.start() {
        Start::Commit(commit) => commit,
        Start::Tip | Start::Task(_) => base,
    };
    // A turn that the budget did not allow has not been had yet.
    let keeps_its_number = task.skips_its_turn() || task.cause_of_setback() == Some(Cause::Budget);
    let turn = if keeps_its_number {
        task.turn
    } else {
        task.turn.saturating_add(1)
    };
    Started {
        attempt: task.attempt,
        turn,
        base_commit: task.base_commit.unwrap_or(start),
    }
}

/// Records that start.
pub(super) fn start(tx: &mut Transaction, id: TaskId, base: Sha) -> Result<()> {
    let task = tx.task(id)?;
    let skips_its_turn = task.skips_its_turn();
    let started = next_turn(task, base);
    let run = tx.append(id, started)?.run_id();
    if skips_its_turn {
        tx.append(id, Ended::new(run, Outcome::Checking, None))?;
    }
    Ok(())
}

/// Records the start of each queued task that has room, and takes its lock for its
/// runner.
fn admit(project: &Project, tx: &mut Transaction) -> Result<Admitted> {
    let mut open = tx.open_tasks()?;
    let has_released = holds::release_due(project, tx, &open)?;
    if has_released {
        open = tx.open_tasks()?;
    }
    let has_queued = races::queue_judges(project, tx, &open);
    if has_queued {
        open = tx.open_tasks()?;
    }
    if !any_wants_a_turn(project, &open) {
        return Ok(Admitted::default());
    }
    let mut taken = places_taken(project, &open) + wake_paused(project, &open);
    let obstacles = Obstacles::new(project, &tx.before, &open).with_unrecorded(tx.spent);
    let mut starts = Vec::new();
    let mut admitted = Admitted::default();
    let mut set_aside = None;
    for task in in_order(open.iter().filter(|task| is_queued_here(project, task))) {
        // With broken settings there is no place. `status` tells the commander of the fault.
        let settings = obstacles.settings_of(task);
        let places = settings.map_or(0, |settings| settings.soldiers.max_parallel);
        // One that is shipped as it stands only goes on to follow its pull request.
        let only_follows = task.status == Status::Shipped && task.skips_its_turn();
        let needs_a_place = !task.is_manual() && !only_follows;
        if needs_a_place && taken >= places && !(is_hurried(task) && places > 0) {
            continue;
        }
        if obstacles.of(task, || project.start_of(task)).is_some() {
            continue;
        }
        // `status` tells the commander of a base that is missing.
        let Some(base) = project.start_of(task).or_trace("find a queued task's base") else {
            continue;
        };
        let base = races::common_start(task, &open, &starts).unwrap_or(base);
        let launch = match Launch::prepare(project, task, base) {
            Ok(Some(launch)) => launch,
            Ok(None) => continue,
            Err(error) => {
                // The launches before it may have taken the last descriptors. It then comes first in
                // the next write.
                if admitted.launches.is_empty() {
                    starts.push((task.id, base));
                    set_aside = Some((task.id, launch::tell_of_failure(project, task.id, &error)));
                }
                admitted.is_cut_short = true;
                break;
            }
        };
        if needs_a_place {
            taken += 1;
        }
        starts.push((task.id, base));
        admitted.launches.push(launch);
        if admitted.launches.len() == most_launched_at_once() {
            admitted.is_cut_short = true;
            break;
        }
    }
    for (id, base) in starts {
        start(tx, id, base)?;
    }
    if let Some((id, detail)) = set_aside {
        let ended = tx.task(id)?.ending(Outcome::Interrupted, detail);
        tx.append(id, ended)?;
    }
    Ok(admitted)
}

fn is_hurried(task: &Task) -> bool {
    task.queued.as_ref().is_some_and(|queued| queued.now)
}

/// Those that are given oldest first, in the order in which they are to start.
pub fn in_order<'a>(tasks: impl Iterator<Item = &'a Task>) -> Vec<&'a Task> {
    let mut tasks: Vec<&Task> = tasks.collect();
    tasks.sort_by_key(|task| std::cmp::Reverse((is_hurried(task), task.order.priority)));
    tasks
}

/// No task can start on a base that is missing, or whose settings are broken.
pub fn fault_of_base(project: &Project, task: &Task) -> Option<String> {
    let error = project
        .base_of(task)
        .and_then(|_| project.settings(task))
        .err()?;
    Some(format!("{error:#}"))
}

/// Tasks whose pause is over go before queued ones. This wakes their runners, which take their
/// places themselves, and returns how many it reached.
fn wake_paused(project: &Project, open: &[Task]) -> usize {
    let now = project.now();
    let mut woken = 0;
    for task in open {
        if task.is_pause_over(now)
            && task.runs_on(project.me())
            && control::send(&project.paths.control_pipe(task.id), control::Request::Wake)
        {
            woken += 1;
        }
    }
    woken
}
