use anyhow::Result;

use super::{
    arguments::{ID_OR_HERE, named_or_here},
    context::Context,
};
use crate::api::Unlanded;

/// End tasks, and return their camps to the pool
///
/// Refused if a camp holds anything that has not landed or been pushed. Nothing is ever destroyed: with --discard the work
/// is kept under refs/vexillum-local/salvage/, and the command that brings it back is printed.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx strike 3f2a
  git vx strike 7be0 c09d --discard")]
pub struct Strike {
    #[arg(value_name = "ID", help = ID_OR_HERE)]
    ids: Vec<String>,
    /// Give up work that has not landed
    #[arg(long)]
    discard: bool,
}

impl Strike {
    pub fn run(self, context: &Context) -> Result<()> {
        let unlanded = if self.discard {
            Unlanded::Salvage
        } else {
            Unlanded::Refuse
        };
        let names = named_or_here(context, &self.ids)?;
        let answer = context.commander()?.strike(&names, unlanded)?;
        let page = context.lines(&answer.value.tasks, answer.refusal.as_ref());
        context.print_answer(answer, |_| page)
    }
}
