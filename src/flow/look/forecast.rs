//! Which open missions would land cleanly, and which collide. They are merged to find out, without
//! touching any checkout.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result};
use gix::bstr::BString;
use serde::Serialize;

use crate::{
    flow::project::Project,
    git::Merge,
    process::OrTrace,
    task::{Branch, Phase, Sha, Task, TaskId},
};

/// With more ready missions than this, `status` forecasts only when it is asked to.
const MOST_FORECAST_UNASKED: usize = 20;

#[derive(Serialize)]
pub struct Forecast {
    pub id: TaskId,
    /// The files in which it conflicts with its base.
    pub conflicts: Vec<String>,
    pub collisions: Vec<Collision>,
}

#[derive(Serialize)]
pub struct Collision {
    pub with: TaskId,
    pub files: Vec<String>,
}

/// The missions so far that merge cleanly into one target. Each is known by where its forecast
/// stands in the list.
#[derive(Default)]
struct CleanMissions {
    /// The base with that mission merged in.
    results: HashMap<usize, Sha>,
    by_file: HashMap<String, Vec<usize>>,
    /// Those that change something inside each folder.
    by_folder: HashMap<String, Vec<usize>>,
}

struct Forecaster<'a> {
    project: &'a Project,
    forecasts: Vec<Forecast>,
    /// By their target and its tip, which may move while the forecast is made.
    clean: HashMap<(Branch, Sha), CleanMissions>,
}

pub fn forecast(project: &Project, tasks: &[Task]) -> Vec<Forecast> {
    let mut forecaster = Forecaster {
        project,
        forecasts: Vec::new(),
        clean: HashMap::new(),
    };
    for task in tasks {
        // The tasks of a race would collide with each other, and only its winner will land.
        if !task.is_in_play() || task.branch().is_none() || task.is_contending() {
            continue;
        }
        // One mission that cannot be merged leaves the others their forecast.
        if let Err(error) = forecaster.add(task) {
            let id = task.id.short();
            project
                .progress
                .warn(&format!("{id} has no forecast: {error:#}"));
        }
    }
    forecaster.forecasts
}

/// Those of the ready missions that would not land cleanly. Only the ones that have a file in common
/// with another, or with what their base has gained, are merged to find out.
pub fn cheap_collisions(project: &Project, tasks: &[Task]) -> Vec<Forecast> {
    let is_ready = |task: &&Task| task.phase() == Phase::Ready && task.branch().is_some();
    let ready: Vec<&Task> = tasks.iter().filter(is_ready).collect();
    if ready.len() > MOST_FORECAST_UNASKED {
        return Vec::new();
    }
    let all_files: Vec<Files> = ready
        .iter()
        .map(|task| {
            Files::of(project, task)
                .or_trace("list a mission's files")
                .unwrap_or_default()
        })
        .collect();
    let mut suspects = Vec::new();
    for (task, files) in ready.into_iter().zip(&all_files) {
        let overlapping = all_files
            .iter()
            .filter(|other| !other.own.is_disjoint(&files.own));
        if overlapping.count() > 1 || !files.own.is_disjoint(&files.of_base) {
            suspects.push(task.clone());
        }
    }
    let mut forecasts = forecast(project, &suspects);
    forecasts.retain(|it| !it.conflicts.is_empty() || !it.collisions.is_empty());
    forecasts
}

/// What a mission and its base have each changed since they parted.
#[derive(Default)]
struct Files {
    own: HashSet<BString>,
    of_base: HashSet<BString>,
}

impl Files {
    fn of(project: &Project, task: &Task) -> Result<Self> {
        let base = project.base_of(task)?;
        let head = task
            .head()
            .filter(|head| project.repo.has(*head))
            .context("its commits are not here")?;
        let fork = project.fork_of(task, base, head)?;
        let changed_in = |tip| -> Result<HashSet<BString>> {
            Ok(project
                .repo
                .changes(fork, tip)?
                .into_iter()
                .map(|change| change.path)
                .collect())
        };
        Ok(Self {
            own: changed_in(head)?,
            of_base: changed_in(base)?,
        })
    }
}

impl Forecaster<'_> {
    fn add(&mut self, task: &Task) -> Result<()> {
        let repo = &self.project.repo;
        let base = self
            .project
            .base_of(task)
            .or_trace("find the base for a forecast");
        let (Some(tip), Some(base)) = (self.project.tip_of(task)?, base) else {
            return Ok(());
        };
        if repo.contains(base, tip)? {
            return Ok(());
        }
        let mut forecast = Forecast {
            id: task.id,
            conflicts: Vec::new(),
            collisions: Vec::new(),
        };
        match repo.merge(self.project.stand_in_for(task, tip, base)?, tip)? {
            Merge::Clean(tree) => forecast.collisions = self.collide(task, base, tree)?,
            Merge::Conflict(files) => forecast.conflicts = files,
        }
        self.forecasts.push(forecast);
        Ok(())
    }

    /// The collisions of `task`, whose landing would give `tree`, with the missions before it. It
    /// adds each to the other mission's forecast too.
    fn collide(&mut self, task: &Task, base: Sha, tree: Sha) -> Result<Vec<Collision>> {
        let repo = &self.project.repo;
        let result = repo.scratch_commit(tree, &[base])?;
        let changes = repo.changes(Some(base), result)?;
        let files: Vec<String> = changes.iter().map(|it| it.path.to_string()).collect();

        let target = self.project.target_of(task)?;
        let earlier = self.clean.entry((target, base)).or_default();
        let rivals = earlier.overlapping(&files);
        let their_results: Vec<Sha> = rivals.iter().map(|rival| earlier.results[rival]).collect();
        let conflicts = repo.conflicts_with_each(base, result, &their_results)?;
        earlier.add(self.forecasts.len(), result, &files);

        let mut collisions = Vec::new();
        for (rival, files) in rivals.into_iter().zip(conflicts) {
            let Some(files) = files else { continue };
            let rival = &mut self.forecasts[rival];
            rival.collisions.push(Collision {
                with: task.id,
                files: files.clone(),
            });
            collisions.push(Collision {
                with: rival.id,
                files,
            });
        }
        Ok(collisions)
    }
}

impl CleanMissions {
    fn add(&mut self, position: usize, result: Sha, files: &[String]) {
        self.results.insert(position, result);
        for file in files {
            self.by_file.entry(file.clone()).or_default().push(position);
        }
        for folder in folders_above(files) {
            self.by_folder
                .entry(folder.to_owned())
                .or_default()
                .push(position);
        }
    }

    /// Those that could conflict with a change of `files`: they change one of them too, or have a
    /// folder where it has a file, or the other way round.
    fn overlapping(&self, files: &[String]) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        for file in files {
            found.extend(self.by_file.get(file).into_iter().flatten());
            found.extend(self.by_folder.get(file).into_iter().flatten());
        }
        for folder in folders_above(files) {
            found.extend(self.by_file.get(folder).into_iter().flatten());
        }
        found
    }
}

fn folders_above(files: &[String]) -> BTreeSet<&str> {
    let mut folders = BTreeSet::new();
    for file in files {
        folders.extend(file.match_indices('/').map(|(end, _)| &file[..end]));
    }
    folders
}
