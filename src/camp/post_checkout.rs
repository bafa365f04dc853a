//! Runs the user's `post-checkout` as `git worktree add` does.
//!
//! `git hook run` would hand it `GIT_DIR` and every `-c` setting. A hook that works in a repository
//! of its own, as with `git init` or `git clone`, would then act on the user's.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;
use rustix::fs::{Access, access};

use super::Camp;
use crate::{
    process::{Invocation, Job, Limits, Role},
    task::{Sha, TaskId},
};

const NAME: &str = "post-checkout";

impl Camp {
    pub fn has_post_checkout(&self) -> bool {
        self.repo.has_hook(&self.path, &[NAME])
    }

    /// The hook is told that the worktree is new, since what it made the last time may be gone.
    pub fn run_post_checkout(&self, task: TaskId, commit: Sha) -> Result<()> {
        let hooks = [self.configured_hooks(), self.hook_file()];
        for mut hook in hooks.into_iter().flatten() {
            hook.arg(self.repo.hash_kind().null().to_string())
                .arg(commit.to_string())
                .arg("1");
            let control = self.repo.waiter.control();
            control.check()?;
            let job = self.hook_job(task, hook)?;
            let output = job.output_unless_stopped(&control, b"")?;
            ensure!(
                output.status.success(),
                "your post-checkout hook failed: {}",
                output.stderr.trim().as_bstr()
            );
        }
        Ok(())
    }

    fn hook_job(&self, task: TaskId, hook: Invocation) -> Result<Job> {
        let mut job = self.job(Role::Setup, task, hook)?;
        // Git gives every hook its own programs, such as `git-sh-setup`.
        let programs = self.git(["--exec-path"]).text()?;
        let mut folders = vec![PathBuf::from(&programs)];
        if let Some(path) = job.environment().get("PATH") {
            folders.extend(std::env::split_paths(path));
        }
        job.env("PATH", std::env::join_paths(folders)?)
            .env("GIT_EXEC_PATH", programs)
            .env("GIT_TERMINAL_PROMPT", "0")
            .called("the checkout, with your hooks,")
            .limit(Limits {
                total: Some(self.repo.waiter.patience().with_hooks),
                silence: None,
            })
            .end_leftovers();
        Ok(job)
    }

    fn hook_file(&self) -> Option<Invocation> {
        // A relative folder that git ignores, such as Husky's, exists only in the checkout.
        let hooks = self.repo.hooks_folder();
        let mut folder = self.path.join(&hooks);
        if !folder.is_dir() {
            folder = self.repo.root().join(&hooks);
        }
        let file = folder.join(NAME);
        if access(&file, Access::EXEC_OK).is_err() {
            return None;
        }
        // Like git, a shell also runs a script that has no `#!` line.
        let mut shell = Invocation::shell(r#"exec "$0" "$@" >&2"#);
        shell.arg(file);
        Some(shell)
    }

    /// Only git knows whether it runs the hooks in its configuration, and which of them. So it is left
    /// to run these, and each of their commands first drops what git has added.
    fn configured_hooks(&self) -> Option<Invocation> {
        if !self.repo.has_configured_hooks() {
            return None;
        }
        let mut git = Invocation::new("git");
        git.args(["-c", "core.hooksPath=/dev/null"]);
        for name in self.repo.configured_hooks() {
            let key = format!("hook.{name}.command");
            if let Some(command) = self.repo.setting(&key) {
                let unset = "unset GIT_DIR GIT_WORK_TREE GIT_CONFIG_PARAMETERS";
                git.arg("-c").arg(format!("{key}={unset}; {command}"));
            }
        }
        git.args(["hook", "run", "--ignore-missing", NAME, "--"]);
        Some(git)
    }
}
