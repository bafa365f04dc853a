//! `revert`, and landings that are undone with plain git.

use crate::support::Repo;

#[test]
fn a_landing_of_any_shape_is_reverted_as_a_task_of_its_own() {
    for (before, strategy) in [
        ("true", "merge"),
        ("save moved", "merge"),
        ("save moved", "squash"),
        ("save moved", "rebase"),
    ] {
        let r = Repo::new();
        let id = r.done("save a; save b");
        r.ok(f!(
            "{before}; git vx land {id} --strategy {strategy}; save later"
        ));
        let revert = r.json(f!("revert {id}"));
        assert_eq!(
            (&revert["phase"], &revert["reverts"]),
            (&"landed".into(), &id.as_str().into())
        );
        r.ok("test ! -e a; test ! -e b; test -e later; git log -1 --format=%s | grep -q ^Revert");
        let task = r.show(&id);
        assert_eq!(
            (&task["phase"], &task["landed"]["reverted_by"]),
            (&"reverted".into(), &revert["id"])
        );
        assert_has!(r.exits(1, f!("git vx revert {id}")), "it is reverted");
    }
}

#[test]
fn a_revert_that_is_red_or_conflicts_stays_open_to_be_mended() {
    let r = Repo::new();
    let id = r.done("save a");
    r.ok(f!("git vx land {id}"));
    let red = r.json(f!("revert {id} --check 'test -e a'"));
    assert_eq!(red["phase"], "red");
    assert_has!(r.exits(1, f!("git vx revert {id}")), "is there to do that");
    r.ok(f!("git vx strike --discard {}; save a changed", red["id"]));

    let conflicting = r.json(f!("revert {id}"));
    assert_eq!(conflicting["error"]["code"], "conflict");
    let revert = conflicting["id"].as_str().unwrap();
    r.ok(f!("git vx resume {revert}"));
    r.camp(revert)
        .ok("git rm -q a; git commit -qm Resolve; git vx finish");
    r.ok(f!("git vx land {revert}; test ! -e a"));
    assert_eq!(r.show(&id)["phase"], "reverted");
}

#[test]
fn plain_git_undoes_a_landing_and_dependants_wait_until_it_is_back() {
    for undo in [
        "git revert --no-edit HEAD; save a other",
        "git reset --hard HEAD^",
        "git rm a; git commit -m Out",
    ] {
        let r = Repo::new();
        let id = r.done("save a");
        r.ok(f!("git vx land {id}; git tag good; {undo}"));
        assert_has!(r.ok("git vx status --since 1h"), " reverted ");
        assert_has!(r.ok("git vx status --all"), " reverted ");
        let next = r.dispatch(f!("--after {id}"), "save next");
        assert_has!(r.state(&next), "pending", "which was reverted");

        r.ok("git reset --hard good; git vx resume");
        assert_eq!(r.settle(&next), "done");
        assert_eq!(r.show(&id)["phase"], "landed");
    }
}

#[test]
fn a_revert_of_the_revert_a_rebase_and_a_clone_that_lags_undo_nothing() {
    let r = Repo::new().with_origin();
    let mate = r.another_clone("mate");
    let id = r.done("save a");
    r.ok(f!("git vx land {id}; git vx sync"));
    mate.ok("git vx sync; save theirs; git push -q");
    assert_eq!(mate.show(&id)["phase"], "landed");

    r.ok("git revert --no-edit HEAD; git revert --no-edit HEAD");
    assert_eq!(r.show(&id)["phase"], "landed");
    r.ok("git pull -q --rebase");
    assert_eq!(r.show(&id)["phase"], "landed");
}

#[test]
fn what_was_merged_along_with_other_work_is_not_reverted_with_it() {
    let r = Repo::new();
    let parent = r.done("save a");
    let child = r.ended(f!("--on {parent}"), "save b");
    r.ok(f!(
        "git merge -q --no-ff --no-edit vexillum/{child}; git vx"
    ));
    assert_has!(r.exits(1, f!("git vx revert {child}")), "Save a");
}

#[test]
fn a_rename_or_a_private_reset_undoes_nothing_and_clones_do_not_quarrel() {
    let r = Repo::new().with_origin();
    let (renamed, id) = (r.done("save old"), r.done("save a"));
    r.ok(f!(
        "git vx land {renamed}; git mv old new; git commit -qm Move
        git vx land {id} --strategy squash; git push -q; git vx sync"
    ));
    assert_eq!(r.show(&renamed)["phase"], "landed");
    let mate = r.another_clone("mate");
    mate.ok("git vx sync; git reset -q --hard HEAD^");
    assert_eq!(mate.show(&id)["phase"], "landed");

    r.ok(f!(
        "git revert --no-edit HEAD; git push -q; git vx show {id}"
    ));
    mate.ok("git pull -q");
    r.ok(f!(
        "git revert --no-edit HEAD; git vx show {id}; git vx sync"
    ));
    mate.ok("git vx sync");
    assert_eq!(mate.show(&id)["phase"], "landed");
}
