//! Takes objects and an index out of a private git directory, and trusts none of it.
//!
//! The git that reads the objects has the user's configuration, never the soldier's. The git that
//! stores them checks each as `git fsck` would, and that nothing it refers to is missing.

use std::{
    collections::HashSet,
    fmt,
    fs::File,
    io::{Read, Seek, Write},
    path::Path,
    process::Output,
};

use anyhow::Result;
use gix::bstr::ByteSlice;
use tempfile::NamedTempFile;

use super::{PrivateDir, Repo, Worktree, config_value, worktree::on_this_thread};
use crate::{
    process::{self, TimedOut, sandbox::Sandbox},
    task::Sha,
    text::headline,
};

/// From this many objects on they stay in a pack, as after a fetch.
const KEEP_PACK_FROM: u32 = 100;

/// What git says when the machine is at fault, and not the objects.
const PASSING_CAUSES: [&str; 4] = [
    "No space left",
    "quota exceeded",
    "File too large",
    "insufficient permission",
];
const EXIT_CODE_OF_DIE: i32 = 128;

/// The error for what must not enter the repository. Trying again would not help.
#[derive(Debug)]
pub struct Rejected(pub String);

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Rejected {}

pub struct Quarantine<'a> {
    pub repo: &'a Repo,
    pub private: &'a PrivateDir,
    /// For the git that reads it.
    pub sandbox: Option<Sandbox>,
    /// Commits that the repository has, at which the walk through history can end.
    pub known: Vec<Sha>,
}

impl Quarantine<'_> {
    /// Afterwards the repository has `tips`, and all that they reach.
    pub fn take_objects(&self, tips: &[Sha]) -> Result<()> {
        let lacks = |tip: &&Sha| !self.repo.has(**tip);
        let mut revisions: String = tips
            .iter()
            .filter(lacks)
            .map(|tip| format!("{tip}\n"))
            .collect();
        if revisions.is_empty() {
            return Ok(());
        }
        for known in self.known.iter().filter(|it| self.repo.has(**it)) {
            revisions += &format!("^{known}\n");
        }
        let mut pack = NamedTempFile::new_in(self.repo.state_folder())?;
        self.write_pack(revisions, pack.path())?;
        self.store(pack.as_file_mut())?;
        // An object is stored under the hash of its content, whatever its file was called.
        match tips.iter().find(lacks) {
            Some(tip) => Err(Rejected(format!("object {tip} is not what its name says")).into()),
            None => Ok(()),
        }
    }

    /// Like `take_objects`, but a tip that is rejected does not hold up the others.
    pub fn take_each(&self, tips: &[Sha]) -> Result<()> {
        let all_at_once = self.take_objects(tips);
        if all_at_once.as_ref().is_err_and(|it| it.is::<Rejected>()) {
            for tip in tips {
                if let Err(error) = self.take_objects(&[*tip])
                    && !error.is::<Rejected>()
                {
                    return Err(error);
                }
            }
        }
        all_at_once
    }

    fn write_pack(&self, revisions: String, pack: &Path) -> Result<()> {
        let packing = self
            .repo
            .git([
                "-c",
                "core.commitGraph=false",
                "-c",
                "core.multiPackIndex=false",
            ])
            .args(["pack-objects", "--quiet", "--revs", "--local", "--stdout"])
            .args(["--no-use-bitmap-index", "--missing=allow-promisor"])
            .env("GIT_OBJECT_DIRECTORY", self.private.path.join("objects"))
            .env(
                "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                config_value(&self.repo.common.join("objects")),
            )
            .env("LC_ALL", "C")
            .confined(self.sandbox.clone())
            .input(revisions)
            .printing_to(pack);
        match packing.output() {
            // A named pipe among the objects would hang it every time.
            Err(error) if error.is::<TimedOut>() => Err(Rejected(error.to_string()).into()),
            output => require_success(&output?),
        }
    }

    fn store(&self, pack: &mut File) -> Result<()> {
        let mut header = [0; 12];
        pack.read_exact(&mut header)?;
        pack.rewind()?;
        let (_, objects) = gix::odb::pack::data::header::decode(&header)?;
        let storing = if objects < KEEP_PACK_FROM {
            self.repo.git(["unpack-objects", "-q", "--strict"])
        } else {
            self.repo.git(["index-pack", "--stdin", "--strict"])
        };
        require_success(&storing.env("LC_ALL", "C").output_holding(pack)?)
    }

    /// Makes the private index that of `worktree`. It is written anew with its entries alone, since
    /// its caches could name anything.
    pub fn take_index(&self, worktree: &Worktree) -> Result<()> {
        let target = worktree.git_dir.join("index");
        // The time is read first. With a later one, git could miss an edit.
        let modified = self
            .private
            .path
            .join("index")
            .symlink_metadata()
            .and_then(|it| it.modified());
        let bytes = self.private.bytes("index");
        if bytes == std::fs::read(&target).unwrap_or_default() {
            return Ok(());
        }
        let Ok(modified) = modified else {
            return process::remove(&target);
        };
        let index = self.parse_index(&bytes, modified)?;

        // In a partial clone, the repository need not have the blobs that its index names.
        let mut known = HashSet::new();
        if let Ok(old) = worktree.index(self.repo) {
            known.extend(old.entries().iter().map(|entry| entry.id));
        }
        let entries = index.entries().iter();
        let new = entries.filter(|entry| !entry.mode.is_submodule() && !known.contains(&entry.id));
        self.take_objects(&new.map(|entry| Sha(entry.id)).collect::<Vec<_>>())?;

        let options = gix::index::write::Options {
            extensions: gix::index::write::Extensions::None,
            skip_hash: false,
        };
        let mut written = Vec::new();
        gix::index::File::from_state(index, &target).write_to(&mut written, options)?;
        let mut file = process::temporary_file(&worktree.git_dir, 0o666)?;
        file.write_all(&written)?;
        file.as_file().set_modified(modified)?;
        file.persist(&target)?;
        Ok(())
    }

    fn parse_index(
        &self,
        bytes: &[u8],
        modified: std::time::SystemTime,
    ) -> Result<gix::index::State, Rejected> {
        let reject = |why: &dyn fmt::Display| Rejected(format!("its index cannot be used: {why}"));
        let parsed = gix::index::State::from_bytes(
            bytes,
            modified.into(),
            self.repo.hash_kind(),
            on_this_thread(),
        );
        let (index, _) = parsed.map_err(|error| reject(&error))?;
        if index.link().is_some() {
            return Err(reject(&"it is split"));
        }
        index.verify_entries().map_err(|error| reject(&error))?;
        let mut paths = index.entries().iter().map(|entry| entry.path(&index));
        match paths.find(|path| !stays_in_worktree(path)) {
            Some(path) => Err(reject(&format!("it has the path {path}"))),
            None => Ok(index),
        }
    }

    /// Copies the files of Git LFS that the repository lacks, and whose content is what their name says.
    pub fn take_large_files(&self) -> Result<()> {
        let storage = self.repo.setting("lfs.storage").unwrap_or("lfs".to_owned());
        for name in self.private.files_in(&format!("{storage}/objects")) {
            let target = self.repo.common.join(&name);
            let source = process::open_plain_file(&self.private.path.join(&name));
            let (false, Some(mut source), Some(folder)) =
                (target.exists(), source, target.parent())
            else {
                continue;
            };
            let copy = process::temporary_file(&self.repo.state_folder(), 0o666)?;
            let mut hashing = gix::hash::io::Write::new(copy, gix::hash::Kind::Sha256);
            std::io::copy(&mut source, &mut hashing)?;
            let id = hashing.hash.try_finalize()?.to_string();
            if name == Path::new(&storage).join(format!("objects/{}/{}/{id}", &id[..2], &id[2..4]))
            {
                std::fs::create_dir_all(folder)?;
                hashing.inner.persist(&target)?;
            }
        }
        Ok(())
    }
}

fn stays_in_worktree(path: &[u8]) -> bool {
    // A sparse index ends the entry of a folder with a slash.
    let mut parts = path.strip_suffix(b"/").unwrap_or(path).split_str("/");
    !parts.any(|part| matches!(part, b"" | b"." | b"..") || part.eq_ignore_ascii_case(b".git"))
}

fn require_success(output: &Output) -> Result<()> {
    if output.status.success() {
        return Ok(());
    }
    let said = output.stderr.to_str_lossy();
    let has_died = output.status.code() == Some(EXIT_CODE_OF_DIE);
    if has_died && !PASSING_CAUSES.iter().any(|cause| said.contains(cause)) {
        return Err(Rejected(headline(&said, 300)).into());
    }
    anyhow::bail!(
        "cannot take the camp's commits into the repository: {}",
        said.trim()
    )
}
