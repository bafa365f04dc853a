//! What each harness's file implements.

use serde_json::Value;

use super::{Signal, Turn};
use crate::{
    process::{Environment, Invocation},
    task::event::Usage,
};

/// How to run a harness. It has no state: that is in the `Decode` and `Session` that it makes.
pub trait Driver {
    /// The command for a turn with nobody at the keyboard.
    fn command(&self, turn: &Turn) -> Invocation;

    /// How to read what the command prints. `spent_before` is what earlier turns of the
    /// conversation spent, for a harness that reports running totals.
    fn format(&self, spent_before: Usage) -> Format;

    /// By default the turn's text is the whole of stdin, and nothing more is sent.
    fn session(&self, _turn: &Turn) -> Box<dyn Session> {
        Box::new(OneWay)
    }

    /// For a harness whose models have aliases: the alias in `model`, or None for a full name.
    fn alias_in<'a>(&self, _environment: &Environment, model: &'a str) -> Option<&'a str> {
        Some(model)
    }

    /// Whether it may reach a model although it says that nobody is logged in.
    fn may_need_no_login(&self, _environment: &Environment) -> bool {
        false
    }

    /// The efforts of one model, if the harness can list them. They replace the description's.
    fn efforts_of(&self, _environment: &Environment, _model: &str) -> Option<Vec<String>> {
        None
    }
}

pub enum Format {
    /// One JSON event on each line of stdout.
    Events(Box<dyn Decode>),
    /// Plain text. The end of stdout is the final message, and the exit code tells how it ended.
    Text,
}

/// Translates the events of one stream, in order.
///
/// It does no I/O, so it gives the same signals when a transcript is read back. Harnesses change
/// often, so it must pass over any event or field that it does not know.
pub trait Decode {
    fn decode(&mut self, event: &Value) -> Vec<Signal>;

    /// For a harness that reports a command only once it has ended: whether one may be running now.
    fn may_hide_a_command(&self) -> bool {
        false
    }
}

/// What is done for a harness while it runs, and never when its transcript is read back.
pub trait Session {
    fn start(&mut self) -> Input;

    /// Sees each event with what it was `decoded` to, and may answer it. Returns any signals that
    /// the session has learned of outside the stream.
    fn receive(&mut self, event: &Value, decoded: &[Signal], outbox: &mut Outbox) -> Vec<Signal>;

    /// The message that asks the harness to end its turn at once, if it has one.
    fn cancel(&mut self) -> Option<Value> {
        None
    }
}

/// What a harness reads on stdin.
#[derive(Debug, PartialEq)]
pub enum Input {
    /// The turn's text, and then the end of input.
    TurnText,
    /// JSON messages, one on each line: this one, and then those put in the `Outbox`.
    Messages { first: Value },
}

/// What a session wants sent.
#[derive(Debug, Default, PartialEq)]
pub struct Outbox {
    pub messages: Vec<Value>,
    /// Stdin closes after those messages, which tells the harness to exit.
    pub is_closed: bool,
}

impl Outbox {
    pub fn send(&mut self, message: Value) {
        self.messages.push(message);
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }
}

struct OneWay;

impl Session for OneWay {
    fn start(&mut self) -> Input {
        Input::TurnText
    }

    fn receive(&mut self, _: &Value, _: &[Signal], _: &mut Outbox) -> Vec<Signal> {
        Vec::new()
    }
}

/// The arguments `[flag, value]`, or none if there is no value.
pub fn option(flag: &str, value: Option<impl ToString>) -> Vec<String> {
    match value {
        Some(value) => vec![flag.to_owned(), value.to_string()],
        None => Vec::new(),
    }
}
