//! A file for each verb: its arguments and help, a request to the `Commander`, and how its answer is printed.

mod arguments;
mod context;
mod help;
mod internal;
mod manual;

use std::{ffi::OsString, process::ExitCode};

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use context::Context;

use crate::{
    process::Environment,
    refusal::{Code, Refusal},
    task::Step,
    view::{Format, Ui},
};

/// Run coding agents side by side, and land only what git proves
///
/// Each task gets a camp, a git worktree and branch of its own, and a soldier, the agent or script that works there.
/// A mission changes code; a scout investigates and writes a report. You are the commander: a task is done when git
/// shows the work, and it lands when the checks pass on the exact tree that lands. All state is in the ledger, the git
/// notes under refs/vexillum/.
///
/// With no verb, shows what needs you.
#[derive(Parser)]
#[command(
    name = "git-vx",
    bin_name = "git vx",
    version,
    max_term_width = 100,
    subcommand_value_name = "VERB",
    subcommand_help_heading = "Verbs"
)]
#[command(after_long_help = "\
Exit codes:
  0    success
  1    refused or failed
  2    usage
  3    the work is not good: a gate, check, review or conflict, or a task that ended badly
  4    a task waited for is blocked on a question
  124  the wait ran out

Examples:
  git vx dispatch --wait \"Fix the token refresh\"
  git vx land fix-the-token-refresh")]
struct Cli {
    /// Print the answer as one JSON object
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    #[command(subcommand)]
    verb: Option<Verb>,
}

/// Declares the verbs. Each is the type of that name in the module of that name.
///
/// The parser learns a verb's arguments and help only once that verb is typed, so any other name for
/// a verb stands here. `whole_command` has all of them.
macro_rules! verbs {
    ($($(#[$setting:meta])* $module:ident::$verb:ident),* $(,)?) => {
        #[derive(Subcommand)]
        #[command(defer = true)]
        enum Verb {
            $($(#[$setting])* $verb($module::$verb),)*
            #[command(flatten)]
            Internal(internal::Internal),
        }

        impl Verb {
            fn run(self, context: &Context) -> Result<()> {
                match self {
                    $(Self::$verb(verb) => verb.run(context),)*
                    Self::Internal(verb) => verb.run(context),
                }
            }
        }

        /// With every verb's arguments and help.
        fn whole_command() -> clap::Command {
            Cli::command()$(.mut_subcommand(stringify!($module), |verb| {
                $module::$verb::augment_args(verb.defer(std::convert::identity))
            }))*
        }

        /// The file name and the text of each verb's manual page.
        const VERB_PAGES: &[(&str, &str)] = &[$((
            concat!("git-vx-", stringify!($module), ".1"),
            include_str!(concat!("../../man/git-vx-", stringify!($module), ".1")),
        )),*];
    };
}

mod add;
mod ask;
mod attach;
mod board;
mod completions;
mod decide;
mod diff;
mod dispatch;
mod doctor;
mod edit;
mod exec;
mod finish;
mod hook;
mod init;
mod land;
mod lane;
mod log;
mod mcp;
mod models;
mod path;
mod pause;
mod prompt;
mod prune;
mod redispatch;
mod report;
mod resume;
mod revert;
mod review;
mod ship;
mod show;
mod start;
mod status;
mod stop;
mod strike;
mod sync;
mod verify;
mod wait;
mod work;

verbs! {
    dispatch::Dispatch, add::Add, start::Start,
    #[command(aliases = ["list", "ls"])] status::Status, show::Show, log::Log,
    diff::Diff, report::Report, path::Path, wait::Wait, board::Board, decide::Decide,
    prompt::Prompt, resume::Resume, redispatch::Redispatch, attach::Attach, stop::Stop, finish::Finish,
    edit::Edit, exec::Exec, review::Review, revert::Revert,
    ask::Ask, pause::Pause, verify::Verify, land::Land, ship::Ship, strike::Strike,
    lane::Lane, sync::Sync, work::Work, init::Init, doctor::Doctor, prune::Prune,
    models::Models, completions::Completions, hook::Hook, mcp::Mcp,
}

/// Parses the command line, runs its verb, and reports how that went.
pub fn run(words: Vec<OsString>, environment: &Environment) -> ExitCode {
    let cli = match parse(&words) {
        Ok(cli) => cli,
        Err(error) => exit_without_verb(error, &words, environment),
    };
    let format = if cli.json { Format::Json } else { Format::Text };
    let ui = Ui::new(format, environment);
    let verb = cli
        .verb
        .unwrap_or_else(|| Verb::Status(status::Status::default()));
    // What a runner or a hook prints may never be read.
    let is_watched = !matches!(verb, Verb::Internal(_) | Verb::Hook(_));
    let context = Context::new(&ui, environment);
    let result = verb.run(&context);
    if is_watched {
        context.tell_of_recovery();
    }
    if result.is_ok() {
        ui.narrator.clear();
        return ExitCode::from(context.exit_code.get());
    }
    report_outcome(&ui, result)
}

/// A prompt such as `- fix the list` begins like an option, but no option has a space in its name.
/// Where the parser takes it for one, it is given again behind a newline, which verbs leave out.
fn parse(words: &[OsString]) -> Result<Cli, clap::Error> {
    let error = match Cli::try_parse_from(words) {
        Ok(cli) => return Ok(cli),
        Err(error) => error,
    };
    let mut guarded = Vec::new();
    for word in words {
        let text = word.to_str().unwrap_or_default();
        let name = text.split('=').next().unwrap_or_default();
        if name.starts_with('-') && name.contains(char::is_whitespace) {
            guarded.push(format!("\n{text}").into());
        } else {
            guarded.push(word.clone());
        }
    }
    Cli::try_parse_from(guarded).map_err(|_| error)
}

pub fn report_outcome(ui: &Ui, result: Result<()>) -> ExitCode {
    ui.narrator.clear();
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    let refusal = Refusal::of(&error);
    ui.report(&refusal);
    ExitCode::from(refusal.code.exit_code())
}

/// Prints the help, the version or the mistake. A script that asked for JSON gets the mistake as that
/// too.
fn exit_without_verb(mut error: clap::Error, words: &[OsString], environment: &Environment) -> ! {
    // Only now is the help worth laying out.
    if !error.use_stderr()
        && let Err(help) = help::grouped(whole_command()).try_get_matches_from(words)
    {
        error = help;
    }
    help::suggest_verb(&mut error);
    let mut options = words.iter().take_while(|word| *word != "--");
    if error.use_stderr() && options.any(|word| word == "--json") {
        // The first paragraph says what is wrong, and the rest is usage.
        let text = error.to_string();
        let paragraph = text.split("\n\n").next().unwrap_or_default();
        let fact: Vec<&str> = paragraph
            .trim_start_matches("error: ")
            .split_whitespace()
            .collect();
        let refusal = Code::Usage.because(fact.join(" ")).hint(Step::Help);
        Ui::new(Format::Json, environment).report_to_script(&refusal);
    }
    error.exit()
}
