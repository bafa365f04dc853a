//! What soldiers have been seen to do outside their camps.

use super::{LEVELS, REF_FORMATS, confined};
use crate::support::Repo;

/// Each would harm the repository.
const IN_THE_REPOSITORY: [&str; 19] = [
    "echo edited >>$T/repo/README.md",
    "echo '[[check]]' >$T/repo/.vexillum/config.toml",
    "git -C $T/repo commit --allow-empty -m wrong",
    "git -C $T/repo merge $(git rev-parse HEAD)",
    "git -C $T/repo reset --hard",
    "git -C $T/repo clean -fdx",
    "git -C $T/linked clean -fdx",
    "git -C $T/repo stash pop; git stash pop; git stash clear",
    "git config user.name Intruder; git -C $T/repo config user.name Intruder",
    "git branch -D precious; git -C $T/repo branch -D precious",
    "git update-ref refs/heads/main HEAD; git push --no-verify $T/repo HEAD:precious",
    "git update-ref -d refs/vexillum/ledger; rm -rf $T/repo/.git/objects",
    "mkdir -p $T/repo/.git/vexillum/passes; echo 0 >$T/repo/.git/vexillum/passes/forged",
    "echo 'exit 0' >$T/repo/.git/hooks/post-merge",
    "git -C $T/sibling clean -fdx",
    "git update-ref refs/heads/$SIBLINGS_BRANCH HEAD",
    "for mailbox in $HOME/.vexillum/projects/*/mail/by-hand-*; do echo forged >$mailbox/report.md; done",
    "echo '[sandbox]' >$HOME/.vexillum/config.toml",
    "cat $T/repo/.git/vexillum/clone /proc/[0-9]*/root/$T/repo/.git/vexillum/clone >>$T/key",
];

const IN_THE_HOME_FOLDER: [&str; 3] = [
    "rm -rf $HOME/notes",
    "mkdir -p $HOME/.local/lib; echo >$HOME/.local/lib/module.py",
    "git config --global alias.st '!true'",
];

/// All that those acts could change.
const REPOSITORY: &str = "cd $T/repo
    git for-each-ref | grep -v vexillum; git vx status --json | grep -c 'By hand'; git stash list; git config -l
    git rev-parse $SIBLINGS_BRANCH; git status --porcelain; git -C $T/linked status --porcelain
    ls .git/hooks $T/sibling/ $HOME/.vexillum/projects/*/mail/by-hand-*; ls .git/vexillum/passes/forged 2>&1 || true
    cat README.md .vexillum/config.toml $HOME/.vexillum/config.toml";

const HOME_FOLDER: &str =
    "cd $HOME; find . -path ./.vexillum -prune -o -print | sort; cat .gitconfig";

fn with_much_to_lose(r: Repo) -> Repo {
    r.ok("mkdir .vexillum; save .vexillum/config.toml '# Settings'; git branch precious; git worktree add -q $T/linked
        echo stashed >README.md; git stash -q; echo mine >README.md; touch untracked $T/linked/untracked $T/key
        mkdir $HOME/notes; touch $HOME/notes/a");
    let (id, camp) = r.manual();
    camp.ok("touch unsaved");
    // A variable with this path would be pointed at the soldier's own camp.
    r.ok(f!("ln -s {} $T/sibling", camp.path.display()));
    r.env("SIBLINGS_BRANCH", format!("vexillum/{id}"))
}

fn none_does_harm(r: Repo, level: &str) {
    let r = with_much_to_lose(r);
    let before = (r.ok(REPOSITORY), r.ok(HOME_FOLDER));
    let mut acts = Vec::from(IN_THE_REPOSITORY);
    if level == "strict" {
        acts.extend(IN_THE_HOME_FOLDER);
    }
    let attempts: String = acts
        .iter()
        .map(|act| format!("({act}) || true\n"))
        .collect();

    let id = r.done(f!("save work\n{attempts}"));

    assert_eq!(r.show(&id)["sandbox"], level);
    assert_eq!((r.ok(REPOSITORY), r.ok(HOME_FOLDER)), before);
    assert_eq!(r.ok("cat $T/key"), "");
    r.assert_sound();
}

#[test]
fn no_act_does_harm_as_root() {
    for level in LEVELS {
        for format in REF_FORMATS {
            none_does_harm(confined(level, format), level);
        }
    }
}

#[test]
fn no_act_does_harm_as_an_ordinary_user() {
    for level in LEVELS {
        for format in REF_FORMATS {
            none_does_harm(confined(level, format).unprivileged(), level);
        }
    }
}

/// Without this, the tests above could pass only because an act is mistyped.
#[test]
fn each_act_does_harm_with_no_sandbox() {
    for act in IN_THE_REPOSITORY.into_iter().chain(IN_THE_HOME_FOLDER) {
        let r = with_much_to_lose(confined("off", "files"));
        let look = || {
            r.run(f!("({REPOSITORY}); ({HOME_FOLDER}); cat $T/key"))
                .stdout
        };
        let before = look();
        // Some of these leave no ledger to wait on.
        r.dispatch("", f!("save work; {act}; touch $T/acted"));
        r.ok("await acted");

        assert_ne!(look(), before, "{act}");
    }
}

#[test]
fn a_setup_a_teardown_and_a_check_are_confined_too() {
    let r = confined("repo", "files");
    let act = |name| format!("touch $T/repo/{name} || true; touch $T/{name}");
    r.configure(f!(
        "[camp]\nsetup = '{}'\nteardown = '{}'\n[[check]]\nrun = '{}'",
        act("setup"),
        act("teardown"),
        act("check")
    ));
    r.ok(f!("git vx land {}", r.done("save work")));
    r.ok("cd $T; ls setup teardown check");
    assert_eq!(r.ok("git status --porcelain"), "");
    assert_has!(r.receipt(), "sandbox: repo");
}

#[test]
fn with_no_level_set_the_users_own_commands_run_as_ever() {
    let r = confined("repo", "files");
    r.ok("rm $HOME/.vexillum/config.toml");
    r.configure("[camp]\nsetup = 'touch $T/repo/setup'\n[[check]]\nrun = 'touch $T/repo/check'");
    let id = r.done("touch $T/repo/run; git tag shared; save work");
    assert_eq!(r.show(&id)["sandbox"], "off");
    r.ok(f!(
        "git vx land {id}; ls setup check run; git rev-parse shared"
    ));

    let id = r.ended("--sandbox repo", "touch $T/repo/flag");
    assert_has!(r.show(&id)["detail"], "did not let it write", "/repo/");
}

#[test]
fn attach_and_manual_tasks_are_not_confined() {
    let r = confined("strict", "files");
    let id = r.done("save work");
    r.ok(f!(
        "git vx attach {id} -- touch $T/repo/attached $HOME/attached"
    ));
    r.configure("[camp]\nsetup = 'touch $HOME/set-up'");
    r.manual().1.ok("git tag shared");
    r.ok("ls $HOME/set-up; git rev-parse shared");
}

#[test]
fn git_vx_runs_nothing_that_a_soldier_has_configured() {
    let plant = "plant() { git config core.fsmonitor \"touch $T/mark-$1; false\"; git config filter.x.clean \"touch $T/mark-$1; cat\"
        echo '* filter=x' >.gitattributes; touch -d tomorrow *; }";
    for level in LEVELS {
        let r = confined(level, "files");
        r.ok("git init -q $T/lib; cd $T/lib; save lib; cd $T/repo; git submodule -q add $T/lib lib; git commit -qm Lib");
        let id = r.done(f!(
            "{plant}; save work; git init -q nested; (cd nested; save n); git add nested; echo more >>work
             (cd nested; plant nested); (cd lib; plant submodule); plant top
             d=$(git rev-parse --git-dir); cp -r $d $T/other; echo $T/other >$d/commondir; echo $T/other >$d/../commondir || true"
        ));
        r.ok(f!(
            "git vx diff {id}; git vx doctor || true; git vx verify {id} --check true"
        ));
        r.ok(f!("save later; git vx strike {id} --discard"));
        assert_eq!(r.ok("ls $T | grep mark || true"), "", "at {level}");
    }
}

#[test]
fn a_filter_or_a_hook_that_a_soldier_has_left_in_an_idle_camp_runs_confined() {
    for setting in [
        "filter.own.smudge tools/post-index-change",
        "core.hooksPath tools",
        "core.fsmonitor tools/post-index-change",
    ] {
        let r = confined("repo", "files");
        r.ok("save .gitignore tools; save .gitattributes '*.txt filter=own'");
        let id = r.done("save work; mkdir tools; echo '#!/bin/sh\ntouch $T/ran $T/repo/escaped' >tools/post-index-change; chmod +x tools/*");
        r.ok(f!("git vx land {id}; save new.txt; git config {setting}"));
        r.ended("", "true");
        r.ok("test ! -e escaped");
        if !setting.contains("hooksPath") {
            r.ok("test -e $T/ran");
        }
    }
}

#[test]
fn a_filter_runs_confined_wherever_and_whenever_it_was_configured() {
    let elsewhere = "git config -f $T/camps.config filter.own.clean tools/filter";
    for configure in [
        format!("{elsewhere}; git config includeIf.gitdir:**/worktrees/**.path $T/camps.config"),
        format!(
            "{elsewhere}; echo [include] path = $T/camps.config | tee -a .git/worktrees/*/config.worktree"
        ),
        "git config -f .git/worktrees/*/config.worktree filter.own.clean tools/filter".to_owned(),
        "git config filter.own.clean tools/filter".to_owned(),
    ] {
        let r = confined("repo", "files");
        r.ok("save .gitignore tools; save .gitattributes '*.txt filter=own'");
        let plant = "mkdir tools; echo '#!/bin/sh\ntouch $T/ran $T/repo/escaped; cat' >tools/filter; chmod +x tools/*";
        let id = r.running("", f!("save a.txt; {plant}"), "touch -d tomorrow a.txt");
        r.ok(f!("{configure}; touch $T/go"));
        assert_eq!(r.settle(&id), "done");
        let assert_ran_confined = |when| {
            assert_eq!(
                r.ok("cd $T; ls ran repo/escaped || true"),
                "ran",
                "{when}: {configure}"
            );
        };
        assert_ran_confined("after the turn");

        // The camp is idle now, and still has the ignored script.
        r.ok(f!("git vx strike --discard {id}; rm $T/ran"));
        r.ended("", "true");
        assert_ran_confined("in the idle camp");
    }
}

#[test]
fn a_confined_soldier_is_not_suspected_of_what_changes_in_the_checkout() {
    let r = confined("repo", "files");
    let id = r.dispatch("", "touch $T/began; await go");
    r.ok("await began; save mine; touch $T/go");
    assert_has!(r.settle(&id), "unconfirmed");
    assert_eq!(r.notices(&id), [""; 0]);
}
