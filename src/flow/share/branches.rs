//! Which missions' branches go to a remote with the ledger.

use std::collections::HashMap;

use anyhow::Result;

use super::remote::{Remote, Update};
use crate::{
    flow::{facts::ownership, project::Project},
    gate::Gates,
    git::{Push, PushHooks},
    process::OrTrace,
    task::{Branch, Sha, Status, Task, TaskId, event::Gate},
};

/// The branches of the open missions that finished here, where the remote lacks them.
pub(super) fn outgoing(remote: &Remote) -> Result<Vec<Update>> {
    let project = remote.project;
    let theirs: HashMap<String, Sha> = project
        .repo
        .refs_under(&remote.missions())?
        .into_iter()
        .collect();
    let mut updates = Vec::new();
    let mut open = project.ledger.open_tasks()?;
    // A child can go once its parent does.
    open.sort_by_cached_key(|task| project.ancestors_of(task).map_or(0, |below| below.len()));
    for task in open {
        let (Some(head), Some(start)) = (task.head(), task.base_commit) else {
            continue;
        };
        if !is_to_be_shared(project, &task) || !project.repo.has(head) {
            continue;
        }
        let Some(name) = name_to_push_as(remote, &theirs, task.id, head)? else {
            continue;
        };
        match reason_to_withhold(remote, &task, start, head, &updates)? {
            Some(why) => project.progress.warn(&format!(
                "the branch of {} is not pushed: {why}",
                task.id.short()
            )),
            None => updates.push((head, format!("refs/heads/{}{name}", Branch::MISSIONS))),
        }
    }
    Ok(updates)
}

fn is_to_be_shared(project: &Project, task: &Task) -> bool {
    let has_finished_here = task.status != Status::Running && project.is_home_of(task);
    // Once a task is shipped, only what has passed the tribunal is pushed to its branch.
    has_finished_here
        && !task.commits().is_empty()
        && task.landed.is_none()
        && task.pr.is_none()
        && !task.has_outside_owner()
}

/// The last part of the branch's name on the remote. None if the remote has the work already.
///
/// Nothing is forced, so work that no longer descends from what is there goes to a name beside it.
fn name_to_push_as(
    remote: &Remote,
    theirs: &HashMap<String, Sha>,
    id: TaskId,
    head: Sha,
) -> Result<Option<String>> {
    let repo = &remote.project.repo;
    let their_tip = |name: &str| theirs.get(&(remote.missions() + name)).copied();
    let own = id.to_string();
    let Some(tip) = their_tip(&own) else {
        return Ok(Some(own));
    };
    if repo.contains(tip, head)? {
        return Ok(None);
    }
    if repo.contains(head, tip)? {
        return Ok(Some(own));
    }
    let beside = format!("{id}-{}", head.short());
    Ok(their_tip(&beside).is_none().then_some(beside))
}

fn reason_to_withhold(
    remote: &Remote,
    task: &Task,
    start: Sha,
    head: Sha,
    going: &[Update],
) -> Result<Option<String>> {
    let repo = &remote.project.repo;
    let base = remote.project.target_on_remote(task)?;
    if would_publish_foreign(remote, task, &base, head, going)? {
        // The remote may have them by now. If it cannot be asked, they count as private.
        repo.fetch_branch(&remote.name, &base)
            .or_trace("fetch the base");
        if would_publish_foreign(remote, task, &base, head, going)? {
            let name = &remote.name;
            if let Some(parent) = task.order.parent() {
                return Ok(Some(format!(
                    "it would publish commits of {}, or of its base, that {name} does not have",
                    parent.short()
                )));
            }
            let refspec = remote.project.refspec_of_target(task)?;
            return Ok(Some(format!(
                "it would publish commits of {base} that {name} does not have; first: git push {name} {refspec}"
            )));
        }
    }
    let findings = Gates::new(repo, &[], &[])?.arriving(start, head)?;
    let secret = findings
        .iter()
        .find(|finding| finding.gate == Gate::Secrets);
    Ok(secret.map(ToString::to_string))
}

fn would_publish_foreign(
    remote: &Remote,
    task: &Task,
    base: &Branch,
    head: Sha,
    going: &[Update],
) -> Result<bool> {
    let repo = &remote.project.repo;
    let missions = repo.refs_under(&remote.missions())?;
    let mut public: Vec<Sha> = missions.into_iter().map(|(_, tip)| tip).collect();
    public.extend(repo.tracking_tip(&remote.name, base)?);
    public.extend(going.iter().map(|(tip, _)| *tip));
    if remote.is_for_worker {
        public.extend(remote.project.workers_base(base)?);
    }
    Ok(!ownership::foreign_commits(repo, task, head, &public)?.is_empty())
}

/// Returns those that went. One that the remote declines holds up neither the others nor the ledger.
pub(super) fn send(remote: &Remote, branches: &[Update]) -> Result<Vec<Update>> {
    if branches.is_empty() {
        return Ok(Vec::new());
    }
    let project = remote.project;
    let Push::Rejected(why) = project.repo.push(&remote.name, branches, PushHooks::Run)? else {
        return Ok(branches.to_vec());
    };
    if let [(_, name)] = branches {
        project
            .progress
            .warn(&format!("{} declined {name}: {why}", remote.name));
        return Ok(Vec::new());
    }
    let mut sent = Vec::new();
    for one in branches.chunks(1) {
        sent.extend(send(remote, one)?);
    }
    Ok(sent)
}
