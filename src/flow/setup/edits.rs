//! What `init` would change. It is planned first and applied afterwards, so that a dry run shows
//! exactly what a real one does.

use std::{os::unix::fs::PermissionsExt, path::PathBuf};

use anyhow::Result;

use crate::{camp::Camp, flow::project::Project, git::Worktree, process, refusal::Refusal};

pub(super) const SHOWN_NOTES_KEY: &str = "notes.displayRef";
/// A pattern, so that `git log` does not complain before the first receipt exists.
pub(super) const SHOWN_NOTES: &str = "refs/vexillum/receipt[s]";
/// The most folders that are made for one file, as for `.claude/skills/git-vx/SKILL.md`.
const DEEPEST_NEW_FOLDERS: usize = 3;
/// In bytes, for a file of the user's that is to be edited.
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    Install,
    Remove,
}

impl Intent {
    /// What is to be there in the end.
    pub(super) fn content(self, text: impl Into<String>) -> Option<String> {
        match self {
            Self::Install => Some(text.into()),
            Self::Remove => None,
        }
    }
}

pub struct Edit {
    /// What this is, for people.
    pub what: &'static str,
    pub path: PathBuf,
    /// None where the file or the setting does not exist.
    pub before: Option<String>,
    pub after: Option<String>,
    pub(super) target: Target,
}

pub(super) enum Target {
    File { mode: u32 },
    CampHooks,
    ShownNotes,
}

#[derive(Default)]
pub struct Plan {
    pub edits: Vec<Edit>,
    /// What the user has to do by hand.
    pub advice: Vec<String>,
}

impl Plan {
    /// Leaves out an edit that would change nothing.
    pub(super) fn add(&mut self, edit: Edit) {
        if edit.before != edit.after {
            self.edits.push(edit);
        }
    }

    /// Plans for the file to hold `content`, or with none for it to go.
    pub(super) fn put_file(
        &mut self,
        what: &'static str,
        path: PathBuf,
        content: Option<String>,
    ) -> Result<()> {
        self.change_file(what, path, |_| Ok(content))
    }

    /// `change` gives the new text from the old. None stands for no file.
    pub(super) fn change_file(
        &mut self,
        what: &'static str,
        path: PathBuf,
        change: impl FnOnce(Option<&str>) -> Result<Option<String>>,
    ) -> Result<()> {
        // AGENTS.md is often a link to CLAUDE.md, and must stay one.
        let path = path.canonicalize().unwrap_or(path);
        let mut before = None;
        if path.exists() {
            // The file is written back, so its line endings stay as they are.
            let text = String::from_utf8(process::read_bytes(&path, LARGEST_FILE)?);
            before = Some(text.map_err(|_| Refusal::not_text(&path.display().to_string()))?);
        }
        let after = change(before.as_deref())?;
        let is_script = after.as_ref().is_some_and(|text| text.starts_with("#!"));
        let mode = match path.metadata() {
            Ok(existing) => existing.permissions().mode(),
            Err(_) if is_script => 0o777,
            Err(_) => 0o666,
        };
        self.add(Edit {
            what,
            path,
            before,
            after,
            target: Target::File { mode },
        });
        Ok(())
    }

    pub fn apply(&self, project: &Project) -> Result<()> {
        // A dispatch writes the camps' hooks and git's configuration under the same lock.
        let _lock = project.pool.lock()?;
        for edit in &self.edits {
            let is_wanted = edit.after.is_some();
            match edit.target {
                Target::File { mode } => edit.apply_to_file(mode)?,
                Target::CampHooks if is_wanted => {
                    project.camp_hooks().refresh(project.repo.root())?;
                    project.camp_hooks().enable()?;
                }
                Target::CampHooks => project
                    .camp_hooks()
                    .uninstall(|git_dir| Camp::is_camp(&Worktree::linked(git_dir.to_owned())))?,
                Target::ShownNotes if is_wanted => {
                    project.repo.add_local_value(SHOWN_NOTES_KEY, SHOWN_NOTES)?
                }
                Target::ShownNotes => project
                    .repo
                    .remove_local_value(SHOWN_NOTES_KEY, SHOWN_NOTES)?,
            }
        }
        Ok(())
    }

    /// For a plan that needs no repository, because it changes only files.
    pub fn apply_to_files(&self) -> Result<()> {
        for edit in &self.edits {
            if let Target::File { mode } = edit.target {
                edit.apply_to_file(mode)?;
            }
        }
        Ok(())
    }
}

impl Edit {
    pub fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }

    fn apply_to_file(&self, mode: u32) -> Result<()> {
        if let Some(text) = &self.after {
            return process::write_atomically(&self.path, text, mode);
        }
        process::remove(&self.path)?;
        // The folders that were made for it go too, unless they hold anything else. Git made `hooks`.
        for folder in self.path.ancestors().skip(1).take(DEEPEST_NEW_FOLDERS) {
            if folder.ends_with("hooks") || std::fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}
