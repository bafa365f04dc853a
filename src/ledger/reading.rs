//! Finds the commit that holds the ledger as it stands.

use anyhow::Result;

use super::{
    Ledger, NotesRef, Snapshot,
    notes::TEXT_LIMIT,
    notes_ref::{Copies, Reading},
    union,
};
use crate::{
    process::OrTrace,
    refusal::{Code, Refusal},
    task::{Sha, Step, Task, Text},
};

struct AllCopies {
    tasks: Copies<Option<Sha>>,
    receipts: Copies<Option<Sha>>,
}

impl Ledger {
    /// The tasks as they stand. If something else has moved, rewound or deleted the ledger, it is
    /// mended first.
    ///
    /// Inside `write`, it shows nothing of what that write has appended.
    pub fn read(&self) -> Result<Snapshot> {
        Snapshot::at(self.repo.clone(), self.mended_tip()?)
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
        match self.repo.blob_within(blob, TEXT_LIMIT)? {
            Some(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            None => Err(Refusal::too_large("a text in the ledger", TEXT_LIMIT).into()),
        }
    }

    fn mended_tip(&self) -> Result<Option<Sha>> {
        let AllCopies { tasks, receipts } = self.find_all_copies()?;
        if receipts.need_mending() {
            // The tasks can be read without the receipts.
            self.absorb(NotesRef::Receipts, None)
                .or_trace("mend the receipts");
        }
        if !tasks.need_mending() {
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
                receipts: Copies {
                    public,
                    private,
                    alias,
                },
            }),
            // A damaged ref of the receipts must not hide the tasks.
            None => Ok(AllCopies {
                tasks: self.find_copies(NotesRef::Tasks)?,
                receipts: Copies::default(),
            }),
        }
    }

    pub(super) fn find_copies(&self, notes_ref: NotesRef) -> Result<Copies<Option<Sha>>> {
        match self.repo.refs(notes_ref.names().all()) {
            Ok(found) => Ok(Copies::from_all(found)),
            Err(error) => Err(Code::Failed
                .because("the ledger's refs are damaged")
                .evidence([format!("{error:#}")])
                .hint(Step::Repair)
                .into()),
        }
    }

    /// Moves no ref. Where the copies differ, it stages their union.
    pub(super) fn read_ref(&self, notes_ref: NotesRef) -> Result<Reading> {
        let found = self.find_copies(notes_ref)?;
        let union = if found.public == found.private {
            found.public
        } else {
            let private = found.private.filter(|tip| self.is_commit(*tip));
            match found.public.filter(|tip| self.is_commit(*tip)) {
                Some(public) => Some(union::of(&self.repo, notes_ref, private, public)?),
                None => private,
            }
        };
        Ok(Reading {
            notes_ref,
            found,
            union,
        })
    }

    pub(super) fn is_commit(&self, id: Sha) -> bool {
        self.repo.commit(id).is_ok()
    }
}
