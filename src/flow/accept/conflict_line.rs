//! The line in which tasks that land unattended resolve their conflicts, one at a time.
//!
//! A runner takes a place when its task conflicts with the base. Until it leaves, no task that came
//! later lands unattended if it changes any of the same files, since that could undo the resolving.
//! Such a task takes a place behind it. A place is a file that its runner keeps locked, and places
//! are taken only with the landing lock.

use std::{cell::RefCell, collections::BTreeSet, fmt, path::PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    flow::project::{Held, Project},
    process::{self, Lock, OrTrace, Tenure, Wanted, control::Stopped},
    task::{Branch, Sha, TaskId},
};

/// A task's work, as it would land now.
#[derive(Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub task: TaskId,
    pub head: Sha,
    pub base: &'a Branch,
    pub tip: Sha,
}

/// What the file of a place holds.
#[derive(Serialize, Deserialize)]
struct Claim {
    task: TaskId,
    /// The lowest is the first in line.
    rank: u64,
    base: Branch,
    paths: BTreeSet<String>,
}

/// The error of a landing that must wait for another task.
#[derive(Debug)]
pub struct Behind(pub TaskId);

impl fmt::Display for Behind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it waits for {} to resolve a conflict", self.0.short())
    }
}

impl std::error::Error for Behind {}

impl Behind {
    /// Sleeps until that task has left the line.
    pub fn wait(&self, project: &Project) -> Result<(), Stopped> {
        let waiter = &project.repo.waiter;
        let wanted = Wanted {
            path: &path_of(project, self.0),
            what: &format!("{} to resolve a conflict", self.0.short()),
            tenure: Tenure::Long,
        };
        // That task has limits of its own, so a wait that runs out only leads to another look.
        waiter.await_release(wanted).or_trace("wait in line");
        waiter.control().check()
    }
}

/// A runner's place, which is empty until its task first collides.
#[derive(Default)]
pub struct Place {
    lock: RefCell<Option<Lock>>,
}

impl Place {
    /// A task that has a place already keeps its rank.
    pub(super) fn take(&self, project: &Project, arrival: Arrival) -> Result<()> {
        let line = claims(project);
        let own = line.iter().find(|claim| claim.task == arrival.task);
        let last = line.iter().map(|claim| claim.rank).max().unwrap_or(0);
        let claim = Claim {
            task: arrival.task,
            rank: own.map_or(last + 1, |own| own.rank),
            base: arrival.base.clone(),
            paths: paths_of(project, arrival)?,
        };
        let path = path_of(project, arrival.task);
        let mut lock = self.lock.borrow_mut();
        if lock.is_none() {
            *lock = Lock::try_acquire(&path)?;
        }
        // Written in place, since a new file would not be the one that is locked.
        Ok(std::fs::write(path, serde_json::to_vec(&claim)?)?)
    }

    /// For a conflict that was found outside the merge queue. Takes a place, and returns whether it
    /// then had to wait for a task ahead, after which the conflict may be another.
    pub fn join(&self, held: &Held) -> Result<bool> {
        let (project, task) = (held.project, held.task());
        let turn = project.repo.waiter.acquire(Wanted {
            path: &project.paths.landing_lock(),
            what: "another landing",
            tenure: Tenure::Long,
        })?;
        let arrival = Arrival {
            task: task.id,
            head: task.head().context("it has no commits")?,
            base: &project.target_of(task)?,
            tip: project.base_of(task)?,
        };
        self.take(project, arrival)?;
        let ahead = ahead_of(project, arrival)?;
        drop(turn);
        if let Some(ahead) = ahead {
            Behind(ahead).wait(project)?;
        }
        Ok(ahead.is_some())
    }

    pub fn leave(&self) {
        self.lock.take();
    }
}

/// The nearest task ahead in the line that changes any of the same files.
pub(super) fn ahead_of(project: &Project, arrival: Arrival) -> Result<Option<TaskId>> {
    let mut line = claims(project);
    let own = line.iter().find(|claim| claim.task == arrival.task);
    let own_rank = own.map_or(u64::MAX, |own| own.rank);
    line.retain(|claim| claim.rank < own_rank && claim.base == *arrival.base);
    if line.is_empty() {
        return Ok(None);
    }
    let paths = paths_of(project, arrival)?;
    line.retain(|claim| !claim.paths.is_disjoint(&paths));
    let nearest = line.iter().max_by_key(|claim| claim.rank);
    Ok(nearest.map(|claim| claim.task))
}

fn claims(project: &Project) -> Vec<Claim> {
    let read =
        |path: &PathBuf| -> Result<Claim> { Ok(serde_json::from_slice(&std::fs::read(path)?)?) };
    let mut files = process::entries(&project.paths.conflict_line());
    files.retain(|file| Lock::is_held(file));
    let claims = files
        .iter()
        .map(|file| read(file).or_trace("read a place in line"));
    claims.flatten().collect()
}

fn path_of(project: &Project, task: TaskId) -> PathBuf {
    project.paths.conflict_line().join(task.to_string())
}

fn paths_of(project: &Project, arrival: Arrival) -> Result<BTreeSet<String>> {
    let repo = &project.repo;
    let fork = repo.merge_base(arrival.tip, arrival.head)?;
    let changes = repo.changes(fork, arrival.head)?;
    Ok(changes
        .iter()
        .map(|change| change.path.to_string())
        .collect())
}
