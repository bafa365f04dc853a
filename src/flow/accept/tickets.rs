//! How landings that wait for their turn join the batch of whichever has it next.
//!
//! A process that waits leaves a ticket for each of its tasks, and keeps that file locked. The one
//! with the turn takes those tasks in as guests. It removes a ticket once the task's work is on the
//! base, or once the task has turned out to need an examination of its own. Either way the rest is
//! up to the task's holder, so no result has to pass between the two.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{land::LandOptions, merge_queue::Entry};
use crate::{
    config::{Settings, Strategy},
    flow::{
        examine::{Adjustments, Attendance},
        project::Project,
    },
    process::{self, Lock, OrTrace, Tenure, Wanted},
    task::{Branch, Notice, Sha, Task, TaskId},
};

/// What a ticket says.
#[derive(Serialize, Deserialize)]
struct Wish {
    head: Sha,
    strategy: Option<Strategy>,
    attendance: Attendance,
    notice: Option<Notice>,
}

struct Ticket {
    task: TaskId,
    path: PathBuf,
    _lock: Lock,
}

impl Ticket {
    /// None for a landing that asks for more than a ticket can say.
    fn post(project: &Project, entry: &Entry) -> Result<Option<Self>> {
        let LandOptions {
            message,
            dry_run,
            adjustments,
            ..
        } = &entry.options;
        let is_plain = entry.only.is_empty()
            && message.is_none()
            && !dry_run
            && adjustments.checks.is_empty()
            && !adjustments.recheck
            && !entry.task.has_outside_owner();
        if !is_plain {
            return Ok(None);
        }
        let path = path_of(project, entry.task.id);
        let Some(lock) = Lock::try_acquire(&path)? else {
            return Ok(None);
        };
        let wish = Wish {
            head: entry.head,
            strategy: entry.options.strategy,
            attendance: adjustments.attendance,
            notice: entry.notice.clone(),
        };
        // Written in place, since a new file would not be the one that is locked.
        std::fs::write(&path, serde_json::to_vec(&wish)?)?;
        Ok(Some(Self {
            task: entry.task.id,
            path,
            _lock: lock,
        }))
    }

    fn is_removed(&self) -> bool {
        !self.path.exists()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        process::remove(&self.path).or_trace("remove a ticket");
    }
}

fn path_of(project: &Project, task: TaskId) -> PathBuf {
    project.paths.tickets().join(task.to_string())
}

/// How a wait for the turn has ended.
pub(super) struct Waited {
    /// None if another landing has dealt with every task first.
    pub turn: Result<Option<Lock>>,
    /// The tasks that another landing has landed, or has sent away.
    pub dealt_with: Vec<TaskId>,
}

/// Waits until it has the turn, or needs none any more. Each of `to_offer` gets a ticket, and
/// `needed` is how many tasks the caller has in all.
pub(super) fn await_turn(project: &Project, to_offer: &[&Entry], needed: usize) -> Waited {
    let post = |entry: &&Entry| Ticket::post(project, entry).or_trace("leave a ticket")?;
    let tickets: Vec<Ticket> = to_offer.iter().filter_map(post).collect();
    let path = project.paths.landing_lock();
    let turn = project.repo.waiter.keep_trying(turn_at(&path), |time| {
        if tickets.len() == needed && tickets.iter().all(Ticket::is_removed) {
            return Ok(Some(None));
        }
        Ok(try_for_turn_or_sleep(project, time)?.map(Some))
    });

    // A landing that has found these tickets in place may be moving the base just now. It must have
    // finished before the caller, which may have been stopped, says that nothing has landed.
    let _no_move = turn
        .is_err()
        .then(|| Lock::acquire(&project.paths.tickets_lock()));
    let removed = tickets.iter().filter(|ticket| ticket.is_removed());
    let dealt_with = removed.map(|ticket| ticket.task).collect();
    drop(tickets);
    Waited { turn, dealt_with }
}

/// For a caller that has nothing to land.
pub(super) fn await_turn_alone(project: &Project) -> Result<Lock> {
    let path = project.paths.landing_lock();
    project
        .repo
        .waiter
        .keep_trying(turn_at(&path), |time| try_for_turn_or_sleep(project, time))
}

fn try_for_turn_or_sleep(project: &Project, time: Duration) -> Result<Option<Lock>> {
    let lock = try_for_turn(project)?;
    if lock.is_none() {
        std::thread::sleep(time);
    }
    Ok(lock)
}

fn turn_at(path: &Path) -> Wanted<'_> {
    Wanted {
        path,
        what: "another landing",
        tenure: Tenure::Long,
    }
}

/// The move of a base is safe without this lock. It keeps two landings from wasting each other's
/// checks.
pub(super) fn try_for_turn(project: &Project) -> Result<Option<Lock>> {
    let lock = Lock::try_acquire(&project.paths.landing_lock())?;
    if let Some(lock) = &lock {
        lock.sign();
    }
    Ok(lock)
}

/// The waiting tasks that can be checked together with `host`, oldest first.
pub(super) fn guests(
    project: &Project,
    host: &Task,
    base: &Branch,
    settings: &Settings,
) -> Vec<Entry<'static>> {
    let mut guests = Vec::new();
    for path in process::entries(&project.paths.tickets()) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Ok(id) = name.parse()
            && is_waiting(project, id)
        {
            let guest = guest(project, id, host, base, settings);
            guests.extend(guest.or_trace("read a ticket").flatten());
        }
    }
    guests.sort_by_key(|guest| guest.task.age_key());
    guests
}

fn guest(
    project: &Project,
    id: TaskId,
    host: &Task,
    base: &Branch,
    settings: &Settings,
) -> Result<Option<Entry<'static>>> {
    let wish: Wish = serde_json::from_slice(&std::fs::read(path_of(project, id))?)?;
    let task = project.task(id)?;
    // The checks run once for all, and so in one sandbox.
    let fits = project.target_of(&task)? == *base
        && project.preparation(settings, &task)? == project.preparation(settings, host)?
        && !task.has_unread_messages();
    if !fits {
        return Ok(None);
    }
    let options = LandOptions {
        strategy: wish.strategy,
        adjustments: Adjustments {
            attendance: wish.attendance,
            ..Adjustments::default()
        },
        ..LandOptions::default()
    };
    Ok(Some(Entry {
        task,
        held: None,
        head: wish.head,
        only: Vec::new(),
        notice: wish.notice,
        options,
        place: None,
    }))
}

/// False once its holder has been stopped or killed.
pub(super) fn is_waiting(project: &Project, task: TaskId) -> bool {
    Lock::is_held(&path_of(project, task))
}

/// Tells the task's holder that the rest is up to it.
pub(super) fn remove(project: &Project, task: TaskId) {
    // Its holder gets the turn in the end in any case.
    process::remove(&path_of(project, task)).or_trace("remove a ticket");
}
