//! Builds merges and copies of commits without touching any checkout.

use anyhow::{Result, ensure};
use gix::{
    bstr::ByteSlice,
    objs::{CommitRef, Kind},
};

use super::{Change, Commit, Git, Repo, merge_folder::MergeFolder};
use crate::task::Sha;

const UTF_8: &str = "UTF-8";

#[derive(Debug, PartialEq)]
pub enum Merge {
    /// The tree that results.
    Clean(Sha),
    /// The paths that conflict.
    Conflict(Vec<String>),
}

impl Repo {
    /// The tree that merging `theirs` into `ours` gives, by the attributes and merge drivers of `ours`.
    pub fn merge(&self, ours: Sha, theirs: Sha) -> Result<Merge> {
        self.merge_by_rules_of(ours, ours, theirs)
    }

    fn merge_by_rules_of(&self, rules: Sha, ours: Sha, theirs: Sha) -> Result<Merge> {
        // Where one contains the other, no git process is needed.
        let base = self.merge_base(ours, theirs)?;
        if base == Some(ours) {
            return Ok(Merge::Clean(self.tree_of(theirs)?));
        }
        if base == Some(theirs) {
            return Ok(Merge::Clean(self.tree_of(ours)?));
        }
        let folder = MergeFolder::for_merge(self, rules, base, [ours, theirs])?;
        let git = match &folder {
            Some(folder) => folder.git(["merge-tree"]),
            None => self.git(["merge-tree"]),
        };
        // Git would walk down a whole stack to find where the two part.
        let ours = match self.origin_in_place_of(ours, theirs)? {
            Some(origin) => self.scratch_commit(self.tree_of(ours)?, &[origin])?,
            None => ours,
        };
        let git = git
            .args(["--write-tree", "--name-only", "--no-messages", "-z"])
            .arg(ours)
            .arg(theirs);
        let output = git.output()?;
        // Git prints the tree, and then each path that conflicts.
        let stdout = output.stdout.to_str_lossy();
        let mut fields = stdout.split('\0').filter(|field| !field.is_empty());
        let tree = fields.next();
        match (output.status.code(), tree) {
            (Some(0), Some(tree)) => Ok(Merge::Clean(tree.parse()?)),
            (Some(1), Some(_)) => Ok(Merge::Conflict(fields.map(String::from).collect())),
            _ => Err(git.failure(&output.stderr)),
        }
    }

    /// For each of `others`, the files that conflict if it is merged into `ours`, or None if it
    /// merges cleanly. All are children of `base`. One git does all the merges, and stores nothing.
    pub fn conflicts_with_each(
        &self,
        base: Sha,
        ours: Sha,
        others: &[Sha],
    ) -> Result<Vec<Option<Vec<String>>>> {
        if others.is_empty() {
            return Ok(Vec::new());
        }
        let mut pairs = String::new();
        for other in others {
            pairs += &format!("{ours} {other}\n");
        }
        let folder = MergeFolder::for_trials(self, base, ours, others)?;
        let stdout = folder
            .git(["merge-tree", "--stdin", "--name-only", "--no-messages"])
            .input(pairs)
            .bytes()?;

        // For each merge git prints whether it is clean, the tree, each path that conflicts, and
        // an empty field.
        let mut conflicts = Vec::new();
        for answer in stdout.to_str_lossy().split_terminator("\0\0") {
            let mut fields = answer.split('\0');
            let is_clean = fields.next() == Some("1");
            let files = fields.skip(1).map(String::from).collect();
            conflicts.push(if is_clean { None } else { Some(files) });
        }
        ensure!(
            conflicts.len() == others.len(),
            "git merge-tree left out a merge"
        );
        Ok(conflicts)
    }

    /// Merges into the tree of `onto` only what `commit` changed, by the attributes and merge drivers
    /// of the commit `rules`.
    pub fn pick(&self, commit: &Commit, onto: Sha, rules: Sha) -> Result<Merge> {
        // Git 2.39 cannot be told a merge base. So `onto` gets a stand-in with the same tree, whose
        // parent is the base that is wanted.
        let base = commit.parents.first().copied();
        let stand_in = self.scratch_commit(self.tree_of(onto)?, base.as_slice())?;
        self.merge_by_rules_of(rules, stand_in, commit.id)
    }

    /// A commit that no branch will ever hold.
    pub fn scratch_commit(&self, tree: Sha, parents: &[Sha]) -> Result<Sha> {
        self.scratch_commit_saying(tree, parents, "scratch commit of git vx")
    }

    /// Like `scratch_commit`, for one whose message will be read.
    pub fn scratch_commit_saying(&self, tree: Sha, parents: &[Sha], message: &str) -> Result<Sha> {
        let commit = self.stage_commit(tree, parents, message, &self.user())?;
        self.flush()?;
        Ok(commit)
    }

    /// The tree of `commit` with the new side of each change.
    pub fn tree_with(&self, commit: Sha, changes: &[Change]) -> Result<Sha> {
        let mut editor = self.gix.edit_tree(self.tree_of(commit)?.0)?;
        for change in changes {
            match change.new {
                Some(entry) => editor.upsert(&change.path, entry.mode.kind(), entry.id.0)?,
                None => editor.remove(&change.path)?,
            };
        }
        Ok(Sha(editor.write()?.detach()))
    }

    /// A commit as the user would make it: their identity, and their signature if they sign.
    pub fn user_commit(&self, tree: Sha, parents: &[Sha], message: &str) -> Result<Sha> {
        self.commit_tree(tree, parents, UTF_8)
            .input(format!("{}\n", message.trim_end()))
            .sha()
    }

    /// Like `user_commit`, with the author and message of `original`.
    pub fn copy_commit(&self, original: Sha, tree: Sha, parent: Sha) -> Result<Sha> {
        let data = self.read(original, Kind::Commit)?;
        let commit = CommitRef::from_bytes(&data, self.hash_kind())?;
        let author = commit.author()?;
        let encoding = commit.encoding.map(|name| name.to_str_lossy());
        self.commit_tree(tree, &[parent], encoding.as_deref().unwrap_or(UTF_8))
            .env("GIT_AUTHOR_NAME", author.name.to_os_str()?)
            .env("GIT_AUTHOR_EMAIL", author.email.to_os_str()?)
            .env("GIT_AUTHOR_DATE", format!("@{}", author.time))
            .input(commit.message.to_vec())
            .sha()
    }

    /// `encoding` is that of the message, which may not be the one in which the user types.
    fn commit_tree(&self, tree: Sha, parents: &[Sha], encoding: &str) -> Git {
        let setting = format!("i18n.commitEncoding={encoding}");
        let mut git = self
            .git(["-c", &setting, "commit-tree"])
            .with_caller_config();
        // Unlike `git commit`, it does not read this setting itself.
        if self.switch("commit.gpgSign") == Some(true) {
            git = git.arg("-S").running("your signing program");
        }
        git = git.arg(tree);
        for parent in parents {
            git = git.arg("-p").arg(parent);
        }
        git
    }
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    /// `main` adds `ours`. `topic` adds `first` and then `second`.
    fn diverged() -> Scratch {
        let scratch = Scratch::new();
        scratch.sh("git checkout -qb topic");
        scratch.commit("first", "1");
        scratch.commit("second", "2");
        scratch.sh("git checkout -q main");
        scratch.commit("ours", "0");
        scratch
    }

    #[test]
    fn a_merge_gives_the_tree_that_git_merge_does() {
        let scratch = diverged();
        let repo = scratch.repo();
        let topic = scratch.sha("topic");
        let merged = repo.merge(scratch.sha("main"), topic).unwrap();
        scratch.sh("git merge -q --no-edit topic");
        assert_eq!(merged, Merge::Clean(scratch.sha("main^{tree}")));
        assert_eq!(repo.merge(scratch.sha("main"), topic).unwrap(), merged);
        assert_eq!(repo.merge(topic, scratch.sha("main")).unwrap(), merged);
    }

    #[test]
    fn a_conflict_names_its_paths() {
        let scratch = diverged();
        let ours = scratch.commit("second", "other");
        let merged = scratch.repo().merge(ours, scratch.sha("topic")).unwrap();
        assert_eq!(merged, Merge::Conflict(vec!["second".into()]));
    }

    #[test]
    fn a_pick_gives_the_tree_that_git_cherry_pick_does() {
        let scratch = diverged();
        let repo = scratch.repo();
        let last = repo.commit(scratch.sha("topic")).unwrap();
        let picked = repo
            .pick(&last, scratch.sha("main"), scratch.sha("main"))
            .unwrap();
        scratch.sh("git cherry-pick topic");
        assert_eq!(picked, Merge::Clean(scratch.sha("main^{tree}")));
    }

    #[test]
    fn a_copy_keeps_the_author_the_date_and_the_message() {
        let scratch = Scratch::new();
        scratch.sh("git commit -q --allow-empty -m Subject -m Body \
            --author 'Ann <ann@example.com>' --date '2001-02-03 04:05:06 +0530'");
        let original = scratch.sha("HEAD");
        let tree = scratch.sha("HEAD^{tree}");
        let copy = scratch.repo().copy_commit(original, tree, original);
        let shown = |id: Sha| scratch.sh(&format!("git log -1 --format='%an %ae %ai %B' {id}"));
        assert_eq!(shown(copy.unwrap()), shown(original));
    }
}
