//! What can stand in a task's way through no fault of its soldier.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Sha, Status, Task};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub cause: Cause,
    /// When it will be over, where that is known.
    pub until: Option<Timestamp>,
    /// Where the base stood. Once it has moved, the task is worth another try.
    pub base: Option<Sha>,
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
    /// One of the repository's checks, or its setup, fails on the base too.
    RedBase,
    /// A camp could not be made ready.
    Setup,
    /// The checkout that has the base cannot be updated.
    Checkout,
    /// The task that it is stacked on must land, or be shipped, first.
    Parent,
    /// A word from a later release.
    #[serde(other)]
    Unknown,
}

impl Cause {
    /// Whether it lasts until somebody mends it. The others pass with time.
    pub fn holds(self) -> bool {
        !matches!(
            self,
            Self::Limit | Self::Outage | Self::Budget | Self::Unknown
        )
    }
}

impl From<Cause> for Setback {
    fn from(cause: Cause) -> Self {
        Self {
            cause,
            until: None,
            base: None,
        }
    }
}

impl Task {
    pub fn cause_of_setback(&self) -> Option<Cause> {
        self.setback.map(|setback| setback.cause)
    }

    /// How many turns in a row have just paused for `cause`.
    pub fn pauses_for(&self, cause: Cause) -> u32 {
        match self.setbacks_in_a_row {
            Some((latest, pauses)) if latest == cause => pauses,
            _ => 0,
        }
    }

    /// What must be mended, outside its own work, before it can go on.
    pub fn hold(&self) -> Option<Cause> {
        if !self.is_open() || self.is_active() || self.is_wholly_landed() {
            return None;
        }
        match self.cause_of_setback() {
            Some(cause) => cause.holds().then_some(cause),
            // The commander's own `land` or `verify` has found this.
            None => {
                let is_red_on_base = self.current_check()?.red_on_base;
                (self.status == Status::Done && is_red_on_base).then_some(Cause::RedBase)
            }
        }
    }
}
