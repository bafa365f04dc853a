//! Where plain `land` would be refused because of the task's base, `next` suggests the way round.

use anyhow::Result;

use crate::{
    flow::{facts::ownership, project::Project},
    process::OrTrace,
    task::{Action, Flag, Step, Task},
};

pub(super) fn apply(project: &Project, task: &Task, next: &mut Vec<Step>) {
    let land = Step::On(task.id, Action::Land);
    if task.pr.is_some() || !next.contains(&land) {
        return;
    }
    if let Some(steps) = detour(project, task).or_trace("look at the base").flatten() {
        *next = steps;
    }
}

fn detour(project: &Project, task: &Task) -> Result<Option<Vec<Step>>> {
    let diff = Step::On(task.id, Action::Diff);
    let below = project.unlanded_below(task)?;
    if !below.is_empty() {
        let waits_for_another = below.iter().any(|parent| !project.is_mine(parent));
        return Ok(waits_for_another.then(|| vec![diff, Step::Sync]));
    }
    let target = project.target_of(task)?;
    let Some(tip) = project.repo.tip(&target)? else {
        return Ok(Some(vec![project.step_to_make(&target, task), diff]));
    };
    let began_on_other_work = task.order.parent().is_some() || target != task.order.base;
    let (true, Some(head)) = (began_on_other_work, task.head()) else {
        return Ok(None);
    };
    let tip = project.stand_in_for(task, head, tip)?;
    // That work was squashed or discarded, so a merge would bring its commits along.
    if !ownership::foreign_commits(&project.repo, task, head, &[tip])?.is_empty() {
        return Ok(Some(vec![
            Step::With(task.id, Action::Land, Flag::Rebase),
            diff,
        ]));
    }
    Ok(None)
}
