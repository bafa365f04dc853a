//! Pi.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    Access, Signal, Turn,
    driver::{Decode, Driver, Format, option},
    fields::{connected, count, exit_code, items, sum, text},
};
use crate::{process::Invocation, task::event::Usage};

pub struct Pi;

impl Driver for Pi {
    fn command(&self, turn: &Turn) -> Invocation {
        let mut command = Invocation::new(turn.soldier.harness.name());
        command.args(["-p", "--mode", "json"]);
        if matches!(turn.access, Access::ReadOnly) {
            command.args(["--tools", "read,grep,find,ls", "--no-mcp"]);
        }
        command.args(option("--model", turn.soldier.model.as_ref()));
        command.args(option("--thinking", turn.soldier.effort.as_ref()));
        // Unlike `--session-id`, this fails on a lost conversation rather than start an empty one.
        command.args(option("--session", turn.conversation.as_ref()));
        command.args(&turn.soldier.args);
        command
    }

    fn format(&self, _spent_before: Usage) -> Format {
        Format::Events(Box::<Events>::default())
    }
}

#[derive(Default)]
struct Events {
    spent: Usage,
    is_closed: bool,
    /// The commands that have not ended, by the id of their tool call.
    running: HashMap<String, String>,
}

impl Decode for Events {
    fn decode(&mut self, event: &Value) -> Vec<Signal> {
        let message = &event["message"];
        match text(event, "/type").as_str() {
            "session" => connected(event, "/id"),
            "turn_start" if self.is_closed => {
                self.is_closed = false;
                vec![Signal::Resumed]
            }
            "message_end" if message["role"] == "assistant" => self.message(message),
            "tool_execution_start" => vec![self.tool_started(event)],
            "tool_execution_end" if event["toolName"] == "bash" => vec![self.command_ended(event)],
            "auto_retry_start" => vec![Signal::Notice("retrying".to_owned())],
            _ => Vec::new(),
        }
    }
}

impl Events {
    fn message(&mut self, message: &Value) -> Vec<Signal> {
        let usage = &message["usage"];
        self.spent = self.spent.plus(Usage {
            input_tokens: sum(usage, &["/input", "/cacheRead", "/cacheWrite"]),
            output_tokens: count(usage, "/output"),
            cost_usd: usage["cost"]["total"].as_f64(),
        });
        let mut signals = vec![Signal::Said(content(message)), Signal::Spent(self.spent)];
        // Pi exits 0 after an API failure. Only the last message's `stopReason` tells.
        match text(message, "/stopReason").as_str() {
            "toolUse" => {}
            "stop" => {
                self.is_closed = true;
                signals.push(Signal::Closed);
            }
            "error" => signals.push(Signal::Failed(text(message, "/errorMessage"))),
            other => signals.push(Signal::Failed(format!("the model stopped: {other}"))),
        }
        signals
    }

    fn tool_started(&mut self, event: &Value) -> Signal {
        let path = text(event, "/args/path");
        match text(event, "/toolName").as_str() {
            "bash" => {
                let command = text(event, "/args/command");
                self.running
                    .insert(text(event, "/toolCallId"), command.clone());
                Signal::Began(command)
            }
            "edit" | "write" => Signal::Edited(path),
            tool => Signal::Used(format!("{tool} {path}")),
        }
    }

    fn command_ended(&mut self, event: &Value) -> Signal {
        let command = self.running.remove(&text(event, "/toolCallId"));
        Signal::Ran {
            command: command.unwrap_or_default(),
            exit_code: exit_code(event, "/result/structuredContent/exit_code"),
            output: content(&event["result"]),
        }
    }
}

/// The text blocks of a message or of a tool's result, joined.
fn content(value: &Value) -> String {
    items(value, "/content")
        .iter()
        .filter_map(|block| block["text"].as_str())
        .collect()
}
