//! What a crash or another program may have left: in the checkout, the locks, the ledger and the branches.

use anyhow::Result;

use super::Doctor;
use crate::{
    flow::{facts::reconcile, setup::branches},
    git::LockFile,
    ledger::NotesRef,
    process::OrTrace,
    refusal::{Code, Hint},
    task::{Step, Task},
    text::{count, quoted},
};

impl Doctor<'_> {
    pub(super) fn checkout(&mut self) -> Result<()> {
        self.topic = "checkout";
        if let Some(unfinished) = self.project.repo.unfinished_advance()? {
            let mut text = format!("a landing on {} was cut short", unfinished.branch);
            if let Some(folder) = unfinished.folder {
                text += &format!(", and may have left {} half updated", folder.display());
            }
            self.problem(text, Step::Repair);
        }
        Ok(())
    }

    pub(super) fn locks(&mut self) -> Result<()> {
        self.topic = "locks";
        let repo = &self.project.repo;
        for LockFile { path, holder } in repo.lasting_locks(repo.lock_files())? {
            let path = path.display();
            match holder {
                Some(pid) => self.note(
                    format!("{path} may be held by the git with process id {pid}"),
                    Hint::new("if it stays after that git has ended", Step::Repair),
                ),
                None => self.problem(
                    format!("{path} was left by a git that was killed"),
                    Step::Repair,
                ),
            }
        }
        Ok(())
    }

    /// Returns the open tasks, if the ledger is sound enough to tell.
    pub(super) fn ledger(&mut self) -> Option<Vec<Task>> {
        self.topic = "ledger";
        let ledger = &self.project.ledger;
        let found_before = self.findings.len();
        for notes in NotesRef::BOTH {
            match ledger.is_sound(notes) {
                Ok(true) => {}
                Ok(false) => {
                    let text = format!(
                        "{} is damaged, or differs from its private copy or its alias",
                        notes.public()
                    );
                    self.problem(text, Step::Repair);
                }
                Err(error) => self.fault(&error, "remove that cause, and look again"),
            }
        }
        match ledger.is_indexed_rightly() {
            Ok(true) => {}
            Ok(false) => self.problem(
                "the index of open tasks does not match the notes",
                Step::Repair,
            ),
            Err(error) => self.fault(&error, Step::Repair),
        }
        if self.findings.len() > found_before {
            return None;
        }
        match reconcile::open_tasks(self.project) {
            Ok(open) => {
                self.ok(count(open.len(), "open task"));
                for task in open.iter().filter(|task| task.read_only) {
                    self.note(
                        format!("{} needs a newer git vx", task.id.short()),
                        "upgrade git vx",
                    );
                }
                Some(open)
            }
            Err(error) => {
                self.fault(&error, Step::Repair);
                None
            }
        }
    }

    pub(super) fn losses(&mut self) {
        let ledger = &self.project.ledger;
        let losses = ledger.losses().or_trace("read what was lost");
        let Some(losses) = losses.filter(|losses| !losses.is_empty()) else {
            return;
        };
        let listed = Code::Failed.because("this was lost when the ledger was damaged:");
        let file = quoted(&ledger.losses_file().to_string_lossy());
        self.note(
            listed.evidence(losses).in_full(),
            Hint::new(
                "a sync brings back what a remote has; to forget the rest",
                Step::shell(format!("rm {file}")),
            ),
        );
    }

    pub(super) fn branches(&mut self) {
        self.topic = "branches";
        match branches::damaged(self.project) {
            Ok(names) => {
                for name in names {
                    self.problem(
                        format!("{name} is empty, or has lost objects"),
                        Step::Repair,
                    );
                }
            }
            Err(error) => self.fault(&error, Step::shell("git fsck")),
        }
    }
}
