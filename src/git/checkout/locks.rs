//! The locks that the move of a branch holds: its own, the index's, and git's on the ref.

use std::{
    fs::File,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};

use super::journal::{Checkout, Journal};
use crate::{
    git::{RefStorage, Repo},
    process::{OrTrace, Tenure, Wanted},
    refusal::Code,
    task::Branch,
};

/// A busy editor leaves only short gaps between one `git status` and the next.
const POLL: Duration = Duration::from_millis(3);
/// A lock that has been there this long is not about to go, and is waited for no longer.
const LASTING: Duration = Duration::from_secs(30);

const OLD_FOR_A_REF: Duration = Duration::from_secs(10);

/// Marks an error as that of a lock which did not come free, and which would stop any other move too.
#[derive(Debug)]
pub struct StillLocked;

impl std::fmt::Display for StillLocked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a lock did not come free")
    }
}

/// Calls `take` until it has something, or until `lock`, a lock file of git's, has grown old.
pub(super) fn await_lock<T>(
    repo: &Repo,
    lock: &Path,
    mut take: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let wanted = Wanted {
        path: lock,
        what: &format!("another git to free {}", lock.display()),
        tenure: Tenure::Brief,
    };
    repo.waiter.keep_trying(wanted, |_| {
        if let Some(taken) = take()? {
            return Ok(Some(taken));
        }
        let age = modified(lock).and_then(|time| time.elapsed().ok());
        if age > Some(LASTING) {
            let refusal = Code::CheckoutBusy
                .because(format!("another git holds {}", lock.display()))
                .hint("try again when it has ended; if no git is running, remove that file");
            return Err(anyhow::Error::new(refusal).context(StillLocked));
        }
        std::thread::sleep(POLL);
        Ok(None)
    })
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

/// The right to write the journal, and to act on it.
///
/// Each git that changes the checkout's files gets the lock as its stdin. So while the lock is free
/// no such git is running, not even one whose git vx was killed.
pub(super) struct JournalLock(pub File);

impl JournalLock {
    pub fn path(repo: &Repo) -> PathBuf {
        repo.state_folder().join("advance.lock")
    }

    pub fn acquire(repo: &Repo) -> Result<Self> {
        let lock = repo.waiter.acquire(Wanted {
            path: &Self::path(repo),
            what: "an earlier landing to finish with the checkout's files",
            tenure: Tenure::Brief,
        })?;
        Ok(Self(lock.into_file()))
    }
}

impl Drop for JournalLock {
    /// Closing it would not do if git has passed its stdin on to something that lives long.
    fn drop(&mut self) {
        self.0.unlock().or_trace("free the journal's lock");
    }
}

/// Git's own lock on the index of a checkout. It is taken here and not by a git, so that it lasts
/// until the branch has moved. It has the journal for its content, which shows whose it is.
impl Checkout {
    pub fn index_lock(&self) -> PathBuf {
        self.worktree.git_dir.join("index.lock")
    }

    /// False if a git has it.
    pub fn try_lock_index(&self, repo: &Repo) -> Result<bool> {
        let lock = self.index_lock();
        match link_or_copy(&Journal::path(repo), &lock) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error).context(format!("cannot make {}", lock.display())),
        }
    }

    pub fn is_index_locked_by_us(&self, repo: &Repo) -> bool {
        repo.is_lock_of_a_landing(&self.index_lock())
    }
}

impl Repo {
    /// No git holds such a lock, and yet only the landing or its mending may remove it.
    pub(in crate::git) fn is_lock_of_a_landing(&self, lock: &Path) -> bool {
        let Ok(journal) = std::fs::read(Journal::path(self)) else {
            return false;
        };
        !journal.is_empty() && std::fs::read(lock).is_ok_and(|content| content == journal)
    }
}

/// Fails if `to` exists. A link appears whole and needs no room on the disk, but some file systems
/// have none.
pub(super) fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    match std::fs::hard_link(from, to) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {}
        linked => return linked,
    }
    let mut original = File::open(from)?;
    let mut copy = File::create_new(to)?;
    if let Err(error) = io::copy(&mut original, &mut copy) {
        std::fs::remove_file(to)?;
        return Err(error);
    }
    // Git needs an index's own time to notice an edit that was made in the same second.
    copy.set_modified(original.metadata()?.modified()?)
}

/// The lock files that git makes in order to move `branch`. The first is the branch's own.
pub(super) fn ref_locks(repo: &Repo, branch: &Branch, checkout: Option<&Checkout>) -> Vec<PathBuf> {
    let git_dir = checkout.map_or(&repo.common, |checkout| &checkout.worktree.git_dir);
    let mut locks = vec![repo.lock_of_ref(&branch.full())];
    // HEAD is locked too where it names the branch, since it gets a line in its reflog.
    if checkout.is_some() || repo.primary.is_none() {
        locks.push(match repo.ref_storage {
            RefStorage::Files => git_dir.join("HEAD.lock"),
            RefStorage::Reftable => git_dir.join("reftable/tables.list.lock"),
        });
    }
    locks.dedup();
    locks
}

/// Git holds a ref's lock only for moments, so one that is old, and that no live git can hold, was
/// left by a git that was killed. An index's lock lasts as long as an editor is open, and is not among these.
pub(super) fn clear_old_ref_locks(repo: &Repo, ref_locks: &[PathBuf]) -> Result<()> {
    for lock in ref_locks {
        // This returns when the lock has gone, or has grown old.
        let is_settled = || {
            let age = modified(lock).map(|time| time.elapsed().unwrap_or_default());
            Ok(age.is_none_or(|age| age > OLD_FOR_A_REF).then_some(()))
        };
        await_lock(repo, lock, is_settled)?;
        repo.remove_stale_locks(vec![lock.clone()])?;
    }
    Ok(())
}

/// Removes the locks of the journal's `git update-ref`, if that was killed before it could.
pub(super) fn clear_left_ref_locks(repo: &Repo, journal: &Journal) -> Result<()> {
    let checkout = journal.checkout(repo);
    repo.remove_stale_locks(ref_locks(repo, &journal.branch, checkout.as_ref()))?;
    Ok(())
}
