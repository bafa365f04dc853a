//! Changes what was asked of a task. The new order must pass what a new task's would.

use std::collections::HashMap;

use anyhow::Result;

use super::{base, draft};
use crate::{
    config::{cycle, edit::Changes},
    flow::{project::Project, run::queue, steer::vet},
    process::{self, OrTrace},
    refusal::{Code, Refusal},
    task::{
        Action, Order, Task, TaskId,
        edit::{Edited, Field},
        event::Sealed,
    },
};

/// The task as it stands, for an editor.
pub fn form(project: &Project, task: &Task) -> Result<Changes> {
    project.require(task, Action::Edit)?;
    let order = &task.order;
    Ok(Changes {
        title: Some(order.title.clone()),
        base: Some(order.base.to_string()),
        priority: Some(order.priority),
        after: Some(order.after.iter().map(TaskId::to_string).collect()),
        scope: Some(order.scope.clone()),
        checks: Some(order.checks.clone()),
        criteria: Some(
            project
                .optional_text(order.criteria.as_ref())?
                .unwrap_or_default(),
        ),
        prompt: Some(project.ledger.text(&order.prompt)?),
    })
}

pub fn edit(project: &Project, task: &Task, changes: &Changes) -> Result<()> {
    project.require(task, Action::Edit)?;
    let order = changed_order(project, task, changes)?;
    let edited = Edited::between(&task.order, &order);
    if edited.fields.is_empty() {
        project.progress.note("nothing is changed");
        return Ok(());
    }
    if edited
        .fields
        .iter()
        .any(|field| field.concerns_the_soldier())
    {
        let mut changed = task.clone();
        *changed.order = order;
        draft::vet(project, &changed.order, &project.settings(&changed)?)?;
    }

    queue::write(project, |tx| {
        project.require(tx.task(task.id)?, Action::Edit)?;
        // Changing another clone's task must not make the rest of its commands trusted here.
        let was_trusted = project.trusts(tx.task(task.id)?);
        let now = tx.append(task.id, edited.clone())?;
        if was_trusted && !project.trusts(now) {
            let seal = project.ledger.identity().seal(now);
            tx.append(task.id, Sealed { seal })?;
        }
        if edited.fields.contains(&Field::After) || edited.fields.contains(&Field::Base) {
            refuse_cycle(&tx.open_tasks()?, task.id)?;
        }
        Ok(())
    })?;

    if edited.fields.contains(&Field::Base) {
        // They were those of another base. The new one's committed safeguards now hold.
        process::remove(&project.paths.safeguards(task.id)).or_trace("forget the safeguards");
    }
    tell_what_follows(project, task, &edited.fields);
    Ok(())
}

fn changed_order(project: &Project, task: &Task, changes: &Changes) -> Result<Order> {
    let mut order = (*task.order).clone();
    if let Some(title) = &changes.title {
        order.title =
            draft::given_title(title).ok_or_else(|| Code::Usage.because("the title is empty"))?;
    }
    if let Some(prompt) = &changes.prompt {
        order.prompt = vet::checked_text(project, "the prompt", prompt)?;
    }
    match changes.criteria.as_deref() {
        Some(criteria) if criteria.trim().is_empty() => order.criteria = None,
        Some(criteria) => {
            order.criteria = Some(vet::checked_text(project, "the criteria", criteria)?)
        }
        None => {}
    }
    if let Some(scope) = &changes.scope {
        order.scope = filled(scope);
    }
    if let Some(checks) = &changes.checks {
        order.checks = filled(checks);
    }
    if let Some(name) = &changes.base {
        let base = base::resolve(project, Some(name))?;
        if base.from.is_some() {
            return Err(Code::Usage
                .because(format!("`{name}` is not a local branch"))
                .into());
        }
        if base.target != order.base && task.pr.is_some() {
            let refusal = Code::Refused.because("it has a pull request, so its base cannot change");
            return Err(refusal.about(Action::Edit, task.id).into());
        }
        if base.target != order.base && order.race.is_some() {
            let refusal = Code::Refused.because("the tasks of a race have one base");
            return Err(refusal.about(Action::Edit, task.id).into());
        }
        order.base = base.target;
    }
    if let Some(names) = &changes.after {
        let parents = project.ledger.read()?.find_each(&filled(names))?;
        order.after = parents.iter().map(|parent| parent.id).collect();
        if order.after.iter().any(|id| task.is_rival_of(*id)) {
            return Err(Code::Refused
                .because("it would wait for its own race")
                .into());
        }
    }
    order.priority = changes.priority.unwrap_or(order.priority);
    Ok(order)
}

/// An empty value is how a list is emptied from the command line.
fn filled(values: &[String]) -> Vec<String> {
    values
        .iter()
        .filter(|value| !value.trim().is_empty())
        .cloned()
        .collect()
}

/// Two clones can each have added one half of a cycle. Only one through `edited` is this edit's fault.
fn refuse_cycle(open: &[Task], edited: TaskId) -> Result<(), Refusal> {
    let positions: HashMap<TaskId, usize> = open
        .iter()
        .zip(0..)
        .map(|(task, at)| (task.id, at))
        .collect();
    let mut waits_for = Vec::new();
    for task in open {
        let parents = task.order.waits_for();
        waits_for.push(
            parents
                .filter_map(|id| positions.get(&id).copied())
                .collect(),
        );
    }
    let members = cycle::find(&waits_for).unwrap_or_default();
    if !members.iter().any(|at| open[*at].id == edited) {
        return Ok(());
    }
    let describe = |at: &usize| format!("{} {}", open[*at].id.short(), open[*at].order.title);
    Err(Code::Refused
        .because("these tasks would wait for each other in a cycle")
        .evidence(members.iter().map(describe)))
}

/// `task` is as it was before the edit.
fn tell_what_follows(project: &Project, task: &Task, fields: &[Field]) {
    if fields.contains(&Field::Checks) && !project.trusts(task) {
        project
            .progress
            .note("it is another clone's task, so its checks are not run here");
    }
    if task.run.is_none() {
        return;
    }
    if fields.contains(&Field::After) {
        project
            .progress
            .note("it has begun already, so it waits for no other task");
    }
    if fields.iter().any(|field| field.concerns_the_soldier()) && !task.is_manual() {
        project.progress.note(if task.is_active() {
            "its soldier hears of this at its next turn"
        } else {
            "its soldier hears of this if you resume or prompt it"
        });
    }
}
