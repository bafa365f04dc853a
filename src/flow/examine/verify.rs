//! Examines exactly what would land, and records the result without landing it.

use anyhow::{Context, Result};

use super::{
    Adjustments, Examined, Failure, blame,
    candidate::{self, Builder, Fate},
    checking,
    fast_forward::FastForward,
    gating,
};
use crate::{
    config::Strategy,
    flow::project::{Project, TaskContext},
    gate::tampering,
    refusal::Code,
    task::{
        Action, Sha, Step, Task,
        event::{Checked, TestProof},
    },
};

/// Verifies the result of landing the task on `onto`. Returns the task with that recorded.
pub fn verify(
    context: TaskContext,
    onto: Sha,
    strategy: Strategy,
    adjustments: &Adjustments,
) -> Result<Task, Failure> {
    let project = context.project;
    let head = candidate::judged_head(project, context.task)?;
    let task = &gating::waive(project, context.task, head, adjustments)?;
    let context = TaskContext { task, ..context };
    let target = &project.target_of(task)?;
    let builder = Builder {
        project,
        task,
        target,
        head,
        // So the gates read each of its own commits as it is, and none of its parent's.
        onto: project.stand_in_for(task, head, onto)?,
        fate: Fate::Trial,
        // The work is as good whichever shape its landing may take.
        fast_forward: FastForward::configured(&project.repo, target).allowing_a_merge_commit(),
        message: None,
    };
    let began = project.now();
    let result = examine(context, builder, strategy, adjustments);
    match result.map_err(|failure| blame::assign(context, failure, onto, adjustments, began)) {
        Ok(examined) => {
            examined.warn(project, task.id);
            let checked = Checked {
                base: onto,
                ..examined.as_checked(task.id)?
            };
            Ok(record(project, task, &checked)?)
        }
        Err(Failure::Work(problem)) => {
            record(project, task, &problem.as_checked(head, onto))?;
            Err(Failure::Work(problem))
        }
        Err(failure) => Err(failure),
    }
}

/// The result says nothing of a task that has been edited since it was `seen`.
fn record(project: &Project, seen: &Task, checked: &Checked) -> Result<Task> {
    project.ledger.write(|tx| {
        if tx.task(seen.id)?.edits_for_the_soldier() != seen.edits_for_the_soldier() {
            let refusal = Code::WrongState.because("it was edited while it was being checked");
            return Err(refusal.hint(Step::On(seen.id, Action::Verify)).into());
        }
        tx.append(seen.id, checked.clone()).cloned()
    })
}

/// Verifies it as `land` would land it now.
pub fn on_base(context: TaskContext, adjustments: &Adjustments) -> Result<Task, Failure> {
    let base = context.project.base_of(context.task)?;
    verify(context, base, context.settings.land.strategy, adjustments)
}

fn examine(
    context: TaskContext,
    builder: Builder,
    strategy: Strategy,
    adjustments: &Adjustments,
) -> Result<Examined, Failure> {
    let gated = gating::pass(context, builder.build(strategy)?, adjustments)?;
    let checks = checking::wanted(
        context.project,
        context.settings,
        &[context.task],
        adjustments,
    );
    Examined::check(context, vec![gated], &checks, adjustments)
}

/// For a task that has just been verified: runs the checks on the base with only the task's test
/// files added. If they pass there too, the tests prove nothing about the change.
pub fn prove_tests(context: TaskContext, adjustments: &Adjustments) -> Result<Task> {
    let TaskContext { project, task, .. } = context;
    let checks = checking::wanted(project, context.settings, &[task], adjustments);
    if checks.is_empty() {
        return Err(Code::Refused
            .because("there is no check to prove its tests with")
            .hint("add --check CMD")
            .into());
    }
    let checked = task.current_check().context("it has not been verified")?;
    let verified = checked.commit.context("it has not been verified")?;
    let mut changes = project.repo.changes(Some(checked.base), verified)?;
    changes.retain(|change| change.new.is_some() && tampering::is_test(&change.path.to_string()));

    let mut proof = TestProof::NoTests;
    if !changes.is_empty() {
        let tree = project.repo.tree_with(checked.base, &changes)?;
        let tests_only = project.repo.scratch_commit(tree, &[checked.base])?;
        proof = match checking::run(context, &checks, tests_only, adjustments) {
            Ok(_) => TestProof::PassWithout,
            // With no run, it was the setup that failed. That proves nothing either way.
            Err(Failure::Work(problem)) if !problem.checks.is_empty() => TestProof::FailWithout,
            Err(failure) => return Err(failure.into()),
        };
    }
    let proven = Checked {
        tests: Some(proof),
        ..checked.clone()
    };
    project.record(task.id, proven)
}
