//! The files in which users say what they want: settings, profiles and plans.

pub mod cycle;
pub mod draft;
pub mod edit;
mod harness;
mod keep;
mod layer;
pub mod plan;
mod profiles;
mod request;
mod settings;

use std::path::PathBuf;

use anyhow::{Context, Result};
pub use keep::Keep;
pub use layer::Layer;
pub use profiles::{Choice, Profile, Profiles};
pub use request::Request;
pub use settings::{Budget, Check, ForgeKind, OnLimit, Settings, Strategy, Via};

use crate::process::Environment;

pub const FOLDER: &str = ".vexillum";
pub const FILE_LIMIT: u64 = 1 << 20;

/// `$VEXILLUM_HOME`, by default `~/.vexillum`.
pub fn home(environment: &Environment) -> Result<PathBuf> {
    let home = match environment.path("VEXILLUM_HOME") {
        Some(home) => home,
        None => environment
            .home_folder()
            .context("neither VEXILLUM_HOME nor HOME is set")?
            .join(FOLDER),
    };
    Ok(std::path::absolute(home)?)
}
