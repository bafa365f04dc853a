//! The camps, and whatever else lies in their folder.

use super::Doctor;
use crate::{
    camp::{Camp, Lease},
    flow::setup::space,
    process,
    refusal::Hint,
    task::{Step, Task},
    text::{count, quoted},
};

impl Doctor<'_> {
    pub(super) fn camps(&mut self, open: Option<&[Task]>) {
        self.topic = "camps";
        let pool = &self.project.pool;
        let camps = pool.camps();
        for camp in &camps {
            self.camp(camp, open);
        }
        // Before the first dispatch there is no folder.
        for entry in std::fs::read_dir(&pool.folder)
            .into_iter()
            .flatten()
            .flatten()
        {
            let path = entry.path();
            // A setup links the dependencies that must lie beside a camp.
            if path.is_symlink() {
                continue;
            }
            let real = path.canonicalize().ok();
            if !camps.iter().any(|camp| Some(&camp.path) == real.as_ref()) {
                let text = format!(
                    "{} ({}) is no camp of this repository",
                    path.display(),
                    process::space_taken(&path)
                );
                self.note(
                    text,
                    "look inside, and remove it if nothing there is needed",
                );
            }
        }
        let idle = camps
            .iter()
            .filter(|camp| camp.lease() == Lease::Free)
            .count();
        let summary = format!(
            "{}, {idle} idle, {} in {}",
            count(camps.len(), "camp"),
            process::space_taken(&pool.folder),
            pool.folder.display()
        );
        if !space::has_spare_camps(self.project) {
            self.ok(summary);
        } else {
            self.note(summary + "; more are idle than are needed", Step::Repair);
        }
    }

    fn camp(&mut self, camp: &Camp, open: Option<&[Task]>) {
        let path = quoted(&camp.path.to_string_lossy());
        if !camp.is_sound() {
            self.problem(
                format!("{path} is missing, or is no longer this repository's"),
                Step::Repair,
            );
            return;
        }
        let ledger = &self.project.ledger;
        let is_known = |id| anyhow::Ok(ledger.read()?.try_get(id)?.is_some());
        let has_ended = |id| open.is_some_and(|open| open.iter().all(|task| task.id != id));
        match camp.lease() {
            Lease::Kept => {
                let why = camp.worktree.state_file("locked").unwrap_or_default();
                let text = format!(
                    "{path} ({}) is out of the pool: {}",
                    process::space_taken(&camp.path),
                    why.trim()
                );
                let unlock = Step::shell(format!("git worktree unlock {path}"));
                self.note(
                    text,
                    Hint::new(
                        "save what you need from it, remove that repository, then",
                        unlock,
                    ),
                );
            }
            Lease::Task(id) if has_ended(id) && matches!(is_known(id), Ok(false)) => {
                let fix = match process::Holder::of(&self.project.paths.task_lock(id)) {
                    Some(runner) => Hint::new(
                        "first end its runner, which still works there",
                        Step::shell(format!("kill {}", runner.pid)),
                    ),
                    None => Hint::new(
                        "save what you need from it and from its branch, then",
                        Step::shell(format!("git worktree unlock {path}")),
                    ),
                };
                let id = id.short();
                self.note(
                    format!("{path} is leased to {id}, which the ledger does not know"),
                    fix,
                );
            }
            Lease::Task(id) if has_ended(id) => {
                let size = process::space_taken(&camp.path);
                self.note(
                    format!(
                        "{path} ({size}) is leased to {}, which is not open",
                        id.short()
                    ),
                    Step::Repair,
                );
            }
            Lease::Task(_) | Lease::Free | Lease::SetAside => {}
        }
    }
}
