//! A worker takes tasks from a remote and runs them. A claim is a fast-forward push of the ledger, so
//! git picks the one winner.

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    ability::{self, Ability},
    remote::{self, Remote},
};
use crate::{
    flow::{
        camps::strike,
        facts::reconcile,
        look::watcher::Watcher,
        project::Project,
        run::{
            launch::{self, Launch},
            obstacles::Obstacles,
            queue,
        },
    },
    git::{Push, PushHooks},
    ledger::{NotesRef, Snapshot},
    process::{
        Lock, TimedOut,
        control::{self, Control, Stopped},
    },
    task::{
        Limit, Sha, Status, Task, TaskId,
        event::{Claimed, Renewed},
    },
};

/// With `--once` and nothing in hand, this many failed exchanges in a row end the worker.
const MOST_FAILURES: u32 = 5;
/// Races are lost now and then. This many in a row means that the remote refuses every claim.
const MOST_LOSSES: u32 = 15;
/// A task that keeps taking its worker down waits for `resume`, and does not cost money for ever.
const MOST_INTERRUPTIONS: u32 = 5;
/// However short the lease is, a remote may be silent for this long. It is also all that a remote
/// gets from a worker that has been told to end.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

pub struct WorkOptions {
    pub remote: Option<String>,
    pub jobs: usize,
    /// Return when no task is left to take.
    pub once: bool,
    pub lease: Limit,
    /// How often the remote is asked for news. It has no way to call us.
    pub every: Limit,
}

/// Returns the tasks that it took.
pub fn work(project: &Project, options: &WorkOptions) -> Result<Vec<TaskId>> {
    let mut remote = Remote::open(project, options.remote.as_deref())?;
    remote.is_for_worker = true;
    ability::require_identity(project)?;
    // A connection that is stuck must be given up in time to renew the leases over another.
    let for_the_lease = LEAST_PATIENCE.max(options.lease.0 / 4);
    limit_silence(project, for_the_lease);
    let _worker_lock = Lock::share(&project.paths.worker_lock())?;
    let worker = Worker {
        project,
        remote,
        options,
        ability: Ability::new(project),
    };
    worker.work()
}

fn limit_silence(project: &Project, most: Duration) {
    let waiter = &project.repo.waiter;
    waiter.change_patience(|patience| patience.with_silence = patience.with_silence.min(most));
}

struct Worker<'a> {
    project: &'a Project,
    remote: Remote<'a>,
    options: &'a WorkOptions,
    ability: Ability<'a>,
}

enum Claim {
    Won(Vec<TaskId>),
    /// With git's words.
    Lost(String),
    NothingToTake,
}

/// What a signal to terminate reaches. The thread that hears it interrupts the runners itself, so that
/// they end while the worker gets out of whatever it is waiting for.
struct Termination {
    control: Control,
    control_pipes: Arc<Mutex<Vec<PathBuf>>>,
}

impl Termination {
    fn listen(wake: impl Fn() + Send + 'static) -> Result<Self> {
        let control_pipes: Arc<Mutex<Vec<PathBuf>>> = Arc::default();
        let shared = control_pipes.clone();
        let control = Control::stopped_by_termination(move || {
            if let Ok(pipes) = shared.lock() {
                for pipe in pipes.iter() {
                    control::send(pipe, control::Request::End(Stopped::Lost));
                }
            }
            wake();
        })?;
        Ok(Self {
            control,
            control_pipes,
        })
    }

    fn cover(&self, project: &Project, in_hand: &[Task]) {
        if let Ok(mut pipes) = self.control_pipes.lock() {
            *pipes = in_hand
                .iter()
                .map(|task| project.paths.control_pipe(task.id))
                .collect();
        }
    }
}

impl Worker<'_> {
    fn work(&self) -> Result<Vec<TaskId>> {
        let project = self.project;
        let mut watcher = Watcher::new(project)?;
        let termination = Termination::listen(watcher.waker())?;
        project.repo.waiter.obey(termination.control.clone());
        let mut taken = Vec::new();
        let mut failures = 0;
        let mut losses = 0;
        while termination.control.check().is_ok() {
            let in_hand = self.in_hand()?;
            termination.cover(project, &in_hand);
            // With nothing in hand before the round, that round sends every result.
            let may_leave = self.options.once && in_hand.is_empty();
            // News can queue a task of this clone's own, which starts when the round ends. Between
            // rounds the worker is no scheduler, so that `wait` does not count on it.
            let round = queue::changing(project, || self.round(&in_hand, losses));
            failures = if round.is_err() { failures + 1 } else { 0 };
            match round {
                Ok(Claim::Won(ids)) => {
                    taken.extend(ids);
                    losses = 0;
                }
                Ok(Claim::Lost(_)) => {
                    losses += 1;
                    remote::back_off(project, losses)?;
                    continue;
                }
                Ok(Claim::NothingToTake) if may_leave => return Ok(taken),
                Ok(Claim::NothingToTake) => {}
                // A scheduler signals every process of a job, so a git may have ended with it.
                Err(error) if error.is::<Stopped>() || termination.control.check().is_err() => {
                    break;
                }
                Err(error) if may_leave && failures >= MOST_FAILURES => return Err(error),
                Err(error) => project.progress.warn(&format!("{error:#}")),
            }

            let running = self.in_hand()?;
            watcher.follow_runners(&running)?;
            // A task that has ended meanwhile has a result to send at once.
            if running.len() >= in_hand.len() {
                let time = self.options.every.0.min(self.renewal_period());
                watcher.sleep(Instant::now().checked_add(time));
            }
        }
        // Only a further signal cuts this short.
        project.repo.waiter.obey(termination.control.for_cleanup());
        limit_silence(project, LEAST_PATIENCE);
        queue::changing(project, || self.hand_back())?;
        Ok(taken)
    }

    fn renewal_period(&self) -> Duration {
        self.options.lease.0 / 4
    }

    /// Read from the ledger, so that a worker that is started again takes over its predecessor's
    /// runners.
    fn in_hand(&self) -> Result<Vec<Task>> {
        let mut tasks = reconcile::open_tasks(self.project)?;
        tasks.retain(|task| task.is_leased() && task.runs_on(self.project.me()));
        Ok(tasks)
    }

    fn round(&self, in_hand: &[Task], losses: u32) -> Result<Claim> {
        self.renew(in_hand)?;
        self.remote.exchange()?;
        self.clear_camps(in_hand)?;
        let room = self.options.jobs.saturating_sub(self.in_hand()?.len());
        match self.claim(room)? {
            Claim::Lost(why) if losses >= MOST_LOSSES => {
                anyhow::bail!("{} keeps refusing the claim: {why}", self.remote.name)
            }
            claim => Ok(claim),
        }
    }

    fn renew(&self, in_hand: &[Task]) -> Result<()> {
        let project = self.project;
        let now = project.now();
        project.ledger.write(|tx| {
            for task in in_hand {
                let is_due =
                    now.duration_since(task.updated_at).unsigned_abs() >= self.renewal_period();
                if is_due && tx.task(task.id)?.runs_on(project.me()) {
                    tx.append(
                        task.id,
                        Renewed {
                            attempt: task.attempt,
                        },
                    )?;
                }
            }
            Ok(())
        })
    }

    /// Frees the camps of tasks that have been sent back or lost, since a task's next turn may go to
    /// any worker. Those among `unsent` ended too late for the last exchange, and keep theirs.
    fn clear_camps(&self, unsent: &[Task]) -> Result<()> {
        let project = self.project;
        let snapshot = project.ledger.read()?;
        for id in project.pool.leases().into_keys() {
            let Some(task) = snapshot.try_get(id)? else {
                continue;
            };
            if !task.is_leased() || task.runs_on(project.me()) {
                continue;
            }
            // If another worker has it now, our runner must not go on.
            project.interrupt(id, Stopped::Lost);
            if unsent.iter().any(|unsent| unsent.id == id) {
                continue;
            }
            if let Err(error) = self.clear_camp(&task) {
                project.progress.warn(&format!(
                    "the camp of {} stays as it is: {error:#}",
                    id.short()
                ));
            }
        }
        Ok(())
    }

    fn clear_camp(&self, task: &Task) -> Result<()> {
        let project = self.project;
        let Some(held) = project.try_hold(task.id)? else {
            return Ok(());
        };
        let standing = if project.is_home_of(task) {
            task.standing()
        } else {
            "with another worker"
        };
        project
            .progress
            .note(&format!("{} is {standing}", task.id.short()));
        strike::vacate(&held)?;
        Ok(())
    }

    /// Claims up to `room` tasks. The claim enters this clone's ledger only once the remote has
    /// accepted it.
    fn claim(&self, room: usize) -> Result<Claim> {
        let project = self.project;
        if room == 0 {
            return Ok(Claim::NothingToTake);
        }
        // This may ask an agent, which is too slow for the time in which the ledger is locked.
        let mut offered = project.ledger.open_tasks()?;
        offered.retain(is_on_offer);
        let runnable = self.ability.among(&offered);

        let mut launches = Vec::new();
        let proposed = project.ledger.propose(|tx| {
            for (task, base, launch) in self.ready_tasks(&tx.before, &runnable, room)? {
                let claim = Claimed {
                    attempt: task.attempt.saturating_add(1),
                    lease: self.options.lease,
                    seal: project.ledger.identity().seal(&task),
                };
                let started = queue::next_turn(tx.append(task.id, claim)?, base);
                tx.append(task.id, started)?;
                launches.push(launch);
            }
            Ok(())
        })?;
        let proposed = match proposed {
            Some(proposed) if !launches.is_empty() => proposed,
            _ => return Ok(Claim::NothingToTake),
        };
        let update = (proposed, NotesRef::Tasks.public().to_owned());
        if let Push::Rejected(why) =
            project
                .repo
                .push(&self.remote.name, &[update], PushHooks::Skip)?
        {
            return Ok(Claim::Lost(why));
        }
        project.ledger.absorb(NotesRef::Tasks, Some(proposed))?;
        let ids: Vec<TaskId> = launches.iter().map(|launch| launch.id).collect();
        for id in &ids {
            project.progress.note(&format!("{} is claimed", id.short()));
        }
        launch::go_all(project, launches);
        Ok(Claim::Won(ids))
    }

    /// Up to `room` tasks that are on offer and can start here, each with the tip of its base. Each is
    /// held from before its claim, so that nothing here takes it for interrupted.
    fn ready_tasks(
        &self,
        snapshot: &Snapshot,
        runnable: &HashSet<TaskId>,
        room: usize,
    ) -> Result<Vec<(Task, Sha, Launch)>> {
        let project = self.project;
        let open = snapshot.open_tasks()?;
        let obstacles = Obstacles::new(project, snapshot, &open);
        let leases = project.pool.leases();
        let mut ready = Vec::new();
        for task in queue::in_order(open.iter().filter(|task| is_on_offer(task))) {
            if ready.len() == room {
                break;
            }
            // A camp that is still leased holds an earlier turn's work, which has yet to be cleared.
            if leases.contains_key(&task.id) || !runnable.contains(&task.id) {
                continue;
            }
            if let Some(base) = project.workers_base(&project.target_of(task)?)?
                && obstacles.of(task, || Ok(base)).is_none()
            {
                match Launch::prepare(project, task, base) {
                    Ok(Some(launch)) => ready.push((task.clone(), base, launch)),
                    Ok(None) => {}
                    Err(error) => _ = launch::tell_of_failure(project, task.id, &error),
                }
            }
        }
        Ok(ready)
    }

    /// Ends its turns and sends what they have committed, so that another worker goes on from there.
    fn hand_back(&self) -> Result<()> {
        let project = self.project;
        let in_hand = self.in_hand()?;
        for task in &in_hand {
            project.interrupt(task.id, Stopped::Lost);
        }
        for task in &in_hand {
            project.await_release(task.id)?;
        }
        self.send_last_news()?;
        self.clear_camps(&[])
    }

    /// No later round makes up for a push that loses to other workers' now, and the tasks would wait
    /// for their leases to run out.
    fn send_last_news(&self) -> Result<()> {
        for _ in 1..MOST_FAILURES {
            match self.remote.exchange() {
                Ok(_) => return Ok(()),
                Err(error) if error.is::<Stopped>() || error.is::<TimedOut>() => return Err(error),
                Err(error) => self.project.progress.warn(&format!("{error:#}")),
            }
        }
        self.remote.exchange().map(drop)
    }
}

fn is_on_offer(task: &Task) -> bool {
    let is_to_be_retried =
        task.status == Status::Interrupted && task.interruptions < MOST_INTERRUPTIONS;
    let wants_a_turn = task.queued.is_some() || is_to_be_retried;
    task.order.remote
        && wants_a_turn
        && !task.is_wholly_landed()
        && !task.read_only
        && !task.is_manual()
}
