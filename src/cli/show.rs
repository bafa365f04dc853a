use anyhow::Result;

use super::{arguments::OneTask, context::Context};
use crate::view;

/// Show one task in full
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx show 3f2a
  git vx show fix-token-refresh --json")]
pub struct Show {
    #[command(flatten)]
    task: OneTask,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<()> {
        let name = self.task.name(context)?;
        let commander = context.commander()?;
        let view = if context.ui.is_json() {
            commander.show(&name)?
        } else {
            commander.show_with_camp(&name)?
        };
        context.print_long(&view, view::task::show)
    }
}
