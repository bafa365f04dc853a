//! Why an examination did not pass. Each kind is dealt with in its own way.

use crate::{
    process::control::Stopped,
    refusal::{Code, Refusal},
    task::{
        Action, Harness, Notice, Setback, Sha, TaskId,
        event::{CheckRun, Checked},
    },
};

pub enum Failure {
    /// Nothing is known about the work, and nothing more may be done.
    Stopped(Stopped),
    /// The fault lies in the work.
    Work(Box<Problem>),
    /// Anything else, such as a busy checkout. It says nothing about the work.
    Other(anyhow::Error),
}

pub struct Problem {
    pub refusal: Refusal,
    /// What was examined. None where a conflict kept it from being built.
    pub commit: Option<Sha>,
    /// The checks that ran, up to any that failed.
    pub checks: Vec<CheckRun>,
    pub notices: Vec<Notice>,
    pub remedy: Remedy,
    /// Where a reviewer's provider has turned it away, so that nothing has been found in the work.
    pub setback: Option<(Harness, Setback)>,
}

/// Who can deal with a problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    Soldier,
    /// The checks pass only because the tests changed. The soldier may think again, and if it stands
    /// by the change, a person decides.
    SoldierThenPerson,
    Person,
    /// The base fails in the same way, so whoever mends that.
    Base,
}

impl Problem {
    /// One that was found before any check ran.
    pub fn new(refusal: Refusal, commit: Option<Sha>) -> Self {
        Self {
            refusal,
            commit,
            checks: Vec::new(),
            notices: Vec::new(),
            remedy: Remedy::Soldier,
            setback: None,
        }
    }

    pub fn is_conflict(&self) -> bool {
        self.refusal.code == Code::Conflict
    }

    /// The record of having found this in `head`, when it was put on `base`.
    pub fn as_checked(&self, head: Sha, base: Sha) -> Checked {
        Checked {
            head,
            base,
            commit: self.commit,
            checks: self.checks.clone(),
            problem: Some(self.refusal.in_full()),
            red_on_base: self.remedy == Remedy::Base,
            notices: self.notices.clone(),
            tests: None,
        }
    }
}

impl Failure {
    /// A problem that was found before any check ran.
    pub fn in_work(refusal: Refusal, commit: Option<Sha>) -> Self {
        Self::Work(Box::new(Problem::new(refusal, commit)))
    }

    /// The error for the commander, saying what could not be done to which task.
    pub fn cannot(self, action: Action, id: TaskId) -> anyhow::Error {
        let refusal = match self {
            Self::Stopped(stopped) => return stopped.into(),
            Self::Work(problem) => problem.refusal,
            Self::Other(error) => Refusal::of(&error),
        };
        refusal.about(action, id).into()
    }
}

impl From<Stopped> for Failure {
    fn from(stopped: Stopped) -> Self {
        Self::Stopped(stopped)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Other(refusal.into())
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast::<Stopped>() {
            Ok(stopped) => Self::Stopped(stopped),
            Err(error) => Self::Other(error),
        }
    }
}

impl From<Failure> for anyhow::Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Stopped(stopped) => stopped.into(),
            Failure::Work(problem) => problem.refusal.into(),
            Failure::Other(error) => error,
        }
    }
}
