//! Moves the task's real branch to where it is in the private git directory.

use anyhow::Result;

use crate::{
    camp::Camp,
    git::Quarantine,
    process::OrTrace,
    task::{Branch, Sha},
};

/// What has become of the soldier's tip of the branch.
#[derive(Clone, Copy)]
pub(super) enum Brought {
    NothingNew,
    Moved(Sha),
    /// The repository has its objects. But someone else has committed on the real branch, or has it
    /// checked out, so that stays where it is.
    HeldBack(Sha),
}

impl Camp {
    /// Brings the task's branch up to date while its soldier works. Returns its tip, if that has moved.
    pub fn follow_branch(&self) -> Result<Option<Sha>> {
        let private = self.private_dir();
        let quarantine = self.quarantine(&private)?;
        let Brought::Moved(tip) = self.bring_branch(&quarantine)? else {
            return Ok(None);
        };
        if self.is_on_the_same_ref(&private) {
            // Against the old index, `diff` would show the commit as undone.
            let taken = quarantine.take_index(&self.worktree);
            taken.or_trace("take the index before the turn ends");
        }
        Ok(Some(tip))
    }

    pub(super) fn bring_branch(&self, quarantine: &Quarantine) -> Result<Brought> {
        let Some(branch) = self.record().branch else {
            return Ok(Brought::NothingNew);
        };
        // A branch that the soldier has deleted stays where it last was.
        let Some(tip) = quarantine.private.find_ref(&branch.full()) else {
            return Ok(Brought::NothingNew);
        };
        let real = self.repo.tip(&branch)?;
        let mut loan = self.loan();
        let moved_by_another = real.filter(|real| !loan.branch_tips.contains(real));
        let was_brought_before = loan.branch_tips.last() == Some(&tip);
        if real == Some(tip) || (moved_by_another.is_some() && was_brought_before) {
            return Ok(Brought::NothingNew);
        }

        quarantine.take_large_files()?;
        self.take_commit(quarantine, tip)?;
        let would_drop_commits = match moved_by_another {
            Some(theirs) => !self.repo.contains(tip, theirs)?,
            None => false,
        };
        if would_drop_commits || self.is_checked_out_elsewhere(&branch)? {
            return Ok(Brought::HeldBack(tip));
        }
        loan.branch_tips = real.into_iter().chain([tip]).collect();
        self.write_loan(&loan)?;
        self.repo.move_branch(&self.worktree, &branch, real, tip)?;
        Ok(Brought::Moved(tip))
    }

    /// That can be so only while the camp itself is on no branch, as after a turn that ended on another.
    pub(super) fn is_checked_out_elsewhere(&self, branch: &Branch) -> Result<bool> {
        if self.repo.branch_in(&self.worktree)?.as_ref() == Some(branch) {
            return Ok(false);
        }
        let checkout = self.repo.checkout_of(branch, self.repo.worktrees())?;
        Ok(checkout.is_some())
    }
}
