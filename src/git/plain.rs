//! A temporary repository that has this one's objects, and nothing else.
//!
//! Even git's plumbing obeys attributes, `.gitmodules` and some settings when it compares trees.
//! They can turn a text into "binary" or leave a submodule out, and no option turns them all off.

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{Git, Repo};
use crate::task::Sha;

pub(super) struct PlainRepo<'a> {
    repo: &'a Repo,
    folder: TempDir,
}

impl<'a> PlainRepo<'a> {
    /// One in which `old` and `new` can be compared.
    pub fn for_comparing(repo: &'a Repo, old: Sha, new: Sha) -> Result<Self> {
        fetch_missing_files(repo, old, new)?;
        // Looking must work while either of the two disks is full.
        let folder = make_git_folder(repo, &repo.environment.temp_folder())
            .or_else(|_| make_git_folder(repo, &repo.common))
            .context("cannot make a temporary folder")?;
        Ok(Self { repo, folder })
    }

    pub fn git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        let options = ["--git-dir=.", "-c", "core.attributesFile=/dev/null"];
        self.repo
            .git_in(self.folder.path(), options)
            .args(arguments)
            .env("GIT_OBJECT_DIRECTORY", self.repo.common.join("objects"))
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_COUNT", "0")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_ATTR_SOURCE", self.repo.empty_tree().to_string())
            .env("GIT_DIFF_OPTS", "")
    }
}

/// The least that git takes for a bare repository.
fn make_git_folder(repo: &Repo, parent: &std::path::Path) -> std::io::Result<TempDir> {
    let folder = TempDir::with_prefix_in("vexillum-plain-", parent)?;
    let config = format!(
        "[core]\nrepositoryFormatVersion = 1\nbare = true\n[extensions]\nobjectFormat = {}\n",
        repo.hash_kind()
    );
    std::fs::write(folder.path().join("config"), config)?;
    std::fs::write(folder.path().join("HEAD"), "ref: refs/heads/none\n")?;
    std::fs::create_dir(folder.path().join("refs"))?;
    Ok(folder)
}

/// Only a partial clone itself knows its remote. Comparing there fetches all that it lacks at once.
fn fetch_missing_files(repo: &Repo, old: Sha, new: Sha) -> Result<()> {
    let changes = repo.changes(Some(old), new)?;
    let mut sides = changes.iter().flat_map(|it| [it.old, it.new]).flatten();
    if sides.all(|entry| entry.mode.is_commit() || repo.has(entry.id)) {
        return Ok(());
    }
    let compare = repo.git(["diff-tree", "-r", "--shortstat"]);
    compare.arg(old).arg(new).run()
}
