//! Tasks whose prompts are issues of the forge.

use std::{borrow::Cow, collections::HashSet};

use anyhow::Result;

use crate::{
    brief::issue::IssueBrief,
    config::Request,
    flow::{accept::connection::Connection, project::Project},
    forge::Issue,
    refusal::{Code, Refusal},
    task::{Source, Task, TaskId},
    text::count,
};

/// A request like `template` for each open issue with the label that has never had a task. So one
/// that was given up does not come back with the next import.
pub fn requests_for(project: &Project, label: &str, template: &Request) -> Result<Vec<Request>> {
    let connection = connect(project)?;
    if !connection.forge.has_label(label)? {
        return Err(Code::NotFound
            .because(format!("the forge has no label `{label}`"))
            .into());
    }
    let imported = project.ledger.read()?.tasks_from_issues()?;
    let imported: HashSet<&str> = imported.iter().filter_map(url_of).collect();

    let mut issues = connection.forge.labelled(label)?;
    let open = count(issues.len(), "open issue");
    issues.retain(|issue| !imported.contains(issue.url.as_str()));
    project.progress.note(&format!(
        "`{label}` has {open}, {} of them new",
        issues.len()
    ));

    let each = issues
        .iter()
        .map(|issue| with_issue(project, &connection, template, issue));
    each.collect()
}

/// The same requests, with a prompt for each that names an issue.
pub(super) fn fetch<'a>(project: &Project, requests: &'a [Request]) -> Result<Cow<'a, [Request]>> {
    if requests.iter().all(|request| request.issue.is_none()) {
        return Ok(requests.into());
    }
    let connection = connect(project)?;
    let mut seen = HashSet::new();
    let mut fetched = Vec::new();
    for request in requests {
        let Some(number) = request.issue else {
            fetched.push(request.clone());
            continue;
        };
        if !seen.insert(number) {
            return Err(request
                .blame(Code::Settings.because(format!("issue #{number} is given twice")))
                .into());
        }
        let issue =
            open_issue(&connection, number).map_err(|error| request.blame(Refusal::of(&error)))?;
        fetched.push(with_issue(project, &connection, request, &issue)?);
    }
    Ok(fetched.into())
}

/// The tasks among `imported` that stand for the issue. Naming an issue again makes a new task only
/// where the earlier ones were given up or undone.
pub(super) fn tasks_for(source: &Source, imported: &[Task]) -> Vec<TaskId> {
    let stands = |task: &&Task| {
        url_of(task) == Some(&source.url) && !task.is_discarded() && task.undone.is_none()
    };
    imported.iter().filter(stands).map(|task| task.id).collect()
}

fn url_of(task: &Task) -> Option<&str> {
    Some(&task.order.source.as_ref()?.url)
}

fn connect(project: &Project) -> Result<Connection> {
    let connection = Connection::open(project, &project.settings_on(None)?)?;
    // Without a login, a private repository looks as if it had no such issue.
    connection.forge.require_login()?;
    Ok(connection)
}

fn open_issue(connection: &Connection, number: u64) -> Result<Issue> {
    match connection.forge.issue(number)? {
        Some(issue) if issue.is_open => Ok(issue),
        Some(_) => Err(Code::WrongState
            .because(format!("issue #{number} is closed"))
            .into()),
        None => Err(Code::NotFound
            .because(format!("the forge has no issue #{number}"))
            .evidence(["the number of a pull request does not count"])
            .into()),
    }
}

fn with_issue(
    project: &Project,
    connection: &Connection,
    request: &Request,
    issue: &Issue,
) -> Result<Request> {
    project
        .progress
        .step(&format!("reading issue #{}", issue.number));
    let comments = connection.issue_comments(issue.number)?;
    let brief = IssueBrief {
        number: issue.number,
        title: &issue.title,
        author: &issue.author.name,
        body: &issue.body,
        comments: comments.iter().map(ToString::to_string).collect(),
    };
    let mut request = Request {
        prompt: brief.text(),
        issue: None,
        source: Some(Source {
            url: issue.url.clone(),
            number: issue.number,
        }),
        ..request.clone()
    };
    if !request.has_title() {
        request.title = Some(issue.title.clone());
    }
    Ok(request)
}
