//! Verbs over more tasks than a process may have open files, and over tasks of which some are bad.

use crate::support::Repo;

const TASKS: usize = 36;
const FEW_FILES: &str = "ulimit -n 32";

#[test]
fn more_tasks_than_open_files_start_are_waited_for_land_and_are_struck() {
    let r = Repo::new();
    r.configure(f!("soldiers.max_parallel = {TASKS}"));
    let task = "[[task]]\nprompt = 'p'\nrun = 'save f$VEXILLUM_TASK; cat $T/gate'\n";
    r.write("../plan", task.repeat(TASKS));
    // Each soldier reads a pipe that stays open until the `wait` has timed out, so all run at once.
    r.ok(f!("mkfifo $T/gate; exec 3<>$T/gate; {FEW_FILES}
         git vx add --plan ../plan >$T/ids; git vx start --all
         git vx wait $(cat $T/ids) --timeout 1s || test $? = 124
         test $(git vx status --json | grep -o '\"status\": *\"running\"' | wc -l) = {TASKS}
         mv $T/gate $T/pipe; touch $T/gate; exec 3>&-
         git vx wait $(cat $T/ids)"));

    r.ok(f!(
        "{FEW_FILES}; git vx land --all --dry-run
         git vx strike --discard $(head -2 $T/ids); git vx land --all"
    ));
    assert_eq!(r.ok("ls f*").lines().count(), TASKS - 2);

    r.ok(f!(
        "{FEW_FILES}; git vx add --plan ../plan >$T/ids; git vx start --all
         git vx wait $(cat $T/ids); git vx strike --discard $(cat $T/ids)"
    ));
    assert_eq!(r.ok("git branch --list 'vexillum/*'"), "");
    assert_eq!(r.json("status")["tasks"].as_array().unwrap().len(), 0);
}

#[test]
fn land_all_sets_each_bad_task_aside_with_its_reason_and_lands_the_rest() {
    let r = Repo::new();
    r.ok("git switch -qc gone; save unmerged; git switch -q main");
    r.ok("git branch unsettled; git branch damaged");
    let on = |base: &str| r.ended(f!("--base {base}"), f!("save on-{base}"));
    let gone = on("gone");
    let unsettled = on("unsettled");
    let damaged = on("damaged");
    let hollow = r.done("save hollow");
    r.done("save good");
    r.ok(f!(
        "git branch -qD gone
         git switch -q unsettled; save .vexillum/config.toml oops; git switch -q main
         echo oops >.git/refs/heads/damaged
         rm -f .git/objects/$(git rev-parse vexillum/{hollow}:hollow | sed 's,..,&/,')"
    ));

    let ran = r.run("git vx land --all");
    assert_ne!(ran.code, 0);
    assert_eq!(r.ok("cat good"), "good", "{}", ran.stderr);
    for (id, why) in [
        (gone, "no local branch gone"),
        (unsettled, "config.toml"),
        (damaged, "damaged"),
        (hollow, "is missing"),
    ] {
        let line = ran.stderr.lines().find(|line| line.contains(&id[..8]));
        assert_has!(line.unwrap_or(&ran.stderr), "cannot land", why);
    }
}

#[test]
fn a_branch_that_cannot_be_deleted_keeps_only_its_own_task_open() {
    for verb in ["land", "strike --discard"] {
        let r = Repo::new();
        let stuck = r.done("save a");
        let other = r.done("save b");
        // Git refuses this at once, where it would wait for a lock.
        r.script(
            "$T/bin/git",
            f!(
                "case \"$*\" in 'update-ref --stdin') ;; *) exec $REAL_GIT \"$@\" ;; esac
                updates=$(cat)
                case $updates in *'delete refs/heads/vexillum/{stuck}'*) exit 128 ;; esac
                echo \"$updates\" | $REAL_GIT \"$@\""
            ),
        );
        let ran = r.run(f!("git-vx {verb} {stuck} {other}"));
        assert_has!(ran.stderr, f!("cannot strike {}", &stuck[..8]));
        assert_eq!(r.show(&other)["open"], false);
        assert_eq!(r.show(&stuck)["open"], true);
        assert_eq!(r.show(&stuck)["landed"].is_object(), verb == "land");
    }
}

#[test]
fn a_dry_run_sees_a_conflict_between_tasks_of_different_batches() {
    let r = Repo::new();
    r.done("save shared first");
    for n in 0..8 {
        r.done(f!("save f{n}"));
    }
    r.done("save shared last");
    let said = r.exits(3, f!("{FEW_FILES}; git vx land --all --dry-run"));
    assert_has!(said, "shared");
}

#[test]
fn a_checkout_that_meets_a_half_made_worktree_is_tried_again() {
    let r = Repo::new();
    let git = r.ok("command -v git");
    // For one checkout, a worktree is as `git worktree add` leaves it for an instant.
    r.ok("git worktree add -q --detach $T/other; mkdir $T/shim");
    r.script(
        "$T/shim/git",
        f!("file=$T/repo/.git/worktrees/other/commondir
         case \"$*\" in *' -B '*) if mkdir $T/once 2>/dev/null; then
             : >$file; {git} \"$@\"; code=$?; echo ../.. >$file; exit $code
         fi ;; esac
         exec {git} \"$@\""),
    );
    r.ok("PATH=$T/shim:$PATH git-vx dispatch --wait job --run 'save a'; test -d $T/once");
}
