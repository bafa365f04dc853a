//! Reads with gix, and leaves to the git program what must obey the user's configuration.

mod checkout;
mod content;
mod delta;
mod diff;
mod history;
mod integrity;
mod lineage;
mod locks;
mod merge;
mod merge_folder;
mod merge_hooks;
mod objects;
mod open;
mod operation;
mod packs;
mod patch;
mod plain;
mod private;
mod program;
mod programs_in_config;
mod quarantine;
mod queries;
mod reflog;
mod refs;
mod remote;
#[cfg(test)]
pub mod scratch;
mod settings;
mod staging;
mod uncommitted;
mod worktree;
mod worktree_config;

use std::{
    cell::RefCell,
    collections::HashMap,
    path::{Path, PathBuf},
};

use crate::{
    process::{
        Environment, OrTrace, Waiter,
        sandbox::{self, Enforcer, Unavailable},
    },
    task::{SandboxLevel, Sha},
};

pub use checkout::{Advance, Mended, StillLocked};
pub use content::Content;
pub use diff::{Change, Entry};
pub use history::{Commit, is_on_first_parent_line, parents_first};
pub use integrity::{Integrity, Unreadable};
pub use locks::LockFile;
pub use merge::Merge;
pub use operation::{OPERATION_FILES, OPERATION_REFS};
pub use patch::{FilePatch, Lines, PatchForm};
pub use private::{PRIVATE_DIR, PrivateDir, Target};
pub use program::Git;
pub use quarantine::{Quarantine, Rejected};
pub use reflog::{BranchChange, BranchEntry};
pub use refs::RefUpdate;
pub use remote::{Push, PushHooks};
pub use settings::User;
pub use worktree::Worktree;
pub use worktree_config::{ConfigFile, SPARSE_PATTERNS, WORKTREE_CONFIG, config_value};

/// An open repository. Each file of this folder adds the methods of one subject.
pub struct Repo {
    pub environment: Environment,
    /// Limits and stops every wait for a git or a lock.
    pub waiter: Waiter,
    gix: gix::Repository,
    /// Objects made and not yet written.
    staged: RefCell<HashMap<Sha, objects::Object>>,
    /// The folders in which a name was last looked up. See `entry_named`.
    searched_folders: RefCell<HashMap<Sha, diff::Folder>>,
    lineage: RefCell<Option<lineage::Lineage>>,
    ref_storage: RefStorage,
    known_refs: RefCell<refs::KnownRefs>,
    /// The real path of the common git directory.
    pub common: PathBuf,
    /// The primary checkout. A bare repository has none.
    pub primary: Option<PathBuf>,
    /// Where the command ran.
    pub here: Worktree,
    /// The path from the top of `here` to the folder where the command ran. It is empty at the top.
    pub prefix: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
enum RefStorage {
    Files,
    /// gix reads such a repository as empty, so its refs are read through git.
    Reftable,
}

impl Repo {
    /// The folder that stands for the repository as a whole.
    pub fn root(&self) -> &Path {
        self.primary.as_ref().unwrap_or(&self.common)
    }

    /// Runs in the primary checkout, or in the git directory of a bare repository.
    pub fn git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        match &self.primary {
            Some(primary) => self.git_in(primary, arguments),
            None => self.git_in(&self.common, ["--git-dir=."]).args(arguments),
        }
    }

    /// Runs in the worktree or repository whose top is `folder`.
    pub fn git_in<const N: usize>(&self, folder: &Path, arguments: [&str; N]) -> Git {
        Git::at(self, folder, arguments)
    }

    /// git vx's own folder in the git directory, for locks, logs and hooks. Nothing there is task
    /// state.
    pub fn state_folder(&self) -> PathBuf {
        self.common.join("vexillum")
    }

    /// What can hold a sandbox of that level here.
    pub fn enforcer(&self, level: SandboxLevel) -> Result<Enforcer, Unavailable> {
        sandbox::prove(&self.environment, level, &self.state_folder())
    }

    /// Starts git's own housekeeping in the background, where the user has not turned it off.
    pub fn maintain(&self) {
        if self.switch("maintenance.auto") == Some(false) {
            return;
        }
        // Started from inside a job, it would be ended with that job, perhaps while it holds a lock.
        if self.environment.has(crate::process::family::MARK) {
            return;
        }
        // A later write starts it again.
        self.git(["maintenance", "run", "--auto", "--quiet"])
            .detach()
            .or_trace("start git's maintenance");
    }

    /// Starts packing the loose objects in the background, unless housekeeping is turned off. Git's
    /// own goes by their number, however large they are.
    pub fn pack_loose_objects(&self) {
        if self.switch("maintenance.auto") == Some(false) {
            return;
        }
        // Without `-a` it leaves the packs that exist alone, and drops no object.
        self.git(["repack", "-d", "-l", "-n", "-q", "--no-write-bitmap-index"])
            .detach()
            .or_trace("start packing");
    }
}
