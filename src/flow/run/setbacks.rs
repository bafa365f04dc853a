//! What a runner does when a provider, or the budget, keeps its soldier from working.

use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{budget::Overrun, queue};
use crate::{
    brief::news,
    config::{Choice, OnLimit},
    flow::project::{Project, TaskContext},
    ledger::Transaction,
    process::OrTrace,
    soldier::probe,
    task::{
        Cause, Harness, Setback, Sha, Soldier, Task, TaskId,
        event::{Ended, Outcome, Pause, Prompted, Reason, Redispatched},
    },
};

/// A passing fault is waited out for so many minutes, one try after the other.
const MINUTES_AFTER_OUTAGE: [u64; 3] = [1, 4, 15];
/// Where a limit names no time, the wait begins at a minute and doubles up to this.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(3600);
/// About a day of backing off.
const MOST_WAITS_FOR_LIMIT: u32 = 30;
/// No provider's window is longer than a week, so a later time is not believed.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Turns the failure in `ended` into a pause if waiting will help, and otherwise adds to its detail
/// what will.
pub(super) fn wait_or_explain(context: TaskContext, setback: Setback, ended: &mut Ended) {
    let harness = &context.task.order.soldier.harness;
    ended.setback = Some(setback);
    if let Some(pause) = pause_for(context, harness, setback) {
        ended.outcome = Outcome::Paused(pause);
        return;
    }
    let advice = match (setback.cause, harness.agent()) {
        (Cause::Limit, _) if !waits_for_limits(context) => {
            "to wait for the limit's end instead, set soldiers.on_limit = \"wait\"".to_owned()
        }
        (Cause::Login, Some(agent)) => format!("log in with {}", agent.login),
        (cause, _) if context.task.pauses_for(cause) > 0 => {
            format!("it was tried {} times", context.task.pauses_for(cause) + 1)
        }
        _ => return,
    };
    let detail = ended.detail.take().unwrap_or_default();
    ended.detail = Some(format!("{detail}\n  {advice}"));
}

/// Like `wait_or_explain`, for a review that has failed. Only the review is tried again.
pub(super) fn wait_for_reviewer(
    context: TaskContext,
    reviewer: &Harness,
    setback: Setback,
    ended: &mut Ended,
) {
    if let Some(pause) = pause_for(context, reviewer, setback) {
        ended.outcome = Outcome::Paused(pause);
        ended.setback = Some(setback);
        ended.awaits_person = false;
    }
}

/// The end of a turn whose shipping has met the forge's rate limit. None once it has met it too often.
pub(super) fn wait_for_forge(task: &Task, until: Timestamp) -> Option<Ended> {
    if task.pauses_for(Cause::Limit) >= MOST_WAITS_FOR_LIMIT {
        return None;
    }
    let reason = "the forge's rate limit".to_owned();
    Some(Ended {
        setback: Some(Cause::Limit.into()),
        ..Ended::new(
            task.run_id(),
            Outcome::Paused(Pause { reason, until }),
            None,
        )
    })
}

fn pause_for(context: TaskContext, harness: &Harness, setback: Setback) -> Option<Pause> {
    let TaskContext { project, task, .. } = context;
    let earlier_tries = task.pauses_for(setback.cause);
    let after = |delay| {
        project
            .now()
            .checked_add(project.environment().delay(delay))
            .ok()
    };
    match setback.cause {
        // An outside board has its own limits of time, and its own retries.
        Cause::Outage if !task.has_outside_owner() => {
            let minutes = MINUTES_AFTER_OUTAGE.get(earlier_tries as usize)?;
            Some(Pause {
                reason: format!("a fault at {harness}'s provider"),
                until: after(Duration::from_secs(minutes * 60))?,
            })
        }
        Cause::Limit if waits_for_limits(context) && earlier_tries < MOST_WAITS_FOR_LIMIT => {
            let back_off = Duration::from_secs(60 << earlier_tries).min(LONGEST_BACK_OFF);
            let until = setback.until.or_else(|| after(back_off))?;
            Some(Pause {
                reason: format!("{harness}'s usage limit"),
                until: until.min(
                    project
                        .now()
                        .checked_add(LONGEST_WAIT)
                        .unwrap_or(Timestamp::MAX),
                ),
            })
        }
        _ => None,
    }
}

fn waits_for_limits(context: TaskContext) -> bool {
    let usual = if context.task.order.ship {
        OnLimit::Wait
    } else {
        OnLimit::Fail
    };
    let on_limit = context.settings.soldiers.on_limit.unwrap_or(usual);
    on_limit == OnLimit::Wait && !context.task.has_outside_owner()
}

/// The end of a turn that was due, and that the budget does not allow.
pub(super) fn over_budget(context: TaskContext, overrun: Overrun) -> Ended {
    let Overrun { why, until } = overrun;
    let outcome = match until {
        Some(until) if waits_for_limits(context) => Outcome::Paused(Pause {
            reason: why.clone(),
            until,
        }),
        _ => Outcome::Failed(Reason::Budget),
    };
    Ended {
        setback: Some(Setback {
            until,
            ..Cause::Budget.into()
        }),
        ..context.task.ending(outcome, why)
    }
}

/// The profiles that have taken over since a turn last ran to its end. Two profiles may name each
/// other, and must not pass the work back and forth while both are at their limits.
#[derive(Default)]
pub(super) struct Fallbacks {
    taken: Vec<String>,
}

impl Fallbacks {
    /// The soldier that is to take over after `setback`, if any is.
    pub fn next(&mut self, context: TaskContext, setback: Setback) -> Option<Soldier> {
        let TaskContext { project, task, .. } = context;
        let is_worth_it = match setback.cause {
            Cause::Limit | Cause::Credit => true,
            Cause::Outage => task.pauses_for(Cause::Outage) as usize >= MINUTES_AFTER_OUTAGE.len(),
            _ => false,
        };
        let name = task.order.soldier.fallback.as_ref()?;
        // The clone that sent a task to a worker trusts only the soldier that it chose itself.
        if !is_worth_it || task.is_leased() || task.has_outside_owner() || self.taken.contains(name)
        {
            return None;
        }
        let choose = || -> Result<Soldier> {
            let profiles = project.profiles_on(Some(&project.target_of(task)?))?;
            let soldier = profiles.choose(&Choice::of_profile(name))?;
            anyhow::ensure!(soldier.harness != Harness::MANUAL, "it has no runner");
            probe::require_installed(project.environment(), &soldier)?;
            probe::validate(project.environment(), &soldier)?;
            Ok(soldier)
        };
        let soldier = choose().or_trace("choose the fallback")?;
        self.taken.push(name.clone());
        Some(soldier)
    }

    pub fn forget(&mut self) {
        self.taken.clear();
    }
}

/// Gives a task whose turn has just failed to `soldier`, with its camp as it stands, and starts it.
pub(super) fn hand_over(
    project: &Project,
    tx: &mut Transaction,
    id: TaskId,
    soldier: &Soldier,
    base: Sha,
) -> Result<()> {
    // Starting over forgets what git vx itself has said, such as why a check failed.
    let mut messages = vec![Prompted::automatic(news::TAKE_OVER)];
    let unheard = tx.task(id)?.unheard_messages().iter();
    for message in unheard.filter(|message| message.automatic) {
        if message.text != news::TAKE_OVER.into() {
            messages.push(message.said_again());
        }
    }
    let again = Redispatched {
        soldier: soldier.clone(),
        keep: true,
    };
    tx.append(id, again)?;
    for message in messages {
        tx.append(id, message)?;
    }
    queue::seal_and_queue(project, tx, id, Some(project.me().clone()))?;
    queue::start(tx, id, base)
}
