//! What `add`, `land`, `ship`, `strike` and `sync` have to say beyond the tasks themselves.

use super::{Page, Tone, gist, inbox};
use crate::{
    api::{Proposed, Rehearsal, Shipped, SyncResult, TaskAnd, TaskView, WouldAdd},
    text::count,
};

pub fn would_add(rehearsal: &WouldAdd, width: usize) -> Page {
    let tasks = &rehearsal.would_add;
    let mut page = Page::of(&format!("would add {}:", count(tasks.len(), "task")));
    let mut rows = Vec::new();
    for task in tasks {
        let flags = [
            (task.verify, "verify"),
            (task.review, "review"),
            (task.ship, "ship"),
            (task.land, "land"),
            (task.remote, "remote"),
            (task.race, "in a race"),
            (task.brought.is_some(), "with your work"),
        ];
        let mut words = vec![task.kind.word()];
        words.extend(
            flags
                .into_iter()
                .filter_map(|(is_set, word)| is_set.then_some(word)),
        );
        let priority = format!("priority {}", task.priority);
        if task.priority != 0 {
            words.push(&priority);
        }
        let mut soldier = vec![task.harness.name()];
        soldier.extend(task.model.as_deref());
        let mut after = String::new();
        if !task.after.is_empty() {
            after = format!("after {}", task.after.join(", "));
        }
        if let Some(parent) = &task.on {
            after = format!("on {parent} {after}").trim_end().to_owned();
        }
        rows.push(vec![
            (Tone::Strong, format!("  {}", task.name)),
            (Tone::Plain, soldier.join(" ")),
            (
                Tone::Plain,
                format!("{} on {}", words.join(", "), task.base),
            ),
            (Tone::Plain, task.title.clone()),
            (Tone::Faint, after),
        ]);
    }
    page.table(rows, width);
    page
}

pub fn add_rehearsals(page: &mut Page, rehearsals: &[Rehearsal]) {
    for rehearsal in rehearsals {
        let id = rehearsal.id.short();
        if let Some(number) = rehearsal.pull_request {
            page.line(
                Tone::Plain,
                format!("would merge pull request #{number} of {id}"),
            );
            continue;
        }
        let files = count(rehearsal.files.len(), "file");
        page.line(
            Tone::Plain,
            format!("would land {id} on {}: {files}", rehearsal.into),
        );
        if rehearsal.checks.is_empty() {
            page.indented(Tone::Warn, "unchecked: there is no check");
        } else {
            let checks = rehearsal.checks.join(", ");
            page.indented(
                Tone::Plain,
                format!("the result would first have to pass: {checks}"),
            );
        }
    }
}

pub fn shipped(shipped: &TaskAnd<Shipped>, width: usize) -> Page {
    let mut page = inbox::line(&shipped.task, width);
    add_address(&mut page, &shipped.task);
    if let Some(proposal) = &shipped.more.proposal {
        add_proposal(&mut page, proposal);
    }
    page
}

pub fn add_address(page: &mut Page, view: &TaskView) {
    if let Some(pr) = &view.task.pr {
        page.line(Tone::Plain, &pr.url);
    }
}

pub fn add_proposal(page: &mut Page, proposal: &Proposed) {
    page.line(
        Tone::Plain,
        format!(
            "would push {} to {} as {} and propose:",
            proposal.head.short(),
            proposal.remote,
            proposal.branch
        ),
    );
    page.heading(&proposal.title);
    page.line(Tone::Plain, format!("\n{}", proposal.body));
}

/// `came` and `went` are the first of those that `synced` lists.
pub fn synced(synced: &SyncResult, came: &[TaskView], went: &[TaskView], width: usize) -> Page {
    let received = if synced.received { "news" } else { "nothing" };
    let sent = if synced.sent { "news" } else { "nothing" };
    let verb = if synced.dry_run { "would send" } else { "sent" };
    let mut page = Page::of(&format!(
        "{}: received {received}, {verb} {sent}",
        synced.remote
    ));
    let mut rows = Vec::new();
    for (way, views, all) in [("received", came, &synced.came), (verb, went, &synced.went)] {
        for TaskView { task, .. } in views {
            rows.push(vec![
                (Tone::Faint, format!("  {way}")),
                (Tone::Strong, task.id.short()),
                gist::phase(task),
                (Tone::Plain, task.order.title.clone()),
                (Tone::Faint, task.owner.clone()),
            ]);
        }
        if let more @ 1.. = all.len() - views.len() {
            rows.push(vec![(Tone::Faint, format!("  {way} {more} more"))]);
        }
    }
    page.table(rows, width);
    for branch in &synced.branches {
        page.indented(Tone::Plain, branch);
    }
    page
}
