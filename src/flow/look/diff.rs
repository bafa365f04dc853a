//! What a mission changes.

use anyhow::Result;
use gix::bstr::BString;
use serde::Serialize;

use crate::{
    camp::Stage,
    flow::project::Project,
    git::{Change, Content, Entry, Merge, Repo},
    process::OrTrace,
    refusal::{Code, Refusal},
    task::{Action, Sha, Task, WhyNot},
    text::Pathspec,
};

#[derive(Clone)]
pub struct DiffOptions {
    pub start: DiffStart,
    pub detail: DiffDetail,
    /// Files, folders or globs, from where the command runs. With none, every file is shown.
    pub paths: Vec<String>,
    /// Also compare the camp's files with the last commit.
    pub with_uncommitted: bool,
}

impl DiffOptions {
    pub fn new(detail: DiffDetail) -> Self {
        Self {
            start: DiffStart::Base,
            detail,
            paths: Vec::new(),
            with_uncommitted: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum DiffStart {
    Base,
    /// Only what the turns after this one changed.
    AfterTurn(usize),
    /// Only what has changed since the branch was at this commit.
    Since(Sha),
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
    /// It shows only what has changed since an earlier state of the work.
    #[serde(skip)]
    pub is_partial: bool,
    /// None where the camp holds nothing more, or that was not asked for.
    pub uncommitted: Option<Box<Uncommitted>>,
}

/// From the last commit to the camp's files as they are.
#[derive(Serialize)]
pub struct Uncommitted {
    #[serde(flatten)]
    pub diff: Diff,
    /// New files that are secret or large, and so are only named.
    pub withheld: Vec<String>,
}

impl Uncommitted {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.diff
            .files
            .iter()
            .map(|file| &file.path)
            .chain(&self.withheld)
    }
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

pub fn diff(project: &Project, task: &Task, options: &DiffOptions) -> Result<Diff> {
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
    let repo = &project.repo;
    let from = match options.start {
        DiffStart::Base | DiffStart::AfterTurn(0) => fork,
        DiffStart::AfterTurn(turn) => {
            with_base(repo, head_after(task, turn)?.unwrap_or(fork), fork)?
        }
        DiffStart::Since(head) => with_base(repo, head, fork)?,
    };
    let wanted = Pathspec::new(&repo.prefix, &options.paths)?;
    let mut diff = between(repo, from, to, &wanted, options.detail)?;
    diff.is_partial = from != fork;
    if options.with_uncommitted {
        match uncommitted(project, task, to, &wanted, options.detail) {
            Ok(found) => diff.uncommitted = found.map(Box::new),
            Err(error) => project.progress.warn(&format!(
                "cannot read what is uncommitted in its camp: {error:#}"
            )),
        }
    }
    Ok(diff)
}

/// The paths at which the task's camp differs from its last commit.
pub fn uncommitted_paths(project: &Project, task: &Task) -> Result<Vec<String>> {
    let Some(tip) = project.tip_of(task)? else {
        return Ok(Vec::new());
    };
    let found = uncommitted(project, task, tip, &Pathspec::default(), DiffDetail::Sizes)?;
    Ok(found.iter().flat_map(Uncommitted::paths).cloned().collect())
}

fn uncommitted(
    project: &Project,
    task: &Task,
    tip: Sha,
    wanted: &Pathspec,
    detail: DiffDetail,
) -> Result<Option<Uncommitted>> {
    let Some((_, camp)) = project.pool.leases_of(|id| id == task.id).next() else {
        return Ok(None);
    };
    if !camp.is_sound() || camp.record().stage != Stage::Ready {
        return Ok(None);
    }
    let Some((on_disk, mut withheld)) = camp.files_as_commit()? else {
        return Ok(None);
    };
    withheld.retain(|path| wanted.matches(path));
    let diff = between(&project.repo, tip, on_disk, wanted, detail)?;
    let is_empty = diff.files.is_empty() && withheld.is_empty();
    Ok((!is_empty).then_some(Uncommitted { diff, withheld }))
}

fn between(repo: &Repo, from: Sha, to: Sha, wanted: &Pathspec, detail: DiffDetail) -> Result<Diff> {
    let mut diff = Diff {
        from,
        to,
        files: Vec::new(),
        unicode_patch: None,
        patch: None,
        versions: Vec::new(),
        is_partial: false,
        uncommitted: None,
    };
    let to = if wanted.is_everything() {
        to
    } else {
        let mut changes = repo.changes(Some(from), to)?;
        changes.retain(|change| wanted.matches(&change.path.to_string()));
        repo.scratch_commit(repo.tree_with(from, &changes)?, &[])?
    };
    for (path, counts) in repo.line_counts(from, to)? {
        diff.files.push(FileSize {
            path,
            added: counts.map(|lines| lines.added),
            removed: counts.map(|lines| lines.removed),
        });
    }
    match detail {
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
    match project.fork_of(task, base, tip)? {
        Some(fork) if fork != tip => Ok(fork),
        _ => Ok(task.base_commit.unwrap_or(base)),
    }
}

/// None if that turn left no commit.
fn head_after(task: &Task, turn: usize) -> Result<Option<Sha>> {
    let Some(head) = task.turn_heads.get(turn - 1) else {
        let message = format!("turn {turn} has not ended; {} have", task.turn_heads.len());
        return Err(Code::Usage.because(message).into());
    };
    Ok(*head)
}

/// The work up to `head`, with whatever of the base was merged in later, since that is not the
/// soldier's change.
fn with_base(repo: &Repo, head: Sha, fork: Sha) -> Result<Sha> {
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
