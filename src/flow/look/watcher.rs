//! Sleeps until the ledger changes, a runner ends or a transcript grows.

use std::time::Instant;

use anyhow::Result;

use crate::{
    flow::project::Project,
    process::{Lock, watch::Watch},
    task::{Task, TaskId},
};

pub struct Watcher<'a> {
    project: &'a Project,
    watch: Watch,
    transcripts_of: Option<TaskId>,
}

impl<'a> Watcher<'a> {
    pub fn new(project: &'a Project) -> Result<Self> {
        let mut watch = Watch::new();
        watch.folder(&project.ledger.news_folder())?;
        Ok(Self {
            project,
            watch,
            transcripts_of: None,
        })
    }

    /// Also wakes when the runner of one of `tasks` ends, since one that is killed writes nothing.
    /// Returns whether any of them has a runner.
    pub fn follow_runners<'t>(
        &mut self,
        tasks: impl IntoIterator<Item = &'t Task>,
    ) -> Result<bool> {
        let mut has_runner = false;
        for task in tasks {
            if task.runs_on(self.project.me()) && !task.is_manual() {
                self.watch
                    .lock(self.project.paths.task_lock(task.id), Lock::await_release)?;
                has_runner = true;
            } else if task.is_awaited_on_forge() && task.is_followed_on(self.project.me()) {
                self.watch.lock(
                    self.project.paths.following_lock(task.id),
                    Lock::await_vacancy,
                )?;
                has_runner = true;
            }
        }
        Ok(has_runner)
    }

    /// Also wakes when the last process that could start a queued task has gone.
    pub fn follow_schedulers(&mut self) -> Result<()> {
        self.watch
            .lock(self.project.paths.scheduler_lock(), Lock::await_vacancy)
    }

    /// Also wakes when the last worker on this clone has gone.
    pub fn follow_workers(&mut self) -> Result<()> {
        self.watch
            .lock(self.project.paths.worker_lock(), Lock::await_vacancy)
    }

    /// Also wakes when that task's transcripts grow, and no longer for those of the one before.
    pub fn follow_transcripts(&mut self, id: Option<TaskId>) -> Result<()> {
        if let Some(before) = self.transcripts_of.take() {
            self.watch.forget(&self.project.paths.transcripts(before));
        }
        if let Some(id) = id {
            self.watch
                .growing_files(&self.project.paths.transcripts(id))?;
        }
        self.transcripts_of = id;
        Ok(())
    }

    /// Returns a function with which another thread can end a sleep.
    pub fn waker(&self) -> impl Fn() + Send + Sync + 'static {
        self.watch.waker()
    }

    /// False if `deadline` came before anything happened.
    pub fn sleep(&mut self, deadline: Option<Instant>) -> bool {
        self.watch.sleep(deadline)
    }
}
