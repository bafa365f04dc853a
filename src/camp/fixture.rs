//! A scratch repository with a pool of camps, for the tests of this folder.

use super::{Camp, Included, Likeness, Pool, Purpose, Salvage, Wanted};
use crate::{config::Settings, git::scratch::Scratch, task::TaskId};

pub struct Fixture {
    pub scratch: Scratch,
    pub pool: Pool,
}

pub fn task(number: u8) -> TaskId {
    format!("{number:012x}").parse().unwrap()
}

impl Fixture {
    /// The repository has `README.md`, and a `.gitignore` that ignores `build/`.
    pub fn new() -> Self {
        let scratch = Scratch::new();
        scratch.commit(".gitignore", "build/\n");
        Self::of(scratch)
    }

    pub fn of(scratch: Scratch) -> Self {
        let repo = scratch.repo();
        let locks = repo.state_folder();
        let pool = Pool::new(repo, scratch.beside("camps"), locks);
        Self { scratch, pool }
    }

    /// The camp that the pool gives to the task, before anything is checked out for it.
    pub fn lease(&self, number: u8) -> Camp {
        let main = self.scratch.sha("main");
        self.pool.lease(task(number), main).unwrap()
    }

    /// Checks out `main` for the task, on the branch `task-<number>`.
    pub fn occupy(&self, camp: &Camp, number: u8) -> Option<Salvage> {
        let branch = format!("task-{number}").parse().unwrap();
        let main = self.scratch.sha("main");
        camp.occupy(task(number), main, Some(&branch), &self.likeness(), || {
            Ok(super::Stage::CheckedOut)
        })
        .unwrap()
    }

    fn likeness(&self) -> Likeness {
        Likeness::whole(self.pool.repo.common.clone())
    }

    /// A camp that is ready for the task's soldier.
    pub fn camp(&self, number: u8) -> Camp {
        let camp = self.lease(number);
        self.occupy(&camp, number).unwrap();
        camp
    }

    /// A camp that task 1 has used and given back.
    pub fn idle_camp(&self) -> Camp {
        let camp = self.camp(1);
        camp.release(&camp.contents().unwrap(), None).unwrap();
        camp
    }

    /// A new camp for checks, at `main`.
    pub fn checks_camp(&self) -> Camp {
        let main = self.scratch.sha("main");
        let (camp, _lock) = self.pool.borrow(Purpose::Checks, main).unwrap();
        self.clean(&camp);
        camp
    }

    /// `main`, with the default settings.
    pub fn wanted(&self) -> Wanted<'static> {
        Wanted {
            commit: self.scratch.sha("main"),
            keep: Settings::default().camp.keep().unwrap(),
            included: self.included(),
            likeness: self.likeness(),
            setup: None,
        }
    }

    /// Makes a camp for checks ready for `main`.
    pub fn clean(&self, camp: &Camp) {
        camp.clean(task(1), &self.wanted()).unwrap();
        camp.check_out_submodules(&self.pool).unwrap();
    }

    /// Every file and folder in a camp.
    pub fn listing(&self, camp: &Camp) -> String {
        self.sh(camp, "find . | sort")
    }

    /// What the checkout's `.worktreeinclude` lists now.
    pub fn included(&self) -> Included {
        let patterns = Included::patterns_in(&self.scratch.path).unwrap();
        Included::in_checkout(
            &self.pool.repo,
            &self.scratch.path,
            patterns.unwrap_or_default(),
        )
        .unwrap()
    }

    #[track_caller]
    pub fn sh(&self, camp: &Camp, script: &str) -> String {
        self.scratch.sh_in(&camp.path, script)
    }

    /// The text of `file` in the commit that a salvage shows.
    #[track_caller]
    pub fn salvaged(&self, salvage: &Salvage, file: &str) -> String {
        let reference = salvage.reference.as_ref().expect("no commit was salvaged");
        self.scratch.sh(&format!("git show {reference}:{file}"))
    }

    /// Commits a submodule at `sub` on `main`.
    pub fn add_submodule(&self) {
        self.scratch.clone_as("library");
        self.scratch
            .sh("git config --global protocol.file.allow always
            git submodule --quiet add \"$PWD/../library\" sub
            git commit -qm 'Add a submodule'");
    }
}
