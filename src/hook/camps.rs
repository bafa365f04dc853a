//! The hooks of camps.
//!
//! One `includeIf` entry in the repository's configuration matches camps alone, and points their
//! `core.hooksPath` at a folder of ours. Every hook in that folder is the same script,
//! `hooks/camp`. It reads the file `places` beside it to find git vx and the user's own hooks.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::is_executable;
use crate::{
    git::Repo,
    process::{self, write_if_changed},
    text::quoted,
};

const SCRIPT: &str = include_str!("../../hooks/camp");
const PLACES: &str = "places";

/// The file that the `includeIf` entry names, relative to the git directory.
const INCLUDED: &str = "vexillum/camps.gitconfig";

/// The first release installed a `post-commit` hook that is only `#!<binary> __post-commit`. After
/// an upgrade that line runs the new binary until the hooks are refreshed, so `main` must go on
/// accepting this verb. Nothing installs such a hook any more.
pub const POST_COMMIT_VERB: &str = "__post-commit";

/// A `git gc` that a soldier's commit starts in the background would be ended with the turn. It
/// would never finish, and could leave a lock on the user's HEAD. Writes to the ledger start it instead.
const NO_HOUSEKEEPING: &str = "[maintenance]\n\tauto = false\n";

/// The hooks in which git vx acts, and those that cost nothing to pass on to the user's.
const ALWAYS: [&str; 14] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-push",
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "pre-merge-commit",
    "pre-rebase",
    "post-merge",
    "post-rewrite",
    "sendemail-validate",
    "pre-auto-gc",
];

/// Git calls some of these very often, and behaves differently when others merely exist. So each is
/// installed only if the user has it.
const ON_DEMAND: [&str; 13] = [
    "post-checkout",
    "post-index-change",
    "reference-transaction",
    "pre-receive",
    "update",
    "proc-receive",
    "post-receive",
    "post-update",
    "push-to-checkout",
    "p4-changelist",
    "p4-prepare-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
];

pub struct CampHooks<'a> {
    pub repo: &'a Repo,
    /// How the names of soldiers' camps begin.
    pub prefix: &'a str,
}

impl CampHooks<'_> {
    pub fn folder(&self) -> PathBuf {
        self.repo.state_folder().join("hooks")
    }

    /// The key of the `includeIf` entry.
    pub fn key(&self) -> String {
        format!("{}.path", self.section())
    }

    /// A relative pattern survives a move of the repository.
    fn section(&self) -> String {
        format!("includeIf.gitdir:./worktrees/{}*", self.prefix)
    }

    pub fn is_included(&self) -> bool {
        self.repo.setting(&self.key()).is_some()
    }

    /// Makes sure that git runs our hooks in `camp`. `lock` is taken only if the configuration that
    /// all worktrees share has to be written.
    pub fn install(&self, camp: &Path, lock: impl FnOnce() -> Result<process::Lock>) -> Result<()> {
        self.refresh(camp)?;
        if self.apply_in(camp)? {
            return Ok(());
        }
        let _lock = lock()?;
        // Another process may have added the entry while this one waited for the lock.
        if !self.apply_in(camp)? {
            self.include()?;
        }
        ensure!(
            self.apply_in(camp)?,
            "another setting of core.hooksPath overrides the camp's hooks"
        );
        Ok(())
    }

    pub fn uninstall(&self) -> Result<()> {
        self.exclude()?;
        process::remove(&self.folder())?;
        process::remove(&self.repo.common.join(INCLUDED))
    }

    /// Whether our hooks are the ones that git would run in `camp`. It asks git itself.
    pub fn apply_in(&self, camp: &Path) -> Result<bool> {
        let effective = self
            .repo
            .git_in(camp, ["config", "--get", "core.hooksPath"])
            .answer()?;
        Ok(effective.is_some_and(|path| Path::new(&path) == self.folder()))
    }

    /// Appends the entry afresh, so that it comes after anything else that sets `core.hooksPath`.
    pub fn include(&self) -> Result<()> {
        self.exclude()?;
        self.repo
            .git(["config", "--local", &self.key(), INCLUDED])
            .run()
    }

    fn exclude(&self) -> Result<()> {
        // The exit code is ignored, because git fails when there is no such section.
        self.repo
            .git(["config", "--local", "--remove-section", &self.section()])
            .output()?;
        Ok(())
    }

    /// Like `refresh`, but it reads only two files when nothing has changed.
    pub fn follow_user(&self, camp: &Path) -> Result<()> {
        let places = self.places(&self.on_demand(camp));
        // One script stands for all of them, to show whether another release wrote them.
        if self.holds(PLACES, &places) && self.holds("post-commit", SCRIPT) {
            return Ok(());
        }
        self.refresh(camp)
    }

    fn holds(&self, name: &str, text: &str) -> bool {
        std::fs::read_to_string(self.folder().join(name)).is_ok_and(|found| found == text)
    }

    /// Brings the scripts into line with this release and with the user's hooks.
    pub fn refresh(&self, camp: &Path) -> Result<()> {
        let folder = self.folder();
        let on_demand = self.on_demand(camp);
        write_if_changed(&folder.join(PLACES), &self.places(&on_demand), 0o666)?;
        for name in ALWAYS.into_iter().chain(on_demand) {
            write_if_changed(&folder.join(name), SCRIPT, 0o777)?;
        }
        let included = format!(
            "{NO_HOUSEKEEPING}[core]\n\thooksPath = {}\n",
            config_value(&folder)
        );
        write_if_changed(&self.repo.common.join(INCLUDED), &included, 0o666)
    }

    /// Those of `ON_DEMAND` that the user has, in the checkout or in `camp`.
    fn on_demand(&self, camp: &Path) -> Vec<&'static str> {
        let configured = self.repo.hooks_folder();
        let mut folders = vec![self.repo.root().join(&configured)];
        if configured.is_relative() {
            folders.push(camp.join(&configured));
        }
        ON_DEMAND
            .into_iter()
            .filter(|name| folders.iter().any(|it| is_executable(&it.join(name))))
            .collect()
    }

    /// The shell variables that the script reads. A closing comment lists `on_demand`, so that the
    /// text changes whenever there is another script to install.
    fn places(&self, on_demand: &[&str]) -> String {
        let word = |path: &Path| quoted(&path.to_string_lossy()).to_string();
        format!(
            "vx={}\nhooks={}\ncheckout={}\ncomment={}\n# also: {}\n",
            word(&process::own_binary()),
            word(&self.repo.hooks_folder()),
            word(self.repo.root()),
            quoted(&self.comment_character()),
            on_demand.join(" ")
        )
    }

    fn comment_character(&self) -> String {
        match self.repo.setting("core.commentChar") {
            Some(character) if character != "auto" => character,
            _ => "#".to_owned(),
        }
    }
}

/// A path, quoted as in a file of git's configuration.
fn config_value(path: &Path) -> String {
    let escaped = path
        .to_string_lossy()
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("\"{escaped}\"")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{git::scratch::Scratch, process::Lock};

    fn hooks(repo: &Repo) -> CampHooks<'_> {
        CampHooks {
            repo,
            prefix: "camp-",
        }
    }

    #[test]
    fn the_hooks_apply_in_camps_alone_and_leave_no_trace() {
        let scratch = Scratch::new();
        scratch.sh("git worktree add -q ../camp-1; git worktree add -q ../mine");
        let config = scratch.sh("cat .git/config");
        let repo = scratch.repo();
        let hooks = hooks(&repo);
        let camp = scratch.beside("camp-1");

        let lock = || Lock::acquire(&scratch.beside("lock"));
        hooks.install(&camp, lock).unwrap();
        assert!(hooks.apply_in(&camp).unwrap());
        assert!(!hooks.apply_in(&scratch.beside("mine")).unwrap());
        assert!(!hooks.apply_in(&scratch.path).unwrap());

        hooks.uninstall().unwrap();
        assert_eq!(scratch.sh("cat .git/config"), config);
        assert_eq!(scratch.sh("find .git/vexillum -type f"), "");
    }

    #[test]
    fn a_hook_that_git_calls_often_is_installed_only_once_the_user_has_it() {
        let scratch = Scratch::new();
        let repo = scratch.repo();
        let hooks = hooks(&repo);
        let ours = hooks.folder().join("post-checkout");
        hooks.refresh(&scratch.path).unwrap();
        assert!(!ours.exists());

        scratch.write(".git/hooks/post-checkout", "true");
        scratch.sh("chmod +x .git/hooks/post-checkout");
        hooks.follow_user(&scratch.path).unwrap();
        assert!(is_executable(&ours));
    }
}
