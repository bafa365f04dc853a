//! The Stop hook of a commanding agent. When the agent is about to end its turn, this waits for news
//! and hands it over, so that the agent need not poll.

use std::time::Duration;

use anyhow::Result;

use crate::{
    camp::Camp,
    flow::{
        look::wait::{self, ByHand},
        project::Project,
        run::notify,
    },
    process,
    task::{Limit, Sha, Task},
};

/// How long the agent lets the hook run.
pub(super) const TIMEOUT: Duration = Duration::from_secs(3600);
/// The hook gives up a little earlier, so that it is not reported as having failed.
const LONGEST_WAIT: Limit = Limit::minutes(59);

/// The tasks that have come to need the commander since it was last told. If there is none, and any
/// task is running, it waits for one.
pub fn news(project: &Project) -> Result<Vec<Task>> {
    // A soldier reads the same project settings as its commander, and so has this hook too.
    let is_soldier =
        project.environment().has("VEXILLUM_TASK") || Camp::is_camp(&project.repo.here);
    if is_soldier || project.ledger.read()?.tip.is_none() {
        return Ok(Vec::new());
    }
    loop {
        let since = last_told(project);
        let waited = wait::for_news(project, since, Some(LONGEST_WAIT), ByHand::Ignored)?;
        let cursor = match waited.cursor {
            Some(cursor) if !waited.tasks.is_empty() => cursor,
            _ => return Ok(Vec::new()),
        };
        // Two sessions may be waiting. Only the first to get here is given this news.
        let _lock = notify::lock_news(project)?;
        if last_told(project) == since {
            process::write_atomically(
                &project.paths.commander_cursor(),
                cursor.to_string(),
                0o666,
            )?;
            return Ok(waited.tasks);
        }
    }
}

fn last_told(project: &Project) -> Option<Sha> {
    let cursor = std::fs::read_to_string(project.paths.commander_cursor()).ok()?;
    let cursor = cursor.parse().ok()?;
    project.repo.has(cursor).then_some(cursor)
}
