//! How a pull request stands for merging, and who must act next.

use std::fmt;

use crate::{
    refusal::Refusal,
    task::{
        Branch,
        event::{PullObstacle, PullWait},
    },
    text::headline,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Mergeable,
    /// Nobody needs to act.
    Settling(Settling),
    NeedsPerson(ForPerson),
    NeedsSoldier(ForSoldier),
    /// Its checks, reviews or rules cannot be read, so it must not be merged.
    Unreadable(Refusal),
    Merged,
    Closed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Settling {
    ChecksPending,
    /// None has reported, or all were skipped. Only a person can say that none will come.
    NoChecks,
    RequiredChecks(Vec<String>),
    /// These failed on an earlier head, and have not reported on this one.
    EarlierFailures(Vec<String>),
    /// The forge has not yet taken in a push, or worked out whether it can merge.
    Computing,
    InQueue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ForPerson {
    Draft,
    ChangesRequested,
    Retargeted {
        to: String,
        from: Branch,
    },
    ManualJob,
    /// A rule of the forge, such as that it needs an approval, in words.
    Blocked(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ForSoldier {
    FailingChecks,
    Conflicts,
    /// The base takes only branches that are up to date with it.
    Behind,
    UnseenCommits,
}

/// Whether a pull request may be merged although no check has passed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ci {
    Required,
    /// A person has said that no checks will come.
    Waived,
}

impl Standing {
    /// For the ledger. None where the pull request's other keys already tell.
    pub(super) fn obstacle(&self) -> Option<PullObstacle> {
        let waits_for = match self {
            Self::Mergeable
            | Self::Merged
            | Self::Closed
            | Self::Unreadable(_)
            | Self::Settling(Settling::ChecksPending | Settling::NoChecks)
            | Self::NeedsPerson(ForPerson::Draft | ForPerson::ChangesRequested)
            | Self::NeedsSoldier(ForSoldier::FailingChecks | ForSoldier::UnseenCommits) => {
                return None;
            }
            Self::Settling(_) => PullWait::Forge,
            Self::NeedsPerson(_) => PullWait::Person,
            Self::NeedsSoldier(_) => PullWait::Soldier,
        };
        Some(PullObstacle {
            waits_for,
            why: self.to_string(),
        })
    }
}

/// The words that follow "pull request #1". Names from the forge are cleaned and cut short.
impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = match self {
            Self::Mergeable => "can be merged",
            Self::Merged => "is merged",
            Self::Closed => "was closed without being merged",
            Self::Unreadable(refusal) => &refusal.message,
            Self::Settling(why) => match why {
                Settling::ChecksPending => "has checks that have not finished",
                Settling::NoChecks => "has no checks, or none yet",
                Settling::RequiredChecks(names) => {
                    &format!("waits for required checks: {}", names.join(", "))
                }
                Settling::EarlierFailures(names) => &format!(
                    "waits for checks that failed on an earlier commit: {}",
                    names.join(", ")
                ),
                Settling::Computing => "is still being checked by the forge",
                Settling::InQueue => "is in the merge queue",
            },
            Self::NeedsPerson(why) => match why {
                ForPerson::Draft => "is a draft",
                ForPerson::ChangesRequested => "has a request for changes",
                ForPerson::Retargeted { to, from } => {
                    &format!("would be merged into {to}, not {from}")
                }
                ForPerson::ManualJob => "waits for someone to start a manual job",
                ForPerson::Blocked(why) => why,
            },
            Self::NeedsSoldier(why) => match why {
                ForSoldier::FailingChecks => "has failing checks",
                ForSoldier::Conflicts => "conflicts with its base",
                ForSoldier::Behind => "must be brought up to date with its base",
                ForSoldier::UnseenCommits => "has commits that the tribunal has not seen",
            },
        };
        f.write_str(&headline(words, 300))
    }
}
