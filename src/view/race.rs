//! A race as a matrix: whose work has passed whose tests.

use super::{Page, Tone, gist, page::Piece};
use crate::{
    api::Racer,
    task::{Limit, Task, event::TestProof, race::Margin},
    text::count,
};

pub fn add(page: &mut Page, racers: &[Racer]) {
    if racers.is_empty() {
        return;
    }
    page.heading("Race: each row's work against each column's tests");
    let mut heads = vec!["  task".to_owned(), "soldier".to_owned(), "rank".to_owned()];
    heads.extend(racers.iter().map(|it| it.task.id.short()));
    heads.extend(["diff", "time", "cost", ""].map(str::to_owned));
    let mut rows = vec![heads.into_iter().map(|head| (Tone::Faint, head)).collect()];
    rows.extend(racers.iter().map(|racer| row(racer, racers)));
    page.table(rows, usize::MAX);

    for Racer { task, .. } in racers {
        for remark in remarks(task) {
            page.indented(Tone::Plain, format!("{} {remark}", task.id.short()));
        }
    }
}

fn row(racer: &Racer, all: &[Racer]) -> Vec<Piece> {
    let task = &racer.task;
    let ranked = task.current_ranking();
    let rank = match ranked.map(|it| it.rank) {
        Some(Some(rank)) => rank.to_string(),
        Some(None) => "out".to_owned(),
        None => String::new(),
    };

    let mut row = vec![
        (Tone::Strong, format!("  {}", task.id.short())),
        (Tone::Plain, gist::soldier(task)),
        (Tone::Strong, rank),
    ];
    for other in all {
        let (tone, word) = match ranked {
            Some(it) if it.passed.contains(&other.task.id) => (Tone::Good, "pass"),
            Some(it) if it.failed.contains(&other.task.id) => (Tone::Bad, "fail"),
            _ => (Tone::Faint, "-"),
        };
        row.push((tone, word.to_owned()));
    }
    let diff = task
        .work
        .as_ref()
        .map(|work| format!("+{} -{}", work.added, work.removed));
    let seconds = std::time::Duration::from_secs(racer.time.as_secs());
    row.extend([
        (Tone::Plain, diff.unwrap_or_default()),
        (Tone::Plain, Limit(seconds).to_string()),
        (Tone::Plain, cost(task)),
        gist::phase(task),
    ]);
    row
}

fn cost(task: &Task) -> String {
    match task.usage.cost_usd {
        Some(cost) if task.unpriced.is_empty() => format!("${cost:.2}"),
        _ if task.usage.tokens() > 0 => format!("{} tokens", gist::rounded(task.usage.tokens())),
        _ => "unknown".to_owned(),
    }
}

/// Each follows the task's id.
fn remarks(task: &Task) -> Vec<String> {
    let mut remarks = Vec::new();
    if task.is_accepted() && !task.wins_race() {
        remarks.push("was picked by hand".to_owned());
    }
    let Some(ranked) = task.current_ranking() else {
        return remarks;
    };
    match ranked.won_by {
        Some(margin) if task.is_open() || task.has_arrived() => {
            remarks.push(win(margin).to_owned())
        }
        Some(_) => remarks.push("had won, and was given up".to_owned()),
        None => {}
    }
    remarks.extend(ranked.why_out.as_ref().map(|why| format!("is out: {why}")));
    match ranked.tests {
        Some(TestProof::PassWithout) => {
            remarks.push("has tests that pass on the base too, so they do not count".to_owned());
        }
        Some(TestProof::NoTests) => remarks.push("has no tests to count".to_owned()),
        Some(TestProof::FailWithout) | None => {}
    }
    remarks
}

fn win(margin: Margin) -> &'static str {
    match margin {
        Margin::Alone => "wins, as the only one left",
        Margin::Tests => "wins on the tests",
        Margin::Review => "wins on the review, after a tie on the tests",
        Margin::Size => "wins with the smaller diff, after a tie on the tests",
        Margin::Tie => "wins a tie, only because it was named first",
    }
}

/// How a task with proof stands in its race.
pub fn standing(task: &Task) -> Option<String> {
    if task.awaits_race() {
        return Some("waits for the rest of its race".to_owned());
    }
    let ranked = task.current_ranking()?;
    let score = match ranked.passed.len() + ranked.failed.len() {
        0 => "no test set to go by".to_owned(),
        sets => format!("{} of {}", ranked.passed.len(), count(sets, "test set")),
    };
    Some(match (ranked.won_by, ranked.rank) {
        (Some(Margin::Tie), _) => format!("wins its race in a tie, with {score}"),
        (Some(_), _) => format!("wins its race, with {score}"),
        (None, Some(1)) => format!("loses its race in a tie, with {score}"),
        (None, Some(rank)) => format!("rank {rank} in its race, with {score}"),
        (None, None) => "out of its race".to_owned(),
    })
}
