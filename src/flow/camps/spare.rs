//! The camps that nothing needs, and their removal.

use anyhow::Result;

use super::{provision, scripts};
use crate::{
    camp::{Camp, Lease, Purpose, Salvage},
    config::Settings,
    flow::project::Project,
    process::control::Control,
};

/// The camps that are set aside, and the idle ones beyond one for each place in the queue, one for
/// checks and one for reviews.
pub fn camps(project: &Project, settings: &Settings) -> Vec<Camp> {
    let needed = |purpose| match purpose {
        Purpose::Soldiers => settings.soldiers.max_parallel,
        Purpose::Checks | Purpose::Reviews => 1,
    };
    let mut staying = Vec::new();
    let mut spare = Vec::new();
    for camp in project.pool.camps() {
        let purpose = camp.purpose;
        let is_needed = staying.iter().filter(|it| **it == purpose).count() < needed(purpose);
        match camp.lease() {
            Lease::Free if is_needed => staying.push(purpose),
            Lease::Free | Lease::SetAside if !project.pool.is_in_use(&camp) => spare.push(camp),
            _ => {}
        }
    }
    spare
}

/// Runs any teardown that the camp owes, salvages what is in it, and removes it. None if it stays,
/// because it has been taken meanwhile, somebody works in it, or it holds a repository.
pub fn remove(project: &Project, settings: &Settings, camp: &Camp) -> Result<Option<Salvage>> {
    let Some(unused) = project.pool.take_unused(camp)? else {
        return Ok(None);
    };
    let camp = &unused.camp;
    project.end_processes(&project.paths.mark_file(&camp.name))?;
    if camp.has_visitor()? {
        let path = camp.path.display();
        project
            .progress
            .note(&format!("{path} stays, since some process works in it"));
        return Ok(None);
    }
    scripts::tear_down_if_left_owing(project, camp, settings, &Control::default())?;
    let Some(salvage) = camp.salvage_everything()? else {
        provision::tell_of_kept(project, camp);
        return Ok(None);
    };
    provision::tell_of(project, &salvage);
    if let Some(leftovers) = project.pool.remove(unused)? {
        project.progress.warn(&format!(
            "only another user can remove what is left of a camp in {}",
            leftovers.display()
        ));
    }
    Ok(Some(salvage))
}

/// Runs the teardowns that idle camps owe, which would otherwise wait for each camp's next use.
/// Returns those camps.
pub fn run_owed_teardowns(project: &Project, settings: &Settings) -> Result<Vec<Camp>> {
    let mut torn_down = Vec::new();
    for camp in project.pool.camps() {
        if camp.record().owes_teardown
            && let Some(unused) = project.pool.take_unused(&camp)?
        {
            project.end_processes(&project.paths.mark_file(&camp.name))?;
            scripts::tear_down_if_left_owing(project, &unused.camp, settings, &Control::default())?;
            torn_down.push(unused.camp);
        }
    }
    Ok(torn_down)
}
