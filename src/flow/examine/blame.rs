//! Finds out whether a check that fails on a task's work fails on the base without it too.

use jiff::Timestamp;

use super::{Adjustments, Failure, Problem, Remedy, checking};
use crate::{
    config::Check,
    flow::{camps::scripts, project::TaskContext},
    process::{OrTrace, trace},
    refusal::{Code, Hint},
    task::{Sha, Step},
};

/// Returns `failure`, with the base to blame if it is.
///
/// What is known of `base` counts only if it was found at `since` or later, since a check can go
/// red with no commit, as when a service is down.
pub fn assign(
    context: TaskContext,
    failure: Failure,
    base: Sha,
    adjustments: &Adjustments,
    since: Timestamp,
) -> Failure {
    let Failure::Work(mut problem) = failure else {
        return failure;
    };
    let Some(checks) = shared_checks(context, &problem, adjustments) else {
        return Failure::Work(problem);
    };
    match fails_alike(context, &checks, base, since) {
        Ok(true) => blame_the_base(context, &mut problem),
        Ok(false) => {}
        Err(Failure::Stopped(stopped)) => return stopped.into(),
        // Nothing is known of the base, and the work has failed all the same.
        Err(other) => trace::line(format!(
            "cannot check the base: {:#}",
            anyhow::Error::from(other)
        )),
    }
    Failure::Work(problem)
}

/// The repository's checks up to the one that has failed, or none of them where the setup has. None
/// where the problem is one that the base cannot share.
fn shared_checks(
    context: TaskContext,
    problem: &Problem,
    adjustments: &Adjustments,
) -> Option<Vec<Check>> {
    if problem.refusal.code != Code::Check {
        return None;
    }
    let Some(failed) = problem.checks.last() else {
        return Some(Vec::new());
    };
    // A task's own check is meant to fail until the task is done.
    let mut own_checks = context.task.order.checks.iter().chain(&adjustments.checks);
    if own_checks.any(|run| *run == failed.command) {
        return None;
    }
    let mut checks = Check::each_once(context.settings.checks.clone());
    let position = checks
        .iter()
        .position(|check| check.run == failed.command)?;
    checks.truncate(position + 1);
    Some(checks)
}

/// Whether `base` gets as far as the last of `checks`, and fails there. With no check, whether its
/// setup fails.
fn fails_alike(
    context: TaskContext,
    checks: &[Check],
    base: Sha,
    since: Timestamp,
) -> Result<bool, Failure> {
    let trial = checking::trial_of(context, checks, base)?;
    if let Some(last) = checks.last()
        && let Some(has_passed) = context
            .project
            .evidence()
            .has_passed_since(&trial, last, since)
    {
        return Ok(!has_passed);
    }
    context.project.progress.step("checking the base alone");
    // The refusal may point to that log.
    let run = || checking::run_with_retries(context, &trial, base);
    match scripts::keeping_log_of_setup(context.project, context.task.id, run) {
        Ok(_) => Ok(false),
        Err(Failure::Work(problem)) => Ok(problem.checks.len() == checks.len()),
        Err(other) => Err(other),
    }
}

fn blame_the_base(context: TaskContext, problem: &mut Problem) {
    let TaskContext { project, task, .. } = context;
    let target = project.target_of(task).or_trace("name the base");
    let target = target.unwrap_or_else(|| task.order.base.clone());
    problem.remedy = Remedy::Base;
    problem.refusal.message += &format!(", and fails on {target} too");
    let hint = Hint::new(format!("once {target} is mended"), Step::Next(task.id));
    problem.refusal.hint = Some(Box::new(hint));
}
