//! What the checkout and `camp.setup` left in a camp that git does not ignore, such as a rewritten
//! lock file. For as long as nobody changes it, it is not the soldier's work.

use std::{
    collections::{BTreeMap, HashSet},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};

use super::{Camp, Contents, reset::is_ignore_file};
use crate::{
    git::Change,
    process::{self, OrTrace},
    task::Sha,
};

/// The file in a camp's git directory that lists it. Each entry is a fingerprint, a space, a path
/// and a zero byte.
pub(super) const FILE: &str = "vexillum-setup-output";

/// The fingerprint of a nested repository with no work of its own.
const UNTOUCHED_REPOSITORY: &str = "repository";

/// All that names the commits of `git clone --depth 1 -b TAG`, or of `git fetch URL`.
const FETCHED: [&str; 2] = ["--tags", "FETCH_HEAD"];

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Tracked,
    New,
}

impl Camp {
    /// Whether a checkout alone can leave changes, through a hook or through line endings.
    pub fn may_be_changed_by_checkout(&self) -> bool {
        if self.has_post_checkout() {
            return true;
        }
        let Some(index) = self.worktree.index(&self.repo).or_trace("read an index") else {
            return true;
        };
        let mut paths = index.entries().iter().map(|entry| entry.path(&index));
        paths.any(|path| path.ends_with(b".gitattributes"))
    }

    /// Takes all that now differs from HEAD for the setup's, except what `before` had as work.
    pub fn record_setup_output(&self, before: &Contents) -> Result<()> {
        process::remove(&self.file(FILE))?;
        let now = self.contents()?;
        let work: HashSet<&BString> = before.files().chain(&before.repositories).collect();
        let mut list = Vec::new();
        for (paths, origin) in [
            (&now.changed, Origin::Tracked),
            (&now.untracked, Origin::New),
            (&now.repositories, Origin::New),
        ] {
            // New ignore rules could hide the soldier's work, which a salvage must then find.
            for path in paths
                .iter()
                .filter(|path| !work.contains(path) && !is_ignore_file(path))
            {
                if let Some(fingerprint) = self.fingerprint(path, origin) {
                    list.extend([fingerprint.as_slice(), b" ", path, b"\0"].concat());
                }
            }
        }
        if list.is_empty() {
            return Ok(());
        }
        process::write_atomically(&self.file(FILE), list, 0o666)
    }

    /// The fingerprint of each path.
    fn recorded_output(&self) -> BTreeMap<BString, BString> {
        // Most camps have no such file.
        let list = std::fs::read(self.file(FILE)).unwrap_or_default();
        let entries = list
            .split_str("\0")
            .filter_map(|entry| entry.split_once_str(" "));
        entries
            .map(|(print, path)| (path.into(), print.into()))
            .collect()
    }

    /// Every path that the setup changed or made. That of a repository ends in a slash.
    pub fn setup_output(&self) -> Vec<String> {
        self.recorded_output()
            .keys()
            .map(ToString::to_string)
            .collect()
    }

    /// Those of `changes`, which the camp's commits have made, that are only the setup's output.
    pub fn committed_setup_output(&self, changes: &[Change]) -> Result<Vec<BString>> {
        let changed: HashSet<&[u8]> = changes.iter().map(|it| it.path.as_slice()).collect();
        let mut output = Vec::new();
        for (path, print) in self.recorded_output() {
            let is_as_left = |origin| self.has_fingerprint(&path, origin, &print);
            if changed.contains(path.strip_suffix(b"/").unwrap_or(&path))
                && (is_as_left(Origin::New) || is_as_left(Origin::Tracked))
            {
                output.push(path);
            }
        }
        if output.is_empty() {
            return Ok(output);
        }
        // Where the file on disk differs from HEAD, the commits hold another version of it.
        let contents = self.contents()?;
        let uncommitted: HashSet<&BString> = contents
            .files()
            .chain(&contents.changed_by_setup)
            .chain(&contents.made_by_setup)
            .collect();
        output.retain(|path| !uncommitted.contains(path));
        Ok(output)
    }

    /// Moves out of `contents`' work all that is still as the setup left it.
    pub(super) fn set_apart_setup_output(&self, contents: &mut Contents) {
        let recorded = self.recorded_output();
        let is_as_left = |path: &BString, origin| {
            recorded
                .get(path)
                .is_some_and(|print| self.has_fingerprint(path, origin, print))
        };
        let staged = &contents.staged;
        let is_unstaged_output =
            |path: &mut BString| !staged.contains(path) && is_as_left(path, Origin::Tracked);
        contents
            .changed_by_setup
            .extend(contents.changed.extract_if(.., is_unstaged_output));
        for paths in [&mut contents.untracked, &mut contents.repositories] {
            contents
                .made_by_setup
                .extend(paths.extract_if(.., |path| is_as_left(path, Origin::New)));
        }
    }

    /// A person may have edited the camp while the setup ran, and nothing tells their edits from its
    /// own. So its output is saved before it is destroyed, but nobody is told.
    pub(super) fn salvage_setup_output(&self, contents: &Contents) -> Result<()> {
        self.save_versions(&contents.changed_by_setup)?;
        self.save_versions(&contents.made_by_setup)
    }

    /// Undoes what the setup did at `paths`, so that a merge can write there. Returns whether it had
    /// done anything there.
    pub fn undo_setup_output(&self, paths: &HashSet<&BString>) -> Result<bool> {
        if !self.file(FILE).exists() {
            return Ok(false);
        }
        let mut contents = self.contents()?;
        contents
            .changed_by_setup
            .retain(|path| paths.contains(path));
        contents.made_by_setup.retain(|path| paths.contains(path));
        self.salvage_setup_output(&contents)?;
        for path in &contents.made_by_setup {
            self.remove(path.to_path()?)?;
        }
        if !contents.changed_by_setup.is_empty() {
            let restore = self.git(["checkout-index", "--force", "--index", "-z", "--stdin"]);
            let restore = restore
                .without_hooks()
                .input(gix::bstr::join("\0", &contents.changed_by_setup));
            self.with_filters(restore)?.run()?;
        }
        Ok(contents.has_setup_output())
    }

    fn has_fingerprint(&self, path: &[u8], origin: Origin, print: &BString) -> bool {
        self.fingerprint(path, origin).as_ref() == Some(print)
    }

    /// A tracked file goes by its content, since a soldier that runs the installer again writes the
    /// same lock file again. The others can be very many, and go by their size and time.
    fn fingerprint(&self, path: &[u8], origin: Origin) -> Option<BString> {
        let on_disk = self.inside(path);
        match on_disk.symlink_metadata() {
            Ok(found) if found.is_dir() && path.ends_with(b"/") => {
                self.fingerprint_of_repository(&on_disk)
            }
            Ok(found) if found.is_dir() => None,
            Ok(found) if found.is_file() && origin == Origin::Tracked => {
                let id = self.repo.blob_id(&std::fs::read(on_disk).ok()?).ok()?;
                Some(format!("{id}:{:o}", found.permissions().mode()).into())
            }
            _ => Some(self.state_of(path)),
        }
    }

    /// None if it has work of its own.
    fn fingerprint_of_repository(&self, folder: &Path) -> Option<BString> {
        if !self.holds_work(folder) {
            return Some(UNTOUCHED_REPOSITORY.into());
        }
        if self.holds_work_beyond(folder, &FETCHED) {
            return None;
        }
        // A soldier can tag a commit of its own, so those names count only as the setup left them.
        let list = ["rev-list", "--no-walk", "--ignore-missing"];
        let commits = self.git_inside(folder, list).args(FETCHED).arg("--").text();
        let commits = commits.or_trace("list what a repository has fetched")?;
        Some(Sha::digest(&[&commits]).to_string().into())
    }
}
