//! Removes a camp for good, after saving all the work that is in it.

use std::{
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use gix::bstr::BString;

use super::{
    Camp, Lease, Pool, Purpose, Salvage,
    repair::unused_path,
    reset::{Leftovers, ResetFor, is_ignore_file},
};
use crate::process::{self, Environment, Job, Lock, OrTrace, commands};

/// Follows a camp's name in that of a folder that holds nobody's work and is on its way out.
const LEFTOVERS: &str = "-leftovers";

/// A camp that is idle or set aside. Nobody else gets it until this is dropped.
pub struct Unused {
    pub camp: Camp,
    pub(super) _lock: Lock,
}

impl Pool {
    /// None if it is leased, kept or borrowed, or has gone.
    pub fn take_unused(&self, camp: &Camp) -> Result<Option<Unused>> {
        let _lock = self.lock()?;
        if !camp.worktree.git_dir.exists() || !camp.is_unleased() {
            return Ok(None);
        }
        let Some(lock) = self.try_borrow(camp)? else {
            return Ok(None);
        };
        let camp = self.repair(camp.clone())?;
        Ok(Some(Unused { camp, _lock: lock }))
    }

    /// The caller has salvaged it. Returns where any files now are that this user may not remove.
    pub fn remove(&self, unused: Unused) -> Result<Option<PathBuf>> {
        let camp = &unused.camp;
        let old_git_dir = self.locks.join(format!(".tmp-{}", camp.name));
        let pool_lock = self.lock()?;
        camp.guard()?;
        ensure!(camp.is_unleased(), "{} is in use", camp.path.display());
        // Both are only renamed under the lock. So no git sees half a worktree, and no task waits
        // for a large build to be deleted.
        let leftovers = camp.rename_to_leftovers()?;
        process::remove(&old_git_dir)?;
        std::fs::rename(&camp.worktree.git_dir, &old_git_dir)?;
        process::remove(&self.lock_file(camp))?;
        drop(pool_lock);

        process::remove(&old_git_dir)?;
        Ok(remove_leftovers(&self.repo.environment, leftovers))
    }

    /// What is left of camps whose removal was cut short, or was not allowed.
    pub fn leftovers(&self) -> Vec<PathBuf> {
        let mut folders = process::entries(&self.folder);
        folders.retain(|folder| is_leftovers(folder));
        folders
    }
}

fn is_leftovers(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_named_after_a_camp = Purpose::ALL.iter().any(|it| name.starts_with(it.prefix()));
    is_named_after_a_camp && name.contains(LEFTOVERS)
}

/// Returns the folder if any of it remains.
pub(super) fn remove_leftovers(environment: &Environment, folder: PathBuf) -> Option<PathBuf> {
    if process::remove(&folder).is_err() {
        // Unlike our own removal, `rm` goes on past what it may not remove.
        let mut rm = Job::tool(environment, "rm");
        rm.arg("-rf").arg(&folder).output(b"").or_trace("run rm");
    }
    folder.exists().then_some(folder)
}

impl Camp {
    fn is_unleased(&self) -> bool {
        matches!(self.lease(), Lease::Free | Lease::SetAside)
    }

    pub(super) fn rename_to_leftovers(&self) -> Result<PathBuf> {
        let beside = self.path.parent().context("the camp is in no folder")?;
        let leftovers = unused_path(beside, &format!("{}{LEFTOVERS}", self.name));
        std::fs::rename(&self.path, &leftovers)
            .with_context(|| format!("cannot move {}", self.path.display()))?;
        Ok(leftovers)
    }

    /// Whether somebody works in it although it is unused, as a person may with a shell or an editor.
    pub fn has_visitor(&self) -> Result<bool> {
        let mut folders = commands::all()?.into_iter().filter_map(|it| it.folder);
        if folders.any(|folder| folder.starts_with(&self.path)) {
            return Ok(true);
        }
        // Not every system tells where a process works, but a git that is committing still shows.
        let locks = self.repo.lasting_locks(vec![self.file("index.lock")])?;
        Ok(locks.iter().any(|lock| lock.holder.is_some()))
    }

    /// Saves all the work in an unused camp. None if it holds a repository that git does not ignore,
    /// for which it is now kept.
    pub fn salvage_everything(&self) -> Result<Option<Salvage>> {
        if self.is_borrowed() {
            return Ok(Some(Salvage::default()));
        }
        self.take_back()?;
        match self.salvage_with_git() {
            // In a sound camp the cause may pass, and its builds are not worth a place in salvage.
            Err(_) if self.lease() == Lease::SetAside || self.contents().is_err() => {
                self.salvage_every_file().map(Some)
            }
            salvaged => salvaged,
        }
    }

    fn salvage_with_git(&self) -> Result<Option<Salvage>> {
        self.clear_stale_locks()?;
        self.mend_index()?;
        let Some(Leftovers {
            contents,
            mut salvage,
        }) = self.salvage_leftovers()?
        else {
            return Ok(None);
        };
        if let Some(folder) = self.clear_self_ignoring(&contents)? {
            salvage.folder = Some(folder);
        }
        // A reset moves out the files that uncommitted rules hide.
        if contents.files().any(|path| is_ignore_file(path)) {
            let head = self.head()?.context("the camp is at no commit")?;
            self.reset(&contents, head, ResetFor::Pool)?;
        }
        if !self.is_unleased() {
            return Ok(None);
        }
        if let Some(folder) = self.move_out(&self.ignored_work()?)? {
            salvage.folder = Some(folder);
        }
        Ok(Some(salvage))
    }

    /// The ignored paths that no build can make again. A reset leaves them, but a removal would not.
    fn ignored_work(&self) -> Result<Vec<BString>> {
        let mut work = self.edited_copies();
        let ignored = self
            .git(["ls-files", "-z", "--others", "--ignored"])
            .args(["--exclude-standard"])
            .fields()?;
        for path in ignored {
            // Asked for every file, git names a folder only if it is a repository.
            if path.ends_with(b"/") && self.holds_work(&self.inside(&path)) {
                work.retain(|copy| !copy.starts_with(&path));
                work.push(path);
            }
        }
        Ok(work)
    }

    /// Where git cannot tell work from build output, all is saved.
    fn salvage_every_file(&self) -> Result<Salvage> {
        self.guard()?;
        ensure!(
            process::entries(&self.file("modules")).is_empty(),
            "git cannot read it, and its submodules may hold work"
        );
        let mut salvage = Salvage::of_commits(&self.repo, self.record().task, &self.tips()?)?;
        let mut names = Vec::new();
        for entry in self.path.read_dir()? {
            names.push(BString::from(entry?.file_name().as_bytes()));
        }
        names.retain(|name| name != ".git");
        salvage.folder = self.move_out(&names)?;
        Ok(salvage)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camp::fixture::Fixture;

    fn retire(fixture: &Fixture, camp: &Camp) -> Option<Salvage> {
        let unused = fixture.pool.take_unused(camp).unwrap()?;
        let salvage = camp.salvage_everything().unwrap()?;
        assert_eq!(fixture.pool.remove(unused).unwrap(), None);
        assert!(fixture.pool.camps().is_empty());
        assert_eq!(fixture.scratch.sh("ls -A ../camps"), "");
        Some(salvage)
    }

    #[test]
    fn only_an_idle_camp_is_retired_and_what_was_left_in_it_is_salvaged() {
        for damage in ["true", ": >$(git rev-parse --git-dir)/index"] {
            let fixture = Fixture::new();
            let camp = fixture.camp(1);
            fixture.sh(&camp, &format!("echo left >notes; {damage}"));
            assert!(retire(&fixture, &camp).is_none());

            camp.give_up().unwrap();
            let salvage = retire(&fixture, &camp).unwrap();
            assert_eq!(fixture.salvaged(&salvage, "notes"), "left");
        }
    }

    #[test]
    fn files_that_git_does_not_show_or_cannot_read_go_to_a_folder() {
        for work in [
            "echo '*' >notes/.gitignore",
            "echo notes >>.gitignore",
            ": >$(git rev-parse --git-dir)/HEAD",
        ] {
            let fixture = Fixture::new();
            let camp = fixture.idle_camp();
            fixture.sh(
                &camp,
                &format!("mkdir notes; echo mine >notes/plan; {work}"),
            );
            retire(&fixture, &camp).unwrap();
            let saved = fixture
                .scratch
                .sh("cat .git/vexillum/salvage/*/*/notes/plan");
            assert_eq!(saved, "mine", "{work}");
        }
    }

    #[test]
    fn a_camp_with_a_nested_repository_stays() {
        let fixture = Fixture::new();
        let camp = fixture.idle_camp();
        fixture.sh(&camp, "git init -q nested");
        assert!(retire(&fixture, &camp).is_none());
        assert_eq!(camp.lease(), Lease::Kept);
    }

    #[test]
    fn of_what_git_ignores_only_edited_copies_and_repositories_with_work_are_salvaged() {
        let fixture = Fixture::new();
        fixture.scratch.commit(".gitignore", "build\n*.local\n");
        fixture.scratch.write(".worktreeinclude", "*.local\n");
        fixture.scratch.sh("touch edited.local same.local");
        let camp = fixture.camp(1);
        camp.copy_included(&fixture.included()).unwrap();
        fixture.sh(
            &camp,
            "echo mine >edited.local; mkdir build; cd build; touch output
            git clone -q ../../../repo dependency; git clone -q ../../../repo fork
            git -C fork commit -q --allow-empty -m Mine",
        );
        camp.give_up().unwrap();
        let folder = retire(&fixture, &camp).unwrap().folder.unwrap();
        let saved = "ls -d *.local build/*; git -C build/fork log -1 --format=%s";
        assert_eq!(
            fixture.scratch.sh_in(&folder, saved),
            "build/fork\nedited.local\nMine"
        );
    }

    #[test]
    fn no_task_gets_a_camp_that_is_being_retired() {
        let fixture = Fixture::new();
        let camp = fixture.idle_camp();
        let _unused = fixture.pool.take_unused(&camp).unwrap().unwrap();
        assert_ne!(fixture.lease(2).path, camp.path);
    }
}
