use anyhow::Result;

use super::{arguments::Mine, context::Context};
use crate::{
    api::{Since, StatusOptions},
    process::{OrTrace, thread},
    view::{graph, inbox, recent},
};

/// Show what needs you, and what is at work
///
/// This is also what `git vx` does with no verb. It uses the network only with --fetch.
#[derive(clap::Args, Default)]
#[command(after_long_help = "\
Examples:
  git vx status
  git vx status --since 12h
  git vx status --forecast
  git vx status --all --json")]
pub struct Status {
    /// Include the tasks that have been struck
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    mine: Mine,
    /// Sum up what has happened since then: a length of time such as 12h, or a date and time
    #[arg(long, value_name = "TIME", conflicts_with_all = ["all", "forecast", "graph"])]
    since: Option<Since>,
    /// Say which missions would land cleanly, and which collide in which files
    #[arg(long)]
    forecast: bool,
    /// Draw which task waits for which
    #[arg(long, conflicts_with = "forecast")]
    graph: bool,
    /// First ask the forge how each pull request stands
    #[arg(long)]
    fetch: bool,
}

impl Status {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = StatusOptions {
            all: self.all,
            whose: self.mine.whose(),
            with_collisions: !context.ui.is_json() && !self.graph && self.since.is_none(),
            since: self.since,
            forecast: self.forecast,
            fetch: self.fetch,
            // The text does not name them.
            with_camps: context.ui.is_json(),
        };
        let listing = context.commander()?.status(&options)?;
        context.print_long(&listing, |listing| {
            if let Some(summary) = &listing.since {
                recent::summary(listing, summary, context.ui.width())
            } else if self.graph && !listing.tasks.is_empty() {
                graph::graph(&listing.tasks, context.ui.width())
            } else {
                inbox::inbox(listing, context.ui.width())
            }
        })?;
        if self.all {
            // Freeing thousands of tasks takes a fifth of the time, and nobody needs to wait for it.
            thread::start(move || drop(listing)).or_trace("free the tasks");
        }
        Ok(())
    }
}
