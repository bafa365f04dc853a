//! The commands that can be suggested to a commander, as values. Only `view/` spells them.

use super::{Sha, TaskId};

/// What can be done to one task. `allows` says when.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Show,
    Log,
    Diff,
    Report,
    Path,
    Wait,
    Start,
    /// Queue it for a worker.
    Offer,
    Edit,
    Decide,
    Prompt,
    Resume,
    Redispatch,
    Attach,
    Exec,
    Review,
    Stop,
    Finish,
    Verify,
    Land,
    /// Land chosen commits of it.
    LandPart,
    Ship,
    Revert,
    Strike,
    /// Strike it although it holds work that has not landed.
    Discard,
    AcceptLane,
    RejectLane,
    LaneMetadata,
}

impl Action {
    #[cfg(test)]
    pub const ALL: [Self; 28] = [
        Self::Show,
        Self::Log,
        Self::Diff,
        Self::Report,
        Self::Path,
        Self::Wait,
        Self::Start,
        Self::Offer,
        Self::Edit,
        Self::Decide,
        Self::Prompt,
        Self::Resume,
        Self::Redispatch,
        Self::Attach,
        Self::Exec,
        Self::Review,
        Self::Stop,
        Self::Finish,
        Self::Verify,
        Self::Land,
        Self::LandPart,
        Self::Ship,
        Self::Revert,
        Self::Strike,
        Self::Discard,
        Self::AcceptLane,
        Self::RejectLane,
        Self::LaneMetadata,
    ];

    pub fn only_looks(self) -> bool {
        matches!(
            self,
            Self::Show
                | Self::Log
                | Self::Diff
                | Self::Report
                | Self::Path
                | Self::Wait
                | Self::LaneMetadata
        )
    }

    /// In plain words, as in "cannot attach to 3f2a9c1b".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Show => "show",
            Self::Log => "show the log of",
            Self::Diff => "show the change of",
            Self::Report => "show the report of",
            Self::Path => "find the camp of",
            Self::Wait => "wait for",
            Self::Start | Self::Offer => "start",
            Self::Decide => "decide",
            Self::Prompt => "prompt",
            Self::Resume => "resume",
            Self::Redispatch => "redispatch",
            Self::Attach => "attach to",
            Self::Edit => "edit",
            Self::Exec => "run a command for",
            Self::Review => "review",
            Self::Revert => "revert",
            Self::Stop => "stop",
            Self::Finish => "finish",
            Self::Verify => "verify",
            Self::Land | Self::LandPart => "land",
            Self::Ship => "ship",
            Self::Strike | Self::Discard => "strike",
            Self::AcceptLane => "accept",
            Self::RejectLane => "reject",
            Self::LaneMetadata => "show the record of",
        }
    }
}

/// A variation on an action that a hint can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Follow,
    Merge,
    Squash,
    Rebase,
    Commit(Sha),
    Message,
    WithoutCi,
    Fix,
    NoReview,
    Check,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    On(TaskId, Action),
    With(TaskId, Action, Flag),
    WithEach(TaskId, Action, Vec<Flag>),
    /// Whatever is likeliest for that task once the verb has ended. `Commander` replaces it with
    /// that step.
    Next(TaskId),
    Help,
    Dispatch,
    Status,
    ListAll,
    /// Ask the forge how the pull requests stand.
    Fetch,
    WaitForNews,
    Sync,
    StartAll,
    ResumeAll,
    Init,
    InitAgents,
    Doctor,
    Repair,
    Prune,
    Models,
    Ask,
    /// Change to a task's camp.
    EnterCamp,
    /// A command of another program, such as `git pull`.
    Shell(String),
}

impl Step {
    pub fn shell(command: impl Into<String>) -> Self {
        Self::Shell(command.into())
    }
}
