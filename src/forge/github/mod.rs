//! GitHub and GitHub Enterprise, through `gh api`.

mod replies;

use anyhow::Result;
use serde_json::json;

use super::{
    Forge, Location, MergeMessage, Proposal, Pull, Status,
    api::{Api, Paging, encoded},
    client::{Client, Method, Request},
    review::{self, Comment},
};
use crate::{
    config::Strategy,
    process::Environment,
    task::{Branch, event::PullReview},
};
use replies::{
    CheckRun, CheckRuns, CombinedStatus, CommitStatus, IssueComment, PullRequest, Review,
    THREADS_QUERY, ThreadsAnswer,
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

    fn comments_in_open_threads(&self, number: u64) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        let mut cursor = None;
        for _ in 0..MOST_PAGES_OF_THREADS {
            let variables = json!({
                "owner": self.target.owner(),
                "name": self.target.name(),
                "number": number,
                "after": cursor,
            });
            let query = json!({"query": THREADS_QUERY, "variables": variables});
            let request = Request::new(Method::Post, "graphql", query);
            let threads = self.api.call::<ThreadsAnswer>(&request)?.into_threads()?;
            for thread in threads.nodes {
                comments.extend(thread.into_open_comments());
            }
            if !threads.page_info.has_next_page {
                break;
            }
            cursor = threads.page_info.end_cursor;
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

    fn pull(&self, number: u64) -> Result<Pull> {
        let pull: PullRequest = self.api.get(&self.pull_path(number))?;
        pull.into_pull()
    }

    /// GitHub has two kinds: check runs, and the older commit statuses.
    fn statuses(&self, pull: &Pull) -> Result<Vec<Status>> {
        let commit = format!("{}/commits/{}", self.repository_path(), pull.known_head()?);
        let runs = self
            .api
            .list_within(&format!("{commit}/check-runs"), |page: CheckRuns| {
                page.check_runs
            })?;
        let older = self
            .api
            .list_within(&format!("{commit}/status"), |page: CombinedStatus| {
                page.statuses
            })?;

        let mut statuses = Vec::new();
        statuses.extend(runs.into_iter().map(CheckRun::into_status));
        statuses.extend(older.into_iter().map(CommitStatus::into_status));
        Ok(statuses)
    }

    fn review(&self, number: u64) -> Result<PullReview> {
        let reviews = self.reviews(number)?;
        Ok(review::standing(
            reviews.into_iter().filter_map(Review::into_verdict),
        ))
    }

    fn comments(&self, number: u64) -> Result<Vec<String>> {
        let reviews = self.reviews(number)?;
        let path = format!("{}/issues/{number}/comments", self.repository_path());
        let general: Vec<IssueComment> = self.api.list(&path)?;

        let mut comments = Vec::new();
        comments.extend(reviews.into_iter().filter_map(Review::into_comment));
        comments.extend(general.into_iter().map(IssueComment::into_comment));
        comments.extend(self.comments_in_open_threads(number)?);
        Ok(review::shown(comments))
    }

    fn merge(&self, pull: &Pull, strategy: Strategy, message: Option<&MergeMessage>) -> Result<()> {
        let mut fields = json!({"sha": pull.known_head()?, "merge_method": strategy});
        if let Some(message) = message {
            if let Some(subject) = &message.subject {
                fields["commit_title"] = json!(subject);
            }
            fields["commit_message"] = json!(message.body);
        }
        let path = format!("{}/merge", self.pull_path(pull.number));
        self.api.send(&Request::new(Method::Put, &path, fields))
    }
}
