//! GitHub's answers, after its OpenAPI description.

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    forge::{
        CheckState, Pull, Ruling, Status,
        review::{Author, Comment, CommentId, Verdict},
        shape::nullable,
    },
    task::{
        Sha,
        event::{PullReview, PullState},
    },
};

#[derive(Deserialize)]
pub struct PullRequest {
    number: u64,
    html_url: String,
    title: String,
    #[serde(deserialize_with = "nullable")]
    body: Option<String>,
    state: State,
    #[serde(default)]
    draft: bool,
    /// Unlike `merged`, this is in the items of a list too.
    #[serde(deserialize_with = "nullable")]
    merged_at: Option<IgnoredAny>,
    /// Until the merge, this names a trial merge.
    merge_commit_sha: Option<String>,
    head: Head,
    base: Base,
    /// The items of a list do not have it.
    mergeable_state: Option<String>,
}

#[derive(Deserialize)]
struct Base {
    #[serde(rename = "ref")]
    branch: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum State {
    Open,
    Closed,
}

#[derive(Deserialize)]
struct Head {
    sha: Sha,
}

impl PullRequest {
    pub fn into_pull(self) -> Result<Pull> {
        let state = self.state();
        let first_ruling = self.ruling();
        let merge_commit = match (state, self.merge_commit_sha) {
            (PullState::Merged, Some(sha)) => Some(sha.parse()?),
            _ => None,
        };
        Ok(Pull {
            number: self.number,
            url: self.html_url,
            title: self.title,
            body: self.body.unwrap_or_default(),
            head: Some(self.head.sha),
            base: self.base.branch,
            state,
            first_ruling,
            merge_commit,
        })
    }

    fn ruling(&self) -> Ruling {
        match self.mergeable_state.as_deref() {
            // `unstable` is a check that is not green and not required. We judge those ourselves.
            Some("clean" | "has_hooks" | "unstable") => Ruling::Allowed,
            Some("dirty") => Ruling::Conflicts,
            Some("behind") => Ruling::Behind,
            Some("unknown") | None => Ruling::Computing,
            Some(_) => Ruling::blocked("is blocked by a rule of its base branch"),
        }
    }

    fn state(&self) -> PullState {
        if self.merged_at.is_some() {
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
pub struct CheckRuns {
    pub check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
pub struct CheckRun {
    /// A later run has a higher one. For GitHub Actions, it is also the id of the job.
    pub id: Option<u64>,
    pub name: String,
    status: String,
    /// Only a run that has completed has one.
    conclusion: Option<String>,
    #[serde(default)]
    output: Output,
    html_url: Option<String>,
    pub check_suite: Option<Suite>,
    pub app: Option<App>,
}

#[derive(Deserialize)]
pub struct Suite {
    pub id: u64,
}

#[derive(Deserialize)]
pub struct App {
    pub id: u64,
    slug: Option<String>,
}

#[derive(Deserialize)]
pub struct WorkflowRuns {
    pub workflow_runs: Vec<WorkflowRun>,
}

#[derive(Deserialize)]
pub struct WorkflowRun {
    pub check_suite_id: Option<u64>,
    pub workflow_id: u64,
    pub event: String,
    pub status: Option<String>,
}

#[derive(Default, Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
}

impl CheckRun {
    /// For a run that stands in for one that is still to come.
    pub fn mark_as_queued(&mut self) {
        self.status = "queued".to_owned();
    }

    pub fn state(&self) -> CheckState {
        if self.status != "completed" {
            return CheckState::Pending;
        }
        match self.conclusion.as_deref() {
            Some("success" | "neutral") => CheckState::Passed,
            Some("skipped") => CheckState::Skipped,
            Some("cancelled") => CheckState::Cancelled,
            // GitHub says so of a run that never gave a result.
            Some("stale") => CheckState::Pending,
            _ => CheckState::Failed,
        }
    }

    pub fn is_from_actions(&self) -> bool {
        let slug = self.app.as_ref().and_then(|app| app.slug.as_deref());
        slug == Some("github-actions")
    }

    pub fn into_status(self) -> Status {
        let state = self.state();
        let job = match self.id {
            Some(id) if self.is_from_actions() => Some(id.to_string()),
            _ => None,
        };
        let about = [self.output.title, self.output.summary, self.html_url];
        Status {
            job,
            ..Status::new(self.name, state, about)
        }
    }
}

/// The checks that classic branch protection requires. Unlike the protection itself, anyone who
/// can read the repository can read this.
#[derive(Deserialize)]
pub struct BaseBranch {
    protection: Option<Protection>,
}

#[derive(Deserialize)]
struct Protection {
    required_status_checks: Option<RequiredChecks>,
}

#[derive(Deserialize)]
struct RequiredChecks {
    contexts: Vec<String>,
}

impl BaseBranch {
    pub fn into_required_checks(self) -> Vec<String> {
        let required = self.protection.and_then(|it| it.required_status_checks);
        required.map(|it| it.contexts).unwrap_or_default()
    }
}

/// One rule of the rulesets that apply to a branch.
#[derive(Deserialize)]
pub struct Rule {
    #[serde(default)]
    parameters: RuleParameters,
}

#[derive(Default, Deserialize)]
struct RuleParameters {
    #[serde(default)]
    required_status_checks: Vec<RequiredCheck>,
}

#[derive(Deserialize)]
struct RequiredCheck {
    context: String,
}

impl Rule {
    pub fn into_required_checks(self) -> impl Iterator<Item = String> {
        self.parameters
            .required_status_checks
            .into_iter()
            .map(|check| check.context)
    }
}

#[derive(Deserialize)]
pub struct CombinedStatus {
    pub statuses: Vec<CommitStatus>,
}

#[derive(Deserialize)]
pub struct CommitStatus {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl CommitStatus {
    pub fn into_status(self) -> Status {
        let state = match self.state.as_str() {
            "success" => CheckState::Passed,
            "pending" => CheckState::Pending,
            _ => CheckState::Failed,
        };
        Status::new(self.context, state, [self.description, self.target_url])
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
        matches!(self.permission.as_str(), "admin" | "write")
    }
}

#[derive(Deserialize)]
pub struct Review {
    id: u64,
    #[serde(deserialize_with = "nullable")]
    user: Option<User>,
    state: String,
    body: String,
}

impl Review {
    /// None for one that only comments, or has not been submitted.
    pub fn into_verdict(self) -> Option<Verdict> {
        let review = match self.state.as_str() {
            "APPROVED" => PullReview::Approved,
            "CHANGES_REQUESTED" => PullReview::ChangesRequested,
            "DISMISSED" => PullReview::None,
            _ => return None,
        };
        Some(Verdict {
            reviewer: author_of(self.user),
            review,
        })
    }

    /// None for one that asks for nothing, such as an approval.
    pub fn into_comment(self) -> Option<Comment> {
        if self.state != "CHANGES_REQUESTED" && self.state != "COMMENTED" {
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

#[cfg(test)]
mod tests;
