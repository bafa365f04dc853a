//! The merge queue. It lands several tasks for the price of one run of the checks.
//!
//! Each task's result is built on top of the one before, and the top of that stack is checked. If it
//! passes, the base moves there in one step. If it fails, the stack is halved and each half is tried
//! by itself, until the task at fault stands alone.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;

use super::{
    land::{Camps, LandOptions, Rehearsal},
    post_merge, unattended,
};
use crate::{
    camp::Salvage,
    config::{Check, Settings, Strategy},
    flow::{
        camps::strike::{self, Freed},
        examine::{
            Attendance, Examined, Failure,
            candidate::{Builder, Candidate, Fate},
            checking,
            fast_forward::FastForward,
            gating::{self, Gated},
        },
        facts::checkout,
        project::{CheckoutHook, Held, MovedBase, Project, TaskContext},
    },
    git::{Advance, Merge, Repo, StillLocked},
    ledger::Transaction,
    process::{Lock, OrTrace, Tenure, Wanted},
    refusal::{Code, Hint, Refusal},
    task::{Action, Branch, Notice, Sha, Step, Task, TaskId, event::Landed},
    text::count,
};

/// How often a landing starts over because someone else has moved the base.
const MOST_RESTARTS: usize = 10;

pub(super) struct Entry<'a> {
    pub held: &'a Held<'a>,
    pub head: Sha,
    /// The commits to take, where that is not the whole task.
    pub only: Vec<Sha>,
    /// What the receipt is to say of how it came into the queue.
    pub notice: Option<Notice>,
}

#[derive(Default)]
pub(super) struct Report {
    pub failures: Vec<(TaskId, Failure)>,
    pub rehearsals: Vec<Rehearsal>,
    pub salvages: Vec<Salvage>,
    /// Where a dry run would have brought each base. Its next batch builds on that.
    rehearsed_tips: HashMap<Branch, Sha>,
}

impl Report {
    /// For a fault that lies with none of them.
    fn refuse_all(&mut self, entries: &[&Entry], error: &anyhow::Error) {
        let refusal = Refusal::of(error);
        for entry in entries {
            self.failures
                .push((entry.held.id(), refusal.clone().into()));
        }
    }
}

/// Lands `entries` in their order. What is wrong with one task or one base stops no other.
pub(super) fn run(
    project: &Project,
    entries: &[Entry],
    options: &LandOptions,
    camps: Camps,
    report: &mut Report,
) -> Result<()> {
    let mut remaining: Vec<&Entry> = entries.iter().collect();
    while let Some(first) = remaining.first().copied() {
        let _turn = await_turn(first.held)?;
        // The landing before this one may have been killed while this one waited.
        checkout::mend(project)?;
        let base = match project.target_of(first.held.task()) {
            Ok(base) => base,
            Err(error) => {
                report.refuse_all(&[remaining.remove(0)], &error);
                continue;
            }
        };
        let group = take_bound_for(project, &base, &mut remaining);
        let settings = match project.settings_on(Some(&base)) {
            Ok(settings) => settings,
            Err(error) => {
                report.refuse_all(&group, &error);
                continue;
            }
        };
        let queue = Queue {
            project,
            settings,
            commit_msg: project.checkout_hook(&base, "commit-msg")?,
            base,
            options,
            camps,
            waiting: VecDeque::from([group]),
            restarts: 0,
            report,
        };
        queue.run()?;
    }
    Ok(())
}

/// The move of a base is safe without this lock. It only keeps two landings from wasting each
/// other's checks.
fn await_turn(held: &Held) -> Result<Lock> {
    held.project.repo.waiter.acquire(Wanted {
        path: &held.project.paths.landing_lock(),
        what: "another landing",
        tenure: Tenure::Long,
    })
}

/// Takes the first of `remaining`, whose target is `base`, and every other with that target.
fn take_bound_for<'a>(
    project: &Project,
    base: &Branch,
    remaining: &mut Vec<&'a Entry<'a>>,
) -> Vec<&'a Entry<'a>> {
    let mut group = vec![remaining.remove(0)];
    group.extend(remaining.extract_if(.., |entry| {
        let target = project.target_of(entry.held.task());
        target.is_ok_and(|target| target == *base)
    }));
    group
}

/// The landings on one base.
struct Queue<'a> {
    project: &'a Project,
    base: Branch,
    settings: Settings,
    commit_msg: Option<CheckoutHook<'a>>,
    options: &'a LandOptions,
    camps: Camps,
    /// Each group is tried as one stack.
    waiting: VecDeque<Vec<&'a Entry<'a>>>,
    restarts: usize,
    report: &'a mut Report,
}

/// A task's place in a stack.
struct Stacked<'a> {
    entry: &'a Entry<'a>,
    gated: Gated,
}

impl<'a> Queue<'a> {
    fn run(mut self) -> Result<()> {
        while let Some(group) = self.waiting.pop_front() {
            match self.project.repo.tip(&self.base) {
                Err(error) => self.report.refuse_all(&group, &error),
                Ok(None) => self.refuse_without_base(&group),
                Ok(Some(from)) if self.options.dry_run => self.rehearse(&group, from)?,
                Ok(Some(from)) => self.land_group(&group, from)?,
            }
        }
        Ok(())
    }

    fn land_group(&mut self, group: &[&'a Entry<'a>], from: Sha) -> Result<()> {
        let stack = self.stack(group, from);
        let mut entries: Vec<&Entry> = stack.iter().map(|stacked| stacked.entry).collect();
        if entries.is_empty() {
            return Ok(());
        }
        match self.examine_and_advance(&stack, from) {
            Ok(Some(examined)) => {
                self.note_move(&entries, from);
                self.record(&stack, &examined)?;
            }
            Ok(None) => self.start_over(entries),
            Err(Failure::Stopped(stopped)) => return Err(stopped.into()),
            // Each half would run the checks, and then wait for the same lock.
            Err(Failure::Other(error)) if error.is::<StillLocked>() => {
                self.report.refuse_all(&entries, &error);
            }
            Err(failure) if entries.len() == 1 => self.refuse(entries[0], from, failure),
            Err(_) => {
                // The failure will come again, and be reported, once its task stands alone.
                let second_half = entries.split_off(entries.len() / 2);
                self.waiting.push_front(second_half);
                self.waiting.push_front(entries);
            }
        }
        Ok(())
    }

    fn note_move(&self, entries: &[&Entry], from: Sha) {
        let unattended = match self.options.adjustments.attendance {
            Attendance::Nobody => entries.iter().map(|entry| entry.held.id()).collect(),
            Attendance::Commander => Vec::new(),
        };
        let moved = MovedBase {
            branch: self.base.clone(),
            from,
            is_squash: self.strategy() == Strategy::Squash,
            unattended,
        };
        post_merge::note(self.project, moved);
    }

    fn strategy(&self) -> Strategy {
        self.options.strategy.unwrap_or(self.settings.land.strategy)
    }

    /// A flag beats the configuration, as it does in `git merge`.
    fn fast_forward(&self) -> FastForward {
        let configured = FastForward::configured(&self.project.repo, &self.base);
        match self.options.strategy {
            Some(_) => configured.allowing_a_merge_commit(),
            None => configured,
        }
    }

    fn start_over(&mut self, entries: Vec<&'a Entry<'a>>) {
        if self.restarts == MOST_RESTARTS {
            let refusal = Code::CheckoutBusy.because(format!("{} keeps moving", self.base));
            self.report.refuse_all(&entries, &refusal.into());
            return;
        }
        self.project
            .progress
            .note(&format!("{} moved meanwhile; starting over", self.base));
        self.restarts += 1;
        self.waiting.push_front(entries);
    }

    /// Every task of one landing is judged by the same settings.
    fn context_of<'b>(&'b self, entry: &'b Entry) -> TaskContext<'b> {
        TaskContext {
            project: self.project,
            task: entry.held.task(),
            settings: &self.settings,
            control: entry.held.control(),
        }
    }

    fn build(&self, entry: &Entry, onto: Sha, fate: Fate) -> Result<Candidate, Failure> {
        let builder = Builder {
            project: self.project,
            task: entry.held.task(),
            target: &self.base,
            head: entry.head,
            onto,
            fate,
            fast_forward: self.fast_forward(),
            message: self.options.message.as_deref(),
        };
        let strategy = self.strategy();
        if entry.only.is_empty() {
            builder.build(strategy)
        } else {
            builder.build_part(strategy, &entry.only)
        }
    }

    /// Builds each task's result on top of the one before. A task that cannot be built, or that
    /// fails a gate, drops out.
    fn stack(&mut self, group: &[&'a Entry<'a>], from: Sha) -> Vec<Stacked<'a>> {
        let mut stack = Vec::new();
        let mut later = Vec::new();
        let mut onto = from;
        for &entry in group {
            let commit_msg = self.commit_msg.as_ref();
            let candidate = match self.build(entry, onto, Fate::Landing { commit_msg }) {
                Ok(candidate) => candidate,
                // What it collides with may itself not land, so it gets another try afterwards.
                Err(_) if onto != from => {
                    later.push(entry);
                    continue;
                }
                Err(failure) => {
                    self.refuse(entry, from, failure);
                    continue;
                }
            };
            match gating::pass(self.context_of(entry), candidate, &self.options.adjustments) {
                Ok(mut gated) => {
                    gated.add_notices(entry.notice.clone());
                    stack.push(Stacked { entry, gated });
                    if group.len() > 1 {
                        let noted = self.project.repo.note_descent(onto, candidate.commit);
                        noted.or_trace("remember the stack");
                    }
                    onto = candidate.commit;
                }
                Err(failure) => self.refuse(entry, from, failure),
            }
        }
        if !later.is_empty() {
            self.waiting.push_back(later);
        }
        stack
    }

    fn checks_for(&self, entries: impl Iterator<Item = &'a Entry<'a>>) -> Vec<Check> {
        let tasks: Vec<&Task> = entries.map(|entry| entry.held.task()).collect();
        checking::wanted(
            self.project,
            &self.settings,
            &tasks,
            &self.options.adjustments,
        )
    }

    /// None if someone else moved the base first.
    fn examine_and_advance(
        &self,
        stack: &[Stacked<'a>],
        from: Sha,
    ) -> Result<Option<Examined>, Failure> {
        let project = self.project;
        let (Some(bottom), Some(top)) = (stack.first(), stack.last()) else {
            return Ok(None);
        };
        let checks = self.checks_for(stack.iter().map(|stacked| stacked.entry));
        if !checks.is_empty() {
            // A busy checkout is refused now, and not after the checks have taken their time.
            project
                .repo
                .clear_to_advance(&self.base, from, top.gated.candidate().commit)?;
        }
        let gated = stack.iter().map(|stacked| stacked.gated.clone()).collect();
        let examined = Examined::check(
            self.context_of(bottom.entry),
            gated,
            &checks,
            &self.options.adjustments,
        )?;

        // With the move announced, the next verb can complete a landing that is killed half way.
        project.ledger.write(|tx| {
            for stacked in stack {
                self.announce(tx, stacked, &examined)?;
            }
            Ok(())
        })?;
        match examined.advance(&project.repo, &self.base)? {
            Advance::Moved => Ok(Some(examined)),
            Advance::Overtaken => Ok(None),
        }
    }

    fn announce(&self, tx: &mut Transaction, stacked: &Stacked, examined: &Examined) -> Result<()> {
        let seen = stacked.entry.held.task();
        let now = tx.task(seen.id)?;
        let is_as_seen = now.queued.is_none()
            && now.run == seen.run
            && now.messages == seen.messages
            && self.project.tip_of(now)? == Some(stacked.entry.head);
        if !is_as_seen {
            return Err(Code::WrongState
                .because("it changed while it was being checked")
                .hint(Step::On(seen.id, Action::Show))
                .into());
        }
        tx.append(seen.id, examined.as_checked(seen.id)?)?;
        tx.append(
            seen.id,
            examined.as_landing(seen.id, self.landed(stacked)?)?,
        )?;
        Ok(())
    }

    fn landed(&self, stacked: &Stacked) -> Result<Landed> {
        let commit = stacked.gated.candidate().commit;
        Ok(Landed {
            commit,
            into: self.base.clone(),
            head: stacked.entry.head,
            only: part_landed(&self.project.repo, stacked.entry, commit)?,
        })
    }

    /// Frees the camps first, so that one write holds the landings, the receipts and the strikes.
    fn record(&mut self, stack: &[Stacked], examined: &Examined) -> Result<()> {
        let project = self.project;
        examined.warn(project);
        let how_checked = match examined.runs().len() {
            0 => "unchecked".to_owned(),
            passed => format!("{} passed", count(passed, "check")),
        };
        let mut landings = Vec::new();
        for stacked in stack {
            let held = stacked.entry.held;
            let landed = self.landed(stacked)?;
            project.progress.note(&format!(
                "landed {} on {} as {}, {how_checked}",
                held.id().short(),
                self.base,
                landed.commit.short()
            ));
            landings.push((held, landed));
        }
        let all_freed = match self.camps {
            Camps::Strike => strike::free_landed(project, &landings),
            Camps::Keep => Vec::new(),
        };
        match self.write_landings(&landings, examined, &all_freed) {
            Ok(()) => {
                let tidied = all_freed.into_iter().map(|freed| freed.tidy(project));
                self.report.salvages.extend(tidied);
            }
            Err(error) if all_freed.is_empty() => return Err(error),
            // One branch that cannot be deleted fails the whole write.
            Err(_) => {
                self.write_landings(&landings, examined, &[])?;
                for result in strike::record_one_by_one(project, all_freed) {
                    match result {
                        Ok(salvage) => self.report.salvages.push(salvage),
                        Err(error) => project.progress.warn(&Refusal::of(&error).in_full()),
                    }
                }
            }
        }
        if self.options.adjustments.attendance == Attendance::Nobody {
            for (held, _) in &landings {
                unattended::remember(project, held.id()).or_trace("note a landing for the inbox");
            }
        }
        Ok(())
    }

    fn write_landings(
        &self,
        landings: &[(&Held, Landed)],
        examined: &Examined,
        all_freed: &[Freed],
    ) -> Result<()> {
        self.project.ledger.write(|tx| {
            for (held, landed) in landings {
                let task = held.task();
                tx.receipt(examined.receipt(self.project, task)?);
                // A `sync` may have brought in another clone's record of the same landing.
                if !tx.task(task.id)?.is_wholly_landed() {
                    tx.append(task.id, landed.clone())?;
                    if examined.runs().is_empty() {
                        tx.append(task.id, Notice::unchecked())?;
                    }
                }
            }
            for freed in all_freed {
                freed.record(tx)?;
            }
            Ok(())
        })
    }

    /// A dry run builds and gates the same stack, and then only says what would happen.
    fn rehearse(&mut self, group: &[&'a Entry<'a>], from: Sha) -> Result<()> {
        let mut onto = *self.report.rehearsed_tips.get(&self.base).unwrap_or(&from);
        let mut built = Vec::new();
        for &entry in group {
            match self.rehearse_one(entry, from, onto) {
                Ok(candidate) => {
                    built.push((entry, candidate));
                    onto = candidate.commit;
                }
                Err(failure) => self.report.failures.push((entry.held.id(), failure)),
            }
        }
        self.report.rehearsed_tips.insert(self.base.clone(), onto);
        let checks = self.checks_for(built.iter().map(|(entry, _)| *entry));
        for (entry, candidate) in built {
            let changes = self
                .project
                .repo
                .changes(Some(candidate.from), candidate.commit)?;
            self.report.rehearsals.push(Rehearsal {
                id: entry.held.id(),
                into: self.base.clone(),
                pull_request: None,
                files: changes
                    .iter()
                    .map(|change| change.path.to_string())
                    .collect(),
                checks: checks.iter().map(Check::name).collect(),
            });
        }
        Ok(())
    }

    fn rehearse_one(&self, entry: &Entry, from: Sha, onto: Sha) -> Result<Candidate, Failure> {
        let candidate = self.build(entry, onto, Fate::Trial)?;
        gating::rehearse(self.context_of(entry), candidate, &self.options.adjustments)?;
        self.project
            .repo
            .rehearse_advance(&self.base, from, candidate.commit)?;
        Ok(candidate)
    }

    fn refuse(&mut self, entry: &Entry, base: Sha, mut failure: Failure) {
        let id = entry.held.id();
        if let Failure::Work(problem) = &failure
            && let Err(error) = self
                .project
                .record(id, problem.as_checked(entry.head, base))
        {
            failure = error.into();
        }
        self.report.failures.push((id, failure));
    }

    fn refuse_without_base(&mut self, group: &[&Entry]) {
        for entry in group {
            let task = entry.held.task();
            let make_it = self.project.step_to_make(&self.base, task);
            let refusal = Code::NotFound
                .because(format!("there is no local branch {}", self.base))
                .hint(Hint::new("make it where the work should land", make_it));
            self.report.failures.push((task.id, refusal.into()));
        }
    }
}

/// The commits of the task that have landed once the base is at `commit`. It is empty if that is all
/// of the task.
fn part_landed(repo: &Repo, entry: &Entry, commit: Sha) -> Result<Vec<Sha>> {
    if entry.only.is_empty() {
        return Ok(Vec::new());
    }
    let task = entry.held.task();
    let mut part = Vec::new();
    if let Some(earlier) = &task.landed {
        part.extend(&earlier.only);
    }
    part.extend(&entry.only);
    // Even all of its own commits are not the whole where a merge on its branch holds changes too.
    if task.commits().iter().all(|id| part.contains(id))
        && let Merge::Clean(with_the_rest) = repo.merge(commit, entry.head)?
        && with_the_rest == repo.tree_of(commit)?
    {
        return Ok(Vec::new());
    }
    Ok(part)
}
