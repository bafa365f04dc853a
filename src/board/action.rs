//! What the board can do to a task. Each action is the same request that its verb makes.

use std::path::PathBuf;

use anyhow::Result;

use super::{
    comments::Commenting,
    input::{Input, Inputs},
};
use crate::{
    api::{Commander, LandOptions, ShipOptions, TaskView, Unlanded, Urgency, VerifyOptions, Which},
    config::Request,
    process::{Environment, thread},
    refusal::Refusal,
    task::{Action, TaskId, WhyNot},
    view::{Tone, step},
};

/// The key for each action, and its name on the screen.
pub(super) const KEYS: [(char, Action, &str); 11] = [
    ('d', Action::Decide, "decide"),
    ('l', Action::Land, "land"),
    ('p', Action::Prompt, "prompt"),
    ('c', Action::Review, "comment"),
    ('r', Action::Resume, "resume"),
    ('v', Action::Verify, "verify"),
    ('s', Action::Ship, "ship"),
    ('x', Action::Stop, "stop"),
    ('K', Action::Strike, "strike"),
    ('a', Action::Attach, "attach"),
    ('!', Action::Exec, "shell"),
];

/// Whether its key is offered.
pub(super) fn applies(view: &TaskView, action: Action) -> Result<(), WhyNot> {
    match action {
        // The verb finds its job done, which is no reason to offer it.
        Action::Stop if !view.task.is_active() && !view.task.is_awaited_on_forge() => {
            Err(WhyNot::WrongPhase)
        }
        _ => view.allows(action),
    }
}

/// What the board asks of the commander.
pub(super) enum Job {
    On(Pending),
    Dispatch(String),
    Review(Box<Commenting>),
}

impl Job {
    /// Returns what to say of it.
    fn carry_out(self, commander: &Commander) -> Result<String> {
        let (verb, id) = match self {
            Self::On(pending) => {
                pending.carry_out(commander)?;
                (step::verb(pending.action), pending.id)
            }
            Self::Dispatch(prompt) => {
                let request = Request {
                    prompt,
                    ..Request::default()
                };
                (
                    "dispatch",
                    commander.dispatch(&request)?.into_result()?.task.id,
                )
            }
            Self::Review(review) => {
                commander
                    .review(&review.id.to_string(), review.head, &review.comments)?
                    .into_result()?;
                (step::verb(Action::Review), review.id)
            }
        };
        let standing = commander.show(&id.to_string())?.task.standing();
        Ok(format!("{verb}: {} is {standing}", id.short()))
    }
}

/// An action on one task, with any text that it takes.
pub(super) struct Pending {
    pub action: Action,
    pub id: TaskId,
    pub text: String,
}

impl Pending {
    fn carry_out(&self, commander: &Commander) -> Result<()> {
        let name = self.id.to_string();
        let names = std::slice::from_ref(&name);
        let refusal = match self.action {
            Action::Decide => commander.decide(&name, &self.text)?.refusal,
            Action::Prompt => {
                commander
                    .prompt(&name, &self.text, Urgency::NextTurn)?
                    .refusal
            }
            Action::Resume => commander.resume(Which::Named(names))?.refusal,
            Action::Verify => commander.verify(&name, &VerifyOptions::default())?.refusal,
            Action::Land => {
                commander
                    .land(Which::Named(names), &LandOptions::default())?
                    .refusal
            }
            Action::Ship => commander.ship(&name, &ShipOptions::default())?.refusal,
            Action::Stop => commander.stop(&name)?.refusal,
            Action::Strike => commander.strike(names, Unlanded::Refuse)?.refusal,
            other => anyhow::bail!("the board has no key for {}", step::verb(other)),
        };
        match refusal {
            Some(refusal) => Err(refusal.into()),
            None => Ok(()),
        }
    }
}

/// Runs each action on a thread of its own, so that the board stays live.
#[derive(Clone)]
pub(super) struct Launcher {
    pub folder: PathBuf,
    pub environment: Environment,
    pub inputs: Inputs,
}

impl Launcher {
    pub fn launch(&self, job: Job) {
        let launcher = self.clone();
        let started = thread::start(move || {
            let said = match launcher.carry_out(job) {
                Ok(outcome) => Input::Said(Tone::Good, outcome),
                Err(error) => Input::Said(Tone::Bad, Refusal::of(&error).message),
            };
            launcher.inputs.send(said);
        });
        if let Err(error) = started {
            self.inputs
                .send(Input::Said(Tone::Bad, format!("{error:#}")));
        }
    }

    fn carry_out(&self, job: Job) -> Result<String> {
        let progress = Box::new(self.inputs.clone());
        job.carry_out(&Commander::open(&self.folder, &self.environment, progress)?)
    }
}
