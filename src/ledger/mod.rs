//! The notes under `refs/vexillum/*`: notes in, notes out, and the union of two copies.
//!
//! A task is a note with one line for each event. The note is on the task's anchor: a commit in the
//! ledger's own history, whose hash gives the task its id. `docs/format.md` has the whole format.
//!
//! `reading`, `writing`, `lock`, `repair` and `recovery` add the methods of `Ledger`.

mod growth;
mod identity;
mod index;
mod lock;
mod lookup;
mod notes;
mod notes_ref;
mod own_secrets;
mod reading;
mod receipt;
mod recent;
mod recovery;
mod repair;
mod snapshot;
#[cfg(test)]
mod tests;
mod transaction;
mod tree;
mod union;
mod writing;

use std::{
    cell::{Cell, OnceCell},
    path::PathBuf,
    rc::{Rc, Weak},
    time::Duration,
};

use crate::git::Repo;

pub use identity::Identity;
pub use lock::ShortWaits;
pub use notes_ref::NotesRef;
pub use own_secrets::OwnSecrets;
pub use receipt::{Grounds, Receipt};
pub use snapshot::Snapshot;
pub use transaction::Transaction;

pub struct Ledger {
    /// For its snapshots, which come back to it when they meet damage.
    this: Weak<Self>,
    repo: Rc<Repo>,
    folder: PathBuf,
    identity: OnceCell<Identity>,
    /// How long a write waits for the lock. With none, as long as for any other lock.
    lock_timeout: Cell<Option<Duration>>,
    holds_lock: Cell<bool>,
}

impl Ledger {
    /// `folder` is for locks and the clone's id.
    pub fn new(repo: Rc<Repo>, folder: PathBuf) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            this: this.clone(),
            repo,
            folder,
            identity: OnceCell::new(),
            lock_timeout: Cell::new(None),
            holds_lock: Cell::new(false),
        })
    }

    /// Which clone this is. The first call in a new clone makes its id.
    pub fn identity(&self) -> &Identity {
        self.identity
            .get_or_init(|| Identity::of(&self.folder, &self.repo.environment))
    }

    /// A file in this folder changes after every write.
    pub fn news_folder(&self) -> PathBuf {
        self.folder.join("news")
    }
}
