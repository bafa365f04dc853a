//! The gates that read a file's bytes: `secrets` and `markers`. Only what a change adds is held
//! against it.

use std::collections::HashSet;

use anyhow::Result;

use super::finding::Problem;
use crate::{
    git::{Entry, Repo},
    task::event::Gate,
    text::{
        LineNumbers,
        secret::{self, Secret},
    },
};

const LARGEST_READ: u64 = 64 << 20;
/// Each search reads a whole earlier version, so only this many of a file's secrets get one.
const MOST_SEARCHES: usize = 100;

/// A line that git writes around a conflict.
struct Marker<'a> {
    line: usize,
    text: &'a str,
}

/// The secrets and conflict markers in `new` that none of the file's earlier versions had.
pub fn added(repo: &Repo, new: Entry, before: &[Entry]) -> Result<Vec<Problem>> {
    let Some(text) = read(repo, new)? else {
        let words = format!("is over {} MiB, too large to read", LARGEST_READ >> 20);
        return Ok(vec![Problem::new(Gate::Secrets, words).at_line(1)]);
    };
    let secrets = secret::find(&text);
    let markers = conflict_markers(&text);
    // Most files have neither, and then their earlier versions need not be read.
    if secrets.is_empty() && markers.is_empty() {
        return Ok(Vec::new());
    }
    let mut old_texts = Vec::new();
    for entry in before {
        old_texts.extend(read(repo, *entry)?);
    }

    let mut problems = describe(&text, &not_in(&old_texts, &text, secrets));
    let old_markers: HashSet<&str> = old_texts
        .iter()
        .flat_map(|old| conflict_markers(old))
        .map(|marker| marker.text)
        .collect();
    for marker in markers {
        if !old_markers.contains(marker.text) {
            let problem = Problem::new(Gate::Markers, "has a conflict marker");
            problems.push(problem.at_line(marker.line));
        }
    }
    Ok(problems)
}

/// Those of the `secrets` of `text` whose values are in none of `old_texts`.
fn not_in(old_texts: &[String], text: &str, secrets: Vec<Secret>) -> Vec<Secret> {
    let mut old_secrets = HashSet::new();
    for old in old_texts {
        old_secrets.extend(secret::find(old).into_iter().map(|secret| &old[secret.at]));
    }
    let mut new_secrets = Vec::new();
    let mut searches = 0;
    for secret in secrets {
        let value = &text[secret.at.clone()];
        if old_secrets.contains(value) {
            continue;
        }
        // The value may have been there under a name that did not mark it as a secret.
        searches += 1;
        if searches <= MOST_SEARCHES && old_texts.iter().any(|old| old.contains(value)) {
            continue;
        }
        new_secrets.push(secret);
    }
    new_secrets
}

pub fn secrets_in(text: &str) -> Vec<Problem> {
    describe(text, &secret::find(text))
}

/// None if the file is too large. A byte order mark decides the encoding, which is otherwise UTF-8.
fn read(repo: &Repo, entry: Entry) -> Result<Option<String>> {
    if !entry.mode.is_blob_or_symlink() {
        return Ok(Some(String::new()));
    }
    let Some(bytes) = repo.blob_within(entry.id, LARGEST_READ)? else {
        return Ok(None);
    };
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(&bytes);
    Ok(Some(text.into_owned()))
}

fn describe(text: &str, secrets: &[Secret]) -> Vec<Problem> {
    let lines = LineNumbers::of(text);
    let mut problems = Vec::new();
    for secret in secrets {
        let problem = Problem::new(Gate::Secrets, format!("holds a secret ({})", secret.kind));
        problems.push(problem.at_line(lines.at(secret.at.start)));
    }
    problems
}

/// One marker for each conflict: the opening one, or the closing one if that is all that is left.
/// `=======` does not count, since it is also a heading's underline.
fn conflict_markers(text: &str) -> Vec<Marker<'_>> {
    let mut markers = Vec::new();
    let mut is_in_conflict = false;
    for (line, text) in (1..).zip(text.lines()) {
        let opens = text.starts_with("<<<<<<< ");
        let closes = text.starts_with(">>>>>>> ");
        if !opens && !closes {
            continue;
        }
        if !is_in_conflict {
            markers.push(Marker { line, text });
        }
        is_in_conflict = opens;
    }
    markers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn however_many_secrets_a_file_had_only_the_added_one_is_new() {
        let key =
            |number: usize| format!("{}Q7W3E9R2T8Y4{number:04}\n", "AKIA").replace(['0', '1'], "X");
        let old: String = (2000..3000).map(key).collect();
        let text = format!("{old}{}", key(9999));
        let secrets = secret::find(&text);
        assert!(secrets.len() > 2 * MOST_SEARCHES);
        let problems = describe(&text, &not_in(&[old], &text, secrets));
        let findings: Vec<_> = problems
            .into_iter()
            .map(|it| it.found_in(None, "f").line)
            .collect();
        assert_eq!(findings, [Some(1001)]);
    }

    #[test]
    fn each_conflict_is_reported_once() {
        for (text, expected) in [
            ("a\n<<<<<<< x\n=======\n>>>>>>> y\n", vec![2]),
            ("<<<<<<< x\n>>>>>>> y\n<<<<<<< x\n>>>>>>> y", vec![1, 3]),
            ("a\r\nb\r\n>>>>>>> y\r\n", vec![3]),
            ("Heading\n=======\n", vec![]),
            (" <<<<<<< x\n<<<<<<<<<<\n", vec![]),
        ] {
            let markers = conflict_markers(text);
            let lines: Vec<usize> = markers.iter().map(|marker| marker.line).collect();
            assert_eq!(lines, expected, "{text:?}");
        }
    }
}
