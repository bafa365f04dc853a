//! GitLab, through `glab api`. Its merge requests are pull requests here.

mod replies;

use anyhow::Result;
use serde_json::json;

use super::{
    Forge, Location, MergeMessage, Proposal, Pull, Status,
    api::{Api, Paging, encoded},
    client::{Client, Method, Request},
    review,
};
use crate::{
    config::Strategy,
    process::{Environment, Job, OrTrace},
    task::{
        Branch, Sha,
        event::{PullChecks, PullReview},
    },
};
use replies::{
    Approval, Approvals, Commit, Discussion, FailedJob, HeadPipeline, MergeRequest, Note, Pipeline,
    Project, Reviewer,
};

const DRAFT_PREFIX: &str = "Draft:";

pub struct Gitlab {
    api: Api,
    /// The API's path for the project that has the base.
    target: String,
    /// The API's path for the project that branches are pushed to.
    source: String,
}

impl Gitlab {
    pub fn new(environment: &Environment, target: &Location, source: &Location) -> Self {
        Self {
            api: Api {
                environment: environment.clone(),
                client: Client::Glab {
                    host: target.authority(),
                },
                paging: Paging {
                    parameter: "per_page",
                    size: 100,
                },
            },
            target: format!("projects/{}", encoded(&project_path(environment, target))),
            source: format!("projects/{}", encoded(&project_path(environment, source))),
        }
    }

    fn pull_path(&self, number: u64) -> String {
        format!("{}/merge_requests/{number}", self.target)
    }

    /// Whether the pipeline ran on `head`, or on a trial merge of it.
    fn has_tested(&self, pipeline: &Pipeline, head: Sha) -> bool {
        if pipeline.sha == head {
            return true;
        }
        if !pipeline.is_for_merge_request() {
            return false;
        }
        // GitLab drops a trial merge once it is outdated. One that cannot be read proves nothing.
        let path = format!("{}/repository/commits/{}", self.target, pipeline.sha);
        self.api
            .get::<Commit>(&path)
            .or_trace("read the commit that the pipeline ran on")
            .is_some_and(|commit| commit.parent_ids.contains(&head))
    }

    /// They only say why the pipeline failed, so it is no error if they cannot be read.
    fn failed_jobs(&self, pipeline: &Pipeline) -> Vec<FailedJob> {
        let Pipeline { project_id, id, .. } = pipeline;
        let path = format!("projects/{project_id}/pipelines/{id}/jobs?scope=failed");
        self.api
            .list(&path)
            .or_trace("list the failed jobs")
            .unwrap_or_default()
    }
}

/// The project's path, without the folder that GitLab may be mounted under. An address does not
/// tell such a folder from a group, but glab must have been told of it to reach the API.
fn project_path(environment: &Environment, location: &Location) -> String {
    let may_have_folder = location.is_http && location.path != location.repository();
    if may_have_folder
        && let Some(folder) = mount_folder(environment, &location.authority())
        && let Some(path) = location.path.strip_prefix(&format!("{folder}/"))
    {
        return path.to_owned();
    }
    location.path.clone()
}

fn mount_folder(environment: &Environment, host: &str) -> Option<String> {
    let setting = |key: &str| {
        // Like every call, it runs outside any repository, where glab would have other settings.
        let output = Job::question(environment, "glab")
            .args(["config", "get", key, "--host", host])
            .env("GLAB_CHECK_UPDATE", "false")
            .in_folder(&environment.temp_folder())
            .output(b"")
            .or_trace("read a setting of glab")?;
        let text = String::from_utf8_lossy(&output.stdout);
        let value = text.trim().trim_matches('/');
        (!value.is_empty()).then(|| value.to_owned())
    };
    if let Some(folder) = setting("subfolder") {
        return Some(folder);
    }
    let api_host = setting("api_host")?;
    let (_, folder) = api_host.split_once('/')?;
    Some(folder.to_owned())
}

impl Forge for Gitlab {
    fn require_login(&self) -> Result<()> {
        self.api.send(&Request::get("user"))
    }

    fn find_open(&self, branch: &Branch, base: &Branch) -> Result<Option<Pull>> {
        let branch = encoded(branch.as_str());
        let base = encoded(base.as_str());
        let query = format!("state=opened&source_branch={branch}&target_branch={base}");
        let path = format!("{}/merge_requests?{query}", self.target);
        let found: Vec<MergeRequest> = self.api.list(&path)?;
        if found.is_empty() {
            return Ok(None);
        }
        // Someone else's fork can have a branch of the same name.
        let source: Project = self.api.get(&self.source)?;
        let ours = found
            .into_iter()
            .find(|request| request.source_project_id == Some(source.id));
        Ok(ours.map(MergeRequest::into_pull))
    }

    fn open(&self, proposal: &Proposal) -> Result<Pull> {
        let target: Project = self.api.get(&self.target)?;
        let fields = json!({
            "source_branch": proposal.branch,
            "target_branch": proposal.base,
            "target_project_id": target.id,
            "title": proposal.marked_title(DRAFT_PREFIX),
            "description": without_quick_actions(proposal.body),
        });
        let path = format!("{}/merge_requests", self.source);
        let request = Request::new(Method::Post, &path, fields);
        Ok(self.api.call::<MergeRequest>(&request)?.into_pull())
    }

    fn edit(&self, pull: &Pull, title: &str, body: &str) -> Result<()> {
        let fields = json!({
            "title": pull.retitled(DRAFT_PREFIX, title),
            "description": without_quick_actions(body),
        });
        let path = self.pull_path(pull.number);
        self.api.send(&Request::new(Method::Put, &path, fields))
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        let request: MergeRequest = self.api.get(&self.pull_path(number))?;
        Ok(request.into_pull())
    }

    /// The pipeline is the one check. If it failed, its failed jobs follow it.
    fn statuses(&self, pull: &Pull) -> Result<Vec<Status>> {
        let head = pull.known_head()?;
        let answer: HeadPipeline = self.api.get(&self.pull_path(pull.number))?;
        let Some(pipeline) = answer.head_pipeline else {
            return Ok(Vec::new());
        };
        let Some(mut state) = pipeline.state() else {
            return Ok(Vec::new());
        };
        // Just after a push, the latest pipeline is still that of the commit before.
        if !self.has_tested(&pipeline, head) {
            state = PullChecks::Pending;
        }
        let about = [pipeline.web_url.clone()];
        let mut statuses = vec![Status::new("pipeline".to_owned(), state, about)];
        if state == PullChecks::Failed {
            let jobs = self.failed_jobs(&pipeline);
            statuses.extend(jobs.into_iter().map(FailedJob::into_status));
        }
        Ok(statuses)
    }

    fn review(&self, number: u64) -> Result<PullReview> {
        let path = self.pull_path(number);
        let approvals: Approvals = self.api.get(&format!("{path}/approvals"))?;
        let reviewers: Vec<Reviewer> = self.api.list(&format!("{path}/reviewers"))?;

        // Requests for changes come last, so that one outweighs an approval by the same person.
        let mut verdicts = Vec::new();
        verdicts.extend(
            approvals
                .approved_by
                .into_iter()
                .map(Approval::into_verdict),
        );
        verdicts.extend(reviewers.into_iter().filter_map(Reviewer::into_verdict));
        Ok(review::standing(verdicts))
    }

    fn comments(&self, number: u64) -> Result<Vec<String>> {
        let path = format!("{}/discussions", self.pull_path(number));
        let discussions: Vec<Discussion> = self.api.list(&path)?;
        let comments = discussions
            .into_iter()
            .flat_map(|discussion| discussion.notes)
            .filter_map(Note::into_comment);
        Ok(review::shown(comments))
    }

    /// Between a merge and a rebase, the project's own setting chooses.
    fn merge(&self, pull: &Pull, strategy: Strategy, message: Option<&MergeMessage>) -> Result<()> {
        let mut fields = json!({"sha": pull.known_head()?, "squash": strategy == Strategy::Squash});
        if let Some(MergeMessage { subject, body }) = message {
            let field = match strategy {
                Strategy::Squash => "squash_commit_message",
                Strategy::Merge | Strategy::Rebase => "merge_commit_message",
            };
            let subject = subject.as_ref().unwrap_or(&pull.title);
            fields[field] = json!(format!("{subject}\n\n{body}"));
        }
        let path = format!("{}/merge", self.pull_path(pull.number));
        // GitLab answers 405 or 422 while it is still checking whether it can merge.
        let request = Request::new(Method::Put, &path, fields).retry_on(&[405, 422]);
        self.api.send(&request)
    }
}

/// GitLab runs a line of a description that starts with a slash as a quick action, such as
/// `/merge`. A backslash before it prevents that, and is not shown.
fn without_quick_actions(description: &str) -> String {
    let mut escaped = String::new();
    for line in description.split_inclusive('\n') {
        if line.starts_with('/') {
            escaped.push('\\');
        }
        escaped.push_str(line);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::without_quick_actions;

    #[test]
    fn no_line_of_a_description_starts_with_a_slash() {
        let escaped = without_quick_actions("/merge\nsee a/b\n/close");
        assert_eq!(escaped, "\\/merge\nsee a/b\n\\/close");
    }
}
