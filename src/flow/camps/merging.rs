//! Merges a base, or a parent's later work, into a task's camp.

use anyhow::Result;

use super::{overwrites, provision, scripts::SetupFailed};
use crate::{
    brief::news,
    camp::{Camp, MergeResult, Stage, outdates_setup},
    flow::{
        facts::judge,
        project::{Held, TaskContext},
    },
    git::{Change, Merge, Repo},
    refusal::Refusal,
    task::{
        Sha, Task,
        event::{Ended, Stacked},
    },
};

/// Merges into the camp the commit that the newest unheard message asks for, or else what is new in
/// the task's parent. Returns what to tell the soldier of that.
pub fn merge_in(held: &Held, camp: &Camp) -> Result<Option<String>> {
    let task = held.task();
    let asked = task
        .unheard_messages()
        .iter()
        .rev()
        .find_map(|message| message.merge);
    if asked.is_none() && (task.order.parent().is_none() || task.branch().is_none()) {
        return Ok(None);
    }
    let Some(head) = camp.head()? else {
        return Ok(None);
    };
    let wanted = match asked {
        Some(commit) => Some(commit),
        None => held.project.news_from_parent(task, head)?,
    };
    match wanted {
        Some(commit) => merge(held, camp, head, commit),
        None => Ok(None),
    }
}

/// Merges `commit` into the camp of a task at rest, and returns its new verdict, which is not recorded
/// yet. Nothing is done where that would need a person or a soldier.
pub fn merge_if_clean(held: &Held, commit: Sha) -> Result<Option<Ended>> {
    let (project, task) = (held.project, held.task());
    let (Some(head), Some(camp)) = (task.head(), project.pool.leased(task.id)?) else {
        return Ok(None);
    };
    let is_as_judged = camp.head()? == Some(head)
        && project.repo.branch_in(&camp.worktree)? == task.branch()
        && !camp.contents()?.is_dirty();
    let stand_in = project.stand_in_for(task, head, commit)?;
    if !is_as_judged || matches!(project.repo.merge(stand_in, head)?, Merge::Conflict(_)) {
        return Ok(None);
    }
    merge(held, &camp, head, commit)?;
    if camp.head()? == Some(head) {
        return Ok(None);
    }
    judge::as_it_stands(project, &project.task(task.id)?, None).map(Some)
}

fn merge(held: &Held, camp: &Camp, head: Sha, commit: Sha) -> Result<Option<String>> {
    let (project, task) = (held.project, held.task());
    let repo = &project.repo;
    if !repo.has(commit) || repo.contains(head, commit)? {
        return Ok(None);
    }
    // What others have pushed to its own pull request is no base.
    let is_a_base = task.order.parent().is_some() && !holds_own_work(repo, task, commit)?;
    let commit = if is_a_base {
        let onto = project.stand_in_for(task, head, commit)?;
        project.record(task.id, Stacked { onto })?;
        onto
    } else {
        commit
    };
    let arriving = repo.changes(repo.merge_base(head, commit)?, commit)?;
    let has_undone_setup = camp.undo_setup_output(&arriving.iter().map(|it| &it.path).collect())?;
    let (mut told, conflicts) = match camp.merge(commit, || project.take_back(camp))? {
        MergeResult::Merged => (news::merged(commit), Some(Vec::new())),
        MergeResult::Conflicts(files) => (news::merge_has_conflicts(commit, &files), Some(files)),
        MergeResult::NotStarted(said) => (news::merge_by_hand(commit, &said), None),
    };

    let context = held.context()?;
    let Some(setup) = &context.settings.camp.setup else {
        return Ok(Some(told));
    };
    let inputs: Vec<&Change> = arriving
        .iter()
        .filter(|it| outdates_setup(it, setup))
        .collect();
    if inputs.is_empty() && !has_undone_setup {
        return Ok(Some(told));
    }
    // The setup must wait for the soldier if its files are not merged yet.
    let are_inputs_merged = conflicts.is_some_and(|conflicts| {
        !inputs
            .iter()
            .any(|input| conflicts.iter().any(|file| input.path == *file))
    });
    told += "\n\n";
    if are_inputs_merged {
        let backup = camp.back_up(&camp.contents()?)?;
        told += &set_up_again(context, camp, setup)?;
        if let Some(overwritten) = overwrites::tell_of(context, camp, &backup)? {
            told += &format!("\n\n{overwritten}");
        }
    } else {
        told += &news::set_up_after_merging(setup);
    }
    Ok(Some(told))
}

fn holds_own_work(repo: &Repo, task: &Task, commit: Sha) -> Result<bool> {
    match task.commits().first() {
        Some(first) => repo.contains(commit, *first),
        None => Ok(false),
    }
}

/// Returns what to tell the soldier. It may well be able to mend a setup that fails.
fn set_up_again(context: TaskContext, camp: &Camp, setup: &str) -> Result<String> {
    match provision::set_up_again(context, camp) {
        Ok(()) => Ok(news::has_been_set_up_again(setup)),
        Err(error) if error.is::<SetupFailed>() => {
            // The setup is the soldier's now. The next turn would otherwise run it, and fail the task.
            camp.update_record(|record| record.stage = Stage::Ready)?;
            let why = Refusal::of(&error).in_full();
            Ok(news::setup_has_failed(setup, &why))
        }
        Err(error) => Err(error),
    }
}
