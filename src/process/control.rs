//! How other commands reach a runner: one byte down a named pipe. Unlike a signal, it cannot hit a
//! stranger.

use std::{
    cell::Cell,
    fmt,
    fs::File,
    io::{Read, Write},
    os::{fd::OwnedFd, unix::fs::OpenOptionsExt},
    path::Path,
    rc::Rc,
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{on_termination, thread};
use crate::refusal::{Code, Refusal};

/// Why work was ended from outside. Of several, the one declared last holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stopped {
    /// There is a message that cannot wait. The next turn starts at once.
    ForPrompt,
    /// Its pane has closed, another clone has taken the task, or its processes were told to
    /// terminate.
    Lost,
    ByCommander,
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it was ended from outside")
    }
}

impl std::error::Error for Stopped {}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    End(Stopped),
    /// A paused runner is to look again at whether it can go on.
    Wake,
}

/// A runner that an earlier release started reads the same bytes.
const BYTES: [(u8, Request); 4] = [
    (b's', Request::End(Stopped::ByCommander)),
    (b'i', Request::End(Stopped::ForPrompt)),
    (b'l', Request::End(Stopped::Lost)),
    (b'w', Request::Wake),
];

impl Request {
    fn from_byte(byte: u8) -> Option<Self> {
        let (_, request) = BYTES.into_iter().find(|(known, _)| *known == byte)?;
        Some(request)
    }

    /// False if nobody reads the pipe.
    fn write_to(self, mut pipe: &File) -> bool {
        let Some((byte, _)) = BYTES.into_iter().find(|(_, known)| *known == self) else {
            return false;
        };
        pipe.write_all(&[byte]).is_ok()
    }
}

/// Opening a pipe that nobody reads then fails at once, where it would otherwise wait for a reader.
fn without_blocking() -> std::fs::OpenOptions {
    let mut options = File::options();
    options.write(true).custom_flags(libc::O_NONBLOCK);
    options
}

fn make_pipe(path: &Path) -> Result<()> {
    super::remove(path)?;
    let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: `name` is a valid C string that outlives the call. rustix has no `mkfifo` on macOS.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(why_no_pipe(path, std::io::Error::last_os_error()));
    }
    Ok(())
}

fn why_no_pipe(path: &Path, error: std::io::Error) -> anyhow::Error {
    let folder = path.parent().unwrap_or(path);
    let failure = format!("cannot make a named pipe in {}", folder.display());
    // File systems without pipes differ in how they say so.
    let lacks_pipes = [libc::EPERM, libc::EOPNOTSUPP, libc::EINVAL, libc::ENOSYS];
    if !error
        .raw_os_error()
        .is_some_and(|code| lacks_pipes.contains(&code))
    {
        return anyhow::Error::new(error).context(failure);
    }
    Code::Refused
        .because(format!(
            "{failure}: its file system has none, as a Windows drive under WSL has none"
        ))
        .evidence([error.to_string()])
        .hint("clone the repository onto another file system, such as WSL's own under ~")
        .into()
}

/// Refuses a `folder` whose file system has no named pipes, since no runner could be reached there.
pub fn require_pipes(folder: &Path) -> Result<()> {
    let probe = folder.join(format!("vexillum-pipe-{}", std::process::id()));
    match make_pipe(&probe) {
        Ok(()) => super::remove(&probe),
        Err(error) if error.is::<Refusal>() => Err(error),
        // Any other cause, such as a full disk, may pass. Whoever needs a pipe then reports it.
        Err(_) => Ok(()),
    }
}

/// Makes a new pipe at `path`. Requests wait in it for as long as the returned file is open.
pub fn create(path: &Path) -> Result<File> {
    make_pipe(path)?;
    Ok(without_blocking().read(true).open(path)?)
}

/// False if no runner is there.
pub fn send(path: &Path, request: Request) -> bool {
    without_blocking()
        .open(path)
        .is_ok_and(|pipe| request.write_to(&pipe))
}

/// The other end of `Control::stop_when_closed`.
pub fn hold_open(path: &Path) -> Result<File> {
    without_blocking().open(path).context("its runner has gone")
}

struct Listener {
    pipe: File,
    stopped: Cell<Option<Stopped>>,
    /// How many requests to end have come.
    count: Cell<u32>,
    /// A `Wake` has been taken out of the pipe since the last sleep.
    is_woken: Cell<bool>,
}

impl Listener {
    /// Empties the pipe, and remembers what was in it.
    fn take_requests(&self) {
        let mut byte = [0];
        while (&self.pipe).read_exact(&mut byte).is_ok() {
            match Request::from_byte(byte[0]) {
                Some(Request::End(why)) => {
                    self.stopped.set(self.stopped.get().max(Some(why)));
                    self.count.set(self.count.get() + 1);
                }
                Some(Request::Wake) => self.is_woken.set(true),
                None => {}
            }
        }
    }
}

/// The runner's end of the pipe. The default one has no pipe, and is never stopped.
///
/// A stop is remembered. So even if a caller drops the error, no later job starts and no later
/// `check` passes.
#[derive(Clone, Default)]
pub struct Control {
    listener: Option<Rc<Listener>>,
    /// How many stops do not count for this value. It is 0 except in one from `for_cleanup`.
    overlooked: u32,
}

impl Control {
    /// `pipe` is what `create` returned.
    pub fn listen(pipe: File) -> Self {
        let listener = Listener {
            pipe,
            stopped: Cell::new(None),
            count: Cell::new(0),
            is_woken: Cell::new(false),
        };
        Self {
            listener: Some(Rc::new(listener)),
            overlooked: 0,
        }
    }

    /// One that only this process can reach, and that a signal to terminate stops. `also` is then
    /// called, on another thread.
    pub fn stopped_by_termination(also: impl Fn() + Send + 'static) -> Result<Self> {
        let (reader, writer) = std::io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let writer = File::from(OwnedFd::from(writer));
        on_termination(move || {
            Request::End(Stopped::Lost).write_to(&writer);
            also();
        })?;
        Ok(Self::listen(OwnedFd::from(reader).into()))
    }

    pub(super) fn pipe(&self) -> Option<&File> {
        Some(&self.listener.as_ref()?.pipe)
    }

    /// Lets another thread of this process send a request.
    fn own_writer(&self) -> Result<File> {
        let pipe = self.pipe().context("nothing listens for a stop")?;
        Ok(pipe.try_clone()?)
    }

    /// Turns a signal to terminate into a stop, so that the runner can still record how it ended.
    pub fn stop_on_termination(&self) -> Result<()> {
        let pipe = self.own_writer()?;
        on_termination(move || {
            Request::End(Stopped::Lost).write_to(&pipe);
        })
    }

    /// Makes a pipe at `path`, and stops once the process that holds it open has gone.
    pub fn stop_when_closed(&self, path: &Path) -> Result<()> {
        make_pipe(path)?;
        let pipe = self.own_writer()?;
        let path = path.to_owned();
        thread::start(move || {
            // Reading a pipe waits for a writer to open it, and then for the last one to close it.
            if std::fs::read(path).is_ok() {
                Request::End(Stopped::Lost).write_to(&pipe);
            }
        })?;
        Ok(())
    }

    /// Fails if a stop has come, now or at any time before.
    pub fn check(&self) -> Result<(), Stopped> {
        let Some(listener) = &self.listener else {
            return Ok(());
        };
        listener.take_requests();
        match listener.stopped.get() {
            Some(why) if listener.count.get() > self.overlooked => Err(why),
            _ => Ok(()),
        }
    }

    /// Sleeps for `time`, or until any request comes. A `Wake` since the last sleep counts too.
    pub fn sleep(&self, time: Duration) -> Result<(), Stopped> {
        self.check()?;
        let Some(listener) = &self.listener else {
            std::thread::sleep(time);
            return Ok(());
        };
        if !listener.is_woken.get() {
            let mut pipe = [PollFd::new(&listener.pipe, PollFlags::IN)];
            // A sleep that a signal cuts short does no harm: the caller looks again.
            _ = poll(&mut pipe, Timespec::try_from(time).ok().as_ref());
        }
        let result = self.check();
        listener.is_woken.set(false);
        result
    }

    /// For work that is owed even after a stop, such as a teardown. Only a further stop ends it.
    pub fn for_cleanup(&self) -> Self {
        let Some(listener) = &self.listener else {
            return Self::default();
        };
        // A stop that waits in the pipe came before the cleanup too. It stays remembered for
        // `self`.
        listener.take_requests();
        Self {
            listener: Some(Rc::clone(listener)),
            overlooked: listener.count.get(),
        }
    }

    /// The turn that takes the urgent message is about to start. Any other stop still holds.
    pub fn forget_prompt(&self) {
        if let Some(listener) = &self.listener
            && self.check() == Err(Stopped::ForPrompt)
        {
            listener.stopped.set(None);
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn listening() -> (Control, impl Fn(Request)) {
        let folder = tempfile::tempdir().unwrap();
        let control = Control::listen(create(&folder.path().join("pipe")).unwrap());
        (control, move |request| {
            assert!(send(&folder.path().join("pipe"), request))
        })
    }

    #[test]
    fn a_file_system_without_pipes_is_named_as_the_cause_and_a_full_disk_is_not() {
        let said = |code| why_no_pipe(Path::new("bell"), std::io::Error::from_raw_os_error(code));
        assert!(said(libc::EOPNOTSUPP).to_string().contains("WSL"));
        assert!(!said(libc::ENOSPC).to_string().contains("WSL"));
    }

    #[test]
    fn a_stop_holds_for_every_later_check() {
        let (control, send) = listening();
        send(Request::Wake);
        assert_eq!(control.check(), Ok(()));
        send(Request::End(Stopped::ByCommander));
        assert_eq!(control.check(), Err(Stopped::ByCommander));
        assert_eq!(
            control.sleep(Duration::from_secs(3600)),
            Err(Stopped::ByCommander)
        );
    }

    #[test]
    fn only_a_stop_for_a_prompt_can_be_forgotten() {
        let (control, send) = listening();
        send(Request::End(Stopped::ForPrompt));
        control.forget_prompt();
        assert_eq!(control.check(), Ok(()));

        send(Request::End(Stopped::ByCommander));
        send(Request::End(Stopped::ForPrompt));
        control.forget_prompt();
        assert_eq!(control.check(), Err(Stopped::ByCommander));
    }

    #[test]
    fn a_cleanup_runs_after_a_stop_and_cannot_swallow_the_next() {
        let (control, send) = listening();
        send(Request::End(Stopped::ForPrompt));
        let cleanup = control.for_cleanup();
        assert_eq!(cleanup.check(), Ok(()));
        send(Request::End(Stopped::ByCommander));
        assert_eq!(cleanup.check(), Err(Stopped::ByCommander));
        assert_eq!(control.check(), Err(Stopped::ByCommander));
    }

    #[test]
    fn a_request_to_a_runner_that_has_gone_is_not_delivered() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pipe");
        assert!(!send(&path, Request::Wake));
        make_pipe(&path).unwrap();
        assert!(!send(&path, Request::Wake));
    }

    #[test]
    fn a_wake_that_came_before_the_sleep_ends_it() {
        let (control, send) = listening();
        send(Request::Wake);
        // Any git that runs in between looks for a stop.
        assert_eq!(control.check(), Ok(()));
        assert_eq!(control.sleep(Duration::from_secs(3600)), Ok(()));
    }

    #[test]
    fn a_runner_is_lost_once_its_pane_lets_go() {
        let (control, _send) = listening();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pane");
        control.stop_when_closed(&path).unwrap();
        let pane = File::options().write(true).open(&path).unwrap();
        assert_eq!(control.check(), Ok(()));

        drop(pane);
        assert_eq!(control.sleep(Duration::from_secs(60)), Err(Stopped::Lost));
    }
}
