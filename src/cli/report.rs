use anyhow::Result;

use super::{arguments::OneTask, context::Context};
use crate::view::Page;

/// Print a scout's report
///
/// It is kept in the ledger, so it outlives the camp and travels with `git vx sync`.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx report why-is-startup-slow")]
pub struct Report {
    #[command(flatten)]
    task: OneTask,
}

impl Report {
    pub fn run(self, context: &Context) -> Result<()> {
        let answer = context.commander()?.report(&self.task.name(context)?)?;
        context.print_long(&answer, |answer| Page::of(&answer.more.report))
    }
}
