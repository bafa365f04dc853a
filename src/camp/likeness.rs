//! What a camp takes over from the user's checkout before any file is checked out: its own
//! configuration and its sparse patterns. `keys` does the same for git-crypt.

use std::path::PathBuf;

use anyhow::Result;

use super::Camp;
use crate::{
    git::{ConfigFile, SPARSE_PATTERNS, WORKTREE_CONFIG},
    process,
};

/// `git worktree add` leaves out the first two as well.
const NOT_TAKEN_OVER: [&str; 4] = [
    "core.bare",
    "core.worktree",
    "core.sparseCheckout",
    "index.sparse",
];

/// A sparse index has entries for whole folders, which the gates could not read.
const SPARSE: &str = "[core]\n\tsparseCheckout = true\n[index]\n\tsparse = false\n";

/// The checkout that a camp is made to be like.
pub struct Likeness {
    pub git_dir: PathBuf,
    /// Whether the camp is sparse if the checkout is.
    pub follows_sparse: bool,
    /// What the camp's configuration ends with.
    pub last_lines: &'static str,
}

impl Likeness {
    /// For a camp that has every file, and no hooks of ours.
    pub fn whole(git_dir: PathBuf) -> Self {
        Self {
            git_dir,
            follows_sparse: false,
            last_lines: "",
        }
    }
}

impl Camp {
    /// Replaces whatever the camp's last user has configured.
    pub(super) fn configure(&self, likeness: &Likeness) -> Result<()> {
        let checkouts = ConfigFile::read(&likeness.git_dir.join(WORKTREE_CONFIG))?;
        let mut config = checkouts.text_without(&NOT_TAKEN_OVER);
        if likeness.follows_sparse && self.repo.is_sparse(&likeness.git_dir)? {
            let patterns = std::fs::read(likeness.git_dir.join(SPARSE_PATTERNS))?;
            process::write_atomically(&self.file(SPARSE_PATTERNS), patterns, 0o666)?;
            config += SPARSE;
        } else {
            process::remove(&self.file(SPARSE_PATTERNS))?;
        }
        config += &self.repo.config_of_place(&self.worktree);
        config += likeness.last_lines;
        process::write_if_changed(&self.file(WORKTREE_CONFIG), &config, 0o666)
    }
}
