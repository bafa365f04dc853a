use std::time::Duration;

use anyhow::Result;

use super::{
    arguments::{ID, Mine},
    context::Context,
};
use crate::{
    api::WaitFor,
    task::{Limit, Sha},
    view::{Tone, inbox},
};

/// Wait for tasks, or for anything that needs you
///
/// With ids, returns when all have settled or one is blocked: exit 0 if all are done, 3 if one ended badly, 4 if one is
/// blocked. With none, returns the tasks that need you as soon as there is one, with a cursor, and exits 0. Either way it
/// exits 1 rather than hang when nothing is running, and 124 when the time runs out.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx wait 3f2a 7be0 --timeout 30m
  git vx wait --json --since \"$cursor\"")]
pub struct Wait {
    #[arg(value_name = "ID", help = ID, conflicts_with = "mine")]
    ids: Vec<String>,
    /// Give up after this long, such as 90s or 2h; a bare number is seconds
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    timeout: Option<Limit>,
    /// Leave out what an earlier wait, which gave this cursor, has already returned
    #[arg(long, value_name = "CURSOR", conflicts_with = "ids")]
    since: Option<Sha>,
    #[command(flatten)]
    mine: Mine,
}

impl Wait {
    pub fn run(self, context: &Context) -> Result<()> {
        let what = if self.ids.is_empty() {
            WaitFor::News(self.since, self.mine.whose())
        } else {
            WaitFor::Tasks(&self.ids)
        };
        let answer = context.commander()?.wait(&what, self.timeout)?;
        context.print_answer(answer, |awaited| {
            let mut page = inbox::news(&awaited.tasks, context.ui.width());
            let has_news = self.ids.is_empty() && !awaited.tasks.is_empty();
            if has_news && let Some(cursor) = awaited.cursor {
                page.line(Tone::Faint, format!("cursor: {cursor}"));
            }
            page
        })
    }
}

/// Like any other length of time, except that a bare number is seconds, as it is for `timeout` and
/// `sleep`, and that it may be zero, to look once.
fn timeout(text: &str) -> Result<Limit, String> {
    if let Ok(seconds) = text.trim_end_matches('s').parse()
        && let Ok(time) = Duration::try_from_secs_f64(seconds)
    {
        return Ok(Limit(time));
    }
    text.parse()
}
