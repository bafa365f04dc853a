//! The messages of the commits that a landing makes. Nothing in them comes from the prompt.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::privacy::Privacy;
use crate::{
    flow::project::{CheckoutHook, Project},
    git::{Commit, Repo},
    hook::trailer,
    refusal::{Code, Hint},
    task::{Action, Flag, Step, Task, TaskId},
    text::headline,
};

/// A longer `delivered:` line makes no subject.
const LONGEST_SUBJECT: usize = 72;

/// What a message is made from.
pub struct Sources<'a> {
    pub project: &'a Project,
    pub task: &'a Task,
    /// The task's commits that land, oldest first.
    pub commits: &'a [&'a Commit],
    /// The text of `land -m`.
    pub given: Option<&'a str>,
}

impl Sources<'_> {
    /// It begins as git's own does, by which tools that check messages know a merge.
    pub fn of_merge(&self) -> Result<String> {
        let text = match self.given {
            Some(given) => given.to_owned(),
            None => {
                let branch = self.task.branch().context("a scout has no branch")?;
                format!("Merge branch '{branch}': {}", self.subject()?)
            }
        };
        Ok(trailer::add(&text, self.task.id))
    }

    pub fn of_squash(&self) -> Result<String> {
        self.of_squash_under(&self.subject()?)
    }

    /// A text that was given replaces what the commits said, but not whom they credited.
    pub fn of_squash_under(&self, subject: &str) -> Result<String> {
        let mut said = Vec::new();
        let mut trailers = Vec::new();
        for commit in self.commits {
            let (text, its_trailers) = trailer::split(&commit.message);
            said.push(text);
            trailers.extend(its_trailers);
        }
        let text = match self.given {
            Some(given) => {
                trailers.retain(|line| trailer::is_credit(line));
                given.to_owned()
            }
            None => joined(subject, &said),
        };
        let ours = trailer::naming(self.task.id);
        trailers.retain(|line| *line != ours);
        trailers.extend(co_authors(&self.project.repo, self.commits, &trailers)?);
        trailers.push(ours);
        Ok(trailer::add_all(&text, &trailers))
    }

    /// One line that stands for all of the commits.
    fn subject(&self) -> Result<String> {
        if let Some(title) = self.task.order.public_title() {
            return Ok(title.to_owned());
        }
        if let Some(delivered) = self.delivered()? {
            return Ok(delivered);
        }
        let mut subjects = self.commits.iter().map(|commit| commit.subject());
        Ok(match subjects.find(|subject| !subject.trim().is_empty()) {
            Some(first) => first.to_owned(),
            None => format!("Land task {}", self.task.id.short()),
        })
    }

    /// The soldier's `delivered:` line, if it sums up these commits and is fit for history.
    fn delivered(&self) -> Result<Option<String>> {
        let task = self.task;
        // After a later turn it tells of that turn, as in "resolved the conflict".
        let is_of_them_all = task.turn == 1 && self.commits.len() == task.commits().len();
        let Some(summary) = &task.summary else {
            return Ok(None);
        };
        if self.commits.len() == 1 || !is_of_them_all {
            return Ok(None);
        }
        let privacy = Privacy::of(self.project, task)?;
        let line = headline(&privacy.clean(summary), usize::MAX);
        let is_fit = !line.is_empty()
            && line.chars().count() <= LONGEST_SUBJECT
            && privacy.allows(summary)
            && !privacy.is_in_prompt(&line);
        Ok(is_fit.then_some(line))
    }
}

/// The subject, and below it what each commit said.
fn joined(subject: &str, said: &[String]) -> String {
    if let [only] = said
        && only.lines().next() == Some(subject)
    {
        return only.clone();
    }
    let mut text = subject.to_owned();
    for message in said.iter().filter(|message| !message.is_empty()) {
        text += &format!("\n\n* {message}");
    }
    text
}

/// A trailer for each author of `commits` but the user, unless `trailers` has one already.
fn co_authors(repo: &Repo, commits: &[&Commit], trailers: &[String]) -> Result<Vec<String>> {
    let mut credited = HashSet::from([repo.author_email().to_lowercase()]);
    for line in trailers {
        if let Some(person) = line.to_lowercase().strip_prefix("co-authored-by:")
            && let Some((_name, address)) = person.split_once('<')
        {
            credited.insert(address.trim_end().trim_end_matches('>').to_owned());
        }
    }
    let mut lines = Vec::new();
    for commit in commits {
        let author = repo.author_of(commit.id)?;
        if credited.insert(author.email.to_lowercase()) {
            lines.push(format!(
                "Co-authored-by: {} <{}>",
                author.name, author.email
            ));
        }
    }
    Ok(lines)
}

/// For a `way` of landing that makes no commit with a message of its own.
pub fn note_unused(project: &Project, way: &str) {
    let note = format!("-m is not used, since {way} keeps the messages of the commits");
    project.progress.note(&note);
}

/// Puts a message to the user's `commit-msg` hook, and returns it as the hook has left it. The
/// hint of a refusal repeats `flags`, since any other way of landing might not ask the hook at all.
pub fn approved(
    project: &Project,
    hook: &CheckoutHook,
    task: TaskId,
    message: &str,
    flags: &[Flag],
) -> Result<String> {
    let file = project.paths.landing_message();
    std::fs::write(&file, format!("{message}\n"))
        .with_context(|| format!("cannot write {}", file.display()))?;
    let ran = hook.run(&file)?;
    let refuse = |why: String| {
        let another = Step::WithEach(task, Action::Land, [&[Flag::Message], flags].concat());
        Code::Refused
            .because(format!("your commit-msg hook {why}"))
            .evidence(&ran.printed)
            .hint(Hint::new("give another", another))
    };
    let subject = headline(message, 200);
    if !ran.has_passed {
        let mut why = format!("refused the message `{subject}`");
        // To write that file would leave the user's checkout in the middle of a merge after a kill.
        if flags.contains(&Flag::Merge) {
            why += "; it finds no MERGE_HEAD here, so it may not have known this for a merge";
        }
        return Err(refuse(why).into());
    }
    let edited = std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let edited = String::from_utf8_lossy(&edited);
    if edited.trim().is_empty() {
        return Err(refuse(format!("emptied the message `{subject}`")).into());
    }
    for line in &ran.printed {
        project.progress.note(line);
    }
    Ok(trailer::add(edited.trim(), task))
}
