//! The lock that every writer of the ledger holds, and the lock files that git leaves on its refs.

use std::{
    cell::Cell,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Result, ensure};

use super::{Ledger, NotesRef};
use crate::{
    git::RefUpdate,
    process::{self, Lock, OrTrace, Tenure, Wanted},
};

const SHORT_WAIT: Duration = Duration::from_secs(2);
/// A git that is alive frees a ref's lock well within this time.
const STALE_AFTER: Duration = Duration::from_secs(1);

pub(super) struct WriteLock<'a> {
    _file: Lock,
    is_held: &'a Cell<bool>,
}

impl Drop for WriteLock<'_> {
    fn drop(&mut self) {
        self.is_held.set(false);
    }
}

/// While this lives, a write is given up rather than wait long behind another.
#[must_use]
pub struct ShortWaits<'a> {
    timeout: &'a Cell<Option<Duration>>,
    before: Option<Duration>,
}

impl Drop for ShortWaits<'_> {
    fn drop(&mut self) {
        self.timeout.set(self.before);
    }
}

impl Ledger {
    pub fn limit_lock_wait(&self) -> ShortWaits<'_> {
        ShortWaits {
            timeout: &self.lock_timeout,
            before: self.lock_timeout.replace(Some(SHORT_WAIT)),
        }
    }

    pub(super) fn lock(&self) -> Result<WriteLock<'_>> {
        self.refuse_inside_write()?;
        let file = self.repo.waiter.acquire(Wanted {
            path: &self.folder.join("ledger.lock"),
            what: "the ledger's lock",
            tenure: match self.lock_timeout.get() {
                Some(timeout) => Tenure::Unimportant(timeout),
                None => Tenure::Brief,
            },
        })?;
        self.holds_lock.set(true);
        Ok(WriteLock {
            _file: file,
            is_held: &self.holds_lock,
        })
    }

    /// A holder that asked for the lock again would wait for itself for ever.
    pub(super) fn refuse_inside_write(&self) -> Result<()> {
        ensure!(
            !self.holds_lock.get(),
            "the ledger is already being written by this command"
        );
        Ok(())
    }

    /// The lock files that git has on the ledger's refs now.
    fn ref_locks(&self) -> Vec<PathBuf> {
        NotesRef::BOTH
            .into_iter()
            .flat_map(|notes_ref| notes_ref.names().all())
            .map(|name| self.repo.common.join(format!("{name}.lock")))
            .filter(|path| path.exists())
            .collect()
    }

    /// Removes the stale locks that may have stopped `updates`. If one stays, the next try fails
    /// and names it.
    pub(super) fn clear_locks_against(&self, updates: &[RefUpdate], held: &WriteLock) {
        self.clear_stale_ref_locks(held);
        self.repo
            .remove_stale_locks(self.repo.locks_against(updates))
            .or_trace("remove stale locks");
    }

    /// A git that was killed leaves its lock files. Ours write under the ledger's lock, so a file
    /// that stays unchanged while we hold that is stale.
    pub(super) fn clear_stale_ref_locks(&self, _held: &WriteLock) {
        let mut seen = Vec::new();
        for path in self.ref_locks() {
            if let Some(time) = modified(&path) {
                seen.push((path, time));
            }
        }
        if seen.is_empty() {
            return;
        }
        std::thread::sleep(STALE_AFTER);
        for (path, time) in seen {
            if modified(&path) == Some(time) {
                // If it stays, the next update fails and git names it.
                process::remove(&path).or_trace("remove a stale lock");
            }
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
