//! A task as the command line or a plan asks for it, before anything in it is checked.

use super::Choice;
use crate::{
    refusal::Refusal,
    task::{Branch, Kind, Limit, Pane, SandboxLevel, Source, event::Gate},
    text::headline,
};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// What other tasks of the same plan call it.
    pub name: Option<String>,
    pub prompt: String,
    /// The number of the issue that is to be its prompt.
    pub issue: Option<u64>,
    /// That issue, once `prompt` has its text.
    pub source: Option<Source>,
    pub kind: Option<Kind>,
    pub title: Option<String>,
    pub criteria: Option<String>,
    pub base: Option<String>,
    /// The task to build on.
    pub on: Option<String>,
    /// The branch whose commits it begins with.
    pub from: Option<String>,
    /// It begins with a copy of the checkout's uncommitted changes.
    pub wip: bool,
    pub branch: Option<Branch>,
    pub scope: Vec<String>,
    pub checks: Vec<String>,
    pub after: Vec<String>,
    pub choice: Choice,
    /// In place of `choice`: a profile or harness for each task of a race.
    pub race: Vec<String>,
    pub turn_timeout: Option<Limit>,
    pub max_tokens: Option<u64>,
    pub pane: Option<Pane>,
    pub verify: bool,
    pub land: bool,
    pub ship: bool,
    pub priority: i32,
    pub review: bool,
    pub allow: Vec<Gate>,
    pub reason: Option<String>,
    pub sandbox: Option<SandboxLevel>,
    /// A base whose settings ask for less confinement than those of the checkout does not get it.
    pub keeps_checkouts_level: bool,
    pub remote: bool,
    /// Its file and line, for errors.
    pub place: Option<String>,
}

impl Request {
    /// A blank title counts as none.
    pub fn has_title(&self) -> bool {
        let title = self.title.as_deref().unwrap_or_default();
        !headline(title, usize::MAX).is_empty()
    }

    /// Adds to a refusal where in its plan the task stands.
    pub fn blame(&self, mut refusal: Refusal) -> Refusal {
        if let Some(place) = &self.place {
            refusal.message = format!("{place}: {}", refusal.message);
        }
        refusal
    }
}
