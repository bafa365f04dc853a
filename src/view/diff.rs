//! Diffs for people, with the changed words marked and the hidden characters spelled out.

use std::{collections::HashMap, time::Duration};

use similar::{ChangeTag, InlineChange, TextDiff};

use super::{Page, Tone};
use crate::{
    api::{Content, Diff, FileDiff, Uncommitted},
    brief::news::{Place, PlacedLine},
    task::Notice,
    text::{count, visible, visible_name},
};

/// How the words that changed within a line are marked.
#[derive(Clone, Copy, PartialEq)]
pub enum Marks {
    Color,
    /// In the text too, as `[-old-]` and `{+new+}`.
    Brackets,
}

pub fn patch(diff: &Diff, marks: Marks) -> Page {
    placed_patch(diff, marks).0
}

/// A patch, and for each of its lines what a comment there would be about.
pub fn placed_patch(diff: &Diff, marks: Marks) -> (Page, Vec<Place>) {
    let mut page = Page::default();
    let mut places = Vec::new();
    for file in &diff.versions {
        let path = visible_name(&file.path).to_string();
        let mut lines = Lines::new();
        add_file(&mut page, file, marks, &mut lines);
        for row in places.len()..page.lines.len() - 1 {
            places.push(Place {
                path: path.clone(),
                line: lines.remove(&row),
            });
        }
    }
    (page, places)
}

/// The line of a file that each row of a page shows, if it shows one.
type Lines = HashMap<usize, PlacedLine>;

pub fn names(diff: &Diff) -> Page {
    let mut page = Page::default();
    for file in &diff.files {
        page.line(Tone::Plain, visible_name(file.path.as_bytes()));
    }
    page
}

/// `shown` is the uncommitted work, in the same form as the page has the rest.
pub fn add_uncommitted(page: &mut Page, uncommitted: &Uncommitted, shown: Page) {
    page.heading("Uncommitted in its camp, and no part of what would land:");
    page.lines.pop();
    page.lines.extend(shown.lines);
    for path in &uncommitted.withheld {
        page.line(
            Tone::Warn,
            format!(
                "{} is new, and is secret or large",
                visible_name(path.as_bytes())
            ),
        );
    }
}

pub fn left_out(uncommitted: &Uncommitted) -> Page {
    let how_many = count(uncommitted.paths().count(), "uncommitted file");
    Page::of(&format!(
        "its camp also holds {how_many}: {}",
        Notice::list(uncommitted.paths())
    ))
}

fn add_file(page: &mut Page, file: &FileDiff, marks: Marks, lines: &mut Lines) {
    let path = visible_name(&file.path);
    let mut old_name = format!("a/{path}");
    let mut new_name = format!("b/{path}");
    page.line(Tone::Strong, format!("diff --git {old_name} {new_name}"));
    match (&file.old_mode, &file.new_mode) {
        (None, Some(mode)) => {
            page.line(Tone::Strong, format!("new file mode {mode}"));
            old_name = "/dev/null".to_owned();
        }
        (Some(mode), None) => {
            page.line(Tone::Strong, format!("deleted file mode {mode}"));
            new_name = "/dev/null".to_owned();
        }
        (Some(old), Some(new)) if old != new => {
            page.line(Tone::Strong, format!("old mode {old}\nnew mode {new}"));
        }
        _ => {}
    }
    let sides = [&file.old, &file.new];
    if sides.contains(&&Content::TooLarge) {
        page.line(Tone::Warn, "Too large to show here. A pipe gets its patch.");
        return;
    }
    if sides.contains(&&Content::Binary) {
        let words = format!("Binary files {old_name} and {new_name} differ");
        page.line(Tone::Plain, words);
    }
    // A text that takes the place of a binary file is shown whole.
    let (old, new) = match (&file.old, &file.new) {
        (Content::Text(old), Content::Text(new)) => (old.as_slice(), new.as_slice()),
        (_, Content::Text(new)) => (b"".as_slice(), new.as_slice()),
        _ => return,
    };
    if old != new {
        page.line(Tone::Strong, format!("--- {old_name}\n+++ {new_name}"));
        *lines = add_hunks(page, old, new, marks);
    }
}

/// Only a newline ends a line, as for git. A lone return is a character like any other.
fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

pub(super) fn add_hunks(page: &mut Page, old: &[u8], new: &[u8], marks: Marks) -> Lines {
    let mut placed = Lines::new();
    let (old, new) = (lines(old), lines(new));
    // Past the time limit the diff is still right, only not the shortest.
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_slices(&old, &new);
    for hunk in diff.unified_diff().iter_hunks() {
        page.line(Tone::Hint, hunk.header().to_string());
        for change in hunk
            .ops()
            .iter()
            .flat_map(|op| diff.iter_inline_changes(op))
        {
            let first_row = page.lines.len() - 1;
            add_line(page, &change, marks);
            let (index, text) = match (change.new_index(), change.old_index()) {
                (Some(index), _) => (index, new[index]),
                (None, Some(index)) => (index, old[index]),
                (None, None) => continue,
            };
            let line = PlacedLine {
                number: index + 1,
                is_removed: change.tag() == ChangeTag::Delete,
                text: visible(text).trim().to_owned(),
            };
            // The remark on a missing newline belongs to the same line.
            placed.extend((first_row..page.lines.len() - 1).map(|row| (row, line.clone())));
        }
    }
    placed
}

fn add_line(page: &mut Page, line: &InlineChange<[u8]>, marks: Marks) {
    let (sign, tone) = match line.tag() {
        ChangeTag::Equal => (" ", Tone::Plain),
        ChangeTag::Delete => ("-", Tone::Bad),
        ChangeTag::Insert => ("+", Tone::Good),
    };
    page.put(tone, sign);
    let mut has_newline = false;
    for &(is_changed, bytes) in line.values() {
        has_newline = bytes.ends_with(b"\n");
        let words = visible(bytes);
        if !is_changed {
            page.put(tone, words);
            continue;
        }
        match (line.tag(), marks) {
            (ChangeTag::Delete, Marks::Color) => page.put(Tone::Removed, words),
            (ChangeTag::Delete, Marks::Brackets) => page.put(Tone::Removed, format!("[-{words}-]")),
            (_, Marks::Color) => page.put(Tone::Added, words),
            (_, Marks::Brackets) => page.put(Tone::Added, format!("{{+{words}+}}")),
        }
    }
    if !has_newline {
        page.line(Tone::Faint, "\n\\ No newline at end of file");
    }
}

pub fn stat(diff: &Diff, width: usize) -> Page {
    let mut rows = Vec::new();
    for file in &diff.files {
        let (added, removed) = match file.added.zip(file.removed) {
            Some((added, removed)) => (format!("+{added}"), format!("-{removed}")),
            None => ("binary".to_owned(), String::new()),
        };
        rows.push(vec![
            (Tone::Good, added),
            (Tone::Bad, removed),
            (Tone::Plain, visible_name(file.path.as_bytes())),
        ]);
    }
    let added: u64 = diff.files.iter().filter_map(|file| file.added).sum();
    let removed: u64 = diff.files.iter().filter_map(|file| file.removed).sum();
    let files = count(diff.files.len(), "file");
    let mut page = Page::default();
    page.table(rows, width);
    page.line(Tone::Plain, format!("{files} changed, +{added} -{removed}"));
    page
}
