//! Where the flows keep their local files. None of them is task state, which is all in the ledger.
//!
//! A runner that an earlier release started may still be using these, so the names cannot change.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::Result;

use crate::{
    camp::Purpose,
    config,
    git::Repo,
    process::{self, family},
    task::{AgentName, Sha, TaskId},
};

pub struct Paths {
    /// `vexillum/` in the git directory.
    state: PathBuf,
    /// `projects/<repository>-<hash>` in git vx's home folder.
    home: PathBuf,
}

impl Paths {
    pub(super) fn of(repo: &Repo) -> Result<Self> {
        let folder_name = repo.root().file_name().unwrap_or_default();
        let name = AgentName::from_title(&folder_name.to_string_lossy());
        let hash = repo.hash_of_path();
        Ok(Self {
            state: repo.state_folder(),
            home: config::home(&repo.environment)?.join(format!("projects/{name}-{hash}")),
        })
    }

    /// Holds the camps and the mailboxes.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// git vx's home folder, which has the user's settings and a folder for each project.
    pub fn home_of_all(&self) -> &Path {
        self.home.ancestors().nth(2).unwrap_or(&self.home)
    }

    /// Where tools keep their downloads in a strict sandbox. What a soldier has put into its cache
    /// must not reach a check.
    pub fn caches(&self, purpose: Purpose) -> PathBuf {
        self.all_caches().join(match purpose {
            Purpose::Soldiers => "soldiers",
            Purpose::Checks => "checks",
            Purpose::Reviews => "reviews",
        })
    }

    pub fn all_caches(&self) -> PathBuf {
        self.home.join("caches")
    }

    /// Exists once a dispatch has said that no sandbox can be had here.
    pub fn told_of_no_sandbox(&self) -> PathBuf {
        self.state.join("told-of-no-sandbox")
    }

    /// Has a folder for each camp, which comes first on its soldier's PATH.
    pub fn programs(&self) -> PathBuf {
        self.home.join("bin")
    }

    /// Exists once a dispatch has said that camps are not as sparse as the checkout.
    pub fn told_of_sparse(&self) -> PathBuf {
        self.state.join("told-of-sparse")
    }

    pub fn camps(&self) -> PathBuf {
        self.home.join("camps")
    }

    pub fn evidence(&self) -> PathBuf {
        self.state.join("passes")
    }

    /// Held by a runner for its life, and by any verb while it works in the task's camp.
    pub fn task_lock(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("runners/{id}.lock"))
    }

    /// Shared by a runner for as long as it follows the task's pull request.
    pub fn following_lock(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("runners/{id}.following"))
    }

    /// Shared by each `exec` in the task's camp, only so that a strike can tell of it.
    pub fn exec_lock(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("runners/{id}.exec"))
    }

    /// What `ship --watch` has allowed the task's runners to do.
    pub fn watch_terms(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("runners/{id}.watch"))
    }

    /// What a person is writing in an editor. It stays if that could not be used.
    pub fn draft(&self, id: TaskId, ending: &str) -> PathBuf {
        self.state.join(format!("drafts/{id}.{ending}"))
    }

    /// The named pipe through which a runner is stopped or woken.
    pub fn control_pipe(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("runners/{id}.bell"))
    }

    /// The named pipe that a task's pane holds open, so that its runner notices when it closes.
    pub fn pane_pipe(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("runners/{id}.pane"))
    }

    /// Holds the mark by which the processes that were started for `owner` can be found.
    pub fn mark_file(&self, owner: impl fmt::Display) -> PathBuf {
        family::mark_file(&self.state, owner)
    }

    /// Hashes of the provider's variables as they were when the task was queued.
    pub fn provider_hashes(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("providers/{id}"))
    }

    /// The checks and other safeguards that were in force when the task was queued.
    pub fn safeguards(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("safeguards/{id}"))
    }

    /// Has an empty file, named by its id, for each task that has lately landed unattended with a
    /// notice.
    pub fn landed_with_notices(&self) -> PathBuf {
        self.state.join("landed-with-notices")
    }

    /// Says which of the task's news `notify.run` was last called for.
    pub fn notified(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("notified/{id}"))
    }

    /// The files that a task no longer needs once it is struck.
    pub fn while_open(&self, id: TaskId) -> [PathBuf; 14] {
        [
            self.exec_lock(id),
            self.sessions(id),
            self.told_to_commander(id),
            self.task_lock(id),
            self.control_pipe(id),
            self.pane_pipe(id),
            self.following_lock(id),
            self.watch_terms(id),
            self.provider_hashes(id),
            self.safeguards(id),
            self.notified(id),
            self.leftovers(id),
            self.tickets().join(id.to_string()),
            self.conflict_line().join(id.to_string()),
        ]
    }

    /// The folders in which each file is named after a task.
    pub fn folders_by_task(&self) -> Vec<PathBuf> {
        let names = [
            "runners",
            "providers",
            "safeguards",
            "notified",
            "leftovers",
            "drafts",
            "sessions",
            "told",
        ];
        let mut folders = Vec::from(names.map(|name| self.state.join(name)));
        folders.extend([
            self.landed_with_notices(),
            self.tickets(),
            self.conflict_line(),
        ]);
        folders.push(family::mark_folder(&self.state));
        folders
    }

    /// What is being written, merged or deleted now, or was when its process was killed.
    pub fn temporary_files(&self) -> Vec<PathBuf> {
        let mut folders = self.folders_by_task();
        folders.push(self.state.clone());
        let mut files: Vec<PathBuf> = folders.iter().flat_map(|it| process::entries(it)).collect();
        files.retain(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(".tmp") || name.starts_with("merge-")
        });
        files
    }

    /// Held by whoever is pruning.
    pub fn prune_lock(&self) -> PathBuf {
        self.state.join("prune.lock")
    }

    /// Holds the time at which old logs last went by themselves.
    pub fn last_upkeep(&self) -> PathBuf {
        self.state.join("pruned")
    }

    pub fn all_transcripts(&self) -> PathBuf {
        self.state.join("transcripts")
    }

    /// The folder with the task's transcripts, and the logs of its setup and checks.
    pub fn transcripts(&self, id: TaskId) -> PathBuf {
        self.all_transcripts().join(id.to_string())
    }

    /// Says in a line what its soldier is doing.
    pub fn activity(&self, id: TaskId) -> PathBuf {
        self.transcripts(id).join("activity")
    }

    /// Exists if the task's camp was last seen to hold more than the commits on its branch.
    pub fn leftovers(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("leftovers/{id}"))
    }

    /// Shared by every process that will start queued tasks before it exits or sleeps.
    pub fn scheduler_lock(&self) -> PathBuf {
        self.state.join("duty.lock")
    }

    /// Shared by every worker for its life.
    pub fn worker_lock(&self) -> PathBuf {
        self.state.join("worker.lock")
    }

    pub fn landing_lock(&self) -> PathBuf {
        self.state.join("land.lock")
    }

    /// Has a file, named by its id, for each task whose holder waits for the landing lock.
    pub fn tickets(&self) -> PathBuf {
        self.state.join("tickets")
    }

    /// Held while a base is moved for tasks that other processes hold.
    pub fn tickets_lock(&self) -> PathBuf {
        self.state.join("tickets.lock")
    }

    /// Has a file, named by its id, for each task that is resolving a conflict or waiting to.
    pub fn conflict_line(&self) -> PathBuf {
        self.state.join("conflicts")
    }

    /// What the `commit-msg` hook is given. The landing lock keeps two from using it at once.
    pub fn landing_message(&self) -> PathBuf {
        self.state.join("LAND_MSG")
    }

    pub fn fetch_lock(&self) -> PathBuf {
        self.state.join("fetch.lock")
    }

    /// Held while deciding who passes on a piece of news, so that only one process does.
    pub fn news_lock(&self) -> PathBuf {
        self.state.join("notify.lock")
    }

    pub fn notify_log(&self) -> PathBuf {
        self.state.join("notify.log")
    }

    /// What the upkeep salvaged, and what it could not do.
    pub fn upkeep_log(&self) -> PathBuf {
        self.state.join("upkeep.log")
    }

    /// Names the conversations of commanding agents from which the task was sent off.
    pub fn sessions(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("sessions/{id}"))
    }

    /// Says which of the task's news a commander's Stop hook was last given.
    pub fn told_to_commander(&self, id: TaskId) -> PathBuf {
        self.state.join(format!("told/{id}"))
    }

    /// How far each base has been searched for work that arrived by plain git.
    pub fn searched(&self) -> PathBuf {
        self.state.join("searched.json")
    }

    /// When this clone first saw each worker's lease as it now stands.
    pub fn watched_leases(&self) -> PathBuf {
        self.state.join("leases.json")
    }

    /// Exists once the user has been told what `sync` publishes to that remote.
    pub fn first_sync(&self, remote: &str) -> PathBuf {
        self.state
            .join("synced")
            .join(Sha::digest(&[remote]).short())
    }
}
