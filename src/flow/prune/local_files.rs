//! The logs, evidence and small files that are old, and that no open task needs.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use jiff::Timestamp;

use super::{Asker, Item, Sort};
use crate::{
    flow::project::Project,
    ledger::Snapshot,
    process::{self, OrTrace},
    soldier::mailbox::Mailbox,
    task::{Age, Task, TaskId},
};

/// What may belong to something that is going on now stays this long, whatever the settings say.
const IN_CASE_IT_IS_IN_USE: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) fn old(project: &Project, keep: Age, asker: Asker) -> Result<Vec<Item>> {
    let sifter = Sifter {
        project,
        ledger: project.ledger.read()?,
        leased: project.pool.leases().into_keys().collect(),
        keep: keep.0,
        asker,
    };
    let mut items = Vec::new();
    for folder in process::entries(&project.paths.all_transcripts()) {
        items.extend(sifter.of_a_task(Sort::Logs, task_named_by(&folder), folder));
    }
    for folder in project.paths.folders_by_task() {
        for file in process::entries(&folder) {
            items.extend(sifter.of_a_task(Sort::Files, task_named_by(&file), file));
        }
    }
    items.extend(sifter.mail()?);
    items.extend(sifter.evidence()?);
    items.extend(sifter.temporary_files());
    Ok(items)
}

/// The last task id among the words of a file's name, such as `<id>.lock` or `<agent>-<id>`.
pub(super) fn task_named_by(path: &Path) -> Option<TaskId> {
    let words = path.file_name()?.to_str()?.rsplit(['-', '.']);
    words.flat_map(str::parse).next()
}

struct Sifter<'a> {
    project: &'a Project,
    ledger: Snapshot,
    leased: HashSet<TaskId>,
    keep: Duration,
    asker: Asker,
}

impl Sifter<'_> {
    /// `path`, if it can go. One that names no task is not known to be ours.
    fn of_a_task(&self, sort: Sort, id: Option<TaskId>, path: PathBuf) -> Option<Item> {
        let id = id?;
        // A task that another clone has struck can still have a runner or a camp here.
        if self.project.is_held(id) || self.leased.contains(&id) {
            return None;
        }
        let can_go = match self.ledger.try_get(id).or_trace("read a task to prune")? {
            Some(task) => self.is_long_struck(&task),
            // It may be in the making, or be missing from a ledger that can yet be mended.
            None => self.is_untouched_for(&path, self.keep.max(IN_CASE_IT_IS_IN_USE)),
        };
        can_go.then(|| Item::at(sort, Some(id), path))
    }

    fn is_long_struck(&self, task: &Task) -> bool {
        if task.is_open() || (self.asker == Asker::Upkeep && task.has_outside_owner()) {
            return false;
        }
        self.is_older(task.updated_at, self.keep)
    }

    fn is_older(&self, time: Timestamp, age: Duration) -> bool {
        // The ledger's times can lie a moment ahead, and with no time to keep that must not matter.
        let passed = time.duration_until(self.project.now());
        Duration::try_from(passed).unwrap_or_default() >= age
    }

    /// For a folder, that holds for the files in it too.
    fn is_untouched_for(&self, path: &Path, age: Duration) -> bool {
        let mut paths = process::entries(path);
        paths.push(path.to_owned());
        paths.iter().all(|path| {
            let modified = path.symlink_metadata().and_then(|found| found.modified());
            let time = modified.ok().and_then(|time| time.try_into().ok());
            time.is_some_and(|time| self.is_older(time, age))
        })
    }

    /// Reports, pauses and questions.
    fn mail(&self) -> Result<Vec<Item>> {
        let home = self.project.paths.home();
        let open = self.ledger.open_tasks()?;
        let mut items = Vec::new();
        for file in Mailbox::all(home) {
            let id = task_named_by(&file);
            if Mailbox::has_report(&file) {
                // A report that the ledger lacks is the only copy of a scout's work.
                if id.is_some_and(|id| has_recorded_report(&self.ledger, id)) {
                    items.extend(self.of_a_task(Sort::Files, id, file));
                }
            } else if id.is_some() {
                items.extend(self.of_a_task(Sort::Files, id, file));
            } else {
                // The first release named these after the agent alone.
                let agent = file.file_stem().unwrap_or_default();
                if open.iter().all(|task| agent != task.order.agent.as_str())
                    && self.is_untouched_for(&file, self.keep)
                {
                    items.push(Item::at(Sort::Files, None, file));
                }
            }
        }
        Ok(items)
    }

    fn evidence(&self) -> Result<Vec<Item>> {
        let project = self.project;
        // Evidence is written before the ledger tells of it. So whoever wrote one of these files
        // either still holds the task when that is asked, or is in the ledger as read after that.
        let files = process::entries(&project.paths.evidence());
        let is_held = |task: &Task| project.is_held(task.id);
        let mut keep = self.keep;
        if project.ledger.open_tasks()?.iter().any(is_held) {
            keep = keep.max(IN_CASE_IT_IS_IN_USE);
        }
        let mut needed = HashSet::new();
        for task in project.ledger.open_tasks()? {
            needed.extend(project.evidence().files_of(&project.repo, &task));
        }

        let mut items = Vec::new();
        for file in files {
            if !needed.contains(&file) && self.is_untouched_for(&file, keep) {
                items.push(Item::at(Sort::Evidence, None, file));
            }
        }
        Ok(items)
    }

    /// What a process that was killed has left half written.
    fn temporary_files(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for path in self.project.paths.temporary_files() {
            if self.is_untouched_for(&path, IN_CASE_IT_IS_IN_USE) {
                items.push(Item::at(Sort::Files, None, path));
            }
        }
        items
    }
}

pub(super) fn has_recorded_report(ledger: &Snapshot, id: TaskId) -> bool {
    let task = ledger
        .try_get(id)
        .or_trace("read a task to prune")
        .flatten();
    task.is_some_and(|task| task.report.is_some())
}
