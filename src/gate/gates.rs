//! Runs every gate over commits, or over what is staged.

pub(super) mod change;
#[cfg(test)]
mod replay;

use std::collections::HashSet;

use anyhow::Result;
use gix::bstr::BString;

use self::change::{OwnChange, own_changes};
use super::{
    Finding, artifacts, content,
    finding::Problem,
    links::{self, Files},
};
use crate::{
    git::{Change, Entry, Repo},
    task::{Sha, event::Gate},
    text::{Globs, secret},
};

/// Stands for the path in a finding about a commit's message.
const MESSAGE_PATH: &str = "(commit message)";

pub struct Gates<'a> {
    repo: &'a Repo,
    scope: Option<Globs>,
    protected: Globs,
}

/// One state of one file.
#[derive(PartialEq, Eq, Hash)]
struct Version {
    path: BString,
    /// None if it is deleted.
    content: Option<Sha>,
}

impl Version {
    fn of(path: &BString, entry: Option<Entry>) -> Self {
        Self {
            path: path.clone(),
            content: entry.map(|entry| entry.id),
        }
    }
}

impl<'a> Gates<'a> {
    /// An empty `scope` allows every path.
    pub fn new(repo: &'a Repo, scope: &[String], protected: &[String]) -> Result<Self> {
        let scope = if scope.is_empty() {
            None
        } else {
            Some(Globs::new(scope)?)
        };
        Ok(Self {
            repo,
            scope,
            protected: Globs::any_case(protected)?,
        })
    }

    /// Examines every commit that `result` would bring to `base`, and then the net change.
    pub fn arriving(&self, base: Sha, result: Sha) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let mut examined = HashSet::new();
        for commit in self.repo.range(result, &[base])? {
            let first_parent = commit.parents.first().copied();
            let other_parents = commit.parents.get(1..).unwrap_or_default();
            let changes = self.repo.changes(first_parent, commit.id)?;
            let changes = own_changes(self.repo, changes, other_parents)?;
            for change in &changes {
                examined.insert(Version::of(&change.path, change.new));
            }
            findings.extend(self.examine(Some(commit.id), base, &changes)?);
            for problem in content::secrets_in(&commit.message) {
                findings.push(problem.found_in(Some(commit.id), MESSAGE_PATH));
            }
        }

        // A merge that puts a file back to one parent's version shows in no single commit.
        let mut net = self.repo.changes(Some(base), result)?;
        net.retain(|change| !examined.contains(&Version::of(&change.path, change.new)));
        let net = own_changes(self.repo, net, &[])?;
        findings.extend(self.examine(Some(result), base, &net)?);
        Ok(without_repeats(findings))
    }

    /// Examines a commit that is about to be made on `head`. `merging` holds its other parents.
    pub fn staged(&self, changes: Vec<Change>, head: Sha, merging: &[Sha]) -> Result<Vec<Finding>> {
        self.examine(None, head, &own_changes(self.repo, changes, merging)?)
    }

    fn examine(
        &self,
        commit: Option<Sha>,
        base: Sha,
        changes: &[OwnChange],
    ) -> Result<Vec<Finding>> {
        let files = Files::new(self.repo, commit.unwrap_or(base), changes);
        let mut findings = Vec::new();
        for change in changes {
            let path = change.path.to_string();
            let mut problems = self.problems_with_path(&path, change);
            problems.extend(self.problems_with_file(base, &path, change)?);
            // One finding says enough of a link that is also named like a cache.
            if !problems.iter().any(|it| it.gate == Gate::Artifacts) {
                problems.extend(links::problem(&files, base, change)?);
            }
            for problem in problems {
                findings.push(problem.found_in(commit, &path));
            }
        }
        Ok(findings)
    }

    /// These apply to any change at `path`, even a deletion.
    fn problems_with_path(&self, path: &str, change: &OwnChange) -> Vec<Problem> {
        let mut problems = Vec::new();
        if let Some(scope) = &self.scope
            && !scope.covers(path)
        {
            problems.push(Problem::new(Gate::Scope, "is outside the task's scope"));
        }
        // A link or a submodule decides all that seems to lie below it.
        let mut sides = change.before.iter().chain(&change.new);
        let stands_for_folder = sides.any(|entry| !entry.mode.is_blob());
        if self.protected.covers(path) || (stands_for_folder && self.protected.reaches_into(path)) {
            problems.push(Problem::new(Gate::Protected, "is protected"));
        }
        problems
    }

    fn problems_with_file(
        &self,
        base: Sha,
        path: &str,
        change: &OwnChange,
    ) -> Result<Vec<Problem>> {
        let mut problems = Vec::new();
        let Some(new) = change.new else {
            return Ok(problems);
        };
        if change.is_new_file() && !new.mode.is_commit() && secret::is_credential_file(path) {
            problems.push(Problem::new(Gate::Secrets, "is a file for credentials"));
        }
        if !change.is_moved && artifacts::became_too_large(self.repo, new, &change.before) {
            let words = format!("is over {} MiB", artifacts::LARGEST_FILE >> 20);
            problems.push(Problem::new(Gate::Artifacts, words));
        } else if change.is_new_file() && artifacts::is_output(self.repo, base, path, new)? {
            problems.push(Problem::new(Gate::Artifacts, "is a cache or build output"));
        }
        if !change.is_moved {
            problems.extend(content::added(self.repo, new, &change.before)?);
        }
        Ok(problems)
    }
}

/// Keeps the first finding of each gate at each place.
fn without_repeats(findings: Vec<Finding>) -> Vec<Finding> {
    let mut seen = HashSet::new();
    let mut firsts = Vec::new();
    for finding in findings {
        if seen.insert((finding.gate, finding.path.clone(), finding.line)) {
            firsts.push(finding);
        }
    }
    firsts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;

    /// Made of two halves, so that this file holds no secret itself.
    const KEY: &str = concat!("AKIA", "Q7W3E9R2T8Y4U6P5");

    /// A repository on the branch `work`, which starts from a `main` that has `files`.
    fn work_on(files: &[(&str, &str)]) -> Scratch {
        let scratch = Scratch::new();
        for (path, text) in files {
            scratch.commit(path, text);
        }
        scratch.sh("git switch -qc work");
        scratch
    }

    /// What the gates say to landing `work` on `main`, without the commits' ids.
    fn findings(scratch: &Scratch, scope: &[String], protected: &[String]) -> Vec<String> {
        let repo = scratch.repo();
        let gates = Gates::new(&repo, scope, protected).unwrap();
        let found = gates.arriving(scratch.sha("main"), scratch.sha("work"));
        let mut lines = Vec::new();
        for mut finding in found.unwrap() {
            finding.commit = None;
            lines.push(finding.to_string());
        }
        lines
    }

    #[test]
    fn a_path_is_reported_once_and_a_deletion_counts() {
        let scratch = work_on(&[("src/CI.yml", "")]);
        scratch.commit("src/a", "");
        scratch.commit("notes", "one");
        scratch.commit("notes", "two");
        scratch.sh("git rm -q src/CI.yml; git commit -qm drop");
        let mut found = findings(&scratch, &["src".into()], &["src/ci.yml".into()]);
        found.sort();
        assert_eq!(
            found,
            [
                "protected: src/CI.yml is protected",
                "scope: notes is outside the task's scope",
            ]
        );
    }

    #[test]
    fn a_secret_counts_in_a_message_and_in_a_file_that_a_later_commit_removes() {
        let scratch = work_on(&[]);
        scratch.commit("a", format!("one\n{KEY}\n"));
        scratch.sh(&format!("git rm -q a; git commit -qm drop -m {KEY}"));
        let mut found = findings(&scratch, &[], &[]);
        found.sort();
        assert_eq!(
            found,
            [
                "secrets: (commit message):3 holds a secret (AWS access key)",
                "secrets: a:2 holds a secret (AWS access key)",
            ]
        );
    }

    #[test]
    fn what_the_base_already_had_is_not_held_against_an_edit_or_a_move() {
        let old = format!("{KEY}\n<<<<<<< ours\n");
        let scratch = work_on(&[("edited", &old), ("moved", KEY), (".env", "A=1")]);
        scratch.commit("edited", format!("more\n{old}"));
        scratch.commit(".env", "A=2");
        scratch.sh("git mv moved there; git commit -qm move");
        assert_eq!(findings(&scratch, &[], &[]), [""; 0]);

        scratch.commit("sub/.env", "B=1");
        let found = findings(&scratch, &[], &[]);
        assert_eq!(found, ["secrets: sub/.env is a file for credentials"]);
    }

    #[test]
    fn a_merge_answers_only_for_what_it_changes_itself() {
        let protected = ["rules".to_owned()];
        for (strategy, expected) in [
            ("ort", vec![]),
            // This undoes the base's change, although no commit shows an edit.
            ("ours", vec!["protected: rules is protected"]),
        ] {
            let scratch = work_on(&[("rules", "old")]);
            scratch.commit("a", "");
            scratch.sh("git switch -q main; echo new >rules; git commit -qam new");
            scratch.sh(&format!(
                "git switch -q work; git merge -s {strategy} -m m main"
            ));
            assert_eq!(findings(&scratch, &[], &protected), expected, "{strategy}");
        }
    }

    #[test]
    fn output_is_refused_unless_the_base_tracks_that_folder() {
        let scratch = work_on(&[("web/node_modules/a.js", "a")]);
        scratch.commit("web/node_modules/b.js", "b");
        scratch.commit("node_modules/c.js", "c");
        assert_eq!(
            findings(&scratch, &[], &[]),
            ["artifacts: node_modules/c.js is a cache or build output"]
        );
    }

    /// The findings for a commit of whatever `script` makes.
    fn findings_after(scratch: &Scratch, script: &str) -> Vec<String> {
        scratch.sh(&format!("{script}\ngit add -A; git commit -qm work"));
        findings(scratch, &[], &[".github/workflows/**".into()])
    }

    #[test]
    fn a_link_or_a_submodule_is_refused_where_a_folder_would_be() {
        let submodule_at = |path| {
            format!("git clone -q . {path}; git config -f .gitmodules submodule.a.path {path}")
        };
        let output = "is a cache or build output";
        for (script, path, words) in [
            (
                "ln -s /opt/deps node_modules".into(),
                "node_modules",
                output,
            ),
            ("mkdir a; ln -s ../b a/.venv".into(), "a/.venv", output),
            (submodule_at("node_modules"), "node_modules", output),
            (submodule_at(".terraform/m"), ".terraform/m", output),
            (
                "git clone -q . nested".into(),
                "nested",
                "is a repository that .gitmodules does not name",
            ),
        ] {
            let found = findings_after(&work_on(&[]), &script);
            assert_eq!(found, [format!("artifacts: {path} {words}")], "{script}");
        }
        let found = findings_after(&work_on(&[]), "ln -s elsewhere .github");
        assert_eq!(found, ["protected: .github is protected"]);
    }

    #[test]
    fn a_link_is_refused_in_the_place_of_an_ignored_folder() {
        for (file, rules, path) in [
            (".gitignore", "data/\n", "a/data"),
            (".gitignore", "\u{feff}/a/dat?/ \r\n\r\n", "a/data"),
            ("a/.gitignore", "/data/\n", "a/data"),
            (".gitignore", "/a/data/*\n", "a/data"),
            (".gitignore", "**/data/**\n", "a/data"),
        ] {
            let scratch = work_on(&[(file, rules)]);
            let script = format!("mkdir -p a; ln -s /mnt/data {path}");
            let finding = format!("artifacts: {path} is a link in the place of an ignored folder");
            assert_eq!(findings_after(&scratch, &script), [finding], "{rules}");
        }
    }

    #[test]
    fn a_link_into_any_worktree_is_refused_however_it_is_spelled() {
        for script in [
            "ln -s $PWD/absent link",
            "ln -s $PWD link",
            "ln -s ../repo/README.md link",
            "ln -s $PWD/../camp/README.md link",
            "ln -s repo ../alias; ln -s $(dirname $PWD)/alias/absent link",
            "rm README.md; ln -s $PWD/.git/config README.md",
        ] {
            let scratch = work_on(&[]);
            scratch.sh("git worktree add -q --detach ../camp");
            let found = findings_after(&scratch, script).join("\n");
            assert!(
                found.ends_with("is a link into your checkout or a camp"),
                "{script}"
            );
        }
    }

    #[test]
    fn honest_links_and_submodules_pass() {
        for script in [
            "ln -s README.md link; mkdir a; ln -s ../README.md a/link; ln -s . self",
            "ln -s /dev/null link; ln -s ../sibling other",
            "mkdir bin; ln -s ../README.md bin/build",
            "ln -s /mnt/kept kept",
            "echo name >.venv; echo script >build",
            "git clone -q . lib; git config -f .gitmodules submodule.a.path lib",
        ] {
            let scratch = work_on(&[(".gitignore", "build/\nk*/\n!kept/\n*~\n")]);
            assert_eq!(findings_after(&scratch, script), [""; 0], "{script}");
        }
    }

    #[test]
    fn a_file_is_too_large_only_when_it_first_passes_the_limit() {
        let at_limit = " ".repeat(5 << 20);
        let over = format!("{at_limit} ");
        let scratch = work_on(&[("large", &over), ("grows", &at_limit)]);
        scratch.commit("large", format!("{over}more"));
        scratch.commit("new", &at_limit);
        scratch.commit("grows", format!("{at_limit}x"));
        let found = findings(&scratch, &[], &[]);
        assert_eq!(found, ["artifacts: grows is over 5 MiB"]);
    }
}
