//! Requests that make tasks.

use anyhow::Result;
use serde::Serialize;

use super::{Commander, answer::Answer};
use crate::{
    config::Request,
    flow::{
        create::add::{self, Planned},
        look::task_view::TaskView,
        run::queue,
    },
    task::TaskId,
};

#[derive(Serialize)]
pub struct WouldAdd {
    pub would_add: Vec<Planned>,
}

impl Commander {
    pub fn rehearse_add(&self, requests: &[Request]) -> Result<WouldAdd> {
        let would_add = add::rehearse(&self.project, requests)?;
        Ok(WouldAdd { would_add })
    }

    /// Makes all the tasks or none, and starts none. Only the ids come back, since a plan may be very
    /// large. `views` has the rest.
    pub fn add(&self, requests: &[Request]) -> Result<Vec<TaskId>> {
        queue::refuse_in_camp(&self.project)?;
        add::add(&self.project, requests)
    }

    /// Makes a task and queues it. It is refused, although the task then exists, if its start failed.
    pub fn dispatch(&self, request: &Request) -> Result<Answer<TaskView>> {
        let id = queue::changing(&self.project, || add::dispatch(&self.project, request))?;
        let view = self.view(id)?;
        let refusal = add::failure_to_start(&view.task);
        Ok(self.answer(view, refusal))
    }
}
