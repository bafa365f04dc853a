//! The pipes of a running harness: what goes to its stdin, and what its stdout means.

use std::{
    io::Write,
    process::Stdio,
    sync::mpsc::{self, Sender},
};

use anyhow::Result;
use serde_json::Value;

use super::{
    Signal,
    driver::{Decode, Outbox, Session},
    transcript::EventStream,
};
use crate::process::{End, OrTrace, Tail, thread};

/// Turns the stdout of a running harness into signals.
pub trait Reader {
    fn read(&mut self, stdout: &[u8]) -> Vec<Signal>;

    /// The signals that are known only once the harness has ended.
    fn finish(&mut self, end: End) -> Vec<Signal>;

    /// See `Decode::may_hide_a_command`.
    fn may_hide_a_command(&self) -> bool {
        false
    }

    /// Asks the harness to end its turn. False if it cannot be asked.
    fn cancel(&mut self) -> bool {
        false
    }

    /// Whether the harness has been told to exit.
    fn has_hung_up(&self) -> bool {
        false
    }
}

/// For `Format::Text`.
#[derive(Default)]
pub struct TextReader {
    tail: Tail,
}

impl Reader for TextReader {
    fn read(&mut self, stdout: &[u8]) -> Vec<Signal> {
        self.tail.push(stdout);
        Vec::new()
    }

    fn finish(&mut self, end: End) -> Vec<Signal> {
        let mut signals = vec![Signal::Said(self.tail.text())];
        if end == End::Exited(0) {
            signals.push(Signal::Closed);
        }
        signals
    }
}

/// For `Format::Events`. It shows each event to the session, and sends what the session answers.
pub struct EventReader {
    stream: EventStream,
    session: Box<dyn Session>,
    /// None if the harness is sent no messages, or no more.
    pipe: Option<MessagePipe>,
    has_hung_up: bool,
}

impl EventReader {
    pub fn new(
        decode: Box<dyn Decode>,
        session: Box<dyn Session>,
        pipe: Option<MessagePipe>,
    ) -> Self {
        Self {
            stream: EventStream::new(decode),
            session,
            pipe,
            has_hung_up: false,
        }
    }

    fn deliver(&mut self, outbox: Outbox) {
        if let Some(pipe) = &self.pipe {
            for message in outbox.messages {
                pipe.send(message);
            }
        }
        if outbox.is_closed {
            self.pipe = None;
            self.has_hung_up = true;
        }
    }
}

impl Reader for EventReader {
    fn read(&mut self, stdout: &[u8]) -> Vec<Signal> {
        let mut signals = Vec::new();
        for event in self.stream.feed(stdout) {
            let mut outbox = Outbox::default();
            // What the session has found elsewhere happened before this event was printed.
            let found = self
                .session
                .receive(&event.json, &event.signals, &mut outbox);
            signals.extend(found);
            signals.extend(event.signals);
            self.deliver(outbox);
        }
        signals
    }

    /// The last event may lack its newline.
    fn finish(&mut self, _end: End) -> Vec<Signal> {
        self.read(b"\n")
    }

    fn may_hide_a_command(&self) -> bool {
        self.stream.may_hide_a_command()
    }

    fn cancel(&mut self) -> bool {
        let (Some(pipe), Some(message)) = (&self.pipe, self.session.cancel()) else {
            return false;
        };
        pipe.send(message);
        true
    }

    fn has_hung_up(&self) -> bool {
        self.has_hung_up
    }
}

/// A harness's stdin, which closes when this is dropped and all that was sent has been written.
///
/// A thread does the writing, so that a harness that stops reading cannot stop the runner.
pub struct MessagePipe(Sender<Value>);

impl MessagePipe {
    /// Also returns the end that the harness reads.
    pub fn open() -> Result<(Self, Stdio)> {
        let (reader, mut writer) = std::io::pipe()?;
        let (sender, receiver) = mpsc::channel();
        thread::start(move || {
            for message in receiver {
                // The harness has closed its end. How it exits will say why.
                if writeln!(writer, "{message}").is_err() {
                    break;
                }
            }
        })?;
        Ok((Self(sender), reader.into()))
    }

    pub fn send(&self, message: Value) {
        self.0
            .send(message)
            .or_trace("send a message to the harness");
    }
}
