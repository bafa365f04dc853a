//! Where a task starts, where it lands, and where its work stands now.

use std::path::PathBuf;

use anyhow::Result;

use super::{Project, Successor, parents::DEEPEST_STACK};
use crate::{
    camp::Camp,
    git::Worktree,
    process::OrTrace,
    refusal::{Code, Hint},
    task::{Branch, Sha, Start, Step, Task, TaskId},
    text::quoted,
};

/// Where a worker keeps the remote's version of each base. It never moves a local branch.
pub const WORKERS_BASES: &str = "refs/vexillum-local/bases/";

/// A base on which one verb has landed tasks, in one move or several.
pub struct MovedBase {
    pub branch: Branch,
    /// Where it stood before the first move.
    pub from: Sha,
    pub is_squash: bool,
    /// Those of the tasks that nobody saw land.
    pub unattended: Vec<TaskId>,
}

impl Project {
    /// The branch that the task lands on.
    pub fn target_of(&self, task: &Task) -> Result<Branch> {
        let named = self.named_target(task)?;
        Ok(match self.successor_of(&named, task) {
            Some(successor) => successor.into_branch(),
            None => named,
        })
    }

    /// The branch that stands in for the task's base, if that has gone.
    pub fn successor_of_base(&self, task: &Task) -> Result<Option<Successor>> {
        Ok(self.successor_of(&self.named_target(task)?, task))
    }

    /// The task's target, if that is only the branch that took in its deleted base. Nobody has named
    /// such a branch, so a person must choose to land there.
    pub fn guessed_target(&self, task: &Task) -> Result<Option<Branch>> {
        Ok(match self.successor_of_base(task)? {
            Some(Successor::MergedInto(branch)) => Some(branch),
            Some(Successor::Renamed(_)) | None => None,
        })
    }

    /// What the remote calls the task's target. A parent task may have been shipped under another
    /// name, and a branch that was renamed only here still tracks its old one.
    pub fn target_on_remote(&self, task: &Task) -> Result<Branch> {
        let below = self.unlanded_below(task)?;
        let unmerged = below.iter().find(|parent| !parent.is_pull_merged());
        if let Some(branch) = unmerged.and_then(Task::pushed_as) {
            return Ok(branch);
        }
        let task = below.last().unwrap_or(task);
        let named = self.named_target(task)?;
        let target = self.target_of(task)?;
        if self.repo.upstream_of(&target).as_ref() == Some(&named) {
            return Ok(named);
        }
        Ok(target)
    }

    /// What `git push` must be given to bring the remote's copy of the target up to date.
    pub fn refspec_of_target(&self, task: &Task) -> Result<String> {
        let here = self.target_of(task)?;
        let there = self.target_on_remote(task)?;
        if here == there {
            return Ok(here.to_string());
        }
        Ok(format!("{here}:{there}"))
    }

    /// The target as the ledger names it, whether or not that branch still exists.
    ///
    /// That is the base that the task was given, unless the base is the branch of a task that has
    /// since landed or been struck. Nothing on such a branch would ever arrive anywhere, so the task
    /// goes where that parent went, or was going.
    fn named_target(&self, task: &Task) -> Result<Branch> {
        let mut target = task.order.base.clone();
        let mut parent_id = task.order.parent();
        for _ in 0..DEEPEST_STACK {
            let Some(id) = parent_id else {
                break;
            };
            let Some(parent) = self.ledger.read()?.try_get(id)? else {
                break;
            };
            if parent.is_in_play() {
                break;
            }
            target = match &parent.landed {
                Some(landed) => landed.into.clone(),
                None => parent.order.base.clone(),
            };
            parent_id = TaskId::of_branch(&target);
        }
        Ok(target)
    }

    /// The commit at which the task's target stands now.
    pub fn base_of(&self, task: &Task) -> Result<Sha> {
        let target = self.target_of(task)?;
        if self.is_worker_for(task)
            && let Some(fetched) = self.workers_base(&target)?
        {
            return Ok(fetched);
        }
        if let Some(tip) = self.repo.tip(&target)? {
            return Ok(tip);
        }
        if let Some(tip) = self.remote_base(task, &target)? {
            return Ok(tip);
        }
        let make_it = step_to_branch(&target, task.base_commit);
        Err(Code::NotFound
            .because(format!("the base branch {target} does not exist here"))
            .hint(Hint::new("make it where the work should land", make_it))
            .into())
    }

    /// The commit that the task's first turn would start from, unless its order names one.
    ///
    /// A parent that was merged on the forge reaches the local base only with a pull. A task that is
    /// to be shipped too need not wait for that, and starts from the remote's base.
    pub fn start_of(&self, task: &Task) -> Result<Sha> {
        let local = self.base_of(task)?;
        if !task.order.ship || task.order.after.is_empty() || task.base_commit.is_some() {
            return Ok(local);
        }
        let remote = self.remote(&self.settings(task)?);
        match self
            .repo
            .tracking_tip(&remote, &self.target_on_remote(task)?)?
        {
            Some(tip) if self.repo.contains(tip, local)? => Ok(tip),
            _ => Ok(local),
        }
    }

    /// The tip of a target that only remotes have. Where several do, the task belongs to the one
    /// that it was started from, or else to `ship.remote`.
    fn remote_base(&self, task: &Task, target: &Branch) -> Result<Option<Sha>> {
        let mut tips = Vec::new();
        if let Some(settings) = self.settings_on(None).or_trace("read ship.remote") {
            tips.extend(self.repo.tracking_tip(&self.remote(&settings), target)?);
        }
        tips.extend(self.repo.remote_tips(target)?);
        if let Start::Commit(start) = task.order.start() {
            for tip in &tips {
                if self.repo.contains(*tip, start)? {
                    return Ok(Some(*tip));
                }
            }
        }
        Ok(tips.first().copied())
    }

    /// The command that makes a local branch `target`, where the task's base was last seen.
    pub fn step_to_make(&self, target: &Branch, task: &Task) -> Step {
        let last_seen = self.base_of(task).or_trace("find where the base was");
        step_to_branch(target, last_seen.or(task.base_commit))
    }

    pub fn workers_base(&self, base: &Branch) -> Result<Option<Sha>> {
        self.repo.find_ref(&format!("{WORKERS_BASES}{base}"))
    }

    /// Whether this clone claimed the task as a worker.
    pub fn is_worker_for(&self, task: &Task) -> bool {
        task.is_leased() && self.is_home_of(task)
    }

    /// The tip of a mission's work: its branch, or what was recorded where it ran on another clone.
    pub fn tip_of(&self, task: &Task) -> Result<Option<Sha>> {
        let on_branch = match task.branch() {
            Some(branch) => self.repo.tip(&branch)?,
            None => None,
        };
        let recorded = task.head().filter(|head| self.repo.has(*head));
        if self.is_home_of(task) {
            Ok(on_branch.or(recorded))
        } else {
            Ok(recorded.or(on_branch))
        }
    }

    /// The branch that is checked out where the command ran.
    pub fn current_branch(&self) -> Result<Option<Branch>> {
        self.repo.branch_in(&self.repo.here)
    }

    /// The user's checkout of `base`. A camp never counts.
    pub fn checkout_of(&self, base: &Branch) -> Result<Option<PathBuf>> {
        Ok(self.worktree_of(base)?.and_then(|worktree| worktree.path))
    }

    pub fn worktree_of(&self, base: &Branch) -> Result<Option<Worktree>> {
        // Listing every worktree is slow among many camps, so it is put off until the two likeliest
        // have been tried.
        let all = std::iter::once_with(|| self.repo.worktrees()).flatten();
        let users_own = std::iter::once(self.repo.here.clone())
            .chain(self.repo.primary_worktree())
            .chain(all)
            .filter(|worktree| !Camp::is_camp(worktree));
        self.repo.checkout_of(base, users_own)
    }
}

fn step_to_branch(branch: &Branch, start: Option<Sha>) -> Step {
    let mut command = format!("git branch {}", quoted(branch.as_str()));
    if let Some(start) = start {
        command += &format!(" {}", start.short());
    }
    Step::shell(command)
}
