//! The few changes that git vx itself makes to the work in a camp.

use anyhow::Result;

use super::{Camp, sandbox::NO_FSMONITOR};
use crate::task::Sha;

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
        self.git(["reset", "--quiet", "--hard", "--no-recurse-submodules"])
            .arg(commit)
            .without_hooks()
            .run()
    }

    /// In a confined camp it works in a private git directory, which `take_back` must end.
    pub fn merge(
        &self,
        commit: Sha,
        take_back: impl FnOnce() -> Result<()>,
    ) -> Result<MergeResult> {
        let message = format!("Merge {} into the task's branch", commit.short());
        // Each option overrides a setting that the user may have, and that would leave the merge undone.
        let options = [
            "--ff",
            "--commit",
            "--no-squash",
            "--no-verify",
            "--no-autostash",
        ];
        if self.record().confinement.is_some() {
            self.lend()?;
        }
        let merge = self
            .git_as_a_job(["-c", NO_FSMONITOR, "merge", "-m", &message])?
            .args(options);
        let output = self
            .with_hooks(merge.arg(commit))
            .and_then(|git| git.output());
        take_back()?;
        let output = output?;
        if output.status.success() {
            return Ok(MergeResult::Merged);
        }
        let conflicts = self
            .git(["diff-files", "--name-only", "-z", "--diff-filter=U"])
            .arg("--ignore-submodules=dirty")
            .fields()?;
        if conflicts.is_empty() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Ok(MergeResult::NotStarted(said.trim().to_owned()));
        }
        Ok(MergeResult::Conflicts(
            conflicts.iter().map(ToString::to_string).collect(),
        ))
    }
}
