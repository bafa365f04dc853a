//! Reads a task's transcripts back, and follows them while it runs.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{prospects::Prospects, watcher::Watcher};
use crate::{
    brief::Brief,
    flow::{facts::reconcile, project::Project},
    refusal::{Hint, Refusal},
    soldier::{
        Signal,
        transcript::{self, Decoder},
    },
    task::{Action, Harness, Step, Task, TaskId, WhyNot},
};

pub enum LogEntry<'a> {
    /// A turn or a review begins.
    Turn {
        name: &'a str,
        harness: &'a Harness,
        /// What was new in the text that it was given.
        told: Option<&'a str>,
    },
    Raw(&'a [u8]),
    Signal(Signal),
    /// All that there is so far has been given.
    Idle,
}

pub type LogSink<'a> = &'a mut dyn FnMut(LogEntry) -> Result<()>;

#[derive(Clone, Copy, Default)]
pub struct LogOptions {
    /// Give the harness's own bytes, and do not decode them.
    pub raw: bool,
    /// Go on until the task's runner has ended.
    pub follow: bool,
}

/// Reads one task's transcripts, each time from where it last stopped.
pub struct LogReader {
    folder: PathBuf,
    is_raw: bool,
    /// How many of the transcripts have been opened.
    opened: usize,
    current: Option<(File, Decoder)>,
}

impl LogReader {
    pub fn new(project: &Project, id: TaskId) -> Self {
        Self {
            folder: project.paths.transcripts(id),
            is_raw: false,
            opened: 0,
            current: None,
        }
    }

    pub fn read_on(&mut self, sink: LogSink) -> Result<()> {
        // They are listed first. A transcript that has a successor by then is complete.
        let later = transcript::streams(&self.folder)
            .into_iter()
            .skip(self.opened);
        self.read_current(sink)?;
        for (path, harness) in later {
            announce(&path, &harness, sink)?;
            self.current = Some((File::open(&path)?, Decoder::new(&harness)));
            self.opened += 1;
            self.read_current(sink)?;
        }
        sink(LogEntry::Idle)
    }

    fn read_current(&mut self, sink: LogSink) -> Result<()> {
        let Some((file, decoder)) = &mut self.current else {
            return Ok(());
        };
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = file.read(&mut buffer)?;
            let bytes = &buffer[..length];
            if bytes.is_empty() {
                return Ok(());
            }
            if self.is_raw {
                sink(LogEntry::Raw(bytes))?;
                continue;
            }
            for signal in decoder.feed(bytes) {
                sink(LogEntry::Signal(signal))?;
            }
        }
    }
}

/// A transcript named `00000012-turn-2.claude` is announced as "turn 2". Its text lies beside it.
fn announce(path: &Path, harness: &Harness, sink: LogSink) -> Result<()> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let (_clock, name) = stem.split_once('-').unwrap_or_default();
    let told = std::fs::read_to_string(path.with_extension("in")).unwrap_or_default();
    sink(LogEntry::Turn {
        name: &name.replace('-', " "),
        harness,
        told: Brief::news_in(&told),
    })
}

pub fn read(project: &Project, task: &Task, options: LogOptions, sink: LogSink) -> Result<()> {
    let mut reader = LogReader::new(project, task.id);
    reader.is_raw = options.raw;
    if options.follow {
        follow(project, task.id, &mut reader, sink)?;
    }
    reader.read_on(sink)?;
    if reader.opened == 0 && !task.runs_on(project.me()) {
        let events = Step::shell(format!("git notes --ref=vexillum show {}", task.id));
        return Err(
            Refusal::not_allowed(task, Action::Log, WhyNot::NoTranscript)
                .evidence(&task.detail)
                .hint(Hint::new("its events", events))
                .into(),
        );
    }
    Ok(())
}

fn follow(project: &Project, id: TaskId, reader: &mut LogReader, sink: LogSink) -> Result<()> {
    let mut watcher = Watcher::new(project)?;
    watcher.follow_transcripts(Some(id))?;
    loop {
        let task = reconcile::get(project, id)?;
        reader.read_on(sink)?;
        let is_any_running = if task.queued.is_some() {
            let snapshot = project.ledger.read()?;
            let open = reconcile::update_open(project, snapshot.open_tasks()?)?;
            let prospects = Prospects::new(project, &snapshot, &open, &[task]);
            watcher.follow_runners(prospects.tasks_to_follow())?
        } else {
            watcher.follow_runners([&task])?
        };
        if !is_any_running {
            return Ok(());
        }
        watcher.sleep(None);
    }
}
