//! A base that is renamed, or merged and deleted, while a task is open.

use crate::{shipping::with_forge, support::Repo};

/// A task that is done on `feature`, which has two commits of its own. Main is checked out.
fn on_feature(r: &Repo) -> String {
    r.ok("save list \"$(seq 20)\"; git switch -qc feature; save one; save list \"$(seq 21)\"");
    let id = r.done("save work");
    r.ok("git switch -q main");
    id
}

#[test]
fn a_task_follows_renames_with_either_storage_and_never_a_copy() {
    let mut repos = vec![Repo::new()];
    if repos[0]
        .run("git init -q --ref-format=reftable $T/probe")
        .code
        == 0
    {
        repos.push(Repo::with("--ref-format=reftable"));
    }
    for r in repos {
        let done = r.done("save a");
        let unstarted = r.ok("git vx add later --run 'cat >$T/told; save b'");
        let running = r.running("--land --check true", "save c", "");
        r.ok("git branch -m main interim; git branch -m interim line; git branch -c line copy");
        r.ok("git branch master; git switch -q copy; touch $T/go");

        assert_eq!(r.settle(&running), "done");
        assert_eq!(r.show(&done)["base"], "line");
        assert_has!(r.ok(f!("git vx show {done}")), "now line");
        assert_has!(r.ok(f!("git vx diff {done}")), "+a");
        r.ok(f!(
            "git vx start {unstarted}; git vx wait {unstarted}; git vx land --all"
        ));
        assert_has!(r.ok("cat $T/told"), "from line");
        assert_eq!(r.ok("git ls-tree --name-only line"), "README.md\na\nb\nc");
    }
}

#[test]
fn the_rename_of_an_earlier_branch_of_that_name_is_not_followed() {
    let r = Repo::new();
    r.ok("git branch feature; GIT_COMMITTER_DATE='1500000000 +0000' git branch -m feature old");
    let id = on_feature(&r);
    r.ok("git merge -q feature; git branch -qd feature");
    assert_eq!(r.show(&id)["base"], "main");
}

#[test]
fn a_task_goes_where_its_base_was_merged_by_any_method() {
    for merge in [
        "git merge -q feature",
        "save other; git merge -q --no-edit feature",
        "git merge -q --squash feature; git commit -qm Squash; save one changed-since",
        "save list \"$(seq 0 20)\"; git merge -q --squash feature; git commit -qm Squash",
        "save other; git cherry-pick main..feature",
    ] {
        let r = Repo::new();
        let id = on_feature(&r);
        r.ok(f!("{merge}; git branch -qD feature; git branch bystander"));
        let task = r.show(&id);
        assert_eq!(task["base"], "main", "{merge}");
        let next = task["next"].as_array().unwrap().iter();
        let mut steps = next.map(|step| step.as_str().unwrap());
        r.ok(steps.find(|step| step.contains(" land ")).unwrap());
        r.ok("test -e work");
    }
}

#[test]
fn the_branch_that_merged_the_base_comes_before_the_main_one() {
    let r = Repo::new();
    let id = on_feature(&r);
    let unstarted = r.ok("git vx add later --base feature --run 'save later'");
    r.ok("git switch -qc develop; git merge -q feature; git branch -qd feature");
    r.ok("git switch -q main; git merge -q develop");
    assert_eq!(r.show(&id)["base"], "develop");
    assert_eq!(r.show(&unstarted)["base"], "develop");
}

#[test]
fn work_that_was_merged_by_hand_after_its_base_went_has_landed() {
    let r = Repo::new();
    let id = on_feature(&r);
    r.ok(f!(
        "git merge -q feature; git branch -qd feature; git merge -q vexillum/{id}"
    ));
    assert_eq!(r.show(&id)["landed"]["into"], "main");
    r.ok(f!("git vx strike {id}"));
}

#[test]
fn nothing_lands_unattended_on_the_branch_that_took_the_base_in() {
    let r = Repo::new();
    r.ok("git switch -qc feature; save one");
    let id = r.running("--land --check true", "save work", "");
    r.ok("git switch -q main; git merge -q feature; git branch -qd feature; touch $T/go");
    assert_eq!(r.settle(&id), "failed: checks");
    assert_has!(
        r.show(&id)["detail"],
        "held for a person",
        "would land on main"
    );
    r.ok(f!("test ! -e work; git vx land {id}; test -e work"));
}

#[test]
fn a_base_that_was_given_up_is_not_followed_and_the_way_on_works() {
    let r = Repo::new();
    r.ok("git switch -qc feature");
    let id = r.done("save work");
    r.ok("save abandoned; git switch -q main; git branch -qD feature");

    assert_has!(r.ok(f!("git vx diff {id}")), "+work");
    assert_has!(r.exits(1, f!("git vx resume {id}")), "git branch feature");
    r.ok(r.show(&id)["next"][0].as_str().unwrap());
    r.ok(f!(
        "git vx land {id}; git cat-file -e feature:work; test ! -e work"
    ));
}

#[test]
fn a_branch_that_merely_has_the_bases_commits_is_not_followed() {
    for backup in [
        "git branch backup feature",
        "git switch -qc later feature; save more; git switch -q main",
    ] {
        let r = Repo::new();
        let id = on_feature(&r);
        r.ok(f!("{backup}; git branch -qD feature"));
        assert_has!(r.exits(1, f!("git vx land {id}")), "git branch feature");
    }
}

#[test]
fn a_rename_that_no_reflog_tells_of_is_not_taken_for_a_merge_into_main() {
    let r = Repo::new();
    r.ok("git clone -q --bare . $T/bare.git; git -C $T/bare.git branch dev main");
    let r = r.at("bare.git");
    let id = r.ended("--base dev", "save work");
    r.ok("git branch -m dev develop; rm -rf logs");
    assert_has!(r.exits(1, f!("git vx land {id}")), "git branch dev ");
}

#[test]
fn a_guessed_branch_is_landed_on_only_by_name_and_with_a_warning() {
    let r = Repo::new();
    r.ok("git branch experiment");
    let id = r.ended("--base experiment", "save work");
    r.done("save other");
    r.ok("git branch -qD experiment");
    assert_has!(
        r.exits(1, "git vx land --all"),
        "would land on main",
        f!("git vx land {id}")
    );
    r.ok("test -e other; test ! -e work");
    assert_has!(
        r.exits(0, f!("git vx land {id}")),
        "has been deleted, so it goes to main"
    );
    r.ok("test -e work");
}

#[test]
fn a_remotes_copy_of_the_base_is_the_base_only_for_a_task_that_was_sent_there() {
    let r = Repo::new().with_origin();
    let local = on_feature(&r);
    r.ok("git push -q origin feature");
    let remote = r.ended("--base origin/feature", "save other");
    r.ok("git merge -q feature; git branch -qd feature");
    assert_eq!(r.show(&local)["base"], "main");
    assert_eq!(r.show(&remote)["base"], "feature");
}

#[test]
fn a_base_that_was_renamed_only_here_is_shipped_to_under_its_old_name() {
    let r = with_forge();
    let id = r.done("save a");
    r.ok(f!("git branch -m main trunk; git vx ship {id}"));
    assert_has!(r.ok("grep POST $T/gh.log"), r#""base":"main""#);
}
