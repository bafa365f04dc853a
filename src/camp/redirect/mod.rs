//! Keeps what runs in a camp from running the code of another worktree.
//!
//! A shell that is set up for the user's checkout leads back there in many ways: by its variables,
//! by Python's editable installs, by the links in `node_modules`, and by cargo's target folder.
//! Before each job, every such way is pointed at the camp.
//!
//! Nothing outside the camp is changed. Where the way leads through a folder of the user's, such as
//! a virtualenv, the camp gets a mirror: a thin folder that offers the same packages, and the camp's
//! code in place of the checkout's.
//!
//! Where the camp has nothing to point at, the way is cut all the same. A check that did not need it
//! passes, and for one that did, `causes` says what is missing.

mod cargo;
mod causes;
mod checkouts;
mod copied_builds;
mod links;
mod mirrors;
mod node;
mod path_text;
mod projects;
mod python;
mod survey;
mod unsound;
mod variables;

use std::path::{Path, PathBuf};

use anyhow::Result;
use checkouts::{Checkouts, Place};
pub(super) use checkouts::{Content, is_environment, untracked_content};
use mirrors::Mirror;
use projects::Projects;
pub use survey::{Lead, Way, python_leads, variable_leads};

use super::Camp;
use crate::process::{Environment, Job, Role};

/// The work of pointing one job at its camp.
struct Redirection<'a> {
    camp: &'a Camp,
    /// The job's variables as they were inherited.
    inherited: Environment,
    checkouts: Checkouts<'a>,
    projects: Projects,
    mirrors: Vec<Mirror>,
    /// What was pointed at the camp, to explain a failure by.
    pointed: Vec<Pointed>,
    /// What the camp reaches in another worktree, and cannot have a version of its own of.
    linked_builds: Vec<Pointed>,
}

struct Pointed {
    /// What led there, in words: a variable's name, or a file's path.
    by: String,
    place: Place,
}

impl Camp {
    /// Points `job` at this camp. It is safe to repeat, and refuses a check that would still test
    /// another worktree.
    pub(super) fn redirect(&self, job: &mut Job, role: Role) -> Result<()> {
        let redirection = Redirection::apply(self, job, role)?;
        if role == Role::Check {
            redirection.refuse_unsound(job)?;
        }
        Ok(())
    }
}

impl<'a> Redirection<'a> {
    fn apply(camp: &'a Camp, job: &mut Job, role: Role) -> Result<Self> {
        let mut redirection = Self {
            camp,
            inherited: job.environment(),
            checkouts: Checkouts::new(&camp.repo, camp.head()?),
            projects: Projects::in_worktree(&camp.repo, &camp.worktree),
            mirrors: Vec::new(),
            pointed: Vec::new(),
            linked_builds: Vec::new(),
        };
        // The mirrors come first, since the variables are pointed at them.
        redirection.mend_folders()?;
        redirection.mirror_pythons()?;
        redirection.mirror_node_modules_in_variables()?;
        redirection.point_variables(job, role);
        redirection.separate_cargo_folders(job)?;
        Ok(redirection)
    }

    /// Where `path` lies, if that is in a worktree other than this camp.
    fn elsewhere(&self, path: &Path) -> Option<Place> {
        let place = self.checkouts.locate(path)?;
        (place.worktree != self.camp.path).then_some(place)
    }

    fn in_camp(&self, place: &Place) -> PathBuf {
        place.under(&self.camp.path)
    }

    /// What this camp uses in place of `path`. None where `path` itself will do.
    fn point(&mut self, path: &Path, purpose: Use, by: &str) -> Option<PathBuf> {
        let Some(place) = self.elsewhere(path) else {
            return self.mirrored(path);
        };
        let own = self.in_camp(&place);
        let must_be_own = match place.content {
            Content::Source | Content::Built => true,
            Content::Other => purpose == Use::Code,
            Content::Installed => false,
        };
        if must_be_own {
            let by = by.to_owned();
            self.pointed.push(Pointed { by, place });
            return Some(own);
        }
        if own.exists() {
            return Some(own);
        }
        self.mirrored(path)
    }
}

/// What a path is wanted for.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// Code is loaded from it, even if git does not track it.
    Code,
    /// It may as well be a key, a database or a cache, which only the checkout has.
    Unknown,
}
