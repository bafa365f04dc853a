//! Runs one of the project's own commands: a check, a setup or a teardown.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::Result;

use crate::{
    config::Check,
    process::{
        End, Job, Limits, Observer, Stream, Tail, capped, control::Control, sandbox::Denial,
    },
    task::{Limit, event::CheckRun},
    text::Size,
};

pub const DEFAULT_TIMEOUT: Limit = Limit::minutes(30);
/// What `timeout` exits with.
const EXIT_CODE_OF_TIMEOUT: i32 = 124;
const LINES_OF_EVIDENCE: usize = 20;

pub struct Ran {
    /// None if it ran out of time.
    exit_code: Option<i32>,
    timeout: Limit,
    tail: Tail,
    log: PathBuf,
    /// What its sandbox kept it from doing, if it failed.
    denial: Option<Denial>,
}

struct Logger {
    file: capped::Writer,
    tail: Tail,
}

impl Observer for Logger {
    fn output(&mut self, _: Stream, bytes: &[u8]) -> Result<bool> {
        self.tail.push(bytes);
        self.file.write(bytes);
        Ok(true)
    }
}

/// What the command prints goes to `log`, which keeps the start and the end of anything longer than
/// `max_size`. A stop is an error, since it says nothing about the command.
pub fn run(
    mut job: Job,
    control: &Control,
    timeout: Limit,
    log: &Path,
    max_size: Size,
) -> Result<Ran> {
    if let Some(folder) = log.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let mut logger = Logger {
        file: capped::Writer::create(log, max_size)?,
        tail: Tail::default(),
    };
    job.limit(Limits {
        total: Some(timeout.0),
        silence: None,
    });
    let end = job.supervise(control, Stdio::null(), &mut logger);
    logger.file.join();
    let exit_code = match end? {
        End::Exited(code) => Some(code),
        End::Stopped(stopped) => return Err(stopped.into()),
        End::Timeout | End::Silence | End::ByObserver => None,
    };
    let denial = match exit_code {
        Some(0) => None,
        _ => job.denial_in(&logger.tail.text()),
    };
    Ok(Ran {
        denial,
        exit_code,
        timeout,
        tail: logger.tail,
        log: log.to_owned(),
    })
}

/// A run of `check` as the ledger records it.
pub fn outcome(check: &Check, exit_code: i32) -> CheckRun {
    CheckRun {
        name: check.name(),
        command: check.run.clone(),
        exit_code: Some(exit_code),
    }
}

impl Ran {
    pub fn exit_code(&self) -> i32 {
        self.exit_code.unwrap_or(EXIT_CODE_OF_TIMEOUT)
    }

    pub fn how_it_ended(&self) -> String {
        let ending = match self.exit_code {
            Some(code) => format!("exited with {code}"),
            None => format!("ran longer than {}", self.timeout),
        };
        match &self.denial {
            Some(denial) => format!("{ending}: {denial}"),
            None => ending,
        }
    }

    /// As much of the end of its output as is kept.
    pub fn end_of_output(&self) -> String {
        self.tail.text()
    }

    /// The end of its output, and where the rest is.
    pub fn evidence(&self) -> Vec<String> {
        let mut lines = self.tail.lines(LINES_OF_EVIDENCE);
        lines.push(format!("full output: {}", self.log.display()));
        lines
    }
}
