//! The branches, tags and stashes that a soldier has made in its private git directory.
//!
//! They are not the user's, so between turns they are kept among the task's salvage. Each turn gets
//! them back under their own names.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Loan, take_back::Returned};
use crate::{
    camp::{Camp, Salvage},
    git::{Quarantine, RefUpdate},
    process,
    task::Sha,
};

const STASH: &str = "refs/stash";

/// Below the task's salvage, `own/heads/x` keeps `refs/heads/x`, and `own/stash/0000` the oldest stash.
const OWN: &str = "own/";
const STASHES: &str = "stash/";

/// A file system may not take a longer name.
const LONGEST_NAME: usize = 200;

/// What `keep_own_refs` has found.
#[derive(Default)]
pub(super) struct OwnRefs {
    /// By their names below `OWN`.
    pub kept: BTreeMap<String, Sha>,
    /// The values of those that cannot have their names, such as a base that the soldier has moved.
    pub nameless: Vec<Sha>,
}

impl Camp {
    fn prefix_of_own_refs(&self) -> String {
        Salvage::prefix_of(self.record().task) + OWN
    }

    /// The full names of the refs that keep them.
    pub fn own_refs(&self) -> Result<Vec<String>> {
        let refs = self.repo.refs_under(&self.prefix_of_own_refs())?;
        Ok(refs.into_iter().map(|(name, _)| name).collect())
    }

    /// Returns them by their full names, and writes the list of stashes into `folder`.
    pub(super) fn restore_own_refs(&self, folder: &Path) -> Result<Vec<(String, Sha)>> {
        let mut refs = Vec::new();
        if self.is_borrowed() {
            return Ok(refs);
        }
        let prefix = self.prefix_of_own_refs();
        let mut newest_stash = None;
        for (name, id) in self.repo.refs_under(&prefix)? {
            let name = name.trim_start_matches(&prefix);
            if !name.starts_with(STASHES) {
                refs.push((format!("refs/{name}"), id));
            } else if let Ok(stash) = self.repo.commit(id) {
                let before = newest_stash.unwrap_or(Sha(self.repo.hash_kind().null()));
                newest_stash = Some(id);
                let now = self.repo.environment.now().as_second();
                let entry = format!("{before} {id} git vx <> {now} +0000\t{}\n", stash.subject());
                process::append(&folder.join("logs").join(STASH), &entry)?;
            }
        }
        refs.extend(newest_stash.map(|id| (STASH.to_owned(), id)));
        Ok(refs)
    }

    pub(super) fn keep_own_refs(
        &self,
        quarantine: &Quarantine,
        loan: &Loan,
        returned: &mut Returned,
    ) -> Result<OwnRefs> {
        let mut own = self.find_own_refs(quarantine, loan);
        let tips: Vec<Sha> = own.kept.values().chain(&own.nameless).copied().collect();
        returned.attempt(quarantine.take_each(&tips))?;
        own.kept.retain(|_, id| self.repo.has(*id));

        let prefix = self.prefix_of_own_refs();
        let mut to_write = own.kept.clone();
        let mut deletions = Vec::new();
        for (name, old) in self.repo.refs_under(&prefix)? {
            let short = name.trim_start_matches(&prefix);
            match own.kept.get(short) {
                Some(new) if *new == old => _ = to_write.remove(short),
                Some(_) => {}
                None => deletions.push(RefUpdate::Delete { name, old }),
            }
        }
        let as_update = |(name, new)| RefUpdate::Put {
            name: format!("{prefix}{name}"),
            new,
        };
        // In one step, git could not replace `a` by `a/b`.
        for updates in [deletions, to_write.into_iter().map(as_update).collect()] {
            if !updates.is_empty() {
                self.repo.update_refs(&updates)?;
            }
        }
        Ok(own)
    }

    fn find_own_refs(&self, quarantine: &Quarantine, loan: &Loan) -> OwnRefs {
        let private = quarantine.private;
        let branch = self.record().branch.map(|branch| branch.full());
        let mut own = OwnRefs::default();
        let mut stashes = private.reflog(STASH);
        for (name, id) in private.refs() {
            let text = name.to_str_lossy();
            // What was fetched can be fetched again.
            let is_no_work =
                text.starts_with("refs/remotes/") || loan.refs.get(&*text) == Some(&id);
            if is_no_work || branch.as_deref() == Some(&text) {
                continue;
            }
            if text == STASH {
                if stashes.last() != Some(&id) {
                    stashes.push(id);
                }
                continue;
            }
            match name
                .to_str()
                .ok()
                .and_then(|name| name.strip_prefix("refs/"))
            {
                Some(short) if !loan.refs.contains_key(&*text) && own.has_room_for(short) => {
                    own.kept.insert(short.to_owned(), id);
                }
                _ => own.nameless.push(id),
            }
        }
        for (number, id) in stashes.into_iter().enumerate() {
            own.kept.insert(format!("{STASHES}{number:04}"), id);
        }
        own
    }
}

impl OwnRefs {
    /// Whether git would store a ref of that name beside the others, which came in the order of their names.
    fn has_room_for(&self, name: &str) -> bool {
        let is_valid = gix::refs::FullName::try_from(format!("refs/{name}")).is_ok();
        let mut folders = Path::new(name).ancestors().filter_map(Path::to_str);
        is_valid
            && name.len() <= LONGEST_NAME
            && !name.starts_with(STASHES)
            && !folders.any(|folder| self.kept.contains_key(folder))
    }
}
