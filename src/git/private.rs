//! Reads a private git directory: one that is lent to a camp for as long as something confined runs.
//!
//! A soldier may have made anything of it. So no git is run there, no link is followed, and what
//! cannot be read counts as missing.

use std::{
    collections::BTreeMap,
    io::Read,
    path::{Path, PathBuf},
};

use gix::bstr::{BString, ByteSlice};

use super::{reflog, worktree::on_this_thread};
use crate::{process, task::Sha};

/// Its name in the camp's own git directory.
pub const PRIVATE_DIR: &str = "vexillum-private";

const LARGEST_FILE: u64 = 512 << 20;

/// The git directory in which `git_dir` lies, if that is a private one.
pub(super) fn lender_of(git_dir: &Path) -> Option<&Path> {
    git_dir.parent().filter(|_| git_dir.ends_with(PRIVATE_DIR))
}

/// What a ref holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Object(Sha),
    /// The full name of another ref.
    Ref(String),
}

impl Target {
    /// As a loose ref holds it.
    pub fn text(&self) -> String {
        match self {
            Self::Object(id) => format!("{id}\n"),
            Self::Ref(name) => format!("ref: {name}\n"),
        }
    }
}

pub struct PrivateDir {
    pub path: PathBuf,
}

impl PrivateDir {
    pub fn bytes(&self, name: impl AsRef<Path>) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Some(file) = process::open_plain_file(&self.path.join(name))
            && file.take(LARGEST_FILE).read_to_end(&mut bytes).is_err()
        {
            bytes.clear();
        }
        bytes
    }

    /// The lines of a file that are ids, such as those of `MERGE_HEAD`.
    pub fn ids(&self, name: impl AsRef<Path>) -> Vec<Sha> {
        let bytes = self.bytes(name);
        let lines = bytes.lines().filter_map(|line| line.to_str().ok());
        lines.filter_map(|line| line.trim().parse().ok()).collect()
    }

    pub fn head(&self) -> Option<Target> {
        let bytes = self.bytes("HEAD");
        let line = bytes.to_str_lossy();
        match line.trim_end().strip_prefix("ref: ") {
            Some(name) => Some(Target::Ref(name.to_owned())),
            None => line.trim_end().parse().ok().map(Target::Object),
        }
    }

    pub fn commit_at_head(&self) -> Option<Sha> {
        match self.head()? {
            Target::Object(id) => Some(id),
            Target::Ref(name) => self.find_ref(&name),
        }
    }

    /// The value of one ref, given by its full name.
    pub fn find_ref(&self, name: &str) -> Option<Sha> {
        let loose = self.ids(name).first().copied();
        loose.or_else(|| self.packed_refs().remove(name.as_bytes().as_bstr()))
    }

    /// Every ref that is not symbolic, by its full name.
    pub fn refs(&self) -> BTreeMap<BString, Sha> {
        let mut refs = self.packed_refs();
        for name in self.files_in("refs") {
            let is_lock = name.extension().is_some_and(|it| it == "lock");
            if !is_lock && let Some(id) = self.ids(&name).first() {
                refs.insert(name.as_os_str().as_encoded_bytes().into(), *id);
            }
        }
        refs
    }

    fn packed_refs(&self) -> BTreeMap<BString, Sha> {
        let mut refs = BTreeMap::new();
        for line in self.bytes("packed-refs").lines() {
            if let Some((id, name)) = line.split_once_str(" ")
                && let Ok(id) = id.to_str_lossy().parse()
            {
                refs.insert(name.into(), id);
            }
        }
        refs
    }

    /// Where a ref has stood, oldest first.
    pub fn reflog(&self, name: &str) -> Vec<Sha> {
        reflog::ids_in(&self.bytes(format!("logs/{name}")))
    }

    /// The blobs that the index of that name has.
    pub fn staged_in(&self, name: &Path, hash: gix::hash::Kind) -> Vec<Sha> {
        let time = std::time::UNIX_EPOCH.into();
        let parsed = gix::index::State::from_bytes(&self.bytes(name), time, hash, on_this_thread());
        let Ok((index, _)) = parsed else {
            return Vec::new();
        };
        let files = index.entries().iter().filter(|it| !it.mode.is_submodule());
        files.map(|entry| Sha(entry.id)).collect()
    }

    /// The plain files at and below `name`, each by its path from the top.
    pub fn files_in(&self, name: &str) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let mut pending = vec![self.path.join(name)];
        while let Some(path) = pending.pop() {
            match path.symlink_metadata() {
                Ok(found) if found.is_dir() => pending.extend(process::entries(&path)),
                Ok(found) if found.is_file() => {
                    files.extend(path.strip_prefix(&self.path).map(Path::to_owned))
                }
                _ => {}
            }
        }
        files
    }
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    #[test]
    fn a_loose_ref_outweighs_a_packed_one_and_links_and_pipes_count_as_missing() {
        let scratch = Scratch::new();
        scratch.sh(
            "git branch packed; git pack-refs --all; git commit -q --allow-empty -m second
             cd .git/refs/heads; mkfifo pipe; ln -s main link; ln -s .. loop; cp main main.lock",
        );
        let private = PrivateDir {
            path: scratch.path.join(".git"),
        };

        let expected = [
            ("refs/heads/main".into(), scratch.sha("HEAD")),
            ("refs/heads/packed".into(), scratch.sha("HEAD~")),
        ];
        assert_eq!(private.refs(), BTreeMap::from(expected));
        assert_eq!(
            private.find_ref("refs/heads/packed"),
            Some(scratch.sha("HEAD~"))
        );
        assert_eq!(private.find_ref("refs/heads/pipe"), None);
    }
}
