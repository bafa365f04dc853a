//! `git vx`: runs coding agents side by side, each in its own worktree, and never takes their word.
//!
//! `docs/architecture.md` explains the layers.

#![deny(unsafe_code)]
#![warn(
    clippy::fn_params_excessive_bools,
    clippy::match_bool,
    clippy::needless_for_each,
    clippy::too_many_lines
)]
#![cfg_attr(
    not(test),
    warn(
        clippy::unwrap_used,
        clippy::expect_used,
        clippy::panic,
        clippy::print_stdout,
        clippy::print_stderr
    )
)]

mod api;
mod board;
mod brief;
mod camp;
mod cli;
mod config;
mod flow;
mod forge;
#[cfg(test)]
mod fuzz;
mod gate;
mod git;
mod hook;
mod ledger;
mod mcp;
#[allow(unsafe_code)]
mod process;
mod refusal;
mod rpc;
mod soldier;
mod task;
mod text;
mod view;

use std::{ffi::OsString, process::ExitCode};

fn main() -> ExitCode {
    let environment = process::Environment::of_this_process();
    if environment.has("VEXILLUM_TRACE") {
        process::trace::turn_on();
    }
    let arguments: Vec<OsString> = std::env::args_os().collect();
    match arguments.get(1).and_then(|verb| verb.to_str()) {
        // All that follows is another program's command line, which the parser must not read.
        Some(process::keeper::VERB) => {
            let ui = view::Ui::new(view::Format::Text, &environment);
            cli::report_outcome(&ui, process::keeper::keep(&arguments[2..]))
        }
        // The hooks that the first release installed still call this.
        Some(hook::camps::POST_COMMIT_VERB) => {
            let arguments = ["git-vx", "hook", "post-commit"].map(OsString::from);
            cli::run(arguments.into(), &environment)
        }
        _ => cli::run(arguments, &environment),
    }
}
