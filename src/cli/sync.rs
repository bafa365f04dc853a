use anyhow::Result;

use super::context::Context;
use crate::{api::SyncOptions, task::TaskId, view::results};

/// So many tasks are named for each direction.
const MOST_LISTED: usize = 20;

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
        let commander = context.commander()?;
        let synced = commander.sync(&options)?;
        let first_of = |ids: &[TaskId]| commander.views(&ids[..ids.len().min(MOST_LISTED)]);
        let (came, went) = (first_of(&synced.came)?, first_of(&synced.went)?);
        context.print(&synced, |synced| {
            results::synced(synced, &came.tasks, &went.tasks, context.ui.width())
        })
    }
}
