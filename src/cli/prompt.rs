use anyhow::Result;

use super::{
    arguments::{ID_OR_HERE, OneTask, task_and_text, text_or_file},
    context::Context,
};
use crate::api::Urgency;

/// Tell a soldier something more
///
/// It starts another turn in the same camp and conversation. If a turn is running, the text waits for the next.
/// A task that has not begun gets it with its brief.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx prompt 3f2a \"Also cover the expired case\"
  git vx prompt 3f2a --now \"Stop: wrong module\"")]
pub struct Prompt {
    #[arg(value_name = "ID", help = ID_OR_HERE)]
    id: Option<String>,
    /// What to say
    text: Option<String>,
    /// Read it from a file; `-` is stdin
    #[arg(long, value_name = "F", conflicts_with = "text")]
    file: Option<std::path::PathBuf>,
    /// Interrupt the running turn, or end the pause
    #[arg(long)]
    now: bool,
}

impl Prompt {
    pub fn run(self, context: &Context) -> Result<()> {
        let (name, text) = match &self.file {
            Some(file) => (
                OneTask::named(self.id).name(context)?,
                text_or_file(None, Some(file))?,
            ),
            None => task_and_text(context, self.id, self.text)?,
        };
        let urgency = if self.now {
            Urgency::Now
        } else {
            Urgency::NextTurn
        };
        context.print_changed(context.commander()?.prompt(&name, &text, urgency)?)
    }
}
