//! Puts a candidate through the gates, and records the commander's waivers.

use anyhow::Result;

use super::{Adjustments, Attendance, Failure, candidate::Candidate, concerns::Concerns};
use crate::{
    camp,
    flow::project::{Project, TaskContext},
    refusal::{Code, Hint, Refusal},
    task::{
        Action, Notice, Sha, Step, Task, TaskId,
        event::{Gate, Waiver},
    },
    text::{count, quoted},
};

/// A candidate against which the gates have nothing that was not waived. Only `pass` makes one.
#[derive(Clone)]
pub struct Gated {
    task: TaskId,
    candidate: Candidate,
    waivers: Vec<Waiver>,
    pub(super) concerns: Concerns,
    pub(super) attendance: Attendance,
}

impl Gated {
    pub fn task(&self) -> TaskId {
        self.task
    }

    pub fn candidate(&self) -> Candidate {
        self.candidate
    }

    /// The very waivers that the gates went by.
    pub fn waivers(&self) -> &[Waiver] {
        &self.waivers
    }

    pub fn add_notices(&mut self, notices: impl IntoIterator<Item = Notice>) {
        self.concerns.notices.extend(notices);
    }

    pub(super) fn warn(&self, project: &Project) {
        warn_of(project, self.task, &self.concerns.notices);
    }
}

/// Records the waivers that `--allow` asks for, and returns the task with them. They hold for this
/// `head`, on this clone.
pub fn waive(project: &Project, task: &Task, head: Sha, adjustments: &Adjustments) -> Result<Task> {
    let mut task = task.clone();
    for gate in &adjustments.allow {
        let waiver = Waiver {
            gate: *gate,
            reason: adjustments.reason.clone().unwrap_or_default(),
            head,
        };
        project.evidence().vouch_for_waiver(&waiver)?;
        task = project.record(task.id, waiver)?;
    }
    Ok(task)
}

pub fn pass(
    context: TaskContext,
    candidate: Candidate,
    adjustments: &Adjustments,
) -> Result<Gated, Failure> {
    let TaskContext { project, task, .. } = context;
    let waivers = project.waivers(task, candidate.head);
    let waived: Vec<Gate> = waivers.iter().map(|waiver| waiver.gate).collect();
    inspect(context, candidate, &waived)?;
    Ok(Gated {
        task: task.id,
        candidate,
        waivers,
        concerns: Concerns::find(context, candidate, &waived, adjustments)?,
        attendance: adjustments.attendance,
    })
}

/// For a dry run, which records no waiver: would it pass with those of `adjustments` too?
pub fn rehearse(
    context: TaskContext,
    candidate: Candidate,
    adjustments: &Adjustments,
) -> Result<(), Failure> {
    let TaskContext { project, task, .. } = context;
    let waivers = project.waivers(task, candidate.head);
    let mut waived: Vec<Gate> = waivers.iter().map(|waiver| waiver.gate).collect();
    waived.extend(
        adjustments
            .allow
            .iter()
            .filter(|gate| task.can_waive(**gate)),
    );
    inspect(context, candidate, &waived)?;
    let concerns = Concerns::find(context, candidate, &waived, adjustments)?;
    warn_of(project, task.id, &concerns.notices);
    Ok(())
}

pub fn warn_of(project: &Project, task: TaskId, notices: &[Notice]) {
    for notice in notices {
        project
            .progress
            .warn(&format!("{}: {notice}", task.short()));
    }
}

fn inspect(context: TaskContext, candidate: Candidate, waived: &[Gate]) -> Result<(), Failure> {
    let TaskContext { project, task, .. } = context;
    // Its checks, its scope or its base may no longer be what this clone's user asked for.
    if project.ledger.identity().was_changed_elsewhere(task) {
        let hint = Hint::new(
            "look at it with show, and if you agree",
            Step::On(task.id, Action::Start),
        );
        return Err(Code::Refused
            .because("another clone has edited it")
            .hint(hint)
            .into());
    }
    let gates = project.gates(context.settings, task)?;
    let mut findings = gates.arriving(candidate.from, candidate.commit)?;
    findings.retain(|finding| !waived.contains(&finding.gate));
    if let Some(first) = findings.first() {
        let refusal = Code::Gate
            .because(format!(
                "the gates have {}",
                count(findings.len(), "finding")
            ))
            .evidence(&findings)
            .hint(way_past(task, first.gate));
        return Err(Failure::in_work(refusal, Some(candidate.commit)));
    }

    for change in project
        .repo
        .changes(Some(candidate.from), candidate.commit)?
    {
        let path = change.path.to_string();
        let Some(new) = change.new else {
            continue;
        };
        if new.mode.is_commit() && !can_be_fetched(project, task, &path, new.id)? {
            let refusal = refuse_submodule(task, &path, new.id);
            return Err(Failure::in_work(refusal, Some(candidate.commit)));
        }
    }
    Ok(())
}

fn way_past(task: &Task, gate: Gate) -> Hint {
    let words = if task.can_waive(gate) {
        format!("to accept that, repeat with --allow {gate} --reason TEXT; to send it back")
    } else {
        "no waiver covers that here; to send it back".to_owned()
    };
    Hint::new(words, Step::On(task.id, Action::Resume))
}

/// Whether a remote of the submodule at `path` is known to have `commit`. The copy in the camp may
/// know that, or the one in the user's checkout.
fn can_be_fetched(project: &Project, task: &Task, path: &str, commit: Sha) -> Result<bool> {
    let camp = project.pool.leased(task.id)?.map(|camp| camp.path);
    for top in camp.iter().chain(&project.repo.primary) {
        let submodule = top.join(path);
        if submodule.join(".git").exists()
            && !camp::has_unpublished_commits(&project.repo, &submodule, &[&commit.to_string()])
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn refuse_submodule(task: &Task, path: &str, commit: Sha) -> Refusal {
    let words = format!("push or fetch it in {} first; the camp is at", quoted(path));
    Code::Gate
        .because(format!(
            "{path} points at commit {}, which no remote is known to have",
            commit.short()
        ))
        .hint(Hint::new(words, Step::On(task.id, Action::Path)))
}
