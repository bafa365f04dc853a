//! Everything that is said to a soldier or a reviewer. It is pure: callers bring the facts.

mod assignment;
pub mod issue;
pub mod lane;
pub mod news;
pub mod pull_request;
pub mod review;
pub mod review_diff;

use std::fmt;

pub use assignment::{Brief, Parent};

pub fn bullets<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let lines: Vec<String> = items.into_iter().map(|item| format!("- {item}")).collect();
    lines.join("\n")
}

/// Markdown sections, each from its heading and its text. One with no text is left out.
fn sections<'a>(all: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let mut markdown = String::new();
    for (heading, text) in all {
        if !text.is_empty() {
            markdown += &format!("\n## {heading}\n\n{}\n", text.trim_end());
        }
    }
    markdown
}

/// At most `limit` bytes of `text`, followed by `notice` if any were left out.
fn cut(text: &str, limit: usize, notice: &str) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}{notice}", &text[..text.floor_char_boundary(limit)])
}
