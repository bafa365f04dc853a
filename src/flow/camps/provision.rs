//! Makes a camp ready to work in, and winds it down.

use std::path::Path;

use anyhow::Result;

use super::{confine, overwrites, replace, scripts};
use crate::{
    camp::{Backup, Camp, Contents, Included, Lease, Likeness, Purpose, Salvage, Stage, Wanted},
    config::Keep,
    flow::project::{Held, Project, TaskContext},
    hook,
    process::{Lock, OrTrace, Role},
    refusal::Refusal,
    task::{Sha, Task, TaskId},
};

/// The task's camp, leased, checked out and set up. Whatever of that was done before is not done
/// again.
pub fn for_task(held: &Held) -> Result<Camp> {
    let context = held.context()?;
    let TaskContext { project, task, .. } = context;
    let start = first_checkout(project, task)?;
    let mut camp = project.pool.lease(task.id, start)?;
    let mut work = Contents::default();
    let mut backup = Backup::default();
    if camp.record().stage > Stage::Idle {
        confine::assign(context, &camp, &task.order.soldier.harness)?;
        project.install_hooks(&camp)?;
        if camp.record().stage == Stage::Ready {
            return Ok(camp);
        }
        // Its setup or its teardown was cut short, or its folder was made anew.
        scripts::tear_down_if_left_owing(project, &camp, context.settings, context.control)?;
        let checkout = project.checkout_to_include_from(task)?;
        furnish(project, &camp, &included(context, checkout.as_deref())?)?;
        work = camp.contents()?;
        if context.settings.camp.setup.is_some() {
            backup = camp.back_up(&work)?;
        }
    }
    while camp.record().stage == Stage::Idle {
        scripts::tear_down_if_left_owing(project, &camp, context.settings, context.control)?;
        let checkout = project.checkout_to_include_from(task)?;
        let included = included(context, checkout.as_deref())?;
        let likeness = Likeness {
            git_dir: project.repo.git_dir_of(checkout.as_deref()),
            follows_sparse: context.settings.camp.sparse,
            last_lines: hook::camps::INCLUDE,
        };
        let prepare = |camp: &Camp| occupy(context, camp, start, &included, &likeness);
        if let Some((new, _lock)) = replace::if_it_fails(project, &camp, start, prepare)? {
            camp = new;
        }
        // A camp that holds what cannot be salvaged has left the pool, and another is leased.
        if camp.lease() == Lease::Kept {
            camp = project.pool.lease(task.id, start)?;
        }
    }
    set_up_for_soldier(context, &camp, &work)?;
    overwrites::tell_of(context, &camp, &backup)?;
    Ok(camp)
}

/// Tears a soldier's camp down and sets it up again, with its work in place.
pub(super) fn set_up_again(context: TaskContext, camp: &Camp) -> Result<()> {
    scripts::tear_down(context, camp)?;
    set_up_for_soldier(context, camp, &camp.contents()?)
}

/// Whatever the camp then holds beyond `work` was there before the soldier.
fn set_up_for_soldier(context: TaskContext, camp: &Camp, work: &Contents) -> Result<()> {
    let set_up = scripts::set_up(context, camp);
    // A setup that fails leaves its output too.
    if context.settings.camp.setup.is_some() || camp.may_be_changed_by_checkout() {
        camp.record_setup_output(work)
            .or_trace("note what the setup left");
    }
    set_up
}

/// Brings an idle camp to `start` for the task, unless the camp has to be kept.
fn occupy(
    context: TaskContext,
    camp: &Camp,
    start: Sha,
    included: &Included,
    likeness: &Likeness,
) -> Result<()> {
    let TaskContext { project, task, .. } = context;
    // Its last user may have been killed in a teardown.
    project.take_back(camp)?;
    confine::assign(context, camp, &task.order.soldier.harness)?;
    project.install_hooks(camp)?;
    tell_of(project, &camp.remove_dropped_copies(included)?);
    let after_checkout = || {
        run_post_checkout(context, camp, start)?;
        let scripts = &context.settings.camp;
        if scripts.setup.is_some() || scripts.teardown.is_some() || camp.needs_furnishing(included)
        {
            return Ok(Stage::CheckedOut);
        }
        // Recording a stage costs a write, so one with nothing to do is passed over.
        Ok(Stage::Ready)
    };
    if let Some(salvage) = camp.occupy(
        task.id,
        start,
        task.branch().as_ref(),
        likeness,
        after_checkout,
    )? {
        tell_of(project, &salvage);
        if camp.record().stage == Stage::CheckedOut {
            furnish(project, camp, included)?;
        }
    }
    Ok(())
}

/// Like a setup, the hook may install others, and so runs in a camp that has none of ours.
fn run_post_checkout(context: TaskContext, camp: &Camp, start: Sha) -> Result<()> {
    if !camp.has_post_checkout() {
        return Ok(());
    }
    context.project.camp_hooks().lift(&camp.worktree)?;
    let ran = run_hook_as_a_setup(context, camp, start);
    context.project.install_hooks(camp)?;
    ran
}

fn run_hook_as_a_setup(context: TaskContext, camp: &Camp, commit: Sha) -> Result<()> {
    let hook = || camp.run_post_checkout(context.task.id, commit);
    confine::run(context.project, camp, Role::Setup, hook)
}

/// What a new camp for the task begins with: its work so far, or else the commit that it starts
/// from.
fn first_checkout(project: &Project, task: &Task) -> Result<Sha> {
    if task.branch().is_some()
        && let Some(tip) = project.tip_of(task)?
    {
        return Ok(tip);
    }
    if let Some(tip) = task.order.brought {
        anyhow::ensure!(
            project.repo.has(tip),
            "the work that it begins with, {}, is not in this clone",
            tip.short()
        );
        return Ok(tip);
    }
    match task.base_commit {
        Some(start) if project.repo.has(start) => Ok(start),
        _ => project.base_of(task),
    }
}

/// Keeps what `--from` or `--wip` gave a task for as long as that is open, since it may start over.
pub fn ref_of_brought(id: TaskId) -> String {
    format!("refs/vexillum-local/brought/{id}")
}

/// A camp that no soldier has ever had. It is the caller's alone until this is dropped.
pub struct Borrowed {
    pub camp: Camp,
    _lock: Lock,
}

/// The camp has exactly `commit` checked out, and is not set up.
pub fn borrow(context: TaskContext, purpose: Purpose, commit: Sha) -> Result<Borrowed> {
    let project = context.project;
    let checkout = project.checkout_to_include_from(context.task)?;
    let wanted = Wanted {
        commit,
        keep: Keep::nothing(),
        included: Included::default(),
        likeness: Likeness::whole(project.repo.git_dir_of(checkout.as_deref())),
        setup: None,
    };
    borrow_clean(context, purpose, &wanted)
}

fn borrow_clean(context: TaskContext, purpose: Purpose, wanted: &Wanted) -> Result<Borrowed> {
    let TaskContext { project, task, .. } = context;
    let (mut camp, mut lock) = project.pool.borrow(purpose, wanted.commit)?;
    project.end_processes(&camp.mark_file(task.id))?;
    scripts::tear_down_if_left_owing(project, &camp, context.settings, context.control)?;
    let clean = |camp: &Camp| {
        confine::assign(context, camp, &task.order.soldier.harness)?;
        if let Some(leftovers) = camp.clean(task.id, wanted)? {
            project.progress.warn(&format!(
                "an earlier check left files that only another user can remove; they are now in {}",
                leftovers.display()
            ));
        }
        Ok(())
    };
    if let Some(new) = replace::if_it_fails(project, &camp, wanted.commit, clean)? {
        (camp, lock) = new;
    }
    if camp.has_post_checkout() {
        run_hook_as_a_setup(context, &camp, wanted.commit)?;
    }
    Ok(Borrowed { camp, _lock: lock })
}

/// Runs `checks` in a camp that has `commit` and nothing left over, sets it up before them, and
/// tears that down on every way out. They return their refusal, if they have one.
pub fn for_checks(
    context: TaskContext,
    commit: Sha,
    checks: impl FnOnce(&Camp) -> Result<Option<Refusal>>,
) -> Result<Option<Refusal>> {
    let project = context.project;
    let checkout = project.checkout_to_include_from(context.task)?;
    let wanted = Wanted {
        commit,
        keep: context.settings.camp.keep()?,
        included: included(context, checkout.as_deref())?,
        // In a sparse camp, a check would pass without seeing what the task did outside the patterns.
        likeness: Likeness::whole(project.repo.git_dir_of(checkout.as_deref())),
        setup: context.settings.camp.setup.as_deref(),
    };
    let borrowed = borrow_clean(context, Purpose::Checks, &wanted)?;
    let camp = &borrowed.camp;
    let result = set_up_and_check(context, camp, &wanted, checks);
    scripts::tear_down(context, camp)?;
    camp.take_back()?;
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
    furnish(context.project, camp, &wanted.included)?;
    scripts::set_up(context, camp)?;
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

fn included(context: TaskContext, checkout: Option<&Path>) -> Result<Included> {
    let project = context.project;
    match checkout {
        Some(checkout) => Included::in_checkout(
            &project.repo,
            checkout,
            project.included_patterns(context.task)?,
        ),
        None => Ok(Included::default()),
    }
}

/// Adds what a checkout lacks.
fn furnish(project: &Project, camp: &Camp, included: &Included) -> Result<()> {
    camp.empty_mirrors()?;
    camp.copy_included(included)?;
    camp.check_out_submodules(&project.pool)
}

pub(super) fn tell_of_kept(project: &Project, camp: &Camp) {
    project.progress.note(&format!(
        "{} holds a repository that no ref can, and stays as it is",
        camp.path.display()
    ));
}

/// Says how to get salvaged work back. That is said at once, and not only in the verb's answer,
/// because the verb may yet fail or be interrupted.
pub fn tell_of(project: &Project, salvage: &Salvage) {
    for line in salvage.directions() {
        project.progress.note(&line);
    }
}
