//! What git vx does when git calls a hook: in a camp, and in the user's checkout after a merge.

use anyhow::Result;

use crate::{
    camp::Camp,
    flow::{
        accept::holds,
        camps::strike::{self, Unlanded},
        facts::{commits, judge, reconcile},
        project::Project,
        run::queue,
    },
    gate::Gates,
    git::Git,
    hook::{camps::PROBE, trailer},
    process::OrTrace,
    refusal::{Code, Hint, Refusal},
    task::{Sha, Status, Step, Task, TaskId, event::Reason},
    text::{count, words},
};

words!(Hook {
    PreCommit = "pre-commit",
    PostCommit = "post-commit",
    PrePush = "pre-push",
    PostMerge = "post-merge",
    /// Not git's: a coding agent calls it when it is about to stop
    Stop = "stop",
});

pub(super) const NO_PUSH: &str = "nothing is pushed from a camp";

/// Returns a refusal only where git is meant to stop. A fault of our own must never keep anyone from
/// committing.
pub fn run(project: &Project, hook: Hook) -> Result<(), Refusal> {
    let is_probe = hook == Hook::PrePush && project.environment().has(PROBE);
    if is_probe && Camp::is_camp(&project.repo.here) {
        return Err(refusal_of_push());
    }
    if project.environment().has(Git::OURS) {
        // git vx itself has run git, and records whatever comes of that.
        return Ok(());
    }
    let _short_waits = project.ledger.limit_lock_wait();
    let Some((id, camp)) = project.pool.here() else {
        let may_have_merged = matches!(hook, Hook::PostCommit | Hook::PostMerge);
        if may_have_merged && !Camp::is_camp(&project.repo.here) {
            // The next `status` notices whatever is missed here.
            notice_landings(project).or_trace("notice landings");
        }
        return Ok(());
    };
    match hook {
        Hook::PreCommit => match objection_to_commit(project, id, &camp) {
            Ok(Some(refusal)) => return Err(refusal),
            Ok(None) => {}
            Err(error) => project.progress.warn(&gates_did_not_run(&error)),
        },
        // With this set, the camp's script has called already. It has gone on to a hook of the user's,
        // which is calling again.
        Hook::PostCommit if project.environment().has("VEXILLUM_CHAINED") => {}
        // The runner brings this commit in, and records it then.
        Hook::PostCommit if camp.is_lent() => {}
        Hook::PostCommit => {
            // The end of the turn records every commit anyway.
            record_commit(project, id, &camp).or_trace("record a commit");
        }
        Hook::PrePush => return Err(refusal_of_push()),
        Hook::PostMerge | Hook::Stop => {}
    }
    Ok(())
}

fn refusal_of_push() -> Refusal {
    Code::Gate
        .because(NO_PUSH)
        .hint("the commander ships the work, once it has passed the tribunal")
}

/// The warning for a commit that is let through unread.
pub fn gates_did_not_run(error: &anyhow::Error) -> String {
    format!(
        "git vx could not run its gates on this commit: {}",
        Refusal::of(error).in_full()
    )
}

/// The same gates run again before a landing. Running them here lets a soldier mend its work at once.
fn objection_to_commit(project: &Project, id: TaskId, camp: &Camp) -> Result<Option<Refusal>> {
    // A sandbox may forbid this write. It only matters when the user's hooks have changed.
    project
        .camp_hooks()
        .follow_user(&camp.path)
        .or_trace("follow the user's hooks");
    let task = project.task(id)?;
    let Some(own_branch) = task.branch() else {
        let hint = format!(
            "write the report to {}",
            project.mailbox(&task).report.display()
        );
        return Ok(Some(
            Code::Gate.because("a scout does not commit").hint(hint),
        ));
    };
    let private;
    let (repo, worktree) = if camp.is_lent() {
        private = project.repo.open_private(&camp.private_dir(), &camp.path)?;
        (&private, &private.here)
    } else {
        (&*project.repo, &camp.worktree)
    };
    if repo.branch_in(worktree)? == Some(project.target_of(&task)?) {
        let switch = Step::shell(format!("git switch {own_branch}"));
        return Ok(Some(
            Code::Gate
                .because("only a landing moves the base")
                .hint(switch),
        ));
    }
    let Some(head) = repo.head_in(worktree)? else {
        return Ok(None);
    };
    let merge_heads = worktree.state_file("MERGE_HEAD").unwrap_or_default();
    let merging: Vec<Sha> = merge_heads
        .lines()
        .filter_map(|line| line.parse().ok())
        .collect();
    let staged = repo.staged_changes(worktree, head)?;
    let protected = project.protected(&project.settings(&task)?);
    let gates = Gates::new(repo, &task.order.scope, &protected)?;
    let mut findings = gates.staged(staged, head, &merging)?;
    findings.retain(|finding| !task.order.allow.contains(&finding.gate));
    if findings.is_empty() {
        return Ok(None);
    }
    let how_many = count(findings.len(), "finding");
    let hint = Hint::new(
        "take them out of it (git restore --staged FILE), or ask",
        Step::Ask,
    );
    let refusal = Code::Gate.because(format!(
        "this commit could not land: the gates have {how_many}"
    ));
    Ok(Some(refusal.evidence(findings).hint(hint)))
}

fn record_commit(project: &Project, id: TaskId, camp: &Camp) -> Result<()> {
    // In the middle of a rebase the camp is on no branch.
    let (Some(branch), Some(head)) = (project.repo.branch_in(&camp.worktree)?, camp.head()?) else {
        return Ok(());
    };
    let task = project.task(id)?;
    if !project.is_home_of(&task) || task.branch().as_ref() != Some(&branch) {
        return Ok(());
    }
    let commit = project.repo.commit(head)?;
    let delivered = trailer::delivered(&commit.message);
    // A person ends a turn by saying so in a commit. After that, each commit is judged at once.
    let was_judged = matches!(
        task.status,
        Status::Done | Status::Shipped | Status::Unconfirmed
    ) || task.reason == Some(Reason::Checks);
    let is_by_a_person = task.is_manual() || !project.environment().has("VEXILLUM_TURN");
    let ends_a_turn = task.is_manual() && delivered.is_some();
    let is_at_rest = was_judged && (task.is_manual() || task.queued.is_none());
    if !(ends_a_turn || is_by_a_person && is_at_rest) {
        return commits::record(project, id, head);
    }
    // Whoever holds a soldier's task, as `attach` does, judges it afterwards.
    if !task.is_manual() && project.is_held(id) {
        return Ok(());
    }
    let task = project.record(id, judge::as_it_stands(project, &task, delivered)?)?;

    project
        .progress
        .note(&format!("{} is {}", id.short(), task.phase_word()));
    queue::advance(project)
}

/// Records what a plain merge, squash or pull has landed, and strikes each camp that is clean and idle.
/// The commit may also have mended what holds a task.
fn notice_landings(project: &Project) -> Result<()> {
    let open = reconcile::open_tasks(project)?;
    let is_news = |task: &Task| task.is_wholly_landed() || holds::can_go_on(project, task);
    if !open.iter().any(is_news) {
        return Ok(());
    }
    queue::changing(project, || {
        for task in open
            .iter()
            .filter(|task| task.is_wholly_landed() && !task.has_outside_owner())
        {
            strike_if_clean(project, task.id)?;
        }
        project
            .ledger
            .write(|tx| holds::release_after_commit(project, tx))
    })
}

fn strike_if_clean(project: &Project, id: TaskId) -> Result<()> {
    let Some(held) = project.try_hold(id)? else {
        return Ok(());
    };
    // A camp that holds more stays, and `status` shows its task.
    let Some(mut freed) = strike::free(&held, Unlanded::Refuse).or_trace("strike a landed task")
    else {
        return Ok(());
    };
    // The user never asked for the branch to go, and may be about to undo the merge.
    freed.keeps_tip = true;
    strike::record(project, vec![freed])?;
    project.progress.note(&format!(
        "git vx: {} has landed, and its camp is struck",
        id.short()
    ));
    Ok(())
}
