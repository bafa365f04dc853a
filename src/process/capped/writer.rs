//! Writes an output, and deletes its middle as it grows.

use std::{
    collections::VecDeque,
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Part, later_parts};
use crate::{
    process::{self, OrTrace},
    text::Size,
};

/// However little room the disk has, an output may take this much.
const LEAST_SHARE_OF_DISK: Size = Size::kibibytes(64);

pub struct Writer {
    path: PathBuf,
    limit: u64,
    /// How much has been given to it, and how much of that is on disk.
    given: u64,
    stored: u64,
    /// None between two parts.
    current: Option<OpenPart>,
    /// The complete parts after the start, oldest first, each with its length.
    deletable: VecDeque<(Part, u64)>,
}

struct OpenPart {
    part: Part,
    file: File,
    length: u64,
}

impl Writer {
    /// Replaces any output at `path`. The new one takes at most `limit`, and at most an eighth of
    /// the disk's free space, so that it cannot starve the ledger and the other tasks.
    pub fn create(path: &Path, limit: Size) -> Result<Self> {
        for stale in later_parts(path) {
            process::remove(&stale.path)?;
        }
        let start = OpenPart::create(Part::of(path, 0))?;
        let share_of_disk = process::free_space(path).map_or(u64::MAX, |free| free.0 / 8);
        Ok(Self {
            path: path.to_owned(),
            limit: limit.0.min(share_of_disk.max(LEAST_SHARE_OF_DISK.0)),
            given: 0,
            stored: 0,
            current: Some(start),
            deletable: VecDeque::new(),
        })
    }

    /// What cannot be written is left out, since a log is worth less than the work that it tells of.
    pub fn write(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (length, ends_part) = self.next_piece(bytes);
            let (piece, rest) = bytes.split_at(length);
            let is_written = self.append(piece).or_trace("write a log").is_some();
            self.given += length as u64;
            if ends_part || !is_written {
                self.close_part();
            }
            if !is_written {
                // That may make room for the end.
                self.delete_oldest_part();
            }
            bytes = rest;
        }
    }

    /// How many of `bytes` belong in the present part, and whether they complete it.
    ///
    /// The start is full at half of the limit, and a later part at an eighth. Either then takes up
    /// to a sixteenth more in order to end with a whole line.
    fn next_piece(&self, bytes: &[u8]) -> (usize, bool) {
        let (full_at, length) = match &self.current {
            Some(open) if open.part.offset == 0 => (self.limit / 2, open.length),
            Some(open) => (self.limit / 8, open.length),
            None => (self.limit / 8, 0),
        };
        let within = |size: u64| size.saturating_sub(length).min(bytes.len() as u64) as usize;
        let never_past = full_at + self.limit / 16 + 1;
        let (earliest, latest) = (within(full_at), within(never_past));
        match bytes[earliest..latest].iter().position(|b| *b == b'\n') {
            Some(newline) => (earliest + newline + 1, true),
            None => (latest, length + latest as u64 >= never_past),
        }
    }

    fn append(&mut self, piece: &[u8]) -> Result<()> {
        let length = piece.len() as u64;
        while self.stored + length > self.limit && !self.deletable.is_empty() {
            self.delete_oldest_part();
        }
        let open = match &mut self.current {
            Some(open) => open,
            none => none.insert(OpenPart::create(Part::of(&self.path, self.given))?),
        };
        open.length += length;
        self.stored += length;
        Ok(open.file.write_all(piece)?)
    }

    fn close_part(&mut self) {
        if let Some(OpenPart { part, length, .. }) = self.current.take()
            && part.offset > 0
        {
            self.deletable.push_back((part, length));
        }
    }

    fn delete_oldest_part(&mut self) {
        if let Some((part, length)) = self.deletable.pop_front() {
            process::remove(&part.path).or_trace("delete the middle of a log");
            self.stored -= length;
        }
    }

    /// Ends an output that nothing follows, and makes one file of it.
    pub fn join(self) {
        // Most outputs never leave their first file.
        if self.given > self.limit / 2 {
            super::join(&self.path).or_trace("join the parts of a log");
        }
    }
}

impl OpenPart {
    fn create(part: Part) -> Result<Self> {
        let file = File::create(&part.path)
            .with_context(|| format!("cannot write {}", part.path.display()))?;
        Ok(Self {
            part,
            file,
            length: 0,
        })
    }
}
