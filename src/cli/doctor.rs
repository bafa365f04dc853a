use anyhow::Result;

use super::context::Context;
use crate::view;

/// Look over git, the harnesses, the settings, the ledger, the hooks and the camps
///
/// Each finding names its fix. Exits 1 if there is a problem.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx doctor
  git vx doctor --repair")]
pub struct Doctor {
    /// First mend the ledger and the camps, and remove idle camps beyond need
    #[arg(long)]
    repair: bool,
}

impl Doctor {
    pub fn run(self, context: &Context) -> Result<()> {
        let commander = context.commander_as_it_is()?;
        let answer = if self.repair {
            commander.repair()?
        } else {
            commander.doctor()?
        };
        context.print_answer(answer, view::setup::diagnoses)
    }
}
