//! Arguments that several verbs share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::context::Context;
use crate::{
    api::{Adjustments, Which, Whose},
    config::{Choice, Request},
    process,
    refusal::Code,
    task::{Branch, Kind, Limit, Pane, SandboxLevel, Step, event::Gate},
    text::PROMPT_LIMIT,
};

pub const ID: &str = "The task: 4 or more digits of its id, its agent name or its branch";
pub const ID_OR_HERE: &str = "The task: 4 or more digits of its id, its agent name or its branch [default: the one whose camp you are in]";

/// The one task that a verb is about.
#[derive(Args)]
pub struct OneTask {
    #[arg(value_name = "ID", help = ID_OR_HERE)]
    id: Option<String>,
}

impl OneTask {
    pub fn named(id: Option<String>) -> Self {
        Self { id }
    }

    pub fn name(&self, context: &Context) -> Result<String> {
        match &self.id {
            Some(name) => Ok(name.clone()),
            None => context.task_here(),
        }
    }
}

/// The tasks that are named, or with none the one whose camp this is.
pub fn named_or_here(context: &Context, ids: &[String]) -> Result<Vec<String>> {
    if ids.is_empty() {
        return Ok(vec![context.task_here()?]);
    }
    Ok(ids.to_vec())
}

/// For a verb that takes a task and then a text. Of a single argument it is the task that is left out.
pub fn task_and_text(
    context: &Context,
    first: Option<String>,
    second: Option<String>,
) -> Result<(String, String)> {
    match (first, second) {
        (Some(name), Some(text)) => Ok((name, text)),
        // One that names a task has most likely lost its text.
        (Some(text), None)
            if context.task_here().is_ok() && context.commander()?.show(&text).is_err() =>
        {
            Ok((context.task_here()?, text))
        }
        _ => Err(Code::Usage
            .because("it needs a task and then a text")
            .hint(Step::Help)
            .into()),
    }
}

/// The tasks that are named, or with none all that are due.
pub fn named_or_due(ids: &[String]) -> Which<'_> {
    if ids.is_empty() {
        Which::AllDue
    } else {
        Which::Named(ids)
    }
}

#[derive(Args, Default)]
pub struct Mine {
    /// Only your own tasks, and none that a sync has brought from other people
    #[arg(long)]
    mine: bool,
}

impl Mine {
    pub fn whose(&self) -> Whose {
        if self.mine {
            Whose::Mine
        } else {
            Whose::Everyones
        }
    }
}

pub fn filled(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        Err("it is empty")
    } else {
        Ok(text.to_owned())
    }
}

fn issue_number(text: &str) -> Result<u64, &'static str> {
    text.trim_start_matches('#')
        .parse()
        .map_err(|_| "it is not the number of an issue")
}

/// A prompt that is given either as an argument or in a file.
pub fn text_or_file(text: Option<String>, file: Option<&Path>) -> Result<String> {
    match file {
        Some(file) => process::read_argument(file, PROMPT_LIMIT),
        None => Ok(text.unwrap_or_default()),
    }
}

/// What a task is to do, and within which bounds.
#[derive(Args)]
pub struct Work {
    /// What the soldier is to do
    #[arg(group = "what")]
    prompt: Option<String>,
    /// Read the prompt from a file; `-` is stdin
    #[arg(long, value_name = "F", group = "what")]
    file: Option<PathBuf>,
    /// A short name, also for commits and pull requests [default: the prompt's first line, kept out of both]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// What must be true when it is done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    criteria: Option<String>,
    /// The files that it may change; repeat for more [default: all]
    #[arg(long, value_name = "GLOB")]
    scope: Vec<String>,
    /// A command that must pass before it lands, besides the repository's checks; repeat for more
    #[arg(long, value_name = "CMD")]
    check: Vec<String>,
    /// End a turn, one run of the soldier, after this long [default: soldiers.turn_timeout]
    #[arg(long, value_name = "TIME")]
    turn_timeout: Option<Limit>,
    /// End a turn once it has used this many tokens
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
}

impl Work {
    pub fn request(self) -> Result<Request> {
        Ok(Request {
            prompt: text_or_file(self.prompt, self.file.as_deref())?,
            title: self.title,
            criteria: self.criteria,
            scope: self.scope,
            checks: self.check,
            turn_timeout: self.turn_timeout,
            max_tokens: self.max_tokens,
            ..Request::default()
        })
    }
}

/// All that `dispatch` and `add` can say of a task.
#[derive(Args)]
pub struct NewTask {
    #[command(flatten)]
    work: Work,
    /// Take the prompt from that issue of the forge; its pull request closes the issue
    #[arg(long, value_name = "N", group = "what", value_parser = issue_number)]
    issue: Option<u64>,
    /// What it delivers [default: mission]
    #[arg(long)]
    kind: Option<Kind>,
    /// The branch to start from and land on [default: the one checked out here]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Start from that task's work as soon as it is done, and land after it
    #[arg(long, value_name = "ID", conflicts_with_all = ["base", "from", "wip"])]
    on: Option<String>,
    /// Begin with that branch's commits, which land with it; the branch is left as it is
    #[arg(long, value_name = "BRANCH")]
    from: Option<String>,
    /// Begin with a copy of your checkout's uncommitted changes, as one commit
    #[arg(long)]
    wip: bool,
    /// The name under which `ship` pushes it [default: vexillum/<id>]
    #[arg(long, value_name = "NAME")]
    branch: Option<Branch>,
    /// Start only once that mission has landed, or that scout is done; repeat for more
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// A task with a higher number starts first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// Run the gates and checks when it has proof, and send failures back to it
    #[arg(long)]
    verify: bool,
    /// Like --verify, and land it when it is green
    #[arg(long)]
    land: bool,
    /// Ship it when it has proof, and follow its pull request; with --land, also merge that
    #[arg(long)]
    ship: bool,
    /// Like --verify, and a fresh, read-only agent must pass it too before it counts as verified or lands
    #[arg(long)]
    review: bool,
    /// Accept in advance whatever this gate finds in its work; repeat for more
    #[arg(long, value_name = "GATE", requires = "reason")]
    allow: Vec<Gate>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = filled, requires = "allow")]
    reason: Option<String>,
    /// How far its soldier, setup and checks are confined [default: sandbox.level]
    #[arg(long, value_name = "LEVEL")]
    sandbox: Option<SandboxLevel>,
    /// Show its transcript live in a pane
    #[arg(long)]
    pane: Option<Pane>,
    /// Leave it for a worker (see `git vx work`)
    #[arg(long)]
    remote: bool,
    /// One task for each of these profiles or harnesses; each is judged by the others' tests, and one can land
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with_all = ["profile", "harness", "model", "effort", "run", "acp"])]
    race: Vec<String>,
    #[command(flatten)]
    choice: Choice,
}

impl NewTask {
    pub fn request(self) -> Result<Request> {
        Ok(Request {
            kind: self.kind,
            issue: self.issue,
            base: self.base,
            on: self.on,
            from: self.from,
            wip: self.wip,
            branch: self.branch,
            after: self.after,
            verify: self.verify,
            land: self.land,
            ship: self.ship,
            priority: self.priority.unwrap_or_default(),
            review: self.review,
            allow: self.allow,
            reason: self.reason,
            pane: self.pane,
            sandbox: self.sandbox,
            remote: self.remote,
            choice: self.choice,
            race: self.race,
            ..self.work.request()?
        })
    }
}

#[derive(Args)]
pub struct Examination {
    /// One more command that must pass; repeat for more
    #[arg(long, value_name = "CMD", value_parser = filled)]
    check: Vec<String>,
    /// Run the checks again, even if they have passed on the same files
    #[arg(long)]
    recheck: bool,
    /// Accept what this gate finds in the work as it now is; repeat for more
    #[arg(long, value_name = "GATE", requires = "reason")]
    allow: Vec<Gate>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = filled)]
    reason: Option<String>,
}

impl Examination {
    pub fn adjustments(self) -> Adjustments {
        Adjustments {
            allow: self.allow,
            reason: self.reason,
            checks: self.check,
            recheck: self.recheck,
            ..Adjustments::default()
        }
    }
}
