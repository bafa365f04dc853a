//! Brings into the repository all that a private git directory holds, and makes the camp an ordinary
//! linked worktree again.

use anyhow::Result;

use super::{IN_PASSING, Loan, branch::Brought, own_refs::OwnRefs, replace_files};
use crate::{
    camp::{Camp, Salvage},
    git::{
        OPERATION_FILES, OPERATION_REFS, PRIVATE_DIR, PrivateDir, Quarantine, Rejected,
        SPARSE_PATTERNS, Target, WORKTREE_CONFIG,
    },
    process,
    task::Sha,
};

/// The files of a stopped operation that name the commits which it needs.
const NAMING_COMMITS: [&str; 7] = [
    "MERGE_HEAD",
    "rebase-merge/onto",
    "rebase-merge/orig-head",
    "rebase-merge/autostash",
    "rebase-apply/onto",
    "rebase-apply/orig-head",
    "rebase-apply/autostash",
];

#[derive(Default)]
pub struct Returned {
    /// Its ref has the commits that nothing else holds. Its folder has the whole private git
    /// directory, if any of that was rejected.
    pub salvage: Salvage,
    /// The first reason for that.
    pub rejection: Option<String>,
    /// The soldier's tip of the task's branch, if the real branch could not be moved there.
    pub held_back: Option<Sha>,
}

impl Returned {
    /// A part that is rejected does not hold up the others. Any other error does.
    pub(super) fn attempt<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result.map_err(anyhow::Error::downcast::<Rejected>) {
            Ok(value) => Ok(Some(value)),
            Err(Ok(Rejected(why))) => {
                self.rejection.get_or_insert(why);
                Ok(None)
            }
            Err(Err(error)) => Err(error),
        }
    }
}

impl Camp {
    /// Call it only once nothing runs here any more. If it fails, nothing is lost, and it can be
    /// called again. A borrowed camp holds nobody's work, so its directory is only removed.
    pub fn take_back(&self) -> Result<Returned> {
        let private = self.private_dir();
        let mut returned = Returned::default();
        process::remove(&self.file(IN_PASSING))?;
        if self.is_lent() {
            // The soldier may have taken permissions away, and its work would then go unseen.
            process::open_all_to_owner(&private.path);
            if !self.is_borrowed() {
                returned = self.bring_everything(&private)?;
            }
            let mut destination = self.file(IN_PASSING);
            if returned.rejection.is_some() {
                let folder = self.new_salvage_folder()?;
                std::fs::create_dir_all(&folder)?;
                destination = folder.join("git");
                returned.salvage.folder = Some(folder);
            }
            std::fs::rename(&private.path, destination)?;
        }
        // In a copy of the repository, the folder is the original's, and is not sound.
        if self.is_sound()
            && self
                .worktree
                .pointer()
                .is_some_and(|it| it.ends_with(PRIVATE_DIR))
        {
            self.point_at(&self.worktree.git_dir)?;
        }
        process::remove(&self.file(IN_PASSING))?;
        process::remove(&self.loan_file())?;
        Ok(returned)
    }

    pub(super) fn quarantine<'a>(&'a self, private: &'a PrivateDir) -> Result<Quarantine<'a>> {
        Ok(Quarantine {
            repo: &self.repo,
            private,
            sandbox: self.read_only_sandbox(),
            known: Vec::from_iter(self.head()?),
        })
    }

    fn bring_everything(&self, private: &PrivateDir) -> Result<Returned> {
        self.clear_stale_locks()?;
        let loan = self.loan();
        let quarantine = self.quarantine(private)?;
        let mut returned = Returned::default();
        quarantine.take_large_files()?;
        if let Some(Brought::HeldBack(tip)) = returned.attempt(self.bring_branch(&quarantine))? {
            returned.held_back = Some(tip);
        }
        let own = self.keep_own_refs(&quarantine, &loan, &mut returned)?;
        let mut loose = self.loose_commits(&quarantine, &loan, &own, &mut returned)?;
        loose.extend(returned.held_back.filter(|tip| !loose.contains(tip)));
        returned.salvage = Salvage::of_commits(&self.repo, self.record().task, &loose)?;
        returned.attempt(self.bring_head(&quarantine, returned.held_back))?;
        returned.attempt(self.bring_operation(&quarantine))?;
        if returned
            .attempt(quarantine.take_index(&self.worktree))?
            .is_none()
            && self.is_sound()
        {
            // Whatever was staged is still in the camp's files.
            self.rebuild_index()?;
        }
        self.bring_sparseness(private)?;
        self.carry(private, &self.carried().path)?;
        Ok(returned)
    }

    /// Otherwise git in the camp would find files missing, and yet say that it is not sparse.
    fn bring_sparseness(&self, private: &PrivateDir) -> Result<()> {
        let patterns = private.bytes(SPARSE_PATTERNS);
        if patterns.is_empty() {
            return Ok(());
        }
        process::write_atomically(&self.file(SPARSE_PATTERNS), patterns, 0o666)?;
        self.repo
            .copy_sparse_settings(&private.bytes(WORKTREE_CONFIG), &self.worktree)
    }

    pub(super) fn take_commit(&self, quarantine: &Quarantine, id: Sha) -> Result<()> {
        quarantine.take_objects(&[id])?;
        match self.repo.commit(id) {
            Ok(_) => Ok(()),
            Err(_) => Err(Rejected(format!("{id} is not a commit")).into()),
        }
    }

    /// The commits that would be lost with the directory, because no ref that is kept holds them.
    fn loose_commits(
        &self,
        quarantine: &Quarantine,
        loan: &Loan,
        own: &OwnRefs,
        returned: &mut Returned,
    ) -> Result<Vec<Sha>> {
        let private = quarantine.private;
        let head = private.commit_at_head();
        let mut loose = own.nameless.clone();
        // The soldier may have added worktrees, and have committed there on no branch.
        let heads = private
            .files_in("worktrees")
            .into_iter()
            .filter(|it| it.ends_with("HEAD"));
        loose.extend(heads.flat_map(|file| private.ids(file)));
        let needed = [
            self.needed_by_carried(private),
            loose.clone(),
            Vec::from_iter(head),
        ];
        returned.attempt(quarantine.take_each(&needed.concat()))?;
        let head = head.filter(|head| self.repo.has(*head));
        let left_behind = self
            .repo
            .left_behind_in(&self.new_moves_of_head(private), head);
        // It fails if HEAD has been at a commit that was rejected. The whole directory is then kept.
        match left_behind {
            Ok(commits) => loose.extend(commits),
            Err(_) if returned.rejection.is_some() => {}
            Err(error) => return Err(error),
        }
        if !self.is_on_the_same_ref(private) {
            // The camp's own reflog is about to be emptied.
            loose.extend(self.repo.commits_left_behind(&self.worktree)?);
        }

        let mut holders: Vec<Sha> = own.kept.values().copied().chain(head).collect();
        // What the task's branch once held was rewritten on purpose.
        let mut rewritten = Vec::new();
        if let Some(branch) = self.record().branch {
            holders.extend(self.repo.tip(&branch)?);
            rewritten = private.reflog(&branch.full());
        }
        let mut found = Vec::new();
        for id in loose {
            let is_known = found.contains(&id)
                || rewritten.contains(&id)
                || loan.refs.values().any(|it| *it == id);
            // Some of these may be tags or blobs, for which git has no answer.
            let is_held = || {
                holders
                    .iter()
                    .any(|tip| self.repo.contains(*tip, id).unwrap_or(false))
            };
            if !is_known && self.repo.commit(id).is_ok() && !is_held() {
                found.push(id);
            }
        }
        Ok(found)
    }

    pub(super) fn is_on_the_same_ref(&self, private: &PrivateDir) -> bool {
        let own = self.repo.ref_of_head(&self.worktree);
        matches!((private.head(), own), (Some(Target::Ref(name)), Some(own)) if own == name)
    }

    /// The camp ends on the task's branch, or detached. Any other branch is only the soldier's.
    fn bring_head(&self, quarantine: &Quarantine, held_back: Option<Sha>) -> Result<()> {
        let private = quarantine.private;
        let on_ref = match private.head() {
            Some(Target::Ref(name)) => Some(name),
            _ => None,
        };
        let mut own_branch = None;
        if let Some(branch) = self.record().branch
            && Some(branch.full()) == on_ref
            && held_back.is_none()
            && !self.is_checked_out_elsewhere(&branch)?
        {
            own_branch = Some(branch);
        }
        let commit = private.commit_at_head();
        if self.is_on_the_same_ref(private) && (own_branch.is_some() || commit == self.head()?) {
            return Ok(());
        }
        match (&own_branch, commit) {
            (Some(branch), _) => self.repo.attach_head(&self.worktree, branch)?,
            (None, Some(commit)) => {
                self.take_commit(quarantine, commit)?;
                self.repo.detach_head(&self.worktree, commit)?;
            }
            // It is on a branch that has no commit yet.
            (None, None) => return Ok(()),
        }
        self.repo.clear_reflog(&self.worktree)?;
        self.update_record(|record| record.private_head = on_ref.filter(|_| own_branch.is_none()))
    }

    fn bring_operation(&self, quarantine: &Quarantine) -> Result<()> {
        let private = quarantine.private;
        let names = NAMING_COMMITS.iter().chain(&OPERATION_REFS);
        for id in names.flat_map(|name| private.ids(name)) {
            self.take_commit(quarantine, id)?;
        }
        replace_files(private, &self.worktree.git_dir, &OPERATION_FILES)?;
        let values = OPERATION_REFS.map(|name| private.ids(name).first().copied());
        self.repo.set_operation_refs(&self.worktree, values)
    }
}
