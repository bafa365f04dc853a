//! Ends a running turn, takes a task out of the queue, or ends the following of its pull request.

use anyhow::Result;

use crate::{
    flow::{accept::holds, batch::Batch, facts::reconcile, project::Project, run::shipping::Terms},
    process::control::Stopped,
    task::{
        Action, Status, Task, TaskId,
        event::{Followed, Outcome, Reason, Watch},
    },
};

/// Those that are queued go first, since the end of a turn would start one of them.
pub fn stop_each(project: &Project, tasks: &[Task]) -> Batch {
    let mut batch = Batch::of(tasks.iter().map(|task| task.id));
    let (running, others): (Vec<&Task>, Vec<&Task>) = tasks
        .iter()
        .partition(|task| task.status == Status::Running);
    for task in others {
        batch.attempt(stop(project, task.id));
    }
    // Each may take seconds to end, and they can do that side by side.
    for task in &running {
        project.interrupt(task.id, Stopped::ByCommander);
    }
    for task in running {
        batch.attempt(stop(project, task.id));
    }
    batch
}

/// Returns once no process of the task is left. A queued task may start at any moment, so this tries
/// again until it finds the task at rest.
pub fn stop(project: &Project, id: TaskId) -> Result<()> {
    loop {
        let task = reconcile::get(project, id)?;
        if task.runs_on(project.me()) && !task.is_manual() {
            // The runner records the stop itself.
            project.progress.step(&format!("stopping {}", id.short()));
            project.interrupt(id, Stopped::ByCommander);
            project.await_release(id)?;
            continue;
        }
        Terms::forget(project, id);
        let has_started_meanwhile = project.ledger.write(|tx| {
            let now = tx.task(id)?.clone();
            if now.run != task.run {
                return Ok(true);
            }
            // One that is blocked or interrupted would keep its race waiting.
            let holds_up_a_race =
                now.is_contending() && now.keeps_race_waiting() && now.status != Status::Done;
            if now.is_active() || holds_up_a_race {
                tx.append(
                    id,
                    now.ending(Outcome::Failed(Reason::Stopped), "the commander stopped it"),
                )?;
            } else if holds::can_go_on(project, &now) {
                // It would otherwise go on by itself. Work that is done stays so.
                let outcome = match now.status {
                    Status::Done => Outcome::Done,
                    _ => Outcome::Failed(Reason::Stopped),
                };
                tx.append(id, now.ending(outcome, "the commander stopped it"))?;
            } else if matches!(now.watch(), Some(Watch::Active | Watch::Idle | Watch::Lost)) {
                let detail = Some("the commander stopped it".to_owned());
                tx.append(id, Followed::new(Watch::Over, detail))?;
            }
            Ok(false)
        })?;
        if !has_started_meanwhile {
            // Another clone may have ended a turn that a runner here is still working on. Taking
            // the task waits for that runner, and ends whatever it leaves.
            project.interrupt(id, Stopped::ByCommander);
            project.hold(id, Action::Stop)?;
            return Ok(());
        }
    }
}
