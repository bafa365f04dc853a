//! Gathers the facts for the text of a turn. The words themselves are in `brief/`.

use anyhow::Result;

use super::Oversight;
use crate::{
    brief::{self, Brief, Parent},
    camp::Camp,
    flow::project::{Project, TaskContext},
    task::{Message, Task, edit::Field, event::Gate},
};

/// What the soldier has not heard yet. `merged` says what was just done to its branch.
pub(super) fn news(context: TaskContext, merged: Option<String>) -> Result<String> {
    let mut paragraphs = as_told(context.project, context.task.unheard_messages())?;
    // Resuming twice without a turn in between says the same thing twice.
    paragraphs.dedup();
    paragraphs.splice(..0, edits(context)?);
    paragraphs.extend(merged);
    Ok(paragraphs.join("\n\n"))
}

/// What has been changed in the task since its soldier last heard of it.
fn edits(context: TaskContext) -> Result<Option<String>> {
    let TaskContext { project, task, .. } = context;
    let order = &task.order;
    let mut changes = Vec::new();
    for field in task.unheard_edits() {
        let value = match field {
            Field::Criteria => project
                .optional_text(order.criteria.as_ref())?
                .unwrap_or_default(),
            Field::Scope => order.scope.join(", "),
            Field::Checks => brief::bullets(&order.checks),
            Field::Base => order.base.to_string(),
            _ => project.ledger.text(&order.prompt)?,
        };
        changes.push((field, value));
    }
    Ok((!changes.is_empty() && task.turn > 1).then(|| brief::news::edited(&changes)))
}

/// All that a soldier must be told when it remembers nothing.
pub(super) fn whole(
    context: TaskContext,
    camp: &Camp,
    oversight: &dyn Oversight,
    news: &str,
) -> Result<String> {
    let TaskContext {
        project,
        task,
        settings,
        ..
    } = context;
    let mailbox = project.mailbox(task);
    let heard = &task.messages[..task.messages_heard];
    let mut commits = Vec::new();
    for id in task.commits() {
        // A task that was taken over from another clone may name commits that never came here.
        if project.repo.has(*id) {
            commits.push(project.repo.commit(*id)?.to_string());
        }
    }
    let mut protected = project.protected(settings);
    if task.order.allow.contains(&Gate::Protected) {
        protected.clear();
    }
    let brief = Brief {
        task,
        prompt: project.ledger.text(&task.order.prompt)?,
        criteria: project.optional_text(task.order.criteria.as_ref())?,
        repository: project.repo.root(),
        camp: &camp.path,
        is_sparse: project.repo.is_sparse(&camp.worktree.git_dir)?,
        setup_output: camp.setup_output(),
        base: project.target_of(task)?,
        report: &mailbox.report,
        pause: &mailbox.pause,
        checks: project
            .checks(settings, task)
            .into_iter()
            .map(|check| check.run)
            .collect(),
        protected,
        invariants: &settings.policy.invariants,
        parents: parents(project, task)?,
        ownership: oversight.ownership(task),
        commits,
        said_earlier: as_told(project, heard.iter().filter(|message| !message.automatic))?,
        news,
    };
    Ok(brief.text())
}

fn as_told<'a>(
    project: &Project,
    messages: impl IntoIterator<Item = &'a Message>,
) -> Result<Vec<String>> {
    let mut told = Vec::new();
    for message in messages {
        told.push(brief::news::message(
            message,
            &project.ledger.text(&message.text)?,
        ));
    }
    Ok(told)
}

fn parents(project: &Project, task: &Task) -> Result<Vec<Parent>> {
    let mut parents = Vec::new();
    for id in task.order.waits_for() {
        let Some(task) = project.ledger.read()?.awaited_as(id)? else {
            continue;
        };
        let report = project.optional_text(task.report.as_ref())?;
        parents.push(Parent { task, report });
    }
    Ok(parents)
}
