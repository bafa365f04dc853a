//! Requests that only look. They start nothing.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::{
    Commander,
    answer::{Answer, TaskAnd},
    log_line::LogLines,
};
use crate::{
    flow::{
        accept::{pull_request, unattended},
        camps::replace,
        facts::reconcile,
        look::{
            diff::{self, Diff, DiffOptions},
            forecast::{self, Forecast},
            group::Whose,
            log::{self, LogOptions, LogReader, LogSink},
            recent::{self, Since, Summary},
            results,
            task_view::{self, TaskView},
            wait::{self, ByHand},
            watcher::Watcher,
        },
    },
    process::OrTrace,
    task::{Harness, Limit, Sha, Task, TaskId, event::Usage},
};

#[derive(Default)]
pub struct StatusOptions {
    /// Include the tasks that have been struck.
    pub all: bool,
    pub whose: Whose,
    /// Include those that have ended since then, and sum up what has happened.
    pub since: Option<Since>,
    pub forecast: bool,
    /// Forecast only where that is cheap, and keep only what would not land cleanly.
    pub with_collisions: bool,
    /// First ask the forge how each pull request stands.
    pub fetch: bool,
    /// Find each task's camp, which costs more than all the rest.
    pub with_camps: bool,
}

#[derive(Serialize)]
pub struct Listing {
    #[serde(serialize_with = "super::answer::each_versioned")]
    pub tasks: Vec<TaskView>,
    /// Of all the tasks together, or with `since` only of that time.
    pub usage: Usage,
    /// The harnesses whose cost is missing from `usage`.
    pub unpriced: BTreeSet<Harness>,
    pub since: Option<Summary>,
    pub forecast: Option<Vec<Forecast>>,
    #[serde(skip)]
    pub collisions: Vec<Forecast>,
    /// Struck tasks that have lately landed unattended with a notice. Scripts get them with `all`.
    #[serde(skip)]
    pub landed_with_notices: Vec<TaskView>,
}

pub enum WaitFor<'a> {
    /// Until all of these have settled, or one is blocked.
    Tasks(&'a [String]),
    /// Until any task needs the commander that did not at this cursor.
    News(Option<Sha>, Whose),
}

#[derive(Serialize)]
pub struct Awaited {
    #[serde(serialize_with = "super::answer::each_versioned")]
    pub tasks: Vec<TaskView>,
    pub cursor: Option<Sha>,
}

#[derive(Serialize)]
pub struct Report {
    pub report: String,
}

#[derive(Serialize)]
pub struct Changes {
    pub diff: Diff,
}

#[derive(Serialize)]
pub struct WholeLog<'a> {
    log: LogLines<'a>,
}

impl Commander {
    pub fn status(&self, options: &StatusOptions) -> Result<Listing> {
        let project = &self.project;
        if options.fetch {
            pull_request::refresh_all(project, &reconcile::open_tasks(project)?)?;
        }
        let _looking = self.only_look();
        let mut tasks = if options.all {
            reconcile::all_tasks(project)?
        } else {
            reconcile::open_tasks(project)?
        };
        let mut forecast = None;
        let mut collisions = Vec::new();
        if options.forecast {
            forecast = Some(forecast::forecast(project, &tasks));
        } else if options.with_collisions {
            collisions = forecast::cheap_collisions(project, &tasks);
        }
        if options.whose == Whose::Mine {
            tasks.retain(|task| project.is_mine(task));
            let is_listed = |it: &Forecast| tasks.iter().any(|task| task.id == it.id);
            collisions.retain(is_listed);
            if let Some(all) = &mut forecast {
                all.retain(is_listed);
            }
        }
        let mut since = None;
        if let Some(time) = options.since {
            since = Some(recent::summarise(project, time, options.whose, &mut tasks)?);
        }
        let (usage, unpriced) = match &since {
            Some(summary) => (summary.total.usage, summary.total.unpriced.clone()),
            None => spending_of(&tasks),
        };
        let mut tasks = match options.whose {
            Whose::Everyones => task_view::listing(project, tasks)?,
            Whose::Mine => task_view::of_each(project, tasks)?,
        };
        if options.with_camps {
            task_view::add_camps(project, &mut tasks);
        }
        let mut landed_with_notices = Vec::new();
        if !options.all && since.is_none() {
            landed_with_notices =
                task_view::listing(project, unattended::landed_with_notices(project)?)?;
        }
        Ok(Listing {
            tasks,
            landed_with_notices,
            usage,
            unpriced,
            since,
            forecast,
            collisions,
        })
    }

    /// The id and title of each open task, straight from the ledger. It is for completion in a shell,
    /// which must be quick and must write nothing.
    pub fn open_titles(&self) -> Result<Vec<(TaskId, String)>> {
        let open = self.project.ledger.read()?.open_tasks()?;
        Ok(open
            .into_iter()
            .map(|task| (task.id, task.order.title.clone()))
            .collect())
    }

    pub fn show(&self, name: &str) -> Result<TaskView> {
        let _looking = self.only_look();
        task_view::of(&self.project, self.find(name)?)
    }

    /// The task, and those that it is stacked on and that have not landed.
    pub fn with_those_below(&self, name: &str) -> Result<Vec<TaskView>> {
        let task = self.find(name)?;
        let mut tasks = self.project.unlanded_below(&task)?;
        tasks.push(task);
        task_view::of_each(&self.project, tasks)
    }

    /// Like `show`, and it also looks into the camp for files that are not committed.
    pub fn show_with_camp(&self, name: &str) -> Result<TaskView> {
        let mut view = self.show(name)?;
        let uncommitted = diff::uncommitted_paths(&self.project, &view.task);
        view.uncommitted = uncommitted
            .or_trace("look into the camp")
            .unwrap_or_default();
        Ok(view)
    }

    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let _looking = self.only_look();
        self.explained(results::camp(&self.project, &self.find(name)?))
    }

    pub fn report(&self, name: &str) -> Result<TaskAnd<Report>> {
        self.look_at(name, |task| {
            let report = results::report(&self.project, task)?;
            Ok(Report { report })
        })
    }

    pub fn diff(&self, name: &str, options: &DiffOptions) -> Result<TaskAnd<Changes>> {
        self.look_at(name, |task| {
            let diff = diff::diff(&self.project, task, options)?;
            Ok(Changes { diff })
        })
    }

    /// Hands each entry of the task's transcripts to `sink` as it is read.
    pub fn stream_log(&self, name: &str, options: LogOptions, sink: LogSink) -> Result<()> {
        let _looking = self.only_look();
        self.explained(log::read(&self.project, &self.find(name)?, options, sink))
    }

    /// The transcripts are read only while the answer is serialised.
    pub fn log(&self, name: &str) -> Result<TaskAnd<WholeLog<'_>>> {
        self.look_at(name, |task| {
            log::require_transcript(&self.project, task)?;
            let log = LogLines {
                project: &self.project,
                task: task.clone(),
            };
            Ok(WholeLog { log })
        })
    }

    fn look_at<T>(&self, name: &str, look: impl FnOnce(&Task) -> Result<T>) -> Result<TaskAnd<T>> {
        let _looking = self.only_look();
        let task = self.find(name)?;
        let more = self.explained(look(&task))?;
        let task = task_view::of(&self.project, task)?;
        Ok(TaskAnd { task, more })
    }

    pub fn wait(&self, what: &WaitFor, timeout: Option<Limit>) -> Result<Answer<Awaited>> {
        let project = &self.project;
        let _looking = self.only_look();
        let waited = match what {
            WaitFor::News(since, whose) => {
                let is_mine = |task: &Task| project.is_mine(task);
                let only: Option<&dyn Fn(&Task) -> bool> =
                    (*whose == Whose::Mine).then_some(&is_mine);
                wait::for_news(project, *since, only, timeout, ByHand::Awaited)?
            }
            WaitFor::Tasks(names) => {
                let tasks = reconcile::find_each(project, names)?;
                let ids: Vec<TaskId> = tasks.iter().map(|task| task.id).collect();
                wait::for_tasks(project, &ids, timeout)?
            }
        };
        let awaited = Awaited {
            tasks: task_view::of_each(project, waited.tasks)?,
            cursor: waited.cursor,
        };
        Ok(self.answer(awaited, waited.refusal))
    }

    /// Like `wait` for one task, and answers with that task in full.
    pub fn wait_for(&self, id: TaskId) -> Result<Answer<TaskView>> {
        let waited = wait::for_tasks(&self.project, &[id], None)?;
        replace::warn_of_camps_set_aside(&self.project);
        Ok(self.answer(self.view(id)?, waited.refusal))
    }

    /// For a front end that stays open, and looks again whenever something has happened.
    pub fn watcher(&self) -> Result<Watcher<'_>> {
        Watcher::new(&self.project)
    }

    pub fn log_reader(&self, id: TaskId) -> LogReader {
        LogReader::of_latest(&self.project, id)
    }
}

/// What they have used in all their lives, and the harnesses that have given no cost for it.
fn spending_of(tasks: &[Task]) -> (Usage, BTreeSet<Harness>) {
    let mut usage = Usage::default();
    let mut unpriced = BTreeSet::new();
    for task in tasks {
        usage = usage.plus(task.usage);
        unpriced.extend(task.unpriced.iter().cloned());
        let harness = &task.order.soldier.harness;
        if task.turn > 0 && harness.spends_unseen() {
            unpriced.insert(harness.clone());
        }
    }
    (usage, unpriced)
}
