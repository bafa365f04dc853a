//! Who has a camp. The lease is stored as the reason of git's own worktree lock, so that
//! `git worktree list` shows it and `git worktree prune` respects it.

use std::path::Path;

use anyhow::Result;

use super::Camp;
use crate::{process, task::TaskId, text::headline};

const LOCK_FILE: &str = "locked";

/// `hooks/camp` reads the task's id from behind these words too.
const TASK_REASON: &str = "git vx task ";

const ASIDE_REASON: &str = "git vx set this aside: ";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lease {
    Free,
    Task(TaskId),
    /// It holds something that no ref can, and stays out of the pool until a person unlocks it.
    Kept,
    /// It could not be reset, and is out of the pool until it is salvaged and removed.
    SetAside,
}

impl Lease {
    pub(super) fn of(git_dir: &Path) -> Self {
        let Ok(reason) = std::fs::read_to_string(git_dir.join(LOCK_FILE)) else {
            return Self::Free;
        };
        match reason.trim_end().strip_prefix(TASK_REASON).map(str::parse) {
            Some(Ok(task)) => Self::Task(task),
            _ if reason.starts_with(ASIDE_REASON) => Self::SetAside,
            _ => Self::Kept,
        }
    }

    /// The reason of a lock that leases a camp to `task`.
    pub(super) fn reason(task: TaskId) -> String {
        format!("{TASK_REASON}{task}")
    }

    pub(super) fn reason_to_set_aside(why: &str) -> String {
        format!("{ASIDE_REASON}{}", headline(why, 300))
    }
}

impl Camp {
    pub fn lease(&self) -> Lease {
        Lease::of(&self.worktree.git_dir)
    }

    /// Why it is set aside, if it is.
    pub fn why_set_aside(&self) -> Option<String> {
        let reason = self.worktree.state_file(LOCK_FILE)?;
        Some(reason.strip_prefix(ASIDE_REASON)?.to_owned())
    }

    pub(super) fn lock(&self, reason: &str) -> Result<()> {
        process::write_atomically(&self.file(LOCK_FILE), reason, 0o666)
    }

    /// Ends the lease and touches nothing else. The next to take the camp salvages what it finds.
    pub fn give_up(&self) -> Result<()> {
        process::remove(&self.file(LOCK_FILE))
    }
}
