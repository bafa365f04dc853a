use anyhow::Result;

use super::{
    arguments::{NewTask, filled},
    context::Context,
};
use crate::{config::plan, view::results};

/// Create a task, or a plan of many, without starting it
///
/// A plan is a TOML file with one [[task]] for each task. Its keys are `name`, `prompt`, `after` (names in the plan, or
/// ids) and the flags of this verb, and a [defaults] table gives any of them to every task. It is added whole or not at all. Prints each new id.
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").required(true)))]
#[command(after_long_help = "\
Examples:
  git vx add \"Drop the old parser\" --after c09d
  git vx add --plan plan.toml --dry-run
  git vx add --issues good-first-issue --ship
  git vx add --plan plan.toml && git vx start --all")]
pub struct Add {
    /// Add every task of a plan; `-` is stdin
    #[arg(long, value_name = "FILE", group = "what", conflicts_with_all = [
        "title", "criteria", "scope", "check", "turn_timeout", "max_tokens", "kind", "base", "after", "verify", "land",
        "on", "from", "wip", "ship", "priority", "branch", "pane", "remote", "profile", "harness", "model", "effort", "run", "acp", "race",
    ])]
    plan: Option<std::path::PathBuf>,
    /// Add a task for each open issue of the forge with this label that has none yet
    #[arg(long, value_name = "LABEL", group = "what", value_parser = filled, conflicts_with_all = ["title", "branch"])]
    issues: Option<String>,
    /// Check it all and show what would be added, but add nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    task: NewTask,
}

impl Add {
    pub fn run(self, context: &Context) -> Result<()> {
        let commander = context.commander()?;
        let is_one = self.plan.is_none() && self.issues.is_none();
        let requests = match (&self.plan, &self.issues) {
            (Some(file), _) => plan::read(file)?,
            (None, Some(label)) => commander.requests_for_label(label, &self.task.request()?)?,
            (None, None) => vec![self.task.request()?],
        };
        if self.dry_run {
            let rehearsal = commander.rehearse_add(&requests)?;
            return context.print(&rehearsal, |it| results::would_add(it, context.ui.width()));
        }
        let ids = commander.add(&requests)?;
        if !context.ui.is_json() {
            let lines: String = ids.iter().map(|id| format!("{id}\n")).collect();
            return context.ui.print_raw(lines.as_bytes());
        }
        match ids.as_slice() {
            [id] if is_one => context
                .ui
                .print_json(&commander.show(&id.to_string())?, None),
            _ => context.ui.print_json(&commander.views(&ids)?, None),
        }
    }
}
