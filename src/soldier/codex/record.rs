//! Follows the file in which Codex records a conversation, as it grows.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::process::{Environment, OrTrace};

/// A longer line is read in pieces, none of which parses, so it is passed over.
const LONGEST_LINE: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq)]
pub enum ReadFrom {
    Start,
    End,
}

pub struct Record {
    /// Where Codex keeps its state.
    home: Option<PathBuf>,
    thread: Option<String>,
    file: Option<BufReader<File>>,
}

impl Record {
    pub fn new(environment: &Environment) -> Self {
        Self {
            home: super::home(environment),
            thread: None,
            file: None,
        }
    }

    pub fn follow(&mut self, thread: String, from: ReadFrom) {
        self.thread = Some(thread);
        if from == ReadFrom::End
            && let Some(file) = self.open()
        {
            file.seek(SeekFrom::End(0))
                .or_trace("skip the earlier turns in Codex's record");
        }
    }

    /// None when all that has been written so far has been read.
    pub fn next_entry(&mut self) -> Option<Value> {
        let file = self.open()?;
        loop {
            let mut line = Vec::new();
            let length = file
                .by_ref()
                .take(LONGEST_LINE as u64)
                .read_until(b'\n', &mut line)
                .or_trace("read Codex's record")?;
            if !line.ends_with(b"\n") && length < LONGEST_LINE {
                // Codex has not finished this line, so the next call reads it again.
                file.seek_relative(-(length as i64))
                    .or_trace("step back in Codex's record");
                return None;
            }
            if let Ok(entry) = serde_json::from_slice(&line) {
                return Some(entry);
            }
        }
    }

    /// Codex may make the file after it has named the thread, so each call looks again.
    fn open(&mut self) -> Option<&mut BufReader<File>> {
        if self.file.is_none() {
            let sessions = self.home.as_ref()?.join("sessions");
            let path = find(&sessions, &format!("{}.jsonl", self.thread.as_ref()?))?;
            let file = File::open(path).or_trace("open Codex's record")?;
            self.file = Some(BufReader::new(file));
        }
        self.file.as_mut()
    }
}

/// Records are filed in folders by year, month and day. Only the latest two at each level are
/// searched, since there can be thousands.
fn find(folder: &Path, name_ending: &str) -> Option<PathBuf> {
    // What cannot be listed is another record, or a folder that Codex has yet to make.
    let entries = folder.read_dir().ok()?;
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    for path in &paths {
        if path.to_string_lossy().ends_with(name_ending) {
            return Some(path.clone());
        }
    }
    paths
        .iter()
        .rev()
        .take(2)
        .find_map(|below| find(below, name_ending))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;

    /// A record that is not followed yet, and its file, which holds the entry `"earlier"`.
    fn record_in(home: &Path) -> (Record, File) {
        let day = home.join("sessions/2030/01/02");
        std::fs::create_dir_all(&day).unwrap();
        let mut file = File::create(day.join("rollout-thread.jsonl")).unwrap();
        writeln!(file, "\"earlier\"").unwrap();
        let record = Record {
            home: Some(home.to_owned()),
            thread: None,
            file: None,
        };
        (record, file)
    }

    #[test]
    fn an_entry_is_read_once_it_is_whole_and_a_huge_one_is_passed_over() {
        let home = tempfile::tempdir().unwrap();
        let (mut record, mut file) = record_in(home.path());
        record.follow("thread".into(), ReadFrom::Start);
        write!(file, "\"{}\"\n\"ha", "x".repeat(LONGEST_LINE)).unwrap();
        assert_eq!(record.next_entry(), Some(json!("earlier")));
        assert_eq!(record.next_entry(), None);
        writeln!(file, "lves\"").unwrap();
        assert_eq!(record.next_entry(), Some(json!("halves")));
    }

    #[test]
    fn a_resumed_conversation_is_read_from_where_it_was_left() {
        let home = tempfile::tempdir().unwrap();
        let (mut record, mut file) = record_in(home.path());
        record.follow("thread".into(), ReadFrom::End);
        writeln!(file, "\"later\"").unwrap();
        assert_eq!(record.next_entry(), Some(json!("later")));
    }
}
