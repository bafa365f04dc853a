//! What reflogs tell: where a branch has stood, and which commits a worktree's HEAD left behind.
//!
//! The ids in a reflog are facts. Its messages are not: while `GIT_REFLOG_ACTION` is set, git
//! writes that in place of its own words. So the ids decide that a commit was left behind, and a
//! message can only excuse that. A message that is not understood keeps the commit.

use std::{
    collections::{HashMap, HashSet},
    io::ErrorKind,
};

use anyhow::{Context, Result};

use super::{RefStorage, Repo, Worktree};
use crate::{
    process,
    task::{Branch, Sha},
};

/// One move of HEAD.
struct Move {
    /// None where HEAD was at no commit, or where the log does not say.
    old: Option<Sha>,
    new: Sha,
    message: String,
}

/// An entry in the reflog of `branch` that names another branch.
pub struct BranchEntry {
    pub branch: Branch,
    /// In seconds since 1970.
    pub at: i64,
    pub change: BranchChange,
}

#[derive(PartialEq)]
pub enum BranchChange {
    RenamedFrom(Branch),
    Merged(Branch),
}

impl BranchChange {
    fn of(message: &str) -> Option<Self> {
        if let Some(names) = message.strip_prefix("Branch: renamed ") {
            let (old, _) = names.split_once(' ')?;
            return Branch::from_ref(old).map(Self::RenamedFrom);
        }
        let (merged, _) = message.strip_prefix("merge ")?.split_once(": ")?;
        merged.parse().ok().map(Self::Merged)
    }
}

impl Repo {
    /// The renames and merges that the reflogs of `branches` tell of.
    pub fn renames_and_merges(&self, branches: &[&Branch]) -> Result<Vec<BranchEntry>> {
        if branches.is_empty() {
            return Ok(Vec::new());
        }
        let names: String = branches.iter().map(|branch| branch.full() + "\n").collect();
        let log = self
            .git(["log", "--walk-reflogs", "--no-show-signature", "--stdin"])
            .args(["--date=unix", "--format=%gD %gs", "--"])
            .input(names)
            .text()?;
        let mut entries = Vec::new();
        let mut copies = Vec::new();
        // Each branch's entries come newest first.
        for (branch, at, message) in log.lines().filter_map(parse_entry) {
            // A copy gets the reflog of its original, and none of that happened to the copy.
            if message.starts_with("Branch: copied ") {
                copies.push(branch);
            } else if let Some(change) = BranchChange::of(message)
                && !copies.contains(&branch)
            {
                entries.push(BranchEntry { branch, at, change });
            }
        }
        Ok(entries)
    }

    /// Where each branch stood when the worktree last switched away from it.
    pub fn tips_when_left(&self, worktree: &Worktree) -> Result<HashMap<Branch, Sha>> {
        let mut tips = HashMap::new();
        for step in self.moves_of_head(worktree)? {
            if let Some(places) = step.message.strip_prefix("checkout: moving from ")
                && let Some((left, _)) = places.split_once(' ')
                && let (Ok(branch), Some(tip)) = (left.parse(), step.old)
            {
                tips.insert(branch, tip);
            }
        }
        Ok(tips)
    }

    /// The commits that were made in the worktree, as opposed to merged or checked out there.
    pub fn commits_made_in(&self, worktree: &Worktree) -> Result<HashSet<Sha>> {
        let mut moves = self.moves_of_head(worktree)?;
        moves.retain(|step| tells_of_a_new_commit(&step.message));
        Ok(moves.iter().map(|step| step.new).collect())
    }

    /// Where a branch has lately stood, as far as its reflog tells.
    pub fn former_tips(&self, branch: &Branch) -> Result<Vec<Sha>> {
        self.walk_reflogs(&["--max-count=200", &branch.full()])
    }

    fn walk_reflogs(&self, selection: &[&str]) -> Result<Vec<Sha>> {
        // Git fails for a branch that does not exist, and that has no former tips.
        let walk = self.git(["rev-list", "--walk-reflogs"]).args(selection);
        let listed = walk.arg("--").output()?.stdout;
        Ok(String::from_utf8_lossy(&listed)
            .lines()
            .filter_map(|id| id.parse().ok())
            .collect())
    }

    /// The commits that HEAD moved away from, and that nothing else may hold. Oldest first.
    pub fn commits_left_behind(&self, worktree: &Worktree) -> Result<Vec<Sha>> {
        let moves = self.moves_of_head(worktree)?;
        if moves.is_empty() {
            return Ok(Vec::new());
        }
        let mut stops = self.stops_left(&moves, self.head_in(worktree)?)?;
        if !stops.is_empty() {
            // What a task's branch once held was not made on a detached HEAD, or was rewritten.
            let missions = format!("--glob=refs/heads/{}", Branch::MISSIONS);
            let on_a_branch = self.walk_reflogs(&[&missions, "--glob=refs/heads/codex/"])?;
            stops.retain(|stop| !on_a_branch.contains(stop));
        }
        Ok(stops)
    }

    /// Like `commits_left_behind`, from the text of a HEAD's reflog, and whatever branch has held them.
    pub fn left_behind_in(&self, reflog: &[u8], head: Option<Sha>) -> Result<Vec<Sha>> {
        self.stops_left(&parse_moves(reflog), head)
    }

    fn stops_left(&self, moves: &[Move], head: Option<Sha>) -> Result<Vec<Sha>> {
        let mut stops = Vec::new();
        let mut last_seen = None;
        for step in moves {
            // Some moves have no entry, such as `git checkout --orphan`.
            if last_seen != step.old {
                self.add_if_left(&mut stops, last_seen, Some(step.new))?;
            }
            if !is_excused(&step.message, moves) {
                self.add_if_left(&mut stops, step.old, Some(step.new))?;
            }
            last_seen = Some(step.new);
        }
        self.add_if_left(&mut stops, last_seen, head)?;
        Ok(stops)
    }

    /// Adds `old` to `stops`, unless `new` has it in its history.
    fn add_if_left(&self, stops: &mut Vec<Sha>, old: Option<Sha>, new: Option<Sha>) -> Result<()> {
        let Some(old) = old else { return Ok(()) };
        let is_carried_along = match new {
            Some(new) => self.contains(new, old)?,
            None => false,
        };
        if !is_carried_along && !stops.contains(&old) && self.has(old) {
            stops.push(old);
        }
        Ok(())
    }

    /// Empties the reflog of a worktree's HEAD.
    pub fn clear_reflog(&self, worktree: &Worktree) -> Result<()> {
        match self.ref_storage {
            RefStorage::Files => process::remove(&worktree.git_dir.join("logs/HEAD")),
            RefStorage::Reftable => {
                let expire = worktree.git(self, ["reflog", "expire", "--expire=all", "HEAD"]);
                // Git fails where there is no reflog, and then there is nothing to forget.
                expire.without_hooks().output()?;
                Ok(())
            }
        }
    }

    /// Empties the reflogs of refs, given by their full names.
    pub fn clear_reflogs_of(&self, names: &[&str]) -> Result<()> {
        let expire = self.git(["reflog", "expire", "--expire=all"]).args(names);
        // Git fails for a ref that has no reflog, and still does the others.
        expire.without_hooks().output()?;
        Ok(())
    }

    /// Oldest first.
    fn moves_of_head(&self, worktree: &Worktree) -> Result<Vec<Move>> {
        match self.ref_storage {
            RefStorage::Files => moves_in_file(worktree),
            RefStorage::Reftable => self.moves_from_git(worktree),
        }
    }

    /// Git prints only the new id of each entry. The old one is the new id of the entry before.
    fn moves_from_git(&self, worktree: &Worktree) -> Result<Vec<Move>> {
        // Git cannot walk the reflog of a HEAD that is at no commit.
        if self.head_in(worktree)?.is_none() {
            return Ok(Vec::new());
        }
        let log = worktree
            .git(self, ["log", "--walk-reflogs", "--no-show-signature"])
            .args(["--format=%H %gs", "HEAD", "--"])
            .text()?;
        if log.is_empty() {
            return Ok(Vec::new());
        }
        // One past the last entry names the old id of the oldest. Git fails where that has none.
        let before_all = format!("HEAD@{{{}}}", log.lines().count());
        let verify = worktree.git(self, ["rev-parse", "--quiet", "--verify", &before_all]);
        let printed = verify.output()?.stdout;
        let mut old = String::from_utf8_lossy(&printed).trim_end().parse().ok();

        let mut moves = Vec::new();
        for line in log.lines().rev() {
            let (id, message) = line.split_once(' ').unwrap_or((line, ""));
            let new = id.parse()?;
            let message = message.to_owned();
            moves.push(Move { old, new, message });
            old = Some(new);
        }
        Ok(moves)
    }
}

fn tells_of_a_new_commit(message: &str) -> bool {
    const COMMANDS: [&str; 4] = ["commit", "cherry-pick", "revert", "am"];
    const REBASE_STEPS: [&str; 5] = ["(pick)", "(reword)", "(squash)", "(fixup)", "(continue)"];
    let Some((action, subject)) = message.split_once(": ") else {
        return false;
    };
    let mut words = action.split(' ');
    let makes_commits = words.next().is_some_and(|word| COMMANDS.contains(&word))
        || words
            .next_back()
            .is_some_and(|word| REBASE_STEPS.contains(&word));
    makes_commits && subject != "fast-forward"
}

/// Reads `refs/heads/main@{1700000000} message`.
fn parse_entry(line: &str) -> Option<(Branch, i64, &str)> {
    let (name, rest) = line.split_once("@{")?;
    let (time, message) = rest.split_once("} ")?;
    Some((Branch::from_ref(name)?, time.parse().ok()?, message))
}

fn moves_in_file(worktree: &Worktree) -> Result<Vec<Move>> {
    let path = worktree.git_dir.join("logs/HEAD");
    let log = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    Ok(parse_moves(&log))
}

/// Where a reflog says that its ref has moved to, oldest first.
pub(super) fn ids_in(reflog: &[u8]) -> Vec<Sha> {
    parse_moves(reflog).iter().map(|step| step.new).collect()
}

fn parse_moves(log: &[u8]) -> Vec<Move> {
    let mut moves = Vec::new();
    // A damaged line is passed over, and then counts as a move with no entry.
    for line in gix::refs::file::log::iter::forward(log).flatten() {
        let old = line.previous_oid();
        moves.push(Move {
            old: if old.is_null() { None } else { Some(Sha(old)) },
            new: Sha(line.new_oid()),
            message: line.message.to_string(),
        });
    }
    moves
}

/// Whether git's own words show that the old commit stayed on a branch, or was given up on purpose.
fn is_excused(message: &str, all: &[Move]) -> bool {
    /// The steps of `git commit` and `git rebase` that replace or drop the commit at HEAD.
    const REWRITES: [&str; 7] = [
        "(amend)",
        "(fixup)",
        "(squash)",
        "(reword)",
        "(continue)",
        "(reset)",
        "(abort)",
    ];
    let Some((action, detail)) = message.split_once(": ") else {
        return false;
    };
    let sounds_harmless = match action {
        "checkout" => leaves_a_branch(detail),
        "reset" => true,
        _ => REWRITES.iter().any(|step| action.ends_with(step)),
    };
    sounds_harmless && !is_from_the_variable(message, all)
}

/// Git names a branch that it leaves, and gives the id of a detached commit.
fn leaves_a_branch(detail: &str) -> bool {
    let Some(places) = detail.strip_prefix("moving from ") else {
        return false;
    };
    let from = places.split(' ').next().unwrap_or_default();
    from.parse::<Sha>().is_err()
}

/// A checkout logs the bare value of `GIT_REFLOG_ACTION`, and a commit logs it with a subject
/// after it. So a message that also begins another one is that value, however it sounds.
fn is_from_the_variable(message: &str, all: &[Move]) -> bool {
    all.iter()
        .filter_map(|other| other.message.strip_prefix(message))
        .any(|rest| rest.starts_with(": ") || rest.starts_with(" ("))
}

#[cfg(test)]
mod tests;
