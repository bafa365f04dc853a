//! Tasks' branches that have lost objects, as after a power cut. Each stops the user's `git fetch`
//! and `git gc`.

use anyhow::Result;

use super::repairs::Repairs;
use crate::{
    flow::project::Project,
    git::RefUpdate,
    process::{self, Lock},
    task::{Branch, Sha, Task, TaskId},
};

/// A branch that was moved back, because the objects of its later commits are lost.
pub(super) struct SetBack {
    id: TaskId,
    to: Option<Sha>,
}

/// The full names of the missions' branches that git cannot follow, and of their copies from remotes.
pub(super) fn damaged(project: &Project) -> Result<Vec<String>> {
    let repo = &project.repo;
    let mut prefixes = vec![format!("refs/heads/{}", Branch::MISSIONS)];
    for remote in repo.remote_names() {
        prefixes.push(format!("refs/remotes/{remote}/{}", Branch::MISSIONS));
    }
    let mut names = Vec::new();
    let mut readable = Vec::new();
    for prefix in prefixes {
        names.extend(repo.garbled_refs_under(&prefix)?);
        readable.extend(repo.refs_under(&prefix)?);
    }
    // Nearly always, one git settles it for all of them.
    let tips: Vec<Sha> = readable.iter().map(|(_, tip)| *tip).collect();
    if !tips.is_empty() && repo.lacks_objects_of(&tips)? {
        for (name, tip) in readable {
            if repo.lacks_objects_of(&[tip])? {
                names.push(name);
            }
        }
    }
    Ok(names)
}

/// Moves each damaged branch back to the newest commit of its task that is whole. No file in a camp
/// changes, so the work of the lost commits is still there.
pub(super) fn set_back(project: &Project, repairs: &mut Repairs) -> Result<Vec<SetBack>> {
    let mut all = Vec::new();
    for name in damaged(project)? {
        let branch = Branch::from_ref(&name);
        let Some(id) = branch.as_ref().and_then(TaskId::of_branch) else {
            point(project, &name, None)?;
            repairs.add("branches", format!("removed the damaged {name}"));
            continue;
        };
        // The ledger may have lost the task too, so it cannot be held in the usual way.
        let Some(_lock) = Lock::try_acquire(&project.paths.task_lock(id))? else {
            continue;
        };
        let to = newest_whole_commit(project, id)?;
        move_branch(project, id, to)?;
        let what = match to {
            Some(commit) => format!("moved the damaged {name} back to {}", commit.short()),
            None => format!("removed the damaged {name}"),
        };
        repairs.add(
            "branches",
            what + "; the files in its camp stay as they are",
        );
        all.push(SetBack { id, to });
    }
    Ok(all)
}

/// Moves them forward again where a fetch has brought the lost commits back.
pub(super) fn catch_up(project: &Project, all: &[SetBack], repairs: &mut Repairs) -> Result<()> {
    for &SetBack { id, to } in all {
        let Some(_lock) = Lock::try_acquire(&project.paths.task_lock(id))? else {
            continue;
        };
        let branch = Branch::of_mission(id);
        if project.repo.tip(&branch)? == to
            && let Some(newest) = newest_whole_commit(project, id)?
            && Some(newest) != to
        {
            move_branch(project, id, Some(newest))?;
            repairs.add(
                "branches",
                format!("brought {branch} back to {}", newest.short()),
            );
        }
    }
    Ok(())
}

fn newest_whole_commit(project: &Project, id: TaskId) -> Result<Option<Sha>> {
    let ledger = project.ledger.read()?;
    let Some(task): Option<Task> = ledger.try_get(id)? else {
        return Ok(None);
    };
    let commits = task.commits().iter().rev().copied();
    for commit in task
        .head()
        .into_iter()
        .chain(commits)
        .chain(task.base_commit)
    {
        if !project.repo.lacks_objects_of(&[commit])? {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// `git gc` follows a camp's index and reflog too, so those forget the lost objects as well.
fn move_branch(project: &Project, id: TaskId, to: Option<Sha>) -> Result<()> {
    point(project, &Branch::of_mission(id).full(), to)?;
    if let Some(camp) = project.pool.leased(id)? {
        project.repo.clear_reflog(&camp.worktree)?;
        camp.rebuild_index()?;
    }
    Ok(())
}

/// With no commit, the ref is deleted. Either way it loses its reflog.
fn point(project: &Project, name: &str, to: Option<Sha>) -> Result<()> {
    let repo = &project.repo;
    // Git refuses to touch a garbled ref.
    if repo.is_ref_garbled(name)? {
        process::remove(&repo.common.join(name))?;
        process::remove(&repo.common.join("logs").join(name))?;
    }
    let name = name.to_owned();
    if let Some(old) = repo.find_ref(&name)? {
        let name = name.clone();
        repo.update_refs(&[RefUpdate::Delete { name, old }])?;
    }
    match to {
        Some(new) => repo.update_refs(&[RefUpdate::Put { name, new }]),
        None => Ok(()),
    }
}
