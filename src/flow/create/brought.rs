//! `--from` and `--wip`: the commander's own work, with which a task's branch begins.

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};

use super::base::Base;
use crate::{
    camp, config,
    flow::project::Project,
    git::Merge,
    refusal::Code,
    task::{Notice, Sha},
};

#[derive(Clone, Copy)]
pub(super) struct Brought {
    /// Where it parts from the base.
    pub from: Sha,
    pub tip: Sha,
}

/// What was asked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Wanted<'a> {
    pub branch: Option<&'a str>,
    pub uncommitted: bool,
}

/// None if there is nothing to bring.
pub(super) fn gather(project: &Project, base: &Base, wanted: Wanted) -> Result<Option<Brought>> {
    let repo = &project.repo;
    let Some(start) = base.from.or(repo.tip(&base.target)?) else {
        return Ok(None);
    };
    let mut brought = match wanted.branch {
        Some(name) => of_branch(project, base, start, name)?,
        None => Brought {
            from: start,
            tip: start,
        },
    };
    if wanted.uncommitted {
        brought.tip = with_uncommitted(project, brought.tip)?;
    }
    Ok((brought.tip != brought.from).then_some(brought))
}

fn of_branch(project: &Project, base: &Base, start: Sha, name: &str) -> Result<Brought> {
    let repo = &project.repo;
    let target = &base.target;
    let Some(tip) = repo.resolve(name)? else {
        return Err(super::base::refuse_unknown(repo, name)?.into());
    };
    let refusal = match repo.merge_base(start, tip)? {
        Some(from) if from != tip => return Ok(Brought { from, tip }),
        Some(_) => Code::Refused
            .because(format!("{name} has no commit that {target} lacks"))
            .hint("name the branch that it should land on: --base main"),
        None => Code::Refused.because(format!("{name} shares no history with {target}")),
    };
    Err(refusal.into())
}

/// `onto`, with a commit of the checkout's changes on top of it.
fn with_uncommitted(project: &Project, onto: Sha) -> Result<Sha> {
    let repo = &project.repo;
    let (Some(checkout), Some(head)) = (&repo.here.path, repo.head_in(&repo.here)?) else {
        return Err(Code::Refused
            .because("--wip needs a checkout, and there is none here")
            .into());
    };
    let committed = repo.tree_of(head)?;
    let mut paths: Vec<BString> = Vec::new();
    let mut left_out = Vec::new();
    for path in repo.uncommitted_files(checkout)? {
        // Settings apply whether or not they are committed, and no task may change them.
        if path.starts_with(format!("{}/", config::FOLDER).as_bytes()) {
            continue;
        }
        let is_fit = !path.ends_with(b"/")
            && (repo.entry_at(committed, &path)?.is_some()
                || camp::belongs_in_git(&checkout.join(path.to_path()?)));
        if is_fit {
            paths.push(path)
        } else {
            left_out.push(path)
        }
    }
    if !left_out.is_empty() {
        project.progress.warn(&format!(
            "--wip leaves out what is secret, large or a repository: {}",
            Notice::list(left_out)
        ));
    }
    let changes = repo.scratch_commit(repo.tree_with_files(checkout, head, &paths)?, &[head])?;
    match repo.pick(&repo.commit(changes)?, onto, onto)? {
        Merge::Clean(tree) if tree == repo.tree_of(onto)? => {
            project
                .progress
                .note("there is no uncommitted change to bring along");
            Ok(onto)
        }
        Merge::Clean(tree) => repo.user_commit(tree, &[onto], "Work in progress"),
        Merge::Conflict(files) => Err(Code::Refused
            .because("your uncommitted changes do not apply to where the task starts")
            .evidence(files)
            .hint("bring the commits below them too: --from HEAD")
            .into()),
    }
}
