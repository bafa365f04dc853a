//! Trees, and the files in which two of them differ. Renames are not inferred, so none can hide a
//! path.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use gix::{
    bstr::{BString, ByteSlice},
    objs::{Kind, TreeRefIter, tree::EntryMode},
};

use super::{Repo, Worktree, worktree::on_this_thread};
use crate::task::Sha;

/// A few small objects can spell a tree with billions of paths.
const MOST_ENTRIES: usize = 4_000_000;
const DEEPEST: usize = 256;
/// More than the deepest path has, so that the files of one folder find all of theirs.
const MOST_FOLDERS_KEPT: usize = 2 * DEEPEST;

/// What a tree holds, by name.
pub(super) type Folder = BTreeMap<BString, Entry>;

/// What a tree holds under one name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    pub mode: EntryMode,
    pub id: Sha,
}

/// A file, link or submodule that differs. It is never a folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: BString,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// What two trees hold under one name.
#[derive(Default)]
struct Sides {
    old: Option<Entry>,
    new: Option<Entry>,
}

/// Two versions of a folder that are still to be compared.
struct Folders {
    /// Empty, or ending in a slash.
    prefix: BString,
    old: Sha,
    new: Sha,
    depth: usize,
}

impl Repo {
    /// Each name in a tree, with what it holds.
    pub fn entries(&self, tree: Sha) -> Result<Vec<(BString, Entry)>> {
        if tree == self.empty_tree() {
            return Ok(Vec::new());
        }
        let data = self.read(tree, Kind::Tree)?;
        let mut entries = Vec::new();
        for stored in TreeRefIter::from_bytes(&data, self.hash_kind()) {
            let stored = stored?;
            let entry = Entry {
                mode: stored.mode,
                id: Sha(stored.oid.into()),
            };
            entries.push((stored.filename.into(), entry));
        }
        Ok(entries)
    }

    pub fn entry_at(&self, tree: Sha, path: &[u8]) -> Result<Option<Entry>> {
        let Some((folder, rest)) = path.split_once_str("/") else {
            return self.entry_named(tree, path);
        };
        match self.entry_named(tree, folder)? {
            Some(entry) if entry.mode.is_tree() => self.entry_at(entry.id, rest),
            _ => Ok(None),
        }
    }

    /// The file that reading `path` in a checkout of `commit` would give. None if there is none, or
    /// if a link leads out of the repository.
    pub fn blob_through_links(&self, commit: Sha, path: &str) -> Result<Option<Sha>> {
        let mut id = self.tree_of(commit)?;
        for name in path.split('/') {
            match self.entry_named(id, name.as_bytes())? {
                Some(entry) if entry.mode.is_link() => return self.follow_links(commit, path),
                Some(entry) if entry.mode.is_tree() => id = entry.id,
                Some(entry) if entry.mode.is_blob() && path.ends_with(name) => {
                    return Ok(Some(entry.id));
                }
                _ => break,
            }
        }
        Ok(None)
    }

    fn follow_links(&self, commit: Sha, path: &str) -> Result<Option<Sha>> {
        let found = self
            .git([
                "cat-file",
                "--batch-check=%(objecttype) %(objectname)",
                "--follow-symlinks",
            ])
            .input(format!("{commit}:{path}\n"))
            .text()?;
        Ok(found.strip_prefix("blob ").and_then(|id| id.parse().ok()))
    }

    /// Callers look up each file of a change. So a folder is kept once it is parsed, or one of
    /// 5,000 files would be parsed 5,000 times.
    fn entry_named(&self, tree: Sha, name: &[u8]) -> Result<Option<Entry>> {
        let mut folders = self.searched_folders.borrow_mut();
        if let Some(folder) = folders.get(&tree) {
            return Ok(folder.get(name.as_bstr()).copied());
        }
        let folder: Folder = self.entries(tree)?.into_iter().collect();
        let entry = folder.get(name.as_bstr()).copied();
        if folders.len() >= MOST_FOLDERS_KEPT {
            folders.clear();
        }
        folders.insert(tree, folder);
        Ok(entry)
    }

    /// Between two trees, sorted by path.
    pub fn tree_changes(&self, old: Sha, new: Sha) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let mut visited = 0;
        let mut pending = vec![Folders {
            prefix: BString::default(),
            old,
            new,
            depth: 0,
        }];
        while let Some(folders) = pending.pop() {
            for (name, sides) in self.differing_entries(folders.old, folders.new)? {
                visited += 1;
                ensure!(
                    visited < MOST_ENTRIES,
                    "tree {new} has too many paths to read: the limit is {MOST_ENTRIES}"
                );
                ensure!(
                    folders.depth < DEEPEST,
                    "tree {new} has too many paths to read: its folders are over {DEEPEST} deep"
                );
                let path = BString::from([folders.prefix.as_slice(), &name].concat());
                // A name can be a folder on one side and a file on the other, and then both count.
                let old_folder = self.as_folder(sides.old);
                let new_folder = self.as_folder(sides.new);
                if old_folder != new_folder {
                    pending.push(Folders {
                        prefix: [path.as_slice(), b"/"].concat().into(),
                        old: old_folder,
                        new: new_folder,
                        depth: folders.depth + 1,
                    });
                }
                let old = sides.old.filter(|entry| !entry.mode.is_tree());
                let new = sides.new.filter(|entry| !entry.mode.is_tree());
                if old != new {
                    changes.push(Change { path, old, new });
                }
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    fn differing_entries(&self, old: Sha, new: Sha) -> Result<BTreeMap<BString, Sides>> {
        let mut names: BTreeMap<BString, Sides> = BTreeMap::new();
        if old == new {
            return Ok(names);
        }
        for (name, entry) in self.entries(old)? {
            names.entry(name).or_default().old = Some(entry);
        }
        for (name, entry) in self.entries(new)? {
            names.entry(name).or_default().new = Some(entry);
        }
        names.retain(|_, sides| sides.old != sides.new);
        Ok(names)
    }

    /// The empty tree for anything that is not a folder.
    fn as_folder(&self, side: Option<Entry>) -> Sha {
        match side {
            Some(entry) if entry.mode.is_tree() => entry.id,
            _ => self.empty_tree(),
        }
    }

    /// Between two commits. With no `old`, everything in `new` is added.
    pub fn changes(&self, old: Option<Sha>, new: Sha) -> Result<Vec<Change>> {
        let old_tree = match old {
            Some(old) => self.tree_of(old)?,
            None => self.empty_tree(),
        };
        self.tree_changes(old_tree, self.tree_of(new)?)
    }

    /// What the commit that a hook was called for is about to change.
    pub fn staged_changes(&self, worktree: &Worktree, head: Sha) -> Result<Vec<Change>> {
        // `git commit -a` and `git commit PATH` name a temporary index.
        let named_index = self.environment.get("GIT_INDEX_FILE");
        let file = named_index.map_or(worktree.git_dir.join("index"), Into::into);
        let skip_checksum = true;
        let index = gix::index::File::at(file, self.hash_kind(), skip_checksum, on_this_thread())?;
        // Git has usually written the tree by now, and noted it in the index. A note with no count
        // of entries is out of date.
        if let Some(tree) = index.tree()
            && tree.num_entries.is_some()
            && self.has(Sha(tree.id))
        {
            return self.tree_changes(self.tree_of(head)?, Sha(tree.id));
        }

        let folder = worktree.path.as_deref().unwrap_or(&worktree.git_dir);
        let mut diff = self
            .git_in(folder, ["diff-index", "--cached", "--raw", "-z"])
            .args(["--no-renames", "HEAD", "--"]);
        if let Some(index) = named_index {
            diff = diff.env("GIT_INDEX_FILE", index);
        }
        let mut changes = Vec::new();
        for [header, path] in diff.fields()?.as_chunks().0 {
            changes.extend(parse_raw_change(&header.to_str_lossy(), path));
        }
        Ok(changes)
    }
}

/// Reads `:<old mode> <new mode> <old id> <new id> <status>`.
pub(super) fn parse_raw_change(header: &str, path: &BString) -> Option<Change> {
    let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
    let [old_mode, new_mode, old_id, new_id, _status] = words[..] else {
        return None;
    };
    Some(Change {
        path: path.clone(),
        old: parse_raw_side(old_mode, old_id),
        new: parse_raw_side(new_mode, new_id),
    })
}

/// A mode of zero means that the path is absent on this side.
fn parse_raw_side(mode: &str, id: &str) -> Option<Entry> {
    let mode = u32::from_str_radix(mode, 8).ok()?;
    if mode == 0 {
        return None;
    }
    Some(Entry {
        mode: EntryMode::try_from(mode).ok()?,
        id: id.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    /// Commits some files, and stages every kind of change to them.
    fn with_staged_changes() -> Scratch {
        let scratch = Scratch::new();
        scratch.sh("mkdir -p was-folder deep/er
            for file in was-file was-folder/a deep/er/edited deep/same moved mode; do
                echo $file >$file
            done
            git add -A; git commit -qm before
            rm -r was-file was-folder; mkdir was-file; echo 1 >was-file/b; echo 2 >was-folder
            echo 3 >deep/er/edited; mv moved renamed; chmod +x mode; ln -s mode link; git add -A
            git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),submodule");
        scratch
    }

    #[test]
    fn the_changes_between_trees_are_those_that_git_lists() {
        let scratch = with_staged_changes();
        let repo = scratch.repo();
        let old = scratch.sha("HEAD");
        // No tree is written yet, so these come from `git diff-index`.
        let gits = repo.staged_changes(&repo.here, old).unwrap();
        assert_eq!(gits.len(), 10);

        scratch.sh("git write-tree");
        assert_eq!(repo.staged_changes(&repo.here, old).unwrap(), gits);
        scratch.sh("git commit -qm after");
        assert_eq!(repo.changes(Some(old), scratch.sha("HEAD")).unwrap(), gits);
    }

    #[test]
    fn a_path_is_followed_only_through_folders() {
        let scratch = with_staged_changes();
        let repo = scratch.repo();
        let tree = scratch.sha("HEAD^{tree}");
        let id_at = |path: &str| Some(repo.entry_at(tree, path.as_bytes()).unwrap()?.id);
        assert_eq!(id_at("deep/same"), Some(scratch.sha("HEAD:deep/same")));
        assert_eq!(id_at("deep/same/below"), None);
        assert_eq!(id_at("absent/same"), None);
    }

    #[test]
    fn a_tree_that_is_too_deep_is_refused() {
        let scratch = Scratch::new();
        let commit = scratch.commit(&format!("{}file", "a/".repeat(DEEPEST)), "text");
        let error = scratch.repo().changes(None, commit).unwrap_err();
        assert!(error.to_string().ends_with("its folders are over 256 deep"));
    }
}
