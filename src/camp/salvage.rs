//! Saves what a camp holds before it is reset: under a ref if it may go into git, and otherwise in
//! a folder.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use gix::bstr::{BString, ByteSlice};

use super::{Camp, Contents};
use crate::{
    git::{RefUpdate, Repo},
    process::{self, Job},
    task::{Sha, TaskId},
};

const LOCAL_REFS: &str = "refs/vexillum-local/";
const REFS: &str = "refs/vexillum-local/salvage/";

/// A salvage puts at most so many commits on top of the work: one that joins several tips, one of
/// the files on disk, and one of the index.
const MOST_OWN_COMMITS: usize = 3;

const MESSAGE_FOR_SEVERAL: &str = "Salvaged by git vx\n\n\
    The first parent is the work as it stood. The others were put aside or left detached.";

#[derive(Clone, Debug, Default)]
pub struct Salvage {
    pub reference: Option<String>,
    /// Holds new files that are secret or large. `git push --mirror` sends every ref, so these are
    /// kept out of one.
    pub folder: Option<PathBuf>,
}

impl Salvage {
    /// Makes one ref that reaches all of `tips`, and has the files of the first. If the task has
    /// such a ref from an attempt that failed later, that one serves.
    pub fn of_commits(repo: &Repo, task: Option<TaskId>, tips: &[Sha]) -> Result<Self> {
        let commit = match tips {
            [] => return Ok(Self::default()),
            [only] => *only,
            [first, ..] => {
                let tree = repo.tree_of(*first)?;
                repo.stage_commit(tree, tips, MESSAGE_FOR_SEVERAL, &repo.user())?
            }
        };
        for (name, saved) in repo.refs_under(&Self::prefix_of(task))? {
            if holds_the_same(repo, saved, commit, MOST_OWN_COMMITS) {
                return Ok(Self {
                    reference: Some(name),
                    folder: None,
                });
            }
        }
        let name = format!("{REFS}{}", unique_name(repo, task)?);
        repo.update_refs(&[RefUpdate::Set {
            name: name.clone(),
            new: commit,
            old: None,
        }])?;
        Ok(Self {
            reference: Some(name),
            folder: None,
        })
    }

    /// How the names of a task's salvage refs begin.
    pub(super) fn prefix_of(task: Option<TaskId>) -> String {
        format!("{REFS}{}/", owner(task))
    }

    /// Keeps the tip of a landed task's branch when the branch is deleted.
    pub fn of_landed(task: TaskId, tip: Sha) -> RefUpdate {
        RefUpdate::Put {
            name: format!("{REFS}{task}/landed"),
            new: tip,
        }
    }

    pub fn all_refs(repo: &Repo) -> Result<Vec<(String, Sha)>> {
        repo.refs_under(REFS)
    }

    /// None for what was found in a camp that no task had.
    pub fn task_of_ref(name: &str) -> Option<TaskId> {
        name.strip_prefix(REFS)?.split('/').next()?.parse().ok()
    }

    /// Has a folder for each task with salvaged files.
    pub fn top_folder(repo: &Repo) -> PathBuf {
        repo.state_folder().join("salvage")
    }

    /// How to get it back, for people.
    pub fn directions(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(name) = &self.reference {
            let branch = name.trim_start_matches(LOCAL_REFS);
            lines.push(format!(
                "its work is kept; to bring it back: git branch {branch} {name}"
            ));
        }
        if let Some(folder) = &self.folder {
            let folder = folder.display();
            lines.push(format!("files that do not belong in git are in {folder}"));
        }
        lines
    }
}

impl Camp {
    /// Saves the files in `contents` and the commits in `tips`.
    pub fn salvage(&self, contents: &Contents, tips: &[Sha]) -> Result<Salvage> {
        self.salvage_setup_output(contents)?;
        let private = self.private_files(contents)?;
        let mut salvage = self.salvage_into_git(contents, &private, tips)?;
        salvage.folder = self.move_out(&private)?;
        Ok(salvage)
    }

    /// Saves all but the `private` files, and changes nothing in the camp.
    pub(super) fn salvage_into_git(
        &self,
        contents: &Contents,
        private: &[BString],
        tips: &[Sha],
    ) -> Result<Salvage> {
        let mut tips = tips.to_vec();
        let has_files_for_git = contents.files().count() > private.len();
        if has_files_for_git {
            // The snapshot descends from HEAD, so it takes HEAD's place.
            let head = self.head()?;
            tips.retain(|tip| Some(*tip) != head);
            tips.insert(0, self.snapshot(contents, private)?);
        }
        let salvage = Salvage::of_commits(&self.repo, self.record().task, &tips)?;
        if has_files_for_git && let Some(name) = &salvage.reference {
            self.refuse_if_pruned(name)?;
        }
        Ok(salvage)
    }

    /// `git gc --prune=now` can remove a snapshot's objects even after its ref is made. The camp then
    /// has the only copy of the work, and must not be reset.
    fn refuse_if_pruned(&self, name: &str) -> Result<()> {
        let repo = &self.repo;
        repo.await_end_of_pruning()?;
        let old = repo.find_ref(name)?.context("the salvage has gone")?;
        if !repo.lacks_objects_of(&[old])? {
            return Ok(());
        }
        let name = name.to_owned();
        repo.update_refs(&[RefUpdate::Delete { name, old }])?;
        bail!(
            "git pruned the camp's work while it was being salvaged; the camp still has it, so try again"
        )
    }

    /// It is not made yet.
    pub(super) fn new_salvage_folder(&self) -> Result<PathBuf> {
        let name = unique_name(&self.repo, self.record().task)?;
        Ok(Salvage::top_folder(&self.repo).join(name))
    }

    /// Moves `paths` to a new folder in the git directory, and returns that folder.
    pub(super) fn move_out(&self, paths: &[BString]) -> Result<Option<PathBuf>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let folder = self.new_salvage_folder()?;
        for path in paths {
            let path = path.trim_end_with(|c| c == '/').as_bstr();
            let target = folder.join(path.to_path()?);
            std::fs::create_dir_all(target.parent().context("no folder to salvage into")?)?;
            self.open_way_to(path.to_path()?)?;
            process::open_all_to_owner(&self.inside(path));
            if std::fs::rename(self.inside(path), &target).is_ok() {
                continue;
            }
            // The camp may be on another file system, which `mv` handles.
            let moved = Job::tool(&self.repo.environment, "mv")
                .arg(self.inside(path))
                .arg(&target)
                .output(b"")?;
            ensure!(
                moved.status.success(),
                "cannot salvage {path}: {}",
                moved.stderr.trim().as_bstr()
            );
        }
        Ok(Some(folder))
    }
}

/// Whether two commits differ only in when, and by whom, their latest `depth` generations were made.
fn holds_the_same(repo: &Repo, one: Sha, other: Sha, depth: usize) -> bool {
    if one == other {
        return true;
    }
    let (Ok(one), Ok(other)) = (repo.commit(one), repo.commit(other)) else {
        return false;
    };
    let mut parents = one.parents.iter().zip(&other.parents);
    depth > 0
        && one.tree == other.tree
        && one.message == other.message
        && one.parents.len() == other.parents.len()
        && parents.all(|(one, other)| holds_the_same(repo, *one, *other, depth - 1))
}

fn owner(task: Option<TaskId>) -> String {
    match task {
        Some(task) => task.to_string(),
        None => "idle".to_owned(),
    }
}

/// `<task>/<date>-<time>-<random>`, for a ref or a folder.
fn unique_name(repo: &Repo, task: Option<TaskId>) -> Result<String> {
    let owner = owner(task);
    let time = repo.environment.now().strftime("%Y%m%d-%H%M%S");
    let process = std::process::id().to_string();
    let random = repo.environment.random_hex(2, &[&owner, &process])?;
    Ok(format!("{owner}/{time}-{random}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camp::fixture::{Fixture, task};

    fn salvage_after(fixture: &Fixture, work: &str) -> Salvage {
        let camp = fixture.camp(1);
        fixture.sh(&camp, work);
        let contents = camp.contents().unwrap();
        camp.salvage(&contents, &contents.tips).unwrap()
    }

    #[test]
    fn with_nothing_to_save_no_ref_and_no_folder_is_made() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        let salvage = camp.salvage(&camp.contents().unwrap(), &[]).unwrap();
        assert!(salvage.directions().is_empty());
        assert_eq!(
            fixture.scratch.sh("git for-each-ref refs/vexillum-local"),
            ""
        );
    }

    #[test]
    fn one_ref_keeps_files_and_detached_commits_through_garbage_collection() {
        let fixture = Fixture::new();
        let salvage = salvage_after(
            &fixture,
            "git checkout -q --detach; echo side >side; git add side; git commit -qm side
            git tag side; git checkout -q task-1; echo unsaved >notes",
        );
        let scratch = &fixture.scratch;
        let side = scratch.sha("side");
        scratch.sh("git tag -d side; git reflog expire --expire=now --all; git gc -q --prune=now");
        assert_eq!(fixture.salvaged(&salvage, "notes"), "unsaved");
        assert_eq!(scratch.sh(&format!("git show {side}:side")), "side");
    }

    #[test]
    fn the_same_work_gets_one_ref_however_often_it_is_salvaged_and_other_work_another() {
        let mut fixture = Fixture::new();
        let first = salvage_after(&fixture, "echo staged >a; git add a; echo later >a");
        let salvage_again = |fixture: &Fixture| {
            let camp = fixture.lease(1);
            let contents = camp.contents().unwrap();
            camp.salvage(&contents, &contents.tips).unwrap()
        };
        let later = fixture
            .scratch
            .with_variable("VEXILLUM_TEST_TIME", "2040-01-01T00:00:00Z");
        fixture = Fixture::of(later);
        assert_eq!(salvage_again(&fixture).reference, first.reference);

        fixture.sh(&fixture.lease(1), "echo other >a; git add a; echo later >a");
        assert_ne!(salvage_again(&fixture).reference, first.reference);
    }

    #[test]
    fn the_directions_bring_the_work_back() {
        let fixture = Fixture::new();
        let directions = salvage_after(&fixture, "echo unsaved >notes").directions();
        let (_, command) = directions[0].split_once(": ").unwrap();
        let scratch = &fixture.scratch;
        scratch.sh(command);
        let show = format!(
            "git show $(git branch --list 'salvage/{}/*'):notes",
            task(1)
        );
        assert_eq!(scratch.sh(&show), "unsaved");
    }

    #[test]
    fn new_files_that_are_secret_or_large_go_to_a_folder_even_if_staged() {
        let fixture = Fixture::new();
        let salvage = salvage_after(
            &fixture,
            "echo A=1 >.env; git add .env; mkdir deep; printf 'AKIA%s' Q7W3E9R2T8Y4U6P5 >deep/key
            head -c 6000000 /dev/zero >large; echo plain >notes",
        );
        let reference = salvage.reference.unwrap();
        let ever_committed = format!("git log --format= --name-only main..{reference}");
        assert_eq!(fixture.scratch.sh(&ever_committed), "notes");
        let moved = fixture
            .scratch
            .sh_in(&salvage.folder.unwrap(), "find . -type f | sort");
        assert_eq!(moved, "./.env\n./deep/key\n./large");
    }

    #[test]
    fn a_change_to_a_tracked_file_goes_into_git_whatever_its_name() {
        let fixture = Fixture::new();
        fixture.scratch.commit(".env", "A=1");
        let salvage = salvage_after(&fixture, "echo A=2 >.env");
        assert_eq!(fixture.salvaged(&salvage, ".env"), "A=2");
        assert_eq!(salvage.folder, None);
    }
}
