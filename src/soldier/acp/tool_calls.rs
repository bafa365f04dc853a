//! Follows an agent's tool calls. Each message about one holds only the fields that have changed.

use std::collections::HashMap;

use serde_json::Value;

use crate::soldier::{
    Signal,
    fields::{exit_code, items, text},
};

/// The protocol has no field for it. These are where agents put it.
const EXIT_CODES: [&str; 3] = [
    "/rawOutput/exitCode",
    "/rawOutput/exit_code",
    "/rawOutput/contents/0/exitCode",
];

/// Those that have not ended, by their ids.
#[derive(Default)]
pub struct ToolCalls(HashMap<String, ToolCall>);

#[derive(Default)]
struct ToolCall {
    kind: String,
    title: String,
    command: String,
    path: String,
    output: String,
    is_announced: bool,
}

impl ToolCalls {
    pub fn update(&mut self, fields: &Value) -> Vec<Signal> {
        let id = text(fields, "/toolCallId");
        let call = self.0.entry(id.clone()).or_default();
        call.take_in(fields);

        let status = text(fields, "/status");
        let has_ended = matches!(status.as_str(), "completed" | "failed");
        let mut signals = Vec::new();
        // While it is pending, its title may be no more than the tool's name.
        if has_ended || status == "in_progress" || !call.command.is_empty() {
            signals.extend(call.announce());
        }
        if has_ended && call.is_command() {
            signals.push(Signal::Ran {
                command: call.command_line(),
                exit_code: EXIT_CODES.iter().find_map(|it| exit_code(fields, it)),
                output: std::mem::take(&mut call.output),
            });
        }
        if has_ended {
            self.0.remove(&id);
        }
        signals
    }

    /// Some agents say no more of a call between asking for it and its end.
    pub fn permitted(&mut self, fields: &Value) -> Vec<Signal> {
        // A request without the kind describes nothing, and an update follows that does.
        if text(fields, "/kind").is_empty() {
            return Vec::new();
        }
        let call = self.0.entry(text(fields, "/toolCallId")).or_default();
        call.take_in(fields);
        Vec::from_iter(call.announce())
    }
}

impl ToolCall {
    fn take_in(&mut self, fields: &Value) {
        let contents = items(fields, "/content").iter();
        let output = contents.map(|item| text(item, "/content/text")).collect();
        let news = [
            (&mut self.kind, text(fields, "/kind")),
            (&mut self.title, text(fields, "/title")),
            (&mut self.command, text(fields, "/rawInput/command")),
            (&mut self.path, text(fields, "/locations/0/path")),
        ];
        for (field, new) in news {
            if !new.is_empty() {
                *field = new;
            }
        }
        if fields["content"].is_array() {
            self.output = output;
        }
    }

    fn is_command(&self) -> bool {
        self.kind == "execute"
    }

    fn command_line(&self) -> String {
        if self.command.is_empty() {
            return self.title.clone();
        }
        self.command.clone()
    }

    /// None if that has been done.
    fn announce(&mut self) -> Option<Signal> {
        if self.is_announced {
            return None;
        }
        self.is_announced = true;
        Some(match self.kind.as_str() {
            _ if self.is_command() => Signal::Began(self.command_line()),
            "edit" | "delete" | "move" if !self.path.is_empty() => {
                Signal::Edited(self.path.clone())
            }
            _ => Signal::Used(self.title.clone()),
        })
    }
}
