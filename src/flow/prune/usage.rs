//! What takes the space beside the camps, for `doctor`.

use anyhow::Result;

use super::{Asker, local_files};
use crate::{
    camp::Salvage,
    flow::project::Project,
    process,
    soldier::mailbox::Mailbox,
    task::{Age, TaskId},
    text::Size,
};

pub struct DiskUsage {
    pub logs: Size,
    /// The task with the most of those, and how much that is.
    pub largest: Option<(TaskId, Size)>,
    pub evidence: Size,
    pub mailboxes: Size,
    /// Those of a strict sandbox.
    pub caches: Size,
    pub salvaged_files: Size,
    pub salvage_refs: usize,
    /// How much of all that `prune` would remove.
    pub old: Size,
}

pub fn measure(project: &Project, keep: Age) -> Result<DiskUsage> {
    let mut by_task = Vec::new();
    for folder in process::entries(&project.paths.all_transcripts()) {
        if let Some(id) = local_files::task_named_by(&folder) {
            by_task.push((id, process::space_taken(&folder)));
        }
    }
    let mail = Mailbox::all(project.paths.home());
    let old = local_files::old(project, keep, Asker::Person)?;
    Ok(DiskUsage {
        logs: by_task.iter().map(|(_, size)| *size).sum(),
        largest: by_task.into_iter().max_by_key(|(_, size)| *size),
        evidence: process::space_taken(&project.paths.evidence()),
        mailboxes: mail.iter().map(|file| process::space_taken(file)).sum(),
        caches: process::space_taken(&project.paths.all_caches()),
        salvaged_files: process::space_taken(&Salvage::top_folder(&project.repo)),
        salvage_refs: Salvage::all_refs(&project.repo)?.len(),
        old: old.iter().map(|item| item.size).sum(),
    })
}
