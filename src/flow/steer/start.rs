//! Queues tasks here, or offers them to workers. Apart from `work`, this is the only way to run
//! another clone's task.

use std::collections::HashSet;

use anyhow::Result;

use super::{prompt::Urgency, vet};
use crate::{
    flow::{
        batch::Batch,
        camps::strike,
        project::{Project, Surroundings},
        run::queue::{self, Place},
    },
    refusal::Refusal,
    soldier::probe,
    task::{Action, Harness, Phase, Status, Task, allows, event::Sealed},
};

/// Whether `start --all` takes the task.
pub fn is_due(project: &Project, task: &Task) -> bool {
    task.phase() == Phase::Pending && !task.read_only && project.trusts(task)
}

pub fn start(project: &Project, tasks: &[Task], asked: Place, urgency: Urgency) -> Result<Batch> {
    let mut batch = Batch::of(tasks.iter().map(|task| task.id));
    let mut starter = Starter {
        project,
        surroundings: Surroundings::new(project),
        runnable: HashSet::new(),
    };
    let mut to_queue = Vec::new();
    for task in tasks {
        let wants_a_turn = matches!(
            task.phase(),
            Phase::Pending | Phase::Queued | Phase::Interrupted
        );
        if task.is_in_play()
            && !wants_a_turn
            && project.ledger.identity().was_changed_elsewhere(task)
        {
            batch.attempt(project.record(
                task.id,
                Sealed {
                    seal: project.ledger.identity().seal(task),
                },
            ));
            continue;
        }
        let place = place_for(project, task, asked);
        if batch.attempt(starter.vet(task, place)).is_some() {
            to_queue.push((task, place));
        }
    }
    queue::write(project, |tx| {
        for (task, place) in &to_queue {
            // It may be running already. Two `start`s at once must not give it two turns.
            let now = tx.task(task.id)?;
            if matches!(now.status, Status::Pending | Status::Interrupted) || now.queued.is_some() {
                queue::enqueue(project, tx, task.id, *place)?;
                if urgency == Urgency::Now && *place == Place::Here {
                    queue::hurry(tx, task.id)?;
                }
            }
        }
        Ok(())
    })?;
    let starts_here =
        |(task, place): &&(&Task, Place)| *place == Place::Here && task.status != Status::Running;
    if let Some((task, _)) = to_queue.iter().find(starts_here) {
        vet::warn_of_surroundings(project, &task.order)?;
    }
    Ok(batch)
}

/// A task that was added here for a worker goes to one. Once it is on offer, `start` means here.
fn place_for(project: &Project, task: &Task, asked: Place) -> Place {
    let is_untouched = task.queued.is_none() && task.run.is_none();
    if task.order.remote && is_untouched && task.origin == *project.me() {
        return Place::AnyWorker;
    }
    asked
}

/// Remembers what it has looked up, since a plan may start thousands of tasks.
struct Starter<'a> {
    project: &'a Project,
    surroundings: Surroundings<'a>,
    /// The harnesses that were found to be installed.
    runnable: HashSet<&'a Harness>,
}

impl<'a> Starter<'a> {
    fn vet(&mut self, task: &'a Task, place: Place) -> Result<()> {
        let project = self.project;
        let action = match place {
            Place::Here => Action::Start,
            Place::AnyWorker => Action::Offer,
        };
        let verdict = allows(task, action, &self.surroundings.of(task));
        verdict.map_err(|why| Refusal::not_allowed(task, action, why))?;

        if task.runs_on(project.me()) {
            return Ok(());
        }

        let harness = &task.order.soldier.harness;
        if place == Place::Here && !self.runnable.contains(harness) {
            probe::require_installed(project.environment(), &task.order.soldier)?;
            // Broken settings are refused now. Otherwise the task would wait in the queue for ever.
            project.settings(task)?;
            self.runnable.insert(harness);
        }
        if task.run.is_some() && !project.is_home_of(task) {
            // Whatever an earlier turn left here is behind what the other clone has done since.
            strike::vacate(&project.hold(task.id, action)?)?;
        }
        Ok(())
    }
}
