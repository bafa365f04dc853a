//! A runner follows the pull request that it has shipped.
//!
//! It has let go of the task by then, so the task takes no place in the queue, and any verb can act
//! on it. What comes up for the soldier is queued as a turn like any other. This runner then ends,
//! and the one that has that turn ships again and follows on.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::{queue, shipping::Terms};
use crate::{
    brief::pull_request::{ANSWER_IS_POSTED, answer},
    flow::{
        accept::{
            connection::Connection,
            feedback::Feedback,
            land::LandOptions,
            parents, pull_request,
            reading::{self, Reading},
            standing::{Ci, ForPerson, Settling, Standing},
        },
        project::Project,
    },
    forge::RateLimited,
    ledger::Transaction,
    process::{
        Lock, OrTrace,
        control::{Control, Stopped},
    },
    refusal::{Code, Refusal},
    task::{
        Limit, Task, TaskId, Text,
        event::{Followed, Queued, Round, Watch},
    },
    text::secret,
};

/// How often one pull request goes back to its soldier before a person must look.
const MOST_ROUNDS: u32 = 5;
/// A pull request that a merge queue has dropped looks mergeable again.
const MOST_MERGES: u32 = 2;
const MOST_REFUSALS: u32 = 3;
/// The forge is asked this often for each pull request that is followed here, and less often the
/// longer nothing has changed.
const SHORTEST_GAP: Duration = Duration::from_secs(4);
const LONGEST_GAP: Duration = Duration::from_secs(300);
/// With the gaps that grow in between, this is about an hour.
const MOST_FAILED_LOOKS: u32 = 25;
/// After so long with no change, checks that have not begun are not expected any more.
const TIME_FOR_ANY_CHECK: Limit = Limit::minutes(1);
const TIME_FOR_NAMED_CHECKS: Limit = Limit::minutes(60);
/// Long enough for a weekend.
const LONGEST_QUIET: Limit = Limit::minutes(72 * 60);

/// The right to follow a task's pull request. It lapses with any event that queues or ends the task.
pub(super) struct Watcher {
    task: TaskId,
    /// That of the last `followed` event that this has written.
    clock: u32,
    /// How often the forge has accepted a request to merge.
    merges: u32,
    /// How often it has refused one.
    refusals: u32,
    _lock: Lock,
}

/// What one look at the pull request calls for.
enum Sequel {
    Stay(Watch, Option<String>),
    /// The task has been queued, or another process has taken it over.
    Leave,
}

impl Watcher {
    /// For a task that is shipped as `tx` has it.
    pub fn begin(project: &Project, tx: &mut Transaction, task: TaskId) -> Result<Self> {
        let lock = Lock::share(&project.paths.following_lock(task))?;
        let followed = Followed::new(Watch::Active, None);
        Ok(Self {
            task,
            clock: tx.append(task, followed)?.clock,
            merges: 0,
            refusals: 0,
            _lock: lock,
        })
    }

    pub fn follow(mut self, project: &Project, control: &Control) -> Result<()> {
        let Err(error) = self.keep_looking(project, control) else {
            return Ok(());
        };
        let (watch, detail) = match error.downcast_ref::<Stopped>() {
            Some(Stopped::ByCommander) => (Watch::Over, "the commander stopped it".to_owned()),
            Some(_) => (
                Watch::Lost,
                "the runner that followed it was ended".to_owned(),
            ),
            None => (Watch::GaveUp, Refusal::of(&error).as_detail()),
        };
        self.record(project, &Followed::new(watch, Some(detail)))
    }

    fn keep_looking(&mut self, project: &Project, control: &Control) -> Result<()> {
        let mut changed_at = project.now();
        let mut failures = 0;
        let mut gap = gap_after(project, Duration::ZERO)?;
        loop {
            control.sleep(project.environment().delay(gap))?;
            let task = project.task(self.task)?;
            if !self.is_current(&task) {
                return Ok(());
            }
            changed_at = changed_at.max(task.updated_at);
            let quiet = time_until(changed_at, project.now());
            gap = gap_after(project, quiet)?;
            match self.look(project, &task, quiet) {
                Ok(Sequel::Leave) => return Ok(()),
                Ok(Sequel::Stay(watch, detail)) => {
                    failures = 0;
                    if (Some(watch), &detail) != (task.watch(), &task.detail) {
                        self.record(project, &Followed::new(watch, detail))?;
                    }
                    if !matches!(watch, Watch::Active | Watch::Idle) {
                        return Ok(());
                    }
                }
                Err(error) => match error.downcast_ref::<RateLimited>() {
                    Some(limit) => control.sleep(time_until(project.now(), limit.until))?,
                    None if error.is::<Stopped>() || failures == MOST_FAILED_LOOKS => {
                        return Err(error);
                    }
                    None => failures += 1,
                },
            }
        }
    }

    fn is_current(&self, task: &Task) -> bool {
        task.following
            .as_ref()
            .is_some_and(|following| following.clock == self.clock)
    }

    /// That a pull request is merged may let other tasks start, so this goes through the queue.
    fn record(&mut self, project: &Project, followed: &Followed) -> Result<()> {
        let write = |tx: &mut Transaction| {
            if !self.is_current(tx.task(self.task)?) {
                return Ok(None);
            }
            Ok(Some(tx.append(self.task, followed.clone())?.clock))
        };
        if let Some(clock) = queue::changing(project, || queue::write(project, write))? {
            self.clock = clock;
            if matches!(followed.watch, Watch::Over | Watch::GaveUp) {
                Terms::forget(project, self.task);
            }
        }
        Ok(())
    }

    /// `quiet` is for how long nothing about it has changed.
    fn look(&mut self, project: &Project, task: &Task, quiet: Duration) -> Result<Sequel> {
        let connection = Connection::open(project, &project.settings(task)?)?;
        // What cannot be posted now is tried again at the next look.
        self.post_answers(project, &connection, task)
            .or_trace("post the soldier's answer");
        let reading = reading::read(project, &connection, task, Ci::Required)?;
        let standing = format!("pull request #{} {}", reading.pull.number, reading.standing);
        match &reading.standing {
            Standing::Merged => {
                // Tasks that wait for this one can start from there.
                let fetched = project
                    .repo
                    .fetch_branch(&connection.remote, &project.target_on_remote(task)?);
                fetched.or_trace("fetch the base");
                return Ok(Sequel::Stay(Watch::Over, None));
            }
            Standing::Closed => return Ok(Sequel::Stay(Watch::GaveUp, Some(standing))),
            Standing::Unreadable(refusal) => return Err(refusal.clone().into()),
            // A push would take it out of the merge queue.
            Standing::Settling(Settling::InQueue) => {}
            _ => {
                let has_moved = self.move_to_base(project, task)?;
                if has_moved {
                    return Ok(Sequel::Leave);
                }
                if let Some(sequel) = self.pass_on_news(project, &connection, task, &reading)? {
                    return Ok(sequel);
                }
            }
        }
        if quiet >= LONGEST_QUIET.0 {
            let detail = format!("{standing}, and nothing has changed for {LONGEST_QUIET}");
            return Ok(Sequel::Stay(Watch::GaveUp, Some(detail)));
        }
        if reading.standing == Standing::Mergeable && task.merges_by_itself() {
            return self.merge(project);
        }
        Ok(Sequel::Stay(
            watch_for(project, task, &reading.standing, quiet),
            None,
        ))
    }

    /// Returns whether it has been moved, and queued for a runner that ships it again.
    fn move_to_base(&self, project: &Project, task: &Task) -> Result<bool> {
        if project
            .parent_of(task)?
            .is_none_or(|parent| parent.commit_on_base().is_none())
        {
            return Ok(false);
        }
        queue::changing(project, || {
            let Some(held) = project
                .try_hold(task.id)?
                .filter(|held| self.is_current(held.task()))
            else {
                return Ok(false);
            };
            let Some(ended) = parents::move_to_base(&held)? else {
                return Ok(false);
            };
            let queued = Queued::for_checks(project.me());
            project.ledger.write(|tx| {
                tx.append(task.id, ended.clone())?;
                tx.append(task.id, queued.clone())?;
                Ok(true)
            })
        })
    }

    fn post_answers(
        &mut self,
        project: &Project,
        connection: &Connection,
        task: &Task,
    ) -> Result<()> {
        let (Some(pr), Some(answers)) = (&task.pr, &task.exchange.answers) else {
            return Ok(());
        };
        connection
            .forge
            .comment(pr.number, &secret::mask(&answer(answers)))?;
        let followed = Followed {
            answered: true,
            ..Followed::new(task.watch().unwrap_or(Watch::Active), None)
        };
        self.record(project, &followed)
    }

    /// None where there is nothing for the soldier.
    fn pass_on_news(
        &self,
        project: &Project,
        connection: &Connection,
        task: &Task,
        reading: &Reading,
    ) -> Result<Option<Sequel>> {
        let is_new = |name: &String| !task.exchange.passed_on.contains(name);
        let give_up = |why: &str| {
            let detail = format!("pull request #{} {why}", reading.pull.number);
            Ok(Some(Sequel::Stay(Watch::GaveUp, Some(detail))))
        };
        // Gathering all of it takes a fetch and the logs, so the comments are looked at first.
        let needs_soldier = matches!(reading.standing, Standing::NeedsSoldier(_));
        if !needs_soldier {
            let comments = connection.comments(reading.pull.number)?;
            if !comments
                .iter()
                .any(|comment| is_new(&comment.id.to_string()))
            {
                return Ok(None);
            }
        }
        let mut feedback = Feedback::gather(project, connection, task, reading)?;
        feedback
            .comments
            .retain(|comment| is_new(&comment.id.to_string()));
        let mut message = feedback.to_prompt();
        if !message.about.iter().any(is_new) {
            if needs_soldier {
                return give_up(&format!(
                    "{}, and its soldier has left it so",
                    reading.standing
                ));
            }
            return Ok(None);
        }
        if task.exchange.rounds >= MOST_ROUNDS {
            return give_up(&format!("still needs work after {MOST_ROUNDS} rounds"));
        }

        message.round = Some(Round::PullRequest);
        if let Text::Inline(text) = &mut message.text {
            *text += &format!("\n\n{ANSWER_IS_POSTED}");
        }
        let write = |tx: &mut Transaction| {
            if self.is_current(tx.task(task.id)?) {
                tx.append(task.id, message.clone())?;
                queue::requeue(tx, task.id)?;
            }
            Ok(())
        };
        queue::changing(project, || queue::write(project, write))?;
        Ok(Some(Sequel::Leave))
    }

    /// The next look finds it merged, or in the merge queue.
    fn merge(&mut self, project: &Project) -> Result<Sequel> {
        if self.merges == MOST_MERGES {
            let detail =
                format!("the merge queue has dropped its pull request {MOST_MERGES} times");
            return Ok(Sequel::Stay(Watch::GaveUp, Some(detail)));
        }
        let look_again = Sequel::Stay(Watch::Active, None);
        let Some(held) = project.try_hold(self.task)? else {
            return Ok(look_again);
        };
        let task = held.task();
        if !self.is_current(task) {
            return Ok(Sequel::Leave);
        }
        if !task
            .pr
            .as_ref()
            .is_some_and(|pr| project.evidence().has_pushed(task, pr.pushed))
        {
            let detail =
                "its last commit was not shipped from this clone, so a person must merge it";
            return Ok(Sequel::Stay(Watch::GaveUp, Some(detail.to_owned())));
        }
        let Err(error) = pull_request::merge(&held, &LandOptions::default()) else {
            self.merges += 1;
            return Ok(look_again);
        };
        if error.is::<RateLimited>() || error.is::<Stopped>() {
            return Err(error);
        }
        let refusal = Refusal::of(&error);
        Ok(match refusal.code {
            // It has changed since the look.
            Code::WrongState | Code::Check | Code::Conflict => look_again,
            // Another merge at the same moment can make the forge refuse this one.
            _ if self.refusals < MOST_REFUSALS => {
                self.refusals += 1;
                look_again
            }
            _ => Sequel::Stay(Watch::GaveUp, Some(refusal.as_detail())),
        })
    }
}

/// Whether a pull request that has nothing for its soldier needs its commander.
fn watch_for(project: &Project, task: &Task, standing: &Standing, quiet: Duration) -> Watch {
    let environment = project.environment();
    let goes_on_by_itself = match standing {
        Standing::Settling(Settling::NoChecks) => {
            quiet < environment.time_limit(TIME_FOR_ANY_CHECK)
        }
        Standing::Settling(Settling::RequiredChecks(_) | Settling::EarlierFailures(_)) => {
            quiet < environment.time_limit(TIME_FOR_NAMED_CHECKS)
        }
        Standing::Settling(_) => true,
        // These wait for a reviewer, and the merge then follows.
        Standing::NeedsPerson(ForPerson::Blocked(_) | ForPerson::ChangesRequested) => {
            task.merges_by_itself()
        }
        _ => false,
    };
    if goes_on_by_itself {
        Watch::Active
    } else {
        Watch::Idle
    }
}

fn gap_after(project: &Project, quiet: Duration) -> Result<Duration> {
    let open = project.ledger.open_tasks()?;
    let followed = open
        .iter()
        .filter(|task| task.is_followed_on(project.me()))
        .count();
    let share = SHORTEST_GAP.saturating_mul(followed.try_into().unwrap_or(u32::MAX));
    Ok((quiet / 4).min(LONGEST_GAP).max(share))
}

/// Zero if `later` is not.
fn time_until(earlier: Timestamp, later: Timestamp) -> Duration {
    earlier.duration_until(later).try_into().unwrap_or_default()
}
