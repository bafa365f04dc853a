//! Removing from a camp whatever its folders' permissions, and never through a link.
//!
//! Go's module cache, Bazel and many test suites leave folders that their own user may not write.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Camp, Contents};
use crate::process::{self, OrTrace};

impl Camp {
    /// Lets the owner change every folder above `path`. False if one of them is missing or is a
    /// link, in which case the camp has no such path.
    pub(super) fn open_way_to(&self, path: &Path) -> Result<bool> {
        let mut reached = self.path.clone();
        for part in path {
            if !is_real_folder(&reached) {
                return Ok(false);
            }
            process::open_to_owner(&reached)?;
            reached.push(part);
        }
        Ok(true)
    }

    /// Removes `path`, even from a read-only folder.
    pub(super) fn remove(&self, path: &Path) -> Result<()> {
        if self.open_way_to(path)? {
            process::remove(&self.path.join(path))?;
        }
        Ok(())
    }

    pub(super) fn remove_with_emptied_folders(&self, path: &Path) -> Result<()> {
        if !self.open_way_to(path)? {
            return Ok(());
        }
        process::remove(&self.path.join(path))?;
        // This ends at the top of the camp at the latest, which holds `.git`.
        for folder in path.ancestors().skip(1) {
            if std::fs::remove_dir(self.path.join(folder)).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Called before a checkout, which only warns of a file that it may not delete.
    pub(super) fn open_tracked_folders(&self, contents: &Contents) -> Result<()> {
        let mut opened: HashSet<PathBuf> = HashSet::new();
        for folder in &contents.tracked_folders {
            let above = folder.to_path()?.ancestors();
            let unopened: Vec<&Path> = above.take_while(|it| !opened.contains(*it)).collect();
            for folder in unopened.into_iter().rev() {
                let on_disk = self.path.join(folder);
                if !is_real_folder(&on_disk) {
                    break;
                }
                // Another user's folder matters only if the checkout has to change it.
                process::open_to_owner(&on_disk).or_trace("open a tracked folder");
                opened.insert(folder.to_owned());
            }
        }
        Ok(())
    }

    /// Removes all that is neither tracked nor ignored.
    pub(super) fn remove_untracked(&self) -> Result<()> {
        let clean = || self.git(["clean", "--quiet", "-d", "--force"]).run();
        match clean() {
            // Only now is the whole camp walked, since that takes long where it holds a build.
            Err(_) if process::open_all_to_owner(&self.path) => clean(),
            cleaned => cleaned,
        }
    }
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camp::fixture::Fixture;

    #[test]
    fn nothing_behind_a_link_is_removed_or_opened() {
        let fixture = Fixture::new();
        fixture.scratch.commit("a/b/file", "text");
        let camp = fixture.camp(1);
        fixture.sh(
            &camp,
            "mv a ../outside; chmod a-w ../outside/b; ln -s ../outside a",
        );

        camp.open_tracked_folders(&camp.contents().unwrap())
            .unwrap();
        camp.remove(Path::new("a/b/file")).unwrap();
        camp.remove_with_emptied_folders(Path::new("a/b/file"))
            .unwrap();
        process::open_all_to_owner(&camp.path);

        let left = fixture.sh(&camp, "cat a/b/file; ls -ld a/b | cut -c1-4; chmod u+w a/b");
        assert_eq!(left, "textdr-x");
    }
}
