use anyhow::Result;

use super::{
    arguments::{Examination, OneTask},
    context::Context,
};
use crate::{api::VerifyOptions, view};

/// Run the gates and checks on the result of landing, without landing
///
/// The gates read every commit for files out of scope, protected paths, secrets, build output and conflict markers. The
/// checks are your own commands, run in a camp that no soldier has had. A pass is remembered, so `land` does not repeat it.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx verify 3f2a --prove-tests
  git vx verify 3f2a --allow scope --reason \"the rename reaches the docs\"")]
pub struct Verify {
    #[command(flatten)]
    task: OneTask,
    /// Also run the checks on the base with only its test files, to see that they fail without the change
    #[arg(long)]
    prove_tests: bool,
    /// Also have a fresh, read-only agent review it, as `ship` does
    #[arg(long)]
    review: bool,
    #[command(flatten)]
    examination: Examination,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = VerifyOptions {
            adjustments: self.examination.adjustments(),
            prove_tests: self.prove_tests,
            review: self.review,
        };
        let answer = context
            .commander()?
            .verify(&self.task.name(context)?, &options)?;
        context.print_unless_refused(answer, |task| {
            let mut page = context.line(task);
            view::task::add_examinations(&mut page, task);
            page
        })
    }
}
