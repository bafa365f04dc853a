//! Two copies of a notes ref become one that has every line of both. Absence never means deletion.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use super::{NotesRef, index, notes, tree::Folder};
use crate::{
    git::{Change, Repo, Unreadable},
    task::{Sha, Task, TaskId, line},
};

const MERGED: &str = "merged with another copy";
const MENDED: &str = "mended after a change from outside";
const REINDEXED: &str = "index rebuilt";
pub const RECOVERED: &str = "recovered from damage";

/// Whether a commit with this subject records no event of its own.
pub fn is_bookkeeping(subject: &str) -> bool {
    [MERGED, MENDED, REINDEXED, RECOVERED].contains(&subject)
}

/// Stages a commit that holds everything in both, unless one of them does already.
///
/// `ours` was written by git vx on this clone. Nothing is assumed of `theirs`: it may have been
/// edited by hand. Only the paths that differ are read, so the work does not grow with the ledger.
pub fn of(repo: &Repo, notes_ref: NotesRef, ours: Option<Sha>, theirs: Sha) -> Result<Sha> {
    let contains = |tip, ancestor| {
        let answer = repo.contains(tip, ancestor);
        answer.with_context(|| Unreadable(format!("cannot read the history of {tip}")))
    };
    if let Some(ours) = ours
        && contains(ours, theirs)?
    {
        return Ok(ours);
    }
    // Read in every case, since this is what refuses a newer format.
    let their_root = notes::root(repo, Some(theirs))?;
    if let Some(ours) = ours
        && !contains(theirs, ours)?
    {
        let our_root = notes::root(repo, Some(ours))?;
        let tree = Union::new(repo, notes_ref, our_root).add_both(Some(ours), theirs)?;
        return repo.stage_commit(tree, &[ours, theirs], MERGED, &repo.user());
    }
    // They are ahead. Starting from their tree lets a copy with nothing wrong be taken as it is.
    let tree = Union::new(repo, notes_ref, their_root).add_both(ours, theirs)?;
    commit_if_changed(repo, theirs, tree, MENDED)
}

/// The tree of `base`, with the lines of more blobs in its notes.
pub fn with_notes(
    repo: &Repo,
    notes_ref: NotesRef,
    base: Option<Sha>,
    more: Differing,
) -> Result<Folder> {
    let mut union = Union::new(repo, notes_ref, notes::root(repo, base)?);
    union.add_notes(base, more)?;
    Ok(union.root)
}

/// `tip` with its whole index derived afresh.
pub fn reindexed(repo: &Repo, tip: Sha) -> Result<Sha> {
    let mut union = Union::new(repo, NotesRef::Tasks, notes::root(repo, Some(tip))?);
    index::clear(&mut union.root);
    for note in notes::matching(repo, &mut union.root, "")? {
        union.set_note(note.object, &notes::content(repo, &note.blobs)?)?;
    }
    commit_if_changed(repo, tip, union.root.write(repo)?, REINDEXED)
}

fn commit_if_changed(repo: &Repo, tip: Sha, tree: Sha, message: &str) -> Result<Sha> {
    if tree == repo.tree_of(tip)? {
        return Ok(tip);
    }
    repo.stage_commit(tree, &[tip], message, &repo.user())
}

/// The tree that is being built.
struct Union<'a> {
    repo: &'a Repo,
    notes_ref: NotesRef,
    root: Folder,
}

/// Each object whose note must be made again, with the blobs that either side has for it.
pub type Differing = BTreeMap<Sha, BTreeSet<Sha>>;

impl<'a> Union<'a> {
    /// `root` is the tree of one of the two sides.
    fn new(repo: &'a Repo, notes_ref: NotesRef, root: Folder) -> Self {
        Self {
            repo,
            notes_ref,
            root,
        }
    }

    /// Returns the staged tree.
    fn add_both(mut self, ours: Option<Sha>, theirs: Sha) -> Result<Sha> {
        let repo = self.repo;
        let mut differing = Differing::new();
        for change in repo.changes(ours, theirs)? {
            self.take_in(&change, &mut differing)?;
        }
        self.add_notes(ours, differing)?;
        self.root.write(repo)
    }

    fn add_notes(&mut self, ours: Option<Sha>, differing: Differing) -> Result<()> {
        let repo = self.repo;
        let mut our_root = notes::root(repo, ours)?;
        for (object, blobs) in differing {
            let our_blobs = notes::blobs(repo, &mut our_root, object)?;
            let mut note = notes::content(repo, &our_blobs)?;
            // An earlier `created` line from the other side could change the task's name, so the
            // entry under the name that we knew has to go.
            if let Some(task) = Task::fold(TaskId::of(object), &note) {
                index::remove(repo, &mut self.root, object, &task)?;
            }
            for blob in blobs.into_iter().filter(|blob| !our_blobs.contains(blob)) {
                note = line::union([note.as_slice(), &notes::content_from_outside(repo, blob)?]);
            }
            self.set_note(object, &note)?;
        }
        Ok(())
    }

    /// Deals with one path at which the sides differ, or adds it to `differing`.
    fn take_in(&mut self, change: &Change, differing: &mut Differing) -> Result<()> {
        let repo = self.repo;
        let path = change.path.as_bstr();
        let sides = [change.old, change.new].into_iter().flatten();
        let blobs = sides.filter(|side| side.mode.is_blob()).map(|side| side.id);

        if let Some(object) = notes::object_at(repo, path) {
            differing.entry(object).or_default().extend(blobs);
        } else if self.notes_ref == NotesRef::Tasks
            && let Some(entry) = index::path_below(path)
        {
            // An entry of the index is never believed. It is made again from the task's note.
            index::remove_path(repo, &mut self.root, entry)?;
            if let Some(anchor) = index::anchor_in(entry)
                && anchor.0.kind() == repo.hash_kind()
            {
                differing.entry(anchor).or_default();
            }
        } else if notes::is_text_path(path) {
            for blob in blobs {
                notes::keep_text(repo, &mut self.root, blob)?;
            }
        }
        Ok(())
    }

    /// Makes `note` the note on `object`, and indexes it.
    fn set_note(&mut self, object: Sha, note: &[u8]) -> Result<()> {
        let repo = self.repo;
        let root = &mut self.root;
        let stored = notes::blobs(repo, root, object)?;
        if note.is_empty() {
            if !stored.is_empty() {
                notes::set(repo, root, object, None)?;
            }
            return Ok(());
        }
        let blob = repo.blob_id(note)?;
        // A note that is right stays at the depth where it is.
        if stored != [blob] {
            notes::set(repo, root, object, Some(repo.stage_blob(note)?))?;
        }
        if self.notes_ref == NotesRef::Tasks
            && let Some(task) = Task::fold(TaskId::of(object), note)
        {
            index::update(repo, root, object, &task, blob)?;
        }
        Ok(())
    }
}
