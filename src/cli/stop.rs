use anyhow::Result;

use super::{arguments::ID, context::Context};

/// End a running turn, or take a task out of the queue
///
/// Every process that the turn started gets SIGTERM, then SIGKILL. The task is failed (stopped), and its camp keeps the work.
/// On a shipped task, it ends the following of its pull request.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx stop 3f2a")]
pub struct Stop {
    #[arg(value_name = "ID", help = ID)]
    id: String,
}

impl Stop {
    pub fn run(self, context: &Context) -> Result<()> {
        context.print_changed(context.commander()?.stop(&self.id)?)
    }
}
