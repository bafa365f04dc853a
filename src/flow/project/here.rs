//! Finds out what `task::allows` needs to know about this clone.

use std::collections::HashMap;

use anyhow::Result;

use super::Project;
use crate::{
    camp::Contents,
    config::{ForgeKind, Via},
    forge,
    process::{self, OrTrace},
    refusal::Refusal,
    soldier::transcript,
    task::{Action, Branch, Here, Task, TaskId, allows},
};

/// What follows from the settings of one base.
#[derive(Clone, Copy, Default)]
struct BaseFacts {
    is_missing: bool,
    has_checks: bool,
    has_remote: bool,
    has_forge: bool,
    lands_by_pull_request: bool,
}

/// Answers for any number of tasks, and reads the settings of each base only once.
pub struct Surroundings<'a> {
    project: &'a Project,
    bases: HashMap<Branch, BaseFacts>,
}

impl<'a> Surroundings<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            bases: HashMap::new(),
        }
    }

    pub fn of(&mut self, task: &Task) -> Here {
        let project = self.project;
        let base = self.base_facts(task);
        let has_started = task.run.is_some();
        Here {
            is_home: project.is_home_of(task),
            is_trusted: project.trusts(task),
            is_anothers: !project.is_mine(task),
            was_changed_elsewhere: project.ledger.identity().was_changed_elsewhere(task),
            has_commits: task.head().is_some_and(|head| project.repo.has(head)),
            has_transcript: task.transcript_end.is_some()
                || has_started
                    && !transcript::streams(&project.paths.transcripts(task.id)).is_empty(),
            has_leftovers: has_started && project.paths.leftovers(task.id).exists(),
            has_checks: base.has_checks || !task.order.checks.is_empty(),
            has_remote: base.has_remote,
            has_forge: base.has_forge,
            lands_by_pull_request: base.lands_by_pull_request,
        }
    }

    /// Whether this clone lacks the branch that the task was sent to.
    pub fn lacks_base(&mut self, task: &Task) -> bool {
        self.base_facts(task).is_missing
    }

    fn base_facts(&mut self, task: &Task) -> BaseFacts {
        if let Some(known) = self.bases.get(&task.order.base) {
            return *known;
        }
        // Broken settings must not hide a task. A verb that needs them reports the fault itself.
        let settings = self.project.settings(task).or_trace("read the settings");
        let settings = settings.unwrap_or_default();
        let remote = self.project.remote(&settings);
        let address = self.project.repo.remote_url(&remote).ok();
        let facts = BaseFacts {
            is_missing: matches!(self.project.repo.tip(&task.order.base), Ok(None)),
            has_checks: !settings.checks.is_empty(),
            has_remote: address.is_some(),
            has_forge: address.is_some_and(|address| self.can_reach_forge(&address)),
            lands_by_pull_request: settings.land.via == Via::Pr,
        };
        self.bases.insert(task.order.base.clone(), facts);
        facts
    }

    fn can_reach_forge(&self, address: &str) -> bool {
        let environment = self.project.environment();
        // A remote that is a folder on this machine has no host.
        let has_host = gix::url::parse(address).is_ok_and(|url| url.host().is_some());
        let is_installed = |(_, program): &(ForgeKind, &str)| environment.is_installed(program);
        has_host && forge::PROGRAMS.iter().any(is_installed)
    }
}

impl Project {
    /// Refuses unless `action` applies to the task now.
    pub fn require(&self, task: &Task, action: Action) -> Result<(), Refusal> {
        let here = Surroundings::new(self).of(task);
        allows(task, action, &here).map_err(|why| Refusal::not_allowed(task, action, why))
    }

    /// Notes what was just seen in a task's camp, so that `next` can choose between `strike` and
    /// `strike --discard` without looking into every camp.
    pub fn note_leftovers(&self, id: TaskId, contents: &Contents) {
        let file = self.paths.leftovers(id);
        let noted = if contents.is_dirty() || !contents.repositories.is_empty() {
            process::write_if_changed(&file, "", 0o666)
        } else {
            process::remove(&file)
        };
        noted.or_trace("note the camp's leftovers");
    }

    /// Like `note_leftovers`, where a strike has been refused for whatever reason.
    pub fn note_refused_strike(&self, id: TaskId) {
        process::write_if_changed(&self.paths.leftovers(id), "", 0o666)
            .or_trace("note the camp's leftovers");
    }
}
