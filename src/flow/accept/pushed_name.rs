//! The name under which a mission is shipped. Its branch in this clone keeps its own.

use anyhow::{Context, Result};

use crate::{
    refusal::{Code, Hint, Refusal},
    task::{Branch, Sha, Step, Task, event::PullState},
};

/// `given` is from `ship --branch`.
pub(super) fn choose(task: &Task, given: Option<&Branch>, target: &Branch) -> Result<Branch> {
    let so_far = task.pushed_as().context("a scout has no branch")?;
    let name = given.unwrap_or(&so_far);
    if let Some(pr) = &task.pr
        && pr.state != PullState::Closed
        && *name != so_far
    {
        return Err(Code::Refused
            .because(format!(
                "pull request #{} is from {so_far}, and cannot change its branch",
                pr.number
            ))
            .hint(Hint::new(
                "leave --branch out, or close it and then",
                Step::Fetch,
            ))
            .into());
    }
    if task.branch().as_ref() != Some(name) {
        refuse_unfit(name, target)?;
    }
    Ok(name.clone())
}

pub fn refuse_unfit(name: &Branch, base: &Branch) -> Result<(), Refusal> {
    if name == base {
        return Err(Code::Usage.because(format!(
            "{name} is the base, so the work cannot be pushed under that name"
        )));
    }
    for prefix in [Branch::MISSIONS, "refs/"] {
        if name.as_str().starts_with(prefix) {
            return Err(
                Code::Usage.because(format!("a name for --branch cannot begin with {prefix}"))
            );
        }
    }
    Ok(())
}

/// Whether the remote's branch `name`, whose tip is `theirs`, is this task's. A push to any other
/// would put the work on someone's branch without a pull request, even where it is a fast-forward.
pub(super) fn is_tasks_own(task: &Task, name: &Branch, theirs: Sha) -> bool {
    let is_shipped_so = task.pr.is_some() && task.pushed_as().as_ref() == Some(name);
    // An earlier try may have pushed it, and then failed to open the pull request.
    let has_its_work = task.head() == Some(theirs) || task.commits().contains(&theirs);
    task.branch().as_ref() == Some(name) || is_shipped_so || has_its_work
}
