use anyhow::Result;

use super::{arguments::filled, context::Context};
use crate::{task::event::Question, view::Page};

/// In a camp: ask the commander a question
///
/// The task is blocked once the turn ends, until `git vx decide` answers.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx ask \"Keep the old flag?\" --option Yes --option No")]
pub struct Ask {
    /// What you need to know
    #[arg(value_parser = filled)]
    question: String,
    /// A possible answer; repeat for more
    #[arg(long = "option", value_name = "TEXT", value_parser = filled)]
    options: Vec<String>,
}

impl Ask {
    pub fn run(self, context: &Context) -> Result<()> {
        let task = context.commander()?.ask(Question {
            question: self.question.trim().to_owned(),
            options: self.options.iter().map(|it| it.trim().to_owned()).collect(),
        })?;
        context.print(&task, |_| {
            Page::of("Asked. End your turn now; the answer will start the next.")
        })
    }
}
