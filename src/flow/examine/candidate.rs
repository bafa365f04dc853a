//! The commit that landing a mission would make the base, built without touching any checkout.

use std::collections::HashSet;

use anyhow::Result;

use super::{Failure, fast_forward::FastForward, message};
use crate::{
    config::Strategy,
    flow::{
        facts::ownership,
        project::{CheckoutHook, Project},
    },
    git::{Commit, Merge, is_on_first_parent_line},
    refusal::{Code, Hint},
    task::{Action, Branch, Flag, Sha, Step, Task},
    text::count,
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
#[derive(Clone, Copy)]
pub enum Fate<'a> {
    /// It is only examined, so it needs neither the user's identity, nor a signature, nor a hook.
    Trial,
    Landing {
        commit_msg: Option<&'a CheckoutHook<'a>>,
    },
}

#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub project: &'a Project,
    pub task: &'a Task,
    /// The branch that it is to land on, which messages name.
    pub target: &'a Branch,
    pub head: Sha,
    pub onto: Sha,
    pub fate: Fate<'a>,
    pub fast_forward: FastForward,
    /// The text of `land -m`.
    pub message: Option<&'a str>,
}

impl Builder<'_> {
    /// The result of landing the whole task.
    pub fn build(&self, strategy: Strategy) -> Result<Candidate, Failure> {
        let repo = &self.project.repo;
        let base = self.project.stand_in_for(self.task, self.head, self.onto)?;
        let arriving = repo.range(self.head, &[base])?;
        let own = ownership::work_among(self.project, self.task, &arriving)?;
        let commit = match strategy {
            // A merge would bring in the commits of its parent that the base has replaced.
            Strategy::Merge if base != self.onto => self.rebase(base, &arriving, &own)?,
            Strategy::Merge => self.merge(&arriving, &own)?,
            Strategy::Squash => {
                let tree = self.without_foreign(
                    base,
                    self.merged_tree(base, &arriving)?,
                    &arriving,
                    &own,
                )?;
                self.squash(tree, &own, &[Flag::Squash])?
            }
            Strategy::Rebase => self.rebase(base, &arriving, &own)?,
        };
        self.refuse_if_empty(commit)
    }

    /// The result of landing just the commits `only`.
    pub fn build_part(&self, strategy: Strategy, only: &[Sha]) -> Result<Candidate, Failure> {
        let repo = &self.project.repo;
        let arriving = repo.range(self.head, &[self.onto])?;
        let picks = among(&arriving, only);
        let commit = match strategy {
            Strategy::Merge | Strategy::Rebase => {
                self.note_unused_message("--commit");
                self.replay(&picks)?
            }
            Strategy::Squash => {
                // Only the tree of the copies is needed.
                let trial = Builder {
                    fate: Fate::Trial,
                    ..*self
                };
                let mut flags = vec![Flag::Squash];
                flags.extend(picks.iter().map(|pick| Flag::Commit(pick.id)));
                self.squash(repo.tree_of(trial.replay(&picks)?)?, &picks, &flags)?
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

    fn merge(&self, arriving: &[Commit], own: &[&Commit]) -> Result<Sha, Failure> {
        // A branch that has merged the base has it as a second parent. A fast-forward to that would
        // take the base's own commits off its first-parent line.
        let is_fast_forward = is_on_first_parent_line(arriving, self.head, self.onto)
            && self.fast_forward != FastForward::Never;
        if is_fast_forward {
            self.refuse_dropped(self.onto, arriving)?;
            self.note_unused_message("a fast-forward");
            return Ok(self.head);
        }
        let tree = self.merged_tree(self.onto, arriving)?;
        if self.fast_forward == FastForward::Only {
            let rebase = Step::With(self.task.id, Action::Land, Flag::Rebase);
            return Err(Code::Refused
                .because(format!(
                    "it needs a merge commit, and your git configuration allows {} only fast-forwards",
                    self.target
                ))
                .hint(Hint::new("keep the history in one line", rebase))
                .into());
        }
        let message = self.sources(own).of_merge()?;
        Ok(self.commit(tree, &[self.onto, self.head], &message, &[Flag::Merge])?)
    }

    fn squash(&self, tree: Sha, picks: &[&Commit], flags: &[Flag]) -> Result<Sha> {
        self.commit(tree, &[self.onto], &self.sources(picks).of_squash()?, flags)
    }

    fn sources<'b>(&'b self, commits: &'b [&'b Commit]) -> message::Sources<'b> {
        message::Sources {
            project: self.project,
            task: self.task,
            commits,
            given: self.message,
        }
    }

    fn note_unused_message(&self, way: &str) {
        if self.message.is_some() {
            message::note_unused(self.project, way);
        }
    }

    /// Here and below, `base` is `onto` or its stand-in.
    fn rebase(&self, base: Sha, arriving: &[Commit], own: &[&Commit]) -> Result<Sha, Failure> {
        let replayed = self.replay(own);
        if let Some(tree) =
            self.tree_that_copies_miss(base, arriving, own, replayed.as_ref().ok())?
        {
            self.project.progress.note(&format!(
                "{} is squashed: its merges hold changes that a rebase would lose",
                self.task.id.short()
            ));
            return Ok(self.squash(tree, own, &[Flag::Squash])?);
        }
        self.note_unused_message("a rebase");
        replayed
    }

    /// A merge on the branch may hold the resolution of a conflict, which no copy of the other
    /// commits would keep. So the copies must give the same tree as a squash would.
    fn tree_that_copies_miss(
        &self,
        base: Sha,
        arriving: &[Commit],
        own: &[&Commit],
        copies: Option<&Sha>,
    ) -> Result<Option<Sha>, Failure> {
        if !arriving.iter().any(Commit::is_merge) {
            return Ok(None);
        }
        // With no merge to be had, the copies stand or fall by themselves.
        let Ok(merged_tree) = self.merged_tree(base, arriving) else {
            return Ok(None);
        };
        let tree = self.without_foreign(base, merged_tree, arriving, own)?;
        match copies {
            Some(copies) if self.project.repo.tree_of(*copies)? == tree => Ok(None),
            _ => Ok(Some(tree)),
        }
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
                Fate::Landing { .. } => repo.copy_commit(pick.id, tree, tip)?,
                Fate::Trial => repo.scratch_commit(tree, &[tip])?,
            };
        }
        Ok(tip)
    }

    /// `flags` are those with which `land` makes this same commit.
    fn commit(&self, tree: Sha, parents: &[Sha], message: &str, flags: &[Flag]) -> Result<Sha> {
        let repo = &self.project.repo;
        match self.fate {
            // The gates read the message too.
            Fate::Trial => repo.scratch_commit_saying(tree, parents, message),
            Fate::Landing { commit_msg: None } => repo.user_commit(tree, parents, message),
            Fate::Landing {
                commit_msg: Some(hook),
            } => {
                let message = message::approved(self.project, hook, self.task.id, message, flags)?;
                repo.user_commit(tree, parents, &message)
            }
        }
    }

    /// Takes out of `merged_tree` the work of other people's commits, which the task has merged or
    /// was rebased onto.
    fn without_foreign(
        &self,
        base: Sha,
        merged_tree: Sha,
        arriving: &[Commit],
        own: &[&Commit],
    ) -> Result<Sha, Failure> {
        let repo = &self.project.repo;
        let own: HashSet<Sha> = own.iter().map(|commit| commit.id).collect();
        let is_foreign = |commit: &&Commit| !commit.is_merge() && !own.contains(&commit.id);
        let foreign: Vec<&Commit> = arriving.iter().filter(is_foreign).collect();
        if foreign.is_empty() {
            return Ok(merged_tree);
        }

        let apart = not_descended_from(arriving, &own);
        if apart.iter().copied().filter(is_foreign).count() == foreign.len() {
            // A stand-in for the base claims to have merged them already, so a merge into it brings
            // only the rest. Unlike copies, that keeps how the soldier resolved conflicts.
            let mut parents = vec![base];
            parents.extend(tips_of(&apart));
            let stand_in = repo.scratch_commit(repo.tree_of(self.onto)?, &parents)?;
            if let Merge::Clean(tree) = repo.merge(stand_in, self.head)? {
                if tree != merged_tree {
                    self.project.progress.note(&format!(
                        "{} has taken in {} of other people's, which {} will not get from it",
                        self.task.id.short(),
                        count(foreign.len(), "commit"),
                        self.target
                    ));
                }
                return Ok(tree);
            }
        }
        let merge = Step::With(self.task.id, Action::Land, Flag::Merge);
        Err(Code::Refused
            .because(format!(
                "its work cannot be parted from other people's commits that {} does not have",
                self.target
            ))
            .evidence(foreign)
            .hint(Hint::new(
                "pull or land them first, or take them in as they are",
                merge,
            ))
            .into())
    }

    fn merged_tree(&self, base: Sha, arriving: &[Commit]) -> Result<Sha, Failure> {
        self.refuse_dropped(base, arriving)?;
        self.without_conflict(self.project.repo.merge(base, self.head)?)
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
    fn refuse_dropped(&self, base: Sha, arriving: &[Commit]) -> Result<()> {
        let repo = &self.project.repo;
        let task = self.task;
        if !arriving
            .iter()
            .any(|commit| ownership::is_foreign(task, commit))
        {
            return Ok(());
        }
        let mut wanted = vec![base];
        // What other people added to its pull request is meant to come along.
        wanted.extend(task.pr.as_ref().map(|pr| pr.head));
        let mut former_bases = task.known_bases();
        former_bases.extend(repo.former_tips(self.target)?);
        for former in among(arriving, &former_bases) {
            let dropped = ownership::foreign_commits(repo, task, former.id, &wanted)?;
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

/// Those of `commits` that have none of `ancestors` in their history. Parents must come first.
fn not_descended_from<'a>(commits: &'a [Commit], ancestors: &HashSet<Sha>) -> Vec<&'a Commit> {
    let mut descended = ancestors.clone();
    for commit in commits {
        if commit.parents.iter().any(|id| descended.contains(id)) {
            descended.insert(commit.id);
        }
    }
    let is_apart = |commit: &&Commit| !descended.contains(&commit.id);
    commits.iter().filter(is_apart).collect()
}

/// Those of `commits` that are the parent of no other.
fn tips_of(commits: &[&Commit]) -> Vec<Sha> {
    let parents: HashSet<&Sha> = commits.iter().flat_map(|it| &it.parents).collect();
    let ids = commits.iter().map(|commit| commit.id);
    ids.filter(|id| !parents.contains(id)).collect()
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
