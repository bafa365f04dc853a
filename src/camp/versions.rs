//! Salvages files that are probably nobody's work, and that come again with every task.
//!
//! Each version of a file is kept once, as `<path>/<hash of its content>`, so the same output of a
//! thousand setups takes the space of one. None of it enters git, so it need not be read for secrets.

use std::{
    fs::File,
    io::{self, Cursor, Read},
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gix::bstr::{BString, ByteSlice};
use tempfile::NamedTempFile;

use super::{Camp, Salvage};
use crate::{process::OrTrace, task::Sha};

impl Camp {
    pub(super) fn versions_folder(&self) -> PathBuf {
        Salvage::top_folder(&self.repo).join("setup")
    }

    /// Copies each of `paths` as it is now, unless that version is there already.
    pub(super) fn save_versions<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a BString>,
    ) -> Result<()> {
        for path in paths {
            let file = self.inside(path);
            let Some(hash) = hash_of(&file) else {
                continue;
            };
            let version = self.versions_folder().join(path.to_path()?);
            let version = version.join(hash.short());
            if !version.exists() {
                copy(&file, &version).with_context(|| format!("cannot salvage {path}"))?;
            }
        }
        Ok(())
    }
}

/// None for what has no content to save: a deleted file, a folder, or a file of another user.
pub(super) fn hash_of(file: &Path) -> Option<Sha> {
    let mut content = open(file).or_trace("read a file to salvage")?;
    let mut hashing = gix::hash::io::Write::new(io::sink(), gix::hash::Kind::Sha256);
    io::copy(&mut content, &mut hashing).or_trace("read a file to salvage")?;
    hashing.hash.try_finalize().ok().map(Sha)
}

/// As in git, the content of a link is the path that it names.
fn open(file: &Path) -> io::Result<Box<dyn Read>> {
    let found = file.symlink_metadata()?;
    if found.is_symlink() {
        let target = file.read_link()?.into_os_string();
        return Ok(Box::new(Cursor::new(target.into_vec())));
    }
    if !found.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    Ok(Box::new(File::open(file)?))
}

/// The copy gets its name only when it is whole, and only its owner can read it.
fn copy(file: &Path, version: &Path) -> Result<()> {
    let folder = version.parent().context("no folder to salvage into")?;
    std::fs::create_dir_all(folder)?;
    let mut copy = NamedTempFile::new_in(folder)?;
    io::copy(&mut open(file)?, copy.as_file_mut())?;
    copy.persist(version)?;
    Ok(())
}
