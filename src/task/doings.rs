//! What has happened to a task since some time, read from its events.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::{
    Cause, CloneId, Harness, NoticeKind, Task, TaskId,
    event::{Body, Ended, Event, Outcome, Reason, Round, Usage},
};

pub struct Doings {
    /// As it stands after all its events.
    pub task: Task,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    /// False if the task has had no event in that time.
    pub has_news: bool,
    pub has_landed: bool,
    /// The turns in which a soldier ran.
    pub turns: u32,
    /// The length of those that have ended.
    turn_time: Duration,
    /// The start of a turn that has not, or the start of the time in question if that is later.
    turn_began: Option<Timestamp>,
    pub retries: Retries,
    /// The text of each `flaky` notice, once.
    pub flaky: Vec<String>,
    /// Oldest first.
    pub spendings: Vec<(Timestamp, CloneId, Spending)>,
}

/// How often a task needed another try, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Retries {
    /// Sent back for a gate, a check or a review.
    pub checks: u32,
    pub conflicts: u32,
    /// Sent back for what came up on its pull request.
    pub pull_request: u32,
    pub limits: u32,
    pub outages: u32,
    /// Handed to another soldier, with its work.
    pub handovers: u32,
    pub holds: u32,
}

impl Retries {
    pub fn plus(self, more: Self) -> Self {
        Self {
            checks: self.checks + more.checks,
            conflicts: self.conflicts + more.conflicts,
            pull_request: self.pull_request + more.pull_request,
            limits: self.limits + more.limits,
            outages: self.outages + more.outages,
            handovers: self.handovers + more.handovers,
            holds: self.holds + more.holds,
        }
    }
}

/// What one turn or one review has spent.
pub struct Spending {
    pub usage: Usage,
    /// The harness that spent it, if its cost is not known.
    pub unpriced: Option<Harness>,
}

impl Task {
    /// None for an event that records no spending.
    pub(super) fn spending_in(&self, body: &Body) -> Option<Spending> {
        let soldier = &self.order.soldier.harness;
        let (usage, harness) = match body {
            Body::Ended(ended) => (ended.usage?, soldier),
            Body::Reviewed(review) => (review.usage?, review.harness.as_ref().unwrap_or(soldier)),
            _ => return None,
        };
        Some(Spending {
            usage,
            unpriced: usage.is_unpriced().then(|| harness.clone()),
        })
    }
}

impl Doings {
    /// None for a note that holds no task.
    pub fn of(id: TaskId, note: &[u8], since: Timestamp) -> Option<Self> {
        let mut tally = Tally::default();
        let task = Task::replay(id, note, |before, event| {
            if before.accepts(&event.body, &event.clone) {
                tally.time_turn(before, event, since);
                if event.at >= since {
                    tally.count(before, event);
                }
            }
        })?;
        tally.has_news |= task.created_at >= since;
        Some(Self { task, tally })
    }
}

impl Tally {
    pub fn usage(&self) -> Usage {
        let each = self.spendings.iter().map(|(_, _, spending)| spending.usage);
        each.fold(Usage::default(), Usage::plus)
    }

    /// How long its soldier has been at work.
    pub fn working_time(&self, now: Timestamp) -> Duration {
        self.turn_time
            + self
                .turn_began
                .map_or(Duration::ZERO, |began| between(began, now))
    }

    fn time_turn(&mut self, before: &Task, event: &Event, since: Timestamp) {
        match &event.body {
            Body::Started(_) if !before.skips_its_turn() => {
                self.turn_began = Some(event.at.max(since))
            }
            Body::Ended(_) | Body::Landed(_) | Body::Claimed(_) => {
                if let Some(began) = self.turn_began.take() {
                    self.turn_time += between(began, event.at);
                }
            }
            _ => {}
        }
    }

    fn count(&mut self, before: &Task, event: &Event) {
        self.has_news = true;
        if let Some(spending) = before.spending_in(&event.body) {
            self.spendings
                .push((event.at, event.clone.clone(), spending));
        }
        match &event.body {
            Body::Started(_) if !before.skips_its_turn() => self.turns += 1,
            Body::Ended(ended) => self.count_ending(ended),
            Body::Prompted(prompt) => match prompt.round {
                Some(Round::Checks) => self.retries.checks += 1,
                Some(Round::Conflict) => self.retries.conflicts += 1,
                Some(Round::PullRequest) => self.retries.pull_request += 1,
                Some(Round::Unknown) | None => {}
            },
            Body::Redispatched(again) if again.keep => self.retries.handovers += 1,
            Body::Checked(checked) => {
                for notice in &checked.notices {
                    if notice.kind == NoticeKind::Flaky && !self.flaky.contains(&notice.text) {
                        self.flaky.push(notice.text.clone());
                    }
                }
            }
            Body::Landed(_) => self.has_landed = true,
            _ => {}
        }
    }

    fn count_ending(&mut self, ended: &Ended) {
        let cause = ended.setback.map(|setback| setback.cause);
        if cause == Some(Cause::Budget) || ended.outcome == Outcome::Failed(Reason::Setup) {
            // That turn ended before its soldier ran.
            self.turns = self.turns.saturating_sub(1);
        }
        match cause {
            Some(Cause::Limit) => self.retries.limits += 1,
            Some(Cause::Outage) => self.retries.outages += 1,
            Some(cause) if cause.holds() => self.retries.holds += 1,
            _ => {}
        }
    }
}

/// Zero if a clock has gone backwards.
fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    earlier.duration_until(later).try_into().unwrap_or_default()
}
