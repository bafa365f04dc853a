//! Taking times, all in milliseconds.

use std::{
    ops::RangeInclusive,
    process::{Command, Stdio},
    time::Instant,
};

use crate::support::{Repo, quote};

/// The numbers of `count` rounds, after round 0, which only warms the caches.
pub fn rounds(count: usize) -> RangeInclusive<usize> {
    0..=count
}

/// What one piece of work took in each of the `rounds`.
#[derive(Default)]
pub struct Times(Vec<f64>);

impl Times {
    pub fn push(&mut self, time: f64) {
        self.0.push(time);
    }

    /// It leaves out round 0.
    pub fn median(&self) -> f64 {
        let mut times = self.0[1..].to_vec();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    }

    pub fn ratio_to(&self, other: &Self) -> f64 {
        self.median() / other.median()
    }
}

pub fn milliseconds_since(began: Instant) -> f64 {
    began.elapsed().as_secs_f64() * 1000.0
}

/// A command that prints nothing, and is started with no shell and no search of PATH.
pub fn bare_command(r: &Repo, line: &str) -> Command {
    let words = shlex::split(line).unwrap();
    let (name, arguments) = words.split_first().unwrap();
    let mut program = r.top().join("bin").join(name);
    if !program.exists() {
        program = which::which(name).unwrap();
    }
    let mut command = r.command(program);
    command
        .args(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

/// The time of one command, which must succeed.
pub fn time(r: &Repo, line: &str) -> f64 {
    let mut command = bare_command(r, line);
    let began = Instant::now();
    let status = command.status().unwrap();
    let taken = milliseconds_since(began);
    assert!(status.success(), "{line}");
    taken
}

/// The time of several commands, one after another.
pub fn time_all(r: &Repo, lines: &[&str]) -> f64 {
    let mut total = 0.0;
    for line in lines {
        total += time(r, line);
    }
    total
}

/// For work so long that the start of a shell does not count.
pub fn time_script(r: &Repo, script: &str) -> f64 {
    let began = Instant::now();
    r.ok(script);
    milliseconds_since(began)
}

/// The CPU time of a command and of all that it waits for, whatever its exit code.
pub fn cpu_time(r: &Repo, line: &str) -> f64 {
    let script = format!("TIMEFORMAT='%3U %3S'; time {line} >/dev/null 2>&1");
    let said = r.run(f!("bash -c {}", quote(&script))).stderr;
    let seconds = said.split(' ').map(|part| part.parse::<f64>().unwrap());
    seconds.sum::<f64>() * 1000.0
}

pub fn time_f(r: &Repo) -> f64 {
    time(r, "git rev-parse HEAD")
}
