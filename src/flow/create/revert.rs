//! Undoes a landing, as a new task that has its work from the start.

use anyhow::Result;

use crate::{
    config::{Strategy, Via},
    flow::{
        accept::land::{self, LandOptions},
        examine::Adjustments,
        facts::{
            judge, reconcile,
            undoing::{self, Landing, REVERTS},
        },
        project::Project,
        run::queue,
    },
    git::{Merge, RefUpdate, Repo},
    hook::trailer,
    refusal::{Code, Hint, Refusal},
    task::{Action, Branch, Harness, Order, Sha, Soldier, Step, Task, TaskId},
    text::headline,
};

/// Makes the task that undoes `task`. It is done, and has not landed.
pub fn prepare(project: &Project, task: &Task) -> Result<TaskId> {
    project.require(task, Action::Revert)?;
    let open = project.ledger.open_tasks()?;
    if let Some(earlier) = open
        .iter()
        .find(|it| it.order.reverts == Some(task.id) && it.is_in_play())
    {
        let refusal =
            Code::WrongState.because(format!("{} is there to do that", earlier.id.short()));
        return Err(refusal
            .hint(Step::Next(earlier.id))
            .about(Action::Revert, task.id)
            .into());
    }
    let repo = &project.repo;
    let (base, start, landings) = find_on_base(project, task)
        .map_err(|error| Refusal::of(&error).about(Action::Revert, task.id))?;
    let tree = without(repo, start, &landings)?;

    // A title that was not given is a part of the prompt, and stays out of history.
    let what = match task.order.public_title() {
        Some(title) => title.to_owned(),
        None => repo.commit(start)?.subject().to_owned(),
    };
    let title = format!("Revert \"{}\"", headline(&what, 150));
    let mut message = format!("{title}\n");
    for commit in landings.iter().flat_map(|landing| &landing.commits) {
        message += &format!("\n{REVERTS}{commit}.");
    }
    let prompt = format!("Undo what task {} has landed.", task.id);
    let order = Order {
        titled: true,
        from: Some(start),
        reverts: Some(task.id),
        email: Some(repo.user().email),
        ..Order::plain(title, prompt.into(), base, Soldier::plain(Harness::MANUAL))
    };
    let id = project.ledger.write(|tx| {
        let id = tx.reserve(&order.title)?;
        let started = queue::next_turn(tx.create(id, order.clone())?, start);
        tx.append(id, started)?;
        Ok(id)
    })?;
    // Signing may ask for a passphrase, and the ledger is not to be locked meanwhile.
    let commit = repo.user_commit(tree, &[start], &trailer::add(&message, id))?;
    repo.update_refs(&[RefUpdate::Set {
        name: Branch::of_mission(id).full(),
        new: commit,
        old: None,
    }])?;
    project.record(id, judge::as_it_stands(project, &project.task(id)?, None)?)?;
    Ok(id)
}

/// The base, the last commit that the task gave it, and all its landings.
fn find_on_base(project: &Project, task: &Task) -> Result<(Branch, Sha, Vec<Landing>)> {
    let repo = &project.repo;
    if let (Some(landed), Some(landings)) = (&task.landed, undoing::landings(repo, task)?)
        && let Some(tip) = repo.tip(&landed.into)?
        && repo.contains(tip, landed.commit)?
    {
        let foreign: Vec<_> = landings
            .iter()
            .flat_map(|landing| &landing.foreign)
            .collect();
        if !foreign.is_empty() {
            let refusal =
                Code::Refused.because("it was merged together with commits that are not its own");
            return Err(refusal
                .evidence(foreign)
                .hint("use git revert on the commits that should go")
                .into());
        }
        return Ok((landed.into.clone(), landed.commit, landings));
    }
    Err(Code::WrongState
        .because("its base here does not have the commit that it landed as")
        .hint("git pull, or if the base was rebased, use git revert")
        .into())
}

/// The tree of `start`, less what each of the landings changed.
fn without(repo: &Repo, start: Sha, landings: &[Landing]) -> Result<Sha> {
    let mut result = start;
    for landing in landings.iter().rev() {
        let inverse = repo.scratch_commit(repo.tree_of(landing.from)?, &[landing.to])?;
        result = match repo.pick(&repo.commit(inverse)?, result, start)? {
            Merge::Clean(tree) => repo.scratch_commit(tree, &[result])?,
            Merge::Conflict(files) => {
                let refusal = Code::Conflict.because(
                    "it landed in parts, and other work between them changed the same lines",
                );
                return Err(refusal
                    .evidence(files)
                    .hint("use git revert for each part")
                    .into());
            }
        };
    }
    repo.tree_of(result)
}

/// Lands the task `id` that `prepare` has made, unless that must go through a pull request.
pub fn land(project: &Project, id: TaskId, adjustments: &Adjustments) -> Result<()> {
    let task = project.task(id)?;
    let settings = project.settings(&task)?;
    if settings.land.via == Via::Pr {
        let words = "this repository lands through pull requests";
        project
            .progress
            .advise(&Hint::new(words, Step::On(id, Action::Ship)));
        return Ok(());
    }
    let options = LandOptions {
        // A revert is one commit on top of the base, as it is with git.
        strategy: Some(Strategy::Rebase),
        adjustments: adjustments.clone(),
        ..LandOptions::default()
    };
    match land::land(project, std::slice::from_ref(&task), &options)?
        .batch
        .refusal()
    {
        Some(refusal) if refusal.code == Code::Conflict => {
            let hint = Hint::new("resolve them in its camp", Step::On(id, Action::Resume));
            return Err(refusal.hint(hint).into());
        }
        Some(refusal) => return Err(refusal.into()),
        None => {}
    }
    if let Some(reverted) = task.order.reverts {
        reconcile::get(project, reverted)?;
    }
    Ok(())
}
