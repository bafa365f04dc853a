//! What a runner does with proof when its task was dispatched with `--verify`, `--review`, `--land`
//! or `--ship`, or is in a race.

use anyhow::Result;

use super::{
    setbacks,
    shipping::{self, Terms},
};
use crate::{
    brief::news,
    config::Via,
    flow::{
        accept::{conflict_line::Place, holds, judging, land, parents, required_review},
        examine::{Adjustments, Failure, Problem, Remedy, verify},
        project::{Held, Project, TaskContext},
    },
    forge::RateLimited,
    process::OrTrace,
    refusal::{Code, Refusal},
    task::{
        Action, Cause, Kind, Setback, Sha, Task, WhyNot,
        event::{Ended, Outcome, Prompted, PullRequest, Reason, Round},
    },
};

/// How often conflicts go back to the soldier. With the line, one is usually enough.
const MOST_CONFLICTS: usize = 5;

/// Examines the work of one runner, turn after turn.
#[derive(Default)]
pub(super) struct Examiner {
    pub place: Place,
    /// How often each has gone back to the soldier so far.
    objections: usize,
    conflicts: usize,
    /// The task's commits at the time when it was asked about its changes to the tests.
    asked_about_tests: Option<Vec<Sha>>,
}

pub(super) enum Sequel {
    End(Box<Ended>),
    SendBack(Prompted),
    /// It is shipped. With the pull request, if that has changed.
    Follow(Option<Box<PullRequest>>),
}

/// Whether its runner goes on once the task has proof.
pub(super) fn is_due(project: &Project, task: &Task) -> bool {
    task.is_contending() || is_asked_for(project, task)
}

fn is_asked_for(project: &Project, task: &Task) -> bool {
    let order = &task.order;
    order.kind == Kind::Mission
        && (order.verify || order.land || Terms::of(project, task).is_some())
}

#[derive(Clone, Copy)]
enum Way {
    Local,
    /// The work is examined on the remote's base.
    Ship,
}

impl From<Ended> for Sequel {
    fn from(ended: Ended) -> Self {
        Self::End(Box::new(ended))
    }
}

impl Examiner {
    /// Verifies, lands or ships the work. A problem in it goes back to the soldier a few times, or to
    /// a person.
    pub fn examine(&mut self, held: &mut Held) -> Result<Sequel> {
        let project = held.project;
        let run = held.task().run_id();
        let activity = project.paths.activity(held.id());
        std::fs::write(activity, "running the checks").or_trace("write the activity");
        let base_before = holds::base_in_question(project, held.task()).or_trace("find the base");

        let result = self.carry_out(held);
        held.reload()?;
        let is_for_the_forge =
            Terms::of(project, held.task()).is_some() && !held.task().is_contending();
        let way = if is_for_the_forge {
            Way::Ship
        } else {
            Way::Local
        };
        match result {
            Ok(sequel) => Ok(sequel),
            Err(Failure::Stopped(stopped)) => Err(stopped.into()),
            Err(Failure::Other(error)) => {
                if let Some(limit) = error.downcast_ref::<RateLimited>()
                    && let Some(paused) = setbacks::wait_for_forge(held.task(), limit.until)
                {
                    return Ok(paused.into());
                }
                // The work is as good as before, so it is done, and the detail says what is left.
                let refusal = Refusal::of(&error);
                let mut ended = Ended::new(run, Outcome::Done, Some(refusal.as_detail()));
                // A race that could not be judged must not be tried again at once, and for ever.
                let of_race = held.task().is_contending().then_some(Cause::Setup);
                ended.setback = cause_of(&refusal).or(of_race).map(|cause| Setback {
                    base: base_before,
                    ..cause.into()
                });
                if ended.setback.is_none() && !project.unlanded_below(held.task())?.is_empty() {
                    ended.setback = Some(Setback {
                        base: parents::head_if_ready(project, held.task())?,
                        ..Cause::Parent.into()
                    });
                }
                Ok(ended.into())
            }
            Err(Failure::Work(problem)) => {
                let mut sequel = self.respond(held.context()?, &problem, way)?;
                if let Sequel::End(ended) = &mut sequel {
                    // Another clone may have begun a later turn meanwhile.
                    ended.run = run;
                }
                Ok(sequel)
            }
        }
    }

    fn carry_out(&self, held: &mut Held) -> Result<Sequel, Failure> {
        let project = held.project;
        let run = held.task().run_id();
        if held.task().is_contending() {
            self.contend(held)?;
        }
        if !held.task().is_contending() && is_asked_for(project, held.task()) {
            match Terms::of(project, held.task()) {
                Some(terms) => {
                    return Ok(Sequel::Follow(shipping::ship(held, terms)?.map(Box::new)));
                }
                None => self.verify_or_land(held)?,
            }
        }
        Ok(Ended::new(run, Outcome::Done, held.task().detail.clone()).into())
    }

    /// Its soldier hears of its own failures as any other would. Whoever ends last judges the race.
    fn contend(&self, held: &mut Held) -> Result<(), Failure> {
        if is_asked_for(held.project, held.task()) {
            match self.verify_or_land(held) {
                // The judge meets the same error, and can tell whether it keeps this task out.
                Ok(()) | Err(Failure::Other(_)) => {}
                Err(failure) => return Err(failure),
            }
        }
        judging::judge_if_due(held)?;
        Ok(held.reload()?)
    }

    fn verify_or_land(&self, held: &mut Held) -> Result<(), Failure> {
        let task = held.task();
        let adjustments = Adjustments::for_runner_of(task);
        // A worker never moves a base. The clone that sent the task lands it when it next syncs.
        let lands_here = task.order.land && !task.is_leased() && !task.is_contending();
        // A review costs more than the checks, and other landings are not to wait for it.
        if !lands_here || task.order.review {
            loop {
                match verify::on_base(held.context()?, &adjustments) {
                    Err(Failure::Work(problem)) if lands_here && problem.is_conflict() => {
                        if !self.place.join(held)? {
                            return Err(Failure::Work(problem));
                        }
                    }
                    verified => break verified.map(drop)?,
                }
            }
            held.reload()?;
            required_review::require(held.context()?)?;
            held.reload()?;
        }
        if !lands_here {
            return Ok(());
        }
        if held.settings()?.land.via == Via::Pr {
            return Err(Refusal::not_allowed(
                held.task(),
                Action::Land,
                WhyNot::LandsByPullRequest,
            )
            .into());
        }
        land::land_unattended(held, &self.place)
    }

    fn respond(&mut self, context: TaskContext, problem: &Problem, way: Way) -> Result<Sequel> {
        let TaskContext {
            project,
            task,
            settings,
            ..
        } = context;
        let limit = settings.soldiers.verify_rounds;
        let why = &problem.refusal.message;
        let failed = |detail: String| task.ending(Outcome::Failed(Reason::Checks), detail);
        let checked_on = task.current_check().map(|checked| checked.base);
        let send_back = |round, text: String| -> Result<Sequel> {
            let base = match (way, checked_on) {
                (Way::Ship, Some(remote)) => remote,
                _ => project.base_of(task)?,
            };
            Ok(Sequel::SendBack(Prompted {
                merge: Some(base),
                round: Some(round),
                ..Prompted::automatic(text)
            }))
        };
        match problem.remedy {
            Remedy::Soldier if problem.is_conflict() && self.conflicts < MOST_CONFLICTS => {
                self.conflicts += 1;
                let text =
                    news::conflicts_with(&project.target_of(task)?, &problem.refusal.evidence);
                send_back(Round::Conflict, text)
            }
            Remedy::Soldier if problem.is_conflict() => Ok(failed(format!(
                "{why}, after {MOST_CONFLICTS} turns to resolve that"
            ))
            .into()),
            Remedy::Soldier if self.objections < limit => {
                self.objections += 1;
                send_back(Round::Checks, news::cannot_land(&problem.refusal.in_full()))
            }
            Remedy::Soldier => Ok(failed(why.clone()).into()),
            Remedy::SoldierThenPerson if limit > 0 && self.asked_about_tests.is_none() => {
                self.asked_about_tests = Some(task.commits().to_vec());
                send_back(
                    Round::Checks,
                    news::tests_were_changed(&problem.refusal.in_full()),
                )
            }
            Remedy::SoldierThenPerson | Remedy::Person => {
                let mut ended = Ended::for_a_person(task.run_id(), why);
                if let Some((reviewer, setback)) = &problem.setback {
                    setbacks::wait_for_reviewer(context, reviewer, *setback, &mut ended);
                }
                Ok(ended.into())
            }
            Remedy::Base => {
                let mut ended = failed(why.clone());
                // Where a task with a pull request was examined here, that was not on the base in question.
                let base = match way {
                    Way::Local if task.pr.is_some() => holds::base_in_question(project, task).ok(),
                    _ => checked_on,
                };
                ended.setback = Some(Setback {
                    base,
                    ..Cause::RedBase.into()
                });
                Ok(ended.into())
            }
        }
    }

    /// Whether the soldier was asked about its tests, and has exited with an error and no new commit,
    /// as a script does that finds its job done. The work that was judged then stands.
    pub fn has_only_failed_to_answer(&self, ended: &Ended) -> bool {
        let (Some(commits), Some(work)) = (&self.asked_about_tests, &ended.work) else {
            return false;
        };
        ended.outcome == Outcome::Failed(Reason::Harness) && work.commits == *commits
    }
}

/// For a refusal that says nothing about the work: what holds the task, if mending that is enough.
fn cause_of(refusal: &Refusal) -> Option<Cause> {
    match refusal.code {
        Code::CheckoutBusy => Some(Cause::Checkout),
        Code::Settings => Some(Cause::Setup),
        _ => None,
    }
}
