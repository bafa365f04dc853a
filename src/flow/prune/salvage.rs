//! The salvage that `prune --salvage` removes, whatever its age.

use anyhow::Result;

use super::{
    Item, Sort, Target,
    local_files::{has_recorded_report, task_named_by},
};
use crate::{
    camp::Salvage, flow::project::Project, process, soldier::mailbox::Mailbox, task::TaskId,
    text::Size,
};

/// That of struck tasks, and what was found in camps that were nobody's. A task that the ledger does
/// not have may be an open one that it has lost, and its salvage stays.
pub(super) fn of_closed_tasks(project: &Project) -> Result<Vec<Item>> {
    let ledger = project.ledger.read()?;
    let can_go = |task: Option<TaskId>| match task {
        Some(id) => ledger
            .try_get(id)
            .is_ok_and(|task| task.is_some_and(|task| !task.is_open())),
        None => true,
    };
    let mut items = Vec::new();
    for (name, commit) in Salvage::all_refs(&project.repo)? {
        let task = Salvage::task_of_ref(&name);
        if can_go(task) {
            items.push(Item {
                sort: Sort::Salvage,
                task,
                target: Target::Ref(name, commit),
                size: Size(0),
            });
        }
    }
    for folder in process::entries(&Salvage::top_folder(&project.repo)) {
        let task = task_named_by(&folder);
        if can_go(task) {
            items.push(Item::at(Sort::Salvage, task, folder));
        }
    }
    for file in Mailbox::all(project.paths.home()) {
        if Mailbox::has_report(&file)
            && let Some(id) = task_named_by(&file)
            && can_go(Some(id))
            && !has_recorded_report(&ledger, id)
        {
            items.push(Item::at(Sort::Salvage, Some(id), file));
        }
    }
    Ok(items)
}
