//! GitHub's issues. It numbers and lists pull requests among them.

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Github,
    replies::{IssueComment, User, author_of},
};
use crate::forge::{Comment, Issue, Issues, api::encoded, issues::label_filter, shape::nullable};

#[derive(Deserialize)]
struct Reply {
    number: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    #[serde(deserialize_with = "nullable")]
    user: Option<User>,
    labels: Vec<Label>,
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
            body: self.body.unwrap_or_default(),
            author: author_of(self.user),
            is_open: self.state == "open",
            labels: self.labels.into_iter().map(|label| label.name).collect(),
        })
    }
}

impl Issues for Github {
    fn issue(&self, number: u64) -> Result<Option<Issue>> {
        let path = format!("{}/issues/{number}", self.repository_path());
        Ok(self.api.try_get(&path)?.and_then(Reply::into_issue))
    }

    fn has_label(&self, name: &str) -> Result<bool> {
        let path = format!("{}/labels/{}", self.repository_path(), encoded(name));
        Ok(self.api.try_get::<Label>(&path)?.is_some())
    }

    fn candidates_for(&self, label: &str) -> Result<Vec<Issue>> {
        let path = format!(
            "{}/issues?state=open{}",
            self.repository_path(),
            label_filter(label)
        );
        Ok(self
            .api
            .list(&path)?
            .into_iter()
            .filter_map(Reply::into_issue)
            .collect())
    }

    fn issue_comments(&self, number: u64) -> Result<Vec<Comment>> {
        let path = format!("{}/issues/{number}/comments", self.repository_path());
        Ok(self
            .api
            .list(&path)?
            .into_iter()
            .map(IssueComment::into_comment)
            .collect())
    }
}
