use anyhow::Result;

use super::{
    arguments::{Examination, ID_OR_HERE, named_or_here},
    context::Context,
};
use crate::{
    api::{LandOptions, Which},
    config::Strategy,
    view::results,
};

/// Merge done missions into their base, once the gates and checks pass on the result
///
/// The result is built and checked away from your checkout, and the base moves only if it has not moved meanwhile. Your
/// uncommitted work is kept; an overlap is refused. Each camp is then struck: it goes back to the pool. Several tasks are
/// checked together and halved on failure, so the good ones land. On a shipped task, merges its pull request.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx land 3f2a
  git vx land --mine --strategy squash
  git vx land 3f2a --strategy squash -m 'fix: allow for clock skew'
  git vx land 3f2a --commit 9c1e77a")]
pub struct Land {
    #[arg(value_name = "ID", help = ID_OR_HERE)]
    ids: Vec<String>,
    /// Every mission of yours that is done, oldest first
    #[arg(long, conflicts_with_all = ["ids", "commits", "allow", "message", "no_review"])]
    mine: bool,
    /// Every mission that is done, also other people's
    #[arg(long, conflicts_with_all = ["ids", "commits", "allow"])]
    all: bool,
    /// How the commits join the base [default: land.strategy, or merge]
    #[arg(long)]
    strategy: Option<Strategy>,
    /// The message of the merge commit or the squash. Each further -m is a paragraph
    #[arg(
        short = 'm',
        value_name = "TEXT",
        allow_hyphen_values = true,
        conflicts_with = "all"
    )]
    message: Vec<String>,
    /// Land only these commits, from a task in any state but running
    #[arg(long = "commit", value_name = "SHA", num_args = 1..)]
    commits: Vec<String>,
    /// Build the result and run the gates, but run no check and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Merge a pull request on which the forge reports no checks
    #[arg(long)]
    without_ci: bool,
    /// Go without the review that it was dispatched with. The receipt will say so
    #[arg(long, requires = "reason", conflicts_with = "all")]
    no_review: bool,
    #[command(flatten)]
    examination: Examination,
}

impl Land {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut options = LandOptions {
            takes_all: self.all || self.mine,
            strategy: self.strategy,
            commits: self.commits,
            message: None,
            dry_run: self.dry_run,
            adjustments: self.examination.adjustments(),
            without_ci: self.without_ci,
            no_review: None,
        };
        if !self.message.is_empty() {
            let paragraphs = self.message.join("\n\n").replace("\r\n", "\n");
            options.message = Some(paragraphs.trim().to_owned());
        }
        if self.no_review {
            options.no_review = options.adjustments.reason.clone();
        }
        let names;
        let which = if self.mine {
            Which::MineDue
        } else if self.all {
            Which::AllDue
        } else {
            names = named_or_here(context, &self.ids)?;
            Which::Named(&names)
        };
        let answer = context.commander()?.land(which, &options)?;
        let mut page = context.lines(&answer.value.tasks, answer.refusal.as_ref());
        results::add_rehearsals(&mut page, &answer.value.would_land);
        context.print_answer(answer, |_| page)
    }
}
