//! Whose a commit is.
//!
//! A task's branch holds more than the task's work: the base that it started from, whatever was
//! merged into it, and perhaps a sibling's commits. `own_commits` decides which are its own, and the
//! ledger records that with each turn. Every other rule goes by that record, through `is_foreign`.

use std::collections::HashSet;

use anyhow::Result;

use crate::{
    camp::Camp,
    flow::project::Project,
    git::{Commit, Repo},
    hook::trailer,
    task::{Branch, Sha, TASK_BRANCHES, Task, TaskId},
};

/// The commits up to `head` that the task itself made, oldest first. Merges are left out.
pub fn own_commits(repo: &Repo, task: &Task, head: Sha, base: Sha) -> Result<Vec<Commit>> {
    let mut bases = task.known_bases();
    bases.push(base);
    let mut beyond_bases = repo.range(head, &bases)?;
    let mut unsigned = own_without_trailer(repo, task, &beyond_bases, head, base)?;
    unsigned.extend(brought_commits(repo, task)?);
    beyond_bases.retain(|commit| is_surely_own(task, commit) || unsigned.contains(&commit.id));

    // A commit that was recorded earlier stays its own after the base has come to hold it.
    let mut own = Vec::new();
    for id in task.commits() {
        let is_listed = beyond_bases.iter().any(|commit| commit.id == *id);
        if !is_listed && repo.contains(head, *id)? {
            own.push(repo.commit(*id)?);
        }
    }
    own.extend(beyond_bases);
    Ok(own)
}

/// What `--from` or `--wip` has given it. They land with it, and so count as its own.
pub fn brought_commits(repo: &Repo, task: &Task) -> Result<HashSet<Sha>> {
    let Some(tip) = task.order.brought.filter(|tip| repo.has(*tip)) else {
        return Ok(HashSet::new());
    };
    let commits = repo.range(tip, task.order.from.as_slice())?;
    Ok(commits
        .iter()
        .filter(|it| !it.is_merge())
        .map(|it| it.id)
        .collect())
}

fn is_surely_own(task: &Task, commit: &Commit) -> bool {
    if commit.is_merge() {
        return false;
    }
    task.commits().contains(&commit.id) || commit.message.contains(&trailer::naming(task.id))
}

/// A commit without our trailer was made with the hooks off, or came from elsewhere. This finds
/// those of the first kind among `commits`, in which parents must come first.
fn own_without_trailer(
    repo: &Repo,
    task: &Task,
    commits: &[Commit],
    head: Sha,
    base: Sha,
) -> Result<HashSet<Sha>> {
    let mut own = HashSet::new();
    for commit in commits {
        let is_settled = is_surely_own(task, commit) || trailer::names_a_task(&commit.message);
        if !commit.is_merge() && !is_settled {
            own.insert(commit.id);
        }
    }
    if own.is_empty() {
        return Ok(own);
    }
    let unshared = reached_by_none_of(repo, head, &tips_of_base_and_siblings(repo, task, base)?)?;
    own.retain(|id| unshared.contains(id));

    // Any other branch may hold someone else's work, but it may also be a backup or a side branch
    // of this task's. So it has a say only about commits that are not on the task's own line.
    let line = own_line(repo, task, commits)?;
    if !own.is_subset(&line) {
        let unshared = reached_by_none_of(repo, head, &tips_of_other_branches(repo, task)?)?;
        own.retain(|id| line.contains(id) || unshared.contains(id));
    }
    Ok(own)
}

/// Those of `commits` that have the task's trailer or were made in its camp, and those that were
/// made on top of one of these.
fn own_line(repo: &Repo, task: &Task, commits: &[Commit]) -> Result<HashSet<Sha>> {
    let mut made_in_camp = HashSet::new();
    if let Some(branch) = task.branch()
        && let Some(camp) = repo.checkout_of(&branch, repo.worktrees())?
        && Camp::is_camp(&camp)
    {
        made_in_camp = repo.commits_made_in(&camp)?;
    }
    let mut line = HashSet::new();
    for commit in commits {
        let is_on_top = commit.parents.first().is_some_and(|id| line.contains(id));
        if is_on_top || is_surely_own(task, commit) || made_in_camp.contains(&commit.id) {
            line.insert(commit.id);
        }
    }
    Ok(line)
}

fn reached_by_none_of(repo: &Repo, head: Sha, tips: &[Sha]) -> Result<HashSet<Sha>> {
    let unshared = repo.range(head, tips)?;
    Ok(unshared.iter().map(|commit| commit.id).collect())
}

/// Where the base and the other tasks' branches stand, and where the base has stood.
fn tips_of_base_and_siblings(repo: &Repo, task: &Task, base: Sha) -> Result<Vec<Sha>> {
    let mut tips = vec![base];
    for prefix in TASK_BRANCHES {
        for (name, tip) in repo.refs_under(&format!("refs/heads/{prefix}"))? {
            if Branch::from_ref(&name) != task.branch() {
                tips.push(tip);
            }
        }
    }
    tips.extend(repo.former_tips(&task.order.base)?);
    tips.extend(repo.remote_tips(&task.order.base)?);
    Ok(tips)
}

/// Of every local and remote-tracking branch, but for those under one of the task's own names.
/// There may be thousands, so they are read only when nothing else has decided.
fn tips_of_other_branches(repo: &Repo, task: &Task) -> Result<Vec<Sha>> {
    let mut own_refs = HashSet::new();
    for branch in task.branch().into_iter().chain(task.pushed_as()) {
        own_refs.insert(branch.full());
        for remote in repo.remote_names() {
            own_refs.insert(format!("refs/remotes/{remote}/{branch}"));
        }
    }
    let mut tips = HashSet::new();
    for prefix in ["refs/heads/", "refs/remotes/"] {
        for (name, tip) in repo.refs_under(prefix)? {
            if !own_refs.contains(&name) {
                tips.insert(tip);
            }
        }
    }
    // A refspec can fetch a remote's tags to where its branches are.
    tips.retain(|tip| repo.is_commit(*tip));
    Ok(Vec::from_iter(tips))
}

/// Whether the commit holds someone else's work. A merge only joins work, so it never does.
pub fn is_foreign(task: &Task, commit: &Commit) -> bool {
    !commit.is_merge() && !task.commits().contains(&commit.id)
}

/// Those of `commits` that a squash or a rebase of the task takes: its own, and those of the tasks
/// that have landed on its branch.
pub fn work_among<'a>(
    project: &Project,
    task: &Task,
    commits: &'a [Commit],
) -> Result<Vec<&'a Commit>> {
    let own: HashSet<&Sha> = task.commits().iter().collect();
    let mut work = Vec::new();
    for commit in commits.iter().filter(|commit| !commit.is_merge()) {
        if own.contains(&commit.id) || has_landed_on(project, commit, task)? {
            work.push(commit);
        }
    }
    Ok(work)
}

/// Whether the task that made `commit` has landed on the branch of `task`, perhaps by way of others.
fn has_landed_on(project: &Project, commit: &Commit, task: &Task) -> Result<bool> {
    let mut pending: Vec<TaskId> = trailer::tasks_named(&commit.message).collect();
    let mut seen = HashSet::new();
    while let Some(id) = pending.pop() {
        let named = project.ledger.read()?.try_get(id)?;
        let Some(landed) = named.as_ref().and_then(|it| it.landed.as_ref()) else {
            continue;
        };
        match TaskId::of_branch(&landed.into) {
            Some(parent) if parent == task.id => return Ok(true),
            Some(parent) if seen.insert(parent) => pending.push(parent),
            _ => {}
        }
    }
    Ok(false)
}

/// Other people's commits that would come along with `tip` to a place that has only `known`.
pub fn foreign_commits(repo: &Repo, task: &Task, tip: Sha, known: &[Sha]) -> Result<Vec<Commit>> {
    let mut commits = repo.range(tip, known)?;
    commits.retain(|commit| is_foreign(task, commit));
    Ok(commits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{git::scratch::Scratch, task::story};

    fn subjects(commits: Vec<Commit>) -> Vec<String> {
        commits
            .iter()
            .map(|commit| commit.subject().to_owned())
            .collect()
    }

    #[test]
    fn what_was_merged_from_the_base_or_a_sibling_is_not_the_tasks_own() {
        let scratch = Scratch::new();
        let task = story::task("");
        scratch.commit("start", "");
        scratch.sh(&format!(
            "commit() {{ git commit -q --allow-empty -m \"$1\"; }}
             git branch -M main
             git switch -qc vexillum/aaaaaaaaaaaa; commit sibling
             git switch -qc vexillum/{} main; commit first
             git switch -q main; commit later
             git switch -q -; git merge -q --no-edit main; git merge -q --no-edit vexillum/aaaaaaaaaaaa
             commit second",
            task.id
        ));
        let own = own_commits(
            &scratch.repo(),
            &task,
            scratch.sha("HEAD"),
            scratch.sha("main"),
        );
        assert_eq!(subjects(own.unwrap()), ["first", "second"]);
    }
}
