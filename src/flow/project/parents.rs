//! A task that is stacked on another: which tasks are below it, and which commits are theirs.
//!
//! A child's branch holds its parent's commits. Once the parent has been squashed, rebased or
//! amended, the base has the same work in other commits, and git would take the old ones for the
//! child's. A stand-in for the base, which has its files and also descends from those commits, sets
//! that right for any merge.

use anyhow::Result;

use super::Project;
use crate::task::{Branch, Sha, Task, TaskId};

/// Tasks are based on one another no deeper than this. Only two clones' edits could make a circle.
pub const DEEPEST_STACK: usize = 64;

impl Project {
    /// The task that it was stacked on, whatever has become of that.
    pub fn parent_of(&self, task: &Task) -> Result<Option<Task>> {
        match task.order.parent() {
            Some(id) => self.ledger.read()?.try_get(id),
            None => Ok(None),
        }
    }

    /// Its parent, that one's parent and so on.
    pub fn ancestors_of(&self, task: &Task) -> Result<Vec<Task>> {
        let mut ancestors = Vec::new();
        while ancestors.len() < DEEPEST_STACK
            && let Some(parent) = self.parent_of(ancestors.last().unwrap_or(task))?
        {
            ancestors.push(parent);
        }
        Ok(ancestors)
    }

    /// The tasks that must land before this one, the nearest first.
    pub fn unlanded_below(&self, task: &Task) -> Result<Vec<Task>> {
        let mut below = self.ancestors_of(task)?;
        below.retain(Task::is_in_play);
        Ok(below)
    }

    /// The nearest of those whose pull request, if it has one, is not merged. One that was merged on
    /// the forge is in play here until the next pull.
    pub fn unmerged_parent(&self, task: &Task) -> Result<Option<Task>> {
        let mut below = self.unlanded_below(task)?.into_iter();
        Ok(below.find(|parent| !parent.is_pull_merged()))
    }

    /// Where work on `branch` goes in the end: itself, unless it is a task's.
    pub fn below_the_stack(&self, branch: &Branch) -> Result<Branch> {
        let Some(id) = TaskId::of_branch(branch) else {
            return Ok(branch.clone());
        };
        let Some(task) = self.ledger.read()?.try_get(id)? else {
            return Ok(branch.clone());
        };
        self.target_of(self.ancestors_of(&task)?.last().unwrap_or(&task))
    }

    /// The states of its parent's work that `head` has and `base` lacks, oldest first.
    fn inherited(
        &self,
        task: &Task,
        parents_head: Option<Sha>,
        head: Sha,
        base: Sha,
    ) -> Result<Vec<Sha>> {
        let followed = task.base_commit.iter().chain(&task.footings).copied();
        let mut inherited = Vec::new();
        for commit in followed.chain(parents_head) {
            if !inherited.contains(&commit)
                && self.repo.contains(head, commit)?
                && !self.repo.contains(base, commit)?
            {
                inherited.push(commit);
            }
        }
        Ok(inherited)
    }

    /// What to merge with `head` in place of `base`. It is `base` itself, unless that has the work
    /// of the task's parent in other commits than `head` has.
    pub fn stand_in_for(&self, task: &Task, head: Sha, base: Sha) -> Result<Sha> {
        let Some(parent) = self.parent_of(task)? else {
            return Ok(base);
        };
        let has_its_work = match parent.commit_on_base() {
            Some(commit) if self.repo.contains(base, commit)? => true,
            _ => parent.is_in_play(),
        };
        let inherited = self.inherited(task, parent.head(), head, base)?;
        if !has_its_work || inherited.is_empty() {
            return Ok(base);
        }
        let message = format!("Merge the commits that {} has replaced", base.short());
        let parents = [vec![base], inherited].concat();
        self.repo
            .scratch_commit_saying(self.repo.tree_of(base)?, &parents, &message)
    }

    /// The commit after which `head` holds only the task's own change.
    pub fn fork_of(&self, task: &Task, base: Sha, head: Sha) -> Result<Option<Sha>> {
        let Some(mut fork) = self.repo.merge_base(base, head)? else {
            return Ok(None);
        };
        // An edit may have taken it off its stack.
        if task
            .order
            .parent()
            .or(task.original_order().parent())
            .is_some()
        {
            let parents_head = self.parent_of(task)?.and_then(|parent| parent.head());
            for commit in self.inherited(task, parents_head, head, base)? {
                // One from before the base was last merged would show that as its change too.
                if self.repo.contains(commit, fork)? {
                    fork = commit;
                }
            }
        }
        Ok(Some(fork))
    }

    /// What `head` must merge to have its parent's latest work. None if it has that, and while the
    /// parent is at work.
    pub fn news_from_parent(&self, task: &Task, head: Sha) -> Result<Option<Sha>> {
        let Some(parent) = self.parent_of(task)? else {
            return Ok(None);
        };
        let Some(theirs) = parent.head() else {
            return Ok(None);
        };
        let is_settled = parent.is_wholly_landed() || parent.is_open() && parent.is_finished();
        if !is_settled || self.repo.contains(head, theirs)? {
            return Ok(None);
        }
        self.base_of(task).map(Some)
    }
}
