//! What each key does.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{
    action::{self, Job, KEYS, Pending},
    comments::Commenting,
    input::Input,
    state::{Board, Question, Tab},
};
use crate::{
    refusal::Refusal,
    task::{Action, TaskId},
    view::Tone,
};

const LINES_PER_PAGE: usize = 8;

pub(super) enum Then {
    GoOn,
    /// The terminal goes to a program in the task's camp.
    HandOver(Action, TaskId),
    Quit,
}

pub(super) fn take(board: &mut Board, input: &Input) -> Then {
    match input {
        Input::Quit => return Then::Quit,
        Input::Key { key, .. } => return take_key(board, *key),
        Input::Said(tone, text) => board.message = (*tone, text.clone()),
        Input::Resized => {}
    }
    Then::GoOn
}

fn take_key(board: &mut Board, key: KeyEvent) -> Then {
    if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL {
        return Then::Quit;
    }
    // It was true when it was said, and may no longer be.
    board.message.1.clear();
    if let Some((question, text)) = board.asking.take() {
        answer(board, question, text, key.code);
        return Then::GoOn;
    }
    if std::mem::take(&mut board.shows_help) {
        return Then::GoOn;
    }
    if let Some(review) = board.commenting.take() {
        go_on_reviewing(board, review, key.code);
        return Then::GoOn;
    }
    match key.code {
        KeyCode::Char('q') => return Then::Quit,
        KeyCode::Char('?') => board.shows_help = true,
        KeyCode::Char('n') => board.ask(Question::NewTask),
        KeyCode::Char('/') => {
            board.search.clear();
            board.ask(Question::Search);
        }
        KeyCode::Esc => board.search.clear(),
        KeyCode::Tab => {
            board.tab = board.tab.next();
            board.scroll = 0;
        }
        KeyCode::PageUp | KeyCode::PageDown => scroll(board, key.code),
        KeyCode::Char('j') => select(board, KeyCode::Down),
        KeyCode::Char('k') => select(board, KeyCode::Up),
        KeyCode::Char(letter) => return begin_action(board, letter),
        arrow => select(board, arrow),
    }
    Then::GoOn
}

fn select(board: &mut Board, arrow: KeyCode) {
    let tasks = &board.tasks;
    let Some(position) = tasks
        .iter()
        .position(|view| Some(view.task.id) == board.selected)
    else {
        return;
    };
    let group = tasks[position].group();
    let chosen = match arrow {
        KeyCode::Down => tasks.get(position + 1),
        KeyCode::Up => tasks.get(position.saturating_sub(1)),
        KeyCode::Right => tasks.iter().find(|view| view.group() > group),
        KeyCode::Left => tasks.iter().rfind(|view| view.group() < group),
        _ => None,
    };
    if let Some(view) = chosen {
        board.selected = Some(view.task.id);
    }
}

fn scroll(board: &mut Board, key: KeyCode) {
    // A transcript is scrolled from its end, so that it stays there as it grows.
    let further = match board.tab {
        Tab::Transcript => KeyCode::PageUp,
        _ => KeyCode::PageDown,
    };
    if key == further {
        board.scroll += LINES_PER_PAGE;
    } else {
        board.scroll = board.scroll.saturating_sub(LINES_PER_PAGE);
    }
}

fn begin_action(board: &mut Board, letter: char) -> Then {
    let action = KEYS.iter().find(|(key, ..)| *key == letter);
    let (Some(&(_, action, _)), Some(view)) = (action, board.selected()) else {
        return Then::GoOn;
    };
    let id = view.task.id;
    if let Err(why) = action::applies(view, action) {
        board.message = (
            Tone::Bad,
            Refusal::not_allowed(&view.task, action, why).message,
        );
        return Then::GoOn;
    }
    match action {
        Action::Attach | Action::Exec => return Then::HandOver(action, id),
        Action::Review => match Commenting::begin(board.commander, id) {
            Ok(review) => board.commenting = Some(review),
            Err(error) => board.message = (Tone::Bad, Refusal::of(&error).message),
        },
        Action::Decide | Action::Prompt => board.ask(Question::Text(action, id)),
        _ => board.ask(Question::Confirm(action, id)),
    }
    Then::GoOn
}

fn go_on_reviewing(board: &mut Board, mut review: Commenting, key: KeyCode) {
    match key {
        KeyCode::Char('s') => return board.launcher.launch(Job::Review(Box::new(review))),
        KeyCode::Esc | KeyCode::Char('q') if review.comments.is_empty() => return,
        KeyCode::Esc | KeyCode::Char('q') => board.ask(Question::DropComments),
        KeyCode::Enter | KeyCode::Char('c') => board.ask(Question::Comment),
        KeyCode::Down | KeyCode::Char('j') => review.move_by(1),
        KeyCode::Up | KeyCode::Char('k') => review.move_by(-1),
        KeyCode::PageDown => review.move_by(LINES_PER_PAGE.cast_signed()),
        KeyCode::PageUp => review.move_by(-LINES_PER_PAGE.cast_signed()),
        _ => {}
    }
    board.commenting = Some(review);
}

fn answer(board: &mut Board, question: Question, mut text: String, key: KeyCode) {
    if !question.takes_text() {
        if key == KeyCode::Char('y') {
            carry_out(board, question, text);
        }
        return;
    }
    match key {
        KeyCode::Enter if text.trim().is_empty() => return,
        KeyCode::Enter => return carry_out(board, question, text),
        KeyCode::Esc if question == Question::Search => return board.search.clear(),
        KeyCode::Esc => return,
        KeyCode::Char(letter) => text.push(letter),
        KeyCode::Backspace => {
            text.pop();
        }
        _ => {}
    }
    if question == Question::Search {
        board.search.clone_from(&text);
    }
    board.asking = Some((question, text));
}

fn carry_out(board: &mut Board, question: Question, text: String) {
    match question {
        Question::Text(action, id) | Question::Confirm(action, id) => {
            board.launcher.launch(Job::On(Pending { action, id, text }));
        }
        Question::NewTask => board.launcher.launch(Job::Dispatch(text)),
        Question::Comment => {
            if let Some(review) = &mut board.commenting {
                review.add(text);
            }
        }
        Question::DropComments => board.commenting = None,
        Question::Search => {}
    }
}
