use std::ffi::OsString;

use anyhow::Result;
use clap_complete::engine::{ArgValueCandidates, CompletionCandidate};
use serde_json::json;

use super::{context::Context, whole_command};
use crate::{
    process::Environment,
    text::{headline, words},
    view::{Format, Ui},
};

/// Print a script that completes verbs, flags and task ids after `git vx`
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  source <(git vx completions bash)
  git vx completions zsh > \"${fpath[1]}/_git-vx\"
  git vx completions fish > ~/.config/fish/conf.d/git-vx.fish")]
pub struct Completions {
    /// The shell that will read it
    shell: Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result<()> {
        let script = match self.shell {
            Shell::Bash => include_str!("completions/git-vx.bash"),
            Shell::Zsh => include_str!("completions/git-vx.zsh"),
            Shell::Fish => include_str!("completions/git-vx.fish"),
        };
        match context.ui.format {
            Format::Json => context.ui.print_json(&json!({"script": script}), None),
            Format::Text => context.ui.print_raw(script.as_bytes()),
        }
    }
}

words!(Shell { Bash = "bash", Zsh = "zsh", Fish = "fish" });

/// What the last of `words` could become, one to a line, each with a tab and its help.
pub fn complete(mut words: Vec<OsString>, environment: &Environment) -> Result<String> {
    words.insert(0, "git-vx".into());
    let last = words.len() - 1;
    let mut command = with_task_ids(whole_command(), environment);
    let folder = std::env::current_dir().ok();
    let mut lines = String::new();
    for candidate in clap_complete::engine::complete(&mut command, words, last, folder.as_deref())?
    {
        if !candidate.is_hide_set() {
            let help = candidate
                .get_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            lines += &format!(
                "{}\t{}\n",
                candidate.get_value().display(),
                headline(&help, 80)
            );
        }
    }
    Ok(lines)
}

/// Has every argument that is named ID, in every verb, complete to the open tasks.
fn with_task_ids(command: clap::Command, environment: &Environment) -> clap::Command {
    let with_candidates = |argument: clap::Arg| {
        if argument
            .get_value_names()
            .is_none_or(|names| names != ["ID"])
        {
            return argument;
        }
        let environment = environment.clone();
        // Outside a repository there is simply nothing to offer.
        argument.add(ArgValueCandidates::new(move || {
            open_tasks(&environment).unwrap_or_default()
        }))
    };
    command
        .mut_args(with_candidates)
        .mut_subcommands(|verb| with_task_ids(verb, environment))
}

fn open_tasks(environment: &Environment) -> Result<Vec<CompletionCandidate>> {
    let ui = Ui::new(Format::Text, environment);
    let mut candidates = Vec::new();
    for (id, title) in Context::new(&ui, environment)
        .commander_as_it_is()?
        .open_titles()?
    {
        let help = headline(&title, 60);
        candidates.push(CompletionCandidate::new(id.to_string()).help(Some(help.into())));
    }
    Ok(candidates)
}
