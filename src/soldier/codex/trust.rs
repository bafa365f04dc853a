//! Codex loads a project's own settings only if the user trusts the project. It knows a worktree by its
//! main checkout, but cannot find that from a private git directory. So the trust is passed on.

use std::path::Path;

use super::home;
use crate::{
    config::FILE_LIMIT,
    process::{self, OrTrace},
    soldier::{Access, Turn},
};

/// Arguments that give the camp whatever level of trust the user has given the checkout.
pub fn arguments(turn: &Turn) -> Vec<String> {
    let Access::Write { camp, checkout, .. } = &turn.access else {
        return Vec::new();
    };
    let Some(level) = level_of(turn, checkout) else {
        return Vec::new();
    };
    // A dotted key would be split at each dot in the path.
    let camp = toml::Value::from(camp.to_string_lossy().as_ref());
    let setting = format!("projects={{{camp}={{trust_level={level}}}}}");
    vec!["-c".to_owned(), setting]
}

fn level_of(turn: &Turn, checkout: &Path) -> Option<toml::Value> {
    let file = home(turn.environment)?.join("config.toml");
    let text = process::read_text(&file, FILE_LIMIT).or_trace("read Codex's settings")?;
    let settings: toml::Table = text.parse().or_trace("parse Codex's settings")?;
    let project = settings.get("projects")?.get(checkout.to_str()?)?;
    project.get("trust_level").cloned()
}
