//! Programs that care how a repository and its worktrees are configured.

use serde_json::json;

use crate::{repo, scripted};

#[test]
fn claude_code_still_makes_worktrees_of_its_own_after_a_dispatch_and_a_landing() {
    let (r, _model) = scripted(repo(), "claude", json!([{"text": "Hello."}]));
    r.ok("git vx init");
    r.ok(f!("git vx land {}", r.done("save a")));
    r.ok("echo hi | claude -p --worktree x");
    assert_has!(r.ok("git worktree list"), ".claude/worktrees/x");
}

#[test]
fn git_crypt_works_for_soldiers_and_checks_and_a_camp_cannot_take_the_users_key_away() {
    let r = repo();
    r.ok("git-crypt init; save .gitattributes '*.enc filter=git-crypt'; save a.enc plain");
    r.configure("[[check]]\nrun = 'grep -q plain a.enc'");
    r.ok("git-crypt export-key $T/key");
    let id = r.done("grep -q plain a.enc && save b.enc second");
    r.ok("save meanwhile");
    r.ok(f!("git vx land {id}"));
    assert_eq!(r.ok("cat b.enc"), "second");
    assert_has!(r.ok("git cat-file blob main:b.enc | head -c 9"), "GITCRYPT");

    // The same camps serve again, and follow the checkout in both directions.
    r.ok("git-crypt lock");
    let id = r.done("grep -q GITCRYPT a.enc && save c");
    r.ok(f!("git vx strike {id} --discard"));
    assert_eq!(r.ok("find .git -path '*-camp-*/git-crypt/keys/*'"), "");
    r.ok("git-crypt unlock $T/key");
    let id = r.done("grep -q plain a.enc && save d");
    r.ok(f!("git vx verify {id}"));

    r.camp(&id).ok("git-crypt lock");
    r.ok("cmp $T/key .git/git-crypt/keys/default");
}

#[test]
fn a_hook_in_the_configuration_of_a_newer_git_runs_in_camps_but_not_for_the_ledger() {
    let r = crate::outside::plain_repo();
    r.ok("ln -sf $TOOLS/new-git/bin/git $T/bin/git");
    r.script("$T/bin/no-ledger", "! grep -q ' refs/vexillum/'");
    for (name, event, command) in [
        ("it's.strict", "reference-transaction", "no-ledger"),
        ("log", "pre-commit", "touch $T/committed"),
        ("new", "post-checkout", "git init -q $T/own; true"),
        ("push", "pre-push", "touch $T/pushed"),
    ] {
        r.ok(f!(
            "git config \"hook.{name}.event\" {event}; git config \"hook.{name}.command\" '{command}'"
        ));
    }
    r.exits(128, "git update-ref refs/vexillum/x HEAD");
    r.ok(f!("git vx land {}", r.done("save a")));
    assert_has!(r.run("git vx doctor").stdout, "hooks fire in camps");
    r.ok("test -e $T/committed && test ! -e $T/pushed && test -d $T/own/.git");
}

#[test]
fn a_repository_of_another_user_works_where_a_variable_calls_it_safe() {
    // Git's own switch for its tests, since only root can give a folder away.
    let r = repo().env("GIT_TEST_ASSUME_DIFFERENT_OWNER", 1);
    assert_has!(r.exits(128, "git status"), "dubious ownership");
    let r = r
        .env("GIT_CONFIG_COUNT", 1)
        .env("GIT_CONFIG_KEY_0", "safe.directory")
        .env("GIT_CONFIG_VALUE_0", "*");
    r.ok(f!("git vx land {}", r.done("save a")));
}
