use anyhow::Result;

use super::context::Context;
use crate::{
    api::{Answer, WorkOptions},
    task::Limit,
    view::Page,
};

/// Take tasks that were offered to workers, run them, and push the results
///
/// Whoever can push the ledger to that remote can run commands on this machine. A worker never pushes the base. It
/// needs a git identity, and takes only tasks whose harness is installed and has a login. On SIGTERM it hands its work back.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx work --jobs 2
  git vx work origin --once")]
pub struct Work {
    /// The remote [default: ship.remote]
    remote: Option<String>,
    /// Exit when no task is left to take
    #[arg(long)]
    once: bool,
    /// How many tasks to run at a time
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: std::num::NonZeroUsize,
    /// How long others wait without a sign of life before they take a task over
    #[arg(long, value_name = "TIME", default_value = "10m")]
    lease: Limit,
    /// How often to ask the remote for news
    #[arg(long, value_name = "TIME", default_value = "15s")]
    every: Limit,
}

impl Work {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = WorkOptions {
            remote: self.remote,
            jobs: self.jobs.get(),
            once: self.once,
            lease: self.lease,
            every: self.every,
        };
        let worked = context.commander()?.work(&options)?;
        if worked.tasks.is_empty() && !context.ui.is_json() {
            context.ui.tell(&Page::of("no task was run"));
            return Ok(());
        }
        context.print_changed_each(Answer::of(worked))
    }
}
