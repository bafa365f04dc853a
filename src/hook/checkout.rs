//! The hooks of the user's own checkout. A file that is not ours is never edited, moved or
//! replaced.

use std::path::{Path, PathBuf};

use super::tracked_folder;
use crate::{git::Repo, process};

pub const SCRIPT: &str = include_str!("../../hooks/checkout");
pub const NAMES: [&str; 2] = ["post-merge", "post-commit"];

/// Every version of the script that a release has installed, as `git hash-object hooks/checkout`
/// names it. A file is ours only if it is one of these byte for byte, since any difference is an
/// edit of the user's. When the script changes, add its new id and remove none.
const RELEASED_SCRIPTS: &[&str] = &["c4bb5f762eb342e5a048e714342dafd97910ec41"];

/// A larger hook is a compiled program.
const LARGEST_SCRIPT: u64 = 1 << 20;

/// What is at the place of one hook.
#[derive(Debug, PartialEq)]
pub enum Slot {
    /// Nothing, and our script may be written to this path.
    Free(PathBuf),
    Ours,
    /// The user's hook calls git vx already.
    Wired,
    /// The user's hook is there, or a hook manager owns the folder.
    Taken(PathBuf),
}

pub fn slot(repo: &Repo, name: &str) -> Slot {
    let folder = match tracked_folder(repo) {
        Some(tracked) => repo.root().join(tracked),
        None => repo.hooks_folder(),
    };
    let path = folder.join(name);
    if is_ours(&path) || is_ours(&renamed(&path)) {
        return Slot::Ours;
    }
    if process::read_text(&path, LARGEST_SCRIPT).is_ok_and(|script| calls_git_vx(&script)) {
        return Slot::Wired;
    }
    // Any other folder belongs to a hook manager, or is shared with other repositories.
    let default_folder = repo.common.join("hooks");
    let may_write = path.starts_with(&default_folder) && !default_folder.is_symlink();
    let is_vacant = path.symlink_metadata().is_err();
    if may_write && is_vacant {
        Slot::Free(path)
    } else {
        Slot::Taken(path)
    }
}

/// Whether the hook at `path` is our script, with no hook of Git LFS's to stand in for.
pub fn only_calls_git_vx(path: &Path) -> bool {
    if !is_ours(path) {
        return false;
    }
    let neighbour = process::read_text(&path.with_file_name("post-checkout"), LARGEST_SCRIPT);
    !neighbour.is_ok_and(|script| script.contains("git lfs post-checkout"))
}

/// Our scripts, even where a hook manager has since made git look elsewhere.
pub fn installed(repo: &Repo) -> Vec<PathBuf> {
    let mut installed = Vec::new();
    for name in NAMES {
        let hook = repo.common.join("hooks").join(name);
        for path in [hook.clone(), renamed(&hook)] {
            // We never install a link, so one leads to a copy that is the user's.
            if is_ours(&path) && !path.is_symlink() {
                installed.push(path);
            }
        }
    }
    installed
}

/// Those of our scripts over which the shell command `setup` would fail. Git LFS installs none of
/// its hooks where it finds another.
pub fn in_the_way_of(repo: &Repo, setup: &str) -> Vec<PathBuf> {
    let installs_lfs = setup.contains("lfs install") || setup.contains("lfs update");
    if !installs_lfs || setup.contains("--skip-repo") {
        return Vec::new();
    }
    let mut scripts = installed(repo);
    scripts.retain(|path| {
        NAMES
            .iter()
            .any(|name| *path == repo.hooks_folder().join(name))
    });
    scripts
}

/// How to make the hook at `path` call git vx.
pub fn directions(path: &Path, name: &str) -> String {
    let step = if path.exists() {
        "put this at its top, after any `#!` line"
    } else {
        "create it as an executable `#!/bin/sh` script with this line"
    };
    format!("{step}: command -v git-vx >/dev/null && git-vx hook {name} || true")
}

/// Where the pre-commit tool moves a hook that it finds. It goes on calling it there.
fn renamed(hook: &Path) -> PathBuf {
    hook.with_extension("legacy")
}

fn is_ours(path: &Path) -> bool {
    process::read_bytes(path, LARGEST_SCRIPT).is_ok_and(|script| is_released(&script))
}

fn is_released(script: &[u8]) -> bool {
    gix::objs::compute_hash(gix::hash::Kind::Sha1, gix::objs::Kind::Blob, script)
        .is_ok_and(|id| RELEASED_SCRIPTS.contains(&id.to_string().as_str()))
}

/// A call that is commented out, or that follows the script's last command, does not count.
fn calls_git_vx(script: &str) -> bool {
    for line in script.lines() {
        if line.contains("vx hook") && !line.trim_start().starts_with('#') {
            return true;
        }
        if ends_the_script(line) {
            return false;
        }
    }
    false
}

/// An indented line is taken to stand under a condition, so it ends nothing.
fn ends_the_script(line: &str) -> bool {
    if let Some(operand) = line.strip_prefix("exec ") {
        // With only a redirection, as in `exec 2>log`, the script goes on.
        let starts_redirection = |c: char| c.is_ascii_digit() || c == '<' || c == '>';
        return !operand.trim_start().starts_with(starts_redirection);
    }
    line.trim_end() == "exit" || line.starts_with("exit ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;

    const HOOK: &str = ".git/hooks/post-merge";

    #[test]
    fn the_script_of_this_release_is_listed_as_released() {
        assert!(
            is_released(SCRIPT.as_bytes()),
            "add the output of `git hash-object hooks/checkout` to RELEASED_SCRIPTS"
        );
    }

    #[test]
    fn our_script_is_found_in_its_place_and_where_the_pre_commit_tool_moves_it() {
        let scratch = Scratch::new();
        let repo = scratch.repo();
        let path = scratch.path.join(HOOK);
        assert_eq!(slot(&repo, "post-merge"), Slot::Free(path.clone()));

        scratch.write(HOOK, SCRIPT);
        assert_eq!(slot(&repo, "post-merge"), Slot::Ours);
        assert_eq!(installed(&repo), [path]);

        scratch.sh(&format!("mv {HOOK} {HOOK}.legacy; echo true >{HOOK}"));
        assert_eq!(slot(&repo, "post-merge"), Slot::Ours);
        let moved = scratch.path.join(format!("{HOOK}.legacy"));
        assert_eq!(installed(&repo), [moved]);
    }

    #[test]
    fn any_edit_makes_the_script_the_users() {
        let scratch = Scratch::new();
        let repo = scratch.repo();
        let same_length = SCRIPT.replace("exit 0", "./mine");
        let longer = format!("{SCRIPT}# mine\n");
        for edited in [same_length, longer] {
            scratch.write(HOOK, edited);
            assert_eq!(slot(&repo, "post-merge"), Slot::Wired);
            assert!(installed(&repo).is_empty());
        }
    }

    #[test]
    fn a_link_to_the_users_copy_of_our_script_is_not_ours_to_remove() {
        let scratch = Scratch::new();
        scratch.write("copy", SCRIPT);
        scratch.sh(&format!("mkdir .git/hooks; ln -s ../../copy {HOOK}"));
        assert!(installed(&scratch.repo()).is_empty());
    }

    #[test]
    fn a_hook_or_a_folder_that_is_someone_elses_is_taken() {
        for setup in [
            "mkdir .git/hooks; echo true >.git/hooks/post-merge",
            "mkdir .git/hooks; ln -s nowhere .git/hooks/post-merge",
            "mkdir ../shared; ln -s ../../shared .git/hooks",
            "git config core.hooksPath .husky/_",
        ] {
            let scratch = Scratch::new();
            scratch.sh(setup);
            let found = slot(&scratch.repo(), "post-merge");
            assert!(matches!(found, Slot::Taken(_)), "{setup}: {found:?}");
        }
    }

    #[test]
    fn a_call_counts_only_where_it_can_run() {
        for (before, runs) in [
            ("", true),
            ("exec 2>log\n", true),
            ("if false; then\n  exit 1\nfi\n", true),
            ("# ", false),
            ("exit\n", false),
            ("exit 0\n", false),
            ("exec other\n", false),
        ] {
            let script = format!("{before}git-vx hook post-merge\n");
            assert_eq!(calls_git_vx(&script), runs, "{script}");
        }
    }
}
