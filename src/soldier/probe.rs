//! What can be known of a harness before a turn: that it is there, and that it would accept the
//! model and the effort.

use super::{acp, driver_of, query::ask};
use crate::{
    process::Environment,
    refusal::{Code, Refusal},
    task::{Harness, Protocol, Soldier, Text},
    text::{commands, headline},
};

/// None if it is not an agent, or not installed.
pub fn version(environment: &Environment, harness: &Harness) -> Option<String> {
    if !harness.has_own_program() {
        return None;
    }
    let answer = ask(environment, harness.name(), &["--version"])?;
    Some(headline(&answer, 60))
}

/// What the harness itself says of its login, where it can say. No token is read.
pub fn is_logged_in(environment: &Environment, harness: &Harness) -> Option<bool> {
    if let Protocol::Acp(launch) = harness.protocol()? {
        return acp::is_logged_in(environment, harness.name(), launch?);
    }
    let agent = harness.agent()?;
    let answer = ask(environment, harness.name(), agent.login_query);
    agent.is_logged_in(answer.as_deref())
}

/// True only where that is certain: it has no login, and no other way to a model.
pub fn cannot_reach_a_model(environment: &Environment, harness: &Harness) -> bool {
    !driver_of(harness).may_need_no_login(environment)
        && is_logged_in(environment, harness) == Some(false)
}

pub fn require_installed(environment: &Environment, soldier: &Soldier) -> Result<(), Refusal> {
    let harness = &soldier.harness;
    if *harness == Harness::ACP
        && let Some(Text::Inline(script)) = &soldier.run
    {
        return require_program_of(environment, script);
    }
    if !harness.has_own_program() || environment.is_installed(harness.name()) {
        return Ok(());
    }
    let refusal = Code::NotInstalled.because(format!("{harness} is not installed"));
    let agents: Vec<String> = Harness::agents().map(|agent| agent.to_string()).collect();
    let installed: Vec<&str> = agents
        .iter()
        .map(String::as_str)
        .filter(|name| environment.is_installed(name))
        .collect();
    let Some(first) = installed.first() else {
        return Err(refusal
            .evidence([format!("none of {} is on PATH", in_words(&agents))])
            .hint("install one, or make any command the soldier with --run CMD"));
    };
    Err(refusal
        .evidence([format!("installed: {}", installed.join(", "))])
        .hint(format!("add --harness {first}")))
}

/// Only a single command that names its program plainly can be judged without running it.
fn require_program_of(environment: &Environment, script: &str) -> Result<(), Refusal> {
    let [command] = &commands(script)[..] else {
        return Ok(());
    };
    let program = &command.program;
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    let is_named_first = script.split_whitespace().next() == Some(program) && program != "exec";
    if is_named_first && program.chars().all(is_plain) && !environment.is_installed(program) {
        return Err(Code::NotInstalled.because(format!("{program} is not installed")));
    }
    Ok(())
}

/// As in "a, b and c".
fn in_words(names: &[String]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// Refuses a command, a model or an effort that does not suit the harness.
pub fn validate(environment: &Environment, soldier: &Soldier) -> Result<(), Refusal> {
    check_command(soldier)?;
    if let Some(model) = &soldier.model {
        check_model(environment, &soldier.harness, model)?;
    }
    if let Some(effort) = &soldier.effort {
        check_effort(environment, soldier, effort)?;
    }
    Ok(())
}

fn check_command(soldier: &Soldier) -> Result<(), Refusal> {
    let harness = &soldier.harness;
    if harness.takes_a_command() && soldier.run.is_none() {
        let flag = if *harness == Harness::ACP {
            "--acp"
        } else {
            "--run"
        };
        let refusal = Code::Usage.because(format!("the {harness} harness needs a command"));
        return Err(refusal.hint(format!("add {flag} CMD")));
    }
    if !harness.takes_a_command() && soldier.run.is_some() {
        let message =
            format!("--run is the shell harness and --acp the acp harness, not {harness}");
        return Err(Code::Usage.because(message));
    }
    Ok(())
}

fn check_model(environment: &Environment, harness: &Harness, model: &str) -> Result<(), Refusal> {
    // The name becomes an argument, so it must not pass for a flag.
    let is_name = !model.is_empty()
        && !model.starts_with('-')
        && model.bytes().all(|byte| byte.is_ascii_graphic());
    if !is_name {
        return Err(Code::Usage.because(format!("`{model}` is not the name of a model")));
    }
    let agent = harness.agent().ok_or_else(|| has_no_models(harness))?;
    if agent.needs_provider() && !has_provider(model) {
        let message = format!("{harness} names a model as provider/model, not `{model}`");
        return Err(Code::Usage.because(message));
    }
    if let Some(aliases) = agent.model_aliases()
        && let Some(alias) = driver_of(harness).alias_in(environment, model)
    {
        return require_one_of(harness, "model", alias, aliases);
    }
    Ok(())
}

fn has_provider(model: &str) -> bool {
    model
        .split_once('/')
        .is_some_and(|(provider, name)| !provider.is_empty() && !name.is_empty())
}

fn check_effort(environment: &Environment, soldier: &Soldier, effort: &str) -> Result<(), Refusal> {
    let harness = &soldier.harness;
    let agent = harness.agent().ok_or_else(|| has_no_models(harness))?;
    if harness.speaks_acp() {
        // It is held against the agent's own list, before the model is called.
        return Ok(());
    }
    if let Some(model) = &soldier.model
        && let Some(efforts) = driver_of(harness).efforts_of(environment, model)
    {
        let efforts: Vec<&str> = efforts.iter().map(String::as_str).collect();
        return require_one_of(harness, "effort", effort, &efforts);
    }
    require_one_of(harness, "effort", effort, agent.efforts)
}

fn has_no_models(harness: &Harness) -> Refusal {
    Code::Usage.because(format!("the {harness} harness has no model or effort"))
}

fn require_one_of(
    harness: &Harness,
    what: &str,
    given: &str,
    known: &[&str],
) -> Result<(), Refusal> {
    if known.contains(&given) {
        return Ok(());
    }
    Err(Code::Usage
        .because(format!("{harness} has no {what} `{given}`"))
        .evidence([format!("it has: {}", known.join(", "))])
        .suggest(given, known.iter().copied()))
}
