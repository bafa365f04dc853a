//! OpenCode.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use super::{
    Access, Signal, Turn,
    driver::{Decode, Driver, Format, option},
    fields::{connected, exit_code, sum, text},
};
use crate::{
    process::{Environment, Invocation, OrTrace},
    task::event::Usage,
};

/// The variable whose JSON overrides OpenCode's files of settings.
const INLINE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

pub struct Opencode;

impl Driver for Opencode {
    fn command(&self, turn: &Turn) -> Invocation {
        let mut command = Invocation::new(turn.soldier.harness.name());
        command.env("OPENCODE_PERMISSION", permissions(turn).to_string());
        if matches!(turn.access, Access::ReadOnly) {
            // The user's settings can name any file of the project as its instructions.
            command.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
        }
        if let Some(settings) = inline_settings(turn) {
            command.env(INLINE_SETTINGS, settings.to_string());
        }
        command.args(["run", "--format", "json"]);
        command.arg(format!("--title={}", turn.title));
        command.arg("--dir").arg(&turn.folder);
        command.args(option("-m", turn.soldier.model.as_ref()));
        command.args(option("--variant", turn.soldier.effort.as_ref()));
        command.args(option("-s", turn.conversation.as_ref()));
        command.args(&turn.soldier.args);
        command
    }

    fn format(&self, _spent_before: Usage) -> Format {
        Format::Events(Box::<Events>::default())
    }

    /// It has free models, and takes keys from its settings and from many variables.
    fn may_need_no_login(&self, _environment: &Environment) -> bool {
        true
    }
}

/// By default OpenCode asks before it uses a path outside the camp, and before it repeats a call,
/// which it takes for a loop. Nobody is there to answer. A real loop is ended by the turn's limits.
fn permissions(turn: &Turn) -> Value {
    let Access::Write { folders, .. } = &turn.access else {
        return json!({"edit": "deny", "bash": "deny", "external_directory": "deny", "doom_loop": "allow"});
    };
    let mut outside = json!({"*": "deny"});
    for folder in folders.iter().chain([&turn.environment.temp_folder()]) {
        outside[format!("{}/*", folder.display())] = "allow".into();
    }
    json!({"external_directory": outside, "doom_loop": "allow"})
}

/// None if the user's own inline settings are not plain JSON, so that they cannot be added to.
fn inline_settings(turn: &Turn) -> Option<Value> {
    let given = turn.environment.text(INLINE_SETTINGS).unwrap_or("{}");
    let mut settings: Map<String, Value> =
        serde_json::from_str(given).or_trace("read OpenCode's inline settings")?;
    // Whatever else it would ask about, such as reading a `.env` file, is refused. With this the
    // model is told so and goes on, where the run would otherwise end.
    let experimental = settings.entry("experimental").or_insert(json!({}));
    experimental
        .as_object_mut()?
        .insert("continue_loop_on_deny".to_owned(), true.into());
    if matches!(turn.access, Access::ReadOnly) {
        // Reading a file starts its language server, which may run the project's plugins or build
        // scripts.
        settings.insert("lsp".to_owned(), false.into());
    }
    Some(settings.into())
}

#[derive(Default)]
struct Events {
    spent: Usage,
    /// A step is one answer of the model, with the tools that it calls.
    is_in_step: bool,
    is_closed: bool,
}

impl Decode for Events {
    fn decode(&mut self, event: &Value) -> Vec<Signal> {
        let part = &event["part"];
        match text(event, "/type").as_str() {
            "step_start" => {
                self.is_in_step = true;
                let mut signals = connected(event, "/sessionID");
                if std::mem::take(&mut self.is_closed) {
                    signals.push(Signal::Resumed);
                }
                signals
            }
            "text" => vec![Signal::Said(text(part, "/text"))],
            "tool_use" => tool_used(part),
            "step_finish" => self.step_finished(part),
            "error" => {
                // A turn that fails at once has no step to name its conversation.
                let mut signals = connected(event, "/sessionID");
                signals.push(Signal::Failed(cause(&event["error"])));
                signals.extend(end_of_limit(event).map(Signal::LimitEnds));
                signals
            }
            _ => Vec::new(),
        }
    }

    fn may_hide_a_command(&self) -> bool {
        self.is_in_step
    }
}

impl Events {
    fn step_finished(&mut self, part: &Value) -> Vec<Signal> {
        self.is_in_step = false;
        let tokens = &part["tokens"];
        self.spent = self.spent.plus(Usage {
            input_tokens: sum(tokens, &["/input", "/cache/read", "/cache/write"]),
            output_tokens: sum(tokens, &["/output", "/reasoning"]),
            cost_usd: part["cost"].as_f64(),
        });
        let mut signals = vec![Signal::Spent(self.spent)];
        if part["reason"] == "stop" {
            self.is_closed = true;
            signals.push(Signal::Closed);
        }
        signals
    }
}

/// A tool is reported once, when it has ended.
fn tool_used(part: &Value) -> Vec<Signal> {
    let tool = text(part, "/tool");
    let state = &part["state"];
    let error = text(state, "/error");
    if error.contains("permission") {
        return vec![Signal::Denied(tool)];
    }
    match tool.as_str() {
        "bash" => {
            let command = text(state, "/input/command");
            let ran = Signal::Ran {
                command: command.clone(),
                exit_code: exit_code(state, "/metadata/exit"),
                output: text(state, "/output") + &error,
            };
            vec![Signal::Began(command), ran]
        }
        "edit" | "write" => vec![Signal::Edited(text(state, "/input/filePath"))],
        _ => vec![Signal::Used(format!("{tool} {}", text(state, "/title")))],
    }
}

/// OpenCode passes on the headers of the provider's last answer.
fn end_of_limit(event: &Value) -> Option<Timestamp> {
    let seconds = text(event, "/error/data/responseHeaders/retry-after");
    let failed_at = Timestamp::from_millisecond(event["timestamp"].as_i64()?).ok()?;
    failed_at
        .checked_add(SignedDuration::from_secs(seconds.parse().ok()?))
        .ok()
}

fn cause(error: &Value) -> String {
    let name = text(error, "/name");
    let message = text(error, "/data/message");
    match error["data"]["statusCode"].as_u64() {
        Some(status) => format!("{name} {status}: {message}"),
        None => format!("{name}: {message}"),
    }
}
