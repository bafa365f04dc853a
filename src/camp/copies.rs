//! Remembers which files were copied into a camp, so that a copy does not outlive its original.

use std::{
    collections::{BTreeMap, HashSet},
    os::unix::fs::MetadataExt,
};

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};

use super::{Camp, Included, Salvage};
use crate::process;

/// The file in a camp's git directory that lists the copies. Each entry is a `state`, a space, a
/// path and a zero byte.
const FILE: &str = "vexillum-copies";

/// The state of a copy that is about to be made, or that an earlier release made.
const UNKNOWN: &str = "?";

/// Each copy's path, and its state when it was made.
type Copies = BTreeMap<BString, BString>;

impl Camp {
    /// Removes the copies that `included` no longer has. One that may have been edited in a
    /// soldier's camp is salvaged. Call it only between tasks.
    pub fn remove_dropped_copies(&self, included: &Included) -> Result<Salvage> {
        let mut copies = match self.copies() {
            Some(copies) => copies,
            None => self.guess_copies(included)?,
        };
        let wanted: HashSet<&BString> = included.paths.iter().collect();
        let dropped: Copies = copies
            .extract_if(.., |path, _| !wanted.contains(path))
            .collect();
        if dropped.is_empty() {
            return Ok(Salvage::default());
        }
        self.guard()?;
        // A borrowed camp's index is not to be believed, and its checkout brings back what it needs.
        let mut tracked = HashSet::new();
        if !self.is_borrowed() {
            tracked.extend(self.git(["ls-files", "-z"]).fields()?);
        }

        let mut edited = Vec::new();
        for (path, state) in dropped {
            if tracked.contains(&path) || !self.holds(&path) {
                continue;
            }
            if self.is_borrowed() || self.state_of(&path) == state {
                self.remove_with_emptied_folders(path.to_path()?)?;
            } else {
                edited.push(path);
            }
        }
        let folder = self.move_out(&edited)?;
        self.write_copies(&copies)?;
        Ok(Salvage {
            reference: None,
            folder,
        })
    }

    /// The copies that have been written to since they were made.
    pub(super) fn edited_copies(&self) -> Vec<BString> {
        let mut copies = self.copies().unwrap_or_default();
        copies.retain(|path, state| self.holds(path) && self.state_of(path) != *state);
        copies.into_keys().collect()
    }

    /// Records `paths` as copies, in the state in which they now are.
    pub(super) fn record_copies(&self, paths: &[BString]) -> Result<()> {
        let mut copies = self.copies().unwrap_or_default();
        for path in paths {
            copies.insert(path.clone(), self.state_of(path));
        }
        self.write_copies(&copies)
    }

    /// The first release kept no list. In its camps, whatever `.worktreeinclude` matches and the
    /// checkout lacks may be a copy.
    fn guess_copies(&self, included: &Included) -> Result<Copies> {
        let mut copies = Copies::new();
        if self.is_borrowed() || self.record().task.is_none() {
            return Ok(copies);
        }
        for path in included.lacks_of(self)? {
            copies.insert(path, UNKNOWN.into());
        }
        Ok(copies)
    }

    /// Whether `path` is there, and behind no link, which could lead to the user's own file.
    fn holds(&self, path: &[u8]) -> bool {
        let on_disk = self.inside(path);
        let above = on_disk.ancestors().skip(1);
        let mut folders = above.take_while(|folder| *folder != self.path);
        on_disk.symlink_metadata().is_ok() && !folders.any(|folder| folder.is_symlink())
    }

    /// It changes whenever the file is written.
    pub(super) fn state_of(&self, path: &[u8]) -> BString {
        match self.inside(path).symlink_metadata() {
            Ok(file) => format!("{}:{}.{}", file.size(), file.mtime(), file.mtime_nsec()).into(),
            Err(_) => UNKNOWN.into(),
        }
    }

    fn copies(&self) -> Option<Copies> {
        let list = std::fs::read(self.file(FILE)).ok()?;
        let entries = list.split_str("\0").filter_map(|entry| {
            let (state, path) = entry.split_once_str(" ")?;
            Some((path.into(), state.into()))
        });
        Some(entries.collect())
    }

    fn write_copies(&self, copies: &Copies) -> Result<()> {
        let mut list = Vec::new();
        for (path, state) in copies {
            list.extend([state.as_slice(), b" ", path, b"\0"].concat());
        }
        process::write_atomically(&self.file(FILE), list, 0o666)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camp::fixture::Fixture;

    const UNTRACKED: &str = "git ls-files --others --directory";

    /// A camp with copies of `build/deep/a.local` and `b.local`.
    fn camp_with_copies(fixture: &Fixture) -> Camp {
        let scratch = &fixture.scratch;
        scratch.commit(".gitignore", "*.local\n");
        scratch.write(".worktreeinclude", "*.local\n");
        scratch.write("build/deep/a.local", "a");
        scratch.write("b.local", "b");
        let camp = fixture.camp(1);
        camp.copy_included(&fixture.included()).unwrap();
        camp
    }

    #[test]
    fn a_copy_goes_with_its_folders_once_it_is_deleted_or_unlisted() {
        for (change, left) in [
            ("true", "b.local\nbuild/"),
            ("rm build/deep/a.local", "b.local"),
            ("echo a.local >.worktreeinclude", "build/"),
            ("rm .worktreeinclude", ""),
        ] {
            let fixture = Fixture::new();
            let camp = camp_with_copies(&fixture);
            fixture.scratch.sh(change);
            let salvage = camp.remove_dropped_copies(&fixture.included()).unwrap();
            assert_eq!(fixture.sh(&camp, UNTRACKED), left, "{change}");
            assert_eq!(salvage.folder, None, "{change}");
        }
    }

    #[test]
    fn a_copy_that_was_edited_or_that_no_list_tells_of_is_salvaged() {
        for (work, saved) in [
            ("echo mine >b.local", "mine"),
            ("rm $(git rev-parse --git-dir)/vexillum-copies", "b"),
        ] {
            let fixture = Fixture::new();
            let camp = camp_with_copies(&fixture);
            fixture.sh(&camp, work);
            fixture.scratch.sh("rm b.local");
            let salvage = camp.remove_dropped_copies(&fixture.included()).unwrap();
            assert_eq!(fixture.sh(&camp, UNTRACKED), "build/", "{work}");
            let folder = salvage.folder.unwrap();
            assert_eq!(fixture.scratch.sh_in(&folder, "cat b.local"), saved);
        }
    }

    #[test]
    fn neither_a_committed_file_nor_one_behind_a_link_is_touched() {
        let fixture = Fixture::new();
        let camp = camp_with_copies(&fixture);
        fixture.sh(
            &camp,
            "git add -f b.local; git commit -qm mine; rm -r build; ln -s ../../repo/build build",
        );
        fixture.scratch.sh("rm .worktreeinclude");
        camp.remove_dropped_copies(&fixture.included()).unwrap();
        assert_eq!(fixture.sh(&camp, "cat b.local build/deep/a.local"), "ba");
    }
}
