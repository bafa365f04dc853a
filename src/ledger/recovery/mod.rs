//! Brings back a ledger whose refs or objects are damaged. `docs/recovery.md` says what users see.
//!
//! `history` finds the commits that are left, with the help of `tip_log` and `search`. `rebuild`
//! makes one commit of every note that those still hold, and `report` keeps what the user is told.
//! The refs then leave the broken commits behind, since git cannot work with a ref that reaches one.

mod history;
mod rebuild;
mod report;
mod search;
mod tip_log;

use std::path::PathBuf;

use anyhow::Result;
use gix::objs::Kind;

use self::{history::History, tip_log::TipLog};
use super::{
    Ledger, NotesRef,
    lock::WriteLock,
    notes,
    notes_ref::{Copies, Reading},
};
use crate::{
    git::{Integrity, RefUpdate, Unreadable},
    process,
    refusal::{Code, Refusal},
    task::Sha,
    text::count,
};

pub(super) use tip_log::new_commits;

/// The error of a read or a write after which no recovery could be made. It does not call the
/// ledger damaged, since a lack of descriptors or of rights ends here too.
pub(super) fn failure(error: &anyhow::Error, why: &anyhow::Error) -> anyhow::Error {
    if why.is::<Refusal>() {
        return Refusal::of(why).into();
    }
    Code::Failed
        .because("cannot read the ledger")
        .evidence([format!("{error:#}"), format!("{why:#}")])
        .into()
}

impl Ledger {
    /// Looks over all of the ledger's history, and mends what is damaged. Returns whether anything
    /// was.
    pub fn recover(&self) -> Result<bool> {
        self.recover_under(&self.lock()?)
    }

    /// Hands `error` back, unless it is worth reading again. Inside a write, the write recovers.
    pub(super) fn recover_from(&self, error: anyhow::Error) -> Result<()> {
        if !error.is::<Unreadable>() || self.holds_lock.get() {
            return Err(error);
        }
        // If nothing is damaged now, another process has just mended it.
        self.recover().map_err(|why| failure(&error, &why))?;
        Ok(())
    }

    pub(super) fn recover_under(&self, lock: &WriteLock) -> Result<bool> {
        let mut was_damaged = self.set_aside_objects()?;
        was_damaged |= self.restore_format_file()?;
        let mut integrity = Integrity::of(&self.repo)?;
        for notes_ref in NotesRef::BOTH {
            was_damaged |= self.drop_broken_fetches(notes_ref, &mut integrity, lock)?;
            if self.has_broken_copy(notes_ref, &mut integrity)? {
                self.restore(notes_ref, &mut integrity, lock)?;
                was_damaged = true;
            }
        }
        Ok(was_damaged)
    }

    /// Whether `recover` would have to move or delete a ref of these notes.
    pub(super) fn is_damaged(&self, notes_ref: NotesRef) -> Result<bool> {
        let mut integrity = Integrity::of(&self.repo)?;
        for (_, tip) in self.fetched(notes_ref)? {
            if !integrity.is_whole(tip, Kind::Commit)? {
                return Ok(true);
            }
        }
        Ok(!self.repo.garbled_refs_under(NotesRef::FETCHED)?.is_empty()
            || self.has_broken_copy(notes_ref, &mut integrity)?)
    }

    /// Whether this clone has ever moved the ref.
    pub(super) fn has_been_written(&self, notes_ref: NotesRef) -> bool {
        self.tip_log(notes_ref).exists()
    }

    pub(super) fn tip_log(&self, notes_ref: NotesRef) -> TipLog {
        TipLog::at(self.recovery_folder().join(notes_ref.name()))
    }

    fn recovery_folder(&self) -> PathBuf {
        self.folder.join("recovery")
    }

    fn set_aside_objects(&self) -> Result<bool> {
        let folder = self.recovery_folder().join("objects");
        let moved = self.repo.set_aside_damaged_objects(&folder)?;
        if moved > 0 {
            let objects = count(moved, "empty or corrupt object");
            self.report(&format!(
                "moved {objects} to {}; git fsck names any that was yours",
                folder.display()
            ))?;
        }
        Ok(moved > 0)
    }

    /// Every commit has this one blob, so its loss would break them all.
    fn restore_format_file(&self) -> Result<bool> {
        let line = notes::format_line();
        if self.repo.has(self.repo.blob_id(line.as_bytes())?) {
            return Ok(false);
        }
        let tips = self.readable_copies(NotesRef::Tasks)?.all();
        if tips.iter().all(Option::is_none) && !self.has_been_written(NotesRef::Tasks) {
            return Ok(false);
        }
        self.repo.stage_blob(line.as_bytes())?;
        self.repo.flush()?;
        Ok(true)
    }

    /// The name and the value of each ref that holds what a remote had of these notes.
    fn fetched(&self, notes_ref: NotesRef) -> Result<Vec<(String, Sha)>> {
        let mut refs = self.repo.refs_under(NotesRef::FETCHED)?;
        refs.retain(|(name, _)| name.rsplit('/').next() == Some(notes_ref.name()));
        Ok(refs)
    }

    /// They would stop every fetch, and the next one brings them again.
    fn drop_broken_fetches(
        &self,
        notes_ref: NotesRef,
        integrity: &mut Integrity,
        lock: &WriteLock,
    ) -> Result<bool> {
        let mut dropped = self.repo.garbled_refs_under(NotesRef::FETCHED)?;
        for name in &dropped {
            process::remove(&self.repo.common.join(name))?;
        }
        for (name, old) in self.fetched(notes_ref)? {
            if !integrity.is_whole(old, Kind::Commit)? {
                dropped.push(name.clone());
                self.update_despite_stale_locks(&[RefUpdate::Delete { name, old }], lock)?;
            }
        }
        for name in &dropped {
            self.report(&format!(
                "dropped {name}, which the next sync fetches again"
            ))?;
        }
        Ok(!dropped.is_empty())
    }

    fn has_broken_copy(&self, notes_ref: NotesRef, integrity: &mut Integrity) -> Result<bool> {
        for name in notes_ref.names().all() {
            if self.repo.is_ref_garbled(name)? {
                return Ok(true);
            }
        }
        let found = self.find_copies(notes_ref)?;
        for tip in found.all().into_iter().flatten() {
            if !integrity.is_whole(tip, Kind::Commit)? {
                return Ok(true);
            }
        }
        Ok(found.private.is_none() && self.has_been_written(notes_ref))
    }

    /// A garbled copy has no value. Nor has the alias, which only follows the public copy.
    fn readable_copies(&self, notes_ref: NotesRef) -> Result<Copies<Option<Sha>>> {
        let value_of = |name| {
            if self.repo.is_ref_garbled(name)? {
                return Ok(None);
            }
            self.repo.find_ref(name)
        };
        Ok(Copies {
            public: value_of(notes_ref.names().public)?,
            private: value_of(notes_ref.names().private)?,
            alias: None,
        })
    }

    /// The refs move last, so that after a kill the next verb finds the damage and does it all again.
    fn restore(
        &self,
        notes_ref: NotesRef,
        integrity: &mut Integrity,
        lock: &WriteLock,
    ) -> Result<()> {
        let repo = &self.repo;
        let found = self.readable_copies(notes_ref)?;
        let tip_log = self.tip_log(notes_ref);
        let mut history = History::trace(repo, integrity, notes_ref, found, &tip_log.read()?)?;
        for (_, tip) in self.fetched(notes_ref)? {
            if integrity.is_whole(tip, Kind::Commit)? {
                history.add_whole(repo, tip)?;
            }
        }
        let rebuilt = rebuild::from(repo, integrity, notes_ref, &history)?;
        let commits = new_commits(repo, rebuilt.tip);
        repo.flush()?;
        self.report_restored(notes_ref, &rebuilt.losses)?;
        self.point_at(notes_ref, found, rebuilt.tip, lock)?;
        tip_log.start_over(&commits)
    }

    fn point_at(
        &self,
        notes_ref: NotesRef,
        mut found: Copies<Option<Sha>>,
        tip: Sha,
        lock: &WriteLock,
    ) -> Result<()> {
        let repo = &self.repo;
        let names = notes_ref.names();
        if repo.is_ref_garbled(names.alias)? {
            process::remove(&repo.common.join(names.alias))?;
        }
        for (name, value) in [
            (names.private, &mut found.private),
            (names.public, &mut found.public),
        ] {
            // Git refuses to touch it, and removing it could uncover an old value in `packed-refs`.
            if repo.is_ref_garbled(name)? {
                process::write_atomically(&repo.common.join(name), format!("{tip}\n"), 0o666)?;
                *value = Some(tip);
            }
        }
        let reading = Reading {
            notes_ref,
            found,
            union: Some(tip),
        };
        // `git fsck` and `git gc` follow reflogs too. These are cleared twice: a kill must not leave
        // the old entries, and the move itself can add one that names the broken tip.
        repo.clear_reflogs_of(&names.all())?;
        self.update_despite_stale_locks(&reading.updates_to(tip), lock)?;
        repo.clear_reflogs_of(&names.all())?;
        self.after_move(&reading, tip)
    }

    fn update_despite_stale_locks(&self, updates: &[RefUpdate], lock: &WriteLock) -> Result<()> {
        self.clear_locks_against(updates, lock);
        self.repo.update_refs(updates)
    }
}
