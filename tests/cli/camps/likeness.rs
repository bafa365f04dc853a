//! A camp is like a worktree that `git worktree add` makes from the checkout.

use crate::support::Repo;

const LIST_FILES: &str =
    "find . -type f ! -name .git ! -path './.vexillum/*' | LC_ALL=C sort | xargs";

#[test]
fn the_checkouts_own_configuration_carries_over_and_a_soldiers_does_not() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'git config user.name >>$T/checked'");
    r.ok("git config extensions.worktreeConfig true");
    for name in ["First", "Second"] {
        r.ok(f!("git config --worktree user.name {name}"));
        let id = r.done(f!(
            "git config left.over || save {name}; git config --worktree left.over yes"
        ));
        r.ok(f!("git vx land {id}"));
        assert_eq!(r.ok("git log -1 --format=%an"), name);
    }
    assert_eq!(r.ok("cat $T/checked"), "First\nSecond");
}

#[test]
fn post_checkout_runs_once_for_each_task_and_is_told_that_the_worktree_is_new() {
    let r = Repo::new();
    r.script(
        ".git/hooks/post-checkout",
        "echo $(echo $1 | tr -s 0) $2 $3 $(git branch --show-current) >>$T/log",
    );
    for file in ["in-a-new-camp", "in-a-used-one"] {
        let base = r.ok("rm -f $T/log; git rev-parse main");
        let id = r.done(f!("save {file}"));
        assert_eq!(r.ok("cat $T/log"), format!("0 {base} 1 vexillum/{id}"));
        r.ok(f!("git vx land {id}"));
    }
}

#[test]
fn a_sparse_checkout_gets_one_word_about_camps_being_whole() {
    let r = Repo::new();
    let dispatch = || r.exits(0, "git vx dispatch --harness manual x");
    assert!(!dispatch().contains("sparse"));
    r.ok("save in/a; git sparse-checkout set in");
    assert_has!(dispatch(), "camp.sparse = true");
    assert!(!dispatch().contains("sparse"));
}

#[test]
fn with_the_setting_a_soldiers_camp_follows_the_checkouts_patterns_and_a_checks_is_whole() {
    let r = Repo::new();
    r.configure("camp.sparse = true\n[[check]]\nrun = 'test -e one/a && test -e two/a'");
    r.ok("save one/a; save two/a");
    let mut camps = Vec::new();
    for (change, files) in [
        ("set one .vexillum", "./README.md ./one/a"),
        ("set --sparse-index two .vexillum", "./README.md ./two/a"),
        ("disable", "./README.md ./one/a ./two/a"),
        ("set --no-cone /one /.vexillum", "./one/a"),
    ] {
        r.ok(f!("git sparse-checkout {change}"));
        let id = r.done(f!("{LIST_FILES} >$T/seen; git status --porcelain >>$T/seen
             for file in */a; do save $file $VEXILLUM_TASK; done"));
        assert_eq!(r.ok("cat $T/seen"), files, "{change}");
        let camp = r.camp(&id);
        r.ok(f!("git vx land {id}"));
        // None of this may reach the next task.
        camp.ok("mkdir -p one two; echo stale | tee one/a two/a; git update-index --assume-unchanged one/a");
        camps.push(camp.path);
    }
    camps.dedup();
    assert_eq!(camps.len(), 1);
}

#[test]
fn a_sparse_camp_of_a_blobless_clone_downloads_nothing_outside_the_patterns() {
    let r = Repo::new();
    r.configure("camp.sparse = true");
    r.ok("save app/a; save huge/b; git config uploadpack.allowFilter true");
    r.ok("git clone -q --filter=blob:none --sparse file://$PWD $T/thin");
    let thin = r.at("thin");
    thin.ok("git sparse-checkout set app .vexillum");
    let id = thin.done("save app/c; echo draft >app/a");
    thin.ok(f!("git vx strike {id} --discard"));
    thin.ok(f!("git vx land {}", thin.done("save app/d")));
    let missing = "git rev-list --objects --missing=print main | grep -c '^?'";
    assert_eq!(thin.ok(missing), "1");
}

#[test]
fn post_checkout_can_make_a_repository_of_its_own_and_finds_no_hooks_of_ours() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'test -d build/dep/.git'");
    r.ok("echo build >>.git/info/exclude");
    // Like git, we run a hook that has no `#!` line, and give it git's own scripts.
    r.write(
        ".git/hooks/post-checkout",
        "set -e; (. git-sh-setup)
         git config core.hooksPath >>$T/paths || true
         mkdir -p build/dep; cd build/dep; git init -q; git fetch -q $T/repo main",
    );
    r.ok("chmod +x .git/hooks/post-checkout");
    let id = r.done("test -d build/dep/.git && ! git hook run pre-push && save f");
    r.ok(f!("git vx land {id}"));
    assert_eq!(r.ok("cat $T/paths; git config core.bare"), "false");
}

#[test]
fn the_brief_says_that_a_camp_is_sparse_only_if_it_is() {
    let r = Repo::new();
    r.configure("camp.sparse = true");
    r.ok("save in/a; save out/b");
    r.done("! grep -q sparse && save whole");
    r.ok("git sparse-checkout set in .vexillum");
    r.done("grep -q 'sparse-checkout add' && git sparse-checkout add out && test -e out/b && save out/c");
}

#[test]
fn no_plain_text_is_salvaged_after_git_crypt_has_locked_the_checkout() {
    let r = Repo::new();
    // Like git-crypt, it needs the key of the worktree that it runs in.
    r.script(
        "$T/bin/git-crypt",
        "test -e $(git rev-parse --git-dir)/git-crypt/keys/default && tr a-z n-za-m",
    );
    r.ok(
        "mkdir -p .git/git-crypt/keys; echo key >.git/git-crypt/keys/default
          git config filter.git-crypt.clean 'git-crypt clean'
          git config filter.git-crypt.smudge 'git-crypt smudge'
          save .gitattributes '*.enc filter=git-crypt'; save a.enc plain",
    );
    let open = r.done("save f; echo plain >new.enc");
    let landed = r.done("save g");
    let idle = r.camp(&landed);
    r.ok(f!("git vx land {landed}"));
    idle.ok("echo plain >>a.enc");

    r.ok("rm -r .git/git-crypt; git config --remove-section filter.git-crypt; rm a.enc; git checkout a.enc");
    r.done("grep -q cynva a.enc && save h");
    r.ok(f!("git vx strike {open} --discard"));
    let salvaged = r.ok("git log -p --glob=refs/vexillum-local/salvage --not main");
    assert_eq!(salvaged.matches("+cynva").count(), 2, "{salvaged}");
    assert!(!salvaged.contains("plain"), "{salvaged}");
}
