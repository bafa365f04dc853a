use anyhow::Result;

use super::{arguments::OneTask, context::Context};
use crate::view::{editor::Draft, review::Form};

/// Comment on a mission's change, line by line, in git's editor
///
/// The lines that you add to the diff become its soldier's next prompt, each with its file and line. A later review shows
/// only what has changed since this one.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx review 3f2a")]
pub struct Review {
    #[command(flatten)]
    task: OneTask,
}

impl Review {
    pub fn run(self, context: &Context) -> Result<()> {
        let commander = context.commander()?;
        let shown = commander.to_review(&self.task.name(context)?)?;
        let (task, diff) = (&shown.task.task, &shown.more.diff);
        let form = Form::of(task, diff);
        let path = commander.draft_file(task.id, "diff");
        let draft = Draft::write(commander, context.environment, path, &form.text)?;
        let mut answer = commander.review(
            &task.id.to_string(),
            diff.to,
            &form.comments_in(&draft.text),
        )?;
        draft.settle(&mut answer.refusal);
        context.print_changed(answer)
    }
}
