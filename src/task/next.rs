//! What to suggest for a task: a ranking for each phase, less whatever `allows` refuses.

use super::{
    Action, Flag, Here, Kind, Phase, Step, Task, allows,
    event::{PullChecks, PullReview, PullState, PullWait, Watch},
};

/// The steps that make sense now, the likeliest first.
pub fn next(task: &Task, here: &Here) -> Vec<Step> {
    let mut steps = Ranking { task, here }.steps();
    steps.retain(|step| match step {
        Step::On(_, action) | Step::With(_, action, _) | Step::WithEach(_, action, _) => {
            allows(task, *action, here).is_ok()
        }
        Step::Sync => here.has_remote,
        _ => true,
    });
    steps
}

struct Ranking<'a> {
    task: &'a Task,
    here: &'a Here,
}

impl Ranking<'_> {
    fn on(&self, action: Action) -> Step {
        Step::On(self.task.id, action)
    }

    fn with(&self, action: Action, flag: Flag) -> Step {
        Step::With(self.task.id, action, flag)
    }

    fn each(&self, actions: &[Action]) -> Vec<Step> {
        actions.iter().map(|action| self.on(*action)).collect()
    }

    /// The gentlest way to end it that will not be refused.
    fn end(&self) -> Action {
        match allows(self.task, Action::Strike, self.here) {
            Ok(()) => Action::Strike,
            Err(_) => Action::Discard,
        }
    }

    fn steps(&self) -> Vec<Step> {
        use Action::*;
        let task = self.task;
        if task.read_only {
            return self.each(&[Show]);
        }
        match task.phase() {
            Phase::Struck => self.each(&[Report]),
            _ if self.here.was_changed_elsewhere && task.is_in_play() => self.each(&[Show, Start]),
            _ if self.here.is_anothers && task.is_in_play() && !task.is_active() => {
                self.for_an_onlooker()
            }
            Phase::Landed if !task.is_open() => Vec::new(),
            Phase::Landed => self.each(&[self.end()]),
            Phase::Queued | Phase::Working | Phase::Checking | Phase::Paused => self.while_active(),
            Phase::Pending => self.each(&[Start, self.end()]),
            Phase::Blocked => self.each(&[Decide, Log]),
            _ if task.is_lane() => self.for_lane(),
            Phase::Ready if task.awaits_race() => vec![Step::WaitForNews, self.on(Diff)],
            Phase::Ready if task.is_runner_up() => self.each(&[Show, Diff]),
            Phase::Ready => self.when_ready(),
            Phase::Held => self.when_held(),
            Phase::Red | Phase::Conflict => self.each(&[Resume, Diff, Discard]),
            Phase::Shipped if task.is_awaited_on_forge() && self.here.is_home => {
                self.each(&[Wait, Stop])
            }
            Phase::Shipped if task.watch() == Some(Watch::Lost) && self.here.is_home => {
                vec![Step::ResumeAll]
            }
            Phase::Shipped => self.when_shipped(),
            Phase::Unconfirmed => self.each(&[Log, Resume, Discard]),
            Phase::Failed if task.awaits_person => {
                let accept = if task.order.ship || self.here.lands_by_pull_request {
                    Ship
                } else {
                    Land
                };
                self.each(&[accept, Diff, Resume, Discard])
            }
            Phase::Failed => self.each(&[Resume, Log, Redispatch, Discard]),
            Phase::Interrupted if task.commits().is_empty() => {
                self.each(&[Resume, Redispatch, Discard])
            }
            Phase::Interrupted => self.each(&[Resume, Finish, Redispatch, Discard]),
        }
    }

    /// What becomes of a task is for its owner to say.
    fn for_an_onlooker(&self) -> Vec<Step> {
        let mut steps = self.each(&[Action::Report, Action::Diff, Action::Show]);
        if !self.here.has_commits && !self.task.commits().is_empty() {
            steps.insert(0, Step::Sync);
        }
        steps
    }

    fn while_active(&self) -> Vec<Step> {
        use Action::*;
        let task = self.task;
        let is_queued = task.phase() == Phase::Queued;
        if self.here.is_anothers && !self.here.is_home {
            return vec![Step::Sync, self.on(Show)];
        }
        // Waiting here would never see what happens on another clone.
        if is_queued && (task.order.remote || !self.here.is_home) {
            return vec![Step::Sync, self.on(Start)];
        }
        if !self.here.is_home {
            return vec![Step::Sync, self.on(Stop)];
        }
        if is_queued {
            return self.each(&[Wait, Stop]);
        }
        if task.is_manual() {
            // With no proof yet, `finish` could only find it unconfirmed.
            let ending = if task.commits().is_empty() {
                Stop
            } else {
                Finish
            };
            return self.each(&[Path, ending]);
        }
        if task.phase() == Phase::Paused {
            return self.each(&[Wait, Resume, Stop]);
        }
        vec![self.on(Wait), self.with(Log, Flag::Follow), self.on(Stop)]
    }

    fn when_ready(&self) -> Vec<Step> {
        use Action::*;
        let task = self.task;
        if task.order.kind == Kind::Scout {
            return self.each(&[Report, self.end()]);
        }
        if !self.here.has_commits {
            return vec![Step::Sync, self.on(Discard)];
        }
        if task.pr.is_some() || task.order.ship || self.here.lands_by_pull_request {
            return self.each(&[Ship, Diff, Verify]);
        }
        // A part has landed. The rest is to follow, or to be given up.
        if task.landed.is_some() {
            return self.each(&[Land, Discard]);
        }
        let mut steps = self.each(&[Land, Diff, Verify]);
        if self.here.has_forge {
            steps.push(self.on(Ship));
        }
        steps
    }

    fn when_held(&self) -> Vec<Step> {
        use Action::*;
        let Here {
            is_home,
            is_trusted,
            ..
        } = *self.here;
        // With no setback, it is the commander's own verb that has met a red base.
        if self.task.setback.is_none() {
            return self.when_ready();
        }
        if is_home && is_trusted && !self.task.order.remote {
            return vec![Step::ResumeAll, self.on(Show), self.on(self.end())];
        }
        self.each(&[Resume, Show, self.end()])
    }

    fn when_shipped(&self) -> Vec<Step> {
        use Action::*;
        let Some(pr) = &self.task.pr else {
            return vec![Step::Fetch];
        };
        let waits_for = pr.obstacle.as_ref().map(|obstacle| obstacle.waits_for);
        let needs_the_soldier = pr.checks == PullChecks::Failed
            || waits_for == Some(PullWait::Soldier)
            || pr.review == PullReview::ChangesRequested
            || pr.head != pr.pushed;
        match (pr.state, pr.checks) {
            (PullState::Closed, _) => self.each(&[Ship, self.end()]),
            (PullState::Merged, _) => vec![Step::shell("git pull")],
            _ if needs_the_soldier => vec![self.on(Resume), Step::Fetch],
            _ if waits_for.is_some() || pr.review == PullReview::Unreadable => vec![Step::Fetch],
            (PullState::Open, PullChecks::Passed) => vec![self.on(Land), Step::Fetch],
            (PullState::Open, PullChecks::None) => {
                vec![Step::Fetch, self.with(Land, Flag::WithoutCi)]
            }
            _ => vec![Step::Fetch],
        }
    }

    fn for_lane(&self) -> Vec<Step> {
        use Action::*;
        let task = self.task;
        if task.lane.result.is_some() {
            return self.each(&[LaneMetadata, Discard]);
        }
        let mut steps = Vec::new();
        let is_objected_to = matches!(task.phase(), Phase::Red | Phase::Conflict | Phase::Held);
        if is_objected_to {
            steps.push(self.on(Resume));
        } else if !task.commits().is_empty() {
            // A lane is never accepted unchecked.
            steps.push(if self.here.has_checks {
                self.on(AcceptLane)
            } else {
                self.with(AcceptLane, Flag::Check)
            });
        }
        steps.extend(self.each(&[Diff, RejectLane]));
        steps
    }
}
