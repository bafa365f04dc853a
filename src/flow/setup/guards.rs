//! Whether our hooks really guard the soldiers' camps.

use anyhow::Result;

use super::git_hooks::NO_PUSH;
use crate::{
    camp::{Camp, Stage},
    flow::project::Project,
};

/// The camps that should have our hooks now. One that is being made or set up has none.
pub(super) fn guarded_camps(project: &Project) -> Vec<Camp> {
    let mut camps = project.pool.camps();
    camps.retain(|camp| {
        let is_in_preparation = camp.is_new() || camp.record().stage == Stage::SettingUp;
        !camp.is_borrowed() && camp.is_sound() && !is_in_preparation
    });
    camps
}

/// Has git run `pre-push` in the camp, and sees that git vx refuses. Nothing is pushed.
pub(super) fn fire_in(project: &Project, camp: &Camp) -> Result<bool> {
    let refusal = project.camp_hooks().try_pre_push(&camp.path)?;
    Ok(refusal.is_some_and(|said| said.contains(NO_PUSH)))
}
