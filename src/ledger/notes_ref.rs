//! The refs that hold the ledger.

use crate::{git::RefUpdate, task::Sha};

/// One of the two notes refs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NotesRef {
    Tasks,
    Receipts,
}

/// A notes ref is kept under three names. This holds something for each of them.
#[derive(Clone, Copy, Default)]
pub(super) struct Copies<T> {
    /// Shared with other clones.
    pub public: T,
    /// Moved by git vx alone, so it keeps every event when the public one is rewound or deleted.
    pub private: T,
    /// A symbolic ref to the public one, under `refs/notes/` so that `git notes` can see it.
    pub alias: T,
}

impl NotesRef {
    pub const BOTH: [Self; 2] = [Self::Tasks, Self::Receipts];

    /// The last part of its full name.
    pub fn name(self) -> &'static str {
        self.public().trim_start_matches("refs/vexillum/")
    }

    /// Where this clone keeps what it last fetched of each remote's two refs, as `<remote>/<name>`.
    pub const FETCHED: &str = "refs/vexillum-local/remotes/";

    /// The ref that is shared with other clones.
    pub fn public(self) -> &'static str {
        self.names().public
    }

    pub(super) fn names(self) -> Copies<&'static str> {
        match self {
            Self::Tasks => Copies {
                public: "refs/vexillum/tasks",
                private: "refs/vexillum-local/tasks",
                alias: "refs/notes/vexillum",
            },
            Self::Receipts => Copies {
                public: "refs/vexillum/receipts",
                private: "refs/vexillum-local/receipts",
                alias: "refs/notes/vexillum-receipts",
            },
        }
    }
}

impl<T> Copies<T> {
    pub fn all(self) -> [T; 3] {
        [self.public, self.private, self.alias]
    }

    /// The reverse of `all`.
    pub fn from_all([public, private, alias]: [T; 3]) -> Self {
        Self {
            public,
            private,
            alias,
        }
    }
}

impl Copies<Option<Sha>> {
    /// Whether something other than git vx has moved or deleted one of them.
    pub fn need_mending(&self) -> bool {
        let lacks_alias = self.public.is_some() && self.alias.is_none();
        self.public != self.private || lacks_alias
    }
}

/// A notes ref as it was read.
pub(super) struct Reading {
    pub notes_ref: NotesRef,
    pub found: Copies<Option<Sha>>,
    /// The commit that holds everything in the copies. Where they differ, it may be only staged.
    pub union: Option<Sha>,
}

impl Reading {
    /// What brings the public and the private copy to `new`, unless either has moved since.
    pub fn updates_to(&self, new: Sha) -> Vec<RefUpdate> {
        let names = self.notes_ref.names();
        let mut updates = Vec::new();
        for (name, old) in [
            (names.public, self.found.public),
            (names.private, self.found.private),
        ] {
            if old != Some(new) {
                let name = name.to_owned();
                updates.push(RefUpdate::Set { name, new, old });
            }
        }
        updates
    }
}
