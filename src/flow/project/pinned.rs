//! Keeps a commander in a sandbox from getting out of it through the settings.
//!
//! Such an agent can write the checkout, whose uncommitted settings apply, and these hold commands. It
//! cannot commit. So the MCP server notes the files as it finds them, in a variable that its runners
//! inherit, and from then on only those and committed ones are used.

use super::Project;
use crate::{
    config::{self, Layer, Profiles, Settings},
    process::{Environment, OrTrace},
    refusal::{Code, Refusal},
    task::Sha,
};

const VARIABLE: &str = "VEXILLUM_PINNED_SETTINGS";

pub fn pin(project: Option<&Project>, environment: &Environment) -> Environment {
    let tops = project
        .into_iter()
        .flat_map(|it| it.repo.here.path.iter().chain(&it.repo.primary));
    let mut digests = Vec::new();
    for top in tops {
        for file in [Settings::FILE, Profiles::FILE] {
            let layer = Layer::read(&top.join(config::FOLDER).join(file));
            digests.extend(
                layer
                    .or_trace("pin the settings")
                    .flatten()
                    .as_ref()
                    .map(digest),
            );
        }
    }
    // It must not be empty, which would count as unset.
    environment.with(VARIABLE, format!("[{}]", digests.join(" ")))
}

/// Whether the file could have been written by the commander's model.
pub(super) fn is_unpinned(environment: &Environment, layer: &Layer) -> bool {
    environment
        .text(VARIABLE)
        .is_some_and(|pinned| !pinned.contains(&digest(layer)))
}

pub(super) fn refuse(layer: &Layer) -> Refusal {
    Code::Settings
        .because(format!(
            "{} has been edited since the MCP server started, and a model may have done that",
            layer.name
        ))
        .hint("the user can commit it, or undo the edit")
}

fn digest(layer: &Layer) -> String {
    Sha::digest(&[&layer.text]).to_string()
}
