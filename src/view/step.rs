//! Spells steps and hints as commands to paste. No other code writes `git vx` in a suggestion.

use std::fmt;

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::{
    refusal::Hint,
    task::{Action, Flag, Step},
};

/// The verb, and what follows the task's id.
fn words_around_id(action: Action) -> (&'static str, &'static str) {
    match action {
        Action::Show => ("show", ""),
        Action::Log => ("log", ""),
        Action::Diff => ("diff", ""),
        Action::Report => ("report", ""),
        Action::Path => ("path", ""),
        Action::Wait => ("wait", ""),
        Action::Start => ("start", ""),
        Action::Offer => ("start", " --remote"),
        Action::Decide => ("decide", " \"<answer>\""),
        Action::Prompt => ("prompt", " \"<what to do>\""),
        Action::Resume => ("resume", ""),
        Action::Redispatch => ("redispatch", ""),
        Action::Attach => ("attach", ""),
        Action::Edit => ("edit", ""),
        Action::Exec => ("exec", ""),
        Action::Review => ("review", ""),
        Action::Revert => ("revert", ""),
        Action::Stop => ("stop", ""),
        Action::Finish => ("finish", ""),
        Action::Verify => ("verify", ""),
        Action::Land => ("land", ""),
        Action::LandPart => ("land", " --commit <commit>"),
        Action::Ship => ("ship", ""),
        Action::Strike => ("strike", ""),
        Action::Discard => ("strike", " --discard"),
        Action::AcceptLane => ("lane accept", ""),
        Action::RejectLane => ("lane reject", " --reason \"<why>\""),
        Action::LaneMetadata => ("lane metadata", ""),
    }
}

pub fn verb(action: Action) -> &'static str {
    words_around_id(action).0
}

fn flag_words(flag: Flag) -> String {
    let words = match flag {
        Flag::Commit(commit) => return format!("--commit {}", commit.short()),
        Flag::Follow => "-f",
        Flag::Merge => "--strategy merge",
        Flag::Squash => "--strategy squash",
        Flag::Rebase => "--strategy rebase",
        Flag::Message => "-m \"<message>\"",
        Flag::WithoutCi => "--without-ci",
        Flag::Check => "--check \"<command>\"",
        Flag::Fix => "--fix",
        Flag::NoReview => "--no-review --reason \"<why>\"",
    };
    words.to_owned()
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = match self {
            Self::On(id, action) => {
                let (verb, rest) = words_around_id(*action);
                return write!(f, "git vx {verb} {id}{rest}");
            }
            Self::With(id, action, flag) => {
                return write!(f, "{} {}", Self::On(*id, *action), flag_words(*flag));
            }
            Self::WithEach(id, action, flags) => {
                let words: Vec<String> = flags.iter().copied().map(flag_words).collect();
                return write!(f, "{} {}", Self::On(*id, *action), words.join(" "));
            }
            Self::Next(id) => return Self::On(*id, Action::Show).fmt(f),
            Self::Shell(command) => return f.write_str(command),
            Self::EnterCamp => return f.write_str("cd \"$(git vx path ID)\""),
            Self::Help => "help",
            Self::Dispatch => "dispatch \"<what to do>\"",
            Self::Status => "status",
            Self::ListAll => "status --all",
            Self::Fetch => "status --fetch",
            Self::WaitForNews => "wait",
            Self::Sync => "sync",
            Self::StartAll => "start --all",
            Self::ResumeAll => "resume",
            Self::Init => "init",
            Self::InitAgents => "init --agents",
            Self::Doctor => "doctor",
            Self::Repair => "doctor --repair",
            Self::Prune => "prune",
            Self::Models => "models",
            Self::Ask => "ask \"<question>\"",
        };
        write!(f, "git vx {arguments}")
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.words, &self.step) {
            (Some(words), Some(step)) => write!(f, "{words}: {step}"),
            (Some(words), None) => f.write_str(words),
            (None, Some(step)) => step.fmt(f),
            (None, None) => Ok(()),
        }
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
