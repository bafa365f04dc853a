//! Building what would land, and putting it through the gates and checks.
//!
//! Each step takes what the one before it returns, so none can be skipped: a `Candidate` becomes
//! `Gated`, and one or more of those become `Examined`. Only an `Examined` can move a base or write
//! the receipt of a landing.

pub mod blame;
pub mod candidate;
pub mod checking;
mod concerns;
mod examined;
mod failure;
pub mod fast_forward;
pub mod gating;
pub mod message;
pub mod privacy;
pub mod safeguards;
pub mod test_sets;
mod tests_gate;
pub mod verify;

use serde::{Deserialize, Serialize};

use crate::task::{Task, event::Gate};

pub use examined::Examined;
pub use failure::{Failure, Problem, Remedy};

/// What the commander adds to, or takes from, the usual examination.
#[derive(Clone, Default)]
pub struct Adjustments {
    /// The gates to waive.
    pub allow: Vec<Gate>,
    pub reason: Option<String>,
    /// More commands that must pass.
    pub checks: Vec<String>,
    /// Run the checks even where they are remembered to have passed.
    pub recheck: bool,
    pub attendance: Attendance,
}

/// Whether anyone will see what the examination has to say before the work lands.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Attendance {
    #[default]
    Commander,
    /// It lands because it was dispatched with `--land`.
    Nobody,
}

impl Adjustments {
    /// For what a runner verifies. Nobody attends if the task is then to land.
    pub fn for_runner_of(task: &Task) -> Self {
        if task.order.land {
            Self::unattended()
        } else {
            Self::default()
        }
    }

    pub fn unattended() -> Self {
        Self {
            attendance: Attendance::Nobody,
            ..Self::default()
        }
    }
}
