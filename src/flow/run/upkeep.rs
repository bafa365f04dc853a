//! Decides when old logs and spare camps go by themselves, and leaves that to a process of its own.

use std::{fs::File, process::Stdio};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::launch;
use crate::{
    flow::{camps::spare, project::Project},
    process::{self, OrTrace, Streams},
};

/// The hidden verb that does the work.
pub const UPKEEP_VERB: &str = "__prune";

const EVERY: SignedDuration = SignedDuration::from_hours(24);

/// So many spare camps may wait for the next day, since a burst of work may want their warm builds.
const SPARE_CAMPS_THAT_WAIT: usize = 4;

/// Called where tasks may have been struck. That has been done, and must not fail for this.
pub fn start_if_due(project: &Project) {
    try_to_start(project).or_trace("start the upkeep");
}

fn try_to_start(project: &Project) -> Result<()> {
    let file = project.paths.last_upkeep();
    let note_the_time = || process::write_atomically(&file, project.now().to_string(), 0o666);
    let text = std::fs::read_to_string(&file).unwrap_or_default();
    let is_time = match text.parse::<Timestamp>() {
        // A clock that was far ahead must not put it off for good.
        Ok(last) => last.duration_until(project.now()).abs() >= EVERY,
        // The first day begins now.
        Err(_) => {
            note_the_time()?;
            false
        }
    };
    if is_time {
        note_the_time()?;
    } else if !has_many_spare_camps(project)? {
        return Ok(());
    }
    let log = File::options()
        .create(true)
        .append(true)
        .open(project.paths.upkeep_log())?;
    launch::background_job(project, &[UPKEEP_VERB])?.detach(Streams {
        stderr: log.into(),
        ..Streams::all(Stdio::null)
    })
}

fn has_many_spare_camps(project: &Project) -> Result<bool> {
    // This nearly always settles it, without a look at the settings.
    if project.pool.count_unleased() <= SPARE_CAMPS_THAT_WAIT {
        return Ok(false);
    }
    let spare = spare::camps(project, &project.settings_on(None)?);
    Ok(spare.len() > SPARE_CAMPS_THAT_WAIT)
}
