//! A task together with all that this clone knows of it beyond the ledger.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    time::Duration,
};

use anyhow::Result;
use jiff::Timestamp;

use super::{detours, group::Group};
use crate::{
    camp::Camp,
    flow::{
        project::{Project, Surroundings},
        run::{obstacles::Obstacles, queue},
    },
    process::OrTrace,
    task::{
        self, Action, Branch, Here, Kind, Start, Status, Step, Task, TaskId, Text, WhyNot, allows,
        event::PullState,
    },
};

pub struct TaskView {
    pub task: Task,
    /// When it was looked at. Ages are counted from here.
    pub seen_at: Timestamp,
    pub is_mine: bool,
    /// The branch that has taken the place of its base, which was renamed, has landed, or was merged
    /// and deleted.
    pub new_base: Option<Branch>,
    pub camp: Option<PathBuf>,
    /// The first of its camp's ten ports.
    pub port: Option<u32>,
    /// Only where a person is shown a single task.
    pub uncommitted: Vec<String>,
    pub report_path: Option<PathBuf>,
    /// Why it has not started.
    pub waiting: Option<String>,
    /// What its soldier is doing.
    pub activity: Option<String>,
    /// Its checks were run by another clone, so they are shown and not trusted.
    pub is_checked_elsewhere: bool,
    /// Only in the view of a single task.
    pub prompt: Option<String>,
    /// What the commander has said since the prompt. Only in the view of a single task.
    pub said: Vec<String>,
    /// The tasks of its race. Only in the view of a single task.
    pub race: Vec<Racer>,
    pub criteria: Option<String>,
    pub answer: Option<String>,
    /// The steps that make sense now, the likeliest first.
    pub next: Vec<Step>,
    here: Here,
}

pub struct Racer {
    pub task: Task,
    /// How long its soldier has been at work.
    pub time: Duration,
}

impl TaskView {
    pub fn allows(&self, action: Action) -> Result<(), WhyNot> {
        allows(&self.task, action, &self.here)
    }

    pub fn group(&self) -> Group {
        if !self.is_mine && self.task.is_open() {
            return Group::Others;
        }
        Group::of_mine(&self.task)
    }

    pub fn was_changed_elsewhere(&self) -> bool {
        self.here.was_changed_elsewhere && self.task.is_in_play()
    }

    pub fn is_elsewhere(&self) -> bool {
        self.task.is_open() && !self.here.is_home
    }

    /// The most telling thing about its status that the status itself does not say.
    pub fn detail(&self) -> Option<String> {
        let task = &self.task;
        if task.read_only {
            return Some("needs a newer git vx".to_owned());
        }
        if self.was_changed_elsewhere() {
            return Some("another clone has edited it, and start would agree to that".to_owned());
        }
        if self.waiting.is_some() {
            return self.waiting.clone();
        }
        if let Some(pr) = &task.pr
            && pr.state == PullState::Closed
            && task.status == Status::Shipped
        {
            return Some(format!(
                "pull request #{} was closed without being merged",
                pr.number
            ));
        }
        if let Some(checked) = task.current_check()
            && checked.problem.is_some()
            && task.status == Status::Done
            && task.landed.is_none()
        {
            return checked.problem.clone();
        }
        task.detail.clone()
    }
}

/// One task in full.
pub fn of(project: &Project, task: Task) -> Result<TaskView> {
    let mut view = of_each(project, vec![task])?.remove(0);
    view.prompt = Some(readable(project, &view.task.order.prompt));
    for message in &view.task.messages {
        // An answer is shown with its question instead.
        if !message.automatic && message.question.is_none() {
            view.said.push(readable(project, &message.text));
        }
    }
    view.race = race_of(project, &view.task)?;
    Ok(view)
}

/// Nothing for a soldier, which is not to know how its rivals are doing.
fn race_of(project: &Project, task: &Task) -> Result<Vec<Racer>> {
    let mut racers = Vec::new();
    if task.race_id().is_none() || project.calling_task()?.is_some() {
        return Ok(racers);
    }
    let snapshot = project.ledger.read()?;
    for id in task.racers() {
        if let Some(doings) = snapshot.doings_of(*id)? {
            racers.push(Racer {
                time: doings.tally.working_time(project.now()),
                task: doings.task,
            });
        }
    }
    Ok(racers)
}

pub fn of_each(project: &Project, tasks: Vec<Task>) -> Result<Vec<TaskView>> {
    let mut holdups = HashMap::new();
    if tasks.iter().any(is_waiting) {
        holdups = find_holdups(project, &tasks, &project.ledger.open_tasks()?)?;
    }
    let mut views = build(project, tasks, holdups);
    add_camps(project, &mut views);
    Ok(views)
}

/// For a list that holds every open task. It names no camps, since finding one costs more than
/// reading its task. `add_camps` adds them.
pub fn listing(project: &Project, tasks: Vec<Task>) -> Result<Vec<TaskView>> {
    let mut holdups = HashMap::new();
    if tasks.iter().any(is_waiting) {
        holdups = find_holdups(project, &tasks, &tasks)?;
    }
    Ok(build(project, tasks, holdups))
}

pub fn add_camps(project: &Project, views: &mut [TaskView]) {
    let has_started = |view: &&TaskView| view.task.run.is_some();
    let started: HashSet<TaskId> = views
        .iter()
        .filter(has_started)
        .map(|view| view.task.id)
        .collect();
    let leases = project.pool.leases_of(|id| started.contains(&id));
    let sound = leases.filter(|(_, camp)| camp.is_sound());
    // Once all are found, the remaining camps need not be read.
    let mut camps: HashMap<TaskId, Camp> = sound.take(started.len()).collect();
    for view in views.iter_mut().filter(|view| view.task.run.is_some()) {
        let camp = camps.remove(&view.task.id);
        view.port = camp.as_ref().map(Camp::port);
        view.camp = camp.map(|camp| camp.path);
        let is_struck_elsewhere = view.camp.is_some() && !view.task.is_open();
        if is_struck_elsewhere && view.allows(Action::Discard).is_ok() {
            view.next.push(Step::On(view.task.id, Action::Discard));
        }
    }
}

fn build(
    project: &Project,
    tasks: Vec<Task>,
    mut holdups: HashMap<TaskId, Holdup>,
) -> Vec<TaskView> {
    let mut surroundings = Surroundings::new(project);
    let seen_at = project.now();
    let mut views = Vec::with_capacity(tasks.len());
    for task in tasks {
        // Nothing that is suggested for a struck task depends on this, and there may be very many.
        let here = if task.is_open() {
            surroundings.of(&task)
        } else {
            Here::default()
        };
        let holdup = holdups.remove(&task.id).unwrap_or_default();
        let mut next = match holdup.way_on {
            Some(step) => vec![step],
            None => task::next(&task, &here),
        };
        let lacks_base = task.is_open() && surroundings.lacks_base(&task);
        // Looking for a detour in every task would slow `status` down.
        if lacks_base || task.order.start() != Start::Tip {
            detours::apply(project, &task, &mut next);
        }
        let is_working = task.status == Status::Running && task.pause.is_none();
        let read_activity = || std::fs::read_to_string(project.paths.activity(task.id)).ok();
        views.push(TaskView {
            seen_at,
            is_mine: project.is_mine(&task),
            new_base: if lacks_base || task.order.parent().is_some() {
                new_base(project, &task)
            } else {
                None
            },
            camp: None,
            port: None,
            uncommitted: Vec::new(),
            report_path: (task.order.kind == Kind::Scout).then(|| project.mailbox(&task).report),
            waiting: holdup.why,
            activity: if is_working { read_activity() } else { None },
            is_checked_elsewhere: task
                .checked_by
                .as_ref()
                .is_some_and(|clone| clone != project.me()),
            prompt: None,
            said: Vec::new(),
            race: Vec::new(),
            criteria: task
                .order
                .criteria
                .as_ref()
                .map(|text| readable(project, text)),
            answer: task.answer.as_ref().map(|text| readable(project, text)),
            next,
            here,
            task,
        });
    }
    views
}

fn new_base(project: &Project, task: &Task) -> Option<Branch> {
    let target = project.target_of(task).or_trace("follow the base")?;
    (target != task.order.base).then_some(target)
}

/// A text that another clone's event names may be missing. That must not hide the task.
fn readable(project: &Project, text: &Text) -> String {
    match project.ledger.text(text) {
        Ok(text) => text,
        Err(error) => format!("[cannot be read: {error}]"),
    }
}

fn is_waiting(task: &Task) -> bool {
    let waits_for_parents =
        task.status == Status::Pending && task.order.waits_for().next().is_some();
    !task.read_only && (task.queued.is_some() || waits_for_parents)
}

/// Why a task has not started, and what deals with that where waiting will not.
#[derive(Default)]
struct Holdup {
    why: Option<String>,
    way_on: Option<Step>,
}

/// `known` holds every open task, and may hold others.
fn find_holdups(
    project: &Project,
    tasks: &[Task],
    known: &[Task],
) -> Result<HashMap<TaskId, Holdup>> {
    let snapshot = project.ledger.read()?;
    let obstacles = Obstacles::new(project, &snapshot, known);
    let is_idle = queue::places_taken(project, known) == 0;
    let mut surroundings = Surroundings::new(project);
    let mut faults_by_base = HashMap::new();
    let mut holdups = HashMap::new();
    for task in tasks.iter().filter(|task| is_waiting(task)) {
        let mut holdup = Holdup::default();
        let is_queued_here = queue::is_queued_here(project, task);
        if let Some(obstacle) = obstacles.of(task, || project.start_of(task)) {
            holdup.why = Some(obstacle.why);
            // Of a task that another clone will run, `next` says how to get news.
            if is_queued_here || task.queued.is_none() {
                holdup.way_on = obstacle.way_on;
            }
        } else if is_queued_here && task.run.is_some() && project.is_held(task.id) {
            holdup.why = Some(
                "waits for a command that holds its camp, such as attach; exec would not"
                    .to_owned(),
            );
        } else if is_queued_here {
            let fault = faults_by_base.entry(&task.order.base);
            holdup.why = fault
                .or_insert_with(|| queue::fault_of_base(project, task))
                .clone();
            if is_idle && holdup.why.is_none() {
                // Nothing is left that would start it, as after a reboot.
                holdup.way_on = Some(Step::ResumeAll);
            }
        } else if let Some(queued) = &task.queued {
            holdup.why = Some(match queued.on {
                Some(_) => "queued on another clone".to_owned(),
                None => "offered to workers".to_owned(),
            });
        }
        if let Some(Step::Next(parent)) = holdup.way_on {
            let parent = snapshot.get(parent)?;
            holdup.way_on = task::next(&parent, &surroundings.of(&parent))
                .into_iter()
                .next();
        }
        holdups.insert(task.id, holdup);
    }
    Ok(holdups)
}
