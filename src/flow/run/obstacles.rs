//! Why a task cannot start yet, apart from a lack of room in the queue.

use std::{borrow::Cow, cell::RefCell, collections::HashMap, rc::Rc};

use anyhow::Result;
use jiff::{SignedDuration, tz::TimeZone};

use super::budget::{self, Overrun};
use crate::{
    config::Settings,
    flow::{facts::undoing::Undoings, project::Project},
    ledger::Snapshot,
    process::OrTrace,
    task::{
        Action, Branch, Cause, Kind, Sha, Start, Status, Step, Task, TaskId,
        event::{PullState, Reason, Usage},
    },
};

/// After a task has failed on a usage limit that named no time, the queued tasks of its harness wait
/// this long, or for `resume`.
const USAGE_HOLD: SignedDuration = SignedDuration::from_hours(1);

pub struct Obstacle {
    pub why: String,
    /// What deals with it, where waiting will not.
    pub way_on: Option<Step>,
    /// The paused task whose runner will start the queue again.
    pub behind: Option<TaskId>,
}

impl Obstacle {
    fn new(why: String, way_on: Option<Step>) -> Self {
        Self {
            why,
            way_on,
            behind: None,
        }
    }
}

pub struct Obstacles<'a> {
    project: &'a Project,
    snapshot: &'a Snapshot,
    open: HashMap<TaskId, &'a Task>,
    /// The tasks here that a provider has turned away, and that have not been tried again since.
    turned_away: Vec<&'a Task>,
    /// What has been spent beyond `snapshot`.
    unrecorded: Usage,
    /// Each is looked up once for each base.
    settings: RefCell<HashMap<Branch, Option<Rc<Settings>>>>,
    overruns: RefCell<HashMap<Branch, Option<Overrun>>>,
    undoings: RefCell<Undoings<'a>>,
}

impl<'a> Obstacles<'a> {
    /// `known` holds every open task, and may hold others.
    pub fn new(project: &'a Project, snapshot: &'a Snapshot, known: &'a [Task]) -> Self {
        let mut open = HashMap::new();
        let mut turned_away = Vec::new();
        for task in known.iter().filter(|task| task.is_open()) {
            open.insert(task.id, task);
            // An earlier release recorded only the reason.
            let has_setback = task.setback.is_some() || task.reason == Some(Reason::UsageLimit);
            // A setback of the checks is its reviewer's, which may be of another harness.
            if has_setback
                && !task.needs_only_checks
                && task.queued.is_none()
                && project.is_home_of(task)
            {
                turned_away.push(task);
            }
        }
        Self {
            project,
            snapshot,
            open,
            turned_away,
            unrecorded: Usage::default(),
            settings: RefCell::default(),
            overruns: RefCell::default(),
            undoings: RefCell::new(Undoings::new(project)),
        }
    }

    /// Inside a write, the budget must count the turn that this write ends.
    pub fn with_unrecorded(self, unrecorded: Usage) -> Self {
        Self { unrecorded, ..self }
    }

    /// None where they are broken.
    pub fn settings_of(&self, task: &Task) -> Option<Rc<Settings>> {
        let read = || {
            self.project
                .settings(task)
                .or_trace("read a queued task's settings")
        };
        let mut known = self.settings.borrow_mut();
        let settings = known.entry(task.order.base.clone());
        settings.or_insert_with(|| read().map(Rc::new)).clone()
    }

    /// `base` gives the tip that the task would start from. It is called only once a parent has landed.
    pub fn of(&self, task: &Task, base: impl Fn() -> Result<Sha>) -> Option<Obstacle> {
        if task.run.is_none()
            && let Some(obstacle) = self.before_first_turn(task, &base)
        {
            return Some(obstacle);
        }
        if task.is_manual() || task.skips_its_turn() {
            return None;
        }
        let mut others = self.turned_away.iter();
        let provider = others.find_map(|other| self.provider_in_the_way(task, other));
        provider.or_else(|| self.budget_in_the_way(task))
    }

    /// Whether what has turned `other` away would turn `task` away too.
    fn provider_in_the_way(&self, task: &Task, other: &Task) -> Option<Obstacle> {
        let soldier = &task.order.soldier;
        let harness = &soldier.harness;
        if *harness != other.order.soldier.harness {
            return None;
        }
        let cause = other.cause_of_setback().unwrap_or(Cause::Limit);
        // It will be turned away within seconds, and then has another soldier to go to.
        if soldier.fallback.is_some() && matches!(cause, Cause::Limit | Cause::Credit) {
            return None;
        }
        let now = self.project.now();
        let what = match cause {
            Cause::Limit => "met its usage limit",
            Cause::Outage if other.pause.is_some() => "met a fault at its provider",
            // Whoever queues a task after that has seen it, and may have mended it.
            Cause::Login if task.updated_at <= other.updated_at => "had no login",
            Cause::Credit if task.updated_at <= other.updated_at => "had no credit",
            _ => return None,
        };
        let why = format!("{harness} {what} in {}", other.id.short());
        if other.pause.is_some() {
            let obstacle = Obstacle {
                behind: Some(other.id),
                ..Obstacle::new(why, None)
            };
            return (!other.is_pause_over(now)).then_some(obstacle);
        }
        let is_over = match other.setback.and_then(|setback| setback.until) {
            Some(until) => until <= now,
            None => cause == Cause::Limit && now.duration_since(other.updated_at) >= USAGE_HOLD,
        };
        (!is_over).then(|| Obstacle::new(why, Some(Step::ResumeAll)))
    }

    fn budget_in_the_way(&self, task: &Task) -> Option<Obstacle> {
        let budget = self.settings_of(task)?.budget;
        let weigh = || {
            // The runner looks again before the turn, and there an error keeps it from starting.
            budget::overrun(self.project, self.snapshot, budget, self.unrecorded)
                .or_trace("weigh the budget")?
        };
        let mut known = self.overruns.borrow_mut();
        let overrun = known.entry(task.order.base.clone()).or_insert_with(weigh);
        let Overrun { why, until } = overrun.as_ref()?;
        let way_out = match until {
            Some(time) => format!(
                "raise it, or wait until {}",
                TimeZone::system().to_datetime(*time).strftime("%a %H:%M")
            ),
            None => "raise it".to_owned(),
        };
        Some(Obstacle::new(
            format!("{why}; {way_out}"),
            Some(Step::ResumeAll),
        ))
    }

    fn before_first_turn(&self, task: &Task, base: &impl Fn() -> Result<Sha>) -> Option<Obstacle> {
        if let Start::Task(id) = task.order.start()
            && let Some(parent) = self.find(id)
            && !parent.is_open()
            && parent.landed.is_none()
        {
            let why = format!("based on {}, which was discarded", id.short());
            return Some(Obstacle::new(why, Some(Step::On(task.id, Action::Discard))));
        }
        let obstacles = task
            .order
            .after
            .iter()
            .copied()
            .chain(task.order.on.filter(|id| !self.can_be_built_on(*id)))
            .filter_map(|id| self.parent_in_the_way(task, id, base));
        // One that needs the commander matters more than one that will pass by itself.
        obstacles.max_by_key(|obstacle| obstacle.way_on.is_some())
    }

    fn can_be_built_on(&self, id: TaskId) -> bool {
        self.open
            .get(&id)
            .is_some_and(|parent| parent.is_in_play() && parent.is_finished())
    }

    fn is_reverted(&self, parent: &Task) -> bool {
        let mut undoings = self.undoings.borrow_mut();
        undoings
            .of(parent)
            .or_trace("look for a revert")
            .flatten()
            .is_some()
    }

    fn find(&self, id: TaskId) -> Option<Cow<'a, Task>> {
        if let Some(open) = self.open.get(&id) {
            return Some(Cow::Borrowed(open));
        }
        let ended = self.snapshot.try_get(id).or_trace("read a parent task")?;
        ended.map(Cow::Owned)
    }

    /// A task that is after any task of a race waits for whichever of them lands.
    fn awaited_as(&self, id: TaskId, by: &Task) -> Option<Cow<'a, Task>> {
        let named = self.find(id)?;
        if named.race_id().is_none() || by.order.on == Some(id) {
            return Some(named);
        }
        let leader = self
            .snapshot
            .awaited_as(id)
            .or_trace("read a race")
            .flatten();
        Some(leader.map_or(named, Cow::Owned))
    }

    fn parent_in_the_way(
        &self,
        task: &Task,
        id: TaskId,
        base: &impl Fn() -> Result<Sha>,
    ) -> Option<Obstacle> {
        let parent = self.awaited_as(id, task);
        let is_for_a_race = parent
            .as_ref()
            .is_some_and(|it| it.is_contending() && (it.is_active() || it.awaits_race()));
        if is_for_a_race {
            return Some(Obstacle::new(
                format!("after the race of {}", id.short()),
                None,
            ));
        }
        let id = parent.as_ref().map_or(id, |parent| parent.id);
        let after = |which: &str, way_on: Step| {
            Some(Obstacle::new(
                format!("after {}, {which}", id.short()),
                Some(way_on),
            ))
        };
        let Some(parent) = parent else {
            return after("which is unknown here", Step::Sync);
        };
        // A part of its work is enough only once the commander has given up the rest.
        if let Some(landed) = &parent.landed
            && (landed.is_whole() || !parent.is_open())
        {
            if self.is_reverted(&parent) {
                return after("which was reverted", Step::On(task.id, Action::Edit));
            }
            let is_on_base =
                base().and_then(|base| self.project.repo.contains(base, landed.commit));
            if is_on_base.or_trace("look for a parent's work") == Some(true) {
                return None;
            }
            return after("whose work its base does not have", Step::shell("git pull"));
        }
        if let Some(merge) = parent.pr.as_ref().and_then(|pr| pr.merge_commit)
            && parent
                .pr
                .as_ref()
                .is_some_and(|pr| pr.state == PullState::Merged)
            && self.project.repo.has(merge)
            && base()
                .and_then(|base| self.project.repo.contains(base, merge))
                .is_ok_and(|has_it| has_it)
        {
            return None;
        }
        if parent.order.kind == Kind::Scout && parent.status == Status::Done {
            return None;
        }
        if !parent.is_open() {
            return after("which was discarded", Step::On(task.id, Action::Discard));
        }
        if parent.is_active() || parent.is_awaited_on_forge() {
            return Some(Obstacle::new(format!("after {}", id.short()), None));
        }
        if parent.hold().is_some() {
            return after("which is held", Step::Next(id));
        }
        match parent.status {
            Status::Pending => after("which has not been started", Step::StartAll),
            Status::Done | Status::Shipped => after("which has not landed", Step::Next(id)),
            Status::Failed => after("which failed", Step::Next(id)),
            status => after(&format!("which is {status}"), Step::Next(id)),
        }
    }
}
