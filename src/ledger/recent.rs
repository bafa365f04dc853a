//! The tasks to which something has happened lately, found without reading the others.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::bstr::ByteSlice;
use jiff::Timestamp;

use super::{Snapshot, notes};
use crate::task::{Sha, TaskId, doings::Doings};

impl Snapshot {
    /// One for each task with an event at `since` or later. Some more may come with them, such as
    /// old tasks that a sync has brought since.
    pub fn doings_since(&self, since: Timestamp) -> Result<Vec<Doings>> {
        self.despite_damage(|| {
            let mut all = Vec::new();
            for anchor in self.anchors_changed_since(since)? {
                all.extend(self.doings_at(anchor, since)?);
            }
            Ok(all)
        })
    }

    /// In the whole of a task's life.
    pub fn doings_of(&self, id: TaskId) -> Result<Option<Doings>> {
        self.despite_damage(|| match self.notes(&id.to_string())?.first() {
            Some(note) => self.doings_at(note.object, Timestamp::MIN),
            None => Ok(None),
        })
    }

    fn doings_at(&self, anchor: Sha, since: Timestamp) -> Result<Option<Doings>> {
        let blobs = notes::blobs(&self.repo, &mut self.root.borrow_mut(), anchor)?;
        let note = notes::content(&self.repo, &blobs)?;
        Ok(Doings::of(TaskId::of(anchor), &note, since))
    }

    /// The tasks whose notes differ from those in the ledger as it was at `earlier`.
    pub fn changed_since(&self, earlier: Option<Sha>) -> Result<Vec<TaskId>> {
        let mut ids = Vec::new();
        for anchor in self.anchors_changed(earlier)? {
            // A note from outside may hold no task.
            ids.extend(self.try_get(TaskId::of(anchor))?.map(|task| task.id));
        }
        Ok(ids)
    }

    /// No commit holds an event that is later than itself. So every note with such an event differs
    /// between the tip and any commit from before `since`.
    fn anchors_changed_since(&self, since: Timestamp) -> Result<BTreeSet<Sha>> {
        let repo = &self.repo;
        let mut earlier = self.tip;
        while let Some(commit) = earlier
            && repo.commit_time(commit)? >= since.as_second()
        {
            let parent = repo.commit(commit)?.parents.first().copied();
            // A shallow fetch leaves the oldest commits out.
            earlier = parent.filter(|parent| repo.has(*parent));
        }
        self.anchors_changed(earlier)
    }

    fn anchors_changed(&self, earlier: Option<Sha>) -> Result<BTreeSet<Sha>> {
        let repo = &self.repo;
        let Some(tip) = self.tip else {
            return Ok(BTreeSet::new());
        };
        let changes = repo.changes(earlier, tip)?;
        let paths = changes.iter().map(|change| change.path.as_bstr());
        Ok(paths
            .filter_map(|path| notes::object_at(repo, path))
            .collect())
    }
}
