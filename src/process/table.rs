//! The processes that are running on this machine: from `/proc` on Linux, and from `ps` elsewhere.

use anyhow::{Context, Result, ensure};

use super::{Environment, Job, system};

/// Tells a process from any other, even from a later one that is given the same pid.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub pid: i32,
    /// When it started, in whatever form the system gives that.
    started: String,
}

#[derive(Debug, PartialEq)]
pub struct Process {
    pub identity: Identity,
    pub parent: i32,
    /// The pid of the process that made its process group.
    pub group: i32,
    /// Its environment has the variable that was asked about.
    pub is_marked: bool,
}

/// Every process but the zombies, which have ended already. `mark` is a variable as `NAME=value`.
///
/// A list that cannot be had is an error, since an empty one would say that a job has ended.
pub fn running(mark: &str) -> Result<Vec<Process>> {
    if !system::is_linux() {
        return listed_by_ps(mark);
    }
    let entries = std::fs::read_dir("/proc").context("cannot list the processes")?;
    Ok(entries
        .flatten()
        .filter_map(|entry| from_proc(&entry, mark))
        .collect())
}

/// None for a zombie, for a process that ends while it is read, and for the other entries of
/// `/proc`.
fn from_proc(entry: &std::fs::DirEntry, mark: &str) -> Option<Process> {
    use gix::bstr::ByteSlice;

    // Places among the fields of `stat` that follow the program's name. See proc_pid_stat(5).
    const STATE: usize = 0;
    const PARENT: usize = 1;
    const GROUP: usize = 2;
    const START_TIME: usize = 19;

    let pid = entry.file_name().to_str()?.parse().ok()?;
    let stat = std::fs::read(entry.path().join("stat")).ok()?;
    // The name stands in brackets, and may itself hold brackets, spaces and invalid UTF-8.
    let (_, after_name) = stat.rsplit_once_str(") ")?;
    let fields: Vec<&str> = after_name.to_str().ok()?.split(' ').collect();
    if *fields.get(STATE)? == "Z" {
        return None;
    }
    // The environment of another user's process cannot be read, and so counts as unmarked.
    let variables = std::fs::read(entry.path().join("environ")).unwrap_or_default();
    Some(Process {
        identity: Identity {
            pid,
            started: fields.get(START_TIME)?.to_string(),
        },
        parent: fields.get(PARENT)?.parse().ok()?,
        group: fields.get(GROUP)?.parse().ok()?,
        is_marked: variables.contains_str(mark),
    })
}

fn listed_by_ps(mark: &str) -> Result<Vec<Process>> {
    // Each spelling puts a process's environment after its command.
    let options = if cfg!(target_os = "macos") {
        "-axEww"
    } else {
        "axeww"
    };
    let listing = Job::question(&Environment::default(), "ps")
        .args([options, "-o", "pid=,ppid=,pgid=,stat=,lstart=,command="])
        .output(b"")?;
    ensure!(listing.status.success(), "ps cannot list the processes");
    let text = String::from_utf8_lossy(&listing.stdout);
    Ok(text
        .lines()
        .filter_map(|line| from_ps(line, mark))
        .collect())
}

/// None for a zombie, and for `ps` itself, which would be a new child of the caller at every look.
fn from_ps(line: &str, mark: &str) -> Option<Process> {
    /// As in `Sat Dec 26 05:14:10 2026`.
    const WORDS_OF_A_DATE: usize = 5;

    let mut words = line.split_whitespace();
    let pid = words.next()?.parse().ok()?;
    let parent = words.next()?.parse().ok()?;
    let group = words.next()?.parse().ok()?;
    let state = words.next()?;
    let started = words.by_ref().take(WORDS_OF_A_DATE).collect();
    let program = words.next()?;
    if state.starts_with('Z') || program == "ps" {
        return None;
    }
    Some(Process {
        identity: Identity { pid, started },
        parent,
        group,
        is_marked: line.contains(mark),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_ps_gives_a_process_unless_it_is_a_zombie_or_ps_itself() {
        let read = |state: &str, command: &str| {
            let line =
                format!("  412     1   400 {state}   Sat Dec  5 05:14:10 2026     {command}");
            from_ps(&line, "MARK=1")
        };
        assert_eq!(
            read("S+", "sleep 9 HOME=/h MARK=1"),
            Some(Process {
                identity: Identity {
                    pid: 412,
                    started: "SatDec505:14:102026".into()
                },
                parent: 1,
                group: 400,
                is_marked: true,
            })
        );
        assert!(!read("S", "sleep 9 MARK=2").unwrap().is_marked);
        assert_eq!(read("Z+", "(sleep)"), None);
        assert_eq!(read("R", "ps -axEww"), None);
    }
}
