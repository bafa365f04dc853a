//! `git vx status --since`: one page of news.

use std::collections::{BTreeMap, HashMap};

use jiff::tz::TimeZone;

use super::{Page, Tone, gist, inbox, page::Piece};
use crate::{
    api::{Effort, Listing, Summary, TaskView},
    task::{NoticeKind, Phase, TaskId, doings::Retries},
    text::count,
};

pub fn summary(listing: &Listing, summary: &Summary, width: usize) -> Page {
    let mut page = Page::default();
    let from = TimeZone::system().to_datetime(summary.from);
    page.line(
        Tone::Strong,
        format!(
            "Since {}: {} landed, {} failed, {} for you, {} at work, {} waiting",
            from.strftime("%Y-%m-%d %H:%M"),
            summary.landed.len(),
            summary.failed.len(),
            summary.needs_you.len(),
            summary.working.len(),
            summary.waiting.len()
        ),
    );

    let mut views: HashMap<TaskId, &TaskView> = listing
        .tasks
        .iter()
        .map(|view| (view.task.id, view))
        .collect();
    let mut take = |ids: &[TaskId]| -> Vec<&TaskView> {
        ids.iter().filter_map(|id| views.remove(id)).collect()
    };
    let (failed, landed) = (take(&summary.failed), take(&summary.landed));
    let (waiting, working) = (take(&summary.needs_you), take(&summary.working));
    let (unstarted, of_others) = (take(&summary.waiting), take(&summary.others));
    let others = listing
        .tasks
        .iter()
        .filter(|view| views.contains_key(&view.task.id));
    let mut held: BTreeMap<String, Vec<&TaskView>> = BTreeMap::new();
    let mut needy = Vec::new();
    for view in &waiting {
        match gist::hold(view) {
            Some(why) => held.entry(format!("Held: {why}")).or_default().push(view),
            None => needy.push(*view),
        }
    }

    let efforts: HashMap<TaskId, &Effort> =
        summary.tasks.iter().map(|it| (it.id, &it.effort)).collect();
    let mut sections = vec![("Needs you".to_owned(), needy)];
    sections.extend(held);
    sections.extend([
        ("Failed".to_owned(), failed.clone()),
        ("Working".to_owned(), working),
        ("Waiting".to_owned(), unstarted.clone()),
        ("Other people's".to_owned(), of_others),
        ("Landed".to_owned(), landed),
        ("Ended otherwise".to_owned(), others.collect()),
    ]);
    let mut rows = Vec::new();
    for (heading, group) in sections.into_iter().filter(|(_, group)| !group.is_empty()) {
        rows.extend([
            vec![(Tone::Plain, String::new())],
            vec![(Tone::Strong, heading)],
        ]);
        for view in group {
            add_rows(&mut rows, view, efforts.get(&view.task.id).copied());
        }
    }
    page.table(rows, width);

    add_totals(&mut page, summary);
    if let Some(command) = waiting
        .iter()
        .chain(&failed)
        .chain(&unstarted)
        .find_map(|view| inbox::next_command(view))
    {
        page.labelled(Tone::Hint, "\nnext: ", command);
    }
    page
}

/// Why it stands as it does gets a line of its own, so that no title pushes it off the screen.
fn add_rows(rows: &mut Vec<Vec<Piece>>, view: &TaskView, effort: Option<&Effort>) {
    let task = &view.task;
    let nothing = Effort::default();
    let effort = effort.unwrap_or(&nothing);

    rows.push(vec![
        (Tone::Strong, format!("  {}", task.id.short())),
        gist::phase(task),
        (Tone::Faint, length(effort.seconds)),
        (Tone::Faint, cost(effort)),
        (Tone::Plain, task.order.title.clone()),
        (Tone::Faint, retries(effort.retries).join(", ")),
    ]);
    let why = gist::standing(view);
    if !matches!(task.phase(), Phase::Landed | Phase::Held) && !why.is_empty() {
        rows.push(vec![(Tone::Plain, format!("    {why}"))]);
    }
    // Flaky checks are the repository's, and are told of once at the end.
    for notice in task
        .all_notices()
        .into_iter()
        .filter(|it| it.kind != NoticeKind::Flaky)
    {
        rows.push(vec![(Tone::Warn, format!("    {notice}"))]);
    }
}

fn add_totals(page: &mut Page, summary: &Summary) {
    let total = &summary.total;
    let mut fact = |name: &str, text: String| page.labelled(Tone::Faint, name, text);
    fact(
        "\ntime:    ",
        format!(
            "{} in {}",
            length(total.seconds),
            count(total.turns as usize, "turn")
        ),
    );
    if total.retries != Retries::default() {
        fact("retries: ", retries(total.retries).join(", "));
    }
    for text in &total.flaky {
        let tasks = summary
            .tasks
            .iter()
            .filter(|task| task.effort.flaky.contains(text));
        fact(
            "flaky:   ",
            format!("{text}, for {}", count(tasks.count(), "task")),
        );
    }
    if let Some(spent) = gist::spending_with_gaps(total.usage, &total.unpriced) {
        fact("spent:   ", spent);
    } else if !total.unpriced.is_empty() {
        fact(
            "spent:   ",
            "not known, since no soldier has reported any".to_owned(),
        );
    }
}

/// In dollars where they are known. A plus sign says that only a part is.
fn cost(effort: &Effort) -> String {
    let usage = effort.usage;
    match usage.cost_usd {
        _ if usage.tokens() == 0 => String::new(),
        Some(cost) if effort.unpriced.is_empty() => format!("${cost:.2}"),
        Some(cost) if cost > 0.0 => format!("${cost:.2}+"),
        _ => format!("{} tokens", gist::rounded(usage.tokens())),
    }
}

/// Such as `45s`, `9m` or `3h 20m`.
fn length(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m", seconds / 60),
        3600.. => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
    }
}

fn retries(retries: Retries) -> Vec<String> {
    let kinds = [
        (retries.checks, "red check"),
        (retries.conflicts, "conflict"),
        (retries.pull_request, "pull request round"),
        (retries.limits, "usage limit"),
        (retries.outages, "provider fault"),
        (retries.handovers, "handover"),
        (retries.holds, "hold"),
    ];
    let met = kinds.into_iter().filter(|(times, _)| *times > 0);
    met.map(|(times, what)| count(times as usize, what))
        .collect()
}
