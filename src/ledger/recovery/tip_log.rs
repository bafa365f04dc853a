//! A file that lists the latest commits of a notes ref, a line for each:
//! `<commit> <tree> <parents, with commas> <subject>`.
//!
//! A reflog would go with a ref that is deleted, and would not say what a lost commit held.

use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;

use crate::{
    git::{Commit, Repo, parents_first},
    process::{self, OrTrace},
    task::Sha,
    text::headline,
};

/// Past this size, the older half is dropped.
const MOST_BYTES: u64 = 256 << 10;
const MOST_OF_ONE_WRITE: usize = 100;
const LONGEST_SUBJECT: usize = 300;

/// It is written only under the ledger's lock.
pub struct TipLog {
    file: PathBuf,
}

impl TipLog {
    pub fn at(file: PathBuf) -> Self {
        Self { file }
    }

    pub fn exists(&self) -> bool {
        self.file.exists()
    }

    /// Oldest first. A line that a crash has torn is skipped.
    pub fn read(&self) -> Result<Vec<Commit>> {
        let text = process::text_if_present(&self.file)?;
        Ok(text.lines().filter_map(parse).collect())
    }

    pub fn add(&self, commits: &[Commit]) -> Result<()> {
        process::append(&self.file, &lines(commits))?;
        if self.file.metadata()?.len() > MOST_BYTES {
            let all = self.read()?;
            self.start_over(&all[all.len() / 2..])?;
        }
        Ok(())
    }

    pub fn start_over(&self, commits: &[Commit]) -> Result<()> {
        process::write_atomically(&self.file, lines(commits), 0o666)
    }
}

/// `tip` and the latest staged commits that lead to it, parents first.
pub fn new_commits(repo: &Repo, tip: Sha) -> Vec<Commit> {
    let mut commits = HashMap::new();
    let mut pending = vec![tip];
    while commits.len() < MOST_OF_ONE_WRITE
        && let Some(id) = pending.pop()
    {
        if let Some(commit) = repo.commit(id).or_trace("read a new commit") {
            pending.extend(commit.parents.iter().filter(|id| repo.is_staged(**id)));
            commits.insert(id, commit);
        }
    }
    parents_first(&[tip], commits)
}

fn lines(commits: &[Commit]) -> String {
    let mut text = String::new();
    for commit in commits {
        let parents: Vec<String> = commit.parents.iter().map(Sha::to_string).collect();
        let parents = parents.join(",");
        let subject = headline(commit.subject(), LONGEST_SUBJECT);
        text += &format!("{} {} {parents} {subject}\n", commit.id, commit.tree);
    }
    text
}

fn parse(line: &str) -> Option<Commit> {
    let mut fields = line.splitn(4, ' ');
    let id = fields.next()?.parse().ok()?;
    let tree = fields.next()?.parse().ok()?;
    let mut parents = Vec::new();
    for parent in fields.next()?.split_terminator(',') {
        parents.push(parent.parse().ok()?);
    }
    Some(Commit {
        id,
        tree,
        parents,
        message: fields.next()?.to_owned(),
    })
}
