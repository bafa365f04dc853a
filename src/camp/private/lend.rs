//! Makes a camp's private git directory, and points the camp at it.

use std::{os::unix::fs::symlink, path::Path};

use anyhow::Result;

use super::{FROM_SETUP, IN_PASSING, Loan, replace_files};
use crate::{
    camp::Camp,
    git::{
        ConfigFile, OPERATION_FILES, OPERATION_REFS, PrivateDir, SPARSE_PATTERNS, Target,
        WORKTREE_CONFIG,
    },
    process,
    task::{SandboxLevel, Sha},
};

/// What stays in the camp's own git directory, and is only linked: its submodules, the keys of
/// git-crypt, and the lease, from which a hook reads the task's id.
const LINKED: [&str; 3] = ["modules", "git-crypt", "locked"];

/// What every worktree reads from the shared git directory.
const COPIED: [&str; 3] = ["info/exclude", "info/attributes", "shallow"];

/// Names the folder of the hooks that the setup has installed. `hooks/camp` reads it.
const SETUPS_HOOKS: &str = "vexillum-hooks";

/// `git config` adds to the last section of a name, so this one also lets such a value outweigh the user's.
const AFTER_THE_USERS: &str =
    "[core]\n\tbare = false\n\tlogAllRefUpdates = true\n\tsplitIndex = false\n";

/// A file of configuration that exists only at `strict`.
const AT_STRICT: &str = "vexillum-strict";

/// The keys are hidden, so a commit that had to be signed would fail.
const UNSIGNED: &str = "[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n";

impl Camp {
    /// From now until `take_back`, git in the camp uses a private git directory.
    ///
    /// A borrowed camp keeps the one that it has, so that a check finds what the setup has fetched.
    /// Only its HEAD and index are put back.
    pub fn lend(&self) -> Result<()> {
        if self.is_borrowed() && self.is_lent() {
            return self.write_head_and_index(&self.private_dir().path, None);
        }
        self.take_back()?;
        self.guard()?;
        let folder = self.file(IN_PASSING);
        for name in ["objects/pack", "refs/heads", "refs/tags"] {
            std::fs::create_dir_all(folder.join(name))?;
        }
        // A link to nothing could not be written through.
        std::fs::create_dir_all(self.file("modules"))?;
        for name in LINKED {
            symlink(Path::new("..").join(name), folder.join(name))?;
        }
        let objects = format!("{}\n", self.repo.common.join("objects").display());
        process::append(&folder.join("objects/info/alternates"), &objects)?;
        for name in COPIED {
            copy_if_present(&self.repo.common.join(name), &folder.join(name))?;
        }
        copy_if_present(&self.file(SPARSE_PATTERNS), &folder.join(SPARSE_PATTERNS))?;
        self.carry(&self.carried(), &folder)?;
        self.write_configuration(&folder)?;
        let loan = self.write_refs(&folder)?;
        self.write_operation(&folder)?;
        let private = PrivateDir { path: folder };
        self.write_head_and_index(&private.path, self.head_of_last_turn(&private, &loan))?;

        self.write_loan(&loan)?;
        self.point_at(&self.private_dir().path)?;
        Ok(std::fs::rename(private.path, self.private_dir().path)?)
    }

    fn write_configuration(&self, folder: &Path) -> Result<()> {
        let of_worktree = folder.join(WORKTREE_CONFIG);
        if !of_worktree.exists() {
            let includes =
                format!("[include]\n\tpath = ../{WORKTREE_CONFIG}\n\tpath = {AT_STRICT}\n");
            std::fs::write(of_worktree, includes)?;
        }
        let confinement = self.record().confinement;
        if confinement.is_some_and(|it| it.level == SandboxLevel::Strict) {
            std::fs::write(folder.join(AT_STRICT), UNSIGNED)?;
        }

        let from_setup = self.file(FROM_SETUP);
        if !from_setup.exists() {
            std::fs::create_dir(folder.join("hooks"))?;
            return Ok(std::fs::write(
                folder.join("config"),
                self.first_configuration(),
            )?);
        }
        std::fs::copy(from_setup.join("config"), folder.join("config"))?;
        symlink(from_setup.join("hooks"), folder.join("hooks"))?;
        let hooks = match ConfigFile::read(&folder.join("config"))?.text("core.hooksPath") {
            Some(hooks) => hooks,
            None => from_setup.join("hooks").display().to_string(),
        };
        Ok(std::fs::write(folder.join(SETUPS_HOOKS), hooks + "\n")?)
    }

    /// Git takes a repository's format from this file alone, and not from one that it includes.
    fn first_configuration(&self) -> String {
        let format = match self.repo.hash_kind() {
            gix::hash::Kind::Sha1 => "0\n[extensions]\n".to_owned(),
            other => format!("1\n[extensions]\n\tobjectFormat = {other}\n"),
        };
        format!(
            "[core]\n\trepositoryFormatVersion = {format}\tworktreeConfig = true\n\
             [include]\n\tpath = ../../../config\n{AFTER_THE_USERS}"
        )
    }

    /// Keeps for the task's later jobs what a setup has configured and which hooks it has installed.
    /// Call it just before `take_back`.
    pub fn keep_what_setup_configured(&self) -> Result<()> {
        if !self.is_lent() {
            return Ok(());
        }
        let (private, kept) = (self.private_dir(), self.file(FROM_SETUP));
        let hooks = private.path.join("hooks");
        process::write_atomically(&kept.join("config"), private.bytes("config"), 0o666)?;
        if hooks.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            std::fs::rename(hooks, kept.join("hooks"))?;
        }
        Ok(())
    }

    pub fn forget_what_setup_configured(&self) -> Result<()> {
        process::remove(&self.file(FROM_SETUP))
    }

    fn write_refs(&self, folder: &Path) -> Result<Loan> {
        let mut loan = Loan {
            start: self.head()?,
            ..Loan::default()
        };
        let rivals: Vec<String> = self
            .record()
            .rivals
            .iter()
            .map(ToString::to_string)
            .collect();
        for (name, target) in self.repo.users_refs()? {
            if rivals.iter().any(|rival| name.contains(rival)) {
                continue;
            }
            match target {
                Target::Object(id) => _ = loan.refs.insert(name, id),
                Target::Ref(_) => process::append(&folder.join(name), &target.text())?,
            }
        }
        if let Some(branch) = self.record().branch {
            loan.branch_tips.extend(loan.refs.get(&branch.full()));
        }
        let mut all = loan.refs.clone();
        for (mut name, id) in self.restore_own_refs(folder)? {
            // The user may have taken its name since the last turn.
            while all.get(&name).is_some_and(|other| *other != id) {
                name += "-own";
            }
            all.insert(name, id);
        }
        let lines: String = all
            .iter()
            .map(|(name, id)| format!("{id} {name}\n"))
            .collect();
        std::fs::write(folder.join("packed-refs"), lines)?;
        Ok(loan)
    }

    fn write_operation(&self, folder: &Path) -> Result<()> {
        let own = PrivateDir {
            path: self.worktree.git_dir.clone(),
        };
        replace_files(&own, folder, &OPERATION_FILES)?;
        let values = self.repo.operation_refs(&self.worktree)?;
        for (name, value) in OPERATION_REFS.into_iter().zip(values) {
            if let Some(id) = value {
                std::fs::write(folder.join(name), Target::Object(id).text())?;
            }
        }
        Ok(())
    }

    /// The ref that the last turn left its HEAD on, if neither that nor the camp has moved since.
    fn head_of_last_turn(&self, private: &PrivateDir, loan: &Loan) -> Option<String> {
        self.record()
            .private_head
            .filter(|name| private.find_ref(name) == loan.start)
    }

    /// `instead_of_detached` is a ref that is at the camp's commit.
    fn write_head_and_index(
        &self,
        folder: &Path,
        instead_of_detached: Option<String>,
    ) -> Result<()> {
        let on_ref = self
            .repo
            .ref_of_head(&self.worktree)
            .map(|name| name.to_string());
        let head = match on_ref.or(instead_of_detached) {
            Some(name) => Target::Ref(name),
            None => Target::Object(self.head()?.unwrap_or(Sha(self.repo.hash_kind().null()))),
        };
        process::write_atomically(&folder.join("HEAD"), head.text(), 0o666)?;

        // A split index has a second file, with a name that begins like this.
        for file in process::entries(&self.worktree.git_dir) {
            let name = file.file_name().unwrap_or_default();
            if name == "index" || name.to_string_lossy().starts_with("sharedindex.") {
                copy_if_present(&file, &folder.join(name))?;
            }
        }
        Ok(())
    }
}

/// The copy has the original's time, which git needs in an index to notice an edit of the same second.
fn copy_if_present(original: &Path, copy: &Path) -> Result<()> {
    let Ok(found) = original.metadata() else {
        return Ok(());
    };
    process::write_atomically(copy, std::fs::read(original)?, 0o666)?;
    Ok(std::fs::File::open(copy)?.set_modified(found.modified()?)?)
}
