//! The commit that landing a mission would make the base, built without touching any checkout.

use std::collections::HashSet;

use anyhow::Result;

use super::Failure;
use crate::{
    brief::bullets,
    config::Strategy,
    flow::{facts::ownership, project::Project},
    git::{Commit, Merge},
    hook::trailer,
    refusal::{Code, Hint},
    task::{Action, Branch, Flag, Sha, Step, Task},
};

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// The tip of the mission's branch.
    pub head: Sha,
    /// The commit that it was built on.
    pub from: Sha,
    pub commit: Sha,
}

/// What a candidate is built for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// It is only examined, so it needs neither the user's identity nor a signature.
    Trial,
    Landing,
}

#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub project: &'a Project,
    pub task: &'a Task,
    /// The branch that it is to land on, which messages name.
    pub target: &'a Branch,
    pub head: Sha,
    pub onto: Sha,
    pub fate: Fate,
}

impl Builder<'_> {
    /// The result of landing the whole task.
    pub fn build(&self, strategy: Strategy) -> Result<Candidate, Failure> {
        let repo = &self.project.repo;
        let arriving = repo.range(self.head, &[self.onto])?;
        let own = among(&arriving, self.task.commits());
        let commit = match strategy {
            Strategy::Merge => self.merge(&arriving)?,
            Strategy::Squash => self.squash(self.merged_tree(&arriving)?, &own)?,
            Strategy::Rebase => self.rebase(&arriving, &own)?,
        };
        self.refuse_if_empty(commit)
    }

    /// The result of landing just the commits `only`.
    pub fn build_part(&self, strategy: Strategy, only: &[Sha]) -> Result<Candidate, Failure> {
        let repo = &self.project.repo;
        let arriving = repo.range(self.head, &[self.onto])?;
        let picks = among(&arriving, only);
        let commit = match strategy {
            Strategy::Merge | Strategy::Rebase => self.replay(&picks)?,
            Strategy::Squash => {
                // Only the tree of the copies is needed.
                let trial = Builder {
                    fate: Fate::Trial,
                    ..*self
                };
                self.squash(repo.tree_of(trial.replay(&picks)?)?, &picks)?
            }
        };
        self.refuse_if_empty(commit)
    }

    fn refuse_if_empty(&self, commit: Sha) -> Result<Candidate, Failure> {
        let repo = &self.project.repo;
        if repo.tree_of(commit)? == repo.tree_of(self.onto)? {
            return Err(Code::Refused
                .because(format!("it would change nothing in {}", self.target))
                .hint(Step::On(self.task.id, Action::Discard))
                .into());
        }
        Ok(Candidate {
            head: self.head,
            from: self.onto,
            commit,
        })
    }

    fn merge(&self, arriving: &[Commit]) -> Result<Sha, Failure> {
        let is_fast_forward = self.project.repo.contains(self.head, self.onto)?;
        if is_fast_forward {
            self.refuse_dropped(arriving)?;
            return Ok(self.head);
        }
        let tree = self.merged_tree(arriving)?;
        let message = format!(
            "Merge: {}\n\n{}",
            self.task.order.title,
            trailer::naming(self.task.id)
        );
        Ok(self.commit(tree, &[self.onto, self.head], &message)?)
    }

    fn squash(&self, tree: Sha, picks: &[&Commit]) -> Result<Sha> {
        let message = match picks {
            [only] => only.message.clone(),
            several => {
                let subjects = bullets(several.iter().map(|commit| commit.subject()));
                format!("{}\n\n{subjects}", self.task.order.title)
            }
        };
        self.commit(tree, &[self.onto], &trailer::add(&message, self.task.id))
    }

    fn rebase(&self, arriving: &[Commit], own: &[&Commit]) -> Result<Sha, Failure> {
        let replayed = self.replay(own);
        if !arriving.iter().any(Commit::is_merge) {
            return replayed;
        }
        // A merge on the branch may hold the resolution of a conflict, which no copy of the other
        // commits would keep. So the copies must give the same tree as a merge would.
        let Ok(merged_tree) = self.merged_tree(arriving) else {
            return replayed;
        };
        if let Ok(commit) = replayed
            && self.project.repo.tree_of(commit)? == merged_tree
        {
            return Ok(commit);
        }
        self.project.progress.note(&format!(
            "{} is squashed: its merges hold changes that a rebase would lose",
            self.task.id.short()
        ));
        Ok(self.squash(merged_tree, own)?)
    }

    /// Copies commits onto the base. One that already stands in the right place is kept as it is,
    /// and one that adds nothing is left out.
    fn replay(&self, picks: &[&Commit]) -> Result<Sha, Failure> {
        let repo = &self.project.repo;
        let mut tip = self.onto;
        for pick in picks {
            if pick.parents == [tip] {
                tip = pick.id;
                continue;
            }
            let tree = self.without_conflict(repo.pick(pick, tip, self.onto)?)?;
            if tree == repo.tree_of(tip)? {
                continue;
            }
            tip = match self.fate {
                Fate::Landing => repo.copy_commit(pick.id, tree, tip)?,
                Fate::Trial => repo.scratch_commit(tree, &[tip])?,
            };
        }
        Ok(tip)
    }

    fn commit(&self, tree: Sha, parents: &[Sha], message: &str) -> Result<Sha> {
        match self.fate {
            Fate::Landing => self.project.repo.user_commit(tree, parents, message),
            Fate::Trial => self.project.repo.scratch_commit(tree, parents),
        }
    }

    fn merged_tree(&self, arriving: &[Commit]) -> Result<Sha, Failure> {
        self.refuse_dropped(arriving)?;
        self.without_conflict(self.project.repo.merge(self.onto, self.head)?)
    }

    fn without_conflict(&self, merge: Merge) -> Result<Sha, Failure> {
        let paths = match merge {
            Merge::Clean(tree) => return Ok(tree),
            Merge::Conflict(paths) => paths,
        };
        let resume = Step::On(self.task.id, Action::Resume);
        let refusal = Code::Conflict
            .because(format!("it conflicts with {}", self.target))
            .evidence(paths)
            .hint(Hint::new("have its soldier resolve them", resume));
        Err(Failure::in_work(refusal, None))
    }

    /// The task may have started from commits that the target no longer has, or never had: the user
    /// has taken them off, or they were those of a parent task. A merge would bring them in.
    fn refuse_dropped(&self, arriving: &[Commit]) -> Result<()> {
        let repo = &self.project.repo;
        let task = self.task;
        if !arriving
            .iter()
            .any(|commit| ownership::is_foreign(task, commit))
        {
            return Ok(());
        }
        let mut wanted = vec![self.onto];
        // What other people added to its pull request is meant to come along.
        wanted.extend(task.pr.as_ref().map(|pr| pr.head));
        let mut former_bases = task.known_bases();
        former_bases.extend(repo.former_tips(self.target)?);
        for base in among(arriving, &former_bases) {
            let dropped = ownership::foreign_commits(repo, task, base.id, &wanted)?;
            if dropped.is_empty() {
                continue;
            }
            let rebase = Step::With(task.id, Action::Land, Flag::Rebase);
            return Err(Code::Refused
                .because(format!(
                    "it would bring back commits that {} does not have",
                    self.target
                ))
                .evidence(dropped)
                .hint(Hint::new("land its own commits alone", rebase))
                .into());
        }
        Ok(())
    }
}

/// Those of `commits` that `ids` names, in the order of `commits`.
fn among<'a>(commits: &'a [Commit], ids: &[Sha]) -> Vec<&'a Commit> {
    let ids: HashSet<&Sha> = ids.iter().collect();
    commits
        .iter()
        .filter(|commit| ids.contains(&commit.id))
        .collect()
}

/// The tip of a mission as it was judged. It is refused if the branch has moved since, as when a
/// process from an earlier turn commits late.
pub fn judged_head(project: &Project, task: &Task) -> Result<Sha> {
    match (task.head(), project.tip_of(task)?) {
        (Some(head), Some(tip)) if head == tip => Ok(head),
        _ => Err(Code::WrongState
            .because("its branch has moved since it was judged")
            .hint(Step::On(task.id, Action::Finish))
            .into()),
    }
}

/// The commits that `--commit` names. Each must be on the task's branch, and not yet on the base.
pub fn chosen(project: &Project, task: &Task, head: Sha, revisions: &[String]) -> Result<Vec<Sha>> {
    let available = project.repo.range(head, &[project.base_of(task)?])?;
    let mut chosen = Vec::new();
    for revision in revisions {
        let id = project.repo.resolve(revision)?;
        let is_it = |commit: &&Commit| Some(commit.id) == id && !commit.is_merge();
        let Some(commit) = available.iter().find(is_it) else {
            return Err(Code::NotFound
                .because(format!("`{revision}` is not one of its commits"))
                .evidence(&available)
                .into());
        };
        chosen.push(commit.id);
    }
    Ok(chosen)
}
