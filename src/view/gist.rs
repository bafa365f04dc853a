//! Facts about a task in a few words each.

use jiff::Timestamp;

use super::{Tone, page::Piece, race};
use crate::{
    api::TaskView,
    task::{
        Cause, Harness, Kind, Phase, Status, Task,
        event::{PullChecks, PullReview, PullState, Review, Usage, Watch},
    },
    text::{count, headline},
};

const LONGEST_DETAIL: usize = 300;

/// The one thing that is most worth knowing about a task, and the kinds of its notices.
pub fn gist(view: &TaskView) -> String {
    let task = &view.task;
    let mut parts = vec![standing(view)];
    let mut kinds: Vec<String> = task
        .all_notices()
        .iter()
        .map(|it| it.kind.to_string())
        .collect();
    kinds.dedup();
    if !kinds.is_empty() {
        parts.push(format!("({})", kinds.join(", ")));
    }
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}

/// The word that people are shown for a task.
pub fn phase(task: &Task) -> Piece {
    let tone = match task.phase() {
        _ if task.undone.is_some() => Tone::Warn,
        Phase::Held => Tone::Warn,
        Phase::Red | Phase::Conflict => Tone::Bad,
        Phase::Queued | Phase::Struck => Tone::Faint,
        _ => Tone::of(task.status),
    };
    (tone, task.phase_word().to_owned())
}

/// The tasks of a race share their title, and may share their harness too.
pub fn soldier(task: &Task) -> String {
    match &task.order.race {
        Some(entry) => entry.name.clone(),
        None => task.order.soldier.harness.to_string(),
    }
}

/// The gist without the notices.
pub fn standing(view: &TaskView) -> String {
    let task = &view.task;
    let detail = view
        .detail()
        .map(|detail| headline(&detail, LONGEST_DETAIL));
    if task.read_only || view.was_changed_elsewhere() {
        return detail.unwrap_or_default();
    }
    if let Some(landing) = landing(task) {
        return landing;
    }
    let parts = match task.phase() {
        Phase::Queued => vec![view.waiting.clone()],
        Phase::Held => vec![hold(view)],
        Phase::Paused => vec![pause(view)],
        Phase::Working | Phase::Checking => vec![
            view.is_elsewhere().then(|| "on another clone".to_owned()),
            view.activity.clone().or_else(|| work(task)),
        ],
        Phase::Blocked => vec![task.question.as_ref().map(|asked| asked.question.clone())],
        Phase::Ready | Phase::Red | Phase::Conflict => when_done(view),
        Phase::Shipped => vec![pull_request(task), following(task)],
        Phase::Failed => vec![failure(task, detail)],
        Phase::Interrupted => vec![detail, work(task)],
        Phase::Pending | Phase::Unconfirmed | Phase::Landed => vec![detail],
        Phase::Struck if task.struck.as_ref().is_some_and(|it| it.lost_to.is_some()) => {
            vec![detail]
        }
        Phase::Struck => match task.status {
            Status::Done if task.order.kind == Kind::Scout => when_done(view),
            Status::Done => vec![work(task)],
            Status::Shipped => vec![pull_request(task)],
            _ => vec![failure(task, detail)],
        },
    };
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Why it is held, in words that are the same for every task that has the same cause.
pub fn hold(view: &TaskView) -> Option<String> {
    let task = &view.task;
    let base = view.new_base.as_ref().unwrap_or(&task.order.base);
    let harness = &task.order.soldier.harness;
    let detail = headline(task.detail.as_deref().unwrap_or_default(), LONGEST_DETAIL);
    Some(match (task.hold()?, harness.agent()) {
        (Cause::RedBase, _) => {
            let checked = task.current_check()?;
            let what = match checked.checks.last() {
                Some(check) => format!("the check `{}`", check.name),
                None => "camp.setup".to_owned(),
            };
            format!("{base} is red, as {what} fails on {}", checked.base.short())
        }
        (Cause::Login, Some(agent)) => {
            format!("{harness} has no login that works; run {}", agent.login)
        }
        (Cause::Checkout, _) => {
            let lines: Vec<&str> = task
                .detail
                .iter()
                .flat_map(|it| it.lines())
                .map(str::trim)
                .collect();
            headline(&lines.join(": "), LONGEST_DETAIL)
        }
        (Cause::Credit, _) => format!("{harness} has no credit left"),
        _ => detail,
    })
}

fn landing(task: &Task) -> Option<String> {
    let landed = task.landed.as_ref()?;
    let place = format!("on {} as {}", landed.into, landed.commit.short());
    if let Some((undone, _)) = task.undone.as_deref() {
        return Some(match undone.task {
            Some(by) => format!("landed {place}, and reverted by {}", by.short()),
            None => format!("landed {place}, and reverted since"),
        });
    }
    if landed.is_whole() {
        return Some(format!("landed {place}"));
    }
    // While the rest is being worked on, that matters more than the part that has landed.
    let is_at_rest = task.status == Status::Done || !task.is_open();
    is_at_rest.then(|| format!("partly landed {place}"))
}

fn following(task: &Task) -> Option<String> {
    match task.watch()? {
        Watch::Active | Watch::Idle => Some("followed".to_owned()),
        Watch::GaveUp | Watch::Lost => Some(headline(task.detail.as_ref()?, LONGEST_DETAIL)),
        Watch::Over => None,
    }
}

fn pause(view: &TaskView) -> Option<String> {
    let pause = view.task.pause.as_ref()?;
    if view.task.is_pause_over(view.seen_at) {
        return Some(format!("paused: {}", pause.reason));
    }
    Some(format!(
        "paused for {} more: {}",
        time_between(view.seen_at, pause.until),
        pause.reason
    ))
}

fn when_done(view: &TaskView) -> Vec<Option<String>> {
    let task = &view.task;
    if task.order.kind == Kind::Scout {
        return vec![task.summary.clone().or(Some("report ready".to_owned()))];
    }
    let detail = task
        .detail
        .as_ref()
        .map(|detail| headline(detail, LONGEST_DETAIL));
    vec![race::standing(task), work(task), examination(view), detail]
}

fn failure(task: &Task, detail: Option<String>) -> Option<String> {
    let reason = task.reason.as_ref()?;
    Some(format!("{reason}: {}", detail.unwrap_or_default()))
}

fn examination(view: &TaskView) -> Option<String> {
    if view.task.current_review().is_some_and(Review::blocks) {
        return Some("the review blocks it".to_owned());
    }
    let checked = view.task.current_check()?;
    if let Some(problem) = &checked.problem {
        return Some(headline(problem, 200));
    }
    let words = if view.task.order.review && view.task.current_review().is_none() {
        "not yet reviewed"
    } else if checked.checks.is_empty() {
        "unchecked"
    } else if view.is_checked_elsewhere {
        "checks passed on another clone"
    } else {
        "checks pass"
    };
    Some(words.to_owned())
}

/// Such as `2 commits +48 -11`.
pub fn work(task: &Task) -> Option<String> {
    let work = task.work.as_ref().filter(|work| !work.commits.is_empty())?;
    let commits = count(work.commits.len(), "commit");
    // Lines are counted only when a turn ends.
    if work.added == 0 && work.removed == 0 {
        return Some(commits);
    }
    Some(format!("{commits} +{} -{}", work.added, work.removed))
}

pub fn pull_request(task: &Task) -> Option<String> {
    let pr = task.pr.as_ref()?;
    let mut words = format!("#{} {}", pr.number, pr.state);
    match pr.state {
        PullState::Closed => return Some(words + " without being merged"),
        PullState::Merged => return Some(words),
        PullState::Open | PullState::Draft => {}
    }
    match pr.checks {
        PullChecks::None => words += ", no checks",
        checks => words += &format!(", checks {checks}"),
    }
    if pr.review != PullReview::None {
        words += &format!(", review {}", pr.review.word().replace('_', " "));
    }
    if let Some(obstacle) = &pr.obstacle {
        words += &format!(", {}", obstacle.why);
    }
    Some(words)
}

/// In its largest whole unit, such as `9m`.
pub fn time_between(earlier: Timestamp, later: Timestamp) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    let seconds = (later.as_second() - earlier.as_second()).max(0);
    match seconds {
        ..MINUTE => format!("{seconds}s"),
        MINUTE..HOUR => format!("{}m", seconds / MINUTE),
        HOUR..DAY => format!("{}h", seconds / HOUR),
        DAY.. => format!("{}d", seconds / DAY),
    }
}

pub fn spending(usage: Usage) -> Option<String> {
    if usage.tokens() == 0 {
        return None;
    }
    let mut words = format!(
        "{} tokens in, {} out",
        rounded(usage.input_tokens),
        rounded(usage.output_tokens)
    );
    if let Some(cost) = usage.cost_usd {
        words += &format!(", ${cost:.2}");
    }
    Some(words)
}

/// Such as `8000 tokens in, 400 out, $0.01; no cost is known for codex`.
pub fn spending_with_gaps<'a>(
    usage: Usage,
    unpriced: impl IntoIterator<Item = &'a Harness>,
) -> Option<String> {
    let spent = spending(usage)?;
    let names: Vec<&str> = unpriced.into_iter().map(Harness::name).collect();
    if names.is_empty() {
        return Some(spent);
    }
    Some(format!(
        "{spent}; no cost is known for {}",
        names.join(", ")
    ))
}

pub fn rounded(tokens: u64) -> String {
    match tokens {
        ..10_000 => tokens.to_string(),
        10_000..10_000_000 => format!("{}k", tokens / 1000),
        10_000_000.. => format!("{}M", tokens / 1_000_000),
    }
}
