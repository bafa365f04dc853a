//! Collects what a tool prints, until the tool has exited, passed a limit or been stopped.
//!
//! It is the tool's exit that counts, and not the end of its output. A hook of git's may have left
//! a process behind that holds the pipes open for hours.
//!
//! Unlike `supervised`, this needs no keeper, and the tool keeps the terminal, on which ssh or gpg
//! may ask for a passphrase.

use std::{
    collections::VecDeque,
    fmt,
    fs::File,
    io::{ErrorKind, Read, Write},
    os::fd::OwnedFd,
    process::{Child, Output, Stdio},
    time::Duration,
};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{
    Job, LONGEST_WAIT, OrTrace, Streams,
    control::{Control, Stopped},
    family::{self, Mark},
    postponed::PostponedSignals,
    timer::{TICK, Timer},
    trace,
};
use crate::task::Limit;

const READ_SIZE: usize = 64 << 10;
/// This many reads take in all that a pipe can hold when the tool exits.
const MOST_READS_AFTER_EXIT: u32 = 32;
/// A hook may print without end, so only this much of the end of stderr is sure to be kept.
const STDERR_KEPT: usize = 1 << 20;
/// Where the system cannot wake us at a child's exit, the first sleep after its last output.
const SHORTEST_SLEEP: Duration = Duration::from_micros(50);

/// The error for a tool that was ended at one of its limits.
#[derive(Debug)]
pub struct TimedOut(String);

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, and was ended", self.0)
    }
}

impl std::error::Error for TimedOut {}

/// A tool that has been started. Dropping it before it has exited ends it, with all that it
/// started.
pub struct Running<'a> {
    job: &'a Job,
    child: Child,
    has_exited: bool,
    /// It becomes readable when the child exits. Only Linux has one.
    exit_notice: Option<OwnedFd>,
    mark: Mark<'a>,
    stdin: Option<File>,
    unsent: VecDeque<u8>,
    /// Whether stdin is to be closed once all has been sent.
    is_input_over: bool,
    stdout: Collected,
    stderr: Collected,
    timer: Timer,
    /// The timer's reading at the last sign of life.
    last_heard: Duration,
}

impl Job {
    /// Runs it to its end, whatever its exit code.
    pub fn output(&self, input: &[u8]) -> Result<Output> {
        self.output_unless_stopped(&Control::default(), input)
    }

    pub fn output_unless_stopped(&self, control: &Control, input: &[u8]) -> Result<Output> {
        let stdin = if input.is_empty() {
            Stdio::null()
        } else {
            Stdio::piped()
        };
        let mut running = Running::start(self, control, stdin)?;
        running.send(input);
        running.finish()
    }

    /// Like `output_unless_stopped`, with `file` as its stdin.
    pub fn output_reading(&self, control: &Control, file: File) -> Result<Output> {
        Running::start(self, control, file.into())?.finish()
    }

    /// For a caller that talks to it while it runs.
    pub fn converse(&self, control: &Control) -> Result<Running<'_>> {
        Running::start(self, control, Stdio::piped())
    }
}

impl<'a> Running<'a> {
    fn start(job: &'a Job, control: &Control, stdin: Stdio) -> Result<Self> {
        let mark = Mark::new(job.mark_file.as_deref())?;
        let mut streams = Streams {
            stdin,
            ..Streams::all(Stdio::piped)
        };
        if let Some(file) = &job.output_file {
            streams.stdout = File::create(file)?.into();
        }
        let mut command = job.own_command(streams);
        command.env(family::MARK, mark.as_str());
        let timer = Timer::start(control.clone());
        let mut child = job.start(command)?;
        let running = Self {
            job,
            has_exited: false,
            exit_notice: exit_notice(&child),
            mark,
            stdin: child.stdin.take().map(|pipe| OwnedFd::from(pipe).into()),
            unsent: VecDeque::new(),
            is_input_over: false,
            stdout: Collected::from(child.stdout.take()),
            stderr: Collected::from(child.stderr.take()),
            timer,
            last_heard: Duration::ZERO,
            child,
        };
        if let Some(stdin) = &running.stdin {
            // The tool may print before it has read everything, and each would wait for the other.
            rustix::io::ioctl_fionbio(stdin, true)?;
        }
        Ok(running)
    }

    pub fn send(&mut self, input: &[u8]) {
        self.unsent.extend(input);
        self.feed();
    }

    /// Waits until it has printed `line` on stdout. False if it exits without.
    pub fn await_line(&mut self, line: &str) -> Result<bool> {
        let has_line = |stdout: &[u8]| {
            let mut lines = stdout.split(|byte| *byte == b'\n');
            lines.any(|printed| printed == line.as_bytes())
        };
        self.run_until(has_line)?;
        Ok(has_line(&self.stdout.bytes))
    }

    /// Closes its stdin, and waits for it to exit.
    pub fn finish(mut self) -> Result<Output> {
        self.is_input_over = true;
        self.run_until(|_| false)?;
        trace::line(format_args!(
            "{:.1?} {:?} {:?}",
            self.timer.elapsed(),
            self.job.program,
            self.job.arguments
        ));
        if self.job.ends_leftovers {
            family::end(self.mark.as_str())?;
        }
        self.mark.forget()?;
        Ok(Output {
            status: self.child.wait()?,
            stdout: std::mem::take(&mut self.stdout.bytes),
            stderr: std::mem::take(&mut self.stderr.bytes),
        })
    }

    /// Returns once its stdout `is_enough`, or it has exited. After an error it has been ended.
    fn run_until(&mut self, is_enough: impl Fn(&[u8]) -> bool) -> Result<()> {
        let signals = PostponedSignals::begin();
        // A tool that begins after a signal is cleaning up, and is left to do that.
        let had_signal = signals.has_one_come();
        let is_signalled = || !had_signal && signals.has_one_come();
        let result = self.exchange_until(is_enough, is_signalled);
        if result.is_err() || is_signalled() {
            self.end();
        }
        result
    }

    fn exchange_until(
        &mut self,
        is_enough: impl Fn(&[u8]) -> bool,
        is_signalled: impl Fn() -> bool,
    ) -> Result<()> {
        let mut buffer = vec![0; READ_SIZE];
        let mut sleep = TICK;
        while !self.has_exited && !is_enough(&self.stdout.bytes) {
            self.feed();
            let has_printed = self.read(sleep, &mut buffer)?;
            self.has_exited = self.child.try_wait()?.is_some();
            if is_signalled() {
                self.timer.stop(Stopped::Lost);
            }
            let ticked = self.timer.tick();
            if has_printed || self.has_shown_life() {
                self.last_heard = self.timer.elapsed();
            }
            if !self.has_exited {
                ticked?;
                self.check_limits()?;
            }
            sleep = if has_printed && self.exit_notice.is_none() {
                SHORTEST_SLEEP
            } else {
                TICK.min(sleep * 2)
            };
        }
        if self.has_exited {
            for _ in 0..MOST_READS_AFTER_EXIT {
                if !self.read(Duration::ZERO, &mut buffer)? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Writes as much of the input as the pipe takes now.
    fn feed(&mut self) {
        while let Some(stdin) = &mut self.stdin
            && !self.unsent.is_empty()
        {
            match stdin.write(self.unsent.as_slices().0) {
                Ok(length) => _ = self.unsent.drain(..length),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // A tool that stops reading says why in its own status.
                Err(_) => self.stdin = None,
            }
        }
        if self.is_input_over {
            self.stdin = None;
        }
    }

    /// Sleeps for at most `time`, until there is something to do. Returns whether there was output,
    /// or the end of it.
    fn read(&mut self, time: Duration, buffer: &mut [u8]) -> Result<bool> {
        let mut files = Vec::new();
        for pipe in [&self.stdout.pipe, &self.stderr.pipe].into_iter().flatten() {
            files.push(PollFd::new(pipe, PollFlags::IN));
        }
        if let Some(stdin) = &self.stdin
            && !self.unsent.is_empty()
        {
            files.push(PollFd::new(stdin, PollFlags::OUT));
        }
        if let Some(notice) = &self.exit_notice {
            files.push(PollFd::new(notice, PollFlags::IN));
        }
        match poll(&mut files, Timespec::try_from(time).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }

        // The pipes that are still open come first among the answers.
        let answers: Vec<bool> = files.iter().map(|it| !it.revents().is_empty()).collect();
        let mut answers = answers.into_iter();
        let mut has_printed = false;
        for stream in [&mut self.stdout, &mut self.stderr] {
            if stream.pipe.is_some() && answers.next() == Some(true) {
                stream.read(buffer)?;
                has_printed = true;
            }
        }
        let stderr = &mut self.stderr.bytes;
        if stderr.len() > 2 * STDERR_KEPT {
            stderr.drain(..stderr.len() - STDERR_KEPT);
        }
        Ok(has_printed)
    }

    /// Whether it has written to the job's `sign_of_life` since the last look.
    fn has_shown_life(&self) -> bool {
        let Some(path) = &self.job.sign_of_life else {
            return false;
        };
        let has_grown = path.metadata().is_ok_and(|found| found.len() > 0);
        if has_grown {
            File::create(path).or_trace("empty a tool's sign of life");
        }
        has_grown
    }

    fn check_limits(&self) -> Result<(), TimedOut> {
        let elapsed = self.timer.elapsed();
        let total = self.job.limits.total.unwrap_or(LONGEST_WAIT);
        let what_it_did = match self.job.limits.silence {
            _ if elapsed >= total => format!("ran longer than {}", Limit(total)),
            Some(silence) if elapsed - self.last_heard >= silence => {
                format!("made no progress for {}", Limit(silence))
            }
            _ => return Ok(()),
        };
        Err(TimedOut(format!("{} {what_it_did}", self.job.name())))
    }

    fn end(&mut self) {
        // SIGTERM comes first, at which git removes its lock files.
        let ended = family::end(self.mark.as_str()).and_then(|()| self.mark.forget());
        ended.or_trace("end a tool");
        // In case its mark could not be seen.
        self.child.kill().or_trace("kill a tool");
        self.child.try_wait().or_trace("collect a tool's status");
        self.has_exited = true;
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if !self.has_exited {
            self.end();
        }
    }
}

struct Collected {
    /// None once it has ended.
    pipe: Option<File>,
    bytes: Vec<u8>,
}

impl Collected {
    fn from(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self {
            pipe: pipe.map(|pipe| pipe.into().into()),
            bytes: Vec::new(),
        }
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<()> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(());
        };
        match pipe.read(buffer)? {
            0 => self.pipe = None,
            length => self.bytes.extend_from_slice(&buffer[..length]),
        }
        Ok(())
    }
}

/// None before Linux 5.3, and where no descriptor is left.
#[cfg(target_os = "linux")]
fn exit_notice(child: &Child) -> Option<OwnedFd> {
    use rustix::process::{Pid, PidfdFlags, pidfd_open};
    if !super::system::is_linux() {
        return None;
    }
    pidfd_open(Pid::from_child(child), PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn exit_notice(_child: &Child) -> Option<OwnedFd> {
    None
}

#[cfg(test)]
mod tests;
