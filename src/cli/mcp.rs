use std::path::Path;

use anyhow::Result;

use super::context::Context;
use crate::mcp::{self, Leave};

/// Serve the commander's verbs to an agent, over MCP on stdin and stdout
///
/// An agent's client starts this, and `git vx init --agents` registers it. It runs outside the agent's sandbox. So it takes
/// no shell command, waiver or sandbox level from the model, and does not ship, unless --allow says so.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx mcp
  git vx mcp --allow ship,commands")]
pub struct Mcp {
    /// Let the model do this too; repeat for more
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    allow: Vec<Leave>,
}

impl Mcp {
    pub fn run(self, context: &Context) -> Result<()> {
        mcp::serve(Path::new(Context::FOLDER), context.environment, self.allow)
    }
}
