//! What a task's events say of the following of its pull request.

use super::{
    CloneId, Task,
    event::{Followed, Prompted, Round, Watch},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Following {
    pub watch: Watch,
    /// Where its runner is.
    pub clone: CloneId,
    /// That of its event. A runner that finds another's here has been replaced.
    pub clock: u32,
}

/// What has passed between a pull request and its soldier.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exchange {
    /// See `Prompted::about`.
    pub passed_on: Vec<String>,
    /// How often a runner has sent the work back, since one last gave up.
    pub rounds: u32,
    /// What the soldier has said since, and is still to be posted. None where no answer is owed.
    pub answers: Option<Vec<String>>,
}

impl Exchange {
    pub(super) fn on_prompted(&mut self, prompt: &Prompted) {
        self.passed_on.extend(prompt.about.iter().cloned());
        if prompt.round == Some(Round::PullRequest) {
            self.rounds += 1;
        }
        if !prompt.about.is_empty() {
            self.answers.get_or_insert_default();
        }
    }

    pub(super) fn on_summary(&mut self, summary: &str) {
        if let Some(answers) = &mut self.answers {
            answers.push(summary.to_owned());
        }
    }

    pub(super) fn on_followed(&mut self, followed: &Followed) {
        // Where the soldier has said nothing, nothing is owed any more.
        if followed.answered || self.answers.as_ref().is_some_and(Vec::is_empty) {
            self.answers = None;
        }
        if followed.watch == Watch::GaveUp {
            self.rounds = 0;
        }
    }
}

impl Task {
    pub fn watch(&self) -> Option<Watch> {
        self.following.as_ref().map(|following| following.watch)
    }

    /// A runner follows its pull request, and has not yet found it to need a person.
    pub fn is_awaited_on_forge(&self) -> bool {
        self.watch() == Some(Watch::Active)
    }

    pub fn is_followed_on(&self, clone: &CloneId) -> bool {
        self.following.as_ref().is_some_and(|following| {
            following.clone == *clone && matches!(following.watch, Watch::Active | Watch::Idle)
        })
    }

    /// Its runner is to merge its pull request.
    pub fn merges_by_itself(&self) -> bool {
        self.order.ship && self.order.land
    }
}
