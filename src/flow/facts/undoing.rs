//! Has a landing been undone, by `revert` or with plain git?
//!
//! It has if commits that stand say that they revert it, or if every file that it changed has been
//! put back as it was before.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::{
    flow::project::Project,
    git::{Commit, Repo},
    hook::trailer,
    task::{Branch, Move, Sha, Task, TaskId, event::Undone},
};

/// As `git revert` writes it, before the id.
pub const REVERTS: &str = "This reverts commit ";

/// One move of the base, as git shows it.
pub struct Landing {
    pub from: Sha,
    pub to: Sha,
    /// Reverting each of these undoes it.
    pub commits: Vec<Sha>,
    /// What else came onto the base in a move that git vx did not make.
    pub foreign: Vec<Commit>,
}

/// The task's landings, oldest first. None if this clone lacks one.
pub fn landings(repo: &Repo, task: &Task) -> Result<Option<Vec<Landing>>> {
    let mut landings = Vec::new();
    for Move { from, to } in &task.moves {
        if !repo.has(*to) {
            return Ok(None);
        }
        let last = repo.commit(*to)?;
        let is_one_merge = last.is_merge() && Some(*to) != task.head();
        let is_ours = from.is_some();
        let from = match from {
            Some(from) => Some(*from),
            None if is_one_merge => last.parents.first().copied(),
            None => before_its_commits(repo, task, last)?,
        };
        let Some(from) = from.filter(|from| repo.has(*from)) else {
            return Ok(None);
        };
        let mut arrived = repo.range(*to, &[from])?;
        arrived.retain(|commit| !commit.is_merge());
        let mut commits = vec![*to];
        if !is_one_merge {
            commits = arrived.iter().map(|commit| commit.id).collect();
        }
        arrived.retain(|commit| !is_ours && commit.id != *to && !is_own_or_copy(task, commit));
        landings.push(Landing {
            from,
            to: *to,
            commits,
            foreign: arrived,
        });
    }
    Ok(Some(landings))
}

fn is_own_or_copy(task: &Task, commit: &Commit) -> bool {
    task.commits().contains(&commit.id) || commit.message.contains(&trailer::naming(task.id))
}

/// The commit below a fast-forward, a rebase or a squash that ends in `last`.
fn before_its_commits(repo: &Repo, task: &Task, mut last: Commit) -> Result<Option<Sha>> {
    while let Some(id) = last.parents.first().copied().filter(|id| repo.has(*id)) {
        last = repo.commit(id)?;

        let is_earlier_part = task.moves.iter().any(|earlier| earlier.to == id);
        if !is_own_or_copy(task, &last) || is_earlier_part {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

/// Reads each stretch of a base once, however many tasks are asked about.
pub struct Undoings<'a> {
    project: &'a Project,
    histories: HashMap<Branch, History>,
    answers: HashMap<TaskId, Option<Undone>>,
}

#[derive(Default)]
struct History {
    /// All that follows each of these has been read.
    read: HashSet<Sha>,
    /// For each commit, those that say that they revert it.
    reverts: HashMap<Sha, Vec<Commit>>,
}

impl<'a> Undoings<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            histories: HashMap::new(),
            answers: HashMap::new(),
        }
    }

    /// What the ledger should say of the task. Where this clone knows less than the one that wrote
    /// there, that stands.
    pub fn of(&mut self, task: &Task) -> Result<Option<Undone>> {
        if let Some(known) = self.answers.get(&task.id) {
            return Ok(known.clone());
        }
        let answer = self.find(task)?;
        self.answers.insert(task.id, answer.clone());
        Ok(answer)
    }

    fn find(&mut self, task: &Task) -> Result<Option<Undone>> {
        let repo = &self.project.repo;
        let recorded = task.undone.as_deref().map(|(undone, _)| undone.clone());
        let Some(landed) = &task.landed else {
            return Ok(None);
        };
        let Some(tip) = repo.tip(&landed.into)? else {
            return Ok(recorded);
        };
        if tip == landed.commit && recorded.is_none() || self.knows_less(task, tip)? {
            return Ok(recorded);
        }
        let Some(landings) = landings(repo, task)? else {
            return Ok(recorded);
        };
        let is_in_history = repo.contains(tip, landed.commit)?;
        if is_in_history && let Some(revert) = self.revert_of(&landed.into, tip, &landings)? {
            let by = trailer::tasks_named(&revert.message).next();
            return Ok(Some(Undone {
                commit: Some(revert.id),
                task: by,
                back_at: None,
            }));
        }
        if !has_files_as_before(repo, &landings, tip)?
            || is_in_history && was_reworked(repo, &landings, tip)?
        {
            // Later work in the same files does not bring back what a reset has taken off.
            return Ok(recorded.filter(|_| !is_in_history));
        }
        let was_there = is_in_history || was_reset(repo, &landed.into, landed.commit)?;
        Ok(recorded.or(was_there.then_some(Undone {
            commit: Some(tip),
            task: None,
            back_at: None,
        })))
    }

    /// Whether another clone has seen it undone, or brought back, in a way that this one has not.
    fn knows_less(&self, task: &Task, tip: Sha) -> Result<bool> {
        let repo = &self.project.repo;
        let is_anothers = |clone| clone != self.project.me();
        match (
            task.undone.as_deref(),
            task.restored.as_deref(),
            &task.landed,
        ) {
            (
                Some((
                    Undone {
                        commit: Some(commit),
                        ..
                    },
                    clone,
                )),
                _,
                Some(landed),
            ) if is_anothers(clone) => {
                Ok(!repo.contains(tip, *commit)? || !repo.contains(*commit, landed.commit)?)
            }
            (None, Some((commit, clone)), _) if is_anothers(clone) => {
                Ok(!repo.contains(tip, *commit)?)
            }
            _ => Ok(false),
        }
    }

    /// One of the commits that revert all of `landings`.
    fn revert_of(
        &mut self,
        base: &Branch,
        tip: Sha,
        landings: &[Landing],
    ) -> Result<Option<Commit>> {
        let history = self.histories.entry(base.clone()).or_default();
        let mut found = None;
        for landing in landings {
            history.read_from(&self.project.repo, landing.to, tip)?;
            for commit in &landing.commits {
                found = history.standing_revert_of(*commit).cloned();
                if found.is_none() {
                    return Ok(None);
                }
            }
        }
        Ok(found)
    }
}

impl History {
    fn read_from(&mut self, repo: &Repo, start: Sha, tip: Sha) -> Result<()> {
        if self.read.contains(&start) {
            return Ok(());
        }
        for commit in repo.range(tip, &[start])? {
            if !self.read.insert(commit.id) {
                continue;
            }
            for rest in commit.message.split(REVERTS).skip(1) {
                let id = rest
                    .split(|letter: char| !letter.is_ascii_hexdigit())
                    .next();
                if let Some(Ok(id)) = id.map(str::parse) {
                    self.reverts.entry(id).or_default().push(commit.clone());
                }
            }
        }
        Ok(())
    }

    /// A revert can itself be reverted.
    fn standing_revert_of(&self, commit: Sha) -> Option<&Commit> {
        let mut reverts = self.reverts.get(&commit)?.iter();
        reverts.rfind(|revert| self.standing_revert_of(revert.id).is_none())
    }
}

fn has_files_as_before(repo: &Repo, landings: &[Landing], tip: Sha) -> Result<bool> {
    let tree = repo.tree_of(tip)?;
    let mut seen = HashSet::new();
    for landing in landings {
        for change in repo.changes(Some(landing.from), landing.to)? {
            if seen.insert(change.path.clone()) && repo.entry_at(tree, &change.path)? != change.old
            {
                return Ok(false);
            }
        }
    }
    Ok(!seen.is_empty())
}

/// Whether a commit has changed the files of `landings` along with others, as a rename does.
fn was_reworked(repo: &Repo, landings: &[Landing], tip: Sha) -> Result<bool> {
    let mut paths = HashSet::new();
    for landing in landings {
        paths.extend(
            repo.changes(Some(landing.from), landing.to)?
                .into_iter()
                .map(|change| change.path),
        );
    }
    let ends: Vec<Sha> = landings.iter().map(|landing| landing.to).collect();
    for commit in repo
        .range(tip, &ends)?
        .iter()
        .filter(|commit| !commit.is_merge())
    {
        let changes = repo.changes(commit.parents.first().copied(), commit.id)?;
        let touched = changes
            .iter()
            .filter(|change| paths.contains(&change.path))
            .count();
        if 0 < touched && touched < changes.len() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// For a commit that `branch` lacks. If it never had it, or a remote still has, it only lags behind.
fn was_reset(repo: &Repo, branch: &Branch, commit: Sha) -> Result<bool> {
    let is_in_any = |tips: Vec<Sha>| -> Result<bool> {
        for tip in tips {
            if repo.contains(tip, commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    };
    Ok(!is_in_any(repo.remote_tips(branch)?)? && is_in_any(repo.former_tips(branch)?)?)
}
