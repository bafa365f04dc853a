use anyhow::Result;

use super::{
    arguments::{ID, named_or_due},
    context::Context,
};

/// Give tasks another turn, saying what their situation calls for
///
/// After a conflict or a red check, the base is merged into the camp and the soldier is given the conflicts or the output.
/// On a shipped task it gets the failing checks and open review comments. With no id, restarts everything that was
/// interrupted, is held or met a limit, and the queue, as after a reboot.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx resume 3f2a
  git vx resume")]
pub struct Resume {
    #[arg(value_name = "ID", help = ID)]
    ids: Vec<String>,
}

impl Resume {
    pub fn run(self, context: &Context) -> Result<()> {
        context.print_changed_each(context.commander()?.resume(named_or_due(&self.ids))?)
    }
}
