//! Follows a damaged notes ref back to the commits that are whole.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use gix::objs::Kind;

use super::search::Search;
use crate::{
    git::{Commit, Integrity, Repo, parents_first},
    ledger::{NotesRef, notes_ref::Copies},
    task::Sha,
};

#[derive(Default)]
pub struct History {
    /// The newest commits that reach no damage. None of them is in another's history.
    pub whole: Vec<Sha>,
    /// The commits after those, newest first. Of one that is lost, this is what the log of tips knows.
    /// If it knows nothing, the message and the tree are empty.
    pub broken: Vec<Commit>,
}

impl History {
    pub fn trace(
        repo: &Repo,
        integrity: &mut Integrity,
        notes_ref: NotesRef,
        found: Copies<Option<Sha>>,
        tip_log: &[Commit],
    ) -> Result<Self> {
        let mut tracer = Tracer {
            repo,
            integrity,
            notes_ref,
            tip_log,
            search: None,
            visited: HashSet::new(),
        };
        let tips = tracer.tips(found)?;
        let mut history = Self::default();
        let mut broken = HashMap::new();
        let mut pending: Vec<_> = tips.iter().rev().map(|tip| (*tip, None)).collect();
        while let Some((id, child)) = pending.pop() {
            if !tracer.visited.insert(id) {
                continue;
            }
            if tracer.integrity.is_whole(id, Kind::Commit)? {
                history.add_whole(repo, id)?;
                continue;
            }
            let commit = tracer.describe(id, child)?;
            pending.extend(commit.parents.iter().rev().map(|it| (*it, Some(id))));
            broken.insert(id, commit);
        }
        history.broken = parents_first(&tips, broken);
        history.broken.reverse();
        Ok(history)
    }

    pub fn add_whole(&mut self, repo: &Repo, new: Sha) -> Result<()> {
        let mut others = Vec::new();
        for &known in &self.whole {
            if repo.contains(known, new)? {
                return Ok(());
            }
            if !repo.contains(new, known)? {
                others.push(known);
            }
        }
        others.push(new);
        self.whole = others;
        Ok(())
    }
}

struct Tracer<'a, 'b> {
    repo: &'a Repo,
    integrity: &'a mut Integrity<'b>,
    notes_ref: NotesRef,
    tip_log: &'a [Commit],
    /// Made only if it is needed, since it is slow in a large repository.
    search: Option<Search>,
    visited: HashSet<Sha>,
}

impl Tracer<'_, '_> {
    /// Every commit that may be the latest.
    fn tips(&mut self, found: Copies<Option<Sha>>) -> Result<Vec<Sha>> {
        let mut tips = Vec::new();
        for tip in [found.private, found.public].into_iter().flatten() {
            // A ref that was pointed at a file has lost nothing, and leads nowhere.
            if !self.repo.has(tip) || self.integrity.is_readable(tip, Kind::Commit)? {
                tips.push(tip);
            }
        }
        if tips.is_empty() {
            // What destroyed the refs may have cut the log of tips short.
            tips = self.search_before(None)?;
        }
        tips.extend(self.tip_log.last().map(|commit| commit.id));
        Ok(tips)
    }

    /// All that can be known of a commit that is not whole.
    fn describe(&mut self, id: Sha, child: Option<Sha>) -> Result<Commit> {
        if self.integrity.is_readable(id, Kind::Commit)? {
            return self.repo.commit(id);
        }
        if let Some(noted) = self.tip_log.iter().find(|commit| commit.id == id) {
            return Ok(noted.clone());
        }
        let mut parents = self.search_before(child)?;
        for noted in self.tip_log.iter().rev() {
            if self.integrity.is_whole(noted.id, Kind::Commit)? {
                parents.push(noted.id);
                break;
            }
        }
        Ok(Commit {
            id,
            tree: self.repo.empty_tree(),
            parents,
            message: String::new(),
        })
    }

    fn search_before(&mut self, child: Option<Sha>) -> Result<Vec<Sha>> {
        let search = match self.search.take() {
            Some(search) => search,
            None => Search::make(self.repo, self.notes_ref)?,
        };
        Ok(self.search.insert(search).newest(&self.visited, child))
    }
}
