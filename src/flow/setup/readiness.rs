//! Whether the setup and the checks can work in a fresh camp. `doctor` reports what is found here.

use std::path::Path;

use crate::{
    config::{FILE_LIMIT, Settings, draft},
    process::{self, Environment, Invocation, Job, OrTrace, Role},
    text::{commands, quoted},
};

/// A program that a setting runs, and that is not installed.
pub struct MissingProgram {
    pub program: String,
    pub setting: String,
}

pub fn missing_programs(environment: &Environment, settings: &Settings) -> Vec<MissingProgram> {
    let mut scripts = Vec::new();
    if let Some(setup) = &settings.camp.setup {
        scripts.push(("camp.setup".to_owned(), setup));
    }
    for check in &settings.checks {
        scripts.push((format!("the check `{}`", check.name()), &check.run));
    }
    let mut missing: Vec<MissingProgram> = Vec::new();
    for (setting, script) in scripts {
        if let Some(program) = first_missing(environment, script)
            && missing.iter().all(|known| known.program != program)
        {
            missing.push(MissingProgram { program, setting });
        }
    }
    missing
}

fn first_missing(environment: &Environment, script: &str) -> Option<String> {
    // Such a script may well provide for a program that is not there.
    if script.contains("||") || script.contains("command -v") {
        return None;
    }
    let commands = commands(script).into_iter();
    let programs = commands
        .take_while(|it| !it.may_change_path())
        .map(|it| it.program);
    // A path is the camp's own file, and anything else with odd letters is the shell's to expand.
    let is_name = |word: &String| {
        word.chars()
            .all(|it| it.is_alphanumeric() || "-_.+".contains(it))
    };
    programs
        .filter(is_name)
        .find(|program| !is_known_to_the_shell(environment, program))
}

/// The shell is asked, since it has commands and keywords of its own.
fn is_known_to_the_shell(environment: &Environment, program: &str) -> bool {
    let question = Invocation::shell(&format!("command -v -- {}", quoted(program)));
    let answer = Job::new(environment, Role::Tool, question).output(b"");
    answer
        .or_trace("look for a program")
        .is_none_or(|it| it.status.success())
}

/// What `init` would draft for the project's packages, where nothing brings them into a camp.
pub fn missing_setup(
    environment: &Environment,
    settings: &Settings,
    checkout: &Path,
) -> Option<draft::Draft> {
    if settings.camp.setup.is_some() {
        return None;
    }
    let list =
        process::read_text(&checkout.join(".worktreeinclude"), FILE_LIMIT).unwrap_or_default();
    let are_copied = list.contains("node_modules") || list.contains("venv");
    (!are_copied).then(|| draft::draft(checkout, environment))
}
