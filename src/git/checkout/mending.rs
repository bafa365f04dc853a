//! Ends a move of a branch, however far it had come.
//!
//! The branch decides. If it has moved, every file was written, and only the new index may be left
//! to put in place. If it has not, the index is the old one, and the files go back to that.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{
    journal::{Checkout, Journal},
    locks::{self, JournalLock},
    undo::Undo,
};
use crate::{
    git::Repo,
    process::{self, Lock, PostponedSignals},
    task::Branch,
};

/// A move that was cut short.
pub struct Unfinished {
    pub branch: Branch,
    /// The checkout that had the branch.
    pub folder: Option<PathBuf>,
}

/// What was done about a move that had begun to change the files in `folder`.
#[derive(Debug, PartialEq)]
pub enum Mended {
    Finished {
        folder: PathBuf,
    },
    Undone {
        folder: PathBuf,
        /// The files that stay as they are, because the user has changed them since.
        left: Vec<String>,
    },
}

impl Repo {
    /// A move that is still under way does not count.
    pub fn unfinished_advance(&self) -> Result<Option<Unfinished>> {
        if !Journal::path(self).exists() || Lock::is_held(&JournalLock::path(self)) {
            return Ok(None);
        }
        Ok(Journal::read(self)?.map(|journal| Unfinished {
            folder: journal.checkout(self).map(|checkout| checkout.folder),
            branch: journal.branch,
        }))
    }

    /// Finishes or undoes a move that was cut short, once its last git has ended.
    pub fn mend_advance(&self) -> Result<Option<Mended>> {
        if !Journal::path(self).exists() {
            return Ok(None);
        }
        self.mend_journal(&JournalLock::acquire(self)?)
    }

    pub(super) fn mend_journal(&self, lock: &JournalLock) -> Result<Option<Mended>> {
        let Some(journal) = Journal::read(self)? else {
            process::remove(&Journal::path(self))?;
            return Ok(None);
        };
        locks::clear_left_ref_locks(self, &journal)?;
        self.close_journal(&journal, lock)
    }

    /// After a failure the journal stays for another try, but the index is free for the user's git.
    pub(super) fn close_journal(
        &self,
        journal: &Journal,
        lock: &JournalLock,
    ) -> Result<Option<Mended>> {
        let mut mended = None;
        if let Some(checkout) = journal.checkout(self) {
            let result = self.mend_checkout(journal, &checkout, lock);
            if checkout.is_index_locked_by_us(self) {
                process::remove(&checkout.index_lock())?;
            }
            mended = result?;
        }
        process::remove(&Journal::path(self))?;
        Ok(mended)
    }

    fn mend_checkout(
        &self,
        journal: &Journal,
        checkout: &Checkout,
        lock: &JournalLock,
    ) -> Result<Option<Mended>> {
        let next_index = checkout.next_index();
        process::remove(&next_index.with_extension("lock"))?;
        if !next_index.exists() {
            return Ok(None);
        }
        // Git tells a user who meets the lock to remove it, and they may have staged things since.
        let has_kept_index = checkout.is_index_locked_by_us(self);
        let has_moved = match self.tip(&journal.branch)? {
            Some(tip) => self.contains(tip, journal.to)?,
            None => false,
        };
        let folder = checkout.folder.clone();
        if has_moved {
            if has_kept_index {
                checkout.install_next_index()?;
            } else {
                self.bring_index_along(journal, checkout)?;
            }
            process::remove(&next_index)?;
            return Ok(Some(Mended::Finished { folder }));
        }

        if !has_kept_index {
            locks::await_lock(self, &checkout.index_lock(), || {
                Ok(checkout.try_lock_index(self)?.then_some(()))
            })?;
        }
        let _signals = PostponedSignals::begin();
        let undo = Undo {
            repo: self,
            checkout,
            lock,
        };
        let left = undo.run(&journal.files)?;
        process::remove(&next_index)?;
        Ok(Some(Mended::Undone { folder, left }))
    }

    /// Stages the new version of each file whose old version is still staged.
    fn bring_index_along(&self, journal: &Journal, checkout: &Checkout) -> Result<()> {
        if self.head_in(&checkout.worktree)? != Some(journal.to) {
            return Ok(());
        }
        let index = checkout.worktree.index(self)?;
        let mut paths = Vec::new();
        for file in &journal.files {
            let staged = index.entry_by_path(file.name.as_slice().into());
            if staged.map(|entry| entry.id) == file.old.map(|old| old.id.0) {
                paths.push(file.name.as_slice());
            }
        }
        // With no path, git would reset them all.
        if paths.is_empty() {
            return Ok(());
        }
        self.git_in(&checkout.folder, ["--literal-pathspecs", "reset", "-q"])
            .args(["--pathspec-from-file=-", "--pathspec-file-nul"])
            .input(gix::bstr::join("\0", paths))
            .run()
    }
}

impl Checkout {
    /// The index that git updates along with the files. It is there from just before the first file
    /// changes until the move has ended.
    pub fn next_index(&self) -> PathBuf {
        self.worktree.git_dir.join("vexillum-index")
    }

    pub fn index(&self) -> PathBuf {
        self.worktree.git_dir.join("index")
    }

    pub fn install_next_index(&self) -> Result<()> {
        std::fs::rename(self.next_index(), self.index())
            .with_context(|| format!("cannot write {}", self.index().display()))
    }
}
