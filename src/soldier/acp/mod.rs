//! Any agent that speaks version 1 of the Agent Client Protocol, which is JSON-RPC on its stdin and
//! stdout. `client` is our half of the exchange, and `events` reads the agent's.

mod client;
mod events;
mod login;
mod tool_calls;

use serde_json::{Value, json};

use super::{
    Access, Turn,
    driver::{Driver, Format, Session},
};
use crate::{
    process::Invocation,
    rpc,
    task::{Protocol, event::Usage},
};

pub use login::is_logged_in;

const VERSION: u64 = 1;

// The ids of our requests, in the order in which they are sent. A transcript holds only the answers,
// which are told apart by these numbers, so they must not change.
const INITIALIZE: u64 = 1;
const OPEN_SESSION: u64 = 2;
const SET_MODE: u64 = 3;
const SET_MODEL: u64 = 4;
const SET_EFFORT: u64 = 5;
const PROMPT: u64 = 6;

/// The protocol's code for an error that a login would mend.
const LOGIN_REQUIRED: i64 = -32000;

pub struct Acp;

impl Driver for Acp {
    fn command(&self, turn: &Turn) -> Invocation {
        let harness = &turn.soldier.harness;
        let Some(Protocol::Acp(Some(launch))) = harness.protocol() else {
            return super::shell::command(turn);
        };
        let mut command = Invocation::new(harness.name());
        command.arg(launch.argument);
        if let Some(flag) = launch.folder_flag {
            for folder in other_folders(turn) {
                command.arg(flag).arg(folder);
            }
        }
        command.args(&turn.soldier.args);
        command
    }

    fn format(&self, _spent_before: Usage) -> Format {
        Format::Events(Box::<events::Events>::default())
    }

    fn session(&self, turn: &Turn) -> Box<dyn Session> {
        Box::new(client::Client::new(turn))
    }
}

/// Those that its file tools must reach beside the one where it starts.
fn other_folders<'a>(turn: &'a Turn) -> &'a [std::path::PathBuf] {
    match &turn.access {
        Access::Write { folders, .. } => folders,
        Access::ReadOnly => &[],
    }
}

/// We offer no files and no terminal, so the agent uses its own tools, inside our sandbox.
fn initialize() -> Value {
    let params = json!({
        "protocolVersion": VERSION,
        // With this, warnings come apart from what the model says.
        "clientCapabilities": {"session": {"notices": {}}},
        "clientInfo": {"name": "git-vx", "version": env!("CARGO_PKG_VERSION")},
    });
    rpc::request(INITIALIZE, "initialize", params)
}
