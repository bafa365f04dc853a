//! Hands out camps and takes them out of service. A lease says who has a camp, whether or not any
//! process is running there.

use std::{collections::HashMap, path::PathBuf, rc::Rc};

use anyhow::{Context, Result};

use super::{Camp, Lease, Purpose, RECORD, Stage};
use crate::{
    git::{Repo, Worktree},
    process::{self, Lock, OrTrace},
    refusal::{Code, Refusal},
    task::{Sha, TaskId},
};

pub struct Pool {
    pub(super) repo: Rc<Repo>,
    /// Where new camps are made.
    pub folder: PathBuf,
    /// The folder of the pool's lock and of each borrowed camp's.
    pub(super) locks: PathBuf,
}

impl Pool {
    pub fn new(repo: Rc<Repo>, folder: PathBuf, locks: PathBuf) -> Self {
        Self {
            repo,
            folder,
            locks,
        }
    }

    /// Held while camps are made, leased, repaired or removed. Git's own worktree lock is not
    /// atomic, and `git worktree add` fails when another runs beside it.
    pub fn lock(&self) -> Result<Lock> {
        self.repo.waiter.acquire(process::Wanted {
            path: &self.locks.join("pool.lock"),
            what: "the lock on the camps",
            tenure: process::Tenure::Brief,
        })
    }

    /// Every camp, in the order of their slots.
    pub fn camps(&self) -> Vec<Camp> {
        let mut camps: Vec<_> = self
            .repo
            .worktrees()
            .into_iter()
            .filter_map(|worktree| Camp::of(&self.repo, worktree))
            .collect();
        camps.sort_by_key(|camp| camp.slot);
        camps
    }

    pub(super) fn camp_at(&self, git_dir: PathBuf) -> Option<Camp> {
        Camp::of(&self.repo, Worktree::linked(git_dir))
    }

    pub fn leases(&self) -> HashMap<TaskId, Camp> {
        self.leases_of(|_| true).collect()
    }

    /// The camps of the tasks that are `wanted`. Of any other camp, only the lease is read.
    pub fn leases_of(
        &self,
        wanted: impl Fn(TaskId) -> bool,
    ) -> impl Iterator<Item = (TaskId, Camp)> {
        self.repo
            .linked_git_dirs()
            .filter_map(move |git_dir| match Lease::of(&git_dir) {
                Lease::Task(task) if wanted(task) => Some((task, self.camp_at(git_dir)?)),
                _ => None,
            })
    }

    fn camp_of(&self, task: TaskId) -> Option<Camp> {
        let (_, camp) = self.leases_of(|holder| holder == task).next()?;
        Some(camp)
    }

    /// The camp in which the command ran, and whose it is.
    pub fn here(&self) -> Option<(TaskId, Camp)> {
        let camp = self.camp_at(self.repo.here.git_dir.clone())?;
        match camp.lease() {
            Lease::Task(task) => Some((task, camp)),
            Lease::Free | Lease::Kept | Lease::SetAside => None,
        }
    }

    /// The task's camp, rebuilt if its folder has gone.
    pub fn leased(&self, task: TaskId) -> Result<Option<Camp>> {
        let Some(camp) = self.camp_of(task) else {
            return Ok(None);
        };
        if camp.is_sound() {
            return Ok(Some(camp));
        }
        let _lock = self.lock()?;
        Ok(Some(self.repair(camp)?))
    }

    /// The task's camp, or else an idle one, or else a new one. A new camp has its HEAD at `near`,
    /// and nothing checked out yet.
    pub fn lease(&self, task: TaskId, near: Sha) -> Result<Camp> {
        self.lease_under(&self.lock()?, task, near)
    }

    /// Like `lease`, for a caller that has the pool's lock.
    pub fn lease_under(&self, _lock: &Lock, task: TaskId, near: Sha) -> Result<Camp> {
        if let Some(own) = self.camp_of(task) {
            return self.repair(own);
        }
        for idle in self.unleased(Purpose::Soldiers) {
            // One that cannot be mended or written must not stand in the way of every later task.
            if !self.is_in_use(&idle)
                && let Some(camp) = self.lease_idle(idle, task).or_trace("lease an idle camp")
            {
                return Ok(camp);
            }
        }
        self.register(Purpose::Soldiers, Some(task), near)
    }

    fn lease_idle(&self, idle: Camp, task: TaskId) -> Result<Camp> {
        let camp = self.repair(idle)?;
        camp.update_record(|record| {
            record.stage = Stage::Idle;
            record.conversation = None;
        })?;
        camp.lock(&Lease::reason(task))?;
        Ok(camp)
    }

    /// A camp of a kind that no soldier ever gets. It is the caller's until the lock is dropped.
    pub fn borrow(&self, purpose: Purpose, near: Sha) -> Result<(Camp, Lock)> {
        let _lock = self.lock()?;
        for camp in self.unleased(purpose) {
            if let Some(lock) = self.try_borrow(&camp)?
                && let Some(camp) = self.repair(camp).or_trace("mend an idle camp")
            {
                return Ok((camp, lock));
            }
        }
        let camp = self.register(purpose, None, near)?;
        let lock = self
            .try_borrow(&camp)?
            .context("a new camp is already in use")?;
        Ok((camp, lock))
    }

    /// At least as many as there are camps that are idle or set aside. It reads only the leases.
    pub fn count_unleased(&self) -> usize {
        let leases = self.repo.linked_git_dirs().map(|it| Lease::of(&it));
        leases
            .filter(|lease| matches!(lease, Lease::Free | Lease::SetAside))
            .count()
    }

    fn unleased(&self, purpose: Purpose) -> impl Iterator<Item = Camp> {
        self.camps()
            .into_iter()
            .filter(move |camp| camp.purpose == purpose && camp.lease() == Lease::Free)
    }

    /// Call it under the pool's lock, since the lock's file is removed with its camp.
    pub(super) fn try_borrow(&self, camp: &Camp) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.lock_file(camp))
    }

    /// Whether some process has borrowed it, or is removing it.
    pub fn is_in_use(&self, camp: &Camp) -> bool {
        Lock::is_held(&self.lock_file(camp))
    }

    pub(super) fn lock_file(&self, camp: &Camp) -> PathBuf {
        self.locks.join(format!("{}.lock", camp.name))
    }

    /// The paths of a camp go into JSON, into hook scripts and into what a soldier is told.
    pub fn refuse_paths_that_are_not_text(&self) -> Result<(), Refusal> {
        for (path, hint) in [
            (&self.repo.common, "rename the repository's folder"),
            (&self.folder, "set VEXILLUM_HOME to another folder"),
        ] {
            if path.to_str().is_none() {
                let message = format!(
                    "no camp can be made: the path {} is not UTF-8",
                    path.display()
                );
                return Err(Code::Refused.because(message).hint(hint));
            }
        }
        Ok(())
    }

    /// Makes a new camp, leased to `task` if there is one.
    pub(super) fn register(
        &self,
        purpose: Purpose,
        task: Option<TaskId>,
        near: Sha,
    ) -> Result<Camp> {
        self.refuse_paths_that_are_not_text()?;
        let name = purpose.camp_name(self.free_slot());
        std::fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot make {}", self.folder.display()))?;
        let mut add = self
            .repo
            .git(["worktree", "add", "--quiet", "--no-checkout", "--detach"])
            .without_hooks();
        if let Some(task) = task {
            add = add.args(["--lock", "--reason", &Lease::reason(task)]);
        }
        add.args([self.folder.join(&name)]).arg(near).run()?;

        // Git names the git directory after the folder, so the folder gets its longer name only now.
        let git_dir = self.git_dir(&name);
        let folder = self.folder.canonicalize()?.join(self.folder_name(&name));
        let pointer = format!("{}\n", folder.join(".git").display());
        process::write_atomically(&git_dir.join("gitdir"), pointer, 0o666)?;
        std::fs::rename(self.folder.join(&name), &folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        process::write_atomically(&git_dir.join(RECORD), "{}", 0o666)?;
        self.camp_at(git_dir)
            .context("git did not register the camp")
    }

    /// Docker Compose names a project after its folder, so that name differs between repositories.
    pub(super) fn folder_name(&self, camp_name: &str) -> String {
        format!("{camp_name}-{}", self.repo.hash_of_path())
    }

    /// A slot decides a camp's ports, so camps of different purposes never share one.
    fn free_slot(&self) -> u32 {
        let mut slot = 1;
        while self.is_taken(slot) {
            slot += 1;
        }
        slot
    }

    fn is_taken(&self, slot: u32) -> bool {
        Purpose::ALL.into_iter().any(|purpose| {
            let name = purpose.camp_name(slot);
            let is_there = |name: &str| self.folder.join(name).symlink_metadata().is_ok();
            self.git_dir(&name).exists() || is_there(&name) || is_there(&self.folder_name(&name))
        })
    }

    pub(super) fn git_dir(&self, name: &str) -> PathBuf {
        self.repo.common.join("worktrees").join(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camp::fixture::{Fixture, task};

    #[test]
    fn each_task_has_a_camp_of_its_own_which_git_shows_as_locked() {
        let fixture = Fixture::new();
        assert_eq!(fixture.lease(1).name, "vexillum-camp-1");
        assert_eq!(fixture.lease(2).name, "vexillum-camp-2");
        assert_eq!(fixture.lease(1).name, "vexillum-camp-1");
        assert_eq!(fixture.pool.leases()[&task(2)].slot, 2);
        assert!(fixture.pool.leased(task(3)).unwrap().is_none());
        let listing = fixture.scratch.sh("git worktree list --porcelain");
        assert!(listing.contains(&format!("locked git vx task {}", task(2))));
    }

    #[test]
    fn an_idle_camp_is_used_again_unless_a_person_has_locked_it() {
        let fixture = Fixture::new();
        let idle = fixture.idle_camp();
        assert_eq!(fixture.lease(2).path, idle.path);
        assert_eq!(idle.lease(), Lease::Task(task(2)));

        idle.give_up().unwrap();
        fixture.sh(&idle, "git worktree lock --reason mine .");
        assert_eq!(idle.lease(), Lease::Kept);
        assert_ne!(fixture.lease(3).path, idle.path);
    }

    #[test]
    fn a_worktree_or_a_folder_of_the_users_is_no_camp_whatever_its_name() {
        let fixture = Fixture::new();
        fixture.scratch.sh(
            "git worktree add -q --detach ../camps/vexillum-camp-1; mkdir ../camps/vexillum-camp-2",
        );
        assert!(fixture.pool.camps().is_empty());
        assert_eq!(fixture.lease(1).name, "vexillum-camp-3");
    }

    #[test]
    fn a_borrowed_camp_serves_one_borrower_at_a_time_and_never_a_soldier() {
        let fixture = Fixture::new();
        let main = fixture.scratch.sha("main");
        let borrow = |purpose| fixture.pool.borrow(purpose, main).unwrap();
        let (first, _lock) = borrow(Purpose::Checks);
        let (second, _lock) = borrow(Purpose::Checks);
        assert_eq!(first.name, "vexillum-check-1");
        assert_eq!(second.name, "vexillum-check-2");
        assert!(fixture.pool.take_unused(&first).unwrap().is_none());

        // The lock is dropped at once, so this camp is idle.
        let (review, _) = borrow(Purpose::Reviews);
        assert_eq!(review.name, "vexillum-review-3");
        assert_eq!(fixture.lease(1).name, "vexillum-camp-4");
    }
}
