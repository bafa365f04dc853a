use anyhow::Result;

use super::Context;
use crate::view;

/// List the profiles: named choices of harness, model and effort
///
/// A harness is the program behind a soldier. Profiles come from .vexillum/models.json, over the one in $VEXILLUM_HOME,
/// over the built-in ones. It also lists which harnesses are installed, and the record of each profile and harness in
/// this repository: tasks landed, tasks that were red at the first try, races won, and cost.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx models
  git vx dispatch --profile mechanical \"Rename Foo to Bar\"")]
pub struct Models {}

impl Models {
    pub fn run(self, context: &Context) -> Result<()> {
        context.print(&context.commander()?.models()?, view::models::models)
    }
}
