//! Decides what `land` does for each task. The merge queue does the landing itself.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{
    conflict_line::{Behind, Place},
    merge_queue::{self, Entry, Report},
    pull_request, required_review,
    with_parents::{self, OptionsByTask},
};
use crate::{
    camp::Salvage,
    config::Strategy,
    flow::{
        batch::Batch,
        camps::strike,
        examine::{Adjustments, Attendance, Failure, Remedy, candidate, gating},
        project::{Held, Project},
    },
    process::{self, OrTrace},
    refusal::{Code, Hint, Refusal},
    task::{
        Action, Branch, Cause, Kind, Notice, Phase, Sha, Status, Step, Task, TaskId,
        event::{Ended, Gate, Landed},
    },
    text::{count, secret},
};

#[derive(Clone, Default)]
pub struct LandOptions {
    /// The commander has named no task, and takes whichever are due.
    pub takes_all: bool,
    pub strategy: Option<Strategy>,
    /// The commits to take, where that is not the whole task.
    pub commits: Vec<String>,
    /// For the merge commit or the squash.
    pub message: Option<String>,
    pub dry_run: bool,
    pub adjustments: Adjustments,
    /// Merge a pull request on which the forge reports no checks.
    pub without_ci: bool,
    /// The reason for going without the review that the task was dispatched with.
    pub no_review: Option<String>,
}

impl LandOptions {
    /// Refuses a message that no commit could have. The gates would find a secret in it too, but
    /// would blame the task.
    pub fn refuse_unfit_message(&self) -> Result<(), Refusal> {
        let Some(message) = &self.message else {
            return Ok(());
        };
        if message.trim().is_empty() {
            return Err(Code::Usage.because("the message is empty"));
        }
        if let Some(found) = secret::find(message).first()
            && !self.adjustments.allow.contains(&Gate::Secrets)
        {
            return Err(
                Code::Refused.because(format!("the message holds a secret ({})", found.kind))
            );
        }
        Ok(())
    }
}

/// What becomes of a camp once its work has landed.
#[derive(Clone, Copy, PartialEq)]
pub enum Camps {
    Strike,
    /// The caller decides that itself.
    Keep,
}

#[derive(Default)]
pub struct Landings {
    pub batch: Batch,
    pub rehearsals: Vec<Rehearsal>,
}

/// What a dry run found that landing a task would do.
#[derive(Serialize)]
pub struct Rehearsal {
    pub id: TaskId,
    pub into: Branch,
    /// Where the task is shipped, the number of the pull request that would be merged.
    pub pull_request: Option<u64>,
    /// The paths that would change. Not known for a pull request.
    pub files: Vec<String>,
    /// The names of the checks that the result would first have to pass.
    pub checks: Vec<String>,
}

/// Whether `land --all` takes the task. It leaves out one of which a part was chosen, since the rest
/// may have been left on purpose, one that was meant for a pull request, and all of a race but its winner.
pub fn is_due(task: &Task) -> bool {
    (task.status == Status::Done || task.hold() == Some(Cause::RedBase))
        && !task.is_active()
        && task.order.kind == Kind::Mission
        && !task.has_outside_owner()
        && !task.order.ship
        && !task.is_contending()
        && task.landed.as_ref().is_none_or(Landed::is_whole)
}

pub fn name_other_owners(project: &Project, tasks: &[Task]) {
    let mut by_owner: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for task in tasks.iter().filter(|task| !project.is_mine(task)) {
        by_owner
            .entry(&task.owner)
            .or_default()
            .push(task.id.short());
    }
    for (owner, ids) in by_owner {
        project.progress.warn(&format!(
            "this takes {} of {owner} too: {}; --mine would leave those",
            count(ids.len(), "task"),
            Notice::list(ids)
        ));
    }
}

/// Refuses, for `land --all`, a task that would land on a branch that nobody has named.
fn refuse_guessed_target(project: &Project, task: &Task) -> Result<(), Failure> {
    let Some(branch) = project.guessed_target(task)? else {
        return Ok(());
    };
    let by_name = Step::On(task.id, Action::Land);
    Err(Code::Refused
        .because(format!(
            "its base has been deleted, so it would land on {branch}"
        ))
        .hint(Hint::new("if it belongs there", by_name))
        .into())
}

pub fn land(project: &Project, named: &[Task], options: &LandOptions) -> Result<Landings> {
    let mut tasks = named.to_vec();
    if !options.takes_all && options.commits.is_empty() {
        with_parents::add_parents(project, &mut tasks)?;
    }
    let options_by_task = OptionsByTask::new(options, &tasks[named.len()..]);
    let mut landings = Landings {
        batch: Batch::of(tasks.iter().map(|task| task.id)),
        ..Landings::default()
    };
    let mut report = Report::default();
    for some in in_landing_order(project, &tasks).chunks(process::most_held_at_once()) {
        land_together(project, some, &options_by_task, &mut landings, &mut report)?;
    }
    landings.batch.salvages.extend(report.salvages);
    landings.rehearsals.extend(report.rehearsals);
    Ok(landings)
}

/// A task that is based on another goes after it, since that landing changes its target. So does
/// one that has merged another. Otherwise they stay as they were given.
fn in_landing_order(project: &Project, tasks: &[Task]) -> Vec<TaskId> {
    let heads: HashSet<Sha> = tasks.iter().filter_map(Task::head).collect();
    let heads_within = |task: &Task| {
        let base = project.base_of(task).or_trace("order the queue")?;
        let commits = project.repo.range(task.head()?, &[base]);
        let commits = commits.or_trace("order the queue")?;
        Some(commits.iter().filter(|it| heads.contains(&it.id)).count())
    };
    let mut ordered: Vec<&Task> = tasks.iter().collect();
    ordered.sort_by_cached_key(|task| {
        let below = project.unlanded_below(task).or_trace("order the queue");
        (below.map(|below| below.len()), heads_within(task))
    });
    ordered.iter().map(|task| task.id).collect()
}

fn land_together(
    project: &Project,
    ids: &[TaskId],
    options_by_task: &OptionsByTask,
    landings: &mut Landings,
    report: &mut Report,
) -> Result<()> {
    let options = options_by_task.options;
    let mut all_held = hold_all(project, ids, options, &mut landings.batch);
    let mut entries = Vec::new();
    for held in &mut all_held {
        let id = held.id();
        let entry = route(held, options_by_task.of(id), landings)
            .map_err(|failure| refuse(project, id, failure, options));
        entries.extend(landings.batch.attempt(entry).flatten());
    }
    merge_queue::run(project, &entries, Camps::Strike, report)?;
    for (id, failure) in report.failures.drain(..) {
        let error = refuse(project, id, failure, options);
        landings.batch.refusals.push(Refusal::of(&error));
    }
    Ok(())
}

/// Where nobody attends and no soldier could mend it, the task is held for a person too.
fn refuse(project: &Project, id: TaskId, failure: Failure, options: &LandOptions) -> anyhow::Error {
    if let Failure::Work(problem) = &failure
        && matches!(problem.remedy, Remedy::SoldierThenPerson | Remedy::Person)
        && options.adjustments.attendance == Attendance::Nobody
    {
        let recorded = hold_for_a_person(project, id, &problem.refusal.message);
        if let Err(error) = recorded {
            return error;
        }
    }
    failure.cannot(Action::Land, id)
}

fn hold_for_a_person(project: &Project, id: TaskId, why: &str) -> Result<()> {
    let run = project.task(id)?.run_id();
    project.record(id, Ended::for_a_person(run, why))?;
    Ok(())
}

/// Lands one task whose holder has already decided that it is to land.
pub fn land_held(held: &mut Held, options: &LandOptions, camps: Camps) -> Result<(), Failure> {
    land_one(held.project, enter(held, options)?, camps)
}

/// Lands the task of a runner, which has `place` in the line of those that collide.
pub fn land_unattended(held: &mut Held, place: &Place) -> Result<(), Failure> {
    let project = held.project;
    let options = LandOptions {
        adjustments: Adjustments::unattended(),
        ..LandOptions::default()
    };
    for parent in project.unlanded_below(held.task())?.iter().rev() {
        with_parents::land_parent_unattended(project, parent.id, &options)?;
    }
    loop {
        let entry = Entry {
            place: Some(place),
            ..enter(held, &options)?
        };
        let error = match land_one(project, entry, Camps::Strike) {
            Err(Failure::Other(error)) => error,
            other => return other,
        };
        error.downcast::<Behind>()?.wait(project)?;
    }
}

fn land_one(project: &Project, entry: Entry, camps: Camps) -> Result<(), Failure> {
    let mut report = Report::default();
    merge_queue::run(project, &[entry], camps, &mut report)?;
    match report.failures.pop() {
        Some((_, failure)) => Err(failure),
        None => Ok(()),
    }
}

/// Returns them in the order of `ids`.
fn hold_all<'a>(
    project: &'a Project,
    ids: &[TaskId],
    options: &LandOptions,
    batch: &mut Batch,
) -> Vec<Held<'a>> {
    let action = if options.commits.is_empty() {
        Action::Land
    } else {
        Action::LandPart
    };
    // Every verb takes tasks in the order of their ids, so that no two wait for each other.
    let mut sorted = ids.to_vec();
    sorted.sort();
    let mut all_held = Vec::new();
    for id in sorted {
        all_held.extend(batch.attempt(project.hold(id, action)));
    }
    all_held.sort_by_cached_key(|held| ids.iter().position(|id| *id == held.id()));
    all_held
}

/// Returns the task's entry for the merge queue, or deals with it at once if it needs none.
fn route<'a>(
    held: &'a mut Held,
    options: &LandOptions,
    landings: &mut Landings,
) -> Result<Option<Entry<'a>>, Failure> {
    match held.task().phase() {
        Phase::Landed => {
            let salvages = strike_landed(held, options)?;
            landings.batch.salvages.extend(salvages);
            Ok(None)
        }
        Phase::Shipped if options.commits.is_empty() => {
            if !options.dry_run {
                with_parents::ship_from_base(held)?;
            }
            landings
                .rehearsals
                .extend(pull_request::merge(held, options)?);
            Ok(None)
        }
        _ => Ok(Some(enter(held, options)?)),
    }
}

/// Settles which commits are to land, records any waivers for them, and has them reviewed if
/// they must be.
fn enter<'a>(held: &'a mut Held, options: &LandOptions) -> Result<Entry<'a>, Failure> {
    let project = held.project;
    let task = held.task();
    if options.takes_all {
        refuse_guessed_target(project, task)?;
    }
    let head;
    let mut only = Vec::new();
    if options.commits.is_empty() {
        head = candidate::judged_head(project, task)?;
    } else {
        let no_commits = || {
            Code::WrongState
                .because("it has no commits")
                .hint(Step::Next(task.id))
        };
        head = project.tip_of(task)?.ok_or_else(no_commits)?;
        only = candidate::chosen(project, task, head, &options.commits)?;
    }
    if let Some(branch) = project.guessed_target(task)? {
        let id = task.id.short();
        project.progress.warn(&format!(
            "the base of {id} has been deleted, so it goes to {branch}"
        ));
    }
    if !options.dry_run && !options.adjustments.allow.is_empty() {
        gating::waive(project, task, head, &options.adjustments)?;
        held.reload()?;
    }
    let notice = required_review::before_landing(held, options)?;
    Ok(Entry {
        task: held.task().clone(),
        held: Some(held),
        head,
        only,
        notice,
        options: options.clone(),
        place: None,
    })
}

/// Finishes a landing that was cut short, or that was made with plain git.
fn strike_landed(held: &Held, options: &LandOptions) -> Result<Vec<Salvage>> {
    let project = held.project;
    let task = held.task();
    let landed = task.landed.as_ref().context("it has not landed")?;
    let refuse = |why: &str, hint: Hint| {
        let message = format!(
            "it has landed once, as {}, but {why}",
            landed.commit.short()
        );
        Err(Code::WrongState.because(message).hint(hint).into())
    };
    let tip = project.tip_of(task)?.unwrap_or(landed.head);
    let merge = Step::shell(format!("git merge {tip}"));
    let is_on_base = match project.repo.tip(&landed.into)? {
        Some(base) => project.repo.contains(base, landed.commit)?,
        None => false,
    };
    if !is_on_base {
        return refuse(
            "its base here does not have that",
            Hint::new("git pull, or take it in by hand", merge),
        );
    }
    if task.is_open() && tip != landed.head {
        return refuse(
            "its branch has had commits since",
            Hint::new("take them in by hand", merge),
        );
    }
    project
        .progress
        .note(&format!("{} has already landed", task.id.short()));
    if options.dry_run {
        return Ok(Vec::new());
    }
    let freed = strike::free_landed(project, &[(held, landed.clone())]);
    strike::record(project, freed)
}
