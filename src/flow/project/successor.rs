//! Which branch has taken the place of a base that no longer exists.
//!
//! Nothing of this is recorded. It follows from what git shows, so a base that is made again is the
//! base again.

use std::{
    cell::RefCell,
    collections::HashMap,
    rc::Rc,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::Project;
use crate::{
    camp::Camp,
    git::{BranchChange, BranchEntry, Merge, Repo},
    process::OrTrace,
    task::{Branch, Sha, TASK_BRANCHES, Task},
};

/// A verb asks many times for each task, and one survey serves it. A runner lives on, and must see
/// what has happened since.
const SURVEY_LASTS: Duration = Duration::from_secs(1);

/// The names of a main branch, for a repository that does not say which is its own.
const USUAL_MAIN_BRANCHES: [&str; 3] = ["main", "master", "trunk"];

pub enum Successor {
    /// It is the same branch under another name.
    Renamed(Branch),
    /// The base was merged into this one, and then deleted.
    MergedInto(Branch),
}

impl Successor {
    pub fn into_branch(self) -> Branch {
        match self {
            Self::Renamed(branch) | Self::MergedInto(branch) => branch,
        }
    }
}

/// What the search has found out so far.
#[derive(Default)]
pub(super) struct Findings {
    survey: RefCell<Option<Rc<Survey>>>,
    /// Whether the first commit has the work of the second. That never changes.
    has_work: RefCell<HashMap<(Sha, Sha), bool>>,
}

/// The user's own branches, and what the reflogs tell of them.
struct Survey {
    taken_at: Instant,
    tips: HashMap<Branch, Sha>,
    entries: Vec<BranchEntry>,
    /// Where each branch, deleted or not, stood when a checkout last left it.
    left_at: HashMap<Branch, Sha>,
    main_branch: Option<Branch>,
}

impl Project {
    /// None while `base` exists, and where git does not show what became of it.
    pub(super) fn successor_of(&self, base: &Branch, task: &Task) -> Option<Successor> {
        // A branch that cannot be read has not gone. Whoever needs its tip reports the fault.
        let has_gone = matches!(self.repo.tip(base), Ok(None));
        // A worker's bases are the remote's branches, and not its own.
        if !has_gone || is_of_a_task(base) || self.is_worker_for(task) {
            return None;
        }
        self.search_for_successor(base, task)
            .or_trace("find what became of the base")
            .flatten()
    }

    fn search_for_successor(&self, base: &Branch, task: &Task) -> Result<Option<Successor>> {
        let survey = self.survey()?;
        if let Some(renamed) = survey.new_name_of(base, task) {
            return Ok(Some(Successor::Renamed(renamed.clone())));
        }
        let mut last_tips = self.repo.remote_tips(base)?;
        // A remote's copy outlives a merged branch until it is pruned. But for a pull request, and
        // for a task that was never sent to a local branch, that copy is the base.
        let was_local = task.origin == *self.me() && task.order.from.is_none();
        if !last_tips.is_empty() && (!was_local || task.pr.is_some()) {
            return Ok(None);
        }
        last_tips.extend(self.last_local_tip(&survey, base, task)?);
        if last_tips.is_empty() {
            return Ok(None);
        }
        let merged_into = self.branch_with(&survey, base, &last_tips)?;
        Ok(merged_into.map(Successor::MergedInto))
    }

    fn survey(&self) -> Result<Rc<Survey>> {
        if let Some(survey) = &*self.successors.survey.borrow()
            && survey.taken_at.elapsed() < SURVEY_LASTS
        {
            return Ok(survey.clone());
        }
        let survey = Rc::new(Survey::of(&self.repo)?);
        self.successors.survey.replace(Some(survey.clone()));
        Ok(survey)
    }

    /// Git keeps no record of a deleted branch, so this is the last that the task or a checkout saw.
    fn last_local_tip(&self, survey: &Survey, base: &Branch, task: &Task) -> Result<Option<Sha>> {
        let judged_against = task.work.as_ref().map(|work| work.base);
        let seen = judged_against.or(task.base_commit);
        let left_at = survey.left_at.get(base).copied();
        Ok(match (seen, left_at) {
            (Some(seen), Some(left_at)) if self.repo.contains(seen, left_at)? => Some(seen),
            _ => left_at.or(seen),
        })
    }

    /// The branch that took the base in. Many may have all of `last_tips`, since branches are made
    /// from one another. So only one that merged `base` by name counts, or else the main branch.
    fn branch_with(
        &self,
        survey: &Survey,
        base: &Branch,
        last_tips: &[Sha],
    ) -> Result<Option<Branch>> {
        let merge = BranchChange::Merged(base.clone());
        let merges = survey.entries.iter().filter(|entry| entry.change == merge);
        let mut likeliest: Vec<&Branch> = merges.map(|entry| &entry.branch).collect();
        // A branch that stands where the base stood may be the base itself, renamed with no reflog.
        if !survey.has_side_branch_at(last_tips) {
            likeliest.extend(&survey.main_branch);
        }
        for branch in likeliest {
            if let Some(tip) = survey.tips.get(branch)
                && self.has_work_of_all(*tip, last_tips)?
            {
                return Ok(Some(branch.clone()));
            }
        }
        Ok(None)
    }

    fn has_work_of_all(&self, tip: Sha, commits: &[Sha]) -> Result<bool> {
        let mut known = self.successors.has_work.borrow_mut();
        for commit in commits {
            let answer = match known.get(&(tip, *commit)) {
                Some(answer) => *answer,
                None => has_work(&self.repo, tip, *commit)?,
            };
            known.insert((tip, *commit), answer);
            if !answer {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Survey {
    fn of(repo: &Repo) -> Result<Self> {
        let mut tips = HashMap::new();
        for (name, tip) in repo.refs_under("refs/heads/")? {
            if let Some(branch) = Branch::from_ref(&name)
                && !is_of_a_task(&branch)
                && repo.has(tip)
            {
                tips.insert(branch, tip);
            }
        }
        let mut branches: Vec<&Branch> = tips.keys().collect();
        branches.sort();
        let mut left_at = HashMap::new();
        for worktree in repo.worktrees() {
            if !Camp::is_camp(&worktree) {
                left_at.extend(repo.tips_when_left(&worktree)?);
            }
        }
        let usual = USUAL_MAIN_BRANCHES
            .iter()
            .filter_map(|name| name.parse().ok());
        let of_remote = repo.default_branch_of(&repo.usual_remote())?;
        let mut main_branches = of_remote.into_iter().chain(usual);
        Ok(Self {
            entries: repo.renames_and_merges(&branches)?,
            main_branch: main_branches.find(|branch| tips.contains_key(branch)),
            tips,
            left_at,
            taken_at: Instant::now(),
        })
    }

    /// Whether a branch other than the main one stands at one of `commits`.
    fn has_side_branch_at(&self, commits: &[Sha]) -> bool {
        self.tips
            .iter()
            .any(|(branch, tip)| commits.contains(tip) && Some(branch) != self.main_branch.as_ref())
    }

    /// A rename from before the task was made is that of an earlier branch with the same name.
    fn new_name_of(&self, base: &Branch, task: &Task) -> Option<&Branch> {
        let rename = BranchChange::RenamedFrom(base.clone());
        let made_at = task.created_at.as_second();
        self.entries
            .iter()
            .filter(|entry| entry.change == rename && entry.at >= made_at)
            .min_by_key(|entry| entry.at)
            .map(|entry| &entry.branch)
    }
}

fn is_of_a_task(branch: &Branch) -> bool {
    TASK_BRANCHES
        .iter()
        .any(|prefix| branch.as_str().starts_with(prefix))
}

/// Whether the work up to `merged` came into `tip` by a merge, a squash or a rebase.
fn has_work(repo: &Repo, tip: Sha, merged: Sha) -> Result<bool> {
    if !repo.has(merged) {
        return Ok(false);
    }
    let Some(fork) = repo.merge_base(tip, merged)? else {
        return Ok(false);
    };
    if fork == merged {
        return Ok(true);
    }
    let wanted = repo.changes(Some(fork), merged)?;
    if wanted.is_empty() {
        return Ok(false);
    }
    for commit in repo.range(tip, &[merged])? {
        let Some(parent) = commit.parents.first() else {
            continue;
        };
        let tree = repo.tree_of(commit.id)?;
        let tree_before = repo.tree_of(*parent)?;
        let mut has_every_file = true;
        let mut changes_every_file = true;
        for change in &wanted {
            let entry = repo.entry_at(tree, &change.path)?;
            has_every_file &= entry == change.new;
            changes_every_file &= entry != repo.entry_at(tree_before, &change.path)?;
            if !has_every_file && !changes_every_file {
                break;
            }
        }
        if has_every_file {
            return Ok(true);
        }
        // It may be a squash into files that others had changed too. Only a merge can tell.
        if changes_every_file
            && let Merge::Clean(result) = repo.merge(commit.id, merged)?
            && result == tree
        {
            return Ok(true);
        }
    }
    Ok(false)
}
