//! The git directory that a camp has to itself while something confined runs there.
//!
//! It borrows the repository's objects and has a copy of its refs, so all of git works in it and
//! nothing shared needs to be writable. `lend` makes it, and `take_back` brings into the repository
//! all that it has come to hold. `own_refs` keeps its branches, tags and stashes for the next turn, and
//! `carried` its reflogs and the like.
//!
//! It counts for exactly as long as it has the name `PRIVATE_DIR`, which it gets last and loses
//! first. So after a kill at any moment, taking it back once more is right.

mod branch;
mod carried;
mod lend;
mod own_refs;
mod take_back;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Camp, Lease, Pool};
use crate::{
    git::{PRIVATE_DIR, PrivateDir},
    process,
    task::{Sha, TaskId},
};

/// In the state folder. It has a `Loan` for each camp that may have a private git directory.
const LOANS: &str = "loans";

/// The directory's name while it is being made or removed.
const IN_PASSING: &str = "vexillum-passing";

/// In the camp's git directory. It has the configuration and the hooks that a confined setup left.
pub(super) const FROM_SETUP: &str = "vexillum-from-setup";

/// What was lent. It lies where no soldier can write.
#[derive(Default, Serialize, Deserialize)]
struct Loan {
    /// The commit that the camp was at.
    start: Option<Sha>,
    /// The copies of the repository's refs, by their full names.
    refs: BTreeMap<String, Sha>,
    /// Where git vx last found the task's real branch, and then where it put it. It is written before
    /// the move, so that any other value is someone else's doing, even after a kill.
    branch_tips: Vec<Sha>,
}

impl Pool {
    /// The task's camp, if it may still have a private git directory. It reads nothing of idle camps.
    pub fn lent_to(&self, task: TaskId) -> Option<Camp> {
        let loans = process::entries(&self.repo.state_folder().join(LOANS));
        let names = loans.iter().filter_map(|loan| loan.file_name()?.to_str());
        let mut git_dirs = names.map(|name| self.git_dir(name));
        self.camp_at(git_dirs.find(|it| Lease::of(it) == Lease::Task(task))?)
    }
}

impl Camp {
    pub fn private_dir(&self) -> PrivateDir {
        PrivateDir {
            path: self.file(PRIVATE_DIR),
        }
    }

    /// What a harness's own sandbox must let git write.
    pub fn folders_for_git(&self) -> Vec<PathBuf> {
        vec![self.private_dir().path, self.file("modules")]
    }

    pub fn is_lent(&self) -> bool {
        self.private_dir().path.exists()
    }

    fn loan_file(&self) -> PathBuf {
        self.repo.state_folder().join(LOANS).join(&self.name)
    }

    /// Call it when the camp goes to another task.
    pub fn forget_private_state(&self) -> Result<()> {
        self.forget_what_setup_configured()?;
        process::remove(&self.carried().path)
    }

    fn write_loan(&self, loan: &Loan) -> Result<()> {
        process::write_atomically(&self.loan_file(), serde_json::to_vec(loan)?, 0o666)
    }

    /// Without its file, every ref counts as the soldier's own, so that more is kept and nothing less.
    fn loan(&self) -> Loan {
        let bytes = std::fs::read(self.loan_file()).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }
}

/// Gives `to` the files and folders of these `names` that `from` has, in place of its own.
fn replace_files(from: &PrivateDir, to: &Path, names: &[impl AsRef<str>]) -> Result<()> {
    for name in names.iter().map(AsRef::as_ref) {
        process::remove(&to.join(name))?;
        for file in from.files_in(name) {
            process::write_atomically(&to.join(&file), from.bytes(&file), 0o666)?;
        }
    }
    Ok(())
}
