//! Records a task's commits while its turn runs.

use anyhow::{Context, Result};

use super::ownership;
use crate::{
    flow::project::Project,
    hook::trailer,
    task::{Sha, TaskId, event::Committed},
};

/// `head` is the new tip of the task's branch.
pub fn record(project: &Project, id: TaskId, head: Sha) -> Result<()> {
    let commit = project.repo.commit(head)?;
    project.ledger.write(|tx| {
        let task = tx.task(id)?;
        // Listing all commits each time would make a long task's note grow with the square of their
        // number. So the usual commit, one more on top of the last, is recorded alone.
        let last_known = task.head().or(task.base_commit);
        let on_top = commit.parents == last_known.as_slice()
            && commit.message.contains(&trailer::naming(id));
        let mut commits = Vec::new();
        if !on_top {
            let own = ownership::own_commits(&project.repo, task, head, project.base_of(task)?)?;
            commits.extend(own.iter().map(|commit| commit.id));
        }
        let committed = Committed {
            run: task.run_id().context("the task has no turn")?,
            head,
            subject: commit.subject().to_owned(),
            on_top,
            since: None,
            commits,
        };
        tx.append(id, committed)?;
        Ok(())
    })
}
