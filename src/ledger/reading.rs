//! Finds the commit that holds the ledger as it stands.

use anyhow::{Context, Result, ensure};

use super::{
    Ledger, NotesRef, Snapshot,
    notes::TEXT_LIMIT,
    notes_ref::{Copies, Reading},
    union,
};
use crate::{
    git::Unreadable,
    process::OrTrace,
    refusal::Refusal,
    task::{Sha, Task, Text},
};

struct AllCopies {
    tasks: Copies<Option<Sha>>,
    /// None if they cannot be read.
    receipts: Option<Copies<Option<Sha>>>,
}

impl Ledger {
    /// The tasks as they stand. If something else has moved, rewound, deleted or damaged the ledger,
    /// it is mended first.
    ///
    /// Inside `write`, it shows nothing of what that write has appended.
    pub fn read(&self) -> Result<Snapshot> {
        let read = || Snapshot::at(self.repo.clone(), self.mended_tip()?);
        let mut snapshot = read().or_else(|error| {
            self.recover_from(error)?;
            read()
        })?;
        snapshot.ledger = self.this.clone();
        Ok(snapshot)
    }

    /// Oldest first, in a time that does not depend on how many others there are.
    pub fn open_tasks(&self) -> Result<Vec<Task>> {
        self.read()?.open_tasks()
    }

    /// The whole of a text that an event holds or names.
    pub fn text(&self, text: &Text) -> Result<String> {
        let blob = match text {
            Text::Inline(text) => return Ok(text.clone()),
            Text::Stored { blob } => *blob,
        };
        let read = || self.repo.blob_within(blob, TEXT_LIMIT);
        let within_limit = read().or_else(|error| {
            // No recovery brings a text that an event from outside names, and the tree never had.
            if self.read()?.keeps_text(blob)? {
                self.recover_from(error)?;
            }
            read().context("a long text is lost from the ledger")
        })?;
        match within_limit {
            Some(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            None => Err(Refusal::too_large("a text in the ledger", TEXT_LIMIT).into()),
        }
    }

    fn mended_tip(&self) -> Result<Option<Sha>> {
        let AllCopies { tasks, receipts } = self.find_all_copies()?;
        let are_in_order = |copies: Copies<_>| {
            !copies.need_mending() && self.check_copies(NotesRef::Receipts, copies).is_ok()
        };
        if !receipts.is_some_and(are_in_order) {
            // The tasks can be read without the receipts.
            self.absorb(NotesRef::Receipts, None)
                .or_trace("mend the receipts");
        }
        if !tasks.need_mending() {
            self.check_copies(NotesRef::Tasks, tasks)?;
            return Ok(tasks.public);
        }
        let mended = self.absorb(NotesRef::Tasks, None);
        match mended.or_trace("mend the ledger") {
            Some(tip) => Ok(tip),
            // In a read-only repository, or inside a write, the union is still read from memory.
            None => Ok(self.read_ref(NotesRef::Tasks)?.union),
        }
    }

    /// Asks for all six refs at once, since with reftable each question costs a git process.
    fn find_all_copies(&self) -> Result<AllCopies> {
        let tasks = NotesRef::Tasks.names();
        let receipts = NotesRef::Receipts.names();
        let found = self.repo.refs([
            tasks.public,
            tasks.private,
            tasks.alias,
            receipts.public,
            receipts.private,
            receipts.alias,
        ]);
        match found.or_trace("read the ledger's refs") {
            Some([tasks @ .., public, private, alias]) => Ok(AllCopies {
                tasks: Copies::from_all(tasks),
                receipts: Some(Copies {
                    public,
                    private,
                    alias,
                }),
            }),
            // A damaged ref of the receipts must not hide the tasks.
            None => Ok(AllCopies {
                tasks: self.find_copies(NotesRef::Tasks)?,
                receipts: None,
            }),
        }
    }

    pub(super) fn find_copies(&self, notes_ref: NotesRef) -> Result<Copies<Option<Sha>>> {
        let found = self.repo.refs(notes_ref.names().all());
        let found =
            found.with_context(|| Unreadable(format!("cannot read {}", notes_ref.public())));
        Ok(Copies::from_all(found?))
    }

    /// Fails unless the copies name commits, or the ref has never been written. It reads no further.
    fn check_copies(&self, notes_ref: NotesRef, found: Copies<Option<Sha>>) -> Result<()> {
        let name = notes_ref.public();
        ensure!(
            found.private.is_some() || !self.has_been_written(notes_ref),
            Unreadable(format!("the private copy of {name} is gone"))
        );
        let other = found.public.filter(|tip| Some(*tip) != found.private);
        for tip in found.private.into_iter().chain(other) {
            let unreadable = || Unreadable(format!("cannot read {name}"));
            self.repo.commit(tip).with_context(unreadable)?;
            // A cache can still have a commit that is gone from the disk.
            ensure!(self.repo.has(tip), unreadable());
        }
        Ok(())
    }

    /// Moves no ref. Where the copies differ, it stages their union.
    pub(super) fn read_ref(&self, notes_ref: NotesRef) -> Result<Reading> {
        let found = self.find_copies(notes_ref)?;
        self.check_copies(notes_ref, found)?;
        let union = match found.public {
            Some(public) if found.public != found.private => {
                Some(union::of(&self.repo, notes_ref, found.private, public)?)
            }
            _ => found.private,
        };
        Ok(Reading {
            notes_ref,
            found,
            union,
        })
    }
}
