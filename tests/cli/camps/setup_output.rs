//! What was in a camp before its soldier is not the soldier's work, and a setup follows its inputs.

use crate::support::Repo;

const CHURNS: &str = "echo churn >>lock.json; ln -s $T modules; git clone -q $T/repo dependency";

fn with_setup(setup: &str) -> Repo {
    let r = Repo::new();
    r.ok("save lock.json v1; echo deps >>.git/info/exclude");
    r.configure(f!("[camp]\nsetup = '{setup}'"));
    r
}

fn is_open(r: &Repo, id: &str) -> bool {
    r.show(id)["open"] == true
}

#[test]
fn what_the_setup_left_keeps_no_camp_and_does_not_reach_the_next_task() {
    let r = with_setup(CHURNS);
    for _ in 0..2 {
        // Writing the same content again is no change.
        let id = r.done("test $(wc -l <lock.json) = 2; cp lock.json $T/l; cp $T/l lock.json; save f$VEXILLUM_TASK");
        assert_eq!(r.show(&id)["detail"], serde_json::Value::Null);
        r.ok(f!("git vx land {id}"));
        assert!(!is_open(&r, &id));
    }
    let scout = r.ended("--kind scout", "echo Found >$VEXILLUM_REPORT");
    r.ok(f!("git vx strike {scout}"));
    assert_eq!(r.ok("git for-each-ref refs/vexillum-local/salvage"), "");
}

#[test]
fn what_the_soldier_does_to_it_is_work() {
    for work in [
        "echo mine >>lock.json",
        "chmod +x lock.json",
        "git add lock.json",
        "rm modules; echo mine >modules",
        "git -C dependency commit -q --allow-empty -m Mine",
    ] {
        let r = with_setup(CHURNS);
        let id = r.done(f!("save f; {work}"));
        r.ok(f!("git vx land {id}"));
        assert!(is_open(&r, &id), "{work}");
    }
}

#[test]
fn what_a_checkout_hook_left_keeps_no_camp_either() {
    let r = Repo::new();
    r.script(".git/hooks/post-checkout", "echo made >by-hook");
    let id = r.done("test -e by-hook; save f");
    r.ok(f!("git vx land {id}"));
    assert!(!is_open(&r, &id));
}

/// The first turn conflicts with the base in `file`, and the base's lock file changes too. Returns
/// the `deps` that the second turn finds, and what it is told.
fn resumed_after_a_merge(r: &Repo, file: &str) -> String {
    let id = r.done(f!(
        "if [ $VEXILLUM_TURN = 1 ]; then save {file} mine; echo draft >draft; else cat deps - >$T/seen; fi"
    ));
    r.ok(f!(
        "save {file} theirs; save lock.json v2; git vx resume {id}"
    ));
    r.settle(&id);
    assert_has!(r.exits(1, f!("git vx strike {id}")), "draft");
    r.ok("cat $T/seen")
}

#[test]
fn the_setup_runs_again_when_a_merged_base_has_changed_a_file_that_it_rewrites() {
    let r = with_setup("cp lock.json deps; echo churn >>lock.json");
    let seen = resumed_after_a_merge(&r, "README.md");
    assert!(seen.starts_with("v2\n"), "{seen}");
    assert_has!(seen, "the setup has run again");
}

#[test]
fn the_soldier_is_given_the_setup_if_the_lock_file_conflicts_or_the_setup_fails() {
    let r = with_setup("cp lock.json deps");
    let seen = resumed_after_a_merge(&r, "lock.json");
    assert!(seen.starts_with("v1\n"), "{seen}");
    assert_has!(seen, "installs or builds: cp lock.json deps");

    let r = with_setup("grep v1 lock.json && cp lock.json deps");
    assert_has!(
        resumed_after_a_merge(&r, "README.md"),
        "and failed",
        "exited with 1"
    );
}

#[test]
fn the_folders_of_camps_differ_between_repositories() {
    let r = Repo::new().with_origin();
    let other = r.another_clone("other");
    let says_its_folder = "basename $PWD >>$T/names; save f";
    r.done(says_its_folder);
    other.done(says_its_folder);
    assert_eq!(r.ok("sort -u $T/names").lines().count(), 2);
}

#[test]
fn an_edit_made_while_the_setup_ran_is_salvaged_and_the_same_output_only_once() {
    let r = with_setup("echo output >made; touch $T/began; await go");
    let id = r.dispatch("", "save f");
    r.ok("await began");
    r.camp(&id)
        .ok("echo mine >notes; echo edit >>README.md; touch $T/go");
    r.settle(&id);
    assert!(!r.exits(0, f!("git vx land {id}")).contains("salvage"));
    assert!(!is_open(&r, &id));

    r.ok(f!("git vx land {}", r.done("save g")));
    let saved = r.ok("cd .git/vexillum/salvage/setup; cat notes/* README.md/* made/*");
    assert_eq!(saved, "mine\nbase\nedit\noutput");
    r.ok("git vx prune --salvage; test ! -e .git/vexillum/salvage/setup");
}

#[test]
fn a_repeated_setup_salvages_the_edits_that_it_overwrites_and_says_so() {
    let r = with_setup("cp lock.json generated; cp lock.json .env");
    let id = r.done(
        "if [ $VEXILLUM_TURN = 1 ]; then
             save README.md mine; echo by-hand | tee generated .env; echo A=1 >.env.local
         else cat >$T/told; fi",
    );
    r.ok(f!(
        "save README.md theirs; save lock.json v2; git vx resume {id}"
    ));
    r.settle(&id);

    let salvage = r.ok("git for-each-ref --format='%(refname)' refs/vexillum-local/salvage");
    assert_has!(
        r.ok("cat $T/told"),
        "has overwritten",
        "- generated",
        "- .env\n",
        &salvage
    );
    assert_eq!(r.notices(&id), ["setup"]);
    assert_eq!(r.ok(f!("git show {salvage}:generated")), "by-hand");
    assert_eq!(r.ok("cat .git/vexillum/salvage/setup/.env/*"), "by-hand");
    assert_eq!(r.camp(&id).ok("cat generated .env.local"), "v2\nA=1");
}

#[test]
fn a_repeated_setup_that_failed_is_not_run_again_by_the_next_turn() {
    let r = with_setup("echo ran >>$T/setups; grep v1 lock.json");
    let id = r.done(
        "if [ $VEXILLUM_TURN = 1 ]; then save README.md mine; else echo 'needs-decision: which?'; fi",
    );
    r.ok(f!(
        "save README.md theirs; save lock.json v2; git vx resume {id}"
    ));
    assert_has!(r.settle(&id), "blocked");
    r.ok(f!("git vx decide {id} this"));
    assert_has!(r.settle(&id), "blocked");
    assert_eq!(r.ok("cat $T/setups"), "ran\nran");
}

#[test]
fn a_shallow_clone_of_a_tag_keeps_no_camp_until_the_soldier_commits_in_it() {
    let r = with_setup(
        "git clone -q --depth 1 -b v1 file://$T/repo cloned; \
         git init -q fetched; cd fetched; git fetch -q $T/repo main; git checkout -q FETCH_HEAD",
    );
    r.ok("git tag v1; save later");
    let id = r.done("save f");
    r.ok(f!("git vx land {id}"));
    assert!(!is_open(&r, &id));

    let id = r.done("save g; cd cloned; save mine; git tag v2");
    assert_has!(
        r.exits(0, f!("git vx land {id}")),
        "work of its own: cloned/"
    );
}

#[test]
fn a_file_committed_with_crlf_under_nested_attributes_is_work_only_once_it_changes() {
    let r = Repo::new();
    r.ok(r"mkdir s; printf 'a\r\n' >s/x.txt; git add s; git commit -qm CRLF");
    r.ok("save s/.gitattributes '*.txt text'");
    for (work, is_kept) in [
        ("touch -t 202001010000", false),
        ("chmod +x", true),
        ("echo b >>", true),
    ] {
        let id = r.done(f!("save $VEXILLUM_TASK; {work} s/x.txt"));
        r.ok(f!("git vx land {id}"));
        assert_eq!(is_open(&r, &id), is_kept, "{work}");
    }
}

#[test]
fn the_brief_names_what_the_setup_left_and_committing_it_unchanged_gives_a_notice() {
    let r = with_setup("echo churn >>lock.json; echo x >made; echo x >edited");
    let id = r.done("cat >$T/brief; echo mine >>edited; git add -A; git commit -qm All");
    assert_has!(r.ok("cat $T/brief"), "- edited\n- lock.json\n- made\n");
    r.ok(f!("git vx verify {id}"));
    assert_has!(
        r.ok(f!("git vx show {id}")),
        "setup left them: lock.json, made"
    );

    let id = r.done("cp lock.json $T/l; save lock.json mine; cp $T/l lock.json");
    r.ok(f!("git vx verify {id}"));
    assert!(!r.notices(&id).contains(&"setup".to_owned()));
}
