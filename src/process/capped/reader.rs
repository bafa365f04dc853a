//! Reads an output back, even while it is being written.

use std::{
    fs::File,
    io::{ErrorKind, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Part, later_parts};
use crate::text::Size;

const READ_SIZE: usize = 64 << 10;

pub enum Piece<'a> {
    Bytes(&'a [u8]),
    /// So many bytes were deleted before they could be read.
    LeftOut(u64),
}

type Sink<'a> = &'a mut dyn FnMut(Piece) -> Result<()>;

pub struct Reader {
    path: PathBuf,
    /// The offset in the whole output up to which it has been read.
    position: u64,
}

impl Reader {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            position: 0,
        }
    }

    /// Passes in silence over all that is unread but the last `size`.
    pub fn skip_to_last(&mut self, size: Size) {
        let last = later_parts(&self.path).pop();
        if let Some(end) = last.unwrap_or_else(|| Part::of(&self.path, 0)).end() {
            self.position = self.position.max(end.saturating_sub(size.0));
        }
    }

    /// Gives `sink` what has been added since the last call. It returns however fast more is added.
    pub fn read_on(&mut self, sink: Sink) -> Result<()> {
        // They are listed first. A part that has a successor by then is complete.
        let later = later_parts(&self.path);
        self.read_part(&Part::of(&self.path, 0), sink)?;
        for part in &later {
            self.read_part(part, sink)?;
        }
        Ok(())
    }

    fn read_part(&mut self, part: &Part, sink: Sink) -> Result<()> {
        let mut file = match File::open(&part.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened.with_context(|| format!("cannot read {}", part.path.display()))?,
        };
        let end = part.offset + file.metadata()?.len();
        if end <= self.position {
            return Ok(());
        }
        if part.offset > self.position {
            sink(Piece::LeftOut(part.offset - self.position))?;
            self.position = part.offset;
        }
        file.seek(SeekFrom::Start(self.position - part.offset))?;
        let mut unread = file.take(end - self.position);
        let mut buffer = vec![0; READ_SIZE];
        loop {
            let length = unread.read(&mut buffer)?;
            if length == 0 {
                return Ok(());
            }
            self.position += length as u64;
            sink(Piece::Bytes(&buffer[..length]))?;
        }
    }
}
