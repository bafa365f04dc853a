//! Fetch and push. Nothing here can force a remote ref.

use std::process::Output;

use anyhow::Result;

use super::{Git, RefUpdate, Repo};
use crate::{
    process::OrTrace,
    refusal::Code,
    task::{Branch, Sha},
};

/// What git calls a remote unless it is told otherwise.
const ORIGIN: &str = "origin";

/// Whether the user's `pre-push` hook runs. It is meant for code, and not for the ledger.
#[derive(Clone, Copy, PartialEq)]
pub enum PushHooks {
    Run,
    Skip,
}

#[derive(Debug, PartialEq)]
pub enum Push {
    Accepted,
    /// The remote has moved, or declined. Git's words say which.
    Rejected(String),
}

impl Repo {
    pub fn remote_names(&self) -> Vec<String> {
        let names = self.gix.remote_names();
        names.iter().map(ToString::to_string).collect()
    }

    /// `origin`, or else the only remote, or else the one that local branches track. Where that
    /// settles nothing it is `origin` after all, which `remote_url` then refuses.
    pub fn usual_remote(&self) -> String {
        let mut remotes = self.remote_names();
        if remotes.iter().any(|remote| remote == ORIGIN) {
            return ORIGIN.to_owned();
        }
        if remotes.len() > 1 {
            let config = self.gix.config_snapshot();
            let branches = config.plumbing().sections_by_name("branch");
            let tracked: Vec<String> = branches
                .into_iter()
                .flatten()
                .filter_map(|branch| Some(branch.value("remote")?.to_string()))
                .collect();
            remotes.retain(|remote| tracked.contains(remote));
        }
        match remotes.as_slice() {
            [only] => only.clone(),
            _ => ORIGIN.to_owned(),
        }
    }

    /// Whether a plain `git fetch` brings every branch of the remote. In a single-branch clone or a
    /// bare one it does not.
    pub fn fetches_every_branch(&self, remote: &str) -> bool {
        let refspec = self.setting(&format!("remote.{remote}.fetch"));
        refspec.is_some_and(|refspec| refspec.contains('*'))
    }

    /// The address of a configured remote, as the user wrote it.
    pub fn remote_url(&self, remote: &str) -> Result<String> {
        // Git would take a name with a leading dash for an option.
        if !remote.starts_with('-')
            && let Some(url) = self.setting(&format!("remote.{remote}.url"))
        {
            return Ok(url);
        }
        let remotes = self.remote_names();
        let hint = if remotes.is_empty() {
            "add one: git remote add origin <url>".to_owned()
        } else {
            format!("set ship.remote to one of: {}", remotes.join(", "))
        };
        let refusal = Code::NotFound
            .because(format!("there is no remote named `{remote}`"))
            .hint(hint)
            .suggest(remote, remotes.iter().map(String::as_str));
        Err(refusal.into())
    }

    /// Fetches exactly these refspecs, whatever the remote's own are, and prunes under them.
    pub fn fetch(&self, remote: &str, refspecs: &[String]) -> Result<()> {
        let mut fetch = self.git([
            "-c",
            "fetch.pruneTags=false",
            "fetch",
            "--prune",
            "--refmap=",
            "--progress",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-maintenance",
        ]);
        if self.is_being_pruned() {
            // What is fetched as a pack is safe from that, and loose objects are not.
            fetch = fetch.arg("--keep");
        }
        // A partial clone would otherwise fetch each note by itself when it is read.
        if self.switch(&format!("remote.{remote}.promisor")) == Some(true) {
            fetch = fetch.arg("--no-filter");
        }
        let fetch = fetch.with_caller_config().args(["--", remote]);
        fetch.args(refspecs).run_transfer()
    }

    /// Asks the remote itself.
    pub(super) fn remote_has(&self, remote: &str, branch: &Branch) -> Result<bool> {
        let name = branch.full();
        let arrivals = tempfile::NamedTempFile::new()?;
        let listing = self
            .git(["ls-remote", "--heads", "--", remote, &name])
            .with_caller_config()
            .transferring(arrivals.path())
            .text()?;
        // Git also lists a ref whose name only ends in this one.
        Ok(listing
            .lines()
            .any(|line| line.ends_with(&format!("\t{name}"))))
    }

    /// Pushes each commit to the ref named with it.
    pub fn push(&self, remote: &str, updates: &[(Sha, String)], hooks: PushHooks) -> Result<Push> {
        let mut push = self.git([
            "push",
            "--porcelain",
            "--progress",
            "--no-follow-tags",
            "--no-recurse-submodules",
        ]);
        if hooks == PushHooks::Skip {
            push = push.arg("--no-verify");
        }
        push = push.with_caller_config().args(["--", remote]);
        for (commit, name) in updates {
            push = push.arg(format!("{commit}:{name}"));
        }
        let arrivals = tempfile::NamedTempFile::new()?;
        // A hook may run tests for a long time without a word.
        push = if hooks == PushHooks::Run && self.has_hook(self.root(), &["pre-push"]) {
            push.running("your pre-push hook")
        } else {
            push.transferring(arrivals.path())
        };
        let output = without_progress(push.output()?);
        if output.status.success() {
            self.track_pushed(remote, updates)
                .or_trace("note what was pushed");
            return Ok(Push::Accepted);
        }
        // `--porcelain` marks each ref that was refused with `!`.
        let stdout = String::from_utf8_lossy(&output.stdout);
        let rejected: Vec<&str> = stdout.lines().filter(|it| it.starts_with('!')).collect();
        if rejected.is_empty() {
            // Git leaves its own stdout to the `pre-push` hook.
            return Err(push.failure(&[output.stdout.as_slice(), &output.stderr].concat()));
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let words = format!("{}\n{}", rejected.join("\n"), stderr.trim());
        Ok(Push::Rejected(words))
    }

    /// A strike goes by the remote-tracking branches to tell that work has been pushed. Git moves
    /// only those that the clone is set to fetch.
    fn track_pushed(&self, remote: &str, pushed: &[(Sha, String)]) -> Result<()> {
        let mut updates = Vec::new();
        for (commit, name) in pushed {
            if let Some(branch) = Branch::from_ref(name)
                && self.tracking_tip(remote, &branch)? != Some(*commit)
            {
                updates.push(RefUpdate::Put {
                    name: format!("refs/remotes/{remote}/{branch}"),
                    new: *commit,
                });
            }
        }
        if updates.is_empty() {
            return Ok(());
        }
        self.update_refs(&updates)
    }
}

impl Git {
    /// Like `run`, for a fetch that has been given `--progress`.
    pub(super) fn run_transfer(self) -> Result<()> {
        let arrivals = tempfile::NamedTempFile::new()?;
        let git = self.transferring(arrivals.path());
        let output = without_progress(git.output()?);
        if !output.status.success() {
            return Err(git.failure(&output.stderr));
        }
        Ok(())
    }
}

/// Takes out of stderr what `--progress` has added, so that only complaints are left.
fn without_progress(mut output: Output) -> Output {
    const REPORTS: [&str; 3] = ["Total ", "Delta compression ", "Enumerating objects: "];
    let stderr = String::from_utf8_lossy(&output.stderr);
    let mut kept = Vec::new();
    for line in stderr.lines() {
        // A meter is drawn again and again on one line. A complaint may follow one that broke off.
        let last = line.rsplit('\r').next().unwrap_or(line);
        let words = last.strip_prefix("remote: ").unwrap_or(last).trim_end();
        let is_meter = words.contains("% (") || words.ends_with(", done.");
        if !is_meter && !REPORTS.iter().any(|start| words.starts_with(start)) {
            kept.push(last);
        }
    }
    output.stderr = kept.join("\n").into_bytes();
    output
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    #[test]
    fn a_push_never_forces_and_tells_a_rejection_from_a_failure() {
        let origin = Scratch::new();
        let clone = origin.clone_as("clone");
        let first = clone.sha("HEAD");
        let second = clone.commit("file", "text");
        let repo = clone.repo();
        let push = |commit, hooks| repo.push("origin", &[(commit, "refs/shared/a".into())], hooks);

        clone.sh("mkdir .git/hooks; ln -s /usr/bin/false .git/hooks/pre-push");
        assert!(push(second, PushHooks::Run).is_err());
        assert_eq!(push(second, PushHooks::Skip).unwrap(), Push::Accepted);
        assert!(matches!(
            push(first, PushHooks::Skip),
            Ok(Push::Rejected(_))
        ));
        assert_eq!(origin.sha("refs/shared/a"), second);
    }

    #[test]
    fn a_rejection_has_the_remotes_words_and_none_of_the_progress() {
        let origin = Scratch::new();
        let clone = origin.clone_as("clone");
        origin.write(
            ".git/hooks/pre-receive",
            "#!/bin/sh\necho Not today; exit 1",
        );
        origin.sh("chmod +x .git/hooks/pre-receive");
        let update = (clone.commit("file", "text"), "refs/shared/a".into());
        let pushed = clone.repo().push("origin", &[update], PushHooks::Skip);
        let Ok(Push::Rejected(words)) = pushed else {
            panic!("{pushed:?}");
        };
        let lines: Vec<&str> = words.lines().map(str::trim_end).collect();
        assert_eq!(lines[1], "remote: Not today", "{words}");
        assert_eq!(lines.len(), 3, "{words}");
    }

    #[test]
    fn a_fetch_brings_and_prunes_only_what_was_asked_for() {
        let origin = Scratch::new();
        let clone = origin.clone_as("clone");
        origin.commit("file", "text");
        origin.sh("git tag v1; git update-ref refs/shared/new HEAD");
        clone.sh("git update-ref refs/copy/gone HEAD");
        let refspec = "+refs/shared/*:refs/copy/*".to_owned();
        clone.repo().fetch("origin", &[refspec]).unwrap();
        let refs = clone.sh("git for-each-ref --format='%(refname)' refs/copy refs/tags");
        assert_eq!(refs, "refs/copy/new");
        assert_eq!(clone.sha("origin/main"), origin.sha("main~1"));
    }
}
