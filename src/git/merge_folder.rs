//! A folder in which git finds the attributes and merge drivers of one commit.
//!
//! `git merge-tree` reads `.gitattributes` from the worktree that it runs in, and starts a merge
//! driver there. The user's checkout may be on another branch, be sparse, or not exist. Git 2.39
//! cannot be told to read them from a commit, so a stand-in for the worktree is made.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gix::{
    bstr::{BString, ByteSlice},
    objs::Kind,
};
use tempfile::TempDir;

use super::{Git, Repo};
use crate::task::Sha;

const ATTRIBUTES: &str = ".gitattributes";

pub(super) struct MergeFolder<'a> {
    repo: &'a Repo,
    /// Holds the stand-in's files in `top`, and its index.
    folder: TempDir,
    /// Where git writes the objects of a merge.
    objects: PathBuf,
}

impl<'a> MergeFolder<'a> {
    /// It has the files of the commit `rules`. None if no file has changed on both sides since `base`,
    /// because attributes then make no difference.
    pub fn for_merge(
        repo: &'a Repo,
        rules: Sha,
        base: Option<Sha>,
        [ours, theirs]: [Sha; 2],
    ) -> Result<Option<Self>> {
        let by_us = changed_in(repo, base, &[ours])?;
        let by_them = changed_in(repo, base, &[theirs])?;
        if by_us.is_disjoint(&by_them) {
            return Ok(None);
        }
        Ok(Some(Self::new(repo, rules, &by_us, &by_them)?))
    }

    /// For merging each of `others` into `ours`, only to learn what conflicts. The objects that
    /// those merges make go with the folder.
    pub fn for_trials(repo: &'a Repo, base: Sha, ours: Sha, others: &[Sha]) -> Result<Self> {
        let by_us = changed_in(repo, Some(base), &[ours])?;
        let by_them = changed_in(repo, Some(base), others)?;
        let mut this = Self::new(repo, ours, &by_us, &by_them)?;

        // The file of alternates cannot hold every path, so it names a link.
        let objects = this.folder.path().join("objects");
        std::fs::create_dir_all(objects.join("info"))?;
        std::os::unix::fs::symlink(&this.objects, this.folder.path().join("stored"))?;
        std::fs::write(objects.join("info/alternates"), "../stored\n")?;
        this.objects = objects;
        Ok(this)
    }

    fn new(
        repo: &'a Repo,
        rules: Sha,
        by_us: &BTreeSet<BString>,
        by_them: &BTreeSet<BString>,
    ) -> Result<Self> {
        // The folder for temporary files may forbid running a driver's script.
        std::fs::create_dir_all(repo.state_folder())?;
        let folder = TempDir::with_prefix_in("merge-", repo.state_folder())?;
        let objects = repo.common.join("objects");
        let this = Self {
            repo,
            folder,
            objects,
        };
        std::fs::create_dir(this.top())?;
        // After a rename, the merged file has a path that only one side has changed.
        let changed: Vec<&BString> = by_us.union(by_them).collect();
        this.write_attributes(rules, &changed)?;
        if this.needs_driver(by_us.intersection(by_them))? {
            this.check_out(rules)?;
        }
        Ok(this)
    }

    fn top(&self) -> PathBuf {
        self.folder.path().join("top")
    }

    pub fn git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        self.repo
            .git_in(&self.top(), arguments)
            .env("GIT_DIR", &self.repo.common)
            .env("GIT_OBJECT_DIRECTORY", &self.objects)
            .env("GIT_WORK_TREE", self.top())
            .env("GIT_INDEX_FILE", self.folder.path().join("index"))
    }

    /// Writes each `.gitattributes` of `commit` that stands above one of `paths`.
    fn write_attributes(&self, commit: Sha, paths: &[&BString]) -> Result<()> {
        let mut folders = BTreeSet::new();
        for path in paths {
            folders.extend(path.to_path()?.ancestors().skip(1));
        }
        let tree = self.repo.tree_of(commit)?;
        for folder in folders.into_iter().filter(|folder| stays_inside(folder)) {
            let file = folder.join(ATTRIBUTES);
            let entry = self
                .repo
                .entry_at(tree, file.as_os_str().as_encoded_bytes())?;
            if let Some(entry) = entry.filter(|entry| entry.mode.is_blob()) {
                std::fs::create_dir_all(self.top().join(folder))?;
                std::fs::write(self.top().join(file), self.repo.read(entry.id, Kind::Blob)?)?;
            }
        }
        Ok(())
    }

    /// Whether any of `paths` is merged by a command from git's configuration.
    fn needs_driver<'p>(&self, paths: impl Iterator<Item = &'p BString>) -> Result<bool> {
        let mut input = Vec::new();
        for path in paths {
            input.extend_from_slice(path);
            input.push(0);
        }
        // Git answers with a path, the attribute's name and its value, for each path.
        let answers = self
            .git(["check-attr", "-z", "--stdin", "merge"])
            .input(input)
            .fields()?;
        let default = self.repo.setting("merge.default").unwrap_or_default();
        Ok(answers.iter().skip(2).step_by(3).any(|value| {
            let name = if value == "unspecified" {
                default.clone()
            } else {
                value.to_string()
            };
            self.repo.setting(&format!("merge.{name}.driver")).is_some()
        }))
    }

    /// A driver may be a script of the project, and use any of its files.
    fn check_out(&self, commit: Sha) -> Result<()> {
        self.git(["read-tree", "--no-sparse-checkout"])
            .arg(commit)
            .without_hooks()
            .run()?;
        self.git(["checkout-index", "--all", "--force"])
            .env("GIT_LFS_SKIP_SMUDGE", "1")
            .without_hooks()
            .run()?;
        // It may also be a tool that is installed in the checkout, as in `node_modules`.
        let Some(checkout) = &self.repo.primary else {
            return Ok(());
        };
        for entry in checkout.read_dir()?.flatten() {
            let link = self.top().join(entry.file_name());
            if entry.file_name() != ".git" && link.symlink_metadata().is_err() {
                std::os::unix::fs::symlink(entry.path(), link)?;
            }
        }
        Ok(())
    }
}

/// The files in which any of `sides` differs from `base`.
fn changed_in(repo: &Repo, base: Option<Sha>, sides: &[Sha]) -> Result<BTreeSet<BString>> {
    let mut paths = BTreeSet::new();
    for side in sides {
        let changes = repo.changes(base, *side)?;
        paths.extend(changes.into_iter().map(|change| change.path));
    }
    Ok(paths)
}

/// A tree that was made by hand can hold names such as `..`.
fn stays_inside(folder: &Path) -> bool {
    folder
        .components()
        .all(|part| matches!(part, std::path::Component::Normal(_)))
}
