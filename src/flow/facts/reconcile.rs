//! Brings the ledger into line with what has happened: a runner was lost, or work has reached its
//! base.
//!
//! Every verb reads its tasks through here. It only records facts. It never strikes a camp, starts
//! a task or runs a configured command.

use std::collections::HashMap;

use anyhow::Result;

use super::{arrival::Search, proof, undoing::Undoings};
use crate::{
    config::Check,
    flow::project::{Held, Project},
    gate::Trial,
    ledger::{Grounds, Receipt, Transaction},
    process::{Lock, OrTrace},
    task::{
        Branch, Kind, Notice, Sha, Status, Task, TaskId,
        event::{CheckRun, Followed, Landed, Outcome, Undone, Watch},
    },
};

/// In a long list only so many of the latest landings are looked at again. `show` looks at any.
const MOST_LANDINGS_REVISITED: usize = 20;

enum Fact {
    RunnerLost,
    FollowerLost,
    Landed(Box<NoticedLanding>),
    Undone(Undone),
}

struct NoticedLanding {
    landed: Landed,
    /// The commits that get a receipt.
    commits: Vec<Sha>,
    /// The commit whose tree the checks may have run on.
    checked: Sha,
}

pub fn open_tasks(project: &Project) -> Result<Vec<Task>> {
    update_open(project, project.ledger.open_tasks()?)
}

pub fn all_tasks(project: &Project) -> Result<Vec<Task>> {
    update(project, project.ledger.read()?.all_tasks()?)
}

pub fn find_each(project: &Project, names: &[String]) -> Result<Vec<Task>> {
    update(project, project.ledger.read()?.find_each(names)?)
}

pub fn find(project: &Project, name: &str) -> Result<Task> {
    update_one(project, project.ledger.read()?.find(name)?)
}

pub fn get(project: &Project, id: TaskId) -> Result<Task> {
    update_one(project, project.task(id)?)
}

/// For the holder of a task whose landing another process has made, and has not lived to record.
pub fn complete_landing(held: &Held) -> Result<()> {
    let project = held.project;
    let task = project.task(held.id())?;
    let Some(landing) = Finder::new(project).landing_of(&task)? else {
        return Ok(());
    };
    let fact = Fact::Landed(Box::new(landing));
    project
        .ledger
        .write(|tx| record(project, tx, &task, &fact))?;
    Ok(())
}

/// Whether git shows a landing that the ledger may not have yet.
pub fn is_on_its_base(project: &Project, task: &Task) -> Result<bool> {
    Ok(Finder::new(project).landing_of(task)?.is_some())
}

fn update_one(project: &Project, task: Task) -> Result<Task> {
    Ok(update(project, vec![task])?.remove(0))
}

/// For a list of every open task, which also shows whose search can be forgotten.
pub fn update_open(project: &Project, open: Vec<Task>) -> Result<Vec<Task>> {
    let mut finder = Finder::new(project);
    let facts = finder.facts_about(&open)?;
    finder.search.keep_only(&open);
    finder.search.save().or_trace("remember the search");
    Ok(record_all(project, open, &facts))
}

pub fn update(project: &Project, tasks: Vec<Task>) -> Result<Vec<Task>> {
    let mut finder = Finder::new(project);
    let facts = finder.facts_about(&tasks)?;
    finder.search.save().or_trace("remember the search");
    Ok(record_all(project, tasks, &facts))
}

struct Finder<'a> {
    project: &'a Project,
    search: Search<'a>,
    /// The tip of each local branch that has been asked for.
    tips: HashMap<Branch, Option<Sha>>,
}

impl<'a> Finder<'a> {
    fn new(project: &'a Project) -> Self {
        Self {
            project,
            search: Search::new(&project.repo, project.paths.searched()),
            tips: HashMap::new(),
        }
    }

    /// Each fact comes with the position of its task.
    fn facts_about(&mut self, tasks: &[Task]) -> Result<Vec<(usize, Fact)>> {
        let project = self.project;
        if !tasks.is_empty() && project.ledger.identity().moved {
            // The camps and their hooks still name the folder that the repository was moved from.
            project.pool.follow_move()?;
            project.camp_hooks().refresh(project.repo.root())?;
        }
        let mut facts = Vec::new();
        for (position, task) in tasks.iter().enumerate() {
            if let Some(fact) = self.fact_about(task) {
                facts.push((position, fact));
            }
        }
        facts.extend(undoings_among(project, tasks));
        Ok(facts)
    }

    fn fact_about(&mut self, task: &Task) -> Option<Fact> {
        if !task.is_open() || task.read_only {
            return None;
        }
        // Objects that another clone's events name may be missing. That must not stop a look.
        let landing = self
            .landing_of(task)
            .or_trace("look for a landing")
            .flatten();
        // Whoever holds the task is about to record its landing itself.
        if let Some(landing) = landing
            && !self.project.is_held(task.id)
        {
            return Some(Fact::Landed(Box::new(landing)));
        }
        if has_lost_its_follower(self.project, task) {
            return Some(Fact::FollowerLost);
        }
        if !has_lost_its_runner(self.project, task) {
            return None;
        }
        if self.project.pool.lent_to(task.id).is_some() {
            // Holding it brings in the last commits that its soldier made in a sandbox.
            self.project
                .try_hold(task.id)
                .or_trace("take back a lost turn's work");
        }
        Some(Fact::RunnerLost)
    }

    fn landing_of(&mut self, task: &Task) -> Result<Option<NoticedLanding>> {
        let repo = &self.project.repo;
        // A landing announces itself before it moves the base, in case it is killed in between.
        if let Some(announced) = &task.landing
            && let Some(tip) = self.tip(&announced.landed.into)?
            && repo.contains(tip, announced.to)?
        {
            let commits = repo.range(announced.landed.commit, &[announced.from])?;
            return Ok(Some(NoticedLanding {
                landed: announced.landed.clone(),
                commits: commits.iter().map(|commit| commit.id).collect(),
                checked: announced.to,
            }));
        }
        let could_have_arrived = task.order.kind == Kind::Mission
            && !task.commits().is_empty()
            && task.status != Status::Running
            && !task.is_wholly_landed();
        if !could_have_arrived {
            return Ok(None);
        }
        let target = self.project.target_of(task)?;
        let (Some(head), Some(tip)) = (task.head(), self.tip(&target)?) else {
            return Ok(None);
        };
        let Some(arrival) = self.search.find(task, tip)? else {
            return Ok(None);
        };
        Ok(Some(NoticedLanding {
            landed: Landed {
                commit: arrival.commit,
                into: target,
                head,
                only: Vec::new(),
            },
            commits: arrival.commits,
            checked: arrival.commit,
        }))
    }

    fn tip(&mut self, branch: &Branch) -> Result<Option<Sha>> {
        if let Some(known) = self.tips.get(branch) {
            return Ok(*known);
        }
        let tip = self.project.repo.tip(branch)?;
        self.tips.insert(branch.clone(), tip);
        Ok(tip)
    }
}

fn undoings_among(project: &Project, tasks: &[Task]) -> Vec<(usize, Fact)> {
    let is_in_question = |(_, task): &(usize, &Task)| task.landed.is_some() && !task.read_only;
    let mut landed: Vec<(usize, &Task)> = tasks.iter().enumerate().filter(is_in_question).collect();
    landed.sort_by_key(|(_, task)| task.updated_at);
    let mut undoings = Undoings::new(project);
    let mut facts = Vec::new();
    for (position, task) in &landed[landed.len().saturating_sub(MOST_LANDINGS_REVISITED)..] {
        let Some(found) = undoings.of(task).or_trace("look for a revert") else {
            continue;
        };
        if found.as_ref() != task.undone.as_deref().map(|(undone, _)| undone) {
            let base = task
                .landed
                .as_ref()
                .and_then(|landed| project.repo.tip(&landed.into).ok()?);
            let no_longer = Undone {
                commit: None,
                task: None,
                back_at: base,
            };
            facts.push((*position, Fact::Undone(found.unwrap_or(no_longer))));
        }
    }
    facts
}

/// A runner holds its task's lock from before the start is recorded until it exits.
fn has_lost_its_runner(project: &Project, task: &Task) -> bool {
    task.status == Status::Running
        && !task.is_manual()
        && project.is_home_of(task)
        && !project.is_held(task.id)
}

/// A runner shares that lock from before it records that it follows, until it exits.
fn has_lost_its_follower(project: &Project, task: &Task) -> bool {
    task.is_followed_on(project.me()) && !Lock::is_shared(&project.paths.following_lock(task.id))
}

/// Returns the tasks as they stand with the facts.
fn record_all(project: &Project, mut tasks: Vec<Task>, facts: &[(usize, Fact)]) -> Vec<Task> {
    if facts.is_empty() {
        return tasks;
    }
    let recorded = project.ledger.write(|tx| {
        let mut updated = Vec::new();
        for (position, fact) in facts {
            updated.push((*position, record(project, tx, &tasks[*position], fact)?));
        }
        Ok(updated)
    });
    match recorded {
        Ok(updated) => {
            for (position, task) in updated {
                tasks[position] = task;
            }
        }
        // Looking must work where writing does not, as on a full disk.
        Err(error) => {
            project
                .progress
                .warn(&format!("cannot record what has happened since: {error:#}"));
            for (position, fact) in facts {
                if matches!(fact, Fact::RunnerLost) {
                    tasks[*position].status = Status::Interrupted;
                }
            }
        }
    }
    tasks
}

/// Records nothing if the task has changed since it was `seen`.
fn record(project: &Project, tx: &mut Transaction, seen: &Task, fact: &Fact) -> Result<Task> {
    let task = tx.task(seen.id)?.clone();
    match fact {
        Fact::RunnerLost if has_lost_its_runner(project, &task) => {
            let mut ended = task.ending(Outcome::Interrupted, "its runner was lost");
            if let Some(head) = project.tip_of(&task)? {
                let proof =
                    proof::examine(project, &task, head).or_trace("read a lost turn's work");
                ended.work = proof.map(|proof| proof.work);
            }
            tx.append(task.id, ended).cloned()
        }
        Fact::FollowerLost if has_lost_its_follower(project, &task) => {
            let detail = "the runner that followed it was lost".to_owned();
            tx.append(task.id, Followed::new(Watch::Lost, Some(detail)))
                .cloned()
        }
        Fact::Landed(landing) if task.clock == seen.clock => {
            let tree = project.repo.tree_of(landing.checked)?;
            let (checks, notices) = known_passes(project, &task, tree).unwrap_or_default();
            let grounds = Grounds {
                tree,
                checks: &checks,
                waivers: &project.waivers(&task, landing.landed.head),
                notices: &notices,
                review: project.evidence().review(&task),
            };
            tx.receipt(Receipt::new(&task, landing.commits.clone(), &grounds));
            tx.append(task.id, landing.landed.clone())?;
            if checks.is_empty() {
                tx.append(task.id, Notice::unchecked())?;
            }
            tx.task(task.id).cloned()
        }
        Fact::Undone(undone) if task.clock == seen.clock => {
            tx.append(task.id, undone.clone()).cloned()
        }
        Fact::RunnerLost | Fact::FollowerLost | Fact::Landed(_) | Fact::Undone(_) => Ok(task),
    }
}

/// The task's checks with their notices, if every one of them has passed on `tree`, on this clone.
fn known_passes(project: &Project, task: &Task, tree: Sha) -> Option<(Vec<CheckRun>, Vec<Notice>)> {
    let settings = project
        .settings(task)
        .or_trace("read the checks for a receipt")?;
    let trial = Trial {
        tree,
        preparation: project
            .preparation(&settings, task)
            .or_trace("read how a camp is set up")?,
        checks: &Check::each_once(project.checks(&settings, task)),
    };
    let evidence = project.evidence();
    let runs = evidence.passes(&trial)?;
    let mut notices = evidence.flakes(&trial);
    if let Some(checked) = task.current_check() {
        notices.retain(|flake| !checked.notices.contains(flake));
        notices.extend(checked.notices.iter().cloned());
    }
    Some((runs, notices))
}
