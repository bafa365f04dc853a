//! Sleeping until a file changes or a lock is freed. It polls only where the system will not tell,
//! as when an editor has used up the user's inotify watches.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, Sender, channel},
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use notify::{
    EventKind, RecursiveMode, Watcher,
    event::{AccessKind, AccessMode, ModifyKind},
};

use super::{OrTrace, system, thread};

const POLL_EVERY: Duration = Duration::from_millis(200);

/// The name, size and time of each file in a folder.
type Listing = BTreeSet<(OsString, u64, Option<SystemTime>)>;

fn list(folder: &Path) -> Listing {
    let mut listing = Listing::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if let Ok(found) = entry.metadata() {
            listing.insert((entry.file_name(), found.len(), found.modified().ok()));
        }
    }
    listing
}

fn is_news(event: EventKind) -> bool {
    // A test of the code for macOS must hear of a write as late as macOS tells: when the file is closed.
    let imitates_macos = cfg!(target_os = "linux") && !system::is_linux();
    match event {
        EventKind::Modify(ModifyKind::Data(_)) => !imitates_macos,
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => imitates_macos,
        other => !other.is_access(),
    }
}

/// Why the sleeper is woken.
enum Wake {
    Changed,
    LockFreed(PathBuf),
}

impl Wake {
    fn send(self, sender: &Sender<Self>) {
        // It fails only once the `Watch` is gone, and then nobody sleeps.
        _ = sender.send(self);
    }
}

/// Set it up before looking, so that a change between the look and the sleep is not missed.
pub struct Watch {
    watcher: Option<notify::RecommendedWatcher>,
    /// The folders that the system does not watch, each as it was last seen.
    polled: HashMap<PathBuf, Listing>,
    sender: Sender<Wake>,
    receiver: Receiver<Wake>,
    /// A thread is waiting for each of these.
    awaited_locks: HashSet<PathBuf>,
}

impl Watch {
    pub fn new() -> Self {
        let (sender, receiver) = channel();
        let watchers_sender = sender.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            // The sleeper's own reading must not wake it. An error does: a change may have been
            // lost.
            let is_no_news = event.is_ok_and(|event| !is_news(event.kind));
            if !is_no_news {
                Wake::Changed.send(&watchers_sender);
            }
        };
        Self {
            watcher: notify::recommended_watcher(on_event).or_trace("watch for changes"),
            polled: HashMap::new(),
            sender,
            receiver,
            awaited_locks: HashSet::new(),
        }
    }

    /// Wakes when a file directly in `folder` changes. The folder is made if it is missing.
    pub fn folder(&mut self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        let watched = self.watcher.as_mut().and_then(|watcher| {
            let watched = watcher.watch(folder, RecursiveMode::NonRecursive);
            watched.or_trace("watch a folder")
        });
        if watched.is_none() {
            self.polled.insert(folder.to_owned(), list(folder));
        }
        Ok(())
    }

    /// Like `folder`, for files that grow while their writer keeps them open. macOS tells of those
    /// only when they are closed.
    pub fn growing_files(&mut self, folder: &Path) -> Result<()> {
        if system::is_linux() {
            return self.folder(folder);
        }
        std::fs::create_dir_all(folder)?;
        self.polled.insert(folder.to_owned(), list(folder));
        Ok(())
    }

    /// Undoes `folder` or `growing_files`.
    pub fn forget(&mut self, folder: &Path) {
        self.polled.remove(folder);
        if let Some(watcher) = &mut self.watcher {
            // It fails for a folder that is not watched, or has been removed, which is as good.
            _ = watcher.unwatch(folder);
        }
    }

    /// Wakes once, when `wait` returns for `lock`. It is `Lock::await_release` or
    /// `Lock::await_vacancy`.
    ///
    /// Asking again before then does nothing, so a caller can ask at every look.
    pub fn lock(&mut self, lock: PathBuf, mut wait: fn(&Path)) -> Result<()> {
        if self.awaited_locks.contains(&lock) {
            return Ok(());
        }
        // Each wait takes an open file. With none to spare, the caller looks again soon.
        if self.awaited_locks.len() >= super::most_held_at_once() {
            wait = |_| std::thread::sleep(Duration::from_secs(1));
        }
        let sender = self.sender.clone();
        let awaited = lock.clone();
        thread::start(move || {
            wait(&awaited);
            Wake::LockFreed(awaited).send(&sender);
        })?;
        self.awaited_locks.insert(lock);
        Ok(())
    }

    /// A way for another thread to wake the sleeper.
    pub fn waker(&self) -> impl Fn() + Send + Sync + 'static {
        let sender = self.sender.clone();
        move || Wake::Changed.send(&sender)
    }

    /// Returns whether it was woken before `deadline`.
    pub fn sleep(&mut self, deadline: Option<Instant>) -> bool {
        let Some(first) = self.next_wake(deadline) else {
            return false;
        };
        // The caller's next look covers all that has happened by now, so that wakes it only once.
        for wake in std::iter::once(first).chain(self.receiver.try_iter()) {
            if let Wake::LockFreed(lock) = wake {
                self.awaited_locks.remove(&lock);
            }
        }
        true
    }

    fn next_wake(&mut self, deadline: Option<Instant>) -> Option<Wake> {
        loop {
            let time_left = match deadline {
                Some(deadline) => deadline.saturating_duration_since(Instant::now()),
                None => Duration::MAX,
            };
            if self.polled.is_empty() {
                return self.receiver.recv_timeout(time_left).ok();
            }
            if let Ok(wake) = self.receiver.recv_timeout(time_left.min(POLL_EVERY)) {
                return Some(wake);
            }
            if self.has_polled_folder_changed() {
                return Some(Wake::Changed);
            }
            if time_left <= POLL_EVERY {
                return None;
            }
        }
    }

    fn has_polled_folder_changed(&mut self) -> bool {
        let mut has_changed = false;
        for (folder, seen) in &mut self.polled {
            let now = list(folder);
            has_changed |= now != *seen;
            *seen = now;
        }
        has_changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Lock;

    fn is_woken(watch: &mut Watch) -> bool {
        watch.sleep(Some(Instant::now() + Duration::from_secs(60)))
    }

    /// A slow machine can only make this true, so it never fails a test wrongly.
    fn stays_asleep(watch: &mut Watch) -> bool {
        !watch.sleep(Some(Instant::now() + Duration::from_millis(50)))
    }

    #[test]
    fn a_change_before_the_sleep_is_not_missed() {
        let top = tempfile::tempdir().unwrap();
        let folder = top.path().join("made");
        let mut watch = Watch::new();
        watch.folder(&folder).unwrap();

        std::fs::write(folder.join("file"), "news").unwrap();
        assert!(is_woken(&mut watch));
    }

    /// macOS may report a change from just before the watch began.
    #[cfg(target_os = "linux")]
    #[test]
    fn neither_reading_nor_a_change_in_a_forgotten_folder_wakes() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        std::fs::write(&file, "old").unwrap();
        let mut watch = Watch::new();
        watch.folder(folder.path()).unwrap();

        std::fs::read(&file).unwrap();
        assert!(stays_asleep(&mut watch));

        watch.forget(folder.path());
        std::fs::write(&file, "new").unwrap();
        assert!(stays_asleep(&mut watch));
    }

    #[test]
    fn a_freed_lock_wakes_once_and_can_be_watched_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let mut watch = Watch::new();
        for _ in 0..2 {
            let lock = Lock::acquire(&path).unwrap();
            watch.lock(path.clone(), Lock::await_release).unwrap();
            watch.lock(path.clone(), Lock::await_release).unwrap();
            assert!(stays_asleep(&mut watch));

            drop(lock);
            assert!(is_woken(&mut watch));
            assert!(stays_asleep(&mut watch));
        }
    }

    #[test]
    fn a_folder_that_the_system_will_not_watch_wakes_only_when_it_changes() {
        let folder = tempfile::tempdir().unwrap();
        let mut watch = Watch::new();
        watch.watcher = None;
        watch.folder(folder.path()).unwrap();
        for text in ["new", "grown"] {
            assert!(stays_asleep(&mut watch));
            std::fs::write(folder.path().join("file"), text).unwrap();
            assert!(is_woken(&mut watch));
        }
    }

    #[test]
    fn wakes_that_have_piled_up_count_as_one() {
        let mut watch = Watch::new();
        let wake = watch.waker();
        wake();
        wake();
        assert!(watch.sleep(None));
        assert!(stays_asleep(&mut watch));
    }
}
