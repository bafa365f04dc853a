//! Gitea, through `tea api`.

mod issues;
mod login;
mod merge;
mod replies;

use std::{cell::RefCell, collections::BTreeSet};

use anyhow::Result;
use serde_json::json;

use super::{
    Author, Comment, Forge, Issues, Location, MergeMessage, Merging, Proposal, Pull, Ruling,
    Status, Verdict,
    api::{Api, Paging, encoded},
    client::{Client, Method, Request},
    job_log,
};
use crate::{
    config::Strategy,
    process::Environment,
    refusal::Code,
    task::{Branch, Sha},
};
use replies::{CombinedStatus, Jobs, LineComment, Permission, PullRequest, Review, WorkflowRuns};

pub use login::login_for;

const DRAFT_PREFIX: &str = "WIP:";

pub struct Gitea {
    api: Api,
    target: Location,
    source: Location,
    /// Those whose reviews, of all that have been read, Gitea calls official.
    official_reviewers: RefCell<BTreeSet<String>>,
}

impl Gitea {
    pub fn new(environment: &Environment, target: &Location, source: &Location) -> Result<Self> {
        let Some(login) = login_for(environment, target) else {
            let refusal = Code::Forge.because(format!("tea has no login for {}", target.host));
            return Err(refusal.hint("tea login add").into());
        };
        Ok(Self {
            api: Api {
                environment: environment.clone(),
                client: Client::Tea { login },
                // A server caps its pages at 50, unless it has been set to fewer.
                paging: Paging {
                    parameter: "limit",
                    size: 30,
                },
            },
            target: target.clone(),
            source: source.clone(),
            official_reviewers: RefCell::default(),
        })
    }

    fn repository_path(&self) -> String {
        format!("repos/{}", self.target.repository())
    }

    fn pull_path(&self, number: u64) -> String {
        format!("{}/pulls/{number}", self.repository_path())
    }

    /// A fork's branch is named with its owner.
    fn head_name(&self, branch: &Branch) -> String {
        if self.source.repository() == self.target.repository() {
            return branch.to_string();
        }
        format!("{}:{branch}", self.source.owner())
    }

    fn reviews_in_force(&self, number: u64) -> Result<Vec<Review>> {
        let path = format!("{}/reviews", self.pull_path(number));
        let mut reviews: Vec<Review> = self.api.list(&path)?;
        let official = reviews.iter().filter_map(Review::official_reviewer);
        self.official_reviewers
            .borrow_mut()
            .extend(official.map(str::to_owned));
        reviews.retain(Review::is_in_force);
        Ok(reviews)
    }

    /// The id of the job of `head` whose page has the path `page`.
    fn job_on(&self, page: &str, head: Sha) -> Result<Option<u64>> {
        let Some((page_of_run, _)) = page.rsplit_once("/jobs/") else {
            return Ok(None);
        };
        let runs_path = format!("{}/actions/runs", self.repository_path());
        let runs = self.api.list_within(
            &format!("{runs_path}?head_sha={head}"),
            |it: WorkflowRuns| it.workflow_runs.unwrap_or_default(),
        )?;
        let Some(run) = runs.iter().find(|run| run.html_url.ends_with(page_of_run)) else {
            return Ok(None);
        };
        let jobs = self
            .api
            .list_within(&format!("{runs_path}/{}/jobs", run.id), |it: Jobs| {
                it.jobs.unwrap_or_default()
            })?;
        let job = jobs.iter().find(|job| job.html_url.ends_with(page));
        Ok(job.map(|job| job.id))
    }
}

impl Forge for Gitea {
    fn require_login(&self) -> Result<()> {
        self.api.send(&Request::get("user"))
    }

    /// It reads every open one, because Gitea ignores a `head` filter, and its look-up by branch
    /// can give an old closed one.
    fn find_open(&self, branch: &Branch, base: &Branch) -> Result<Option<Pull>> {
        let path = format!("{}/pulls?state=open", self.repository_path());
        // A new repository has no such list until Gitea has taken note of its first push.
        let first = format!("{path}&limit=1");
        self.api.send(&Request::get(&first).retry_on(&[404]))?;
        // One that Gitea failed to load is null.
        let open: Vec<Option<PullRequest>> = self.api.list(&path)?;
        for pull in open.into_iter().flatten() {
            if pull.proposes(&self.source, branch, base) {
                return Ok(Some(pull.into_pull()?));
            }
        }
        Ok(None)
    }

    fn open(&self, proposal: &Proposal) -> Result<Pull> {
        let fields = json!({
            "head": self.head_name(proposal.branch),
            "base": proposal.base,
            "title": proposal.marked_title(DRAFT_PREFIX),
            "body": proposal.body,
        });
        let path = format!("{}/pulls", self.repository_path());
        // Gitea answers 404 until it has taken note of the branch that was just pushed.
        let request = Request::new(Method::Post, &path, fields).retry_on(&[404]);
        self.api.call::<PullRequest>(&request)?.into_pull()
    }

    fn edit(&self, pull: &Pull, title: &str, body: &str) -> Result<()> {
        let fields = json!({"title": pull.retitled(DRAFT_PREFIX, title), "body": body});
        let path = self.pull_path(pull.number);
        self.api.send(&Request::new(Method::Patch, &path, fields))
    }

    fn retarget(&self, number: u64, base: &Branch) -> Result<()> {
        let path = self.pull_path(number);
        self.api
            .send(&Request::new(Method::Patch, &path, json!({"base": base})))
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        let pull: PullRequest = self.api.get(&self.pull_path(number))?;
        pull.into_pull()
    }

    fn statuses(&self, pull: &Pull) -> Result<Vec<Status>> {
        let head = pull.known_head()?;
        let path = format!("{}/commits/{head}/status", self.repository_path());
        self.api.list_within(&path, CombinedStatus::into_statuses)
    }

    fn log_tail(&self, pull: &Pull, status: &Status) -> Result<Option<String>> {
        let Some(page) = &status.job else {
            return Ok(None);
        };
        let Some(job) = self.job_on(page, pull.known_head()?)? else {
            return Ok(None);
        };
        let path = format!("{}/actions/jobs/{job}/logs", self.repository_path());
        Ok(job_log::tail(&self.api.answer_to(&Request::get(&path))?))
    }

    fn verdicts(&self, number: u64) -> Result<Vec<Verdict>> {
        let reviews = self.reviews_in_force(number)?;
        Ok(reviews
            .into_iter()
            .filter_map(Review::into_verdict)
            .collect())
    }

    /// The list of a review's comments has no pages.
    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let mut comments = self.issue_comments(number)?;
        for review in self.reviews_in_force(number)? {
            if review.comments_count > 0 {
                let path = format!("{}/reviews/{}/comments", self.pull_path(number), review.id);
                let on_lines: Vec<LineComment> = self.api.get(&path)?;
                comments.extend(on_lines.into_iter().filter_map(LineComment::into_comment));
            }
            comments.extend(review.into_comment());
        }
        Ok(comments)
    }

    fn may_write(&self, author: &Author) -> Result<bool> {
        let name = encoded(&author.name);
        let path = format!("{}/collaborators/{name}/permission", self.repository_path());
        let answer = self.api.try_get::<Permission>(&path);
        // Gitea tells only an admin what others may do, but it has other ways to vouch for them.
        let is_owner = author.name.eq_ignore_ascii_case(self.target.owner());
        let is_vouched_for = is_owner || self.official_reviewers.borrow().contains(&author.name);
        if answer.is_err() && is_vouched_for {
            return Ok(true);
        }
        Ok(answer?.is_some_and(|it| it.allows_writing()))
    }

    fn post(&self, number: u64, text: &str) -> Result<()> {
        let path = format!("{}/issues/{number}/comments", self.repository_path());
        self.api
            .send(&Request::new(Method::Post, &path, json!({"body": text})))
    }

    fn ruling(&self, pull: &Pull, statuses: &[Status]) -> Result<Ruling> {
        self.full_ruling(pull, statuses)
    }

    fn merge(
        &self,
        pull: &Pull,
        strategy: Strategy,
        message: Option<&MergeMessage>,
    ) -> Result<Merging> {
        self.merge_now(pull, strategy, message)?;
        Ok(Merging::Done)
    }
}
