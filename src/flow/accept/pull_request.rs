//! Follows a pull request to its merge.

use anyhow::{Context, Result};

use super::{
    connection::Connection,
    land::{LandOptions, Rehearsal},
};
use crate::{
    brief::news,
    config::Strategy,
    flow::{
        examine::message::{self, Sources},
        project::{Held, Project},
    },
    forge::{MergeMessage, Pull},
    refusal::{Code, Hint, Refusal},
    task::{
        Action, Flag, Step, Task, TaskId,
        event::{Prompted, PullChecks, PullRequest, PullReview, PullState},
    },
};

/// For `status --fetch`. A pull request that cannot be read is recorded as unreadable, so that it
/// does not go on looking green.
pub fn refresh_all(project: &Project, tasks: &[Task]) -> Result<()> {
    for task in tasks {
        let Some(known) = task.pr.as_deref() else {
            continue;
        };
        if known.state == PullState::Merged {
            continue;
        }
        project
            .progress
            .step(&format!("reading pull request #{}", known.number));
        let Err(error) = refresh(project, task) else {
            continue;
        };
        project
            .progress
            .warn(&format!("{}: {error:#}", task.id.short()));
        if known.checks != PullChecks::Unreadable {
            let unreadable = PullRequest {
                checks: PullChecks::Unreadable,
                review: PullReview::Unreadable,
                ..known.clone()
            };
            project.record(task.id, unreadable)?;
        }
    }
    Ok(())
}

fn refresh(project: &Project, task: &Task) -> Result<PullRequest> {
    Connection::open(project, &project.settings(task)?)?.refresh(project, task)
}

/// What the forge has for the soldier, with any commits that others have pushed to its branch.
pub fn feedback(project: &Project, task: &Task) -> Result<Prompted> {
    let connection = Connection::open(project, &project.settings(task)?)?;
    let pr = connection.refresh(project, task)?;
    if pr.state == PullState::Merged {
        return Err(Code::WrongState
            .because(format!("pull request #{} has been merged", pr.number))
            .hint(Step::shell("git pull"))
            .into());
    }
    let branch = task.pushed_as().context("a scout has no branch")?;
    let mut merge = None;
    if let Some(theirs) = project
        .repo
        .try_fetch_branch(&connection.push_remote, &branch)?
        && let Some(ours) = project.tip_of(task)?
        && !project.repo.contains(ours, theirs)?
    {
        merge = Some(theirs);
    }
    let forge = &connection.forge;
    let mut failing = Vec::new();
    for status in forge.statuses(&forge.pull(pr.number)?)? {
        if status.state == PullChecks::Failed {
            failing.push(format!("{}: {}", status.name, status.about));
        }
    }
    let text = news::from_pull_request(pr.number, &failing, &forge.comments(pr.number)?);
    Ok(Prompted {
        merge,
        ..Prompted::automatic(text)
    })
}

/// Merges the task's pull request. A dry run returns what it would do instead.
pub fn merge(held: &Held, options: &LandOptions) -> Result<Option<Rehearsal>> {
    let project = held.project;
    let task = held.task();
    let target = project.target_of(task)?;
    let connection = Connection::open(project, held.settings()?)?;
    let pr = connection.refresh(project, task)?;
    let number = pr.number;
    if pr.state != PullState::Merged {
        require_mergeable(task.id, &pr, options)?;
        if options.dry_run {
            return Ok(Some(Rehearsal {
                id: task.id,
                into: target,
                pull_request: Some(number),
                files: Vec::new(),
                checks: Vec::new(),
            }));
        }
        project
            .progress
            .step(&format!("merging pull request #{number}"));
        // The forge merges only if the head is still this one.
        let mut pull = connection.forge.pull(number)?;
        pull.head = Some(pr.pushed);
        let strategy = options.strategy.unwrap_or(held.settings()?.land.strategy);
        let given = options.message.as_deref();
        let message = merge_message(project, task, &pull, strategy, given)?;
        connection.forge.merge(&pull, strategy, message.as_ref())?;
        if connection.refresh(project, task)?.state != PullState::Merged {
            let message = format!("pull request #{number} is not merged yet");
            return Err(Code::Forge.because(message).hint(Step::Fetch).into());
        }
    }
    project.progress.note(&format!(
        "pull request #{number} is merged; the task lands once {target} has it: git pull"
    ));
    Ok(None)
}

/// None where the forge's own message will do. That of a squash does not, since it may drop what the
/// commits said and whom they credited.
fn merge_message(
    project: &Project,
    task: &Task,
    pull: &Pull,
    strategy: Strategy,
    given: Option<&str>,
) -> Result<Option<MergeMessage>> {
    let repo = &project.repo;
    // Another clone may have shipped it.
    let here = task.commits().iter().filter(|id| repo.has(**id));
    let commits = here
        .map(|id| repo.commit(*id))
        .collect::<Result<Vec<_>>>()?;
    let sources = Sources {
        project,
        task,
        commits: &Vec::from_iter(&commits),
        given,
    };
    let text = match (strategy, given) {
        (Strategy::Squash, None) if commits.len() < task.commits().len() => return Ok(None),
        (Strategy::Squash, _) => sources.of_squash_under(&pull.title)?,
        (Strategy::Merge, Some(_)) => sources.of_merge()?,
        (Strategy::Rebase, Some(_)) => {
            message::note_unused(project, "a rebase");
            return Ok(None);
        }
        (Strategy::Merge | Strategy::Rebase, None) => return Ok(None),
    };
    let (subject, body) = text.split_once('\n').unwrap_or((&text, ""));
    Ok(Some(MergeMessage {
        subject: given.is_some().then(|| subject.to_owned()),
        body: body.trim().to_owned(),
    }))
}

/// A pull request is merged only if it is open, green, and at the head that the tribunal passed.
fn require_mergeable(id: TaskId, pr: &PullRequest, options: &LandOptions) -> Result<(), Refusal> {
    let refuse = |code: Code, why: &str, hint: Hint| {
        Err(code
            .because(format!("pull request #{} {why}", pr.number))
            .hint(hint))
    };
    let resume = Step::On(id, Action::Resume);
    if pr.state == PullState::Closed {
        let hint = Hint::new("open another", Step::On(id, Action::Ship));
        return refuse(Code::WrongState, "was closed without being merged", hint);
    }
    if pr.state == PullState::Draft {
        return refuse(
            Code::WrongState,
            "is a draft",
            format!("mark it ready: {}", pr.url).into(),
        );
    }
    if pr.head != pr.pushed {
        return refuse(
            Code::WrongState,
            "has commits that the tribunal has not seen",
            resume.into(),
        );
    }
    match pr.checks {
        PullChecks::Passed => Ok(()),
        PullChecks::None if options.without_ci => Ok(()),
        PullChecks::None => {
            let hint = Hint::new(
                "if none will come",
                Step::With(id, Action::Land, Flag::WithoutCi),
            );
            refuse(Code::WrongState, "has no checks, or none yet", hint)
        }
        PullChecks::Failed => refuse(Code::Check, "has failing checks", resume.into()),
        PullChecks::Pending => refuse(
            Code::WrongState,
            "has checks that have not finished",
            Step::Fetch.into(),
        ),
        PullChecks::Unreadable => refuse(
            Code::Forge,
            "has checks that cannot be read",
            Step::Doctor.into(),
        ),
    }
}
