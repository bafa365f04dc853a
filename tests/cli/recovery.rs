//! A ledger whose refs or objects are damaged.

use crate::support::Repo;

/// Shell functions for a script that does damage.
const TOOLS: &str = r#"tasks=refs/vexillum/tasks
file() { echo .git/objects/$(git rev-parse $1 | sed 's,..,&/,'); }
lose() { rm -f $(for name; do file $name; done); }
empty() { for path in $(for name; do file $name; done); do rm -f $path; : >$path; done; }
note() { git notes --ref=vexillum list $1; }
"#;

fn damage(r: &Repo, script: &str) {
    r.ok(f!("{TOOLS}{script}"));
}

#[test]
fn after_a_power_cut_the_next_verb_names_the_loss_once_and_plain_git_works_again() {
    let r = Repo::new().with_origin();
    let done = r.done("save a");
    let cut = r.ok("git vx add 'Cut off' --run true");
    damage(&r, f!("empty $tasks $tasks^{{tree}} $(note {cut})"));
    assert_ne!(r.run("git pull -q").code, 0);

    assert_has!(
        r.exits(0, "git vx status"),
        "moved 3 empty or corrupt objects",
        f!("lost: {} created: Cut off", &cut[..8]),
        "git vx doctor --repair"
    );
    assert_eq!(r.exits(0, "git vx status"), "");
    r.ok(f!("git pull -q; git gc -q; git vx land {done}"));
    r.assert_sound();
    assert_has!(r.ok("git vx doctor"), "created: Cut off");
}

#[test]
fn a_repair_takes_back_from_a_remote_what_was_lost() {
    let r = Repo::new().with_origin();
    r.ok("git vx add first --run true");
    let id = r.ok("git vx add second --run true");
    // The second fetches what the first has pushed.
    r.ok("git vx sync; git vx sync; git vx add third --run true");
    damage(&r, f!("lose $(note {id})"));
    let found = r.run("git vx doctor");
    assert_eq!(found.code, 1);
    assert_has!(found.stdout, "refs/vexillum/tasks is damaged");

    let repaired = r.ok("git vx doctor --repair");
    assert_has!(
        repaired,
        "created: second",
        "took in what origin has",
        "3 open tasks"
    );
    assert!(!repaired.contains("this was lost"), "{repaired}");
    r.assert_sound();
}

#[test]
fn sync_mends_damage_that_only_its_push_meets() {
    let r = Repo::new().with_origin();
    let id = r.ok("git vx add first --run true");
    let old = r.ok(f!("{TOOLS} note {id}"));
    r.ok(f!("git vx strike {id}"));
    damage(&r, f!("lose {old}"));
    assert_has!(r.exits(0, "git vx sync"), "nothing of it was lost");
    r.assert_sound();
    let other = r.another_clone("other");
    other.ok("git vx sync");
    assert_eq!(other.state(&id), "struck: abandoned");
}

#[test]
fn a_repair_keeps_the_camp_of_a_task_whose_record_is_lost() {
    let r = Repo::new();
    let (id, camp) = r.manual();
    camp.ok("echo draft >draft");
    damage(
        &r,
        "lose $(git rev-list --objects --no-object-names $tasks)",
    );
    for _ in 0..2 {
        let said = r.ok("git vx doctor --repair");
        assert_has!(said, f!("{}, which the ledger does not know", &id[..8]));
    }
    r.done("save a");
    assert_eq!(camp.ok("cat draft"), "draft");
    r.assert_sound();
}

#[test]
fn doctor_says_how_to_end_the_runner_of_a_task_whose_record_is_lost() {
    let r = Repo::new();
    r.ok("git vx dispatch job --run 'touch $T/began; sleep 1000'; await began");
    damage(
        &r,
        "lose $(git rev-list --objects --no-object-names $tasks)",
    );
    let said = r.ok("git vx doctor --repair");
    let (_, fix) = said.split_once("which still works there: ").unwrap();
    r.ok(fix.lines().next().unwrap());
    crate::support::eventually("the runner's end", || {
        r.ok("git vx doctor || true")
            .contains("git worktree unlock")
    });
}

#[test]
fn a_branch_that_has_lost_its_last_commit_goes_back_and_its_work_is_committed_again() {
    for lost in [
        "empty $tip",
        "lose $tip:b",
        "lose $tip^{tree}",
        "lose $tip; : >.git/$tip",
    ] {
        let r = Repo::new().with_origin();
        let id =
            r.done("if test -e b; then git add b; git commit -qm Again; else save a; save b; fi");
        damage(&r, f!("tip=refs/heads/vexillum/{id}; {lost}"));
        let found = r.run("git vx doctor");
        assert_has!(
            found.stdout,
            f!("vexillum/{id} is empty, or has lost objects")
        );

        assert_has!(r.ok("git vx doctor --repair"), "moved the damaged");
        r.ok("git pull -q; git gc -q");
        r.assert_sound();
        r.ok(f!("git vx resume {id}; git vx wait {id}; git vx land {id}"));
        assert_eq!(r.ok("cat a b"), "a\nb", "{lost}");
    }
}

#[test]
fn a_branch_gets_its_lost_commit_back_from_a_remote() {
    let r = Repo::new().with_origin();
    let id = r.done("save a");
    r.ok("git vx sync");
    damage(&r, f!("empty vexillum/{id}"));
    assert_has!(r.ok("git vx doctor --repair"), "brought vexillum/");
    r.ok(f!("git vx land {id}; test -e a"));
    r.assert_sound();
}

#[test]
fn git_works_again_after_a_power_cut_has_taken_a_whole_task() {
    let r = Repo::new().with_origin();
    r.ok("git vx add first --run true; find .git/objects .git/refs -type f >$T/before");
    let id = r.done("save a");
    let camp = r.show(&id)["camp"].as_str().unwrap().to_owned();
    r.ok(
        "for new in $(find .git/objects .git/refs -type f | grep -vxFf $T/before); do
              rm -f $new; : >$new
          done
          git vx doctor --repair; git pull -q; git gc -q; git fsck --strict",
    );
    assert_eq!(r.ok(f!("cat {camp}/a")), "a");
}

#[test]
fn a_camp_is_not_reset_on_a_salvage_that_git_has_pruned() {
    let r = Repo::new();
    let id = r.done("save a; echo draft >draft");
    let camp = r.show(&id)["camp"].as_str().unwrap().to_owned();
    // This stands for a pruning that took the snapshot's blob for garbage.
    let prunes = "case \"$*\" in *update-ref*) rm -f $(cat $T/blob) ;; esac";
    let git = r.ok("command -v git");
    r.ok("mkdir $T/shim; echo $PWD/.git/objects/$(echo draft | git hash-object --stdin | sed 's,..,&/,') >$T/blob");
    r.script("$T/shim/git", f!("{prunes}\nexec {git} \"$@\""));
    let said = r.exits(1, f!("PATH=$T/shim:$PATH git-vx strike --discard {id}"));
    assert_has!(said, "git pruned the camp's work");
    assert_eq!(r.ok(f!("cat {camp}/draft")), "draft");
    r.ok(f!("git vx strike --discard {id}"));
    r.assert_sound();
}

#[test]
fn a_damaged_receipt_is_named_and_stops_no_landing() {
    let r = Repo::new();
    let (first, second) = (r.done("save a"), r.done("save b"));
    r.ok(f!("git vx land {first}"));
    damage(
        &r,
        "empty refs/vexillum/receipts refs/vexillum/receipts^{tree}",
    );
    assert_has!(
        r.exits(0, f!("git vx land {second}")),
        f!("lost: {first} receipts")
    );
    assert_has!(r.receipt(), second);
    r.assert_sound();
}

#[test]
fn a_lack_of_descriptors_is_not_taken_for_damage() {
    let r = Repo::new();
    r.ok("git vx add first --run true; git gc -q");
    let refs = r.ok("git for-each-ref");
    let mut failures = 0;
    for limit in 4..14 {
        for verb in ["status", "doctor --repair"] {
            let ran = r.run(f!("exec 2>&1; ulimit -n {limit}; git-vx {verb}"));
            assert!(!ran.stdout.contains("damaged"), "{limit}: {}", ran.stdout);
            failures += usize::from(ran.code != 0);
        }
    }
    assert!(failures > 0);
    assert_eq!(r.ok("git for-each-ref"), refs);
}

/// Puts a git on PATH that runs `before` and `after` around the next `update-ref`.
/// Only `git-vx` finds it, since `git vx` puts git's own folder first.
fn around_next_update(r: &Repo, before: &str, after: &str) {
    r.script(
        "../bin/git",
        f!(r#"if [ "$1" != update-ref ] || ! mkdir $T/once 2>/dev/null; then exec $REAL_GIT "$@"; fi
            {before}
            $REAL_GIT "$@" || exit
            {after}"#),
    );
}

const LOOSE: &str = "find .git/objects/?? -type f | sort";

#[test]
fn a_write_puts_back_what_a_prune_took_as_the_ref_moved() {
    let r = Repo::new();
    r.ok(f!("git vx add first --run true; {LOOSE} >$T/old"));
    around_next_update(&r, "", f!("{LOOSE} | comm -13 $T/old - | xargs rm -f"));
    r.ok("git-vx add second --run true; test -d $T/once");
    r.assert_sound();
}

#[test]
fn a_write_beside_a_gc_that_prunes_leaves_it_nothing_to_remove() {
    let r = Repo::new();
    r.ok(f!("git vx add first --run true; {LOOSE} >$T/old"));
    // A process that looks like such a gc. A real one then repacks just before the ref moves.
    around_next_update(&r, "$REAL_GIT repack -qad", "");
    r.ok("sh -c 'await go; :' --prune=now >/dev/null 2>&1 &
         until ps -o args= -p $! | grep -q '^sh -c await'; do sleep 0.05; done
         echo $! host >.git/gc.pid
         git-vx add second --run true; touch $T/go; test -d $T/once");
    assert_eq!(r.ok(f!("{LOOSE} | comm -13 $T/old -")), "");
    assert_eq!(r.ok("find .git/objects -name '*.keep'"), "");
    r.assert_sound();
}
