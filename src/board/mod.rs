//! `git vx board`: every open task on one screen. It redraws when the ledger, a transcript or the
//! keyboard has something new.

mod action;
mod cards;
mod comments;
mod draw;
mod input;
mod keys;
mod state;

use std::{
    io::IsTerminal,
    path::Path,
    process::Stdio,
    sync::mpsc::{Receiver, channel},
};

use anyhow::Result;
use ratatui::{
    DefaultTerminal,
    crossterm::{
        execute,
        terminal::{EnterAlternateScreen, enable_raw_mode},
    },
};

use self::{
    action::Launcher,
    input::{Input, Inputs},
    keys::Then,
    state::Board,
};
use crate::{
    api::Commander,
    process::{Environment, OrTrace},
    refusal::{Code, Refusal},
    task::{Action, Step, TaskId},
    view::{Colors, Tone},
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
            match keys::take(board, &input) {
                Then::GoOn => {}
                Then::HandOver(action, id) => hand_over(board, terminal, action, id)?,
                Then::Quit => return Ok(()),
            }
        }
    }
}

/// Gives the terminal to the agent's own interface, or to a shell, until that ends.
fn hand_over(
    board: &mut Board,
    terminal: &mut DefaultTerminal,
    action: Action,
    id: TaskId,
) -> Result<()> {
    terminal.show_cursor()?;
    ratatui::try_restore()?;
    let name = id.to_string();
    let result = match action {
        Action::Attach => board
            .commander
            .attach(&name, &[], Stdio::inherit())
            .and_then(|answer| answer.into_result().map(drop)),
        _ => board.commander.exec(&name, &[], Stdio::inherit()).map(drop),
    };
    board.message = match result {
        Ok(()) => (Tone::Plain, format!("back from {}", id.short())),
        Err(error) => (Tone::Bad, Refusal::of(&error).message),
    };
    enable_raw_mode()?;
    execute!(std::io::stdout(), EnterAlternateScreen)?;
    Ok(terminal.clear()?)
}
