//! `git vx board`: every open task on one screen. It redraws when the ledger, a transcript or the
//! keyboard has something new.

mod action;
mod draw;
mod input;
mod keys;
mod state;

use std::{
    io::IsTerminal,
    path::Path,
    sync::mpsc::{Receiver, channel},
};

use anyhow::Result;
use ratatui::DefaultTerminal;

use self::{
    action::Launcher,
    input::{Input, Inputs},
    keys::Then,
    state::Board,
};
use crate::{
    api::Commander,
    process::{Environment, OrTrace},
    refusal::Code,
    task::Step,
    view::Colors,
};

/// Each action opens the repository anew, on a thread of its own, from `folder` with `environment`.
pub fn run(
    commander: &Commander,
    folder: &Path,
    environment: &Environment,
    colors: Colors,
) -> Result<()> {
    if !std::io::stdout().is_terminal() || !std::io::stdin().is_terminal() {
        return Err(Code::Usage
            .because("the board needs a terminal")
            .hint(Step::Status)
            .into());
    }
    let watcher = commander.watcher()?;
    let (sender, receiver) = channel();
    let inputs = Inputs::new(sender, watcher.waker());
    inputs.quit_on_termination()?;
    inputs.quit_on_hang_up()?;
    let launcher = Launcher {
        folder: folder.to_owned(),
        environment: environment.clone(),
        inputs: inputs.clone(),
    };
    let mut board = Board::new(commander, watcher, launcher, colors);

    // This also installs a panic hook that restores the terminal.
    let mut terminal = ratatui::try_init()?;
    let result = inputs
        .listen_to_keyboard()
        .and_then(|()| show(&mut board, &mut terminal, &receiver));
    if terminal.show_cursor().or_trace("show the cursor").is_none() {
        // The terminal has gone. Dropping this would complain to it, and panic when that fails.
        std::mem::forget(terminal);
    }
    ratatui::try_restore().or_trace("restore the terminal");
    result
}

fn show(board: &mut Board, terminal: &mut DefaultTerminal, inputs: &Receiver<Input>) -> Result<()> {
    loop {
        board.refresh()?;
        terminal.draw(|frame| draw::draw(frame, board))?;
        board.sleep();
        for input in inputs.try_iter() {
            if keys::take(board, input) == Then::Quit {
                return Ok(());
            }
        }
    }
}
