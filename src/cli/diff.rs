use std::io::IsTerminal;

use anyhow::Result;

use super::{arguments::OneTask, context::Context};
use crate::{
    api::{self, DiffDetail, DiffOptions, DiffStart},
    view::{self, Page, Ui, diff::Marks},
};

/// Show a mission's change against its base
///
/// On a terminal, the words that changed within a line are marked in colour, and control, bidirectional and invisible
/// characters are spelled out, as ^[ or <U+202E>. A pipe gets git's own patch, which `git apply` takes. No attribute or
/// diff setting changes either. What is uncommitted in its camp follows on a terminal, and is only named in a pipe.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx diff 3f2a --stat
  git vx diff 3f2a --since-turn 1
  git vx diff 3f2a -- src/auth")]
pub struct Diff {
    #[command(flatten)]
    task: OneTask,
    /// Only how much each file changed
    #[arg(long)]
    stat: bool,
    /// Mark the changed words in the text too, as [-old-] and {+new+}
    #[arg(long, conflicts_with = "stat")]
    words: bool,
    /// Only what the turns after turn N changed
    #[arg(long, value_name = "N")]
    since_turn: Option<usize>,
    /// Only the names of the files that changed
    #[arg(long, conflicts_with_all = ["stat", "words"])]
    name_only: bool,
    /// Only these files, folders or globs
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
}

impl Diff {
    pub fn run(self, context: &Context) -> Result<()> {
        let commander = context.commander()?;
        let options = DiffOptions {
            start: self
                .since_turn
                .map_or(DiffStart::Base, DiffStart::AfterTurn),
            detail: self.detail(context.ui),
            paths: self.paths.clone(),
            with_uncommitted: true,
        };
        let answer = commander.diff(&self.task.name(context)?, &options)?;
        if context.ui.is_json() {
            return context.ui.print_json(&answer, None);
        }
        let diff = &answer.more.diff;
        // A program gets only what is committed, since only that would land.
        let is_for_a_program = !std::io::stdout().is_terminal();
        if is_for_a_program && let Some(uncommitted) = &diff.uncommitted {
            context.ui.tell(&view::diff::left_out(uncommitted));
        }
        if let Some(patch) = &diff.patch {
            return context.ui.print_raw(patch);
        }
        let mut page = self.page(diff, context.ui);
        if !is_for_a_program && let Some(uncommitted) = &diff.uncommitted {
            view::diff::add_uncommitted(
                &mut page,
                uncommitted,
                self.page(&uncommitted.diff, context.ui),
            );
        }
        context
            .ui
            .stream_paged(commander, |output| output.page(&page))
    }

    fn page(&self, diff: &api::Diff, ui: &Ui) -> Page {
        if self.name_only {
            view::diff::names(diff)
        } else if self.stat {
            view::diff::stat(diff, ui.width())
        } else if self.words {
            view::diff::patch(diff, Marks::Brackets)
        } else {
            view::diff::patch(diff, Marks::Color)
        }
    }

    /// A program gets git's own patch, which `git apply` takes. A person gets the words marked.
    fn detail(&self, ui: &Ui) -> DiffDetail {
        if self.stat || self.name_only {
            DiffDetail::Sizes
        } else if ui.is_json() {
            DiffDetail::UnicodePatch
        } else if self.words || std::io::stdout().is_terminal() {
            DiffDetail::Texts
        } else {
            DiffDetail::Patch
        }
    }
}
