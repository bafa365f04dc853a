use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{context::Context, manual};
use crate::{
    api::{self, CommandingAgent, InitOptions},
    view,
};

/// Draft settings and install hooks. No other verb needs this first
///
/// It is safe to repeat, commits nothing, and keeps all that your hooks and settings files hold.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx init --dry-run
  git vx init --agents --show-notes
  git vx init --man")]
pub struct Init {
    /// Also teach coding agents to command: a skill, a block in AGENTS.md, a Stop hook and the MCP server [default: all but hermes]
    #[arg(long, value_name = "AGENT", num_args = 0.., value_delimiter = ',', value_parser = agent_parser())]
    agents: Option<Vec<CommandingAgent>>,
    /// Also make plain `git log` show which task made each commit
    #[arg(long, conflicts_with = "remove")]
    show_notes: bool,
    /// Only install the manual pages, in ../share/man beside this program
    #[arg(long, conflicts_with_all = ["agents", "show_notes"])]
    man: bool,
    /// Take out our hooks, git configuration and agents' files. The ledger and your settings stay
    #[arg(long)]
    remove: bool,
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
}

impl Init {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = InitOptions {
            agents: self.agents,
            show_notes: self.show_notes,
            remove: self.remove,
            dry_run: self.dry_run,
        };
        let initialised = if self.man {
            api::install_manual(&manual::pages(), &options)?
        } else {
            context.commander()?.init(&options)?
        };
        context.print(&initialised, view::setup::initialised)
    }
}

fn agent_parser() -> impl TypedValueParser<Value = CommandingAgent> {
    let names = PossibleValuesParser::new(CommandingAgent::all().map(|agent| agent.name()));
    names.try_map(|name| {
        CommandingAgent::all()
            .find(|agent| agent.name() == name)
            .ok_or("unknown")
    })
}
