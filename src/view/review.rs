//! A diff in which a person can write, and the comments that they have written there.

use similar::{DiffTag, TextDiff};

use super::{
    Colors,
    diff::{self, Marks},
};
use crate::{
    api::Diff,
    brief::news::{LineComment, Place},
    task::Task,
    text::headline,
};

pub struct Form {
    pub text: String,
    /// For each line of `text`. Those of the heading have none.
    places: Vec<Option<Place>>,
}

impl Form {
    pub fn of(task: &Task, diff: &Diff) -> Self {
        let mut heading = vec![
            format!(
                "# Review of {}: {}",
                task.id.short(),
                headline(&task.order.title, 100)
            ),
            "# Write each comment on new lines, below the line that it is about.".to_owned(),
            "# What you write above the first file is about the whole change.".to_owned(),
        ];
        if diff.is_partial {
            heading.push("# This is only what has changed since your last review.".to_owned());
        }
        heading.push(String::new());
        let (page, places) = diff::placed_patch(diff, Marks::Color);
        Self {
            text: format!("{}\n{}", heading.join("\n"), page.render(Colors::Off)),
            places: heading
                .iter()
                .map(|_| None)
                .chain(places.into_iter().map(Some))
                .collect(),
        }
    }

    /// Lines that were deleted say nothing. Editors change the ends of lines, so those do not count.
    pub fn comments_in(&self, edited: &str) -> Vec<LineComment> {
        let old: Vec<&str> = self.text.lines().map(str::trim_end).collect();
        let new: Vec<&str> = edited.lines().map(str::trim_end).collect();
        let mut comments = Vec::new();
        for change in TextDiff::configure().diff_slices(&old, &new).ops() {
            let (tag, replaced, added) = change.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            let mut above = replaced.start.checked_sub(1);
            for line in &new[added] {
                let is_in_heading =
                    tag == DiffTag::Replace && self.places[replaced.start].is_none();
                if is_in_heading && line.starts_with('#') {
                    continue;
                }
                // A comment may also have been typed at the end of a line.
                let is_its_start = |row: &usize| old[*row].len() > 1 && line.starts_with(old[*row]);
                let mut text = *line;
                if let Some(row) = replaced.clone().find(is_its_start) {
                    above = Some(row);
                    text = line[old[row].len()..].trim_start();
                }
                let place = above.and_then(|row| self.places.get(row)?.clone());
                add_line(&mut comments, place, text);
            }
        }
        for comment in &mut comments {
            comment.text = comment.text.trim().to_owned();
        }
        comments.retain(|comment| !comment.text.is_empty());
        comments
    }
}

fn add_line(comments: &mut Vec<LineComment>, place: Option<Place>, text: &str) {
    match comments.last_mut() {
        Some(last) if last.place == place => last.text += &format!("\n{text}"),
        _ => comments.push(LineComment {
            place,
            text: text.to_owned(),
        }),
    }
}
