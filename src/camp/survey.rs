//! Sorts everything in a camp into what a commit has, what `camp.keep` lists, and leftovers.
//!
//! `git clean` will not do. It passes over pipes, sockets, whatever is named `.git` and all that
//! is inside a submodule, and it believes an index that the last check may have written.

use std::{
    collections::HashMap,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use super::{Camp, contents};
use crate::{
    config::Keep,
    git::Worktree,
    process::{self, OrTrace},
    task::Sha,
};

/// The paths that a checkout of one commit has, from the top of the camp.
#[derive(Default)]
pub(super) struct Tracked(HashMap<PathBuf, Kind>);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Folder,
}

/// Whether the submodules that are in the camp can serve again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Submodules {
    /// Those that are at the right commit stay, so that what was built from them stays fresh.
    Reuse,
    Remove,
}

/// The paths that are not the commit's. A folder stands for all that is in it.
#[derive(Default)]
pub(super) struct Survey {
    pub kept: Vec<KeptPath>,
    pub leftovers: Vec<PathBuf>,
}

pub(super) struct KeptPath {
    pub path: PathBuf,
    /// The nearest folder above it that the commit has.
    pub within: PathBuf,
}

impl Tracked {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = self.0.iter().filter(|(_, kind)| **kind == Kind::File);
        files.map(|(path, _)| path.as_path())
    }
}

impl Camp {
    pub(super) fn tracked(&self, commit: Sha, submodules: Submodules) -> Result<Tracked> {
        let mut tracked = Tracked::default();
        self.add_tree(&mut tracked, Path::new(""), commit, submodules)?;
        Ok(tracked)
    }

    /// Adds the paths of the repository at `top`, which is the camp itself or a submodule.
    fn add_tree(
        &self,
        tracked: &mut Tracked,
        top: &Path,
        commit: Sha,
        submodules: Submodules,
    ) -> Result<()> {
        tracked.0.insert(top.join(".git"), Kind::File);
        let list = ["ls-tree", "-r", "-t", "-z"];
        let listing = if top.as_os_str().is_empty() {
            self.unconfined_git(list)
        } else {
            self.git_inside(&self.path.join(top), list)
        };
        for entry in listing.arg(commit).fields()? {
            // Each is `<mode> <type> <id>`, a tab and the path.
            let (about, name) = entry.split_once_str("\t").context("git listed no path")?;
            let path = top.join(OsStr::from_bytes(name));
            let kind = match about.to_str()?.split(' ').collect::<Vec<_>>()[..] {
                [_, "tree", _] => Kind::Folder,
                [_, "commit", id] => {
                    let id = id.parse()?;
                    if submodules == Submodules::Reuse && self.has_submodule_at(&path, id) {
                        self.add_tree(tracked, &path, id, submodules)?;
                        Kind::Folder
                    } else {
                        // Its folder is then in the place of a file, which makes it a leftover.
                        Kind::File
                    }
                }
                _ => Kind::File,
            };
            tracked.0.insert(path, kind);
        }
        Ok(())
    }

    /// Whether a forced checkout is all that the submodule at `path` needs to be exactly `commit`.
    fn has_submodule_at(&self, path: &Path, commit: Sha) -> bool {
        let mut submodule = Worktree {
            path: Some(self.path.join(path)),
            git_dir: PathBuf::new(),
        };
        match submodule.points_at() {
            Some(git_dir) if git_dir.starts_with(&self.worktree.git_dir) => {
                submodule.git_dir = git_dir;
            }
            _ => return false,
        }
        let head = self
            .git_inside(&self.path.join(path), ["rev-parse", "HEAD"])
            .sha()
            .or_trace("read a submodule's HEAD");
        head == Some(commit) && contents::has_plain_index(&self.repo, &submodule)
    }

    /// It changes nothing, except that the owner gets back the use of each folder that it enters.
    pub(super) fn survey(&self, tracked: &Tracked, keep: &Keep) -> Result<Survey> {
        let mut walk = Walk {
            top: &self.path,
            tracked,
            keep,
            survey: Survey::default(),
        };
        walk.tracked_folder(Path::new(""), Listed::No)?;
        Ok(walk.survey)
    }
}

/// Whether `camp.keep` lists a path, or a folder that it is in.
#[derive(Clone, Copy, PartialEq)]
enum Listed {
    No,
    Yes,
    Excepted,
}

struct Walk<'a> {
    top: &'a Path,
    tracked: &'a Tracked,
    keep: &'a Keep,
    survey: Survey,
}

impl Walk<'_> {
    fn tracked_folder(&mut self, folder: &Path, above: Listed) -> Result<()> {
        for (path, on_disk) in self.children(folder)? {
            match self.tracked.0.get(&path) {
                None => self.untracked(path, on_disk, folder, above)?,
                Some(kind) if *kind != on_disk => self.survey.leftovers.push(path),
                Some(Kind::Folder) => {
                    self.tracked_folder(&path, self.listed(&path, folder, above))?;
                }
                Some(Kind::File) => {}
            }
        }
        Ok(())
    }

    fn untracked(&mut self, path: PathBuf, kind: Kind, within: &Path, above: Listed) -> Result<()> {
        match self.listed(&path, within, above) {
            // A link holds nothing, and is in the way of the setup that makes it again.
            Listed::Yes if !self.top.join(&path).is_symlink() => {
                let within = within.to_owned();
                self.survey.kept.push(KeptPath { path, within });
            }
            Listed::No if kind == Kind::Folder => self.untracked_folder(path, within)?,
            _ => self.survey.leftovers.push(path),
        }
        Ok(())
    }

    /// A folder that is not listed stays only for the sake of a listed path inside it.
    fn untracked_folder(&mut self, folder: PathBuf, within: &Path) -> Result<()> {
        let kept_before = self.survey.kept.len();
        let leftovers_before = self.survey.leftovers.len();
        for (path, kind) in self.children(&folder)? {
            self.untracked(path, kind, within, Listed::No)?;
        }
        if self.survey.kept.len() == kept_before {
            self.survey.leftovers.truncate(leftovers_before);
            self.survey.leftovers.push(folder);
        }
        Ok(())
    }

    fn listed(&self, path: &Path, within: &Path, above: Listed) -> Listed {
        if above == Listed::Excepted || self.keep.excepts(path, within) {
            Listed::Excepted
        } else if above == Listed::Yes || self.keep.lists(path, within) {
            Listed::Yes
        } else {
            Listed::No
        }
    }

    /// A link counts as a file, so the walk never leaves the camp.
    fn children(&self, folder: &Path) -> Result<Vec<(PathBuf, Kind)>> {
        let on_disk = self.top.join(folder);
        let cannot_read = || format!("cannot read {}", on_disk.display());
        process::open_to_owner(&on_disk).with_context(cannot_read)?;
        let mut children = Vec::new();
        for entry in on_disk.read_dir().with_context(cannot_read)? {
            let entry = entry?;
            let kind = if entry.file_type()?.is_dir() {
                Kind::Folder
            } else {
                Kind::File
            };
            children.push((folder.join(entry.file_name()), kind));
        }
        Ok(children)
    }
}
