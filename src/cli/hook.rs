use std::io::IsTerminal;

use anyhow::Result;
use serde_json::{Value, json};

use super::context::Context;
use crate::{
    api::{self, Commander, Progress},
    process::OrTrace,
    view::{Page, inbox},
};

/// Act for a hook. Git's hooks and the agents' Stop hook call this
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  git vx hook post-merge")]
pub struct Hook {
    /// The hook that is calling
    name: api::Hook,
    /// What git gave that hook. It is accepted and ignored
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Hook {
    pub fn run(self, context: &Context) -> Result<()> {
        // Whatever is wrong with git vx or this repository must not stop a commit, or an agent.
        let commander = match context.commander_as_it_is() {
            Ok(commander) => commander,
            Err(error) => {
                if self.name == api::Hook::PreCommit {
                    context.ui.narrator.warn(&api::gates_did_not_run(&error));
                }
                return Ok(());
            }
        };
        if self.name == api::Hook::Stop {
            return answer_stop_hook(context, commander);
        }
        commander.git_hook(self.name)?;
        context.print(&json!({}), |_| Page::default())
    }
}

/// An agent that is about to stop goes on if its hook answers "block", and is told the reason.
fn answer_stop_hook(context: &Context, commander: &Commander) -> Result<()> {
    let news = commander
        .news_for_stop_hook(calling_session().as_deref())
        .or_trace("wait for news")
        .unwrap_or_default();
    if news.is_empty() {
        return Ok(());
    }
    let reply = json!({"decision": "block", "reason": inbox::news_for_agent(&news)});
    context.ui.stream(|output| output.json(&reply))
}

/// An agent describes its conversation on stdin.
fn calling_session() -> Option<String> {
    let stdin = std::io::stdin();
    if stdin.is_terminal() {
        return None;
    }
    let mut values = serde_json::Deserializer::from_reader(stdin.lock()).into_iter::<Value>();
    Some(values.next()?.ok()?["session_id"].as_str()?.to_owned())
}
