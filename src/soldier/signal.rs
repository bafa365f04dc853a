//! The one vocabulary into which every harness's events are translated.

use jiff::Timestamp;

use crate::task::{Cause, ConversationId, event::Usage};

#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    /// It named the conversation that a later turn can resume.
    Connected(ConversationId),
    /// A whole message from the model, and not from a subagent. The last one is the final message.
    Said(String),
    /// Part of a shell soldier's output.
    Printed(String),
    /// It started this command.
    Began(String),
    Ran {
        command: String,
        exit_code: Option<i32>,
        output: String,
    },
    /// The sandbox kept a command from writing somewhere.
    Refused { command: String, output: String },
    /// It changed this file with a tool of its own.
    Edited(String),
    /// It used some other tool.
    Used(String),
    /// It was not allowed to use this tool.
    Denied(String),
    /// It asked, in the middle of a turn, for a permission or an answer.
    Asked(String),
    /// All that this turn has spent so far.
    Spent(Usage),
    /// Trouble that does not end the turn, such as a retry.
    Notice(String),
    /// The harness's clean closing event.
    Closed,
    /// The main agent is at work, even if it had closed. A subagent never causes this.
    Resumed,
    /// The harness says that the turn failed, and why.
    Failed(String),
    /// What lies behind that failure, where the harness has a field for it.
    Because(Cause),
    /// The usage limit that it has met ends then.
    LimitEnds(Timestamp),
}
