//! The gits that git vx itself runs on files that a soldier could write.
//!
//! They obey the user's configuration alone, except in a nested repository, whose configuration the
//! soldier may have written. So a git that may write the repository never enters a submodule.

use std::path::Path;

use anyhow::Result;

use crate::{
    camp::{Camp, Stage},
    git::{Git, Repo},
    process::{
        Role,
        sandbox::{Access, Network, Policy, Sandbox},
    },
    task::SandboxLevel,
};

/// What even those of our gits that move refs and store objects cannot write.
const KEPT_READ_ONLY: [&str; 3] = ["config", "hooks", "vexillum"];

/// For any git that may enter a submodule. With no sandbox, this at least closes the easiest way in.
pub const NO_FSMONITOR: &str = "core.fsmonitor=false";

impl Camp {
    /// Runs on the camp's own git directory, even while it is lent a private one.
    pub fn git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        self.unconfined_git(arguments)
            .confined(self.sandbox_for_git())
    }

    /// Like `git`, for one that writes nothing. Between turns it needs no sandbox unless it could
    /// start a program, and bubblewrap would treble its time.
    pub(in crate::camp) fn looking_git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        let is_between_turns = self.record().stage > Stage::Idle && !self.is_lent();
        if is_between_turns
            && !self.git_may_run_programs()
            && !self.repo.may_configure_programs_by_now()
        {
            return self.unconfined_git(arguments);
        }
        self.git(arguments)
    }

    /// For a git that reads nothing that a soldier has configured, and runs no program.
    pub(in crate::camp) fn unconfined_git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        let filters = self.filters_of_own_keys();
        let git = if filters.is_empty() {
            self.repo.git_in(&self.path, arguments)
        } else {
            self.repo
                .git_in(&self.path, [])
                .args(filters)
                .args(arguments)
        };
        git.env("GIT_DIR", &self.worktree.git_dir)
    }

    fn sandbox_for_git(&self) -> Option<Sandbox> {
        let record = self.record();
        let confinement = record.confinement?;
        // Bubblewrap would double the time of each git that a dispatch waits for.
        let is_idle = record.stage == Stage::Idle && !self.is_borrowed();
        if is_idle && !self.git_may_run_programs() {
            return None;
        }
        let enforcer = self.repo.enforcer(SandboxLevel::Repo).ok()?;
        // Even at `strict` it has the user's keys, which a filter such as that of Git LFS needs.
        let mut policy = Policy::default();
        if confinement.level == SandboxLevel::Strict
            && let Some(home) = self.repo.environment.home_folder()
        {
            policy.set(home, Access::Read);
        }
        self.protect_repository(&mut policy, &confinement);
        policy.set(&self.repo.common, Access::Write);
        for name in KEPT_READ_ONLY {
            policy.set(self.repo.common.join(name), Access::Read);
        }
        Some(Sandbox { enforcer, policy })
    }

    /// For a git that runs hooks, which may run the soldier's code, or that enters submodules. It is
    /// confined as a setup is, and uses the private git directory if the camp has one.
    pub(in crate::camp) fn git_as_a_job<const N: usize>(
        &self,
        arguments: [&str; N],
    ) -> Result<Git> {
        let git = self.repo.git_in(&self.path, arguments);
        let Some(confinement) = self.record().confinement else {
            return Ok(git);
        };
        let policy = self.policy(&confinement, Role::Setup)?;
        let enforcer = self.repo.enforcer(confinement.level).ok();
        Ok(git.confined(enforcer.map(|enforcer| Sandbox { enforcer, policy })))
    }

    /// For a git that only looks at a repository inside the camp. Its filters may write the camp.
    pub(in crate::camp) fn git_inside<const N: usize>(
        &self,
        folder: &Path,
        arguments: [&str; N],
    ) -> Git {
        let mut policy = read_only();
        policy.set(&self.path, Access::Write);
        policy.set(self.path.join(".git"), Access::Read);
        policy.set(self.file("modules"), Access::Write);
        nested(&self.repo, folder, policy).args(arguments)
    }

    /// For a git that reads the private git directory.
    pub(in crate::camp) fn read_only_sandbox(&self) -> Option<Sandbox> {
        self.record().confinement?;
        sandbox(&self.repo, read_only())
    }
}

/// Like `Camp::git_inside`, for a git that needs to write nothing.
pub fn git_in_nested<const N: usize>(repo: &Repo, folder: &Path, arguments: [&str; N]) -> Git {
    nested(repo, folder, read_only()).args(arguments)
}

/// It is confined whoever has the camp now, since an earlier soldier may have made that repository.
fn nested(repo: &Repo, folder: &Path, policy: Policy) -> Git {
    let git = repo.git_in(folder, ["-c", NO_FSMONITOR]);
    git.confined(sandbox(repo, policy))
}

fn sandbox(repo: &Repo, policy: Policy) -> Option<Sandbox> {
    let enforcer = repo.enforcer(SandboxLevel::Strict).ok()?;
    Some(Sandbox { enforcer, policy })
}

fn read_only() -> Policy {
    let mut policy = Policy::default();
    policy.set("/", Access::Read);
    policy.network = Network::Loopback;
    policy.hides_processes = true;
    policy
}
