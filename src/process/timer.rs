//! Counts the time of one wait, and ends the wait after a stop.

use std::time::{Duration, Instant};

use super::control::{Control, Stopped};

/// A wait looks at its limits, and for a stop, this often.
pub(super) const TICK: Duration = Duration::from_millis(50);
/// Any longer gap between two ticks means that this process was suspended, as by Ctrl-Z. That is
/// not the fault of whatever it waits for, so it does not count.
const LONGEST_TICK: Duration = Duration::from_secs(1);

/// What is under way when a stop comes has this long to end by itself, as nearly every git does.
const GRACE: Duration = Duration::from_secs(2);
/// What begins after a stop is there to record it, and has this long.
const GRACE_TO_RECORD: Duration = Duration::from_secs(30);

pub(super) struct Timer {
    control: Control,
    last_tick: Instant,
    elapsed: Duration,
    /// The value of `elapsed` at which a stop ends the wait, and that stop.
    end: Option<(Duration, Stopped)>,
}

impl Timer {
    pub fn start(control: Control) -> Self {
        let stopped = control.check().err();
        Self {
            control,
            last_tick: Instant::now(),
            elapsed: Duration::ZERO,
            end: stopped.map(|stopped| (GRACE_TO_RECORD, stopped)),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// Fails once a stop has come and its grace is over.
    pub fn tick(&mut self) -> Result<(), Stopped> {
        let now = Instant::now();
        self.elapsed += LONGEST_TICK.min(now - self.last_tick);
        self.last_tick = now;
        if let Err(stopped) = self.control.check() {
            self.stop(stopped);
        }
        match self.end {
            Some((at, stopped)) if self.elapsed >= at => Err(stopped),
            _ => Ok(()),
        }
    }

    /// Begins the grace, unless that has begun already.
    pub fn stop(&mut self, stopped: Stopped) {
        let (_, why) = self.end.get_or_insert((self.elapsed + GRACE, stopped));
        *why = stopped.max(*why);
    }
}
