//! Moves the base to a result that has passed the gates and checks. Several tasks land as a queue.

use std::collections::VecDeque;

use anyhow::Result;

use super::{
    Batch, Project,
    candidate::{self, Builder, Candidate},
    follow,
    runners::Cut,
    strike,
    verify::{self, Terms, Tested},
};
use crate::{
    config::{Check, Settings, Strategy, Via},
    git::{Advance, Merge},
    ledger::Receipt,
    process::{
        Lock,
        bell::{self, Ring},
    },
    task::{
        Branch, Code, Refusal, Sha, Status, Task, TaskId,
        event::{Checked, Landed, Landing},
        text::{count, quoted},
    },
};

const MOST_RESTARTS: usize = 10;

#[derive(Clone, Default)]
pub struct Options {
    pub strategy: Option<Strategy>,
    pub commits: Vec<String>,
    pub dry_run: bool,
    pub terms: Terms,
    /// Merge a pull request on which the forge reports no checks.
    pub without_ci: bool,
    /// The caller is a lane, which has its own rules and does its own striking.
    pub for_lane: bool,
}

struct Entry {
    task: Task,
    head: Sha,
    /// The commits to take, where that is not the whole task.
    only: Vec<Sha>,
}

type Stack<'a> = Vec<(&'a Entry, Candidate)>;

pub fn land(project: &Project, ids: &[TaskId], options: &Options) -> Result<Batch> {
    let mut batch = Batch::of(ids.iter().copied());
    // In one order, so that two landings cannot each hold what the other wants.
    let mut sorted = ids.to_vec();
    sorted.sort();
    let mut held: Vec<(Task, Lock)> =
        sorted.into_iter().filter_map(|id| batch.attempt(project.hold(id, "land"))).collect();
    held.sort_by_key(|(task, _)| ids.iter().position(|id| *id == task.id));

    let mut entries = Vec::new();
    for (task, _) in &held {
        let is_ready = matches!(task.status, Status::Done | Status::Shipped) || !options.commits.is_empty();
        let entry = match () {
            () if task.is_wholly_landed() => strike_landed(project, task, options).map(|()| None),
            () if !task.is_open() || task.is_active() || !is_ready => Err(task.cannot("land").into()),
            () if task.status == Status::Shipped && options.commits.is_empty() => {
                follow::merge(project, task, options.strategy, options.without_ci, options.dry_run).map(|()| None)
            }
            () => admit(project, task, options).map(Some).map_err(|error| verify::cannot("land", task, error)),
        };
        entries.extend(batch.attempt(entry).flatten());
    }
    batch.refusals.extend(land_entries(project, &entries, options)?);
    Ok(batch)
}

/// For a runner, which holds its task and has just found proof.
pub fn land_own(project: &Project, task: &Task) -> Result<()> {
    let options = Options::default();
    let refusal = land_entries(project, &[admit(project, task, &options)?], &options)?.pop();
    refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
}

fn admit(project: &Project, task: &Task, options: &Options) -> Result<Entry> {
    if task.order.lane.is_some() && !options.for_lane {
        return Err(Code::Refused.because("it is a lane").hint(format!("git vx lane accept {}", task.id)).into());
    }
    if project.settings(task)?.land.via == Via::Pr {
        return Err(Code::Refused
            .because("this repository lands through pull requests")
            .hint(format!("git vx ship {}", task.id))
            .into());
    }
    let (head, only) = match project.tip_of(task)?.filter(|_| !options.commits.is_empty()) {
        Some(tip) => (tip, candidate::chosen(project, task, tip, &options.commits)?),
        None => (verify::judged_head(project, task)?, Vec::new()),
    };
    if !options.dry_run {
        verify::waive(project, task, head, &options.terms)?;
    }
    Ok(Entry { task: project.task(task.id)?, head, only })
}

fn land_entries(project: &Project, entries: &[Entry], options: &Options) -> Result<Vec<Refusal>> {
    let mut bases: Vec<&Branch> = entries.iter().map(|entry| &entry.task.order.base).collect();
    bases.sort();
    bases.dedup();
    let mut refusals = Vec::new();
    for base in bases {
        // The move is safe without this. It keeps two landings from wasting each other's checks.
        let _turn = await_turn(project)?;
        let mut group: Vec<&Entry> = entries.iter().filter(|entry| entry.task.order.base == *base).collect();
        if let Some(tip) = project.repo.tip(base)?.filter(|_| group.len() > 1) {
            // A task that has merged another goes after it.
            let holds = |entry: &&Entry| {
                project
                    .repo
                    .range(entry.head, &[tip])
                    .unwrap_or_default()
                    .iter()
                    .filter(|commit| entries.iter().any(|other| other.head == commit.id))
                    .count()
            };
            group.sort_by_cached_key(holds);
        }
        let waiting = VecDeque::from([group]);
        let settings = project.settings_on(Some(base))?;
        Queue { project, base, settings, options, waiting, refusals: &mut refusals, restarts: 0 }.run()?;
    }
    Ok(refusals)
}

/// A runner must still hear `stop` while it waits.
fn await_turn(project: &Project) -> Result<Lock> {
    loop {
        if let Some(lock) = Lock::try_acquire(&project.local("land.lock"))? {
            return Ok(lock);
        }
        project.progress.step("waiting for another landing");
        heed(bell::sleep(std::time::Duration::from_millis(50)))?;
    }
}

fn heed(ring: Option<Ring>) -> Result<(), Cut> {
    ring.filter(|ring| *ring != Ring::Wake).map_or(Ok(()), |ring| Err(Cut(ring)))
}

struct Queue<'a> {
    project: &'a Project,
    base: &'a Branch,
    settings: Settings,
    options: &'a Options,
    waiting: VecDeque<Vec<&'a Entry>>,
    refusals: &'a mut Vec<Refusal>,
    restarts: usize,
}

impl<'a> Queue<'a> {
    fn run(mut self) -> Result<()> {
        while let Some(group) = self.waiting.pop_front() {
            let missing = || {
                Code::NotFound
                    .because(format!("there is no local branch {}", self.base))
                    .hint(format!("make it where the work should land: git branch {} HEAD", quoted(self.base.as_str())))
            };
            let from = self.project.repo.tip(self.base)?.ok_or_else(missing)?;
            let stack = self.stack(&group, from)?;
            let Some(&(_, top)) = stack.last() else { continue };
            let group = || stack.iter().map(|(entry, _)| *entry).collect::<Vec<_>>();
            let mut tested = Tested::default();
            match self.try_stack(&stack, from, top.commit, &mut tested) {
                Ok(Advance::Moved) if self.options.dry_run => {}
                Ok(Advance::Moved) => self.record(&stack, top.commit, &tested)?,
                Ok(Advance::Overtaken) if self.restarts < MOST_RESTARTS => {
                    self.project.progress.note(&format!("{} moved meanwhile; starting over", self.base));
                    self.restarts += 1;
                    self.waiting.push_front(group());
                }
                Ok(Advance::Overtaken) => {
                    return Err(Code::CheckoutBusy.because(format!("{} keeps moving", self.base)).into());
                }
                Err(error) if stack.len() == 1 || error.is::<Cut>() => {
                    self.refuse(stack[0].0, from, Some(top.commit), tested, error)?
                }
                Err(_) => {
                    let mut first = group();
                    self.waiting.push_front(first.split_off(first.len() / 2));
                    self.waiting.push_front(first);
                }
            }
        }
        Ok(())
    }

    /// Builds each task's result on top of the one before. Those that cannot be built, or fail a gate, drop out.
    fn stack(&mut self, group: &[&'a Entry], from: Sha) -> Result<Stack<'a>> {
        let (project, options) = (self.project, self.options);
        let (mut stack, mut later): (Stack, _) = (Vec::new(), Vec::new());
        for entry in group {
            let Entry { task, head, only } = entry;
            let onto = stack.last().map_or(from, |(_, below)| below.commit);
            let builder = Builder { project, task, head: *head, onto, to_keep: !options.dry_run };
            let gate = |built| {
                verify::gates(project, task, &self.settings, *head, built, &options.terms.allow).map(|()| built)
            };
            match builder.build(options.strategy.unwrap_or(self.settings.land.strategy), only).and_then(gate) {
                Ok(candidate) => stack.push((entry, candidate)),
                // What it collides with may itself not land.
                Err(error) if onto != from && !options.dry_run && Refusal::of(&error).code != Code::Gate => {
                    later.push(*entry)
                }
                Err(error) => self.refuse(entry, from, None, Tested::default(), error)?,
            }
        }
        self.waiting.extend((!later.is_empty()).then_some(later));
        Ok(stack)
    }

    fn try_stack(&self, stack: &Stack, from: Sha, to: Sha, tested: &mut Tested) -> Result<Advance> {
        let (project, base) = (self.project, self.base);
        let tasks: Vec<&Task> = stack.iter().map(|(entry, _)| &entry.task).collect();
        let checks = verify::wanted_checks(project, &self.settings, &tasks, &self.options.terms);
        if self.options.dry_run {
            project.repo.rehearse_advance(base, from, to)?;
            for (entry, candidate) in stack {
                let files = count(project.repo.changes(Some(candidate.from), candidate.commit)?.len(), "file");
                project.progress.note(&format!("would land {} on {base}: {files}", entry.task.id.short()));
            }
            let names: Vec<String> = checks.iter().map(Check::name).collect();
            project.progress.note(&if names.is_empty() {
                "unchecked: there is no check".to_owned()
            } else {
                format!("the result would first have to pass: {}", names.join(", "))
            });
            return Ok(Advance::Moved);
        }
        if !checks.is_empty() {
            // Said now, rather than after the checks have taken their time.
            project.repo.clear_to_advance(base, from, to)?;
            *tested = verify::checks(project, tasks[0], &self.settings, &checks, to)?;
            tested.failure.take().map_or(Ok(()), Err)?;
        }
        heed(bell::heard())?;
        project.ledger.write(|tx| {
            for (entry, candidate) in stack {
                let task = tx.task(entry.task.id)?;
                let is_changed =
                    task.queued.is_some() || task.run != entry.task.run || task.messages != entry.task.messages;
                if is_changed || project.tip_of(task)? != Some(entry.head) {
                    return Err(Code::WrongState
                        .because("it changed while it was being checked")
                        .hint(format!("git vx show {}", task.id))
                        .into());
                }
                let checks = tested.runs.clone();
                tx.append(
                    entry.task.id,
                    Checked { head: entry.head, base: from, commit: Some(to), checks, problem: None, tests: None },
                )?;
                tx.append(entry.task.id, Landing { from: candidate.from, to, landed: self.landed(entry, candidate) })?;
            }
            Ok(())
        })?;
        let ids: Vec<String> = tasks.iter().map(|task| task.id.short()).collect();
        project.repo.advance(base, from, to, &format!("git vx land {}", ids.join(" ")))
    }

    fn landed(&self, entry: &Entry, candidate: &Candidate) -> Landed {
        let repo = &self.project.repo;
        let earlier = entry.task.landed.iter().flat_map(|landed| landed.only.clone());
        let mut only: Vec<Sha> = earlier.chain(entry.only.clone()).collect();
        // Every commit of its own is not all of it where a merge on its branch holds changes too.
        let leaves_nothing = || matches!(repo.merge(candidate.commit, entry.head), Ok(Merge::Clean(tree)) if repo.tree_of(candidate.commit).is_ok_and(|it| it == tree));
        if entry.only.is_empty() || entry.task.commits().iter().all(|id| only.contains(id)) && leaves_nothing() {
            only.clear();
        }
        Landed { commit: candidate.commit, into: self.base.clone(), head: entry.head, only }
    }

    /// Frees the camps first, so that one write holds the landings, the receipts and the strikes.
    fn record(&self, stack: &Stack, to: Sha, tested: &Tested) -> Result<()> {
        let project = self.project;
        let checked = if tested.runs.is_empty() {
            "unchecked".to_owned()
        } else {
            format!("{} passed", count(tested.runs.len(), "check"))
        };
        let mut freed = Vec::new();
        for (entry, candidate) in stack {
            project.progress.note(&format!(
                "landed {} on {} as {}, {checked}",
                entry.task.id.short(),
                self.base,
                candidate.commit.short()
            ));
            let task = Task { landed: Some(self.landed(entry, candidate)), ..entry.task.clone() };
            freed.extend(free_if_clean(project, &task, self.options));
        }
        project.ledger.write(|tx| {
            for (entry, candidate) in stack {
                let commits =
                    project.repo.range(candidate.commit, &[candidate.from])?.iter().map(|commit| commit.id).collect();
                tx.receipt(Receipt::new(&entry.task, commits, project.repo.tree_of(to)?, &tested.runs));
                if !tx.task(entry.task.id)?.is_wholly_landed() {
                    tx.append(entry.task.id, self.landed(entry, candidate))?;
                }
            }
            freed.iter().try_for_each(|freed| freed.record(tx))
        })?;
        freed.iter().for_each(|freed| freed.tidy(project));
        Ok(())
    }

    fn refuse(
        &mut self,
        entry: &Entry,
        base: Sha,
        commit: Option<Sha>,
        tested: Tested,
        error: anyhow::Error,
    ) -> Result<()> {
        if error.is::<Cut>() {
            return Err(error);
        }
        let refusal = Refusal::of(&error);
        if verify::is_the_works_fault(&refusal) && !self.options.dry_run {
            let problem = Some(refusal.in_full());
            self.project.record(
                entry.task.id,
                Checked { head: entry.head, base, commit, checks: tested.runs, problem, tests: None },
            )?;
        }
        self.refusals.push(Refusal::of(&verify::cannot("land", &entry.task, error)));
        Ok(())
    }
}

/// A camp that holds more than what landed stays, and the landing is no less good for it.
fn free_if_clean(project: &Project, task: &Task, options: &Options) -> Option<strike::Freed> {
    let explain = |error: anyhow::Error| {
        let Refusal { message, evidence, hint, code } = Refusal::of(&error);
        let message = if code == Code::UnlandedWork {
            format!("{} keeps its camp, which holds more", task.id.short())
        } else {
            message
        };
        project.progress.note(&Refusal { message, evidence, hint: None, code }.evidence(hint).in_full());
    };
    (!options.for_lane && !options.dry_run).then(|| strike::free(project, task, false).map_err(explain).ok())?
}

/// Finishes a landing that was cut short, or made with plain git.
fn strike_landed(project: &Project, task: &Task, options: &Options) -> Result<()> {
    let (Some(landed), tip) = (&task.landed, project.tip_of(task)?) else { return Ok(()) };
    let is_there =
        project.repo.tip(&landed.into)?.map_or(Ok(false), |base| project.repo.contains(base, landed.commit))?;
    if !is_there || task.is_open() && tip.is_some_and(|tip| tip != landed.head) {
        let why = if is_there { "its branch has had commits since" } else { "its base here does not have that" };
        let refusal = Code::WrongState.because(format!(
            "{} has landed once, as {}, but {why}",
            task.id.short(),
            landed.commit.short()
        ));
        return Err(refusal
            .hint(format!("git pull, or take it in by hand: git merge {}", tip.unwrap_or(landed.head)))
            .into());
    }
    project.progress.note(&format!("{} has already landed", task.id.short()));
    let Some(freed) = free_if_clean(project, task, options) else { return Ok(()) };
    project.ledger.write(|tx| freed.record(tx)).map(|()| freed.tidy(project))
}
