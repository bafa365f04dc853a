//! Returns camps to the pool. No work is ever destroyed.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{provision, scripts};
use crate::{
    camp::{Camp, Contents, Salvage, Stage},
    flow::{
        batch::Batch,
        project::{Held, Project},
    },
    git::{RefUpdate, Repo, Worktree},
    ledger::Transaction,
    process::{self, Lock, OrTrace, control::Stopped},
    refusal::{Code, Refusal},
    task::{
        Action, Branch, EventId, Kind, Notice, Sha, Status, Task, TaskId, Text, WhyNot,
        event::{Landed, Outcome, Reason, Struck},
    },
    text::count,
};

/// What to do where a camp holds work that has not landed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unlanded {
    Refuse,
    /// Keep it under a ref of its own, and go on.
    Salvage,
}

/// A task whose camp has gone back, and what is still to be written of that.
pub struct Freed {
    id: TaskId,
    run: Option<EventId>,
    struck: Struck,
    /// The branch to delete.
    branch: Option<BranchTip>,
    brought: Option<Sha>,
    /// The branch's tip stays under a ref although its work has landed.
    pub keeps_tip: bool,
    pub salvage: Salvage,
}

#[derive(Clone)]
struct BranchTip {
    branch: Branch,
    tip: Sha,
}

pub fn strike(project: &Project, tasks: &[Task], unlanded: Unlanded) -> Result<Batch> {
    let mut batch = Batch::of(tasks.iter().map(|task| task.id));
    // Every verb takes tasks in the order of their ids, so that no two wait for each other.
    let mut tasks: Vec<&Task> = tasks.iter().collect();
    tasks.sort_by_key(|task| task.id);

    let leases = project.pool.leases();
    // A plan can have thousands of such tasks. They need no lock, so one write serves for all.
    let (unstarted, started): (Vec<&Task>, Vec<&Task>) = tasks
        .into_iter()
        .partition(|task| !leases.contains_key(&task.id) && has_nothing_to_free(task, unlanded));
    let all_freed = unstarted.into_iter().map(Freed::never_started).collect();
    record_in(&mut batch, project, all_freed);

    for some in started.chunks(process::most_held_at_once()) {
        let mut all_held = Vec::new();
        for task in some {
            // What a plain strike refuses depends on what is in the camp, so `free` decides that.
            all_held.extend(batch.attempt(project.hold(task.id, Action::Discard)));
        }
        let each = all_held.iter().map(|held| (held, held.task().clone()));
        let mut all_freed = Vec::new();
        for result in free_each(project, each.collect(), unlanded) {
            all_freed.extend(batch.attempt(result));
        }
        record_in(&mut batch, project, all_freed);
    }
    Ok(batch)
}

/// One task that cannot be recorded, as when its branch is locked, keeps no other open.
fn record_in(batch: &mut Batch, project: &Project, all_freed: Vec<Freed>) {
    let results = if all_freed.len() > 1 && write(project, &all_freed).is_ok() {
        let tidied = all_freed.into_iter().map(|freed| Ok(freed.tidy(project)));
        tidied.collect()
    } else {
        record_one_by_one(project, all_freed)
    };
    for result in results {
        let salvage = batch.attempt(result);
        batch.salvages.extend(salvage);
    }
}

fn has_nothing_to_free(task: &Task, unlanded: Unlanded) -> bool {
    let owes_a_report = task.order.kind == Kind::Scout && unlanded == Unlanded::Refuse;
    task.base_commit.is_none() && task.order.brought.is_none() && !task.read_only && !owes_a_report
}

/// Records that the tasks are struck, and returns what was salvaged from them.
pub fn record(project: &Project, all_freed: Vec<Freed>) -> Result<Vec<Salvage>> {
    write(project, &all_freed)?;
    Ok(all_freed
        .into_iter()
        .map(|freed| freed.tidy(project))
        .collect())
}

/// Like `record`, with a write for each.
pub fn record_one_by_one(project: &Project, all_freed: Vec<Freed>) -> Vec<Result<Salvage>> {
    let record_one = |freed: Freed| match write(project, std::slice::from_ref(&freed)) {
        Ok(()) => Ok(freed.tidy(project)),
        Err(error) => Err(Refusal::of(&error).about(Action::Strike, freed.id).into()),
    };
    all_freed.into_iter().map(record_one).collect()
}

fn write(project: &Project, all_freed: &[Freed]) -> Result<()> {
    project.ledger.write(|tx| {
        for freed in all_freed {
            freed.record(tx)?;
        }
        Ok(())
    })
}

/// Frees a task's camp and branch, and leaves the task open. What has not landed is salvaged.
pub fn vacate(held: &Held) -> Result<Salvage> {
    let freed = free(held, Unlanded::Salvage)?;
    held.project.ledger.write(|tx| {
        freed.delete_branch(tx);
        Ok(())
    })?;
    process::remove(&held.project.paths.leftovers(held.id()))?;
    Ok(freed.salvage)
}

/// Salvages and releases the task's camp. Nothing is written to the ledger yet.
pub fn free(held: &Held, unlanded: Unlanded) -> Result<Freed> {
    free_each(held.project, vec![(held, held.task().clone())], unlanded).remove(0)
}

/// Like `free`, for tasks whose landings have happened but may not be recorded yet. A camp that
/// holds more stays, and the landing is no less good for that.
pub fn free_landed(project: &Project, landings: &[(&Held, Landed)]) -> Vec<Freed> {
    let mut each = Vec::new();
    for (held, landed) in landings {
        let mut task = held.task().clone();
        task.landed = Some(landed.clone());
        each.push((*held, task));
    }
    let mut all_freed = Vec::new();
    let results = free_each(project, each, Unlanded::Refuse);
    for ((held, _), result) in landings.iter().zip(results) {
        match result {
            Ok(freed) => all_freed.push(freed),
            Err(error) => tell_why_camp_stays(held, &error),
        }
    }
    all_freed
}

fn tell_why_camp_stays(held: &Held, error: &anyhow::Error) {
    let mut refusal = Refusal::of(error);
    if refusal.code == Code::UnlandedWork {
        refusal.message = format!("{} keeps its camp, which holds more", held.id().short());
    }
    let progress = &held.project.progress;
    progress.note(&refusal.in_full());
    if let Some(hint) = &refusal.hint {
        progress.advise(hint);
    }
}

/// Each task comes as it is to be taken. The worktrees are looked through once for all of them.
fn free_each(
    project: &Project,
    each: Vec<(&Held, Task)>,
    unlanded: Unlanded,
) -> Vec<Result<Freed>> {
    let ids: HashSet<TaskId> = each.iter().map(|(held, _)| held.id()).collect();
    let leases = project.pool.leases_of(|id| ids.contains(&id));
    let mut camps: HashMap<TaskId, Camp> = leases.take(ids.len()).collect();
    let mut results = Vec::new();
    for (held, task) in &each {
        let striking = Striking::begin(held, task, camps.remove(&task.id));
        results.push(striking.and_then(|striking| striking.free(unlanded)));
    }

    // A branch that some worktree has checked out stays, and so does one that may be.
    let repo = &project.repo;
    let mut checkouts: HashMap<Branch, Vec<Worktree>> = HashMap::new();
    for worktree in repo.worktrees() {
        if let Some(Some(branch)) = repo.branch_in(&worktree).or_trace("read a HEAD") {
            checkouts.entry(branch).or_default().push(worktree);
        }
    }
    for freed in results.iter_mut().flatten() {
        if let Some(BranchTip { branch, .. }) = &freed.branch
            && let Some(worktrees) = checkouts.remove(branch)
            && !matches!(repo.checkout_of(branch, worktrees), Ok(None))
        {
            freed.branch = None;
        }
    }
    results
}

struct Striking<'a> {
    held: &'a Held<'a>,
    task: &'a Task,
    camp: Option<Camp>,
    branch: Option<BranchTip>,
    base: Option<Sha>,
    /// Commits whose history is safe without this task.
    safe: Vec<Sha>,
}

/// What would be lost with a task's camp and branch.
struct Inventory {
    contents: Contents,
    /// The tips of commits that nothing else holds.
    unsaved: Vec<Sha>,
}

impl<'a> Striking<'a> {
    fn begin(held: &'a Held<'a>, task: &'a Task, mut camp: Option<Camp>) -> Result<Self> {
        let project = held.project;
        if camp.as_ref().is_some_and(|camp| !camp.is_sound()) {
            camp = project.pool.leased(task.id)?;
        }
        let mut branch_tip = None;
        if let Some(branch) = task.branch()
            && let Some(tip) = project.repo.tip(&branch)?
        {
            branch_tip = Some(BranchTip { branch, tip });
        }
        // A task whose base is gone can still be struck. Less of its work is safe then.
        let base = project
            .base_of(task)
            .or_trace("find the base of a task to strike");
        Ok(Self {
            held,
            task,
            camp,
            branch: branch_tip,
            base,
            safe: safe_tips(&project.repo, task, base)?,
        })
    }

    fn free(self, unlanded: Unlanded) -> Result<Freed> {
        let task = self.task;
        let mut inventory = self.take_inventory()?;
        let report = self.unrecorded_report();
        let mut at_stake = self.describe(&inventory)?;
        let is_open_scout = task.order.kind == Kind::Scout && task.is_open();
        if is_open_scout && task.report.is_none() && report.is_none() {
            at_stake.push("it has written no report".to_owned());
        }
        if unlanded == Unlanded::Refuse && !at_stake.is_empty() {
            self.held.project.note_refused_strike(task.id);
            return Err(refuse_to_lose(task, at_stake).into());
        }

        if let Some(camp) = self.occupied_camp() {
            camp.clear_stale_locks()?;
            if scripts::tear_down(self.held.context()?, camp)? {
                // The teardown may have written or removed files.
                inventory = self.take_inventory()?;
            }
        }
        let salvage = self.release_camp(&inventory)?;

        let branch = self.branch.clone();
        let ended_well = matches!(task.status, Status::Done | Status::Shipped);
        Ok(Freed {
            id: task.id,
            run: task.run_id(),
            struck: Struck {
                discarded: task.landed.is_none() && !(ended_well && at_stake.is_empty()),
                salvage: salvage.reference.clone(),
                report: report.map(Text::from),
                lost_to: None,
            },
            // After a squash or a rebase, nothing else holds its own commits.
            keeps_tip: task.is_wholly_landed()
                && branch
                    .as_ref()
                    .is_some_and(|branch| !self.is_on_base(branch.tip)),
            branch,
            brought: task.order.brought,
            salvage,
        })
    }

    /// Until its checkout is complete, whatever is in a camp is not this task's. But an idle camp
    /// that still names the task is one whose release was cut short.
    fn occupied_camp(&self) -> Option<&Camp> {
        self.camp.as_ref().filter(|camp| {
            let record = camp.record();
            record.stage > Stage::Idle || record.task == Some(self.task.id)
        })
    }

    fn take_inventory(&self) -> Result<Inventory> {
        let contents = match self.occupied_camp() {
            Some(camp) => match camp.contents() {
                Err(_) if camp.mend_index()? => camp.contents()?,
                contents => contents?,
            },
            None => Contents::default(),
        };
        let branch_tip = self.branch.iter().map(|branch| branch.tip);
        let mut unsaved = Vec::new();
        for tip in branch_tip
            .chain(self.only_copy_of_brought()?)
            .chain(contents.tips.iter().copied())
        {
            if unsaved.contains(&tip) || self.safe.contains(&tip) {
                continue;
            }
            if !self.held.project.repo.range(tip, &self.safe)?.is_empty() {
                unsaved.push(tip);
            }
        }
        Ok(Inventory { contents, unsaved })
    }

    /// What it was to begin with, where it has no branch yet and none of the user's has that either.
    fn only_copy_of_brought(&self) -> Result<Option<Sha>> {
        let repo = &self.held.project.repo;
        if self.branch.is_some() || self.task.order.brought.is_none() {
            return Ok(None);
        }
        let Some(tip) = repo.find_ref(&provision::ref_of_brought(self.task.id))? else {
            return Ok(None);
        };
        for (_, branch) in repo.refs_under("refs/heads/")? {
            if repo.contains(branch, tip)? {
                return Ok(None);
            }
        }
        Ok(Some(tip))
    }

    /// A scout's report that no turn lived to record.
    fn unrecorded_report(&self) -> Option<String> {
        let task = self.task;
        if task.order.kind != Kind::Scout || !task.is_open() || task.status == Status::Done {
            return None;
        }
        let report = self.held.project.mailbox(task).report()?;
        report.or_trace("read the report")
    }

    /// A line for each thing that would be lost.
    fn describe(&self, inventory: &Inventory) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for tip in &inventory.unsaved {
            let commits = self.held.project.repo.range(*tip, &self.safe)?;
            if let Some(last) = commits.last() {
                lines.push(format!("{}, up to {last}", count(commits.len(), "commit")));
            }
        }
        for path in inventory.contents.files() {
            lines.push(format!("uncommitted: {path}"));
        }
        for path in &inventory.contents.repositories {
            lines.push(format!("a repository with work of its own: {path}"));
        }
        Ok(lines)
    }

    fn release_camp(&self, inventory: &Inventory) -> Result<Salvage> {
        let project = self.held.project;
        let Inventory { contents, unsaved } = inventory;
        let salvage_commits = || Salvage::of_commits(&project.repo, Some(self.task.id), unsaved);
        let Some(camp) = self.occupied_camp() else {
            let salvage = salvage_commits()?;
            provision::tell_of(project, &salvage);
            if let Some(camp) = &self.camp {
                camp.give_up()?;
            }
            return Ok(salvage);
        };
        if !contents.repositories.is_empty() {
            let salvage = salvage_commits()?;
            provision::tell_of(project, &salvage);
            camp.keep(contents)?;
            project.progress.note(&format!(
                "its camp holds a repository that no ref can, and stays as it is: {}",
                camp.path.display()
            ));
            return Ok(salvage);
        }
        let own_refs = camp.own_refs()?;
        if !own_refs.is_empty() {
            project.progress.note(&format!(
                "the branches, tags and stashes that it made are kept: {}",
                Notice::list(own_refs)
            ));
        }
        let salvage = camp.salvage(contents, unsaved)?;
        provision::tell_of(project, &salvage);
        if let Err(error) = camp.release(contents, self.safe.first().copied()) {
            if error.is::<Stopped>() || camp.give_up_unreset().is_err() {
                return Err(error);
            }
            let path = camp.path.display();
            project
                .progress
                .warn(&format!("the camp {path} could not be reset: {error:#}"));
        }
        Ok(salvage)
    }

    fn is_on_base(&self, commit: Sha) -> bool {
        let Some(base) = self.base else {
            return false;
        };
        let is_contained = self.held.project.repo.contains(base, commit);
        is_contained.or_trace("look for the branch on the base") == Some(true)
    }
}

/// The commits whose history is safe without this task: they are on the base, have landed under
/// another hash, or have been pushed.
fn safe_tips(repo: &Repo, task: &Task, base: Option<Sha>) -> Result<Vec<Sha>> {
    let mut safe: Vec<Sha> = base.into_iter().chain(task.base_commit).collect();
    if let (Some(landed), Some(base)) = (&task.landed, base)
        && landed.is_whole()
        && repo.contains(base, landed.commit)?
    {
        safe.push(landed.head);
    }
    safe.extend(&task.footings);
    if task.order.kind == Kind::Scout {
        safe.extend(task.order.brought);
    }
    // `sync` pushes it under its own name, and `ship` perhaps under another.
    for branch in task.branch().into_iter().chain(task.pushed_as()) {
        safe.extend(repo.remote_tips(&branch)?);
    }
    Ok(safe)
}

fn refuse_to_lose(task: &Task, at_stake: Vec<String>) -> Refusal {
    Refusal::not_allowed(task, Action::Strike, WhyNot::HoldsWork).evidence(at_stake)
}

impl Freed {
    fn never_started(task: &Task) -> Self {
        Self {
            id: task.id,
            run: task.run_id(),
            struck: Struck {
                discarded: true,
                ..Struck::default()
            },
            branch: None,
            brought: task.order.brought,
            keeps_tip: false,
            salvage: Salvage::default(),
        }
    }

    fn delete_branch(&self, tx: &mut Transaction) {
        let Some(BranchTip { branch, tip }) = &self.branch else {
            return;
        };
        tx.update_ref(RefUpdate::Delete {
            name: branch.full(),
            old: *tip,
        });
        if self.keeps_tip {
            tx.update_ref(Salvage::of_landed(self.id, *tip));
        }
    }

    pub fn record(&self, tx: &mut Transaction) -> Result<()> {
        self.delete_branch(tx);
        let task = tx.task(self.id)?.clone();
        if task.run_id() != self.run {
            // It was not held, since it had never started, and it has started meanwhile.
            return Err(Refusal::cannot("strike", &task).into());
        }
        let is_unfinished = matches!(
            task.status,
            Status::Pending | Status::Blocked | Status::Unconfirmed | Status::Running
        );
        if is_unfinished {
            let detail = format!("struck while {}", task.status);
            tx.append(
                self.id,
                task.ending(Outcome::Failed(Reason::Abandoned), detail),
            )?;
        }
        if task.is_open() {
            let race = tx.before.race_of(&task)?;
            let lost_to = race
                .arrived()
                .map(|it| it.id)
                .filter(|_| !task.has_arrived());
            tx.append(
                self.id,
                Struck {
                    lost_to,
                    ..self.struck.clone()
                },
            )?;
        }
        Ok(())
    }

    /// Removes the task's local files once the strike is recorded, and returns its salvage. A
    /// struck task never runs again, so even its lock file may go while it is held.
    pub fn tidy(self, project: &Project) -> Salvage {
        if self.run.is_some() && Lock::is_shared(&project.paths.exec_lock(self.id)) {
            project.progress.warn(&format!(
        "a command of exec still runs in the camp of {}; end it, since the next task gets that camp and its ports",
        self.id.short()
    ));
        }
        for file in project.paths.while_open(self.id) {
            process::remove(&file).or_trace("remove a struck task's file");
        }
        if let Some(old) = self.brought {
            let name = provision::ref_of_brought(self.id);
            project
                .repo
                .update_refs(&[RefUpdate::Delete { name, old }])
                .or_trace("let go of what it began with");
        }
        self.salvage
    }
}
