//! Confines a job: a `Policy` says what it may do, and an `Enforcer` holds it to that.
//!
//! An enforcer is believed only once `probe` has seen it work on this machine. `denial` reads from
//! a job's output what the policy kept it from doing.

mod bubblewrap;
mod denial;
mod policy;
mod probe;
mod seatbelt;

use std::{ffi::OsString, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Environment, system};

pub use denial::Denial;
pub use policy::{Access, Network, Policy};
pub use probe::{Unavailable, prove};

/// The program that confines, by its path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcer {
    Bubblewrap(PathBuf),
    Seatbelt(PathBuf),
}

impl Enforcer {
    /// This system's, if it is installed. It has not been tried yet.
    fn find(environment: &Environment) -> Option<Self> {
        let find = |name| std::path::absolute(environment.find_program(name)?).ok();
        if system::is_linux() {
            find("bwrap").map(Self::Bubblewrap)
        } else {
            find("sandbox-exec").map(Self::Seatbelt)
        }
    }

    pub fn program(&self) -> &PathBuf {
        match self {
            Self::Bubblewrap(program) | Self::Seatbelt(program) => program,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Seatbelt(_) => "Seatbelt",
        }
    }

    /// Whether it can apply `Access::Links`.
    pub fn can_show_other_files(&self) -> bool {
        matches!(self, Self::Bubblewrap(_))
    }

    /// Whether a program that it confines can start a sandbox of its own.
    pub fn nests(&self) -> bool {
        matches!(self, Self::Bubblewrap(_))
    }
}

#[derive(Clone)]
pub struct Sandbox {
    pub enforcer: Enforcer,
    pub policy: Policy,
}

impl Sandbox {
    /// What goes between the enforcer's program and the command that it is to confine.
    pub(super) fn arguments(&self) -> Vec<OsString> {
        match self.enforcer {
            Enforcer::Bubblewrap(_) => bubblewrap::arguments(&self.policy),
            Enforcer::Seatbelt(_) => seatbelt::arguments(&self.policy),
        }
    }
}
