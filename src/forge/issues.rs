//! Issues, in the same form for every forge.

use anyhow::Result;

use super::{Author, Comment, api::encoded};

pub struct Issue {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: Author,
    pub is_open: bool,
    pub labels: Vec<String>,
}

pub trait Issues {
    /// None where no issue has that number, although a pull request may.
    fn issue(&self, number: u64) -> Result<Option<Issue>>;
    fn has_label(&self, name: &str) -> Result<bool>;
    /// At least the open issues with that label. See `labelled`.
    fn candidates_for(&self, label: &str) -> Result<Vec<Issue>>;
    /// What anyone has written below it, oldest first.
    fn issue_comments(&self, number: u64) -> Result<Vec<Comment>>;

    /// The open issues with that label, oldest first. A forge may ignore a filter that it does not
    /// understand, so each is looked at again.
    fn labelled(&self, label: &str) -> Result<Vec<Issue>> {
        let mut issues = self.candidates_for(label)?;
        issues.retain(|issue| {
            issue.is_open && issue.labels.iter().any(|it| is_same_label(it, label))
        });
        issues.sort_by_key(|issue| issue.number);
        // One that is opened meanwhile pushes another onto the next page too.
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }
}

pub(super) fn is_same_label(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// The part of a query that asks for one label. All forges read a comma there as a list.
pub(super) fn label_filter(label: &str) -> String {
    if label.contains(',') {
        return String::new();
    }
    format!("&labels={}", encoded(label))
}
