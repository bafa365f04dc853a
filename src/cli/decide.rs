use anyhow::Result;

use super::{
    arguments::{ID_OR_HERE, task_and_text},
    context::Context,
};

/// Answer a blocked task's question, and let it go on
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx decide 7be0 2
  git vx decide 7be0 \"Keep the old name as an alias\"")]
pub struct Decide {
    #[arg(value_name = "ID", help = ID_OR_HERE)]
    id: Option<String>,
    /// Any text, or the number of one of its options
    answer: Option<String>,
}

impl Decide {
    pub fn run(self, context: &Context) -> Result<()> {
        let (name, answer) = task_and_text(context, self.id, self.answer)?;
        context.print_changed(context.commander()?.decide(&name, &answer)?)
    }
}
