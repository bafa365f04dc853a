use anyhow::Result;

use super::{arguments::OneTask, context::Context};

/// Judge a camp as it stands
///
/// The task is done if git shows proof, and otherwise unconfirmed, with exit code 3.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx finish 3f2a")]
pub struct Finish {
    #[command(flatten)]
    task: OneTask,
}

impl Finish {
    pub fn run(self, context: &Context) -> Result<()> {
        context.print_changed(context.commander()?.finish(&self.task.name(context)?)?)
    }
}
