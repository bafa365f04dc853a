use anyhow::Result;

use super::{
    arguments::{ID_OR_HERE, named_or_here},
    context::Context,
};

/// End running turns, or take tasks out of the queue
///
/// Every process that the turn started gets SIGTERM, then SIGKILL. The task is failed (stopped), and its camp keeps the work.
/// On a shipped task, it ends the following of its pull request.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx stop 3f2a
  git vx stop 7be0 c09d")]
pub struct Stop {
    #[arg(value_name = "ID", help = ID_OR_HERE)]
    ids: Vec<String>,
}

impl Stop {
    pub fn run(self, context: &Context) -> Result<()> {
        match named_or_here(context, &self.ids)?.as_slice() {
            [name] => context.print_changed(context.commander()?.stop(name)?),
            names => context.print_changed_each(context.commander()?.stop_each(names)?),
        }
    }
}
