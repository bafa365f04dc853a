use anyhow::Result;

use super::{
    arguments::{Examination, ID},
    context::Context,
};

/// Undo a landing, through the same gates and checks
///
/// It makes a new task, with no soldier, whose one commit takes the work off the base again, and lands that. If it
/// conflicts or a check fails, the new task stays open for you to mend. Tasks that wait for the reverted one are held.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx revert 3f2a")]
pub struct Revert {
    #[arg(value_name = "ID", help = ID)]
    id: String,
    #[command(flatten)]
    examination: Examination,
}

impl Revert {
    pub fn run(self, context: &Context) -> Result<()> {
        let adjustments = self.examination.adjustments();
        context.print_changed(context.commander()?.revert(&self.id, &adjustments)?)
    }
}
