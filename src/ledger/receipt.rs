//! The notes on landed commits: which task made each, and what checked it.

use anyhow::Result;

use super::notes;
use crate::{
    git::Repo,
    task::{
        Notice, Sha, Task, TaskId,
        event::{CheckRun, Review, Waiver},
        line,
    },
    text::{count, headline, secret},
};

const LONGEST_FACT: usize = 1000;

#[derive(Clone)]
pub struct Receipt {
    task: TaskId,
    commits: Vec<Sha>,
    facts: Vec<String>,
}

/// What is known of the work that a receipt is for.
pub struct Grounds<'a> {
    /// What the base held after the landing.
    pub tree: Sha,
    /// They passed on that tree.
    pub checks: &'a [CheckRun],
    pub waivers: &'a [Waiver],
    /// What its examination had to say, beyond the task's own notices.
    pub notices: &'a [Notice],
    /// A review of the work that was given on this clone.
    pub review: Option<&'a Review>,
}

impl Receipt {
    pub fn new(task: &Task, commits: Vec<Sha>, grounds: &Grounds) -> Self {
        let Grounds {
            tree,
            checks,
            waivers,
            notices,
            review,
        } = *grounds;
        let mut facts = vec![format!("title: {}", task.order.title)];
        let soldier = &task.order.soldier;
        facts.push(match &soldier.model {
            Some(model) => format!("soldier: {} {model}", soldier.harness),
            None => format!("soldier: {}", soldier.harness),
        });
        match (task.sandbox, &task.why_unconfined) {
            (Some(level), Some(why)) => facts.push(format!("sandbox: {level}: {why}")),
            (Some(level), None) => facts.push(format!("sandbox: {level}")),
            (None, _) => {}
        }
        for check in checks {
            let code = check.exit_code.unwrap_or(-1);
            facts.push(format!(
                "check: {} exit {code} on tree {tree}: {}",
                check.name, check.command
            ));
        }
        if checks.is_empty() {
            facts.push(format!("unchecked: tree {tree}"));
        }
        for waiver in waivers {
            facts.push(format!("waived: {}: {}", waiver.gate, waiver.reason));
        }
        if let Some(review) = review.filter(|review| !review.blocks()) {
            facts.push(format!("reviewed: {}", review.head));
        }
        for notice in task.notices.iter().chain(notices) {
            facts.push(format!("notice: {notice}"));
        }
        if let Some(tests) = task.current_check().and_then(|checked| checked.tests) {
            facts.push(format!("tests: {tests}"));
        }
        Self {
            task: task.id,
            commits,
            facts,
        }
    }

    /// Each line names its commit, since `notes.rewriteRef` can copy a note to one that was never
    /// checked.
    fn lines_for(&self, commit: Sha) -> String {
        let start = format!("{:.12} task {}", commit.to_string(), self.task);
        let mut lines = String::new();
        for fact in &self.facts {
            let fact = headline(&secret::mask(fact).replace('\n', " "), LONGEST_FACT);
            lines.push_str(&format!("{start} {fact}\n"));
        }
        lines
    }
}

/// Stages a commit on `tip` that adds the receipts to whatever notes their commits have.
pub(super) fn append(repo: &Repo, tip: Option<Sha>, receipts: &[Receipt]) -> Result<Sha> {
    let mut root = notes::root(repo, tip)?;
    let mut subjects = Vec::new();
    for receipt in receipts {
        for &commit in &receipt.commits {
            let earlier = notes::content(repo, &notes::blobs(repo, &mut root, commit)?)?;
            let added = receipt.lines_for(commit);
            let note = repo.stage_blob(&line::union([earlier.as_slice(), added.as_bytes()]))?;
            notes::set(repo, &mut root, commit, Some(note))?;
        }
        let commits = count(receipt.commits.len(), "commit");
        subjects.push(format!("{} receipts: {commits}", receipt.task));
    }
    let tree = root.write(repo)?;
    repo.stage_commit(tree, tip.as_slice(), &subjects.join("; "), &repo.user())
}
