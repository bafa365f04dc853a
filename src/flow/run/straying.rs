//! Notices a soldier that seems to have worked outside its camp.
//!
//! Nothing can tell its edits in the user's checkout from the user's own. So a change there is told
//! only where the camp has no proof, which is what a soldier leaves that has mistaken its folder.

use std::{
    collections::BTreeSet,
    path::Path,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};

use crate::{
    flow::project::Project,
    git::{Repo, Worktree},
    hook::trailer,
    process::OrTrace,
    task::{
        Notice, NoticeKind, SandboxLevel, Sha, Task,
        event::{Ended, Outcome},
    },
};

/// The times of files come from a clock that lags behind by up to this.
const CLOCK_LAG: Duration = Duration::from_millis(10);

/// How things stood outside the camp when a turn began. What could not be read is left out, since
/// that is no reason to fail the turn.
pub(super) struct Outside {
    base: Option<Sha>,
    checkout: Option<Checkout>,
}

struct Checkout {
    worktree: Worktree,
    head: Option<Sha>,
    /// Changes are found by their time, so that no `git status` delays the start of the turn.
    seen_at: SystemTime,
}

impl Outside {
    pub fn look(project: &Project, task: &Task) -> Self {
        Self {
            base: project
                .base_of(task)
                .or_trace("find the base before a turn"),
            checkout: users_checkout(project, task)
                .or_trace("look at the checkout")
                .flatten(),
        }
    }

    /// `ended` is the verdict on the turn.
    pub fn notice_after(&self, project: &Project, task: &Task, ended: &Ended) -> Option<Notice> {
        let text = self
            .describe(project, task, ended)
            .or_trace("look outside the camp")??;
        Some(Notice::new(NoticeKind::Strayed, text))
    }

    fn describe(&self, project: &Project, task: &Task, ended: &Ended) -> Result<Option<String>> {
        let commits = ended.work.as_ref().map_or(&[][..], |work| &work.commits);
        if let Some(base) = self.base {
            let mut arrived = project.repo.range(project.base_of(task)?, &[base])?;
            let signature = trailer::naming(task.id);
            arrived.retain(|commit| {
                commits.contains(&commit.id) || commit.message.contains(&signature)
            });
            if !arrived.is_empty() {
                return Ok(Some(format!(
                    "its commits reached {} during its own turn, past the gates and checks: {}",
                    project.target_of(task)?,
                    Notice::list(arrived.iter().map(|commit| commit.id.short()))
                )));
            }
        }
        let has_no_proof = match ended.outcome {
            Outcome::Unconfirmed => true,
            Outcome::Failed(_) => commits.is_empty() && ended.report.is_none(),
            _ => false,
        };
        let was_confined = ended
            .sandbox
            .is_some_and(|level| level != SandboxLevel::Off);
        let before = match &self.checkout {
            Some(checkout) if has_no_proof && !was_confined => checkout,
            _ => return Ok(None),
        };
        let changes = before.changes_since(&project.repo)?;
        if changes.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "it left no proof, and your checkout changed during its turn: {}",
            Notice::list(changes)
        )))
    }
}

fn users_checkout(project: &Project, task: &Task) -> Result<Option<Checkout>> {
    let of_base = project.worktree_of(&project.target_of(task)?)?;
    match of_base.or(project.repo.primary_worktree()) {
        Some(worktree) => Ok(Some(Checkout::look(&project.repo, worktree)?)),
        None => Ok(None),
    }
}

impl Checkout {
    fn look(repo: &Repo, worktree: Worktree) -> Result<Self> {
        Ok(Self {
            head: repo.head_in(&worktree)?,
            worktree,
            seen_at: SystemTime::now() - CLOCK_LAG,
        })
    }

    /// Names each commit and file that is new or has changed, apart from what other tasks have landed.
    fn changes_since(&self, repo: &Repo) -> Result<Vec<String>> {
        let (Some(top), Some(old), Some(new)) = (
            &self.worktree.path,
            self.head,
            repo.head_in(&self.worktree)?,
        ) else {
            return Ok(Vec::new());
        };
        // A file that was reset or stashed is clean again, so the tracked ones are looked at too.
        let index = self.worktree.index(repo)?;
        let mut tracked: BTreeSet<BString> = index
            .entries()
            .iter()
            .map(|entry| entry.path(&index).to_owned())
            .collect();
        for change in repo.changes(Some(old), new)? {
            tracked.remove(&change.path);
        }
        let uncommitted: BTreeSet<BString> = repo.uncommitted_paths(top)?.into_iter().collect();

        let mut changes = Vec::new();
        for path in tracked.union(&uncommitted) {
            let file = top.join(path.to_path()?);
            let mut changed_at = time_of_change(&file);
            if changed_at.is_none() && uncommitted.contains(path) {
                // Deleting a file changes its folder.
                changed_at = file.ancestors().find_map(time_of_change);
            }
            if changed_at >= Some(self.seen_at) {
                changes.push(path.to_string());
            }
        }
        if !repo.contains(new, old)? {
            changes.push(format!(
                "it moved from commit {} to {}",
                old.short(),
                new.short()
            ));
            return Ok(changes);
        }
        for commit in repo.range(new, &[old])? {
            if !trailer::names_a_task(&commit.message) {
                changes.push(format!("commit {}", commit.id.short()));
            }
        }
        Ok(changes)
    }
}

fn time_of_change(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}
