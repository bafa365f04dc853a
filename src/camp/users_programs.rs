//! The gits in a camp that run programs of the user's: hooks, filters, merge drivers and signing.
//!
//! Like any job in a camp, they have a time limit, and a later git vx ends them if this one is killed.
//! A user who has no such program pays for none of that.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;

use super::{Camp, Lease};
use crate::{git::Git, process::family, task::Sha};

/// The hooks that a checkout runs.
const OF_A_CHECKOUT: [&str; 3] = [
    "post-checkout",
    "post-index-change",
    "reference-transaction",
];

impl Camp {
    pub(super) fn has_post_checkout(&self) -> bool {
        self.repo.has_hook(&self.path, &["post-checkout"])
    }

    /// Runs the user's `post-checkout`. It is told that the worktree is new, as it is by
    /// `git worktree add`, since what it made the last time may be gone.
    pub fn run_post_checkout(&self, commit: Sha) -> Result<()> {
        if !self.has_post_checkout() {
            return Ok(());
        }
        // A relative folder that git ignores, such as Husky's, exists only in the checkout.
        let hooks = self.repo.hooks_folder();
        let mut folder = self.path.join(&hooks);
        if !folder.is_dir() {
            folder = self.repo.root().join(&hooks);
        }
        let mut setting = OsString::from("core.hooksPath=");
        setting.push(folder);
        let hook = self
            .git(["-c"])
            .args([setting])
            .args(["hook", "run", "--ignore-missing", "post-checkout", "--"])
            .arg(self.repo.hash_kind().null())
            .arg(commit)
            .arg(1);
        let output = self.with_hooks(hook)?.output()?;
        ensure!(
            output.status.success(),
            "your post-checkout hook failed: {}",
            output.stderr.trim().as_bstr()
        );
        Ok(())
    }

    /// For a git that checks files out.
    pub(super) fn checking_out(&self, git: Git) -> Result<Git> {
        if self.repo.has_hook(&self.path, &OF_A_CHECKOUT) {
            return self.with_hooks(git);
        }
        self.with_filters(git)
    }

    /// For a git that checks files out with the hooks turned off.
    pub(super) fn with_filters(&self, git: Git) -> Result<Git> {
        if self.repo.has_filter() {
            return self.limited(git, "your filters");
        }
        Ok(git)
    }

    /// Whatever the hooks leave running is ended with the git.
    pub(super) fn with_hooks(&self, git: Git) -> Result<Git> {
        Ok(self.limited(git, "your hooks")?.leaving_no_process())
    }

    fn limited(&self, git: Git, programs: &str) -> Result<Git> {
        self.repo.waiter.control().check()?;
        let mark_file = match self.lease() {
            Lease::Task(task) => self.mark_file(task),
            Lease::Free | Lease::Kept | Lease::SetAside => {
                family::mark_file(&self.repo.state_folder(), &self.name)
            }
        };
        Ok(git.running(programs).marked_in(mark_file))
    }
}
