//! Git works whole in a confined turn, and nothing is lost when the turn ends.

use super::{REF_FORMATS, confined};
use crate::support::{Repo, eventually, quote};

fn in_each_format(test: impl Fn(Repo)) {
    for format in REF_FORMATS {
        let r = confined("repo", format);
        test(r.clone());
        r.assert_sound();
    }
}

/// A soldier that runs `first` in its first turn, and `later` in any other.
fn in_two_turns(first: &str, later: &str) -> String {
    format!("set -e; if [ $VEXILLUM_TURN = 1 ]; then {first}\nelse {later}\nfi")
}

fn next_turn(r: &Repo, id: &str) {
    r.ok(f!("git vx prompt {id} 'Go on'"));
    assert_eq!(r.settle(id), "done", "{}", r.ok(f!("git vx log {id}")));
}

#[track_caller]
fn assert_kept(r: &Repo, subject: &str) {
    assert_has!(r.ok("git log --all --format=%s"), subject);
}

#[test]
fn commit_rebase_merge_stash_and_gc_work_without_a_word_of_error() {
    in_each_format(|r| {
        r.ok("git switch -qc other; save o; git switch -qc third main; save t; git switch -q main; git tag -am One v1");
        let id = r.done(
            "set -e; exec 2>$T/errors; save a; git rebase -q other; git merge -q --no-edit third; git describe
             echo x >a; git stash -q; git stash pop -q; git commit -qam Changed; git gc -q; git vx show $VEXILLUM_TASK >$T/shown",
        );
        assert_eq!(r.ok("cat $T/errors"), "");
        assert_has!(r.ok("cat $T/shown"), "running");
        assert_eq!(
            r.ok(f!("git ls-tree --name-only vexillum/{id} | xargs")),
            "README.md a o t"
        );
        assert_has!(r.ok(f!("git log -1 vexillum/{id}")), "Vexillum-Task");
        assert_eq!(
            r.ok("git for-each-ref refs/vexillum-local/salvage refs/stash"),
            ""
        );

        let camp = r.camp(&id);
        assert_eq!(
            camp.ok("git rev-parse --git-common-dir"),
            r.ok("echo $PWD/.git")
        );
        assert_eq!(camp.ok("git status -sb"), format!("## vexillum/{id}"));
        r.ok(f!("git vx land {id}"));
        assert_eq!(r.show(&id)["open"], false);
    });
}

#[test]
fn a_commit_reaches_the_real_branch_and_the_ledger_while_the_turn_runs() {
    in_each_format(|r| {
        let id = r.running("", "save a", "save b");
        eventually("the commit's record", || {
            r.show(&id)["commits"][0].is_string()
        });
        assert_eq!(r.ok(f!("git log -1 --format=%s vexillum/{id}")), "Save a");
        assert_has!(r.ok(f!("git vx diff {id}")), "+a");
        r.ok("touch $T/go");
        assert_eq!(r.settle(&id), "done");
    });
}

#[test]
fn the_gates_ask_and_pause_work_inside() {
    in_each_format(|r| {
        let id = r.ended(
            "",
            "save .env TOKEN=1 2>$T/refused; git vx ask 'Which one?'",
        );
        assert_has!(r.ok("cat $T/refused"), "this commit could not land");
        assert_eq!(r.show(&id)["status"], "blocked");

        let id = r.dispatch("", "git vx pause 'For the build'");
        eventually("the pause", || r.show(&id)["pause"].is_object());
    });
}

#[test]
fn branches_tags_and_stashes_are_kept_apart_and_come_back_in_the_next_turn() {
    in_each_format(|r| {
        let id = r.ended("", &in_two_turns(
            "save a; git tag -am Tagged mark; for n in 1 2; do echo $n >a; git stash -qm note$n; done
             git switch -qc side/b; save b",
            "git branch --show-current >$T/seen; git tag >>$T/seen; git stash list --format=%gs >>$T/seen
             git switch -q vexillum/$VEXILLUM_TASK; git merge -q side/b; git branch -d side/b; git branch side; git stash drop",
        ));
        assert_eq!(r.ok("git tag; git stash list; git branch -l 'side*'"), "");
        r.ok("git gc -q --prune=now");

        next_turn(&r, &id);
        assert_eq!(
            r.ok("sed 's/On .*: //' $T/seen | xargs"),
            "side/b mark note2 note1"
        );
        assert_has!(
            r.exits(0, f!("git vx land {id}")),
            "own/heads/side",
            "own/stash/0000"
        );
        assert_kept(&r, "note1");
    });
}

#[test]
fn commits_on_no_branch_and_on_a_moved_base_are_salvaged() {
    in_each_format(|r| {
        let main = r.ok("git rev-parse main");
        r.done(
            "set -e; own=$(git branch --show-current); git switch -qd; save detached; git switch -q main
             save on-main x --no-verify; git worktree add -qd $T/extra; (cd $T/extra; save elsewhere x --no-verify)
             git switch -q $own; save work",
        );
        r.ok("git gc -q --prune=now");
        for name in ["detached", "on-main", "elsewhere"] {
            assert_kept(&r, f!("Save {name}"));
        }
        assert_eq!(r.ok("git rev-parse main"), main);
    });
}

#[test]
fn a_stopped_operation_is_in_the_camp_between_turns_and_can_be_finished_in_the_next() {
    for (verb, said) in [
        ("merge", "unmerged paths"),
        ("rebase", "rebase in progress"),
        ("cherry-pick", "cherry-picking"),
    ] {
        in_each_format(|r| {
            r.ok("git switch -qc other; save a theirs; git switch -q main");
            let id = r.ended(
                "",
                &in_two_turns(
                    f!("save a ours; git {verb} other || true; echo new >staged; git add staged"),
                    f!("echo both >a; git add a; GIT_EDITOR=true git {verb} --continue"),
                ),
            );
            r.ok("git gc -q --prune=now");
            assert_has!(r.camp(&id).ok("git status"), said, "both added", "staged");

            next_turn(&r, &id);
            assert_eq!(
                r.ok(f!("git show vexillum/{id}:a vexillum/{id}:staged")),
                "both\nnew"
            );
            assert_has!(
                r.camp(&id).ok("git status"),
                "On branch",
                "nothing to commit"
            );
            r.ok(f!("git vx land {id}"));
            assert_eq!(r.show(&id)["open"], false, "{verb}");
        });
    }
}

#[test]
fn a_killed_runner_loses_nothing() {
    in_each_format(|r| {
        let id = r.running(
            "",
            "save a; echo x >a; git stash -qm wip; echo y >b; git add b",
            "",
        );
        r.kill_runner(&id);
        assert_eq!(r.settle(&id), "interrupted: its runner was lost");
        assert_eq!(r.show(&id)["commits"].as_array().unwrap().len(), 1);
        assert_eq!(r.camp(&id).ok("git status --porcelain"), "A  b");
        assert_kept(&r, "wip");
    });
}

/// Our own gits are counted, and the runner is killed before or after each in turn.
#[test]
fn slow_a_kill_at_any_git_of_the_runner_loses_nothing() {
    let soldier = in_two_turns(
        "save a; git switch -qc side; save b; echo x >a; git stash -qm wip; git switch -qd; save c
         git switch -q vexillum/$VEXILLUM_TASK; echo y >d; git add d; sleep 0.5; echo \"$CRASH\" >$T/crash",
        "git commit -qm Staged",
    );
    let mut kills = 0;
    for crash in (1..).flat_map(|call| ["before", "after"].map(|when| format!("{when} {call}"))) {
        let r = confined("repo", "files").env("CRASH", &crash);
        r.fake("git");
        // `git vx` would put the real git first on PATH.
        let id = r.ok(f!("git-vx dispatch Work --run {}", quote(&soldier)));
        r.settle(&id);
        if !r.top().join("killed").exists() {
            break;
        }
        kills += 1;
        next_turn(&r, &id);
        r.ok("git gc -q --prune=now");
        for subject in ["Save a", "Save b", "Save c", "wip", "Staged"] {
            assert_kept(&r, subject);
        }
        r.assert_sound();
    }
    assert!(kills > 12, "only {kills} kills");
}

#[test]
fn what_fsck_refuses_stays_out_of_the_repository_and_is_kept_in_a_folder() {
    in_each_format(|r| {
        let bad = "blob=$(echo x | git hash-object -w --stdin); tree=$(printf '100644 blob %s\\t.git\\n' $blob | git mktree)
            git branch bad $(git commit-tree -m Bad $tree)";
        let id = r.done(f!("save good; git branch fine; {bad}"));
        r.ok(f!(
            "git rev-parse refs/vexillum-local/salvage/{id}/own/heads/fine"
        ));
        assert_eq!(r.notices(&id), ["sandbox"]);
        assert_has!(r.show(&id)["notices"], "hasDotgit");
        r.ok(f!(
            "git --git-dir=$(echo .git/vexillum/salvage/{id}/*/git) cat-file -e bad"
        ));

        let id = r.ended("", "save good; sleep 1; git update-index --add --cacheinfo 100644,$(git hash-object -- $HOME/.gitconfig),missing");
        assert_eq!(r.notices(&id), ["sandbox"]);
        assert_eq!(r.camp(&id).ok("git status --porcelain"), "");
        r.ok("git gc -q");
    });
}

#[test]
fn what_a_hook_does_while_git_vx_merges_is_taken_back_as_after_a_turn() {
    let r = confined("repo", "files");
    let parent = r.done("save p$VEXILLUM_TURN");
    let child = r.ended(f!("--on {parent}"), "save c");
    let hook = "#!/bin/sh
        tree=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:c) | git mktree)
        git branch bad $(git commit-tree -m Bad $tree)";
    r.write(".git/hooks/post-merge", hook);
    r.ok("chmod +x .git/hooks/post-merge");

    next_turn(&r, &parent);
    let tip = |id| r.show(id)["head"].as_str().unwrap().to_owned();
    let parents_tip = tip(&parent);
    eventually("the merge into the child", || {
        r.run(f!(
            "git merge-base --is-ancestor {parents_tip} {}",
            tip(&child)
        ))
        .code
            == 0
    });
    assert_has!(r.show(&child)["notices"], "hasDotgit");
}

#[test]
fn large_files_and_a_submodules_commits_come_back() {
    let r = crate::repo().confined("repo");
    r.ok("git lfs install; git lfs track '*.bin'; git add .gitattributes; save old.bin");
    r.ok("git init -q $T/lib; cd $T/lib; save lib; cd $T/repo; git submodule -q add $T/lib lib; git commit -qm Lib");
    let id = r
        .done("set -e; rm old.bin; git checkout old.bin; grep old.bin old.bin; save new.bin large");
    r.ok(f!("git vx land {id}"));
    assert_eq!(r.ok("cat new.bin"), "large");

    let id = r.done("set -e; (cd lib; save inner); git commit -qam Bump; git submodule -q add $T/lib second; cd second; save deep");
    assert_eq!(
        r.camp(&id)
            .ok("git -C lib log -1 --format=%s; git -C second log -1 --format=%s"),
        "Save inner\nSave deep"
    );
}

#[test]
fn it_works_in_a_shallow_a_bare_and_a_sha256_repository() {
    let r = confined("repo", "files");
    r.ok("save more; git clone -q --depth 1 file://$T/repo $T/shallow; git clone -q --bare . $T/bare.git
        git init -q --object-format=sha256 $T/long; cd $T/long; save a");
    for place in ["shallow", "bare.git", "long"] {
        let r = r.at(place);
        let id = r.done("set -e; git log; save work; git commit -q --amend -m Amended; git fsck");
        r.ok(f!("git vx land {id}"));
        assert_eq!(r.show(&id)["open"], false, "{place}");
    }
}

#[test]
fn hooks_that_the_setup_installs_run_for_that_task_and_our_guards_still_do() {
    let installers = [
        "f=$(git rev-parse --git-path hooks)/pre-commit; echo 'touch $T/ran' >$f; chmod +x $f",
        "mkdir -p .own; echo '*' >.own/.gitignore; echo 'touch $T/ran' >.own/pre-commit; chmod +x .own/*; git config core.hooksPath .own",
    ];
    for installer in installers {
        let r = confined("repo", "files");
        r.configure(f!(
            "[camp]\nsetup = {}",
            toml::Value::from(format!("sh -c {}", quote(installer)))
        ));
        let config = r.ok("ls .git/hooks; git config core.hooksPath || true");
        r.done("save work; save .env TOKEN=1 2>$T/refused; true");
        assert_has!(r.ok("cat $T/ran $T/refused"), "this commit could not land");
        assert_eq!(
            r.ok("ls .git/hooks; git config core.hooksPath || true"),
            config
        );
    }
}

#[test]
fn a_commit_of_the_users_on_the_branch_is_never_overwritten() {
    for soldier in ["save second", "true"] {
        in_each_format(|r| {
            let id = r.running("", "save first", soldier);
            eventually("the commit's record", || {
                r.show(&id)["commits"][0].is_string()
            });
            r.ok(f!("git update-ref refs/heads/vexillum/{id} $(git commit-tree -m Mine -p vexillum/{id} vexillum/{id}^{{tree}}); touch $T/go"));
            r.settle(&id);

            assert_eq!(r.ok(f!("git log -1 --format=%s vexillum/{id}")), "Mine");
            if soldier == "true" {
                assert!(r.notices(&id).is_empty());
            } else {
                assert_eq!(r.notices(&id), ["sandbox"]);
                assert_has!(
                    r.ok("git log --glob=refs/vexillum-local/salvage"),
                    "Save second"
                );
            }
        });
    }
}

#[test]
fn a_branch_that_the_user_has_checked_out_is_not_moved_and_one_of_theirs_keeps_its_name() {
    let r = confined("repo", "files");
    let id = r.ended(
        "",
        &in_two_turns(
            "save a; git switch -qc feat; save soldiers",
            "git log -1 --format=%s feat >$T/seen; git log -1 --format=%s feat-own >>$T/seen
         git switch -q vexillum/$VEXILLUM_TASK; save b",
        ),
    );
    r.ok(f!(
        "git switch -qc feat; save users; git switch -q vexillum/{id}; git vx prompt {id} 'Go on'"
    ));
    r.settle(&id);

    assert_eq!(r.ok("cat $T/seen"), "Save users\nSave soldiers");
    assert_eq!(
        r.ok("git status --porcelain; git log -1 --format=%s"),
        "Save a"
    );
    assert_eq!(r.notices(&id), ["sandbox"]);
    assert_kept(&r, "Save b");
}

#[test]
fn the_next_turn_has_the_reflogs_and_the_worktrees_of_the_last() {
    in_each_format(|r| {
        let id = r.ended("", &in_two_turns(
            "save a; save b; git reset -q --hard HEAD~
             git worktree add -q $T/extra -b extra; cd $T/extra; echo staged >c; git add c; rm c",
            "git reset -q --hard ORIG_HEAD; git -C $T/extra show :c >$T/seen; git reflog | grep -c 'commit: Save' >>$T/seen",
        ));
        next_turn(&r, &id);
        assert_eq!(
            r.ok(f!("git show vexillum/{id}:b; cat $T/seen")),
            "b\nstaged\n2"
        );
    });
}

#[test]
fn a_camp_that_its_setup_made_sparse_stays_so_for_that_task_alone() {
    let r = confined("repo", "files");
    r.ok("save d/a; save e/b");
    r.configure("camp.setup = 'git sparse-checkout set d && git config --worktree my.key value'");
    let id = r.done(
        "set -e; git sparse-checkout list >$T/seen; git config my.key >>$T/seen; save d/work",
    );
    assert_eq!(r.ok("cat $T/seen"), "d\nvalue");
    assert_eq!(
        r.camp(&id)
            .ok("git sparse-checkout list; git config my.key || true"),
        "d"
    );

    r.ok(f!("git vx land {id}"));
    r.configure("");
    r.done("test -e e/b && ! git config my.key && save more");
}

#[test]
fn a_filter_that_is_denied_a_write_is_told_of() {
    let r = confined("repo", "files");
    r.ok("save .gitattributes '*.md filter=logs'; git config filter.logs.required true; git config filter.logs.clean cat
        git config filter.logs.smudge \"touch $T/repo/log && cat\"");
    let id = r.ended("", "save work");
    assert_has!(r.show(&id)["detail"], "/repo/log", "sandbox.write");
}
