use anyhow::Result;

use super::{arguments::OneTask, context::Context};
use crate::{api::RedispatchOptions, config::Choice};

/// Start a task over, with a new conversation
///
/// Its work so far is salvaged, and the command that brings it back is printed.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx redispatch 3f2a --profile large
  git vx redispatch 3f2a --harness codex --keep")]
pub struct Redispatch {
    #[command(flatten)]
    task: OneTask,
    /// Hand the work so far to the new soldier
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    choice: Choice,
}

impl Redispatch {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = RedispatchOptions {
            choice: self.choice,
            keep: self.keep,
        };
        let answer = context
            .commander()?
            .redispatch(&self.task.name(context)?, &options)?;
        context.print_unless_refused(answer, |value| context.line(&value.task))
    }
}
