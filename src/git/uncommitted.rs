//! Reads a checkout's uncommitted changes, and leaves its files and its index as they are.

use std::path::Path;

use anyhow::Result;
use gix::bstr::BString;

use super::Repo;
use crate::task::Sha;

impl Repo {
    /// The paths of `checkout` that are changed or untracked. A new folder stands for all that is in it.
    pub fn uncommitted_paths(&self, checkout: &Path) -> Result<Vec<BString>> {
        self.paths_in_status(checkout, &[])
    }

    /// Like `uncommitted_paths`, with each new file. Only a repository is named as a folder.
    pub fn uncommitted_files(&self, checkout: &Path) -> Result<Vec<BString>> {
        self.paths_in_status(checkout, &["--untracked-files=all"])
    }

    fn paths_in_status(&self, checkout: &Path, options: &[&str]) -> Result<Vec<BString>> {
        let status = self.git_in(checkout, ["status", "--porcelain", "-z", "--no-renames"]);
        let lines = status.args(options).fields()?;
        // Each begins with two letters for its state, and a space.
        Ok(lines
            .iter()
            .filter_map(|line| line.get(3..))
            .map(BString::from)
            .collect())
    }

    /// The tree of `commit`, with `paths` as they are on disk in `checkout`.
    pub fn tree_with_files(&self, checkout: &Path, commit: Sha, paths: &[BString]) -> Result<Sha> {
        let folder = tempfile::tempdir()?;
        let git = |verb: &str| {
            self.git_in(
                checkout,
                [
                    "-c",
                    "core.sparseCheckout=false",
                    "-c",
                    "core.splitIndex=false",
                    verb,
                ],
            )
            .without_hooks()
            .env("GIT_INDEX_FILE", folder.path().join("index"))
        };
        git("read-tree").arg(commit).run()?;
        git("update-index")
            .args(["--add", "--remove", "--replace", "-z", "--stdin"])
            .input(gix::bstr::join("\0", paths))
            .run()?;
        git("write-tree").sha()
    }
}
