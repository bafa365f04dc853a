//! A harness's output as signals, both while it runs and when it is read back.
//!
//! A turn leaves `<name>.in` (its text), `<name>.<harness>` (the stream) and `<name>.err`. A long
//! stream goes on in further files, which `process::capped` writes and reads.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{
    Signal,
    driver::{Decode, Format},
    driver_of,
};
use crate::task::{Harness, event::Usage};

/// A longer line is a command's output, never a closing event. It reaches the transcript, but is
/// not held in memory to be parsed.
const LONGEST_LINE: usize = 1 << 20;

/// Reads a transcript back, from pieces that may be cut anywhere.
pub struct Decoder(Stream);

enum Stream {
    Events(EventStream),
    /// It holds on to a character that is cut in two between pieces.
    Text(encoding_rs::Decoder),
}

impl Decoder {
    pub fn new(harness: &Harness) -> Self {
        Self(match driver_of(harness).format(Usage::default()) {
            Format::Events(decode) => Stream::Events(EventStream::new(decode)),
            Format::Text => Stream::Text(encoding_rs::UTF_8.new_decoder_without_bom_handling()),
        })
    }

    /// Whether the stream is plain text, and not a JSON event on each line.
    pub fn is_text(&self) -> bool {
        matches!(self.0, Stream::Text(_))
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Signal> {
        match &mut self.0 {
            Stream::Events(stream) => {
                let events = stream.feed(bytes);
                events.into_iter().flat_map(|event| event.signals).collect()
            }
            Stream::Text(decoder) => {
                // An invalid byte becomes three, and a character may be left from the last piece.
                let mut text = String::with_capacity(bytes.len() * 3 + 4);
                // With that much room all of it is read, so the result has nothing to tell.
                _ = decoder.decode_to_string(bytes, &mut text, false);
                vec![Signal::Printed(text)]
            }
        }
    }
}

/// Cuts a stream into lines, and decodes each line that is JSON.
pub(super) struct EventStream {
    decode: Box<dyn Decode>,
    /// The line that has not ended yet. None once it is too long to parse.
    line: Option<Vec<u8>>,
    last_said: String,
}

pub(super) struct Event {
    pub json: Value,
    pub signals: Vec<Signal>,
}

impl EventStream {
    pub fn new(decode: Box<dyn Decode>) -> Self {
        Self {
            decode,
            line: Some(Vec::new()),
            last_said: String::new(),
        }
    }

    /// The events whose lines end in `bytes`.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for piece in gix::bstr::ByteSlice::lines_with_terminator(bytes) {
            self.add_to_line(piece);
            if piece.ends_with(b"\n")
                && let Some(json) = self.end_line()
            {
                let signals = self.signals_of(&json);
                events.push(Event { json, signals });
            }
        }
        events
    }

    pub fn may_hide_a_command(&self) -> bool {
        self.decode.may_hide_a_command()
    }

    fn add_to_line(&mut self, piece: &[u8]) {
        match &mut self.line {
            Some(line) if line.len() + piece.len() <= LONGEST_LINE => line.extend_from_slice(piece),
            _ => self.line = None,
        }
    }

    fn end_line(&mut self) -> Option<Value> {
        let line = self.line.replace(Vec::new())?;
        // Harnesses print banners and warnings among their events.
        serde_json::from_str(&String::from_utf8_lossy(&line)).ok()
    }

    fn signals_of(&mut self, event: &Value) -> Vec<Signal> {
        let mut signals = Vec::new();
        for signal in self.decode.decode(event) {
            if let Signal::Said(text) = &signal {
                // A closing event often repeats the last message.
                if text.is_empty() || *text == self.last_said {
                    continue;
                }
                self.last_said.clone_from(text);
            }
            signals.push(signal);
        }
        signals
    }
}

/// The streams in a task's folder of transcripts, oldest first.
pub fn streams(folder: &Path) -> Vec<(PathBuf, Harness)> {
    // A task that has not run on this clone has no folder.
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let mut streams = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if let Some(harness) = writer_of(&path) {
            streams.push((path, harness));
        }
    }
    // Each name starts with the ledger's clock, padded with zeros.
    streams.sort();
    streams
}

fn writer_of(stream: &Path) -> Option<Harness> {
    Harness::known(stream.extension()?.to_str()?)
}

#[cfg(test)]
mod tests;
