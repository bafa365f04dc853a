//! Runs one turn of a harness and returns how it ended. It knows nothing of the ledger or of
//! landing.
//!
//! Three traits in `driver` divide the work. A `Driver` says what to run. A `Decode` turns the
//! program's events into `Signal`s, and is pure, so that it can also read an old transcript. A
//! `Session` holds what only a running turn does, such as sending messages.
//!
//! An agent that speaks ACP needs only the first of these steps. To add any other harness:
//!
//! 1. Describe it in `task/harness/descriptions.rs`: its name, protocol, models, efforts, login and folders.
//! 2. Write one file here with its `Driver` and `Decode`. `pi.rs` is the shortest example, and
//!    `codex/goal.rs` shows a `Session`.
//! 3. Name the driver in `driver_of`, below.
//!
//! The tests then ask for a stream recorded from the real program, as
//! `tests/transcripts/<name>.jsonl`.

mod acp;
mod claude;
mod codex;
mod driver;
mod fields;
mod live;
pub mod mailbox;
mod opencode;
mod outcome;
pub mod pane;
mod pi;
pub mod probe;
pub mod project_files;
mod provider_error;
mod query;
mod shell;
mod signal;
pub mod transcript;
mod turn;

use std::path::PathBuf;

use crate::{
    process::{Environment, Invocation, Limits},
    task::{ConversationId, Harness, Protocol, Soldier, event::Usage},
    text::Size,
};

pub use codex::{OBJECTIVE_LIMIT, SANDBOX_WORDS, bypass_flag, has_goals};
pub use outcome::{Close, Finished};
pub use signal::Signal;

/// All that a harness is given for one run.
pub struct Turn<'a> {
    pub environment: &'a Environment,
    pub soldier: &'a Soldier,
    /// The command that was given with `--run` or `--acp`.
    pub script: Option<String>,
    pub title: &'a str,
    pub text: String,
    /// Makes a Codex turn a goal, which goes on until Codex calls it complete.
    pub objective: Option<String>,
    /// The conversation to resume.
    pub conversation: Option<ConversationId>,
    /// What that conversation has spent so far. Some harnesses report running totals.
    pub spent: Usage,
    /// Where it starts: its camp, or a folder in that.
    pub folder: PathBuf,
    pub access: Access,
    /// Whether it is given the harness's tools for searching and reading the web.
    pub may_read_web: bool,
    /// The files in which it can leave a pause or a question, in place of a closing line.
    pub closing_files: Vec<PathBuf>,
    pub limits: Limits,
    pub max_tokens: Option<u64>,
    /// Where the transcript goes, without an extension.
    pub transcript: PathBuf,
    /// The most of its output that is stored. All of it is read.
    pub max_size: Size,
}

pub enum Access {
    ReadOnly,
    /// It may write the folder where it starts, and these too.
    Write {
        /// Where reports, pauses and questions go, and its camp if it starts below the top.
        folders: Vec<PathBuf>,
        /// What git writes.
        git: Vec<PathBuf>,
        /// The top of its camp, and that of the repository's main checkout.
        camp: PathBuf,
        checkout: PathBuf,
    },
}

fn driver_of(harness: &Harness) -> &'static dyn driver::Driver {
    match harness.protocol() {
        Some(Protocol::Claude) => &claude::Claude,
        Some(Protocol::Codex) => &codex::Codex,
        Some(Protocol::Opencode) => &opencode::Opencode,
        Some(Protocol::Pi) => &pi::Pi,
        Some(Protocol::Acp(_)) => &acp::Acp,
        // A manual or an unknown harness is never run. Any transcript of one is read as text.
        Some(Protocol::Shell | Protocol::Manual) | None => &shell::Shell,
    }
}

/// An agent's own interface, on a conversation if there is one. Other harnesses get a shell.
pub fn interactive(
    environment: &Environment,
    harness: &Harness,
    conversation: Option<&ConversationId>,
) -> Invocation {
    let Some(agent) = harness.agent().filter(|_| harness.has_own_program()) else {
        return Invocation::new(environment.get("SHELL").unwrap_or("sh".as_ref()));
    };
    let mut command = Invocation::new(harness.name());
    command.args(driver::option(agent.resume_argument, conversation));
    command
}
