//! Records landings whose base has moved, and strikes their camps.

use anyhow::Result;

use super::{holds, land::Camps, unattended};
use crate::{
    camp::Salvage,
    flow::{
        camps::strike::{self, Freed},
        examine::{Attendance, gating},
        facts::reconcile,
        project::{Held, Project},
    },
    ledger::Receipt,
    process::OrTrace,
    refusal::Refusal,
    task::{Notice, event::Landed},
    text::count,
};

/// A task whose work has just reached its base.
pub(super) struct Arrived<'a> {
    pub held: &'a Held<'a>,
    pub landed: Landed,
    pub checks_passed: usize,
    pub attendance: Attendance,
    /// None where it has been written already.
    pub receipt: Option<Receipt>,
}

/// Whether the landing that took a task in as its guest lived to write the receipt.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Host {
    HasFinished,
    MayHaveBeenKilled,
}

impl<'a> Arrived<'a> {
    /// None unless another process has landed the task while its holder waited.
    pub fn as_a_guest(
        held: &'a Held<'a>,
        attendance: Attendance,
        host: Host,
    ) -> Result<Option<Self>> {
        let project = held.project;
        let task = project.task(held.id())?;
        let (Some(landing), Some(checked)) = (task.landing.clone(), task.checked.clone()) else {
            return Ok(None);
        };
        match project.repo.tip(&landing.landed.into)? {
            Some(tip) if project.repo.contains(tip, landing.to)? => {}
            _ => return Ok(None),
        }
        if host == Host::MayHaveBeenKilled {
            reconcile::complete_landing(held)?;
        }
        gating::warn_of(project, task.id, &checked.notices);
        Ok(Some(Self {
            held,
            landed: landing.landed,
            checks_passed: checked.checks.len(),
            attendance,
            receipt: None,
        }))
    }
}

/// Frees the camps first, so that one write holds the landings, the receipts and the strikes.
/// Returns the work that was put aside.
pub(super) fn record(project: &Project, all: &[Arrived], camps: Camps) -> Result<Vec<Salvage>> {
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let mut landings = Vec::new();
    for arrived in all {
        tell_of(project, arrived);
        landings.push((arrived.held, arrived.landed.clone()));
    }
    let all_freed = match camps {
        Camps::Strike => strike::free_landed(project, &landings),
        Camps::Keep => Vec::new(),
    };

    let mut salvages = Vec::new();
    match write(project, all, &all_freed) {
        Ok(()) => salvages.extend(all_freed.into_iter().map(|freed| freed.tidy(project))),
        Err(error) if all_freed.is_empty() => return Err(error),
        // One branch that cannot be deleted fails the whole write.
        Err(_) => {
            write(project, all, &[])?;
            for result in strike::record_one_by_one(project, all_freed) {
                match result {
                    Ok(salvage) => salvages.push(salvage),
                    Err(error) => project.progress.warn(&Refusal::of(&error).in_full()),
                }
            }
        }
    }
    for arrived in all.iter().filter(|it| it.attendance == Attendance::Nobody) {
        unattended::remember(project, arrived.held.id()).or_trace("note a landing for the inbox");
    }
    Ok(salvages)
}

fn tell_of(project: &Project, arrived: &Arrived) {
    let how_checked = match arrived.checks_passed {
        0 => "unchecked".to_owned(),
        passed => format!("{} passed", count(passed, "check")),
    };
    project.progress.note(&format!(
        "landed {} on {} as {}, {how_checked}",
        arrived.held.id().short(),
        arrived.landed.into,
        arrived.landed.commit.short()
    ));
}

fn write(project: &Project, all: &[Arrived], all_freed: &[Freed]) -> Result<()> {
    project.ledger.write(|tx| {
        for arrived in all {
            let id = arrived.held.id();
            if let Some(receipt) = &arrived.receipt {
                tx.receipt(receipt.clone());
            }
            // A `sync` may have brought in another clone's record of the same landing.
            if !tx.task(id)?.is_wholly_landed() {
                tx.append(id, arrived.landed.clone())?;
                if arrived.checks_passed == 0 {
                    tx.append(id, Notice::unchecked())?;
                }
            }
        }
        for freed in all_freed {
            freed.record(tx)?;
        }
        // In the same write, so that no `wait` finds them all settled in between.
        let open = tx.open_tasks()?;
        holds::release_due(project, tx, &open)?;
        Ok(())
    })
}
