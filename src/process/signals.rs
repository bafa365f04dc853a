//! Hears the signals that tell this process to end.

use std::ffi::c_int;

use anyhow::Result;

use super::thread;

const TERMINATING: [c_int; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

/// Calls `action`, on a thread of its own, in place of dying of SIGTERM, SIGINT or SIGHUP. Under
/// `nohup`, SIGHUP stays ignored.
pub fn on_termination(action: impl Fn() + Send + 'static) -> Result<()> {
    let mut heard = TERMINATING.to_vec();
    if handler_of(libc::SIGHUP) == libc::SIG_IGN {
        heard.retain(|signal| *signal != libc::SIGHUP);
    }
    let mut signals = signal_hook::iterator::Signals::new(heard)?;
    thread::start(move || {
        for _signal in signals.forever() {
            action();
        }
    })?;
    Ok(())
}

pub(super) fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}
