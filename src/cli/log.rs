use anyhow::Result;

use super::{arguments::OneTask, context::Context};
use crate::{
    api::{LogEntry, LogLine, LogOptions, Versioned},
    task::TaskId,
    view::{self, Format, Output, Page},
};

/// Show what a soldier said and did
///
/// Transcripts stay on the clone where the task ran, but for the last lines of a turn that has failed on a worker. With
/// --json, the task gains a `log` list; with --follow too, each entry is an object on a line of its own.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx log 3f2a -f
  git vx log 3f2a --raw | jq .")]
pub struct Log {
    #[command(flatten)]
    task: OneTask,
    /// Go on until its runner ends
    #[arg(short, long)]
    follow: bool,
    /// The harness's own stream, byte for byte
    #[arg(long, conflicts_with = "json")]
    raw: bool,
}

impl Log {
    pub fn run(self, context: &Context) -> Result<()> {
        let commander = context.commander()?;
        if context.ui.is_json() && !self.follow {
            return context
                .ui
                .print_json(&commander.log(&self.task.name(context)?)?, None);
        }
        let options = LogOptions {
            raw: self.raw,
            follow: self.follow,
        };
        let write = |output: &mut Output| {
            commander.stream_log(&self.task.name(context)?, options, &mut |entry| {
                self.write(output, context.ui.format, &entry)
            })
        };
        // A pager would hold back what is being followed.
        if self.follow {
            context.ui.stream(write)
        } else {
            context.ui.stream_paged(commander, write)
        }
    }

    fn write(&self, output: &mut Output, format: Format, entry: &LogEntry) -> Result<()> {
        match entry {
            LogEntry::Idle => return output.flush(),
            LogEntry::Raw(bytes) => return output.raw(bytes),
            LogEntry::Turn { .. } if self.raw => return Ok(()),
            LogEntry::Turn { .. } | LogEntry::Signal(_) => {}
        }
        if format == Format::Text {
            let mut page = Page::default();
            view::transcript::add(&mut page, entry);
            return output.page(&page);
        }
        match LogLine::of(entry) {
            Some(line) => output.json(&Versioned::new(line)),
            None => Ok(()),
        }
    }

    pub fn following(id: TaskId) -> Self {
        Self {
            task: OneTask::named(Some(id.to_string())),
            follow: true,
            raw: false,
        }
    }
}
