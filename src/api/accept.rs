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
            rivals,
            ship::{self, Proposed, ShipOptions},
        },
        batch::Batch,
        camps::strike::{self, Unlanded},
        facts::reconcile,
        look::{task_view::TaskView, wait},
        run::{queue, upkeep},
        steer::{
            verify_on_request::{self, VerifyOptions},
            watch,
        },
    },
    refusal::Code,
    task::TaskId,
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
pub struct AllShipped {
    #[serde(flatten)]
    pub tasks: Tasks,
    /// Only a dry run has any.
    pub proposals: Vec<Proposed>,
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
        let mut tasks = self.select(which, land::is_due)?;
        if options.takes_all {
            tasks = rivals::leave_out_undecided(project, tasks)?;
            land::name_other_owners(project, &tasks);
        }
        rivals::warn_of_those_that_have_not_won(project, &tasks);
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
        let task = self.find(name)?;
        let id = task.id;
        let (proposal, result) = match watch::ship(&self.project, &task, options) {
            Ok(_) if options.watch => (None, self.await_pull_requests(&[id])),
            Ok(proposal) => (proposal, Ok(())),
            Err(error) => (None, Err(error)),
        };
        let more = Shipped { proposal };
        Ok(self
            .answer_about(id, result)?
            .map(|task| TaskAnd { task, more }))
    }

    /// Ships every mission of this clone's that is ready. One that is refused stops no other.
    pub fn ship_all(&self, options: &ShipOptions) -> Result<Answer<AllShipped>> {
        let project = &self.project;
        let tasks = self.select(Which::AllDue, |task| ship::is_due(project, task))?;
        let tasks = rivals::leave_out_undecided(project, tasks)?;
        let mut batch = Batch::of(tasks.iter().map(|task| task.id));
        let mut shipped = Vec::new();
        let mut proposals = Vec::new();
        for task in &tasks {
            if let Some(proposal) = batch.attempt(watch::ship(project, task, options)) {
                shipped.push(task.id);
                proposals.extend(proposal);
            }
        }
        if options.watch && !shipped.is_empty() {
            batch.attempt(self.await_pull_requests(&shipped));
        }
        Ok(self
            .answer_batch(&batch)?
            .map(|tasks| AllShipped { tasks, proposals }))
    }

    /// Their runners follow on whether or not this is interrupted.
    fn await_pull_requests(&self, ids: &[TaskId]) -> Result<()> {
        match wait::for_tasks(&self.project, ids, None)?.refusal {
            Some(refusal) => Err(refusal.into()),
            None => Ok(()),
        }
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
