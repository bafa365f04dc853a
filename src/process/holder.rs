//! Finds out which process holds a lock, so that a wait can name it. It is never signalled.

use std::{fmt, path::Path};

use super::environment::PROGRAM;

/// The hidden verb with which git vx starts itself as a runner.
pub const RUNNER_VERB: &str = "__run";

#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    pub pid: i32,
    /// Its program, and of git vx also the verb.
    name: String,
    /// It has been stopped by a signal, as Ctrl-Z does.
    pub is_suspended: bool,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.is_suspended { ", suspended" } else { "" };
        write!(f, "{} (process {}{state})", self.name, self.pid)
    }
}

impl Holder {
    pub fn of(lock: &Path) -> Option<Self> {
        if super::system::is_linux() {
            Self::by_open_files(lock)
        } else {
            Self::by_signature(lock)
        }
    }

    /// The process id in the lock's file is only where the search begins. Another program, or an
    /// earlier release, takes a lock without writing its own there.
    fn by_open_files(lock: &Path) -> Option<Self> {
        use gix::bstr::ByteSlice;

        let lock = lock.canonicalize().ok()?;
        let every_process = std::fs::read_dir("/proc").ok()?.flatten();
        let every_pid = every_process.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut candidates = signature(&lock).into_iter().chain(every_pid);
        let pid = candidates.find(|pid| holds(*pid, &lock))?;

        let command = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let (_, state) = stat.rsplit_once_str(") ")?;
        Some(Self {
            pid,
            name: name_of(command.to_str_lossy().split('\0')),
            is_suspended: matches!(state.first(), Some(b'T' | b't')),
        })
    }

    /// Only git vx is found, by the process id that it has written into the lock's file.
    fn by_signature(lock: &Path) -> Option<Self> {
        let pid = signature(lock)?;
        let listing = super::Job::question(&super::Environment::default(), "ps")
            .args(["-o", "stat=,command=", "-p", &pid.to_string()])
            .output(b"")
            .ok()?;
        Self::from_ps(pid, &String::from_utf8_lossy(&listing.stdout))
    }

    fn from_ps(pid: i32, line: &str) -> Option<Self> {
        let (state, _) = line.trim_start().split_once(' ')?;
        let command = &line[line.find(PROGRAM)?..];
        Some(Self {
            pid,
            name: name_of(command.split_whitespace()),
            is_suspended: state.starts_with('T'),
        })
    }
}

fn signature(lock: &Path) -> Option<i32> {
    std::fs::read_to_string(lock).ok()?.trim().parse().ok()
}

/// Those who wait for a lock have its file open too, so the kernel is asked what each has locked.
fn holds(pid: i32, lock: &Path) -> bool {
    let Ok(descriptors) = std::fs::read_dir(format!("/proc/{pid}/fd")) else {
        return false;
    };
    for descriptor in descriptors.flatten() {
        if descriptor.path().read_link().is_ok_and(|file| file == lock) {
            let about = format!("/proc/{pid}/fdinfo/{}", descriptor.file_name().display());
            if std::fs::read_to_string(about).is_ok_and(|about| about.contains("FLOCK")) {
                return true;
            }
        }
    }
    false
}

/// The other arguments are left out, since they may hold a prompt or a password.
fn name_of<'a>(mut command: impl Iterator<Item = &'a str>) -> String {
    let path = command.next().unwrap_or_default();
    let program = path.rsplit('/').next().unwrap_or(path);
    let mut words = command.filter(|word| !word.is_empty() && !word.starts_with('-'));
    match words.next() {
        Some(RUNNER_VERB) => format!("the runner of {:.8}", words.next().unwrap_or_default()),
        Some(verb) if program == PROGRAM => format!("{program} {verb}"),
        _ => program.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_is_named_by_its_verb_and_by_nothing_that_follows() {
        for (command, name) in [
            ("/usr/bin/git-vx --json prompt abcd secret", "git-vx prompt"),
            ("git-vx", "git-vx"),
            ("/x/git-vx __run 0123456789ab", "the runner of 01234567"),
            ("flock ledger.lock sleep 9", "flock"),
        ] {
            assert_eq!(name_of(command.split(' ')), name);
        }
    }

    #[test]
    fn a_line_of_ps_gives_a_holder_only_if_it_is_git_vx() {
        let holder = Holder::from_ps(7, "T+   /My Tools/git-vx land abcd\n").unwrap();
        assert_eq!(holder.to_string(), "git-vx land (process 7, suspended)");
        assert_eq!(Holder::from_ps(7, "S    vim notes\n"), None);
    }
}
