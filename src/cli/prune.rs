use anyhow::Result;

use super::context::Context;
use crate::{api::PruneOptions, view};

/// Remove old logs, old evidence and spare camps
///
/// Removes the transcripts and logs of tasks that were struck longer ago than transcripts.keep, evidence of that age,
/// idle camps beyond the pool's need, and camps that were set aside. Any work in a camp is salvaged first. Nothing of an
/// open task goes, and the ledger is not changed.
///
/// The same happens by itself now and then, except to a lane's artifacts. Salvage goes only with --salvage.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx prune --dry-run
  git vx prune --salvage")]
pub struct Prune {
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Also remove the salvaged work of struck tasks, whatever its age
    #[arg(long)]
    salvage: bool,
}

impl Prune {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = PruneOptions {
            dry_run: self.dry_run,
            salvage: self.salvage,
        };
        context.print_answer(context.commander()?.prune(options)?, view::prune::pruned)
    }
}
