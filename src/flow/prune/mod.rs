//! `prune`: removes what no open task needs. It also runs by itself now and then.
//!
//! Each file lists one sort of thing that can go, and this one removes what they list.

mod local_files;
mod salvage;
pub mod usage;

use std::{fmt, path::PathBuf};

use anyhow::Result;

use crate::{
    camp::{Camp, Salvage},
    config::Settings,
    flow::{camps::spare, project::Project},
    git::RefUpdate,
    process::{self, Lock, Tenure, Wanted, capped},
    task::{Sha, TaskId},
    text::{Size, words},
};

#[derive(Clone, Copy, Default)]
pub struct PruneOptions {
    pub dry_run: bool,
    /// Also remove the salvage of every task that is not open.
    pub salvage: bool,
}

words!(
    /// What sort of thing is removed.
    Sort {
        Logs = "logs",
        Evidence = "evidence",
        Files = "files",
        Camp = "camp",
        Caches = "caches",
        Salvage = "salvage",
    }
);

/// One thing that can go.
pub struct Item {
    pub sort: Sort,
    pub task: Option<TaskId>,
    pub target: Target,
    /// What its removal frees. The objects of a ref are git's to collect, and are not counted.
    pub size: Size,
}

pub enum Target {
    Path(PathBuf),
    Ref(String, Sha),
    Camp(Box<Camp>),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            // With the hash, the work can be had back until git collects it.
            Self::Ref(name, commit) => write!(f, "{name} at {commit}"),
            Self::Camp(camp) => camp.path.display().fmt(f),
        }
    }
}

impl Item {
    fn at(sort: Sort, task: Option<TaskId>, path: PathBuf) -> Self {
        Self {
            sort,
            task,
            size: process::space_taken(&path),
            target: Target::Path(path),
        }
    }

    fn of_camp(camp: Camp) -> Self {
        Self {
            sort: Sort::Camp,
            task: None,
            size: process::space_taken(&camp.path),
            target: Target::Camp(Box::new(camp)),
        }
    }
}

#[derive(Default)]
pub struct Pruning {
    /// In a dry run, what would be.
    pub removed: Vec<Item>,
    /// The work that was found in the camps among those.
    pub salvages: Vec<Salvage>,
    /// A line for each thing that could not be removed. One does not hold up the others.
    pub failures: Vec<String>,
}

/// Who wants the space.
#[derive(Clone, Copy, PartialEq)]
enum Asker {
    Person,
    /// Nobody has asked, so whatever an outside board may point to stays.
    Upkeep,
}

pub fn prune(project: &Project, options: PruneOptions) -> Result<Pruning> {
    let settings = project.settings_on(None)?;
    if options.dry_run {
        return Ok(Pruning {
            removed: list(project, &settings, options)?,
            ..Pruning::default()
        });
    }
    let _lock = project.repo.waiter.acquire(Wanted {
        path: &project.paths.prune_lock(),
        what: "another pruning",
        tenure: Tenure::Long,
    })?;
    let mut pruning = remove_all(project, &settings, list(project, &settings, options)?);
    if let Err(error) = spare::run_owed_teardowns(project, &settings) {
        pruning.failures.push(format!("{error:#}"));
    }
    Ok(pruning)
}

/// Camps come last. Salvaging one may need the space that the rest frees, and what is salvaged from
/// it must not go in the same run.
fn list(project: &Project, settings: &Settings, options: PruneOptions) -> Result<Vec<Item>> {
    let mut items = local_files::old(project, settings.transcripts.keep, Asker::Person)?;
    if options.salvage {
        items.extend(salvage::of_closed_tasks(project)?);
    }
    let caches = project.paths.all_caches();
    // An open task may need what its setup has downloaded.
    if caches.exists() && project.ledger.read()?.open_tasks()?.is_empty() {
        items.push(Item::at(Sort::Caches, None, caches));
    }
    items.extend(unneeded_camps(project, settings));
    Ok(items)
}

fn unneeded_camps(project: &Project, settings: &Settings) -> Vec<Item> {
    let leftovers = project.pool.leftovers().into_iter();
    let mut items = Vec::from_iter(leftovers.map(|folder| Item::at(Sort::Camp, None, folder)));
    let camps = spare::camps(project, settings);
    items.extend(camps.into_iter().map(Item::of_camp));
    items
}

/// Removes old logs and spare camps with nobody looking on. It leaves all to a `prune` that is
/// already at work.
pub fn by_itself(project: &Project) -> Result<()> {
    let Some(_lock) = Lock::try_acquire(&project.paths.prune_lock())? else {
        return Ok(());
    };
    let settings = project.settings_on(None)?;
    let mut items = local_files::old(project, settings.transcripts.keep, Asker::Upkeep)?;
    // More camps may become spare meanwhile, and the upkeep that those start finds the lock taken.
    loop {
        items.extend(unneeded_camps(project, &settings));
        let pruning = remove_all(project, &settings, std::mem::take(&mut items));
        for failure in &pruning.failures {
            project.progress.warn(failure);
        }
        if pruning.removed.is_empty() {
            break;
        }
    }
    spare::run_owed_teardowns(project, &settings)?;
    capped::shorten(&project.paths.upkeep_log())
}

fn remove_all(project: &Project, settings: &Settings, items: Vec<Item>) -> Pruning {
    let mut pruning = Pruning::default();
    for item in items {
        match remove(project, settings, &item.target) {
            Ok(Some(salvage)) => {
                pruning.salvages.push(salvage);
                pruning.removed.push(item);
            }
            Ok(None) => {}
            Err(error) => pruning.failures.push(format!("{}: {error:#}", item.target)),
        }
    }
    pruning
}

/// Returns what was saved from it first. None if it has to stay after all.
fn remove(project: &Project, settings: &Settings, target: &Target) -> Result<Option<Salvage>> {
    match target {
        Target::Path(path) => process::remove(path)?,
        Target::Ref(name, commit) => project.repo.update_refs(&[RefUpdate::Delete {
            name: name.clone(),
            old: *commit,
        }])?,
        Target::Camp(camp) => return spare::remove(project, settings, camp),
    }
    Ok(Some(Salvage::default()))
}
