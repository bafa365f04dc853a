//! What the processes on this machine were told to do, and where they do it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Environment, Job};

pub struct CommandLine {
    pub pid: u32,
    /// The program, and then its arguments.
    pub words: Vec<String>,
    /// None where the system does not tell: on macOS, and for another user's process.
    pub folder: Option<PathBuf>,
}

/// Every process that is alive.
pub fn all() -> Result<Vec<CommandLine>> {
    if !cfg!(target_os = "linux") {
        return from_ps(&["-ax"]);
    }
    let mut found = Vec::new();
    for entry in std::fs::read_dir("/proc")? {
        if let Ok(pid) = entry?.file_name().to_string_lossy().parse() {
            found.extend(from_proc(pid)?);
        }
    }
    Ok(found)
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

fn from_ps(selection: &[&str]) -> Result<Vec<CommandLine>> {
    let listing = Job::question(&Environment::default(), "ps")
        .args(selection)
        .args(["-ww", "-o", "pid=,command="])
        .output(b"")?;
    let mut found = Vec::new();
    for line in listing.stdout.to_str_lossy().lines() {
        let mut words = line.split_whitespace().map(str::to_owned);
        if let Some(Ok(pid)) = words.next().map(|word| word.parse()) {
            found.push(CommandLine {
                pid,
                words: words.collect(),
                folder: None,
            });
        }
    }
    Ok(found)
}
