//! Files that git calls modified although nobody has changed a byte of them.
//!
//! One that was committed with CRLF, before an attribute made it text, is such a file. Git may notice
//! that only once the file is touched, so no look after the checkout can find them all.

use std::os::unix::fs::PermissionsExt;

use anyhow::Result;

use super::{Camp, Contents};
use crate::task::Sha;

/// A larger file is hardly text, and is not read.
const LARGEST_TEXT: u64 = 16 << 20;

impl Camp {
    /// Moves them out of `contents`' work.
    pub(super) fn set_apart_unchanged_files(&self, contents: &mut Contents) -> Result<()> {
        if contents.changed.is_empty() {
            return Ok(());
        }
        let Some(head) = self.head()? else {
            return Ok(());
        };
        let tree = self.repo.tree_of(head)?;
        for path in std::mem::take(&mut contents.changed) {
            if !contents.staged.contains(&path) && self.is_as_committed(tree, &path)? {
                contents.changed_by_setup.push(path);
            } else {
                contents.changed.push(path);
            }
        }
        Ok(())
    }

    fn is_as_committed(&self, tree: Sha, path: &[u8]) -> Result<bool> {
        let file = self.inside(path);
        let (Some(entry), Ok(found)) = (self.repo.entry_at(tree, path)?, file.symlink_metadata())
        else {
            return Ok(false);
        };
        let is_executable = found.permissions().mode() & 0o100 != 0;
        let is_of_same_kind =
            found.is_file() && entry.mode.is_blob() && entry.mode.is_executable() == is_executable;
        if !is_of_same_kind || found.len() > LARGEST_TEXT {
            return Ok(false);
        }
        match std::fs::read(file) {
            Ok(bytes) => Ok(self.repo.blob_id(&bytes)? == entry.id),
            // What cannot be read may be work.
            Err(_) => Ok(false),
        }
    }
}
