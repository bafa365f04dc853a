//! A task whose lock this process has. No turn can start, and no other verb can work in its camp.

use std::{cell::OnceCell, path::Path, time::Duration};

use anyhow::Result;

use super::Project;
use crate::{
    camp::Camp,
    config::Settings,
    process::{
        Lock, Tenure, Waiter, Wanted,
        control::{self, Control, Stopped},
        family,
    },
    refusal::Refusal,
    task::{Action, Notice, NoticeKind, Status, Step, Task, TaskId, event::Body},
};

pub struct Held<'a> {
    pub project: &'a Project,
    task: Task,
    control: Control,
    settings: OnceCell<Settings>,
    _lock: Lock,
}

/// What is needed to run something on a task's behalf. It does not prove that the task is held.
#[derive(Clone, Copy)]
pub struct TaskContext<'a> {
    pub project: &'a Project,
    pub task: &'a Task,
    pub settings: &'a Settings,
    pub control: &'a Control,
}

impl<'a> Held<'a> {
    /// `lock` is the task's. Only a runner has a `control` that can be stopped.
    pub fn with_lock(
        project: &'a Project,
        id: TaskId,
        lock: Lock,
        control: Control,
    ) -> Result<Self> {
        Ok(Self {
            project,
            task: project.task(id)?,
            control,
            settings: OnceCell::new(),
            _lock: lock,
        })
    }

    /// As it was when it was taken, last reloaded or last recorded.
    pub fn task(&self) -> &Task {
        &self.task
    }

    pub fn id(&self) -> TaskId {
        self.task.id
    }

    pub fn control(&self) -> &Control {
        &self.control
    }

    /// They are read once, so that one verb or one turn never sees two versions.
    pub fn settings(&self) -> Result<&Settings> {
        if let Some(settings) = self.settings.get() {
            return Ok(settings);
        }
        let settings = self.project.settings(&self.task)?;
        Ok(self.settings.get_or_init(|| settings))
    }

    pub fn context(&self) -> Result<TaskContext<'_>> {
        Ok(TaskContext {
            project: self.project,
            task: &self.task,
            settings: self.settings()?,
            control: &self.control,
        })
    }

    /// The lock guards the camp, not the ledger, so others can still add events to a held task.
    pub fn reload(&mut self) -> Result<()> {
        self.task = self.project.task(self.task.id)?;
        Ok(())
    }

    /// For a runner, so that its next turn or its checks see the settings as they are by then.
    pub fn forget_settings(&mut self) {
        self.settings.take();
    }

    pub fn record(&mut self, event: impl Into<Body>) -> Result<()> {
        self.task = self.project.record(self.task.id, event)?;
        Ok(())
    }

    /// Ends whatever a lost runner, or a command that has just run, left of the task's processes,
    /// and takes back what they had in a private git directory.
    pub fn end_processes(&self) -> Result<()> {
        let project = self.project;
        project.end_processes(&project.paths.mark_file(self.task.id))?;
        match project.pool.lent_to(self.task.id) {
            Some(camp) => project.take_back(&camp),
            None => Ok(()),
        }
    }
}

impl Project {
    /// Takes a task for `action`, and refuses unless that applies. It waits for another command
    /// that has the task, but never for a runner.
    pub fn hold(&self, id: TaskId, action: Action) -> Result<Held<'_>> {
        // A blocking wait could end up behind a runner that starts meanwhile, for hours.
        let mut next_sleep = Duration::from_millis(1);
        let held = self.wait_on_task(id, |waiter, wanted| {
            waiter.keep_trying(wanted, |time| {
                if let Some(held) = self.try_hold(id)? {
                    return Ok(Some(held));
                }
                let task = self.task(id)?;
                if task.status == Status::Running && !task.is_manual() {
                    return Err(refuse_while_running(&task, action).into());
                }
                // A runner frees its task a moment after it has recorded its end.
                std::thread::sleep(time.min(next_sleep));
                next_sleep = time.min(next_sleep * 2);
                Ok(None)
            })
        })?;
        self.require(held.task(), action)?;
        Ok(held)
    }

    /// Sleeps until neither a runner nor a verb holds the task.
    pub fn await_release(&self, id: TaskId) -> Result<()> {
        self.wait_on_task(id, Waiter::await_release)
    }

    fn wait_on_task<T>(&self, id: TaskId, wait: impl FnOnce(&Waiter, Wanted) -> T) -> T {
        let wanted = Wanted {
            path: &self.paths.task_lock(id),
            what: &format!("another process to finish with {}", id.short()),
            tenure: Tenure::Long,
        };
        wait(&self.repo.waiter, wanted)
    }

    /// For housekeeping, which passes over a task that something else holds.
    pub fn try_hold(&self, id: TaskId) -> Result<Option<Held<'_>>> {
        let Some(lock) = Lock::try_acquire(&self.paths.task_lock(id))? else {
            return Ok(None);
        };
        lock.sign();
        let held = Held::with_lock(self, id, lock, Control::default())?;
        held.end_processes()?;
        Ok(Some(held))
    }

    /// Whether a runner or a verb holds the task at this moment.
    pub fn is_held(&self, id: TaskId) -> bool {
        Lock::is_held(&self.paths.task_lock(id))
    }

    /// Asks the task's runner to end what it is doing. If there is no runner, nothing happens.
    pub fn interrupt(&self, id: TaskId, why: Stopped) {
        control::send(&self.paths.control_pipe(id), control::Request::End(why));
    }

    /// Takes back the camp's private git directory, and says what had to be salvaged from it.
    pub fn take_back(&self, camp: &Camp) -> Result<()> {
        let returned = camp.take_back()?;
        for line in returned.salvage.directions() {
            self.progress.note(&line);
        }
        let mut problems = Vec::new();
        if let Some(tip) = returned.held_back {
            problems.push(format!(
                "its branch was moved or checked out elsewhere during its turn, and so lacks its commits up to {}, which are salvaged",
                tip.short()
            ));
        }
        if let (Some(why), Some(folder)) = (returned.rejection, returned.salvage.folder) {
            problems.push(format!(
                "a part of what it did in git was not taken in, and is kept in {}: {why}",
                folder.display()
            ));
        }
        if !problems.is_empty()
            && let Some(task) = camp.record().task
        {
            self.record(task, Notice::new(NoticeKind::Sandbox, problems.join("; ")))?;
        }
        Ok(())
    }

    /// Ends every process that carries the mark in `mark_file`.
    pub fn end_processes(&self, mark_file: &Path) -> Result<()> {
        // A copy of a repository comes with the marks of the original, whose processes are not ours
        // to end. Loading the identity notices such a copy, and drops them.
        self.ledger.identity();
        family::sweep(mark_file)
    }
}

fn refuse_while_running(task: &Task, action: Action) -> Refusal {
    // Waiting helps only if the turn will end soon, and the caller wants its result.
    let way_on = if action == Action::Discard || task.pause.is_some() {
        Action::Stop
    } else {
        Action::Wait
    };
    Refusal::cannot(action.in_words(), task).hint(Step::On(task.id, way_on))
}
