//! Mends a camp whose folder and git directory no longer point at each other.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Camp, Lease, Pool, Stage, retire::remove_leftovers};
use crate::{git::WORKTREE_CONFIG, process};

impl Pool {
    /// Reconnects the camps of a repository that was moved.
    pub fn follow_move(&self) -> Result<()> {
        let _lock = self.lock()?;
        for camp in self.camps() {
            if camp.has_lost_its_repository() {
                camp.point_at_git_dir()?;
            }
        }
        Ok(())
    }

    /// Makes a camp sound without touching any folder that might be another's. Call it under the
    /// pool's lock.
    pub fn repair(&self, camp: Camp) -> Result<Camp> {
        // Another process may have repaired or removed it before the lock was taken.
        let camp = self
            .camp_at(camp.worktree.git_dir)
            .context("the camp has gone")?;
        if camp.is_sound() {
            return Ok(camp);
        }
        std::fs::create_dir_all(&self.folder)?;
        let pool_folder = self.folder.canonicalize()?;
        if camp.has_lost_its_repository() || camp.has_lost_only_its_pointer(&pool_folder) {
            camp.point_at_git_dir()?;
            return Ok(camp);
        }
        // The folder was deleted or replaced. Or this repository is a copy, and the folder belongs
        // to the original.
        let path = unused_path(&pool_folder, &self.folder_name(&camp.name));
        camp.rebuild_at(path)
    }
}

impl Camp {
    /// The folder points at where its git directory was before the repository moved.
    fn has_lost_its_repository(&self) -> bool {
        self.worktree
            .points_at()
            .is_some_and(|target| !target.exists() && target.ends_with(&self.name))
    }

    /// Someone deleted the file `.git` of a camp that is in use, and left the work around it.
    fn has_lost_only_its_pointer(&self, pool_folder: &Path) -> bool {
        self.path.starts_with(pool_folder)
            && self.path.is_dir()
            && !self.path.join(".git").exists()
            && self.lease() != Lease::Free
    }

    fn point_at_git_dir(&self) -> Result<()> {
        self.point_at(&self.worktree.git_dir)
    }

    pub(super) fn point_at(&self, git_dir: &Path) -> Result<()> {
        let pointer = format!("gitdir: {}\n", git_dir.display());
        process::write_atomically(&self.path.join(".git"), pointer, 0o666)
    }

    /// Gives a borrowed camp an empty folder, and removes what it can of the old one. Returns where
    /// the rest now is.
    pub(super) fn move_aside(&self) -> Result<Option<PathBuf>> {
        let leftovers = self.rename_to_leftovers()?;
        self.point_at_git_dir()?;
        Ok(remove_leftovers(&self.repo.environment, leftovers))
    }

    /// Fills a new folder from the index, which is in the git directory and so has survived.
    fn rebuild_at(mut self, path: PathBuf) -> Result<Self> {
        let has_moved = path != self.path;
        self.worktree.path = Some(path.clone());
        self.path = path;

        let pointer = format!("{}\n", self.path.join(".git").display());
        process::write_atomically(&self.file("gitdir"), pointer, 0o666)?;
        self.point_at_git_dir()?;
        if has_moved {
            // The camp's own configuration may name the old folder.
            let place = self.repo.config_of_place(&self.worktree);
            process::append(&self.file(WORKTREE_CONFIG), &place)?;
        }
        self.clear_stale_locks()?;
        self.mend_index()?;
        self.git(["checkout-index", "--all", "--index", "--quiet"])
            .without_hooks()
            .run()?;
        self.update_record(|record| {
            // What `camp.setup` made was in the old folder.
            if record.stage != Stage::Idle {
                record.stage = Stage::CheckedOut;
            }
            if has_moved {
                record.conversation = None;
            }
        })?;
        Ok(self)
    }

    /// Whether git itself cannot read the index, as after a power cut.
    pub fn has_damaged_index(&self) -> bool {
        if self.worktree.index(&self.repo).is_ok() {
            return false;
        }
        // A git that cannot be started says nothing about the index.
        let listing = self.git(["ls-files"]).output();
        listing.is_ok_and(|output| !output.status.success())
    }

    /// Makes a damaged index anew from HEAD, and returns whether it was damaged. No file changes.
    pub fn mend_index(&self) -> Result<bool> {
        if !self.has_damaged_index() {
            return Ok(false);
        }
        self.rebuild_index()?;
        Ok(true)
    }

    /// Makes the index anew from HEAD. No file changes.
    pub fn rebuild_index(&self) -> Result<()> {
        self.guard()?;
        if self.head()?.is_none() {
            return process::remove(&self.file("index"));
        }
        self.git(["read-tree", "--no-recurse-submodules", "HEAD"])
            .without_hooks()
            .run()
    }
}

/// The first of `name`, `name-2`, `name-3` and so on that `folder` does not have.
pub(super) fn unused_path(folder: &Path, name: &str) -> PathBuf {
    let mut path = folder.join(name);
    let mut number = 1;
    while path.symlink_metadata().is_ok() {
        number += 1;
        path = folder.join(format!("{name}-{number}"));
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camp::fixture::{Fixture, task};

    fn repaired(fixture: &Fixture) -> Camp {
        let camp = fixture.pool.leased(task(1)).unwrap().unwrap();
        assert!(camp.is_sound());
        camp
    }

    #[test]
    fn a_deleted_folder_comes_back_with_what_was_staged_and_needs_its_setup_again() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        camp.update_record(|record| record.stage = Stage::Ready)
            .unwrap();
        fixture.sh(&camp, "echo staged >new; git add new");
        process::remove(&camp.path).unwrap();

        assert_eq!(repaired(&fixture).path, camp.path);
        assert_eq!(fixture.sh(&camp, "git status --porcelain"), "A  new");
        assert_eq!(camp.record().stage, Stage::CheckedOut);
    }

    #[test]
    fn a_deleted_pointer_is_written_again_and_the_work_stays() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.sh(&camp, "touch new; rm .git");
        assert_eq!(repaired(&fixture).path, camp.path);
        assert_eq!(fixture.sh(&camp, "git status --porcelain"), "?? new");
    }

    #[test]
    fn a_repository_that_took_the_camps_place_is_left_alone() {
        let fixture = Fixture::new();
        let old = fixture.camp(1);
        old.update_record(|record| record.conversation = Some("talk".parse().unwrap()))
            .unwrap();
        fixture.sh(&old, "rm .git README.md; git init -q");
        assert!(old.contents().is_err());

        let new = repaired(&fixture);
        assert_eq!(new.path, PathBuf::from(format!("{}-2", old.path.display())));
        assert!(new.path.join("README.md").exists());
        assert!(new.record().conversation.is_none());
        assert!(old.path.join(".git").is_dir());
        assert!(!old.path.join("README.md").exists());
    }

    #[test]
    fn camps_follow_a_repository_that_was_moved() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.sh(&camp, "touch new");
        let mut scratch = fixture.scratch;
        scratch.sh("mv ../repo ../moved");
        scratch.path = scratch.beside("moved");

        let moved = Fixture::of(scratch);
        moved.pool.follow_move().unwrap();
        assert_eq!(moved.sh(&camp, "git status --porcelain"), "?? new");
    }
}
