//! Requests that steer a task which exists.

use std::process::Stdio;

use anyhow::Result;

use super::{
    Commander, Which,
    answer::{Answer, Salvaged, TaskAnd, Tasks},
};
use crate::{
    flow::{
        look::task_view::TaskView,
        run::queue::{self, Place},
        steer::{
            ask, attach, decide, finish,
            prompt::{self, Urgency},
            redispatch::{self, RedispatchOptions},
            resume::{self, Chosen},
            start, stop,
        },
    },
    task::event::Question,
};

impl Commander {
    /// Every pending task that was added on this clone is due.
    pub fn start(&self, which: Which, place: Place) -> Result<Answer<Tasks>> {
        let project = &self.project;
        let tasks = self.select(which, |task| start::is_due(project, task))?;
        self.answer_batch(&queue::changing(project, || {
            start::start(project, &tasks, place)
        })?)
    }

    /// Whatever a reboot or a setback has stopped is due.
    pub fn resume(&self, which: Which) -> Result<Answer<Tasks>> {
        let project = &self.project;
        let tasks = self.select(which, |task| resume::is_stranded(project, task))?;
        let chosen = match which {
            Which::Named(_) => Chosen::ByName,
            Which::AllDue => Chosen::AllStranded,
        };
        self.answer_batch(&queue::changing(project, || {
            Ok(resume::resume(project, &tasks, chosen))
        })?)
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
