//! What reviewers have said, in the same form for every forge.

use std::{collections::BTreeMap, fmt};

use crate::{
    task::event::PullReview,
    text::{printable, secret},
};

/// The name that forges show for an account that has been deleted.
const DELETED_USER: &str = "ghost";

/// The first line of each comment that git vx posts. Markdown does not show it.
const MARKER: &str = "<!-- git vx: comment -->";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Author {
    pub name: String,
    /// Only on GitLab, which finds a member by number.
    pub(super) id: Option<u64>,
}

impl Author {
    /// None is an account that has been deleted.
    pub(super) fn named(name: Option<String>) -> Self {
        Self {
            name: name.unwrap_or_else(|| DELETED_USER.to_owned()),
            id: None,
        }
    }
}

pub struct Verdict {
    pub reviewer: Author,
    pub review: PullReview,
}

/// `verdicts` are oldest first. Only each reviewer's latest counts, and of those the worst.
pub fn review_of(verdicts: impl IntoIterator<Item = Verdict>) -> PullReview {
    let mut latest = BTreeMap::new();
    for verdict in verdicts {
        latest.insert(verdict.reviewer, verdict.review);
    }
    let worst_first = [PullReview::ChangesRequested, PullReview::Approved];
    worst_first
        .into_iter()
        .find(|review| latest.values().any(|given| given == review))
        .unwrap_or(PullReview::None)
}

/// A forge numbers each kind of comment apart, so the kind is part of the id. An edit keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommentId {
    /// In the pull request's conversation. Every note on GitLab is of this kind.
    Note(u64),
    /// The text of a review.
    Review(u64),
    /// In a thread on the diff.
    Line(u64),
}

impl fmt::Display for CommentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Note(number) => write!(f, "note {number}"),
            Self::Review(number) => write!(f, "review {number}"),
            Self::Line(number) => write!(f, "line {number}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: CommentId,
    pub author: Author,
    /// None for a comment on the pull request as a whole.
    pub place: Option<Place>,
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub path: String,
    /// None for a comment on a whole file, or on a line that is gone.
    pub line: Option<u64>,
}

impl Comment {
    /// It has words, and git vx did not post it. A reply that quotes the marker is still a person's.
    pub fn is_feedback(&self) -> bool {
        let body = self.body.trim();
        !body.is_empty() && !body.starts_with(MARKER)
    }
}

/// As a soldier is shown it.
impl fmt::Display for Comment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.author.name)?;
        if let Some(place) = &self.place {
            write!(f, " on {}", place.path)?;
            if let Some(line) = place.line {
                write!(f, ":{line}")?;
            }
        }
        write!(f, ": {}", self.body.trim())
    }
}

pub fn marked_as_ours(body: &str) -> String {
    format!("{MARKER}\n\n{}", secret::mask(&printable(body)))
}

#[cfg(test)]
pub fn shown(comments: impl IntoIterator<Item = Comment>) -> Vec<String> {
    comments.into_iter().map(|it| it.to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by(reviewer: &str, review: PullReview) -> Verdict {
        Verdict {
            reviewer: Author::named(Some(reviewer.to_owned())),
            review,
        }
    }

    #[test]
    fn a_request_for_changes_stands_until_that_same_reviewer_approves() {
        use PullReview::{Approved, ChangesRequested};
        let by_another = [by("ann", ChangesRequested), by("bob", Approved)];
        assert_eq!(review_of(by_another), ChangesRequested);
        let by_the_same = [by("ann", ChangesRequested), by("ann", Approved)];
        assert_eq!(review_of(by_the_same), Approved);
        assert_eq!(review_of([]), PullReview::None);
    }

    #[test]
    fn our_own_comment_is_no_feedback_but_a_reply_that_quotes_it_is() {
        let is_feedback = |body: String| {
            let comment = Comment {
                id: CommentId::Note(1),
                author: Author::named(None),
                place: None,
                body,
            };
            comment.is_feedback()
        };
        assert!(!is_feedback(marked_as_ours("Fixed")));
        assert!(is_feedback(format!(
            "> {}\n\nIt is not",
            marked_as_ours("Fixed")
        )));
        assert!(!is_feedback(" \n".to_owned()));
    }
}
