//! What a soldier is told after its brief, when it gets another turn.

use std::path::Path;

use super::bullets;
use crate::{
    task::{
        Branch, Message, Sha, Status, Task,
        edit::Field,
        event::{Remark, Review},
    },
    text::{headline, printable},
};

pub const GO_ON: &str = "Go on with the task.";
pub const PAUSE_ENDED: &str = "The commander has ended your pause.";
pub const TAKE_OVER: &str = "Another soldier began this task, and its work so far is in your camp. \
                             Review it, and finish the task.";
const LOOK_AND_GO_ON: &str =
    "Look at the state of your camp, go on with the task, and end with your `delivered:` line.";

/// A message as the soldier hears it. `text` is its text, read from the ledger.
pub fn message(message: &Message, text: &str) -> String {
    match &message.question {
        Some(question) => format!("You asked: {question}\nThe commander's answer: {text}"),
        None if message.automatic => text.to_owned(),
        None => format!("The commander says: {text}"),
    }
}

/// For `resume`, where there is nothing more particular to say than how its last turn ended.
pub fn after_last_turn(task: &Task) -> String {
    let detail = task.detail.as_deref().unwrap_or("no detail");
    let situation = match task.status {
        Status::Running => return PAUSE_ENDED.to_owned(),
        Status::Done | Status::Shipped => "The commander wants another look.".to_owned(),
        Status::Blocked => "The commander leaves your question to you. Choose what is best, and \
                            say so in your summary."
            .to_owned(),
        Status::Unconfirmed => format!("Your last turn ended without proof of the work: {detail}."),
        Status::Interrupted => "Your last turn was interrupted.".to_owned(),
        Status::Failed | Status::Pending | Status::Struck => {
            format!("Your last turn failed: {detail}.")
        }
    };
    format!("{situation} {LOOK_AND_GO_ON}")
}

/// Each of `changes` is a field with its value as it is now, which may be empty.
pub fn edited(changes: &[(Field, String)]) -> String {
    let mut text = "The commander has changed your task. What follows replaces what you were told \
        before. Bring your work into line with it, and commit."
        .to_owned();
    for (field, value) in changes {
        let (name, without) = match field {
            Field::Criteria => ("The acceptance criteria", "none"),
            Field::Scope => ("The files that you may change", "any that the task needs"),
            Field::Checks => ("The task's own checks", "none"),
            Field::Base => ("The branch that it lands on", ""),
            Field::Prompt | Field::Title | Field::After | Field::Priority => ("What to do", ""),
        };
        let value = if value.is_empty() { without } else { value };
        text += &format!("\n\n{name}:\n\n{value}");
    }
    text
}

/// A person's comment on the diff.
pub struct LineComment {
    /// None for one on the work as a whole.
    pub place: Option<Place>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub path: String,
    /// None for the file as a whole.
    pub line: Option<PlacedLine>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlacedLine {
    /// In the new file, or for a removed line in the old one.
    pub number: usize,
    pub is_removed: bool,
    pub text: String,
}

pub fn from_a_person(head: Sha, comments: &[LineComment]) -> String {
    let mut text = format!(
        "I have reviewed your work as of {}. Deal with each comment, and commit.",
        head.short()
    );
    for comment in comments {
        text += "\n\n";
        match &comment.place {
            None => {}
            Some(Place { path, line: None }) => text += &format!("{path}: "),
            Some(Place {
                path,
                line: Some(line),
            }) => {
                let note = if line.is_removed {
                    " (a line that you removed)"
                } else {
                    ""
                };
                text += &format!(
                    "{path}:{}{note}\n> {}\n",
                    line.number,
                    headline(&line.text, 200)
                );
            }
        }
        text += &comment.text;
    }
    text
}

pub fn pause_is_over(reason: &str) -> String {
    format!(
        "Your pause is over ({reason}). Go on with the task, and end with your `delivered:` line."
    )
}

pub fn cannot_land(problem: &str) -> String {
    let problem = printable(problem);
    format!(
        "Your work cannot land as it is: {problem}\n\n\
         Fix the cause and commit. Do not weaken a test or a check. The gates read every commit, so \
         what they found must be taken out of the commit that added it."
    )
}

pub fn tests_were_changed(problem: &str) -> String {
    let problem = printable(problem);
    format!(
        "Your work cannot land unattended: {problem}\n\n\
         If the old tests are right, put them and their runner back, make the code pass them, and \
         commit. If the task calls for this change to the tests, leave it, and say why in your \
         `delivered:` line. A person will then decide."
    )
}

pub fn conflicts_with(base: &Branch, files: &[String]) -> String {
    format!("Your work conflicts with {base} in:\n\n{}", bullets(files))
}

/// None if every blocking finding needs a person.
pub fn from_review(review: &Review) -> Option<String> {
    let is_for_soldier = |remark: &&Remark| remark.blocks() && !remark.needs_human;
    let findings = bullets(review.findings.iter().filter(is_for_soldier));
    if findings.is_empty() {
        return None;
    }
    Some(format!(
        "A reviewer found the following. Fix each and commit.\n\n{findings}"
    ))
}

pub fn merged(commit: Sha) -> String {
    format!(
        "Commit {} has been merged into your branch.",
        commit.short()
    )
}

pub fn has_been_set_up_again(setup: &str) -> String {
    format!("That changed what your camp's setup depends on, so the setup has run again: {setup}")
}

pub fn set_up_after_merging(setup: &str) -> String {
    format!(
        "The merge changes what your camp's setup depends on. Once you have completed it, do again \
         what the setup installs or builds: {setup}"
    )
}

pub fn setup_has_failed(setup: &str, why: &str) -> String {
    format!(
        "That changed what your camp's setup depends on. It was run again as `{setup}`, and failed:\n\n{why}"
    )
}

pub fn setup_has_overwritten(
    files: &[String],
    reference: Option<&str>,
    folder: Option<&Path>,
) -> String {
    let mut told = format!(
        "The setup has overwritten your uncommitted changes to these files:\n\n{}\n\n\
         They were saved first. Put back what the task needs.",
        bullets(files)
    );
    if let Some(reference) = reference {
        told += &format!(" To read one: `git show {reference}:<path>`.");
    }
    if let Some(folder) = folder {
        told += &format!(
            " New files that are secret or large are in {}.",
            folder.display()
        );
    }
    told
}

pub fn merge_has_conflicts(commit: Sha, files: &[String]) -> String {
    format!(
        "A merge of commit {} has been started in your camp. Resolve the conflicts in these files, \
         keeping what both sides mean, and commit:\n\n{}",
        commit.short(),
        bullets(files)
    )
}

pub fn merge_by_hand(commit: Sha, git_said: &str) -> String {
    format!("Merge commit {commit} into your branch yourself. Git said: {git_said}")
}
