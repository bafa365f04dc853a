//! Gitea, through `tea api`.

mod login;
mod replies;

use anyhow::Result;
use serde_json::json;

use super::{
    Forge, Location, MergeMessage, Proposal, Pull, Status,
    api::{Api, Paging},
    client::{Client, Method, Request},
    review,
};
use crate::{
    config::Strategy,
    process::Environment,
    refusal::Code,
    task::{Branch, event::PullReview},
};
use replies::{CombinedStatus, IssueComment, LineComment, PullRequest, Review};

pub use login::login_for;

const DRAFT_PREFIX: &str = "WIP:";

pub struct Gitea {
    api: Api,
    target: Location,
    source: Location,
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
        reviews.retain(Review::is_in_force);
        Ok(reviews)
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

    fn pull(&self, number: u64) -> Result<Pull> {
        let pull: PullRequest = self.api.get(&self.pull_path(number))?;
        pull.into_pull()
    }

    fn statuses(&self, pull: &Pull) -> Result<Vec<Status>> {
        let head = pull.known_head()?;
        let path = format!("{}/commits/{head}/status", self.repository_path());
        self.api.list_within(&path, CombinedStatus::into_statuses)
    }

    fn review(&self, number: u64) -> Result<PullReview> {
        let reviews = self.reviews_in_force(number)?;
        Ok(review::standing(
            reviews.into_iter().filter_map(Review::into_verdict),
        ))
    }

    /// Neither list of comments has pages.
    fn comments(&self, number: u64) -> Result<Vec<String>> {
        let path = format!("{}/issues/{number}/comments", self.repository_path());
        let general: Vec<IssueComment> = self.api.get(&path)?;

        let mut comments = Vec::new();
        comments.extend(general.into_iter().map(IssueComment::into_comment));
        for review in self.reviews_in_force(number)? {
            if review.comments_count > 0 {
                let path = format!("{}/reviews/{}/comments", self.pull_path(number), review.id);
                let on_lines: Vec<LineComment> = self.api.get(&path)?;
                comments.extend(on_lines.into_iter().filter_map(LineComment::into_comment));
            }
            comments.extend(review.into_comment());
        }
        Ok(review::shown(comments))
    }

    fn merge(&self, pull: &Pull, strategy: Strategy, message: Option<&MergeMessage>) -> Result<()> {
        let mut fields = json!({"Do": strategy, "head_commit_id": pull.known_head()?});
        if let Some(message) = message {
            if let Some(subject) = &message.subject {
                fields["MergeTitleField"] = json!(subject);
            }
            fields["MergeMessageField"] = json!(message.body);
        }
        let path = format!("{}/merge", self.pull_path(pull.number));
        // Gitea answers 405 while it is still checking whether it can merge.
        let request = Request::new(Method::Post, &path, fields).retry_on(&[405]);
        self.api.send(&request)
    }
}
