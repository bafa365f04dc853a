//! Starts a task's runner, or hands a manual task's camp to its person.

use std::fs::File;

use anyhow::{Context, Result};

use super::queue;
use crate::{
    config,
    flow::{
        camps::{merging, provision, strike},
        project::{Held, Project},
    },
    process::{
        self, Invocation, Job, Lock, OrTrace, RUNNER_VERB, Role, Streams, TimedOut, capped,
        control::{self, Control},
    },
    refusal::Refusal,
    task::{
        Cause, Setback, Sha, Task, TaskId,
        event::{Outcome, Reason},
    },
};

/// What a runner is born with. The lock is held from before the start is recorded until the runner
/// exits, so a running task whose lock is free has lost its runner.
pub struct Launch {
    pub id: TaskId,
    is_manual: bool,
    /// Where a new camp for it begins.
    start: Sha,
    lock: Lock,
    control_pipe: File,
}

impl Launch {
    /// None while something else holds the task.
    pub fn prepare(project: &Project, task: &Task, base: Sha) -> Result<Option<Self>> {
        let id = task.id;
        let Some(lock) = Lock::try_acquire(&project.paths.task_lock(id))? else {
            return Ok(None);
        };
        Ok(Some(Self {
            id,
            is_manual: task.is_manual(),
            start: queue::next_turn(task, base).base_commit,
            lock,
            control_pipe: control::create(&project.paths.control_pipe(id))?,
        }))
    }

    fn go(self, project: &Project) -> Result<()> {
        if self.is_manual {
            let held = Held::with_lock(project, self.id, self.lock, Control::default())?;
            return hand_over(&held);
        }

        let folder = project.paths.transcripts(self.id);
        let log = folder.join("runner.log");
        // Every runner of the task adds to it.
        capped::shorten(&log).or_trace("shorten the runner's log");
        let log = std::fs::create_dir_all(&folder)
            .and_then(|()| File::options().create(true).append(true).open(log))
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        // The camp is leased here, while the runner loads, so that `path` has an answer at once. The
        // runner waits for the lock, so its task cannot end before that. If the lease fails, the
        // runner meets the same fault and records it.
        let pool_lock = project.pool.lock().or_trace("lock the pool");
        own_job(project, RUNNER_VERB, self.id)?.detach(Streams {
            stdin: self.lock.into_file().into(),
            stdout: self.control_pipe.into(),
            stderr: log.into(),
        })?;
        if let Some(lock) = pool_lock {
            let leased = project.pool.lease_under(&lock, self.id, self.start);
            leased.or_trace("lease a camp");
        }
        Ok(())
    }
}

/// This program again, in the background, with a hidden `verb` for a task.
pub(super) fn own_job(project: &Project, verb: &str, id: TaskId) -> Result<Job> {
    background_job(project, &[verb, &id.to_string()])
}

pub(super) fn background_job(project: &Project, arguments: &[&str]) -> Result<Job> {
    let mut invocation = Invocation::new(process::own_binary());
    invocation.args(arguments);
    let mut job = Job::new(project.environment(), Role::Background, invocation);
    // A relative path would mean another folder from where the job starts.
    job.env("VEXILLUM_HOME", config::home(project.environment())?);
    job.in_folder(project.repo.root());
    Ok(job)
}

/// Launches tasks whose starts have been recorded. One that fails does not hold up the others.
/// Returns how many failed.
pub fn go_all(project: &Project, launches: Vec<Launch>) -> usize {
    let mut failures = 0;
    for launch in launches {
        let id = launch.id;
        let Err(error) = launch.go(project) else {
            continue;
        };
        failures += 1;
        let detail = tell_of_failure(project, id, &error);
        // If this fails too, the next verb finds the runner lost and records that.
        record_interruption(project, id, &detail).or_trace("record a failed launch");
    }
    failures
}

/// Warns that a launch has failed, and returns the same words for the task's `detail`.
pub fn tell_of_failure(project: &Project, id: TaskId, error: &anyhow::Error) -> String {
    let detail = format!("its runner could not be started: {error:#}");
    project.progress.warn(&format!("{}: {detail}", id.short()));
    detail
}

/// Ends the task's turn as interrupted, if it is still running here.
pub(super) fn record_interruption(project: &Project, id: TaskId, detail: &str) -> Result<()> {
    project.ledger.write(|tx| {
        let task = tx.task(id)?;
        if task.runs_on(project.me()) {
            let ended = task.ending(Outcome::Interrupted, detail);
            tx.append(id, ended)?;
        }
        Ok(())
    })
}

/// Makes a manual task's camp ready, and says where it is.
pub fn hand_over(held: &Held) -> Result<()> {
    let project = held.project;
    let camp = match provision::for_task(held) {
        Ok(camp) => camp,
        Err(error) => return fail_setup(held, &error, None),
    };
    project.mailbox(held.task()).empty()?;
    project.progress.note(&format!(
        "{} is yours, in {}",
        held.id().short(),
        camp.path.display()
    ));
    if let Some(merged) = merging::merge_in(held, &camp)? {
        project.progress.note(&merged);
    }
    Ok(())
}

/// Records that the task's camp could not be made ready. A task that has no work yet leaves no
/// branch or lease behind. It is then held, if `base` says where its base stood before the try.
pub(super) fn fail_setup(held: &Held, error: &anyhow::Error, base: Option<Sha>) -> Result<()> {
    let project = held.project;
    let task = held.task();
    let detail = Refusal::of(error).as_detail();
    project
        .progress
        .warn(&format!("{}: {detail}", task.id.short()));
    let has_no_work = task.turn <= 1 && task.commits().is_empty();
    if has_no_work {
        match strike::vacate(held) {
            Ok(salvage) => provision::tell_of(project, &salvage),
            Err(error) => project.progress.warn(&format!("{error:#}")),
        }
    }
    let reason = if error.is::<TimedOut>() {
        Reason::Timeout
    } else {
        Reason::Setup
    };
    let is_held =
        has_no_work && base.is_some() && reason == Reason::Setup && !task.has_outside_owner();
    let mut ended = task.ending(Outcome::Failed(reason), detail);
    if is_held {
        ended.setback = Some(Setback {
            base,
            ..Cause::Setup.into()
        });
    }
    project.record(task.id, ended)?;
    Ok(())
}
