//! A camp's keys for git-crypt. They are copies, since `git-crypt lock` in the camp would delete the
//! user's own keys through a link.

use std::{collections::BTreeMap, ffi::OsString, path::Path};

use anyhow::{Context, Result};

use super::{Camp, Likeness};
use crate::{process, text::quoted};

/// Git-crypt looks for these in the git directory of the worktree that it runs in.
const KEYS: &str = "git-crypt/keys";

/// Each key by its name.
type Keys = BTreeMap<OsString, Vec<u8>>;

impl Camp {
    /// Gives the camp the keys that the checkout has now, and returns whether it had others. Its files
    /// must then all be written again.
    pub(super) fn copy_keys(&self, likeness: &Likeness) -> Result<bool> {
        let keys = self.checkouts_keys(likeness)?;
        if keys == keys_in(&self.worktree.git_dir)? {
            return Ok(false);
        }
        process::remove(&self.file(KEYS))?;
        self.add_missing_keys(likeness)?;
        Ok(true)
    }

    /// Like `copy_keys`, but the keys that the camp has stay as they are.
    pub(super) fn add_missing_keys(&self, likeness: &Likeness) -> Result<bool> {
        let mut has_added = false;
        for (name, key) in self.checkouts_keys(likeness)? {
            let file = self.file(KEYS).join(name);
            if !file.exists() {
                process::write_atomically(&file, key, 0o600)?;
                has_added = true;
            }
        }
        Ok(has_added)
    }

    fn checkouts_keys(&self, likeness: &Likeness) -> Result<Keys> {
        let keys = keys_in(&likeness.git_dir)?;
        if keys.is_empty() {
            return keys_in(&self.repo.common);
        }
        Ok(keys)
    }

    /// Options for git that bring back the filter of each key that only the camp still has.
    ///
    /// `git-crypt lock` in the checkout removes the filter for every worktree, and leaves the camp's files
    /// decrypted. Git would take them for changes, and a salvage would commit them as they are.
    pub(super) fn filters_of_own_keys(&self) -> Vec<String> {
        let mut options = Vec::new();
        for key in process::entries(&self.file(KEYS)) {
            let name = key.file_name().unwrap_or_default().to_string_lossy();
            let (filter, key_option) = match &*name {
                "default" => ("filter.git-crypt".to_owned(), String::new()),
                name => (
                    format!("filter.git-crypt-{name}"),
                    format!(" --key-name={}", quoted(name)),
                ),
            };
            if self.repo.setting(&format!("{filter}.clean")).is_some() {
                continue;
            }
            for setting in [
                format!("{filter}.clean=git-crypt clean{key_option}"),
                format!("{filter}.smudge=git-crypt smudge{key_option}"),
                format!("{filter}.required=true"),
            ] {
                options.extend(["-c".to_owned(), setting]);
            }
        }
        options
    }
}

fn keys_in(git_dir: &Path) -> Result<Keys> {
    let mut keys = Keys::new();
    // Most repositories have no such folder.
    for entry in git_dir.join(KEYS).read_dir().into_iter().flatten() {
        let entry = entry?;
        let key = std::fs::read(entry.path())
            .with_context(|| format!("cannot read {}", entry.path().display()))?;
        keys.insert(entry.file_name(), key);
    }
    Ok(keys)
}
