//! The forge behind a repository's remotes.

use anyhow::{Context, Result};

use crate::{
    config::Settings,
    flow::project::Project,
    forge::{self, Forge, Location, Pull},
    process::OrTrace,
    refusal::Code,
    task::{
        Sha, Task,
        event::{PullRequest, PullReview},
    },
};

pub struct Connection {
    pub forge: Box<dyn Forge>,
    /// The remote that has the base.
    pub remote: String,
    /// The remote that takes branches: the same one, or a fork.
    pub push_remote: String,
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
        })
    }

    /// A pull request with its checks and reviews, as the ledger keeps it. `pushed` is the commit that
    /// passed the tribunal.
    pub fn observe(&self, pull: Pull, pushed: Sha) -> PullRequest {
        let review = self.forge.review(pull.number).or_trace("read the reviews");
        PullRequest {
            checks: forge::overall(&self.forge.statuses(&pull)),
            review: review.unwrap_or(PullReview::Unreadable),
            number: pull.number,
            url: pull.url,
            head: pull.head.unwrap_or(pushed),
            state: pull.state,
            pushed,
            branch: None,
            merge_commit: pull.merge_commit,
        }
    }

    /// Records the task's pull request as it is now, and returns it.
    pub fn refresh(&self, project: &Project, task: &Task) -> Result<PullRequest> {
        let known = task.pr.as_deref().context("it has no pull request")?;
        let seen = PullRequest {
            branch: known.branch.clone(),
            ..self.observe(self.forge.pull(known.number)?, known.pushed)
        };
        if seen != *known {
            project.record(task.id, seen.clone())?;
        }
        Ok(seen)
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
