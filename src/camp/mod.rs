//! The worktrees that soldiers and checks work in.
//!
//! The `pool` leases a camp to a task. `likeness` configures it as the user's checkout is, `reset`
//! brings it to the task's commit, and `include` adds what a checkout lacks. Before any reset,
//! `contents` finds what would be lost and `salvage` saves it.
//!
//! `job` runs something in a camp, and `redirect` keeps that from running another worktree's
//! code. `aside` replaces a camp that cannot be reset, and `retire` removes one for good.
//!
//! `sandbox` says what may be done from a camp that is confined, and `private` lends it a git
//! directory of its own for that time.
//!
//! A camp for checks or reviews holds nobody's work, and `clean` leaves nothing over in it. `survey`
//! finds what is there, and `trust` decides which of the paths in `camp.keep` may stay.

mod aside;
mod backup;
mod cargo;
mod clean;
mod contents;
mod copies;
#[cfg(test)]
mod fixture;
mod folders;
mod include;
mod installed;
mod job;
mod kept;
mod keys;
mod lease;
mod likeness;
mod line_endings;
mod pool;
mod post_checkout;
mod private;
mod redirect;
mod repair;
mod reset;
mod retire;
mod salvage;
mod sandbox;
mod setup_output;
mod siblings;
mod snapshot;
mod survey;
mod trust;
mod users_programs;
mod versions;
mod work;

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::PathBuf, rc::Rc};

use anyhow::Result;
pub use aside::Replacement;
pub use backup::Backup;
pub use clean::Wanted;
pub use contents::{Contents, has_unpublished_commits};
pub use include::Included;
pub use installed::outdates_setup;
pub use lease::Lease;
pub use likeness::Likeness;
pub use pool::Pool;
pub use redirect::{Lead, Way, python_leads, variable_leads};
pub use retire::Unused;
pub use salvage::Salvage;
pub use sandbox::Confinement;
use serde::{Deserialize, Serialize};
pub use siblings::{Sibling, Siblings};
pub use snapshot::belongs_in_git;
pub use work::MergeResult;

use crate::{
    git::{Repo, Worktree},
    process::{self, OrTrace},
    task::{Branch, ConversationId, Sha, TaskId},
};

/// The file in a camp's git directory that holds its `Record`. A worktree without it is the user's,
/// whatever its name or place.
const RECORD: &str = "vexillum-camp";

#[derive(Clone)]
pub struct Camp {
    repo: Rc<Repo>,
    pub path: PathBuf,
    pub worktree: Worktree,
    pub name: String,
    pub purpose: Purpose,
    /// The number that ends its name. No two camps of a repository share one.
    pub slot: u32,
}

/// What a camp is for. Those for checks and reviews are borrowed for as long as a lock is held,
/// and never hold anyone's work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Soldiers,
    Checks,
    Reviews,
}

impl Purpose {
    const ALL: [Self; 3] = [Self::Soldiers, Self::Checks, Self::Reviews];

    /// How the name of such a camp begins.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Soldiers => "vexillum-camp-",
            Self::Checks => "vexillum-check-",
            Self::Reviews => "vexillum-review-",
        }
    }

    fn camp_name(self, slot: u32) -> String {
        format!("{}{slot}", self.prefix())
    }
}

/// How far a camp has been made ready for its task, in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Idle,
    CheckedOut,
    /// `camp.setup` has begun, so `camp.teardown` must run before the camp is given back.
    SettingUp,
    Ready,
}

/// What git vx remembers about a camp.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub stage: Stage,
    /// A setup has begun here, and no teardown has run to its end since.
    pub owes_teardown: bool,
    /// Whose work it has, or last had.
    pub task: Option<TaskId>,
    /// Where it was left, so that commits made in it while idle can be told apart.
    pub left_at: Option<Sha>,
    /// The conversation held here. Some harnesses can resume one only in the folder where it began.
    pub conversation: Option<ConversationId>,
    /// None while nothing that runs here is confined.
    pub confinement: Option<Confinement>,
    /// The only branch that is moved for what was done in a private git directory.
    pub branch: Option<Branch>,
    /// Another ref on which such a directory's HEAD was left. The camp itself is then detached.
    pub private_head: Option<String>,
    /// The other tasks of its race, whose work is hidden from its soldier.
    pub rivals: Vec<TaskId>,
}

impl Camp {
    /// None for a worktree that is not a camp.
    fn of(repo: &Rc<Repo>, worktree: Worktree) -> Option<Self> {
        let name = worktree.git_dir.file_name()?.to_str()?.to_owned();
        let purpose = Purpose::ALL
            .into_iter()
            .find(|purpose| name.starts_with(purpose.prefix()))?;
        let slot = name.strip_prefix(purpose.prefix())?.parse().ok()?;
        let camp = Self {
            repo: repo.clone(),
            path: worktree.path.clone()?,
            worktree,
            name,
            purpose,
            slot,
        };
        // A process that was killed while it made a camp leaves the lease without the record.
        let is_ours = Self::is_camp(&camp.worktree) || matches!(camp.lease(), Lease::Task(_));
        is_ours.then_some(camp)
    }

    pub fn is_camp(worktree: &Worktree) -> bool {
        worktree.git_dir.join(RECORD).exists()
    }

    pub fn is_borrowed(&self) -> bool {
        self.purpose != Purpose::Soldiers
    }

    /// A file in the camp's git directory.
    fn file(&self, name: &str) -> PathBuf {
        self.worktree.git_dir.join(name)
    }

    pub fn head(&self) -> Result<Option<Sha>> {
        self.repo.head_in(&self.worktree)
    }

    /// A record that is missing or damaged reads as that of a new camp.
    pub fn record(&self) -> Record {
        let Some(text) = self.worktree.state_file(RECORD) else {
            return Record::default();
        };
        serde_json::from_str(&text)
            .or_trace("read a camp's record")
            .unwrap_or_default()
    }

    /// Changes the record.
    pub fn update_record(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = self.record();
        change(&mut record);
        process::write_if_changed(&self.file(RECORD), &serde_json::to_string(&record)?, 0o666)
    }

    /// The folder and its git directory point at each other.
    pub fn is_sound(&self) -> bool {
        self.worktree.points_at().as_ref() == Some(&self.worktree.git_dir)
    }

    /// Fails unless the folder is this camp's own, and does not hold the user's checkout.
    /// Everything that resets or removes a camp calls it first.
    fn guard(&self) -> Result<()> {
        let holds_checkout = self.repo.root().starts_with(&self.path);
        anyhow::ensure!(
            self.is_sound() && !holds_checkout,
            "{} is not a camp of this repository",
            self.path.display()
        );
        Ok(())
    }

    /// Removes the locks that a killed git left. Call it only once nothing runs here any more.
    pub fn clear_stale_locks(&self) -> Result<()> {
        for name in ["index.lock", "HEAD.lock", "reftable/tables.list.lock"] {
            process::remove(&self.file(name))?;
        }
        // A git in any worktree can hold the lock of the camp's branch, so that needs more care.
        let head = self.worktree.state_file("HEAD").unwrap_or_default();
        if let Some(branch) = head.trim_end().strip_prefix("ref: ") {
            let lock = self.repo.lock_of_ref(branch);
            self.repo
                .remove_stale_locks(vec![lock])
                .or_trace("remove the stale lock of a branch");
        }
        Ok(())
    }

    /// Where a path that git has printed lies on disk.
    fn inside(&self, path: &[u8]) -> PathBuf {
        self.path.join(OsStr::from_bytes(path))
    }
}
