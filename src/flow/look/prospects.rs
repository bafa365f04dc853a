//! Whether anything that is alive could bring about what a wait is for.

use std::collections::{HashMap, HashSet};

use crate::{
    flow::{
        project::Project,
        run::{obstacles::Obstacles, queue},
    },
    ledger::Snapshot,
    task::{Task, TaskId},
};

pub(super) struct Prospects<'a> {
    project: &'a Project,
    open: &'a [Task],
    obstacles: Obstacles<'a>,
    /// The awaited tasks that have not settled, and those that these are queued behind.
    needed: Vec<&'a Task>,
}

impl<'a> Prospects<'a> {
    /// With no `awaited` task, any may end the wait.
    pub fn new(
        project: &'a Project,
        snapshot: &'a Snapshot,
        open: &'a [Task],
        awaited: &[Task],
    ) -> Self {
        let obstacles = Obstacles::new(project, snapshot, open);
        let active = open
            .iter()
            .filter(|task| task.is_active() || task.is_awaited_on_forge());
        let active: HashMap<TaskId, &Task> = active.map(|task| (task.id, task)).collect();
        let mut to_visit: Vec<TaskId> = awaited.iter().map(|task| task.id).collect();
        if awaited.is_empty() {
            to_visit.extend(active.keys());
        }
        let mut visited = HashSet::new();
        let mut needed = Vec::new();
        while let Some(id) = to_visit.pop() {
            let Some(task) = active.get(&id).copied() else {
                continue;
            };
            if !visited.insert(id) {
                continue;
            }
            needed.push(task);
            // Where only the commander can clear its way, its parents' progress is of no use.
            if task.queued.is_some()
                && let Some(obstacle) = obstacles.of(task, || project.start_of(task))
                && obstacle.way_on.is_none()
            {
                to_visit.extend(task.order.waits_for());
                to_visit.extend(obstacle.behind);
            }
        }
        Self {
            project,
            open,
            obstacles,
            needed,
        }
    }

    /// The tasks whose runners are worth waiting for. One that is at work starts the queue when it
    /// ends. One that is paused, or follows a pull request, may sleep for hours,
    /// so it counts only where its own task is needed.
    pub fn tasks_to_follow(&self) -> impl Iterator<Item = &'a Task> {
        let now = self.project.now();
        let is_awake = move |task: &&Task| {
            task.following.is_none() && (task.pause.is_none() || task.is_pause_over(now))
        };
        let awake = self.open.iter().filter(is_awake);
        awake.chain(self.needed.iter().copied())
    }

    /// A worker on this clone brings news of tasks that are elsewhere, and starts those that can
    /// start here.
    pub fn could_use_a_worker(&self) -> bool {
        let project = self.project;
        self.needed.iter().any(|task| {
            if !queue::is_queued_here(project, task) {
                return task.order.remote || !project.is_home_of(task);
            }
            self.obstacles.of(task, || project.start_of(task)).is_none()
                && queue::fault_of_base(project, task).is_none()
        })
    }
}
