//! The worktrees of a repository, and what each has checked out.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};

use super::{Git, RefStorage, Repo, private::lender_of};
use crate::{
    process::OrTrace,
    task::{Branch, Sha},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Worktree {
    /// None in a bare repository.
    pub path: Option<PathBuf>,
    pub git_dir: PathBuf,
}

impl Worktree {
    /// The linked worktree that `git_dir` records.
    pub fn linked(git_dir: PathBuf) -> Self {
        Self {
            path: recorded_path(&git_dir),
            git_dir,
        }
    }

    /// The git directory that the folder itself points at. After `cp -r` or `mv` it is not
    /// `git_dir`. A private git directory counts as the one that it lies in.
    pub fn points_at(&self) -> Option<PathBuf> {
        let pointer = self.pointer()?;
        let target = lender_of(&pointer).unwrap_or(&pointer).to_owned();
        if target == self.git_dir {
            return Some(target);
        }
        Some(target.canonicalize().unwrap_or(target))
    }

    /// What its file `.git` says.
    pub fn pointer(&self) -> Option<PathBuf> {
        let path = self.path.as_ref()?;
        Some(path.join(read_pointer(&path.join(".git"), "gitdir: ")?))
    }

    /// The text of a file in its git directory.
    pub fn state_file(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.git_dir.join(name)).ok()
    }

    /// The index, which is empty where there is none yet.
    pub fn index(&self, repo: &Repo) -> Result<gix::index::File> {
        let skip_checksum = true;
        Ok(gix::index::File::at_or_default(
            self.git_dir.join("index"),
            repo.hash_kind(),
            skip_checksum,
            on_this_thread(),
        )?)
    }

    /// Runs in its git directory, which works even when its folder has gone.
    pub(super) fn git<const N: usize>(&self, repo: &Repo, arguments: [&str; N]) -> Git {
        repo.git_in(&self.git_dir, ["--git-dir=."]).args(arguments)
    }
}

/// For reading an index. gix panics where it cannot start a thread.
pub(super) fn on_this_thread() -> gix::index::decode::Options {
    gix::index::decode::Options {
        thread_limit: Some(1),
        ..Default::default()
    }
}

/// The path that `file` holds after `prefix`. Like any path, it need not be UTF-8.
pub(super) fn read_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let line = std::fs::read(file).ok()?;
    let path = line.trim_ascii_end().strip_prefix(prefix.as_bytes())?;
    Some(OsStr::from_bytes(path).into())
}

/// The file `gitdir` holds the path of the worktree's `.git` file.
fn recorded_path(git_dir: &Path) -> Option<PathBuf> {
    let pointer = read_pointer(&git_dir.join("gitdir"), "")?;
    let recorded = pointer.parent()?;
    if recorded.is_absolute() {
        return Some(recorded.to_owned());
    }
    // With `worktree.useRelativePaths` it is full of `..`.
    let path = git_dir.join(recorded);
    Some(path.canonicalize().unwrap_or(path))
}

impl Repo {
    /// The primary checkout first.
    pub fn worktrees(&self) -> Vec<Worktree> {
        let linked = self.linked_git_dirs().map(Worktree::linked);
        self.primary_worktree().into_iter().chain(linked).collect()
    }

    pub fn primary_worktree(&self) -> Option<Worktree> {
        self.primary.clone().map(|path| Worktree {
            path: Some(path),
            git_dir: self.common.clone(),
        })
    }

    /// A few digits that tell this repository from any other on the machine.
    pub fn hash_of_path(&self) -> String {
        Sha::digest(&[&self.common.to_string_lossy()]).short()
    }

    pub fn linked_git_dirs(&self) -> impl Iterator<Item = PathBuf> + use<> {
        // The folder exists only while there is a linked worktree.
        let entries = self.common.join("worktrees").read_dir().into_iter();
        entries.flatten().flatten().map(|entry| entry.path())
    }

    /// None when it is detached, or on a branch whose name is not UTF-8.
    pub fn branch_in(&self, worktree: &Worktree) -> Result<Option<Branch>> {
        let Some(name) = self.ref_of_head(worktree) else {
            return Ok(None);
        };
        Ok(name.to_str().ok().and_then(Branch::from_ref))
    }

    /// The full name of the ref that its HEAD points at. A worktree that is detached, half made or
    /// half removed has none.
    pub fn ref_of_head(&self, worktree: &Worktree) -> Option<BString> {
        let line = match self.ref_storage {
            RefStorage::Files => {
                let head = std::fs::read(worktree.git_dir.join("HEAD")).ok()?;
                head.strip_prefix(b"ref: ")?.to_vec()
            }
            RefStorage::Reftable => {
                let git = worktree.git(self, ["symbolic-ref", "--quiet", "HEAD"]);
                git.output().or_trace("read a worktree's HEAD")?.stdout
            }
        };
        let name = line.trim_ascii_end();
        (!name.is_empty()).then(|| name.into())
    }

    /// None when it is at no commit.
    pub fn head_in(&self, worktree: &Worktree) -> Result<Option<Sha>> {
        let ask_git = || {
            worktree
                .git(self, ["rev-parse", "--quiet", "--verify", "HEAD"])
                .answer()
        };
        let head = match self.ref_storage {
            RefStorage::Files => match worktree.state_file("HEAD") {
                // It is on a branch whose name is not UTF-8.
                None if self.ref_of_head(worktree).is_some() => ask_git()?,
                head => head,
            },
            RefStorage::Reftable => ask_git()?,
        };
        let Some(head) = head else { return Ok(None) };
        let head = head.trim_end();
        match head.strip_prefix("ref: ") {
            Some(name) => self.find_ref(name),
            None => Ok(head.parse().ok()),
        }
    }

    /// Whether the file at `path` holds `text` only because git is in the middle of a switch, which
    /// writes the files first, then the index, and `HEAD` last.
    pub fn is_being_replaced(&self, worktree: &Worktree, path: &str, text: &str) -> Result<bool> {
        if !worktree.git_dir.join("index.lock").exists() {
            return Ok(false);
        }
        // An editor's `git status` takes that lock too. But a person's edit is either new to git, or
        // is staged already.
        let blob = self.blob_id(text.replace("\r\n", "\n").as_bytes())?;
        let index = worktree.index(self)?;
        let staged = index.entry_by_path(path.into()).map(|entry| Sha(entry.id));
        Ok(self.has(blob) && staged != Some(blob))
    }

    /// Takes a worktree off its branch, leaving its files and index alone.
    pub fn detach_head(&self, worktree: &Worktree, at: Sha) -> Result<()> {
        worktree
            .git(self, ["update-ref", "--no-deref", "HEAD"])
            .arg(at)
            .without_hooks()
            .run()
    }

    /// Puts a worktree on `branch`, leaving its files and index alone.
    pub fn attach_head(&self, worktree: &Worktree, branch: &Branch) -> Result<()> {
        let attach = worktree.git(self, ["symbolic-ref", "HEAD", &branch.full()]);
        attach.without_hooks().run()
    }

    /// Like a commit in `worktree`, this leaves a reflog even in a bare repository.
    /// It fails unless the branch is at `from`, or with none does not exist.
    pub fn move_branch(
        &self,
        worktree: &Worktree,
        branch: &Branch,
        from: Option<Sha>,
        to: Sha,
    ) -> Result<()> {
        let reason = "reset: as in the sandbox";
        worktree
            .git(self, ["update-ref", "-m", reason, &branch.full()])
            .arg(to)
            .arg(from.unwrap_or(Sha(self.hash_kind().null())))
            .without_hooks()
            .run()
    }

    /// The first of `among` that has `branch` checked out and still exists.
    pub fn checkout_of(
        &self,
        branch: &Branch,
        among: impl IntoIterator<Item = Worktree>,
    ) -> Result<Option<Worktree>> {
        for worktree in among {
            if worktree.path.is_none() || self.branch_in(&worktree)?.as_ref() != Some(branch) {
                continue;
            }
            let is_primary = worktree.git_dir == self.common;
            if is_primary || worktree.points_at().as_ref() == Some(&worktree.git_dir) {
                return Ok(Some(worktree));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    #[test]
    fn the_branch_and_head_of_a_worktree_are_read_with_either_storage() {
        let reftable = Scratch::try_init("--ref-format=reftable");
        for scratch in std::iter::once(Scratch::new()).chain(reftable) {
            scratch.sh("git worktree add -q -b topic ../linked");
            let at = scratch.sha("topic");
            scratch.commit("file", "only on main");
            let repo = scratch.repo();
            let topic: Branch = "topic".parse().unwrap();
            let linked = repo.checkout_of(&topic, repo.worktrees()).unwrap().unwrap();
            assert_eq!(linked.path, Some(scratch.beside("linked")));
            assert_eq!(repo.head_in(&linked).unwrap(), Some(at));

            repo.detach_head(&linked, at).unwrap();
            assert_eq!(repo.branch_in(&linked).unwrap(), None);
            assert_eq!(repo.head_in(&linked).unwrap(), Some(at));
        }
    }

    #[test]
    fn a_copied_repository_does_not_take_the_originals_worktree_for_its_own() {
        let scratch = Scratch::new();
        scratch.sh("git worktree add -q -b topic ../linked; cp -R . ../copy");
        let copy = Repo::open(&scratch.beside("copy"), &scratch.environment).unwrap();
        assert_eq!(copy.worktrees().len(), 2);
        let found = copy.checkout_of(&"topic".parse().unwrap(), copy.worktrees());
        assert_eq!(found.unwrap(), None);
    }

    #[test]
    fn a_relative_pointer_gives_the_real_path() {
        let scratch = Scratch::new();
        scratch.sh("git worktree add -q ../linked
            echo ../../../../linked/.git >.git/worktrees/linked/gitdir");
        let linked = Worktree::linked(scratch.path.join(".git/worktrees/linked"));
        assert_eq!(linked.path, Some(scratch.beside("linked")));
    }
}
