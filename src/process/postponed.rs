//! Puts off the end of this process, for work that must not be left half done.

use std::sync::atomic::{AtomicI32, Ordering};

use libc::c_int;

use super::signals::handler_of;

const SIGNALS: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

/// The work may hang in a filter or a hook, so a signal is put off for no more seconds than this.
const GRACE: u32 = 10;

/// The first signal that has come, or 0.
static CAME: AtomicI32 = AtomicI32::new(0);

/// While this lives, a signal that would end the process does so only once it is dropped.
///
/// Children are not covered. Ctrl-C still ends them at once, and the holder can then clean up after
/// them. A signal that is ignored, or that has a handler, is left as it is.
pub struct PostponedSignals(Vec<c_int>);

impl PostponedSignals {
    pub fn begin() -> Self {
        let mut fatal = SIGNALS.to_vec();
        fatal.retain(|signal| handler_of(*signal) == libc::SIG_DFL);
        let handler: extern "C" fn(c_int) = remember;
        for signal in &fatal {
            // SAFETY: `remember` does only what a signal handler may do.
            unsafe { libc::signal(*signal, handler as libc::sighandler_t) };
        }
        Self(fatal)
    }

    /// Whether a signal is being put off, by this value or by another.
    pub(super) fn has_one_come(&self) -> bool {
        CAME.load(Ordering::SeqCst) != 0
    }
}

impl Drop for PostponedSignals {
    fn drop(&mut self) {
        for signal in &self.0 {
            // SAFETY: the call takes no pointer.
            unsafe { libc::signal(*signal, libc::SIG_DFL) };
        }
        let signal = CAME.load(Ordering::SeqCst);
        if self.0.contains(&signal) {
            // SAFETY: the call takes no pointer.
            unsafe { libc::raise(signal) };
        }
    }
}

extern "C" fn remember(signal: c_int) {
    let is_first = CAME.compare_exchange(0, signal, Ordering::SeqCst, Ordering::SeqCst);
    if is_first.is_ok() {
        // SAFETY: a signal handler may call this. Nothing handles SIGALRM, so it ends the process.
        unsafe { libc::alarm(GRACE) };
    }
}
