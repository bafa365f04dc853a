//! Requests that steer a task which exists.

use std::process::Stdio;

use anyhow::Result;
use serde::Serialize;

use super::{
    Commander, Which,
    answer::{Answer, Salvaged, TaskAnd, Tasks},
    look::Changes,
};
use crate::{
    brief::news::LineComment,
    flow::{
        facts::reconcile,
        look::{
            diff::{DiffDetail, DiffOptions},
            task_view::TaskView,
        },
        run::queue::{self, Place},
        steer::{
            ask, attach, decide, exec, finish,
            prompt::{self, Urgency},
            redispatch::{self, RedispatchOptions},
            resume::{self, Chosen},
            review, start, stop,
        },
    },
    task::{Action, Sha, event::Question},
};

#[derive(Serialize)]
pub struct Executed {
    pub exit_code: u8,
}

impl Commander {
    /// Every pending task that was added on this clone is due.
    pub fn start(&self, which: Which, place: Place, urgency: Urgency) -> Result<Answer<Tasks>> {
        let project = &self.project;
        let tasks = self.select(which, |task| start::is_due(project, task))?;
        self.answer_batch(&queue::changing(project, || {
            start::start(project, &tasks, place, urgency)
        })?)
    }

    /// Whatever a reboot or a setback has stopped is due.
    pub fn resume(&self, which: Which) -> Result<Answer<Tasks>> {
        let project = &self.project;
        let tasks = self.select(which, |task| resume::is_stranded(project, task))?;
        let chosen = match which {
            Which::Named(_) => Chosen::ByName,
            Which::AllDue | Which::MineDue => Chosen::AllStranded,
        };
        let queued = resume::queued_here(project)?;
        let mut batch = queue::changing(project, || Ok(resume::resume(project, &tasks, chosen)))?;
        if chosen == Chosen::AllStranded {
            batch.tasks.extend(resume::started_among(project, &queued)?);
        }
        self.answer_batch(&batch)
    }

    pub fn decide(&self, name: &str, answer: &str) -> Result<Answer<TaskView>> {
        self.change(name, |task| decide::decide(&self.project, task.id, answer))
    }

    pub fn prompt(&self, name: &str, text: &str, urgency: Urgency) -> Result<Answer<TaskView>> {
        self.change(name, |task| {
            prompt::prompt(&self.project, task.id, text, urgency)
        })
    }

    pub fn stop(&self, name: &str) -> Result<Answer<TaskView>> {
        self.change(name, |task| stop::stop(&self.project, task.id))
    }

    pub fn stop_each(&self, names: &[String]) -> Result<Answer<Tasks>> {
        let project = &self.project;
        let tasks = reconcile::find_each(project, names)?;
        self.answer_batch(&queue::changing(project, || {
            Ok(stop::stop_each(project, &tasks))
        })?)
    }

    /// Runs `command`, or with none a shell, in the task's camp and on the caller's terminal. It
    /// takes no lock and judges nothing.
    pub fn exec(&self, name: &str, command: &[String], stdout: Stdio) -> Result<TaskAnd<Executed>> {
        queue::refuse_in_camp(&self.project)?;
        let id = self.find(name)?.id;
        let exit_code = self.explained(exec::exec(&self.project, id, command, stdout))?;
        Ok(TaskAnd {
            task: self.view(id)?,
            more: Executed { exit_code },
        })
    }

    /// What a person is to review: the change, or what has changed since their last review.
    pub fn to_review(&self, name: &str) -> Result<TaskAnd<Changes>> {
        queue::refuse_in_camp(&self.project)?;
        let task = self.find(name)?;
        self.explained(
            self.project
                .require(&task, Action::Review)
                .map_err(Into::into),
        )?;
        let start = review::start(&self.project, &task)?;
        self.diff(
            name,
            &DiffOptions {
                start,
                ..DiffOptions::new(DiffDetail::Texts)
            },
        )
    }

    /// Records that the work up to `head` has been read, and gives its soldier the comments.
    pub fn review(
        &self,
        name: &str,
        head: Sha,
        comments: &[LineComment],
    ) -> Result<Answer<TaskView>> {
        self.change(name, |task| {
            review::review(&self.project, task.id, head, comments)
        })
    }

    pub fn finish(&self, name: &str) -> Result<Answer<TaskView>> {
        self.change(name, |task| finish::finish(&self.project, task.id))
    }

    pub fn redispatch(
        &self,
        name: &str,
        options: &RedispatchOptions,
    ) -> Result<Answer<TaskAnd<Salvaged>>> {
        let mut more = Salvaged::default();
        let answer = self.change(name, |task| {
            more = Salvaged::of(&[redispatch::redispatch(&self.project, task, options)?]);
            Ok(())
        })?;
        Ok(answer.map(|task| TaskAnd { task, more }))
    }

    /// Runs `command`, or with none the harness's own interface, on the caller's terminal.
    pub fn attach(
        &self,
        name: &str,
        command: &[String],
        stdout: Stdio,
    ) -> Result<Answer<TaskView>> {
        self.change(name, |task| {
            attach::attach(&self.project, task.id, command, stdout)
        })
    }

    /// For a soldier, from its camp.
    pub fn ask(&self, question: Question) -> Result<TaskView> {
        self.view(self.explained(ask::ask(&self.project, question))?)
    }

    /// For a soldier, from its camp.
    pub fn pause(&self, reason: &str, until: Option<&str>) -> Result<TaskView> {
        self.view(self.explained(ask::pause(&self.project, reason, until))?)
    }
}
