//! `camp.setup` and `camp.teardown`. Each setup is followed by a teardown, even if the process that
//! began it is killed: the camp's record says that one is owed, until one has run to its end.

use std::{fmt, path::PathBuf};

use anyhow::Result;

use super::{causes, confine};
use crate::{
    camp::{Camp, Stage},
    config::Settings,
    flow::project::{Project, TaskContext},
    gate::checks,
    hook,
    process::{
        self, Invocation, OrTrace, Role,
        control::{Control, Stopped},
    },
    refusal::{Code, Refusal},
    task::TaskId,
};

/// Ends the name of a script's log, where that ran in a camp for checks.
const FOR_CHECKS: &str = "-for-checks";

/// Marks an error as the failure of `camp.setup` itself, as opposed to a fault of git vx.
#[derive(Debug)]
pub struct SetupFailed;

impl fmt::Display for SetupFailed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the camp could not be set up")
    }
}

pub(super) fn set_up(context: TaskContext, camp: &Camp) -> Result<()> {
    let owes_teardown = context.settings.camp.teardown.is_some();
    if let Some(script) = &context.settings.camp.setup {
        camp.update_record(|record| {
            record.stage = Stage::SettingUp;
            record.owes_teardown = owes_teardown;
        })?;
        if let Some(failure) = run_setup(context, camp, script)? {
            return Err(anyhow::Error::new(failure).context(SetupFailed));
        }
    }
    camp.update_record(|record| {
        record.stage = Stage::Ready;
        record.owes_teardown = owes_teardown;
    })
}

/// The setup may install hooks. So while it runs, the camp has none of ours, and an installer finds
/// what it would find in any other worktree.
fn run_setup(context: TaskContext, camp: &Camp, script: &str) -> Result<Option<Refusal>> {
    let project = context.project;
    for ours in hook::checkout::in_the_way_of(&project.repo, script) {
        process::remove(&ours)?;
        project.progress.note(&format!(
            "{} makes way for the hook of Git LFS; status notices landings instead",
            ours.display()
        ));
    }
    camp.forget_other_store_of_pnpm(&project.paths.all_caches())?;
    let scripts = Scripts::of(context, camp);
    if camp.is_borrowed() {
        return confine::run(project, camp, Role::Setup, || scripts.run("setup", script));
    }
    project.camp_hooks().lift(&camp.worktree)?;
    camp.forget_what_setup_configured()?;
    let ran = confine::run(project, camp, Role::Setup, || {
        let failure = scripts.run("setup", script)?;
        camp.keep_what_setup_configured()?;
        Ok(failure)
    });
    project.install_hooks(camp)?;
    ran
}

/// Runs `checks`, and leaves the log of the setup for the task's last checks as it was.
pub fn keeping_log_of_setup<T>(project: &Project, task: TaskId, checks: impl FnOnce() -> T) -> T {
    let log = project
        .paths
        .transcripts(task)
        .join(format!("setup{FOR_CHECKS}.log"));
    let aside = log.with_extension("kept");
    let is_aside = std::fs::rename(&log, &aside).is_ok();
    let result = checks();
    if is_aside {
        std::fs::rename(aside, log).or_trace("put the setup's log back");
    }
    result
}

/// Runs `camp.teardown` for the task that has the camp, and returns whether there was one to run.
pub fn tear_down(context: TaskContext, camp: &Camp) -> Result<bool> {
    let record = camp.record();
    // The setting may have been added since the setup.
    let is_owed = record.owes_teardown || record.stage >= Stage::SettingUp;
    if !is_owed {
        return Ok(false);
    }
    // It is owed even after a stop. A stop that cuts it short stays remembered in `context.control`.
    let scripts = Scripts {
        control: &context.control.for_cleanup(),
        ..Scripts::of(context, camp)
    };
    scripts.tear_down()
}

/// Runs the teardown that an earlier user of the camp did not live to run. It gets that user's task
/// and settings, or `otherwise` where those cannot be read any more.
pub(super) fn tear_down_if_left_owing(
    project: &Project,
    camp: &Camp,
    otherwise: &Settings,
    control: &Control,
) -> Result<()> {
    let record = camp.record();
    let (true, Some(task)) = (record.owes_teardown, record.task) else {
        return Ok(());
    };
    let settings = project
        .task(task)
        .and_then(|task| project.settings(&task))
        .or_trace("read the settings of a camp's last task");
    let scripts = Scripts {
        project,
        camp,
        task,
        settings: settings.as_ref().unwrap_or(otherwise),
        control,
        // The task's own mark may be that of a soldier at work in another camp.
        mark_file: project.paths.mark_file(&camp.name),
    };
    scripts.tear_down()?;
    Ok(control.check()?)
}

struct Scripts<'a> {
    project: &'a Project,
    camp: &'a Camp,
    task: TaskId,
    settings: &'a Settings,
    control: &'a Control,
    mark_file: PathBuf,
}

impl<'a> Scripts<'a> {
    fn of(context: TaskContext<'a>, camp: &'a Camp) -> Self {
        Self {
            project: context.project,
            camp,
            task: context.task.id,
            settings: context.settings,
            control: context.control,
            mark_file: camp.mark_file(context.task.id),
        }
    }

    /// Its failure is only a warning, so that it keeps no camp from being struck.
    fn tear_down(&self) -> Result<bool> {
        let Some(script) = &self.settings.camp.teardown else {
            self.camp
                .update_record(|record| record.owes_teardown = false)?;
            return Ok(false);
        };
        self.camp.update_record(|record| {
            record.owes_teardown = true;
            if record.stage > Stage::CheckedOut {
                record.stage = Stage::CheckedOut;
            }
        })?;
        let progress = &self.project.progress;
        match confine::run(self.project, self.camp, Role::Setup, || {
            self.run("teardown", script)
        }) {
            Ok(None) => {}
            Ok(Some(failure)) => progress.warn(&failure.in_full()),
            Err(error) => {
                progress.warn(&format!("camp.teardown: {error:#}"));
                if error.is::<Stopped>() {
                    return Ok(true);
                }
            }
        }
        self.camp
            .update_record(|record| record.owes_teardown = false)?;
        Ok(true)
    }

    /// Runs `camp.<name>`, and returns what went wrong if it did not exit with 0.
    fn run(&self, name: &str, script: &str) -> Result<Option<Refusal>> {
        let Self { project, camp, .. } = self;
        project.progress.step(&format!("camp.{name}: {script}"));
        let suffix = if camp.is_borrowed() { FOR_CHECKS } else { "" };
        let log = project
            .paths
            .transcripts(self.task)
            .join(format!("{name}{suffix}.log"));
        let mut job = camp.job(Role::Setup, self.task, Invocation::shell(script))?;
        job.mark_in(self.mark_file.clone());
        let max_size = self.settings.transcripts.max_size;
        let ran = checks::run(job, self.control, checks::DEFAULT_TIMEOUT, &log, max_size)?;
        if ran.exit_code() == 0 {
            return Ok(None);
        }
        if let Some(cause) = causes::outside_the_work(project, camp, script, &ran)? {
            return Err(cause.into());
        }
        let failure = Code::Check.because(format!("camp.{name} {}", ran.how_it_ended()));
        Ok(Some(failure.evidence(ran.evidence())))
    }
}
