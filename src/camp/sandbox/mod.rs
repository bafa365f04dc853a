//! What may be done from a camp. This file has the level `repo`, and says who is confined.
//!
//! `strict` has what that level adds, `own_git` confines the gits that git vx itself runs here, and
//! `checkout_view` shows a check its own tree in the place of the user's checkout. `rivals` hides the
//! other attempts of a race.

mod checkout_view;
mod own_git;
mod rivals;
mod strict;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(super) use own_git::{NO_FSMONITOR, git_in_nested};

use super::Camp;
use crate::{
    process::{
        self, Job, Role,
        sandbox::{Access, Enforcer, Policy, Sandbox, Unavailable},
    },
    refusal::{Code, Refusal},
    task::{CloneId, Harness, SandboxLevel},
};

/// What a job may write in the camp's own git directory, beside the private one.
const WRITABLE_IN_GIT_DIR: [&str; 3] = ["modules", "vexillum-mirrors", "vexillum-target"];

/// How a camp is confined for the task that has it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    /// Never `Off`.
    pub level: SandboxLevel,
    /// Whether `--run`, setup, teardown and checks are confined too.
    pub covers_own_commands: bool,
    /// That of the soldier or the reviewer who works here.
    pub harness: Harness,
    /// Even a script is then confined, since nothing else could hide the other camps from it.
    #[serde(default)]
    pub is_racing: bool,
    /// git vx's home folder, with the user's settings and all camps.
    pub home: PathBuf,
    /// Where tools keep their downloads while the home folder is read-only.
    pub caches: PathBuf,
    pub mailbox: PathBuf,
    /// The file with the clone's key.
    pub key: PathBuf,
    /// A git vx inside is told this, since it cannot read that file.
    pub clone: CloneId,
    /// From the settings of these names.
    pub write: Vec<PathBuf>,
    pub hide: Vec<PathBuf>,
}

impl Confinement {
    pub fn covers(&self, role: Role) -> bool {
        match role {
            Role::Reviewer => true,
            Role::Soldier => self.harness.is_agent() || self.covers_own_commands || self.is_racing,
            Role::Setup | Role::Check => self.covers_own_commands,
            Role::Attach | Role::Tool | Role::Background => false,
        }
    }
}

impl Camp {
    /// None if a job in that role is not confined here.
    pub fn confinement_of(&self, role: Role) -> Option<Confinement> {
        self.record().confinement.filter(|it| it.covers(role))
    }

    /// Call it before a setup. A strict sandbox gives pnpm another store. With a record of the old one, pnpm
    /// would ask before it installs, and fail with nobody to answer.
    pub fn forget_other_store_of_pnpm(&self, caches: &Path) -> Result<()> {
        let record = self.path.join("node_modules/.modules.yaml");
        // A link may lead to the packages of the user's checkout.
        if !record.is_file() || self.path.join("node_modules").is_symlink() {
            return Ok(());
        }
        let was_strict = process::text_if_present(&record)?.contains(&*caches.to_string_lossy());
        let confinement = self.confinement_of(Role::Setup);
        let is_strict = confinement.is_some_and(|it| it.level == SandboxLevel::Strict);
        if was_strict != is_strict {
            process::remove(&record)?;
        }
        Ok(())
    }

    /// It fails where it cannot confine a job that is to be confined.
    pub(super) fn confine(&self, job: &mut Job, role: Role) -> Result<()> {
        let Some(confinement) = self.confinement_of(role) else {
            return Ok(());
        };
        let enforcer = self
            .repo
            .enforcer(confinement.level)
            .map_err(Unavailable::refusal)?;
        let is_harness = matches!(role, Role::Soldier | Role::Reviewer);
        if is_harness && confinement.harness.has_own_sandbox() && !enforcer.nests() {
            return Ok(leave_to_its_own(&confinement, &enforcer)?);
        }
        if confinement.level == SandboxLevel::Strict {
            strict::point_at_caches(job, &confinement)?;
        }
        let mut policy = self.policy(&confinement, role)?;
        if role == Role::Check && enforcer.can_show_other_files() {
            self.show_in_place_of_checkouts(&mut policy)?;
        }
        if role == Role::Soldier && confinement.is_racing {
            self.hide_other_camps(&mut policy, &enforcer);
        }
        job.env(CloneId::VARIABLE, confinement.clone.as_str())
            .confine(Sandbox { enforcer, policy });
        Ok(())
    }

    fn policy(&self, confinement: &Confinement, role: Role) -> Result<Policy> {
        let mut policy = Policy::default();
        if confinement.level == SandboxLevel::Strict {
            policy = strict::policy(&self.repo.environment, confinement, role)?;
        }
        self.protect_repository(&mut policy, confinement);
        policy.set(self.private_dir().path, Access::Write);
        for name in WRITABLE_IN_GIT_DIR {
            policy.set(self.file(name), Access::Write);
        }
        if role == Role::Soldier {
            policy.set(&confinement.mailbox, Access::Write);
        }
        Ok(policy)
    }

    /// Leaves nothing of the repository and of git vx writable but the camp's files, and then applies
    /// the user's own rules.
    fn protect_repository(&self, policy: &mut Policy, confinement: &Confinement) {
        policy.set(&confinement.home, Access::Read);
        policy.set(&self.repo.common, Access::Read);
        let mut protected = vec![confinement.home.clone()];
        for path in self.repo.worktrees().into_iter().filter_map(|it| it.path) {
            // Each rule costs time, and most worktrees are camps, or lie in the checkout.
            if !protected.iter().any(|folder| path.starts_with(folder)) {
                policy.set(&path, Access::Read);
                protected.push(path);
            }
        }
        policy.set(&self.path, Access::Write);
        // Through this file, any later git could be led to another configuration.
        policy.set(self.path.join(".git"), Access::Read);
        for path in &confinement.hide {
            policy.set(path, Access::Hidden);
        }
        for path in &confinement.write {
            policy.set(path, Access::Write);
        }
        policy.set(&confinement.key, Access::Hidden);
    }
}

/// A harness's own sandbox lets it write no more than `repo` does, but hides nothing.
fn leave_to_its_own(confinement: &Confinement, enforcer: &Enforcer) -> Result<(), Refusal> {
    if confinement.level != SandboxLevel::Strict {
        return Ok(());
    }
    let message = format!(
        "{} cannot start its own sandbox inside {}, so it cannot be confined strictly",
        confinement.harness,
        enforcer.name()
    );
    Err(Code::Refused
        .because(message)
        .hint("use another harness, or --sandbox repo"))
}
