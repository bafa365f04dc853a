//! The title and description of a pull request. The prompt, local paths and secrets are never among
//! them.

use anyhow::{Context, Result};

use super::ship::ShipOptions;
use crate::{
    brief::bullets,
    flow::{examine::privacy::Privacy, project::Project},
    git::Lines,
    task::{Sha, Task, event::Remark},
    text::{count, headline},
};

const BEGIN: &str = "<!-- git vx: begin ";
const END: &str = "<!-- git vx: end -->";
/// This leaves room for the facts below the forges' own limit of 65,536 characters.
const MOST_DESCRIPTION: usize = 30_000;
const MOST_LINES_IN_A_LIST: usize = 100;

pub struct PullText {
    pub title: String,
    description: String,
    /// The issue, the diffstat, checks, notices and findings. Each shipping renews them.
    facts: String,
}

impl PullText {
    pub fn of(project: &Project, task: &Task, base: Sha, options: &ShipOptions) -> Result<Self> {
        let privacy = Privacy::of(project, task)?;
        let mut subjects = Vec::new();
        for id in task.commits() {
            subjects.push(project.repo.commit(*id)?.subject().to_owned());
        }
        let mut reviewers_title = None;
        let mut reviewers_description = None;
        if let Some(review) = task.current_review() {
            let description = project.optional_text(review.description.as_ref())?;
            reviewers_title = review.title.clone().filter(|it| privacy.allows(it));
            reviewers_description = description.filter(|it| privacy.allows(it));
        }

        let title = options
            .title
            .clone()
            .or(task.order.public_title().map(str::to_owned))
            .or(reviewers_title)
            .or(subjects.first().cloned());
        let title = clean(&privacy, &title.context("it has no commits")?);
        let description = options.description.clone().or(reviewers_description);
        let mut description = clean(&privacy, &description.unwrap_or_else(|| bullets(&subjects)));
        description.truncate(description.floor_char_boundary(MOST_DESCRIPTION));
        let mut facts = vec![
            closed_issue(task),
            changed_files(project, task, base)?,
            passed_checks(task),
            notices(task),
            remarks(project, task, &privacy),
        ];
        facts.retain(|section| !section.is_empty());
        Ok(Self {
            title: headline(&title, 200),
            description,
            facts: clean(&privacy, facts.join("\n").trim_end()),
        })
    }

    pub fn body(&self) -> String {
        format!("{}\n\n{}", self.description.trim_end(), marked(&self.facts))
    }

    /// An existing body with the facts renewed. Whatever a person has written or changed in it stays.
    pub fn renew(&self, body: &str) -> String {
        let body = body.replace("\r\n", "\n");
        match untouched_facts(&body) {
            Some(old) => body.replace(old, &marked(&self.facts)),
            None => format!("{}\n\n{}", body.trim_end(), marked(&self.facts)),
        }
    }
}

/// The first marker carries a hash of the facts, which shows later whether anyone has edited them.
fn marked(facts: &str) -> String {
    format!(
        "{BEGIN}{} -->\n{facts}\n{END}",
        Sha::digest(&[facts]).short()
    )
}

/// The last block of facts in `body`, with its markers, if it is just as we wrote it.
fn untouched_facts(body: &str) -> Option<&str> {
    let from_begin = &body[body.rfind(BEGIN)?..];
    let block = &from_begin[..from_begin.find(END)? + END.len()];
    let (_first_marker, rest) = block.split_once('\n')?;
    let facts = rest.strip_suffix(END)?.strip_suffix('\n')?;
    (marked(facts) == block).then_some(block)
}

/// Every forge closes the issue when a pull request with these words reaches the default branch.
fn closed_issue(task: &Task) -> String {
    match &task.order.source {
        Some(source) => format!("Closes #{}\n", source.number),
        None => String::new(),
    }
}

fn changed_files(project: &Project, task: &Task, base: Sha) -> Result<String> {
    let head = task.head().context("it has no commits")?;
    let fork = project.fork_of(task, base, head)?.unwrap_or(base);
    let mut lines = Vec::new();
    for (path, counts) in project.repo.line_counts(fork, head)? {
        lines.push(match counts {
            Some(Lines { added, removed }) => format!("{path} +{added} -{removed}"),
            None => format!("{path} (binary)"),
        });
    }
    Ok(format!(
        "**{} changed**\n\n{}",
        count(lines.len(), "file"),
        code_block(&lines)
    ))
}

fn passed_checks(task: &Task) -> String {
    let runs = task
        .current_check()
        .into_iter()
        .flat_map(|checked| &checked.checks);
    let lines: Vec<String> = runs.map(|run| format!("passed: {}", run.name)).collect();
    if lines.is_empty() {
        return "**Checks:** unchecked\n".to_owned();
    }
    format!("**Checks**\n\n{}", code_block(&lines))
}

fn notices(task: &Task) -> String {
    let lines: Vec<String> = task.all_notices().iter().map(ToString::to_string).collect();
    if lines.is_empty() {
        return String::new();
    }
    format!("**Notices**\n\n{}", code_block(&lines))
}

fn remarks(project: &Project, task: &Task, privacy: &Privacy) -> String {
    let mut lines = Vec::new();
    if let Some(head) = task.head() {
        for waiver in project.waivers(task, head) {
            lines.push(format!("gate {} waived: {}", waiver.gate, waiver.reason));
        }
    }
    if let Some(review) = task.current_review() {
        let findings = review.findings.iter().map(Remark::to_string);
        lines.extend(findings.filter(|finding| privacy.allows(finding)));
        if let Some(reason) = &review.skipped {
            lines.push(format!("not reviewed: {reason}"));
        }
    }
    if lines.is_empty() {
        return "**Review:** no findings".to_owned();
    }
    format!("**Review**\n\n{}", code_block(&lines))
}

/// Indented as code, so that nothing in the lines is read as Markdown or as a mention.
fn code_block(lines: &[String]) -> String {
    let mut block = String::new();
    for line in lines.iter().take(MOST_LINES_IN_A_LIST) {
        block += &format!("    {}\n", headline(&line.replace('\n', " "), 200));
    }
    block
}

fn clean(privacy: &Privacy, text: &str) -> String {
    // A comment could hide text from readers, or pass for one of our markers.
    privacy.clean(text).replace("<!--", "&lt;!--")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(facts: &str) -> PullText {
        PullText {
            title: String::new(),
            description: "About".into(),
            facts: facts.into(),
        }
    }

    #[test]
    fn renewing_keeps_what_people_wrote_around_the_facts() {
        let old = text("old").body().replace('\n', "\r\n");
        assert_eq!(
            text("new").renew(&format!("Mine\r\n{old}\r\nAlso mine")),
            format!("Mine\n{}\nAlso mine", text("new").body())
        );
    }

    #[test]
    fn renewing_leaves_facts_that_someone_has_edited() {
        let edited = text("old").body().replace("old", "old, I think");
        assert_eq!(
            text("new").renew(&edited),
            format!("{edited}\n\n{}", marked("new"))
        );
    }
}
