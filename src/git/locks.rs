//! The lock files that a killed git leaves, and when it is safe to remove one.
//!
//! Git does not say whose a lock is, and closes the file while it holds it. But its holder must be
//! alive for as long as the file stays. So a lock is stale if it does not change between two looks,
//! and no git that could hold it is at work in the repository at both.

use std::{
    collections::BTreeSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{RefStorage, RefUpdate, Repo};
use crate::process::{
    self,
    commands::{self, CommandLine},
};

/// A tool that is not git, and so cannot be seen at work, frees a lock well within this time.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
const POLL_EVERY: Duration = Duration::from_millis(25);

const TABLES_LOCK: &str = "reftable/tables.list.lock";
/// Git makes the second while it holds the first, and either stops the next git.
const PACKED_REFS_LOCKS: [&str; 2] = ["packed-refs.lock", "packed-refs.new"];

/// These can run for hours, as under an editor or a pager, and take no lock themselves.
const VERBS_WITHOUT_LOCKS: [&str; 11] = [
    "vx",
    "blame",
    "cat-file",
    "check-attr",
    "check-ignore",
    "credential-cache--daemon",
    "daemon",
    "fsmonitor--daemon",
    "grep",
    "log",
    "show",
];

pub struct LockFile {
    pub path: PathBuf,
    /// A git that may hold it. With none, the lock is stale.
    pub holder: Option<u32>,
}

impl Repo {
    /// Every lock that a git has made on a ref, an index or the configuration, in any worktree.
    pub fn lock_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for git_dir in self.linked_git_dirs().chain([self.common.clone()]) {
            for entry in git_dir.read_dir().into_iter().flatten().flatten() {
                if is_gits_lock(&entry.file_name().to_string_lossy()) {
                    files.push(entry.path());
                }
            }
            for folder in ["refs", "reftable"] {
                let below = files_below(&git_dir.join(folder)).into_iter();
                files.extend(below.filter(|path| path.extension() == Some("lock".as_ref())));
            }
        }
        files.retain(|file| !self.is_lock_of_a_landing(file));
        files.sort();
        files
    }

    /// The locks that would stop these updates.
    pub fn locks_against(&self, updates: &[RefUpdate]) -> Vec<PathBuf> {
        let mut locks = BTreeSet::new();
        for update in updates {
            locks.insert(self.lock_of_ref(update.name()));
            if let RefUpdate::Delete { .. } = update {
                locks.extend(PACKED_REFS_LOCKS.map(|name| self.common.join(name)));
            }
        }
        Vec::from_iter(locks)
    }

    /// `name` is a full one. With reftable, one lock stands for all refs.
    pub fn lock_of_ref(&self, name: &str) -> PathBuf {
        match self.ref_storage {
            RefStorage::Files => self.common.join(format!("{name}.lock")),
            RefStorage::Reftable => self.common.join(TABLES_LOCK),
        }
    }

    /// The lock that git does not name when it is stopped by it.
    pub(super) fn unnamed_lock(&self) -> Option<PathBuf> {
        (self.ref_storage == RefStorage::Reftable).then(|| self.common.join(TABLES_LOCK))
    }

    /// Those of `paths` that exist and stay. If there is one, this takes a second.
    pub fn lasting_locks(&self, paths: Vec<PathBuf>) -> Result<Vec<LockFile>> {
        let mut seen = Vec::new();
        for path in paths {
            if let Some(version) = version_of(&path) {
                seen.push((path, version));
            }
        }
        if seen.is_empty() {
            return Ok(Vec::new());
        }
        let at_first = self.gits_at_work()?;
        let began = Instant::now();
        while !seen.is_empty() && began.elapsed() < BETWEEN_LOOKS {
            std::thread::sleep(POLL_EVERY);
            seen.retain(|(path, version)| version_of(path) == Some(*version));
        }
        let holder = self.gits_at_work()?.intersection(&at_first).next().copied();
        // A holder that has just ended in good order has taken its lock with it.
        seen.retain(|(path, version)| version_of(path) == Some(*version));
        let locks = seen.into_iter().map(|(path, _)| LockFile { path, holder });
        Ok(locks.collect())
    }

    /// Removes those of `paths` that are stale, and returns them.
    pub fn remove_stale_locks(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let mut removed = Vec::new();
        for LockFile { path, holder } in self.lasting_locks(paths)? {
            if holder.is_none() {
                process::remove(&path)?;
                removed.push(path);
            }
        }
        Ok(removed)
    }

    /// The process ids of the gits that could hold a lock here.
    fn gits_at_work(&self) -> Result<BTreeSet<u32>> {
        let mut places = vec![self.common.clone()];
        places.extend(self.worktrees().into_iter().filter_map(|it| it.path));
        let mut pids = BTreeSet::new();
        for command in commands::all()? {
            if can_take_locks(&command.words) && may_work_in(&command, &places) {
                pids.insert(command.pid);
            }
        }
        Ok(pids)
    }
}

/// For the top of a git directory, where other tools keep locks of their own too.
fn is_gits_lock(name: &str) -> bool {
    const OTHERS: [&str; 4] = [
        "index.lock",
        "config.lock",
        "config.worktree.lock",
        "shallow.lock",
    ];
    name.ends_with("HEAD.lock") || OTHERS.contains(&name) || PACKED_REFS_LOCKS.contains(&name)
}

/// At any depth. A folder that cannot be read has none.
pub(super) fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(files_below(&entry.path()));
        } else {
            files.push(entry.path());
        }
    }
    files
}

/// What tells a file from a later one of the same name.
fn version_of(path: &Path) -> Option<(u64, i64, i64)> {
    let found = path.symlink_metadata().ok()?;
    Some((found.ino(), found.ctime(), found.ctime_nsec()))
}

fn can_take_locks(words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else {
        return false;
    };
    let name = program.rsplit('/').next().unwrap_or(program);
    let verb = match name.strip_prefix("git-") {
        Some(verb) => verb,
        None if name == "git" => verb_among(arguments),
        None => return false,
    };
    !VERBS_WITHOUT_LOCKS.contains(&verb)
}

fn verb_among(arguments: &[String]) -> &str {
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if word == "-c" || word == "-C" {
            words.next();
        } else if !word.starts_with('-') {
            return word;
        }
    }
    ""
}

/// A git whose folder is not known may work anywhere.
fn may_work_in(command: &CommandLine, places: &[PathBuf]) -> bool {
    let Some(folder) = &command.folder else {
        return true;
    };
    let mut named = vec![folder.clone()];
    for word in &command.words {
        let path = word.strip_prefix("--git-dir=").unwrap_or(word);
        named.extend(folder.join(path).canonicalize().ok());
    }
    for variable in ["GIT_DIR", "GIT_COMMON_DIR", "GIT_INDEX_FILE"] {
        if let Some(path) = command.variable(variable) {
            named.extend(folder.join(path).canonicalize().ok());
        }
    }
    let is_here = |path: &PathBuf| places.iter().any(|place| path.starts_with(place));
    named.iter().any(is_here)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_git_that_writes_can_hold_a_lock() {
        for (line, can) in [
            ("git commit -a", true),
            (
                "/usr/lib/git-core/git -c log -C vx update-ref --stdin",
                true,
            ),
            ("git-receive-pack /repo", true),
            ("git -C /repo vx doctor", false),
            ("/bin/git-vx wait", false),
            ("git --no-pager cat-file --batch", false),
            ("gitk", false),
            ("vim git", false),
        ] {
            let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(can_take_locks(&words), can, "{line}");
        }
    }
}
