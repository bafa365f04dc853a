//! A task is done only when git shows the work.

use crate::support::Repo;

#[test]
fn a_claim_an_empty_commit_or_a_reverted_one_is_not_proof() {
    let r = Repo::new();
    for (soldier, detail) in [
        ("echo 'delivered: all done'", "no commit of its own"),
        (
            "git commit -q --allow-empty -m x",
            "1 commit with no net change",
        ),
        (
            "save a && git revert --no-edit HEAD",
            "2 commits with no net change",
        ),
        ("echo a >a", "no commit of its own; 1 uncommitted file: a"),
        (
            "git switch -qd && save a",
            "no commit of its own; its camp is not on its branch",
        ),
    ] {
        assert_eq!(
            r.state(&r.ended("", soldier)),
            format!("unconfirmed: {detail}")
        );
    }
}

#[test]
fn merging_the_moved_base_or_a_sibling_or_rewording_the_base_is_not_proof() {
    let r = Repo::new();
    let sibling = r.done("save s");
    let soldiers = [
        "git merge -q --no-ff -m m main".to_owned(),
        format!("git merge -q vexillum/{sibling}"),
        format!("git merge -q vexillum/{sibling}; git commit -q --allow-empty -m mine"),
        "git commit -q --amend -m reworded".to_owned(),
    ];
    let ids = soldiers.map(|soldier| r.running("", "", &soldier));
    r.ok("save README.md moved; touch $T/go");
    for id in ids {
        assert_has!(r.settle(&id), "unconfirmed");
    }
}

#[test]
fn a_commit_stays_its_makers_when_a_sibling_merges_it_first() {
    let r = Repo::new();
    let maker = r.running("", "save a", "");
    assert_has!(
        r.state(&r.ended("", f!("git merge -q vexillum/{maker}"))),
        "unconfirmed"
    );
    r.ok("touch $T/go");
    assert_eq!(r.settle(&maker), "done");
}

#[test]
fn a_soldier_cannot_change_the_settings_that_judge_it() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'test -f required'");
    let id = r.done("save .vexillum/config.toml '' -n");
    assert_has!(
        r.camp(&id).exits(3, f!("git vx land {id}")),
        "protected:",
        ".vexillum/config.toml"
    );
    assert_has!(
        r.exits(3, f!("git vx land {id} --allow protected --reason x")),
        "`test -f required` exited with 1"
    );
}

#[test]
fn a_variable_that_points_every_camp_at_one_tree_is_named() {
    let r = Repo::new();
    for setting in ["CARGO_TARGET_DIR=$T/target", "PYTHONPATH=$PWD"] {
        let name = setting.split('=').next().unwrap();
        assert_has!(
            r.exits(0, f!("{setting} git vx dispatch x --run true")),
            name
        );
        assert_has!(r.run(f!("{setting} git vx doctor")).stdout, name);
    }
}

#[test]
fn a_commit_made_after_the_verdict_does_not_land_until_it_is_judged() {
    let r = Repo::new();
    let id = r.done("save a");
    r.camp(&id).ok("VEXILLUM_TURN=1 save late");
    assert_has!(
        r.exits(1, f!("git vx land {id}")),
        "moved since it was judged",
        "git vx finish"
    );
    let stopped = r.running("", "save b", "");
    r.ok(f!("git vx stop {stopped}"));
    r.camp(&stopped).ok("save later");
    assert_has!(r.exits(1, f!("git vx land {stopped}")), "it is failed");
    assert_eq!(
        r.ok(f!("git vx finish {id} >&2; git vx land {id} >&2; cat late")),
        "late"
    );
}

#[test]
fn pulling_the_remotes_base_or_keeping_a_discarded_siblings_commit_is_not_proof() {
    let r = Repo::new().with_origin();
    r.another_clone("mate").ok("save theirs; git push -q");
    assert_has!(
        r.state(&r.ended("", "git pull -q --ff-only origin main")),
        "unconfirmed"
    );
    let sibling = r.done("save s");
    let borrower = r.ended("", f!("git merge -q vexillum/{sibling}"));
    r.exits(
        3,
        f!("git vx strike {sibling} --discard; git vx finish {borrower}"),
    );
}

#[test]
fn work_with_no_net_change_does_not_land_with_the_users_next_commit() {
    let r = Repo::new();
    let id = r.ended("", "save a && git revert --no-edit HEAD");
    r.ok("save a mine");
    assert_has!(r.state(&id), "unconfirmed");
}
