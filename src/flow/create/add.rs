//! Writes drafts to the ledger.

use anyhow::Result;
use serde::Serialize;

use super::draft::{self, Draft};
use crate::{
    config::{Request, Via},
    flow::{
        camps::provision,
        project::Project,
        run::queue::{self, Place},
        steer::vet,
    },
    git::RefUpdate,
    ledger::Transaction,
    refusal::{Code, Refusal},
    task::{Action, AgentName, Branch, Harness, Kind, Order, Sha, Status, Step, Task, TaskId},
};

pub fn add(project: &Project, requests: &[Request]) -> Result<Vec<TaskId>> {
    let drafts = draft::all(project, requests)?;
    if let [draft] = drafts.as_slice() {
        warn_of_loose_limit(project, &draft.order);
    }
    project.ledger.write(|tx| create(tx, &drafts))
}

/// A task as `add` would make it.
#[derive(Serialize)]
pub struct Planned {
    pub name: AgentName,
    pub title: String,
    pub kind: Kind,
    pub harness: Harness,
    pub model: Option<String>,
    pub base: Branch,
    /// The names of tasks in the same plan, and the ids of others.
    pub after: Vec<String>,
    pub on: Option<String>,
    /// The tip of the work that `from` or `wip` gives it.
    pub brought: Option<Sha>,
    pub priority: i32,
    pub checks: Vec<String>,
    pub verify: bool,
    pub review: bool,
    pub land: bool,
    pub ship: bool,
    pub remote: bool,
}

/// Refuses whatever `add` would, and makes nothing.
pub fn rehearse(project: &Project, requests: &[Request]) -> Result<Vec<Planned>> {
    let drafts = draft::all(project, requests)?;
    let mut all = Vec::new();
    for draft in &drafts {
        let order = draft.order.clone();
        let in_plan = draft.parents_in_plan.iter();
        let mut after: Vec<String> = in_plan
            .map(|position| drafts[*position].order.agent.to_string())
            .collect();
        after.extend(order.after.iter().map(TaskId::to_string));
        let on_in_plan = draft
            .on_in_plan
            .map(|position| drafts[position].order.agent.to_string());
        all.push(Planned {
            on: on_in_plan.or(order.on.map(|id| id.to_string())),
            brought: order.brought,
            priority: order.priority,
            name: order.agent,
            title: order.title,
            kind: order.kind,
            harness: order.soldier.harness,
            model: order.soldier.model,
            base: order.base,
            after,
            checks: order.checks,
            verify: order.verify,
            review: order.review,
            land: order.land,
            ship: order.ship,
            remote: order.remote,
        });
    }
    Ok(all)
}

/// Creates a task and queues it. It starts in the same step if there is room.
pub fn dispatch(project: &Project, request: &Request) -> Result<TaskId> {
    let order = draft::one(project, request)?;
    warn_of_loose_limit(project, &order);
    let id = queue::write(project, |tx| create_and_queue(project, tx, order.clone()))?;
    vet::warn_of_surroundings(project, &order)?;
    if order.land && !order.ship && project.settings_on(Some(&order.base))?.land.via == Via::Pr {
        project.progress.warn("this repository lands through pull requests, so --land alone will not land it; that takes --ship --land");
    }
    Ok(id)
}

pub fn create_and_queue(project: &Project, tx: &mut Transaction, order: Order) -> Result<TaskId> {
    let id = tx.reserve(&order.title)?;
    let place = Place::of(&order);
    create_one(tx, id, order)?;
    queue::enqueue(project, tx, id, place)?;
    Ok(id)
}

/// What went wrong with a task before `dispatch` returned, and so is the fault of `dispatch`.
pub fn failure_to_start(task: &Task) -> Option<Refusal> {
    let id = task.id.short();
    let message = match task.status {
        Status::Failed if task.is_manual() => format!("the camp of {id} could not be set up"),
        Status::Interrupted => format!("{id} could not be started"),
        _ => return None,
    };
    Some(
        Code::Failed
            .because(message)
            .hint(Step::On(task.id, Action::Resume)),
    )
}

pub fn warn_of_loose_limit(project: &Project, order: &Order) {
    if order.max_tokens.is_some() {
        vet::warn_of_loose_limit(project, &order.soldier.harness);
    }
}

fn create(tx: &mut Transaction, drafts: &[Draft]) -> Result<Vec<TaskId>> {
    // A task may wait for one that stands later in the plan, so all ids are made first.
    let mut ids = Vec::new();
    for draft in drafts {
        ids.push(tx.reserve(&draft.order.title)?);
    }
    for (id, draft) in ids.iter().zip(drafts) {
        let mut order = draft.order.clone();
        order
            .after
            .extend(draft.parents_in_plan.iter().map(|position| ids[*position]));
        if let Some(position) = draft.on_in_plan {
            order.stack_on(ids[position]);
        }
        create_one(tx, *id, order)?;
    }
    Ok(ids)
}

fn create_one(tx: &mut Transaction, id: TaskId, order: Order) -> Result<()> {
    if let Some(tip) = order.brought {
        tx.update_ref(RefUpdate::Put {
            name: provision::ref_of_brought(id),
            new: tip,
        });
    }
    tx.create(id, order)?;
    Ok(())
}
