//! `doctor --repair`: mends the ledger and the camps.

use anyhow::Result;

use super::{doctor, repairs::Repairs};
use crate::{
    camp::{Camp, Lease, Purpose},
    flow::{camps::strike, project::Project},
    ledger::NotesRef,
    process::{Lock, OrTrace},
    task::TaskId,
};

/// What it has done is in `repairs` even if it then fails.
pub fn repair(project: &Project, repairs: &mut Repairs) -> Result<()> {
    let Project {
        repo, ledger, pool, ..
    } = project;
    for lock in repo.remove_stale_locks(repo.lock_files())? {
        repairs.add(
            "locks",
            format!("removed the stale lock {}", lock.display()),
        );
    }
    for notes in NotesRef::BOTH {
        ledger.restore(notes)?;
    }
    ledger.reindex()?;
    for camp in pool.camps() {
        let pool_lock = pool.lock()?;
        let was_sound = camp.is_sound();
        let camp = pool.repair(camp)?;
        drop(pool_lock);
        if !was_sound {
            repairs.add("camps", format!("restored {}", camp.path.display()));
        }
        if let Lease::Task(id) = camp.lease() {
            mend_lease(project, &camp, id, repairs)?;
        }
    }
    for camp in surplus(project) {
        if pool.retire(&camp)? {
            let path = camp.path.display();
            repairs.add("camps", format!("removed the idle camp {path}"));
        }
    }
    // The hooks are the same for all soldiers' camps, so any one of them will do.
    if let Some(camp) = pool.camps().iter().find(|camp| !camp.is_borrowed()) {
        let hooks = project.camp_hooks();
        let did_fire = doctor::hooks_fire_in(project, camp).unwrap_or(false);
        hooks.install(&camp.path, || pool.lock())?;
        if !did_fire {
            repairs.add("hooks", "installed git vx's hooks for camps again");
        }
    }
    Ok(())
}

/// A task that something holds is in use, and is left alone.
fn mend_lease(project: &Project, camp: &Camp, id: TaskId, repairs: &mut Repairs) -> Result<()> {
    if project.ledger.read()?.try_get(id)?.is_none() {
        if let Some(_lock) = Lock::try_acquire(&project.paths.task_lock(id))? {
            project.end_processes(&project.paths.mark_file(id))?;
            camp.give_up()?;
        }
        return Ok(());
    }
    let Some(held) = project.try_hold(id)? else {
        return Ok(());
    };
    if !held.task().is_open() {
        strike::vacate(&held)?;
        let (path, id) = (camp.path.display(), id.short());
        repairs.add(
            "camps",
            format!("took {path} back from {id}, which is struck"),
        );
    }
    Ok(())
}

/// The idle camps beyond one for each place in the queue, one for checks and one for reviews.
pub(super) fn surplus(project: &Project) -> Vec<Camp> {
    // With broken settings there is no telling how many are needed, so all are kept.
    let settings = project
        .settings_on(None)
        .or_trace("read soldiers.max_parallel");
    let places = settings.map_or(usize::MAX, |settings| settings.soldiers.max_parallel);
    let mut surplus = Vec::new();
    for (purpose, needed) in [
        (Purpose::Soldiers, places),
        (Purpose::Checks, 1),
        (Purpose::Reviews, 1),
    ] {
        let is_idle = |camp: &Camp| camp.purpose == purpose && camp.lease() == Lease::Free;
        surplus.extend(
            project
                .pool
                .camps()
                .into_iter()
                .filter(is_idle)
                .skip(needed),
        );
    }
    surplus
}
