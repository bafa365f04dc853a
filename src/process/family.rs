//! Finds and ends everything that a job started: its family.
//!
//! A job's processes carry a random mark in their environment, and those that dropped it are found
//! as descendants, or by their process group. Neither a name nor a pid from a file is used, so a stranger is never hit.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use rustix::process::{Pid, Signal, getpid, kill_process};

use super::table::{self, Identity};

/// The name of the variable that holds the mark.
pub const MARK: &str = "VEXILLUM_MARK";

/// How long a family has to end after SIGTERM, before it gets SIGKILL.
const GRACE: Duration = Duration::from_secs(3);
/// Only a process that is stuck in the kernel, or that we may not signal, lasts this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(12);
/// The end of a process that is not our child cannot be waited for portably, so we look this often.
const LOOK_EVERY: Duration = Duration::from_millis(15);

/// SIGTERM, a grace period, then SIGKILL, until none is left. The caller itself is spared.
pub fn end(mark: &str) -> Result<()> {
    end_with_group(mark, None)
}

/// `group` is the job's own process group, whose leader may have just ended. macOS hides the
/// environment of its own programs, so nothing else shows whose an orphaned `sleep` is.
pub(super) fn end_with_group(mark: &str, mut group: Option<Pid>) -> Result<()> {
    let began = Instant::now();
    let mut signalled = HashSet::new();
    loop {
        // Once the group is empty its number is free for a stranger, so it counts only once.
        let family = members(mark, &signalled, group.take())?;
        let Some(first) = family.first() else {
            return Ok(());
        };
        if began.elapsed() > GIVE_UP_AFTER {
            bail!("cannot end process {}", first.pid);
        }
        for member in family {
            if began.elapsed() > GRACE {
                send(&member, Signal::KILL);
            } else if !signalled.contains(&member) {
                send(&member, Signal::TERM);
            }
            signalled.insert(member);
        }
        std::thread::sleep(LOOK_EVERY);
    }
}

/// The processes that carry `mark` or are among `known` or in `group`, with all their descendants
/// and the process groups that they lead, but not the caller.
///
/// `known` matters for a process that dropped the mark: once its parent has ended, nothing else
/// ties it to the family.
fn members(mark: &str, known: &HashSet<Identity>, group: Option<Pid>) -> Result<Vec<Identity>> {
    let mut family = Vec::new();
    let mut others = Vec::new();
    for process in table::running(&format!("{MARK}={mark}"))? {
        let is_in_group = group.is_some_and(|group| group.as_raw_nonzero().get() == process.group);
        if process.is_marked || is_in_group || known.contains(&process.identity) {
            family.push(process.identity);
        } else {
            others.push(process);
        }
    }

    // The list grows at its end while it is walked, so children's children are reached too.
    let mut next = 0;
    while let Some(member) = family.get(next) {
        let pid = member.pid;
        for child in others.extract_if(.., |other| other.parent == pid || other.group == pid) {
            family.push(child.identity);
        }
        next += 1;
    }

    let caller = getpid().as_raw_nonzero().get();
    family.retain(|member| member.pid != caller);
    Ok(family)
}

fn send(process: &Identity, signal: Signal) {
    if let Some(pid) = Pid::from_raw(process.pid) {
        // It may have ended since it was listed. If it has not, the next look finds it again.
        _ = kill_process(pid, signal);
    }
}

/// Earlier releases keep their marks in a folder of this name too.
const MARK_FOLDER: &str = "rolls";

/// Where the mark of `owner`'s running job is kept. The file exists only while some of its
/// processes may be alive.
pub fn mark_file(state_folder: &Path, owner: impl std::fmt::Display) -> PathBuf {
    mark_folder(state_folder).join(owner.to_string())
}

pub fn mark_folder(state_folder: &Path) -> PathBuf {
    state_folder.join(MARK_FOLDER)
}

/// For a copy of a repository: the processes of the original are not the copy's to end.
pub fn forget_marks(state_folder: &Path) -> Result<()> {
    super::remove(&mark_folder(state_folder))
}

/// Ends what is left of the job whose mark is in `mark_file`.
pub fn sweep(mark_file: &Path) -> Result<()> {
    // Usually there is no file, since the last job ended in good order.
    let mark = std::fs::read_to_string(mark_file).unwrap_or_default();
    // An empty mark would match the processes of every job.
    if !mark.is_empty() {
        end(&mark)?;
    }
    super::remove(mark_file)
}

/// The random value that every process of one job carries.
pub(super) struct Mark<'a> {
    value: String,
    file: Option<&'a Path>,
}

impl<'a> Mark<'a> {
    /// Keeps the new mark in `file`, after ending whatever an earlier one left.
    pub fn new(file: Option<&'a Path>) -> Result<Self> {
        let value = super::environment::unrepeatable_hex(16)?;
        if let Some(file) = file {
            sweep(file)?;
            super::write_atomically(file, &value, 0o600)?;
        }
        Ok(Self { value, file })
    }

    pub fn as_str(&self) -> &str {
        &self.value
    }

    pub fn end_all(self) -> Result<()> {
        end(&self.value)?;
        self.forget()
    }

    /// Call it once none of its processes is left.
    pub fn forget(&self) -> Result<()> {
        match self.file {
            Some(file) => super::remove(file),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::{
        io::{BufRead, BufReader},
        os::unix::process::ExitStatusExt,
        process::{Child, Command, Stdio},
    };

    use super::*;

    pub fn is_running(pid: i32) -> bool {
        let all = table::running(MARK).unwrap();
        all.iter().any(|process| process.identity.pid == pid)
    }

    /// Runs `script` with `mark`, until it prints a pid.
    fn start(mark: &Mark, script: &str) -> (Child, i32) {
        let mut child = Command::new("sh")
            .args(["-c", script])
            .env(MARK, mark.as_str())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let pid = lines.next().unwrap().unwrap().parse().unwrap();
        (child, pid)
    }

    /// The shell stays, since a process shows no environment for an instant while it calls `exec`.
    const SLEEPS: &str = "echo $$; sleep 60; exit";

    #[test]
    fn a_family_is_ended_and_one_with_another_mark_is_not() {
        let ours = Mark::new(None).unwrap();
        let theirs = Mark::new(None).unwrap();
        let (mut child, _) = start(&ours, SLEEPS);
        let (mut stranger, strangers_pid) = start(&theirs, SLEEPS);

        ours.end_all().unwrap();

        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
        assert!(is_running(strangers_pid));
        theirs.end_all().unwrap();
        stranger.wait().unwrap();
    }

    #[test]
    fn an_orphan_is_found_by_its_mark() {
        let mark = Mark::new(None).unwrap();
        let (mut parent, orphan) = start(&mark, &format!("sh -c '{SLEEPS}' &"));
        parent.wait().unwrap();
        assert!(is_running(orphan));

        mark.end_all().unwrap();
        assert!(!is_running(orphan));
    }

    /// Its parent ends at SIGTERM, so by the time of SIGKILL it has neither a mark nor a marked
    /// parent.
    #[test]
    fn a_child_that_dropped_its_mark_and_ignores_sigterm_is_killed() {
        let mark = Mark::new(None).unwrap();
        let script = format!("env -u {MARK} sh -c 'trap \"\" TERM; {SLEEPS}' & wait");
        let (mut parent, child) = start(&mark, &script);

        mark.end_all().unwrap();
        assert!(!is_running(child));
        parent.wait().unwrap();
    }

    #[test]
    fn a_new_mark_ends_what_the_last_one_in_its_file_left() {
        let folder = tempfile::tempdir().unwrap();
        let file = mark_file(folder.path(), "task");
        let (mut child, left) = start(&Mark::new(Some(&file)).unwrap(), SLEEPS);

        let next = Mark::new(Some(&file)).unwrap();
        assert!(!is_running(left));
        assert_eq!(std::fs::read_to_string(&file).unwrap(), next.as_str());

        next.forget().unwrap();
        assert!(!file.exists());
        child.wait().unwrap();
    }

    #[test]
    fn a_copy_that_forgets_its_marks_ends_nothing_of_the_original() {
        let folder = tempfile::tempdir().unwrap();
        let file = mark_file(folder.path(), "task");
        let mark = Mark::new(Some(&file)).unwrap();
        let (mut child, pid) = start(&mark, SLEEPS);

        forget_marks(folder.path()).unwrap();
        sweep(&file).unwrap();

        assert!(is_running(pid));
        mark.end_all().unwrap();
        child.wait().unwrap();
    }
}
