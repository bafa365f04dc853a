//! What `prune` prints.

use std::collections::HashSet;

use super::{Page, Tone};
use crate::{
    api::{Item, Pruned, Sort},
    text::{Size, count},
};

/// Camps and salvage get a line each. The rest can be thousands of files, and is summed up.
pub fn pruned(pruned: &Pruned) -> Page {
    if pruned.removed.is_empty() {
        return Page::of("Nothing to prune.");
    }
    let verb = if pruned.dry_run {
        "would remove"
    } else {
        "removed"
    };
    let mut page = Page::default();
    let mut line = |what: String, size: Size| {
        page.put(Tone::Plain, format!("{verb} {what}"));
        match size {
            Size(0) => page.line(Tone::Plain, ""),
            _ => page.line(Tone::Faint, format!(" ({size})")),
        }
    };
    let (mut logs, mut evidence, mut files) = (Vec::new(), Vec::new(), Vec::new());
    for item in &pruned.removed {
        match (item.sort, &item.target) {
            (Sort::Logs, _) => logs.push(item),
            (Sort::Evidence, _) => evidence.push(item),
            (Sort::Files, _) => files.push(item),
            (Sort::Camp, camp) => line(format!("the camp {camp}"), item.size),
            (Sort::Caches, caches) => line(format!("the caches in {caches}"), item.size),
            (Sort::Salvage, salvage) => line(format!("the salvage {salvage}"), item.size),
        }
    }
    if !logs.is_empty() {
        let tasks: HashSet<_> = logs.iter().map(|item| item.task).collect();
        line(
            format!("the logs of {}", count(tasks.len(), "task")),
            total(&logs),
        );
    }
    if !evidence.is_empty() {
        line(
            format!("{} of evidence", count(evidence.len(), "file")),
            total(&evidence),
        );
    }
    if !files.is_empty() {
        line(count(files.len(), "other file"), total(&files));
    }
    page.line(Tone::Strong, format!("{} in all", pruned.bytes));
    page
}

fn total(items: &[&Item]) -> Size {
    items.iter().map(|item| item.size).sum()
}
