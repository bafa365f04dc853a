//! What other threads tell the board: keys, signals, and how its actions are going.

use std::sync::{
    Arc,
    mpsc::{Sender, channel},
};

use anyhow::Result;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent};
use rustix::event::{PollFd, PollFlags, poll};

use crate::{
    api::Progress,
    process::{self, thread},
    refusal::Hint,
    view::Tone,
};

pub(super) enum Input {
    /// After a key that may hand the terminal to another program, no more is read until this sender
    /// is dropped.
    Key {
        key: KeyEvent,
        _reader: Sender<()>,
    },
    Resized,
    /// A line to show at the bottom.
    Said(Tone, String),
    Quit,
}

#[derive(Clone)]
pub(super) struct Inputs {
    sender: Sender<Input>,
    wake_board: Arc<dyn Fn() + Send + Sync>,
}

impl Inputs {
    pub fn new(sender: Sender<Input>, wake_board: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            sender,
            wake_board: Arc::new(wake_board),
        }
    }

    pub fn send(&self, input: Input) {
        // Once the board has quit, nobody is left to tell.
        if self.sender.send(input).is_ok() {
            (self.wake_board)();
        }
    }

    /// The terminal must be restored even when the process is told to end.
    pub fn quit_on_termination(&self) -> Result<()> {
        let inputs = self.clone();
        process::on_termination(move || inputs.send(Input::Quit))
    }

    /// A terminal can go away without a signal. The keyboard's reader then spins, and never says so.
    pub fn quit_on_hang_up(&self) -> Result<()> {
        let inputs = self.clone();
        thread::start(move || {
            if await_hang_up() {
                inputs.send(Input::Quit);
            }
        })?;
        Ok(())
    }

    pub fn listen_to_keyboard(self) -> Result<()> {
        thread::start(move || {
            while let Ok(event) = event::read() {
                let Some(key) = event.as_key_press_event() else {
                    self.send(Input::Resized);
                    continue;
                };
                let (sender, taken) = channel();
                self.send(Input::Key {
                    key,
                    _reader: sender,
                });
                if matches!(key.code, KeyCode::Char('a' | '!')) {
                    while taken.recv().is_ok() {}
                }
            }
            self.send(Input::Quit);
        })?;
        Ok(())
    }
}

/// False where the system cannot tell.
fn await_hang_up() -> bool {
    let stdin = std::io::stdin();
    // A hang-up is reported although nothing is asked for.
    let mut terminal = [PollFd::new(&stdin, PollFlags::empty())];
    while poll(&mut terminal, None) == Err(rustix::io::Errno::INTR) {}
    let gone = PollFlags::HUP | PollFlags::ERR;
    terminal[0].revents().intersects(gone)
}

impl Progress for Inputs {
    fn step(&self, text: &str) {
        self.send(Input::Said(Tone::Hint, text.to_owned()));
    }

    fn note(&self, text: &str) {
        self.send(Input::Said(Tone::Plain, text.to_owned()));
    }

    fn warn(&self, text: &str) {
        self.send(Input::Said(Tone::Warn, text.to_owned()));
    }

    fn advise(&self, hint: &Hint) {
        self.send(Input::Said(Tone::Hint, hint.to_string()));
    }
}
