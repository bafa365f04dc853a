//! Moves a branch, and the checkout that has it, without losing anything of the user's.
//!
//! `git merge --ff-only` will not do: it is no compare-and-swap, and it overwrites ignored files.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Git, RefUpdate, Repo, Worktree};
use crate::{
    process::Running,
    refusal::{Code, Refusal},
    task::{Branch, Sha},
};

/// How many untracked files a refusal names at most.
const MOST_NAMED: usize = 100;

#[derive(Debug, PartialEq)]
pub enum Advance {
    Moved,
    /// The branch was no longer where the caller saw it. Nothing changed.
    Overtaken,
}

#[derive(Clone, Copy)]
enum FileUpdate<'a> {
    Real,
    /// Changes no file, and works on this copy of the index.
    Rehearsal {
        index: &'a Path,
    },
}

impl Repo {
    /// Moves `branch` from `from` to `to`, with the files of the checkout that has it.
    ///
    /// One `git update-ref` runs throughout. It is first asked only to prepare, which makes it hold
    /// the branch's lock, so nobody can commit to the branch while the files change. If it is not
    /// told to commit before its input ends, it changes nothing.
    pub fn advance(&self, branch: &Branch, from: Sha, to: Sha, reason: &str) -> Result<Advance> {
        let checkout = self.clear_to_advance(branch, from, to)?;
        let arguments = ["update-ref", "-m", reason, "--stdin"];
        let git = match folder_of(checkout.as_ref()) {
            Some(folder) => self.git_in(folder, arguments),
            None => self.git(arguments),
        };
        let mut update_ref = git.converse()?;

        let update = RefUpdate::Set {
            name: branch.full(),
            new: to,
            old: Some(from),
        };
        update_ref.send(format!("start\n{}prepare\n", update.line()).as_bytes());
        let is_locked = update_ref.await_line("prepare: ok")?;
        let attempt = if is_locked {
            self.advance_under_lock(branch, checkout.as_ref(), from, to, &mut update_ref)
        } else {
            Ok(Advance::Overtaken)
        };
        // Git must end and free the lock before any error is returned.
        let output = update_ref.finish()?;

        let advance = attempt?;
        let has_git_failed = match advance {
            Advance::Moved => !output.status.success(),
            // If the branch has not moved, git refused the lock for some other reason.
            Advance::Overtaken => !is_locked && self.tip(branch)? == Some(from),
        };
        if has_git_failed {
            return Err(git.failure(&output.stderr));
        }
        Ok(advance)
    }

    fn advance_under_lock(
        &self,
        branch: &Branch,
        checkout: Option<&Worktree>,
        from: Sha,
        to: Sha,
        update_ref: &mut Running,
    ) -> Result<Advance> {
        // The user may have switched branches since the checkout was examined.
        if self.checkout_of(branch, self.worktrees())?.as_ref() != checkout {
            return Ok(Advance::Overtaken);
        }
        if let Some(folder) = folder_of(checkout) {
            self.update_files(folder, from, to, FileUpdate::Real)?;
        }
        update_ref.send(b"commit\n");
        Ok(Advance::Moved)
    }

    /// Like `advance`, changing nothing.
    pub fn rehearse_advance(&self, branch: &Branch, from: Sha, to: Sha) -> Result<()> {
        let Some(checkout) = self.clear_to_advance(branch, from, to)? else {
            return Ok(());
        };
        let Some(folder) = &checkout.path else {
            return Ok(());
        };
        let index = tempfile::NamedTempFile::new()?.into_temp_path();
        std::fs::copy(checkout.git_dir.join("index"), &index)?;
        self.update_files(folder, from, to, FileUpdate::Rehearsal { index: &index })
    }

    /// Refuses if moving `branch` would harm a checkout. Returns the one that has it, if any does.
    pub fn clear_to_advance(
        &self,
        branch: &Branch,
        from: Sha,
        to: Sha,
    ) -> Result<Option<Worktree>> {
        let worktrees = self.worktrees();
        for worktree in &worktrees {
            refuse_rebase_or_bisect(worktree, branch)?;
        }
        let Some(checkout) = self.checkout_of(branch, worktrees)? else {
            return Ok(None);
        };
        let folder = checkout.path.as_deref().unwrap_or(self.root());
        refuse_unfinished_merge(&checkout, folder)?;

        let occupied = self.occupied_paths(folder, from, to)?;
        let in_the_way = self.untracked_among(&checkout, folder, occupied)?;
        if !in_the_way.is_empty() {
            let place = folder.display();
            let message = format!("it would overwrite untracked or ignored files in {place}");
            let refusal = busy(message).evidence(in_the_way);
            return Err(refusal.hint("move them away, then try again").into());
        }
        Ok(Some(checkout))
    }

    /// Whatever is on disk where the move needs room for a new file, or for a folder above one.
    fn occupied_paths(&self, folder: &Path, from: Sha, to: Sha) -> Result<Vec<PathBuf>> {
        let mut occupied = Vec::new();
        for change in self.changes(Some(from), to)? {
            let Some(new) = change.new else { continue };
            // A file that was tracked is left to `read-tree`, which sees edits to it.
            if change.old.is_some_and(|old| !old.mode.is_commit()) {
                continue;
            }
            let path = change.path.to_path_lossy();
            let mut parents = path.ancestors().skip(1);
            if let Some(file) = parents.find(|parent| on_disk(folder, parent) == OnDisk::File) {
                occupied.push(file.to_owned());
                continue;
            }
            match on_disk(folder, &path) {
                OnDisk::Nothing => {}
                // A submodule's folder is left as it is.
                OnDisk::Folder if new.mode.is_commit() => {}
                OnDisk::Folder | OnDisk::File => occupied.push(path.into_owned()),
            }
        }
        Ok(occupied)
    }

    /// The files at or below `paths` that the checkout does not track.
    ///
    /// Read from the disk and the index: `git ls-files` would not look inside a nested repository.
    fn untracked_among(
        &self,
        checkout: &Worktree,
        folder: &Path,
        mut paths: Vec<PathBuf>,
    ) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let ignores_case = self.switch("core.ignoreCase") == Some(true);
        let comparable = |path: &[u8]| {
            if ignores_case {
                path.to_lowercase()
            } else {
                path.to_vec()
            }
        };
        let index = checkout.index(self)?;
        let tracked: HashSet<Vec<u8>> = index
            .entries()
            .iter()
            .map(|entry| comparable(entry.path(&index)))
            .collect();

        let mut untracked = Vec::new();
        while untracked.len() < MOST_NAMED
            && let Some(path) = paths.pop()
        {
            if on_disk(folder, &path) == OnDisk::Folder {
                for entry in folder.join(&path).read_dir()?.flatten() {
                    paths.push(path.join(entry.file_name()));
                }
            } else if !tracked.contains(&comparable(path.as_os_str().as_encoded_bytes())) {
                untracked.push(path.display().to_string());
            }
        }
        untracked.sort();
        untracked.dedup();
        Ok(untracked)
    }

    /// `read-tree` looks at every file before it changes one, and keeps uncommitted work that does
    /// not overlap.
    fn update_files(&self, folder: &Path, from: Sha, to: Sha, update: FileUpdate) -> Result<()> {
        let mut refresh = self
            .git_in(folder, ["update-index", "-q"])
            .args(["--ignore-submodules", "--refresh"]);
        let mut read_tree =
            self.git_in(folder, ["read-tree", "-m", "-u", "--no-recurse-submodules"]);
        if let FileUpdate::Rehearsal { index } = update {
            let on_the_copy = |git: Git| git.env("GIT_INDEX_FILE", index).without_hooks();
            refresh = on_the_copy(refresh);
            read_tree = on_the_copy(read_tree).arg("-n");
        }
        // Without this, a file that was only touched counts as edited. If it fails, `read-tree`
        // refuses and says why.
        refresh.output()?;
        let output = read_tree.arg(from).arg(to).output()?;
        if output.status.success() {
            return Ok(());
        }
        Err(explain_read_tree(folder, &output.stderr.to_str_lossy()).into())
    }
}

fn folder_of(checkout: Option<&Worktree>) -> Option<&Path> {
    checkout?.path.as_deref()
}

/// Such a worktree looks detached, but it will set the branch when it finishes or aborts.
fn refuse_rebase_or_bisect(worktree: &Worktree, branch: &Branch) -> Result<(), Refusal> {
    const REBASE_FILES: [&str; 3] = [
        "rebase-merge/head-name",
        "rebase-apply/head-name",
        "rebase-merge/update-refs",
    ];
    let has_line = |file: &str, wanted: &str| {
        let text = worktree.state_file(file).unwrap_or_default();
        text.lines().any(|line| line == wanted)
    };
    let full_name = branch.full();
    let operation = if REBASE_FILES.iter().any(|file| has_line(file, &full_name)) {
        "rebased"
    } else if has_line("BISECT_START", branch.as_str()) {
        "bisected"
    } else {
        return Ok(());
    };
    let place = worktree.path.as_ref().unwrap_or(&worktree.git_dir);
    let message = format!("{branch} is being {operation} in {}", place.display());
    Err(busy(message).hint("finish or abort that first"))
}

fn refuse_unfinished_merge(checkout: &Worktree, folder: &Path) -> Result<(), Refusal> {
    // Unlike `CHERRY_PICK_HEAD` and `REVERT_HEAD`, these files exist with every ref format.
    const SIGNS: [&str; 4] = ["MERGE_HEAD", "MERGE_MSG", "sequencer", "rebase-apply"];
    let exists = |file: &&str| checkout.git_dir.join(file).exists();
    if !SIGNS.iter().any(exists) {
        return Ok(());
    }
    let place = folder.display();
    let message = format!("a merge, cherry-pick or revert is under way in {place}");
    Err(busy(message).hint("finish or abort that first"))
}

/// Names the paths if uncommitted changes are all that git complains of, and otherwise quotes git.
fn explain_read_tree(folder: &Path, stderr: &str) -> Refusal {
    let place = folder.display();
    let overlaps: Option<Vec<&str>> = stderr.lines().map(overlapping_path).collect();
    match overlaps {
        Some(paths) => busy(format!("it would overwrite uncommitted changes in {place}"))
            .evidence(paths)
            .hint("commit or stash them, then try again"),
        None => busy(format!("git cannot update the checkout in {place}")).evidence(stderr.lines()),
    }
}

/// The path in `error: Entry '<path>' not uptodate. Cannot merge.` and its like.
fn overlapping_path(line: &str) -> Option<&str> {
    let (path, _complaint) = line.strip_prefix("error: Entry '")?.rsplit_once("' ")?;
    Some(path)
}

fn busy(message: String) -> Refusal {
    Code::CheckoutBusy.because(message)
}

#[derive(PartialEq)]
enum OnDisk {
    Nothing,
    Folder,
    /// Or a link, which is not followed.
    File,
}

fn on_disk(folder: &Path, path: &Path) -> OnDisk {
    match folder.join(path).symlink_metadata() {
        Ok(found) if found.is_dir() => OnDisk::Folder,
        Ok(_) => OnDisk::File,
        Err(_) => OnDisk::Nothing,
    }
}

#[cfg(test)]
mod tests;
