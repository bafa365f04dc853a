//! All that a front end can ask for.
//!
//! `Commander` has a method for each request. It brings the ledger up to date, refuses a call from a
//! camp, runs the flow, starts whatever that has made room for, and returns an answer. The answers
//! serialise to the JSON that `docs/json.md` promises. So a front end only translates.

mod accept;
mod answer;
mod create;
mod hints;
mod internal;
mod lane;
mod log_line;
mod look;
mod models;
mod prune;
mod setup;
mod share;
mod steer;
mod task_json;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{
    flow::{
        batch::Batch,
        facts::{checkout, reconcile},
        look::task_view,
        project::{Project, pinned},
        run::queue,
    },
    ledger::ShortWaits,
    process::Environment,
    refusal::{Code, Refusal},
    task::{Task, TaskId},
};

pub use self::{
    accept::Shipped,
    answer::{Answer, TaskAnd, Tasks, Versioned},
    create::WouldAdd,
    lane::{LaneMetadata, LaneRan},
    log_line::LogLine,
    look::{Listing, StatusOptions, WaitFor},
    models::{ListedProfile, Models},
    prune::Pruned,
    setup::{Diagnoses, Initialised, install_manual},
    share::{SyncOptions, SyncResult},
};
pub use crate::flow::{
    accept::{
        land::{LandOptions, Rehearsal},
        ship::{Proposed, ShipOptions},
    },
    camps::strike::Unlanded,
    examine::Adjustments,
    lane::{
        card::BoardCard,
        review_list::{ReviewList, Size},
        running::LaneOptions,
    },
    look::{
        diff::{Diff, DiffDetail, DiffOptions, DiffStart, FileDiff, Uncommitted},
        forecast::Forecast,
        group::{Group, Whose},
        log::{LogEntry, LogOptions, LogReader},
        recent::{Effort, Since, Summary},
        task_view::{Racer, TaskView},
        watcher::Watcher,
    },
    progress::{Progress, Unheard},
    prune::{Item, PruneOptions, Sort},
    run::{notify::NOTIFY_VERB, queue::Place, runner::PANE_VERB, upkeep::UPKEEP_VERB},
    setup::{
        doctor::Level,
        git_hooks::{Hook, gates_did_not_run},
        init::InitOptions,
        kit::CommandingAgent,
    },
    share::worker::WorkOptions,
    steer::{prompt::Urgency, redispatch::RedispatchOptions, verify_on_request::VerifyOptions},
};
pub use crate::git::Content;

/// One repository, opened for one caller. It is cheap, and not for sharing between threads, so a
/// front end that serves several requests opens one for each.
pub struct Commander {
    project: Project,
}

/// The tasks that a verb is to act on.
#[derive(Clone, Copy)]
pub enum Which<'a> {
    Named(&'a [String]),
    /// Every open task that is waiting for that verb.
    AllDue,
    /// Those of them that are the user's own.
    MineDue,
}

impl Commander {
    /// Opens the repository that git would find from `folder`. `environment` is all that git vx and
    /// its children see of the caller's variables.
    ///
    /// If a landing has left the checkout half updated, that is mended first, since even the settings
    /// are read from there.
    pub fn open(
        folder: &Path,
        environment: &Environment,
        progress: Box<dyn Progress>,
    ) -> Result<Self> {
        let commander = Self::open_as_it_is(folder, environment, progress)?;
        checkout::mend_if_abandoned(&commander.project);
        Ok(commander)
    }

    /// Mends nothing. It is for `doctor`, which reports what it finds, and for a hook, whose git may
    /// be changing the checkout itself.
    pub fn open_as_it_is(
        folder: &Path,
        environment: &Environment,
        progress: Box<dyn Progress>,
    ) -> Result<Self> {
        Ok(Self {
            project: Project::open(folder, environment, progress)?,
        })
    }

    /// `environment`, made so that whatever runs with it refuses the settings of a checkout once they
    /// have been edited, until that is committed. With no commander, none that are uncommitted count.
    pub fn pin_settings(commander: Option<&Self>, environment: &Environment) -> Environment {
        pinned::pin(commander.map(|it| &it.project), environment)
    }

    /// A setting from git's own configuration, such as `color.ui`.
    pub fn git_setting(&self, key: &str) -> Option<String> {
        self.project.repo.setting(key)
    }

    /// The shell command that pages git's output. None where the user wants no pager.
    pub fn pager(&self) -> Result<Option<String>> {
        self.project.repo.pager()
    }

    /// The command that opens git's editor.
    pub fn editor(&self) -> Result<String> {
        self.project.repo.editor()
    }

    /// A file in which a person can write something for a task.
    pub fn draft_file(&self, id: TaskId, ending: &str) -> PathBuf {
        self.project.paths.draft(id, ending)
    }

    /// The task in whose camp the caller is.
    pub fn task_here(&self) -> Option<TaskId> {
        self.project.pool.here().map(|(id, _)| id)
    }

    /// `name` is some digits of an id, an agent name or a branch.
    fn find(&self, name: &str) -> Result<Task> {
        let task = reconcile::find(&self.project, name)?;
        if task.race_id().is_some()
            && let Some(caller) = self.project.calling_task()?
            && caller.is_rival_of(task.id)
        {
            let message = format!(
                "{} is in a race with this task, and so is hidden from it",
                task.id.short()
            );
            return Err(Code::Refused.because(message).into());
        }
        Ok(task)
    }

    /// For a request that only looks. What it notices is recorded only if the ledger is free soon.
    fn only_look(&self) -> ShortWaits<'_> {
        self.project.ledger.limit_lock_wait()
    }

    /// `is_due` says which open tasks the verb takes when none is named.
    fn select(&self, which: Which, is_due: impl Fn(&Task) -> bool) -> Result<Vec<Task>> {
        if let Which::Named(names) = which {
            return reconcile::find_each(&self.project, names);
        }
        let mut open = reconcile::open_tasks(&self.project)?;
        open.retain(is_due);
        if matches!(which, Which::MineDue) {
            open.retain(|task| self.project.is_mine(task));
        }
        Ok(open)
    }

    fn view(&self, id: TaskId) -> Result<TaskView> {
        task_view::of(&self.project, self.project.task(id)?)
    }

    /// The tasks as they stand now.
    pub fn views(&self, ids: &[TaskId]) -> Result<Tasks> {
        let tasks = self.project.ledger.read()?.get_each(ids)?;
        Ok(Tasks {
            tasks: task_view::of_each(&self.project, tasks)?,
        })
    }

    /// Runs a flow that changes the named task, and answers with that task.
    fn change(
        &self,
        name: &str,
        flow: impl FnOnce(&Task) -> Result<()>,
    ) -> Result<Answer<TaskView>> {
        let task = self.find(name)?;
        let result = queue::changing(&self.project, || flow(&task));
        self.answer_about(task.id, result)
    }

    /// The task as it stands after a flow, whether or not that went through.
    fn answer_about(&self, id: TaskId, result: Result<()>) -> Result<Answer<TaskView>> {
        let refusal = result.err().map(|error| Refusal::of(&error));
        match (self.view(id), refusal) {
            (Ok(view), refusal) => Ok(self.answer(view, refusal)),
            // The flow's own error says more than the one that followed from it.
            (Err(_), Some(refusal)) => Err(refusal.into()),
            (Err(error), None) => Err(error),
        }
    }

    /// Answers with all the tasks of a batch.
    fn answer_batch(&self, batch: &Batch) -> Result<Answer<Tasks>> {
        Ok(self.answer(self.views(&batch.tasks)?, batch.refusal()))
    }

    fn answer<T>(&self, value: T, refusal: Option<Refusal>) -> Answer<T> {
        Answer {
            value,
            refusal: refusal.map(|refusal| self.with_workable_hints(refusal)),
        }
    }
}
