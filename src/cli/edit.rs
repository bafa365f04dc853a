use anyhow::Result;

use super::{arguments::OneTask, context::Context};
use crate::{config::edit::Changes, view::editor::Draft};

/// Change what was asked of an open task
///
/// With no flag, it opens the task in git's editor. A list replaces the task's, and an empty value empties it. A soldier
/// that is at work gets another turn to hear of the change. Checks and reviews that the change outdates are dropped.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx edit 3f2a
  git vx edit 3f2a --prompt \"Use the v2 API\" --priority 1
  git vx edit 3f2a --after \"\"")]
pub struct Edit {
    #[command(flatten)]
    task: OneTask,
    /// A short name, also for commits and pull requests
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// What the soldier is to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// What must be true when it is done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    criteria: Option<String>,
    /// The files that it may change; repeat for more
    #[arg(long, value_name = "GLOB")]
    scope: Option<Vec<String>>,
    /// A command that must pass before it lands, besides the repository's checks; repeat for more
    #[arg(long, value_name = "CMD")]
    check: Option<Vec<String>>,
    /// The branch to land on
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Start only once that mission has landed, or that scout is done; repeat for more
    #[arg(long, value_name = "ID")]
    after: Option<Vec<String>>,
    /// A task with a higher number starts first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
}

impl Edit {
    pub fn run(self, context: &Context) -> Result<()> {
        let name = self.task.name(context)?;
        let commander = context.commander()?;
        let changes = Changes {
            title: self.title,
            base: self.base,
            priority: self.priority,
            after: self.after,
            scope: self.scope,
            checks: self.check,
            criteria: self.criteria,
            prompt: self.prompt,
        };
        if changes != Changes::default() {
            return context.print_changed(commander.edit(&name, &changes)?);
        }

        let (id, form) = commander.edit_form(&name)?;
        let (path, start) = (commander.draft_file(id, "txt"), form.to_form()?);
        let draft = Draft::write(commander, context.environment, path, &start)?;
        let read = |text| Changes::from_form(&draft.path.to_string_lossy(), text);
        let changes = read(&draft.text).map_err(|refusal| draft.kept(refusal))?;
        let mut answer = commander.edit(&id.to_string(), &changes.without(&read(&start)?))?;
        draft.settle(&mut answer.refusal);
        context.print_changed(answer)
    }
}
