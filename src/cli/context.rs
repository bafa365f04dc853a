//! What every verb needs: the commander, and the ways to print its answers.

use std::{
    cell::{Cell, OnceCell},
    path::Path,
};

use anyhow::Result;
use serde::Serialize;

use crate::{
    api::{Answer, Commander, Progress, TaskView, Tasks},
    process::Environment,
    refusal::{Code, Refusal},
    task::Step,
    view::{Format, Page, Ui, inbox},
};

pub struct Context<'a> {
    pub ui: &'a Ui,
    pub environment: &'a Environment,
    /// Where a verb succeeds. Only `exec` changes it.
    pub exit_code: Cell<u8>,
    /// Opened on first use, since some verbs work outside any repository.
    commander: OnceCell<Commander>,
}

impl<'a> Context<'a> {
    /// The folder from which the repository is found.
    pub const FOLDER: &'static str = ".";

    pub fn new(ui: &'a Ui, environment: &'a Environment) -> Self {
        Self {
            ui,
            environment,
            exit_code: Cell::new(0),
            commander: OnceCell::new(),
        }
    }

    pub fn commander(&self) -> Result<&Commander> {
        self.commander_from(Commander::open)
    }

    /// See `Commander::open_as_it_is`.
    pub fn commander_as_it_is(&self) -> Result<&Commander> {
        self.commander_from(Commander::open_as_it_is)
    }

    fn commander_from(
        &self,
        open: fn(&Path, &Environment, Box<dyn Progress>) -> Result<Commander>,
    ) -> Result<&Commander> {
        if let Some(commander) = self.commander.get() {
            return Ok(commander);
        }
        let progress = Box::new(self.ui.narrator.clone());
        let commander = open(Path::new(Self::FOLDER), self.environment, progress)?;
        self.ui.follow_settings(&commander);
        Ok(self.commander.get_or_init(|| commander))
    }

    /// The name of the task in whose camp the command runs.
    pub fn task_here(&self) -> Result<String> {
        // Outside any repository, too, what is missing is the task.
        let here = self.commander().ok().and_then(Commander::task_here);
        let refusal = Code::Usage.because("no task is named, and this is not a task's camp");
        Ok(here.ok_or_else(|| refusal.hint(Step::Status))?.to_string())
    }

    pub fn tell_of_recovery(&self) {
        if let Some(commander) = self.commander.get() {
            commander.tell_of_recovery();
        }
    }

    /// Prints a value as JSON, or as the page that `text` makes of it.
    pub fn print<T: Serialize>(&self, value: &T, text: impl FnOnce(&T) -> Page) -> Result<()> {
        match self.ui.format {
            Format::Json => self.ui.print_json(value, None),
            Format::Text => self.ui.print(&text(value)),
        }
    }

    /// Like `print`, through the pager if the page is longer than the screen.
    pub fn print_long<T: Serialize>(&self, value: &T, text: impl FnOnce(&T) -> Page) -> Result<()> {
        match self.ui.format {
            Format::Json => self.ui.print_json(value, None),
            Format::Text => self.ui.print_long(self.commander()?, &text(value)),
        }
    }

    /// Prints an answer, refused or not, and then fails if it was refused.
    pub fn print_answer<T: Serialize>(
        &self,
        answer: Answer<T>,
        text: impl FnOnce(&T) -> Page,
    ) -> Result<()> {
        match self.ui.format {
            Format::Json => self.ui.print_json(&answer.value, answer.refusal.as_ref())?,
            Format::Text => self.ui.print(&text(&answer.value))?,
        }
        answer.into_result()?;
        Ok(())
    }

    /// Like `print_answer`, for a verb on one task. If that is refused, the error says all that a
    /// person needs, so there is no text.
    pub fn print_unless_refused<T: Serialize>(
        &self,
        answer: Answer<T>,
        text: impl FnOnce(&T) -> Page,
    ) -> Result<()> {
        if answer.refusal.is_some() {
            return self.print_answer(answer, |_| Page::default());
        }
        self.print_answer(answer, text)
    }

    /// Prints the task that a verb has changed, in one line.
    pub fn print_changed(&self, answer: Answer<TaskView>) -> Result<()> {
        self.print_unless_refused(answer, |task| self.line(task))
    }

    /// Prints the tasks that a verb was given, in a line each.
    pub fn print_changed_each(&self, answer: Answer<Tasks>) -> Result<()> {
        let page = self.lines(&answer.value, answer.refusal.as_ref());
        self.print_answer(answer, |_| page)
    }

    /// A line for each of the tasks that a verb was given.
    pub fn lines(&self, Tasks { tasks }: &Tasks, refusal: Option<&Refusal>) -> Page {
        let is_only_task_refused = tasks.len() == 1 && refusal.is_some();
        if self.ui.is_json() || is_only_task_refused {
            return Page::default();
        }
        if tasks.is_empty() {
            self.ui.tell(&Page::of("no task needs that"));
        }
        inbox::lines(tasks, self.ui.width())
    }

    pub fn line(&self, task: &TaskView) -> Page {
        inbox::line(task, self.ui.width())
    }
}
