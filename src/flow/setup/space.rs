//! What `doctor` says of disk space and of bad camps, and what `doctor --repair` does about those.

use anyhow::Result;

use super::doctor::{Diagnosis, Level};
use crate::{
    camp::{Camp, Lease},
    flow::{
        camps::spare,
        project::Project,
        prune::usage::{self, DiskUsage},
    },
    process::{self, OrTrace},
    refusal::Hint,
    task::Step,
    text::{Size, count},
};

/// Less than this is not worth a remark.
const WORTH_A_REMARK: Size = Size::mebibytes(1);

pub(super) fn bad_camps(project: &Project) -> Vec<Diagnosis> {
    project.pool.camps().iter().filter_map(bad_camp).collect()
}

pub(super) fn findings(project: &Project) -> Vec<Diagnosis> {
    let mut findings = Vec::new();
    // Broken settings have a finding of their own.
    let settings = project.settings_on(None).unwrap_or_default();
    let measured = usage::measure(project, settings.transcripts.keep);
    if let Some(usage) = measured.or_trace("measure the use of the disk") {
        findings.extend(disk(&usage));
    }
    let log = project.paths.upkeep_log();
    if log.metadata().is_ok_and(|found| found.len() > 0) {
        let advice = "read it, and then delete it";
        findings.push(Diagnosis {
            topic: "disk",
            level: Level::Note,
            text: format!(
                "the upkeep salvaged work or left something undone, and says so in {}",
                log.display()
            ),
            fix: Some(advice.into()),
        });
    }
    findings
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
            Hint::new("salvage and remove it", Step::Prune),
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

fn disk(usage: &DiskUsage) -> Vec<Diagnosis> {
    let finding = |level, text: String, fix: Option<Hint>| Diagnosis {
        topic: "disk",
        level,
        text,
        fix,
    };
    let mut summary = format!("transcripts and logs {}", usage.logs);
    if let Some((id, size)) = usage.largest
        && size >= WORTH_A_REMARK
    {
        summary += &format!(" ({size} of {})", id.short());
    }
    summary += &format!(
        ", evidence {}, reports {}, salvage {} and {}",
        usage.evidence,
        usage.mailboxes,
        usage.salvaged_files,
        count(usage.salvage_refs, "ref")
    );
    if usage.caches >= WORTH_A_REMARK {
        summary += &format!(", the sandbox's caches {}", usage.caches);
    }
    let mut findings = vec![finding(Level::Ok, summary, None)];
    if usage.old >= WORTH_A_REMARK {
        let text = format!("{} of that is older than transcripts.keep", usage.old);
        findings.push(finding(Level::Note, text, Some(Step::Prune.into())));
    }
    findings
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
