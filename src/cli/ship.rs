use anyhow::Result;

use super::{
    arguments::{Examination, OneTask, filled},
    context::Context,
};
use crate::{api::ShipOptions, process, task::Branch, view::results};

const LARGEST_BODY_FILE: u64 = 1 << 20;

/// Push a done mission and open its pull request, once it has passed the tribunal
///
/// The tribunal is the gates and checks against the remote's base, then a review by a fresh, read-only agent. Nothing is
/// pushed unless all of it passes. Shipping again updates the same pull request, and never forces.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx ship 3f2a --fix
  git vx ship --all --watch
  git vx ship 3f2a --draft --no-review --reason \"a one-line revert\"")]
pub struct Ship {
    #[command(flatten)]
    task: OneTask,
    /// Every mission that was made on this clone, and is ready
    #[arg(long, conflicts_with_all = ["id", "title", "body_file", "branch"])]
    all: bool,
    /// Follow the pull request, send what comes up to the soldier, and return once it needs a person
    #[arg(long, conflicts_with = "dry_run")]
    watch: bool,
    /// Send what the tribunal finds back to the soldier, and try again
    #[arg(long, conflicts_with = "dry_run")]
    fix: bool,
    /// How often --fix may send it back
    #[arg(long, value_name = "N", default_value_t = 2, requires = "fix")]
    rounds: u32,
    /// Go without the review. The pull request will say so
    #[arg(long, requires = "reason")]
    no_review: bool,
    /// The pull request's title [default: the task's --title, the reviewer's, or the first commit's]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = filled)]
    title: Option<String>,
    /// Read the pull request's description from a file; `-` is stdin
    #[arg(long, value_name = "F")]
    body_file: Option<std::path::PathBuf>,
    /// The name to push it under [default: the one given at dispatch, or vexillum/<id>]
    #[arg(long, value_name = "NAME")]
    branch: Option<Branch>,
    /// Open it as a draft
    #[arg(long)]
    draft: bool,
    /// Run the tribunal and show the pull request, but push nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    examination: Examination,
}

impl Ship {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut options = ShipOptions {
            adjustments: self.examination.adjustments(),
            title: self.title,
            branch: self.branch,
            draft: self.draft,
            dry_run: self.dry_run,
            watch: self.watch,
            ..ShipOptions::default()
        };
        if let Some(file) = &self.body_file {
            options.description = Some(process::read_argument(file, LARGEST_BODY_FILE)?);
        }
        if self.no_review {
            options.no_review = options.adjustments.reason.clone();
        }
        if self.fix {
            options.fix_rounds = self.rounds;
        }
        if self.all {
            let answer = context.commander()?.ship_all(&options)?;
            let mut page = context.lines(&answer.value.tasks, answer.refusal.as_ref());
            for view in &answer.value.tasks.tasks {
                results::add_address(&mut page, view);
            }
            for proposal in &answer.value.proposals {
                results::add_proposal(&mut page, proposal);
            }
            return context.print_answer(answer, |_| page);
        }
        let answer = context
            .commander()?
            .ship(&self.task.name(context)?, &options)?;
        context.print_unless_refused(answer, |shipped| {
            results::shipped(shipped, context.ui.width())
        })
    }
}
