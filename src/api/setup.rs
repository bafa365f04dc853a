//! Requests about the repository and its setup.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Commander, answer::Answer};
use crate::{
    flow::{
        look::task_view::{self, TaskView},
        project::Project,
        run::queue,
        setup::{
            doctor::{self, Diagnosis, Level},
            edits::{Edit, Plan},
            git_hooks::{self, Hook},
            init::{self, InitOptions},
            manual, repair,
            repairs::Repairs,
            stop_hook,
        },
    },
    process::OrTrace,
    refusal::{Code, Hint, Refusal},
    task::Step,
    text::count,
};

/// What `init` has changed, or in a dry run would change.
pub struct Initialised {
    pub plan: Plan,
    /// The checkout, from which people are shown the paths.
    pub top: Option<PathBuf>,
    pub dry_run: bool,
}

impl Serialize for Initialised {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let change = |edit: &Edit| json!({"path": edit.path.to_string_lossy(), "action": edit.action(), "what": edit.what});
        let changes: Vec<Value> = self.plan.edits.iter().map(change).collect();
        json!({"changes": changes, "advice": self.plan.advice, "dry_run": self.dry_run})
            .serialize(to)
    }
}

#[derive(Serialize)]
pub struct Diagnoses {
    /// Empty unless a repair was asked for.
    pub repairs: Repairs,
    pub findings: Vec<Diagnosis>,
}

/// `init --man`, which needs no repository. Each page comes as its file's name and its text.
pub fn install_manual(pages: &[(&str, &str)], options: &InitOptions) -> Result<Initialised> {
    let plan = manual::plan(pages, options.intent())?;
    if !options.dry_run {
        plan.apply_to_files()?;
    }
    Ok(Initialised {
        plan,
        top: None,
        dry_run: options.dry_run,
    })
}

impl Commander {
    pub fn init(&self, options: &InitOptions) -> Result<Initialised> {
        let project = &self.project;
        queue::refuse_in_camp(project)?;
        let plan = init::plan(project, options)?;
        if !options.dry_run {
            plan.apply(project)?;
        }
        Ok(Initialised {
            plan,
            top: Some(
                init::checkout(project)
                    .unwrap_or(project.repo.root())
                    .to_owned(),
            ),
            dry_run: options.dry_run,
        })
    }

    /// Mends what it can, and then looks everything over as `doctor` does.
    pub fn repair(&self) -> Result<Answer<Diagnoses>> {
        queue::refuse_in_camp(&self.project)?;
        let mut repairs = Repairs::default();
        let Err(error) = repair::repair(&self.project, &mut repairs) else {
            return self.diagnose(repairs);
        };
        let findings = Vec::new();
        Ok(self.answer(Diagnoses { repairs, findings }, Some(Refusal::of(&error))))
    }

    /// It is refused if any finding is a problem.
    pub fn doctor(&self) -> Result<Answer<Diagnoses>> {
        self.diagnose(Repairs::default())
    }

    fn diagnose(&self, repairs: Repairs) -> Result<Answer<Diagnoses>> {
        let _looking = self.only_look();
        let findings = doctor::examine(&self.project)?;
        let refusal = match findings
            .iter()
            .filter(|it| it.level == Level::Problem)
            .count()
        {
            0 => None,
            problems => Some(Code::Failed.because(format!("found {}", count(problems, "problem")))),
        };
        Ok(self.answer(Diagnoses { repairs, findings }, refusal))
    }

    /// Warns of what has been done to a damaged ledger, by any process, since that was last told.
    pub fn tell_of_recovery(&self) {
        let Project {
            ledger, progress, ..
        } = &self.project;
        // A soldier would keep the news from the commander.
        if self.project.environment().has("VEXILLUM_TASK") {
            return;
        }
        let report = ledger
            .take_recovery_report()
            .or_trace("read the report of a recovery");
        let Some(report) = report.filter(|report| !report.is_empty()) else {
            return;
        };
        let warning = Code::Failed.because("the ledger was damaged, and has been mended");
        progress.warn(&warning.evidence(report).in_full());
        let has_remote = !self.project.repo.remote_names().is_empty();
        if has_remote && ledger.losses().is_ok_and(|losses| !losses.is_empty()) {
            progress.advise(&Hint::new("take in what a remote has", Step::Repair));
        }
    }

    /// Acts for one of git's hooks. It is refused only where git is meant to stop.
    pub fn git_hook(&self, hook: Hook) -> Result<(), Refusal> {
        git_hooks::run(&self.project, hook)
    }

    /// For a commanding agent's Stop hook: the tasks that have come to need it since it was last told.
    pub fn news_for_stop_hook(&self, session: Option<&str>) -> Result<Vec<TaskView>> {
        task_view::of_each(&self.project, stop_hook::news(&self.project, session)?)
    }
}
