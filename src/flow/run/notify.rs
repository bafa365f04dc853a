//! `notify.run`: a command that is run once each time a task comes to need its commander.

use std::{
    collections::HashMap,
    fs::File,
    io::{Seek, Write},
    process::Stdio,
};

use anyhow::Result;

use super::launch;
use crate::{
    flow::project::Project,
    process::{self, Invocation, Job, Lock, OrTrace, Role, Streams, Tenure, Wanted, capped},
    task::Task,
};

/// The hidden verb that runs the command for one task.
pub const NOTIFY_VERB: &str = "__notify";

/// Hands each piece of news to a process of its own, so that a slow command delays nothing.
pub fn announce(project: &Project, open: &[Task]) {
    let mut is_set_by_base = HashMap::new();
    for task in open {
        if !task.needs_commander() || task.is_wholly_landed() || task.origin != *project.me() {
            continue;
        }
        let is_set = *is_set_by_base.entry(&task.order.base).or_insert_with(|| {
            let settings = project.settings(task).or_trace("read notify.run");
            settings.is_some_and(|settings| settings.notify.run.is_some())
        });
        if is_set {
            // The verb that happens to come by has done its own job, and must not fail for this.
            announce_once(project, task, open).or_trace("start notify.run");
        }
    }
}

/// One cause may hold fifty tasks, and is told of once.
fn is_hold_known(project: &Project, task: &Task, open: &[Task]) -> bool {
    let is_held_alike =
        |other: &&Task| other.hold() == task.hold() && other.order.base == task.order.base;
    task.hold().is_some()
        && open
            .iter()
            .filter(is_held_alike)
            .any(|other| was_told(project, other))
}

fn was_told(project: &Project, task: &Task) -> bool {
    let told = std::fs::read_to_string(project.paths.notified(task.id));
    told.is_ok_and(|told| told == task.news_clock.to_string())
}

fn announce_once(project: &Project, task: &Task, open: &[Task]) -> Result<()> {
    if claim_news(project, task, open)? {
        launch::own_job(project, NOTIFY_VERB, task.id)?.detach(Streams::all(Stdio::null))?;
    }
    Ok(())
}

/// Held while deciding who passes a piece of news on.
pub fn lock_news(project: &Project) -> Result<Lock> {
    project.repo.waiter.acquire(Wanted {
        path: &project.paths.news_lock(),
        what: "the lock on the news",
        tenure: Tenure::Brief,
    })
}

/// True for only one of all the processes that see the same piece of news.
fn claim_news(project: &Project, task: &Task, open: &[Task]) -> Result<bool> {
    let _lock = lock_news(project)?;
    if was_told(project, task) || is_hold_known(project, task, open) {
        return Ok(false);
    }
    let file = project.paths.notified(task.id);
    process::write_atomically(&file, task.news_clock.to_string(), 0o666)?;
    Ok(true)
}

/// Runs the command with `json` on its stdin.
pub fn run(project: &Project, task: &Task, json: &str) -> Result<()> {
    let Some(script) = project.settings(task)?.notify.run else {
        return Ok(());
    };
    let mut input = tempfile::tempfile()?;
    writeln!(input, "{json}")?;
    input.rewind()?;
    let log = File::create(project.paths.notify_log())?;
    // It is not supervised. It may well land a task, and the runners that this starts must outlive it.
    let mut job = Job::new(
        project.environment(),
        Role::Tool,
        Invocation::shell(&script),
    );
    job.in_folder(project.repo.root())
        .run_in_own_group(Streams {
            stdin: input.into(),
            stdout: log.try_clone()?.into(),
            stderr: log.into(),
        })?;
    capped::shorten(&project.paths.notify_log())
}
