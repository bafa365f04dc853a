//! What Codex's two modes, `exec` and goal, have in common. An item is one entry of Codex's stream
//! of events, such as a command that it ran.

use serde_json::Value;

use crate::{
    soldier::{
        Signal, Turn,
        driver::option,
        fields::{items, text},
    },
    task::event::Usage,
};

/// The effort has no flag. It is given as a setting.
pub fn effort_arguments(turn: &Turn) -> Vec<String> {
    let effort = turn.soldier.effort.as_ref();
    option(
        "-c",
        effort.map(|effort| format!("model_reasoning_effort={effort}")),
    )
}

/// An item's command, without the `/bin/bash -lc '…'` that Codex wraps it in.
pub fn command_of(item: &Value) -> String {
    let wrapped = text(item, "/command");
    match shlex::split(&wrapped).as_deref() {
        Some([_shell, flag, inner]) if flag == "-lc" || flag == "-c" => inner.clone(),
        _ => wrapped,
    }
}

pub fn edits_of(item: &Value) -> Vec<Signal> {
    items(item, "/changes")
        .iter()
        .map(|change| Signal::Edited(text(change, "/path")))
        .collect()
}

/// Codex reports the `total` of the whole conversation, and no cost.
pub fn spent_since(before: Usage, total: Usage) -> Signal {
    Signal::Spent(total.tokens_since(before))
}
