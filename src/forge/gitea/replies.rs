//! Gitea's answers, after `modules/structs` in its source. They look like GitHub's, but a value
//! that is not there is mostly `""` or 0, and an empty list can be null.

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    forge::{
        CheckState, Location, Pull, Ruling, Status,
        review::{Author, Comment, CommentId, Place, Verdict},
        shape::nullable,
    },
    task::{
        Branch,
        event::{PullReview, PullState},
    },
};

#[derive(Deserialize)]
pub struct PullRequest {
    number: u64,
    html_url: String,
    title: String,
    body: String,
    state: State,
    /// Older releases do not have this key.
    #[serde(default)]
    draft: bool,
    merged: bool,
    /// False for a conflict, for a draft, and while Gitea is still checking.
    mergeable: bool,
    #[serde(deserialize_with = "nullable")]
    merge_commit_sha: Option<String>,
    head: Side,
    base: Side,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum State {
    Open,
    Closed,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    /// Empty if the branch is gone. It stays text here, so that someone else's broken pull request
    /// does not keep the list from being read.
    sha: String,
    /// Null for a fork that has been deleted.
    #[serde(deserialize_with = "nullable")]
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

impl PullRequest {
    /// Whether it asks to merge `branch` of `source` into `base`.
    pub fn proposes(&self, source: &Location, branch: &Branch, base: &Branch) -> bool {
        let Some(repository) = &self.head.repo else {
            return false;
        };
        repository
            .full_name
            .eq_ignore_ascii_case(source.repository())
            && self.head.branch == branch.as_str()
            && self.base.branch == base.as_str()
    }

    pub fn into_pull(self) -> Result<Pull> {
        let state = self.state();
        let merge_commit = match self.merge_commit_sha {
            Some(sha) if self.merged && !sha.is_empty() => Some(sha.parse()?),
            _ => None,
        };
        let first_ruling = if self.mergeable {
            Ruling::Allowed
        } else {
            Ruling::ConflictsOrComputing
        };
        Ok(Pull {
            number: self.number,
            url: self.html_url,
            title: self.title,
            body: self.body,
            head: Some(self.head.sha.parse()?),
            base: self.base.branch,
            state,
            first_ruling,
            merge_commit,
        })
    }

    fn state(&self) -> PullState {
        if self.merged {
            PullState::Merged
        } else if self.state == State::Closed {
            PullState::Closed
        } else if self.draft {
            PullState::Draft
        } else {
            PullState::Open
        }
    }
}

#[derive(Deserialize)]
pub struct CombinedStatus {
    #[serde(deserialize_with = "nullable")]
    statuses: Option<Vec<CommitStatus>>,
}

impl CombinedStatus {
    pub fn into_statuses(self) -> Vec<Status> {
        let statuses = self.statuses.unwrap_or_default();
        statuses
            .into_iter()
            .map(CommitStatus::into_status)
            .collect()
    }
}

#[derive(Deserialize)]
struct CommitStatus {
    context: String,
    status: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl CommitStatus {
    fn into_status(self) -> Status {
        // Gitea Actions gives its own jobs an address with no host.
        let job = match &self.target_url {
            Some(url) if url.starts_with('/') && url.contains("/actions/runs/") => {
                Some(url.clone())
            }
            _ => None,
        };
        let state = match self.status.as_str() {
            "success" => CheckState::Passed,
            "skipped" => CheckState::Skipped,
            "pending" => CheckState::Pending,
            _ => CheckState::Failed,
        };
        Status {
            job,
            ..Status::new(self.context, state, [self.description, self.target_url])
        }
    }
}

#[derive(Deserialize)]
pub struct WorkflowRuns {
    pub workflow_runs: Option<Vec<OnPage>>,
}

#[derive(Deserialize)]
pub struct Jobs {
    pub jobs: Option<Vec<OnPage>>,
}

/// A run or a job of Gitea Actions. The numbers in the address of its page are not its id.
#[derive(Deserialize)]
pub struct OnPage {
    pub id: u64,
    pub html_url: String,
}

/// What everyone may know of a branch's protection.
#[derive(Deserialize)]
pub struct BaseBranch {
    pub protected: bool,
    pub required_approvals: usize,
    pub enable_status_check: bool,
    /// Each is a glob.
    #[serde(deserialize_with = "nullable")]
    pub status_check_contexts: Option<Vec<String>>,
    pub user_can_merge: bool,
    pub effective_branch_protection_name: String,
}

/// The rest, which only the repository's admins may read.
#[derive(Deserialize)]
pub struct Protection {
    pub block_on_outdated_branch: bool,
}

#[derive(Deserialize)]
pub struct Ancestry {
    merge_base: String,
    base: Side,
}

impl Ancestry {
    pub fn is_behind(&self) -> bool {
        self.merge_base != self.base.sha
    }
}

#[derive(Deserialize)]
pub struct User {
    login: String,
}

pub fn author_of(user: Option<User>) -> Author {
    Author::named(user.map(|user| user.login))
}

/// What one person may do in the repository.
#[derive(Deserialize)]
pub struct Permission {
    permission: String,
}

impl Permission {
    pub fn allows_writing(&self) -> bool {
        matches!(self.permission.as_str(), "owner" | "admin" | "write")
    }
}

#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    /// Null where a team has been asked for a review.
    #[serde(deserialize_with = "nullable")]
    user: Option<User>,
    state: String,
    body: String,
    dismissed: bool,
    /// Its author may write to the repository, or is one of the branch's named approvers.
    official: bool,
    /// How many comments on lines it has. Those take another request.
    pub comments_count: u64,
}

impl Review {
    /// It has been submitted, and not dismissed.
    pub fn is_in_force(&self) -> bool {
        self.state != "PENDING" && !self.dismissed
    }

    pub fn official_reviewer(&self) -> Option<&str> {
        match &self.user {
            Some(user) if self.official => Some(&user.login),
            _ => None,
        }
    }

    pub fn is_official_approval(&self) -> bool {
        self.official && self.state == "APPROVED"
    }

    /// None for one that only comments.
    pub fn into_verdict(self) -> Option<Verdict> {
        let review = match self.state.as_str() {
            "APPROVED" => PullReview::Approved,
            "REQUEST_CHANGES" => PullReview::ChangesRequested,
            _ => return None,
        };
        Some(Verdict {
            reviewer: author_of(self.user),
            review,
        })
    }

    /// None for an approval, which asks for nothing.
    pub fn into_comment(self) -> Option<Comment> {
        if self.state == "APPROVED" {
            return None;
        }
        Some(Comment {
            id: CommentId::Review(self.id),
            author: author_of(self.user),
            place: None,
            body: self.body,
        })
    }
}

#[derive(Deserialize)]
pub struct IssueComment {
    id: u64,
    #[serde(deserialize_with = "nullable")]
    user: Option<User>,
    body: String,
}

impl IssueComment {
    pub fn into_comment(self) -> Comment {
        Comment {
            id: CommentId::Note(self.id),
            author: author_of(self.user),
            place: None,
            body: self.body,
        }
    }
}

#[derive(Deserialize)]
pub struct LineComment {
    id: u64,
    #[serde(deserialize_with = "nullable")]
    user: Option<User>,
    body: String,
    path: String,
    /// The line's number, or 0 for a line that the pull request removes.
    position: u64,
    /// Who marked it as resolved.
    #[serde(deserialize_with = "nullable")]
    resolver: Option<IgnoredAny>,
}

impl LineComment {
    /// None once it is resolved.
    pub fn into_comment(self) -> Option<Comment> {
        if self.resolver.is_some() {
            return None;
        }
        let line = match self.position {
            0 => None,
            line => Some(line),
        };
        Some(Comment {
            id: CommentId::Line(self.id),
            author: author_of(self.user),
            place: Some(Place {
                path: self.path,
                line,
            }),
            body: self.body,
        })
    }
}

#[cfg(test)]
mod tests;
