//! What this clone has itself checked, waived or had reviewed.
//!
//! The ledger records the same things, but any clone can write to the ledger. So they count only
//! where this store, which never leaves the machine, has them too.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::checks;
use crate::{
    config::Check,
    git::Repo,
    process,
    task::{
        Notice, NoticeKind, Sha, Task,
        event::{CheckRun, Remark, Review, Waiver},
    },
};

pub struct Evidence {
    folder: PathBuf,
}

/// Checks that run in this order on one tree, after the camp's setup.
pub struct Trial<'a> {
    pub tree: Sha,
    /// Stands for how the camp is cleaned and set up.
    pub preparation: String,
    pub checks: &'a [Check],
}

impl Trial<'_> {
    /// All that runs before `check`. It may pass only because of what those commands have built.
    fn conditions_of(&self, check: &Check) -> Sha {
        let earlier = self
            .checks
            .iter()
            .take_while(|other| other.run != check.run);
        let mut commands = vec![self.preparation.as_str()];
        commands.extend(earlier.map(|other| other.run.as_str()));
        Sha::digest(&commands)
    }
}

/// The latest word on one check on one tree.
#[derive(Serialize, Deserialize)]
struct CheckResult {
    conditions: Sha,
    passes: bool,
    /// Some run under these conditions has failed.
    has_failed: bool,
    /// When the run ended. None once another has begun.
    ended_at: Option<Timestamp>,
}

/// What a piece of evidence is about. Each subject has one file, which a later result replaces.
enum Subject<'a> {
    Check {
        tree: Sha,
        check: &'a Check,
    },
    Waiver(&'a Waiver),
    Review {
        task: &'a Task,
        review: &'a Review,
    },
    /// That this commit of the task has passed the tribunal, and was pushed.
    Push {
        task: &'a Task,
        head: Sha,
    },
}

impl Subject<'_> {
    /// Those of waivers and reviews are as the first release made them, so that its files count.
    fn file_name(&self) -> Sha {
        match self {
            Self::Check { tree, check } => Sha::digest(&["check", &tree.to_string(), &check.run]),
            Self::Waiver(waiver) => {
                let what = format!("\0waived {}", waiver.gate);
                Sha::digest(&[&waiver.head.to_string(), &what])
            }
            Self::Push { task, head } => {
                Sha::digest(&["pushed", &task.id.to_string(), &head.to_string()])
            }
            Self::Review { task, review } => {
                // Once the commander says more, the reviewer has not seen all that was asked.
                let said = task.messages.iter().filter(|message| !message.automatic);
                let findings: Vec<String> = review.findings.iter().map(Remark::to_string).collect();
                let changes = said.count() + task.edits_for_the_soldier();
                let what = format!("\0reviewed {} {changes} {findings:?}", task.id);
                Sha::digest(&[&review.head.to_string(), &what])
            }
        }
    }
}

impl Evidence {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder }
    }

    fn read(&self, subject: &Subject) -> Option<String> {
        std::fs::read_to_string(self.file(subject)).ok()
    }

    fn write(&self, subject: &Subject, content: &str) -> Result<()> {
        process::write_atomically(&self.file(subject), content, 0o666)
    }

    fn file(&self, subject: &Subject) -> PathBuf {
        self.folder.join(subject.file_name().to_string())
    }

    /// The files that vouch for a task's waivers, its review and its latest checks.
    pub fn files_of(&self, repo: &Repo, task: &Task) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for waiver in &task.waivers {
            files.push(self.file(&Subject::Waiver(waiver)));
        }
        if let Some(review) = &task.review {
            files.push(self.file(&Subject::Review { task, review }));
        }
        if let Some(pr) = &task.pr {
            files.push(self.file(&Subject::Push {
                task,
                head: pr.pushed,
            }));
        }
        // A commit that this clone does not have was not checked here.
        if let Some(checked) = &task.checked
            && let Some(commit) = checked.commit
            && let Ok(tree) = repo.tree_of(commit)
        {
            for run in &checked.checks {
                let check = &Check::unnamed(&run.command);
                files.push(self.file(&Subject::Check { tree, check }));
            }
        }
        files
    }

    fn result(&self, tree: Sha, check: &Check) -> Option<CheckResult> {
        // What an earlier release wrote does not say how the camp was set up, and so does not count.
        serde_json::from_str(&self.read(&Subject::Check { tree, check })?).ok()
    }

    fn write_result(&self, tree: Sha, check: &Check, result: &CheckResult) -> Result<()> {
        self.write(
            &Subject::Check { tree, check },
            &serde_json::to_string(result)?,
        )
    }

    /// Records a run of `check`, one of the trial's, in place of whatever was known of it.
    pub fn record_check(
        &self,
        trial: &Trial,
        check: &Check,
        exit_code: i32,
        now: Timestamp,
    ) -> Result<()> {
        let conditions = trial.conditions_of(check);
        let result = CheckResult {
            conditions,
            passes: exit_code == 0,
            ended_at: Some(now),
            has_failed: exit_code != 0 || self.has_failed(trial, check),
        };
        self.write_result(trial.tree, check, &result)
    }

    /// It is called before the checks run again, so that no older pass outlives a run that fails
    /// before it reaches them.
    pub fn forget_passes(&self, trial: &Trial) -> Result<()> {
        for check in trial.checks {
            if let Some(mut result) = self.result(trial.tree, check) {
                result.passes = false;
                result.ended_at = None;
                self.write_result(trial.tree, check, &result)?;
            }
        }
        Ok(())
    }

    /// None unless the latest run of every check passed, under the same conditions.
    pub fn passes(&self, trial: &Trial) -> Option<Vec<CheckRun>> {
        let mut runs = Vec::new();
        for check in trial.checks {
            let result = self.result(trial.tree, check)?;
            if !result.passes || result.conditions != trial.conditions_of(check) {
                return None;
            }
            runs.push(checks::outcome(check, 0));
        }
        Some(runs)
    }

    /// Whether `check` passed in its latest run, if that ended at `time` or later.
    pub fn has_passed_since(&self, trial: &Trial, check: &Check, time: Timestamp) -> Option<bool> {
        let result = self.result(trial.tree, check)?;
        let counts = result.ended_at? >= time && result.conditions == trial.conditions_of(check);
        counts.then_some(result.passes)
    }

    /// For a trial that has passed: a notice for each check that had failed on the same tree.
    pub fn flakes(&self, trial: &Trial) -> Vec<Notice> {
        let mut notices = Vec::new();
        for check in trial
            .checks
            .iter()
            .filter(|check| self.has_failed(trial, check))
        {
            let text = format!(
                "the check `{}` failed, and then passed on the same files",
                check.name()
            );
            notices.push(Notice::new(NoticeKind::Flaky, text));
        }
        notices
    }

    /// Whether `check` has failed on the trial's tree, under the same conditions.
    fn has_failed(&self, trial: &Trial, check: &Check) -> bool {
        self.result(trial.tree, check).is_some_and(|result| {
            result.has_failed && result.conditions == trial.conditions_of(check)
        })
    }

    pub fn vouch_for_waiver(&self, waiver: &Waiver) -> Result<()> {
        self.write(&Subject::Waiver(waiver), "")
    }

    /// The task's waivers for the commit `head` that were given on this clone.
    pub fn waivers(&self, task: &Task, head: Sha) -> Vec<Waiver> {
        let counts = |waiver: &&Waiver| {
            waiver.head == head
                && task.can_waive(waiver.gate)
                && self.read(&Subject::Waiver(waiver)).is_some()
        };
        task.waivers.iter().filter(counts).cloned().collect()
    }

    pub fn vouch_for_push(&self, task: &Task, head: Sha) -> Result<()> {
        self.write(&Subject::Push { task, head }, "")
    }

    /// Whether this clone has itself shipped `head`.
    pub fn has_pushed(&self, task: &Task, head: Sha) -> bool {
        self.read(&Subject::Push { task, head }).is_some()
    }

    pub fn vouch_for_review(&self, task: &Task, review: &Review) -> Result<()> {
        self.write(&Subject::Review { task, review }, "")
    }

    /// The review of the task's present work, if a reviewer gave it on this clone.
    pub fn review<'a>(&self, task: &'a Task) -> Option<&'a Review> {
        let review = task.current_review()?;
        let is_vouched_for = self.read(&Subject::Review { task, review }).is_some();
        (is_vouched_for && review.skipped.is_none()).then_some(review)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::story;

    fn empty() -> (tempfile::TempDir, Evidence) {
        let folder = tempfile::tempdir().unwrap();
        let evidence = Evidence::in_folder(folder.path().join("evidence"));
        (folder, evidence)
    }

    fn trial(checks: &[Check]) -> Trial<'_> {
        Trial {
            tree: Sha::digest(&["tree"]),
            preparation: String::new(),
            checks,
        }
    }

    #[test]
    fn only_the_latest_result_of_a_check_counts() {
        let (_folder, evidence) = empty();
        let checks = [Check::unnamed("build"), Check::unnamed("test")];
        let both = trial(&checks);
        evidence
            .record_check(&both, &checks[0], 0, Timestamp::UNIX_EPOCH)
            .unwrap();
        assert_eq!(evidence.passes(&both), None, "one has not run");

        evidence
            .record_check(&both, &checks[1], 0, Timestamp::UNIX_EPOCH)
            .unwrap();
        assert_eq!(evidence.passes(&both).unwrap().len(), 2);

        // Even a failure under other conditions replaces the pass.
        evidence
            .record_check(&trial(&checks[1..]), &checks[1], 1, Timestamp::UNIX_EPOCH)
            .unwrap();
        assert_eq!(evidence.passes(&both), None);
    }

    #[test]
    fn a_pass_holds_only_for_its_tree_its_setup_and_the_checks_before_it() {
        let (_folder, evidence) = empty();
        let checks = [Check::unnamed("build"), Check::unnamed("test")];
        for check in &checks {
            evidence
                .record_check(&trial(&checks), check, 0, Timestamp::UNIX_EPOCH)
                .unwrap();
        }
        assert!(evidence.passes(&trial(&checks[..1])).is_some());
        let other_tree = Trial {
            tree: Sha::digest(&["other"]),
            ..trial(&checks)
        };
        let other_setup = Trial {
            preparation: "install".to_owned(),
            ..trial(&checks)
        };
        for other in [other_tree, other_setup, trial(&checks[1..])] {
            assert_eq!(evidence.passes(&other), None);
        }
    }

    #[test]
    fn a_pass_after_a_failure_is_flaky_unless_the_setup_was_changed_in_between() {
        let (_folder, evidence) = empty();
        let checks = [Check::unnamed("test")];
        evidence
            .record_check(&trial(&checks), &checks[0], 1, Timestamp::UNIX_EPOCH)
            .unwrap();
        evidence.forget_passes(&trial(&checks)).unwrap();
        evidence
            .record_check(&trial(&checks), &checks[0], 0, Timestamp::UNIX_EPOCH)
            .unwrap();
        assert_eq!(evidence.flakes(&trial(&checks)).len(), 1);

        let mended = Trial {
            preparation: "install".to_owned(),
            ..trial(&checks)
        };
        evidence
            .record_check(&mended, &checks[0], 0, Timestamp::UNIX_EPOCH)
            .unwrap();
        assert_eq!(evidence.flakes(&mended), []);
    }

    #[test]
    fn a_waiver_counts_only_if_both_the_ledger_and_this_clone_have_it() {
        let (_folder, evidence) = empty();
        let task = story::task("started done waived");
        let head = task.head().unwrap();
        assert_eq!(evidence.waivers(&task, head), []);

        evidence.vouch_for_waiver(&task.waivers[0]).unwrap();
        assert_eq!(evidence.waivers(&task, head), task.waivers);
        assert_eq!(evidence.waivers(&task, Sha::digest(&["later"])), []);
        assert_eq!(evidence.waivers(&story::task("started done"), head), []);
    }
}
