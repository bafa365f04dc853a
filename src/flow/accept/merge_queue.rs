//! The merge queue: who has the turn, and which tasks land in it. `stack` lands them.
//!
//! Every verb and every runner lands through here. One at a time has the turn, and takes along the
//! tasks of those that are waiting for it.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;

use super::{
    conflict_line::Place,
    land::{Camps, LandOptions, Rehearsal},
    parents,
    recording::{self, Arrived, Host},
    stack::Turn,
    tickets,
};
use crate::{
    camp::Salvage,
    flow::{
        examine::Failure,
        facts::checkout,
        project::{Held, Project},
    },
    process::{self, Lock},
    refusal::Refusal,
    task::{Branch, Notice, Sha, Task, TaskId},
};

pub(super) struct Entry<'a> {
    pub task: Task,
    /// None for a guest, which another process holds.
    pub held: Option<&'a Held<'a>>,
    pub head: Sha,
    /// The commits to take, where that is not the whole task.
    pub only: Vec<Sha>,
    /// What the receipt is to say of how it came into the queue.
    pub notice: Option<Notice>,
    pub options: LandOptions,
    /// Its runner's place in the line of those that collide.
    pub place: Option<&'a Place>,
}

impl Entry<'_> {
    pub fn is_guest(&self) -> bool {
        self.held.is_none()
    }
}

#[derive(Default)]
pub(super) struct Report {
    pub failures: Vec<(TaskId, Failure)>,
    pub rehearsals: Vec<Rehearsal>,
    pub salvages: Vec<Salvage>,
    /// Where a dry run would have brought each base. Its next batch builds on that.
    pub rehearsed_tips: HashMap<Branch, Sha>,
}

impl Report {
    /// For a fault that lies with none of them. A guest will meet it in its own turn.
    pub fn refuse_all(&mut self, entries: &[&Entry], error: &anyhow::Error) {
        let refusal = Refusal::of(error);
        for entry in entries.iter().filter(|entry| !entry.is_guest()) {
            self.failures.push((entry.task.id, refusal.clone().into()));
        }
    }
}

/// Lands `entries` in their order. What is wrong with one task or one base stops no other.
pub(super) fn run(
    project: &Project,
    entries: &[Entry],
    camps: Camps,
    report: &mut Report,
) -> Result<()> {
    let mut queue = Queue {
        project,
        camps,
        remaining: entries.iter().collect(),
        is_alone: entries
            .iter()
            .any(|entry| entry.options.dry_run || entry.task.has_outside_owner()),
        began: project.now(),
        report,
    };
    while !queue.remaining.is_empty() {
        if let Some(_turn) = queue.await_turn()? {
            queue.land_on_one_base()?;
        }
    }
    Ok(())
}

struct Queue<'a> {
    project: &'a Project,
    camps: Camps,
    remaining: Vec<&'a Entry<'a>>,
    /// It joins no other landing, and takes no guest.
    is_alone: bool,
    began: Timestamp,
    report: &'a mut Report,
}

impl<'a> Queue<'a> {
    /// None if another landing has dealt with all its tasks meanwhile.
    fn await_turn(&mut self) -> Result<Option<Lock>> {
        let project = self.project;
        if let Some(turn) = tickets::try_for_turn(project)? {
            checkout::mend(project)?;
            return Ok(Some(turn));
        }
        let to_offer = if self.is_alone {
            &[]
        } else {
            &self.remaining[..]
        };
        let waited = tickets::await_turn(project, to_offer, self.remaining.len());
        if matches!(waited.turn, Ok(Some(_))) {
            // The landing before this one may have been killed while this one waited.
            checkout::mend(project)?;
        }
        if !self.is_alone {
            self.record_landings_by_others(&waited.dealt_with)?;
        }
        if self.remaining.is_empty() {
            return Ok(None);
        }
        waited.turn
    }

    fn record_landings_by_others(&mut self, dealt_with: &[TaskId]) -> Result<()> {
        let mut all_arrived = Vec::new();
        for entry in std::mem::take(&mut self.remaining) {
            let Some(held) = entry.held else { continue };
            let host = if dealt_with.contains(&held.id()) {
                Host::HasFinished
            } else {
                Host::MayHaveBeenKilled
            };
            match Arrived::as_a_guest(held, entry.options.adjustments.attendance, host)? {
                Some(arrived) => all_arrived.push(arrived),
                None => {
                    // One that was sent away would only spoil the next batch too.
                    self.is_alone |= host == Host::HasFinished;
                    self.remaining.push(entry);
                }
            }
        }
        let salvages = recording::record(self.project, &all_arrived, self.camps)?;
        self.report.salvages.extend(salvages);
        Ok(())
    }

    /// Nothing lands on a task's branch. A dry run goes on as if that task had landed, if it would.
    fn branch_to_move(&self, target: Branch, options: &LandOptions) -> Result<Branch> {
        let Some(parent) = TaskId::of_branch(&target) else {
            return Ok(target);
        };
        let would_have_landed = self.report.rehearsals.iter().any(|it| it.id == parent);
        if options.dry_run && would_have_landed {
            return self.project.below_the_stack(&target);
        }
        Err(parents::refuse_before(parent).into())
    }

    /// Lands the first of the remaining tasks, and every other that has the same target.
    fn land_on_one_base(&mut self) -> Result<()> {
        let project = self.project;
        let host = self.remaining.remove(0);
        let base = match project.target_of(&host.task) {
            Ok(base) => base,
            Err(error) => {
                self.report.refuse_all(&[host], &error);
                return Ok(());
            }
        };
        let mut group = vec![host];
        group.extend(self.remaining.extract_if(.., |entry| {
            let target = project.target_of(&entry.task);
            target.is_ok_and(|target| target == base)
        }));
        let base = match self.branch_to_move(base, &host.options) {
            Ok(base) => base,
            Err(error) => {
                self.report.refuse_all(&group, &error);
                return Ok(());
            }
        };
        let settings = match project.settings_on(Some(&base)) {
            Ok(settings) => settings,
            Err(error) => {
                self.report.refuse_all(&group, &error);
                return Ok(());
            }
        };

        let mut guests = Vec::new();
        if !self.is_alone {
            guests = tickets::guests(project, &host.task, &base, &settings);
            guests.truncate(process::most_held_at_once().saturating_sub(group.len()));
        }
        let mut group: Vec<&Entry> = group;
        group.extend(&guests);
        let turn = Turn {
            project,
            commit_msg: project.checkout_hook(&base, "commit-msg")?,
            base,
            settings,
            options: &host.options,
            camps: self.camps,
            began: self.began,
        };
        turn.land(group, self.report)
    }
}
