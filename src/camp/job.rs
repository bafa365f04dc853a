//! The only way to run anything in a camp.

use std::path::PathBuf;

use anyhow::Result;

use super::Camp;
use crate::{
    process::{Invocation, Job, Role, family},
    task::{Sha, TaskId},
};

impl Camp {
    /// `invocation` as it runs here on behalf of `task`. If it is confined, the camp must have been
    /// lent its private git directory.
    pub fn job(&self, role: Role, task: TaskId, invocation: Invocation) -> Result<Job> {
        let mut job = Job::new(&self.repo.environment, role, invocation);
        // A reviewer runs none of the author's code, so nothing is pointed at that.
        if role != Role::Reviewer {
            self.redirect(&mut job, role)?;
        }
        self.confine(&mut job, role)?;
        job.in_folder(&self.path)
            .env("VEXILLUM_TASK", task.to_string())
            .env("VEXILLUM_SLOT", self.slot.to_string())
            .env("VEXILLUM_PORT", self.port().to_string())
            .mark_in(self.mark_file(task));
        Ok(job)
    }

    /// A borrowed camp has its own, since its task may have a soldier at work in another camp meanwhile.
    pub fn mark_file(&self, task: TaskId) -> PathBuf {
        if self.is_borrowed() {
            family::mark_file(&self.repo.state_folder(), &self.name)
        } else {
            family::mark_file(&self.repo.state_folder(), task)
        }
    }

    /// The first of ten ports. They lie below the range that systems hand out, at an offset for each repository.
    pub fn port(&self) -> u32 {
        let offset = Sha::digest(&[&self.repo.common.to_string_lossy()])
            .0
            .as_bytes()[0];
        10_000 + (u32::from(offset) * 8 + self.slot % 2200) % 2200 * 10
    }
}
