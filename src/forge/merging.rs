//! Whether a forge allows a merge, and what came of asking for one.

use serde::Deserialize;

use super::{
    api::Api,
    client::{Reply, Request},
};
use crate::{config::Strategy, process::OrTrace, refusal::Code};

/// For the commit that merging a pull request makes.
pub struct MergeMessage {
    /// None for the pull request's title, in the forge's usual form.
    pub subject: Option<String>,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Allowed,
    /// It is in the merge queue, or on the merge train.
    Queued,
    Computing,
    Conflicts,
    /// Gitea gives the same answer for both.
    ConflictsOrComputing,
    /// The base takes only branches that are up to date with it.
    Behind,
    /// These required checks have not reported.
    AwaitsChecks(Vec<String>),
    /// A person must act. The words follow "pull request #1".
    Blocked(String),
}

impl Ruling {
    pub(super) fn blocked(why: &str) -> Self {
        Self::Blocked(why.to_owned())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Merging {
    Done,
    /// The forge will merge it when its turn comes.
    Queued,
}

/// The part of a repository's record that says how it may be merged into. GitHub and Gitea differ
/// only in the names.
#[derive(Deserialize)]
struct AllowedStrategies {
    #[serde(default, alias = "allow_merge_commits")]
    allow_merge_commit: bool,
    #[serde(default)]
    allow_squash_merge: bool,
    #[serde(default, alias = "allow_rebase")]
    allow_rebase_merge: bool,
}

/// The error for a merge that the forge refused because of its `strategy`.
pub fn wrong_strategy(
    api: &Api,
    repository_path: &str,
    strategy: Strategy,
    reply: &Reply,
) -> anyhow::Error {
    let mut other = "another --strategy".to_owned();
    if let Some(allowed) = api
        .call::<AllowedStrategies>(&Request::get(repository_path))
        .or_trace("read which strategies the repository allows")
    {
        let all = [
            (Strategy::Squash, allowed.allow_squash_merge),
            (Strategy::Rebase, allowed.allow_rebase_merge),
            (Strategy::Merge, allowed.allow_merge_commit),
        ];
        if let Some((choice, _)) = all
            .iter()
            .find(|(it, is_allowed)| *is_allowed && *it != strategy)
        {
            other = format!("--strategy {choice}");
        }
    }
    Code::Forge
        .because(format!("the forge refuses the strategy `{strategy}`"))
        .evidence(reply.reasons())
        .hint(format!("give {other}, or set land.strategy"))
        .into()
}
