//! The few changes that git vx itself makes to the work in a camp.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Camp;
use crate::task::{Branch, Sha};

/// How a merge into a camp's branch went.
pub enum MergeResult {
    Merged,
    /// It is under way, with conflicts in these files.
    Conflicts(Vec<String>),
    /// Git would not begin it, and said this.
    NotStarted(String),
}

impl Camp {
    /// Puts every tracked file of a borrowed camp back as `commit` has it.
    pub fn restore_tracked(&self, commit: Sha) -> Result<()> {
        self.guard()?;
        anyhow::ensure!(self.is_borrowed(), "{} may hold work", self.path.display());
        self.git(["reset", "--quiet", "--hard"])
            .arg(commit)
            .without_hooks()
            .run()
    }

    pub fn merge(&self, commit: Sha) -> Result<MergeResult> {
        let message = format!("Merge {} into the task's branch", commit.short());
        // Each option overrides a setting that the user may have, and that would leave the merge undone.
        let options = [
            "--ff",
            "--commit",
            "--no-squash",
            "--no-verify",
            "--no-autostash",
        ];
        let merge = self.git(["merge", "-m", &message]).args(options);
        let output = self.with_hooks(merge.arg(commit))?.output()?;
        if output.status.success() {
            return Ok(MergeResult::Merged);
        }
        let conflicts = self
            .git(["diff-files", "--name-only", "-z", "--diff-filter=U"])
            .fields()?;
        if conflicts.is_empty() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Ok(MergeResult::NotStarted(said.trim().to_owned()));
        }
        Ok(MergeResult::Conflicts(
            conflicts.iter().map(ToString::to_string).collect(),
        ))
    }

    /// What a sandboxed soldier must be able to write in order to commit on `branch`. The base and the ledger are not
    /// among them. Those that are missing are made, since a sandbox cannot grant a folder that is not there.
    pub fn folders_for_commits(&self, branch: &Branch) -> Result<Vec<PathBuf>> {
        let common = &self.repo.common;
        let mut folders = vec![self.worktree.git_dir.clone(), common.join("objects")];
        if common.join("lfs").exists() {
            folders.push(common.join("lfs"));
        }
        if common.join("reftable").exists() {
            // A reftable has no folders, so there the sandbox cannot tell one ref from another.
            folders.push(common.join("reftable"));
        } else if let Some(refs) = Path::new(&branch.full()).parent() {
            folders.push(common.join(refs));
            folders.push(common.join("logs").join(refs));
        }
        for folder in &folders {
            std::fs::create_dir_all(folder)?;
        }
        Ok(folders)
    }
}
