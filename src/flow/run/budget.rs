//! `budget.usd_per_day` and `budget.tokens_per_day`.
//!
//! A day is the last 24 hours, so that a night gets no second budget at midnight. Only what this
//! clone has spent counts.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::{config::Budget, flow::project::Project, ledger::Snapshot, task::event::Usage};

const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Debug, PartialEq)]
pub struct Overrun {
    pub why: String,
    /// When enough of the spending will be a day old. None for a budget of zero.
    pub until: Option<Timestamp>,
}

/// None while a turn may start. `unrecorded` has just been spent, and is not in `snapshot` yet.
pub fn overrun(
    project: &Project,
    snapshot: &Snapshot,
    budget: Budget,
    unrecorded: Usage,
) -> Result<Option<Overrun>> {
    if budget == Budget::default() {
        return Ok(None);
    }
    let now = project.now();
    let mut spendings = vec![(now, unrecorded)];
    for doings in snapshot.doings_since(now.checked_sub(DAY)?)? {
        for (at, clone, spending) in doings.tally.spendings {
            if clone == *project.me() {
                spendings.push((at, spending.usage));
            }
        }
    }
    Ok(weigh(budget, spendings))
}

fn weigh(budget: Budget, mut spendings: Vec<(Timestamp, Usage)>) -> Option<Overrun> {
    spendings.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    let mut total = Usage::default();
    let mut until = None;
    // Counted from the newest, the spending that fills the budget is the one that must age first.
    for (at, usage) in spendings {
        let had_room = what_is_spent(budget, total).is_none();
        total = total.plus(usage);
        if had_room && what_is_spent(budget, total).is_some() {
            until = at.checked_add(DAY).ok();
        }
    }
    let why = what_is_spent(budget, total)?;
    Some(Overrun { why, until })
}

fn what_is_spent(budget: Budget, total: Usage) -> Option<String> {
    let cost = total.cost_usd.unwrap_or_default();
    if let Some(most) = budget.usd_per_day
        && cost >= most
    {
        return Some(format!(
            "budget.usd_per_day is spent: ${cost:.2} of ${most:.2} in 24h"
        ));
    }
    let tokens = total.tokens();
    let most = budget.tokens_per_day?;
    (tokens >= most).then(|| format!("budget.tokens_per_day is spent: {tokens} of {most} in 24h"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_has_room_again_once_enough_of_the_spending_is_a_day_old() {
        let hour = |hour: i64| Timestamp::from_second(hour * 3600).unwrap();
        let usd = |cost| Usage {
            cost_usd: Some(cost),
            ..Usage::default()
        };
        let spendings = vec![
            (hour(1), usd(1.0)),
            (hour(3), usd(4.0)),
            (hour(2), usd(2.0)),
        ];
        let until = |most| {
            let budget = Budget {
                usd_per_day: Some(most),
                tokens_per_day: None,
            };
            weigh(budget, spendings.clone()).map(|overrun| overrun.until)
        };
        assert_eq!(until(7.5), None);
        assert_eq!(until(7.0), Some(Some(hour(25))));
        assert_eq!(until(5.0), Some(Some(hour(26))));
        assert_eq!(until(0.0), Some(None));
    }
}
