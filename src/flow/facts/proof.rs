//! What git shows of a task's work.

use std::collections::HashSet;

use anyhow::Result;
use gix::bstr::BString;

use super::ownership;
use crate::{
    flow::project::Project,
    git::{Commit, Merge, Repo},
    process::OrTrace,
    task::{Sha, Task, event::Work},
};

pub struct Proof {
    pub work: Work,
    /// How many of its commits its soldier has made. The others were brought along.
    pub made: usize,
    /// Merging the work would change the base, or conflict with it, in a file that it touched.
    pub changes_base: bool,
}

/// The work up to `head`.
pub fn examine(project: &Project, task: &Task, head: Sha) -> Result<Proof> {
    let repo = &project.repo;
    // Work can still be judged when its base has been deleted.
    let base = project
        .base_of(task)
        .or_trace("find the base to judge against");
    let base = base.or(task.base_commit).unwrap_or(head);
    let own = ownership::own_commits(repo, task, head, base)?;
    let brought = ownership::brought_commits(repo, task)?;
    let mut proof = Proof {
        made: own
            .iter()
            .filter(|commit| !brought.contains(&commit.id))
            .count(),
        work: Work {
            head,
            base,
            since: None,
            commits: own.iter().map(|commit| commit.id).collect(),
            added: 0,
            removed: 0,
        },
        changes_base: false,
    };
    if own.is_empty() {
        return Ok(proof);
    }
    let Some(fork) = project.fork_of(task, base, head)? else {
        return Ok(proof);
    };
    let lines = repo.line_totals(fork, head)?;
    proof.work.added = lines.added;
    proof.work.removed = lines.removed;
    proof.changes_base = !has_its_starting_tree(repo, task, head)?
        && would_change(repo, project.stand_in_for(task, head, base)?, head, &own)?;
    Ok(proof)
}

/// Rewording a commit of the base makes a new commit with no new work. That can even conflict with
/// a base that has moved on, and must not pass for a change.
fn has_its_starting_tree(repo: &Repo, task: &Task, head: Sha) -> Result<bool> {
    match task.order.brought.or(task.base_commit) {
        Some(start) if repo.has(start) => Ok(repo.tree_of(start)? == repo.tree_of(head)?),
        _ => Ok(false),
    }
}

fn would_change(repo: &Repo, base: Sha, head: Sha, own: &[Commit]) -> Result<bool> {
    let Merge::Clean(merged) = repo.merge(base, head)? else {
        return Ok(true);
    };
    let touched = paths_of(repo, own)?;
    let changes = repo.tree_changes(repo.tree_of(base)?, merged)?;
    Ok(changes.iter().any(|change| touched.contains(&change.path)))
}

/// Every path that any of the commits changes.
pub fn paths_of(repo: &Repo, commits: &[Commit]) -> Result<HashSet<BString>> {
    let mut paths = HashSet::new();
    for commit in commits {
        for change in repo.changes(commit.parents.first().copied(), commit.id)? {
            paths.insert(change.path);
        }
    }
    Ok(paths)
}
