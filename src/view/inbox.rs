//! `git vx status`: what needs you first, and what to do about it.

use std::collections::BTreeMap;

use super::{Colors, Page, Tone, forecast, gist, page::Piece};
use crate::{
    api::{Group, Listing, TaskView},
    task::{Status, Step},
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
    let groups = Groups::of(&listing.tasks);
    let landed: Vec<&TaskView> = listing
        .landed_with_notices
        .iter()
        .take(MOST_LANDED)
        .collect();
    let mut rows = groups.rows();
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
    } else if !listing.collisions.is_empty() {
        forecast::add(&mut page, &listing.collisions);
    }
    if let Some(spent) = gist::spending_with_gaps(listing.usage, &listing.unpriced) {
        let whose = if groups.ended.is_empty() {
            "open"
        } else {
            "all"
        };
        page.line(Tone::Faint, format!("\nspent by {whose} tasks: {spent}"));
    }
    if let Some(command) = groups
        .needy
        .iter()
        .chain(groups.held.values().flatten())
        .chain(&groups.working)
        .chain(&groups.waiting)
        .find_map(|view| next_command(view))
    {
        page.labelled(Tone::Hint, "\nnext: ", command);
    }
    page
}

#[derive(Default)]
struct Groups<'a> {
    needy: Vec<&'a TaskView>,
    /// These need you too. They are kept by what holds them.
    held: BTreeMap<String, Vec<&'a TaskView>>,
    working: Vec<&'a TaskView>,
    waiting: Vec<&'a TaskView>,
    by_owner: BTreeMap<&'a str, Vec<&'a TaskView>>,
    ended: Vec<&'a TaskView>,
}

impl<'a> Groups<'a> {
    fn of(views: &'a [TaskView]) -> Self {
        let mut groups = Self::default();
        for view in views {
            let group = match (view.group(), gist::hold(view)) {
                (Group::NeedsYou, Some(why)) => groups.held.entry(why).or_default(),
                (Group::NeedsYou, None) => &mut groups.needy,
                (Group::Working, _) => &mut groups.working,
                (Group::Waiting, _) => &mut groups.waiting,
                (Group::Others, _) => groups.by_owner.entry(&view.task.owner).or_default(),
                (Group::Ended, _) => &mut groups.ended,
            };
            group.push(view);
        }
        // A question holds a soldier up, so it comes first. Within each rank the oldest stays first.
        groups.needy.sort_by_key(|view| match view.task.status {
            Status::Blocked => 0,
            Status::Done => 1,
            _ => 2,
        });
        groups
    }

    fn rows(&self) -> Vec<Vec<Piece>> {
        let mut rows = section("Needs you", &self.needy);
        if rows.is_empty() && !self.held.is_empty() {
            rows.push(vec![(Tone::Strong, "Needs you".to_owned())]);
        }
        for (why, group) in &self.held {
            rows.extend(held_section(why, group));
        }
        rows.extend(section("Working", &self.working));
        rows.extend(section("Waiting", &self.waiting));
        for (owner, group) in &self.by_owner {
            rows.extend(section(&format!("Tasks of {owner}"), group));
        }
        rows.extend(section("Ended", &self.ended));
        rows
    }
}

/// The heading says once what holds them all.
fn held_section(why: &str, group: &[&TaskView]) -> Vec<Vec<Piece>> {
    let mut rows = vec![vec![(Tone::Warn, format!("  Held: {why}"))]];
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
        gist::phase(task),
        (Tone::Faint, format!("{age:>3}")),
        (Tone::Plain, gist::soldier(task)),
        (Tone::Plain, task.order.title.clone()),
        (Tone::Faint, gist),
    ]
}
