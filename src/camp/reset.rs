//! Brings a soldier's camp to exactly one commit, and gives it back. Ignored files stay, so that
//! builds stay warm.

use std::path::PathBuf;

use anyhow::{Context, Result};
use gix::bstr::{BString, ByteSlice};

use super::{Camp, Contents, Likeness, Salvage, Stage, setup_output};
use crate::{
    git::{Change, OPERATION_FILES, OPERATION_REFS},
    process,
    task::{Branch, Sha, TaskId},
};

/// A folder with one of these files was made by a tool that can make it again.
const SIGNS_OF_A_CACHE: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "husky.sh"];

/// What was found in an idle camp, and where it has been saved.
pub(super) struct Leftovers {
    pub contents: Contents,
    pub salvage: Salvage,
}

#[derive(Clone, Copy)]
pub(super) enum ResetFor<'a> {
    /// With its branch, if it has one.
    NextTask(Option<&'a Branch>),
    /// The user's hooks have nothing to prepare, and one that fails must not keep a task from being
    /// struck.
    Pool,
}

#[derive(PartialEq)]
pub(super) enum Reset {
    Done,
    /// New ignore rules uncovered a nested repository, for which the camp is out of the pool.
    CampKept,
}

impl Camp {
    /// Checks out `commit` for a new task, and returns what it salvaged first. None if the camp had
    /// to be kept instead, and another is needed.
    ///
    /// The checkout is complete only once `after_checkout` has succeeded. That says which stage the camp
    /// has then reached.
    pub fn occupy(
        &self,
        task: TaskId,
        commit: Sha,
        branch: Option<&Branch>,
        likeness: &Likeness,
        after_checkout: impl FnOnce() -> Result<Stage>,
    ) -> Result<Option<Salvage>> {
        self.clear_stale_locks()?;
        self.forget_private_state()?;
        // Git may need the checkout's keys even to tell what has changed. The camp's own stay until
        // the salvage has encrypted with them what they decrypted.
        let has_added_keys = self.add_missing_keys(likeness)?;
        let Some(Leftovers {
            contents,
            mut salvage,
        }) = self.salvage_leftovers()?
        else {
            return Ok(None);
        };
        if let Some(folder) = self.clear_self_ignoring(&contents)? {
            salvage.folder = Some(folder);
        }
        self.configure(likeness)?;
        let has_replaced_keys = self.copy_keys(likeness)?;
        if (has_added_keys || has_replaced_keys) && !self.is_new() {
            self.rebuild_index()?;
        }
        if self.reset(&contents, commit, ResetFor::NextTask(branch))? == Reset::CampKept {
            return Ok(None);
        }
        let stage = after_checkout()?;
        self.update_record(|record| {
            record.stage = stage;
            record.task = Some(task);
            record.left_at = None;
        })?;
        Ok(Some(salvage))
    }

    /// Returns the camp to the pool. The caller has salvaged `contents`. The camp is left at its
    /// HEAD, or at `fallback` if HEAD names no commit.
    pub fn release(&self, contents: &Contents, fallback: Option<Sha>) -> Result<()> {
        self.guard()?;
        let head = self
            .head()?
            .or(fallback)
            .context("the camp is at no commit")?;
        // This comes first, so that after a kill the task's next turn checks its branch out again.
        self.update_record(|record| {
            record.stage = Stage::Idle;
            record.left_at = Some(head);
            record.conversation = None;
        })?;
        let is_rebasing = self.file("rebase-merge").exists() || self.file("rebase-apply").exists();
        if contents.is_dirty() || contents.has_setup_output() || is_rebasing {
            self.reset(contents, head, ResetFor::Pool)?;
        } else {
            self.repo.detach_head(&self.worktree, head)?;
            self.repo.clear_reflog(&self.worktree)?;
        }
        self.give_up()
    }

    /// Takes the camp out of the pool, as it stands.
    pub fn keep(&self, contents: &Contents) -> Result<()> {
        // As in `release`, no turn may take it for ready once it is off its branch.
        self.update_record(|record| record.stage = Stage::Idle)?;
        // Its branch must be free for another camp.
        if let Some(head) = self.head()? {
            self.repo.detach_head(&self.worktree, head)?;
        }
        let paths = BString::from(gix::bstr::join(", ", &contents.repositories));
        self.lock(&format!("git vx keeps this for the repository in {paths}"))
    }

    /// Salvages what was left in an idle camp. None if that cannot be done: the camp is then kept.
    pub(super) fn salvage_leftovers(&self) -> Result<Option<Leftovers>> {
        let contents = self.contents()?;
        if self.is_borrowed() {
            let salvage = Salvage::default();
            return Ok(Some(Leftovers { contents, salvage }));
        }
        if !contents.repositories.is_empty() {
            self.keep(&contents)?;
            return Ok(None);
        }
        let salvage = self.salvage(&contents, &self.unsaved_tips(&contents))?;
        Ok(Some(Leftovers { contents, salvage }))
    }

    /// Only the commit at which a camp was released is known to be saved. A camp that was given up
    /// without a release has none.
    fn unsaved_tips(&self, contents: &Contents) -> Vec<Sha> {
        let record = self.record();
        // Nobody has worked in a camp that no task has had yet.
        if record.task.is_none() {
            return Vec::new();
        }
        let mut tips = contents.tips.clone();
        tips.retain(|tip| Some(*tip) != record.left_at);
        tips
    }

    /// A folder that ignores itself would pass unseen from one task to the next. A cache only loses
    /// its `.gitignore`, so that the reset cleans it away. Anything else is moved out, to the
    /// folder that is returned.
    pub(super) fn clear_self_ignoring(&self, contents: &Contents) -> Result<Option<PathBuf>> {
        let mut worth_keeping = Vec::new();
        for rules in &contents.self_ignoring {
            let folder = rules.strip_suffix(b"/.gitignore").unwrap_or(b".");
            let is_cache = SIGNS_OF_A_CACHE
                .iter()
                .any(|sign| self.inside(folder).join(sign).exists());
            if is_cache {
                self.remove(rules.to_path()?)?;
            } else {
                let files = self
                    .git(["--literal-pathspecs", "ls-files", "-z", "--others", "--"])
                    .args([folder.to_os_str()?])
                    .fields()?;
                worth_keeping.extend(files);
            }
        }
        // One such folder may lie inside another.
        worth_keeping.sort();
        worth_keeping.dedup();
        self.move_out(&worth_keeping)
    }

    /// Destroys `contents`, and checks out `commit`.
    pub(super) fn reset(
        &self,
        contents: &Contents,
        commit: Sha,
        purpose: ResetFor,
    ) -> Result<Reset> {
        self.guard()?;
        self.forget_operations()?;
        self.open_tracked_folders(contents)?;
        self.unhide_entries(contents)?;
        let head = self.head()?.unwrap_or(commit);
        let changes = self.repo.changes(Some(head), commit)?;
        self.remove_dropped_submodules(contents, &changes)?;
        self.force_checkout(commit, purpose)?;

        let had_own_rules = contents.files().any(|path| is_ignore_file(path));
        if had_own_rules {
            self.move_out_what_own_rules_hid(contents)?;
        }
        let may_have_uncovered_files = changes.iter().any(|change| is_ignore_file(&change.path))
            || !contents.self_ignoring.is_empty()
            || contents.has_hidden_entries;
        let may_have_untracked =
            contents.is_dirty() || contents.has_setup_output() || !contents.repositories.is_empty();
        if may_have_uncovered_files || may_have_untracked {
            self.remove_untracked()?;
        }
        // Git's own cleaning spares a nested repository.
        for path in &contents.made_by_setup {
            if let Some(repository) = path.strip_suffix(b"/") {
                self.remove(repository.to_path()?)?;
            }
        }
        process::remove(&self.file(setup_output::FILE))?;
        if may_have_uncovered_files {
            let left = self.contents()?;
            if !left.repositories.is_empty() {
                self.keep(&left)?;
                return Ok(Reset::CampKept);
            }
        }
        Ok(Reset::Done)
    }

    /// A checkout would keep the marks that hide entries of the index.
    fn unhide_entries(&self, contents: &Contents) -> Result<()> {
        if !contents.has_hidden_entries {
            return Ok(());
        }
        if !self.repo.is_sparse(&self.worktree.git_dir)? {
            return process::remove(&self.file("index"));
        }
        // A sparse checkout sets its own marks afresh, and needs an index to see which files must go.
        if contents.hides_files_on_disk {
            self.rebuild_index()?;
        }
        Ok(())
    }

    pub(super) fn forget_operations(&self) -> Result<()> {
        for name in OPERATION_FILES
            .iter()
            .chain(&OPERATION_REFS)
            .chain(&["refs/bisect"])
        {
            process::remove(&self.file(name))?;
        }
        Ok(())
    }

    /// A checkout leaves the folder of a submodule that the new commit does not have.
    fn remove_dropped_submodules(&self, contents: &Contents, changes: &[Change]) -> Result<()> {
        for change in changes {
            if change.new.is_none() && contents.submodules.contains(&change.path) {
                self.remove(change.path.to_path()?)?;
            }
        }
        Ok(())
    }

    fn force_checkout(&self, commit: Sha, purpose: ResetFor) -> Result<()> {
        let checkout = self.git(["checkout", "--quiet", "--force", "--no-recurse-submodules"]);
        let checkout = match purpose {
            ResetFor::NextTask(Some(branch)) => {
                checkout.args(["--no-track", "-B", branch.as_str()])
            }
            ResetFor::NextTask(None) | ResetFor::Pool => checkout.arg("--detach"),
        };
        let checkout = checkout.arg(commit);
        match purpose {
            // Git would tell that hook that the worktree is an old one, so it is run afterwards.
            ResetFor::NextTask(_) if self.has_post_checkout() => self
                .with_filters(checkout.without_hooks())?
                .run_beside_new_worktrees()?,
            ResetFor::NextTask(_) => self.checking_out(checkout)?.run_beside_new_worktrees()?,
            ResetFor::Pool => checkout.without_hooks().run()?,
        }
        self.repo.clear_reflog(&self.worktree)
    }

    /// Ignore rules that were never committed hid files from the salvage. Once those rules and the
    /// salvaged files are gone, the hidden files are all that is untracked.
    fn move_out_what_own_rules_hid(&self, contents: &Contents) -> Result<()> {
        for path in &contents.untracked {
            self.remove(path.to_path()?)?;
        }
        let hidden = self
            .git(["ls-files", "-z", "--others"])
            .args(["--exclude-standard", "--directory"])
            .fields()?;
        self.move_out(&hidden)?;
        Ok(())
    }
}

pub(super) fn is_ignore_file(path: &[u8]) -> bool {
    path.ends_with(b".gitignore")
}

#[cfg(test)]
mod tests {
    use crate::camp::{Lease, Stage, fixture::Fixture};

    const STATUS: &str = "git status --porcelain --ignored";

    #[test]
    fn the_next_task_gets_the_new_commit_and_the_ignored_files() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.sh(&camp, "mkdir build; touch build/out new; rm README.md");
        camp.release(&camp.contents().unwrap(), None).unwrap();
        assert_eq!(camp.lease(), Lease::Free);
        assert_eq!(camp.record().stage, Stage::Idle);
        assert_eq!(fixture.sh(&camp, "git branch --show-current"), "");

        let newer = fixture.scratch.commit("newer", "");
        let salvage = fixture.occupy(&fixture.lease(2), 2).unwrap();
        assert!(salvage.directions().is_empty());
        assert_eq!(camp.head().unwrap(), Some(newer));
        assert_eq!(fixture.sh(&camp, "git branch --show-current"), "task-2");
        assert_eq!(fixture.sh(&camp, STATUS), "!! build/");
    }

    #[test]
    fn what_someone_did_in_an_idle_camp_is_salvaged_before_it_is_used_again() {
        for work in [
            "echo mine >notes",
            "echo mine >notes; git add notes; git commit -qm mine",
        ] {
            let fixture = Fixture::new();
            let camp = fixture.idle_camp();
            fixture.sh(&camp, work);
            let salvage = fixture.occupy(&fixture.lease(2), 2).unwrap();
            assert_eq!(fixture.salvaged(&salvage, "notes"), "mine", "{work}");
            assert!(!camp.path.join("notes").exists(), "{work}");
        }
    }

    #[test]
    fn a_detached_commit_in_a_camp_that_was_given_up_is_salvaged() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.sh(
            &camp,
            "git checkout -q --detach; echo mine >notes; git add notes; git commit -qm mine",
        );
        camp.give_up().unwrap();
        let salvage = fixture.occupy(&fixture.lease(2), 2).unwrap();
        assert_eq!(fixture.salvaged(&salvage, "notes"), "mine");
    }

    #[test]
    fn a_stopped_rebase_and_hidden_entries_do_not_reach_the_next_task() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.scratch.commit("README.md", "theirs");
        fixture.sh(
            &camp,
            "echo ours >README.md; git commit -qam ours; git rebase main || true
            git update-index --skip-worktree .gitignore; echo more >>.gitignore",
        );
        assert!(camp.file("rebase-merge").exists());

        camp.release(&camp.contents().unwrap(), None).unwrap();
        assert!(!camp.file("rebase-merge").exists());
        let marks = fixture.sh(&camp, "git ls-files -v");
        assert_eq!(marks, "H .gitignore\nH README.md");
        assert_eq!(fixture.sh(&camp, STATUS), "");
    }

    #[test]
    fn a_camp_with_a_nested_repository_is_kept_even_if_that_was_ignored_until_now() {
        for nested in ["nested", "build/nested"] {
            let fixture = Fixture::new();
            let camp = fixture.idle_camp();
            fixture.sh(&camp, &format!("git init -q {nested}"));
            fixture.scratch.commit(".gitignore", "");
            assert!(fixture.occupy(&fixture.lease(2), 2).is_none(), "{nested}");
            assert_eq!(camp.lease(), Lease::Kept);
            assert!(camp.path.join(nested).join(".git").exists());
            // This needs the task's branch to be free.
            assert_ne!(fixture.camp(2).path, camp.path);
        }
    }

    #[test]
    fn a_folder_that_ignores_itself_is_moved_out_unless_it_is_a_cache() {
        let fixture = Fixture::new();
        let camp = fixture.idle_camp();
        fixture.sh(
            &camp,
            "mkdir notes cache; echo '*' | tee notes/.gitignore cache/.gitignore
            touch notes/plan cache/CACHEDIR.TAG",
        );
        let salvage = fixture.occupy(&fixture.lease(2), 2).unwrap();
        let folder = salvage.folder.unwrap();
        assert!(folder.join("notes/plan").exists());
        assert!(!folder.join("cache").exists());
        assert_eq!(fixture.sh(&camp, STATUS), "");
    }

    #[test]
    fn files_that_an_uncommitted_rule_hid_are_moved_out() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.sh(&camp, "echo plan >>.gitignore; echo mine >plan");
        camp.release(&camp.contents().unwrap(), None).unwrap();
        assert_eq!(fixture.sh(&camp, STATUS), "");
        let moved = fixture.scratch.sh("cat .git/vexillum/salvage/*/*/plan");
        assert_eq!(moved, "mine");
    }

    #[test]
    fn a_submodule_that_the_new_commit_lacks_is_removed() {
        let fixture = Fixture::new();
        fixture.add_submodule();
        let camp = fixture.idle_camp();
        camp.check_out_submodules(&fixture.pool).unwrap();
        fixture.scratch.sh("git rm -q sub; git commit -qm drop");
        fixture.occupy(&fixture.lease(2), 2).unwrap();
        assert!(!camp.path.join("sub").exists());
    }
}
