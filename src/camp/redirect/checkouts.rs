//! Whether a path leads into a worktree of the repository, and to what.

use std::{
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use crate::{
    git::{Repo, Worktree},
    process::OrTrace,
    task::Sha,
};

/// The names under which an untracked folder holds what was built from the code.
const BUILD_FOLDERS: [&str; 15] = [
    ".build",
    ".next",
    ".output",
    "_build",
    "bin",
    "blib",
    "build",
    "builddir",
    "dist",
    "gen",
    "generated",
    "lib",
    "obj",
    "out",
    "target",
];
const BUILD_FOLDER_PREFIXES: [&str; 4] = ["bazel-", "build-", "cmake-build-", "dist-"];
const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "vendor"];
const SIGNS_OF_AN_ENVIRONMENT: [&str; 2] = ["pyvenv.cfg", "conda-meta"];

pub struct Checkouts<'a> {
    repo: &'a Repo,
    worktrees: Vec<Worktree>,
    /// What it tracks counts as source too, though another worktree may not have it yet.
    commit: Option<Sha>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub worktree: PathBuf,
    /// Empty for the worktree's top.
    pub relative: PathBuf,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// Git tracks it, or something in it.
    Source,
    Built,
    /// Other people's packages and tools.
    Installed,
    Other,
}

impl Place {
    pub fn path(&self) -> PathBuf {
        self.under(&self.worktree)
    }

    /// The same place in the worktree at `top`.
    pub fn under(&self, top: &Path) -> PathBuf {
        // `join` would end the top itself with a slash.
        top.iter().chain(&self.relative).collect()
    }

    pub fn is_code(&self) -> bool {
        matches!(self.content, Content::Source | Content::Built)
    }
}

impl<'a> Checkouts<'a> {
    pub fn new(repo: &'a Repo, commit: Option<Sha>) -> Self {
        Self {
            repo,
            worktrees: repo.worktrees(),
            commit,
        }
    }

    pub fn locate(&self, path: &Path) -> Option<Place> {
        if let Some(place) = self.locate_as_spelled(&real(path)) {
            return Some(place);
        }
        // A link in a worktree may lead out of it, as `bazel-bin` or a virtualenv's `python` does.
        let is_plain = path.components().all(|part| part != Component::ParentDir);
        if !is_plain {
            return None;
        }
        self.locate_as_spelled(path)
    }

    fn locate_as_spelled(&self, path: &Path) -> Option<Place> {
        if path.starts_with(&self.repo.common) {
            return None;
        }
        // One worktree may lie inside another.
        let (worktree, top) = self
            .worktrees
            .iter()
            .filter_map(|worktree| Some((worktree, worktree.path.as_ref()?)))
            .filter(|(_, top)| path.starts_with(top))
            .max_by_key(|(_, top)| top.as_os_str().len())?;
        let relative = path.strip_prefix(top).ok()?;
        let head = self
            .repo
            .head_in(worktree)
            .or_trace("read a HEAD")
            .flatten();
        let mut commits = head.into_iter().chain(self.commit);
        let content = if commits.any(|commit| self.tracks(commit, relative)) {
            Content::Source
        } else {
            untracked_content(top, relative)
        };
        Some(Place {
            worktree: top.clone(),
            relative: relative.to_owned(),
            content,
        })
    }

    /// Whether the commit that this was made for tracks `relative`.
    pub fn is_tracked(&self, relative: &Path) -> bool {
        self.commit
            .is_some_and(|commit| self.tracks(commit, relative))
    }

    fn tracks(&self, commit: Sha, relative: &Path) -> bool {
        let Some(tree) = self.repo.tree_of(commit).or_trace("read a commit") else {
            return false;
        };
        let entry = |path: &Path| {
            let found = self.repo.entry_at(tree, path.as_os_str().as_bytes());
            found.or_trace("read a tree").flatten()
        };
        let is_submodule = |path| entry(path).is_some_and(|entry| entry.mode.is_commit());
        relative.as_os_str().is_empty()
            || entry(relative).is_some()
            || relative.ancestors().any(is_submodule)
    }
}

/// What an untracked path of the worktree at `top` holds.
pub fn untracked_content(top: &Path, relative: &Path) -> Content {
    let content = content_by_names(relative);
    let mut folders = relative.ancestors().filter(|it| !it.as_os_str().is_empty());
    if content == Content::Installed || folders.any(|it| is_environment(&top.join(it))) {
        return Content::Installed;
    }
    content
}

fn content_by_names(relative: &Path) -> Content {
    let names: Vec<_> = relative.iter().map(|name| name.to_string_lossy()).collect();
    if names.iter().any(|name| PACKAGE_FOLDERS.contains(&&**name)) {
        return Content::Installed;
    }
    for name in names {
        let mut prefixes = BUILD_FOLDER_PREFIXES.iter();
        if BUILD_FOLDERS.contains(&&*name) || prefixes.any(|prefix| name.starts_with(prefix)) {
            return Content::Built;
        }
        // Tools keep what they fetch in hidden folders, such as `.direnv/bin` and `.tools/bin`.
        if name.starts_with('.') {
            return Content::Installed;
        }
    }
    Content::Other
}

pub fn is_environment(folder: &Path) -> bool {
    SIGNS_OF_AN_ENVIRONMENT
        .iter()
        .any(|sign| folder.join(sign).exists())
}

/// `path` with its links followed, as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    for ancestor in path.ancestors() {
        if let Ok(found) = ancestor.canonicalize()
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            return found.iter().chain(rest).collect();
        }
    }
    path.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;

    #[test]
    fn what_a_path_holds_is_told_from_git_and_from_its_folders() {
        let scratch = Scratch::new();
        scratch.commit("lib/a.py", "");
        scratch.write("build/env/pyvenv.cfg", "");
        let repo = scratch.repo();
        let checkouts = Checkouts::new(&repo, None);
        for (path, expected) in [
            ("", Some(Content::Source)),
            ("lib", Some(Content::Source)),
            ("target/debug", Some(Content::Built)),
            ("cmake-build-debug", Some(Content::Built)),
            ("build/env/bin", Some(Content::Installed)),
            ("lib/node_modules/.bin", Some(Content::Installed)),
            (".tools/bin", Some(Content::Installed)),
            ("data/app.sqlite", Some(Content::Other)),
            (".git/hooks", None),
            ("../home", None),
        ] {
            let place = checkouts.locate(&scratch.path.join(path));
            assert_eq!(place.map(|place| place.content), expected, "{path}");
        }
    }

    #[test]
    fn a_path_belongs_to_the_innermost_worktree_however_it_is_spelled() {
        let scratch = Scratch::new();
        scratch.sh("git worktree add -q trees/inner; ln -s \"$PWD/trees\" ../short");
        let repo = scratch.repo();
        let place = Checkouts::new(&repo, None)
            .locate(&scratch.beside("short/inner/README.md"))
            .unwrap();
        assert_eq!(place.worktree, scratch.path.join("trees/inner"));
        assert_eq!(place.relative, Path::new("README.md"));
    }
}
