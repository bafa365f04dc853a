//! Codex. An ordinary turn runs through `exec`, and a turn with an objective is a `goal`. The two
//! have different commands and different streams.

mod exec;
mod goal;
mod record;
mod refusals;
mod sandbox;
mod translate;
mod trust;

use std::path::PathBuf;

use serde_json::Value;

use super::{
    Signal, Turn,
    driver::{Decode, Driver, Format, Session},
    fields::{items, text},
    query,
};
use crate::{
    process::{Environment, Invocation, OrTrace},
    task::event::Usage,
};

pub use goal::{OBJECTIVE_LIMIT, has_goals};
pub use refusals::SANDBOX_WORDS;
pub use sandbox::bypass_flag;

/// Where it keeps its settings and its conversations.
fn home(environment: &Environment) -> Option<PathBuf> {
    let usual = environment.home_folder().map(|home| home.join(".codex"));
    environment.path("CODEX_HOME").or(usual)
}

pub struct Codex;

impl Driver for Codex {
    fn command(&self, turn: &Turn) -> Invocation {
        match turn.objective {
            Some(_) => goal::command(turn),
            None => exec::command(turn),
        }
    }

    fn format(&self, spent_before: Usage) -> Format {
        Format::Events(Box::new(EitherStream {
            exec: exec::Events::new(spent_before),
            goal: goal::Events::new(spent_before),
        }))
    }

    fn session(&self, turn: &Turn) -> Box<dyn Session> {
        match &turn.objective {
            Some(objective) => Box::new(goal::Client::new(turn, objective)),
            None => Box::new(exec::RecordWatch::new(turn)),
        }
    }

    /// `codex login status` knows nothing of a key in the environment, or of another provider.
    fn may_need_no_login(&self, environment: &Environment) -> bool {
        let settings = home(environment).map(|home| home.join("config.toml"));
        let settings = settings.and_then(|file| std::fs::read_to_string(file).ok());
        environment.has("CODEX_API_KEY")
            || environment.has("OPENAI_API_KEY")
            || settings.is_some_and(|text| text.contains("model_provider"))
    }

    fn efforts_of(&self, environment: &Environment, model: &str) -> Option<Vec<String>> {
        let listing = query::ask(environment, "codex", &["debug", "models", "--bundled"])?;
        let catalogue: Value = serde_json::from_str(&listing).or_trace("read Codex's models")?;
        let entry = items(&catalogue, "/models")
            .iter()
            .find(|entry| entry["slug"] == model)?;
        let efforts: Vec<String> = items(entry, "/supported_reasoning_levels")
            .iter()
            .filter_map(|level| level["effort"].as_str())
            .map(str::to_owned)
            .collect();
        if efforts.is_empty() {
            return None;
        }
        Some(efforts)
    }
}

/// A transcript's name does not say which of the two streams it holds, but each event does: only
/// those of `exec` have a `type`.
struct EitherStream {
    exec: exec::Events,
    goal: goal::Events,
}

impl Decode for EitherStream {
    fn decode(&mut self, event: &Value) -> Vec<Signal> {
        if text(event, "/type").is_empty() {
            self.goal.decode(event)
        } else {
            self.exec.decode(event)
        }
    }
}
