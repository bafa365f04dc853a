//! Narration on stderr: a spinner on a terminal, and plain lines elsewhere.

use std::{
    cell::RefCell,
    io::{IsTerminal, Write},
    rc::Rc,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    api::Progress,
    process::{Environment, OrTrace, thread},
    refusal::Hint,
    text::{headline, printable},
};

pub struct Narrator {
    can_spin: bool,
    spinner: RefCell<Option<ProgressBar>>,
    /// A wait reports the same step again and again. It is shown once.
    last_step: RefCell<String>,
}

impl Narrator {
    pub(super) fn new(environment: &Environment) -> Self {
        Self {
            can_spin: std::io::stderr().is_terminal() && environment.text("TERM") != Some("dumb"),
            spinner: RefCell::default(),
            last_step: RefCell::default(),
        }
    }

    /// Takes the spinner off the screen.
    pub fn clear(&self) {
        if let Some(spinner) = self.spinner.take() {
            spinner.finish_and_clear();
        }
    }

    pub(super) fn write(&self, text: &str) {
        self.clear();
        // If stderr is closed, there is nowhere left to say so.
        _ = std::io::stderr().write_all(text.as_bytes());
    }

    fn say(&self, text: &str) {
        self.write(&format!("{}\n", printable(text)));
    }
}

/// The spinner's own ticker would panic where no thread can be started. Ours then stands still.
fn keep_turning(spinner: &ProgressBar) {
    spinner.tick();
    let spinner = spinner.clone();
    let ticker = thread::start(move || {
        while !spinner.is_finished() {
            spinner.tick();
            std::thread::sleep(Duration::from_millis(150));
        }
    });
    ticker.or_trace("turn the spinner");
}

impl Drop for Narrator {
    /// The ticker keeps the spinner alive, so it would not clear itself.
    fn drop(&mut self) {
        self.clear();
    }
}

impl Progress for Rc<Narrator> {
    fn step(&self, text: &str) {
        let text = headline(text, 200);
        if self.last_step.replace(text.clone()) == text {
            return;
        }
        if !self.can_spin {
            self.say(&text);
            return;
        }
        self.clear();
        let spinner = ProgressBar::new_spinner().with_message(text);
        if let Ok(style) = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}") {
            spinner.set_style(style);
        }
        keep_turning(&spinner);
        self.spinner.replace(Some(spinner));
    }

    fn note(&self, text: &str) {
        self.say(text);
    }

    fn warn(&self, text: &str) {
        self.say(&format!("warning: {text}"));
    }

    fn advise(&self, hint: &Hint) {
        self.say(&format!("hint: {hint}"));
    }
}
