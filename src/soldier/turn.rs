//! One run of a harness, from its text to its exit.

use std::{fs::File, path::PathBuf, process::Stdio};

use anyhow::Result;

use super::{
    Finished, Signal, Turn,
    driver::{Format, Input},
    driver_of,
    live::{EventReader, MessagePipe, Reader, TextReader},
    outcome::Outcome,
};
use crate::{
    process::{self, Invocation, Job, Observer, Stage, Stream, Tail, capped, control::Control},
    task::event::Reason,
    text::Size,
};

impl Turn<'_> {
    /// The command as a person would type it.
    pub fn command_line(&self) -> String {
        self.command().command_line()
    }

    /// `make_job` gives the harness its folder and environment. `watcher` sees each signal, and
    /// may end the turn by returning a reason and its detail.
    pub fn run(
        &self,
        control: &Control,
        make_job: impl FnOnce(Invocation) -> Result<Job>,
        mut watcher: impl FnMut(&Signal) -> Result<Option<(Reason, String)>>,
    ) -> Result<Finished> {
        let mut job = make_job(self.command())?;
        job.limit(self.limits);

        process::write_atomically(&self.file("in"), &self.text, 0o666)?;
        let (stdin, output) = self.connect()?;
        let mut listener = Listener {
            output,
            watcher: &mut watcher,
            outcome: Outcome::new(self),
            tail: Tail::default(),
        };
        let end = job.supervise(control, stdin, &mut listener)?;
        if let Some(stderr_file) = listener.output.stderr_file.take() {
            stderr_file.join();
        }
        let last_signals = listener.output.reader.finish(end);
        listener.hear(last_signals)?;
        Ok(Finished {
            denial: job.denial_in(&listener.tail.text()),
            ..listener.outcome.finish(end)
        })
    }

    fn command(&self) -> Invocation {
        driver_of(&self.soldier.harness).command(self)
    }

    /// Opens the harness's stdin, and the transcript that its output goes to.
    fn connect(&self) -> Result<(Stdio, Output)> {
        let driver = driver_of(&self.soldier.harness);
        let mut session = driver.session(self);
        let (pipe, stdin) = match session.start() {
            Input::TurnText => (None, File::open(self.file("in"))?.into()),
            Input::Messages { first } => {
                let (pipe, stdin) = MessagePipe::open()?;
                pipe.send(first);
                (Some(pipe), stdin)
            }
        };
        let create = |extension, limit| capped::Writer::create(&self.file(extension), Size(limit));
        let harness = self.soldier.harness.name();
        let limit = self.max_size.0;
        let output = match driver.format(self.spent) {
            Format::Events(decode) => Output {
                stderr_file: Some(create("err", limit / 8)?),
                stdout_file: create(harness, limit - limit / 8)?,
                reader: Box::new(EventReader::new(decode, session, pipe)),
            },
            // Text is kept as a terminal would show it, with its errors in their places.
            Format::Text => Output {
                stderr_file: None,
                stdout_file: create(harness, limit)?,
                reader: Box::<TextReader>::default(),
            },
        };
        Ok((stdin, output))
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.transcript.with_extension(extension)
    }
}

/// Where a harness's output goes.
struct Output {
    stdout_file: capped::Writer,
    /// None if the errors go with the rest.
    stderr_file: Option<capped::Writer>,
    reader: Box<dyn Reader>,
}

type Watcher<'a> = &'a mut dyn FnMut(&Signal) -> Result<Option<(Reason, String)>>;

struct Listener<'a> {
    output: Output,
    watcher: Watcher<'a>,
    outcome: Outcome<'a>,
    /// The end of both streams.
    tail: Tail,
}

impl Observer for Listener<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) -> Result<bool> {
        self.tail.push(bytes);
        match stream {
            Stream::Out => {
                self.output.stdout_file.write(bytes);
                let signals = self.output.reader.read(bytes);
                self.hear(signals)?;
                if self.output.reader.has_hung_up() {
                    self.outcome.expect_exit();
                }
            }
            Stream::Err => {
                match &mut self.output.stderr_file {
                    Some(file) => file.write(bytes),
                    None => self.output.stdout_file.write(bytes),
                }
                self.outcome.add_stderr(bytes);
            }
        }
        Ok(!self.outcome.is_cut_short())
    }

    fn stage(&self) -> Stage {
        match self.outcome.stage() {
            Stage::Working if self.output.reader.may_hide_a_command() => Stage::Waiting,
            stage => stage,
        }
    }

    fn ask_to_end(&mut self) -> bool {
        self.output.reader.cancel()
    }
}

impl Listener<'_> {
    fn hear(&mut self, signals: Vec<Signal>) -> Result<()> {
        for signal in signals {
            if !self.outcome.is_cut_short()
                && let Some((reason, detail)) = (self.watcher)(&signal)?
            {
                self.outcome.cut_short(reason, detail);
            }
            self.outcome.add(signal);
        }
        Ok(())
    }
}
