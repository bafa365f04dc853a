//! Makes a camp ready to work in, and winds it down.

use std::fmt;

use anyhow::Result;

use super::causes;
use crate::{
    camp::{Camp, Included, Purpose, Salvage, Stage, Wanted},
    config::Keep,
    flow::project::{Held, Project, TaskContext},
    gate::checks,
    process::{Invocation, Lock, OrTrace, Role},
    refusal::{Code, Refusal},
    task::{Sha, Task, TaskId},
};

/// Marks an error as the failure of `camp.setup` itself, as opposed to a fault of git vx.
#[derive(Debug)]
pub struct SetupFailed;

impl fmt::Display for SetupFailed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the camp could not be set up")
    }
}

/// The task's camp, leased, checked out and set up. Whatever of that was done before is not done
/// again.
pub fn for_task(held: &Held) -> Result<Camp> {
    let context = held.context()?;
    let TaskContext { project, task, .. } = context;
    let start = first_checkout(project, task)?;
    let mut camp = lease(project, task, start)?;
    if camp.record().stage == Stage::Ready {
        return Ok(camp);
    }
    let included = included(context)?;
    while camp.record().stage == Stage::Idle {
        tell_of(project, &camp.remove_dropped_copies(&included)?);
        match camp.occupy(task.id, start, task.branch().as_ref())? {
            Some(salvage) => tell_of(project, &salvage),
            // A camp that holds what cannot be salvaged leaves the pool, and another is leased.
            None => camp = lease(project, task, start)?,
        }
    }
    set_up(context, &camp, &included)?;
    Ok(camp)
}

fn lease(project: &Project, task: &Task, near: Sha) -> Result<Camp> {
    let camp = project.pool.lease(task.id, near)?;
    project
        .camp_hooks()
        .install(&camp.path, || project.pool.lock())?;
    Ok(camp)
}

/// What a new camp for the task begins with: its work so far, or else the commit that it starts
/// from.
fn first_checkout(project: &Project, task: &Task) -> Result<Sha> {
    if task.branch().is_some()
        && let Some(tip) = project.tip_of(task)?
    {
        return Ok(tip);
    }
    match task.base_commit {
        Some(start) if project.repo.has(start) => Ok(start),
        _ => project.base_of(task),
    }
}

/// A camp that no soldier has ever had. It is the caller's alone until this is dropped.
pub struct Borrowed {
    pub camp: Camp,
    _lock: Lock,
}

/// The camp has exactly `commit` checked out, and is not set up.
pub fn borrow(project: &Project, purpose: Purpose, task: TaskId, commit: Sha) -> Result<Borrowed> {
    let wanted = Wanted {
        commit,
        keep: Keep::nothing(),
        included: Included::default(),
        setup: None,
    };
    borrow_clean(project, purpose, task, &wanted)
}

fn borrow_clean(
    project: &Project,
    purpose: Purpose,
    task: TaskId,
    wanted: &Wanted,
) -> Result<Borrowed> {
    let (camp, lock) = project.pool.borrow(purpose, wanted.commit)?;
    project.end_processes(&camp.mark_file(task))?;
    if let Some(leftovers) = camp.clean(task, wanted)? {
        project.progress.warn(&format!(
            "an earlier check left files that only another user can remove; they are now in {}",
            leftovers.display()
        ));
    }
    // A relative folder that git ignores, such as Husky's, exists only in the checkout.
    let hooks = project.repo.hooks_folder();
    let mut folder = camp.path.join(&hooks);
    if !folder.is_dir() {
        folder = project.repo.root().join(&hooks);
    }
    camp.run_post_checkout(&folder, wanted.commit)?;
    Ok(Borrowed { camp, _lock: lock })
}

/// Runs `checks` in a camp that has `commit` and nothing left over, sets it up before them, and
/// tears that down on every way out. They return their refusal, if they have one.
pub fn for_checks(
    context: TaskContext,
    commit: Sha,
    checks: impl FnOnce(&Camp) -> Result<Option<Refusal>>,
) -> Result<Option<Refusal>> {
    let wanted = Wanted {
        commit,
        keep: context.settings.camp.keep()?,
        included: included(context)?,
        setup: context.settings.camp.setup.as_deref(),
    };
    let borrowed = borrow_clean(context.project, Purpose::Checks, context.task.id, &wanted)?;
    let camp = &borrowed.camp;
    let result = set_up_and_check(context, camp, &wanted, checks);
    tear_down(context, camp)?;
    // A stop that came during the teardown outweighs whatever the checks found.
    context.control.check()?;
    result
}

/// Only a run that passes adds to what the camp keeps. Failing to record that costs nothing but a
/// cold start, so it does not fail the checks.
fn set_up_and_check(
    context: TaskContext,
    camp: &Camp,
    wanted: &Wanted,
    checks: impl FnOnce(&Camp) -> Result<Option<Refusal>>,
) -> Result<Option<Refusal>> {
    set_up(context, camp, &wanted.included)?;
    let installed = camp
        .installed_by_setup(wanted)
        .or_trace("list what the setup installed");
    let refusal = checks(camp)?;
    if refusal.is_none()
        && let Some(installed) = installed
    {
        camp.record_pass(wanted, installed)
            .or_trace("record what a camp keeps");
    }
    Ok(refusal)
}

fn included(context: TaskContext) -> Result<Included> {
    let project = context.project;
    match project.checkout_to_include_from(context.task)? {
        Some(checkout) => Included::in_checkout(
            &project.repo,
            &checkout,
            project.included_patterns(context.task)?,
        ),
        None => Ok(Included::default()),
    }
}

fn set_up(context: TaskContext, camp: &Camp, included: &Included) -> Result<()> {
    let project = context.project;
    camp.empty_mirrors()?;
    camp.copy_included(included)?;
    camp.check_out_submodules(&project.pool)?;
    if let Some(script) = &context.settings.camp.setup {
        // From here on a teardown is owed, even if this process is killed.
        camp.update_record(|record| record.stage = Stage::SettingUp)?;
        if let Some(failure) = run_script(context, camp, "setup", script)? {
            return Err(anyhow::Error::new(failure).context(SetupFailed));
        }
    }
    camp.update_record(|record| record.stage = Stage::Ready)
}

/// Runs `camp.teardown` if it is owed, and returns whether it ran. Its failure is only a warning,
/// so that it keeps no camp from being struck.
pub fn tear_down(context: TaskContext, camp: &Camp) -> Result<bool> {
    let Some(script) = &context.settings.camp.teardown else {
        return Ok(false);
    };
    if camp.record().stage < Stage::SettingUp {
        return Ok(false);
    }
    camp.update_record(|record| record.stage = Stage::CheckedOut)?;
    // It is owed even after a stop. A stop that cuts it short stays remembered in `context.control`.
    let control = context.control.for_cleanup();
    let cleanup = TaskContext {
        control: &control,
        ..context
    };
    match run_script(cleanup, camp, "teardown", script) {
        Ok(None) => {}
        Ok(Some(failure)) => context.project.progress.warn(&failure.in_full()),
        Err(error) => context
            .project
            .progress
            .warn(&format!("camp.teardown: {error:#}")),
    }
    Ok(true)
}

/// Runs `camp.<name>`, and returns what went wrong if it did not exit with 0.
fn run_script(
    context: TaskContext,
    camp: &Camp,
    name: &str,
    script: &str,
) -> Result<Option<Refusal>> {
    let TaskContext { project, task, .. } = context;
    project.progress.step(&format!("camp.{name}: {script}"));
    let suffix = if camp.is_borrowed() {
        "-for-checks"
    } else {
        ""
    };
    let log = project
        .paths
        .transcripts(task.id)
        .join(format!("{name}{suffix}.log"));
    let job = camp.job(Role::Setup, task.id, Invocation::shell(script))?;
    let max_size = context.settings.transcripts.max_size;
    let ran = checks::run(
        job,
        context.control,
        checks::DEFAULT_TIMEOUT,
        &log,
        max_size,
    )?;
    if ran.exit_code() == 0 {
        return Ok(None);
    }
    if let Some(cause) = causes::outside_the_work(project, camp, script, &ran)? {
        return Err(cause.into());
    }
    let failure = Code::Check.because(format!("camp.{name} {}", ran.how_it_ended()));
    Ok(Some(failure.evidence(ran.evidence())))
}

/// Says how to get salvaged work back. That is said at once, and not only in the verb's answer,
/// because the verb may yet fail or be interrupted.
pub fn tell_of(project: &Project, salvage: &Salvage) {
    for line in salvage.directions() {
        project.progress.note(&line);
    }
}
