use anyhow::Result;

use super::{
    arguments::{ID_OR_HERE, named_or_here},
    context::Context,
};
use crate::api::{Place, Urgency, Which};

/// Start pending tasks
///
/// They join the queue, and start as there is room: by their --priority, and then oldest first. A task from another clone runs here only when you start
/// it by its id: read it first, since its commands run with your rights.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx start 3f2a
  git vx start --all")]
pub struct Start {
    #[arg(value_name = "ID", help = ID_OR_HERE)]
    ids: Vec<String>,
    /// Every pending task that was added on this clone
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// Start them although every place is taken
    #[arg(long, conflicts_with = "remote")]
    now: bool,
    /// Offer them to workers instead
    #[arg(long)]
    remote: bool,
}

impl Start {
    pub fn run(self, context: &Context) -> Result<()> {
        let place = if self.remote {
            Place::AnyWorker
        } else {
            Place::Here
        };
        let urgency = if self.now {
            Urgency::Now
        } else {
            Urgency::NextTurn
        };
        let names;
        let which = if self.all {
            Which::AllDue
        } else {
            names = named_or_here(context, &self.ids)?;
            Which::Named(&names)
        };
        context.print_changed_each(context.commander()?.start(which, place, urgency)?)
    }
}
