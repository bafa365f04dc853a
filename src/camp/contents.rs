//! Everything in a camp that a reset would destroy, including what `git status` does not show.

use std::{collections::HashSet, path::Path};

use anyhow::Result;
use gix::{
    bstr::{BString, ByteSlice},
    index::entry::Flags,
};
use tempfile::{NamedTempFile, TempPath};

use super::{Camp, sandbox::git_in_nested};
use crate::{
    git::{Repo, Worktree},
    process::{self, OrTrace},
    task::Sha,
};

/// Files in a worktree's git directory that name a commit which a stopped rebase or merge has put
/// aside.
const PUT_ASIDE: [&str; 4] = [
    "rebase-merge/autostash",
    "rebase-apply/autostash",
    "rebase-merge/orig-head",
    "MERGE_AUTOSTASH",
];

/// The marks that tell git not to look at a file.
const HIDING: Flags = Flags::SKIP_WORKTREE.union(Flags::ASSUME_VALID);

#[derive(Default)]
pub struct Contents {
    /// Tracked files that differ from HEAD, staged or not.
    pub changed: Vec<BString>,
    pub untracked: Vec<BString>,
    /// HEAD, what a stopped rebase or merge has put aside, and commits left behind while detached.
    pub tips: Vec<Sha>,
    /// Nested repositories, and submodules with work that exists nowhere else. No ref of ours can
    /// hold these.
    pub repositories: Vec<BString>,
    /// Those of `changed` whose change is in the index.
    pub(super) staged: HashSet<BString>,
    /// Tracked files that are as the setup left them. They are nobody's work, and not in `changed`.
    pub(super) changed_by_setup: Vec<BString>,
    /// The same for untracked files and nested repositories.
    pub(super) made_by_setup: Vec<BString>,
    /// Every submodule that is checked out.
    pub(super) submodules: Vec<BString>,
    /// The folders that directly hold a tracked file. The top has an empty name, and a folder may be
    /// listed several times.
    pub(super) tracked_folders: Vec<BString>,
    /// Untracked `.gitignore` files that hide their own folder.
    pub(super) self_ignoring: Vec<BString>,
    /// The index has entries that git has been told not to look at.
    pub(super) has_hidden_entries: bool,
    /// Not all of those entries are merely left out by a sparse checkout.
    pub(super) hides_files_on_disk: bool,
}

impl Contents {
    pub fn files(&self) -> impl Iterator<Item = &BString> {
        self.changed.iter().chain(&self.untracked)
    }

    pub fn is_dirty(&self) -> bool {
        self.files().next().is_some()
    }

    pub(super) fn has_setup_output(&self) -> bool {
        !self.changed_by_setup.is_empty() || !self.made_by_setup.is_empty()
    }

    /// Takes in one entry of `git status --porcelain`: two letters, a space and a path.
    fn add_status(&mut self, entry: &[u8]) {
        let (code, path) = entry.split_at_checked(3).unwrap_or_default();
        match code {
            b"!! " => {
                if path == b".gitignore" || path.ends_with(b"/.gitignore") {
                    self.self_ignoring.push(path.into());
                }
            }
            // Asked for every untracked file, git names a folder only if it is a repository.
            b"?? " if path.ends_with(b"/") => self.repositories.push(path.into()),
            b"?? " => self.untracked.push(path.into()),
            [b' ', ..] => self.changed.push(path.into()),
            _ => {
                self.changed.push(path.into());
                self.staged.insert(path.into());
            }
        }
    }
}

impl Camp {
    pub fn contents(&self) -> Result<Contents> {
        self.guard()?;
        let mut contents = Contents::default();
        if self.is_new() {
            return Ok(contents);
        }
        self.read_index(&mut contents)?;
        self.read_status(&mut contents)?;
        self.set_apart_setup_output(&mut contents);
        self.set_apart_unchanged_files(&mut contents)?;
        contents.tips = self.tips()?;
        Ok(contents)
    }

    /// Nothing was ever checked out in it: it has no index, and its folder holds only `.git`.
    pub fn is_new(&self) -> bool {
        !self.file("index").exists() && self.path.read_dir().is_ok_and(|it| it.count() == 1)
    }

    fn read_index(&self, contents: &mut Contents) -> Result<()> {
        let index = self.worktree.index(&self.repo)?;
        for entry in index.entries() {
            let path = entry.path(&index);
            let (folder, _name) = path.rsplit_once_str("/").unwrap_or_default();
            if contents
                .tracked_folders
                .last()
                .is_none_or(|last| last != folder)
            {
                contents.tracked_folders.push(folder.into());
            }

            if entry.flags.intersects(HIDING) {
                contents.has_hidden_entries = true;
                contents.hides_files_on_disk |= entry.flags.contains(Flags::ASSUME_VALID)
                    || self.inside(path).symlink_metadata().is_ok();
            }
            if entry.mode.is_submodule() && self.inside(path).join(".git").exists() {
                contents.submodules.push(path.into());
                if self.holds_work(&self.inside(path)) {
                    contents.repositories.push(path.into());
                }
            }
        }
        Ok(())
    }

    fn read_status(&self, contents: &mut Contents) -> Result<()> {
        let mut status = self.looking_git([
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--ignored=matching",
            "--no-renames",
            "--ignore-submodules=dirty",
        ]);
        let plain_index;
        if contents.has_hidden_entries {
            plain_index = self.plain_index()?;
            status = status.env("GIT_INDEX_FILE", &plain_index);
        }
        let mut output = status.output()?;
        // Git only warns of a folder that it may not read, and the work in it would go unseen.
        if !output.stderr.is_empty() && process::open_all_to_owner(&self.path) {
            output = status.output()?;
        }
        if !output.status.success() {
            return Err(status.failure(&output.stderr));
        }
        for entry in output.stdout.split_str("\0") {
            if !entry.is_empty() {
                contents.add_status(entry);
            }
        }
        Ok(())
    }

    pub(super) fn tips(&self) -> Result<Vec<Sha>> {
        let mut tips = Vec::from_iter(self.head()?);
        for name in PUT_ASIDE {
            if let Some(text) = self.worktree.state_file(name)
                && let Ok(commit) = text.trim().parse()
            {
                tips.push(commit);
            }
        }
        tips.extend(self.repo.commits_left_behind(&self.worktree)?);
        Ok(tips)
    }

    /// A copy of the index in which no file on disk is marked skip-worktree or assume-unchanged.
    pub(super) fn plain_index(&self) -> Result<TempPath> {
        let copy = NamedTempFile::new_in(&self.worktree.git_dir)?;
        let Ok(original) = self.file("index").metadata() else {
            // Git takes a missing file for an empty index, and an empty file for a broken one.
            std::fs::remove_file(copy.path())?;
            return Ok(copy.into_temp_path());
        };
        std::fs::copy(self.file("index"), copy.path())?;
        // Git needs the index's own time to notice an edit that was made in the same second.
        copy.as_file().set_modified(original.modified()?)?;

        let index = self.worktree.index(&self.repo)?;
        for (flag, unmark) in [
            (Flags::SKIP_WORKTREE, "--no-skip-worktree"),
            (Flags::ASSUME_VALID, "--no-assume-unchanged"),
        ] {
            let paths = self.marked_on_disk(&index, flag);
            if !paths.is_empty() {
                self.git(["update-index", unmark, "-z", "--stdin"])
                    .without_hooks()
                    .env("GIT_INDEX_FILE", copy.path())
                    .input(gix::bstr::join("\0", paths))
                    .run()?;
            }
        }
        Ok(copy.into_temp_path())
    }

    /// What a sparse checkout left out is not listed, since without its mark it would look deleted.
    fn marked_on_disk(&self, index: &gix::index::File, flag: Flags) -> Vec<BString> {
        let mut paths = Vec::new();
        for entry in index.entries() {
            let path = entry.path(index);
            // A sparse index has entries that stand for whole folders.
            let is_marked_file = entry.flags.contains(flag) && !path.ends_with_str("/");
            if is_marked_file && self.inside(path).symlink_metadata().is_ok() {
                paths.push(path.into());
            }
        }
        paths
    }
}

/// Whether the index can be read, and hides no file from git.
pub(super) fn has_plain_index(repo: &Repo, worktree: &Worktree) -> bool {
    let Some(index) = worktree.index(repo).or_trace("read an index") else {
        return false;
    };
    let mut entries = index.entries().iter();
    !entries.any(|entry| entry.flags.intersects(HIDING))
}

/// Whether the repository at `folder` has commits, from `tips`, that none of its remotes has.
/// Where git cannot tell, the answer is yes, so that nothing is thrown away.
pub fn has_unpublished_commits(repo: &Repo, folder: &Path, tips: &[&str]) -> bool {
    has_commits_beyond(repo, folder, tips, &[])
}

/// The commits of `fetched` count as published too. Those of its names that do not exist are passed over.
fn has_commits_beyond(repo: &Repo, folder: &Path, tips: &[&str], fetched: &[&str]) -> bool {
    git_in_nested(repo, folder, ["rev-list", "-1"])
        .args(tips)
        .args(["--not", "--remotes", "--ignore-missing"])
        .args(fetched)
        .arg("--")
        .text()
        .or_trace("look for unpublished commits")
        .is_none_or(|found| !found.is_empty())
}

impl Camp {
    /// Whether a nested repository, or a submodule of it, has changes or commits that exist nowhere else.
    pub(super) fn holds_work(&self, folder: &Path) -> bool {
        self.holds_work_beyond(folder, &[])
    }

    /// Like `holds_work`, where the commits of `fetched` are known to exist elsewhere.
    pub(super) fn holds_work_beyond(&self, folder: &Path, fetched: &[&str]) -> bool {
        let may_be_dirty = self
            .git_inside(folder, ["status", "--porcelain", "-unormal"])
            .text()
            .or_trace("read a submodule's status")
            .is_none_or(|status| !status.is_empty());
        // The stash is named by a pattern, which is no error when there is no stash.
        let tips = ["HEAD", "--branches", "--glob=refs/stas[h]"];
        if may_be_dirty || has_commits_beyond(&self.repo, folder, &tips, fetched) {
            return true;
        }
        let nested = self
            .git_inside(folder, ["submodule", "--quiet", "foreach", "pwd"])
            .text()
            .or_trace("list nested submodules")
            .unwrap_or_default();
        nested
            .lines()
            .any(|inner| self.holds_work(Path::new(inner)))
    }
}

#[cfg(test)]
mod tests {
    use crate::camp::fixture::Fixture;

    #[test]
    fn a_camp_that_was_never_checked_out_holds_nothing() {
        let contents = Fixture::new().lease(1).contents().unwrap();
        assert!(!contents.is_dirty());
        assert_eq!(contents.tips, []);
    }

    #[test]
    fn files_are_told_apart_and_ignored_ones_do_not_count() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.sh(
            &camp,
            "git mv README.md moved; mkdir new build hidden; touch 'new/a b' build/out
            echo '*' >hidden/.gitignore; git init -q nested",
        );
        let contents = camp.contents().unwrap();
        assert_eq!(contents.changed, ["README.md", "moved"]);
        assert_eq!(contents.untracked, ["new/a b"]);
        assert_eq!(contents.self_ignoring, ["hidden/.gitignore"]);
        assert_eq!(contents.repositories, ["nested/"]);
    }

    #[test]
    fn an_edit_that_git_was_told_to_overlook_is_found_and_the_index_is_left_alone() {
        for mark in ["--skip-worktree", "--assume-unchanged"] {
            let fixture = Fixture::new();
            let camp = fixture.camp(1);
            let edit = format!("git update-index {mark} README.md; echo more >>README.md");
            fixture.sh(&camp, &edit);
            assert_eq!(camp.contents().unwrap().changed, ["README.md"], "{mark}");
            assert_eq!(fixture.sh(&camp, "git status --porcelain"), "", "{mark}");
        }
    }

    #[test]
    fn what_a_sparse_checkout_leaves_out_is_not_a_change() {
        let fixture = Fixture::new();
        fixture.scratch.commit("far/file", "text");
        let camp = fixture.camp(1);
        fixture.sh(&camp, "git sparse-checkout set near; test ! -e far");
        assert!(!camp.contents().unwrap().is_dirty());
    }

    #[test]
    fn a_commit_left_on_a_detached_head_is_among_the_tips() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        let left = fixture.sh(
            &camp,
            "git checkout -q --detach; git commit -q --allow-empty -m side; git rev-parse HEAD
            git checkout -q task-1",
        );
        let tips = camp.contents().unwrap().tips;
        assert_eq!(tips, [fixture.scratch.sha("main"), left.parse().unwrap()]);
    }

    #[test]
    fn what_a_stopped_rebase_put_aside_is_among_the_tips() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.scratch.commit("README.md", "theirs");
        fixture.sh(
            &camp,
            "echo ours >README.md; git commit -qam ours; echo unsaved >.gitignore
            git rebase --autostash main || true",
        );
        let tips = camp.contents().unwrap().tips;
        assert!(tips.contains(&fixture.scratch.sha("task-1")));
        let ignores = |tip| fixture.sh(&camp, &format!("git show {tip}:.gitignore"));
        assert!(tips.iter().any(|tip| ignores(tip) == "unsaved"));
    }

    #[test]
    fn a_submodule_counts_only_with_work_that_exists_nowhere_else() {
        for (work, counts) in [
            ("true", false),
            ("touch new", true),
            ("git commit -q --allow-empty -m mine", true),
            ("echo more >>README.md; git stash -q", true),
        ] {
            let fixture = Fixture::new();
            fixture.add_submodule();
            let camp = fixture.camp(1);
            camp.check_out_submodules(&fixture.pool).unwrap();
            fixture.sh(&camp, &format!("cd sub; {work}"));
            let contents = camp.contents().unwrap();
            assert_eq!(contents.submodules, ["sub"]);
            assert_eq!(contents.repositories == ["sub"], counts, "{work}");
        }
    }
}
