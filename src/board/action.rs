//! What the board can do to a task. Each action is the same request that its verb makes.

use std::path::PathBuf;

use anyhow::Result;

use super::input::{Input, Inputs};
use crate::{
    api::{Commander, LandOptions, ShipOptions, Unlanded, Urgency, VerifyOptions, Which},
    process::{Environment, thread},
    refusal::Refusal,
    task::{Action, TaskId},
    view::{Tone, step},
};

/// The key for each action.
pub(super) const KEYS: [(char, Action); 8] = [
    ('d', Action::Decide),
    ('p', Action::Prompt),
    ('r', Action::Resume),
    ('v', Action::Verify),
    ('l', Action::Land),
    ('s', Action::Ship),
    ('x', Action::Stop),
    ('K', Action::Strike),
];

/// An action that waits for its text, or for a yes.
pub(super) struct Pending {
    pub action: Action,
    pub id: TaskId,
    pub text: String,
}

impl Pending {
    pub fn takes_text(&self) -> bool {
        matches!(self.action, Action::Decide | Action::Prompt)
    }

    /// Returns the task's standing afterwards.
    fn carry_out(&self, commander: &Commander) -> Result<&'static str> {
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
            None => Ok(commander.show(&name)?.task.standing()),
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
    pub fn launch(&self, pending: Pending) {
        let launcher = self.clone();
        let started = thread::start(move || {
            let said = match launcher.carry_out(&pending) {
                Ok(standing) => {
                    let verb = step::verb(pending.action);
                    Input::Said(
                        Tone::Good,
                        format!("{verb}: {} is {standing}", pending.id.short()),
                    )
                }
                Err(error) => Input::Said(Tone::Bad, Refusal::of(&error).message),
            };
            launcher.inputs.send(said);
        });
        if let Err(error) = started {
            self.inputs
                .send(Input::Said(Tone::Bad, format!("{error:#}")));
        }
    }

    fn carry_out(&self, pending: &Pending) -> Result<&'static str> {
        let progress = Box::new(self.inputs.clone());
        pending.carry_out(&Commander::open(&self.folder, &self.environment, progress)?)
    }
}
