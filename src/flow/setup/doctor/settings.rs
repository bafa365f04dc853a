//! The settings, and whether this machine can follow them.

use anyhow::Result;

use super::Doctor;
use crate::{
    config::Settings,
    flow::{
        camps::{
            causes::{self, Reading},
            confine::Wish,
        },
        setup::{
            init,
            readiness::{self, MissingProgram},
        },
    },
    process::OrTrace,
    refusal::Hint,
    task::{SandboxLevel, Step},
    text::count,
};

impl Doctor<'_> {
    pub(super) fn settings(&mut self) -> Result<()> {
        self.topic = "settings";
        let project = self.project;
        let base = project
            .current_branch()
            .or_trace("read the current branch")
            .flatten();
        let profiles = project.profiles_on(base.as_ref());
        let settings = match profiles.and_then(|_| project.settings_on(base.as_ref())) {
            Ok(settings) => settings,
            Err(error) => {
                self.fault(&error, "correct that file");
                return Ok(());
            }
        };
        let missing = readiness::missing_programs(project.environment(), &settings);
        for MissingProgram { program, setting } in &missing {
            self.problem(
                format!("{setting} runs {program}, which is not installed"),
                format!("install {program}, or change .vexillum/config.toml"),
            );
        }
        if settings.checks.is_empty() {
            self.note(
                "there is no check, so work lands unchecked",
                Hint::new(
                    "add a [[check]] to .vexillum/config.toml, or have one drafted",
                    Step::Init,
                ),
            );
        } else if missing.is_empty() {
            self.ok(count(settings.checks.len(), "check"));
        }
        self.setup(&settings)?;
        self.sandbox(&settings);
        Ok(())
    }

    fn sandbox(&mut self, settings: &Settings) {
        self.topic = "sandbox";
        let wish = Wish::new(settings, None);
        let level = wish.level;
        match wish.obstacle(self.project) {
            Some(it) if wish.is_required => {
                self.problem(format!("it is required, but {}", it.why), it.remedy)
            }
            Some(it) => self.note(format!("nothing is confined: {}", it.why), it.remedy),
            None if level == SandboxLevel::Off => self.ok("it is turned off"),
            None if wish.is_set => self.ok(format!("everything is confined at {level}")),
            None => self.note(
                format!(
                    "agents are confined at {level}, but --run, the setup and the checks are not"
                ),
                "to confine them too, set sandbox.level = \"repo\"",
            ),
        }
    }

    fn setup(&mut self, settings: &Settings) -> Result<()> {
        let project = self.project;
        for sibling in causes::missing_siblings(project, settings, Reading::Whole)? {
            self.note(causes::describe(&sibling), causes::remedy(&sibling));
        }
        let draft = init::checkout(project)
            .and_then(|top| readiness::missing_setup(project.environment(), settings, top));
        let Some(draft) = draft else {
            return Ok(());
        };
        for tool in &draft.missing_tools {
            self.note(tool.to_string(), format!("install {}", tool.program));
        }
        if let Some(setup) = draft.setup {
            self.note(
                "there is no camp.setup, so a camp has no packages of its own",
                format!("set camp.setup = {}", toml::Value::from(setup)),
            );
        }
        Ok(())
    }
}
