//! Commits and their ancestry.

use std::collections::HashMap;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8};
use gix::objs::{CommitRef, Kind};

use super::{Repo, User, lineage::PlaceInStack};
use crate::task::Sha;

#[derive(Clone)]
pub struct Commit {
    pub id: Sha,
    pub tree: Sha,
    pub parents: Vec<Sha>,
    pub message: String,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    pub fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }
}

impl std::fmt::Display for Commit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.id.short(), self.subject())
    }
}

impl Repo {
    pub fn commit(&self, id: Sha) -> Result<Commit> {
        let data = self.read(id, Kind::Commit)?;
        let commit = CommitRef::from_bytes(&data, self.hash_kind())?;
        Ok(Commit {
            id,
            tree: Sha(commit.tree()),
            parents: commit.parents().map(Sha).collect(),
            message: decoded(&commit, commit.message),
        })
    }

    pub fn author_of(&self, id: Sha) -> Result<User> {
        let data = self.read(id, Kind::Commit)?;
        let commit = CommitRef::from_bytes(&data, self.hash_kind())?;
        let author = commit.author()?;
        Ok(User {
            name: decoded(&commit, author.name),
            email: decoded(&commit, author.email),
        })
    }

    /// When it was committed, in seconds since the epoch.
    pub fn commit_time(&self, id: Sha) -> Result<i64> {
        let data = self.read(id, Kind::Commit)?;
        let commit = CommitRef::from_bytes(&data, self.hash_kind())?;
        Ok(commit.committer()?.seconds())
    }

    pub fn is_commit(&self, id: Sha) -> bool {
        let header = self.gix.find_header(id.0);
        header.is_ok_and(|header| header.kind() == gix::object::Kind::Commit)
    }

    pub fn tree_of(&self, commit: Sha) -> Result<Sha> {
        Ok(self.commit(commit)?.tree)
    }

    /// Whether `ancestor` is in the history of `tip`. False when either is not in this clone.
    pub fn contains(&self, tip: Sha, ancestor: Sha) -> Result<bool> {
        if tip == ancestor {
            return Ok(true);
        }
        if !self.has(tip) || !self.has(ancestor) {
            return Ok(false);
        }
        if let Some(stacked) = self.as_stacked(tip) {
            return Ok(
                self.is_stacked_in(stacked, ancestor) || self.contains(stacked.origin, ancestor)?
            );
        }
        if self.origin_in_place_of(ancestor, tip)?.is_some() {
            return Ok(false);
        }
        Ok(self.gix.is_ancestor(ancestor.0, tip.0)?)
    }

    pub fn merge_base(&self, one: Sha, two: Sha) -> Result<Option<Sha>> {
        let one = self.origin_in_place_of(one, two)?.unwrap_or(one);
        let base = self.gix.merge_base(one.0, two.0)?;
        Ok(base.map(|id| Sha(id.detach())))
    }

    /// The commits that `tip` reaches and none of `hidden` does, parents before their children.
    pub fn range(&self, tip: Sha, hidden: &[Sha]) -> Result<Vec<Commit>> {
        if let [only] = hidden
            && let Some(stacked) = self.as_stacked(*only)
        {
            return self.range_beyond(tip, stacked);
        }
        let hidden = hidden.iter().filter(|id| self.has(**id)).map(|id| id.0);
        let mut commits = HashMap::new();
        for info in self.gix.rev_walk([tip.0]).with_hidden(hidden).all()? {
            let id = Sha(info?.id);
            commits.insert(id, self.commit(id)?);
        }
        Ok(parents_first(&[tip], commits))
    }

    /// Like `range`. A commit that stands right on the stack is taken by hand, since a walk from it
    /// would go down through all of that.
    fn range_beyond(&self, tip: Sha, stacked: PlaceInStack) -> Result<Vec<Commit>> {
        let mut commits = HashMap::new();
        let mut pending = vec![tip];
        while let Some(id) = pending.pop() {
            if self.is_stacked_in(stacked, id) || commits.contains_key(&id) {
                continue;
            }
            let commit = self.commit(id)?;
            let is_in_stack = |parent: &Sha| self.is_stacked_in(stacked, *parent);
            if commit.parents.iter().any(is_in_stack) {
                pending.extend(&commit.parents);
                commits.insert(id, commit);
                continue;
            }
            for commit in self.range(id, &[stacked.origin])? {
                if !self.is_stacked_in(stacked, commit.id) {
                    commits.insert(commit.id, commit);
                }
            }
        }
        Ok(parents_first(&[tip], commits))
    }
}

/// A part of `commit` as text. A commit names its encoding only where that is not UTF-8.
fn decoded(commit: &CommitRef, part: &[u8]) -> String {
    let encoding = commit.encoding.and_then(|name| Encoding::for_label(name));
    let (text, _is_malformed) = encoding.unwrap_or(UTF_8).decode_without_bom_handling(part);
    text.into_owned()
}

/// Whether first parents alone lead from `tip` to `wanted`, by way of the commits `between`.
pub fn is_on_first_parent_line<'a>(
    between: impl IntoIterator<Item = &'a Commit>,
    tip: Sha,
    wanted: Sha,
) -> bool {
    let first_parents: HashMap<Sha, Sha> = between
        .into_iter()
        .filter_map(|commit| Some((commit.id, *commit.parents.first()?)))
        .collect();
    std::iter::successors(Some(tip), |id| first_parents.get(id).copied()).any(|id| id == wanted)
}

/// Orders by ancestry alone, since dates can lie. The commits of a first parent come before those
/// of a second.
///
/// It is a depth-first walk from `tips` that lists a commit once it has walked all its parents. It
/// keeps its own stack, because a history can be deeper than a thread's.
pub fn parents_first(tips: &[Sha], mut unvisited: HashMap<Sha, Commit>) -> Vec<Commit> {
    enum Step {
        Visit(Sha),
        List(Commit),
    }
    let mut ordered = Vec::new();
    let mut stack = Vec::from_iter(tips.iter().rev().copied().map(Step::Visit));
    while let Some(step) = stack.pop() {
        match step {
            Step::Visit(id) => {
                let Some(commit) = unvisited.remove(&id) else {
                    continue;
                };
                let parents = commit.parents.clone();
                stack.push(Step::List(commit));
                stack.extend(parents.into_iter().rev().map(Step::Visit));
            }
            Step::List(commit) => ordered.push(commit),
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    /// Makes and tags a commit for each `name:parents`, each dated before the last. Names are
    /// single letters.
    fn history(graph: &str) -> Scratch {
        let scratch = Scratch::new();
        let mut script = String::new();
        for (position, node) in graph.split(' ').enumerate() {
            let (name, parents) = node.split_once(':').unwrap();
            let parents: String = parents.chars().map(|it| format!(" -p {it}")).collect();
            let date = 1_900_000_000 - position;
            script += &format!(
                "git tag {name} $(GIT_COMMITTER_DATE='{date} +0000' \
                git commit-tree{parents} -m {name} HEAD^{{tree}})\n"
            );
        }
        scratch.sh(&script);
        scratch
    }

    fn range(scratch: &Scratch, tip: &str, hidden: &[Sha]) -> String {
        let commits = scratch.repo().range(scratch.sha(tip), hidden).unwrap();
        commits.iter().map(Commit::subject).collect()
    }

    #[test]
    fn a_range_lists_parents_first_whatever_the_dates_say() {
        for (graph, expected) in [
            ("a: b:a z:b", "abz"),
            ("a: b:a c:a z:cb", "acbz"),
            // The second parent is an ancestor of the first, and the other way round.
            ("a: b:a z:ba", "abz"),
            ("a: b:a z:ab", "abz"),
            // Two merges that cross.
            ("a: b:a c:a d:bc e:cb z:de", "abcdez"),
            // Three parents, of which one has a root of its own.
            ("a: b:a c: d:a z:bcd", "abcdz"),
        ] {
            assert_eq!(range(&history(graph), "z", &[]), expected, "{graph}");
        }
    }

    #[test]
    fn a_range_leaves_out_what_is_hidden_and_ignores_commits_that_are_not_here() {
        let scratch = history("a: b:a c:a d:c z:bd");
        let absent = scratch.repo().blob_id(b"absent").unwrap();
        assert_eq!(range(&scratch, "z", &[scratch.sha("c"), absent]), "bdz");
        assert_eq!(range(&scratch, "d", &[scratch.sha("z")]), "");
    }

    #[test]
    fn a_very_long_history_is_ordered_without_recursion() {
        let id = |number: usize| Sha::digest(&[&number.to_string()]);
        let commit = |number: usize| Commit {
            id: id(number),
            tree: id(0),
            parents: vec![id(number - 1)],
            message: String::new(),
        };
        let commits = (1..=30_000).map(|number| (id(number), commit(number)));
        let ordered = parents_first(&[id(30_000)], commits.collect());
        assert!(ordered.iter().map(|it| it.id).eq((1..=30_000).map(id)));
    }

    #[test]
    fn ancestry_agrees_with_git() {
        let scratch = history("a: b:a c:a d:bc e:");
        let repo = scratch.repo();
        let commits = ["a", "b", "c", "d", "e"].map(|name| scratch.sha(name));
        for one in commits {
            for two in commits {
                let gits = scratch.sh(&format!("git merge-base {one} {two} || true"));
                let base = gits.parse().ok();
                assert_eq!(repo.merge_base(one, two).unwrap(), base);
                assert_eq!(repo.contains(one, two).unwrap(), base == Some(two));
            }
        }
    }
}
