//! Commit message trailers.

use std::collections::HashSet;

use crate::task::TaskId;

const TASK_KEY: &str = "Vexillum-Task";

struct Trailer<'a> {
    key: &'a str,
    value: &'a str,
}

impl<'a> Trailer<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (key, value) = line.split_once(':')?;
        let is_key_byte = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        if key.is_empty() || !key.bytes().all(is_key_byte) {
            return None;
        }
        Some(Self {
            key,
            value: value.trim(),
        })
    }
}

/// The line that marks a commit as the work of `task`.
pub fn naming(task: TaskId) -> String {
    format!("{TASK_KEY}: {task}")
}

/// Every task that a trailer of the message names.
pub fn tasks_named(message: &str) -> impl Iterator<Item = TaskId> {
    let trailers = message.lines().filter_map(Trailer::parse);
    trailers
        .filter(|trailer| trailer.key == TASK_KEY)
        .filter_map(|trailer| trailer.value.parse().ok())
}

pub fn names_a_task(message: &str) -> bool {
    message
        .lines()
        .filter_map(Trailer::parse)
        .any(|trailer| trailer.key == TASK_KEY)
}

/// A finished message with the task's trailer. `hooks/camp` does this for commits made in a camp.
pub fn add(message: &str, task: TaskId) -> String {
    add_all(message, &[naming(task)])
}

/// The message with each of `trailers` that it does not have yet.
pub fn add_all(message: &str, trailers: &[String]) -> String {
    let mut message = message.trim_end().to_owned();
    let mut present: HashSet<String> = message.lines().map(str::to_owned).collect();
    // Git reads trailers only from the last paragraph, so a new one would hide those already there.
    let mut separator = if ends_in_trailers(&message) {
        "\n"
    } else {
        "\n\n"
    };
    for trailer in trailers {
        if present.insert(trailer.clone()) {
            message += separator;
            message += trailer;
            separator = "\n";
        }
    }
    message
}

/// Whether the line names a person or a task that had a part in the work, as `Co-authored-by` does.
pub fn is_credit(line: &str) -> bool {
    Trailer::parse(line).is_some_and(|trailer| {
        trailer.key == TASK_KEY || trailer.key.to_ascii_lowercase().ends_with("-by")
    })
}

/// What a message says, and its trailers. A credit counts as a trailer wherever it stands.
pub fn split(message: &str) -> (String, Vec<String>) {
    let message = message.trim();
    let (text, last_paragraph) = match message.rsplit_once("\n\n") {
        Some(parts) if ends_in_trailers(message) => parts,
        _ => (message, ""),
    };
    let mut said = Vec::new();
    let mut trailers = Vec::new();
    for line in text.lines() {
        let is_subject = said.is_empty();
        if is_credit(line) && !is_subject {
            trailers.push(line.to_owned());
        } else {
            said.push(line);
        }
    }
    trailers.extend(last_paragraph.lines().map(str::to_owned));
    (said.join("\n").trim_end().to_owned(), trailers)
}

fn ends_in_trailers(message: &str) -> bool {
    // The first paragraph is the subject, even if it reads like a trailer.
    let Some((_, last_paragraph)) = message.rsplit_once("\n\n") else {
        return false;
    };
    last_paragraph
        .lines()
        .all(|line| Trailer::parse(line).is_some())
}

/// The value of a `Delivered:` trailer, in any letter case, below the subject.
pub fn delivered(message: &str) -> Option<&str> {
    message
        .lines()
        .skip(1)
        .filter_map(Trailer::parse)
        .find(|trailer| trailer.key.eq_ignore_ascii_case("delivered"))
        .map(|trailer| trailer.value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trailer_joins_other_trailers_and_is_added_once() {
        let task = "0123456789ab".parse().unwrap();
        for (message, expected) in [
            ("fix: a\n", "fix: a\n\nT"),
            ("a\n\nSome text.", "a\n\nSome text.\n\nT"),
            ("a\n\nNote: it\ngoes on", "a\n\nNote: it\ngoes on\n\nT"),
            ("a\n\nSigned-off-by: Me\n", "a\n\nSigned-off-by: Me\nT"),
        ] {
            let added = add(message, task);
            assert_eq!(added.replace("Vexillum-Task: 0123456789ab", "T"), expected);
            assert_eq!(add(&added, task), added);
        }
    }

    #[test]
    fn splitting_takes_the_last_paragraph_of_trailers_and_every_credit() {
        for (message, said, trailers) in [
            ("fix: a\n", "fix: a", ""),
            ("Sorted-by: name", "Sorted-by: name", ""),
            (
                "a\n\nWhy.\n\nRefs: 1\nAcked-by: B\n",
                "a\n\nWhy.",
                "Refs: 1|Acked-by: B",
            ),
            (
                "a\n\nFixes #1\nAcked-by: B\n\nRefs: 1",
                "a\n\nFixes #1",
                "Acked-by: B|Refs: 1",
            ),
            ("a\n\nNote: it\ngoes on", "a\n\nNote: it\ngoes on", ""),
        ] {
            let found = split(message);
            assert_eq!((&*found.0, &*found.1.join("|")), (said, trailers));
        }
    }

    #[test]
    fn a_mention_in_a_sentence_names_no_task() {
        assert!(names_a_task("a\n\nVexillum-Task: 0123456789ab"));
        assert!(!names_a_task("a\n\nAdd Vexillum-Task: to each commit"));
    }

    #[test]
    fn delivered_is_read_in_any_case_but_not_from_the_subject() {
        assert_eq!(delivered("a\n\nDELIVERED:  it: all "), Some("it: all"));
        assert_eq!(delivered("Delivered: a"), None);
        assert_eq!(delivered("a\n\nNot delivered: b"), None);
    }
}
