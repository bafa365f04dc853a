use std::process::Stdio;

use anyhow::Result;

use super::{arguments::OneTask, context::Context};
use crate::view::Format;

/// Run a command in a task's camp, at any time
///
/// It gets the camp's ports in VEXILLUM_PORT, and can run while the soldier works, as a dev server does. It holds nothing up,
/// judges nothing and is not confined. This exits as the command does.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx exec 3f2a -- sh -c 'npm run dev -- --port $VEXILLUM_PORT'
  git vx exec 3f2a")]
pub struct Exec {
    #[command(flatten)]
    task: OneTask,
    /// The command [default: your shell]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Exec {
    pub fn run(self, context: &Context) -> Result<()> {
        // Stdout is the command's, unless a script is to read the task there.
        let stdout = match context.ui.format {
            Format::Text => Stdio::inherit(),
            Format::Json => std::io::stderr().into(),
        };
        let name = self.task.name(context)?;
        let executed = context.commander()?.exec(&name, &self.command, stdout)?;
        context.exit_code.set(executed.more.exit_code);
        if context.ui.is_json() {
            context.ui.print_json(&executed, None)?;
        }
        Ok(())
    }
}
