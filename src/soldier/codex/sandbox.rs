//! What Codex's sandbox is opened for, and the arguments that would open it further.

use std::path::PathBuf;

use crate::soldier::Access;

/// Matched at the start of an argument, since a value can be joined to its flag.
const BYPASS_FLAGS: &[&str] = &[
    "--yolo",
    "--dangerously",
    "--approve-for-me",
    "--full-auto",
    "--add-dir",
    "--sandbox",
    "--cd",
    "--profile",
    "-s",
    "-C",
    "-p",
];

/// Matched anywhere in an argument, to catch the settings that are given with `-c`.
const BYPASS_WORDS: &[&str] = &["danger-full-access", "sandbox", "approval", "permission"];

/// The first argument that would weaken or leave the sandbox.
pub fn bypass_flag(args: &[String]) -> Option<&String> {
    args.iter().find(|arg| {
        BYPASS_FLAGS.iter().any(|flag| arg.starts_with(flag))
            || BYPASS_WORDS.iter().any(|word| arg.contains(word))
    })
}

pub fn mode(access: &Access) -> &'static str {
    match access {
        Access::ReadOnly => "read-only",
        Access::Write { .. } => "workspace-write",
    }
}

/// The folders besides the one where it starts.
pub fn writable_folders(access: &Access) -> Vec<&PathBuf> {
    match access {
        Access::ReadOnly => Vec::new(),
        Access::Write { folders, git, .. } => folders.iter().chain(git).collect(),
    }
}
