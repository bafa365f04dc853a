//! Follows a pull request to its merge.

use std::time::Duration;

use anyhow::Result;

use super::{
    connection::Connection,
    feedback::Feedback,
    land::{LandOptions, Rehearsal},
    reading::{self, Reading},
    rivals,
    standing::{Ci, ForPerson, ForSoldier, Settling, Standing},
};
use crate::{
    config::Strategy,
    flow::{
        examine::message::{self, Sources},
        project::{Held, Project},
    },
    forge::{MergeMessage, Merging, Pull, RateLimited},
    refusal::{Code, Hint, Refusal},
    task::{
        Action, Flag, Step, Task, TaskId,
        event::{Prompted, PullChecks, PullRequest, PullReview, PullState, Watch},
    },
};

/// How long `land` waits, each time, for a forge that is still working out whether it can merge.
const WAITS_FOR_THE_FORGE: [Duration; 4] = [
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
];

/// For `status --fetch`. A pull request that cannot be read is recorded as unreadable, so that it
/// does not go on looking green.
pub fn refresh_all(project: &Project, tasks: &[Task]) -> Result<()> {
    let mut is_limited = false;
    for task in tasks {
        let Some(known) = task.pr.as_deref() else {
            continue;
        };
        if known.state == PullState::Merged {
            continue;
        }
        // A forge may ban a user who goes on asking after it has said to wait.
        if !is_limited {
            let Err(error) = refresh(project, task, known.number) else {
                continue;
            };
            project
                .progress
                .warn(&format!("{}: {error:#}", task.id.short()));
            is_limited = error.is::<RateLimited>();
        }
        if known.checks != PullChecks::Unreadable {
            let unreadable = PullRequest {
                checks: PullChecks::Unreadable,
                review: PullReview::Unreadable,
                obstacle: None,
                ..known.clone()
            };
            project.record(task.id, unreadable)?;
        }
    }
    Ok(())
}

fn refresh(project: &Project, task: &Task, number: u64) -> Result<()> {
    project
        .progress
        .step(&format!("reading pull request #{number}"));
    let connection = Connection::open(project, &project.settings(task)?)?;
    let reading = reading::read(project, &connection, task, Ci::Required)?;
    if let Standing::Unreadable(why) = reading.standing {
        project.progress.warn(&format!(
            "{}: pull request #{number} {why}",
            task.id.short()
        ));
    }
    Ok(())
}

/// What the forge has for the soldier, with any commits that it must merge first.
pub fn feedback(project: &Project, task: &Task) -> Result<Prompted> {
    let connection = Connection::open(project, &project.settings(task)?)?;
    let reading = reading::read(project, &connection, task, Ci::Required)?;
    let number = reading.pull.number;
    match &reading.standing {
        Standing::Merged => {
            return Err(Code::WrongState
                .because(format!("pull request #{number} has been merged"))
                .hint(Step::shell("git pull"))
                .into());
        }
        Standing::Unreadable(why) => project
            .progress
            .warn(&format!("pull request #{number} {why}")),
        _ => {}
    }
    Ok(Feedback::gather(project, &connection, task, &reading)?.to_prompt())
}

/// Merges the task's pull request, or adds it to the merge queue. A dry run returns what it would
/// do instead.
pub fn merge(held: &Held, options: &LandOptions) -> Result<Option<Rehearsal>> {
    let project = held.project;
    let task = held.task();
    let target = project.below_the_stack(&project.target_of(task)?)?;
    let connection = Connection::open(project, held.settings()?)?;
    let ci = if options.without_ci {
        Ci::Waived
    } else {
        Ci::Required
    };
    let Reading { standing, pull, .. } = read_once_computed(project, &connection, task.id, ci)?;
    let number = pull.number;
    let merging = match standing {
        Standing::Merged => Merging::Done,
        Standing::Settling(Settling::InQueue) => Merging::Queued,
        Standing::Mergeable if options.dry_run => {
            return Ok(Some(Rehearsal {
                id: task.id,
                into: target,
                pull_request: Some(number),
                files: Vec::new(),
                checks: Vec::new(),
            }));
        }
        Standing::Mergeable => merge_now(held, &connection, &pull, options)?,
        other => return Err(refusal(task.id, &pull, &other).into()),
    };
    let outcome = match merging {
        Merging::Done => Standing::Merged,
        Merging::Queued => Standing::Settling(Settling::InQueue),
    };
    project.progress.note(&format!(
        "pull request #{number} {outcome}; the task lands once {target} has it: git pull"
    ));
    Ok(None)
}

/// With the task as the ledger has it now, since an earlier reading may have been recorded.
fn read_afresh(project: &Project, connection: &Connection, id: TaskId, ci: Ci) -> Result<Reading> {
    let task = project.ledger.read()?.get(id)?;
    reading::read(project, connection, &task, ci)
}

/// A forge takes a moment after each push to the branch or to its base.
fn read_once_computed(
    project: &Project,
    connection: &Connection,
    id: TaskId,
    ci: Ci,
) -> Result<Reading> {
    for wait in WAITS_FOR_THE_FORGE {
        let reading = read_afresh(project, connection, id, ci)?;
        if reading.standing != Standing::Settling(Settling::Computing) {
            return Ok(reading);
        }
        std::thread::sleep(wait);
    }
    read_afresh(project, connection, id, ci)
}

/// `pull` is at the head that the tribunal passed, and the forge merges only if it still is.
fn merge_now(
    held: &Held,
    connection: &Connection,
    pull: &Pull,
    options: &LandOptions,
) -> Result<Merging> {
    let project = held.project;
    let number = pull.number;
    project
        .progress
        .step(&format!("merging pull request #{number}"));
    let strategy = options.strategy.unwrap_or(held.settings()?.land.strategy);
    let given = options.message.as_deref();
    let message = merge_message(project, held.task(), pull, strategy, given)?;
    // Reading the pull request has taken time, and a merge cannot be called back.
    project.repo.waiter.control().check()?;
    let now = project.task(held.id())?;
    if now.queued.is_some()
        || now.following != held.task().following && now.watch() == Some(Watch::Over)
    {
        let refusal = Code::WrongState.because("it changed while its pull request was being read");
        return Err(refusal.hint(Step::On(now.id, Action::Show)).into());
    }
    rivals::refuse_if_beaten(held.project, held.task())?;
    let merging = connection.forge.merge(pull, strategy, message.as_ref())?;
    if merging == Merging::Queued && given.is_some() {
        message::note_unused(project, "a merge queue");
    }
    if read_afresh(project, connection, held.task().id, Ci::Waived)?.standing == Standing::Merged {
        return Ok(Merging::Done);
    }
    if merging == Merging::Done {
        let message = format!("pull request #{number} is not merged yet");
        return Err(Code::Forge.because(message).hint(Step::Fetch).into());
    }
    Ok(Merging::Queued)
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

/// Why a pull request that stands so is not merged, and the way on.
pub fn refusal(id: TaskId, pull: &Pull, standing: &Standing) -> Refusal {
    let message = format!("pull request #{} {standing}", pull.number);
    let on_the_forge = |words: &str| Hint::from(format!("{words}: {}", pull.url));
    let resume = Step::On(id, Action::Resume);
    let without_ci = Step::With(id, Action::Land, Flag::WithoutCi);
    let hint = match standing {
        Standing::Unreadable(why) => {
            return Refusal {
                message,
                ..why.clone()
            };
        }
        Standing::Closed => Hint::new("open another", Step::On(id, Action::Ship)),
        Standing::NeedsSoldier(_) | Standing::NeedsPerson(ForPerson::ChangesRequested) => {
            resume.into()
        }
        Standing::NeedsPerson(ForPerson::Draft) => on_the_forge("mark it ready"),
        Standing::NeedsPerson(ForPerson::Retargeted { from, .. }) => {
            on_the_forge(&format!("change its base to {from}, or merge it there"))
        }
        Standing::NeedsPerson(ForPerson::ManualJob) => {
            Hint::new("start it, or if the forge does not require it", without_ci)
        }
        Standing::NeedsPerson(ForPerson::Blocked(_)) => on_the_forge("see what it needs"),
        Standing::Settling(Settling::NoChecks) => Hint::new("if none will come", without_ci),
        Standing::Settling(Settling::EarlierFailures(_)) => {
            on_the_forge("if they will not run again, merge it there")
        }
        Standing::Settling(_) | Standing::Mergeable | Standing::Merged => Step::Fetch.into(),
    };
    let code = match standing {
        Standing::NeedsSoldier(ForSoldier::FailingChecks) => Code::Check,
        Standing::NeedsSoldier(ForSoldier::Conflicts) => Code::Conflict,
        _ => Code::WrongState,
    };
    code.because(message).hint(hint)
}
