//! Small commands that are left to the git program, since what they do depends on all of the user's configuration.

use crate::task::{Branch, Sha};
use std::{collections::HashSet, path::PathBuf};

use anyhow::{Context, Result};
use gix::bstr::BString;

use super::{RefUpdate, Repo};

impl Repo {
    /// As `git version` prints it.
    pub fn git_version(&self) -> Result<String> {
        self.git(["version"]).text()
    }

    /// The file that git would run for the hook `name` in the primary checkout.
    pub fn hook_path(&self, name: &str) -> Result<PathBuf> {
        let path = self
            .git(["rev-parse", "--git-path", &format!("hooks/{name}")])
            .text()?;
        Ok(self.root().join(path))
    }

    /// The shell command that pages git's output. None where the user wants no pager.
    pub fn pager(&self) -> Result<Option<String>> {
        let pager = self.git(["var", "GIT_PAGER"]).with_caller_config().text()?;
        Ok(Some(pager).filter(|pager| !pager.is_empty() && pager != "cat"))
    }

    /// The shell command that opens the user's editor.
    pub fn editor(&self) -> Result<String> {
        self.git(["var", "GIT_EDITOR"]).with_caller_config().text()
    }

    /// A remote's address after `insteadOf`.
    pub fn expanded_remote_url(&self, remote: &str) -> Result<String> {
        self.git(["remote", "get-url", "--", remote]).text()
    }

    /// Those of `paths` for which the primary checkout turns `attribute` on.
    pub fn paths_with_attribute(
        &self,
        attribute: &str,
        paths: &[BString],
    ) -> Result<HashSet<BString>> {
        let answers = self
            .git(["check-attr", "-z", "--stdin", attribute])
            .input(gix::bstr::join("\0", paths))
            .bytes()?;
        let fields: Vec<&[u8]> = answers.split(|byte| *byte == 0).collect();
        let mut found = HashSet::new();
        for [path, _attribute, value] in fields.as_chunks().0 {
            if matches!(*value, b"set" | b"true") {
                found.insert(BString::from(*path));
            }
        }
        Ok(found)
    }

    /// The tip of a remote's branch, as it was last fetched.
    pub fn tracking_tip(&self, remote: &str, branch: &Branch) -> Result<Option<Sha>> {
        self.find_ref(&format!("refs/remotes/{remote}/{branch}"))
    }

    /// The name, on its remote, of the branch that `branch` tracks.
    pub fn upstream_of(&self, branch: &Branch) -> Option<Branch> {
        Branch::from_ref(&self.setting(&format!("branch.{branch}.merge"))?)
    }

    /// The branch that the remote's `HEAD` was last seen to name.
    pub fn default_branch_of(&self, remote: &str) -> Result<Option<Branch>> {
        let prefix = format!("refs/remotes/{remote}/");
        let named = self
            .git(["symbolic-ref", "--quiet", &format!("{prefix}HEAD")])
            .answer()?;
        Ok(named.and_then(|name| name.strip_prefix(&prefix)?.parse().ok()))
    }

    /// Fetches one branch, which the remote must have, and returns its tip.
    pub fn fetch_branch(&self, remote: &str, branch: &Branch) -> Result<Sha> {
        self.fetch(
            remote,
            &[format!("+{}:refs/remotes/{remote}/{branch}", branch.full())],
        )?;
        let tip = self.tracking_tip(remote, branch)?;
        tip.with_context(|| format!("{remote} has no branch {branch}"))
    }

    /// Like `fetch_branch`, with None if the remote has no such branch.
    pub fn try_fetch_branch(&self, remote: &str, branch: &Branch) -> Result<Option<Sha>> {
        // A fetch fails on a missing branch just as it does on a remote that cannot be reached.
        if self.remote_has(remote, branch)? {
            return self.fetch_branch(remote, branch).map(Some);
        }
        if let Some(old) = self.tracking_tip(remote, branch)? {
            let name = format!("refs/remotes/{remote}/{branch}");
            self.update_refs(&[RefUpdate::Delete { name, old }])?;
        }
        Ok(None)
    }

    /// Fetches every remote as the user has configured it.
    pub fn fetch_all(&self) -> Result<()> {
        self.git(["fetch", "--progress", "--all", "--prune"])
            .with_caller_config()
            .run_transfer()
    }

    /// Whether the repository's own configuration has `value` among those of `key`.
    pub fn has_local_value(&self, key: &str, value: &str) -> Result<bool> {
        let found = self
            .git(["config", "--local", "--fixed-value", "--get", key, value])
            .answer()?;
        Ok(found.is_some())
    }

    pub fn add_local_value(&self, key: &str, value: &str) -> Result<()> {
        self.git(["config", "--local", "--add", key, value]).run()
    }

    pub fn remove_local_value(&self, key: &str, value: &str) -> Result<()> {
        self.git([
            "config",
            "--local",
            "--fixed-value",
            "--unset-all",
            key,
            value,
        ])
        .run()
    }
}
