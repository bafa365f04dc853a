//! Decides how far a task is confined, and lends its camp a private git directory for each job.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{
    camp::{Camp, Confinement, Purpose},
    config::Settings,
    flow::project::{Project, TaskContext},
    process::{self, OrTrace, Role, sandbox::Unavailable},
    refusal::Refusal,
    task::{Harness, Order, SandboxLevel, event::Ended},
};

/// What the settings and a task's order ask for.
pub struct Wish {
    pub level: SandboxLevel,
    /// Only a level that somebody has set covers the user's own commands.
    pub is_set: bool,
    pub is_required: bool,
}

impl Wish {
    /// `of_task` outweighs the settings.
    pub fn new(settings: &Settings, of_task: Option<SandboxLevel>) -> Self {
        let set = of_task.or(settings.sandbox.level);
        let level = set.unwrap_or(SandboxLevel::Repo);
        Self {
            level,
            is_set: set.is_some(),
            is_required: level == SandboxLevel::Strict || settings.sandbox.required,
        }
    }

    fn of(context: TaskContext) -> Self {
        let TaskContext { project, task, .. } = context;
        Self::new(
            context.settings,
            project.sandbox_asked_by(task, context.settings),
        )
    }

    /// None if the level can be had here.
    pub fn obstacle(&self, project: &Project) -> Option<Unavailable> {
        if self.level == SandboxLevel::Off {
            return None;
        }
        project.repo.enforcer(self.level).err()
    }

    fn covers(&self, harness: &Harness) -> bool {
        self.level != SandboxLevel::Off
            && *harness != Harness::MANUAL
            && (harness.is_agent() || self.is_set)
    }
}

/// For a new task. It refuses where a sandbox is required and cannot be had, and otherwise says once
/// that there is none.
pub fn vet(project: &Project, settings: &Settings, order: &Order) -> Result<(), Refusal> {
    let wish = Wish::new(settings, order.sandbox);
    if !wish.covers(&order.soldier.harness) {
        return Ok(());
    }
    let told = project.paths.told_of_no_sandbox();
    let Some(obstacle) = wish.obstacle(project) else {
        // If it is ever lost again, that is news again.
        process::remove(&told).or_trace("forget that there was no sandbox");
        return Ok(());
    };
    if wish.is_required {
        return Err(obstacle.refusal());
    }
    if !told.exists() {
        project
            .progress
            .warn(&format!("soldiers run with no sandbox: {}", obstacle.why));
        project.progress.advise(&obstacle.remedy.into());
        process::write_atomically(&told, "", 0o666).or_trace("note that there is no sandbox");
    }
    Ok(())
}

/// Writes into the camp's record how it is confined from now on. `harness` is the one that will work there.
pub fn assign(context: TaskContext, camp: &Camp, harness: &Harness) -> Result<()> {
    let confinement = confinement(context, camp, harness)?;
    camp.update_record(|record| {
        record.confinement = confinement;
        record.branch = context.task.branch();
        record.rivals = context.task.racers().to_vec();
        record.rivals.retain(|id| *id != context.task.id);
    })
}

fn confinement(
    context: TaskContext,
    camp: &Camp,
    harness: &Harness,
) -> Result<Option<Confinement>> {
    let TaskContext {
        project,
        task,
        settings,
        ..
    } = context;
    let wish = Wish::of(context);
    let is_a_persons = task.is_manual() && !camp.is_borrowed();
    // One that is required stays, and every job that it covers is then refused.
    let is_given_up = || !wish.is_required && wish.obstacle(project).is_some();
    if wish.level == SandboxLevel::Off || is_a_persons || is_given_up() {
        return Ok(None);
    }
    let write = paths(project, &settings.sandbox.write);
    for path in write.iter().filter(|path| !path.exists()) {
        // Only what exists can be allowed.
        std::fs::create_dir_all(path)
            .with_context(|| format!("sandbox.write: cannot make {}", path.display()))?;
    }
    let identity = project.ledger.identity();
    Ok(Some(Confinement {
        level: wish.level,
        // A reviewer's camp runs only `post-checkout`, which may be the soldier's code by then.
        covers_own_commands: wish.is_set || camp.purpose == Purpose::Reviews,
        harness: harness.clone(),
        is_racing: task.race_id().is_some(),
        home: project.paths.home_of_all().to_owned(),
        caches: project.paths.caches(camp.purpose),
        mailbox: project.mailbox(task).folder,
        key: identity.file(),
        clone: identity.clone.clone(),
        write,
        hide: paths(project, &settings.sandbox.hide),
    }))
}

/// Those of a setting. One that begins with `~` is from the home folder, and a relative one from the checkout.
fn paths(project: &Project, setting: &[String]) -> Vec<PathBuf> {
    let home = project.environment().home_folder();
    let resolve = |text: &String| match (PathBuf::from(text).strip_prefix("~"), &home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => project.repo.root().join(text),
    };
    setting.iter().map(resolve).collect()
}

/// Called before a turn, so that a task that cannot be confined fails with the reason.
pub fn require(context: TaskContext) -> Result<(), Refusal> {
    let wish = Wish::of(context);
    let is_needed = wish.is_required && wish.covers(&context.task.order.soldier.harness);
    if is_needed && let Some(obstacle) = wish.obstacle(context.project) {
        return Err(obstacle.refusal());
    }
    Ok(())
}

/// Puts into the ending of a turn in `camp` the level that was in force.
pub fn note_level(context: TaskContext, camp: &Camp, ended: &mut Ended) {
    if let Some(confinement) = camp.confinement_of(Role::Soldier) {
        ended.sandbox = Some(confinement.level);
        return;
    }
    ended.sandbox = Some(SandboxLevel::Off);
    let wish = Wish::of(context);
    if wish.covers(&context.task.order.soldier.harness) {
        let obstacle = wish.obstacle(context.project);
        ended.why_unconfined = obstacle.map(|it| format!("{}; {}", it.why, it.remedy));
    }
}

/// Runs `job`, with the camp lent a private git directory if a job in that role is confined there.
/// A borrowed camp keeps it for its next job.
pub fn run<T>(
    project: &Project,
    camp: &Camp,
    role: Role,
    job: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if camp.confinement_of(role).is_none() {
        return job();
    }
    camp.lend()?;
    let result = job();
    if !camp.is_borrowed() {
        project.take_back(camp)?;
    }
    result
}
