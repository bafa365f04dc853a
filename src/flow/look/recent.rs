//! `status --since`: what has happened to all tasks in some time.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    str::FromStr,
};

use anyhow::Result;
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde::Serialize;

use super::group::{Group, Whose};
use crate::{
    flow::{facts::reconcile, project::Project},
    task::{
        Harness, Limit, Phase, Task, TaskId,
        doings::{Doings, Retries, Tally},
        event::Usage,
    },
};

/// When the time in question began.
#[derive(Clone, Copy, Debug)]
pub enum Since {
    Ago(Limit),
    At(Timestamp),
}

impl FromStr for Since {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(length) = text.parse() {
            return Ok(Self::Ago(length));
        }
        let in_local_zone = || TimeZone::system().to_timestamp(text.parse::<DateTime>()?);
        match text.parse().or_else(|_| in_local_zone()) {
            Ok(time) => Ok(Self::At(time)),
            Err(_) => Err(format!(
                "`{text}` is neither a length of time such as 12h, nor a time such as 2030-01-31T18:00"
            )),
        }
    }
}

/// Each task that is listed is in at most one of the groups.
#[derive(Default, Serialize)]
pub struct Summary {
    pub from: Timestamp,
    pub landed: Vec<TaskId>,
    pub failed: Vec<TaskId>,
    /// These have every open task of their kind, whenever it last changed.
    pub needs_you: Vec<TaskId>,
    pub working: Vec<TaskId>,
    pub waiting: Vec<TaskId>,
    pub others: Vec<TaskId>,
    /// One for each task to which anything has happened.
    pub tasks: Vec<TaskSummary>,
    #[serde(flatten)]
    pub total: Effort,
}

#[derive(Serialize)]
pub struct TaskSummary {
    pub id: TaskId,
    #[serde(flatten)]
    pub effort: Effort,
}

/// Only what lies in the time in question counts.
#[derive(Default, Serialize)]
pub struct Effort {
    pub turns: u32,
    /// For how long soldiers were at work.
    pub seconds: u64,
    pub usage: Usage,
    /// The harnesses whose cost is missing from `usage`.
    pub unpriced: BTreeSet<Harness>,
    pub retries: Retries,
    pub flaky: BTreeSet<String>,
}

impl Effort {
    fn of(task: &Task, tally: &Tally, now: Timestamp) -> Self {
        let spendings = tally.spendings.iter();
        let mut unpriced: BTreeSet<Harness> = spendings
            .filter_map(|(_, _, spending)| spending.unpriced.clone())
            .collect();
        let harness = &task.order.soldier.harness;
        if tally.turns > 0 && harness.spends_unseen() {
            unpriced.insert(harness.clone());
        }
        Self {
            turns: tally.turns,
            seconds: tally.working_time(now).as_secs(),
            usage: tally.usage(),
            unpriced,
            retries: tally.retries,
            flaky: tally.flaky.iter().cloned().collect(),
        }
    }

    fn add(&mut self, more: &Self) {
        self.turns += more.turns;
        self.seconds += more.seconds;
        self.usage = self.usage.plus(more.usage);
        self.unpriced.extend(more.unpriced.iter().cloned());
        self.retries = self.retries.plus(more.retries);
        self.flaky.extend(more.flaky.iter().cloned());
    }
}

/// Adds to `tasks`, which are the open ones, those that have ended in that time.
pub fn summarise(
    project: &Project,
    since: Since,
    whose: Whose,
    tasks: &mut Vec<Task>,
) -> Result<Summary> {
    let now = project.now();
    let from = match since {
        Since::Ago(length) => now.checked_sub(length.0).unwrap_or(Timestamp::MIN),
        Since::At(time) => time,
    };
    let open: HashSet<TaskId> = tasks.iter().map(|task| task.id).collect();
    let mut tallies = HashMap::new();
    let mut ended = Vec::new();
    for Doings { task, tally } in project.ledger.read()?.doings_since(from)? {
        let id = task.id;
        if tally.has_news && !open.contains(&id) && whose.includes(project, &task) {
            ended.push(task);
        }
        tallies.insert(id, tally);
    }
    tasks.extend(reconcile::update(project, ended)?);
    tasks.sort_by_key(Task::age_key);

    let mut summary = Summary {
        from,
        ..Summary::default()
    };
    for task in tasks {
        let tally = tallies.remove(&task.id).unwrap_or_default();
        if let Some(group) = summary.group_of(project, task, &tally) {
            group.push(task.id);
        }
        if tally.has_news {
            let effort = Effort::of(task, &tally, now);
            summary.total.add(&effort);
            summary.tasks.push(TaskSummary {
                id: task.id,
                effort,
            });
        }
    }
    Ok(summary)
}

impl Summary {
    /// None for a task that was struck without landing or failing in that time.
    fn group_of(
        &mut self,
        project: &Project,
        task: &Task,
        tally: &Tally,
    ) -> Option<&mut Vec<TaskId>> {
        let has_failed =
            matches!(task.phase(), Phase::Failed | Phase::Unconfirmed) && !task.awaits_person;
        if tally.has_landed && task.is_wholly_landed() {
            return Some(&mut self.landed);
        }
        if task.is_open() && !project.is_mine(task) {
            return Some(&mut self.others);
        }
        match Group::of_mine(task) {
            _ if has_failed && tally.has_news => Some(&mut self.failed),
            Group::NeedsYou => Some(&mut self.needs_you),
            Group::Working => Some(&mut self.working),
            Group::Waiting => Some(&mut self.waiting),
            Group::Others | Group::Ended => None,
        }
    }
}
