//! Puts a checkout's files back as its index has them, after an update that was cut short.
//!
//! A file is replaced only if it has changed since the journal was written, and now holds what git
//! would have written there. Anything else is the user's.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsString,
    os::unix::ffi::OsStrExt,
    path::Path,
};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use super::{
    journal::{ChangedFile, Checkout, Form, OnDisk, Stamp, Version, folders_above},
    locks::JournalLock,
};
use crate::{git::Repo, process::OrTrace, task::Sha};

/// A kill or a full disk cuts a file at the end of a block. A person who deletes its last lines
/// hardly ever does.
const BLOCK: u64 = 512;

/// How many paths one git is given, so that its arguments stay within every system's limit.
const PATHS_AT_ONCE: usize = 200;

pub(super) struct Undo<'a> {
    pub repo: &'a Repo,
    pub checkout: &'a Checkout,
    pub lock: &'a JournalLock,
}

/// A file, as it stood when its author was judged.
struct Found<'f> {
    file: &'f ChangedFile,
    stamp: Stamp,
}

/// Who wrote what a file now holds.
#[derive(PartialEq)]
enum Author {
    Landing,
    /// It is the old version again.
    Nobody,
    User,
}

impl Undo<'_> {
    /// Returns the paths that it has left because the user has changed them since. It can itself be
    /// cut short, and run again.
    pub fn run(&self, files: &[ChangedFile]) -> Result<Vec<String>> {
        let (touched, mut users) = self.touched(files)?;
        let mut written = Vec::new();
        for (found, author) in self.authors(&touched)? {
            match author {
                Author::Landing => written.push(found),
                Author::User => users.push(found.file),
                Author::Nobody => {}
            }
        }

        // New files go first, with their folders. A folder whose files are only replaced then never
        // looks empty, and a shell that stands in it is not stranded.
        let (added, replaced): (Vec<_>, Vec<_>) = written
            .into_iter()
            .partition(|found| found.file.old.is_none());
        users.extend(self.remove_unless_changed(&added)?);
        self.remove_empty_new_folders(files);
        users.extend(self.remove_unless_changed(&replaced)?);

        let mut missing = Vec::new();
        for file in touched {
            if file.old.is_none() || file.before == OnDisk::Nothing {
                continue;
            }
            match self.checkout.on_disk(file.path()) {
                OnDisk::File(_) => {}
                OnDisk::Nothing if self.checkout.file_above(file.path()).is_none() => {
                    missing.push(file.path());
                }
                // Something of the user's stands in its place.
                OnDisk::Nothing | OnDisk::Folder => users.push(file),
            }
        }
        self.restore(&missing)?;
        let names = users.iter().map(|file| file.name.as_bstr().to_string());
        Ok(Vec::from_iter(names.collect::<BTreeSet<_>>()))
    }

    /// The files that have changed on disk, and apart from them those that the user has also staged
    /// anew, which are theirs.
    fn touched<'f>(
        &self,
        files: &'f [ChangedFile],
    ) -> Result<(Vec<&'f ChangedFile>, Vec<&'f ChangedFile>)> {
        let index = self.checkout.worktree.index(self.repo)?;
        let has_changed = |file: &&ChangedFile| self.checkout.on_disk(file.path()) != file.before;
        let is_staged_as_before = |file: &&ChangedFile| {
            let staged = index.entry_by_path(file.name.as_bstr());
            staged.map(|entry| Sha(entry.id)) == file.old.map(|old| old.id)
        };
        Ok(files
            .iter()
            .filter(has_changed)
            .partition(is_staged_as_before))
    }

    /// For each of `files` that is on disk.
    fn authors<'f>(&self, files: &[&'f ChangedFile]) -> Result<Vec<(Found<'f>, Author)>> {
        let mut present = Vec::new();
        let mut regular = Vec::new();
        for &file in files {
            if let OnDisk::File(stamp) = self.checkout.on_disk(file.path()) {
                present.push((file, stamp));
                if stamp.form.is_regular() {
                    regular.push(file.path());
                }
            }
        }
        let ids = self.ids_when_added(&regular);
        let mut authors = Vec::new();
        for (file, stamp) in present {
            let id = if stamp.form == Form::Link {
                let target = self.checkout.folder.join(file.path()).read_link()?;
                Some(self.repo.blob_id(target.as_os_str().as_bytes())?)
            } else {
                ids.get(file.path()).copied()
            };
            authors.push((Found { file, stamp }, self.author(file, stamp, id)?));
        }
        Ok(authors)
    }

    /// The blob that `git add` would make of each file, through any filter. A filter may choke on a
    /// file that is cut, and those of that call then have none.
    fn ids_when_added<'p>(&self, paths: &[&'p Path]) -> HashMap<&'p Path, Sha> {
        let mut ids = HashMap::new();
        for some in paths.chunks(PATHS_AT_ONCE) {
            let hash = self
                .repo
                .git_in(&self.checkout.folder, ["hash-object", "--"]);
            let listing = hash.args(some).text().or_trace("hash the checkout's files");
            for (path, line) in some.iter().zip(listing.unwrap_or_default().lines()) {
                if let Ok(id) = line.parse() {
                    ids.insert(*path, id);
                }
            }
        }
        ids
    }

    fn author(&self, file: &ChangedFile, found: Stamp, id: Option<Sha>) -> Result<Author> {
        let mut versions = Vec::new();
        versions.extend(file.new.map(|new| (new, Author::Landing)));
        versions.extend(file.old.map(|old| (old, Author::Nobody)));
        versions.retain(|(version, _)| self.could_be(found.form, version.form));
        if let Some(position) = versions.iter().position(|(it, _)| Some(it.id) == id) {
            return Ok(versions.swap_remove(position).1);
        }
        if !found.form.is_regular() {
            return Ok(Author::User);
        }
        // Git had made the file, and written nothing yet.
        if found.size == 0 && !versions.is_empty() {
            return Ok(Author::Landing);
        }
        // The old version may be cut too, by an earlier try at this.
        for (version, author) in versions {
            if !version.form.is_regular() || !self.repo.has(version.id) {
                continue;
            }
            let whole = self.as_checked_out(file.path(), version)?;
            let is_as_long = found.size == whole.len() as u64;
            let may_be_cut = found.size < whole.len() as u64 && found.size.is_multiple_of(BLOCK);
            if (is_as_long || may_be_cut) && whole.starts_with(&self.read(file.path())?) {
                return Ok(if is_as_long { author } else { Author::Landing });
            }
        }
        Ok(Author::User)
    }

    /// Whether git could have written a version that has the form `stored` as what was `found`.
    fn could_be(&self, found: Form, stored: Form) -> bool {
        let is_off = |setting| self.repo.switch(setting) == Some(false);
        match stored {
            Form::Other => false,
            Form::Link => found == stored || is_off("core.symlinks"),
            Form::Plain | Form::Executable => {
                found == stored || found.is_regular() && is_off("core.fileMode")
            }
        }
    }

    fn as_checked_out(&self, path: &Path, version: Version) -> Result<Vec<u8>> {
        let mut option = OsString::from("--path=");
        option.push(path);
        self.repo
            .git_in(&self.checkout.folder, ["cat-file", "--filters"])
            .args([option])
            .arg(version.id)
            .bytes()
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let file = self.checkout.folder.join(path);
        std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))
    }

    /// Judging many files takes time, and an editor may save one meanwhile. Returns those.
    fn remove_unless_changed<'f>(&self, all: &[Found<'f>]) -> Result<Vec<&'f ChangedFile>> {
        let mut changed = Vec::new();
        for found in all {
            if self.checkout.on_disk(found.file.path()) != OnDisk::File(found.stamp) {
                changed.push(found.file);
                continue;
            }
            let path = self.checkout.folder.join(found.file.path());
            std::fs::remove_file(&path)
                .with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(changed)
    }

    /// Git may have made a folder, and not come to the file that it was for.
    fn remove_empty_new_folders(&self, files: &[ChangedFile]) {
        let mut folders = BTreeSet::new();
        for file in files.iter().filter(|file| file.before != OnDisk::Folder) {
            // A new submodule gets an empty folder.
            folders.insert(file.path());
            if file.old.is_none() {
                folders.extend(folders_above(file.path()));
            }
        }
        for folder in folders.into_iter().rev() {
            if self.checkout.on_disk(folder) == OnDisk::Folder {
                // One that holds anything stays.
                _ = std::fs::remove_dir(self.checkout.folder.join(folder));
            }
        }
    }

    /// Without `--force`, git writes only where there is nothing.
    fn restore(&self, paths: &[&Path]) -> Result<()> {
        for some in paths.chunks(PATHS_AT_ONCE) {
            let git = self
                .repo
                .git_in(&self.checkout.folder, ["checkout-index"])
                .args(["--ignore-skip-worktree-bits", "--"])
                .args(some);
            let output = git.output_holding(&self.lock.0)?;
            if !output.status.success() {
                return Err(git.failure(&output.stderr));
            }
        }
        Ok(())
    }
}
