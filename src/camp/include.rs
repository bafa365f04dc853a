//! What a fresh checkout lacks: the ignored files that `.worktreeinclude` lists, and submodules.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::bstr::{BString, ByteSlice};

use super::{Camp, Pool, sandbox::NO_FSMONITOR};
use crate::{
    git::{Git, Repo},
    process,
};

const LIST_SIZE_LIMIT: u64 = 1 << 20;

/// The files of a checkout that are both ignored and listed. The default has none.
#[derive(Default)]
pub struct Included {
    checkout: PathBuf,
    patterns: Vec<String>,
    pub(super) paths: Vec<BString>,
}

impl Included {
    pub const LIST: &str = ".worktreeinclude";

    /// The patterns in the text of a list.
    pub fn patterns_of(text: &str) -> Vec<String> {
        let lines = text.lines().map(str::trim_end);
        lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(str::to_owned)
            .collect()
    }

    /// None if the checkout has no list.
    pub fn patterns_in(checkout: &Path) -> Result<Option<Vec<String>>> {
        let list = checkout.join(Self::LIST);
        if !list.exists() {
            return Ok(None);
        }
        let text = process::read_text(&list, LIST_SIZE_LIMIT)?;
        Ok(Some(Self::patterns_of(&text)))
    }

    pub fn in_checkout(repo: &Repo, checkout: &Path, patterns: Vec<String>) -> Result<Self> {
        let mut included = Self {
            checkout: checkout.to_owned(),
            patterns,
            paths: Vec::new(),
        };
        if included.patterns.is_empty() {
            return Ok(included);
        }
        let listed = included.matches_in(repo, checkout).bytes()?;
        // The exit code is not read, because git fails when none of the paths is ignored.
        let ignored = repo
            .git_in(checkout, ["check-ignore", "-z", "--stdin"])
            .input(listed)
            .output()?;
        for path in ignored.stdout.split_str("\0") {
            let is_nested_repository = path.ends_with(b"/");
            if !path.is_empty() && !is_nested_repository {
                included.paths.push(path.into());
            }
        }
        Ok(included)
    }

    /// The untracked files and folders of `camp` that the list matches and the checkout lacks.
    pub(super) fn lacks_of(&self, camp: &Camp) -> Result<Vec<BString>> {
        if self.patterns.is_empty() {
            return Ok(Vec::new());
        }
        let matches = self.matches_in(&camp.repo, &camp.path);
        let mut paths = matches.arg("--directory").fields()?;
        paths.retain(|path| {
            let original = self.checkout.join(path.to_path_lossy());
            original.symlink_metadata().is_err()
        });
        Ok(paths)
    }

    /// Lists the untracked paths of a worktree that the list matches.
    fn matches_in(&self, repo: &Repo, worktree: &Path) -> Git {
        // With these as its only rules, what git calls ignored is what the list matches.
        let rules = self.patterns.iter().map(|line| format!("--exclude={line}"));
        repo.git_in(worktree, ["ls-files", "-z", "--others", "--ignored"])
            .args(rules)
    }
}

impl Camp {
    /// Copies each file afresh.
    pub fn copy_included(&self, included: &Included) -> Result<()> {
        if included.patterns.is_empty() {
            return Ok(());
        }
        // They are recorded first too, so that no failure leaves a copy that nobody knows of.
        self.record_copies(&included.paths)?;
        for path in &included.paths {
            self.copy_from(&included.checkout, path.to_path()?)?;
        }
        self.record_copies(&included.paths)
    }

    fn copy_from(&self, checkout: &Path, path: &Path) -> Result<()> {
        self.remove_links_along(path)?;
        let source = checkout.join(path);
        let target = self.path.join(path);
        self.remove(path)?;
        std::fs::create_dir_all(target.parent().unwrap_or(&self.path))?;
        copy_file_or_link(&source, &target)
            .and_then(|()| self.date_back_if_built(checkout, path))
            .with_context(|| format!("cannot copy {}", source.display()))
    }

    /// A link that an earlier soldier left must not lead a copy out of the camp. This starts at the
    /// top, so that it never follows such a link itself.
    fn remove_links_along(&self, path: &Path) -> Result<()> {
        let mut reached = PathBuf::new();
        for part in path {
            reached.push(part);
            if self.path.join(&reached).is_symlink() {
                self.remove(&reached)?;
            }
        }
        Ok(())
    }

    /// Whether there are files to copy, submodules to check out, or an earlier task's mirrors to empty.
    pub fn needs_furnishing(&self, included: &Included) -> bool {
        !included.patterns.is_empty()
            || self.path.join(".gitmodules").exists()
            || self.has_mirrors()
    }

    /// Checks out every submodule at the commit that the camp's HEAD names.
    pub fn check_out_submodules(&self, pool: &Pool) -> Result<()> {
        if !self.path.join(".gitmodules").exists() {
            return Ok(());
        }
        // This step writes the configuration that all worktrees share.
        let lock = pool.lock()?;
        self.unconfined_git(["submodule", "--quiet", "init"])
            .run()?;
        drop(lock);

        // The first clone has the user's keys. After it, a soldier may have configured the submodules.
        let start = ["-c", NO_FSMONITOR, "submodule", "--quiet", "update"];
        let git = if process::entries(&self.file("modules")).is_empty() {
            self.unconfined_git(start)
        } else {
            self.git_as_a_job(start)?
        };
        let mut update = git.args(["--init", "--recursive", "--checkout"]);
        if self.is_borrowed() {
            update = update.arg("--force");
        }
        self.with_hooks(update)?.run()
    }
}

fn copy_file_or_link(source: &Path, target: &Path) -> std::io::Result<()> {
    if source.is_symlink() {
        return std::os::unix::fs::symlink(source.read_link()?, target);
    }
    std::fs::copy(source, target)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::camp::fixture::Fixture;

    #[test]
    fn only_files_that_are_both_listed_and_ignored_are_copied() {
        let fixture = Fixture::new();
        let scratch = &fixture.scratch;
        scratch.write(".worktreeinclude", "# Local files\r\n*.local\r\n");
        scratch.write("build/a.local", "fresh");
        scratch.write("build/unlisted", "");
        scratch.write("unignored.local", "");
        scratch.sh("ln -s nowhere build/link.local");
        let camp = fixture.camp(1);
        fixture.sh(&camp, "mkdir build; echo stale >build/a.local");

        camp.copy_included(&fixture.included()).unwrap();
        let copied = fixture.sh(&camp, "git ls-files --others");
        assert_eq!(copied, "build/a.local\nbuild/link.local");
        assert_eq!(fixture.sh(&camp, "cat build/a.local"), "fresh");
        assert_eq!(fixture.sh(&camp, "readlink build/link.local"), "nowhere");
    }

    #[test]
    fn a_list_without_a_pattern_copies_nothing() {
        let fixture = Fixture::new();
        fixture.scratch.write("build/a", "");
        let camp = fixture.camp(1);
        for list in ["", "\n", "# build/\n"] {
            fixture.scratch.write(".worktreeinclude", list);
            camp.copy_included(&fixture.included()).unwrap();
            assert!(!camp.path.join("build").exists(), "{list:?}");
        }
    }

    #[test]
    fn a_link_left_in_the_camp_leads_to_no_change_outside_it() {
        let fixture = Fixture::new();
        let scratch = &fixture.scratch;
        scratch.write(".worktreeinclude", "build/\n");
        scratch.write("build/a", "copied");
        scratch.sh("mkdir ../outside; echo mine >../outside/file; ln -s file ../outside/a");
        let camp = fixture.camp(1);
        fixture.sh(&camp, "ln -s ../../outside build");

        camp.copy_included(&fixture.included()).unwrap();
        assert_eq!(fixture.sh(&camp, "test ! -L build; cat build/a"), "copied");
        assert_eq!(scratch.sh("cat ../outside/a"), "mine");
    }
}
