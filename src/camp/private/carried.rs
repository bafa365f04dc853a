//! What goes from one private git directory to the task's next, and no further.

use std::path::Path;

use anyhow::Result;

use super::replace_files;
use crate::{
    camp::Camp,
    git::{PrivateDir, WORKTREE_CONFIG},
    task::Sha,
};

/// In the camp's git directory. Only git in a sandbox obeys what is in it.
const CARRIED: &str = "vexillum-carried";

/// `worktrees` has those that the soldier has added.
const NAMES: [&str; 3] = ["ORIG_HEAD", WORKTREE_CONFIG, "worktrees"];

impl Camp {
    pub(super) fn carried(&self) -> PrivateDir {
        PrivateDir {
            path: self.file(CARRIED),
        }
    }

    /// The refs whose reflogs are carried, by their full names.
    fn logged_refs(&self) -> Vec<String> {
        let branch = self.record().branch.map(|branch| branch.full());
        branch.into_iter().chain(["HEAD".to_owned()]).collect()
    }

    /// The objects that the carried files name.
    pub(super) fn needed_by_carried(&self, private: &PrivateDir) -> Vec<Sha> {
        let mut objects = private.ids("ORIG_HEAD");
        for name in self.logged_refs() {
            objects.extend(private.reflog(&name));
        }
        for file in private.files_in("worktrees") {
            if file.ends_with("index") {
                objects.extend(private.staged_in(&file, self.repo.hash_kind()));
            }
        }
        objects
    }

    pub(super) fn carry(&self, from: &PrivateDir, to: &Path) -> Result<()> {
        let mut names = Vec::from(NAMES.map(str::to_owned));
        for name in self.logged_refs() {
            names.push(format!("logs/{name}"));
        }
        replace_files(from, to, &names)
    }

    /// The part of HEAD's reflog that has been written since the directory was lent.
    pub(super) fn new_moves_of_head(&self, private: &PrivateDir) -> Vec<u8> {
        let all = private.bytes("logs/HEAD");
        let earlier = self.carried().bytes("logs/HEAD");
        all.strip_prefix(&earlier[..]).unwrap_or(&all).to_vec()
    }
}
