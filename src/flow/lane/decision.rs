//! Accepting, rejecting and skipping a lane. A decision can be repeated, which finishes one that was
//! cut short.

use std::path::PathBuf;

use anyhow::Result;

use super::card;
use crate::{
    flow::{
        accept::land::{self, Camps, LandOptions},
        camps::strike::{self, Unlanded},
        examine::{Adjustments, candidate},
        facts::ownership,
        project::{Held, Project},
        steer::stop,
    },
    gate::Gates,
    ledger::Transaction,
    process::{self, capped},
    refusal::{Code, Refusal},
    soldier::transcript,
    task::{
        Action, Harness, LaneMode, LaneOrder, Order, Sha, Soldier, Status, Step, Task, TaskId,
        WhyNot,
        event::{Gate, LaneRecord, LaneResult, Outcome, Reason, Struck},
    },
};

pub fn accept(
    project: &Project,
    id: TaskId,
    commits: &[String],
    adjustments: &Adjustments,
) -> Result<()> {
    let mut held = project.hold(id, Action::AcceptLane)?;
    if held.task().lane.result.is_none() {
        let decision = land_accepted(&mut held, commits, adjustments)?;
        record(&mut held, decision)?;
    }
    clear_up(held)
}

fn land_accepted(
    held: &mut Held,
    commits: &[String],
    adjustments: &Adjustments,
) -> Result<LaneRecord> {
    let project = held.project;
    let task = held.task().clone();
    refuse_unchecked(held, adjustments)?;
    let no_commits = || Refusal::not_allowed(&task, Action::AcceptLane, WhyNot::NoCommits);
    let tip = project.tip_of(&task)?.ok_or_else(no_commits)?;
    let own = ownership::own_commits(&project.repo, &task, tip, project.base_of(&task)?)?;
    let on_branch: Vec<Sha> = own.iter().map(|commit| commit.id).collect();

    let mut accepted = on_branch.clone();
    if let Some(landed) = &task.landed {
        accepted.retain(|id| landed.is_whole() || landed.only.contains(id));
    } else if !commits.is_empty() {
        let chosen = candidate::chosen(project, &task, tip, commits)?;
        accepted.retain(|id| chosen.contains(id));
    }
    // Whole means all that Codex committed, and nothing else.
    let is_whole = accepted == task.commits_by_soldier && accepted == on_branch;
    if !is_whole && !accepted.is_empty() && adjustments.reason.is_none() {
        let why = "a part of Codex's commits, or commits of your own, make it partial, which needs a reason";
        return Err(refuse(&task, why).hint("add --reason TEXT").into());
    }

    if task.landed.is_none() {
        if accepted.is_empty() {
            return Err(no_commits().into());
        }
        let mut options = LandOptions {
            adjustments: adjustments.clone(),
            ..LandOptions::default()
        };
        let is_as_judged =
            accepted == on_branch && task.head() == Some(tip) && task.status == Status::Done;
        if !is_as_judged {
            options.commits = accepted.iter().map(Sha::to_string).collect();
        }
        let landed = land::land_held(held, &options, Camps::Keep);
        landed.map_err(|failure| failure.cannot(Action::Land, task.id))?;
        held.reload()?;
    }
    let (result, reason) = if is_whole {
        (LaneResult::Accepted, None)
    } else {
        (LaneResult::Partial, adjustments.reason.clone())
    };
    Ok(LaneRecord {
        accepted,
        ..decided(result, reason)
    })
}

fn refuse_unchecked(held: &Held, adjustments: &Adjustments) -> Result<()> {
    let task = held.task();
    if adjustments.allow.iter().any(|gate| !task.can_waive(*gate)) {
        let refusal = refuse(task, "secrets and protected cannot be waived in a lane");
        return Err(refusal.hint(Step::On(task.id, Action::RejectLane)).into());
    }
    if held.project.checks(held.settings()?, task).is_empty() && adjustments.checks.is_empty() {
        let refusal = refuse(
            task,
            "there is no check, and Codex's own tests count for nothing",
        );
        return Err(refusal.hint("add --check CMD").into());
    }
    Ok(())
}

fn refuse(task: &Task, why: &str) -> Refusal {
    Code::Refused
        .because(why)
        .about(Action::AcceptLane, task.id)
}

pub fn reject(project: &Project, task: &Task, reason: &str) -> Result<()> {
    project.require(task, Action::RejectLane)?;
    stop::stop(project, task.id)?;
    close(
        project,
        task.id,
        decided(LaneResult::Rejected, Some(reason.to_owned())),
    )
}

/// A lane whose turn has failed has nothing for the worker to review.
pub(super) fn close_failed(project: &Project, task: &Task) -> Result<()> {
    let result = match task.reason {
        Some(Reason::Timeout | Reason::Silence) => LaneResult::TimedOut,
        _ => LaneResult::Rejected,
    };
    close(project, task.id, decided(result, task.detail.clone()))
}

fn close(project: &Project, id: TaskId, decision: LaneRecord) -> Result<()> {
    let mut held = project.hold(id, Action::RejectLane)?;
    if held.task().lane.result.is_none() {
        record(&mut held, decision)?;
    }
    clear_up(held)
}

/// Records that Codex was not used for a card.
pub fn skip(project: &Project, card_id: Option<&str>, reason: &str) -> Result<Task> {
    let card = card::id(project.environment(), card_id);
    // Nothing runs, so nothing about the checkout or the settings may stand in the way.
    let base = match project.current_branch()? {
        Some(branch) => branch,
        None => "none".parse()?,
    };
    let title = format!("Lane skipped for {card}");
    let mut order = Order::plain(title, reason.into(), base, Soldier::plain(Harness::CODEX));
    order.lane = Some(LaneOrder {
        card,
        mode: LaneMode::Skipped,
        branch: None,
        keep: false,
    });
    project.ledger.write(|tx| {
        let id = tx.reserve(&order.title)?;
        tx.create(id, order.clone())?;
        append(
            tx,
            id,
            decided(LaneResult::Rejected, Some(reason.to_owned())),
        )?;
        tx.append(id, Struck::default()).cloned()
    })
}

fn decided(result: LaneResult, reason: Option<String>) -> LaneRecord {
    LaneRecord {
        result: Some(result),
        reason,
        ..LaneRecord::default()
    }
}

/// Records a decision, together with the files that the board can be pointed to.
fn record(held: &mut Held, mut decision: LaneRecord) -> Result<()> {
    let project = held.project;
    let task = held.task();
    let transcripts = transcript::streams(&project.paths.transcripts(task.id));
    let mut artifacts: Vec<PathBuf> = transcripts
        .iter()
        .flat_map(|(path, _)| capped::files_of(path))
        .collect();
    artifacts.extend(save_patch(project, task)?);
    if keeps_camp(task) {
        artifacts.extend(project.pool.leased(task.id)?.map(|camp| camp.path));
    }
    decision.artifacts = artifacts
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    project
        .ledger
        .write(|tx| append(tx, task.id, decision.clone()))?;
    held.reload()
}

fn append(tx: &mut Transaction, id: TaskId, decision: LaneRecord) -> Result<()> {
    let task = tx.task(id)?;
    // A turn that failed by itself keeps its own reason. One that `reject` has stopped does not.
    let has_own_failure = task.status == Status::Failed && task.reason != Some(Reason::Stopped);
    if task.landed.is_none() && !has_own_failure {
        let detail = decision.reason.clone().unwrap_or_default();
        let ended = task.ending(Outcome::Failed(Reason::Rejected), detail);
        tx.append(id, ended)?;
    }
    tx.append(id, decision)?;
    Ok(())
}

fn keeps_camp(task: &Task) -> bool {
    task.order.lane.as_ref().is_some_and(|lane| lane.keep)
}

fn clear_up(held: Held) -> Result<()> {
    if keeps_camp(held.task()) {
        return Ok(());
    }
    let freed = strike::free(&held, Unlanded::Salvage)?;
    strike::record(held.project, vec![freed])?;
    Ok(())
}

/// Saves all that Codex did, committed or not, unless the secrets gate objects.
fn save_patch(project: &Project, task: &Task) -> Result<Option<PathBuf>> {
    let end = match project.pool.leased(task.id)? {
        Some(camp) => Some(camp.as_commit()?),
        None => project.tip_of(task)?,
    };
    let (Some(start), Some(end)) = (task.base_commit, end) else {
        return Ok(None);
    };
    let findings = Gates::new(&project.repo, &[], &[])?.arriving(start, end)?;
    if findings.iter().any(|finding| finding.gate == Gate::Secrets) {
        project
            .progress
            .warn("no patch is saved: the work holds a secret");
        return Ok(None);
    }
    let patch = project.repo.patch(start, end)?;
    if patch.is_empty() {
        return Ok(None);
    }
    let path = project.paths.transcripts(task.id).join("lane.patch");
    process::write_atomically(&path, patch, 0o666)?;
    Ok(Some(path))
}
