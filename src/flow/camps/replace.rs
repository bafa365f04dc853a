//! What is done about a pooled camp that cannot be made ready.
//!
//! An error does not say whose fault it is. So a new camp is tried. If that works, the old one is
//! bad, and stays set aside as it is. If that fails too, the cause lies elsewhere, as in a hook or a
//! full disk, and the pool is put back as it was.

use anyhow::Result;

use crate::{
    camp::{Camp, Replacement},
    flow::project::Project,
    process::{Lock, OrTrace, TimedOut, control::Stopped},
    refusal::{Hint, Refusal},
    task::{Sha, Step},
};

/// Runs `prepare` in `camp`. If a new camp had to take its place, that is returned, with the lock by
/// which it is borrowed. `commit` is what `prepare` checks out.
pub(super) fn if_it_fails(
    project: &Project,
    camp: &Camp,
    commit: Sha,
    prepare: impl Fn(&Camp) -> Result<()>,
) -> Result<Option<(Camp, Lock)>> {
    let is_new = camp.is_new();
    let Err(error) = prepare(camp) else {
        return Ok(None);
    };
    // A hook that hangs would only use up its time limit once more.
    if is_new || error.is::<Stopped>() || error.is::<TimedOut>() {
        return Err(error);
    }
    let cause = Refusal::of(&error);
    let replacement = project.pool.replace(camp, &cause.message, commit);
    let Some(replacement) = replacement.or_trace("take a new camp") else {
        return Err(naming_the_camp(camp, cause).into());
    };
    if let Err(error) = prepare(&replacement.camp) {
        project
            .pool
            .put_back(replacement)
            .or_trace("remove a new camp");
        return Err(error);
    }
    warn_of(project, camp);
    let Replacement { camp, lock, .. } = replacement;
    Ok(Some((camp, lock)))
}

/// For a verb that has waited for a runner, whose own warnings nobody sees.
pub fn warn_of_camps_set_aside(project: &Project) {
    for camp in project.pool.camps_set_aside() {
        warn_of(project, &camp);
    }
}

fn warn_of(project: &Project, camp: &Camp) {
    project.progress.warn(&format!(
        "the camp {} could not be reset, and is set aside with all that is in it: {}",
        camp.path.display(),
        camp.why_set_aside().unwrap_or_default()
    ));
    project
        .progress
        .advise(&Hint::new("salvage and remove it", Step::Prune));
}

fn naming_the_camp(camp: &Camp, cause: Refusal) -> Refusal {
    let hint = Hint::new("no other camp could be made; to clear some", Step::Prune);
    cause
        .evidence([format!("in the camp {}", camp.path.display())])
        .hint(hint)
}
