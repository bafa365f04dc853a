//! An entry of a transcript as scripts read it.

use anyhow::bail;
use serde::{
    Serialize, Serializer,
    ser::{Error, SerializeSeq},
};

use crate::{
    flow::{
        look::log::{self, LogEntry, LogOptions},
        project::Project,
    },
    soldier::Signal,
    task::Task,
};

/// A task's whole log as a list. Each entry is written as it is read, so its length costs no memory.
pub struct LogLines<'a> {
    pub(super) project: &'a Project,
    pub(super) task: Task,
}

impl Serialize for LogLines<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut list = to.serialize_seq(None)?;
        // The writer's own error is kept as it is, so that a closed pipe is still known as one.
        let mut write_error = None;
        let options = LogOptions::default();
        let read = log::read(self.project, &self.task, options, &mut |entry| {
            if let Some(line) = LogLine::of(&entry)
                && let Err(error) = list.serialize_element(&line)
            {
                write_error = Some(error);
                bail!("the log cannot be written");
            }
            Ok(())
        });
        match (write_error, read) {
            (Some(error), _) => Err(error),
            (None, Err(error)) => Err(S::Error::custom(format!("{error:#}"))),
            (None, Ok(())) => list.end(),
        }
    }
}

#[derive(Serialize)]
pub struct LogLine {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub text: String,
    exit_code: Option<i32>,
}

impl LogLine {
    /// None for an entry that says nothing about the work.
    pub fn of(entry: &LogEntry) -> Option<Self> {
        let line = |kind, text: &str, exit_code| {
            Some(Self {
                kind,
                text: text.to_owned(),
                exit_code,
            })
        };
        let signal = match entry {
            LogEntry::Turn { name, .. } => return line("turn", name, None),
            LogEntry::Raw(_) | LogEntry::Idle => return None,
            LogEntry::Signal(signal) => signal,
        };
        match signal {
            Signal::Said(text) => line("said", text, None),
            Signal::Printed(text) => line("printed", text, None),
            Signal::Began(command) => line("command", command, None),
            Signal::Ran {
                output, exit_code, ..
            } => line("output", output, *exit_code),
            Signal::Edited(path) => line("edited", path, None),
            Signal::Used(tool) => line("used", tool, None),
            Signal::Denied(command) | Signal::Refused { command, .. } => {
                line("denied", command, None)
            }
            Signal::Asked(text) => line("asked", text, None),
            Signal::Notice(text) => line("notice", text, None),
            Signal::Failed(text) => line("failed", text, None),
            Signal::Connected(_)
            | Signal::Spent(_)
            | Signal::Closed
            | Signal::Resumed
            | Signal::Because(_)
            | Signal::LimitEnds(_) => None,
        }
    }
}
