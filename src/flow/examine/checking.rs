//! Decides which checks apply, and runs them on a commit.

use std::path::PathBuf;

use anyhow::Result;

use super::{Adjustments, Failure, Problem};
use crate::{
    camp::Camp,
    config::{Check, Settings},
    flow::{
        camps::{causes, confine, provision, scripts::SetupFailed},
        project::{Project, TaskContext},
    },
    gate::{
        Trial,
        checks::{self, Ran},
    },
    process::{Invocation, OrTrace, Role},
    refusal::{Code, Hint, Refusal},
    task::{Action, AgentName, Notice, Sha, Step, Task, event::CheckRun},
    text::quoted,
};

/// The checks that a landing of all of `tasks` must pass, each command once.
pub(super) fn of_tasks(
    project: &Project,
    settings: &Settings,
    tasks: &[&Task],
    adjustments: &Adjustments,
) -> Vec<Check> {
    let mut checks = Vec::new();
    for task in tasks {
        checks.extend(project.checks(settings, task));
    }
    checks.extend(adjustments.checks.iter().map(|run| Check::unnamed(run)));
    Check::each_once(checks)
}

/// Like `of_tasks`, and it warns of any check that the commander may expect and that will not run.
pub fn wanted(
    project: &Project,
    settings: &Settings,
    tasks: &[&Task],
    adjustments: &Adjustments,
) -> Vec<Check> {
    let wanted = of_tasks(project, settings, tasks, adjustments);

    for run in tasks.iter().flat_map(|task| &task.order.checks) {
        if !wanted.iter().any(|check| check.run == *run) {
            project.progress.warn(&format!(
                "a check from another clone is not run; to run it, add --check {}",
                quoted(run)
            ));
        }
    }
    if let Some(task) = tasks.first()
        && settings.checks.is_empty()
        && project
            .settings_on(None)
            .is_ok_and(|here| !here.checks.is_empty())
    {
        project.progress.warn(&format!(
            "your checkout's checks do not apply: {} does not have them",
            task.order.base
        ));
    }
    wanted
}

/// What is known once every check has passed.
pub(super) struct Passed {
    pub runs: Vec<CheckRun>,
    pub notices: Vec<Notice>,
}

/// Passes if every check does on `commit`. The logs go with the context's task.
///
/// Nothing is run if all have passed on its tree before. Otherwise all are run, since one check may
/// test what an earlier one built.
pub(super) fn run(
    context: TaskContext,
    checks: &[Check],
    commit: Sha,
    adjustments: &Adjustments,
) -> Result<Passed, Failure> {
    let evidence = context.project.evidence();
    let trial = trial_of(context, checks, commit)?;
    // With no check there is nothing to run again, and so no camp to set up.
    let must_run_again = adjustments.recheck && !checks.is_empty();
    let runs = match evidence.passes(&trial) {
        Some(runs) if !must_run_again => runs,
        _ => {
            evidence.forget_passes(&trial)?;
            run_with_retries(context, &trial, commit)?
        }
    };
    Ok(Passed {
        runs,
        notices: evidence.flakes(&trial),
    })
}

pub(super) fn trial_of<'a>(
    context: TaskContext,
    checks: &'a [Check],
    commit: Sha,
) -> Result<Trial<'a>> {
    let TaskContext {
        project,
        task,
        settings,
        ..
    } = context;
    Ok(Trial {
        tree: project.repo.tree_of(commit)?,
        preparation: project.preparation(settings, task)?,
        checks,
    })
}

/// Each further try begins again in a clean camp. In the same one, a check could pass only because
/// of what its failed try had left there.
pub(super) fn run_with_retries(
    context: TaskContext,
    trial: &Trial,
    commit: Sha,
) -> Result<Vec<CheckRun>, Failure> {
    let mut failures_by_check = vec![0; trial.checks.len()];
    loop {
        let problem = match run_all(context, trial, commit) {
            Err(Failure::Work(problem)) => problem,
            other => return other,
        };
        // With no run, it was the setup that failed.
        let Some(failed) = problem.checks.len().checked_sub(1) else {
            return Err(Failure::Work(problem));
        };
        let check = &trial.checks[failed];
        failures_by_check[failed] += 1;
        if failures_by_check[failed] > check.retries {
            return Err(Failure::Work(problem));
        }
        // The next try would write over the only record of how it failed.
        let log = log_of(context, check, commit);
        let kept = log.with_extension(format!("try-{}.log", failures_by_check[failed]));
        std::fs::rename(&log, &kept).or_trace("keep a failed try's log");
        context.project.progress.note(&format!(
            "{}; trying again. Its output is in {}",
            problem.refusal.message,
            kept.display()
        ));
    }
}

fn run_all(context: TaskContext, trial: &Trial, commit: Sha) -> Result<Vec<CheckRun>, Failure> {
    let mut runs = Vec::new();
    let result = provision::for_checks(context, commit, |camp| {
        for check in trial.checks {
            let ran = run_one(context, camp, check, commit)?;
            context.project.evidence().record_check(
                trial,
                check,
                ran.exit_code(),
                context.project.now(),
            )?;
            runs.push(checks::outcome(check, ran.exit_code()));
            if ran.exit_code() != 0 {
                return Ok(Some(refuse(context.task, check, &ran)));
            }
        }
        Ok(None)
    });
    let refusal = match result {
        Ok(None) => return Ok(runs),
        Ok(Some(refusal)) => refusal,
        // The setup ran on the work, which may be what broke it.
        Err(error) if error.is::<SetupFailed>() => Refusal::of(&error),
        Err(error) => return Err(error.into()),
    };
    Err(Failure::Work(Box::new(Problem {
        checks: runs,
        ..Problem::new(refusal, Some(commit))
    })))
}

fn run_one(context: TaskContext, camp: &Camp, check: &Check, commit: Sha) -> Result<Ran> {
    let TaskContext { project, task, .. } = context;
    project
        .progress
        .step(&format!("checking {}: {}", commit.short(), check.name()));
    // The setup, or the check before, may have rewritten tracked files.
    camp.restore_tracked(commit)?;
    let log = log_of(context, check, commit);
    let timeout = check.timeout.unwrap_or(checks::DEFAULT_TIMEOUT);
    let max_size = context.settings.transcripts.max_size;
    let ran = confine::run(project, camp, Role::Check, || {
        let job = camp.job(Role::Check, task.id, Invocation::shell(&check.run))?;
        checks::run(job, context.control, timeout, &log, max_size)
    })?;
    if ran.exit_code() != 0
        && let Some(cause) = causes::outside_the_work(project, camp, &check.run, &ran)?
    {
        return Err(cause.into());
    }
    Ok(ran)
}

fn log_of(context: TaskContext, check: &Check, commit: Sha) -> PathBuf {
    let name = AgentName::from_title(&check.name());
    let folder = context.project.paths.transcripts(context.task.id);
    folder.join(format!("check-{}-{name}.log", commit.short()))
}

fn refuse(task: &Task, check: &Check, ran: &Ran) -> Refusal {
    let resume = Step::On(task.id, Action::Resume);
    Code::Check
        .because(format!(
            "the check `{}` {}",
            check.name(),
            ran.how_it_ended()
        ))
        .evidence(ran.evidence())
        .hint(Hint::new("have its soldier fix it", resume))
}
