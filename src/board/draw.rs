//! The board's layout: the cards, the selected task below them, and two lines at the bottom.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style},
    text::{Line, Span},
    widgets::{Block, Paragraph, Wrap},
};

use super::{
    action::{self, KEYS},
    cards,
    comments::Commenting,
    state::{Board, Question, Tab},
};
use crate::{
    api::TaskView,
    task::Status,
    text::{count, printable},
    view::{self, Colors, Page, Tone, gist, page::Piece, step},
};

const HELP: &str = "\
arrows, j, k   choose a task
tab            its transcript, diff, checks or details
pgup, pgdn     scroll that
n              dispatch a new task, with the default agent
/              show only the tasks with these words; esc shows all again
d              decide: answer its question
p              prompt: tell its agent something more
c              comment on lines of its diff, and send that to its agent
r, x           resume it; stop it
v, l, s        verify it; land it; ship it as a pull request
K              strike: end it, if no work would be lost
a              attach: open the agent's own interface on it
!              open a shell in its worktree
q              quit; the agents work on

The last line offers only the keys that apply to the chosen task.";

pub(super) fn draw(frame: &mut Frame, board: &Board) {
    let rows = [
        Constraint::Fill(1),
        Constraint::Length(1),
        Constraint::Length(1),
    ];
    let [main, message, keys] = Layout::vertical(rows).areas(frame.area());
    if board.shows_help {
        frame.render_widget(
            Paragraph::new(HELP).block(Block::bordered().title(" keys ")),
            main,
        );
    } else if let Some(review) = &board.commenting {
        draw_review(frame, board, review, main);
    } else {
        let [tasks, selected] =
            Layout::vertical([Constraint::Ratio(1, 2), Constraint::Fill(1)]).areas(main);
        cards::draw(frame, board, tasks);
        draw_selected(frame, board, selected);
    }
    frame.render_widget(message_line(board, message.width), message);
    frame.render_widget(key_line(board, keys.width), keys);
}

pub(super) fn span(board: &Board, tone: Tone, text: &str) -> Span<'static> {
    let colored = |color| match board.colors {
        Colors::On => Style::new().fg(color),
        Colors::Off => Style::new(),
    };
    let style = match tone {
        Tone::Plain => Style::new(),
        Tone::Faint => Style::new().dim(),
        Tone::Strong => Style::new().bold(),
        Tone::Good => colored(Color::Green),
        Tone::Warn => colored(Color::Yellow),
        Tone::Bad => colored(Color::Red),
        Tone::Hint => colored(Color::Cyan),
        Tone::Added => colored(Color::Green).reversed(),
        Tone::Removed => colored(Color::Red).reversed(),
    };
    Span::styled(
        printable(text).replace('\t', "    ").replace('\n', " "),
        style,
    )
}

fn styled_lines(board: &Board, lines: &[Vec<Piece>]) -> Vec<Line<'static>> {
    let styled = |line: &Vec<Piece>| {
        line.iter()
            .map(|(tone, text)| span(board, *tone, text))
            .collect()
    };
    lines.iter().map(styled).collect()
}

/// The page's lines, without the empty one that a finished page ends with.
fn written_lines(page: &Page) -> &[Vec<Piece>] {
    match page.lines.split_last() {
        Some((last, before)) if last.is_empty() => before,
        _ => &page.lines,
    }
}

fn message_line(board: &Board, width: u16) -> Span<'static> {
    let Some((question, text)) = &board.asking else {
        if !board.search.is_empty() && board.message.1.is_empty() {
            return span(
                board,
                Tone::Hint,
                &format!("only those with: {} (esc shows all)", board.search),
            );
        }
        let (tone, text) = &board.message;
        return span(board, *tone, text);
    };
    let subject = match question {
        Question::Confirm(action, id) | Question::Text(action, id) => {
            format!("{} {}", step::verb(*action), id.short())
        }
        Question::NewTask => "new task".to_owned(),
        Question::Search => "search".to_owned(),
        Question::Comment => "comment".to_owned(),
        Question::DropComments => "drop your comments".to_owned(),
    };
    if !question.takes_text() {
        return span(board, Tone::Strong, &format!("{subject}? y/n"));
    }
    // Of a long text it is the end that is shown, where the typing is.
    let room = usize::from(width).saturating_sub(subject.len() + ": _".len());
    let hidden = text.chars().count().saturating_sub(room);
    let shown: String = text.chars().skip(hidden).collect();
    span(board, Tone::Strong, &format!("{subject}: {shown}_"))
}

/// Only the keys that apply are offered. Those that there is no room for are left to the help.
fn key_line(board: &Board, width: u16) -> Line<'static> {
    let line_of = |keys: &[(String, &str)]| -> Line<'static> {
        let spans = keys.iter().flat_map(|(key, name)| {
            [
                span(board, Tone::Strong, key),
                span(board, Tone::Faint, &format!(" {name} ")),
            ]
        });
        spans.collect()
    };
    let named = |keys: &[(&str, &'static str)]| {
        Vec::from_iter(keys.iter().map(|(key, name)| ((*key).to_owned(), *name)))
    };
    if board
        .asking
        .as_ref()
        .is_some_and(|(question, _)| question.takes_text())
    {
        return line_of(&named(&[("enter", "done"), ("esc", "cancel")]));
    }
    if board.shows_help {
        return line_of(&named(&[("any key", "back")]));
    }
    if board.commenting.is_some() {
        return line_of(&named(&[
            ("arrows", "choose a line"),
            ("enter", "comment"),
            ("s", "send"),
            ("esc", "leave"),
        ]));
    }
    let mut keys = Vec::new();
    for (key, action, name) in KEYS {
        if board
            .selected()
            .is_some_and(|view| action::applies(view, action).is_ok())
        {
            keys.push((key.to_string(), name));
        }
    }
    keys.extend(named(&[("n", "new"), ("/", "search")]));
    let always = named(&[("?", "help"), ("q", "quit")]);
    loop {
        let line = line_of(&[keys.as_slice(), &always].concat());
        if line.width() <= usize::from(width) + 1 || keys.pop().is_none() {
            return line;
        }
    }
}

fn draw_review(frame: &mut Frame, board: &Board, review: &Commenting, area: Rect) {
    let title = format!(
        " review of {}: {} ",
        review.id.short(),
        count(review.comments.len(), "comment")
    );
    let block = Block::bordered().title(title);
    let inner = block.inner(area);
    frame.render_widget(block, area);
    let lines = written_lines(&review.page);
    let height = usize::from(inner.height).min(lines.len());
    let first = review
        .cursor
        .saturating_sub(height / 2)
        .min(lines.len() - height);
    draw_lines(frame, board, &lines[first..first + height], inner);
    if let Some(row) = inner.rows().nth(review.cursor - first) {
        frame.buffer_mut().set_style(row, Style::new().reversed());
    }
}

fn draw_selected(frame: &mut Frame, board: &Board, area: Rect) {
    let help = Line::from(span(board, Tone::Faint, " arrows, tab, pgup, pgdn ")).right_aligned();
    let block = Block::bordered().title(tab_line(board)).title(help);
    let inner = block.inner(area);
    frame.render_widget(block, area);
    let Some(view) = board.selected() else {
        let text = if board.search.is_empty() {
            "No open tasks. Press n for a new one."
        } else {
            "No task has those words."
        };
        frame.render_widget(text, inner);
        return;
    };

    let summary = styled_lines(board, written_lines(&summary(view)));
    let width = usize::from(inner.width.max(1));
    let wrapped_height: usize = summary
        .iter()
        .map(|line| line.width().div_ceil(width).max(1))
        .sum();
    let summary_height = Constraint::Max(u16::try_from(wrapped_height).unwrap_or(u16::MAX));
    let [top, rest] = Layout::vertical([summary_height, Constraint::Min(2)]).areas(inner);
    frame.render_widget(Paragraph::new(summary).wrap(Wrap { trim: false }), top);

    let lines = written_lines(board.page());
    let height = usize::from(rest.height).min(lines.len());
    let furthest = lines.len() - height;
    let first = match board.tab {
        Tab::Transcript => furthest.saturating_sub(board.scroll),
        _ => furthest.min(board.scroll),
    };
    draw_lines(frame, board, &lines[first..first + height], rest);
}

fn draw_lines(frame: &mut Frame, board: &Board, lines: &[Vec<Piece>], area: Rect) {
    let shown = styled_lines(board, lines);
    frame.render_widget(Paragraph::new(shown.clone()), area);
    // A line that the edge cuts off must not look whole.
    for (line, row) in shown.iter().zip(area.rows()) {
        if line.width() > usize::from(row.width) {
            frame.render_widget(Line::from("…").right_aligned(), row);
        }
    }
}

fn tab_line(board: &Board) -> Line<'static> {
    let mut line = Line::default();
    for tab in Tab::ALL {
        if tab == board.tab {
            line.push_span(span(board, Tone::Strong, &format!("[{tab}]")));
        } else {
            line.push_span(span(board, Tone::Faint, &format!(" {tab} ")));
        }
    }
    line
}

/// What stands above the page, whichever tab is chosen.
fn summary(selected: &TaskView) -> Page {
    let mut page = Page::default();
    if selected.task.status == Status::Blocked {
        view::task::add_question(&mut page, selected);
    } else {
        page.put(Tone::Strong, format!("{}  ", selected.task.id.short()));
        page.line(Tone::of(selected.task.status), gist::gist(selected));
    }
    page
}
