//! `git vx mcp`: the commander's verbs as tools of the Model Context Protocol.
//!
//! This file reads the messages, and `revision` knows the two forms of the protocol. `call` runs one
//! tool on a thread of its own. `tools` describes the tools, `requests` turns each into a request to
//! the `Commander`, and `reply` makes of its answer a text that every client passes on whole.

mod call;
mod leave;
mod reply;
mod requests;
mod revision;
mod tools;

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::Result;
use serde_json::{Value, json};

pub use self::leave::Leave;
use self::{call::Call, revision::Revision, tools::Tool};
use crate::{
    api::{Commander, Unheard},
    process::{self, Environment, OrTrace},
    rpc::{self, Incoming},
};

/// What all calls share.
struct Server {
    folder: PathBuf,
    environment: Environment,
    allowed: Vec<Leave>,
    /// A soldier's agent starts this server too, from the project's own files. It gets no tools.
    is_for_a_soldier: bool,
    output: Mutex<File>,
}

/// Returns when the client has closed its end, and every change that it began is complete.
pub fn serve(folder: &Path, environment: &Environment, allowed: Vec<Leave>) -> Result<()> {
    // No hook or check can then read a request, or print into a reply.
    let (input, output) = process::take_inherited()?;
    let server = Arc::new(Server::new(folder, environment, allowed, output));

    let mut calls: Vec<Call> = Vec::new();
    for line in BufReader::new(input).split(b'\n') {
        let line = line?;
        calls.retain(|call| !call.has_ended());
        if line.trim_ascii().is_empty() {
            continue;
        }
        let Ok(message) = serde_json::from_slice::<Value>(&line) else {
            server.send(&rpc::failure(
                &Value::Null,
                rpc::PARSE_ERROR,
                "that line is not JSON",
            ));
            continue;
        };
        match Incoming::parse(&message) {
            Some(Incoming::Request { id, method, params }) => {
                calls.extend(server.handle(id, method, params));
            }
            Some(Incoming::Notification {
                method: "notifications/cancelled",
                params,
            }) => {
                for call in calls.iter().filter(|call| call.id == params["requestId"]) {
                    call.cancel();
                }
            }
            Some(_) => {}
            None => {
                let why = "that is not one JSON-RPC message";
                server.send(&rpc::failure(&message["id"], rpc::INVALID_REQUEST, why));
            }
        }
    }
    call::finish_all(calls);
    Ok(())
}

impl Server {
    fn new(folder: &Path, environment: &Environment, allowed: Vec<Leave>, output: File) -> Self {
        // Outside a repository it still serves, and each call then says what is wrong.
        let commander = Commander::open_as_it_is(folder, environment, Box::new(Unheard));
        let commander = commander.or_trace("open the repository");
        let is_in_a_camp = commander
            .as_ref()
            .is_some_and(|it| it.task_here().is_some());

        // The model may be able to write the settings, which hold commands and the sandbox's level.
        let may_edit_settings = [Leave::Commands, Leave::Waivers, Leave::Sandbox]
            .iter()
            .all(|it| allowed.contains(it));
        let mut environment = environment.clone();
        if !may_edit_settings {
            environment = Commander::pin_settings(commander.as_ref(), &environment);
        }
        Self {
            folder: folder.to_owned(),
            is_for_a_soldier: is_in_a_camp || environment.has("VEXILLUM_TASK"),
            environment,
            allowed,
            output: Mutex::new(output),
        }
    }

    /// Answers at once, or returns the call that will.
    fn handle(self: &Arc<Self>, id: &Value, method: &str, params: &Value) -> Option<Call> {
        let revision = match Revision::of(id, params) {
            Ok(revision) => revision,
            Err(failure) => {
                self.send(&failure);
                return None;
            }
        };
        let answer = match method {
            "initialize" => rpc::success(id, revision::greeting(params, self.instructions())),
            "server/discover" if revision == Revision::Stateless => {
                revision.list(id, revision::discovery(self.instructions()))
            }
            "ping" => revision.result(id, json!({})),
            "tools/list" => {
                let tools: Vec<Value> = self.tools().map(|it| it.describe(&self.allowed)).collect();
                revision.list(id, json!({"tools": tools}))
            }
            "tools/call" => match self.start_call(id, params, revision) {
                Ok(call) => return Some(call),
                Err(failure) => failure,
            },
            _ => rpc::decline(id, "Method not found"),
        };
        self.send(&answer);
        None
    }

    fn start_call(
        self: &Arc<Self>,
        id: &Value,
        params: &Value,
        revision: Revision,
    ) -> Result<Call, Value> {
        // A tool that is not allowed is still known here, so that the model is told why not.
        let tool = Tool::ALL
            .into_iter()
            .find(|tool| params["name"] == tool.name());
        let Some(tool) = tool.filter(|_| !self.is_for_a_soldier) else {
            let why = format!("there is no tool {}", params["name"]);
            return Err(rpc::failure(id, rpc::INVALID_PARAMS, &why));
        };
        Call::start(self.clone(), id, tool, params, revision)
            .map_err(|error| revision.result(id, reply::Reply::of_error(&error).into_result(&[])))
    }

    fn tools(&self) -> impl Iterator<Item = Tool> {
        let is_offered = |tool: &Tool| {
            !self.is_for_a_soldier
                && tool
                    .needs()
                    .is_none_or(|leave| self.allowed.contains(&leave))
        };
        Tool::ALL.into_iter().filter(is_offered)
    }

    fn instructions(&self) -> &'static str {
        if self.is_for_a_soldier {
            return "You are working on a task of git vx, so this server has no tools for you.";
        }
        tools::INSTRUCTIONS
    }

    fn send(&self, message: &Value) {
        if let Ok(mut output) = self.output.lock() {
            // The client has gone, and so its end of stdin is about to close.
            output
                .write_all(format!("{message}\n").as_bytes())
                .or_trace("write to the client");
        }
    }
}
