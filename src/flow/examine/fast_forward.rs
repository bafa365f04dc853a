//! What the user's git configuration says of fast-forwarding a base.

use crate::{git::Repo, task::Branch};

#[derive(Clone, Copy, PartialEq)]
pub enum FastForward {
    WherePossible,
    Never,
    /// A merge commit is refused.
    Only,
}

impl FastForward {
    /// As in `git merge`, the branch's `mergeOptions` beat `merge.ff`, and the last option counts.
    pub fn configured(repo: &Repo, base: &Branch) -> Self {
        let options = repo.setting(&format!("branch.{base}.mergeOptions"));
        let options = options.unwrap_or_default();
        for option in options.split_whitespace().rev() {
            match option {
                "--ff" => return Self::WherePossible,
                "--no-ff" => return Self::Never,
                "--ff-only" => return Self::Only,
                _ => {}
            }
        }
        if repo.setting("merge.ff").as_deref() == Some("only") {
            return Self::Only;
        }
        match repo.switch("merge.ff") {
            Some(false) => Self::Never,
            Some(true) | None => Self::WherePossible,
        }
    }

    pub fn allowing_a_merge_commit(self) -> Self {
        match self {
            Self::Only => Self::WherePossible,
            other => other,
        }
    }
}
