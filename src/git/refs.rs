//! Reading and moving refs.
//!
//! They are written through git alone: gix leaves `packed-refs.lock` behind when it is killed.

use std::collections::HashMap;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{RefStorage, Repo, Target};
use crate::task::{Branch, Sha};

pub enum RefUpdate {
    /// Applies only if the ref is still at `old`, or with none, if it does not exist.
    Set {
        name: String,
        new: Sha,
        old: Option<Sha>,
    },
    /// Applies only if the ref is still at `old`.
    Delete { name: String, old: Sha },
    /// Applies whatever is there now.
    Put { name: String, new: Sha },
}

impl RefUpdate {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Set { name, .. } | Self::Delete { name, .. } | Self::Put { name, .. } => name,
        }
    }

    /// As `git update-ref --stdin` takes it.
    pub(super) fn line(&self) -> String {
        match self {
            Self::Set { name, new, old } => match old {
                Some(old) => format!("update {name} {new} {old}\n"),
                None => format!("create {name} {new}\n"),
            },
            Self::Delete { name, old } => format!("delete {name} {old}\n"),
            Self::Put { name, new } => format!("update {name} {new}\n"),
        }
    }
}

/// What git has answered about a reftable. Each answer costs a process, and a base is asked for
/// once for each task.
#[derive(Default)]
pub(super) struct KnownRefs {
    /// The content of `tables.list`, to which every change of a ref gives a new one.
    tables: Vec<u8>,
    values: HashMap<String, Option<Sha>>,
}

impl Repo {
    /// The values of refs given by their full names, through any symbolic ref. Where that takes a
    /// git process, one serves for all.
    pub fn refs<const N: usize>(&self, names: [&str; N]) -> Result<[Option<Sha>; N]> {
        let mut values = [None; N];
        match self.ref_storage {
            RefStorage::Files => {
                for (value, name) in values.iter_mut().zip(names) {
                    *value = self.find_with_gix(name)?;
                }
            }
            RefStorage::Reftable => values = self.find_in_reftable(names)?,
        }
        Ok(values)
    }

    fn find_in_reftable<const N: usize>(&self, names: [&str; N]) -> Result<[Option<Sha>; N]> {
        // This is read before git is asked, so no answer is older than the list it is kept with.
        let tables = std::fs::read(self.common.join("reftable/tables.list")).unwrap_or_default();
        let mut known = self.known_refs.take();
        if tables.is_empty() || tables != known.tables {
            known.values.clear();
            known.tables = tables;
        }
        if !names.iter().all(|name| known.values.contains_key(*name)) {
            let listed = self.list_with_git(&names)?;
            for name in names {
                let found = listed.iter().find(|(listed, _)| listed == name);
                known
                    .values
                    .insert(name.to_owned(), found.map(|(_, id)| *id));
            }
        }
        let values = names.map(|name| known.values.get(name).copied().flatten());
        self.known_refs.replace(known);
        Ok(values)
    }

    fn find_with_gix(&self, name: &str) -> Result<Option<Sha>> {
        let Some(mut found) = self.gix.try_find_reference(name)? else {
            return Ok(None);
        };
        // gix also tries the name as a short one, under `refs/tags/` and the like.
        if found.name().as_bstr() != name {
            return Ok(None);
        }
        // A symbolic ref to nothing has no value.
        Ok(found.follow_to_object().ok().map(|id| Sha(id.detach())))
    }

    /// The value of one ref, given by its full name.
    pub fn find_ref(&self, name: &str) -> Result<Option<Sha>> {
        let [value] = self.refs([name])?;
        Ok(value)
    }

    pub fn tip(&self, branch: &Branch) -> Result<Option<Sha>> {
        self.find_ref(&branch.full())
    }

    /// Where each remote was last seen to have a branch.
    pub fn remote_tips(&self, branch: &Branch) -> Result<Vec<Sha>> {
        let mut tips = Vec::new();
        for remote in self.remote_names() {
            tips.extend(self.find_ref(&format!("refs/remotes/{remote}/{branch}"))?);
        }
        Ok(tips)
    }

    /// The full name and the value of each ref under a prefix that ends in a slash.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, Sha)>> {
        if self.ref_storage == RefStorage::Reftable {
            return self.list_with_git(&[prefix]);
        }
        let mut refs = Vec::new();
        // Like git, this passes over a ref that is damaged.
        for found in self.gix.references()?.prefixed(prefix)?.flatten() {
            if let Some(id) = found.try_id() {
                refs.push((found.name().as_bstr().to_string(), Sha(id.detach())));
            }
        }
        Ok(refs)
    }

    /// The user's branches, tags, remote branches and notes.
    pub fn users_refs(&self) -> Result<Vec<(String, Target)>> {
        let listing = self
            .git([
                "for-each-ref",
                "--format=%(objectname) %(refname) %(symref)",
            ])
            .args(["refs/heads", "refs/tags", "refs/remotes", "refs/notes"])
            .bytes()?;
        let mut refs = Vec::new();
        for line in listing.lines().filter_map(|line| line.to_str().ok()) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                [id, name, ""] => refs.push((name.to_owned(), Target::Object(id.parse()?))),
                // The ledger has such a name among the notes, and is not one of these.
                [_, _, other] if other.starts_with("refs/vexillum") => {}
                [_, name, other] => refs.push((name.to_owned(), Target::Ref(other.to_owned()))),
                _ => {}
            }
        }
        Ok(refs)
    }

    fn list_with_git(&self, patterns: &[&str]) -> Result<Vec<(String, Sha)>> {
        let listing = self
            .git(["for-each-ref", "--format=%(objectname) %(refname)"])
            .args(patterns)
            .text()?;
        let mut refs = Vec::new();
        for (id, name) in listing.lines().filter_map(|line| line.split_once(' ')) {
            refs.push((name.to_owned(), id.parse()?));
        }
        Ok(refs)
    }

    /// Writes what is staged, then applies every update or none.
    pub fn update_refs(&self, updates: &[RefUpdate]) -> Result<()> {
        let lines: String = updates.iter().map(RefUpdate::line).collect();
        let update = self.git(["update-ref", "--stdin"]).without_hooks();
        // Git starts up while the objects are being written.
        let mut running = update.converse()?;
        self.flush_and_link(|| {
            // With `start` and `commit`, a list cut short by a kill applies nothing.
            running.send(format!("start\n{lines}commit\n").as_bytes());
            let output = running.finish()?;
            if !output.status.success() {
                return Err(update.failure(&output.stderr));
            }
            Ok(())
        })
    }

    /// The commit that a user's revision names, where the command ran.
    pub fn resolve(&self, revision: &str) -> Result<Option<Sha>> {
        let folder = self.here.path.as_deref().unwrap_or(self.root());
        let answer = self
            .git_in(folder, ["rev-parse", "--quiet", "--verify"])
            .args(["--end-of-options", &format!("{revision}^{{commit}}")])
            .answer()?;
        Ok(answer.and_then(|id| id.parse().ok()))
    }
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    #[test]
    fn refs_are_found_by_their_exact_names_with_either_storage() {
        let reftable = Scratch::try_init("--ref-format=reftable");
        for scratch in std::iter::once(Scratch::new()).chain(reftable) {
            scratch.sh("git branch topic/one; git tag refs/heads/lookalike
                git symbolic-ref refs/alias refs/heads/main
                git symbolic-ref refs/dangling refs/heads/absent");
            let repo = scratch.repo();
            let head = scratch.sha("HEAD");
            let found = repo.refs([
                "refs/alias",
                "refs/dangling",
                "refs/heads/topic",
                "refs/heads/lookalike",
            ]);
            assert_eq!(found.unwrap(), [Some(head), None, None, None]);
            assert_eq!(
                repo.refs_under("refs/heads/topic/").unwrap(),
                [("refs/heads/topic/one".to_owned(), head)]
            );

            let moved = scratch.commit("file", "text");
            assert_eq!(repo.find_ref("refs/alias").unwrap(), Some(moved));
        }
    }

    #[test]
    fn one_stale_expectation_stops_every_update() {
        let scratch = Scratch::new();
        let first = scratch.sha("HEAD");
        let second = scratch.commit("file", "text");
        scratch.sh("git branch old");
        let repo = scratch.repo();
        let create_and_delete = |expected| {
            let create = RefUpdate::Set {
                name: "refs/heads/new".into(),
                new: first,
                old: None,
            };
            let delete = RefUpdate::Delete {
                name: "refs/heads/old".into(),
                old: expected,
            };
            repo.update_refs(&[create, delete])
        };
        let branches = || scratch.sh("git branch --format='%(refname:short)'");
        assert!(create_and_delete(first).is_err());
        assert_eq!(branches(), "main\nold");
        create_and_delete(second).unwrap();
        assert_eq!(branches(), "main\nnew");
    }

    #[test]
    fn a_revision_resolves_to_a_commit_and_is_never_an_option() {
        let scratch = Scratch::new();
        scratch.sh("git tag -m annotated v1");
        let repo = scratch.repo();
        assert_eq!(repo.resolve("v1").unwrap(), Some(scratch.sha("HEAD")));
        assert_eq!(repo.resolve("absent").unwrap(), None);
        assert_eq!(repo.resolve("--all").unwrap(), None);
    }
}
