//! What a mission changes.

use anyhow::Result;
use gix::bstr::BString;
use serde::Serialize;

use crate::{
    flow::project::Project,
    git::{Change, Content, Entry, Merge, Repo},
    process::OrTrace,
    refusal::{Code, Refusal},
    task::{Action, Sha, Task, WhyNot},
};

#[derive(Clone, Copy)]
pub struct DiffOptions {
    /// Only what the turns after this one changed.
    pub since_turn: Option<usize>,
    pub detail: DiffDetail,
}

/// How much of a diff is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum DiffDetail {
    /// Only how many lines each file changed.
    Sizes,
    /// The sizes, and git's own patch.
    Patch,
    /// The same, with the patch in a form that JSON can hold.
    UnicodePatch,
    /// The sizes, and each file before and after, so that the changed words can be marked.
    Texts,
}

#[derive(Serialize)]
pub struct Diff {
    pub from: Sha,
    pub to: Sha,
    pub files: Vec<FileSize>,
    #[serde(rename = "patch")]
    pub unicode_patch: Option<String>,
    #[serde(skip)]
    pub patch: Option<Vec<u8>>,
    #[serde(skip)]
    pub versions: Vec<FileDiff>,
}

#[derive(Serialize)]
pub struct FileSize {
    pub path: String,
    /// None for a file that is not text.
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

pub struct FileDiff {
    pub path: BString,
    /// As git writes it. None where the file is new.
    pub old_mode: Option<String>,
    /// None where the file is deleted.
    pub new_mode: Option<String>,
    pub old: Content,
    pub new: Content,
}

pub fn diff(project: &Project, task: &Task, options: DiffOptions) -> Result<Diff> {
    if task.branch().is_none() {
        return Err(Refusal::not_allowed(task, Action::Diff, WhyNot::IsScout).into());
    }
    let Some(to) = project.tip_of(task)? else {
        let message = format!(
            "{} has no commits here: it is {}",
            task.id.short(),
            task.standing()
        );
        return Err(Code::NotFound.because(message).into());
    };
    let fork = fork_point(project, task, to)?;
    let from = match options.since_turn {
        None | Some(0) => fork,
        Some(turn) => after_turn(&project.repo, task, turn, fork)?,
    };
    let repo = &project.repo;
    let mut diff = Diff {
        from,
        to,
        files: Vec::new(),
        unicode_patch: None,
        patch: None,
        versions: Vec::new(),
    };
    for (path, counts) in repo.line_counts(from, to)? {
        diff.files.push(FileSize {
            path,
            added: counts.map(|lines| lines.added),
            removed: counts.map(|lines| lines.removed),
        });
    }
    match options.detail {
        DiffDetail::Sizes => {}
        DiffDetail::Patch => diff.patch = Some(repo.patch(from, to)?),
        DiffDetail::UnicodePatch => diff.unicode_patch = Some(repo.unicode_patch(from, to)?),
        DiffDetail::Texts => {
            for change in repo.changes(Some(from), to)? {
                diff.versions.push(file_diff(repo, &change)?);
            }
        }
    }
    Ok(diff)
}

fn fork_point(project: &Project, task: &Task, tip: Sha) -> Result<Sha> {
    let base = match &task.work {
        // Once it has landed, the base holds it, so only the base as it was can show the change.
        Some(work) if task.landed.is_some() && project.repo.has(work.base) => work.base,
        Some(work) if project.repo.has(work.base) => {
            // The change can still be shown when its base has been deleted.
            let base = project
                .base_of(task)
                .or_trace("find the base to compare with");
            base.unwrap_or(work.base)
        }
        _ => project.base_of(task)?,
    };
    match project.repo.merge_base(base, tip)? {
        Some(fork) if fork != tip => Ok(fork),
        _ => Ok(task.base_commit.unwrap_or(base)),
    }
}

/// The work as `turn` left it. Whatever of the base was merged in later is added to it, since that
/// is not the soldier's change.
fn after_turn(repo: &Repo, task: &Task, turn: usize, fork: Sha) -> Result<Sha> {
    let Some(head) = task.turn_heads.get(turn - 1) else {
        let message = format!("turn {turn} has not ended; {} have", task.turn_heads.len());
        return Err(Code::Usage.because(message).into());
    };
    let head = head.unwrap_or(fork);
    if repo.contains(head, fork)? {
        return Ok(head);
    }
    match repo.merge(head, fork)? {
        Merge::Clean(tree) => repo.scratch_commit(tree, &[]),
        Merge::Conflict(_) => Ok(head),
    }
}

fn file_diff(repo: &Repo, change: &Change) -> Result<FileDiff> {
    let mode = |entry: Entry| format!("{:06o}", entry.mode.value());
    Ok(FileDiff {
        path: change.path.clone(),
        old_mode: change.old.map(mode),
        new_mode: change.new.map(mode),
        old: repo.content_of(change.old)?,
        new: repo.content_of(change.new)?,
    })
}
