//! A person in a soldier's camp: the harness's own interface, or any command.

use std::process::Stdio;

use anyhow::Result;

use crate::{
    flow::{
        camps::{equip, provision},
        facts::judge,
        project::{Held, Project},
    },
    process::{self, Invocation, Role},
    soldier,
    task::{Action, Status, TaskId},
};

/// With no `command`, opens the harness on the task's conversation.
pub fn attach(project: &Project, id: TaskId, command: &[String], stdout: Stdio) -> Result<()> {
    let mut held = project.hold(id, Action::Attach)?;
    let camp = provision::for_task(&held)?;
    let task = held.task();
    let invocation = match command.split_first() {
        Some((program, arguments)) => {
            let mut invocation = Invocation::new(program);
            invocation.args(arguments);
            invocation
        }
        None => {
            let conversation = camp.record().conversation;
            soldier::interactive(
                project.environment(),
                &task.order.soldier.harness,
                conversation.as_ref(),
            )
        }
    };
    let mut job = equip::soldier_job(project, task, &camp, Role::Attach, invocation)?;
    if command.is_empty() {
        // A harness finds a conversation only in the folder where it began.
        job.in_folder(&equip::starting_folder(task, &camp));
    }
    project.mailbox(task).empty()?;
    // Ctrl-C is for the program in front. This process must live on to judge the camp.
    process::on_termination(|| ())?;
    let status = job.run_in_foreground(stdout);

    held.end_processes()?;
    held.reload()?;
    judge_again(&mut held)?;
    let status = status?;
    anyhow::ensure!(
        status.success(),
        "{} ended with {status}",
        job.program().display()
    );
    Ok(())
}

fn judge_again(held: &mut Held) -> Result<()> {
    let task = held.task();
    // A manual task that is running is judged when its person says so.
    if task.is_wholly_landed() || task.status == Status::Running {
        return Ok(());
    }
    let ended = judge::as_it_stands(held.project, task, None)?;
    let has_changed =
        ended.report.is_some() || ended.work.as_ref().map(|work| work.head) != task.head();
    // Merely looking around must not wipe out a question, or the reason for a failure.
    if has_changed || matches!(task.status, Status::Interrupted | Status::Unconfirmed) {
        held.record(ended)?;
    }
    Ok(())
}
