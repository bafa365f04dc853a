use anyhow::Result;

use super::{arguments::OneTask, context::Context};

/// Print the folder of a task's camp, its worktree
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  cd \"$(git vx path 3f2a)\"")]
pub struct Path {
    #[command(flatten)]
    task: OneTask,
}

impl Path {
    pub fn run(self, context: &Context) -> Result<()> {
        let commander = context.commander()?;
        let path = commander.path(&self.task.name(context)?)?;
        if context.ui.is_json() {
            return context
                .ui
                .print_json(&commander.show(&self.task.name(context)?)?, None);
        }
        context
            .ui
            .print_raw(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())
    }
}
