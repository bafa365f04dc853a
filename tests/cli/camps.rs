//! The pool and its leases: whose camp it is, and what a task finds in it.

mod cargo;
mod index_lock;
mod leftovers;
mod likeness;
mod processes;
mod read_only;
mod salvage;
mod set_aside;
mod setup_output;
mod teardown;

use crate::support::Repo;

#[test]
fn a_killed_runner_is_interrupted_and_its_camp_and_commits_are_kept() {
    let r = Repo::new();
    let id = r.running("", "[ $VEXILLUM_TURN = 2 ] && exit; save a", "");

    r.kill_runner(&id);

    assert_eq!(r.state(&id), "interrupted: its runner was lost");
    let other = r.done("save b");
    assert_ne!(r.camp(&other).path, r.camp(&id).path);
    assert_eq!(r.ok(f!("git show vexillum/{id}:a")), "a");
    r.ok("git vx resume");
    assert_eq!(r.settle(&id), "done: this turn added nothing");
}

#[test]
fn the_lease_decides_whose_camp_it_is() {
    let r = Repo::new();
    let asking = r.ended("", "echo 'needs-decision: Which?'");
    let camp = r.camp(&asking);
    assert_has!(
        r.ok("git worktree list --porcelain"),
        f!("locked git vx task {asking}")
    );
    // The camp is clean and nothing runs in it, yet it is not given to another task.
    let other = r.done("save a");
    assert_ne!(r.camp(&other).path, camp.path);

    r.ok(f!("git vx strike {asking}"));
    let next = r.ended("", "echo mine >draft");
    assert_eq!(r.camp(&next).path, camp.path);

    // Striking the first task again must not reach into what is now another's camp.
    r.ok(f!("git vx strike {asking} --discard"));
    assert_eq!(r.camp(&next).path, camp.path);
    assert_eq!(camp.ok("cat draft"), "mine");
    assert_eq!(r.state(&asking), "struck: abandoned");
}

#[test]
fn a_reused_camp_is_exactly_the_commit_with_its_build_cache_still_warm() {
    let r = Repo::new();
    r.ok("save .gitignore 'cache/\nold/'; save in/a; save out/b");
    // A camp is whole, whatever the user's checkout leaves out.
    r.ok("git sparse-checkout set in");
    let first = r.done(
        "set -e
         test -f out/b
         mkdir cache old sly
         touch cache/warm old/x sly/y
         echo '*' >sly/.gitignore
         save c",
    );
    let camp = r.camp(&first);
    r.ok(f!("git vx land {first}"));
    // From here on the base ignores only `cache/`. `sly/` is hidden by nothing but its own rule.
    r.ok("save .gitignore cache/");
    camp.ok("echo typed-while-idle >note; git sparse-checkout set out");

    let second = r.done("find . -type f >$T/seen; save d");

    assert_eq!(r.camp(&second).path, camp.path);
    assert_eq!(
        r.ok("LC_ALL=C sort $T/seen | xargs"),
        "./.git ./.gitignore ./README.md ./c ./cache/warm ./in/a ./out/b"
    );
    assert_has!(
        r.ok("git log -p --glob=refs/vexillum-local/salvage"),
        "+typed-while-idle"
    );
}

#[test]
fn a_copied_repository_never_touches_the_originals_camps_and_a_moved_one_repairs_its_own() {
    let r = Repo::new();
    let id = r.running("", "save a; echo draft >b", "");
    let camp = r.camp(&id);

    r.ok("cp -R . $T/copy");
    let copy = r.at("copy");
    copy.ok(f!("git vx stop {id}; git vx strike {id} --discard"));
    let copys_own = copy.done("save c");
    assert_ne!(copy.camp(&copys_own).path, camp.path);
    assert_eq!(r.state(&id), "running");
    assert_eq!(camp.ok("cat b"), "draft");

    r.ok(f!("touch $T/go; git vx wait {id}"));
    r.ok("mv $T/repo $T/moved");
    let moved = r.at("moved");
    assert_eq!(moved.show(&id)["camp"], camp.path.to_str().unwrap());
    assert_eq!(camp.ok("git status --porcelain"), "?? b");
    moved.ok(f!("git vx land {id}"));
    assert_eq!(moved.ok("cat a"), "a");
}

#[test]
fn the_users_own_worktree_where_a_camp_was_is_never_reset() {
    let r = Repo::new();
    let first = r.done("save a");
    let place = r.camp(&first);
    let path = place.path.display();
    r.ok(f!("git vx land {first}"));
    r.ok(f!(
        "git worktree remove {path}; git worktree add -q -b mine {path}"
    ));
    place.ok("echo mine >draft");

    let second = r.done("save b");
    r.ok(f!("git vx land {second}; git vx doctor --repair"));

    assert_eq!(place.ok("cat draft"), "mine");
    assert_eq!(place.ok("git branch --show-current"), "mine");
}

#[test]
fn deleting_the_home_folder_loses_no_task_or_commit() {
    let r = Repo::new();
    let id = r.done("save turn-$VEXILLUM_TURN");

    r.ok("rm -r $HOME/.vexillum");

    r.ok(f!(
        "git vx prompt {id} more; git vx wait {id}; git vx land {id}"
    ));
    assert_eq!(r.ok("cat turn-1 turn-2"), "turn-1\nturn-2");
}

#[track_caller]
fn assert_setup_failed_and_left_nothing(r: &Repo, id: &str, cause: &str) {
    assert_eq!(r.state(id), "failed: setup");
    assert_has!(r.show(id)["detail"], cause);
    assert_eq!(r.ok("git for-each-ref refs/heads/vexillum"), "");
    let worktrees = r.ok("git worktree list --porcelain");
    assert!(!worktrees.contains("\nlocked"), "{worktrees}");
}

#[test]
fn a_failed_checkout_or_setup_fails_the_task_and_leaves_no_branch_or_lease() {
    let r = Repo::new();
    r.ok("save .gitattributes '*.md filter=gone'
          git config filter.gone.required true
          git config filter.gone.clean cat
          git config filter.gone.smudge false");
    let id = r.ended("", "save a");
    assert_setup_failed_and_left_nothing(&r, &id, "filter gone failed");

    r.ok(f!("git config filter.gone.smudge cat; git vx strike {id}"));
    r.configure(
        "[camp]
         setup = 'echo no compiler; exit 3'
         teardown = 'echo down >>$T/log'",
    );
    let id = r.ended("", "save a");
    assert_setup_failed_and_left_nothing(&r, &id, "no compiler");
    assert_eq!(r.ok("cat $T/log"), "down");
}

#[test]
fn each_camp_gets_included_files_ports_of_its_own_and_one_setup_and_teardown() {
    let r = Repo::new();
    r.ok("save .gitignore '.env\nbig'");
    // Saved as on Windows. Of the files that it names, only the ignored one may be copied.
    r.write(".worktreeinclude", "\u{feff}.env\r\nREADME.md\r\n");
    r.ok("echo first >.env; touch big; echo edited >README.md");
    r.configure(
        "[camp]
         setup = 'echo up $VEXILLUM_SLOT $(cat .env) >>$T/log'
         teardown = 'echo down $VEXILLUM_SLOT >>$T/log'",
    );
    let soldier = "set -e
                   test ! -e big
                   grep -q base README.md
                   echo spoiled >.env
                   save port-$VEXILLUM_TASK $VEXILLUM_PORT";
    let told = r.exits(0, f!("git vx dispatch x --wait --run '{soldier}' >$T/id"));
    assert_has!(told, "will not see 2 uncommitted changes");
    let first = r.ok("cat $T/id");
    let second = r.done(soldier);

    // A further turn brings no second setup. It fails, having nothing to commit, so `finish`
    // judges.
    r.ok(f!("git vx prompt {first} again"));
    r.settle(&first);
    r.ok(f!("git vx finish {first}; git vx land {first} {second}"));
    // Nor does a strike after the landing bring a second teardown.
    r.ok(f!("git vx strike {first}"));
    // The next task in the first camp gets the file as it is now, not as the last soldier left it.
    r.ok("echo second >.env");
    r.done(soldier);

    assert_eq!(
        r.ok("sort $T/log"),
        "down 1\ndown 2\nup 1 first\nup 1 second\nup 2 first"
    );
    let port = |id: &str| r.ok(f!("cat port-{id}")).parse::<u16>().unwrap();
    assert!(port(&first).abs_diff(port(&second)) >= 10);
}
