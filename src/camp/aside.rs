//! Takes a bad camp out of the pool, and puts a new one in its place.

use anyhow::{Context, Result, ensure};

use super::{Camp, Lease, Pool, Stage, Unused};
use crate::{
    process::{Lock, OrTrace},
    task::Sha,
};

/// Whatever spoils every camp that is used must not fill the disk with them.
const MOST_SET_ASIDE: usize = 8;

/// A new camp that has the lease of one that is set aside.
pub struct Replacement {
    pub camp: Camp,
    pub lock: Lock,
    old: Camp,
    /// Keeps the old one from being removed while it may yet be put back. The caller holds that of
    /// a borrowed camp.
    _old_lock: Option<Lock>,
}

impl Pool {
    /// The camps that are set aside. Of any other, only the lease is read.
    pub fn camps_set_aside(&self) -> Vec<Camp> {
        let git_dirs = self.repo.linked_git_dirs();
        git_dirs
            .filter(|git_dir| Lease::of(git_dir) == Lease::SetAside)
            .filter_map(|git_dir| self.camp_at(git_dir))
            .collect()
    }

    /// Sets the caller's camp aside as it stands, and makes another with its HEAD at `near`.
    pub fn replace(&self, old: &Camp, why: &str, near: Sha) -> Result<Replacement> {
        let _lock = self.lock()?;
        ensure!(
            self.camps_set_aside().len() < MOST_SET_ASIDE,
            "too many camps are set aside"
        );
        let task = match old.lease() {
            Lease::Task(task) => Some(task),
            _ => None,
        };
        let old_lock = self.try_borrow(old)?;
        old.set_aside(why, near)?;
        let camp = self.register(old.purpose, task, near).inspect_err(|_| {
            old.give_up().or_trace("put a camp back");
        })?;
        Ok(Replacement {
            lock: self
                .try_borrow(&camp)?
                .context("a new camp is already in use")?,
            camp,
            old: old.clone(),
            _old_lock: old_lock,
        })
    }

    /// Undoes `replace`, except that the old camp is nobody's. Nobody has worked in the new one.
    pub fn put_back(&self, replacement: Replacement) -> Result<()> {
        let Replacement {
            camp, lock, old, ..
        } = replacement;
        old.give_up()?;
        camp.give_up()?;
        self.remove(Unused { camp, _lock: lock })?;
        Ok(())
    }
}

impl Camp {
    fn set_aside(&self, why: &str, near: Sha) -> Result<()> {
        let head = self.leave_branch().or_trace("detach a bad camp").flatten();
        self.update_record(|record| {
            record.stage = Stage::Idle;
            // The checkout got that far, so this commit is not work that was done here.
            if head == Some(near) {
                record.left_at = head;
            }
        })?;
        self.lock(&Lease::reason_to_set_aside(why))
    }

    /// Gives back a camp whose work is salvaged and that cannot be reset. The next task to get it
    /// finds out whether the fault is the camp's.
    pub fn give_up_unreset(&self) -> Result<()> {
        let head = self.leave_branch()?;
        self.update_record(|record| {
            record.stage = Stage::Idle;
            record.left_at = head;
        })?;
        self.give_up()
    }

    /// Frees its branch for another camp, and returns the commit at which it stays.
    fn leave_branch(&self) -> Result<Option<Sha>> {
        let head = self.head()?;
        if let Some(head) = head
            && self.repo.branch_in(&self.worktree)?.is_some()
        {
            self.repo.detach_head(&self.worktree, head)?;
        }
        Ok(head)
    }
}
