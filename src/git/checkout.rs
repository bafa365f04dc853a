//! Moves a branch, and the checkout that has it, without losing anything of the user's.
//!
//! `git merge --ff-only` will not do: it is no compare-and-swap, it overwrites ignored files, and it
//! leaves half of its work when it is killed.
//!
//! A move writes a `journal`, takes the `locks` of the index and the branch, and refuses any `harm`.
//! Git then changes the files and a copy of the index. The branch moves, and last the copy takes the
//! index's place. From any point in between, `mending` finishes the move or has it undone.

mod harm;
mod journal;
mod locks;
mod mending;
mod undo;

use std::{path::Path, process::Output};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use self::{
    journal::{Checkout, Journal},
    locks::JournalLock,
};
pub use self::{locks::StillLocked, mending::Mended};
use super::{Change, Git, RefUpdate, Repo};
use crate::{
    process::{self, OrTrace, PostponedSignals, Running},
    refusal::{Code, Refusal},
    task::{Branch, Sha},
};

#[derive(Debug, PartialEq)]
pub enum Advance {
    Moved,
    /// The branch was no longer where the caller saw it. Nothing changed.
    Overtaken,
}

/// A move whose journal is written.
struct Move<'a> {
    repo: &'a Repo,
    journal: Journal,
    lock: JournalLock,
    checkout: Option<Checkout>,
    changes: Vec<Change>,
}

impl Repo {
    /// Moves `branch` from `from` to `to`, with the files of the checkout that has it. If that
    /// fails, the files are put back.
    pub fn advance(&self, branch: &Branch, from: Sha, to: Sha, reason: &str) -> Result<Advance> {
        let lock = JournalLock::acquire(self)?;
        self.mend_journal(&lock)?;
        let checkout = self.checkout_to_advance(branch)?;
        // The journal says how the files stood just before the move, so all waiting comes first.
        let mut gits_locks = locks::ref_locks(self, branch, checkout.as_ref());
        locks::clear_old_ref_locks(self, &gits_locks)?;
        gits_locks.extend(checkout.as_ref().map(Checkout::index_lock));
        for gits_lock in gits_locks {
            let is_free = || Ok((!gits_lock.exists()).then_some(()));
            locks::await_lock(self, &gits_lock, is_free)?;
        }

        let mut journal = Journal::new(branch, from, to);
        let mut changes = Vec::new();
        if let Some(checkout) = &checkout {
            changes = self.changes(Some(from), to)?;
            journal.add_checkout(self, checkout, &changes)?;
        }
        journal.write(self)?;
        let started = Move {
            repo: self,
            journal,
            lock,
            checkout,
            changes,
        };
        started.run(reason)
    }

    /// Like `advance`, changing nothing.
    pub fn rehearse_advance(&self, branch: &Branch, from: Sha, to: Sha) -> Result<()> {
        let Some(checkout) = self.checkout_to_advance(branch)? else {
            return Ok(());
        };
        self.refuse_harm(&checkout, &self.changes(Some(from), to)?)?;
        let index = tempfile::NamedTempFile::new()?.into_temp_path();
        std::fs::copy(checkout.index(), &index)?;
        let on_the_copy = |git: Git| git.env("GIT_INDEX_FILE", &index).without_hooks();
        on_the_copy(self.refresh_index(&checkout)).output()?;
        let read_tree = on_the_copy(self.read_tree(&checkout)).arg("-n");
        let output = read_tree.arg(from).arg(to).output()?;
        Ok(explain_read_tree(&checkout.folder, &output)?)
    }

    /// Refuses if moving `branch` would harm a checkout.
    pub fn clear_to_advance(&self, branch: &Branch, from: Sha, to: Sha) -> Result<()> {
        match self.checkout_to_advance(branch)? {
            Some(checkout) => self.refuse_harm(&checkout, &self.changes(Some(from), to)?),
            None => Ok(()),
        }
    }

    /// The checkout that has `branch`, if any does.
    fn checkout_to_advance(&self, branch: &Branch) -> Result<Option<Checkout>> {
        let worktrees = self.worktrees();
        for worktree in &worktrees {
            harm::refuse_rebase_or_bisect(worktree, branch)?;
        }
        Ok(self.checkout_of(branch, worktrees)?.and_then(Checkout::of))
    }

    /// It looks at every file before it changes one, and keeps uncommitted work that does not
    /// overlap.
    fn read_tree(&self, checkout: &Checkout) -> Git {
        self.git_in(&checkout.folder, ["read-tree", "-m", "-u"])
            .arg("--no-recurse-submodules")
    }

    /// Until this has run, a file that was only touched counts as edited. If it fails, `read-tree`
    /// refuses and says why.
    fn refresh_index(&self, checkout: &Checkout) -> Git {
        self.git_in(&checkout.folder, ["update-index", "-q"])
            .args(["--ignore-submodules", "--refresh"])
    }
}

impl Move<'_> {
    fn run(self, reason: &str) -> Result<Advance> {
        let repo = self.repo;
        // Ctrl-C ends git at once, and this process only when the files are back.
        let _signals = match self.lock_index() {
            Ok(signals) => signals,
            Err(error) => {
                process::remove(&Journal::path(repo))?;
                return Err(error);
            }
        };
        let attempt = self.update_ref(reason);
        if let Ok(Advance::Moved) = attempt {
            // The branch has moved whatever happens here, and the next verb tries again.
            self.finish().or_trace("put the new index in place");
            return attempt;
        }
        match repo.close_journal(&self.journal, &self.lock) {
            // Git was killed just after it had moved the branch.
            Ok(Some(Mended::Finished { .. })) => Ok(Advance::Moved),
            Ok(_) => attempt,
            Err(error) => Err(half_updated(attempt.err(), &error).into()),
        }
    }

    /// Like git, it locks the index before any ref. A signal can end the wait for the lock.
    fn lock_index(&self) -> Result<PostponedSignals> {
        let Some(checkout) = &self.checkout else {
            return Ok(PostponedSignals::begin());
        };
        locks::await_lock(self.repo, &checkout.index_lock(), || {
            let signals = PostponedSignals::begin();
            Ok(checkout.try_lock_index(self.repo)?.then_some(signals))
        })
    }

    /// One `git update-ref` runs throughout. It is first asked only to prepare, which makes it hold
    /// the branch's lock, so nobody can move the branch while the files change. If it is not told to
    /// commit before its input ends, it changes nothing.
    fn update_ref(&self, reason: &str) -> Result<Advance> {
        let Journal {
            branch, from, to, ..
        } = &self.journal;
        let arguments = ["update-ref", "-m", reason, "--stdin"];
        let git = match &self.checkout {
            Some(checkout) => self.repo.git_in(&checkout.folder, arguments),
            None => self.repo.git(arguments),
        };
        let mut update_ref = git.converse()?;

        let update = RefUpdate::Set {
            name: branch.full(),
            new: *to,
            old: Some(*from),
        };
        update_ref.send(format!("start\n{}prepare\n", update.line()).as_bytes());
        let is_locked = update_ref.await_line("prepare: ok")?;
        let attempt = if is_locked {
            self.update_under_lock(&mut update_ref)
        } else {
            Ok(Advance::Overtaken)
        };
        // Git must end and free the lock before any error is returned.
        let output = update_ref.finish()?;
        if output.status.code().is_none() {
            locks::clear_left_ref_locks(self.repo, &self.journal)?;
        }

        let advance = attempt?;
        let has_git_failed = match advance {
            Advance::Moved => !output.status.success(),
            // If the branch has not moved, git refused the lock for some other reason.
            Advance::Overtaken => !is_locked && self.repo.tip(branch)? == Some(*from),
        };
        if has_git_failed {
            return Err(git.failure(&output.stderr));
        }
        Ok(advance)
    }

    /// Until both locks were taken, the user could switch branches, begin a rebase or add a file.
    fn update_under_lock(&self, update_ref: &mut Running) -> Result<Advance> {
        let repo = self.repo;
        let branch = &self.journal.branch;
        if let Some(checkout) = &self.checkout {
            if repo.branch_in(&checkout.worktree)?.as_ref() != Some(branch) {
                return Ok(Advance::Overtaken);
            }
            repo.refuse_harm(checkout, &self.changes)?;
            self.update_files(checkout)?;
        } else if repo.checkout_to_advance(branch)?.is_some() {
            return Ok(Advance::Overtaken);
        }
        update_ref.send(b"commit\n");
        Ok(Advance::Moved)
    }

    fn update_files(&self, checkout: &Checkout) -> Result<()> {
        let next_index = checkout.next_index();
        process::remove(&next_index)?;
        if checkout.index().exists() {
            // Git never writes into an index, so a link to it is as good as a copy.
            locks::link_or_copy(&checkout.index(), &next_index)
                .with_context(|| format!("cannot write {}", next_index.display()))?;
        }
        let on_the_copy = |git: Git| git.env("GIT_INDEX_FILE", &next_index);
        let read_tree = on_the_copy(self.repo.read_tree(checkout))
            .arg(self.journal.from)
            .arg(self.journal.to);
        let mut output = read_tree.output_holding(&self.lock.0)?;
        // A refresh looks at every file of the checkout, and is seldom needed.
        if !output.status.success() && output.stderr.contains_str("' not uptodate") {
            on_the_copy(self.repo.refresh_index(checkout)).output_holding(&self.lock.0)?;
            output = read_tree.output_holding(&self.lock.0)?;
        }
        if !output.status.success() && !overlapping_paths(&output).is_empty() {
            // Git refused before it wrote a file. Without this index, nothing is undone.
            process::remove(&next_index)?;
        }
        Ok(explain_read_tree(&checkout.folder, &output)?)
    }

    fn finish(&self) -> Result<()> {
        if let Some(checkout) = &self.checkout {
            // If the user has removed the lock, the index may no longer be the one that was copied.
            if !checkout.is_index_locked_by_us(self.repo) {
                self.repo.close_journal(&self.journal, &self.lock)?;
                return Ok(());
            }
            checkout.install_next_index()?;
            process::remove(&checkout.index_lock())?;
        }
        process::remove(&Journal::path(self.repo))
    }
}

fn half_updated(cause: Option<anyhow::Error>, undoing: &anyhow::Error) -> Refusal {
    let errors = cause.iter().chain([undoing]);
    let reasons: Vec<String> = errors.map(|error| Refusal::of(error).in_full()).collect();
    busy("the checkout is half updated, and its files cannot be put back yet".to_owned())
        .evidence(reasons.iter().flat_map(|reason| reason.lines()))
        .hint("remove the cause; the next git vx command puts them back")
}

/// Names the paths if uncommitted changes are all that git complains of, and otherwise quotes git.
fn explain_read_tree(folder: &Path, output: &Output) -> Result<(), Refusal> {
    if output.status.success() {
        return Ok(());
    }
    let place = folder.display();
    let stderr = output.stderr.to_str_lossy();
    let overlaps = overlapping_paths(output);
    if !overlaps.is_empty() {
        let refusal = busy(format!("it would overwrite uncommitted changes in {place}"));
        return Err(refusal
            .evidence(overlaps)
            .hint("commit or stash them, then try again"));
    }
    if stderr.is_empty() {
        return Err(busy(format!(
            "git was ended while it updated the checkout in {place}"
        )));
    }
    Err(busy(format!("git cannot update the checkout in {place}")).evidence(stderr.lines()))
}

/// Empty unless uncommitted changes are all that `read-tree` complains of.
fn overlapping_paths(output: &Output) -> Vec<String> {
    let stderr = output.stderr.to_str_lossy();
    let paths = stderr
        .lines()
        .map(|line| overlapping_path(line).map(str::to_owned));
    paths.collect::<Option<_>>().unwrap_or_default()
}

/// The path in `error: Entry '<path>' not uptodate. Cannot merge.` and its like.
fn overlapping_path(line: &str) -> Option<&str> {
    let (path, _complaint) = line.strip_prefix("error: Entry '")?.rsplit_once("' ")?;
    Some(path)
}

fn busy(message: String) -> Refusal {
    Code::CheckoutBusy.because(message)
}

#[cfg(test)]
mod tests;
