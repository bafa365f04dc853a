//! Claude Code.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    Access, Signal, Turn,
    driver::{Decode, Driver, Format, option},
    fields::{connected, count, items, sum, text, time},
    provider_error::cause_of_status,
};
use crate::{
    process::{Environment, Invocation},
    task::{Cause, event::Usage},
};

/// These need no permission, so they must be taken away. Work in another worktree would not be on
/// the task's branch, and a wake-up would keep the turn from ending.
const WITHHELD_TOOLS: [&str; 4] = [
    "EnterWorktree",
    "Agent(isolation:worktree)",
    "ScheduleWakeup",
    "CronCreate",
];

pub struct Claude;

impl Driver for Claude {
    fn command(&self, turn: &Turn) -> Invocation {
        let mut command = Invocation::new(turn.soldier.harness.name());
        command.args(["-p", "--output-format", "stream-json", "--verbose"]);
        // Without this it prints nothing while it writes a long answer, which would be silence.
        command.arg("--include-partial-messages");
        match &turn.access {
            Access::ReadOnly => {
                command.args(["--permission-mode", "dontAsk"]);
                command.args(["--tools", "Read,Grep,Glob"]);
                command.args(["--setting-sources", "user", "--strict-mcp-config"]);
                // All worktrees of a repository share one memory, to which the author can write.
                command.env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
            }
            Access::Write { folders, .. } => {
                command.args(["--permission-mode", "acceptEdits"]);
                command.arg("--disallowedTools").args(WITHHELD_TOOLS);
                command.args(["--allowedTools", "Bash"]);
                if turn.may_read_web {
                    command.args(["WebSearch", "WebFetch"]);
                }
                command.arg("--add-dir").args(folders);
            }
        }
        command.args(option("--model", turn.soldier.model.as_ref()));
        command.args(option("--effort", turn.soldier.effort.as_ref()));
        command.args(option("--resume", turn.conversation.as_ref()));
        command.args(&turn.soldier.args);
        command
    }

    fn format(&self, spent_before: Usage) -> Format {
        Format::Events(Box::new(Events {
            spent_before,
            ..Events::default()
        }))
    }

    fn alias_in<'a>(&self, environment: &Environment, model: &'a str) -> Option<&'a str> {
        // On every provider, a full name has `claude` in it or is an Amazon resource name.
        let is_full_name = model.contains("claude") || model.starts_with("arn:");
        // A gateway can serve models of any name.
        if is_full_name || environment.has("ANTHROPIC_BASE_URL") {
            return None;
        }
        // This suffix asks for the longer context window.
        Some(model.trim_end_matches("[1m]"))
    }
}

/// Tokens are reported twice: with each message, and again in the `result` event that follows.
/// The messages' counts let a limit cut a turn short, and each `result` then settles them. One
/// process can give several results.
#[derive(Default)]
struct Events {
    /// A `result` gives the totals of the whole conversation, of which this much is not this turn's.
    spent_before: Usage,
    /// Spent up to the last `result`.
    settled: Usage,
    /// Spent by the messages since then.
    unsettled: Usage,
    /// The ids of those messages.
    counted: HashSet<String>,
    /// Claude has closed cleanly, and has said nothing since. Its subagents may still be at work.
    is_closed: bool,
    /// The commands that have not ended, by the id of their tool call.
    running: HashMap<String, String>,
}

impl Decode for Events {
    fn decode(&mut self, event: &Value) -> Vec<Signal> {
        let mut signals = Vec::new();
        if self.is_closed && is_main_agent_speaking(event) {
            self.is_closed = false;
            signals.push(Signal::Resumed);
        }
        signals.extend(match text(event, "/type").as_str() {
            "system" => system(event),
            "assistant" => self.assistant(event),
            "user" => self.tool_results(&event["message"]),
            "result" => self.result(event),
            "rate_limit_event" => Vec::from_iter(end_of_limit(&event["rate_limit_info"])),
            _ => Vec::new(),
        });
        signals
    }
}

impl Events {
    fn assistant(&mut self, event: &Value) -> Vec<Signal> {
        let message = &event["message"];
        let is_subagent = event["parent_tool_use_id"].is_string();
        // A message comes as one event for each of its blocks, and each repeats its usage.
        if self.counted.insert(text(message, "/id")) {
            self.unsettled = self.unsettled.plus(tokens(&message["usage"]));
        }
        let mut signals = Vec::new();
        for block in items(message, "/content") {
            match text(block, "/type").as_str() {
                // A subagent speaks to Claude, so it neither asks the commander nor delivers.
                "text" if !is_subagent => signals.push(Signal::Said(text(block, "/text"))),
                "tool_use" => signals.push(self.tool_started(block)),
                _ => {}
            }
        }
        signals.push(Signal::Spent(self.settled.plus(self.unsettled)));
        // What a subagent does in the background does not open the turn again.
        if self.is_closed {
            signals.push(Signal::Closed);
        }
        signals
    }

    fn tool_started(&mut self, block: &Value) -> Signal {
        let path = text(block, "/input/file_path");
        match text(block, "/name").as_str() {
            "Bash" => {
                let command = text(block, "/input/command");
                self.running.insert(text(block, "/id"), command.clone());
                Signal::Began(command)
            }
            "Edit" | "Write" => Signal::Edited(path),
            tool => Signal::Used(format!("{tool} {path}")),
        }
    }

    /// The results of tools come back as a message from the user. Only a command's is of interest.
    fn tool_results(&mut self, message: &Value) -> Vec<Signal> {
        let mut signals = Vec::new();
        for block in items(message, "/content") {
            if let Some(id) = block["tool_use_id"].as_str()
                && let Some(command) = self.running.remove(id)
            {
                signals.push(command_ended(command, block));
            }
        }
        signals
    }

    fn result(&mut self, event: &Value) -> Vec<Signal> {
        self.settle(event);
        let spent = Signal::Spent(self.settled);
        // Even an API failure has the `subtype` "success", so only `is_error` is believed.
        self.is_closed = event["is_error"] == false;
        if self.is_closed {
            return vec![spent, Signal::Said(text(event, "/result")), Signal::Closed];
        }
        let error = ["/errors/0", "/result", "/terminal_reason"]
            .into_iter()
            .map(|pointer| text(event, pointer))
            .find(|error| !error.is_empty());
        let mut signals = vec![spent, Signal::Failed(error.unwrap_or_default())];
        signals.extend(cause_of(event).map(Signal::Because));
        signals
    }

    /// Each count can fall short, so the largest is taken. Only the conversation's total has all
    /// that subagents spent, but it may lack an earlier turn that was killed.
    fn settle(&mut self, result: &Value) {
        let before = self.spent_before;
        let by_result = self.settled.plus(tokens(&result["usage"]));
        let by_messages = self.settled.plus(std::mem::take(&mut self.unsettled));
        let by_total = conversation_tokens(result).tokens_since(before);
        self.counted.clear();
        let larger = std::cmp::max_by_key(by_result, by_messages, |usage| usage.tokens());
        self.settled = std::cmp::max_by_key(larger, by_total, |usage| usage.tokens());
        self.settled.cost_usd = result["total_cost_usd"]
            .as_f64()
            .map(|total| (total - before.cost_usd.unwrap_or(0.0)).max(0.0));
    }
}

/// The same event comes as a mere warning, and when paid usage takes over from the subscription.
fn end_of_limit(limit: &Value) -> Option<Signal> {
    if limit["status"] != "rejected" || limit["isUsingOverage"] == true {
        return None;
    }
    time(limit, "/resetsAt").map(Signal::LimitEnds)
}

fn cause_of(result: &Value) -> Option<Cause> {
    match text(result, "/api_error").as_str() {
        "usage_limit_reached" => Some(Cause::Limit),
        "no_credential" => Some(Cause::Login),
        "connection_failed" => Some(Cause::Outage),
        _ => cause_of_status(count(result, "/api_error_status")),
    }
}

/// A message that takes long to write shows first as the start of a stream.
fn is_main_agent_speaking(event: &Value) -> bool {
    let is_message = event["type"] == "assistant" || event["event"]["type"] == "message_start";
    is_message && !event["parent_tool_use_id"].is_string()
}

fn system(event: &Value) -> Vec<Signal> {
    match text(event, "/subtype").as_str() {
        "init" => connected(event, "/session_id"),
        "api_retry" => {
            let error = text(event, "/error");
            vec![Signal::Notice(format!("retrying after {error}"))]
        }
        "permission_denied" => vec![Signal::Denied(text(event, "/tool_name"))],
        _ => Vec::new(),
    }
}

fn command_ended(command: String, result: &Value) -> Signal {
    // The content is either a string or a list of blocks.
    let output = text(result, "/content") + &text(result, "/content/0/text");
    let exit_code = if result["is_error"] == true {
        stated_exit_code(&output)
    } else {
        Some(0)
    };
    Signal::Ran {
        command,
        exit_code,
        output,
    }
}

/// A failed command's exit code has no field. It is given in words, at the start of the output.
fn stated_exit_code(output: &str) -> Option<i32> {
    let rest = output.strip_prefix("Exit code ")?;
    rest.split_whitespace().next()?.parse().ok()
}

fn tokens(usage: &Value) -> Usage {
    let inputs = [
        "/input_tokens",
        "/cache_creation_input_tokens",
        "/cache_read_input_tokens",
    ];
    Usage {
        input_tokens: sum(usage, &inputs),
        output_tokens: count(usage, "/output_tokens"),
        cost_usd: None,
    }
}

/// What all the models of the conversation have used, in all its turns.
fn conversation_tokens(result: &Value) -> Usage {
    let inputs = [
        "/inputTokens",
        "/cacheCreationInputTokens",
        "/cacheReadInputTokens",
    ];
    let mut total = Usage::default();
    for (_model, usage) in result["modelUsage"].as_object().into_iter().flatten() {
        total = total.plus(Usage {
            input_tokens: sum(usage, &inputs),
            output_tokens: count(usage, "/outputTokens"),
            cost_usd: None,
        });
    }
    total
}
