//! The hidden verbs by which git vx starts itself.

use std::ffi::OsString;

use anyhow::Result;

use super::{completions, context::Context, log::Log};
use crate::{
    api::{NOTIFY_VERB, PANE_VERB, UPKEEP_VERB},
    process::RUNNER_VERB,
    task::TaskId,
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Internal {
    #[command(name = RUNNER_VERB, hide = true)]
    Run { id: TaskId },
    #[command(name = PANE_VERB, hide = true)]
    Pane { id: TaskId },
    #[command(name = NOTIFY_VERB, hide = true)]
    Notify { id: TaskId },
    #[command(name = UPKEEP_VERB, hide = true)]
    Upkeep,
    #[command(name = "__complete", hide = true)]
    Complete {
        #[arg(last = true, required = true)]
        words: Vec<OsString>,
    },
}

impl Internal {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Run { id } => context.commander()?.run_task(id),
            Self::Pane { id } => {
                let _tie = context.commander()?.hold_pane_open(id)?;
                Log::following(id).run(context)
            }
            Self::Notify { id } => context.commander()?.notify(id),
            Self::Upkeep => context.commander()?.upkeep(),
            Self::Complete { words } => context
                .ui
                .print_raw(completions::complete(words, context.environment)?.as_bytes()),
        }
    }
}
