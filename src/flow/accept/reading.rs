//! Reads a task's pull request, judges how it stands, and records that. It asks the forge no more
//! than the judgement needs, since it may be called again and again.

use anyhow::{Context, Result};

use super::{
    connection::{self, Connection},
    standing::{Ci, ForPerson, ForSoldier, Settling, Standing},
};
use crate::{
    flow::project::Project,
    forge::{self, CheckState, Pull, RateLimited, Ruling, Status},
    git::Merge,
    refusal::{Code, Refusal},
    task::{
        Sha, Step, Task,
        event::{PullChecks, PullRequest, PullReview, PullState},
    },
};

pub struct Reading {
    pub standing: Standing,
    pub pull: Pull,
    /// Those of its head. Empty if they were not read.
    pub statuses: Vec<Status>,
}

/// How the task's pull request stands now. The ledger gets an event if that has changed.
pub fn read(project: &Project, connection: &Connection, task: &Task, ci: Ci) -> Result<Reading> {
    let known = task.pr.as_deref().context("it has no pull request")?;
    notice_merged_parents(project, connection, task)?;
    let pull = connection.forge.pull(known.number)?;
    let mut reader = Reader {
        project,
        connection,
        task,
        seen: PullRequest {
            branch: known.branch.clone(),
            ..connection::unread(&pull, known.pushed)
        },
        pull,
        statuses: Vec::new(),
    };
    let standing = reader.standing(ci)?;
    reader.seen.obstacle = standing.obstacle();
    if reader.seen != *known {
        project.record(task.id, reader.seen)?;
    }
    Ok(Reading {
        standing,
        pull: reader.pull,
        statuses: reader.statuses,
    })
}

/// Where a stacked task's pull request should point depends on which of those below it are merged.
pub(super) fn notice_merged_parents(
    project: &Project,
    connection: &Connection,
    task: &Task,
) -> Result<()> {
    for parent in project.unlanded_below(task)? {
        let Some(known) = parent.pr.as_deref().filter(|_| !parent.is_pull_merged()) else {
            continue;
        };
        // One that cannot be read counts as open, so that nothing is merged ahead of it.
        let pull = forge::unless_limited(
            connection.forge.pull(known.number),
            "read a parent's pull request",
        )?;
        let Some(pull) = pull.filter(|pull| pull.state == PullState::Merged) else {
            break;
        };
        let merged = PullRequest {
            state: pull.state,
            merge_commit: pull.merge_commit,
            obstacle: None,
            ..known.clone()
        };
        project.record(parent.id, merged)?;
    }
    Ok(())
}

/// Retargets the task's open pull request if that still points at a parent which is merged. Returns
/// whether it has.
pub(super) fn leave_merged_parent(
    project: &Project,
    connection: &Connection,
    task: &Task,
    pull: &Pull,
) -> Result<bool> {
    let is_its_target = |parent: &Task| {
        parent
            .pushed_as()
            .is_some_and(|name| name.as_str() == pull.base)
    };
    let ancestors = project.ancestors_of(task)?;
    let is_due = matches!(pull.state, PullState::Open | PullState::Draft)
        && ancestors
            .iter()
            .any(|parent| is_its_target(parent) && parent.commit_on_base().is_some());
    if is_due {
        connection
            .forge
            .retarget(pull.number, &project.target_on_remote(task)?)?;
    }
    Ok(is_due)
}

struct Reader<'a> {
    project: &'a Project,
    connection: &'a Connection,
    task: &'a Task,
    pull: Pull,
    statuses: Vec<Status>,
    /// What the ledger is to keep.
    seen: PullRequest,
}

impl Reader<'_> {
    fn standing(&mut self, ci: Ci) -> Result<Standing> {
        if self.lags_behind_the_push()? {
            // The checks of the head before say nothing of the one that was pushed.
            self.pull.head = Some(self.seen.pushed);
            self.seen.head = self.seen.pushed;
            self.seen.checks = PullChecks::Pending;
            self.seen.review = self.connection.review(self.pull.number)?;
            return Ok(Standing::Settling(Settling::Computing));
        }
        let unreadable = self.read_checks_and_review()?;
        match self.pull.state {
            PullState::Merged => return Ok(Standing::Merged),
            PullState::Closed => return Ok(Standing::Closed),
            PullState::Open | PullState::Draft => {}
        }
        let target = self.project.target_on_remote(self.task)?;
        let is_retargeted =
            leave_merged_parent(self.project, self.connection, self.task, &self.pull)?;
        if is_retargeted {
            return Ok(Standing::Settling(Settling::Computing));
        }
        if self.pull.base != target.as_str() {
            let to = self.pull.base.clone();
            return Ok(Standing::NeedsPerson(ForPerson::Retargeted {
                to,
                from: target,
            }));
        }
        if self.seen.head != self.seen.pushed {
            return Ok(Standing::NeedsSoldier(ForSoldier::UnseenCommits));
        }
        if self.seen.checks == PullChecks::Failed {
            return Ok(Standing::NeedsSoldier(ForSoldier::FailingChecks));
        }
        if let Some(refusal) = unreadable {
            return Ok(Standing::Unreadable(refusal));
        }
        self.standing_by_rules(ci)
            .or_else(|error| cannot_read("rules for merging", error).map(Standing::Unreadable))
    }

    /// Whether the branch is at the commit that was pushed, and the pull request not yet.
    fn lags_behind_the_push(&self) -> Result<bool> {
        if matches!(self.pull.state, PullState::Merged | PullState::Closed) {
            return Ok(false);
        }
        let Some(head) = self.pull.head else {
            return Ok(true);
        };
        if head == self.seen.pushed || !self.task.earlier_pull_heads.contains(&head) {
            return Ok(false);
        }
        let branch = self.task.pushed_as().context("a scout has no branch")?;
        let tip = self
            .project
            .repo
            .try_fetch_branch(&self.connection.push_remote, &branch)?;
        Ok(tip == Some(self.seen.pushed))
    }

    /// Returns why one of them could not be read, if so.
    fn read_checks_and_review(&mut self) -> Result<Option<Refusal>> {
        let mut unreadable = None;
        match self.connection.forge.statuses(&self.pull) {
            Ok(statuses) => {
                self.seen.checks = forge::overall(&statuses);
                self.statuses = statuses;
            }
            Err(error) => unreadable = Some(cannot_read("checks", error)?),
        }
        match self.connection.review(self.pull.number) {
            Ok(review) => self.seen.review = review,
            Err(error) => unreadable = unreadable.or(Some(cannot_read("reviews", error)?)),
        }
        Ok(unreadable)
    }

    fn standing_by_rules(&self, ci: Ci) -> Result<Standing> {
        let forge = &self.connection.forge;
        let mut ruling = forge.ruling(&self.pull, &self.statuses)?;
        if ruling == Ruling::ConflictsOrComputing
            && conflicts(self.project, self.connection, self.task, self.seen.head)?
        {
            ruling = Ruling::Conflicts;
        }
        let standing = judge(&self.seen, &self.statuses, ruling, ci);
        if matches!(
            standing,
            Standing::Mergeable | Standing::Settling(Settling::NoChecks)
        ) {
            if let Some(parent) = self.project.unmerged_parent(self.task)? {
                let why = format!(
                    "is stacked on {}, which must be merged first",
                    parent.id.short()
                );
                return Ok(Standing::NeedsPerson(ForPerson::Blocked(why)));
            }
            // A fast check can be green before a slow one, which failed last time, has even begun.
            let earlier = self.earlier_heads();
            let awaited = forge.unanswered_failures(&self.pull, &earlier, &self.statuses)?;
            if !awaited.is_empty() {
                return Ok(Standing::Settling(Settling::EarlierFailures(awaited)));
            }
        }
        Ok(standing)
    }

    fn earlier_heads(&self) -> Vec<Sha> {
        let mut heads = self.task.earlier_pull_heads.clone();
        heads.extend(self.task.pr.as_ref().map(|known| known.head));
        heads.retain(|head| *head != self.seen.head);
        heads
    }
}

/// Whether `head` conflicts with the remote's base, for a forge that does not say.
pub(super) fn conflicts(
    project: &Project,
    connection: &Connection,
    task: &Task,
    head: Sha,
) -> Result<bool> {
    let repo = &project.repo;
    // Another clone may have shipped it.
    if !repo.has(head) {
        return Ok(false);
    }
    let base = repo.fetch_branch(&connection.remote, &project.target_on_remote(task)?)?;
    Ok(matches!(repo.merge(base, head)?, Merge::Conflict(_)))
}

/// A rate limit stays an error, since it says nothing of the pull request.
fn cannot_read(what: &str, error: anyhow::Error) -> Result<Refusal> {
    if error.is::<RateLimited>() {
        return Err(error);
    }
    let cause = Refusal::of(&error);
    let hint = cause.hint.map_or(Step::Doctor.into(), |hint| *hint);
    Ok(Code::Forge
        .because(format!("has {what} that cannot be read"))
        .evidence([cause.message])
        .evidence(cause.evidence)
        .hint(hint))
}

/// For an open pull request with no red check, at the head that the tribunal passed.
fn judge(seen: &PullRequest, statuses: &[Status], ruling: Ruling, ci: Ci) -> Standing {
    use Standing::{Mergeable, NeedsPerson, NeedsSoldier};
    let any_is = |state| statuses.iter().any(|status| status.state == state);
    let is_waived = ci == Ci::Waived && ruling == Ruling::Allowed;
    match ruling {
        Ruling::Queued => Standing::Settling(Settling::InQueue),
        Ruling::Conflicts => NeedsSoldier(ForSoldier::Conflicts),
        _ if seen.state == PullState::Draft => NeedsPerson(ForPerson::Draft),
        _ if seen.review == PullReview::ChangesRequested => {
            NeedsPerson(ForPerson::ChangesRequested)
        }
        _ if any_is(CheckState::Pending) => Standing::Settling(Settling::ChecksPending),
        _ if any_is(CheckState::Manual) && !is_waived => NeedsPerson(ForPerson::ManualJob),
        Ruling::Behind => NeedsSoldier(ForSoldier::Behind),
        Ruling::AwaitsChecks(names) => Standing::Settling(Settling::RequiredChecks(names)),
        Ruling::Blocked(why) => NeedsPerson(ForPerson::Blocked(why)),
        _ if seen.checks == PullChecks::None && ci == Ci::Required => {
            Standing::Settling(Settling::NoChecks)
        }
        Ruling::Computing | Ruling::ConflictsOrComputing => Standing::Settling(Settling::Computing),
        Ruling::Allowed => Mergeable,
    }
}
