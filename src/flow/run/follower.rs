//! Brings each commit from a soldier's private git directory to its real branch, while the turn runs.
//!
//! Whatever goes wrong here costs only time, since the end of the turn brings everything in.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use crate::{
    camp::Camp,
    flow::{facts::commits, progress::Unheard, project::Project},
    process::{OrTrace, thread, watch::Watch},
    task::{Sha, TaskId},
};

/// A burst of commits, as in a rebase, is brought in at most this often.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Git may move the branch a moment after its last write to a folder that is watched.
const SECOND_LOOK: Duration = Duration::from_millis(300);

/// The camp has been lent its private git directory.
pub(super) fn during<T>(
    project: &Project,
    task: TaskId,
    camp: &Camp,
    turn: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(branch) = camp.record().branch else {
        return turn();
    };
    let private = camp.private_dir().path;
    let mut watch = Watch::new();
    watch.folder(&private)?;
    watch.folder(private.join(branch.full()).parent().unwrap_or(&private))?;
    let wake = watch.waker();
    let is_over = AtomicBool::new(false);
    // A project cannot be shared between threads, so the follower opens its own.
    let (root, environment) = (project.repo.root(), project.environment());
    std::thread::scope(|scope| {
        let follower = thread::start_in(scope, || {
            let project = Project::open(root, environment, Box::new(Unheard));
            project
                .and_then(|project| follow(&project, task, watch, &is_over))
                .or_trace("follow the branch");
        })?;
        let result = turn();
        is_over.store(true, Ordering::SeqCst);
        wake();
        follower.thread().unpark();
        result
    })
}

fn follow(project: &Project, task: TaskId, mut watch: Watch, is_over: &AtomicBool) -> Result<()> {
    let camp = project.pool.lent_to(task).context("the task has no camp")?;
    let branch = camp.record().branch.context("the task has no branch")?;
    let tip = || camp.private_dir().find_ref(&branch.full());
    // A commit that is rejected is not tried again at every look.
    let mut last_tried: Option<Sha> = project.repo.tip(&branch)?;
    let mut second_look = None;
    loop {
        let was_woken = watch.sleep(second_look);
        second_look = was_woken.then(|| Instant::now() + SECOND_LOOK);
        std::thread::park_timeout(BETWEEN_LOOKS);
        if is_over.load(Ordering::SeqCst) {
            return Ok(());
        }
        let now = tip();
        if now == last_tried {
            continue;
        }
        last_tried = now;
        if let Some(Some(head)) = camp.follow_branch().or_trace("bring in a commit") {
            commits::record(project, task, head).or_trace("record a commit");
        }
    }
}
