//! The tasks at one commit of the ledger.

use std::{
    cell::RefCell,
    rc::{Rc, Weak},
};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{
    Ledger, index,
    notes::{self, Note},
    tree::Folder,
};
use crate::{
    git::Repo,
    refusal::{Code, Refusal},
    task::{
        AgentName, Sha, Task, TaskId,
        race::{MOST_RACERS, Race},
        record::Stint,
    },
};

/// Every list of tasks that it gives is oldest first.
pub struct Snapshot {
    pub(super) repo: Rc<Repo>,
    /// Its folders are read as they are needed, and then kept.
    pub(super) root: RefCell<Folder>,
    /// None while the ledger is empty.
    pub tip: Option<Sha>,
    /// Where there is one, a read that meets damage goes on from what that recovers.
    pub(super) ledger: Weak<Ledger>,
}

impl Snapshot {
    pub fn at(repo: Rc<Repo>, tip: Option<Sha>) -> Result<Self> {
        Ok(Self {
            root: RefCell::new(notes::root(&repo, tip)?),
            repo,
            tip,
            ledger: Weak::new(),
        })
    }

    pub fn open_tasks(&self) -> Result<Vec<Task>> {
        self.despite_damage(|| {
            let notes = index::list(&self.repo, &mut self.root.borrow_mut())?;
            self.fold_each(notes, Task::fold)
        })
    }

    pub fn all_tasks(&self) -> Result<Vec<Task>> {
        self.with_id_prefix("")
    }

    /// Open and ended ones. It reads every note.
    pub fn tasks_from_issues(&self) -> Result<Vec<Task>> {
        self.mentioning(r#""source":{"#)
    }

    /// Those of every task, in no order.
    pub fn stints(&self) -> Result<Vec<Stint>> {
        let of_each = self.despite_damage(|| {
            self.convert_each(self.notes("")?, |id, note| Some(Stint::all_in(id, note)))
        })?;
        Ok(of_each.into_iter().flatten().collect())
    }

    /// Of open and ended tasks together. It reads no note.
    pub fn task_count(&self) -> Result<usize> {
        self.despite_damage(|| Ok(self.notes("")?.len()))
    }

    pub fn try_get(&self, id: TaskId) -> Result<Option<Task>> {
        Ok(self.with_id_prefix(&id.to_string())?.into_iter().next())
    }

    pub fn get(&self, id: TaskId) -> Result<Task> {
        self.try_get(id)?.ok_or_else(|| no_such_task(id).into())
    }

    /// It has no tasks where `task` is in no race.
    pub fn race_of(&self, task: &Task) -> Result<Race> {
        let mut tasks = Vec::new();
        for id in task.racers().iter().take(MOST_RACERS) {
            tasks.extend(self.try_get(*id)?);
        }
        Ok(Race { tasks })
    }

    /// What `--after` with that id waits for: the task, or whichever stands for its race.
    pub fn awaited_as(&self, id: TaskId) -> Result<Option<Task>> {
        let Some(task) = self.try_get(id)? else {
            return Ok(None);
        };
        Ok(self.race_of(&task)?.into_leader().or(Some(task)))
    }

    /// In the order given.
    pub fn get_each(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        ids.iter().map(|id| self.get(*id)).collect()
    }

    pub(super) fn with_id_prefix(&self, prefix: &str) -> Result<Vec<Task>> {
        self.despite_damage(|| self.fold_each(self.notes(prefix)?, Task::fold))
    }

    /// The ids of the open tasks with this agent name.
    pub(super) fn open_with_name(&self, name: &AgentName) -> Result<Vec<TaskId>> {
        let anchors =
            self.despite_damage(|| index::named(&self.repo, &mut self.root.borrow_mut(), name))?;
        Ok(anchors.into_iter().map(TaskId::of).collect())
    }

    /// The tasks whose note has `word` anywhere. It reads every note, and parses only those.
    pub(super) fn mentioning(&self, word: &str) -> Result<Vec<Task>> {
        let fold = |id, note: &[u8]| {
            if note.contains_str(word) {
                Task::fold(id, note)
            } else {
                None
            }
        };
        self.despite_damage(|| self.fold_each(self.notes("")?, fold))
    }

    pub(super) fn keeps_text(&self, blob: Sha) -> Result<bool> {
        self.despite_damage(|| notes::keeps_text(&self.repo, &mut self.root.borrow_mut(), blob))
    }

    pub(super) fn despite_damage<T>(&self, read: impl Fn() -> Result<T>) -> Result<T> {
        read().or_else(|error| {
            let Some(ledger) = self.ledger.upgrade() else {
                return Err(error);
            };
            ledger.recover_from(error)?;
            self.root.swap(&ledger.read()?.root);
            read()
        })
    }

    pub(super) fn notes(&self, id_prefix: &str) -> Result<Vec<Note>> {
        notes::matching(&self.repo, &mut self.root.borrow_mut(), id_prefix)
    }

    fn fold_each(
        &self,
        notes: Vec<Note>,
        fold: impl Fn(TaskId, &[u8]) -> Option<Task> + Sync,
    ) -> Result<Vec<Task>> {
        let mut tasks = self.convert_each(notes, fold)?;
        tasks.sort_by_cached_key(Task::age_key);
        Ok(tasks)
    }

    fn convert_each<T: Send>(
        &self,
        notes: Vec<Note>,
        convert: impl Fn(TaskId, &[u8]) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut single_blobs = Vec::with_capacity(notes.len());
        let mut from_several = Vec::new();
        for note in notes {
            let id = TaskId::of(note.object);
            match note.blobs[..] {
                [blob] => single_blobs.push((id, blob)),
                _ => from_several.extend(convert(id, &notes::content(&self.repo, &note.blobs)?)),
            }
        }
        let mut all = self
            .repo
            .convert_blobs(single_blobs, |id, note| convert(*id, note))?;
        all.extend(from_several);
        Ok(all)
    }
}

pub(super) fn no_such_task(id: TaskId) -> Refusal {
    Code::NotFound.because(format!("there is no task {id}"))
}
