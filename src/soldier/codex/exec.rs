//! An ordinary turn, through `codex exec`.

use serde_json::Value;

use super::{
    record::{ReadFrom, Record},
    refusals::Refusals,
    sandbox,
    translate::{command_of, edits_of, effort_arguments, spent_since},
};
use crate::{
    process::Invocation,
    soldier::{
        Access, Signal, Turn,
        driver::{Decode, Input, Outbox, Session, option},
        fields::{connected, count, exit_code, text, time},
    },
    task::event::Usage,
};

pub fn command(turn: &Turn) -> Invocation {
    let mut command = Invocation::new(turn.soldier.harness.name());
    command.args(["exec", "--json", "-s", sandbox::mode(&turn.access)]);
    command.args(["-c", "approval_policy=never"]);
    // A login shell may set a PATH of its own, which has neither git vx nor the camp's programs.
    command.args(["-c", "allow_login_shell=false"]);
    if matches!(turn.access, Access::ReadOnly) {
        // The user's settings can name any file of the project as its instructions.
        command.args(["-c", "project_doc_max_bytes=0"]);
    }
    for folder in sandbox::writable_folders(&turn.access) {
        command.arg("--add-dir").arg(folder);
    }
    command.args(option("-m", turn.soldier.model.as_ref()));
    command.args(effort_arguments(turn));
    command.args(super::trust::arguments(turn));
    command.args(&turn.soldier.args);
    // A resumed run forgets every flag, and takes them only before `resume`.
    command.args(option("resume", turn.conversation.as_ref()));
    // The text comes on stdin.
    command.arg("-");
    command
}

pub struct Events {
    spent_before: Usage,
}

impl Events {
    pub fn new(spent_before: Usage) -> Self {
        Self { spent_before }
    }
}

impl Decode for Events {
    fn decode(&mut self, event: &Value) -> Vec<Signal> {
        let item = &event["item"];
        match text(event, "/type").as_str() {
            "thread.started" => connected(event, "/thread_id"),
            "item.started" if item["type"] == "command_execution" => {
                vec![Signal::Began(command_of(item))]
            }
            "item.completed" => item_completed(item),
            // Runs that succeed have `error` events too.
            "error" => vec![Signal::Notice(text(event, "/message"))],
            "turn.failed" => vec![Signal::Failed(text(event, "/error/message"))],
            "turn.completed" => {
                let total = Usage {
                    input_tokens: count(event, "/usage/input_tokens"),
                    output_tokens: count(event, "/usage/output_tokens"),
                    cost_usd: None,
                };
                vec![spent_since(self.spent_before, total), Signal::Closed]
            }
            _ => Vec::new(),
        }
    }
}

fn item_completed(item: &Value) -> Vec<Signal> {
    match text(item, "/type").as_str() {
        "command_execution" => vec![Signal::Ran {
            command: command_of(item),
            exit_code: exit_code(item, "/exit_code"),
            output: text(item, "/aggregated_output"),
        }],
        "file_change" => edits_of(item),
        "agent_message" => vec![Signal::Said(text(item, "/text"))],
        "mcp_tool_call" => vec![Signal::Used(text(item, "/tool"))],
        _ => Vec::new(),
    }
}

/// The stream of `exec` leaves out some commands that the sandbox refused, and has the end of a
/// usage limit only in words. So at each event, this looks for both in what Codex has added to its
/// own record of the conversation.
pub struct RecordWatch {
    record: Record,
    read_from: ReadFrom,
    refusals: Refusals,
}

impl RecordWatch {
    pub fn new(turn: &Turn) -> Self {
        Self {
            record: Record::new(turn.environment),
            // What was refused in earlier turns is no fault of this one.
            read_from: match turn.conversation {
                Some(_) => ReadFrom::End,
                None => ReadFrom::Start,
            },
            refusals: Refusals::default(),
        }
    }
}

impl Session for RecordWatch {
    fn start(&mut self) -> Input {
        Input::TurnText
    }

    fn receive(&mut self, event: &Value, _: &[Signal], _: &mut Outbox) -> Vec<Signal> {
        if event["type"] == "thread.started" {
            self.record
                .follow(text(event, "/thread_id"), self.read_from);
        }
        let mut signals = Vec::new();
        while let Some(entry) = self.record.next_entry() {
            if let Some(refused) = self.refusals.read(&entry["payload"]) {
                signals.push(refused);
            }
            signals.extend(end_of_limit(&entry["payload"]["rate_limits"]));
        }
        signals
    }
}

/// A plan has a short and a long window, and either may be full.
fn end_of_limit(limits: &Value) -> Option<Signal> {
    let windows = [&limits["primary"], &limits["secondary"]].into_iter();
    let full = windows.filter(|window| window["used_percent"].as_f64() >= Some(100.0));
    let ends = full.filter_map(|window| time(window, "/resets_at"));
    ends.max().map(Signal::LimitEnds)
}
