//! How camps get our hooks, and that no hook installer takes them away.

use crate::support::{Repo, SECRET};

/// It moves aside whatever is where git says that hooks are, as Lefthook does.
const INSTALLER: &str = r#"folder=$(git rev-parse --git-path hooks)
for name in pre-commit prepare-commit-msg pre-push; do
    [ ! -e "$folder/$name" ] || mv "$folder/$name" "$folder/$name.old"
    printf '#!/bin/sh\necho %s >>$T/theirs\n' $name >"$folder/$name"
    chmod +x "$folder/$name"
done"#;

const OLD_KEY: &str = "'includeIf.gitdir:./worktrees/vexillum-camp-*.path'";

fn with_installer() -> Repo {
    let r = Repo::new().with_origin();
    r.script("$T/bin/install-hooks", INSTALLER);
    r
}

#[track_caller]
fn assert_guarded(camp: &Repo) {
    assert_has!(
        camp.exits(1, "git push origin HEAD:refs/heads/pushed"),
        "nothing is pushed from a camp"
    );
}

/// Leaves the configuration as the first release had it.
fn as_released(r: &Repo) {
    r.ok(f!(
        "git config --unset extensions.worktreeConfig; git config {OLD_KEY} vexillum/camps.gitconfig
         rm .git/worktrees/*/config.worktree .git/vexillum/enabled-worktree-config"
    ));
}

#[test]
fn camps_alone_get_our_hooks_without_a_conditional_include_and_a_later_setting_changes_nothing() {
    let r = Repo::new().with_origin();
    let (_, camp) = r.manual();
    assert!(!r.ok("cat .git/config").contains("include"));
    r.ok("git worktree add -q $T/vexillum-mine");
    r.ok("git config --file $T/later core.hooksPath /nowhere; git config include.path $T/later");
    camp.ok("git config --worktree core.hooksPath /nowhere");
    assert_guarded(&camp);
    let mine = r.at("vexillum-mine");
    assert_eq!(mine.ok("git config core.hooksPath"), "/nowhere");
}

#[test]
fn a_warm_dispatch_starts_no_git_for_the_hooks() {
    let r = Repo::new();
    r.ok(f!("git vx strike {} --discard", r.manual().0));
    r.script("$T/bin/git", "echo \"$*\" >>$T/gits; exec $REAL_GIT \"$@\"");
    r.ok("git-vx dispatch --harness manual again");
    let gits = r.ok("cat $T/gits");
    assert_has!(&gits, "checkout");
    assert!(!gits.contains("config") && !gits.contains("hook"), "{gits}");
}

#[test]
fn the_entry_of_the_first_release_goes_and_its_open_camps_are_never_unguarded() {
    for verb in ["dispatch --harness manual next", "init", "doctor --repair"] {
        let r = Repo::new().with_origin();
        let (_, camp) = r.manual();
        as_released(&r);
        assert_has!(r.run("git vx doctor").stdout, "includeIf");
        // The camp is looked at before and after every git of the upgrade.
        let look = format!(
            "$REAL_GIT -C {} config core.hooksPath >>$T/seen || echo none >>$T/seen",
            camp.path.display()
        );
        r.script(
            "$T/bin/git",
            f!("{look}\n$REAL_GIT \"$@\"; code=$?\n{look}\nexit $code"),
        );
        r.ok(f!("git-vx {verb}; ln -sf $REAL_GIT $T/bin/git"));

        assert!(!r.ok("cat .git/config").contains("includeIf"), "{verb}");
        let seen = r.ok("grep -v /dev/null $T/seen | sort -u");
        assert_eq!(seen, r.ok("echo $PWD/.git/vexillum/hooks"), "{verb}");
        assert_guarded(&camp);
    }
}

#[test]
fn remove_leaves_the_configuration_as_it_was_unless_the_user_has_come_to_rely_on_ours() {
    let r = Repo::new();
    let before = r.ok("cat .git/config");
    let (_, camp) = r.manual();
    camp.ok("git worktree add -q --detach $T/from-camp");
    r.ok("git vx init --remove");
    assert_eq!(r.ok("cat .git/config"), before);

    r.ok("git vx init; git config --worktree user.name Own; git vx init --remove");
    assert_eq!(r.ok("git config user.name"), "Own");
    for worktree in [camp, r.at("from-camp")] {
        worktree.exits(1, "git config core.hooksPath");
    }

    let r = Repo::new();
    r.ok("git config extensions.worktreeConfig true; git vx init; git vx init --remove");
    assert_eq!(r.ok("git config extensions.worktreeConfig"), "true");
}

#[test]
fn a_bare_repository_stays_bare_and_its_worktrees_do_not_become_so() {
    for bare in ["bare.git", "project/.bare"] {
        let r = Repo::new();
        r.ok(f!(
            "git clone -q --bare . $T/{bare}; git -C $T/{bare} worktree add -q $T/own main"
        ));
        let own = r.at("own");
        let bareness = || {
            own.ok(f!(
                "git rev-parse --is-bare-repository; git -C $T/{bare} rev-parse --is-bare-repository"
            ))
        };
        for file in ["a", "b"] {
            own.ok(f!("git vx land {}", own.done(f!("save {file}"))));
            assert_has!(own.ok("git log -1"), "Vexillum-Task");
            assert_eq!(bareness(), "false\ntrue");
        }
        own.ok("git vx init --remove");
        assert_eq!(bareness(), "false\ntrue");
        assert_eq!(own.ok("git config --local core.bare"), "true");
    }
}

#[test]
fn the_camps_of_a_submodule_keep_to_their_own_folders() {
    let r = Repo::new();
    r.ok("git clone -q . $T/library; git submodule -q add $T/library sub; git commit -qm sub");
    let sub = r.at("repo/sub");
    sub.configure("[[check]]\nrun = 'test $(git rev-parse --show-toplevel) = $PWD'");
    r.ok("git commit -qam newer");
    let (id, camp) = sub.manual();
    // This writes `core.worktree` into the file that all of the submodule's worktrees share.
    r.ok("git submodule -q update");
    for worktree in [&sub, &camp] {
        worktree.ok("test $(git rev-parse --show-toplevel) = $PWD");
    }
    camp.ok("save a a -m 'Delivered: a'");
    sub.ok(f!("git vx land {id}; test -e a"));
    sub.ok(f!("git vx land {}; test -e b", sub.done("save b")));
}

#[test]
fn an_installer_in_the_setup_finds_a_plain_worktree_and_its_hooks_run_after_ours() {
    let r = with_installer();
    r.configure("camp.setup = 'test -z \"$(git config core.hooksPath)\" && install-hooks'");
    let id = r.done("save a");
    assert_eq!(r.ok("cat $T/theirs"), "pre-commit\nprepare-commit-msg");
    assert_has!(r.ok(f!("git log -1 vexillum/{id}")), "Vexillum-Task");
    r.ok("test -x .git/hooks/pre-push");
    assert_guarded(&r.camp(&id));
}

#[test]
fn a_camp_gets_our_hooks_back_even_if_its_setup_fails() {
    let r = with_installer();
    r.configure("camp.setup = 'pwd >$T/camp; install-hooks; false'");
    let id = r.ended("", "true");
    assert_eq!(r.state(&id), "failed: setup");
    let hooks = r.ok("git -C $(cat $T/camp) config core.hooksPath");
    assert_has!(hooks, ".git/vexillum/hooks");
}

#[test]
fn an_installer_in_the_middle_of_a_turn_displaces_no_guard() {
    let r = with_installer();
    let id = r.done(f!(
        "install-hooks; save a
        install-hooks; git push origin HEAD:main 2>$T/push
        echo {} >key; git add key; install-hooks; git commit -m key 2>$T/commit; git rm -qf key",
        // Spelled so that the soldier's own command holds no secret.
        SECRET.replacen('_', "''_", 1)
    ));
    assert_has!(r.ok("cat $T/push"), "nothing is pushed from a camp");
    assert_has!(r.ok("cat $T/commit"), "secrets");
    assert_has!(
        r.ok(f!("git log -1 vexillum/{id}")),
        "Save a",
        "Vexillum-Task"
    );
}

#[test]
fn a_hook_that_installs_itself_again_displaces_no_guard() {
    let r = with_installer();
    r.script(".git/hooks/pre-commit", "install-hooks");
    let (id, camp) = r.manual();
    assert_has!(camp.ok("save a; git log -1"), f!("Vexillum-Task: {id}"));
    assert_guarded(&camp);
}

#[test]
fn doctor_makes_a_guard_fire_and_runs_no_hook_of_anyone_elses() {
    let r = with_installer();
    r.script(".git/hooks/pre-push", "echo own >>$T/theirs");
    let (_, camp) = r.manual();
    let (_, other) = r.manual();
    for damage in [
        "install-hooks",
        "chmod -x $(git rev-parse --git-path hooks)/pre-push",
        "rm $(git rev-parse --git-dir)/config.worktree",
        // The script is ours and is in its place, but it no longer reaches git vx.
        "echo vx=$(which true) >>$(git rev-parse --git-path hooks)/places",
    ] {
        assert_has!(r.run("git vx doctor").stdout, "hooks fire in camps");
        other.ok(damage);
        assert_has!(r.run("git vx doctor").stdout, "do not fire in camps");
        assert_has!(
            r.run("git vx doctor --repair").stdout,
            "hooks for camps again"
        );
        assert_guarded(&camp);
        assert_guarded(&other);
    }
    r.ok("test ! -e $T/theirs");
}

#[test]
fn settings_from_variables_reach_every_git_but_cannot_turn_the_guards_off() {
    let r = Repo::new().with_origin();
    r.configure("[[check]]\nrun = 'git config given.here'");
    let r = r
        .env("GIT_CONFIG_COUNT", 3)
        .env("GIT_CONFIG_KEY_0", "core.hooksPath")
        .env("GIT_CONFIG_VALUE_0", "/dev/null")
        .env("GIT_CONFIG_KEY_1", "given.here")
        .env("GIT_CONFIG_VALUE_1", "yes")
        .env("GIT_CONFIG_KEY_2", "core.autocrlf")
        .env("GIT_CONFIG_VALUE_2", "true");
    let id = r.done("git config given.here && save a; git push origin HEAD 2>$T/push; true");
    assert_has!(r.ok("cat $T/push"), "nothing is pushed from a camp");
    assert_eq!(r.camp(&id).ok("wc -c <README.md").trim(), "6");
    r.ok(f!("git vx land {id}"));
}

#[test]
fn doctor_passes_over_a_camp_in_its_setup_only_while_the_runner_lives() {
    let r = Repo::new();
    r.configure("camp.setup = 'touch $T/began; await never'");
    let id = r.dispatch("", "true");
    r.ok("await began");
    assert!(!r.run("git vx doctor").stdout.contains("do not fire"));

    r.kill_runner(&id);
    r.settle(&id);
    assert_has!(r.run("git vx doctor").stdout, "do not fire in camps");
    assert_has!(
        r.run("git vx doctor --repair").stdout,
        "hooks for camps again",
        "hooks fire in camps"
    );
}

#[test]
fn doctor_names_a_variable_that_turns_the_hooks_off_and_claims_no_repair() {
    let r = Repo::new();
    r.manual();
    let r = r
        .env("GIT_CONFIG_COUNT", 1)
        .env("GIT_CONFIG_KEY_0", "core.hookspath")
        .env("GIT_CONFIG_VALUE_0", "/dev/null");
    let said = r.run("git vx doctor --repair").stdout;
    assert_has!(said, "GIT_CONFIG_KEY_0 sets core.hooksPath");
    assert!(!said.contains("hooks for camps again"), "{said}");
}
