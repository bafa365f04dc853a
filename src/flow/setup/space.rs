//! What `doctor` says of bad and spare camps, and what `doctor --repair` does about those.

use anyhow::Result;

use super::doctor::{Diagnosis, Level};
use crate::{
    camp::{Camp, Lease},
    flow::{camps::spare, project::Project},
    process::{self, OrTrace},
    refusal::Hint,
    task::Step,
};

pub(super) fn findings(project: &Project) -> Vec<Diagnosis> {
    project.pool.camps().iter().filter_map(bad_camp).collect()
}

pub(super) fn has_spare_camps(project: &Project) -> bool {
    let settings = project.settings_on(None);
    let is_idle = |camp: &Camp| camp.lease() == Lease::Free;
    settings.is_ok_and(|settings| spare::camps(project, &settings).iter().any(is_idle))
}

fn bad_camp(camp: &Camp) -> Option<Diagnosis> {
    let path = camp.path.display();
    // An idle camp with a damaged index is replaced when it is next wanted.
    let is_leased = matches!(camp.lease(), Lease::Task(_));
    let (level, text, fix) = if let Some(why) = camp.why_set_aside() {
        let size = process::space_taken(&camp.path);
        let text = format!("{path} ({size}) could not be reset, and is set aside: {why}");
        (
            Level::Note,
            text,
            Hint::new("salvage and remove it", Step::Repair),
        )
    } else if is_leased && camp.is_sound() && camp.has_damaged_index() {
        let text = format!("the index of {path} is damaged");
        (Level::Problem, text, Step::Repair.into())
    } else {
        return None;
    };
    Some(Diagnosis {
        topic: "camps",
        level,
        text,
        fix: Some(fix),
    })
}

/// Removes the camps that are set aside or spare, and runs the teardowns that the other idle ones
/// owe. Returns a line for each thing that it did. A camp that cannot go does not hold up the rest.
pub(super) fn clear_camps(project: &Project) -> Result<Vec<String>> {
    let mut done = Vec::new();
    // With broken settings there is no telling how many are needed, so all are kept.
    let Some(settings) = project.settings_on(None).or_trace("read the settings") else {
        return Ok(done);
    };
    for camp in spare::camps(project, &settings) {
        let path = camp.path.display();
        let line = match camp.why_set_aside() {
            Some(_) => format!("removed {path}, which was set aside"),
            None => format!("removed the idle camp {path}"),
        };
        match spare::remove(project, &settings, &camp) {
            Ok(Some(_)) => done.push(line),
            Ok(None) => {}
            Err(error) => project.progress.warn(&format!("{path}: {error:#}")),
        }
    }
    for camp in spare::run_owed_teardowns(project, &settings)? {
        done.push(format!(
            "ran the teardown that {} owed",
            camp.path.display()
        ));
    }
    Ok(done)
}
