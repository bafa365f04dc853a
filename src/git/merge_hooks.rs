//! Runs a hook of the user's as `git merge` would, for a merge that was made without it.

use std::{ffi::OsStr, path::Path, process::Output};

use anyhow::Result;

use super::Repo;
use crate::task::Sha;

impl Repo {
    /// Runs it in `checkout`, or else at the repository's root. All that it prints is on stderr.
    pub fn run_merge_hook(
        &self,
        checkout: Option<&Path>,
        name: &str,
        argument: &OsStr,
    ) -> Result<Output> {
        let arguments = ["hook", "run", "--ignore-missing", name, "--"];
        let git = match checkout {
            Some(checkout) => self.git_in(checkout, arguments),
            None => self.git(arguments),
        };
        git.args([argument])
            // This is how git tells a hook that nobody will edit a message.
            .env("GIT_EDITOR", ":")
            .with_caller_config()
            .running(&format!("your {name} hook"))
            .output()
    }

    /// A `post-merge` hook learns what has changed from `git diff ORIG_HEAD HEAD`.
    pub fn set_orig_head(&self, checkout: &Path, commit: Sha) -> Result<()> {
        self.git_in(checkout, ["update-ref", "ORIG_HEAD"])
            .arg(commit)
            .without_hooks()
            .run()
    }
}
