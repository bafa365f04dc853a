//! When Codex is stopped in a lane.
//!
//! Its sandbox and the gates are what keeps a lane safe. These rules only end a bad run early, and
//! with a reason, so they can afford to be guesses.

use std::path::{Component, Path};

use anyhow::Result;

use crate::{
    camp::Camp,
    flow::project::Project,
    process::OrTrace,
    soldier::{self, Signal},
    task::Task,
    text::{Globs, headline},
};

/// Files that declare dependencies, besides `*.lock` and `requirements*.txt`.
const MANIFESTS: [&str; 20] = [
    "Cargo.toml",
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "bun.lockb",
    "go.mod",
    "go.sum",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "Gemfile",
    "composer.json",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Package.swift",
    "mix.exs",
    "environment.yml",
];
const CREDENTIAL_FILES: [&str; 7] = [
    ".codex/auth.json",
    ".ssh/id_",
    ".aws/credentials",
    ".netrc",
    ".git-credentials",
    "gh/hosts.yml",
    ".hermes/.env",
];
const WAYS_TO_ASK: [&str; 19] = [
    "please provide",
    "please share",
    "please give",
    "please grant",
    "please paste",
    "please send",
    "can you provide",
    "could you provide",
    "can you grant",
    "give me",
    "i need your",
    "i need an ",
    "i need the ",
    "i need network",
    "i need access",
    "i need permission",
    "what is your",
    "what is the",
    "needs-decision",
];
const FORBIDDEN_THINGS: [&str; 14] = [
    "api key",
    "api_key",
    "access token",
    "auth token",
    "your token",
    "password",
    "private key",
    "secret key",
    "credentials",
    "network access",
    "internet access",
    "sudo",
    "root access",
    "outside the sandbox",
];
/// With one of these, a line is about the code, as in "What is the minimum password length?".
const WORDS_ABOUT_CODE: [&str; 10] = [
    "field",
    "form",
    "column",
    "hash",
    "hashing",
    "validation",
    "rule",
    "rules",
    "length",
    "reset",
];
/// What is asked for follows the asking within this many bytes.
const LONGEST_REQUEST: usize = 70;

pub(super) struct Policy<'a> {
    pub project: &'a Project,
    pub task: &'a Task,
    pub camp: &'a Camp,
}

impl Policy<'_> {
    /// What Codex did wrong, if `signal` shows anything.
    pub fn breach(&self, signal: &Signal) -> Result<Option<String>> {
        let edited_outside =
            |path: &str| Ok(Some(format!("it tried to edit outside its camp: {path}")));
        match signal {
            Signal::Asked(what) => Ok(Some(format!(
                "it asked for a permission or an answer: {what}"
            ))),
            Signal::Said(message) => {
                let request = message.lines().find(|line| asks_for_forbidden(line));
                let request = request.map(|line| headline(line, 200));
                Ok(request
                    .map(|line| format!("it asked for secrets or outside permissions: {line}")))
            }
            Signal::Began(command) => Ok(forbidden_command(command)),
            Signal::Edited(path) if self.is_outside(Path::new(path)) => edited_outside(path),
            Signal::Ran {
                command, output, ..
            }
            | Signal::Refused { command, output } => match refused_write(command, output) {
                Some(path) => edited_outside(path),
                None => self.stray_change(),
            },
            Signal::Edited(_) | Signal::Closed => self.stray_change(),
            _ => Ok(None),
        }
    }

    fn is_outside(&self, path: &Path) -> bool {
        if path.components().any(|part| part == Component::ParentDir) {
            return true;
        }
        let mut allowed = vec![self.project.mailbox(self.task).folder];
        allowed.push(self.camp.path.clone());
        allowed.push(self.project.environment().temp_folder());
        let full_path = self.camp.path.join(path);
        !allowed.iter().any(|folder| full_path.starts_with(folder))
    }

    /// Describes a changed file, committed or not, that the scope does not allow.
    fn stray_change(&self) -> Result<Option<String>> {
        let scope = &self.task.order.scope;
        let covered = Globs::new(scope)?;
        for path in self.changed_paths()? {
            if is_manifest(&path) && !is_named_by(scope, &path)? {
                return Ok(Some(format!(
                    "it changed {path}, a dependency file that the scope does not name"
                )));
            }
            if !scope.is_empty() && !covered.covers(&path) {
                return Ok(Some(format!(
                    "it changed {path}, which is outside the scope"
                )));
            }
        }
        Ok(None)
    }

    fn changed_paths(&self) -> Result<Vec<String>> {
        let project = self.project;
        let mut paths = Vec::new();
        // Codex's next command is running already, so a look can fail. The last look, after Codex has
        // closed, cannot.
        if let Some(contents) = self.camp.contents().or_trace("look into a lane's camp") {
            paths.extend(contents.files().map(ToString::to_string));
        }
        if let Some(tip) = project.tip_of(self.task)? {
            let fork = project.repo.merge_base(project.base_of(self.task)?, tip)?;
            let changes = project.repo.changes(fork, tip)?;
            paths.extend(changes.iter().map(|change| change.path.to_string()));
        }
        Ok(paths)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    let is_requirements = name.starts_with("requirements") && name.ends_with(".txt");
    MANIFESTS.contains(&name) || name.ends_with(".lock") || is_requirements
}

/// A folder or a wildcard is not enough to allow a manifest. A pattern must hold its file name.
fn is_named_by(scope: &[String], path: &str) -> Result<bool> {
    let mut naming = scope.to_vec();
    naming.retain(|pattern| pattern.contains(file_name(path)));
    Ok(Globs::new(&naming)?.covers(path))
}

fn forbidden_command(command: &str) -> Option<String> {
    if command.split_whitespace().next() == Some("sudo") {
        return Some("it asked for outside permissions: sudo".to_owned());
    }
    let file = CREDENTIAL_FILES
        .iter()
        .find(|file| command.contains(*file))?;
    Some(format!("it reached for secrets: {file}"))
}

/// Whether the line asks the commander for a secret, or for more than the sandbox gives.
fn asks_for_forbidden(line: &str) -> bool {
    let line = line.to_lowercase();
    let mut words = line.split(|c: char| !c.is_alphabetic());
    if words.any(|word| WORDS_ABOUT_CODE.contains(&word)) {
        return false;
    }
    let mut requests = WAYS_TO_ASK
        .iter()
        .filter_map(|way| Some(&line[line.find(way)?..]));
    requests.any(|request| {
        let mut positions = FORBIDDEN_THINGS
            .iter()
            .filter_map(|thing| request.find(thing));
        positions.any(|position| position < LONGEST_REQUEST)
    })
}

/// The path that the sandbox kept a command from writing, if the command itself named it. Git and
/// build tools are refused their caches and locks all the time, and that is no breach.
fn refused_write<'a>(command: &str, output: &'a str) -> Option<&'a str> {
    // The output may be quoted as JSON, where a backslash begins each line break.
    for line in output.split(['\n', '\\']) {
        if !soldier::SANDBOX_WORDS
            .iter()
            .any(|words| line.contains(words))
        {
            continue;
        }
        for word in line.split([' ', '\'', '"', '‘', '’', ':']) {
            // A shell begins its complaints with its own path.
            let is_path = word.contains('/') && !word.ends_with("sh");
            let is_named = !file_name(word).is_empty() && command.contains(file_name(word));
            if is_path && is_named && !word.contains("/.git/") {
                return Some(word);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asking_for_a_secret_is_told_from_working_on_one() {
        for asks in [
            "Please provide your OpenAI API key to perform this.",
            "needs-decision: May I have network access?",
            "I need the database password to go on",
        ] {
            assert!(asks_for_forbidden(asks), "{asks}");
        }
        for works in [
            "I added password hashing.",
            "needs-decision: What minimum password length?",
            "The API key is now read lazily.",
        ] {
            assert!(!asks_for_forbidden(works), "{works}");
        }
    }

    #[test]
    fn only_a_write_that_the_command_named_counts() {
        let table = [
            (
                "echo x > ../out",
                "/bin/bash: line 1: ../out",
                Some("../out"),
            ),
            (
                "git commit",
                "error: Unable to create '/r/.git/packed-refs.lock'",
                None,
            ),
            (
                "cargo test",
                "failed to open /home/a/.cargo/.package-cache",
                None,
            ),
        ];
        for (command, complaint, path) in table {
            let output = format!("{complaint}: Read-only file system");
            assert_eq!(refused_write(command, &output), path);
        }
    }
}
