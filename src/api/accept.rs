//! Requests that decide what becomes of a task's work.

use anyhow::Result;
use serde::Serialize;

use super::{
    Commander, Which,
    answer::{Answer, Salvaged, TaskAnd, Tasks},
};
use crate::{
    flow::{
        accept::{
            land::{self, LandOptions, Rehearsal},
            ship::{Proposed, ShipOptions},
        },
        camps::strike::{self, Unlanded},
        facts::reconcile,
        look::task_view::TaskView,
        run::{queue, upkeep},
        steer::{
            ship_with_fixes,
            verify_on_request::{self, VerifyOptions},
        },
    },
    refusal::Code,
};

#[derive(Serialize)]
pub struct Landed {
    #[serde(flatten)]
    pub tasks: Tasks,
    /// Only a dry run has any.
    pub would_land: Vec<Rehearsal>,
    #[serde(flatten)]
    pub salvaged: Salvaged,
}

#[derive(Default, Serialize)]
pub struct Shipped {
    /// Only a dry run has one.
    pub proposal: Option<Proposed>,
}

#[derive(Serialize)]
pub struct Struck {
    #[serde(flatten)]
    pub tasks: Tasks,
    #[serde(flatten)]
    pub salvaged: Salvaged,
}

impl Commander {
    pub fn verify(&self, name: &str, options: &VerifyOptions) -> Result<Answer<TaskView>> {
        self.change(name, |task| {
            verify_on_request::verify(&self.project, task, options)
        })
    }

    /// Every mission that is done is due.
    pub fn land(&self, which: Which, options: &LandOptions) -> Result<Answer<Landed>> {
        if !options.commits.is_empty() && !matches!(which, Which::Named([_])) {
            return Err(Code::Usage
                .because("--commit takes the commits of one task")
                .into());
        }
        if options.message.is_some() && !matches!(which, Which::Named([_])) {
            return Err(Code::Usage
                .because("-m gives the message for one task")
                .into());
        }
        options.refuse_unfit_message()?;
        let project = &self.project;
        let tasks = self.select(which, land::is_due)?;
        let landings = queue::changing(project, || land::land(project, &tasks, options))?;
        if !options.dry_run {
            upkeep::start_if_due(project);
        }
        Ok(self.answer_batch(&landings.batch)?.map(|tasks| Landed {
            tasks,
            would_land: landings.rehearsals,
            salvaged: Salvaged::of(&landings.batch.salvages),
        }))
    }

    pub fn ship(&self, name: &str, options: &ShipOptions) -> Result<Answer<TaskAnd<Shipped>>> {
        let id = self.find(name)?.id;
        let (proposal, result) = match ship_with_fixes::ship(&self.project, id, options) {
            Ok(proposal) => (proposal, Ok(())),
            Err(error) => (None, Err(error)),
        };
        let more = Shipped { proposal };
        Ok(self
            .answer_about(id, result)?
            .map(|task| TaskAnd { task, more }))
    }

    pub fn strike(&self, names: &[String], unlanded: Unlanded) -> Result<Answer<Struck>> {
        let project = &self.project;
        let batch = queue::changing(project, || {
            strike::strike(project, &reconcile::find_each(project, names)?, unlanded)
        })?;
        upkeep::start_if_due(project);
        Ok(self.answer_batch(&batch)?.map(|tasks| Struck {
            tasks,
            salvaged: Salvaged::of(&batch.salvages),
        }))
    }
}
