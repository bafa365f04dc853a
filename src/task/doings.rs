//! What has happened to a task since some time, read from its events.

use jiff::Timestamp;

use super::{
    CloneId, Harness, Task, TaskId,
    event::{Body, Event, Usage},
};

pub struct Doings {
    /// Oldest first.
    pub spendings: Vec<(Timestamp, CloneId, Spending)>,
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
        let mut doings = Self {
            spendings: Vec::new(),
        };
        Task::replay(id, note, |before, event| {
            if event.at >= since && before.accepts(&event.body, &event.clone) {
                doings.add(before, event);
            }
        })?;
        Some(doings)
    }

    fn add(&mut self, before: &Task, event: &Event) {
        if let Some(spending) = before.spending_in(&event.body) {
            self.spendings
                .push((event.at, event.clone.clone(), spending));
        }
    }
}
