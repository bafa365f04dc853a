//! Gitea's issues. It numbers pull requests among them.

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Gitea,
    replies::{IssueComment, User, author_of},
};
use crate::forge::{
    Comment, Issue, Issues,
    issues::{is_same_label, label_filter},
    shape::nullable,
};

#[derive(Deserialize)]
struct Reply {
    number: u64,
    html_url: String,
    title: String,
    body: String,
    state: String,
    #[serde(deserialize_with = "nullable")]
    user: Option<User>,
    #[serde(deserialize_with = "nullable")]
    labels: Option<Vec<Label>>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Reply {
    fn into_issue(self) -> Option<Issue> {
        if self.pull_request.is_some() {
            return None;
        }
        Some(Issue {
            number: self.number,
            url: self.html_url,
            title: self.title,
            body: self.body,
            author: author_of(self.user),
            is_open: self.state == "open",
            labels: self
                .labels
                .into_iter()
                .flatten()
                .map(|label| label.name)
                .collect(),
        })
    }
}

impl Gitea {
    fn lists_label(&self, path: &str, name: &str) -> Result<bool> {
        let labels: Vec<Label> = self.api.list(path)?;
        Ok(labels.iter().any(|label| is_same_label(&label.name, name)))
    }
}

impl Issues for Gitea {
    fn issue(&self, number: u64) -> Result<Option<Issue>> {
        let path = format!("{}/issues/{number}", self.repository_path());
        Ok(self.api.try_get(&path)?.and_then(Reply::into_issue))
    }

    /// An organisation's labels serve in all its repositories.
    fn has_label(&self, name: &str) -> Result<bool> {
        if self.lists_label(&format!("{}/labels", self.repository_path()), name)? {
            return Ok(true);
        }
        let organisation = format!("orgs/{}", self.target.owner());
        if self.api.try_get::<IgnoredAny>(&organisation)?.is_none() {
            return Ok(false);
        }
        self.lists_label(&format!("{organisation}/labels"), name)
    }

    /// Gitea ignores a label that is not the repository's own, and then lists every issue.
    fn candidates_for(&self, label: &str) -> Result<Vec<Issue>> {
        let filter = label_filter(label);
        let path = format!(
            "{}/issues?state=open&type=issues{filter}",
            self.repository_path()
        );
        Ok(self
            .api
            .list(&path)?
            .into_iter()
            .filter_map(Reply::into_issue)
            .collect())
    }

    /// This list has no pages.
    fn issue_comments(&self, number: u64) -> Result<Vec<Comment>> {
        let path = format!("{}/issues/{number}/comments", self.repository_path());
        let comments: Vec<IssueComment> = self.api.get(&path)?;
        Ok(comments
            .into_iter()
            .map(IssueComment::into_comment)
            .collect())
    }
}
