//! What a camp takes over from the user's checkout before any file is checked out: its own
//! configuration, its sparse patterns, and the keys of git-crypt.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::Camp;
use crate::{
    git::{ConfigFile, SPARSE_PATTERNS, WORKTREE_CONFIG},
    process,
};

/// Git-crypt looks for these in the git directory of the worktree that it runs in.
const KEYS: &str = "git-crypt/keys";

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

    /// Gives the camp the keys that the checkout has now, and returns whether it had others. Its files
    /// must then all be written again. They are copies, since `git-crypt lock` in the camp would delete
    /// the user's own keys through a link.
    pub(super) fn copy_keys(&self, likeness: &Likeness) -> Result<bool> {
        let mut keys = keys_in(&likeness.git_dir)?;
        if keys.is_empty() {
            keys = keys_in(&self.repo.common)?;
        }
        if keys == keys_in(&self.worktree.git_dir)? {
            return Ok(false);
        }
        process::remove(&self.file(KEYS))?;
        for (name, key) in keys {
            process::write_atomically(&self.file(KEYS).join(name), key, 0o600)?;
        }
        Ok(true)
    }
}

/// Each key by its name.
fn keys_in(git_dir: &Path) -> Result<BTreeMap<OsString, Vec<u8>>> {
    let mut keys = BTreeMap::new();
    // Most repositories have no such folder.
    for entry in git_dir.join(KEYS).read_dir().into_iter().flatten() {
        let entry = entry?;
        let key = std::fs::read(entry.path())
            .with_context(|| format!("cannot read {}", entry.path().display()))?;
        keys.insert(entry.file_name(), key);
    }
    Ok(keys)
}
