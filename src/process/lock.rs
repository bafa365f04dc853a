//! File locks. The kernel frees one when its holder dies, and no child inherits it unless it is
//! handed over.
//!
//! A lock file is used in one of two ways.
//!
//! - One process holds it: `acquire`. Others can ask `is_held`, or sleep in `await_release`.
//! - Many share it, each to say "I am still at work": `share`. Others can ask `is_shared`, or sleep
//!   in `await_vacancy`.
//!
//! The only way to ask about a lock is to try to take it. So an onlooker takes it for an instant,
//! in the mode that those it asks about do not use, and is never mistaken for one of them.

use std::{
    fs::{File, TryLockError},
    io,
    os::unix::fs::FileExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result};

use super::{Environment, OrTrace, Tenure, Waiter, Wanted};

/// An onlooker is in the way for an instant, unless it is suspended in that instant. So it is waited
/// for this many times, for a millisecond each.
const MOST_WAITS_FOR_ONLOOKER: u32 = 1000;

/// It is freed when it is dropped.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// For a lock that is held for a moment, where there is no `Waiter` at hand.
    pub fn acquire(path: &Path) -> Result<Self> {
        Waiter::new(&Environment::default()).acquire(Wanted {
            path,
            what: &path.to_string_lossy(),
            tenure: Tenure::Brief,
        })
    }

    /// Waits for as long as another holds it.
    pub(super) fn acquire_in_the_end(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().with_context(|| cannot_lock(path))?;
        Ok(Self(file))
    }

    /// None if another holds it.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        for _ in 0..MOST_WAITS_FOR_ONLOOKER {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::Error(error)) => return Err(error).context(cannot_lock(path)),
                Err(TryLockError::WouldBlock) => {}
            }
            if Self::is_held(path) {
                return Ok(None);
            }
            await_onlooker();
        }
        Ok(None)
    }

    /// Whether some process has it from `acquire`.
    pub fn is_held(path: &Path) -> bool {
        let Ok(file) = File::open(path) else {
            return false;
        };
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    /// Sleeps until no process has it from `acquire`.
    pub fn await_release(path: &Path) {
        // Where there is no file, nobody holds it.
        if let Ok(file) = File::open(path) {
            file.lock_shared().or_trace("wait for a lock's holder");
        }
    }

    /// Takes it beside any others who share it.
    pub fn share(path: &Path) -> Result<Self> {
        let lock = Self(open(path)?);
        lock.take_share().with_context(|| cannot_lock(path))?;
        Ok(lock)
    }

    fn take_share(&self) -> io::Result<()> {
        for _ in 0..MOST_WAITS_FOR_ONLOOKER {
            match self.0.try_lock_shared() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => await_onlooker(),
            }
        }
        // Sharing guards nothing. For as long as that onlooker stays, the lock looks shared anyway.
        Ok(())
    }

    /// For a lock from `share`: lets go of it for as long as `sleep` runs.
    pub fn unshared_during<T>(&self, sleep: impl FnOnce() -> T) -> Result<T> {
        self.0.unlock()?;
        let value = sleep();
        self.take_share()?;
        Ok(value)
    }

    /// Whether any process has it from `share`.
    ///
    /// Another onlooker can make this true for an instant. A caller that then sleeps in
    /// `await_vacancy` is woken at once.
    pub fn is_shared(path: &Path) -> bool {
        let Ok(file) = File::open(path) else {
            return false;
        };
        matches!(file.try_lock(), Err(TryLockError::WouldBlock))
    }

    /// Sleeps until the last of those who share it has let go.
    pub fn await_vacancy(path: &Path) {
        // Where there is no file, nobody shares it.
        if let Ok(file) = File::open(path) {
            file.lock().or_trace("wait for those who share a lock");
        }
    }

    /// Writes this process's id into the file, so that the holder can be found. git vx never signals
    /// that id, since by then it may be a stranger's.
    pub fn sign(&self) {
        let line = format!("{}\n", std::process::id());
        // Emptying the file first would make the file system flush it.
        self.0
            .write_all_at(line.as_bytes(), 0)
            .and_then(|()| self.0.set_len(line.len() as u64))
            .or_trace("write the process id into a lock");
    }

    /// The open file that holds the lock. A child that is given it holds the lock from then on,
    /// with no instant at which it is free.
    pub fn into_file(self) -> File {
        self.0
    }

    /// The other end of `into_file`.
    pub fn from_file(file: File) -> Self {
        Self(file)
    }
}

/// How many locks a command that is given many tasks holds at a time. Each is an open file, and
/// most of the files that a process may have are left for its other work.
pub fn most_held_at_once() -> usize {
    const MOST: u64 = 256;
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.map_or(MOST, |limit| (limit / 4).clamp(1, MOST)) as usize
}

fn await_onlooker() {
    std::thread::sleep(Duration::from_millis(1));
}

fn cannot_lock(path: &Path) -> String {
    format!("cannot lock {}", path.display())
}

fn open(path: &Path) -> Result<File> {
    open_or_create(path).with_context(|| format!("cannot open the lock {}", path.display()))
}

fn open_or_create(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // What is in the file belongs to its present holder.
    options.create(true).write(true).truncate(false);
    // The folder is nearly always there, so it is made only after a failure.
    if let Ok(file) = options.open(path) {
        return Ok(file);
    }
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    options.open(path)
}

/// Two opens of one file exclude each other within one process too, so no second one is needed.
///
/// A child that another test is just starting has a copy of every open file for an instant. So
/// these tests wait for a lock to be free, and never assert that it is free at once.
#[cfg(test)]
mod tests {
    use std::{
        path::PathBuf,
        process::{Command, Stdio},
    };

    use super::*;

    fn place() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("not/yet/there.lock");
        (folder, path)
    }

    #[test]
    fn a_lock_has_one_holder_until_it_is_dropped() {
        let (_folder, path) = place();
        let lock = Lock::acquire(&path).unwrap();
        assert!(Lock::is_held(&path));
        assert!(Lock::try_acquire(&path).unwrap().is_none());

        drop(lock);
        Lock::await_release(&path);
        assert!(!Lock::is_held(&path));
        assert!(Lock::try_acquire(&path).unwrap().is_some());
    }

    #[test]
    fn looking_at_a_lock_that_was_never_taken_makes_no_file() {
        let (folder, path) = place();
        assert!(!Lock::is_held(&path) && !Lock::is_shared(&path));
        Lock::await_release(&path);
        Lock::await_vacancy(&path);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn an_onlooker_that_never_lets_go_makes_nobody_wait_for_ever() {
        let (_folder, path) = place();
        let onlooker = Lock::share(&path).unwrap();
        assert!(Lock::try_acquire(&path).unwrap().is_none());

        drop(onlooker);
        let _onlooker = Lock::acquire(&path).unwrap();
        Lock::share(&path).unwrap();
    }

    #[test]
    fn a_lock_is_shared_until_the_last_lets_go_and_is_never_taken_for_held() {
        let (_folder, path) = place();
        let first = Lock::share(&path).unwrap();
        let second = Lock::share(&path).unwrap();
        assert!(!Lock::is_held(&path));

        drop(first);
        assert!(Lock::is_shared(&path));
        drop(second);
        Lock::acquire(&path).unwrap();
    }

    #[test]
    fn a_child_holds_a_lock_that_it_is_given_until_it_is_killed_and_inherits_no_other() {
        let (folder, given) = place();
        let kept = folder.path().join("kept.lock");
        let kept_lock = Lock::acquire(&kept).unwrap();
        let mut child = Command::new("cat")
            .stdin(Stdio::piped())
            .stdout(Lock::acquire(&given).unwrap().into_file())
            .spawn()
            .unwrap();
        drop(kept_lock);

        Lock::acquire(&kept).unwrap();
        assert!(Lock::is_held(&given));
        child.kill().unwrap();
        child.wait().unwrap();
        Lock::acquire(&given).unwrap();
    }

    #[test]
    fn the_holders_process_id_replaces_the_last_and_survives_a_rival() {
        let (_folder, path) = place();
        super::super::write_atomically(&path, "a longer line than any pid\n", 0o666).unwrap();
        let lock = Lock::acquire(&path).unwrap();
        lock.sign();
        assert!(Lock::try_acquire(&path).unwrap().is_none());
        assert_eq!(
            std::fs::read_to_string(&path).unwrap(),
            format!("{}\n", std::process::id())
        );
    }
}
