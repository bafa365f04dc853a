//! Runs the user's `post-merge` hook after a landing.
//!
//! The hook may take minutes, or call git vx. So a landing only notes that it has moved a base, and
//! the hook runs once the verb or the runner holds no lock.

use anyhow::Result;

use super::unattended;
use crate::{
    flow::project::{MovedBase, Project},
    process::OrTrace,
    refusal::{Code, Refusal},
    task::{Notice, NoticeKind, TaskId},
};

/// A notice is one line, so it has only this many of the last that the hook printed.
const LINES_IN_A_NOTICE: usize = 5;

/// The hook runs once for each base, however often that was moved.
pub(super) fn note(project: &Project, moved: MovedBase) {
    let mut all = project.moved_bases.borrow_mut();
    match all.iter_mut().find(|known| known.branch == moved.branch) {
        Some(known) => known.unattended.extend(moved.unattended),
        None => all.push(moved),
    }
}

/// The landings stand whatever the hook does, so its failure is only told of.
pub fn run_due(project: &Project) {
    for moved in project.moved_bases.take() {
        let Err(error) = run(project, &moved) else {
            continue;
        };
        let failure = Refusal::of(&error);
        project.progress.warn(&failure.in_full());
        for id in moved.unattended {
            leave_notice(project, id, &failure).or_trace("note that a hook failed");
        }
    }
}

fn run(project: &Project, moved: &MovedBase) -> Result<()> {
    let Some(hook) = project.checkout_hook(&moved.branch, "post-merge")? else {
        return Ok(());
    };
    let Some(checkout) = &hook.checkout else {
        return Ok(());
    };
    project.repo.set_orig_head(checkout, moved.from)?;

    project.progress.step("running your post-merge hook");
    let ran = hook.run(if moved.is_squash { "1" } else { "0" })?;
    if !ran.has_passed {
        let message = format!("your post-merge hook failed in {}", checkout.display());
        return Err(Code::Failed.because(message).evidence(ran.printed).into());
    }
    for line in &ran.printed {
        project.progress.note(line);
    }
    Ok(())
}

fn leave_notice(project: &Project, id: TaskId, failure: &Refusal) -> Result<()> {
    let first_shown = failure.evidence.len().saturating_sub(LINES_IN_A_NOTICE);
    let mut text = failure.message.clone();
    for line in &failure.evidence[first_shown..] {
        text += &format!("; {line}");
    }
    project.record(id, Notice::new(NoticeKind::Hook, text))?;
    unattended::remember(project, id)
}
