//! Which check runs of a commit still count. GitHub keeps them all, even after a workflow has been
//! started again by an edit, or cancelled in favour of a newer run.

use std::collections::BTreeSet;

use super::replies::{CheckRun, WorkflowRun};
use crate::forge::CheckState;

/// What starts a series of runs. Two workflows may each have a job of the same name.
#[derive(PartialEq)]
enum Source<'a> {
    Workflow { id: u64, event: &'a str },
    App(u64),
}

pub fn repeats_a_name(runs: &[CheckRun]) -> bool {
    let names: BTreeSet<&str> = runs.iter().map(|run| run.name.as_str()).collect();
    names.len() < runs.len()
}

pub fn drop_from(runs: &mut Vec<CheckRun>, workflows: &[WorkflowRun]) {
    let mut superseded = BTreeSet::new();
    let mut still_to_come = BTreeSet::new();
    for old in runs.iter() {
        let mut newer = runs
            .iter()
            .filter(|new| supersedes(new, old, workflows))
            .peekable();
        if newer.peek().is_none() {
            continue;
        }
        if newer.any(|new| new.name == old.name || has_completed(new, workflows)) {
            superseded.insert(old.id);
        } else {
            still_to_come.insert(old.id);
        }
    }
    runs.retain(|run| !superseded.contains(&run.id));
    for run in runs
        .iter_mut()
        .filter(|run| still_to_come.contains(&run.id))
    {
        run.mark_as_queued();
    }
}

/// Whether the whole workflow of `run` has ended, so that no further job of it will appear.
fn has_completed(run: &CheckRun, workflows: &[WorkflowRun]) -> bool {
    let is_its_own = |workflow: &&WorkflowRun| workflow.check_suite_id == suite_of(run);
    let workflow = workflows.iter().find(is_its_own);
    workflow.is_some_and(|workflow| workflow.status.as_deref() == Some("completed"))
}

fn supersedes(new: &CheckRun, old: &CheckRun, workflows: &[WorkflowRun]) -> bool {
    // A run that was skipped has not tested what the old one did.
    if new.id <= old.id || new.state() == CheckState::Skipped {
        return false;
    }
    let Some(source) = source_of(old, workflows) else {
        return false;
    };
    // The new suite may not yet have come to a job that was cancelled in the old one.
    let gave_way = old.state() == CheckState::Cancelled
        && old.is_from_actions()
        && suite_of(new) > suite_of(old);
    (new.name == old.name || gave_way) && source_of(new, workflows) == Some(source)
}

fn suite_of(run: &CheckRun) -> Option<u64> {
    run.check_suite.as_ref().map(|suite| suite.id)
}

fn source_of<'a>(run: &CheckRun, workflows: &'a [WorkflowRun]) -> Option<Source<'a>> {
    if !run.is_from_actions() {
        return Some(Source::App(run.app.as_ref()?.id));
    }
    let suite = suite_of(run)?;
    let workflow = workflows
        .iter()
        .find(|it| it.check_suite_id == Some(suite))?;
    Some(Source::Workflow {
        id: workflow.workflow_id,
        event: &workflow.event,
    })
}
