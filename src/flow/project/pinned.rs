//! Keeps a commander in a sandbox from getting out of it through the settings.
//!
//! Such an agent can write the checkout, whose uncommitted settings apply, and these hold commands. It
//! cannot commit. So the MCP server notes the files as it finds them, in a variable that its runners
//! inherit, and from then on only those and what the user commits are used.

use std::path::Path;

use anyhow::Result;

use super::Project;
use crate::{
    config::{self, Layer, Profiles, Settings},
    git::Worktree,
    process::{Environment, OrTrace},
    refusal::Code,
    task::Sha,
};

const VARIABLE: &str = "VEXILLUM_PINNED_SETTINGS";

/// What is noted of a file with uncommitted changes.
const EDITED: &str = "edited";
const COMMITTED: &str = "committed";

pub fn pin(project: Option<&Project>, environment: &Environment) -> Environment {
    let marks = project.map(marks_of_checkouts).unwrap_or_default();
    // It must not be empty, which would count as unset.
    environment.with(VARIABLE, format!("[{}]", marks.join(" ")))
}

fn marks_of_checkouts(project: &Project) -> Vec<String> {
    let checkouts = [
        Some(project.repo.here.clone()),
        project.repo.primary_worktree(),
    ];
    let mut marks = Vec::new();
    for checkout in checkouts.iter().flatten() {
        for file in [Settings::FILE, Profiles::FILE] {
            let of_file = marks_of_file(project, checkout, file).or_trace("pin the settings");
            marks.extend(of_file.into_iter().flatten());
        }
    }
    marks
}

fn marks_of_file(project: &Project, checkout: &Worktree, file: &str) -> Result<Vec<String>> {
    let (Some(top), Some(edited)) = (&checkout.path, project.checked_out_layer(checkout, file)?)
    else {
        return Ok(Vec::new());
    };
    let committed = project.layer_at(project.repo.head_in(checkout)?, file)?;
    if text_of(committed.as_ref()) == edited.text {
        return Ok(Vec::new());
    }
    Ok(vec![
        mark(EDITED, top, file, Some(&edited)),
        mark(COMMITTED, top, file, committed.as_ref()),
    ])
}

/// Refuses a checkout's file that the commander's model may have written, or taken back to its
/// committed text. `commit` is the tip of the checkout's branch.
pub(super) fn refuse_if_changed(
    project: &Project,
    (top, file): (&Path, &str),
    found: Option<&Layer>,
    commit: Option<Sha>,
) -> Result<()> {
    let Some(marks) = project.environment().text(VARIABLE) else {
        return Ok(());
    };
    let committed = project.layer_at(commit, file)?;
    let is_edited = found.is_some_and(|it| it.text != text_of(committed.as_ref()));
    let has_changed = if is_edited {
        !marks.contains(&mark(EDITED, top, file, found))
    } else {
        // The user's edits are gone, and no commit has taken them in.
        marks.contains(&mark(COMMITTED, top, file, committed.as_ref()))
    };
    if !has_changed {
        return Ok(());
    }
    Err(Code::Settings
        .because(format!(
            "{}/{file} has been edited since the MCP server started, and a model may have done that",
            config::FOLDER
        ))
        .hint("the user can commit it, undo the edit, or start the server again")
        .into())
}

fn mark(kind: &str, top: &Path, file: &str, layer: Option<&Layer>) -> String {
    let top = top.canonicalize().unwrap_or(top.to_owned());
    Sha::digest(&[kind, &top.to_string_lossy(), file, text_of(layer)]).to_string()
}

fn text_of(layer: Option<&Layer>) -> &str {
    layer.map_or("", |layer| &layer.text)
}
