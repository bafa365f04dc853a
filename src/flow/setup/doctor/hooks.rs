//! Whether our hooks fire, in the checkout and in the camps.

use anyhow::Result;

use super::Doctor;
use crate::{
    flow::setup::guards,
    hook::{
        self,
        checkout::{self, Slot},
    },
    process::OrTrace,
    task::Step,
    text::quoted,
};

impl Doctor<'_> {
    pub(super) fn hooks(&mut self) -> Result<()> {
        self.topic = "hooks";
        let project = self.project;
        if project.repo.primary.is_some() {
            for name in checkout::NAMES {
                self.checkout_hook(name)?;
            }
        }
        if project.camp_hooks().has_old_entry()? {
            self.note(
                "an earlier git vx left an includeIf in git's configuration, with which Claude Code makes no worktree",
                Step::Repair,
            );
        }
        let camps = guards::guarded_camps(project);
        let mut unguarded = Vec::new();
        for camp in &camps {
            if guards::fire_in(project, camp).or_trace("try a camp's hooks") != Some(true) {
                unguarded.push(camp.name.as_str());
            }
        }
        if !unguarded.is_empty() {
            self.unguarded_camps(&unguarded.join(", "));
        } else if !camps.is_empty() {
            self.ok("git vx's hooks fire in camps");
        }
        Ok(())
    }

    fn unguarded_camps(&mut self, names: &str) {
        let text = format!("git vx's hooks do not fire in camps: {names}");
        let environment = self.project.environment();
        match environment.variable_of_git_setting("core.hooksPath") {
            // It outweighs every file that a repair could write.
            Some(variable) => self.problem(
                format!("{text}; {variable} sets core.hooksPath for your own git, though not for a soldier's"),
                format!("take {variable} out of the settings that GIT_CONFIG_COUNT numbers"),
            ),
            None => self.problem(text, Step::Repair),
        }
    }

    fn checkout_hook(&mut self, name: &str) -> Result<()> {
        let repo = &self.project.repo;
        match checkout::slot(repo, name) {
            Slot::Free(_) => self.note(
                format!("no {name} hook; status notices landings instead"),
                Step::Init,
            ),
            Slot::Taken(path) => self.note(
                format!("{} does not call git vx", path.display()),
                checkout::directions(&path, name),
            ),
            Slot::Ours | Slot::Wired => {
                // Git is asked which file it would run, since a hook manager may have chosen another.
                let effective = repo.hook_path(name)?;
                if !hook::is_executable(&effective) {
                    let chmod = format!("chmod +x {}", quoted(&effective.to_string_lossy()));
                    self.problem(format!("{name} does not fire"), Step::shell(chmod));
                } else if !repo.environment.is_installed("git-vx") {
                    self.problem(format!("{name} cannot find git-vx"), "put git-vx on PATH");
                } else {
                    self.ok(format!("{name} fires in the checkout"));
                }
            }
        }
        Ok(())
    }
}
