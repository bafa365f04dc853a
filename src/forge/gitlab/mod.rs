//! GitLab, through `glab api`. Its merge requests are pull requests here.

mod issues;
mod merge;
mod quick_actions;
mod replies;

use std::cell::{Cell, RefCell};

use anyhow::{Context, Result};
use serde_json::json;

use super::{
    Author, CheckState, Comment, Forge, Location, MergeMessage, Merging, Proposal, Pull, Ruling,
    Status, Verdict,
    api::{Api, Paging, encoded},
    checks,
    client::{Client, Method, Request},
    job_log, unless_limited,
};
use crate::{
    config::Strategy,
    process::{Environment, Job, OrTrace},
    task::{Branch, Sha},
};
use quick_actions::inert;
use replies::{
    Approval, Approvals, Commit, Discussion, HeadPipeline, Member, MergeRequest, Note, Pipeline,
    PipelineJob, Project, Reviewer,
};

const DRAFT_PREFIX: &str = "Draft:";

pub struct Gitlab {
    api: Api,
    /// The API's path for the project that has the base.
    target: String,
    /// The API's path for the project that branches are pushed to.
    source: String,
    /// None until it has been asked.
    has_merge_trains: Cell<Option<bool>>,
    /// The number and the record of the merge request that `pull` has just read. It names the
    /// pipeline too, which saves `statuses` a call.
    just_read: RefCell<Option<(u64, String)>>,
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
            has_merge_trains: Cell::default(),
            just_read: RefCell::default(),
        }
    }

    fn pull_path(&self, number: u64) -> String {
        format!("{}/merge_requests/{number}", self.target)
    }

    fn head_pipeline(&self, number: u64) -> Result<Option<Pipeline>> {
        let request = Request::get(&self.pull_path(number));
        let answer = match self.just_read.take() {
            Some((read, answer)) if read == number => answer,
            _ => self.api.answer_to(&request)?,
        };
        Ok(self
            .api
            .read::<HeadPipeline>(&request, &answer)?
            .head_pipeline)
    }

    /// Whether the pipeline ran on `head`, or on a trial merge of it.
    fn has_tested(&self, pipeline: &Pipeline, head: Sha) -> Result<bool> {
        if pipeline.sha == head {
            return Ok(true);
        }
        if !pipeline.is_for_merge_request() {
            return Ok(false);
        }
        // GitLab drops a trial merge once it is outdated. One that cannot be read proves nothing.
        let path = format!("{}/repository/commits/{}", self.target, pipeline.sha);
        let commit = unless_limited(self.api.get::<Commit>(&path), "read the pipeline's commit")?;
        Ok(commit.is_some_and(|commit| commit.parent_ids.contains(&head)))
    }

    fn jobs(&self, pipeline: &Pipeline, query: &str) -> Result<Vec<PipelineJob>> {
        let Pipeline { project_id, id, .. } = pipeline;
        self.api
            .list(&format!("projects/{project_id}/pipelines/{id}/jobs{query}"))
    }

    /// Without those that are allowed to fail.
    fn failed_jobs(&self, pipeline: &Pipeline) -> Result<Vec<Status>> {
        let mut jobs = self.jobs(pipeline, "?scope=failed")?;
        jobs.retain(|job| !job.allow_failure);
        Ok(jobs
            .into_iter()
            .map(|job| job.into_status(pipeline.project_id))
            .collect())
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
            "description": inert(proposal.body),
        });
        let path = format!("{}/merge_requests", self.source);
        let request = Request::new(Method::Post, &path, fields);
        Ok(self.api.call::<MergeRequest>(&request)?.into_pull())
    }

    fn edit(&self, pull: &Pull, title: &str, body: &str) -> Result<()> {
        let fields = json!({
            "title": pull.retitled(DRAFT_PREFIX, title),
            "description": inert(body),
        });
        let path = self.pull_path(pull.number);
        self.api.send(&Request::new(Method::Put, &path, fields))
    }

    fn retarget(&self, number: u64, base: &Branch) -> Result<()> {
        let path = self.pull_path(number);
        self.api.send(&Request::new(
            Method::Put,
            &path,
            json!({"target_branch": base}),
        ))
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        let request = Request::get(&self.pull_path(number));
        let answer = self.api.answer_to(&request)?;
        let read: MergeRequest = self.api.read(&request, &answer)?;
        self.just_read.replace(Some((number, answer)));
        Ok(read.into_pull())
    }

    /// The pipeline is the one check. If it failed, its failed jobs follow it.
    fn statuses(&self, pull: &Pull) -> Result<Vec<Status>> {
        let head = pull.known_head()?;
        let Some(pipeline) = self.head_pipeline(pull.number)? else {
            return Ok(Vec::new());
        };
        let mut state = pipeline.state();
        // Just after a push, the latest pipeline is still that of the commit before.
        if state != CheckState::Skipped && !self.has_tested(&pipeline, head)? {
            state = CheckState::Pending;
        }
        let about = [pipeline.web_url.clone()];
        let mut statuses = vec![Status::new("pipeline".to_owned(), state, about)];
        if state.is_red() {
            // They only say why it failed, so it is no error if they cannot be read.
            let jobs = unless_limited(self.failed_jobs(&pipeline), "list the failed jobs")?;
            statuses.extend(jobs.unwrap_or_default());
        }
        Ok(statuses)
    }

    /// A pipeline can pass without a job that failed before, if that job's rules now leave it out.
    fn unanswered_failures(
        &self,
        pull: &Pull,
        earlier: &[Sha],
        _: &[Status],
    ) -> Result<Vec<String>> {
        if earlier.is_empty() {
            return Ok(Vec::new());
        }
        let path = format!("{}/pipelines", self.pull_path(pull.number));
        let mut failed: Vec<Pipeline> = self.api.list(&path)?;
        failed.retain(|pipeline| pipeline.state() == CheckState::Failed);
        if failed.is_empty() {
            return Ok(Vec::new());
        }
        let Some(latest) = self.head_pipeline(pull.number)? else {
            return Ok(vec!["pipeline".to_owned()]);
        };
        let mut before = Vec::new();
        for pipeline in &failed {
            before.extend(self.failed_jobs(pipeline)?);
        }
        let jobs = self.jobs(&latest, "")?.into_iter();
        let now: Vec<Status> = jobs.map(|job| job.into_status(latest.project_id)).collect();
        Ok(checks::unanswered(&before, &now))
    }

    fn log_tail(&self, _: &Pull, status: &Status) -> Result<Option<String>> {
        let Some(job) = &status.job else {
            return Ok(None);
        };
        let request = Request::get(&format!("{job}/trace"));
        Ok(job_log::tail(&self.api.answer_to(&request)?))
    }

    fn verdicts(&self, number: u64) -> Result<Vec<Verdict>> {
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
        Ok(verdicts)
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let path = format!("{}/discussions", self.pull_path(number));
        let discussions: Vec<Discussion> = self.api.list(&path)?;
        let comments = discussions
            .into_iter()
            .flat_map(|discussion| discussion.notes)
            .filter_map(Note::into_comment);
        Ok(comments.collect())
    }

    /// `members/all` includes those who have their role through a group.
    fn may_write(&self, author: &Author) -> Result<bool> {
        let id = author.id.context("the author has no id")?;
        let path = format!("{}/members/all/{id}", self.target);
        let member = self.api.try_get::<Member>(&path)?;
        Ok(member.is_some_and(|member| member.may_write()))
    }

    fn post(&self, number: u64, text: &str) -> Result<()> {
        let path = format!("{}/notes", self.pull_path(number));
        self.api.send(&Request::new(
            Method::Post,
            &path,
            json!({"body": inert(text)}),
        ))
    }

    fn ruling(&self, pull: &Pull, _: &[Status]) -> Result<Ruling> {
        if self.has_merge_trains()? && self.is_on_train(pull)? {
            return Ok(Ruling::Queued);
        }
        Ok(pull.first_ruling.clone())
    }

    fn merge(
        &self,
        pull: &Pull,
        strategy: Strategy,
        message: Option<&MergeMessage>,
    ) -> Result<Merging> {
        if self.has_merge_trains()? {
            self.join_train(pull, strategy)?;
            return Ok(Merging::Queued);
        }
        self.merge_now(pull, strategy, message)?;
        Ok(Merging::Done)
    }
}
