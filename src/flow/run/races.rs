//! What the queue does for races: it starts their tasks alike, has a finished one judged, and strikes
//! those that have lost.

use anyhow::Result;

use crate::{
    flow::{
        camps::strike::{self, Unlanded},
        project::Project,
    },
    ledger::Transaction,
    process::{OrTrace, control::Stopped},
    task::{
        Sha, Status, Task, TaskId,
        event::{Queued, Reason},
        race::Race,
    },
};

/// Where a rival of the task has started, or is about to in `starts`.
pub(super) fn common_start(task: &Task, open: &[Task], starts: &[(TaskId, Sha)]) -> Option<Sha> {
    if task.race_id().is_none() || task.base_commit.is_some() {
        return None;
    }
    // A commit on which the setup has failed is no place to start.
    let is_under_way = |it: &&Task| task.is_rival_of(it.id) && it.reason != Some(Reason::Setup);
    let earlier = open
        .iter()
        .filter(is_under_way)
        .find_map(|rival| rival.base_commit);
    let alongside = starts.iter().find(|(id, _)| task.is_rival_of(*id));
    earlier.or(alongside.map(|(_, base)| *base))
}

/// The task that is to judge each race that is due. Usually the last runner has done that, but a race
/// can also end with a stop, a strike, or two runners at once.
pub(super) fn judges(project: &Project, open: &[Task]) -> Vec<TaskId> {
    let can_run_here =
        |task: &&Task| !task.read_only && project.is_home_of(task) && project.trusts(task);
    let races = Race::all_among(open);
    races
        .iter()
        .filter_map(Race::next_judge)
        .filter(can_run_here)
        // The winner is not among the open tasks once it has landed and been struck.
        .filter(|task| has_lost(project, task).or_trace("read a race") == Some(false))
        .map(|task| task.id)
        .collect()
}

/// Returns whether there was any.
pub(super) fn queue_judges(project: &Project, tx: &mut Transaction, open: &[Task]) -> bool {
    let mut has_queued = false;
    for id in judges(project, open) {
        // One whose record is full keeps no other race from being judged.
        let queued = tx.append(id, Queued::for_checks(project.me()));
        has_queued |= queued.or_trace("queue the judge of a race").is_some();
    }
    has_queued
}

fn has_lost(project: &Project, task: &Task) -> Result<bool> {
    if task.race_id().is_none() || task.has_arrived() {
        return Ok(false);
    }
    Ok(project.ledger.read()?.race_of(task)?.arrived().is_some())
}

/// Strikes every task of which a rival has landed, however that came about. Their work is salvaged.
/// The caller must hold no task. Returns whether there was any.
pub(super) fn strike_losers(project: &Project, open: &[Task]) -> Result<bool> {
    let mut losers = Vec::new();
    for task in open {
        if has_lost(project, task)? && !task.read_only && project.is_home_of(task) {
            losers.push(task.clone());
        }
    }
    if losers.is_empty() {
        return Ok(false);
    }

    // One that a command holds, such as `attach`, is left to the end of that command.
    losers.retain(|task| task.status == Status::Running || !project.is_held(task.id));
    for task in &losers {
        project.progress.note(&format!(
            "{} has lost its race, and is struck",
            task.id.short()
        ));
        project.interrupt(task.id, Stopped::ByCommander);
    }
    for task in &losers {
        project.await_release(task.id)?;
    }
    for refusal in strike::strike(project, &losers, Unlanded::Salvage)?.refusals {
        project.progress.warn(&refusal.in_full());
    }
    Ok(true)
}
