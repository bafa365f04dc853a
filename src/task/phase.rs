//! Where a task stands, in one word.

use super::{Status, Task, event::Review};
use crate::text::words;

words!(
    /// Finer than `Status`, whose nine words are stored and promised to scripts. A task that is
    /// `done` there may be ready, red, in conflict, landed or struck.
    Phase {
        Pending = "pending",
        Queued = "queued",
        /// Something outside its work must be mended before it can go on.
        Held = "held",
        Working = "working",
        /// Its runner has found proof, and is verifying or landing it.
        Checking = "checking",
        Paused = "paused",
        Blocked = "blocked",
        /// It has proof, and nothing is known against it.
        Ready = "ready",
        /// A gate, a check or the review objects to it.
        Red = "red",
        Conflict = "conflict",
        Unconfirmed = "unconfirmed",
        Failed = "failed",
        Interrupted = "interrupted",
        Shipped = "shipped",
        /// All of it has landed, whether or not its camp has gone back.
        Landed = "landed",
        Struck = "struck",
    }
);

impl Task {
    pub fn phase(&self) -> Phase {
        if self.is_wholly_landed() {
            return Phase::Landed;
        }
        if !self.is_open() {
            return Phase::Struck;
        }
        if self.queued.is_some() {
            return Phase::Queued;
        }
        if self.hold().is_some() {
            return Phase::Held;
        }
        match self.status {
            Status::Pending => Phase::Pending,
            Status::Running if self.pause.is_some() => Phase::Paused,
            Status::Running if self.is_being_checked => Phase::Checking,
            Status::Running => Phase::Working,
            Status::Blocked => Phase::Blocked,
            Status::Done => self.phase_when_done(),
            Status::Failed => Phase::Failed,
            Status::Interrupted => Phase::Interrupted,
            Status::Unconfirmed => Phase::Unconfirmed,
            Status::Shipped => Phase::Shipped,
            Status::Struck => Phase::Struck,
        }
    }

    fn phase_when_done(&self) -> Phase {
        if let Some(checked) = self.current_check()
            && checked.problem.is_some()
        {
            // Only a conflict keeps the commit to examine from being built.
            return match checked.commit {
                None => Phase::Conflict,
                Some(_) => Phase::Red,
            };
        }
        if self.current_review().is_some_and(Review::blocks) {
            return Phase::Red;
        }
        Phase::Ready
    }

    /// The `phase` that scripts read. It says more of a task that has been struck.
    pub fn phase_word(&self) -> &'static str {
        match self.phase() {
            Phase::Landed | Phase::Struck if self.undone.is_some() => "reverted",
            Phase::Struck if self.is_discarded() => "discarded",
            Phase::Struck if self.status == Status::Shipped => Phase::Shipped.word(),
            phase => phase.word(),
        }
    }

    /// How a message describes it after "it is".
    pub fn standing(&self) -> &'static str {
        match self.phase() {
            _ if self.undone.is_some() => "reverted",
            Phase::Conflict => "in conflict",
            Phase::Checking => "being checked",
            Phase::Working => "running",
            phase => phase.word(),
        }
    }
}
