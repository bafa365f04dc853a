//! `doctor --repair`: mends the ledger and the camps.

use anyhow::Result;

use super::{branches, guards, repairs::Repairs, space};
use crate::{
    camp::{Camp, Lease},
    flow::{camps::strike, facts::checkout, project::Project, share::remote::Remote},
    ledger::NotesRef,
    process::OrTrace,
    task::TaskId,
};

/// What it has done is in `repairs` even if it then fails.
pub fn repair(project: &Project, repairs: &mut Repairs) -> Result<()> {
    let Project { repo, pool, .. } = project;
    for lock in repo.remove_stale_locks(repo.lock_files())? {
        repairs.add(
            "locks",
            format!("removed the stale lock {}", lock.display()),
        );
    }
    if checkout::mend_if_abandoned(project) {
        repairs.add("checkout", "finished or undid a landing that was cut short");
    }
    // If this fails, no camp is touched.
    mend_ledger(project, repairs)?;
    // A damaged branch would stop the fetch.
    let set_back = branches::set_back(project, repairs)?;
    if !set_back.is_empty() || !project.ledger.losses()?.is_empty() {
        take_in_remotes(project, repairs);
        branches::catch_up(project, &set_back, repairs)?;
    }
    for camp in pool.camps() {
        let pool_lock = pool.lock()?;
        // The upkeep may have removed it meanwhile.
        if !camp.worktree.git_dir.exists() {
            continue;
        }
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
    for line in space::clear_camps(project)? {
        repairs.add("camps", line);
    }
    mend_hooks(project, repairs)
}

fn mend_hooks(project: &Project, repairs: &mut Repairs) -> Result<()> {
    let hooks = project.camp_hooks();
    if hooks.has_old_entry()? {
        let _lock = project.pool.lock()?;
        hooks.refresh(project.repo.root())?;
        hooks.enable()?;
        repairs.add(
            "hooks",
            "took an earlier git vx's includeIf out of git's configuration",
        );
    }
    let fire_in =
        |camp: &Camp| guards::fire_in(project, camp).or_trace("try a camp's hooks") == Some(true);
    let mut has_mended_any = false;
    for camp in guards::guarded_camps(project) {
        let did_fire = fire_in(&camp);
        project.install_hooks(&camp)?;
        if !did_fire && fire_in(&camp) {
            has_mended_any = true;
        }
    }
    if has_mended_any {
        repairs.add("hooks", "installed git vx's hooks for camps again");
    }
    Ok(())
}

fn mend_ledger(project: &Project, repairs: &mut Repairs) -> Result<()> {
    let ledger = &project.ledger;
    ledger.recover()?;
    for line in ledger.take_recovery_report()? {
        repairs.add("ledger", line);
    }
    for notes in NotesRef::BOTH {
        if ledger.reunite(notes)? {
            let name = notes.public();
            repairs.add("ledger", format!("brought the copies of {name} together"));
        }
    }
    if ledger.reindex()? {
        repairs.add("ledger", "rebuilt the index of open tasks");
    }
    Ok(())
}

/// Fetches from each remote that may have what was lost. Nothing is pushed.
fn take_in_remotes(project: &Project, repairs: &mut Repairs) {
    let settings = project.settings_on(None).or_trace("read ship.remote");
    let usual = project.remote(&settings.unwrap_or_default());
    for name in project.repo.remote_names() {
        if name != usual && !project.paths.first_sync(&name).exists() {
            continue;
        }
        match Remote::open(project, Some(&name)).and_then(|remote| remote.receive()) {
            Ok(true) => repairs.add("ledger", format!("took in what {name} has")),
            Ok(false) => {}
            // The rest of the repair needs no network.
            Err(error) => {
                let warning = format!("cannot take in what {name} has: {error:#}");
                project.progress.warn(&warning);
            }
        }
    }
}

/// A task that something holds is in use, and is left alone. So is one that the ledger does not
/// know: its record may be lost, and its camp may be all that is left of it.
fn mend_lease(project: &Project, camp: &Camp, id: TaskId, repairs: &mut Repairs) -> Result<()> {
    if project.ledger.read()?.try_get(id)?.is_none() {
        return Ok(());
    }
    let Some(held) = project.try_hold(id)? else {
        return Ok(());
    };
    // If that fails, the findings still name the camp.
    if camp.mend_index().or_trace("mend a camp's index") == Some(true) {
        let path = camp.path.display();
        repairs.add("camps", format!("rebuilt the index of {path}"));
    }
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
