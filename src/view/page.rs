//! Styled text. All that goes onto a page is stripped of control codes, so no view can forget to.

use std::iter::repeat_n;

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::{
    task::Status,
    text::{is_one_printable_line, printable},
};

/// The room between two columns of a table.
const GAP: usize = 2;
const MOST_WRAPPED_LINES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Colors {
    On,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Faint,
    Strong,
    Good,
    Warn,
    Bad,
    Hint,
    /// The words that were added within a line of a diff.
    Added,
    Removed,
}

impl Tone {
    pub fn of(status: Status) -> Self {
        match status {
            Status::Done | Status::Shipped => Self::Good,
            Status::Blocked | Status::Unconfirmed | Status::Interrupted => Self::Warn,
            Status::Failed => Self::Bad,
            Status::Running => Self::Hint,
            Status::Pending | Status::Struck => Self::Faint,
        }
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Faint => Style::new().dimmed(),
            Self::Strong => Style::new().bold(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warn => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
            Self::Hint => AnsiColor::Cyan.on_default(),
            Self::Added => AnsiColor::Green.on_default().invert(),
            Self::Removed => AnsiColor::Red.on_default().invert(),
        }
    }
}

/// A piece of a line, or a cell of a table.
pub type Piece = (Tone, String);

/// A piece that is one printable line, with the number of columns that it takes.
struct Cell {
    tone: Tone,
    text: String,
    width: usize,
}

impl Cell {
    fn of((tone, mut text): Piece) -> Self {
        if !is_one_printable_line(&text) {
            text = printable(&text).replace(['\n', '\t'], " ");
        }
        Self {
            tone,
            width: text.width(),
            text,
        }
    }
}

pub struct Page {
    /// The last line is the one that is still being written, so it is often empty.
    pub lines: Vec<Vec<Piece>>,
}

impl Default for Page {
    fn default() -> Self {
        Self {
            lines: vec![Vec::new()],
        }
    }
}

impl Page {
    pub fn of(text: &str) -> Self {
        let mut page = Self::default();
        page.line(Tone::Plain, text.trim_end());
        page
    }

    pub fn is_empty(&self) -> bool {
        self.lines.iter().all(Vec::is_empty)
    }

    /// Adds text to the line that is being written.
    pub fn put(&mut self, tone: Tone, text: impl AsRef<str>) {
        for (position, piece) in printable(text.as_ref()).split('\n').enumerate() {
            if position > 0 {
                self.lines.push(Vec::new());
            }
            if let Some(line) = self.lines.last_mut()
                && !piece.is_empty()
            {
                line.push((tone, piece.to_owned()));
            }
        }
    }

    /// Adds text, and ends the line.
    pub fn line(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.put(tone, text);
        self.lines.push(Vec::new());
    }

    /// A line of plain text after a label in `tone`.
    pub fn labelled(&mut self, tone: Tone, label: impl AsRef<str>, text: impl AsRef<str>) {
        self.put(tone, label);
        self.line(Tone::Plain, text);
    }

    pub fn indented(&mut self, tone: Tone, text: impl AsRef<str>) {
        for line in text.as_ref().lines() {
            self.line(tone, format!("  {line}").trim_end());
        }
    }

    /// Begins a section, with an empty line before it unless it is the first thing on the page.
    pub fn heading(&mut self, text: impl AsRef<str>) {
        if self.lines.len() > 1 {
            self.lines.push(Vec::new());
        }
        self.line(Tone::Strong, text);
    }

    /// Adds aligned rows that fit `width`. A row of one cell is a heading, and belongs to no column.
    /// The last column often has a reason, so what does not fit there goes on lines of its own.
    pub fn table(&mut self, rows: Vec<Vec<Piece>>, width: usize) {
        let measure = |row: Vec<Piece>| row.into_iter().map(Cell::of).collect();
        let rows: Vec<Vec<Cell>> = rows.into_iter().map(measure).collect();
        let widths = column_widths(&rows, width);
        let mut spread = Vec::new();
        for mut row in rows {
            let is_full = row.len() == widths.len() && row.len() > 2;
            let overflow =
                row.pop_if(|cell| is_full && widths.last().is_some_and(|room| cell.width > *room));
            if let Some(Cell { tone, text, .. }) = overflow {
                let indent = " ".repeat(indent_of(&row[0].text) + GAP);
                row.push(Cell::of((tone, String::new())));
                spread.extend([row, vec![Cell::of((tone, indent + &text))]]);
            } else {
                spread.push(row);
            }
        }
        let widths = column_widths(&spread, width);
        for row in spread {
            match row.as_slice() {
                [only] => self.line(only.tone, wrap(&only.text, width).join("\n")),
                _ => self.row(row, &widths, width),
            }
        }
    }

    fn row(&mut self, cells: Vec<Cell>, column_widths: &[usize], width: usize) {
        // No line ends in spaces, so nothing follows the last cell that has any text.
        let last = cells
            .iter()
            .rposition(|cell| !cell.text.is_empty())
            .unwrap_or(0);
        let mut line = self.lines.pop().unwrap_or_default();
        line.reserve_exact(last + 1);
        let mut room = width;
        for (column, mut cell) in cells.into_iter().enumerate().take(last + 1) {
            // A title may use the room of an empty cell after it.
            let is_title_alone = column == last && column + 2 == column_widths.len();
            let most = if is_title_alone {
                room
            } else {
                column_widths[column].min(room)
            };
            if cell.width > most {
                cell = Cell::of((cell.tone, fit(&cell.text, most)));
            }
            if column < last {
                let taken = (column_widths[column] + GAP).min(room);
                cell.text.extend(repeat_n(' ', taken - cell.width));
                room -= taken;
            }
            if !cell.text.is_empty() {
                line.push((cell.tone, cell.text));
            }
        }
        self.lines.extend([line, Vec::new()]);
    }

    pub fn render(&self, colors: Colors) -> String {
        let mut rendered = String::new();
        for (position, line) in self.lines.iter().enumerate() {
            if position > 0 {
                rendered.push('\n');
            }
            for (tone, text) in line {
                match colors {
                    Colors::On => rendered += &format!("{0}{text}{0:#}", tone.style()),
                    Colors::Off => rendered += text,
                }
            }
        }
        rendered
    }
}

/// Each column is as wide as its widest cell. Where that is too much, the last two give way: each may
/// have half of what is left, and whatever the other does not need.
fn column_widths(rows: &[Vec<Cell>], width: usize) -> Vec<usize> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows.iter().filter(|row| row.len() > 1) {
        for (column, cell) in row.iter().enumerate() {
            widths[column] = widths[column].max(cell.width);
        }
    }
    if let [fixed @ .., second_last, last] = widths.as_mut_slice() {
        let gaps = GAP * (fixed.len() + 1);
        let room = width.saturating_sub(fixed.iter().sum::<usize>() + gaps);
        let share = room.saturating_sub(*last).max(room / 2);
        *second_last = share.min(*second_last);
        *last = (room - *second_last).min(*last);
    }
    widths
}

fn indent_of(text: &str) -> usize {
    text.len() - text.trim_start_matches(' ').len()
}

/// Breaks at spaces. Every line keeps the indent of the first.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let indent = &text[..indent_of(text)];
    let mut lines = Vec::new();
    let mut line = text.to_owned();
    while line.width() > width && lines.len() + 1 < MOST_WRAPPED_LINES {
        let fitting = fit(&line, width + 1);
        let fitting = fitting.trim_end_matches('…');
        // A word that is longer than a line, such as a path, is broken anywhere.
        let end = fitting
            .rfind(' ')
            .filter(|end| *end > indent.len())
            .unwrap_or(fitting.len());
        if end <= indent.len() || line[..end].width() > width {
            break;
        }
        lines.push(line[..end].to_owned());
        line = format!("{indent}{}", line[end..].trim_start());
    }
    lines.push(fit(&line, width));
    lines
}

/// At most `width` columns of the terminal, with an ellipsis where the text was cut.
pub fn fit(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let Some(mut room) = width.checked_sub(1) else {
        return String::new();
    };
    let mut cut = String::new();
    for character in text.chars() {
        let needed = character.width().unwrap_or(0);
        if needed > room {
            break;
        }
        room -= needed;
        cut.push(character);
    }
    cut + "…"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(width: usize) -> String {
        let row = |title: &str| {
            let cells = ["id", title, "a long note about it"];
            cells.map(|text| (Tone::Plain, text.to_owned())).to_vec()
        };
        let mut page = Page::default();
        page.table(vec![row("修复登录令牌刷新"), row("a\x1b[2J\nb")], width);
        page.render(Colors::Off)
    }

    #[test]
    fn a_table_fits_any_width_with_wide_characters() {
        assert_eq!(
            table(26),
            "id  修复登录令牌刷新\n  a long note about it\nid  a b\n  a long note about it\n"
        );
        for width in 0..60 {
            assert!(
                table(width).lines().all(|line| line.width() <= width),
                "{width}"
            );
        }
    }
}
