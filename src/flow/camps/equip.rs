//! What a soldier finds in its camp: its variables, and the folder in which it starts.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{
    camp::Camp,
    flow::project::Project,
    hook,
    process::{self, Environment, Invocation, Job, OrTrace, Role},
    task::{Kind, Task},
};

/// A soldier's command, or a person's in its place, as it runs in the task's camp.
pub fn soldier_job(
    project: &Project,
    task: &Task,
    camp: &Camp,
    role: Role,
    invocation: Invocation,
) -> Result<Job> {
    let mailbox = project.mailbox(task);
    let mut job = camp.job(role, task.id, invocation)?;
    job.env("VEXILLUM_TURN", task.turn.to_string());
    job.env("VEXILLUM_PAUSE", mailbox.pause);
    match task.order.kind {
        Kind::Scout => job.env("VEXILLUM_REPORT", mailbox.report),
        Kind::Mission => job.env_remove("VEXILLUM_REPORT"),
    };
    // A soldier must find git vx to ask a question, however git vx itself was started.
    let mut folders = folders_in(&job.environment(), "PATH");
    folders.extend(process::own_binary().parent().map(Path::to_owned));
    if let Some(path) = std::env::join_paths(folders).or_trace("add git vx to PATH") {
        job.env("PATH", path);
    }
    // In a sandbox, no installer can write our hooks.
    if camp.confinement_of(role).is_none() {
        keep_hooks_in_place(project, camp, &mut job)?;
    }
    Ok(job)
}

/// Puts a `git` first on the job's PATH that undoes what a hook installer does to our hooks.
fn keep_hooks_in_place(project: &Project, camp: &Camp, job: &mut Job) -> Result<()> {
    let programs = project.paths.programs();
    let mut folders = folders_in(&job.environment(), "PATH");
    // A soldier's own command may have started this task, and that `git` must not call itself.
    folders.retain(|folder| !folder.starts_with(&programs));
    let mut candidates = folders.iter().map(|folder| folder.join("git"));
    let Some(real_git) = candidates.find(|git| git.is_absolute() && hook::is_executable(git))
    else {
        return Ok(());
    };
    let folder = programs.join(&camp.name);
    project
        .camp_hooks()
        .write_restoring_git(&folder, &real_git)?;
    folders.insert(0, folder);
    if let Some(path) = std::env::join_paths(folders).or_trace("put our git on PATH") {
        job.env("PATH", path);
    }
    Ok(())
}

/// Where the task's soldier starts. An agent starts in the folder that the task was sent from, so
/// that it loads that folder's instructions. A script starts at the top, as setup and checks do.
pub fn starting_folder(task: &Task, camp: &Camp) -> PathBuf {
    if let Some(folder) = &task.order.folder
        && task.order.soldier.harness.is_agent()
        && let Ok(top) = camp.path.canonicalize()
    {
        // The folder may have been removed since, or replaced by a link that leads out of the camp.
        let path = top.join(folder.as_str());
        if path.is_dir() && path.canonicalize().is_ok_and(|real| real == path) {
            return camp.path.join(folder.as_str());
        }
    }
    camp.path.clone()
}

fn folders_in(environment: &Environment, variable: &str) -> Vec<PathBuf> {
    match environment.get(variable) {
        Some(value) => std::env::split_paths(value).collect(),
        None => Vec::new(),
    }
}
