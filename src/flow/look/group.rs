//! Under which heading a task is shown. The inbox, `--since` and the board all go by this.

use crate::{
    flow::project::Project,
    task::{Status, Task},
    text::words,
};

words!(Group {
    /// Nothing more will happen to it until you do something about it.
    NeedsYou = "needs you",
    Working = "working",
    /// It has not been started, is queued, or depends on the rest of its race.
    Waiting = "waiting",
    /// It is open, and another person's.
    Others = "others",
    Ended = "ended",
});

impl Group {
    pub fn of_mine(task: &Task) -> Self {
        if !task.is_open() {
            Self::Ended
        } else if task.needs_commander() {
            Self::NeedsYou
        } else if task.queued.is_some() || matches!(task.status, Status::Pending | Status::Done) {
            Self::Waiting
        } else {
            Self::Working
        }
    }
}

/// `--mine`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Whose {
    #[default]
    Everyones,
    Mine,
}

impl Whose {
    pub fn includes(self, project: &Project, task: &Task) -> bool {
        self == Self::Everyones || project.is_mine(task)
    }
}
