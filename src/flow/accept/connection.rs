//! The forge behind a repository's remotes.

use anyhow::Result;

use super::writers::Writers;
use crate::{
    config::Settings,
    flow::project::Project,
    forge::{self, Comment, Forge, Location, Pull},
    process::OrTrace,
    refusal::Code,
    task::{
        Sha,
        event::{PullChecks, PullRequest, PullReview},
    },
};

pub struct Connection {
    pub forge: Box<dyn Forge>,
    /// The remote that has the base.
    pub remote: String,
    /// The remote that takes branches: the same one, or a fork.
    pub push_remote: String,
    writers: Writers,
}

impl Connection {
    pub fn open(project: &Project, settings: &Settings) -> Result<Self> {
        let remote = project.remote(settings);
        let push_remote = settings.ship.push_remote.clone();
        let push_remote = push_remote.or_else(|| project.repo.setting("remote.pushDefault"));
        let push_remote = push_remote.unwrap_or_else(|| remote.clone());
        let forge = forge::connect(
            project.environment(),
            settings.ship.forge,
            locate(project, &remote)?,
            locate(project, &push_remote)?,
        )?;
        Ok(Self {
            forge,
            remote,
            push_remote,
            writers: Writers::new(project.progress.clone()),
        })
    }

    /// What the people with write access have decided.
    pub fn review(&self, number: u64) -> Result<PullReview> {
        let mut counted = Vec::new();
        for mut verdict in self.forge.verdicts(number)? {
            match self.writers.includes(&*self.forge, &verdict.reviewer)? {
                Some(true) => {}
                Some(false) => continue,
                // A failed lookup must not be the way past a request for changes. So that stands
                // until the same person withdraws it.
                None if verdict.review == PullReview::Approved => verdict.review = PullReview::None,
                None => {}
            }
            counted.push(verdict);
        }
        Ok(forge::review_of(counted))
    }

    /// What the people with write access have written, and is not resolved.
    pub fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.of_writers(self.forge.comments(number)?)
    }

    /// The same, below an issue.
    pub fn issue_comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.of_writers(self.forge.issue_comments(number)?)
    }

    fn of_writers(&self, mut comments: Vec<Comment>) -> Result<Vec<Comment>> {
        comments.retain(Comment::is_feedback);
        self.writers
            .keep_theirs(&*self.forge, &mut comments, |comment| &comment.author)?;
        Ok(comments)
    }

    /// A pull request that has just been shipped, as the ledger keeps it. `pushed` is the commit
    /// that passed the tribunal. It must be recorded whatever the forge says, so this cannot fail.
    pub fn observe(&self, pull: Pull, pushed: Sha) -> PullRequest {
        let mut seen = unread(&pull, pushed);
        if let Some(statuses) = self
            .forge
            .statuses(&pull)
            .or_trace("read the pull request's checks")
        {
            seen.checks = forge::overall(&statuses);
        }
        if let Some(review) = self.review(pull.number).or_trace("read the reviews") {
            seen.review = review;
        }
        seen
    }
}

/// A pull request as the ledger keeps it, before its checks and reviews have been read.
pub(super) fn unread(pull: &Pull, pushed: Sha) -> PullRequest {
    PullRequest {
        number: pull.number,
        url: pull.url.clone(),
        head: pull.head.unwrap_or(pushed),
        state: pull.state,
        checks: PullChecks::Unreadable,
        review: PullReview::Unreadable,
        pushed,
        branch: None,
        merge_commit: pull.merge_commit,
        obstacle: None,
    }
}

/// `insteadOf` may turn a short name into the forge's address, or that address into a mirror's. So
/// the address as written counts if it names a real host, and otherwise the expanded one does.
fn locate(project: &Project, remote: &str) -> Result<Location> {
    let written = Location::parse(project.environment(), &project.repo.remote_url(remote)?);
    if let Some(location) = written
        && location.host.contains('.')
    {
        return Ok(location);
    }
    let expanded = project.repo.expanded_remote_url(remote)?;
    Location::parse(project.environment(), &expanded).ok_or_else(|| {
        Code::Forge
            .because(format!("the remote {remote} is not on a forge"))
            .into()
    })
}
