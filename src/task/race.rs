//! Several soldiers attempt one mission, each as a task of its own, and only one of those can land.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{
    Sha, Status, Task, TaskId,
    event::{PullState, TestProof},
};
use crate::text::words;

/// Judging runs the checks about this many times squared.
pub const MOST_RACERS: usize = 10;

/// A task's part in a race, as its order has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The profile or harness that was named for it.
    pub name: String,
    /// All the tasks, itself included, in the order in which they were named.
    #[serde(default)]
    pub tasks: Vec<TaskId>,
}

/// How one task fared when its race was judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranked {
    pub head: Option<Sha>,
    /// None for a task that is out. Tasks that nothing tells apart share a rank.
    pub rank: Option<u32>,
    /// Only the winner has this.
    pub won_by: Option<Margin>,
    /// The tasks whose tests it has passed, and failed. A set that passes on the base is in neither.
    #[serde(default)]
    pub passed: Vec<TaskId>,
    #[serde(default)]
    pub failed: Vec<TaskId>,
    /// How its own tests fare on the base, if they were tried.
    pub tests: Option<TestProof>,
    pub why_out: Option<String>,
}

words!(
    /// What put the winner before the next best.
    Margin {
        /// No other was ranked.
        Alone = "alone",
        Tests = "tests",
        Review = "review",
        Size = "size",
        /// Nothing did, so the one that was named first wins.
        Tie = "tie",
    }
);

/// Of two, the lesser is the better. The fields count in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    pub sets_passed: Reverse<usize>,
    pub findings: usize,
    pub changed_lines: u64,
}

/// The rank of each score, and the position of the winner with its margin.
pub fn rank(scores: &[Score]) -> (Vec<u32>, Option<(usize, Margin)>) {
    let rank_of = |score| scores.iter().filter(|other| *other < score).count() as u32 + 1;
    let mut positions: Vec<usize> = (0..scores.len()).collect();
    positions.sort_by_key(|position| scores[*position]);
    let winner = match positions[..] {
        [] => None,
        [only] => Some((only, Margin::Alone)),
        [first, second, ..] => Some((first, margin(scores[first], scores[second]))),
    };
    (scores.iter().map(rank_of).collect(), winner)
}

fn margin(best: Score, next: Score) -> Margin {
    if best.sets_passed != next.sets_passed {
        Margin::Tests
    } else if best.findings != next.findings {
        Margin::Review
    } else if best.changed_lines != next.changed_lines {
        Margin::Size
    } else {
        Margin::Tie
    }
}

impl Task {
    /// The tasks of its race, or none.
    pub fn racers(&self) -> &[TaskId] {
        self.order.race.as_ref().map_or(&[], |entry| &entry.tasks)
    }

    /// A race is known by its first task.
    pub fn race_id(&self) -> Option<TaskId> {
        self.racers().first().copied()
    }

    pub fn is_rival_of(&self, other: TaskId) -> bool {
        other != self.id && self.racers().contains(&other)
    }

    pub fn wins_race(&self) -> bool {
        self.current_ranking().is_some_and(|it| it.won_by.is_some())
    }

    /// It is in a race, and neither the judge nor the commander has picked it.
    pub fn is_contending(&self) -> bool {
        self.race_id().is_some() && !self.wins_race() && self.pr.is_none() && self.landed.is_none()
    }

    /// None if its work has changed since, other than in the turns that a winner's landing needs.
    pub fn current_ranking(&self) -> Option<&Ranked> {
        let ranked = self.ranked.as_deref()?;
        (ranked.head == self.head() || self.is_mending_its_win).then_some(ranked)
    }

    /// It has proof, and nothing is to be done about it until its race has been judged.
    pub fn awaits_race(&self) -> bool {
        self.rests_in_race() && self.current_ranking().is_none()
    }

    /// It is good, and another is better. It stays in case that one is given up.
    pub fn is_runner_up(&self) -> bool {
        self.rests_in_race() && self.current_ranking().is_some_and(|it| it.rank.is_some())
    }

    /// Forgets that it was out, so that its race is judged again.
    pub(super) fn come_back_into_race(&mut self) {
        if self.ranked.as_ref().is_some_and(|it| it.rank.is_none()) {
            self.ranked = None;
        }
    }

    fn rests_in_race(&self) -> bool {
        self.is_contending()
            && self.is_open()
            && self.status == Status::Done
            && !self.is_active()
            && self.setback.is_none()
    }

    /// Its work is on the base, here or on the forge.
    pub fn has_arrived(&self) -> bool {
        self.landed.is_some() || self.is_pull_merged()
    }

    /// It has arrived, or the forge could merge it at any time.
    pub fn is_accepted(&self) -> bool {
        let is_proposed = self
            .pr
            .as_ref()
            .is_some_and(|pr| pr.state != PullState::Closed);
        self.has_arrived() || is_proposed && self.is_open()
    }

    /// Its attempt is not over. One that has failed is, although the commander may resume it.
    pub fn keeps_race_waiting(&self) -> bool {
        let is_unfinished = match self.status {
            Status::Pending | Status::Running | Status::Blocked | Status::Interrupted => true,
            // Something has kept it from judging the race, and it will try again.
            Status::Done => self.setback.is_some(),
            _ => false,
        };
        self.is_open() && (is_unfinished || self.is_active())
    }
}

/// The tasks of one race, as far as they are known, in the order in which they were named.
pub struct Race {
    pub tasks: Vec<Task>,
}

impl Race {
    /// The races in which any of `tasks` is.
    pub fn all_among(tasks: &[Task]) -> Vec<Self> {
        let mut racers: Vec<&Task> = tasks.iter().filter(|it| it.race_id().is_some()).collect();
        racers.sort_by_key(|task| (task.race_id(), task.age_key()));
        let races = racers.chunk_by(|one, other| one.race_id() == other.race_id());
        races
            .map(|tasks| Self {
                tasks: tasks.iter().copied().cloned().collect(),
            })
            .collect()
    }

    /// The first of the others whose attempt is not over.
    pub fn unfinished_beside(&self, id: TaskId) -> Option<&Task> {
        self.tasks
            .iter()
            .find(|task| task.id != id && task.keeps_race_waiting())
    }

    /// The task whose work is on the base.
    pub fn arrived(&self) -> Option<&Task> {
        self.tasks.iter().find(|task| task.has_arrived())
    }

    /// Whether it will be judged again, so that the win of `winner` may not stand.
    pub fn is_open_again(&self, winner: TaskId) -> bool {
        self.unfinished_beside(winner).is_some() || self.tasks.iter().any(Task::awaits_race)
    }

    /// The task whose runner is to judge the race, if that is due and none is at it.
    pub fn next_judge(&self) -> Option<&Task> {
        if self.tasks.iter().any(Task::keeps_race_waiting) {
            return None;
        }
        let unranked = self.tasks.iter().find(|task| task.awaits_race());
        let has_a_winner = self
            .tasks
            .iter()
            .any(|it| it.is_accepted() || it.is_open() && it.wins_race());
        if has_a_winner {
            return unranked;
        }
        unranked.or_else(|| self.tasks.iter().find(|task| task.is_runner_up()))
    }

    /// Whether more will happen to it unasked: the judging, the winner's landing, or the strike of the others.
    pub fn is_under_way(&self) -> bool {
        let has_arrived = self.arrived().is_some();
        self.tasks.iter().any(|task| {
            task.awaits_race()
                || task.wins_race() && (task.is_active() || task.is_awaited_on_forge())
                || has_arrived && task.is_open() && !task.has_arrived()
        })
    }

    /// The task that stands for the whole race, as for one that waits for it.
    pub fn into_leader(self) -> Option<Task> {
        let standing = |task: &Task| {
            let is_picked = task.is_open() && !task.is_contending();
            let is_waited_on = task.keeps_race_waiting();
            (
                task.has_arrived(),
                is_picked,
                task.is_active(),
                is_waited_on,
                task.is_open(),
            )
        };
        self.tasks
            .into_iter()
            .min_by_key(|task| Reverse(standing(task)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_count_first_then_the_review_then_the_size_and_then_the_order() {
        let ranked = |all: &[(usize, usize, u64)]| {
            let score = |&(passed, findings, changed_lines)| Score {
                sets_passed: Reverse(passed),
                findings,
                changed_lines,
            };
            rank(&all.iter().map(score).collect::<Vec<_>>())
        };
        assert_eq!(ranked(&[]), (vec![], None));
        assert_eq!(ranked(&[(0, 9, 9)]), (vec![1], Some((0, Margin::Alone))));
        assert_eq!(
            ranked(&[(1, 0, 1), (2, 5, 99)]),
            (vec![2, 1], Some((1, Margin::Tests)))
        );
        assert_eq!(
            ranked(&[(2, 1, 1), (2, 0, 99)]),
            (vec![2, 1], Some((1, Margin::Review)))
        );
        assert_eq!(
            ranked(&[(2, 0, 9), (2, 0, 8), (1, 0, 1)]),
            (vec![2, 1, 3], Some((1, Margin::Size)))
        );
        assert_eq!(
            ranked(&[(1, 0, 1), (2, 0, 8), (2, 0, 8)]),
            (vec![3, 1, 1], Some((1, Margin::Tie)))
        );
    }
}
