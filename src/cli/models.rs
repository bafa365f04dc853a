use anyhow::Result;

use super::Context;
use crate::view::setup;

/// List the profiles: named choices of harness, model and effort
///
/// A harness is the program behind a soldier. Profiles come from .vexillum/models.json, over the one in $VEXILLUM_HOME,
/// over the built-in ones.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx models
  git vx dispatch --profile mechanical \"Rename Foo to Bar\"")]
pub struct Models {}

impl Models {
    pub fn run(self, context: &Context) -> Result<()> {
        let project = context.project()?;
        let profiles = project.profiles_on(project.current_branch()?.as_ref())?;
        match context.ui.json {
            true => context.ui.print_json(setup::profiles_json(&profiles), None),
            false => context.ui.print(&setup::profiles(&profiles)),
        }
    }
}
