//! Whether our hooks really guard the soldiers' camps.

use anyhow::Result;

use super::git_hooks::NO_PUSH;
use crate::{
    camp::{Camp, Lease, Stage},
    flow::project::Project,
};

/// The camps that should have our hooks now. A new one gets them with its first checkout.
pub(super) fn guarded_camps(project: &Project) -> Vec<Camp> {
    let mut camps = project.pool.camps();
    camps.retain(|camp| !camp.is_borrowed() && camp.is_sound() && !camp.is_new());
    // Git in a camp that is lent obeys its soldier, so it is not run from outside the sandbox.
    camps.retain(|camp| !camp.is_lent() && !is_being_prepared(project, camp));
    camps
}

/// Our hooks are lifted while `post-checkout` or the setup runs. The stage alone does not show that,
/// since a runner that is killed leaves it as it was.
fn is_being_prepared(project: &Project, camp: &Camp) -> bool {
    match camp.lease() {
        Lease::Task(task) => camp.record().stage != Stage::Ready && project.is_held(task),
        Lease::Free | Lease::Kept | Lease::SetAside => false,
    }
}

/// Has git run `pre-push` in the camp, and sees that git vx refuses. Nothing is pushed.
pub(super) fn fire_in(project: &Project, camp: &Camp) -> Result<bool> {
    let refusal = project.camp_hooks().try_pre_push(&camp.path)?;
    Ok(refusal.is_some_and(|said| said.contains(NO_PUSH)))
}
