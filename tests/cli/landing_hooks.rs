//! A landing runs the user's `commit-msg` and `post-merge` hooks, as their own merge would.

use crate::{
    shipping::with_forge,
    support::{Repo, eventually},
};

const COMMIT_MSG: &str = ".git/hooks/commit-msg";
const POST_MERGE: &str = ".git/hooks/post-merge";

#[test]
fn a_message_that_commit_msg_refuses_does_not_land_and_another_can_be_given() {
    for strategy in ["merge", "squash"] {
        let r = Repo::new();
        let id = r.done("save a");
        let base = r.ok("save moved; git rev-parse main");
        r.script(
            COMMIT_MSG,
            "grep -q '^feat: ' $1 || { seq 100; echo name a type; exit 3; }
            grep -v Vexillum $1 >$T/edited; echo 'Change-Id: I1' >>$T/edited; cp $T/edited $1",
        );
        let land = format!("git vx land {id} --strategy {strategy}");
        assert_has!(
            r.exits(1, &land),
            "your commit-msg hook refused",
            "name a type",
            f!("git vx land {id} -m")
        );
        assert_eq!(
            (r.ok("git rev-parse main"), r.state(&id)),
            (base, "done".to_owned())
        );

        r.ok(f!("{land} -m 'feat: a'"));
        assert_eq!(
            r.ok("git log -1 --format=%B"),
            format!("feat: a\n\nChange-Id: I1\nVexillum-Task: {id}")
        );
    }
}

#[test]
fn the_hint_of_a_refused_message_lands_the_same_commits_in_the_same_way() {
    for (part, files) in [("", "a\nb"), ("--commit vexillum/$ID^", "a")] {
        let r = Repo::new();
        let id = r.done("save a; save b");
        r.script(COMMIT_MSG, "grep -q '^feat: ' $1");
        let said = r.exits(1, f!("ID={id}; git vx land $ID --strategy squash {part}"));
        let (_, hinted) = said.split_once("give another: ").unwrap();
        r.ok(&hinted
            .lines()
            .next()
            .unwrap()
            .replace("<message>", "feat: a"));
        assert_eq!(r.ok("git log --format=%s main@{1}..main"), "feat: a");
        assert_eq!(r.ok("git diff --name-only main@{1} main"), files);
    }
}

#[test]
fn a_hook_that_knows_a_merge_by_merge_head_is_told_of_in_the_refusal() {
    let r = Repo::new();
    let id = r.done("save a");
    r.ok("save moved");
    r.script(COMMIT_MSG, "git rev-parse -q --verify MERGE_HEAD");
    assert_has!(r.exits(1, f!("git vx land {id}")), "no MERGE_HEAD");
    let of_squash = r.exits(1, f!("git vx land {id} --strategy squash"));
    assert!(!of_squash.contains("MERGE_HEAD"), "{of_squash}");
}

#[test]
fn commit_msg_sees_no_fast_forward_rebase_or_trial_and_can_be_turned_off() {
    let r = Repo::new();
    let [a, b, c] = ["a", "b", "c"].map(|file| r.done(f!("save {file}")));
    r.script(COMMIT_MSG, "exit 1");
    r.ok(f!(
        "git vx land {a}; git vx verify {b}; git vx land {b} --dry-run; git vx land {b} --strategy rebase
        git -c core.hooksPath=/dev/null vx land {c}"
    ));
}

#[test]
fn post_merge_runs_once_where_the_base_is_checked_out_and_sees_what_changed() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'test ! -e bad'");
    r.script(
        "hooks/post-merge",
        "echo $1 ${PWD##*/} $(git diff --name-only ORIG_HEAD HEAD) >>$T/ran; echo installed",
    );
    r.ok("git add hooks; git commit -qm Hooks; git config core.hooksPath hooks");
    let [a, bad, b, c, d] = ["a", "bad", "b", "c", "d"].map(|file| r.done(f!("save {file}")));
    assert_has!(r.exits(3, f!("git vx land {a} {bad} {b}")), "installed");
    r.ok(f!(
        "git switch -qc other; git vx land {c}
        git rm -qr hooks; git worktree add -q $T/elsewhere main; git vx land {d} --strategy squash"
    ));
    assert_eq!(r.ok("cat $T/ran"), "0 repo a b\n1 elsewhere d");
}

#[test]
fn post_merge_runs_with_no_lock_held_and_its_failure_changes_no_exit_code() {
    let r = Repo::new().env("VEXILLUM_TEST_LIMIT", "5s");
    let (a, b) = (r.done("save a"), r.done("save b"));
    r.script(
        POST_MERGE,
        f!("test -e b && exit; git add a && git vx land {b} && echo no network; exit 7"),
    );
    assert_has!(
        r.exits(0, f!("git vx land {a}")),
        "your post-merge hook failed",
        "no network"
    );
    r.ok("cat a b");
}

#[test]
fn what_a_hook_printed_is_kept_for_a_landing_that_nobody_saw() {
    let r = Repo::new();
    r.configure("land.strategy = 'squash'\n[[check]]\nrun = 'true'");
    r.script(
        COMMIT_MSG,
        "if grep -q Refused $1; then echo name a type; exit 1; fi",
    );
    r.script(POST_MERGE, "echo no network; exit 1");
    let refused = r.dispatch("--land --title Refused", "save a");
    assert_has!(
        r.exits(1, f!("git vx wait {refused}")),
        "your commit-msg hook refused",
        "name a type"
    );

    let landed = r.ended("--land", "save b");
    eventually("the notice", || {
        r.show(&landed)["notices"]
            .to_string()
            .contains("no network")
    });
}

#[test]
fn a_hook_that_hangs_in_an_unattended_landing_is_ended_at_the_turns_limit() {
    let r = Repo::new();
    r.configure("land.strategy = 'squash'\nsoldiers.turn_timeout = '5s'\n[[check]]\nrun = 'true'");
    r.script(COMMIT_MSG, "if grep -q Slow $1; then sleep 600; fi");
    r.script(POST_MERGE, "sleep 600");
    let landed = r.dispatch("--land", "save b");
    let slow = r.dispatch("--land --title Slow", "save a");
    assert_has!(
        r.exits(1, f!("git vx wait {slow}")),
        "your commit-msg hook",
        "was ended"
    );
    eventually("the notice", || {
        r.show(&landed)["notices"].to_string().contains("was ended")
    });
}

#[test]
fn with_no_hook_but_ours_a_landing_starts_no_git_for_hooks() {
    let r = Repo::new();
    let id = r.done("save a");
    r.write(COMMIT_MSG, "not executable");
    r.ok(f!(
        "save moved; git vx init; test -x {POST_MERGE}; GIT_TRACE=$T/trace git vx land {id}"
    ));
    let trace = r.ok("cat $T/trace");
    assert_has!(trace, "commit-tree");
    assert!(
        !trace.contains("hook run") && !trace.contains("ORIG_HEAD"),
        "{trace}"
    );
}

#[test]
fn all_that_a_failing_pre_push_hook_printed_is_shown() {
    let r = with_forge();
    let id = r.done("save a");
    r.script(
        ".git/hooks/pre-push",
        "echo on stdout; echo on stderr >&2; exit 1",
    );
    assert_has!(r.exits(1, f!("git vx ship {id}")), "on stdout", "on stderr");
}
