//! A goal: Codex takes turn after turn of its own until it calls the objective complete.
//!
//! Under `codex exec`, `/goal` is only text, so a goal is set through `codex app-server`, which
//! speaks JSON-RPC. Three requests are sent, each when the one before is answered: initialize, open
//! a thread, set its goal. Codex then works by itself, and exits when its stdin is closed.

use serde_json::{Value, json};

use super::{
    refusals::Refusals,
    sandbox,
    translate::{command_of, edits_of, effort_arguments, spent_since},
};
use crate::{
    process::{Environment, Invocation},
    rpc::{self, Incoming},
    soldier::{
        Signal, Turn,
        driver::{Decode, Input, Outbox, Session},
        fields::{connected, count, exit_code, text},
        query,
    },
    task::event::Usage,
};

/// In characters. The server refuses more.
pub const OBJECTIVE_LIMIT: usize = 4000;

// The ids of the requests. A transcript holds only the answers, which are told apart by these
// numbers, so they must not change.
const INITIALIZE: u64 = 1;
const OPEN_THREAD: u64 = 2;
const SET_GOAL: u64 = 3;

/// Whether the installed Codex has goals turned on.
pub fn has_goals(environment: &Environment) -> bool {
    let Some(features) = query::ask(environment, "codex", &["features", "list"]) else {
        return false;
    };
    features
        .lines()
        .any(|line| line.starts_with("goals ") && line.trim_end().ends_with("true"))
}

pub fn command(turn: &Turn) -> Invocation {
    let mut command = Invocation::new(turn.soldier.harness.name());
    command.arg("app-server");
    command.args(effort_arguments(turn));
    command.args(super::trust::arguments(turn));
    command.args(&turn.soldier.args);
    command
}

/// Our half of the exchange.
pub struct Client {
    /// The request that opens the thread, until it is sent.
    open_thread: Option<Value>,
    objective: String,
}

impl Client {
    pub fn new(turn: &Turn, objective: &str) -> Self {
        let method = match turn.conversation {
            Some(_) => "thread/resume",
            None => "thread/start",
        };
        let writable = sandbox::writable_folders(&turn.access);
        let params = json!({
            "threadId": turn.conversation,
            "cwd": turn.folder,
            "model": turn.soldier.model,
            "sandbox": sandbox::mode(&turn.access),
            "approvalPolicy": "never",
            "config": {
                "sandbox_workspace_write": {"writable_roots": writable},
                // As under `exec`, to keep the PATH that it is given.
                "allow_login_shell": false,
            },
            "developerInstructions": turn.text,
            // Only the raw items show every command that the sandbox refused.
            "experimentalRawEvents": true,
        });
        Self {
            open_thread: Some(rpc::request(OPEN_THREAD, method, params)),
            objective: objective.to_owned(),
        }
    }

    fn send_next_request(&mut self, answered: u64, result: &Value, outbox: &mut Outbox) {
        match answered {
            INITIALIZE => {
                outbox.send(json!({"method": "initialized"}));
                if let Some(open_thread) = self.open_thread.take() {
                    outbox.send(open_thread);
                }
            }
            OPEN_THREAD => {
                let params = json!({
                    "threadId": text(result, "/thread/id"),
                    "objective": self.objective,
                    "status": "active",
                });
                outbox.send(rpc::request(SET_GOAL, "thread/goal/set", params));
            }
            _ => {}
        }
    }
}

impl Session for Client {
    fn start(&mut self) -> Input {
        let params = json!({
            "clientInfo": {"name": "git-vx", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {"experimentalApi": true},
        });
        Input::Messages {
            first: rpc::request(INITIALIZE, "initialize", params),
        }
    }

    fn receive(&mut self, event: &Value, decoded: &[Signal], outbox: &mut Outbox) -> Vec<Signal> {
        match Incoming::parse(event) {
            Some(Incoming::Success { id, result }) => self.send_next_request(id, result, outbox),
            // Without an answer, Codex would wait for ever.
            Some(Incoming::Request { id, .. }) => {
                outbox.send(rpc::decline(id, "nobody is here to answer"));
            }
            _ => {}
        }
        let is_end = |signal: &Signal| matches!(signal, Signal::Closed | Signal::Failed(_));
        if decoded.iter().any(is_end) {
            outbox.close();
        }
        Vec::new()
    }
}

/// Codex's half of the exchange.
#[derive(Default)]
pub struct Events {
    spent_before: Usage,
    thread: String,
    /// The goal's status, once that is no longer "active".
    ended_as: Option<String>,
    refusals: Refusals,
}

impl Decode for Events {
    fn decode(&mut self, event: &Value) -> Vec<Signal> {
        match Incoming::parse(event) {
            Some(Incoming::Success {
                id: OPEN_THREAD,
                result,
            }) => {
                self.thread = text(result, "/thread/id");
                connected(result, "/thread/id")
            }
            Some(Incoming::Failure { error }) => vec![Signal::Failed(text(error, "/message"))],
            Some(Incoming::Request { method, .. }) => vec![Signal::Asked(method.to_owned())],
            // The agents that Codex starts for itself have other threads, and are not followed.
            Some(Incoming::Notification { method, params })
                if params["threadId"] == self.thread =>
            {
                self.notification(method, params)
            }
            _ => Vec::new(),
        }
    }
}

impl Events {
    pub fn new(spent_before: Usage) -> Self {
        Self {
            spent_before,
            ..Self::default()
        }
    }

    fn notification(&mut self, method: &str, params: &Value) -> Vec<Signal> {
        let item = &params["item"];
        match method {
            "rawResponseItem/completed" => Vec::from_iter(self.refusals.read(item)),
            "item/started" if item["type"] == "commandExecution" => {
                vec![Signal::Began(command_of(item))]
            }
            "item/completed" => item_completed(item),
            "error" => vec![Signal::Notice(text(params, "/error/message"))],
            "thread/tokenUsage/updated" => {
                let total = Usage {
                    input_tokens: count(params, "/tokenUsage/total/inputTokens"),
                    output_tokens: count(params, "/tokenUsage/total/outputTokens"),
                    cost_usd: None,
                };
                vec![spent_since(self.spent_before, total)]
            }
            "thread/goal/updated" => {
                let status = text(params, "/goal/status");
                self.ended_as = if status == "active" {
                    None
                } else {
                    Some(status)
                };
                Vec::new()
            }
            "turn/completed" => Vec::from_iter(self.end_after(&params["turn"])),
            _ => Vec::new(),
        }
    }

    /// How the goal ends with this turn of Codex's. None if Codex will take another.
    fn end_after(&self, turn: &Value) -> Option<Signal> {
        if turn["status"] == "failed" {
            return Some(Signal::Failed(text(turn, "/error/message")));
        }
        let end = match self.ended_as.as_deref()? {
            // Even "complete" is only a clean end. The verdict still needs proof from git.
            "complete" | "blocked" | "paused" => Signal::Closed,
            "usageLimited" => Signal::Failed("the goal met a usage limit".to_owned()),
            status => Signal::Failed(format!("the goal ended as {status}")),
        };
        Some(end)
    }
}

fn item_completed(item: &Value) -> Vec<Signal> {
    match text(item, "/type").as_str() {
        "commandExecution" => vec![Signal::Ran {
            command: command_of(item),
            exit_code: exit_code(item, "/exitCode"),
            output: text(item, "/aggregatedOutput"),
        }],
        "fileChange" => edits_of(item),
        "agentMessage" => vec![Signal::Said(text(item, "/text"))],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests;
