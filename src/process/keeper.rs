//! The small process between a supervisor and its job.
//!
//! It adopts the job's orphans, and ends them all when the job exits or when the supervisor closes
//! the socket between them. The kernel closes that socket for a supervisor that is killed, so no
//! job outlives its supervisor.
//!
//! After an upgrade, a runner of an earlier release starts this binary as its keeper. So the verb,
//! the descriptor of the socket and the answer on it must stay as they are.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    os::unix::{net::UnixStream, process::CommandExt},
    process::Command,
};

use anyhow::{Context, Result};
use rustix::{
    io::Errno,
    process::{Pid, Signal, WaitOptions, WaitStatus, kill_process_group, wait, waitpid},
};

use super::{OrTrace, family, session, system, thread};

pub const VERB: &str = "__keep";

/// The exit codes that a shell gives for a command that cannot be run, and for one that a signal
/// ended.
const CANNOT_RUN: i32 = 127;
const SIGNAL_BASE: i32 = 128;

/// The keeper's `main`. It writes the job's exit code to the socket once nothing of the job is
/// left.
pub fn keep(command_line: &[OsString]) -> Result<()> {
    let mut socket = UnixStream::from(session::take_passed()?);
    let exit_code = run(command_line, &socket)?;
    write!(socket, "{exit_code}")?;
    Ok(())
}

fn run(command_line: &[OsString], socket: &UnixStream) -> Result<i32> {
    let mark = std::env::var(family::MARK)?;
    let (program, arguments) = command_line.split_first().context("no command")?;
    // Orphans become our children, not those of `init`, and so are still found as descendants.
    #[cfg(target_os = "linux")]
    if system::is_linux() {
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    }

    // In a group of its own, the job cannot hit the keeper when it signals its group, as `kill 0`
    // does.
    let started = Command::new(program)
        .args(arguments)
        .process_group(0)
        .spawn();
    let job = match started {
        Ok(child) => Pid::from_child(&child),
        Err(error) => {
            writeln!(io::stderr(), "cannot run {}: {error}", program.display())?;
            return Ok(CANNOT_RUN);
        }
    };
    if let Err(error) = end_family_when_closed(socket, mark.clone(), job) {
        // Nothing could stop the job, so it does not run at all.
        family::end(&mark)?;
        writeln!(io::stderr(), "cannot run {}: {error:#}", program.display())?;
        return Ok(CANNOT_RUN);
    }

    let status = reap_until(job)?;
    if !system::is_linux() {
        family::end_with_group(&mark, Some(job))?;
    } else if has_child() {
        family::end(&mark)?;
        reap_all_that_have_ended();
    }
    Ok(exit_code(status))
}

fn end_family_when_closed(socket: &UnixStream, mark: String, job: Pid) -> Result<()> {
    let mut socket = socket.try_clone()?;
    thread::start(move || {
        // Nothing is ever sent this way. An error, like the end, means that the supervisor is gone.
        _ = socket.read_to_end(&mut Vec::new());
        if family::end(&mark).or_trace("end the job").is_none() {
            // With no list of the processes, the job's own group is all that can be reached.
            kill_process_group(job, Signal::KILL).or_trace("kill the job's group");
        }
    })?;
    Ok(())
}

/// Waits for `job` to end, and meanwhile collects the orphans that end before it.
fn reap_until(job: Pid) -> Result<WaitStatus> {
    loop {
        // Elsewhere the only other child is the `ps` of the other thread, which waits for it itself.
        let ended = if system::is_linux() {
            wait(WaitOptions::empty())
        } else {
            waitpid(Some(job), WaitOptions::empty())
        };
        match ended {
            Ok(Some((pid, status))) if pid == job => return Ok(status),
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

fn reap_all_that_have_ended() {
    while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
}

/// On Linux every orphan becomes our child, so having no child proves that nothing is left. That
/// spares most jobs a look at every process of the machine.
fn has_child() -> bool {
    !matches!(wait(WaitOptions::NOHANG), Err(Errno::CHILD))
}

fn exit_code(status: WaitStatus) -> i32 {
    match status.terminating_signal() {
        Some(signal) => SIGNAL_BASE + signal,
        None => status.exit_status().unwrap_or(1),
    }
}
