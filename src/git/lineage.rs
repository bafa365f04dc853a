//! Remembers how a branch is being built up, step by step, from one commit.
//!
//! The merge queue asks of each task how it relates to the stack below it. Each answer would take a
//! walk down that whole stack, so the cost would grow with the square of the tasks. But a tip of the
//! stack is only the origin and some known commits, so the question can be put to the origin.

use std::collections::HashMap;

use anyhow::Result;

use super::Repo;
use crate::task::Sha;

/// All that it holds is a fact about commits, so it is never out of date.
pub(super) struct Lineage {
    origin: Sha,
    /// The tip after each step. The steps are numbered by their places here.
    tips: Vec<Sha>,
    /// Each commit that the last tip has and the origin lacks, with the step that brought it.
    steps: HashMap<Sha, usize>,
}

/// A tip of the lineage.
#[derive(Clone, Copy)]
pub(super) struct PlaceInStack {
    pub origin: Sha,
    step: usize,
}

impl Repo {
    /// Notes that `to` descends from `from`. That only makes later questions about `to` cheaper.
    pub fn note_descent(&self, from: Sha, to: Sha) -> Result<()> {
        let arrived = self.range(to, &[from])?;
        let known = self.lineage.take();
        let mut lineage = match known {
            Some(lineage) if lineage.tips.last() == Some(&from) => lineage,
            _ => Lineage {
                origin: from,
                tips: Vec::new(),
                steps: HashMap::new(),
            },
        };
        for commit in arrived {
            lineage.steps.insert(commit.id, lineage.tips.len());
        }
        lineage.tips.push(to);
        self.lineage.replace(Some(lineage));
        Ok(())
    }

    pub(super) fn as_stacked(&self, tip: Sha) -> Option<PlaceInStack> {
        let lineage = self.lineage.borrow();
        let lineage = lineage.as_ref()?;
        let step = *lineage.steps.get(&tip)?;
        (lineage.tips[step] == tip).then_some(PlaceInStack {
            origin: lineage.origin,
            step,
        })
    }

    /// Whether `commit` is among those that `tip` has and its origin lacks.
    pub(super) fn is_stacked_in(&self, tip: PlaceInStack, commit: Sha) -> bool {
        let lineage = self.lineage.borrow();
        let step = lineage.as_ref().and_then(|it| it.steps.get(&commit));
        step.is_some_and(|step| *step <= tip.step)
    }

    /// The origin of `tip`, if `other` shares no more history with `tip` than with that.
    pub(super) fn origin_in_place_of(&self, tip: Sha, other: Sha) -> Result<Option<Sha>> {
        let Some(stacked) = self.as_stacked(tip) else {
            return Ok(None);
        };
        // A way from `other` to a stacked commit leads through commits that `tip` lacks.
        let beyond = self.range(other, &[tip])?;
        let mut reached = beyond.iter().flat_map(|it| &it.parents).chain([&other]);
        if reached.any(|commit| self.is_stacked_in(stacked, *commit)) {
            return Ok(None);
        }
        Ok(Some(stacked.origin))
    }
}

#[cfg(test)]
mod tests {
    use super::super::scratch::Scratch;

    #[test]
    fn every_answer_is_the_same_as_without_it() {
        let scratch = Scratch::new();
        // `c` has merged `a`, and `late` starts in the middle of the stack.
        scratch.sh(
            "save() { echo $1 >$1; git add $1; git commit -qm $1; git tag $1; }
            on() { git checkout -q --detach $1; }
            merge() { git merge -q --no-ff --no-edit $1; git tag $2; }
            save old; save origin
            on old; save a; on origin; save b; on old; save c0; merge a c; on old; save apart
            on origin; merge a s1; merge b s2; merge c s3; on s1; save late",
        );
        let names = "old origin a b c0 c apart s1 s2 s3 late".split(' ');
        let commits: Vec<_> = names.map(|name| scratch.sha(name)).collect();
        let plain = scratch.repo();
        let informed = scratch.repo();
        for (from, to) in [("origin", "s1"), ("s1", "s2"), ("s2", "s3")] {
            let (from, to) = (scratch.sha(from), scratch.sha(to));
            informed.note_descent(from, to).unwrap();
        }
        let (top, apart) = (scratch.sha("s3"), scratch.sha("apart"));
        assert!(informed.origin_in_place_of(top, apart).unwrap().is_some());

        for &one in &commits {
            for &two in &commits {
                let [expected, found] = [&plain, &informed].map(|repo| {
                    let range = repo.range(one, &[two]).unwrap();
                    let range: Vec<_> = range.iter().map(|commit| commit.id).collect();
                    let merge = repo.merge(one, two).unwrap();
                    (range, repo.contains(one, two).unwrap(), merge)
                });
                assert_eq!(found, expected, "{one} {two}");
            }
        }
    }
}
