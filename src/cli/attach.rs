use std::process::Stdio;

use anyhow::Result;

use super::{arguments::OneTask, context::Context};
use crate::view::{Format, Page};

/// Open the harness's own interface on a task's conversation, in its camp
///
/// The camp is judged afterwards. A running task must be stopped first.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx attach 3f2a
  git vx attach 3f2a -- cargo test")]
pub struct Attach {
    #[command(flatten)]
    task: OneTask,
    /// Run this command there instead
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Attach {
    pub fn run(self, context: &Context) -> Result<()> {
        // Stdout is the command's, unless a script is to read the task there.
        let stdout = match context.ui.format {
            Format::Text => Stdio::inherit(),
            Format::Json => std::io::stderr().into(),
        };
        let answer =
            context
                .commander()?
                .attach(&self.task.name(context)?, &self.command, stdout)?;
        context.print_unless_refused(answer, |task| {
            context.ui.tell(&context.line(task));
            Page::default()
        })
    }
}
