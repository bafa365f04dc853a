//! Whether this worker could run a task. One that it could not is left for another, and not claimed
//! only to fail.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    config::Settings,
    flow::{
        accept::review,
        camps::confine,
        project::{Project, TaskContext},
    },
    refusal::{Code, Refusal},
    soldier::probe,
    task::{Branch, Harness, Soldier, Step, Task, TaskId},
};

/// Asking an agent takes seconds, so its answer stands for this long.
const LOGIN_KNOWN_FOR: Duration = Duration::from_secs(600);

/// Without one, every soldier's first commit would fail.
pub(super) fn require_identity(project: &Project) -> Result<()> {
    if project.repo.has_identity()? {
        return Ok(());
    }
    let set = "git config user.name worker && git config user.email worker@example.com";
    let refusal =
        Code::Refused.because("git has no name and address here, so no soldier could commit");
    Err(refusal.hint(Step::shell(set)).into())
}

pub(super) struct Ability<'a> {
    project: &'a Project,
    /// Whether each lacks a login, and when that was asked.
    logins: RefCell<HashMap<Harness, (bool, Instant)>>,
    /// Each reason is given once.
    told: RefCell<HashSet<String>>,
}

impl<'a> Ability<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            logins: RefCell::default(),
            told: RefCell::default(),
        }
    }

    /// Those of `offered` that can run here. It says why the others cannot.
    pub fn among(&self, offered: &[Task]) -> HashSet<TaskId> {
        let mut settings_by_base = HashMap::new();
        let mut runnable = HashSet::new();
        for task in offered {
            let Err(error) = self.require(task, &mut settings_by_base) else {
                runnable.insert(task.id);
                continue;
            };
            let why = Refusal::of(&error).message;
            if self.told.borrow_mut().insert(why.clone()) {
                let id = task.id.short();
                let warning =
                    format!("{id}, and any task like it, is left to other workers: {why}");
                self.project.progress.warn(&warning);
            }
        }
        runnable
    }

    fn require(&self, task: &Task, settings_by_base: &mut HashMap<Branch, Settings>) -> Result<()> {
        let project = self.project;
        self.require_usable(&task.order.soldier)?;

        let target = project.target_of(task)?;
        let Some(base) = project.workers_base(&target)? else {
            // Its base may yet be pushed, and until then it is not claimed.
            return Ok(());
        };
        if !settings_by_base.contains_key(&target) {
            settings_by_base.insert(target.clone(), project.workers_settings(base)?);
        }
        let settings = &settings_by_base[&target];
        confine::require(TaskContext {
            project,
            task,
            settings,
            control: &project.repo.waiter.control(),
        })?;
        if task.order.review {
            let reviewer = review::reviewer_for(project, settings, &target, &task.order.soldier)?;
            self.require_usable(&reviewer)?;
        }
        Ok(())
    }

    fn require_usable(&self, soldier: &Soldier) -> Result<(), Refusal> {
        probe::require_installed(self.project.environment(), soldier)?;
        // Its arguments may name a provider that needs no login.
        if soldier.args.is_empty() && self.lacks_login(&soldier.harness) {
            return Err(Code::Refused.because(format!("{} has no login or key", soldier.harness)));
        }
        Ok(())
    }

    fn lacks_login(&self, harness: &Harness) -> bool {
        if let Some((lacks_it, asked)) = self.logins.borrow().get(harness)
            && asked.elapsed() < LOGIN_KNOWN_FOR
        {
            return *lacks_it;
        }
        let lacks_it = probe::cannot_reach_a_model(self.project.environment(), harness);
        let answer = (lacks_it, Instant::now());
        self.logins.borrow_mut().insert(harness.clone(), answer);
        lacks_it
    }
}
