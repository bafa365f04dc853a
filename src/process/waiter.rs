//! How long one command waits for other processes, what stops it, and whom it tells meanwhile.

use std::{
    cell::{Cell, RefCell},
    path::Path,
    sync::mpsc,
    time::Duration,
};

use anyhow::Result;

use super::{
    Environment, Lock,
    control::Control,
    holder::Holder,
    thread,
    timer::{TICK, Timer},
};
use crate::{
    refusal::{Code, Refusal},
    task::Limit,
};

/// For any tool, and for any one holder of a lock, where no shorter limit applies.
pub const LONGEST_WAIT: Duration = Duration::from_secs(2 * 3600);
/// A wait for a lock finds out who holds it after this long, and then this often.
const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Patience {
    /// For one process that keeps a lock which it should have freed.
    pub with_a_holder: Duration,
    /// For a git that runs hooks, filters or a signing program of the user's.
    pub with_hooks: Duration,
    /// For a remote or a forge that shows no sign of life.
    pub with_silence: Duration,
}

impl Patience {
    pub fn usual(environment: &Environment) -> Self {
        Self {
            with_a_holder: environment.time_limit(Limit::minutes(1)),
            with_hooks: LONGEST_WAIT,
            with_silence: environment.time_limit(Limit::minutes(2)),
        }
    }
}

/// For how long it is right that another process has a lock.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    /// For a moment, as to write the ledger.
    Brief,
    /// For as long as checks or a transfer take, unless the holder is suspended.
    Long,
    /// No matter: the caller can do without the lock, and waits only this long.
    Unimportant(Duration),
}

/// A lock, and how to speak of it.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub path: &'a Path,
    /// What follows "waiting for".
    pub what: &'a str,
    pub tenure: Tenure,
}

/// Hears what is being waited for, and then None once the wait is over.
type Audience = Box<dyn Fn(Option<&str>)>;

pub struct Waiter {
    control: RefCell<Control>,
    patience: Cell<Patience>,
    audience: RefCell<Vec<Audience>>,
}

impl Waiter {
    pub fn new(environment: &Environment) -> Self {
        Self {
            control: RefCell::default(),
            patience: Cell::new(Patience::usual(environment)),
            audience: RefCell::default(),
        }
    }

    pub fn control(&self) -> Control {
        self.control.borrow().clone()
    }

    /// From now on, a stop ends every wait.
    pub fn obey(&self, control: Control) {
        self.control.replace(control);
    }

    pub fn patience(&self) -> Patience {
        self.patience.get()
    }

    pub fn change_patience(&self, change: impl FnOnce(&mut Patience)) {
        let mut patience = self.patience();
        change(&mut patience);
        self.patience.set(patience);
    }

    pub fn also_tell(&self, audience: impl Fn(Option<&str>) + 'static) {
        self.audience.borrow_mut().push(Box::new(audience));
    }

    fn tell(&self, news: Option<&str>) {
        for audience in self.audience.borrow().iter() {
            audience(news);
        }
    }

    pub fn acquire(&self, wanted: Wanted) -> Result<Lock> {
        let lock = match Lock::try_acquire(wanted.path)? {
            Some(lock) => lock,
            None => self.on_a_thread(wanted, Lock::acquire_in_the_end)??,
        };
        lock.sign();
        Ok(lock)
    }

    /// Sleeps until no process holds the lock.
    pub fn await_release(&self, wanted: Wanted) -> Result<()> {
        self.on_a_thread(wanted, Lock::await_release)
    }

    /// The system has no wait for a lock with a time limit, so a thread waits without one.
    fn on_a_thread<T: Send + 'static>(&self, wanted: Wanted, wait: fn(&Path) -> T) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        let path = wanted.path.to_owned();
        thread::start(move || {
            // A lock that comes too late is received by nobody, and dropping it frees it again.
            _ = sender.send(wait(&path));
        })?;
        self.keep_trying(wanted, |time| Ok(receiver.recv_timeout(time).ok()))
    }

    /// Calls `attempt` until it gives a value. It is to sleep for at most the time that it is given.
    pub fn keep_trying<T>(
        &self,
        wanted: Wanted,
        mut attempt: impl FnMut(Duration) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut wait = LockWait {
            waiter: self,
            wanted,
            timer: Timer::start(self.control()),
            holder: None,
            holder_since: Duration::ZERO,
            looked_at: None,
        };
        loop {
            if let Some(value) = attempt(TICK)? {
                return Ok(value);
            }
            wait.go_on()?;
        }
    }
}

struct LockWait<'a> {
    waiter: &'a Waiter,
    wanted: Wanted<'a>,
    timer: Timer,
    holder: Option<Holder>,
    /// The timer's reading when the holder last changed, or was suspended or continued. A lock that
    /// goes from hand to hand is busy and not stuck, so the limits count from then.
    holder_since: Duration,
    looked_at: Option<Duration>,
}

impl LockWait<'_> {
    /// Fails once the wait is to end.
    fn go_on(&mut self) -> Result<()> {
        if self.wanted.tenure == Tenure::Long {
            // Recording a stop needs no such lock, so there is no grace.
            self.waiter.control().check()?;
        }
        self.timer.tick()?;
        let elapsed = self.timer.elapsed();
        if elapsed >= self.looked_at.unwrap_or_default() + LOOK_EVERY {
            self.look_for_holder();
        }
        let is_suspended = self.holder.as_ref().is_some_and(|it| it.is_suspended);
        let (limit, waited) = match self.wanted.tenure {
            Tenure::Unimportant(limit) => (limit, elapsed),
            Tenure::Long if !is_suspended => (LONGEST_WAIT, elapsed - self.holder_since),
            Tenure::Brief | Tenure::Long => (
                self.waiter.patience().with_a_holder,
                elapsed - self.holder_since,
            ),
        };
        if waited >= limit {
            return Err(self.refusal(limit).into());
        }
        Ok(())
    }

    fn look_for_holder(&mut self) {
        let holder = Holder::of(self.wanted.path);
        let is_news = holder != self.holder || self.looked_at.is_none();
        self.looked_at = Some(self.timer.elapsed());
        if is_news {
            self.holder = holder;
            self.holder_since = self.timer.elapsed();
            let news = format!("waiting for {}", self.awaited());
            self.waiter.tell(Some(&news));
        }
    }

    fn awaited(&self) -> String {
        match &self.holder {
            Some(holder) => format!("{}: {holder}", self.wanted.what),
            None => self.wanted.what.to_owned(),
        }
    }

    fn refusal(&self, limit: Duration) -> Refusal {
        let way_on = match &self.holder {
            Some(Holder {
                pid,
                is_suspended: true,
                ..
            }) => format!("let that process go on, with fg or kill -CONT {pid}, then try again"),
            Some(_) => "try again once that process has ended".to_owned(),
            None => format!("try again once {} is free", self.wanted.path.display()),
        };
        let message = format!("waited {} for {}", Limit(limit), self.awaited());
        Code::Failed.because(message).hint(way_on)
    }
}

impl Drop for LockWait<'_> {
    fn drop(&mut self) {
        if self.looked_at.is_some() {
            self.waiter.tell(None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::control::{Request, Stopped, tests::listening};

    fn wanted(path: &Path, tenure: Tenure) -> Wanted<'_> {
        Wanted {
            path,
            what: "the lock",
            tenure,
        }
    }

    #[test]
    fn a_wait_that_ran_out_does_not_keep_the_lock_later() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let waiter = Waiter::new(&Environment::default());
        let lock = Lock::acquire(file.path()).unwrap();
        let briefly = Tenure::Unimportant(Duration::from_millis(1));
        let error = waiter.acquire(wanted(file.path(), briefly)).unwrap_err();
        assert_eq!(Refusal::of(&error).message, "waited 1ms for the lock");

        drop(lock);
        waiter.acquire(wanted(file.path(), Tenure::Brief)).unwrap();
    }

    #[test]
    fn a_stop_ends_the_wait_for_any_lock() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let _lock = Lock::acquire(file.path()).unwrap();
        for tenure in [Tenure::Brief, Tenure::Long] {
            let (control, send) = listening();
            let waiter = Waiter::new(&Environment::default());
            waiter.obey(control);
            waiter.also_tell(move |_| send(Request::End(Stopped::ByCommander)));
            let error = waiter.acquire(wanted(file.path(), tenure)).unwrap_err();
            assert_eq!(error.downcast_ref(), Some(&Stopped::ByCommander));
        }
    }
}
