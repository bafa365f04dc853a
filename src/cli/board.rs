use std::path::Path;

use anyhow::Result;

use super::context::Context;

/// Watch and steer every task on one screen
///
/// Arrows choose a task, and Tab its transcript, diff, checks or details. The keys that apply to it are on the last line,
/// and ? explains them all.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx board")]
pub struct Board {}

impl Board {
    pub fn run(self, context: &Context) -> Result<()> {
        if context.ui.is_json() {
            return super::status::Status::default().run(context);
        }
        let commander = context.commander()?;
        let colors = context.ui.colors(&std::io::stdout());
        crate::board::run(
            commander,
            Path::new(Context::FOLDER),
            context.environment,
            colors,
        )
    }
}
