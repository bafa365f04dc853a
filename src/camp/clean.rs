//! Brings a borrowed camp to one commit with nothing left over, so that a check finds what it would
//! find in a fresh clone. Only the paths of `camp.keep` survive, and only while they can be trusted.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;

use super::{Camp, Included, Likeness, Stage, contents, survey::Submodules};
use crate::{
    config::Keep,
    git::Change,
    process::{self, OrTrace},
    task::{Sha, TaskId},
};

/// What a borrowed camp is to hold.
pub struct Wanted<'a> {
    pub commit: Sha,
    pub keep: Keep,
    pub included: Included,
    pub likeness: Likeness,
    /// The `camp.setup` that will run. What another one installed is not kept.
    pub setup: Option<&'a str>,
}

impl Camp {
    /// Checks out the commit, runs no hook, and destroys all else that is not kept.
    ///
    /// A container can leave files that only root may remove. The whole folder is then moved aside,
    /// and its new place is returned.
    pub fn clean(&self, task: TaskId, wanted: &Wanted) -> Result<Option<PathBuf>> {
        self.guard()?;
        ensure!(self.is_borrowed(), "{} may hold work", self.path.display());
        self.take_back()?;
        self.clear_stale_locks()?;
        self.forget_operations()?;
        self.configure(&wanted.likeness)?;
        if self.copy_keys(&wanted.likeness)? {
            process::remove(&self.file("index"))?;
        }
        let mut moved_aside = None;
        if let Err(error) = self.clean_in_place(wanted) {
            if !is_permission_denied(&error) {
                return Err(error);
            }
            moved_aside = self.move_aside()?;
            self.clean_in_place(wanted)?;
        }
        self.update_record(|record| {
            record.stage = Stage::CheckedOut;
            record.task = Some(task);
        })?;
        Ok(moved_aside)
    }

    fn clean_in_place(&self, wanted: &Wanted) -> Result<()> {
        // The survey would not find one that lies inside a kept folder.
        self.remove_dropped_copies(&wanted.included)?;
        let changes = self.changes_from_head(wanted.commit);
        let may_change = |name| match &changes {
            Some(changes) => changes.iter().any(|change| change.path.ends_with_str(name)),
            None => true,
        };
        // Without an index, a checkout writes every file again. It would otherwise pass over those
        // that git was told to overlook, and those of which only the attributes have changed.
        if may_change(".gitattributes") || !contents::has_plain_index(&self.repo, &self.worktree) {
            process::remove(&self.file("index"))?;
        }
        let submodules = if may_change(".gitmodules") {
            Submodules::Remove
        } else {
            Submodules::Reuse
        };

        // Leftovers go first, since some would be in the checkout's way or change what it writes.
        let tracked = self.tracked(wanted.commit, submodules)?;
        let survey = self.survey(&tracked, &wanted.keep)?;
        for path in &survey.leftovers {
            process::remove(&self.path.join(path))?;
        }
        let checkout = self
            .git(["checkout", "--quiet", "--force", "--no-recurse-submodules"])
            .arg("--detach")
            .arg(wanted.commit)
            .without_hooks();
        self.with_filters(checkout)?.run()?;
        self.repo.clear_reflog(&self.worktree)?;
        self.remove_untrusted(&survey.kept, &tracked, wanted)
    }

    /// None where the last check has left HEAD at no commit that can be read.
    fn changes_from_head(&self, commit: Sha) -> Option<Vec<Change>> {
        let head = self.head().or_trace("read a camp's HEAD")??;
        self.repo
            .changes(Some(head), commit)
            .or_trace("compare a camp's HEAD with its next commit")
    }
}

fn is_permission_denied(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<std::io::Error>();
    cause.is_some_and(|cause| cause.kind() == std::io::ErrorKind::PermissionDenied)
}

#[cfg(test)]
mod tests {
    use crate::camp::fixture::{Fixture, task};

    #[test]
    fn nothing_that_a_check_left_is_there_for_the_next() {
        let fixture = Fixture::new();
        fixture.scratch.commit("src/a", "a");
        let camp = fixture.checks_camp();
        let fresh = fixture.listing(&camp);
        for left in [
            "touch new; mkdir -p empty/er build; touch build/out",
            "mkdir hidden; echo '*' >hidden/.gitignore",
            "git init -q nested; git init -q build/nested; git init -q src",
            "mkfifo src/pipe; ln -s nowhere link; touch ':odd name' \"$(printf 'a\\nb')\"",
            "mkdir -p build/mod/m; touch build/mod/m/f; chmod -R a-w build src; chmod 0 build/mod",
            "rm README.md; mkdir README.md; touch README.md/f",
            "mv src build; ln -s build src",
            "touch new; git add new; echo b >src/a",
            "touch new; git add new; git commit -qm new",
            "git update-index --skip-worktree src/a; echo b >src/a",
            "git sparse-checkout set other",
            "git checkout -q --orphan unborn",
            "echo damaged >$(git rev-parse --git-dir)/index",
            "rm src/a; echo '* working-tree-encoding=UTF-16LE' >.gitattributes",
        ] {
            fixture.sh(&camp, left);
            fixture.clean(&camp);
            assert_eq!(fixture.listing(&camp), fresh, "{left}");
            assert_eq!(fixture.sh(&camp, "cat src/a"), "a", "{left}");
            assert_eq!(fixture.sh(&camp, "git status --porcelain"), "", "{left}");
        }
    }

    #[test]
    fn a_file_is_written_again_when_only_its_attributes_change() {
        let fixture = Fixture::new();
        fixture.scratch.commit("run", "a\nb");
        let camp = fixture.checks_camp();
        // Git would otherwise write it again anyway, for being as new as the index.
        fixture.sh(
            &camp,
            "touch -t 202001010000 run; git update-index --refresh",
        );
        fixture.scratch.commit(".gitattributes", "run eol=crlf");
        fixture.clean(&camp);
        assert_eq!(fixture.sh(&camp, "cat run"), "a\r\nb");
    }

    #[test]
    fn a_submodule_is_cleaned_too_and_its_untouched_files_are_not_written_again() {
        let fixture = Fixture::new();
        fixture.add_submodule();
        let camp = fixture.checks_camp();
        let fresh = fixture.listing(&camp);
        let long_ago = "touch -t 202001010000 README.md; git update-index --refresh";
        fixture.sh(&camp, &format!("cd sub; {long_ago}"));
        fixture.clean(&camp);
        assert_eq!(fixture.sh(&camp, "find sub/README.md -mtime -9"), "");

        for left in [
            "mkdir build empty; touch new build/out; echo more >>README.md",
            "touch new; git add new; git commit -qm new",
            "git update-index --skip-worktree README.md; echo more >>README.md",
            "rm .git; touch new",
            "rm .git; git init -q",
        ] {
            fixture.sh(&camp, &format!("cd sub; {left}"));
            fixture.clean(&camp);
            assert_eq!(fixture.listing(&camp), fresh, "{left}");
            fixture.sh(&camp, "cmp README.md sub/README.md");
        }

        fixture.scratch.sh("git rm -q sub; git commit -qm drop");
        fixture.clean(&camp);
        assert!(!camp.path.join("sub").exists());
    }

    #[test]
    fn a_camp_that_was_moved_aside_starts_again_in_the_same_place() {
        let fixture = Fixture::new();
        let camp = fixture.checks_camp();
        let fresh = fixture.listing(&camp);
        assert_eq!(camp.move_aside().unwrap(), None);
        fixture.clean(&camp);
        assert_eq!(fixture.listing(&camp), fresh);
        let folder = fixture.pool.folder_name(&camp.name);
        assert_eq!(fixture.scratch.sh("ls ../camps"), folder);
    }

    #[test]
    fn a_soldiers_camp_is_never_cleaned() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.sh(&camp, "mkdir build; touch build/work");
        assert!(camp.clean(task(1), &fixture.wanted()).is_err());
        assert!(camp.path.join("build/work").exists());
    }
}
