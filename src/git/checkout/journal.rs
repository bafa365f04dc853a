//! What a move of a branch writes down before it changes anything, so that another process can
//! finish or undo it.

use std::{
    ffi::OsStr,
    fs::Metadata,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    git::{Change, Entry, Repo, Worktree},
    process::OrTrace,
    task::{Branch, Sha},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    pub branch: Branch,
    pub from: Sha,
    pub to: Sha,
    /// The git directory of the checkout that has the branch, from the common one. A copy of the
    /// repository must not find the original's checkout here.
    git_dir: Option<Vec<u8>>,
    /// They are listed because `git gc` may have removed `to` by the time that this is read.
    pub files: Vec<ChangedFile>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ChangedFile {
    pub name: Vec<u8>,
    pub old: Option<Version>,
    pub new: Option<Version>,
    /// What was at its path before the move.
    pub before: OnDisk,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Version {
    pub id: Sha,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Form {
    Plain,
    Executable,
    Link,
    /// A submodule in a tree, or the like of a named pipe on disk.
    Other,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum OnDisk {
    Nothing,
    Folder,
    /// Or a link, which is not followed.
    File(Stamp),
}

/// It differs once a file has been written to or replaced.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub form: Form,
    pub size: u64,
    inode: u64,
    changed: (i64, i64),
}

impl Journal {
    pub fn path(repo: &Repo) -> PathBuf {
        repo.state_folder().join("advance.json")
    }

    pub fn new(branch: &Branch, from: Sha, to: Sha) -> Self {
        Self {
            branch: branch.clone(),
            from,
            to,
            git_dir: None,
            files: Vec::new(),
        }
    }

    /// Notes how the files that are to change stand in `checkout`.
    pub fn add_checkout(
        &mut self,
        repo: &Repo,
        checkout: &Checkout,
        changes: &[Change],
    ) -> Result<()> {
        let git_dir = checkout.worktree.git_dir.strip_prefix(&repo.common)?;
        self.git_dir = Some(git_dir.as_os_str().as_bytes().to_vec());
        for change in changes {
            self.files.push(ChangedFile {
                name: change.path.to_vec(),
                old: change.old.map(Version::of),
                new: change.new.map(Version::of),
                before: checkout.on_disk(as_path(&change.path)),
            });
        }
        Ok(())
    }

    pub fn write(&self, repo: &Repo) -> Result<()> {
        let path = Self::path(repo);
        std::fs::write(&path, serde_json::to_vec(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// None also if it is torn. After a kill, its writer had then changed nothing yet.
    pub fn read(repo: &Repo) -> Result<Option<Self>> {
        let path = Self::path(repo);
        if !path.exists() {
            return Ok(None);
        }
        let text =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(serde_json::from_slice(&text).or_trace("read the journal of a landing"))
    }

    /// None if there was none, or if it has been removed since.
    pub fn checkout(&self, repo: &Repo) -> Option<Checkout> {
        let git_dir = self.git_dir.as_ref()?;
        if git_dir.is_empty() {
            return Checkout::of(repo.primary_worktree()?);
        }
        let linked = Worktree::linked(repo.common.join(as_path(git_dir)));
        if linked.points_at()? != linked.git_dir {
            return None;
        }
        Checkout::of(linked)
    }
}

impl ChangedFile {
    pub fn path(&self) -> &Path {
        as_path(&self.name)
    }
}

impl Version {
    fn of(entry: Entry) -> Self {
        let form = if entry.mode.is_link() {
            Form::Link
        } else if entry.mode.is_executable() {
            Form::Executable
        } else if entry.mode.is_blob() {
            Form::Plain
        } else {
            Form::Other
        };
        Self { id: entry.id, form }
    }
}

impl Form {
    pub fn is_regular(self) -> bool {
        matches!(self, Self::Plain | Self::Executable)
    }
}

impl Stamp {
    fn of(found: &Metadata) -> Self {
        let form = if found.is_symlink() {
            Form::Link
        } else if !found.is_file() {
            Form::Other
        } else if found.mode() & 0o100 != 0 {
            Form::Executable
        } else {
            Form::Plain
        };
        Self {
            form,
            size: found.len(),
            inode: found.ino(),
            changed: (found.ctime(), found.ctime_nsec()),
        }
    }
}

/// A worktree that has files.
pub(super) struct Checkout {
    pub worktree: Worktree,
    pub folder: PathBuf,
}

impl Checkout {
    pub fn of(worktree: Worktree) -> Option<Self> {
        Some(Self {
            folder: worktree.path.clone()?,
            worktree,
        })
    }

    /// No link is followed, not even one that stands for a folder above `path`.
    pub fn on_disk(&self, path: &Path) -> OnDisk {
        if self.file_above(path).is_some() {
            return OnDisk::Nothing;
        }
        match self.folder.join(path).symlink_metadata() {
            Ok(found) if found.is_dir() => OnDisk::Folder,
            Ok(found) => OnDisk::File(Stamp::of(&found)),
            Err(_) => OnDisk::Nothing,
        }
    }

    /// The file or link that stands where `path` needs a folder.
    pub fn file_above<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let is_file = |parent: &&Path| {
            let found = self.folder.join(parent).symlink_metadata();
            found.is_ok_and(|found| !found.is_dir())
        };
        folders_above(path).filter(is_file).last()
    }
}

/// The nearest first, and without the top of the checkout.
pub(super) fn folders_above(path: &Path) -> impl Iterator<Item = &Path> {
    let parents = path.ancestors().skip(1);
    parents.filter(|parent| !parent.as_os_str().is_empty())
}

pub(super) fn as_path(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}
