//! Makes one whole commit of every note that a damaged history still holds, and finds what is lost.
//!
//! Lines are only ever added to a note. So an event is lost only if no version of its note can be
//! read in the commit that wrote it, or in any later one.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use gix::{
    bstr::{BStr, BString, ByteSlice},
    objs::Kind,
};

use super::{
    history::History,
    report::Loss,
    search::{event_in, is_anchor},
};
use crate::{
    git::{Commit, Integrity, Repo},
    ledger::{
        NotesRef, index, notes,
        tree::Folder,
        union::{self, Differing},
    },
    task::{Sha, TaskId},
};

pub struct Rebuilt {
    /// It may be only staged.
    pub tip: Sha,
    pub losses: Vec<Loss>,
}

pub fn from(
    repo: &Repo,
    integrity: &mut Integrity,
    notes_ref: NotesRef,
    history: &History,
) -> Result<Rebuilt> {
    let mut finds = Finds {
        repo,
        integrity,
        notes_ref,
        visited: HashSet::new(),
        notes: Differing::new(),
        tasks: HashSet::new(),
        has_whole_tree: false,
        lost_notes: BTreeMap::new(),
        losses: Vec::new(),
    };
    for commit in &history.broken {
        finds.take_in(commit)?;
        finds.note_lost_events(commit)?;
    }
    for id in &history.whole {
        finds.take_in(&repo.commit(*id)?)?;
    }
    // Oldest first, as they happened.
    finds.losses.reverse();

    let base = history.whole.first().copied();
    let mut root = union::with_notes(repo, notes_ref, base, finds.notes.clone())?;
    finds.settle_lost_notes(&mut root)?;
    if notes_ref == NotesRef::Tasks {
        finds.keep_texts(&mut root, history.broken.first())?;
    }
    let tree = root.write(repo)?;
    let tip = match history.whole[..] {
        [only] if repo.tree_of(only)? == tree => only,
        _ => repo.stage_commit(tree, &history.whole, union::RECOVERED, &repo.user())?,
    };
    let losses = finds.losses.into_iter().map(|(_, loss)| loss).collect();
    Ok(Rebuilt { tip, losses })
}

/// What the commits have given so far. They are taken in newest first.
struct Finds<'a, 'b> {
    repo: &'a Repo,
    integrity: &'a mut Integrity<'b>,
    notes_ref: NotesRef,
    /// Each path with its object, since most are the same from one commit to the next.
    visited: HashSet<(BString, Sha)>,
    /// Every version of each note that can be read.
    notes: Differing,
    /// The tasks that have one of those.
    tasks: HashSet<TaskId>,
    /// A whole tree has all that the commits before it wrote.
    has_whole_tree: bool,
    /// By the object that each is on.
    lost_notes: BTreeMap<Sha, LostNote>,
    /// Each with its task, where that is known.
    losses: Vec<(Option<TaskId>, Loss)>,
}

/// The latest version of a note, which cannot be read.
struct LostNote {
    blob: Sha,
    commit: Sha,
}

impl Finds<'_, '_> {
    fn take_in(&mut self, commit: &Commit) -> Result<()> {
        let mut folders = vec![(BString::default(), commit.tree)];
        while let Some((folder, tree)) = folders.pop() {
            if !self.integrity.is_readable(tree, Kind::Tree)? {
                self.note_lost_folder(folder.as_bstr(), commit);
                continue;
            }
            for (name, entry) in self.repo.entries(tree)? {
                let mut path = folder.clone();
                path.extend_from_slice(&name);
                if !self.visited.insert((path.clone(), entry.id)) {
                    continue;
                }
                if entry.mode.is_tree() {
                    path.push(b'/');
                    folders.push((path, entry.id));
                } else if entry.mode.is_blob() {
                    self.take_in_file(path.as_bstr(), entry.id, commit.id)?;
                }
            }
        }
        Ok(())
    }

    fn take_in_file(&mut self, path: &BStr, blob: Sha, commit: Sha) -> Result<()> {
        let is_whole = self.integrity.is_whole(blob, Kind::Blob)?;
        if is_whole && path == notes::FORMAT_FILE {
            return notes::refuse_newer_format(self.repo, blob);
        }
        // The index has each open task's note too, which helps when the note's own folder is lost.
        let indexed = index::path_below(path).and_then(index::anchor_in);
        let indexed = indexed.filter(|anchor| anchor.0.kind() == self.repo.hash_kind());
        let Some(object) = notes::object_at(self.repo, path).or(indexed) else {
            return Ok(());
        };
        if is_whole {
            self.notes.entry(object).or_default().insert(blob);
            self.tasks.insert(TaskId::of(object));
        } else if !self.notes.contains_key(&object) {
            let lost = LostNote { blob, commit };
            self.lost_notes.entry(object).or_insert(lost);
        }
        Ok(())
    }

    /// Only for receipts, since no commit's message says which commits they were on.
    fn note_lost_folder(&mut self, folder: &BStr, commit: &Commit) {
        if self.notes_ref == NotesRef::Tasks || self.has_whole_tree {
            return;
        }
        let digits = folder.replace("/", "");
        let what = match digits.to_str_lossy().as_ref() {
            "" => commit.subject().to_owned(),
            digits => format!("the latest receipts of the commits that begin with {digits}"),
        };
        self.lose(None, commit.id, what);
    }

    fn note_lost_events(&mut self, commit: &Commit) -> Result<()> {
        let is_unknown = commit.tree == self.repo.empty_tree();
        self.has_whole_tree |= !is_unknown && self.integrity.is_whole(commit.tree, Kind::Tree)?;
        if is_unknown && !self.has_whole_tree {
            let what = format!("whatever the commit {} recorded", commit.id.short());
            self.lose(None, commit.id, what);
        }
        if is_unknown || self.notes_ref == NotesRef::Receipts {
            return Ok(());
        }
        let events: Vec<_> = commit.message.lines().filter_map(event_in).collect();
        for (task, what) in &events {
            if !self.tasks.contains(task) {
                self.lose(Some(*task), commit.id, format!("{} {what}", task.short()));
            }
        }
        // Of a commit for many tasks, the log of tips has only the subject.
        let has_no_events = is_anchor(commit) || union::is_bookkeeping(commit.subject());
        if events.is_empty() && !has_no_events && !self.has_whole_tree {
            self.lose(None, commit.id, format!("some of `{}`", commit.subject()));
        }
        Ok(())
    }

    /// A note that was the union of two others has just been made again. Any other is a loss.
    fn settle_lost_notes(&mut self, root: &mut Folder) -> Result<()> {
        for (object, LostNote { blob, commit }) in std::mem::take(&mut self.lost_notes) {
            let id = TaskId::of(object);
            if notes::blobs(self.repo, root, object)? == [blob] {
                self.losses.retain(|(task, _)| *task != Some(id));
            } else if self.notes_ref == NotesRef::Receipts {
                self.lose(None, commit, format!("the receipt of {}", object.short()));
            } else if self.losses.iter().all(|(task, _)| *task != Some(id)) {
                self.lose(
                    Some(id),
                    commit,
                    format!("the latest events of {}", id.short()),
                );
            }
        }
        Ok(())
    }

    /// Goes by the notes, since a text can outlive the folder that listed it.
    fn keep_texts(&mut self, root: &mut Folder, newest_broken: Option<&Commit>) -> Result<()> {
        for note in notes::matching(self.repo, root, "")? {
            for blob in texts_named_in(&notes::content(self.repo, &note.blobs)?) {
                if self.integrity.is_whole(blob, Kind::Blob)? {
                    notes::keep_text(self.repo, root, blob)?;
                } else if let Some(commit) = newest_broken {
                    let id = TaskId::of(note.object);
                    let what = format!("a long text of {}, the blob {}", id.short(), blob.short());
                    self.lose(Some(id), commit.id, what);
                }
            }
        }
        Ok(())
    }

    fn lose(&mut self, task: Option<TaskId>, commit: Sha, what: String) {
        self.losses.push((task, Loss { commit, what }));
    }
}

/// Inside a string the quotes would be escaped, so users' text cannot match.
fn texts_named_in(note: &[u8]) -> Vec<Sha> {
    let after_keys = note.split_str(r#"{"blob":""#).skip(1);
    let ids = after_keys.filter_map(|rest| rest.split_str("\"").next()?.to_str().ok());
    ids.filter_map(|id| id.parse().ok()).collect()
}
