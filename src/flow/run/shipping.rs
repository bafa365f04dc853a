//! How a runner ships its task, under `dispatch --ship` or after `ship --watch`.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    flow::{
        accept::ship::{self, ShipOptions, Shipping},
        examine::{Adjustments, Failure},
        project::{Held, Project},
    },
    process::{self, OrTrace},
    task::{
        Task, TaskId,
        event::{PullRequest, PullState},
    },
};

/// What `ship --watch` was given that holds for every later round. It is kept beside the ledger,
/// since no other clone may have this one push, or go without a review.
#[derive(Default, Serialize, Deserialize)]
pub struct Terms {
    pub no_review: Option<String>,
    pub checks: Vec<String>,
}

impl Terms {
    /// None for a task that its runner is not to ship.
    pub fn of(project: &Project, task: &Task) -> Option<Self> {
        // Only a task that has been shipped can have the file.
        if task.pr.is_some()
            && let Ok(json) = std::fs::read(project.paths.watch_terms(task.id))
        {
            return serde_json::from_slice(&json).or_trace("read the terms of a watch");
        }
        (task.order.ship && !task.is_leased()).then(Self::default)
    }

    pub fn save(&self, project: &Project, id: TaskId) -> Result<()> {
        process::write_atomically(
            &project.paths.watch_terms(id),
            serde_json::to_vec(self)?,
            0o666,
        )
    }

    pub fn forget(project: &Project, id: TaskId) {
        process::remove(&project.paths.watch_terms(id)).or_trace("forget the terms of a watch");
    }
}

/// Returns the pull request to record, unless the work is on the forge already.
pub(super) fn ship(held: &mut Held, terms: Terms) -> Result<Option<PullRequest>, Failure> {
    let task = held.task();
    let is_on_the_forge = task.pr.as_ref().is_some_and(|pr| {
        pr.state == PullState::Merged
            || pr.state != PullState::Closed && Some(pr.pushed) == task.head()
    });
    let mut shipped = None;
    if !is_on_the_forge {
        // Where a person will merge it, the notices in the pull request are theirs to weigh.
        let adjustments = if task.merges_by_itself() {
            Adjustments::unattended()
        } else {
            Adjustments::default()
        };
        let options = ShipOptions {
            adjustments: Adjustments {
                checks: terms.checks,
                ..adjustments
            },
            no_review: terms.no_review,
            ..ShipOptions::default()
        };
        if let Shipping::Pushed(pr) = ship::ship_unrecorded(held, &options)? {
            shipped = Some(pr);
        }
    }

    Ok(shipped)
}
