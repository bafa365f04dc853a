use std::path::PathBuf;

use anyhow::Result;

use super::{
    arguments::{Examination, Work, filled},
    context::Context,
};
use crate::{
    api::{BoardCard, LaneMetadata, LaneOptions, LaneRan},
    process,
    task::{LaneMode, Limit},
    text::PROMPT_LIMIT,
    view,
};

/// A card comes with its comments and history, so it may be much longer than the prompt in it.
const LARGEST_CARD: u64 = 8 * PROMPT_LIMIT;
const LANE: &str = "Our task id, or the board's id for its latest lane";

/// Use Codex for a card on a task board, with the board keeping ownership
///
/// A lane is a Codex mission on a codex/<card>/<time> branch. Codex is only an input: its commits are untrusted, its
/// tests count for nothing, and nothing is accepted by itself. Every verb but `run` prints just the lane's record, ready
/// for `hermes kanban complete --metadata`.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  hermes kanban show t_42 --json | git vx lane run --card - --check \"make test\"
  git vx lane accept t_42
  git vx lane skip --task t_42 --reason \"a one-line edit\"")]
pub struct Lane {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    Run(Box<Run>),
    /// Land a lane's commits on the caller's branch, through the gates and checks
    Accept {
        #[arg(value_name = "ID", help = LANE)]
        id: String,
        /// Take only these commits, which needs --reason
        #[arg(long = "commit", value_name = "SHA", num_args = 1..)]
        commits: Vec<String>,
        #[command(flatten)]
        examination: Examination,
    },
    /// Turn a lane's work down. It is salvaged, and saved as a patch
    Reject {
        #[arg(value_name = "ID", help = LANE)]
        id: String,
        /// Why, for the record
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = filled)]
        reason: String,
    },
    /// Record that Codex was not used for a card
    Skip {
        /// Why, for the record
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = filled)]
        reason: String,
        /// The card's id on the board [default: $HERMES_KANBAN_TASK]
        #[arg(long, value_name = "BOARD_ID")]
        task: Option<String>,
    },
    /// Print the record of a lane that has been decided
    Metadata {
        #[arg(value_name = "ID", help = LANE)]
        id: String,
    },
}

/// Run Codex on a card, wait, verify, and print what to review. A repeat returns the lane that is running or has finished
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").required(true)))]
struct Run {
    #[command(flatten)]
    work: Work,
    /// Take the task from the output of `hermes kanban show --json`; `-` is stdin
    #[arg(long, value_name = "F", group = "what")]
    card: Option<PathBuf>,
    /// The card's id on the board [default: the card's, or $HERMES_KANBAN_TASK]
    #[arg(long, value_name = "BOARD_ID")]
    task: Option<String>,
    /// `exec` is one sandboxed run; `goal` goes on over several turns
    #[arg(long, default_value = "exec", value_parser = mode())]
    mode: LaneMode,
    /// Run this while the lane runs, with a note in $VEXILLUM_NOTE [default: hermes kanban heartbeat]
    #[arg(long, value_name = "CMD")]
    heartbeat: Option<String>,
    /// How often the heartbeat runs
    #[arg(long, value_name = "TIME", default_value = "2m")]
    heartbeat_every: Limit,
    /// Keep the camp after the decision
    #[arg(long)]
    keep: bool,
    /// Fetch and prune first
    #[arg(long)]
    fetch: bool,
    /// A named choice of model and effort (see `git vx models`)
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The model, as Codex names it
    #[arg(long)]
    model: Option<String>,
    /// How hard the model thinks
    #[arg(long)]
    effort: Option<String>,
}

fn mode() -> impl clap::builder::TypedValueParser<Value = LaneMode> {
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(["exec", "goal"]).map(|word| {
        if word == "goal" {
            LaneMode::Goal
        } else {
            LaneMode::Exec
        }
    })
}

impl Lane {
    pub fn run(self, context: &Context) -> Result<()> {
        let commander = context.commander()?;
        let metadata = match self.verb {
            Verb::Run(run) => return run.run(context),
            Verb::Accept {
                id,
                commits,
                examination,
            } => commander.accept_lane(&id, &commits, &examination.adjustments())?,
            Verb::Reject { id, reason } => commander.reject_lane(&id, &reason)?,
            Verb::Skip { reason, task } => commander.skip_lane(task.as_deref(), &reason)?,
            Verb::Metadata { id } => commander.lane_metadata(&id)?,
        };
        print_metadata(context, &metadata)
    }
}

/// It goes to the board as it is, so it is JSON with or without `--json`, and has no `schema_version`.
fn print_metadata(context: &Context, metadata: &LaneMetadata) -> Result<()> {
    context.ui.stream(|output| output.json(metadata))
}

impl Run {
    fn run(self, context: &Context) -> Result<()> {
        let commander = context.commander()?;
        let answer = match commander.run_lane(&self.options()?)? {
            LaneRan::Skipped(metadata) => return print_metadata(context, &metadata),
            LaneRan::ToReview(answer) => *answer,
        };
        context.print_answer(answer, |lane| {
            view::lane::review(&lane.task, &lane.more.review_list)
        })
    }

    fn options(self) -> Result<LaneOptions> {
        let mut request = self.work.request()?;
        request.choice.profile = self.profile;
        request.choice.model = self.model;
        request.choice.effort = self.effort;
        let card = match &self.card {
            Some(file) => Some(BoardCard::parse(&process::read_argument(
                file,
                LARGEST_CARD,
            )?)?),
            None => None,
        };
        Ok(LaneOptions {
            request,
            card,
            card_id: self.task,
            mode: self.mode,
            heartbeat: self.heartbeat,
            heartbeat_every: self.heartbeat_every,
            keep: self.keep,
            fetch: self.fetch,
        })
    }
}
