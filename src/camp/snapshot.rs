//! Makes a commit of a camp's uncommitted work, without touching its files, index or HEAD.

use std::path::Path;

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};

use super::{Camp, Contents};
use crate::{git::Git, process::OrTrace, task::Sha, text::secret};

/// A new file above this size stays out of the object store.
const LARGEST_NEW_FILE: u64 = 5 << 20;

/// What a camp holds, as two trees.
struct Trees {
    staged: Sha,
    on_disk: Sha,
}

impl Camp {
    /// A commit of all that is in the camp and may go into git.
    pub fn as_commit(&self) -> Result<Sha> {
        let contents = self.contents()?;
        let commit = self.snapshot(&contents, &self.private_files(&contents)?)?;
        self.repo.flush()?;
        Ok(commit)
    }

    /// Like `as_commit`, with the files that it leaves out. None if the camp holds nothing uncommitted.
    pub fn files_as_commit(&self) -> Result<Option<(Sha, Vec<String>)>> {
        let contents = self.contents()?;
        if !contents.is_dirty() {
            return Ok(None);
        }
        let private = self.private_files(&contents)?;
        let commit = self.snapshot(&contents, &private)?;
        self.repo.flush()?;
        Ok(Some((
            commit,
            private.iter().map(ToString::to_string).collect(),
        )))
    }

    /// The files, staged or not, that HEAD does not have and that must stay out of any commit.
    pub(super) fn private_files(&self, contents: &Contents) -> Result<Vec<BString>> {
        let committed = self.head_tree()?;
        let mut private = Vec::new();
        for path in contents.files() {
            if !belongs_in_git(&self.inside(path)) && self.repo.entry_at(committed, path)?.is_none()
            {
                private.push(path.clone());
            }
        }
        Ok(private)
    }

    /// A commit of the files on disk, on top of HEAD. If the index differs from both, a commit of
    /// the index stands between them.
    pub(super) fn snapshot(&self, contents: &Contents, private: &[BString]) -> Result<Sha> {
        let Trees { staged, on_disk } = self.write_trees(contents, private)?;
        let user = self.repo.user();
        let mut parents = Vec::from_iter(self.head()?);
        if staged != on_disk && staged != self.head_tree()? {
            let message = "Staged changes, salvaged by git vx";
            parents = vec![self.repo.stage_commit(staged, &parents, message, &user)?];
        }
        let message = "Uncommitted changes, salvaged by git vx";
        self.repo.stage_commit(on_disk, &parents, message, &user)
    }

    fn head_tree(&self) -> Result<Sha> {
        match self.head()? {
            Some(head) => self.repo.tree_of(head),
            None => Ok(self.repo.empty_tree()),
        }
    }

    /// Works on a copy of the index.
    fn write_trees(&self, contents: &Contents, private: &[BString]) -> Result<Trees> {
        let index = self.plain_index()?;
        let git = |arguments: &[&str]| -> Git {
            self.git([])
                .args(arguments)
                .without_hooks()
                .env("GIT_INDEX_FILE", &index)
        };
        let update_index = |options: &[&str], paths: &[BString]| {
            // Either setting could make git refuse a file.
            git(&[
                "-c",
                "core.sparseCheckout=false",
                "-c",
                "core.safecrlf=false",
            ])
            .arg("update-index")
            .args(options)
            .args(["-z", "--stdin"])
            .input(gix::bstr::join("\0", paths))
            .run()
        };
        let as_on_disk = ["--add", "--remove", "--replace"];

        // An index with conflicts cannot be written as a tree.
        update_index(&as_on_disk, &self.conflicted_files()?)?;
        update_index(&["--force-remove"], private)?;
        let staged = git(&["write-tree"]).sha()?;

        // `git add --update` would run a git in each submodule, with the configuration that it has.
        let edited = git(&[
            "diff-files",
            "-z",
            "--name-only",
            "--ignore-submodules=dirty",
        ])
        .fields()?;
        update_index(&as_on_disk, &edited)?;
        let mut untracked = contents.untracked.clone();
        untracked.retain(|path| !private.contains(path));
        update_index(&as_on_disk, &untracked)?;
        let on_disk = git(&["write-tree"]).sha()?;
        Ok(Trees { staged, on_disk })
    }

    fn conflicted_files(&self) -> Result<Vec<BString>> {
        let index = self.worktree.index(&self.repo)?;
        let conflicted = index
            .entries()
            .iter()
            .filter(|entry| entry.stage_raw() != 0)
            .map(|entry| entry.path(&index).to_owned());
        Ok(conflicted.collect())
    }
}

/// Whether a new file is neither large nor secret.
pub fn belongs_in_git(path: &Path) -> bool {
    // A deletion or a link has no content that could be large or secret.
    let size = match path.symlink_metadata() {
        Ok(found) if found.is_file() => found.len(),
        _ => return true,
    };
    if size > LARGEST_NEW_FILE || secret::is_credential_file(&path.to_string_lossy()) {
        return false;
    }
    // A file that cannot be read can still be moved.
    std::fs::read(path)
        .or_trace("read a file to look for secrets")
        .is_some_and(|bytes| secret::find(&bytes.to_str_lossy()).is_empty())
}

#[cfg(test)]
mod tests {
    use crate::camp::fixture::Fixture;

    #[test]
    fn the_staged_and_the_later_version_are_both_kept_and_the_camp_is_unchanged() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.sh(
            &camp,
            "echo staged >a; git add a; echo later >a; echo new >b; rm README.md",
        );
        let status = "git status --porcelain=v2 --branch";
        let before = fixture.sh(&camp, status);

        let commit = camp.as_commit().unwrap();
        let versions = fixture.sh(&camp, &format!("git show {commit}~1:a {commit}:a"));
        assert_eq!(versions, "staged\nlater");
        let changes = fixture.sh(&camp, &format!("git diff --name-status HEAD {commit}"));
        assert_eq!(changes, "D\tREADME.md\nA\ta\nA\tb");
        assert_eq!(fixture.sh(&camp, status), before);
    }

    #[test]
    fn a_half_resolved_conflict_is_kept_as_it_is_on_disk() {
        let fixture = Fixture::new();
        let camp = fixture.camp(1);
        fixture.scratch.commit("README.md", "theirs");
        fixture.sh(
            &camp,
            "echo ours >README.md; git commit -qam ours; git merge main || echo both >README.md",
        );
        let commit = camp.as_commit().unwrap();
        let kept = fixture.sh(&camp, &format!("git show {commit}:README.md"));
        assert_eq!(kept, "both");
        let parent = fixture.scratch.sha(&format!("{commit}~1"));
        assert_eq!(Some(parent), camp.head().unwrap());
    }
}
