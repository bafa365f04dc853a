//! What `doctor` checks in the ledger, and how it repairs that.

use std::cell::Cell;

use anyhow::Result;

use super::{Ledger, NotesRef, union};
use crate::{process, task::Sha};

impl Ledger {
    /// Whether the copies of a notes ref all agree, and all of their history can be read.
    pub fn is_sound(&self, notes_ref: NotesRef) -> Result<bool> {
        if self.is_damaged(notes_ref)? {
            return Ok(false);
        }
        let found = self.find_copies(notes_ref)?;
        Ok(found.public == found.private && found.public == found.alias)
    }

    /// Brings the copies of a notes ref together. Returns whether they differed.
    pub fn reunite(&self, notes_ref: NotesRef) -> Result<bool> {
        let found = self.find_copies(notes_ref)?;
        self.absorb(notes_ref, None)?;
        Ok(found.public != found.private || found.public != found.alias)
    }

    /// Whether the index of open tasks agrees with the notes.
    pub fn is_indexed_rightly(&self) -> Result<bool> {
        // It drops all that is staged, and that would include the objects of a write.
        self.refuse_inside_write()?;
        let tip = self.read_ref(NotesRef::Tasks)?.union;
        let rebuilt = self.with_fresh_index(tip);
        self.repo.unstage();
        Ok(rebuilt? == tip)
    }

    /// Returns whether the index was wrong.
    pub fn reindex(&self) -> Result<bool> {
        let was_wrong = Cell::new(false);
        self.replace_tip(NotesRef::Tasks, |tip| {
            let rebuilt = self.with_fresh_index(tip)?;
            was_wrong.set(rebuilt != tip);
            Ok(rebuilt)
        })?;
        // An earlier release kept a cache of the open tasks here. Nothing reads it.
        process::remove(&self.folder.join("open-objects"))?;
        Ok(was_wrong.get())
    }

    fn with_fresh_index(&self, tip: Option<Sha>) -> Result<Option<Sha>> {
        let Some(tip) = tip else { return Ok(None) };
        Ok(Some(union::reindexed(&self.repo, tip)?))
    }
}
