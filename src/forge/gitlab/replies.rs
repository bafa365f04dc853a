//! GitLab's answers, modelled on `lib/api/entities` in its source.

use serde::Deserialize;

use crate::{
    forge::{
        CheckState, Pull, Ruling, Status,
        review::{Author, Comment, CommentId, Place, Verdict},
        shape::nullable,
    },
    task::{
        Sha,
        event::{PullReview, PullState},
    },
};

#[derive(Deserialize)]
pub struct Project {
    pub id: u64,
    /// Only the paid tiers have these two, and a train needs both.
    merge_pipelines_enabled: Option<bool>,
    merge_trains_enabled: Option<bool>,
}

impl Project {
    pub fn has_merge_trains(&self) -> bool {
        self.merge_pipelines_enabled == Some(true) && self.merge_trains_enabled == Some(true)
    }
}

/// A merge request's place on a merge train.
#[derive(Deserialize)]
pub struct Car {
    status: String,
}

impl Car {
    pub fn is_under_way(&self) -> bool {
        matches!(self.status.as_str(), "idle" | "fresh" | "stale" | "merging")
    }
}

#[derive(Deserialize)]
pub struct Member {
    access_level: u64,
}

impl Member {
    pub fn may_write(&self) -> bool {
        const DEVELOPER: u64 = 30;
        self.access_level >= DEVELOPER
    }
}

#[derive(Deserialize)]
pub struct MergeRequest {
    iid: u64,
    web_url: String,
    title: String,
    #[serde(deserialize_with = "nullable")]
    description: Option<String>,
    state: State,
    draft: bool,
    /// Null until GitLab has prepared the diff, which it does in the background.
    #[serde(deserialize_with = "nullable")]
    sha: Option<Sha>,
    #[serde(deserialize_with = "nullable")]
    merge_commit_sha: Option<Sha>,
    #[serde(deserialize_with = "nullable")]
    squash_commit_sha: Option<Sha>,
    /// Null if it came from a fork that has been deleted.
    #[serde(deserialize_with = "nullable")]
    pub source_project_id: Option<u64>,
    target_branch: String,
    /// Releases before 15.6 do not have it.
    detailed_merge_status: Option<String>,
    #[serde(default)]
    has_conflicts: bool,
    /// The items of a list do not have it.
    user: Option<Rights>,
}

#[derive(Deserialize)]
struct Rights {
    can_merge: bool,
}

pub const MAY_NOT_MERGE: &str = "must be merged by someone who may merge into its base";

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Opened,
    /// It is being merged.
    Locked,
    Merged,
    Closed,
}

impl MergeRequest {
    fn ruling(&self) -> Ruling {
        if matches!(self.state, State::Locked) {
            return Ruling::Computing;
        }
        let may_merge = self.user.as_ref().is_none_or(|user| user.can_merge);
        match self.detailed_merge_status.as_deref().unwrap_or("mergeable") {
            "unchecked" | "checking" | "preparing" | "approvals_syncing" => Ruling::Computing,
            "conflict" => Ruling::Conflicts,
            "need_rebase" => Ruling::Behind,
            // The status names only the first thing that is in the way.
            _ if self.has_conflicts => Ruling::Conflicts,
            "mergeable" if may_merge => Ruling::Allowed,
            "mergeable" => Ruling::blocked(MAY_NOT_MERGE),
            "ci_must_pass" | "ci_still_running" | "security_policy_pipeline_check" => {
                Ruling::AwaitsChecks(vec!["pipeline".to_owned()])
            }
            "status_checks_must_pass" | "external_status_checks" => {
                Ruling::AwaitsChecks(vec!["external status checks".to_owned()])
            }
            "not_approved" => Ruling::blocked("needs an approval"),
            "requested_changes" => Ruling::blocked("has a request for changes"),
            "discussions_not_resolved" => Ruling::blocked("has threads that must be resolved"),
            "merge_request_blocked" | "blocked_status" => {
                Ruling::blocked("waits for another merge request")
            }
            "merge_time" => Ruling::blocked("may not be merged before a set time"),
            other => Ruling::Blocked(format!("is blocked by GitLab's rule `{other}`")),
        }
    }

    pub fn into_pull(self) -> Pull {
        let first_ruling = self.ruling();
        let state = match self.state {
            State::Merged => PullState::Merged,
            State::Closed => PullState::Closed,
            State::Opened | State::Locked if self.draft => PullState::Draft,
            State::Opened | State::Locked => PullState::Open,
        };
        let merge_commit = match state {
            // A fast-forward makes no commit, and leaves the base at the head.
            PullState::Merged => self
                .merge_commit_sha
                .or(self.squash_commit_sha)
                .or(self.sha),
            _ => None,
        };
        Pull {
            number: self.iid,
            url: self.web_url,
            title: self.title,
            body: self.description.unwrap_or_default(),
            head: self.sha,
            base: self.target_branch,
            state,
            first_ruling,
            merge_commit,
        }
    }
}

/// The part of a merge request that is given only when it is asked for by its number.
#[derive(Deserialize)]
pub struct HeadPipeline {
    /// Null if there is none. GitLab leaves the key out for a user who may not read pipelines,
    /// and that must not pass for having no checks.
    #[serde(deserialize_with = "nullable")]
    pub head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
pub struct Pipeline {
    pub id: u64,
    pub project_id: u64,
    pub sha: Sha,
    #[serde(rename = "ref")]
    ref_name: String,
    status: String,
    pub web_url: Option<String>,
}

fn state_of(status: &str) -> CheckState {
    match status {
        "skipped" => CheckState::Skipped,
        "success" => CheckState::Passed,
        "failed" => CheckState::Failed,
        "canceled" => CheckState::Cancelled,
        "manual" => CheckState::Manual,
        _ => CheckState::Pending,
    }
}

impl Pipeline {
    pub fn state(&self) -> CheckState {
        state_of(&self.status)
    }

    /// Such a pipeline may run on a trial merge, and not on the head itself.
    pub fn is_for_merge_request(&self) -> bool {
        self.ref_name.starts_with("refs/merge-requests/")
    }
}

#[derive(Deserialize)]
pub struct Commit {
    pub parent_ids: Vec<Sha>,
}

#[derive(Deserialize)]
pub struct PipelineJob {
    id: u64,
    name: String,
    status: String,
    pub allow_failure: bool,
    failure_reason: Option<String>,
    web_url: Option<String>,
}

impl PipelineJob {
    /// `project` is the one that ran it, which can be a fork.
    pub fn into_status(self, project: u64) -> Status {
        let about = [self.failure_reason, self.web_url];
        Status {
            job: Some(format!("projects/{project}/jobs/{}", self.id)),
            ..Status::new(self.name, state_of(&self.status), about)
        }
    }
}

#[derive(Deserialize)]
pub struct User {
    id: u64,
    username: String,
}

impl User {
    pub fn into_author(self) -> Author {
        Author {
            name: self.username,
            id: Some(self.id),
        }
    }
}

#[derive(Deserialize)]
pub struct Approvals {
    pub approved_by: Vec<Approval>,
}

#[derive(Deserialize)]
pub struct Approval {
    user: User,
}

impl Approval {
    pub fn into_verdict(self) -> Verdict {
        Verdict {
            reviewer: self.user.into_author(),
            review: PullReview::Approved,
        }
    }
}

#[derive(Deserialize)]
pub struct Reviewer {
    user: User,
    state: String,
}

impl Reviewer {
    /// Only a request for changes. Approvals have a list of their own, since anyone may give one.
    pub fn into_verdict(self) -> Option<Verdict> {
        if self.state != "requested_changes" {
            return None;
        }
        Some(Verdict {
            reviewer: self.user.into_author(),
            review: PullReview::ChangesRequested,
        })
    }
}

#[derive(Deserialize)]
pub struct Discussion {
    pub notes: Vec<Note>,
}

#[derive(Deserialize)]
pub struct Note {
    id: u64,
    author: User,
    body: String,
    /// GitLab wrote it itself, as in "added 1 commit".
    system: bool,
    /// Only a note that can be resolved has this key.
    resolved: Option<bool>,
    /// Only a note on the diff has one.
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    new_line: Option<u64>,
}

impl Note {
    /// None unless a person wrote it and it is still open.
    pub fn into_comment(self) -> Option<Comment> {
        if self.system || self.resolved == Some(true) {
            return None;
        }
        Some(Comment {
            id: CommentId::Note(self.id),
            author: self.author.into_author(),
            place: self.position.and_then(Position::into_place),
            body: self.body,
        })
    }
}

impl Position {
    fn into_place(self) -> Option<Place> {
        Some(Place {
            path: self.new_path?,
            line: self.new_line,
        })
    }
}

#[cfg(test)]
mod tests;
