//! Where a camp keeps its mirrors, and the few ways in which files are put into one.
//!
//! They lie in the camp's git directory, where git does not see them and they go with the camp.
//! Each has a folder, which holds the mirror and a link to what it mirrors.

use std::{
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Redirection, checkouts::real};
pub(super) use crate::process::entries;
use crate::{camp::Camp, process, task::Sha};

const FOLDER: &str = "vexillum-mirrors";
const LINK_TO_ORIGIN: &str = "vexillum-origin";

pub struct Mirror {
    /// A real path.
    pub origin: PathBuf,
    pub path: PathBuf,
    pub extent: Extent,
    /// The real paths of the folders through which PATH may reach the origin's programs.
    pub reached_through: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// It can stand for the origin everywhere.
    Whole,
    /// It has only the Python of an origin, such as `/usr`, that holds much else.
    Python,
}

impl Camp {
    /// Drops whatever the last task's jobs installed into the mirrors. A link to one that is left in
    /// the camp still finds its origin, and the next job builds it anew.
    pub fn empty_mirrors(&self) -> Result<()> {
        for folder in entries(&self.file(FOLDER)) {
            for entry in entries(&folder) {
                if !entry.ends_with(LINK_TO_ORIGIN) {
                    process::remove(&entry)?;
                }
            }
        }
        Ok(())
    }

    pub fn has_mirrors(&self) -> bool {
        !entries(&self.file(FOLDER)).is_empty()
    }
}

impl Redirection<'_> {
    /// Makes the folder for a mirror of `origin`, if it is not there, and returns it.
    pub(super) fn add_mirror(
        &mut self,
        origin: &Path,
        extent: Extent,
        reached_through: Vec<PathBuf>,
    ) -> Result<PathBuf> {
        let digest = Sha::digest(&[&origin.to_string_lossy()]).short();
        let folder = self.camp.file(FOLDER).join(digest);
        // Node looks only in folders that are named `node_modules`, so the name is kept.
        let path = folder.join(origin.file_name().unwrap_or("root".as_ref()));
        make_folder(&path)?;
        link(&folder.join(LINK_TO_ORIGIN), origin)?;
        self.mirrors.push(Mirror {
            origin: origin.to_owned(),
            path: path.clone(),
            extent,
            reached_through,
        });
        Ok(path)
    }

    pub(super) fn mirror_of(&self, origin: &Path) -> Option<PathBuf> {
        let found = self.mirrors.iter().find(|mirror| mirror.origin == origin);
        found.map(|mirror| mirror.path.clone())
    }

    /// What a mirror has in place of `path`.
    pub(super) fn mirrored(&self, path: &Path) -> Option<PathBuf> {
        if self.mirrors.is_empty() {
            return None;
        }
        // The last part is not followed at first, since a virtualenv's `python` leads out of it.
        let in_real_folder = real(path.parent()?).join(path.file_name()?);
        for spelling in [in_real_folder, real(path)] {
            for mirror in &self.mirrors {
                let Ok(rest) = spelling.strip_prefix(&mirror.origin) else {
                    continue;
                };
                let mirrored: PathBuf = mirror.path.iter().chain(rest).collect();
                if mirror.extent == Extent::Whole || rest.starts_with("bin") && mirrored.is_file() {
                    return Some(mirrored);
                }
            }
        }
        None
    }

    /// The real path that `link` led to before it was turned to a mirror.
    pub(super) fn origin_of_link(&self, link: &Path) -> PathBuf {
        if let Ok(target) = link.read_link()
            && target.starts_with(self.camp.file(FOLDER))
            && let Ok(origin) = target.with_file_name(LINK_TO_ORIGIN).read_link()
        {
            return origin;
        }
        real(link)
    }

    /// Whether writing in `folder` changes only this camp, wherever links lead.
    pub(super) fn is_own(&self, folder: &Path) -> bool {
        let folder = real(folder);
        folder.starts_with(&self.camp.path) || folder.starts_with(self.camp.file(FOLDER))
    }
}

pub fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// True of a link that leads nowhere, too.
pub fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn make_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).with_context(|| format!("cannot make {}", path.display()))
}

/// Makes `path` a link to `target`, in place of whatever it was.
pub fn link(path: &Path, target: &Path) -> Result<()> {
    if path.read_link().is_ok_and(|found| found == target) {
        return Ok(());
    }
    process::remove(path)?;
    symlink(target, path).with_context(|| format!("cannot make the link {}", path.display()))
}

/// Writes `content` to `path`, with the permissions of `original`. The file is replaced and not
/// written into, since it may be a hard link to one of the user's.
pub fn write_like(original: &Path, path: &Path, content: &[u8]) -> Result<()> {
    let mode = original.metadata()?.permissions().mode();
    process::write_atomically(path, content, mode)
}

/// The bytes of a script or of another short text. None for a program, or what cannot be read.
pub fn read_script(path: &Path) -> Option<Vec<u8>> {
    const LONGEST: u64 = 256 << 10;
    let found = path.metadata().ok()?;
    if !found.is_file() || found.len() > LONGEST {
        return None;
    }
    std::fs::read(path).ok().filter(|bytes| !bytes.contains(&0))
}
