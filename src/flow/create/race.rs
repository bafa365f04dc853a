//! What must hold before a request can become a race.

use crate::{
    config::{Request, Settings},
    flow::{camps::confine::Wish, project::Project},
    refusal::{Code, Refusal},
    task::{Kind, Order, SandboxLevel, race::MOST_RACERS},
};

pub(super) fn refuse_unfit(request: &Request) -> Result<(), Refusal> {
    let why = if !(2..=MOST_RACERS).contains(&request.race.len()) {
        format!("a race takes from 2 to {MOST_RACERS} profiles or harnesses")
    } else if !request.choice.is_empty() {
        "`race` names the soldiers, so it cannot go with a profile, harness, model or command"
            .to_owned()
    } else if request.kind == Some(Kind::Scout) {
        "a race is judged by tests, and a scout changes no code".to_owned()
    } else if request.remote {
        "a race is judged where it runs, so it cannot go with --remote".to_owned()
    } else if request.on.is_some() {
        "a race starts from one commit, so it cannot be stacked; use --after".to_owned()
    } else {
        return Ok(());
    };
    Err(Code::Usage.because(why))
}

/// Says where the race will be less of one than the commander may expect.
pub(super) fn warn_of_gaps(project: &Project, order: &Order, settings: &Settings) {
    if settings.checks.is_empty() && order.checks.is_empty() {
        let warning =
            "there is no check to run their tests with, so no test will count in this race";
        project.progress.warn(warning);
    }
    let wish = Wish::new(settings, order.sandbox);
    if wish.level == SandboxLevel::Off || wish.obstacle(project).is_some() {
        let warning = "with no sandbox, the soldiers of this race can read each other's camps";
        project.progress.warn(warning);
    }
}
