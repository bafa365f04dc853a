use anyhow::Result;

use super::context::Context;
use crate::{api::SyncOptions, view::results};

/// Share the ledger through a remote
///
/// Fetches, merges by union and pushes without force: the ledger, the receipts, and the branches of finished open
/// missions. Prompts and reports are published too, and cannot be taken back.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx sync
  git vx sync upstream --dry-run")]
pub struct Sync {
    /// The remote [default: ship.remote]
    remote: Option<String>,
    /// Fetch, and say what would be published, but push nothing
    #[arg(long)]
    dry_run: bool,
}

impl Sync {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = SyncOptions {
            remote: self.remote,
            dry_run: self.dry_run,
        };
        context.print(&context.commander()?.sync(&options)?, results::synced)
    }
}
