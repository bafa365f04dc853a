//! Lands several tasks on one base for the price of one run of the checks.
//!
//! Each task's result is built on top of the one before, and the top of that stack is checked. If it
//! passes, the base moves there in one step. If it fails, the stack is halved and each half is tried
//! by itself, until the task at fault stands alone.
//!
//! The host's own tasks are at the bottom. A half that has only guests is left to their holders.

use std::collections::VecDeque;

use anyhow::Result;
use jiff::Timestamp;

use super::{
    conflict_line::{self, Arrival, Behind},
    land::{Camps, LandOptions, Rehearsal},
    merge_queue::{Entry, Report},
    post_merge,
    recording::{self, Arrived},
    rivals, tickets,
};
use crate::{
    config::{Check, Settings, Strategy},
    flow::{
        examine::{
            Attendance, Examined, Failure, Remedy, blame,
            candidate::{Builder, Candidate, Fate},
            checking,
            fast_forward::FastForward,
            gating::{self, Gated},
        },
        project::{CheckoutHook, MovedBase, Project, TaskContext},
    },
    git::{Advance, Merge, Repo, StillLocked},
    ledger::Transaction,
    process::{Lock, OrTrace, control::Control},
    refusal::{Code, Hint},
    task::{Action, Branch, Sha, Step, Task, event::Landed},
};

/// How often a landing starts over because someone else has moved the base.
const MOST_RESTARTS: usize = 10;

/// What all the landings of one turn share.
pub(super) struct Turn<'a> {
    pub project: &'a Project,
    pub base: Branch,
    /// Every task is judged by the same settings.
    pub settings: Settings,
    pub commit_msg: Option<CheckoutHook<'a>>,
    /// The host's.
    pub options: &'a LandOptions,
    pub camps: Camps,
    /// When the host came to the merge queue.
    pub began: Timestamp,
}

impl<'a> Turn<'a> {
    pub fn land(self, group: Vec<&'a Entry<'a>>, report: &'a mut Report) -> Result<()> {
        let stacker = Stacker {
            control: self.project.repo.waiter.control(),
            turn: self,
            waiting: VecDeque::from([group]),
            restarts: 0,
            report,
        };
        stacker.run()
    }
}

struct Stacker<'a> {
    turn: Turn<'a>,
    /// This process's, which serves for its guests too.
    control: Control,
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

impl<'a> Stacker<'a> {
    fn run(mut self) -> Result<()> {
        let project = self.turn.project;
        while let Some(group) = self.waiting.pop_front() {
            if group.iter().all(|entry| entry.is_guest()) {
                // Halving has singled it out, so it is most likely the one at fault.
                if group.len() == 1 {
                    self.send_away(&group);
                }
                continue;
            }
            match project.repo.tip(&self.turn.base) {
                Err(error) => self.report.refuse_all(&group, &error),
                Ok(None) => self.refuse_without_base(&group),
                Ok(Some(from)) if self.turn.options.dry_run => self.rehearse(&group, from)?,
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
            Err(failure) if entries.len() == 1 => {
                self.refuse_or_blame_base(entries[0], from, failure)
            }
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
        let unattended = entries
            .iter()
            .filter(|entry| attendance_of(entry) == Attendance::Nobody);
        let moved = MovedBase {
            branch: self.turn.base.clone(),
            from,
            is_squash: self.strategy(self.turn.options) == Strategy::Squash,
            unattended: unattended.map(|entry| entry.task.id).collect(),
        };
        post_merge::note(self.turn.project, moved);
    }

    fn strategy(&self, options: &LandOptions) -> Strategy {
        options.strategy.unwrap_or(self.turn.settings.land.strategy)
    }

    /// A flag beats the configuration, as it does in `git merge`.
    fn fast_forward(&self, options: &LandOptions) -> FastForward {
        let configured = FastForward::configured(&self.turn.project.repo, &self.turn.base);
        match options.strategy {
            Some(_) => configured.allowing_a_merge_commit(),
            None => configured,
        }
    }

    fn start_over(&mut self, entries: Vec<&'a Entry<'a>>) {
        let Turn { project, base, .. } = &self.turn;
        if self.restarts == MOST_RESTARTS {
            let refusal = Code::CheckoutBusy.because(format!("{base} keeps moving"));
            self.report.refuse_all(&entries, &refusal.into());
            return;
        }
        project
            .progress
            .note(&format!("{base} moved meanwhile; starting over"));
        self.restarts += 1;
        self.waiting.push_front(entries);
    }

    fn context_of<'b>(&'b self, entry: &'b Entry) -> TaskContext<'b> {
        TaskContext {
            project: self.turn.project,
            task: &entry.task,
            settings: &self.turn.settings,
            control: entry.held.map_or(&self.control, |held| held.control()),
        }
    }

    fn build(&self, entry: &Entry, onto: Sha, fate: Fate) -> Result<Candidate, Failure> {
        let builder = Builder {
            project: self.turn.project,
            task: &entry.task,
            target: &self.turn.base,
            head: entry.head,
            onto,
            fate,
            fast_forward: self.fast_forward(&entry.options),
            message: entry.options.message.as_deref(),
        };
        let strategy = self.strategy(&entry.options);
        if entry.only.is_empty() {
            builder.build(strategy)
        } else {
            builder.build_part(strategy, &entry.only)
        }
    }

    /// Like `build`, for a landing. A task that lands unattended overtakes none that is resolving a
    /// conflict in the same files, and takes a place in that line if it must wait or resolve one itself.
    fn build_in_line(&self, entry: &Entry, tip: Sha, onto: Sha) -> Result<Candidate, Failure> {
        let project = self.turn.project;
        rivals::refuse_if_beaten(project, &entry.task)?;
        let arrival = Arrival {
            task: entry.task.id,
            head: entry.head,
            base: &self.turn.base,
            tip,
        };
        let take_place = || {
            entry
                .place
                .map_or(Ok(()), |place| place.take(project, arrival))
        };
        let is_unattended_guest = entry.is_guest() && attendance_of(entry) == Attendance::Nobody;
        if (entry.place.is_some() || is_unattended_guest)
            && let Some(ahead) = conflict_line::ahead_of(project, arrival)?
        {
            take_place()?;
            return Err(Failure::Other(Behind(ahead).into()));
        }
        let commit_msg = self.turn.commit_msg.as_ref();
        let built = self.build(entry, onto, Fate::Landing { commit_msg });
        if let Err(Failure::Work(problem)) = &built
            && problem.is_conflict()
        {
            take_place()?;
        }
        built
    }

    /// Builds each task's result on top of the one before. A task that cannot be built, or that
    /// fails a gate, drops out.
    fn stack(&mut self, group: &[&'a Entry<'a>], from: Sha) -> Vec<Stacked<'a>> {
        let mut stack: Vec<Stacked> = Vec::new();
        let mut later = Vec::new();
        let mut onto = from;
        for &entry in group {
            // With no task of its own left in the stack, the host has no reason to check it.
            if entry.is_guest() && stack.is_empty() {
                break;
            }
            // It can land only if its rival does not.
            if stack
                .iter()
                .any(|below| below.entry.task.is_rival_of(entry.task.id))
            {
                later.push(entry);
                continue;
            }
            let candidate = match self.build_in_line(entry, from, onto) {
                Ok(candidate) => candidate,
                // What it collides with may itself not land, so it gets another try afterwards.
                Err(_) if onto != from && !entry.is_guest() => {
                    later.push(entry);
                    continue;
                }
                Err(failure) => {
                    self.refuse(entry, from, failure);
                    continue;
                }
            };
            match gating::pass(
                self.context_of(entry),
                candidate,
                &entry.options.adjustments,
            ) {
                Ok(mut gated) => {
                    gated.add_notices(entry.notice.clone());
                    stack.push(Stacked { entry, gated });
                    if group.len() > 1 {
                        let noted = self.turn.project.repo.note_descent(onto, candidate.commit);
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
        let tasks: Vec<&Task> = entries.map(|entry| &entry.task).collect();
        let Turn {
            project,
            settings,
            options,
            ..
        } = &self.turn;
        checking::wanted(project, settings, &tasks, &options.adjustments)
    }

    /// None if someone else moved the base first.
    fn examine_and_advance(
        &self,
        stack: &[Stacked<'a>],
        from: Sha,
    ) -> Result<Option<Examined>, Failure> {
        let Turn {
            project,
            base,
            options,
            ..
        } = &self.turn;
        let (Some(bottom), Some(top)) = (stack.first(), stack.last()) else {
            return Ok(None);
        };
        let checks = self.checks_for(stack.iter().map(|stacked| stacked.entry));
        if !checks.is_empty() {
            // A busy checkout is refused now, and not after the checks have taken their time.
            project
                .repo
                .clear_to_advance(base, from, top.gated.candidate().commit)?;
        }
        let gated = stack.iter().map(|stacked| stacked.gated.clone()).collect();
        let examined = Examined::check(
            self.context_of(bottom.entry),
            gated,
            &checks,
            &options.adjustments,
        )?;

        // While this is held, no guest's holder withdraws its ticket.
        let mut _tickets_lock = None;
        if top.entry.is_guest() {
            _tickets_lock = Some(Lock::acquire(&project.paths.tickets_lock())?);
        }
        // With the move announced, the next verb can complete a landing that is killed half way.
        project.ledger.write(|tx| {
            for stacked in stack {
                self.announce(tx, stacked, &examined)?;
            }
            Ok(())
        })?;
        if matches!(examined.advance(&project.repo, base)?, Advance::Overtaken) {
            return Ok(None);
        }
        // A holder that finds its ticket still there writes the receipt itself.
        self.release_guests(stack, &examined)
            .or_trace("write the receipts of guests");
        Ok(Some(examined))
    }

    fn announce(&self, tx: &mut Transaction, stacked: &Stacked, examined: &Examined) -> Result<()> {
        let project = self.turn.project;
        let seen = &stacked.entry.task;
        let now = tx.task(seen.id)?;
        let is_as_seen = now.queued.is_none()
            && now.run == seen.run
            && now.messages == seen.messages
            && now.edits_for_the_soldier() == seen.edits_for_the_soldier()
            && project.tip_of(now)? == Some(stacked.entry.head)
            && (!stacked.entry.is_guest() || tickets::is_waiting(project, seen.id));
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
            into: self.turn.base.clone(),
            head: stacked.entry.head,
            only: part_landed(&self.turn.project.repo, stacked.entry, commit)?,
        })
    }

    /// Writes the receipts of the guests that have landed. Their holders record the rest, since only
    /// they can strike the camps.
    fn release_guests(&self, stack: &[Stacked], examined: &Examined) -> Result<()> {
        let project = self.turn.project;
        let entries = stack.iter().map(|stacked| stacked.entry);
        let guests: Vec<&Entry> = entries.filter(|entry| entry.is_guest()).collect();
        if guests.is_empty() {
            return Ok(());
        }
        project.ledger.write(|tx| {
            for guest in &guests {
                tx.receipt(examined.receipt(project, &guest.task)?);
            }
            Ok(())
        })?;
        self.send_away(&guests);
        Ok(())
    }

    fn send_away(&self, entries: &[&Entry]) {
        for entry in entries.iter().filter(|entry| entry.is_guest()) {
            tickets::remove(self.turn.project, entry.task.id);
        }
    }

    fn record(&mut self, stack: &[Stacked<'a>], examined: &Examined) -> Result<()> {
        let project = self.turn.project;
        let mut all_arrived = Vec::new();
        for stacked in stack {
            let Some(held) = stacked.entry.held else {
                continue;
            };
            examined.warn(project, held.id());
            all_arrived.push(Arrived {
                held,
                landed: self.landed(stacked)?,
                checks_passed: examined.runs().len(),
                attendance: attendance_of(stacked.entry),
                receipt: Some(examined.receipt(project, held.task())?),
            });
        }
        let salvages = recording::record(project, &all_arrived, self.turn.camps)?;
        self.report.salvages.extend(salvages);
        Ok(())
    }

    /// A dry run builds and gates the same stack, and then only says what would happen.
    fn rehearse(&mut self, group: &[&'a Entry<'a>], from: Sha) -> Result<()> {
        let mut onto = *self
            .report
            .rehearsed_tips
            .get(&self.turn.base)
            .unwrap_or(&from);
        let mut built: Vec<(&Entry, Candidate)> = Vec::new();
        for &entry in group {
            let id = entry.task.id;
            if let Some((rival, _)) = built.iter().find(|(it, _)| it.task.is_rival_of(id)) {
                self.report
                    .failures
                    .push((id, rivals::refuse(rival.task.id, "would").into()));
                continue;
            }
            match self.rehearse_one(entry, from, onto) {
                Ok(candidate) => {
                    built.push((entry, candidate));
                    onto = candidate.commit;
                }
                Err(failure) => self.report.failures.push((entry.task.id, failure)),
            }
        }
        self.report
            .rehearsed_tips
            .insert(self.turn.base.clone(), onto);
        let checks = self.checks_for(built.iter().map(|(entry, _)| *entry));
        for (entry, candidate) in built {
            let changes = self
                .turn
                .project
                .repo
                .changes(Some(candidate.from), candidate.commit)?;
            self.report.rehearsals.push(Rehearsal {
                id: entry.task.id,
                into: self.turn.base.clone(),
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
        rivals::refuse_if_beaten(self.turn.project, &entry.task)?;
        let candidate = self.build(entry, onto, Fate::Trial)?;
        gating::rehearse(
            self.context_of(entry),
            candidate,
            &self.turn.options.adjustments,
        )?;
        self.turn
            .project
            .repo
            .rehearse_advance(&self.turn.base, from, candidate.commit)?;
        Ok(candidate)
    }

    fn refuse_or_blame_base(&mut self, entry: &Entry, base: Sha, failure: Failure) {
        let adjustments = &entry.options.adjustments;
        let failure = blame::assign(
            self.context_of(entry),
            failure,
            base,
            adjustments,
            self.turn.began,
        );
        if matches!(&failure, Failure::Work(problem) if problem.remedy == Remedy::Base) {
            // On a red base nearly every batch fails, and one try for each task costs less than halving.
            for group in &self.waiting {
                self.send_away(group);
            }
        }
        self.refuse(entry, base, failure);
    }

    /// A guest's holder finds the failure again in its own turn, and can then act on it.
    fn refuse(&mut self, entry: &Entry, base: Sha, mut failure: Failure) {
        if entry.is_guest() {
            return self.send_away(&[entry]);
        }
        let id = entry.task.id;
        if let Failure::Work(problem) = &failure
            && let Err(error) = self
                .turn
                .project
                .record(id, problem.as_checked(entry.head, base))
        {
            failure = error.into();
        }
        self.report.failures.push((id, failure));
    }

    fn refuse_without_base(&mut self, group: &[&Entry]) {
        let Turn { project, base, .. } = &self.turn;
        for entry in group {
            let make_it = project.step_to_make(base, &entry.task);
            let refusal = Code::NotFound
                .because(format!("there is no local branch {base}"))
                .hint(Hint::new("make it where the work should land", make_it));
            self.report.refuse_all(&[entry], &refusal.into());
        }
    }
}

fn attendance_of(entry: &Entry) -> Attendance {
    entry.options.adjustments.attendance
}

/// The commits of the task that have landed once the base is at `commit`. It is empty if that is all
/// of the task.
fn part_landed(repo: &Repo, entry: &Entry, commit: Sha) -> Result<Vec<Sha>> {
    if entry.only.is_empty() {
        return Ok(Vec::new());
    }
    let task = &entry.task;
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
