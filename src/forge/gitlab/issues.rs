//! GitLab's issues, which are numbered apart from its merge requests.

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Gitlab,
    replies::{Note, User},
};
use crate::forge::{Comment, Issue, Issues, api::encoded, issues::label_filter, shape::nullable};

#[derive(Deserialize)]
struct Reply {
    iid: u64,
    web_url: String,
    title: String,
    #[serde(deserialize_with = "nullable")]
    description: Option<String>,
    state: String,
    author: User,
    labels: Vec<String>,
}

impl Reply {
    fn into_issue(self) -> Issue {
        Issue {
            number: self.iid,
            url: self.web_url,
            title: self.title,
            body: self.description.unwrap_or_default(),
            author: self.author.into_author(),
            is_open: self.state == "opened",
            labels: self.labels,
        }
    }
}

impl Issues for Gitlab {
    fn issue(&self, number: u64) -> Result<Option<Issue>> {
        let path = format!("{}/issues/{number}", self.target);
        Ok(self.api.try_get(&path)?.map(Reply::into_issue))
    }

    /// This finds the labels of the project's groups too.
    fn has_label(&self, name: &str) -> Result<bool> {
        let path = format!("{}/labels/{}", self.target, encoded(name));
        Ok(self.api.try_get::<IgnoredAny>(&path)?.is_some())
    }

    fn candidates_for(&self, label: &str) -> Result<Vec<Issue>> {
        let path = format!("{}/issues?state=opened{}", self.target, label_filter(label));
        Ok(self
            .api
            .list(&path)?
            .into_iter()
            .map(Reply::into_issue)
            .collect())
    }

    fn issue_comments(&self, number: u64) -> Result<Vec<Comment>> {
        let path = format!("{}/issues/{number}/notes?sort=asc", self.target);
        Ok(self
            .api
            .list(&path)?
            .into_iter()
            .filter_map(Note::into_comment)
            .collect())
    }
}
