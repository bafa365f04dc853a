//! Judges a race: each attempt goes through the gates and checks, and then through every other's tests.

use std::cmp::Reverse;

use anyhow::Result;

use super::required_review;
use crate::{
    flow::{
        examine::{Adjustments, Failure, Remedy, test_sets::TestSet, verify},
        project::{Held, TaskContext},
    },
    ledger::Transaction,
    refusal::{Code, Refusal},
    task::{
        Status, Task, TaskId,
        event::{Queued, TestProof},
        race::{self, Ranked, Score},
    },
};

/// One task of the race, with what has been found of it so far.
struct Attempt {
    task: Task,
    ranked: Ranked,
}

/// For the runner of a task that has proof. It does nothing while another attempt is not over.
pub fn judge_if_due(held: &Held) -> Result<(), Failure> {
    let context = held.context()?;
    let race = held.project.ledger.read()?.race_of(held.task())?;
    if race.unfinished_beside(held.id()).is_some() {
        return Ok(());
    }
    let accepted = race
        .tasks
        .iter()
        .find(|task| task.is_accepted())
        .map(|task| task.id);

    let mut attempts = Vec::new();
    for task in race.tasks {
        if !task.is_open() || task.is_accepted() {
            continue;
        }
        // One that is held for a person may be the best, and no worse one is to land in its place.
        let has_proof = task.id == held.id() || task.status == Status::Done || task.awaits_person;
        let why_out = match accepted {
            Some(other) => Some(format!("{} has been accepted", other.short())),
            None if has_proof => objection_to(
                TaskContext {
                    task: &task,
                    ..context
                },
                held.id(),
            )?,
            None => Some(format!("it is {}", task.standing())),
        };
        attempts.push(Attempt::new(held.project.task(task.id)?, why_out));
    }
    if attempts.iter().any(Attempt::is_in) {
        run_every_set(context, &mut attempts)?;
    }
    rank(&mut attempts);
    Ok(held
        .project
        .ledger
        .write(|tx| record(held, tx, &attempts))?)
}

/// Why the gates, the checks or the reviewer keep it out, if they do.
fn objection_to(context: TaskContext, judge: TaskId) -> Result<Option<String>, Failure> {
    let passed = verify::on_base(context, &Adjustments::default()).and_then(|task| {
        required_review::require(TaskContext {
            task: &task,
            ..context
        })
    });
    let error = match passed {
        Ok(()) => return Ok(None),
        Err(Failure::Work(problem)) => {
            return match problem.remedy {
                // The judge is held until the base is mended, and the race is judged then.
                Remedy::Base if context.task.id == judge => Err(Failure::Work(problem)),
                Remedy::Person if context.task.awaits_person => Ok(None),
                _ => Ok(Some(problem.refusal.message)),
            };
        }
        Err(Failure::Other(error)) => error,
        Err(stopped) => return Err(stopped),
    };
    let refusal = Refusal::of(&error);
    // Any other error, such as a full disk, says nothing about this attempt.
    if matches!(refusal.code, Code::Refused | Code::WrongState) {
        return Ok(Some(refusal.message));
    }
    Err(error.into())
}

/// A soldier that could not make its own tests pass may still have written good ones, so those count too.
fn run_every_set(context: TaskContext, attempts: &mut [Attempt]) -> Result<(), Failure> {
    let base = context.project.base_of(context.task)?;
    let mut sets = Vec::new();
    for attempt in attempts.iter() {
        sets.push(TestSet::of(context.project, &attempt.task, base)?);
    }
    for (position, set) in sets.iter().enumerate() {
        let Some(set) = set else { continue };
        let author = attempts[position].task.clone();
        let context = TaskContext {
            task: &author,
            ..context
        };
        let proof = set.on_base(context, base)?;
        attempts[position].ranked.tests = Some(proof);
        if proof != TestProof::FailWithout {
            continue;
        }
        for (attempt, its_set) in attempts.iter_mut().zip(&sets) {
            let Some(its_set) = its_set.as_ref().filter(|_| attempt.is_in()) else {
                continue;
            };
            if set.passes_on(context, its_set.commit)? {
                attempt.ranked.passed.push(author.id);
            } else {
                attempt.ranked.failed.push(author.id);
            }
        }
    }
    Ok(())
}

fn rank(attempts: &mut [Attempt]) {
    let mut in_the_race: Vec<&mut Attempt> = attempts.iter_mut().filter(|it| it.is_in()).collect();
    let scores: Vec<Score> = in_the_race.iter().map(|it| it.score()).collect();
    let (ranks, winner) = race::rank(&scores);
    for (attempt, rank) in in_the_race.iter_mut().zip(ranks) {
        attempt.ranked.rank = Some(rank);
    }
    if let Some((position, margin)) = winner {
        in_the_race[position].ranked.won_by = Some(margin);
    }
}

/// The winner is queued in the same write, so that nobody who waits sees the race at rest in between.
fn record(held: &Held, tx: &mut Transaction, attempts: &[Attempt]) -> Result<()> {
    for attempt in attempts {
        if attempt.has_changed(tx.task(attempt.task.id)?, held.id()) {
            // The race is judged again once that task has settled.
            return Ok(());
        }
    }
    for Attempt { task, ranked } in attempts {
        tx.append(task.id, ranked.clone())?;
        let is_to_go_on = (task.order.land || task.order.ship) && !task.awaits_person;
        // The judge's own runner goes on by itself.
        if ranked.won_by.is_some() && is_to_go_on && task.id != held.id() {
            tx.append(task.id, Queued::for_checks(held.project.me()))?;
        }
    }
    Ok(())
}

impl Attempt {
    fn new(task: Task, why_out: Option<String>) -> Self {
        let ranked = Ranked {
            head: task.head(),
            rank: None,
            won_by: None,
            passed: Vec::new(),
            failed: Vec::new(),
            tests: None,
            why_out,
        };
        Self { task, ranked }
    }

    fn is_in(&self) -> bool {
        self.ranked.why_out.is_none()
    }

    fn score(&self) -> Score {
        let task = &self.task;
        let findings = match task.current_review() {
            Some(review) if task.order.review => review.findings.len(),
            _ => 0,
        };
        Score {
            sets_passed: Reverse(self.ranked.passed.len()),
            findings,
            changed_lines: task
                .work
                .as_ref()
                .map_or(0, |work| work.added + work.removed),
        }
    }

    fn has_changed(&self, now: &Task, judge: TaskId) -> bool {
        let is_at_work_again = now.id != judge && now.is_active();
        is_at_work_again || !now.is_in_play() || now.head() != self.ranked.head
    }
}
