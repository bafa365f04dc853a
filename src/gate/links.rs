//! The `artifacts` gate on links and submodules.
//!
//! `git add -A` takes in a link named `data`, although `data/` is ignored. Once that has landed, a
//! checkout replaces the user's own folder with it, without asking.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
};

use anyhow::Result;
use gix::{
    bstr::ByteSlice,
    glob::{Pattern, pattern::Case, wildmatch::Mode},
    objs::Kind,
};

use super::{finding::Problem, gates::change::OwnChange};
use crate::{
    git::{Entry, Repo},
    task::{Sha, event::Gate},
};

/// For an ignore file or `.gitmodules`.
const LARGEST_READ: u64 = 1 << 20;

/// The files of a commit, with any changes that are only staged on top of it.
pub struct Files<'a> {
    repo: &'a Repo,
    commit: Sha,
    /// None for a file that is deleted.
    changed: HashMap<&'a [u8], Option<Entry>>,
}

impl<'a> Files<'a> {
    pub fn new(repo: &'a Repo, commit: Sha, changes: &'a [OwnChange]) -> Self {
        let changed = changes
            .iter()
            .map(|change| (change.path.as_slice(), change.new));
        Self {
            repo,
            commit,
            changed: changed.collect(),
        }
    }

    fn entry(&self, path: &Path) -> Result<Option<Entry>> {
        let path = path.as_os_str().as_encoded_bytes();
        match self.changed.get(path) {
            Some(new) => Ok(*new),
            None => self.repo.entry_at(self.repo.tree_of(self.commit)?, path),
        }
    }

    /// Empty where there is no such file.
    fn text(&self, path: &Path) -> Result<String> {
        let Some(entry) = self.entry(path)?.filter(|entry| entry.mode.is_blob()) else {
            return Ok(String::new());
        };
        let bytes = self.repo.blob_within(entry.id, LARGEST_READ)?;
        let bytes = bytes.unwrap_or_default();
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}

/// None for an ordinary file, and for a link or a submodule that is in order.
pub fn problem(files: &Files, base: Sha, change: &OwnChange) -> Result<Option<Problem>> {
    let Some(new) = change.new.filter(|entry| !entry.mode.is_blob()) else {
        return Ok(None);
    };
    let refuse = |words| Ok(Some(Problem::new(Gate::Artifacts, words)));
    let path = change.path.to_path()?;
    let is_new = !change.before.iter().any(|old| old.mode == new.mode);
    if new.mode.is_commit() {
        if is_new && !is_declared_submodule(files, path)? {
            return refuse("is a repository that .gitmodules does not name");
        }
        return Ok(None);
    }

    let target = files.repo.read(new.id, Kind::Blob)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let target = without_dots(&folder.join(target.to_path()?));
    let leads_outside = target.is_absolute() || target.starts_with("..");
    if leads_outside && leads_into_a_worktree(files.repo, &target) {
        return refuse("is a link into your checkout or a camp");
    }
    // A link to something that is tracked was made on purpose, whatever its name.
    if !is_new || (!leads_outside && files.entry(&target)?.is_some()) {
        return Ok(None);
    }
    let on_base = Files::new(files.repo, base, &[]);
    if is_ignored_folder(&on_base, path)? || is_ignored_folder(files, path)? {
        return refuse("is a link in the place of an ignored folder");
    }
    Ok(None)
}

fn is_declared_submodule(files: &Files, path: &Path) -> Result<bool> {
    let modules = files.text(Path::new(".gitmodules"))?;
    let Ok(modules) = gix::config::File::try_from(modules.as_str()) else {
        return Ok(false);
    };
    let sections = modules.sections_by_name("submodule").into_iter().flatten();
    let mut declared = sections.filter_map(|section| section.value("path"));
    Ok(declared.any(|declared| declared.to_path_lossy() == path))
}

/// `target` is absolute, or is relative to the top of whichever worktree has the link.
fn leads_into_a_worktree(repo: &Repo, target: &Path) -> bool {
    let worktrees = repo.worktrees().into_iter().filter_map(|it| it.path);
    let tops: Vec<PathBuf> = worktrees.map(|top| real_path(&top)).collect();
    tops.iter().any(|from| {
        let reached = real_path(&without_dots(&from.join(target)));
        reached.starts_with(&repo.common) || tops.iter().any(|top| reached.starts_with(top))
    })
}

/// With each `..` taking back the name before it, where there is one.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => {
                plain.pop();
            }
            other => plain.push(other),
        }
    }
    plain
}

/// With links followed in as much of it as exists.
fn real_path(path: &Path) -> PathBuf {
    for start in path.ancestors() {
        if let Ok(real) = start.canonicalize()
            && let Ok(rest) = path.strip_prefix(start)
        {
            return real.join(rest);
        }
    }
    path.to_owned()
}

/// Whether the `.gitignore` files would ignore a folder at `path`, or all that is in it.
fn is_ignored_folder(files: &Files, path: &Path) -> Result<bool> {
    // The nearest file decides, and within a file the last rule that matches.
    for folder in path.ancestors().skip(1) {
        let name = path.strip_prefix(folder)?.to_string_lossy();
        for line in files.text(&folder.join(".gitignore"))?.lines().rev() {
            let line = line.trim_end();
            let contents = line.strip_suffix("/**").or(line.strip_suffix("/*"));
            let rule = match contents {
                // That slash tied the rule to this folder.
                Some(start) if !start.starts_with(['/', '!', '#']) => format!("/{start}"),
                Some(start) => start.to_owned(),
                None => line.to_owned(),
            };
            if !rule.starts_with('#')
                && let Some(pattern) = Pattern::from_bytes(rule.as_bytes())
                && matches_folder(&pattern, &name)
            {
                return Ok(!pattern.is_negative());
            }
        }
    }
    Ok(false)
}

fn matches_folder(pattern: &Pattern, path: &str) -> bool {
    let start_of_name = path.rfind('/').map(|slash| slash + 1);
    let is_folder = Some(true);
    let mode = Mode::NO_MATCH_SLASH_LITERAL;
    pattern.matches_repo_relative_path(path.into(), start_of_name, is_folder, Case::Sensitive, mode)
}
