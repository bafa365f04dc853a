//! The checks of a pull request, in the same form for every forge.

use std::collections::BTreeSet;

use crate::task::event::PullChecks;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckState {
    Pending,
    /// It goes on only when a person starts a job.
    Manual,
    Passed,
    Skipped,
    Cancelled,
    Failed,
}

impl CheckState {
    pub fn is_red(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled)
    }
}

/// One check on the forge.
pub struct Status {
    pub name: String,
    pub state: CheckState,
    /// What the forge says of it, and where to read more.
    pub about: String,
    /// Where the forge's own CI ran it, what that forge needs to find the job's log.
    pub(super) job: Option<String>,
}

impl Status {
    pub fn new(
        name: String,
        state: CheckState,
        about: impl IntoIterator<Item = Option<String>>,
    ) -> Self {
        let about: Vec<String> = about.into_iter().flatten().collect();
        Self {
            name,
            state,
            about: about.join(" "),
            job: None,
        }
    }
}

/// The state of the worst check. A skipped one has tested nothing, and so counts as none.
pub fn overall(statuses: &[Status]) -> PullChecks {
    use CheckState::*;
    let any_is = |states: &[CheckState]| statuses.iter().any(|it| states.contains(&it.state));
    if any_is(&[Failed, Cancelled]) {
        PullChecks::Failed
    } else if any_is(&[Pending, Manual]) {
        PullChecks::Pending
    } else if any_is(&[Passed]) {
        PullChecks::Passed
    } else {
        PullChecks::None
    }
}

/// The names of the checks that failed `before`, and have not run `now`. A cancelled one is
/// not awaited, since a matrix that is cancelled early has a name that no later run has.
pub fn unanswered(before: &[Status], now: &[Status]) -> Vec<String> {
    let mut names = BTreeSet::new();
    for old in before {
        let is_answer = |new: &Status| new.name == old.name && new.state != CheckState::Skipped;
        if old.state == CheckState::Failed && !now.iter().any(is_answer) {
            names.insert(old.name.clone());
        }
    }
    names.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::{CheckState::*, *};

    fn named(name: &str, state: CheckState) -> Status {
        Status::new(name.to_owned(), state, [])
    }

    #[test]
    fn the_worst_check_decides_and_skipped_ones_prove_nothing() {
        let of = |one, other| overall(&[named("a", one), named("b", other)]);
        assert_eq!(of(Skipped, Skipped), PullChecks::None);
        assert_eq!(of(Skipped, Passed), PullChecks::Passed);
        assert_eq!(of(Manual, Passed), PullChecks::Pending);
        assert_eq!(of(Pending, Cancelled), PullChecks::Failed);
    }

    #[test]
    fn only_a_failure_that_has_not_reported_again_is_awaited() {
        let before = [
            named("slow", Failed),
            named("fast", Failed),
            named("matrix", Cancelled),
        ];
        assert_eq!(unanswered(&before, &[named("fast", Passed)]), ["slow"]);
    }
}
