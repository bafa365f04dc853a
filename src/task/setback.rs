//! What can stand in a task's way through no fault of its soldier.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub cause: Cause,
    /// When it will be over, where that is known.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A provider's rate or usage limit.
    Limit,
    /// A provider is overloaded, has a fault of its own, or cannot be reached.
    Outage,
    /// The harness is not logged in, or its key is refused.
    Login,
    /// The provider's account has no money left.
    Credit,
    /// `budget.usd_per_day` or `budget.tokens_per_day` is spent.
    Budget,
    /// A word from a later release.
    #[serde(other)]
    Unknown,
}

impl From<Cause> for Setback {
    fn from(cause: Cause) -> Self {
        Self { cause, until: None }
    }
}
