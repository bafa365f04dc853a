//! Has a task's work reached its base by some other way than `git vx land`?
//!
//! Ancestry says yes for `merge -s ours`, and patch ids say no for a squash. So this looks for a
//! commit of the base, since dispatch, that changes the task's files and into which the task's tip
//! merges with no change.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    rc::Rc,
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::proof;
use crate::{
    git::{Commit, Merge, Repo, is_on_first_parent_line},
    task::{Sha, Task, TaskId},
};

/// How far the base has been searched in vain for one task, so that each commit is read once.
#[derive(Serialize, Deserialize)]
struct Searched {
    head: Sha,
    base: Sha,
    /// What the task's commits change.
    paths: HashSet<String>,
}

/// A commit of the base, with the paths that it changes.
struct BaseCommit {
    commit: Commit,
    paths: Vec<String>,
}

pub struct Arrival {
    /// The commit that brought the work in.
    pub commit: Sha,
    /// The base's commits that hold the work.
    pub commits: Vec<Sha>,
}

pub struct Search<'a> {
    repo: &'a Repo,
    file: PathBuf,
    /// The content of `file`. It is read only once a task needs it.
    searched: Option<HashMap<TaskId, Searched>>,
    has_searched_further: bool,
    /// The commits between two tips of a base. Many tasks ask for the same ones.
    stretches: HashMap<(Sha, Sha), Rc<[BaseCommit]>>,
}

impl<'a> Search<'a> {
    /// `file` remembers from one command to the next how far the search has come.
    pub fn new(repo: &'a Repo, file: PathBuf) -> Self {
        Self {
            repo,
            file,
            searched: None,
            has_searched_further: false,
            stretches: HashMap::new(),
        }
    }

    /// Looks for the task's work in the history of `tip`.
    pub fn find(&mut self, task: &Task, tip: Sha) -> Result<Option<Arrival>> {
        let repo = self.repo;
        let (Some(head), Some(start)) = (task.head(), task.base_commit) else {
            return Ok(None);
        };
        // A forge says which commit it merged a pull request as.
        if let Some(pr) = &task.pr
            && pr.pushed == head
            && let Some(merged) = pr.merge_commit
            && repo.contains(tip, merged)?
        {
            return Ok(Some(self.arrival(task, merged, head)?));
        }
        if tip == start {
            return Ok(None);
        }
        let Some(searched) = self.take_progress(task, head, start)? else {
            return Ok(None);
        };
        if searched.base != tip {
            let stretch = self.stretch(searched.base, tip)?;
            if let Some(arrival) = self.find_in(&stretch, task, &searched, tip)? {
                return Ok(Some(arrival));
            }
            self.has_searched_further = true;
        }
        let further = Searched {
            base: tip,
            ..searched
        };
        self.searched().insert(task.id, further);
        Ok(None)
    }

    fn searched(&mut self) -> &mut HashMap<TaskId, Searched> {
        self.searched.get_or_insert_with(|| {
            // A missing or torn file only costs a new search.
            let stored = std::fs::read(&self.file).unwrap_or_default();
            serde_json::from_slice(&stored).unwrap_or_default()
        })
    }

    /// Where to go on from. None if this clone lacks the task's commits.
    fn take_progress(&mut self, task: &Task, head: Sha, start: Sha) -> Result<Option<Searched>> {
        let repo = self.repo;
        if let Some(known) = self.searched().remove(&task.id)
            && known.head == head
            && repo.has(known.base)
        {
            return Ok(Some(known));
        }
        if !repo.has(head) || !repo.has(start) {
            return Ok(None);
        }
        let own = task.commits().iter().map(|id| repo.commit(*id));
        let own = own.collect::<Result<Vec<_>>>()?;
        let paths = proof::paths_of(repo, &own)?;
        Ok(Some(Searched {
            head,
            base: start,
            paths: paths.iter().map(ToString::to_string).collect(),
        }))
    }

    /// The base's commits after `from`, up to `tip`.
    fn stretch(&mut self, from: Sha, tip: Sha) -> Result<Rc<[BaseCommit]>> {
        if let Some(known) = self.stretches.get(&(from, tip)) {
            return Ok(known.clone());
        }
        let mut commits = Vec::new();
        for commit in self.repo.range(tip, &[from])? {
            // The oldest commit of a shallow clone has a parent that is not here.
            let parent = commit.parents.first().copied();
            let parent = parent.filter(|parent| self.repo.has(*parent));
            let changes = self.repo.changes(parent, commit.id)?;
            let paths = changes
                .iter()
                .map(|change| change.path.to_string())
                .collect();
            commits.push(BaseCommit { commit, paths });
        }
        let stretch: Rc<[BaseCommit]> = commits.into();
        self.stretches.insert((from, tip), stretch.clone());
        Ok(stretch)
    }

    fn find_in(
        &self,
        stretch: &[BaseCommit],
        task: &Task,
        wanted: &Searched,
        tip: Sha,
    ) -> Result<Option<Arrival>> {
        for BaseCommit { commit, paths } in stretch {
            let brings_it = if commit.id == wanted.head {
                // A fast-forward. Off the base's own line, the merge that took it in decides.
                is_on_first_parent_line(stretch.iter().map(|it| &it.commit), tip, wanted.head)
            } else {
                let touches_it = paths.iter().any(|path| wanted.paths.contains(path));
                touches_it && self.brings(commit, wanted.head)?
            };
            if !brings_it {
                continue;
            }
            let arrival = self.arrival(task, commit.id, wanted.head)?;
            if !self.was_undone(commit, &arrival, tip, &wanted.paths)? {
                return Ok(Some(arrival));
            }
        }
        Ok(None)
    }

    /// Whether `commit` has the work up to `head`, and its first parent does not.
    fn brings(&self, commit: &Commit, head: Sha) -> Result<bool> {
        let repo = self.repo;
        let parent = commit.parents.first().copied();
        if repo.contains(commit.id, head)? {
            return match parent {
                Some(parent) => Ok(!repo.contains(parent, head)?),
                None => Ok(false),
            };
        }
        if repo.contains(head, commit.id)? || !self.holds_changes(commit.id, head)? {
            return Ok(false);
        }
        // Work with no net change merges into anything, so the commit before must lack it.
        match parent {
            Some(parent) => Ok(!self.holds_changes(parent, head)?),
            None => Ok(true),
        }
    }

    /// Whether merging `head` into `commit` would change nothing.
    fn holds_changes(&self, commit: Sha, head: Sha) -> Result<bool> {
        match self.repo.merge(commit, head)? {
            Merge::Clean(tree) => Ok(tree == self.repo.tree_of(commit)?),
            Merge::Conflict(_) => Ok(false),
        }
    }

    fn arrival(&self, task: &Task, commit: Sha, head: Sha) -> Result<Arrival> {
        let mut commits = Vec::new();
        // After a squash or a rebase the task's own commits are not on the base.
        if self.repo.contains(commit, head)? {
            commits.extend(task.commits().iter().filter(|id| **id != commit));
        }
        commits.push(commit);
        Ok(Arrival { commit, commits })
    }

    /// Whether the task's files are back as they were before it arrived.
    fn was_undone(
        &self,
        commit: &Commit,
        arrival: &Arrival,
        tip: Sha,
        paths: &HashSet<String>,
    ) -> Result<bool> {
        let first = match arrival.commits.first() {
            Some(oldest) if !commit.is_merge() => self.repo.commit(*oldest)?,
            _ => commit.clone(),
        };
        let since = self.repo.changes(first.parents.first().copied(), tip)?;
        Ok(!since
            .iter()
            .any(|change| paths.contains(&change.path.to_string())))
    }

    /// Forgets every other task, so that the file does not grow for ever.
    pub fn keep_only(&mut self, tasks: &[Task]) {
        if let Some(searched) = &mut self.searched {
            let kept: HashSet<TaskId> = tasks.iter().map(|task| task.id).collect();
            searched.retain(|id, _| kept.contains(id));
        }
    }

    pub fn save(self) -> Result<()> {
        if self.has_searched_further {
            std::fs::write(&self.file, serde_json::to_vec(&self.searched)?)?;
        }
        Ok(())
    }
}
