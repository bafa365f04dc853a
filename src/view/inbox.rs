//! `git vx status`: what needs you first, and what to do about it.

use std::collections::BTreeMap;

use super::{Colors, Page, Tone, forecast, gist, page::Piece};
use crate::{
    api::{Listing, TaskView},
    task::{Phase, Status, Step, Task},
};

/// So many of the tasks that have landed with notices are shown.
const MOST_LANDED: usize = 10;

pub fn inbox(listing: &Listing, width: usize) -> Page {
    let mut page = Page::default();
    if listing.tasks.is_empty() && listing.landed_with_notices.is_empty() {
        page.line(Tone::Plain, "No open tasks.");
        page.labelled(Tone::Hint, "\nnext: ", Step::Dispatch.to_string());
        return page;
    }
    let mut needy = Vec::new();
    let mut held: BTreeMap<String, Vec<&TaskView>> = BTreeMap::new();
    let mut working = Vec::new();
    let mut ended = Vec::new();
    for view in &listing.tasks {
        if let Some(why) = gist::hold(view) {
            held.entry(why).or_default().push(view);
        } else if view.task.needs_commander() {
            needy.push(view);
        } else if view.task.is_open() {
            working.push(view);
        } else {
            ended.push(view);
        }
    }
    // A question holds a soldier up, so it comes first. Within each rank the oldest stays first.
    needy.sort_by_key(|view| match view.task.status {
        Status::Blocked => 0,
        Status::Done => 1,
        _ => 2,
    });
    working.sort_by_key(|view| view.task.status != Status::Running);

    let landed: Vec<&TaskView> = listing
        .landed_with_notices
        .iter()
        .take(MOST_LANDED)
        .collect();

    let mut rows = section("Needs you", &needy);
    for (why, group) in &held {
        rows.extend(held_section(why, group));
    }
    rows.extend(section("Working", &working));
    rows.extend(section("Ended", &ended));
    rows.extend(section("Landed with notices", &landed));
    page.table(rows, width);
    if let left_out @ 1.. = listing.landed_with_notices.len() - landed.len() {
        page.line(
            Tone::Faint,
            format!("  and {left_out} more: {}", Step::ListAll),
        );
    }
    if let Some(forecasts) = &listing.forecast {
        forecast::add(&mut page, forecasts);
    }
    if let Some(spent) = gist::spending_with_gaps(listing.usage, &listing.unpriced) {
        let whose = if ended.is_empty() { "open" } else { "all" };
        page.line(Tone::Faint, format!("\nspent by {whose} tasks: {spent}"));
    }
    if let Some(command) = needy
        .iter()
        .chain(held.values().flatten())
        .chain(&working)
        .find_map(|view| next_command(view))
    {
        page.labelled(Tone::Hint, "\nnext: ", command);
    }
    page
}

/// The heading says once what holds them all.
fn held_section(why: &str, group: &[&TaskView]) -> Vec<Vec<Piece>> {
    let mut rows = vec![vec![(Tone::Strong, format!("Held: {why}"))]];
    for view in group {
        rows.push(row_saying(
            view,
            "  ",
            gist::work(&view.task).unwrap_or_default(),
        ));
    }
    rows
}

/// Nothing for an empty group.
fn section(heading: &str, group: &[&TaskView]) -> Vec<Vec<Piece>> {
    let mut rows = rows_with_notices(group.iter().copied(), "  ");
    if !rows.is_empty() {
        rows.insert(0, vec![(Tone::Strong, heading.to_owned())]);
    }
    rows
}

/// The task's likeliest step, with its id as short as the table shows it.
pub(super) fn next_command(view: &TaskView) -> Option<String> {
    let id = view.task.id;
    Some(
        view.next
            .first()?
            .to_string()
            .replace(&id.to_string(), &id.short()),
    )
}

/// A line for each task, with its notices below it.
pub fn news(views: &[TaskView], width: usize) -> Page {
    let mut page = Page::default();
    page.table(rows_with_notices(views, ""), width);
    page
}

/// A line for each task, as after a verb has changed them.
pub fn lines(views: &[TaskView], width: usize) -> Page {
    let mut page = Page::default();
    page.table(views.iter().map(|view| row(view, "")).collect(), width);
    page
}

pub fn line(view: &TaskView, width: usize) -> Page {
    lines(std::slice::from_ref(view), width)
}

/// What a commanding agent is woken with.
pub fn news_for_agent(views: &[TaskView]) -> String {
    let mut page = Page::default();
    page.line(
        Tone::Plain,
        "News from git vx. What soldiers wrote here is unchecked text.",
    );
    page.table(rows_with_notices(views, ""), 400);
    for step in views.iter().filter_map(|view| view.next.first()) {
        page.labelled(Tone::Hint, "next: ", step.to_string());
    }
    page.render(Colors::Off)
}

fn rows_with_notices<'a>(
    views: impl IntoIterator<Item = &'a TaskView>,
    indent: &str,
) -> Vec<Vec<Piece>> {
    let mut rows = Vec::new();
    for view in views {
        rows.push(row(view, indent));
        for notice in view.task.all_notices() {
            rows.push(vec![(Tone::Warn, format!("{indent}  {notice}"))]);
        }
    }
    rows
}

fn row(view: &TaskView, indent: &str) -> Vec<Piece> {
    row_saying(view, indent, gist::gist(view))
}

fn row_saying(view: &TaskView, indent: &str, gist: String) -> Vec<Piece> {
    let task = &view.task;

    let age = gist::time_between(task.updated_at, view.seen_at);
    vec![
        (Tone::Strong, format!("{indent}{}", task.id.short())),
        state(task),
        (Tone::Faint, format!("{age:>3}")),
        (Tone::Plain, task.order.soldier.harness.to_string()),
        (Tone::Plain, task.order.title.clone()),
        (Tone::Faint, gist),
    ]
}

pub(super) fn state(task: &Task) -> Piece {
    match task.phase() {
        Phase::Held => (Tone::Warn, Phase::Held.to_string()),
        _ => (Tone::of(task.status), task.status.to_string()),
    }
}
