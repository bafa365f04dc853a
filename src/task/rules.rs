//! Which action applies to a task now.
//!
//! Every verb that changes a task asks `allows` first. `next`, the hints and the board's keys
//! offer only what it allows, so they cannot disagree with the verbs.
//!
//! `Task::accepts` is a different table. It says which stored events count, and so it is part of
//! the ledger's format and cannot change.

use super::{
    Action, Kind, Phase, Status, Task,
    event::{LaneResult, Reason},
};

/// What one clone knows about a task beyond its events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Here {
    /// This clone has, or will have, its camp and its conversation.
    pub is_home: bool,
    /// This clone's own user asked for its commands.
    pub is_trusted: bool,
    /// It is another person's, who alone should be advised to accept or end it.
    pub is_anothers: bool,
    /// It was trusted until another clone edited it. `start` agrees to that.
    pub was_changed_elsewhere: bool,
    /// The commits that its events name are in this clone.
    pub has_commits: bool,
    pub has_transcript: bool,
    /// Its camp was last seen to hold more than the commits on its branch.
    pub has_leftovers: bool,
    pub has_checks: bool,
    /// The remote that `sync` and `ship` use exists.
    pub has_remote: bool,
    /// That remote looks like a forge, and a program for forges is installed.
    pub has_forge: bool,
    /// `land.via` is `pr`.
    pub lands_by_pull_request: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhyNot {
    NeedsNewerRelease,
    WrongPhase,
    IsScout,
    IsManual,
    IsElsewhere,
    IsRacing,
    IsLane,
    IsNotLane,
    LaneIsDecided,
    LaneIsUndecided,
    NoCommits,
    CommitsNotFetched,
    NoTranscript,
    NoReport,
    NoCamp,
    HoldsWork,
    HasNotLanded,
    LandsByPullRequest,
}

type Ruling = Result<(), WhyNot>;

#[expect(
    clippy::fn_params_excessive_bools,
    reason = "it is a condition, not an option"
)]
fn require(condition: bool, otherwise: WhyNot) -> Ruling {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// Whether `action` applies. It may still find the work wanting, as `land` does with a red check.
///
/// The verbs that only look, and plain `strike`, decide by what they find on disk. For those, this
/// is what can be known beforehand.
pub fn allows(task: &Task, action: Action, here: &Here) -> Ruling {
    // A runner can be stopped through its pipe, whatever wrote the task.
    let is_harmless = action.only_looks() || action == Action::Stop;
    require(is_harmless || !task.read_only, WhyNot::NeedsNewerRelease)?;
    let rules = Rules { task, here };
    match action {
        Action::Show | Action::Stop => Ok(()),
        Action::Log => rules.log(),
        Action::Diff => rules.has_work(),
        Action::Report => require(task.report.is_some(), WhyNot::NoReport),
        Action::Path | Action::Exec => rules.path(),
        Action::Edit => rules.edit(),
        Action::Review => rules.review(),
        Action::Revert => rules.revert(),
        Action::Wait => require(
            task.is_active() || task.is_awaited_on_forge(),
            WhyNot::WrongPhase,
        ),
        Action::Start => rules.start(),
        Action::Offer => rules.offer(),
        Action::Decide => rules.decide(),
        Action::Prompt => rules.prompt(),
        Action::Resume => rules.resume(),
        Action::Redispatch => rules.redispatch(),
        Action::Attach => rules.attach(),
        Action::Finish => rules.finish(),
        Action::Verify => rules.verify(),
        Action::Land => rules.land(),
        Action::LandPart => rules.land_part(),
        Action::Ship => rules.ship(),
        Action::Strike => rules.strike(),
        Action::Discard => rules.discard(),
        Action::AcceptLane => rules.accept_lane(),
        Action::RejectLane => rules.reject_lane(),
        Action::LaneMetadata => rules.lane_metadata(),
    }
}

struct Rules<'a> {
    task: &'a Task,
    here: &'a Here,
}

impl Rules<'_> {
    /// It has neither landed nor been struck.
    fn is_in_play(&self) -> Ruling {
        require(self.task.is_in_play(), WhyNot::WrongPhase)
    }

    /// It is in play, and no turn is under way or due.
    fn is_at_rest(&self) -> Ruling {
        self.is_in_play()?;
        require(!self.task.is_active(), WhyNot::WrongPhase)
    }

    /// A failure that the commander can overrule counts as done.
    fn is_done(&self) -> Ruling {
        self.is_at_rest()?;
        let is_done = matches!(self.task.status, Status::Done | Status::Shipped);
        require(is_done || self.task.can_be_overruled(), WhyNot::WrongPhase)
    }

    fn has_started(&self) -> Ruling {
        require(self.task.run.is_some(), WhyNot::WrongPhase)
    }

    fn has_work(&self) -> Ruling {
        require(self.task.order.kind == Kind::Mission, WhyNot::IsScout)?;
        require(!self.task.commits().is_empty(), WhyNot::NoCommits)?;
        require(self.here.has_commits, WhyNot::CommitsNotFetched)
    }

    fn runs_here(&self) -> bool {
        self.task.status == Status::Running && self.here.is_home
    }

    /// No runner is in its camp. A person who works there by hand does not count.
    fn has_no_runner(&self) -> Ruling {
        let is_by_hand = self.runs_here() && self.task.is_manual();
        require(
            self.task.status != Status::Running || is_by_hand,
            WhyNot::WrongPhase,
        )
    }

    fn log(&self) -> Ruling {
        let is_about_to_have_one = self.runs_here() && !self.task.is_manual();
        require(
            self.here.has_transcript || is_about_to_have_one,
            WhyNot::NoTranscript,
        )
    }

    fn path(&self) -> Ruling {
        let task = self.task;
        let was_set_up = task.run.is_some() && task.reason != Some(Reason::Setup);
        require(
            task.is_open() && was_set_up && self.here.is_home,
            WhyNot::NoCamp,
        )
    }

    fn start(&self) -> Ruling {
        if self.here.was_changed_elsewhere {
            return self.is_in_play();
        }
        // A second `start` finds its job done.
        if self.runs_here() {
            return Ok(());
        }
        match self.task.phase() {
            Phase::Pending | Phase::Queued => Ok(()),
            // This takes over another clone's task. One of our own is resumed instead.
            Phase::Interrupted if !self.here.is_home || !self.here.is_trusted => Ok(()),
            _ => Err(WhyNot::WrongPhase),
        }
    }

    fn offer(&self) -> Ruling {
        if self.runs_here() {
            return Ok(());
        }
        let is_waiting = matches!(
            self.task.phase(),
            Phase::Pending | Phase::Queued | Phase::Interrupted
        );
        require(is_waiting, WhyNot::WrongPhase)?;
        require(self.task.race_id().is_none(), WhyNot::IsRacing)?;
        require(!self.task.is_manual(), WhyNot::IsManual)
    }

    fn decide(&self) -> Ruling {
        let is_unanswered = self.task.status == Status::Blocked && self.task.answer.is_none();
        require(is_unanswered, WhyNot::WrongPhase)
    }

    fn prompt(&self) -> Ruling {
        self.is_in_play()?;
        require(self.task.lane.result.is_none(), WhyNot::LaneIsDecided)
    }

    fn edit(&self) -> Ruling {
        self.is_in_play()?;
        // Its board has the card.
        require(!self.task.is_lane(), WhyNot::IsLane)
    }

    fn review(&self) -> Ruling {
        self.prompt()?;
        self.has_work()
    }

    fn revert(&self) -> Ruling {
        require(self.task.landed.is_some(), WhyNot::HasNotLanded)?;
        require(self.task.undone.is_none(), WhyNot::WrongPhase)
    }

    fn resume(&self) -> Ruling {
        match self.task.phase() {
            Phase::Queued => Ok(()),
            Phase::Pending => Err(WhyNot::WrongPhase),
            Phase::Working | Phase::Checking => self.has_no_runner(),
            _ => self.prompt(),
        }
    }

    fn redispatch(&self) -> Ruling {
        self.is_in_play()?;
        require(!self.task.is_lane(), WhyNot::WrongPhase)
    }

    fn attach(&self) -> Ruling {
        self.has_started()?;
        let task = self.task;
        require(
            task.is_open() && (!task.is_active() || task.is_manual()),
            WhyNot::WrongPhase,
        )?;
        require(self.here.is_home, WhyNot::IsElsewhere)
    }

    fn finish(&self) -> Ruling {
        self.is_in_play()?;
        self.has_started()?;
        self.has_no_runner()
    }

    fn verify(&self) -> Ruling {
        self.is_at_rest()?;
        self.has_work()
    }

    fn lands_locally(&self) -> Ruling {
        require(!self.task.is_lane(), WhyNot::IsLane)?;
        require(!self.here.lands_by_pull_request, WhyNot::LandsByPullRequest)
    }

    fn land(&self) -> Ruling {
        match self.task.phase() {
            // Landing it again frees its camp, and landing a shipped task merges its pull request.
            Phase::Landed | Phase::Shipped => Ok(()),
            _ => {
                self.is_done()?;
                self.lands_locally()?;
                self.has_work()
            }
        }
    }

    /// The commits are named by the commander, so they need not have been judged.
    fn land_part(&self) -> Ruling {
        if self.task.phase() == Phase::Landed {
            return Ok(());
        }
        self.is_at_rest()?;
        self.lands_locally()?;
        require(self.task.order.kind == Kind::Mission, WhyNot::IsScout)
    }

    fn ship(&self) -> Ruling {
        self.is_done()?;
        require(!self.task.is_lane(), WhyNot::IsLane)?;
        self.has_work()
    }

    fn discard(&self) -> Ruling {
        self.has_no_runner()
    }

    fn strike(&self) -> Ruling {
        self.discard()?;
        let task = self.task;
        let is_delivered = match task.order.kind {
            Kind::Scout => task.report.is_some() || !task.is_open(),
            Kind::Mission => {
                let is_elsewhere_too =
                    matches!(task.phase(), Phase::Landed | Phase::Shipped | Phase::Struck);
                task.commits().is_empty() && task.order.brought.is_none() || is_elsewhere_too
            }
        };
        require(is_delivered && !self.here.has_leftovers, WhyNot::HoldsWork)
    }

    fn accept_lane(&self) -> Ruling {
        require(self.task.is_lane(), WhyNot::IsNotLane)?;
        match self.task.lane.result {
            Some(LaneResult::Accepted | LaneResult::Partial) => return Ok(()),
            Some(LaneResult::Rejected | LaneResult::TimedOut) => return Err(WhyNot::LaneIsDecided),
            None => {}
        }
        // Work that has reached the base already only has to be recorded as accepted.
        if self.task.landed.is_some() {
            return require(!self.task.is_active(), WhyNot::WrongPhase);
        }
        self.is_at_rest()?;
        require(!self.here.lands_by_pull_request, WhyNot::LandsByPullRequest)
    }

    fn reject_lane(&self) -> Ruling {
        let task = self.task;
        require(task.is_lane(), WhyNot::IsNotLane)?;
        let is_rejected = matches!(
            task.lane.result,
            Some(LaneResult::Rejected | LaneResult::TimedOut)
        );
        require(
            is_rejected || task.is_open() && task.landed.is_none(),
            WhyNot::WrongPhase,
        )
    }

    fn lane_metadata(&self) -> Ruling {
        require(self.task.is_lane(), WhyNot::IsNotLane)?;
        require(self.task.lane_result().is_some(), WhyNot::LaneIsUndecided)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{Step, next, story};

    const AT_HOME: Here = Here {
        is_home: true,
        is_trusted: true,
        is_anothers: false,
        was_changed_elsewhere: false,
        has_commits: true,
        has_transcript: true,
        has_leftovers: false,
        has_checks: true,
        has_remote: true,
        has_forge: true,
        lands_by_pull_request: false,
    };

    /// A mission in each phase, then the kinds of task that have rules of their own.
    const STORIES: [(&str, &str); 25] = [
        ("pending", ""),
        ("queued", "queued"),
        ("held", "started red-base"),
        ("working", "started"),
        ("checking", "started checking"),
        ("paused", "started paused"),
        ("blocked", "started blocked"),
        ("ready", "started done"),
        ("red", "started done red"),
        ("conflict", "started done conflict"),
        ("unconfirmed", "started unconfirmed"),
        ("failed", "started failed"),
        ("interrupted", "started interrupted"),
        ("shipped", "started done shipped"),
        ("landed", "started done landed"),
        ("struck", "started failed struck"),
        ("followed", "started done shipped followed"),
        ("held by a verb", "started done red-on-base"),
        ("for a person", "started for-a-person"),
        ("pending scout", "scout:"),
        ("ready scout", "scout: started reported"),
        ("working by hand", "manual: started"),
        ("ready lane", "lane: started done"),
        ("failed lane", "lane: started failed rejected"),
        ("from the future", "started done critical"),
    ];

    #[test]
    fn there_is_a_story_for_every_phase() {
        for phase in <Phase as clap::ValueEnum>::value_variants() {
            let (_, story) = STORIES
                .iter()
                .find(|(name, _)| *name == phase.word())
                .unwrap();
            assert_eq!(story::task(story).phase(), *phase);
        }
    }

    #[test]
    fn phase_against_action() {
        let mut table = String::new();
        // The names of the actions stand upright above their columns.
        let names = Action::ALL.map(|action| format!("{:>12}", format!("{action:?}")));
        for row in 0..12 {
            let letters = names.iter().map(|name| &name[row..=row]);
            let line = format!("{:17}{}", "", letters.collect::<Vec<_>>().join(" "));
            table += &format!("{}\n", line.trim_end());
        }
        for (name, story) in STORIES {
            let task = story::task(story);
            let here = Here {
                has_transcript: task.run.is_some() && !task.is_manual(),
                ..AT_HOME
            };
            let marks = Action::ALL.map(|action| match allows(&task, action, &here) {
                Ok(()) => "x",
                Err(_) => ".",
            });
            let steps = next(&task, &here).into_iter().map(|step| match step {
                Step::On(_, action) => format!("{action:?}"),
                Step::With(_, action, flag) => format!("{action:?}+{flag:?}"),
                other => format!("{other:?}"),
            });
            let steps = steps.collect::<Vec<_>>().join(" ");
            let line = format!("{name:17}{}   next: {steps}", marks.join(" "));
            table += &format!("{}\n", line.trim_end());
        }
        insta::assert_snapshot!(table);
    }

    #[test]
    fn whatever_is_known_here_an_open_task_has_a_way_on() {
        for bits in 0..1 << 10 {
            let bit = |at: u32| bits >> at & 1 == 1;
            let here = Here {
                is_home: bit(0),
                is_trusted: bit(1),
                is_anothers: false,
                was_changed_elsewhere: bit(9),
                has_commits: bit(2),
                has_transcript: bit(3),
                has_leftovers: bit(4),
                has_checks: bit(5),
                has_remote: bit(6),
                has_forge: bit(7),
                lands_by_pull_request: bit(8),
            };
            for (name, story) in STORIES {
                let task = story::task(story);
                let changes_something = next(&task, &here).iter().any(|step| match step {
                    Step::On(_, action) => !action.only_looks(),
                    _ => true,
                });
                assert_eq!(
                    changes_something,
                    task.is_open() && !task.read_only,
                    "{name} with {here:?}"
                );
            }
        }
    }

    #[test]
    fn another_persons_task_is_only_to_be_looked_at() {
        let here = Here {
            is_anothers: true,
            is_home: false,
            is_trusted: false,
            ..AT_HOME
        };
        for (name, story) in STORIES {
            let task = story::task(story);
            let changes_it = |step: &Step| matches!(step, Step::On(_, action) | Step::With(_, action, _) if !action.only_looks());
            assert!(
                !task.is_in_play() || !next(&task, &here).iter().any(changes_it),
                "{name}"
            );
        }
    }

    #[test]
    fn where_work_lands_by_pull_request_a_ready_task_is_to_be_shipped() {
        let task = story::task("started done");
        let here = Here {
            lands_by_pull_request: true,
            ..AT_HOME
        };
        assert_eq!(
            allows(&task, Action::Land, &here),
            Err(WhyNot::LandsByPullRequest)
        );
        assert_eq!(next(&task, &here)[0], Step::On(task.id, Action::Ship));
    }
}
