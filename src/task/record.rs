//! How a profile or a harness has fared, read from the events of its tasks.

use serde::Serialize;

use super::{
    Soldier, Task, TaskId,
    event::{Body, Usage},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Record {
    /// Those in which it has had a turn.
    pub tasks: u32,
    /// Not those that were reverted.
    pub landed: u32,
    /// Those whose first examination found a fault in the work.
    pub red_at_first_try: u32,
    pub races: u32,
    pub races_won: u32,
    pub usage: Usage,
    /// The tasks whose cost is missing from `usage`.
    pub unpriced: u32,
}

impl Record {
    pub fn add(&mut self, more: Self) {
        self.tasks += more.tasks;
        self.landed += more.landed;
        self.red_at_first_try += more.red_at_first_try;
        self.races += more.races;
        self.races_won += more.races_won;
        self.usage = self.usage.plus(more.usage);
        self.unpriced += more.unpriced;
    }
}

/// One soldier's part in one task. A task that was handed to another has several.
pub struct Stint {
    pub soldier: Soldier,
    pub record: Record,
    was_examined: bool,
}

impl Stint {
    /// Nothing for a note that holds no task.
    pub fn all_in(id: TaskId, note: &[u8]) -> Vec<Self> {
        let mut stints: Vec<Self> = Vec::new();
        let task = Task::replay(id, note, |before, event| {
            if !before.accepts(&event.body, &event.clone) {
                return;
            }
            let soldier = &before.order.soldier;
            let is_new = stints.last().is_none_or(|last| last.soldier != *soldier);
            if is_new && matches!(event.body, Body::Started(_)) {
                stints.push(Self::begin(before));
            }
            if let Some(stint) = stints.last_mut() {
                stint.count(&event.body);
            }
        });
        if let (Some(task), Some(last)) = (task, stints.last_mut()) {
            let has_won = task.has_arrived() || (task.wins_race() && !task.is_discarded());
            last.record.landed = (task.has_arrived() && task.undone.is_none()).into();
            last.record.races_won = (task.race_id().is_some() && has_won).into();
        }
        stints
    }

    fn begin(task: &Task) -> Self {
        let soldier = task.order.soldier.clone();
        Self {
            record: Record {
                tasks: 1,
                races: task.race_id().is_some().into(),
                unpriced: soldier.harness.spends_unseen().into(),
                ..Record::default()
            },
            soldier,
            was_examined: false,
        }
    }

    fn count(&mut self, body: &Body) {
        match body {
            Body::Ended(ended) => {
                let usage = ended.usage.unwrap_or_default();
                self.record.usage = self.record.usage.plus(usage);
                if usage.is_unpriced() {
                    self.record.unpriced = 1;
                }
            }
            // A conflict, which leaves no commit, and a red base say nothing of the soldier.
            Body::Checked(checked)
                if !self.was_examined && checked.commit.is_some() && !checked.red_on_base =>
            {
                self.was_examined = true;
                self.record.red_at_first_try = checked.problem.is_some().into();
            }
            _ => {}
        }
    }
}
