//! How much room there is, and what takes it.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::OrTrace;
use crate::text::Size;

/// What this user may still write on the file system of `path`. None where that cannot be told.
pub fn free_space(path: &Path) -> Option<Size> {
    let disk = rustix::fs::statvfs(path).or_trace("ask for the free space")?;
    // Some network and virtual file systems give zero for everything.
    if disk.f_blocks == 0 {
        return None;
    }
    Some(Size(disk.f_bavail.saturating_mul(disk.f_frsize)))
}

/// The space that a file or a whole folder takes, as far as it can be read. No link is followed.
pub fn space_taken(path: &Path) -> Size {
    let mut blocks = 0;
    let mut pending = vec![path.to_owned()];
    while let Some(path) = pending.pop() {
        let Ok(found) = path.symlink_metadata() else {
            continue;
        };
        if found.is_dir() {
            blocks += found.blocks();
            pending.extend(entries(&path));
        } else {
            // Builds are full of hard links, and each name of a file counts for its share.
            blocks += found.blocks() / found.nlink().max(1);
        }
    }
    // The system counts in these, whatever the disk's own block size.
    Size(blocks * 512)
}

/// The paths in a folder, sorted. A folder that is missing or cannot be read has none.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let found = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = found.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
