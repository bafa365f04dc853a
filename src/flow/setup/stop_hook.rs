//! The Stop hook of a commanding agent. When the agent is about to end its turn, this waits for news
//! and hands it over, so that the agent need not poll.

use std::time::Duration;

use anyhow::Result;

use crate::{
    camp::Camp,
    flow::{
        look::wait::{self, ByHand},
        project::Project,
        run::{notify, sessions},
    },
    process,
    task::{Limit, Task},
};

/// How long the agent lets the hook run.
pub(super) const TIMEOUT: Duration = Duration::from_secs(3600);
/// The hook gives up a little earlier, so that it is not reported as having failed.
const LONGEST_WAIT: Limit = Limit::minutes(59);

/// The tasks of the conversation `session` that have come to need it since it was last told. If there
/// is none, and any of them is running, it waits for one. A caller that names no conversation is
/// told of all the user's own tasks.
pub fn news(project: &Project, session: Option<&str>) -> Result<Vec<Task>> {
    // A soldier reads the same project settings as its commander, and so has this hook too.
    let is_soldier =
        project.environment().has("VEXILLUM_TASK") || Camp::is_camp(&project.repo.here);
    if is_soldier || project.ledger.read()?.tip.is_none() {
        return Ok(Vec::new());
    }
    let is_wanted = |task: &Task| {
        let is_its_own = match session {
            Some(session) => sessions::has_sent(project, session, task.id),
            None => project.is_mine(task),
        };
        is_its_own && !was_told(project, task)
    };
    loop {
        let mut news = wait::for_news(
            project,
            None,
            Some(&is_wanted),
            Some(LONGEST_WAIT),
            ByHand::Ignored,
        )?
        .tasks;
        if news.is_empty() {
            return Ok(news);
        }
        // Two hooks may be waiting. Only the first to get here is given this news.
        let _lock = notify::lock_news(project)?;
        news.retain(is_wanted);
        for task in &news {
            let file = project.paths.told_to_commander(task.id);
            process::write_atomically(&file, task.news_clock.to_string(), 0o666)?;
        }
        if !news.is_empty() {
            return Ok(news);
        }
    }
}

fn was_told(project: &Project, task: &Task) -> bool {
    let told = || std::fs::read_to_string(project.paths.told_to_commander(task.id));
    task.needs_commander() && told().is_ok_and(|told| told == task.news_clock.to_string())
}
