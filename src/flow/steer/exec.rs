//! Runs a command of the commander's in a task's camp, beside whatever else goes on there.

use std::{os::unix::process::ExitStatusExt, process::Stdio, time::Duration};

use anyhow::Result;

use crate::{
    camp::{Camp, Stage},
    flow::{facts::reconcile, project::Project},
    process::{self, Invocation, Lock, Role},
    refusal::Refusal,
    task::{Action, Status, TaskId, WhyNot},
};

const LOOK_EVERY: Duration = Duration::from_millis(100);
const LOOKS_IN_SILENCE: u32 = 10;

/// Returns the command's exit code, as a shell would give it.
pub fn exec(project: &Project, id: TaskId, command: &[String], stdout: Stdio) -> Result<u8> {
    let camp = await_camp(project, id)?;
    let _lock = Lock::share(&project.paths.exec_lock(id))?;
    let mut invocation = match command.first() {
        Some(program) => Invocation::new(program),
        None => Invocation::new(project.environment().get("SHELL").unwrap_or("sh".as_ref())),
    };
    invocation.args(command.iter().skip(1));
    let mut job = camp.job(Role::Attach, id, invocation)?;
    // With the task's own mark, the start and the end of each turn would end it.
    job.mark_apart();
    if project.pool.here().is_some_and(|(here, _)| here == id) {
        job.in_folder(&camp.path.join(&project.repo.prefix));
    }

    // Ctrl-C is for the program in front. This process must live on to end what that leaves behind.
    process::on_termination(|| ())?;
    let status = job.run_in_foreground(stdout)?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(1))
}

/// A task that has only just started is still having its camp set up.
fn await_camp(project: &Project, id: TaskId) -> Result<Camp> {
    let mut looks = 0;
    loop {
        let task = reconcile::get(project, id)?;
        project.require(&task, Action::Exec)?;
        let is_being_set_up =
            task.status == Status::Running && task.pause.is_none() && project.is_held(id);
        match project.pool.leased(id)? {
            Some(camp) if camp.record().stage == Stage::Ready => return Ok(camp),
            _ if is_being_set_up => {}
            Some(camp) if camp.record().stage > Stage::Idle => return Ok(camp),
            _ => return Err(Refusal::not_allowed(&task, Action::Exec, WhyNot::NoCamp).into()),
        }
        looks += 1;
        if looks == LOOKS_IN_SILENCE {
            project.progress.note("waiting for its camp to be set up");
        }
        std::thread::sleep(LOOK_EVERY);
    }
}
