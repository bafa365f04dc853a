//! What a commander should know before accepting a task's work.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Task;
use crate::text::headline;

/// Well below the size at which the ledger would move the text into a blob.
const LONGEST_TEXT: usize = 800;
/// So many names are listed in a notice.
const MOST_NAMES: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: NoticeKind,
    pub text: String,
}

/// The set is open: a word from a later release is kept as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    /// A turn ran with other variables for its provider than the task was dispatched with.
    Environment,
    /// The work changes what the checks test, or how.
    Tests,
    /// A check failed and then passed on the same tree.
    Flaky,
    /// It was judged by settings that are not committed, or it changes an agent's settings.
    Settings,
    /// Its soldier acted outside its camp.
    Strayed,
    /// Its harness refused it a tool or a command, so the work was done without.
    Denied,
    /// It was to be reviewed, and has landed without the reviewer's pass.
    Review,
    /// It reached the base although no check had passed on the result.
    Unchecked,
    /// The user's `post-merge` hook failed after it had landed unattended.
    Hook,
    /// `camp.setup` has overwritten uncommitted work, or its output was committed.
    Setup,
    /// A part of what its soldier did in a private git directory could not be taken in.
    Sandbox,
    #[serde(untagged)]
    Other(String),
}

impl Notice {
    /// The text is cut to one line.
    pub fn new(kind: NoticeKind, text: impl AsRef<str>) -> Self {
        Self {
            kind,
            text: headline(&text.as_ref().replace('\n', " "), LONGEST_TEXT),
        }
    }

    pub fn unchecked() -> Self {
        Self::new(
            NoticeKind::Unchecked,
            "it reached its base with no check run on the result",
        )
    }

    pub fn denied(tools: &[String]) -> Self {
        let text = format!("its soldier was refused {}", Self::list(tools));
        Self::new(NoticeKind::Denied, text)
    }

    /// The first few names for a notice's text, and how many more there are.
    pub fn list(names: impl IntoIterator<Item = impl ToString>) -> String {
        let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
        if names.len() > MOST_NAMES {
            let left_out = names.split_off(MOST_NAMES).len();
            names.push(format!("and {left_out} more"));
        }
        names.join(", ")
    }
}

impl fmt::Display for NoticeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.text)
    }
}

impl Task {
    /// Those about the task, and then those from the latest examination of its work as it is.
    pub fn all_notices(&self) -> Vec<&Notice> {
        let about_work = self
            .current_check()
            .into_iter()
            .flat_map(|checked| &checked.notices);
        self.notices.iter().chain(about_work).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::line::INLINE_LIMIT;

    #[test]
    fn a_notice_always_fits_in_a_line_of_the_ledger() {
        let notice = Notice::new(NoticeKind::Tests, "\u{1f600}\n".repeat(INLINE_LIMIT));
        assert!(notice.text.len() < INLINE_LIMIT && !notice.text.contains('\n'));
    }

    #[test]
    fn a_long_list_says_how_much_it_leaves_out() {
        assert_eq!(Notice::list(1..=5), "1, 2, 3, 4, 5");
        assert_eq!(Notice::list(1..=7), "1, 2, 3, 4, 5, and 2 more");
    }
}
