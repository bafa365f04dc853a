//! What a stopped merge, rebase, cherry-pick or bisection keeps in a worktree's git directory.

use anyhow::Result;

use super::{RefStorage, Repo, Worktree};
use crate::{process, task::Sha};

/// Files, and folders of files.
pub const OPERATION_FILES: [&str; 12] = [
    "rebase-merge",
    "rebase-apply",
    "sequencer",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "SQUASH_MSG",
    "BISECT_START",
    "BISECT_LOG",
    "BISECT_TERMS",
    "BISECT_NAMES",
    "BISECT_FIRST_PARENT",
];

/// These are files too, except in a reftable.
pub const OPERATION_REFS: [&str; 4] = [
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "MERGE_AUTOSTASH",
];

/// The value of each of `OPERATION_REFS`.
type Values = [Option<Sha>; OPERATION_REFS.len()];

impl Repo {
    pub fn operation_refs(&self, worktree: &Worktree) -> Result<Values> {
        if self.ref_storage == RefStorage::Files {
            return Ok(OPERATION_REFS.map(|name| worktree.state_file(name)?.trim().parse().ok()));
        }
        let answers = worktree
            .git(self, ["cat-file", "--batch-check=%(objectname)"])
            .input(OPERATION_REFS.join("\n") + "\n")
            .text()?;
        // For one that does not exist, the line says so in words.
        let mut lines = answers.lines();
        Ok(OPERATION_REFS.map(|_| lines.next()?.parse().ok()))
    }

    pub fn set_operation_refs(&self, worktree: &Worktree, values: Values) -> Result<()> {
        let mut updates = String::new();
        for (name, value) in OPERATION_REFS.into_iter().zip(values) {
            let file = worktree.git_dir.join(name);
            match (self.ref_storage, value) {
                (RefStorage::Files, Some(id)) => {
                    process::write_atomically(&file, format!("{id}\n"), 0o666)?
                }
                (RefStorage::Files, None) => process::remove(&file)?,
                (RefStorage::Reftable, Some(id)) => updates += &format!("update {name} {id}\n"),
                (RefStorage::Reftable, None) => updates += &format!("delete {name}\n"),
            }
        }
        if updates.is_empty() {
            return Ok(());
        }
        let update = worktree.git(self, ["update-ref", "--stdin"]);
        update.without_hooks().input(updates).run()
    }
}
