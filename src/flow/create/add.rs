//! Writes drafts to the ledger.

use anyhow::Result;
use serde::Serialize;

use super::{
    draft::{self, Draft},
    issues,
};
use crate::{
    config::{Request, Via},
    flow::{
        camps::provision,
        project::{Project, confined},
        run::queue::{self, Place},
        steer::vet,
    },
    git::RefUpdate,
    ledger::{Snapshot, Transaction},
    refusal::{Code, Refusal},
    task::{Action, AgentName, Branch, Harness, Kind, Order, Sha, Status, Step, Task, TaskId},
};

/// An issue that has a task gets no other, and that task's id is returned in its place.
pub fn add(project: &Project, requests: &[Request]) -> Result<Vec<TaskId>> {
    let drafts = draft::all(project, &issues::fetch(project, requests)?)?;
    if let [draft] = drafts.as_slice() {
        for order in draft.orders() {
            warn_of_loose_limit(project, order);
        }
    }
    let made = project.ledger.write(|tx| create(tx, &drafts))?;
    Ok(ids_of(project, &drafts, made))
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
    pub race: bool,
}

/// Refuses whatever `add` would, and makes nothing.
pub fn rehearse(project: &Project, requests: &[Request]) -> Result<Vec<Planned>> {
    let drafts = draft::all(project, &issues::fetch(project, requests)?)?;
    let existing = existing_tasks(&project.ledger.read()?, &drafts)?;
    let mut all = Vec::new();
    for (draft, existing) in drafts.iter().zip(existing) {
        if !existing.is_empty() {
            tell_of_existing(project, draft, &existing);
            continue;
        }
        all.extend(
            draft
                .orders()
                .map(|order| planned(order.clone(), draft, &drafts)),
        );
    }
    Ok(all)
}

fn planned(order: Order, draft: &Draft, plan: &[Draft]) -> Planned {
    let name_at = |position: usize| plan[position].order.agent.to_string();
    let mut after: Vec<String> = draft.parents_in_plan.iter().copied().map(name_at).collect();
    after.extend(order.after.iter().map(TaskId::to_string));
    Planned {
        on: draft
            .on_in_plan
            .map(name_at)
            .or(order.on.map(|id| id.to_string())),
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
        race: order.race.is_some(),
    }
}

/// Creates a task, or those of a race, and queues them. They start in the same step if there is room.
pub fn dispatch(project: &Project, request: &Request) -> Result<Vec<TaskId>> {
    let drafts = draft::all(
        project,
        &issues::fetch(project, std::slice::from_ref(request))?,
    )?;
    for order in drafts[0].orders() {
        warn_of_loose_limit(project, order);
    }
    let order = &drafts[0].order;
    if !order.remote {
        confined::refuse_if_walled_off(project.paths.home())?;
    }
    let made = queue::write(project, |tx| {
        let made = create(tx, &drafts)?;
        for id in made.iter().filter(|it| it.is_new).flat_map(|it| &it.ids) {
            queue::enqueue(project, tx, *id, Place::of(order))?;
        }
        Ok(made)
    })?;
    vet::warn_of_surroundings(project, order)?;
    if order.land && !order.ship && project.settings_on(Some(&order.base))?.land.via == Via::Pr {
        project.progress.warn("this repository lands through pull requests, so --land alone will not land it; that takes --ship --land");
    }
    Ok(ids_of(project, &drafts, made))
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

/// The tasks that stand for one draft.
struct Made {
    ids: Vec<TaskId>,
    /// False where its issue had them already.
    is_new: bool,
}

fn create(tx: &mut Transaction, drafts: &[Draft]) -> Result<Vec<Made>> {
    // A task may wait for one that stands later in the plan, so all ids are made first.
    let mut all_made = Vec::new();
    for (draft, mut ids) in drafts.iter().zip(existing_tasks(&tx.before, drafts)?) {
        let is_new = ids.is_empty();
        if is_new {
            for order in draft.orders() {
                ids.push(tx.reserve(&order.title)?);
            }
        }
        all_made.push(Made { ids, is_new });
    }
    let id_at = |position: usize| all_made[position].ids[0];
    for (made, draft) in all_made.iter().zip(drafts).filter(|(made, _)| made.is_new) {
        for (id, order) in made.ids.iter().zip(draft.orders()) {
            let mut order = order.clone();
            order
                .after
                .extend(draft.parents_in_plan.iter().copied().map(id_at));
            if let Some(position) = draft.on_in_plan {
                order.stack_on(id_at(position));
            }
            if let Some(entry) = &mut order.race {
                entry.tasks.clone_from(&made.ids);
            }
            create_one(tx, *id, order)?;
        }
    }
    Ok(all_made)
}

/// For each draft, the tasks that its issue has already.
fn existing_tasks(ledger: &Snapshot, drafts: &[Draft]) -> Result<Vec<Vec<TaskId>>> {
    let mut imported = Vec::new();
    if drafts.iter().any(|draft| draft.order.source.is_some()) {
        imported = ledger.tasks_from_issues()?;
    }
    let existing = |draft: &Draft| match &draft.order.source {
        Some(source) => issues::tasks_for(source, &imported),
        None => Vec::new(),
    };
    Ok(drafts.iter().map(existing).collect())
}

fn ids_of(project: &Project, drafts: &[Draft], all_made: Vec<Made>) -> Vec<TaskId> {
    let mut ids = Vec::new();
    for (draft, made) in drafts.iter().zip(all_made) {
        if !made.is_new {
            tell_of_existing(project, draft, &made.ids);
        }
        ids.extend(made.ids);
    }
    ids
}

fn tell_of_existing(project: &Project, draft: &Draft, existing: &[TaskId]) {
    if let (Some(source), Some(id)) = (&draft.order.source, existing.first()) {
        let note = format!(
            "issue #{} is {} already, so nothing is added for it",
            source.number,
            id.short()
        );
        project.progress.note(&note);
    }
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
