//! GitHub and GitHub Enterprise, through `gh api`.

mod graphql;
mod issues;
mod merge;
mod replies;
mod superseded;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Author, Comment, Forge, Issues, Location, MergeMessage, Merging, Proposal, Pull, Ruling,
    Status, Verdict,
    api::{Api, Paging, encoded},
    client::{Client, Method, Request},
    job_log, unless_limited,
};
use crate::{
    config::Strategy,
    process::Environment,
    task::{Branch, Sha},
};
use graphql::{Answer, PullData, ReviewedPull, THREADS_QUERY};
use replies::{
    CheckRun, CheckRuns, CombinedStatus, CommitStatus, Permission, PullRequest, Review,
    WorkflowRuns,
};

/// That is 2,000 threads, which is more than a soldier is ever shown.
const MOST_PAGES_OF_THREADS: usize = 20;

pub struct Github {
    api: Api,
    target: Location,
    source: Location,
}

impl Github {
    pub fn new(environment: &Environment, target: &Location, source: &Location) -> Self {
        // `ssh.github.com` serves only SSH, on the port of HTTPS.
        let host = target.authority().trim_start_matches("ssh.").to_owned();
        Self {
            api: Api {
                environment: environment.clone(),
                client: Client::Gh { host },
                paging: Paging {
                    parameter: "per_page",
                    size: 100,
                },
            },
            target: target.clone(),
            source: source.clone(),
        }
    }

    fn repository_path(&self) -> String {
        format!("repos/{}", self.target.repository())
    }

    fn pull_path(&self, number: u64) -> String {
        format!("{}/pulls/{number}", self.repository_path())
    }

    /// A branch with its owner, which tells a fork's from the target's own.
    fn head_name(&self, branch: &Branch) -> String {
        format!("{}:{branch}", self.source.owner())
    }

    fn reviews(&self, number: u64) -> Result<Vec<Review>> {
        self.api
            .list(&format!("{}/reviews", self.pull_path(number)))
    }

    fn graphql<Data: DeserializeOwned>(
        &self,
        query: &str,
        variables: &Value,
    ) -> Result<Answer<Data>> {
        let body = json!({"query": query, "variables": variables});
        self.api.call(&Request::new(Method::Post, "graphql", body))
    }

    fn variables_for(&self, number: u64) -> Value {
        json!({"owner": self.target.owner(), "name": self.target.name(), "number": number})
    }

    fn check_runs(&self, head: Sha) -> Result<Vec<CheckRun>> {
        let repository = self.repository_path();
        let path = format!("{repository}/commits/{head}/check-runs");
        let mut runs = self
            .api
            .list_within(&path, |page: CheckRuns| page.check_runs)?;
        if superseded::repeats_a_name(&runs) {
            let path = format!("{repository}/actions/runs?head_sha={head}");
            let workflows = self
                .api
                .list_within(&path, |page: WorkflowRuns| page.workflow_runs);
            // Without them, every run of GitHub Actions counts.
            let workflows = unless_limited(workflows, "list the workflow runs")?;
            superseded::drop_from(&mut runs, &workflows.unwrap_or_default());
        }
        Ok(runs)
    }

    fn comments_in_open_threads(&self, number: u64) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        let mut variables = self.variables_for(number);
        for _ in 0..MOST_PAGES_OF_THREADS {
            let answer: Answer<PullData<ReviewedPull>> = self.graphql(THREADS_QUERY, &variables)?;
            let threads = answer
                .into_fields("read the review threads")?
                .review_threads;
            for thread in threads.nodes {
                comments.extend(thread.into_open_comments());
            }
            if !threads.page_info.has_next_page {
                break;
            }
            variables["after"] = json!(threads.page_info.end_cursor);
        }
        Ok(comments)
    }
}

impl Forge for Github {
    /// It reads the repository, because the token of a GitHub Actions job may not read `/user`.
    fn require_login(&self) -> Result<()> {
        self.api.send(&Request::get(&self.repository_path()))
    }

    fn find_open(&self, branch: &Branch, base: &Branch) -> Result<Option<Pull>> {
        let head = encoded(&self.head_name(branch));
        let base = encoded(base.as_str());
        let path = format!(
            "{}/pulls?state=open&head={head}&base={base}",
            self.repository_path()
        );
        let found: Vec<PullRequest> = self.api.list(&path)?;
        match found.into_iter().next() {
            Some(pull) => Ok(Some(pull.into_pull()?)),
            None => Ok(None),
        }
    }

    fn open(&self, proposal: &Proposal) -> Result<Pull> {
        let fields = json!({
            "head": self.head_name(proposal.branch),
            "base": proposal.base,
            "title": proposal.title,
            "body": proposal.body,
            "draft": proposal.draft,
        });
        let path = format!("{}/pulls", self.repository_path());
        let request = Request::new(Method::Post, &path, fields);
        self.api.call::<PullRequest>(&request)?.into_pull()
    }

    fn edit(&self, pull: &Pull, title: &str, body: &str) -> Result<()> {
        let fields = json!({"title": title, "body": body});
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

    /// GitHub has two kinds: check runs, and the older commit statuses.
    fn statuses(&self, pull: &Pull) -> Result<Vec<Status>> {
        let head = pull.known_head()?;
        let runs = self.check_runs(head)?;
        let path = format!("{}/commits/{head}/status", self.repository_path());
        let older = self
            .api
            .list_within(&path, |page: CombinedStatus| page.statuses)?;

        let mut statuses = Vec::new();
        statuses.extend(runs.into_iter().map(CheckRun::into_status));
        statuses.extend(older.into_iter().map(CommitStatus::into_status));
        Ok(statuses)
    }

    fn log_tail(&self, _: &Pull, status: &Status) -> Result<Option<String>> {
        let Some(job) = &status.job else {
            return Ok(None);
        };
        let path = format!("{}/actions/jobs/{job}/logs", self.repository_path());
        // A newer gh prints colour codes only with this flag, and an older one does not know it.
        let request = Request::get(&path).with_flag("--allow-escape-sequences");
        let mut reply = self.api.reply_to(&request)?;
        if reply.status.is_none() {
            reply = self.api.reply_to(&Request::get(&path))?;
        }
        Ok(job_log::tail(&self.api.body_of(&request, reply)?))
    }

    fn verdicts(&self, number: u64) -> Result<Vec<Verdict>> {
        let reviews = self.reviews(number)?;
        Ok(reviews
            .into_iter()
            .filter_map(Review::into_verdict)
            .collect())
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let reviews = self.reviews(number)?;

        let mut comments = Vec::new();
        comments.extend(reviews.into_iter().filter_map(Review::into_comment));
        comments.extend(self.issue_comments(number)?);
        comments.extend(self.comments_in_open_threads(number)?);
        Ok(comments)
    }

    fn may_write(&self, author: &Author) -> Result<bool> {
        let name = encoded(&author.name);
        let path = format!("{}/collaborators/{name}/permission", self.repository_path());
        let permission = self.api.try_get::<Permission>(&path)?;
        Ok(permission.is_some_and(|it| it.allows_writing()))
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
        self.merge_or_enqueue(pull, strategy, message)
    }
}
