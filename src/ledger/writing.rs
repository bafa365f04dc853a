//! Moves the ledger's refs. Every change is prepared under the lock and published in one step.

use std::{fs::File, io::Write};

use anyhow::Result;

use super::{
    Ledger, NotesRef, Snapshot, Transaction, notes_ref::Reading, receipt, recovery, union,
};
use crate::{
    git::{RefUpdate, Unreadable},
    process::OrTrace,
    task::Sha,
};

/// Plain git does not take our lock, so a ref can still move between the read and the update.
const MOST_TRIES: u32 = 4;

/// All that one change moves. Its objects are staged.
struct Prepared<T> {
    /// For the caller.
    value: T,
    moves: Vec<Move>,
    other_refs: Vec<RefUpdate>,
    wants_packing: bool,
}

struct Move {
    from: Reading,
    to: Sha,
}

impl Move {
    /// None while the notes ref is empty and stays so.
    fn new(from: Reading, to: Option<Sha>) -> Option<Self> {
        Some(Self { from, to: to? })
    }
}

impl Ledger {
    /// Runs `change` on the state read under the lock, and publishes all that it appended, or
    /// nothing. It is run again if a ref has moved meanwhile. It may read the ledger, but a write
    /// inside it fails.
    pub fn write<T>(&self, mut change: impl FnMut(&mut Transaction) -> Result<T>) -> Result<T> {
        self.publish(|| {
            let tasks = self.read_ref(NotesRef::Tasks)?;
            let before = Snapshot::at(self.repo.clone(), tasks.union)?;
            let mut transaction = Transaction::on(before, self.identity());
            let value = change(&mut transaction)?;
            let finished = transaction.finish()?;

            let mut moves = Vec::from_iter(Move::new(tasks, finished.tip));
            if !finished.receipts.is_empty() {
                let from = self.read_ref(NotesRef::Receipts)?;
                let to = receipt::append(&self.repo, from.union, &finished.receipts)?;
                moves.push(Move { from, to });
            }
            Ok(Prepared {
                value,
                moves,
                other_refs: finished.other_refs,
                wants_packing: finished.wants_packing,
            })
        })
    }

    /// Like `write`, but moves no ref: for events that count only once a remote has accepted them.
    /// Returns the commit that holds them.
    pub fn propose(
        &self,
        change: impl FnOnce(&mut Transaction) -> Result<()>,
    ) -> Result<Option<Sha>> {
        let mut transaction = Transaction::on(self.read()?, self.identity());
        change(&mut transaction)?;
        let finished = transaction.finish()?;
        self.repo.flush()?;
        Ok(finished.tip)
    }

    /// Takes in another copy of a notes ref, and returns the new tip. With no `other`, it only
    /// brings this clone's own copies together.
    pub fn absorb(&self, notes_ref: NotesRef, other: Option<Sha>) -> Result<Option<Sha>> {
        self.replace_tip(notes_ref, |tip| {
            let Some(other) = other else { return Ok(tip) };
            // The tip may have just been mended, and ancestry is read only from stored commits.
            self.repo.flush()?;
            Ok(Some(union::of(&self.repo, notes_ref, tip, other)?))
        })
    }

    /// Moves a notes ref to what `next` makes of its tip, and returns that.
    pub(super) fn replace_tip(
        &self,
        notes_ref: NotesRef,
        next: impl Fn(Option<Sha>) -> Result<Option<Sha>>,
    ) -> Result<Option<Sha>> {
        self.publish(|| {
            let reading = self.read_ref(notes_ref)?;
            let tip = next(reading.union)?;
            Ok(Prepared {
                value: tip,
                moves: Vec::from_iter(Move::new(reading, tip)),
                other_refs: Vec::new(),
                wants_packing: false,
            })
        })
    }

    fn publish<T>(&self, mut prepare: impl FnMut() -> Result<Prepared<T>>) -> Result<T> {
        let lock = self.lock()?;
        let mut tries = 0;
        let mut has_recovered = false;
        loop {
            tries += 1;
            let prepared = match prepare() {
                Ok(prepared) => prepared,
                Err(error) => {
                    self.repo.unstage();
                    if has_recovered || !error.is::<Unreadable>() {
                        return Err(error);
                    }
                    self.recover_under(&lock)
                        .map_err(|why| recovery::failure(&error, &why))?;
                    has_recovered = true;
                    continue;
                }
            };
            let mut updates = Vec::new();
            let mut new_commits = Vec::new();
            for Move { from, to } in &prepared.moves {
                updates.extend(from.updates_to(*to));
                if from.found.private != Some(*to) {
                    new_commits.push((from.notes_ref, recovery::new_commits(&self.repo, *to)));
                }
            }
            updates.extend(prepared.other_refs);
            match self.update_refs(&updates) {
                Ok(()) => {
                    for (notes_ref, commits) in new_commits {
                        // The write stands without it.
                        self.tip_log(notes_ref)
                            .add(&commits)
                            .or_trace("note the new tip");
                    }
                    for Move { from, to } in &prepared.moves {
                        self.after_move(from, *to)?;
                    }
                    if prepared.wants_packing {
                        self.repo.pack_loose_objects();
                    }
                    return Ok(prepared.value);
                }
                Err(error) if tries >= MOST_TRIES => {
                    return Err(error.context("cannot write the ledger"));
                }
                Err(_) => self.clear_locks_against(&updates, &lock),
            }
        }
    }

    fn update_refs(&self, updates: &[RefUpdate]) -> Result<()> {
        if updates.is_empty() {
            return Ok(());
        }
        self.repo.update_refs(updates)
    }

    pub(super) fn after_move(&self, from: &Reading, to: Sha) -> Result<()> {
        let names = from.notes_ref.names();
        // The alias is made only now: a symbolic ref to nothing makes `git fsck` complain.
        if from.found.alias.is_none() || from.found.alias != from.found.public {
            let make_alias = self.repo.git(["symbolic-ref", names.alias, names.public]);
            make_alias.without_hooks().run()?;
        }
        if from.found.public == Some(to) {
            return Ok(());
        }
        // The write stands even if nobody can be told of it.
        self.touch_news().or_trace("tell those who wait of a write");
        // The hash picks one write in 128, with no count to keep.
        if to.0.first_byte() < 2 {
            self.repo.maintain();
        }
        Ok(())
    }

    fn touch_news(&self) -> std::io::Result<()> {
        let folder = self.news_folder();
        std::fs::create_dir_all(&folder)?;
        // Truncating it would make the file system flush it.
        let mut file = File::options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(folder.join("pulse"))?;
        file.write_all(b".")
    }
}
