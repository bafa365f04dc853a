//! Tells of uncommitted work that a repeated setup has written over.

use anyhow::Result;

use super::provision;
use crate::{
    brief::news,
    camp::{Backup, Camp},
    flow::project::TaskContext,
    task::{Notice, NoticeKind},
};

/// Gives the commander a notice, and returns what to tell the soldier. None if all of the work in
/// `backup` is still in the camp.
pub(super) fn tell_of(
    context: TaskContext,
    camp: &Camp,
    backup: &Backup,
) -> Result<Option<String>> {
    let TaskContext { project, task, .. } = context;
    let files = camp.overwritten_since(backup);
    if files.is_empty() {
        return Ok(None);
    }
    let mut text = format!(
        "its setup ran again, and overwrote uncommitted changes to {}; they are salvaged",
        Notice::list(&files)
    );
    if let Some(reference) = &backup.salvage.reference {
        text += &format!(" in {reference}");
    }
    project.record(task.id, Notice::new(NoticeKind::Setup, text))?;
    provision::tell_of(project, &backup.salvage);
    Ok(Some(news::setup_has_overwritten(
        &files,
        backup.salvage.reference.as_deref(),
        backup.salvage.folder.as_deref(),
    )))
}
