//! Runs a job under its limits, streams its output in constant memory, and leaves no process
//! behind.
//!
//! The job runs under a keeper (see `keeper`), to which the supervisor is connected by a socket.
//! Closing that socket tells the keeper to end the job, and the keeper answers on it with the exit
//! code.

use std::{
    fs::File,
    io::Read,
    net::Shutdown,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::net::UnixStream,
    },
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Signal, kill_process},
};

use super::{
    Invocation, Job, Limits, Streams,
    control::{Control, Stopped},
    family, keeper, own_binary, session,
};

/// If the keeper was killed, its job may write on for ever. This many reads take in all that the
/// pipes can buffer.
const MOST_READS_AFTER_END: u32 = 32;
const READ_SIZE: usize = 64 << 10;
/// How long a job that has been asked to end has for that, before it gets any signal.
const TIME_TO_COMPLY: Duration = Duration::from_secs(2);

/// How a supervised job ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Exited(i32),
    Timeout,
    Silence,
    Stopped(Stopped),
    /// The observer asked for it.
    ByObserver,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

pub trait Observer {
    /// Returns whether the job may go on.
    fn output(&mut self, stream: Stream, bytes: &[u8]) -> Result<bool>;

    /// Asked after each piece of output.
    fn stage(&self) -> Stage {
        Stage::Working
    }

    /// Called when the job is to be cut short. Returns whether it has asked the job to end by itself.
    fn ask_to_end(&mut self) -> bool {
        false
    }
}

/// What a job's output says that it is doing, which decides how long it may be quiet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Working,
    /// It waits for a command of its own, so the limit of silence does not count.
    Waiting,
    /// Its work is over. If it has not exited by then, it ends as `End::ByObserver`.
    Over {
        exit_by: Instant,
    },
}

impl Job {
    /// Runs the job to its end, and gives its output to `observer`. After a stop, it does not start
    /// at all.
    pub fn supervise(
        &self,
        control: &Control,
        stdin: Stdio,
        observer: &mut dyn Observer,
    ) -> Result<End> {
        let mut keeper = Invocation::new(own_binary());
        keeper.arg(keeper::VERB);
        self.supervise_under(&keeper, control, stdin, observer)
    }

    /// The job's command line is added to that of `keeper`.
    fn supervise_under(
        &self,
        keeper: &Invocation,
        control: &Control,
        stdin: Stdio,
        observer: &mut dyn Observer,
    ) -> Result<End> {
        if let Err(stopped) = control.check() {
            return Ok(End::Stopped(stopped));
        }
        let mark = family::Mark::new(self.mark_file.as_deref())?;
        let (mut socket, keepers_end) = UnixStream::pair()?;
        let streams = Streams {
            stdin,
            ..Streams::all(Stdio::piped)
        };
        let mut command = self.command(&keeper.program, streams);
        let (program, arguments) = self.command_line();
        command
            .args(&keeper.arguments)
            .arg(program)
            .args(arguments)
            .env(family::MARK, mark.as_str());
        session::isolate(&mut command, Some(keepers_end.as_raw_fd()));
        let mut keeper = command.spawn().with_context(|| {
            let keeper = keeper.program.display();
            format!("cannot start {keeper} to run {}", self.program.display())
        })?;
        // While we hold this end too, the socket would not show that the keeper has died.
        drop(keepers_end);

        // An error here is returned only further down, once the job has been ended.
        let cut_short = Supervisor::new(&mut keeper, &socket, self.limits, control).run(observer);
        hang_up(&socket, Pid::from_child(&keeper));
        let exit_code = read_exit_code(&mut socket);
        keeper.wait()?;
        let end = if let Some(code) = exit_code {
            mark.forget()?;
            End::Exited(code)
        } else {
            // The keeper was killed, so its work falls to us.
            mark.end_all()?;
            End::Stopped(Stopped::Lost)
        };
        Ok(cut_short?.unwrap_or(end))
    }
}

/// Tells the keeper to end the job. Its answer can still be read.
fn hang_up(socket: &UnixStream, keeper: Pid) {
    // These fail only if the keeper has already gone.
    _ = socket.shutdown(Shutdown::Write);
    // The job may have suspended its parent. The keeper is our child, so its id is still its own.
    _ = kill_process(keeper, Signal::CONT);
}

/// None if the keeper was killed before it could give one.
fn read_exit_code(socket: &mut UnixStream) -> Option<i32> {
    std::io::read_to_string(socket).ok()?.parse().ok()
}

struct Pipe {
    stream: Stream,
    file: File,
}

struct Supervisor<'a> {
    /// Those of the job's streams that have not ended.
    pipes: Vec<Pipe>,
    socket: &'a UnixStream,
    keeper: Pid,
    limits: Limits,
    control: &'a Control,
    began: Instant,
    last_output: Instant,
    stage: Stage,
    /// Why the job has been told to end, once it has.
    cut_short: Option<End>,
    /// While it has only been asked to, the time at which the keeper is to end it.
    comply_by: Option<Instant>,
}

/// What one wait found.
struct Ready {
    streams: Vec<Stream>,
    keeper_is_done: bool,
}

impl<'a> Supervisor<'a> {
    fn new(
        keeper: &mut Child,
        socket: &'a UnixStream,
        limits: Limits,
        control: &'a Control,
    ) -> Self {
        let mut pipes = Vec::new();
        if let Some(stderr) = keeper.stderr.take() {
            pipes.push(Pipe {
                stream: Stream::Err,
                file: OwnedFd::from(stderr).into(),
            });
        }
        if let Some(stdout) = keeper.stdout.take() {
            pipes.push(Pipe {
                stream: Stream::Out,
                file: OwnedFd::from(stdout).into(),
            });
        }
        Self {
            pipes,
            socket,
            keeper: Pid::from_child(keeper),
            limits,
            control,
            began: Instant::now(),
            last_output: Instant::now(),
            stage: Stage::Working,
            cut_short: None,
            comply_by: None,
        }
    }

    /// Passes output on until the keeper is done. Returns why the job was cut short, if it was.
    fn run(mut self, observer: &mut dyn Observer) -> Result<Option<End>> {
        let mut buffer = vec![0; READ_SIZE];
        let mut reads_after_end = 0;
        loop {
            let ready = self.wait()?;
            if ready.keeper_is_done {
                reads_after_end += 1;
                if ready.streams.is_empty() || reads_after_end > MOST_READS_AFTER_END {
                    return Ok(self.cut_short);
                }
            }
            if let Err(stopped) = self.control.check() {
                self.cut(End::Stopped(stopped), observer);
            }
            for stream in ready.streams {
                let length = self.read(stream, &mut buffer)?;
                if length == 0 {
                    continue;
                }
                let may_go_on = observer.output(stream, &buffer[..length])?;
                if !may_go_on {
                    self.cut(End::ByObserver, observer);
                }
                self.stage = observer.stage();
            }
            if !ready.keeper_is_done
                && let Some((Duration::ZERO, limit)) = self.nearest_limit()
            {
                self.cut(limit, observer);
            }
            if self.comply_by.is_some_and(|time| time <= Instant::now()) {
                self.comply_by = None;
                hang_up(self.socket, self.keeper);
            }
        }
    }

    /// Has the job ended. Of several reasons, the first is kept.
    fn cut(&mut self, why: End, observer: &mut dyn Observer) {
        if self.cut_short.is_some() {
            return;
        }
        self.cut_short = Some(why);
        if observer.ask_to_end() {
            self.comply_by = Some(Instant::now() + TIME_TO_COMPLY);
        } else {
            hang_up(self.socket, self.keeper);
        }
    }

    /// The time that is left, and the limit that is then reached. None counts once the job has been
    /// told to end.
    fn nearest_limit(&self) -> Option<(Duration, End)> {
        if self.cut_short.is_some() {
            return None;
        }
        let mut limits = Vec::new();
        if let Some(total) = self.limits.total {
            limits.push((total.saturating_sub(self.began.elapsed()), End::Timeout));
        }
        match (self.stage, self.limits.silence) {
            (Stage::Working, Some(silence)) => {
                let left = silence.saturating_sub(self.last_output.elapsed());
                limits.push((left, End::Silence));
            }
            (Stage::Over { exit_by }, _) => {
                let left = exit_by.saturating_duration_since(Instant::now());
                limits.push((left, End::ByObserver));
            }
            (Stage::Working, None) | (Stage::Waiting, _) => {}
        }
        limits.into_iter().min_by_key(|(left, _)| *left)
    }

    /// Sleeps until there is output, a request, the keeper's answer or a limit.
    fn wait(&self) -> Result<Ready> {
        let mut files = vec![PollFd::new(self.socket, PollFlags::IN)];
        for pipe in &self.pipes {
            files.push(PollFd::new(&pipe.file, PollFlags::IN));
        }
        if let Some(requests) = self.control.pipe() {
            files.push(PollFd::new(requests, PollFlags::IN));
        }
        let time_left = match self.comply_by {
            Some(time) => Some(time.saturating_duration_since(Instant::now())),
            None => self.nearest_limit().map(|(left, _)| left),
        };
        let timeout = time_left.and_then(|left| Timespec::try_from(left).ok());
        match poll(&mut files, timeout.as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }

        // The answers come in the order in which the files were listed above.
        let mut answers = files.iter().map(|file| !file.revents().is_empty());
        let keeper_is_done = answers.next() == Some(true);
        let mut streams = Vec::new();
        for (pipe, is_ready) in self.pipes.iter().zip(answers) {
            if is_ready {
                streams.push(pipe.stream);
            }
        }
        Ok(Ready {
            streams,
            keeper_is_done,
        })
    }

    /// A stream that has ended gives 0, and is not waited for again.
    fn read(&mut self, stream: Stream, buffer: &mut [u8]) -> Result<usize> {
        let Some(at) = self.pipes.iter().position(|pipe| pipe.stream == stream) else {
            return Ok(0);
        };
        let length = self.pipes[at].file.read(buffer)?;
        if length == 0 {
            self.pipes.remove(at);
        } else {
            self.last_output = Instant::now();
        }
        Ok(length)
    }
}

#[cfg(test)]
mod tests;
