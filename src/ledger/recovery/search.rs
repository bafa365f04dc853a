//! The last resort: looks for the ledger's commits among all the objects of the repository.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::{
    git::{Commit, Repo},
    ledger::{NotesRef, notes, union},
    task::{Sha, TaskId},
};

/// The commits of one notes ref that are still stored, each with its time.
pub struct Search(HashMap<Sha, (Commit, i64)>);

impl Search {
    pub fn make(repo: &Repo, notes_ref: NotesRef) -> Result<Self> {
        let is_of_ledger = |commit: &Commit| {
            let has_our_subject = ref_of(commit).is_some() || is_on_either_ref(commit);
            let format_file = || repo.entry_at(commit.tree, notes::FORMAT_FILE.as_bytes());
            // A commit whose tree is lost still says what went with it.
            has_our_subject && !matches!(format_file(), Ok(None))
        };
        let mut found = HashMap::new();
        for (commit, time) in repo.search_commits(is_of_ledger)? {
            found.insert(commit.id, (commit, time));
        }
        let mut wanted = HashMap::new();
        for (id, entry) in &found {
            let first_parent = |(commit, _): &&(Commit, i64)| found.get(commit.parents.first()?);
            let mut lineage = std::iter::successors(Some(entry), first_parent);
            if lineage.find_map(|(commit, _)| ref_of(commit)) == Some(notes_ref) {
                wanted.insert(*id, entry.clone());
            }
        }
        Ok(Self(wanted))
    }

    /// The newest commits that are not `known`, are no other's parent, and are no newer than
    /// `child`. There are several only if they were made in the same second. An older one is likely
    /// to be from a write that failed.
    pub fn newest(&self, known: &HashSet<Sha>, child: Option<Sha>) -> Vec<Sha> {
        let limit = child.and_then(|child| self.0.get(&child));
        let limit = limit.map_or(i64::MAX, |(_, time)| *time);
        let mut candidates = Vec::new();
        let mut parents: HashSet<Sha> = HashSet::new();
        for (commit, time) in self.0.values() {
            // A claim counts only if a remote has accepted it, and then the remote has it.
            let is_claim = event_in(commit.subject()).is_some_and(|it| it.1.starts_with("claimed"));
            if *time <= limit && !known.contains(&commit.id) && !is_claim {
                candidates.push((*time, commit.id));
                parents.extend(&commit.parents);
            }
        }
        candidates.retain(|(_, id)| !parents.contains(id));
        candidates.sort();
        let latest = candidates.last().map(|(time, _)| *time);
        candidates.retain(|(time, _)| Some(*time) == latest);
        candidates.into_iter().map(|(_, id)| id).collect()
    }
}

/// The task that a line of a commit's message is about, and what happened to it.
pub fn event_in(line: &str) -> Option<(TaskId, &str)> {
    let (id, what) = line.split_once(' ')?;
    Some((id.parse().ok()?, what))
}

pub fn is_anchor(commit: &Commit) -> bool {
    commit.subject().starts_with("task: ")
}

/// None if its message does not tell.
fn ref_of(commit: &Commit) -> Option<NotesRef> {
    match commit.message.lines().find_map(event_in) {
        Some((_, what)) if what.starts_with("receipts: ") => Some(NotesRef::Receipts),
        Some(_) => Some(NotesRef::Tasks),
        None => is_anchor(commit).then_some(NotesRef::Tasks),
    }
}

/// The second kind is made by `git notes`.
fn is_on_either_ref(commit: &Commit) -> bool {
    union::is_bookkeeping(commit.subject()) || commit.subject().starts_with("Notes ")
}
