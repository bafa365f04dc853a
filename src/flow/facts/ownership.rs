//! Whose a commit is.
//!
//! A task's branch holds more than the task's work: the base that it started from, whatever was
//! merged into it, and perhaps a sibling's commits. `own_commits` decides which are its own, and the
//! ledger records that with each turn. Every other rule goes by that record, through `is_foreign`.

use std::collections::HashSet;

use anyhow::Result;

use crate::{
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
    beyond_bases.retain(|commit| !commit.is_merge());

    let signature = trailer::naming(task.id);
    let is_surely_own = |commit: &Commit| {
        task.commits().contains(&commit.id) || commit.message.contains(&signature)
    };
    if !beyond_bases.iter().all(is_surely_own) {
        // A commit without our trailer was made with the hooks off, or came from elsewhere. It is
        // the task's if nothing else has it.
        let unshared = reached_by_no_other(repo, task, head, base)?;
        beyond_bases.retain(|commit| {
            is_surely_own(commit)
                || unshared.contains(&commit.id) && !trailer::names_a_task(&commit.message)
        });
    }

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

/// The commits up to `head` that no other task's branch has, and that the base never had.
fn reached_by_no_other(repo: &Repo, task: &Task, head: Sha, base: Sha) -> Result<HashSet<Sha>> {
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
    let unshared = repo.range(head, &tips)?;
    Ok(unshared.iter().map(|commit| commit.id).collect())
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
        let Some(landed) = project.ledger.read()?.try_get(id)?.and_then(|it| it.landed) else {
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
