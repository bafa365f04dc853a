//! The one error that users see: a fact, its evidence and the way on.

use std::fmt;

use crate::{
    task::{Action, Step, Task, TaskId, WhyNot},
    text::{BadGlob, words},
};

words!(
    /// What kind of refusal this is. Scripts read it as `error.code`.
    Code {
        Failed = "failed",
        Refused = "refused",
        Usage = "usage",
        NotFound = "not_found",
        Ambiguous = "ambiguous",
        WrongState = "wrong_state",
        NotInstalled = "not_installed",
        Settings = "settings",
        TooLarge = "too_large",
        NewerFormat = "newer_format",
        UnlandedWork = "unlanded_work",
        CheckoutBusy = "checkout_busy",
        Stalled = "stalled",
        Forge = "forge",
        Conflict = "conflict",
        Gate = "gate",
        Check = "check",
        Review = "review",
        NotDone = "not_done",
        Blocked = "blocked",
        Timeout = "timeout",
    }
);

impl Code {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Usage => 2,
            Self::Conflict | Self::Gate | Self::Check | Self::Review | Self::NotDone => 3,
            Self::Blocked => 4,
            Self::Timeout => 124,
            _ => 1,
        }
    }

    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal {
            code: self,
            message: message.into(),
            evidence: Vec::new(),
            hint: None,
            parts: Vec::new(),
        }
    }
}

/// The way on: advice in words, a command, or words that lead up to a command.
#[derive(Clone, Debug, PartialEq)]
pub struct Hint {
    pub words: Option<String>,
    pub step: Option<Step>,
}

impl Hint {
    pub fn new(words: impl Into<String>, step: Step) -> Self {
        Self {
            words: Some(words.into()),
            step: Some(step),
        }
    }
}

impl From<Step> for Hint {
    fn from(step: Step) -> Self {
        Self {
            words: None,
            step: Some(step),
        }
    }
}

impl From<String> for Hint {
    fn from(words: String) -> Self {
        Self {
            words: Some(words),
            step: None,
        }
    }
}

impl From<&str> for Hint {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    pub evidence: Vec<String>,
    pub hint: Option<Box<Hint>>,
    /// Where a verb was given several tasks and refused more than one, the refusal of each.
    pub parts: Vec<Refusal>,
}

impl Refusal {
    pub fn evidence<T: ToString>(mut self, lines: impl IntoIterator<Item = T>) -> Self {
        const MOST_SHOWN: usize = 40;
        let mut lines = lines.into_iter();
        for line in lines.by_ref().take(MOST_SHOWN) {
            self.evidence.push(line.to_string());
        }
        let left_out = lines.count();
        if left_out > 0 {
            self.evidence.push(format!("and {left_out} more"));
        }
        self
    }

    pub fn hint(mut self, hint: impl Into<Hint>) -> Self {
        self.hint = Some(Box::new(hint.into()));
        self
    }

    /// Hints at the known word nearest to a mistyped one, if any is near.
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        match similar::get_close_matches(typed.to_lowercase().as_str(), &known, 1, 0.6).first() {
            Some(near) => self.hint(format!("did you mean `{near}`?")),
            None => self,
        }
    }

    /// Any error in the shape that users see.
    pub fn of(error: &anyhow::Error) -> Self {
        if let Some(refusal) = error.downcast_ref::<Self>() {
            return refusal.clone();
        }
        if let Some(glob) = error.downcast_ref::<BadGlob>() {
            return glob.clone().into();
        }
        let text = format!("{error:#}");
        let mut lines = text.lines();
        let first = lines.next().unwrap_or_default();
        Code::Failed.because(first).evidence(lines)
    }

    /// Says that `verb` does not apply to the task as it stands, and points to what does.
    pub fn cannot(verb: &str, task: &Task) -> Self {
        Code::WrongState
            .because(format!(
                "cannot {verb} {}: it is {}",
                task.id.short(),
                task.standing()
            ))
            .evidence(&task.detail)
            .hint(Step::Next(task.id))
    }

    /// Puts into words why `task::allows` refused `action`.
    pub fn not_allowed(task: &Task, action: Action, why: WhyNot) -> Self {
        let id = task.id;
        let next = || Hint::from(Step::Next(id));
        let instead = |action| Hint::from(Step::On(id, action));
        let (code, reason, hint) = match why {
            WhyNot::NeedsNewerRelease => return Self::needs_newer(id),
            WhyNot::WrongPhase => return Self::cannot(action.in_words(), task),
            WhyNot::IsScout => (
                Code::WrongState,
                "it is a scout, and changes no code",
                instead(Action::Report),
            ),
            WhyNot::IsManual => (Code::Usage, "a manual task cannot go to a worker", next()),
            WhyNot::IsRacing => (
                Code::Usage,
                "a race is judged where it runs, so it cannot go to a worker",
                next(),
            ),
            WhyNot::IsElsewhere => (Code::WrongState, "its camp is on another clone", next()),
            WhyNot::IsLane => (Code::Refused, "it is a lane", next()),
            WhyNot::IsNotLane => (Code::Refused, "it is not a lane", instead(Action::Show)),
            WhyNot::LaneIsDecided => (Code::WrongState, "the lane is already decided", next()),
            WhyNot::LaneIsUndecided => (Code::WrongState, "the lane is undecided", next()),
            WhyNot::HasNotLanded => (Code::WrongState, "it has not landed", next()),
            WhyNot::NoCommits => (Code::WrongState, "it has no commits", next()),
            WhyNot::CommitsNotFetched => (
                Code::WrongState,
                "its commits are not in this clone",
                Step::Sync.into(),
            ),
            WhyNot::NoTranscript => (Code::NotFound, "it has no transcript on this clone", next()),
            WhyNot::NoReport => (Code::NotFound, "it has no report", instead(Action::Diff)),
            WhyNot::NoCamp => (Code::WrongState, "it has no camp here", next()),
            WhyNot::HoldsWork => (
                Code::UnlandedWork,
                "it holds work that has not landed",
                Hint::new("give it up, keeping a copy", Step::On(id, Action::Discard)),
            ),
            WhyNot::LandsByPullRequest => (
                Code::Refused,
                "this repository lands through pull requests",
                instead(Action::Ship),
            ),
        };
        code.because(reason).hint(hint).about(action, id)
    }

    /// The same refusal, saying first what could not be done to which task.
    pub fn about(mut self, action: Action, id: TaskId) -> Self {
        self.message = format!(
            "cannot {} {}: {}",
            action.in_words(),
            id.short(),
            self.message
        );
        self
    }

    /// The task was written by a later release, and this one must leave it alone.
    pub fn needs_newer(id: TaskId) -> Self {
        Code::NewerFormat
            .because(format!(
                "{} is read-only: it needs a newer git vx",
                id.short()
            ))
            .hint("upgrade git vx")
    }

    /// `limit` is in bytes.
    pub fn too_large(name: &str, limit: u64) -> Self {
        Code::TooLarge.because(format!("{name} is over the limit of {} MiB", limit >> 20))
    }

    pub fn not_text(name: &str) -> Self {
        Code::Refused
            .because(format!("{name} is not UTF-8 text"))
            .hint("save it as UTF-8")
    }

    /// The fact and the evidence together.
    pub fn in_full(&self) -> String {
        let mut text = self.message.clone();
        for line in &self.evidence {
            text += "\n  ";
            text += line;
        }
        text
    }

    /// What a task keeps as its detail. Only the commander can mend a setting, so the way to do that
    /// is kept too.
    pub fn as_detail(&self) -> String {
        let mut text = self.in_full();
        if self.code == Code::Settings
            && let Some(words) = self.hint.as_ref().and_then(|hint| hint.words.as_ref())
        {
            text += &format!("\n  to mend it: {words}");
        }
        text
    }
}

impl From<BadGlob> for Refusal {
    fn from(glob: BadGlob) -> Self {
        Code::Usage.because(glob.to_string())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.in_full())
    }
}

impl std::error::Error for Refusal {}
