//! Reads a task's transcripts back, and follows them while it runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{prospects::Prospects, watcher::Watcher};
use crate::{
    brief::Brief,
    flow::{facts::reconcile, project::Project},
    process::{
        self,
        capped::{self, Piece},
    },
    refusal::{Code, Hint, Refusal},
    soldier::{
        Signal,
        transcript::{self, Decoder},
    },
    task::{Action, Harness, Step, Task, TaskId, WhyNot},
    text::{Size, printable},
};

/// How far back a screen's reader goes. Events take far more bytes for each line that is shown.
const LATEST_TEXT: Size = Size::kibibytes(256);
const LATEST_EVENTS: Size = Size::mebibytes(16);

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
    extent: Extent,
    /// How many of the transcripts have been opened.
    opened: usize,
    current: Option<(capped::Reader, Translator)>,
}

/// What a reader gives of a transcript.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Raw,
    Decoded,
    /// Decoded, and never so far behind that catching up would freeze a screen.
    Latest,
}

impl LogReader {
    /// For a screen, which shows only the last lines.
    pub fn of_latest(project: &Project, id: TaskId) -> Self {
        Self::new(project, id, Extent::Latest)
    }

    fn new(project: &Project, id: TaskId, extent: Extent) -> Self {
        Self {
            folder: project.paths.transcripts(id),
            extent,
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
            let translator = Translator {
                decoder: Decoder::new(&harness),
                is_raw: self.extent == Extent::Raw,
                is_within_line: false,
            };
            self.current = Some((capped::Reader::new(&path), translator));
            self.opened += 1;
            self.read_current(sink)?;
        }
        sink(LogEntry::Idle)
    }

    fn read_current(&mut self, sink: LogSink) -> Result<()> {
        let Some((reader, translator)) = &mut self.current else {
            return Ok(());
        };
        if self.extent == Extent::Latest {
            reader.skip_to_last(if translator.decoder.is_text() {
                LATEST_TEXT
            } else {
                LATEST_EVENTS
            });
        }
        reader.read_on(&mut |piece| match piece {
            Piece::Bytes(bytes) => translator.pass_on(bytes, sink),
            Piece::LeftOut(bytes) => translator.tell_of_gap(bytes, sink),
        })
    }
}

/// Turns the pieces of one transcript into entries.
struct Translator {
    decoder: Decoder,
    is_raw: bool,
    is_within_line: bool,
}

impl Translator {
    fn pass_on(&mut self, bytes: &[u8], sink: LogSink) -> Result<()> {
        self.is_within_line = !bytes.ends_with(b"\n");
        if self.is_raw {
            return sink(LogEntry::Raw(bytes));
        }
        for signal in self.decoder.feed(bytes) {
            sink(LogEntry::Signal(signal))?;
        }
        Ok(())
    }

    fn tell_of_gap(&mut self, bytes: u64, sink: LogSink) -> Result<()> {
        if self.is_within_line {
            self.pass_on(b"\n", sink)?;
        }
        let notice = capped::gap_notice(bytes);
        if !self.is_raw {
            return sink(LogEntry::Signal(Signal::Notice(notice)));
        }
        // A stream of JSON stays one, for whatever program reads it.
        let line = if self.decoder.is_text() {
            format!("[{notice}]\n")
        } else {
            format!("{}\n", json!({"type": "notice", "text": notice}))
        };
        self.pass_on(line.as_bytes(), sink)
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
    let extent = if options.raw {
        Extent::Raw
    } else {
        Extent::Decoded
    };
    let mut reader = LogReader::new(project, task.id, extent);
    if options.follow {
        follow(project, task.id, &mut reader, sink)?;
    }
    reader.read_on(sink)?;
    if let Some(end) = &task.transcript_end
        && !project.is_home_of(task)
    {
        return tell_end_from_worker(task, end, options, sink);
    }
    if reader.opened == 0 {
        require_transcript(project, task)?;
    }
    Ok(())
}

fn tell_end_from_worker(task: &Task, end: &str, options: LogOptions, sink: LogSink) -> Result<()> {
    sink(LogEntry::Turn {
        name: &format!("the end of turn {}, from its worker", task.turn),
        harness: &task.order.soldier.harness,
        told: None,
    })?;
    let text = format!("{end}\n");
    if options.raw {
        return sink(LogEntry::Raw(printable(&text).as_bytes()));
    }
    sink(LogEntry::Signal(Signal::Printed(text)))
}

/// Refuses unless the task has a transcript here, or is about to have one.
pub fn require_transcript(project: &Project, task: &Task) -> Result<(), Refusal> {
    let folder = project.paths.transcripts(task.id);
    if task.runs_on(project.me())
        || task.transcript_end.is_some()
        || !transcript::streams(&folder).is_empty()
    {
        return Ok(());
    }
    let events = Step::shell(format!("git notes --ref=vexillum show {}", task.id));
    // Every runner leaves a log of its own, even if no turn began.
    let had_a_runner_here = task.run.is_some() && !task.is_manual() && project.is_home_of(task);
    let refusal = if had_a_runner_here && !task.is_open() && process::entries(&folder).is_empty() {
        Code::NotFound
            .because(format!(
                "the transcripts of {} have been pruned",
                task.id.short()
            ))
            .evidence(["transcripts.keep says how long those of a struck task stay"])
    } else {
        Refusal::not_allowed(task, Action::Log, WhyNot::NoTranscript).evidence(&task.detail)
    };
    Err(refusal.hint(Hint::new("its events", events)))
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
