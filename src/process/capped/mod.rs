//! A program's output on disk, kept within a limit by leaving out its middle.
//!
//! The start is in the file itself. What follows goes into parts beside it, each named
//! `<file>.from-<offset>` after its place in the whole output, and the oldest part is deleted when
//! room is needed. No byte is ever moved. So a reader can follow the output while it is written,
//! and a writer that is killed leaves both the start and the end.

mod reader;
mod writer;

use std::{
    fs::File,
    io::Write,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
pub use reader::{Piece, Reader};
pub use writer::Writer;

use crate::text::Size;

const BEFORE_OFFSET: &str = ".from-";

/// How much of its start, and of its end, is left of an output by `shorten`.
const KEPT_BY_SHORTENING: Size = Size::kibibytes(64);

/// One file of an output.
struct Part {
    path: PathBuf,
    /// How many bytes of the whole output come before it.
    offset: u64,
}

impl Part {
    fn of(output: &Path, offset: u64) -> Self {
        let mut path = output.as_os_str().to_owned();
        if offset > 0 {
            path.push(format!("{BEFORE_OFFSET}{offset}"));
        }
        Self {
            path: path.into(),
            offset,
        }
    }

    /// The offset that follows its last byte. None if it has been deleted.
    fn end(&self) -> Option<u64> {
        Some(self.offset + self.path.metadata().ok()?.len())
    }
}

/// The parts after the start, in order.
fn later_parts(output: &Path) -> Vec<Part> {
    let mut parts = Vec::new();
    let folder = output.parent().and_then(|folder| folder.read_dir().ok());
    for entry in folder.into_iter().flatten().flatten() {
        let path = entry.path();
        if let Some(offset) = offset_of(&path)
            && path.with_extension("") == output
        {
            parts.push(Part { path, offset });
        }
    }
    parts.sort_by_key(|part| part.offset);
    parts
}

/// None for a file that is not a later part of some output.
fn offset_of(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    name.rsplit_once(BEFORE_OFFSET)?.1.parse().ok()
}

/// Every file that holds some of the output, in order.
pub fn files_of(output: &Path) -> Vec<PathBuf> {
    let later = later_parts(output).into_iter().map(|part| part.path);
    std::iter::once(output.to_owned()).chain(later).collect()
}

/// What stands in the place of the bytes that were left out.
pub fn gap_notice(bytes: u64) -> String {
    format!("git vx left out {bytes} bytes of output here; see transcripts.max_size")
}

/// Makes one file of an output that has ended, for a person to open. No `Reader` may be following
/// it.
fn join(output: &Path) -> Result<()> {
    let parts = later_parts(output);
    if parts.is_empty() {
        return Ok(());
    }
    let mut file = File::options().append(true).open(output)?;
    let mut position = file.metadata()?.len();
    for part in parts {
        if part.offset > position {
            writeln!(file, "\n[{}]", gap_notice(part.offset - position))?;
        }
        position = part.offset + std::io::copy(&mut File::open(&part.path)?, &mut file)?;
        super::remove(&part.path)?;
    }
    Ok(())
}

/// Cuts a long log that is one file down to a little of its start and of its end.
pub fn shorten(log: &Path) -> Result<()> {
    let kept = KEPT_BY_SHORTENING.0;
    let length = log.metadata().map_or(0, |found| found.len());
    if length <= kept * 4 {
        return Ok(());
    }
    let mut file = File::options().read(true).append(true).open(log)?;
    let mut end = vec![0; kept as usize];
    file.read_exact_at(&mut end, length - kept)?;
    file.set_len(kept)?;
    writeln!(file, "\n[{}]", gap_notice(length - 2 * kept))?;
    Ok(file.write_all(&end)?)
}

#[cfg(test)]
mod tests;
