use super::{super::scratch::Scratch, *};

/// `main` is checked out, and `next` is ahead of it: it edits `edited` and adds `new/file`.
struct Landing {
    scratch: Scratch,
    main: Branch,
    from: Sha,
    to: Sha,
}

impl Landing {
    fn new() -> Self {
        let scratch = Scratch::new();
        let from = scratch.commit("edited", "old\n");
        scratch.sh("git checkout -qb next");
        scratch.commit("edited", "new\n");
        let to = scratch.commit("new/file", "new\n");
        scratch.sh("git checkout -q main");
        Self {
            scratch,
            main: "main".parse().unwrap(),
            from,
            to,
        }
    }

    fn advance(&self) -> Result<Advance> {
        let repo = self.scratch.repo();
        repo.advance(&self.main, self.from, self.to, "the reason")
    }

    fn rehearse(&self) -> Result<()> {
        let repo = self.scratch.repo();
        repo.rehearse_advance(&self.main, self.from, self.to)
    }

    /// The branch, the index and every file of the checkout.
    fn state(&self) -> String {
        self.scratch.sh("git rev-parse main; git ls-files --stage
            find . -name .git -prune -o -type f -exec cksum {} + | sort")
    }
}

#[test]
fn the_branch_and_its_checkout_move_and_other_uncommitted_work_stays() {
    let landing = Landing::new();
    let scratch = &landing.scratch;
    scratch.sh("echo mine >README.md; echo mine >untracked; touch -t 200101010000 edited");
    let before = landing.state();
    landing.rehearse().unwrap();
    assert_eq!(landing.state(), before);

    assert_eq!(landing.advance().unwrap(), Advance::Moved);
    assert_eq!(scratch.sha("main"), landing.to);
    assert_eq!(scratch.sh("git status -s"), " M README.md\n?? untracked");
    assert_eq!(scratch.sh("git log -g -1 --format=%gs main"), "the reason");
}

#[test]
fn a_branch_that_is_checked_out_nowhere_moves_alone() {
    let landing = Landing::new();
    landing.scratch.sh("git checkout -q --detach");
    assert_eq!(landing.advance().unwrap(), Advance::Moved);
    assert_eq!(landing.scratch.sha("main"), landing.to);
    assert_eq!(landing.scratch.sh("cat edited"), "old");
}

#[test]
fn a_branch_that_has_moved_meanwhile_is_left_alone() {
    let landing = Landing::new();
    landing.scratch.commit("other", "text");
    let before = landing.state();
    assert_eq!(landing.advance().unwrap(), Advance::Overtaken);
    assert_eq!(landing.state(), before);
}

#[test]
fn a_branch_that_git_cannot_lock_is_an_error() {
    let landing = Landing::new();
    landing
        .scratch
        .sh("touch -t 200101010000 .git/refs/heads/main.lock");
    // With no git at work the lock would be stale, and removed. This one waits for its input.
    let mut holder = std::process::Command::new("git")
        .args(["hash-object", "--stdin"])
        .current_dir(&landing.scratch.path)
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let before = landing.state();
    let advanced = landing.advance();
    holder.wait().unwrap();
    let error = Refusal::of(&advanced.unwrap_err()).message;
    assert!(error.contains("main.lock"), "{error}");
    assert_eq!(landing.state(), before);
}

#[test]
fn whatever_would_be_harmed_is_refused_and_nothing_changes() {
    for (situation, complaint) in [
        ("echo mine >edited", "uncommitted changes"),
        ("echo mine >edited; git add edited", "uncommitted changes"),
        ("echo mine >new", "untracked or ignored"),
        (
            "echo new >.gitignore; mkdir new; echo mine >new/file",
            "untracked or ignored",
        ),
        (
            "git init -q new/file; echo mine >new/file/inside",
            "untracked or ignored",
        ),
        ("git merge -q --no-ff --no-commit next", "is under way"),
        ("git rebase -q --exec false HEAD~1 || true", "being rebased"),
        ("mkdir .git/rebase-merge", "is under way"),
        ("git bisect start", "being bisected"),
    ] {
        let landing = Landing::new();
        landing.scratch.sh(situation);
        let before = landing.state();
        let rehearsed = landing.rehearse().unwrap_err();
        let real = landing.advance().unwrap_err();
        for error in [rehearsed, real] {
            let message = error.to_string();
            assert!(message.contains(complaint), "{situation}: {message}");
        }
        assert_eq!(landing.state(), before, "{situation}");
        let left = "find .git -name main.lock -o -name 'index.lock' -o -name 'vexillum-index*'";
        assert_eq!(landing.scratch.sh(left), "", "{situation}");
    }
}
