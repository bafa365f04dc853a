//! The hooks of camps.
//!
//! Each soldier's camp includes one file from its own `config.worktree`, which points its
//! `core.hooksPath` at a folder of ours. Every hook in that folder is the same script, `hooks/camp`.
//! It reads the file `places` beside it to find git vx and the user's own hooks.
//!
//! A conditional include in the repository's configuration would be simpler, but Claude Code makes
//! no worktree in a repository that has one.

use std::{
    io::Write,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use anyhow::Result;

use super::is_executable;
use crate::{
    git::{Repo, WORKTREE_CONFIG, Worktree, config_value},
    process::{self, write_if_changed},
    text::quoted,
};

const SCRIPT: &str = include_str!("../../hooks/camp");
const PLACES: &str = "places";

const RESTORE: &str = include_str!("../../hooks/restore");

/// Every script that a release has installed here says this.
const SIGNATURE: &str = "# Installed by git vx";

/// The file that sets `core.hooksPath`, relative to the common git directory.
const INCLUDED: &str = "vexillum/camps.gitconfig";

/// The last lines of a camp's `config.worktree`. The relative path survives a move of the repository.
pub const INCLUDE: &str = "[include]\n\tpath = ../../vexillum/camps.gitconfig\n";

/// Set for a hook that `doctor` runs only to see that it fires.
pub const PROBE: &str = "VEXILLUM_PROBE";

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

    /// The section through which the first release gave camps their hooks.
    fn old_section(&self) -> String {
        format!("includeIf.gitdir:./worktrees/{}*", self.prefix)
    }

    pub fn old_key(&self) -> String {
        format!("{}.path", self.old_section())
    }

    pub fn has_old_entry(&self) -> Result<bool> {
        Ok(self.repo.shared_config()?.has(&self.old_key()))
    }

    /// Whether `enable` has nothing left to do.
    pub fn is_enabled(&self) -> Result<bool> {
        let config = self.repo.shared_config()?;
        Ok(config.allows_worktree_config() && !config.has(&self.old_key()))
    }

    pub fn is_installed(&self) -> bool {
        self.repo.common.join(INCLUDED).exists()
    }

    /// Makes sure that git runs our hooks in `camp`. Only if the configuration that all worktrees
    /// share has to be written is `lock` taken, or a git started.
    pub fn install(
        &self,
        camp: &Worktree,
        lock: impl FnOnce() -> Result<process::Lock>,
    ) -> Result<()> {
        self.refresh(camp.path.as_deref().unwrap_or(self.repo.root()))?;
        if !self.is_enabled()? {
            let _lock = lock()?;
            self.enable()?;
        }
        self.include_in(camp)
    }

    /// Lets each camp have hooks of its own. The camps that exist get them in the new way before the
    /// old entry goes, so that they are never without. Call it under the pool's lock.
    pub fn enable(&self) -> Result<()> {
        if self.is_enabled()? {
            return Ok(());
        }
        for git_dir in self.repo.linked_git_dirs() {
            let name = git_dir.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with(self.prefix) {
                self.include_in(&Worktree::linked(git_dir))?;
            }
        }
        self.repo.enable_worktree_config()?;
        self.remove_old_entry()
    }

    /// `is_camp` tells a camp by its git directory. Call it under the pool's lock.
    pub fn uninstall(&self, is_camp: impl Fn(&Path) -> bool) -> Result<()> {
        self.remove_old_entry()?;
        // A worktree that was added from within a camp has a copy of that camp's settings.
        for git_dir in self.repo.linked_git_dirs() {
            self.lift(&Worktree::linked(git_dir))?;
        }
        self.repo.disable_worktree_config(is_camp)?;
        process::remove(&self.folder())?;
        process::remove(&self.repo.common.join(INCLUDED))
    }

    fn remove_old_entry(&self) -> Result<()> {
        if !self.has_old_entry()? {
            return Ok(());
        }
        self.repo
            .git(["config", "--local", "--remove-section", &self.old_section()])
            .run()
    }

    /// Puts the include last, after anything else that may set `core.hooksPath`.
    fn include_in(&self, camp: &Worktree) -> Result<()> {
        let file = camp.git_dir.join(WORKTREE_CONFIG);
        let text = process::text_if_present(&file)?;
        if text.ends_with(INCLUDE) {
            return Ok(());
        }
        let mut text = text.replace(INCLUDE, "");
        let place = self.repo.config_of_place(camp);
        if !text.ends_with(&place) {
            text += &format!("\n{place}");
        }
        process::write_atomically(&file, text + INCLUDE, 0o666)
    }

    /// Until the next `install`, `camp` has the user's hooks alone, as any other worktree has.
    pub fn lift(&self, camp: &Worktree) -> Result<()> {
        let file = camp.git_dir.join(WORKTREE_CONFIG);
        let text = process::text_if_present(&file)?;
        if !text.contains(INCLUDE) {
            return Ok(());
        }
        process::write_atomically(&file, text.replace(INCLUDE, ""), 0o666)
    }

    /// Whether our hooks are the ones that git would run in `camp`. It asks git itself.
    fn apply_in(&self, camp: &Path) -> Result<bool> {
        let effective = self
            .repo
            .git_in(camp, ["config", "--get", "core.hooksPath"])
            .answer()?;
        let is_our_folder = effective.is_some_and(|path| Path::new(&path) == self.folder());
        let is_in_place = |name| self.is_ours(name) && is_executable(&self.folder().join(name));
        Ok(is_our_folder && ["pre-commit", "pre-push"].into_iter().all(is_in_place))
    }

    /// Has git run our `pre-push` in `camp`, and returns what it said if it refused.
    pub fn try_pre_push(&self, camp: &Path) -> Result<Option<String>> {
        // Someone else's hook must not be run, since it may do anything.
        if !self.apply_in(camp)? {
            return Ok(None);
        }
        let output = self
            .repo
            .git_in(camp, ["hook", "run", "pre-push"])
            .without_configured_hooks()
            .env(PROBE, "1")
            .output()?;
        if output.status.success() {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&output.stderr).into_owned()))
    }

    fn is_ours(&self, name: &str) -> bool {
        std::fs::read_to_string(self.folder().join(name)).is_ok_and(|it| it.contains(SIGNATURE))
    }

    /// Writes a `git` into `folder` that puts our hooks back and then runs `real_git`.
    ///
    /// A hook installer writes wherever git says that hooks are, and no permission stops root. But
    /// with this first on a soldier's PATH, the hooks are ours again before git next looks for one.
    pub fn write_restoring_git(&self, folder: &Path, real_git: &Path) -> Result<()> {
        let script = format!(
            "#!/bin/sh\n\
             {SIGNATURE}. It undoes what a hook installer did to a camp's hooks, and runs git.\n\
             [ -r {restore} ] && . {restore} && restore_guards {hooks}\n\
             exec {git} \"$@\"\n",
            restore = word(&self.folder().join("restore")),
            hooks = word(&self.folder()),
            git = word(real_git),
        );
        write_if_changed(&folder.join("git"), &script, 0o777)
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
        write_if_changed(&folder.join("restore"), RESTORE, 0o666)?;
        self.write_script("original")?;
        for name in ALWAYS.into_iter().chain(ON_DEMAND) {
            // What an installer has left under the name of another hook is replaced too.
            let is_wanted =
                ALWAYS.contains(&name) || on_demand.contains(&name) || folder.join(name).exists();
            if is_wanted {
                self.write_script(name)?;
            }
        }
        let included = format!(
            "{NO_HOUSEKEEPING}[core]\n\thooksPath = {}\n",
            config_value(&folder)
        );
        write_if_changed(&self.repo.common.join(INCLUDED), &included, 0o666)
    }

    /// Each has the earliest date, by which `hooks/restore` tells it from an installer's without reading it.
    fn write_script(&self, name: &str) -> Result<()> {
        let path = self.folder().join(name);
        if self.holds(name, SCRIPT) && is_executable(&path) {
            return Ok(());
        }
        let file = process::temporary_file(&self.folder(), 0o777)?;
        file.as_file().write_all(SCRIPT.as_bytes())?;
        file.as_file().set_modified(UNIX_EPOCH)?;
        // While it is open for writing, it could not be run.
        Ok(file.into_temp_path().persist(path)?)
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

/// A path, quoted for a shell.
fn word(path: &Path) -> String {
    quoted(&path.to_string_lossy()).to_string()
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
        let worktree = Worktree::linked(repo.common.join("worktrees/camp-1"));
        hooks.install(&worktree, lock).unwrap();
        assert!(hooks.apply_in(&camp).unwrap());
        assert!(!hooks.apply_in(&scratch.beside("mine")).unwrap());
        assert!(!hooks.apply_in(&scratch.path).unwrap());

        hooks.uninstall(|it| it == worktree.git_dir).unwrap();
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
