//! How much room there is, and what takes it.

use std::path::Path;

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
