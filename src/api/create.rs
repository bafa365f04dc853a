//! Requests that make tasks.

use anyhow::Result;
use serde::Serialize;

use super::{
    Commander,
    answer::{Answer, Tasks},
};
use crate::{
    config::{Request, edit::Changes},
    flow::{
        create::{
            add::{self, Planned},
            edit, issues, revert,
        },
        examine::Adjustments,
        look::task_view::TaskView,
        project::confined,
        run::queue,
    },
    task::TaskId,
};

#[derive(Serialize)]
pub struct WouldAdd {
    pub would_add: Vec<Planned>,
}

impl Commander {
    /// A request like `template` for each open issue with the label that has no task yet.
    pub fn requests_for_label(&self, label: &str, template: &Request) -> Result<Vec<Request>> {
        issues::requests_for(&self.project, label, template)
    }

    pub fn rehearse_add(&self, requests: &[Request]) -> Result<WouldAdd> {
        let would_add = add::rehearse(&self.project, requests)?;
        Ok(WouldAdd { would_add })
    }

    /// Makes all the tasks or none, and starts none. Only the ids come back, since a plan may be very
    /// large. `views` has the rest.
    pub fn add(&self, requests: &[Request]) -> Result<Vec<TaskId>> {
        queue::refuse_in_camp(&self.project)?;
        confined::refuse_if_walled_off(&self.project.repo.common)?;
        add::add(&self.project, requests)
    }

    /// The task, with all that `edit` can change as it stands.
    pub fn edit_form(&self, name: &str) -> Result<(TaskId, Changes)> {
        queue::refuse_in_camp(&self.project)?;
        let task = self.find(name)?;
        Ok((task.id, self.explained(edit::form(&self.project, &task))?))
    }

    pub fn edit(&self, name: &str, changes: &Changes) -> Result<Answer<TaskView>> {
        self.change(name, |task| edit::edit(&self.project, task, changes))
    }

    /// Answers with the new task that undoes the named one. That stays open if it cannot land.
    pub fn revert(&self, name: &str, adjustments: &Adjustments) -> Result<Answer<TaskView>> {
        let project = &self.project;
        queue::refuse_in_camp(project)?;
        let id = self.explained(revert::prepare(project, &self.find(name)?))?;
        self.answer_about(
            id,
            queue::changing(project, || revert::land(project, id, adjustments)),
        )
    }

    /// Makes a task and queues it. It is refused, although the task then exists, if its start failed.
    pub fn dispatch(&self, request: &Request) -> Result<Answer<TaskView>> {
        let ids = queue::changing(&self.project, || add::dispatch(&self.project, request))?;
        let view = self.view(ids[0])?;
        let refusal = add::failure_to_start(&view.task);
        Ok(self.answer(view, refusal))
    }

    /// Like `dispatch`, for a request with a `race`.
    pub fn dispatch_race(&self, request: &Request) -> Result<Answer<Tasks>> {
        let ids = queue::changing(&self.project, || add::dispatch(&self.project, request))?;
        let views = self.views(&ids)?;
        let refusal = views
            .tasks
            .iter()
            .find_map(|view| add::failure_to_start(&view.task));
        Ok(self.answer(views, refusal))
    }
}
