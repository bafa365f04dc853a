//! A shell command as the soldier.

use super::{
    Turn,
    driver::{Driver, Format},
};
use crate::{process::Invocation, task::event::Usage};

pub struct Shell;

impl Driver for Shell {
    fn command(&self, turn: &Turn) -> Invocation {
        command(turn)
    }

    fn format(&self, _spent_before: Usage) -> Format {
        Format::Text
    }
}

/// The command that was given with `--run` or `--acp`.
pub fn command(turn: &Turn) -> Invocation {
    let mut command = Invocation::shell(turn.script.as_deref().unwrap_or("false"));
    // The first word after the script is its `$0`, so that a profile's arguments start at `$1`.
    command.arg("sh").args(&turn.soldier.args);
    command
}
