//! The runner: the process that supervises one task's turns, and exits with them.

use std::{cell::RefCell, fs::File, time::Duration};

use anyhow::Result;

use super::{
    Oversight,
    after_proof::{self, Examiner, Sequel},
    budget, last_words, launch, provider,
    pull_watch::Watcher,
    queue,
    setbacks::{self, Fallbacks},
    straying::Outside,
    test_runs, turn, upkeep,
};
use crate::{
    brief::news,
    camp::Camp,
    config::Budget,
    flow::{
        accept::{parents, post_merge},
        camps::{confine, provision},
        facts::judge,
        project::{Held, Project, TaskContext},
    },
    process::{
        self, Lock, OrTrace, TimedOut,
        control::{self, Control, Stopped},
    },
    soldier::{Close, Finished, pane},
    task::{
        Cause, EventId, Notice, Pane, Setback, Status, Task, TaskId,
        event::{Ended, Outcome, Pause, Prompted, PullRequest, Reason, Usage},
        verdict::{Ending, Past},
    },
};

/// The hidden verb that a task's pane runs.
pub const PANE_VERB: &str = "__pane";

/// A sleep does not count the time that the machine is suspended, so a long pause looks at the clock
/// this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(300);

/// The task's lock and its control pipe arrive as stdin and stdout. See `Launch`.
pub fn run(project: &Project, id: TaskId, oversight: &dyn Oversight) -> Result<()> {
    let (lock, control_pipe) = process::take_inherited()?;
    let lock = Lock::from_file(lock);
    lock.sign();
    let control = Control::listen(control_pipe);
    control.stop_on_termination()?;
    wait_as_a_runner(project, id, &control);
    let scheduler_lock = Lock::share(&project.paths.scheduler_lock())?;
    // Whoever has launched it holds this lock until the camp is leased.
    drop(project.pool.lock().or_trace("wait for the lease"));

    let result = Held::with_lock(project, id, lock, control.clone())
        .and_then(|held| run_held(held, oversight, &scheduler_lock));
    parents::pass_up(project, id).or_trace("pass the work up its stack");
    // The task's lock has been dropped, so its place in the queue is free.
    let advanced = queue::advance(project);
    drop(scheduler_lock);
    post_merge::run_due(project);
    advanced?;
    upkeep::start_if_due(project);
    match result? {
        Some(watcher) => watcher.follow(project, &control),
        None => Ok(()),
    }
}

/// Nobody sits at a runner to try again, so it is more patient than a verb. But a stop ends any wait,
/// and `status` shows what it waits for in place of the task's activity.
fn wait_as_a_runner(project: &Project, id: TaskId, control: &Control) {
    let waiter = &project.repo.waiter;
    waiter.obey(control.clone());
    waiter.change_patience(|patience| patience.with_a_holder = process::LONGEST_WAIT);
    let file = project.paths.activity(id);
    let activity_before = RefCell::new(None);
    waiter.also_tell(move |wait| {
        let mut before = activity_before.borrow_mut();
        let text = if let Some(wait) = wait {
            before.get_or_insert_with(|| std::fs::read_to_string(&file).unwrap_or_default());
            wait.to_owned()
        } else {
            before.take().unwrap_or_default()
        };
        let shown = if text.is_empty() {
            process::remove(&file)
        } else {
            process::write_atomically(&file, text, 0o666)
        };
        shown.or_trace("write the activity");
    });
}

/// Returns the watcher of the task's pull request, if it has shipped that.
fn run_held(
    held: Held,
    oversight: &dyn Oversight,
    scheduler_lock: &Lock,
) -> Result<Option<Watcher>> {
    let mut runner = Runner {
        held,
        oversight,
        scheduler_lock,
        examiner: Examiner::default(),
        fallbacks: Fallbacks::default(),
        has_pane: false,
        watcher: None,
    };
    let result = runner.run();
    if let Err(error) = &result {
        // A fault of our own, such as a full disk. The work stays in the camp.
        let detail = format!("its runner failed: {error:#}");
        launch::record_interruption(runner.held.project, runner.held.id(), &detail)
            .or_trace("record the runner's failure");
    }
    result.map(|()| runner.watcher)
}

/// Called in the pane. The task is interrupted when the returned file, or the pane, is closed.
pub fn hold_pane_open(project: &Project, id: TaskId) -> Result<File> {
    control::hold_open(&project.paths.pane_pipe(id))
}

struct Runner<'a> {
    held: Held<'a>,
    oversight: &'a dyn Oversight,
    scheduler_lock: &'a Lock,
    examiner: Examiner,
    fallbacks: Fallbacks,
    has_pane: bool,
    watcher: Option<Watcher>,
}

/// What follows the end of a turn.
#[derive(Clone, Copy, PartialEq)]
enum Then {
    /// Another turn only if a message came in too late for this one.
    Rest,
    NextTurn,
}

impl Runner<'_> {
    fn run(&mut self) -> Result<()> {
        let project = self.held.project;
        loop {
            self.held.control().forget_prompt();
            self.held.reload()?;
            self.held.forget_settings();
            let task = self.held.task();
            if !task.runs_on(project.me()) {
                return Ok(());
            }
            if !project.trusts(task) {
                let ended = task.ending(
                    Outcome::Interrupted,
                    "another clone has changed its commands",
                );
                return self.end(ended, Then::Rest);
            }
            // If it is stopped before it is judged, this is all that is known of the turn.
            let unjudged = task.ending(Outcome::Interrupted, "");
            let step = match task.pause.clone() {
                Some(pause) => self.sleep(&pause),
                None if task.is_being_checked => self.check_work(),
                None => self.turn(),
            };
            if let Err(error) = step {
                let stopped = error.downcast::<Stopped>()?;
                self.end_stopped(unjudged, stopped)?;
            }
        }
    }

    /// Waits out a pause, or a part of it, and starts the next turn once there is a place for it.
    fn sleep(&self, pause: &Pause) -> Result<()> {
        // Those behind it would wait for as long, and in the places that it needs to wake.
        self.examiner.place.leave();
        let now = self.held.project.now();
        let mut time = LONGEST_SLEEP;
        if !self.held.task().is_pause_over(now) {
            time = time.min(now.duration_until(pause.until).unsigned_abs());
        } else if self.wake_if_room(pause)? {
            return Ok(());
        }
        // Any process that frees a place, or ends the pause, wakes this one through its pipe.
        // Meanwhile it starts no queued task, and `wait` must not count on it.
        let sleep = || self.held.control().sleep(time);
        match self.scheduler_lock.unshared_during(sleep)? {
            // An urgent prompt ends the pause through the ledger, which is read again next.
            Ok(()) | Err(Stopped::ForPrompt) => Ok(()),
            Err(stopped) => Err(stopped.into()),
        }
    }

    fn wake_if_room(&self, pause: &Pause) -> Result<bool> {
        let TaskContext {
            project,
            task,
            settings,
            ..
        } = self.held.context()?;
        let base = project.base_of(task)?;
        // The queue of its harness may have been waiting for this.
        queue::write(project, |tx| {
            // A worker counts its own places, and a paused task keeps its one.
            let is_full =
                queue::places_taken(project, &tx.open_tasks()?) >= settings.soldiers.max_parallel;
            if is_full && !task.is_leased() {
                return Ok(false);
            }
            if !tx.task(task.id)?.skips_its_turn() {
                tx.append(
                    task.id,
                    Prompted::automatic(news::pause_is_over(&pause.reason)),
                )?;
            }
            queue::start(tx, task.id, base)?;
            Ok(true)
        })
    }

    fn turn(&mut self) -> Result<()> {
        let run = self.held.task().run_id();
        if let Some(ended) = self.ending_for_the_budget()? {
            return self.end(ended, Then::Rest);
        }
        let base = self
            .held
            .project
            .base_of(self.held.task())
            .or_trace("find the base");
        let camp = match self.prepare() {
            Ok(camp) => camp,
            Err(error) if error.is::<Stopped>() => return Err(error),
            Err(error) => return launch::fail_setup(&self.held, &error, base),
        };
        let outside = Outside::look(self.held.project, self.held.task());
        let finished = match turn::take(&self.held, &camp, self.oversight) {
            // A hook has hung in the merge that comes before the turn.
            Err(error) if error.is::<TimedOut>() => {
                return launch::fail_setup(&self.held, &error, base);
            }
            finished => finished?,
        };
        self.held.reload()?;
        if !self.is_current(self.held.task(), run.as_ref()) {
            return Ok(());
        }

        let mut ended = self.judge(&finished)?;
        confine::note_level(self.held.context()?, &camp, &mut ended);
        if !finished.denied.is_empty() {
            self.held.record(Notice::denied(&finished.denied))?;
        }
        if let Some(notice) = outside.notice_after(self.held.project, self.held.task(), &ended) {
            self.held.record(notice)?;
        }
        if let Some(stopped) = self.stop_behind(&finished.close) {
            return self.end_stopped(ended, stopped);
        }
        if let (Some(setback), Outcome::Failed(_)) = (finished.setback, &ended.outcome) {
            return self.end_set_back(ended, setback);
        }
        self.fallbacks.forget();
        if self.examiner.has_only_failed_to_answer(&ended) {
            ended.outcome = Outcome::Done;
        }

        if ended.outcome == Outcome::Done
            && after_proof::is_due(self.held.project, self.held.task())
        {
            ended.outcome = Outcome::Checking;
        }
        self.end(ended, Then::Rest)
    }

    /// The stop that has ended the turn, if one has.
    fn stop_behind(&self, close: &Close) -> Option<Stopped> {
        match (close, self.held.control().check()) {
            (Close::Stopped(stopped), _) => Some(*stopped),
            // A scheduler signals every process of a job, and the soldier may die of that first.
            (Close::Failed(..), Err(Stopped::Lost)) => Some(Stopped::Lost),
            _ => None,
        }
    }

    fn ending_for_the_budget(&self) -> Result<Option<Ended>> {
        let project = self.held.project;
        // Broken settings fail the turn a moment later, where that is told of.
        let Some(context) = self.held.context().or_trace("read the budget") else {
            return Ok(None);
        };
        if context.settings.budget == Budget::default() {
            return Ok(None);
        }
        let snapshot = project.ledger.read()?;
        let overrun = budget::overrun(
            project,
            &snapshot,
            context.settings.budget,
            Usage::default(),
        )?;
        Ok(overrun.map(|overrun| setbacks::over_budget(context, overrun)))
    }

    /// Ends a turn that its provider has failed.
    fn end_set_back(&mut self, mut ended: Ended, setback: Setback) -> Result<()> {
        let context = self.held.context()?;
        let TaskContext { project, task, .. } = context;
        let Some(soldier) = self.fallbacks.next(context, setback) else {
            setbacks::wait_or_explain(context, setback, &mut ended);
            self.fallbacks.forget();
            return self.end(ended, Then::Rest);
        };
        ended.setback = Some(setback);
        let base = project.base_of(task)?;
        project.ledger.write(|tx| {
            if self.is_current(tx.task(task.id)?, ended.run.as_ref()) {
                tx.append(task.id, ended.clone())?;
                setbacks::hand_over(project, tx, task.id, &soldier, base)?;
            }
            Ok(())
        })
    }

    fn prepare(&mut self) -> Result<Camp> {
        self.held.end_processes()?;
        let time_limit = turn::time_limit(self.held.task(), self.held.settings()?);
        let waiter = &self.held.project.repo.waiter;
        waiter.change_patience(|patience| patience.with_hooks = time_limit.0);
        provider::compare(&mut self.held)?;
        confine::require(self.held.context()?)?;
        let camp = provision::for_task(&self.held)?;
        camp.clear_stale_locks()?;
        let task = self.held.task();
        self.held.project.mailbox(task).empty()?;
        // Nobody sits at a worker to look at a pane.
        if let Some(pane) = task.order.pane
            && !task.is_leased()
            && !self.has_pane
        {
            self.has_pane = true;
            self.open_pane(pane)?;
        }
        Ok(camp)
    }

    fn open_pane(&self, kind: Pane) -> Result<()> {
        let project = self.held.project;
        let task = self.held.task();
        self.held
            .control()
            .stop_when_closed(&project.paths.pane_pipe(task.id))?;
        let command = [
            process::own_binary().display().to_string(),
            PANE_VERB.to_owned(),
            task.id.to_string(),
        ];
        let name = format!("vx-{}", task.order.agent);
        pane::open(
            project.environment(),
            kind,
            &name,
            project.repo.root(),
            &command,
        )
    }

    fn judge(&self, finished: &Finished) -> Result<Ended> {
        let project = self.held.project;
        let task = self.held.task();
        let mailbox = project.mailbox(task);
        let ending = Ending {
            failure: match &finished.close {
                Close::Failed(reason, detail) => Some((reason.clone(), detail.clone())),
                _ => None,
            },
            question: mailbox.question().or_else(|| finished.question.clone()),
            pause: mailbox.pause(project.now()),
            delivered: finished.delivered.clone(),
            denied: finished.denied.clone(),
        };
        let past = Past {
            follow_up: task.turn > 1,
            idle_since_pause: task.idle_since_pause,
            pauses_in_a_row: task.pauses_in_a_row,
        };
        let mut ended = judge::judge(project, task, &ending, past)?;
        let has_fallen_short = matches!(ended.outcome, Outcome::Failed(_) | Outcome::Unconfirmed);
        if has_fallen_short && let Some(denial) = &finished.denial {
            // It comes first, since a long detail is cut.
            let rest = ended.detail.map(|detail| format!("; {detail}"));
            ended.detail = Some(format!("{denial}{}", rest.unwrap_or_default()));
        }
        if finished.usage != Usage::default() {
            ended.usage = Some(finished.usage);
        }
        ended.ran = test_runs::among(finished, &project.checks(self.held.settings()?, task));
        Ok(ended)
    }

    fn check_work(&mut self) -> Result<()> {
        let run = self.held.task().run_id();
        match self.examiner.examine(&mut self.held)? {
            Sequel::End(ended) => self.end(*ended, Then::Rest),
            Sequel::SendBack(message) => self.send_back(run.as_ref(), &message),
            Sequel::Follow(pr) => self.end_shipped(run.as_ref(), pr.as_deref()),
        }
    }

    /// In one write, so that nobody who waits for the task sees it settled before it is followed.
    fn end_shipped(&mut self, run: Option<&EventId>, pr: Option<&PullRequest>) -> Result<()> {
        let project = self.held.project;
        let id = self.held.id();
        self.watcher = queue::write(project, |tx| {
            if !self.is_current(tx.task(id)?, run) {
                return Ok(None);
            }
            tx.append(id, Ended::new(run.cloned(), Outcome::Done, None))?;
            if let Some(pr) = pr {
                tx.append(id, pr.clone())?;
            }
            let task = tx.task(id)?;
            if task.has_unread_messages() {
                let base = project.base_of(task)?;
                queue::start(tx, id, base)?;
            } else if task.status == Status::Shipped {
                return Watcher::begin(project, tx, id).map(Some);
            }
            Ok(None)
        })?;
        Ok(())
    }

    fn send_back(&self, run: Option<&EventId>, message: &Prompted) -> Result<()> {
        let project = self.held.project;
        let base = project.base_of(self.held.task())?;
        project.ledger.write(|tx| {
            let id = self.held.id();
            if self.is_current(tx.task(id)?, run) {
                tx.append(id, message.clone())?;
                queue::start(tx, id, base)?;
            }
            Ok(())
        })
    }

    /// False once the task has landed, or another clone has ended that turn or claimed the task.
    /// Nothing more is recorded of the turn then.
    fn is_current(&self, task: &Task, run: Option<&EventId>) -> bool {
        task.runs_on(self.held.project.me()) && task.run_id().as_ref() == run
    }

    /// Records what was found of the turn's work, with the stop as its outcome.
    fn end_stopped(&mut self, mut ended: Ended, stopped: Stopped) -> Result<()> {
        let (outcome, detail, then) = match stopped {
            Stopped::ByCommander => (
                Outcome::Failed(Reason::Stopped),
                "the commander stopped it",
                Then::Rest,
            ),
            Stopped::ForPrompt => (
                Outcome::Interrupted,
                "cut short for a new prompt",
                Then::NextTurn,
            ),
            Stopped::Lost => (
                Outcome::Interrupted,
                "its pane was closed or its processes were ended",
                Then::Rest,
            ),
        };
        ended.outcome = outcome;
        ended.detail = Some(detail.to_owned());
        self.end(ended, then)
    }

    /// Records an ending. A next turn starts in the same write, so that nobody who waits for the task
    /// sees it settled in between.
    fn end(&mut self, mut ended: Ended, then: Then) -> Result<()> {
        let project = self.held.project;
        let id = self.held.id();
        last_words::add_to(&mut ended, project, self.held.task());
        queue::write(project, |tx| {
            if !self.is_current(tx.task(id)?, ended.run.as_ref()) {
                return Ok(());
            }
            let task = tx.append(id, ended.clone())?;
            let takes_messages = matches!(
                ended.outcome,
                Outcome::Done | Outcome::Checking | Outcome::Unconfirmed
            ) || task.hold() == Some(Cause::RedBase);
            if then == Then::NextTurn || takes_messages && task.has_unread_messages() {
                let base = project.base_of(task)?;
                queue::start(tx, id, base)?;
            }
            Ok(())
        })?;
        self.held.reload()
    }
}
