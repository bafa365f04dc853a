//! What the processes on this machine were told to do, and where they do it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;

use super::{Environment, Job, system};

pub struct CommandLine {
    pub pid: u32,
    /// The program, and then its arguments.
    pub words: Vec<String>,
    /// None where the system does not tell: on macOS, and for another user's process.
    pub folder: Option<PathBuf>,
}

impl CommandLine {
    /// A variable with which it was started. Only Linux tells, and only of this user's processes.
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        let variables = std::fs::read(format!("/proc/{}/environ", self.pid)).ok()?;
        let prefix = format!("{name}=");
        let mut entries = variables.split_str("\0");
        let value = entries.find_map(|entry| entry.strip_prefix(prefix.as_bytes()))?;
        Some(value.to_path().ok()?.to_owned())
    }
}

/// Every process that is alive.
pub fn all() -> Result<Vec<CommandLine>> {
    if !system::is_linux() {
        return from_ps();
    }
    let mut found = Vec::new();
    for entry in std::fs::read_dir("/proc")? {
        if let Ok(pid) = entry?.file_name().to_string_lossy().parse() {
            found.extend(from_proc(pid)?);
        }
    }
    Ok(found)
}

/// None unless that process is alive.
pub fn of(pid: u32) -> Result<Option<CommandLine>> {
    if system::is_linux() {
        return from_proc(pid);
    }
    Ok(from_ps()?.into_iter().find(|command| command.pid == pid))
}

fn from_proc(pid: u32) -> Result<Option<CommandLine>> {
    let place = Path::new("/proc").join(pid.to_string());
    let line = match std::fs::read(place.join("cmdline")) {
        Ok(line) => line,
        // Running out of descriptors must not make a process look as if it had ended.
        Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
            return Err(error.into());
        }
        Err(_) => return Ok(None),
    };
    // A zombie has no command line.
    if line.is_empty() {
        return Ok(None);
    }
    let words = line.split_str("\0").map(|word| word.to_str_lossy().into());
    Ok(Some(CommandLine {
        pid,
        words: words.collect(),
        folder: place.join("cwd").read_link().ok(),
    }))
}

fn from_ps() -> Result<Vec<CommandLine>> {
    let programs = column_of_ps("comm")?;
    let mut found = Vec::new();
    for (pid, line) in column_of_ps("command")? {
        // A program's path may have spaces in it, as that of an application's own git does.
        let program = programs.get(&pid).filter(|it| line.starts_with(*it));
        let arguments = &line[program.map_or(0, String::len)..];
        let mut words = Vec::from_iter(program.cloned());
        words.extend(arguments.split_whitespace().map(str::to_owned));
        found.push(CommandLine {
            pid,
            words,
            folder: None,
        });
    }
    Ok(found)
}

fn column_of_ps(name: &str) -> Result<BTreeMap<u32, String>> {
    let listing = Job::question(&Environment::default(), "ps")
        .args(["-ax", "-ww", "-o", "pid=", "-o", &format!("{name}=")])
        .output(b"")?;
    ensure!(listing.status.success(), "ps cannot list the processes");
    let mut column = BTreeMap::new();
    for line in listing.stdout.to_str_lossy().lines() {
        if let Some((pid, text)) = line.trim().split_once(' ') {
            column.insert(pid.parse()?, text.trim_start().to_owned());
        }
    }
    Ok(column)
}
