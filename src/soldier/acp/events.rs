//! The agent's half of a turn, as signals.

use serde_json::Value;

use super::{LOGIN_REQUIRED, OPEN_SESSION, PROMPT, tool_calls::ToolCalls};
use crate::{
    rpc::Incoming,
    soldier::{
        Signal,
        driver::Decode,
        fields::{connected, count, sum, text},
        provider_error,
    },
    task::{Cause, event::Usage, marker},
};

/// A message that grows past this is passed on in parts.
const LONGEST_MESSAGE: usize = 1 << 20;

/// Some agents give their provider's error as if the model had said it, and then end the turn as
/// usual. Such a message begins in one of these ways.
const OPENINGS_OF_ERRORS: [&str; 10] = [
    "error:",
    "error code:",
    "api error",
    "api call failed",
    "http 4",
    "http 5",
    "unexpected status",
    "exceeded retry limit",
    "you've hit your",
    "missing environment variable",
];

#[derive(Default)]
pub struct Events {
    /// Until then, whatever comes is the history of a conversation that is being resumed.
    is_open: bool,
    /// What it has said since it last used a tool.
    message: String,
    /// Where the latest piece of that begins.
    last_piece: usize,
    tool_calls: ToolCalls,
    spent: Usage,
}

impl Decode for Events {
    fn decode(&mut self, event: &Value) -> Vec<Signal> {
        match Incoming::parse(event) {
            Some(Incoming::Success {
                id: OPEN_SESSION,
                result,
            }) => {
                self.is_open = true;
                connected(result, "/sessionId")
            }
            Some(Incoming::Success { id: PROMPT, result }) => self.end_of_turn(result),
            Some(Incoming::Failure { error }) => {
                let mut signals = self.end_message();
                signals.extend(failure(error));
                signals
            }
            Some(Incoming::Notification {
                method: "session/update",
                params,
            }) if self.is_open => self.update(&params["update"]),
            Some(Incoming::Request {
                method: "session/request_permission",
                params,
                ..
            }) => {
                // Some agents tell of a call in no other way before it runs.
                let mut signals = self.end_message();
                signals.extend(self.tool_calls.permitted(&params["toolCall"]));
                signals
            }
            _ => Vec::new(),
        }
    }
}

impl Events {
    fn update(&mut self, update: &Value) -> Vec<Signal> {
        match text(update, "/sessionUpdate").as_str() {
            "agent_message_chunk" => self.piece_of_message(update),
            "tool_call" => {
                let mut signals = self.end_message();
                signals.extend(self.tool_calls.update(update));
                signals
            }
            "tool_call_update" => self.tool_calls.update(update),
            "notice" => vec![Signal::Notice(text(update, "/title"))],
            _ => Vec::new(),
        }
    }

    fn piece_of_message(&mut self, update: &Value) -> Vec<Signal> {
        let mut signals = Vec::new();
        if self.message.len() > LONGEST_MESSAGE {
            signals = self.end_message();
        }
        let piece = text(update, "/content/text");
        if !piece.trim().is_empty() {
            self.last_piece = self.message.len();
        }
        self.message += &piece;
        // Qwen Code tells here what each request has used.
        if let Some(usage) = usage_in(&update["_meta"]) {
            self.spent = self.spent.plus(usage);
            signals.push(Signal::Spent(self.spent));
        }
        signals
    }

    fn end_message(&mut self) -> Vec<Signal> {
        self.last_piece = 0;
        vec![Signal::Said(std::mem::take(&mut self.message))]
    }

    fn end_of_turn(&mut self, result: &Value) -> Vec<Signal> {
        let end = match text(result, "/stopReason").as_str() {
            "end_turn" => match self.hidden_failure() {
                Some(error) => Signal::Failed(error),
                None => Signal::Closed,
            },
            reason => Signal::Failed(format!("its turn stopped with the reason `{reason}`")),
        };
        let mut signals = self.end_message();
        signals.extend(usage_in(result).map(Signal::Spent));
        signals.push(end);
        signals
    }

    /// `end_turn` does not show that the model had the last word. If it had not, the work may be half
    /// done, whatever has been committed.
    fn hidden_failure(&self) -> Option<String> {
        let message = self.message.trim();
        if message.is_empty() {
            let why =
                "it ended its turn without a word, as some agents do when their provider fails";
            return Some(why.to_owned());
        }
        if marker::delivered(message, "").is_some() {
            return None;
        }
        let last_piece = self.message[self.last_piece..].trim();
        let is_error = |text: &&str| {
            let lower = text.to_lowercase();
            OPENINGS_OF_ERRORS.iter().any(|it| lower.starts_with(it))
        };
        [last_piece, message]
            .into_iter()
            .find(is_error)
            .map(str::to_owned)
    }
}

/// No version of the protocol promises this, and several agents give it all the same.
fn usage_in(value: &Value) -> Option<Usage> {
    let usage = value.get("usage").filter(|usage| usage.is_object())?;
    let output_tokens = sum(usage, &["/outputTokens", "/thoughtTokens"]);
    // Agents differ in whether their input includes what was cached, but their total does.
    let rest = count(usage, "/totalTokens").saturating_sub(output_tokens);
    Some(Usage {
        input_tokens: rest.max(count(usage, "/inputTokens")),
        output_tokens,
        cost_usd: None,
    })
}

fn failure(error: &Value) -> Vec<Signal> {
    let mut words = text(error, "/message");
    // Its message is often just "Internal error".
    for pointer in ["/data", "/data/details", "/data/message"] {
        let details = text(error, pointer);
        if !details.is_empty() {
            words += &format!(": {details}");
        }
    }
    let cause = match error["code"].as_i64() {
        _ if error["data"]["errorKind"] == "rate_limit" => Some(Cause::Limit),
        Some(LOGIN_REQUIRED) => Some(Cause::Login),
        // Gemini CLI gives the status of its provider's answer.
        _ => provider_error::cause_of_status(count(error, "/code")),
    };
    let mut signals = vec![Signal::Failed(words)];
    signals.extend(cause.map(Signal::Because));
    signals
}
