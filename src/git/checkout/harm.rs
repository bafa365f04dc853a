//! Finds what moving a branch would harm in a checkout, beyond the edits that git sees itself.

use std::{collections::HashSet, path::PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{
    busy,
    journal::{Checkout, OnDisk, as_path},
};
use crate::{
    git::{Change, Repo, Worktree},
    refusal::Refusal,
    task::Branch,
};

/// How many untracked files a refusal names at most.
const MOST_NAMED: usize = 100;

impl Repo {
    pub(super) fn refuse_harm(&self, checkout: &Checkout, changes: &[Change]) -> Result<()> {
        refuse_unfinished_merge(checkout)?;
        let in_the_way = self.untracked_among(checkout, occupied_paths(checkout, changes))?;
        if in_the_way.is_empty() {
            return Ok(());
        }
        let place = checkout.folder.display();
        let message = format!("it would overwrite untracked or ignored files in {place}");
        let refusal = busy(message).evidence(in_the_way);
        Err(refusal.hint("move them away, then try again").into())
    }

    /// The files at or below `paths` that the checkout does not track.
    ///
    /// Read from the disk and the index: `git ls-files` would not look inside a nested repository.
    fn untracked_among(&self, checkout: &Checkout, mut paths: Vec<PathBuf>) -> Result<Vec<String>> {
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
        let index = checkout.worktree.index(self)?;
        let tracked: HashSet<Vec<u8>> = index
            .entries()
            .iter()
            .map(|entry| comparable(entry.path(&index)))
            .collect();

        let mut untracked = Vec::new();
        while untracked.len() < MOST_NAMED
            && let Some(path) = paths.pop()
        {
            if checkout.on_disk(&path) == OnDisk::Folder {
                for entry in checkout.folder.join(&path).read_dir()?.flatten() {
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
}

/// Whatever is on disk where the move needs room for a new file, or for a folder above one.
fn occupied_paths(checkout: &Checkout, changes: &[Change]) -> Vec<PathBuf> {
    let mut occupied = Vec::new();
    for change in changes {
        let Some(new) = change.new else { continue };
        // A file that was tracked is left to `read-tree`, which sees edits to it.
        if change.old.is_some_and(|old| !old.mode.is_commit()) {
            continue;
        }
        let path = as_path(&change.path);
        if let Some(file) = checkout.file_above(path) {
            occupied.push(file.to_owned());
            continue;
        }
        match checkout.on_disk(path) {
            OnDisk::Nothing => {}
            // A submodule's folder is left as it is.
            OnDisk::Folder if new.mode.is_commit() => {}
            OnDisk::Folder | OnDisk::File(_) => occupied.push(path.to_owned()),
        }
    }
    occupied
}

/// Such a worktree looks detached, but it will set the branch when it finishes or aborts.
pub(super) fn refuse_rebase_or_bisect(worktree: &Worktree, branch: &Branch) -> Result<(), Refusal> {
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

fn refuse_unfinished_merge(checkout: &Checkout) -> Result<(), Refusal> {
    // Unlike `CHERRY_PICK_HEAD` and `REVERT_HEAD`, these files exist with every ref format.
    // A rebase or a merge with `--autostash` makes the last two before it changes anything.
    const SIGNS: [&str; 6] = [
        "MERGE_HEAD",
        "MERGE_MSG",
        "sequencer",
        "rebase-apply",
        "rebase-merge",
        "MERGE_AUTOSTASH",
    ];
    let exists = |file: &&str| checkout.worktree.git_dir.join(file).exists();
    if !SIGNS.iter().any(exists) {
        return Ok(());
    }
    let place = checkout.folder.display();
    let message = format!("a merge, rebase, cherry-pick or revert is under way in {place}");
    Err(busy(message).hint("finish or abort that first"))
}
