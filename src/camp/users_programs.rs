//! The gits in a camp that run programs of the user's: hooks, filters, merge drivers and signing.
//!
//! Like any job in a camp, they have a time limit, and a later git vx ends them if this one is killed.
//! A user who has no such program pays for none of that.

use anyhow::Result;

use super::{Camp, Lease};
use crate::{git::Git, process::family};

/// The hooks that a checkout runs.
const OF_A_CHECKOUT: [&str; 3] = [
    "post-checkout",
    "post-index-change",
    "reference-transaction",
];

impl Camp {
    /// Whether a status or a checkout here could start anything but git.
    pub(super) fn git_may_run_programs(&self) -> bool {
        // The checkout itself may put hooks into a relative folder.
        self.repo.hooks_folder().is_relative()
            || self.repo.has_hook(&self.path, &OF_A_CHECKOUT)
            || !self.filters_of_own_keys().is_empty()
            || self.repo.may_configure_programs_in(&self.worktree)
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
