//! A hook of the user's that a landing runs, as their own `git merge` would.

use std::{ffi::OsStr, path::PathBuf};

use anyhow::Result;

use super::Project;
use crate::{
    git::Repo,
    hook,
    task::Branch,
    text::{printable, secret},
};

/// Of a long output only the end is shown, since that is where a program says why it failed.
const MOST_LINES: usize = 39;

pub struct CheckoutHook<'a> {
    repo: &'a Repo,
    name: &'static str,
    /// The top of the user's checkout of the base, if they have one.
    pub checkout: Option<PathBuf>,
}

pub struct HookRun {
    pub has_passed: bool,
    pub printed: Vec<String>,
}

impl Project {
    /// The hook `name` for a merge into `base`. Finding that the user has none starts no process.
    pub fn checkout_hook(
        &self,
        base: &Branch,
        name: &'static str,
    ) -> Result<Option<CheckoutHook<'_>>> {
        if !may_have(&self.repo, name) {
            return Ok(None);
        }
        Ok(Some(CheckoutHook {
            repo: &self.repo,
            name,
            checkout: self.checkout_of(base)?,
        }))
    }
}

fn may_have(repo: &Repo, name: &str) -> bool {
    let path = repo.hooks_folder().join(name);
    let mut tops = vec![repo.root().to_owned()];
    if path.is_relative() {
        // Each worktree then has hooks of its own.
        tops.extend(repo.worktrees().into_iter().filter_map(|it| it.path));
    }
    let is_the_users =
        |path: PathBuf| hook::is_executable(&path) && !hook::checkout::only_calls_git_vx(&path);
    repo.has_configured_hooks() || tops.iter().map(|top| top.join(&path)).any(is_the_users)
}

impl CheckoutHook<'_> {
    /// Runs it in the checkout of the base, or else at the repository's root.
    pub fn run(&self, argument: impl AsRef<OsStr>) -> Result<HookRun> {
        let checkout = self.checkout.as_deref();
        let output = self
            .repo
            .run_merge_hook(checkout, self.name, argument.as_ref())?;
        Ok(HookRun {
            has_passed: output.status.success(),
            printed: last_lines(&String::from_utf8_lossy(&output.stderr)),
        })
    }
}

fn last_lines(printed: &str) -> Vec<String> {
    let text = printable(printed);
    let text = secret::mask(text.trim_end());
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    if lines.len() > MOST_LINES {
        let left_out = lines.len() - MOST_LINES;
        lines.drain(..left_out);
        lines.insert(0, format!("({left_out} more before this)"));
    }
    lines
}
