//! Starts a task over, with a new conversation and perhaps another soldier.

use anyhow::Result;

use super::{stop, vet};
use crate::{
    brief::news,
    camp::Salvage,
    config::Choice,
    flow::{
        camps::strike,
        project::Project,
        run::queue::{self, Place},
    },
    refusal::Hint,
    task::{
        Action, Soldier, Step, Task,
        event::{Prompted, Redispatched},
    },
};

#[derive(Default)]
pub struct RedispatchOptions {
    pub choice: Choice,
    /// Hand the work so far to the new soldier, and do not salvage it.
    pub keep: bool,
}

/// Returns the work that was put aside.
pub fn redispatch(project: &Project, task: &Task, options: &RedispatchOptions) -> Result<Salvage> {
    // All that can be refused is refused before a running turn is stopped.
    project.require(task, Action::Redispatch)?;
    let soldier = new_soldier(project, task, &options.choice)?;
    if task.order.max_tokens.is_some() {
        vet::warn_of_loose_limit(project, &soldier.harness);
    }
    if task.is_active() {
        stop::stop(project, task.id)?;
    }
    let held = project.hold(task.id, Action::Redispatch)?;
    let task = held.task();
    let mut salvage = Salvage::default();
    if !options.keep {
        salvage = strike::vacate(&held)?;
        if let Some(kept) = project.mailbox(task).set_report_aside(task.clock)? {
            project
                .progress
                .note(&format!("its report is kept in {}", kept.display()));
        }
    }

    let is_trusted = project.trusts(task);
    let again = Redispatched {
        soldier,
        keep: options.keep,
    };
    project.ledger.write(|tx| {
        tx.append(task.id, again.clone())?;
        if options.keep {
            tx.append(task.id, Prompted::automatic(news::TAKE_OVER))?;
        }
        if is_trusted {
            queue::enqueue(project, tx, task.id, Place::of(&task.order))?;
        }
        Ok(())
    })?;
    if !is_trusted {
        let start = Step::On(task.id, Action::Start);
        let words = "it came from another clone; to run its commands here";
        project.progress.advise(&Hint::new(words, start));
    }
    Ok(salvage)
}

fn new_soldier(project: &Project, task: &Task, choice: &Choice) -> Result<Soldier> {
    let old = &task.order.soldier;
    if choice.is_empty() {
        return Ok(old.clone());
    }
    let keeps_harness = choice
        .harness
        .as_ref()
        .is_none_or(|harness| *harness == old.harness);
    let has_command = choice.run.is_some() || choice.acp.is_some();
    let soldier = if keeps_harness && choice.profile.is_none() && !has_command {
        // The rest stays, above all the `args`, which may say which provider the code goes to.
        Soldier {
            model: choice.model.clone().or(old.model.clone()),
            effort: choice.effort.clone().or(old.effort.clone()),
            profile: None,
            ..old.clone()
        }
    } else {
        project
            .profiles_on(Some(&project.target_of(task)?))?
            .choose(choice)?
    };
    vet::soldier(project, &soldier, Place::of(&task.order))?;
    Ok(soldier)
}
