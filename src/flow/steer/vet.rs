//! Checks on what a commander asks for, made before anything is written.

use std::path::Path;

use anyhow::Result;

use crate::{
    camp::{self, Way},
    config::{self, Choice, Profiles},
    flow::{
        camps::causes::{self, Reading},
        project::Project,
        run::queue::Place,
    },
    process::{self, OrTrace},
    refusal::{Code, Refusal},
    soldier::probe,
    task::{Harness, Order, Soldier, Text, TokenReports, line::INLINE_LIMIT},
    text::{PROMPT_LIMIT, count, secret},
};

/// Linux refuses to start a program with one argument that is much longer.
const LONGEST_SCRIPT: usize = 100_000;

/// Text for a soldier, within the limit. `name` is what a message calls it.
pub fn checked_text(project: &Project, name: &str, text: &str) -> Result<Text> {
    if text.len() as u64 > PROMPT_LIMIT {
        return Err(Refusal::too_large(name, PROMPT_LIMIT).into());
    }
    if text.trim().is_empty() {
        return Err(Code::Usage.because(format!("{name} is empty")).into());
    }
    if let Some(found) = secret::find(text).first() {
        project.progress.warn(&format!(
            "{name} holds a secret ({}); it is masked in the ledger and for the soldier",
            found.kind
        ));
    }
    Ok(text.trim_start_matches(['\n', '\r']).trim_end().into())
}

/// The ledger would mask a secret and cut a long line, and that would make another command of it.
pub fn command(name: &str, command: &str, limit: usize) -> Result<(), Refusal> {
    if let Some(found) = secret::find(command).first() {
        return Err(Code::Refused
            .because(format!("{name} holds a secret ({})", found.kind))
            .hint("pass it in the environment instead"));
    }
    if command.trim().is_empty() {
        return Err(Code::Usage.because(format!("{name} is empty")));
    }
    if command.contains('\0') {
        return Err(Code::Usage.because(format!(
            "{name} holds a NUL character, which no command can"
        )));
    }
    if command.len() > limit {
        return Err(Code::TooLarge
            .because(format!("{name} is over the limit of {limit} bytes"))
            .hint("put it in a script"));
    }
    Ok(())
}

pub fn soldier(project: &Project, soldier: &Soldier, place: Place) -> Result<(), Refusal> {
    if let Some(Text::Inline(script)) = &soldier.run {
        command("the soldier's command", script, LONGEST_SCRIPT)?;
    }
    for argument in soldier.args.iter().filter(|argument| !argument.is_empty()) {
        command("a profile's argument", argument, INLINE_LIMIT)?;
    }
    probe::validate(project.environment(), soldier)?;
    if place == Place::Here {
        probe::require_installed(project.environment(), soldier)?;
    }
    Ok(())
}

/// Whether the profile `name` could take over a task that runs in `place`.
pub fn fallback(
    project: &Project,
    profiles: &Profiles,
    name: &str,
    place: Place,
) -> Result<(), Refusal> {
    let other = profiles.choose(&Choice::of_profile(name))?;
    if place == Place::AnyWorker {
        return Err(Code::Refused.because("a worker runs only the soldier that it was sent"));
    }
    if other.harness == Harness::MANUAL {
        return Err(Code::Refused.because("it is the manual harness"));
    }
    soldier(project, &other, place)
}

/// For a task with `--max-tokens`.
pub fn warn_of_loose_limit(project: &Project, harness: &Harness) {
    let why = match harness.token_reports() {
        TokenReports::AsItWorks => return,
        TokenReports::AtTheEnd => "reports its tokens only when a turn ends",
        TokenReports::Never => "may report no tokens",
    };
    project.progress.warn(&format!(
        "{harness} {why}, so --max-tokens cannot cut a turn short"
    ));
}

/// Tells of what the commander may wrongly expect a soldier to see. It is called after the start,
/// which it must not delay.
pub fn warn_of_surroundings(project: &Project, order: &Order) -> Result<()> {
    let base = &order.base;
    for lead in camp::variable_leads(&project.repo) {
        // Shells and editors set many variables that nobody thinks of. `doctor` lists them all.
        if lead.way == Way::CargoFolder || ["NODE_PATH", "PYTHONPATH"].contains(&lead.by.as_str()) {
            project.progress.note(&causes::describe_lead(&lead));
        }
    }
    let settings = project.settings_on(Some(base))?;
    for sibling in causes::missing_siblings(project, &settings, Reading::Top)? {
        project.progress.warn(&causes::describe(&sibling));
        project.progress.advise(&causes::remedy(&sibling).into());
    }
    let Some(checkout) = project.checkout_of(base)? else {
        return Ok(());
    };
    if !settings.camp.sparse {
        tell_once_that_camps_are_whole(project, &checkout).or_trace("look for a sparse checkout");
    }
    let changes = project
        .repo
        .uncommitted_paths(&checkout)
        .or_trace("count uncommitted changes");
    let mut changes = changes.unwrap_or_default();
    // Settings apply whether or not they are committed.
    changes.retain(|path| !path.starts_with(format!("{}/", config::FOLDER).as_bytes()));
    if !changes.is_empty() && order.brought.is_none() {
        let changes = count(changes.len(), "uncommitted change");
        project.progress.note(&format!(
            "the soldier will not see {changes} in your checkout; --wip would bring them along"
        ));
    }
    Ok(())
}

fn tell_once_that_camps_are_whole(project: &Project, checkout: &Path) -> Result<()> {
    let Project { repo, paths, .. } = project;
    if !repo.is_sparse(&repo.git_dir_of(Some(checkout)))? || paths.told_of_sparse().exists() {
        return Ok(());
    }
    project.progress.note(
        "your checkout is sparse, but camps have every file; with camp.sparse = true, soldiers' camps follow it",
    );
    process::write_atomically(&paths.told_of_sparse(), "", 0o666)
}
