//! What a pull request holds for its soldier.

use anyhow::{Context, Result};

use super::{
    connection::Connection,
    reading::{self, Reading},
    standing::{ForPerson, ForSoldier, Standing},
};
use crate::{
    brief::pull_request::{self, BaseProblem, FailingCheck},
    flow::project::Project,
    forge::{self, Comment, Ruling},
    task::{Sha, Task, event::Prompted},
};

/// Where more checks than this fail, they mostly fail for the same reason.
const MOST_LOGS: usize = 5;

pub struct Feedback {
    pub number: u64,
    /// The commit that was pushed last.
    pub pushed: Sha,
    pub failing: Vec<FailingCheck>,
    /// Not resolved, and by people with write access.
    pub comments: Vec<Comment>,
    pub base: Option<BaseToMerge>,
    /// The tip of the remote's branch, if the task's own branch lacks it.
    pub pushed_by_others: Option<Sha>,
}

pub struct BaseToMerge {
    pub problem: BaseProblem,
    /// The base's tip on the remote. It has been fetched.
    pub tip: Sha,
}

impl Feedback {
    pub fn gather(
        project: &Project,
        connection: &Connection,
        task: &Task,
        reading: &Reading,
    ) -> Result<Self> {
        let number = reading.pull.number;
        Ok(Self {
            number,
            pushed: task.pr.as_ref().context("it has no pull request")?.pushed,
            failing: failing_checks(connection, reading)?,
            comments: connection.comments(number)?,
            base: base_to_merge(project, connection, task, reading)?,
            pushed_by_others: pushed_by_others(project, connection, task)?,
        })
    }

    /// A name for each thing in it, which stays the same for as long as that thing does.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.comments.iter().map(|it| it.id.to_string()).collect();
        if !self.failing.is_empty() {
            names.push(format!("checks {}", self.pushed));
        }
        match (self.pushed_by_others, &self.base) {
            (Some(theirs), _) => names.push(format!("commits {theirs}")),
            (None, Some(_)) => names.push(format!("base {}", self.pushed)),
            (None, None) => {}
        }
        names
    }

    /// A turn begins with at most one merge. Others' commits come first, since they may hold the base.
    pub fn to_prompt(&self) -> Prompted {
        let (merge, problem) = match (self.pushed_by_others, &self.base) {
            (Some(theirs), _) => (Some(theirs), None),
            (None, Some(base)) => (Some(base.tip), Some(base.problem)),
            (None, None) => (None, None),
        };
        let comments: Vec<String> = self.comments.iter().map(Comment::to_string).collect();
        let text = pull_request::feedback(self.number, problem, &self.failing, &comments);
        Prompted {
            merge,
            about: self.names(),
            ..Prompted::automatic(text)
        }
    }
}

fn failing_checks(connection: &Connection, reading: &Reading) -> Result<Vec<FailingCheck>> {
    let mut red: Vec<_> = reading
        .statuses
        .iter()
        .filter(|it| it.state.is_red())
        .collect();
    // A job that failed is the cause, and often the reason why the others were cancelled.
    red.sort_by_key(|status| status.state == forge::CheckState::Cancelled);

    let mut failing: Vec<FailingCheck> = Vec::new();
    for status in red {
        let mut log = None;
        if failing.iter().filter(|check| check.log.is_some()).count() < MOST_LOGS {
            // A log may have expired. The check's description and address are still of use.
            let tail = connection.forge.log_tail(&reading.pull, status);
            log = forge::unless_limited(tail, "read a job's log")?.flatten();
        }
        failing.push(FailingCheck {
            name: status.name.clone(),
            about: status.about.clone(),
            log,
        });
    }
    Ok(failing)
}

fn base_to_merge(
    project: &Project,
    connection: &Connection,
    task: &Task,
    reading: &Reading,
) -> Result<Option<BaseToMerge>> {
    let Some(problem) = base_problem(project, connection, task, reading)? else {
        return Ok(None);
    };
    let target = project.target_on_remote(task)?;
    let tip = project.repo.fetch_branch(&connection.remote, &target)?;
    Ok(Some(BaseToMerge { problem, tip }))
}

/// A standing names only the first thing in the way, so a conflict can hide behind a red check.
fn base_problem(
    project: &Project,
    connection: &Connection,
    task: &Task,
    reading: &Reading,
) -> Result<Option<BaseProblem>> {
    match reading.standing {
        Standing::NeedsSoldier(ForSoldier::Conflicts) => return Ok(Some(BaseProblem::Conflicts)),
        Standing::NeedsSoldier(ForSoldier::Behind) => return Ok(Some(BaseProblem::Behind)),
        Standing::NeedsSoldier(_)
        | Standing::NeedsPerson(ForPerson::Draft | ForPerson::ChangesRequested) => {}
        _ => return Ok(None),
    }
    let ruling = connection.forge.ruling(&reading.pull, &reading.statuses);
    Ok(
        match forge::unless_limited(ruling, "read the rules for merging")? {
            Some(Ruling::Conflicts) => Some(BaseProblem::Conflicts),
            Some(Ruling::Behind) => Some(BaseProblem::Behind),
            Some(Ruling::ConflictsOrComputing) => {
                let head = reading.pull.known_head()?;
                reading::conflicts(project, connection, task, head)?
                    .then_some(BaseProblem::Conflicts)
            }
            _ => None,
        },
    )
}

fn pushed_by_others(
    project: &Project,
    connection: &Connection,
    task: &Task,
) -> Result<Option<Sha>> {
    let branch = task.pushed_as().context("a scout has no branch")?;
    if let Some(theirs) = project
        .repo
        .try_fetch_branch(&connection.push_remote, &branch)?
        && let Some(ours) = project.tip_of(task)?
        && !project.repo.contains(ours, theirs)?
    {
        return Ok(Some(theirs));
    }
    Ok(None)
}
