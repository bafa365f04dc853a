//! Tasks that build on work which has not landed.

use serde_json::json;

use crate::support::Repo;

/// Each of three tasks adds a line to `notes`, and a file of its own.
fn three(r: &Repo) {
    let first = "if [ $VEXILLUM_TURN = 1 ]; then printf 'one\\n\\n\\n\\n' >notes; else sed -i.old s/one/ONE/ notes; rm notes.old; fi; git add notes; git commit -qm One";
    r.ended("--title one", first);
    r.ended(
        "--title two --on one --scope notes --scope b",
        "echo two >>notes; git commit -qam Two; save b",
    );
    r.ended(
        "--title three --on two --scope notes --scope c",
        "echo three >>notes; git commit -qam Three; save c",
    );
}

fn files(r: &Repo, id: &str) -> String {
    r.ok(f!("git vx diff {id} --name-only"))
}

#[test]
fn a_stack_of_three_lands_by_any_strategy_after_its_parent_has_changed() {
    for strategy in ["squash", "rebase", "merge"] {
        let r = Repo::new();
        three(&r);
        r.ok("git vx prompt one Shout; git vx wait one; save moved");
        crate::support::eventually("the top to follow", || {
            r.run("git vx exec three -- grep ONE notes")
                .stdout
                .contains("ONE")
        });
        assert_eq!(
            (files(&r, "two"), files(&r, "three")),
            ("b\nnotes".into(), "c\nnotes".into())
        );
        r.ok(f!("git vx land one --strategy {strategy}"));
        assert_eq!(r.show("two")["base"], "main");
        assert_eq!(files(&r, "two"), "b\nnotes");

        assert_has!(r.ok("git vx land three --dry-run"), "would land");
        r.ok("test ! -e b; git vx land three");
        assert_eq!(
            r.ok("grep . notes; ls b c"),
            "ONE\ntwo\nthree\nb\nc",
            "{strategy}"
        );
        let expected = if strategy == "squash" { "0" } else { "2" };
        assert_eq!(
            r.ok("git log --format=%s | grep -c '^One$' || true"),
            expected,
            "{strategy}"
        );
    }
}

#[test]
fn a_child_lands_on_what_its_parent_was_amended_to() {
    let r = Repo::new();
    let amends = "if [ $VEXILLUM_TURN = 1 ]; then save wrong; else git rm -q wrong; echo >right; git add right; git commit -q --amend -m Right; fi";
    r.ended("--title one", amends);
    r.ended("--title two --on one", "save b");
    r.ok("git vx prompt one Again; git vx wait one; git vx land two; test -e right; test -e b");
    assert_eq!(r.ok("git log --format=%s -- wrong"), "");
}

#[test]
fn a_child_waits_until_its_parent_is_done_and_has_no_proof_in_its_parents_commits() {
    let r = Repo::new();
    let parent = r.running("", "save a", "true");
    let child = r.dispatch(f!("--on {parent}"), "cat >$T/told; test -e a");
    assert_has!(r.state(&child), "after");
    r.ok("touch $T/go");
    assert_has!(r.settle(&child), "unconfirmed");
    assert_eq!(r.show(&child)["on"], json!(parent));
    assert_has!(r.ok("cat $T/told"), "builds on");
}

#[test]
fn nothing_lands_on_the_branch_of_a_parent_that_cannot_land() {
    let r = Repo::new();
    let parent = r.ended("--check false", "save a");
    let child = r.ended(f!("--on {parent}"), "save b");
    assert_has!(r.run(f!("git vx land {child}")).stderr, "has not landed");
    assert_has!(r.run("git vx land --all").stderr, "has not landed");
    r.ok(f!(
        "test ! -e a; test ! -e b; ! git cat-file -e vexillum/{parent}:b"
    ));
}

#[test]
fn what_is_waived_for_a_child_is_not_for_its_parent() {
    let r = Repo::new();
    let parent = r.ended("--scope b", "echo >a; git add a; git commit -qnm A");
    let child = r.ended(f!("--on {parent}"), "save b");
    assert_has!(
        r.run(f!("git vx land {child} --allow scope --reason fine"))
            .stderr,
        "scope"
    );
    r.ok("test ! -e a");
}

#[test]
fn a_plan_stacks_and_an_unattended_child_lands_its_parent_once_that_is_good() {
    let r = Repo::new();
    r.write("../plan.toml", "[[task]]\nname = 'top'\nprompt = 'Top'\non = 'low'\nland = true\ncheck = 'true'\nrun = 'save b'
[[task]]\nname = 'low'\nprompt = 'Low'\ncheck = 'test -e f2'\nrun = 'save f$VEXILLUM_TURN'");
    r.ok("git vx add --plan $T/plan.toml; git vx start --all; git vx wait top || true");
    assert_eq!(r.show("top")["phase"], "held");
    r.ok("git vx resume low");
    crate::support::eventually("both to land", || r.show("top")["phase"] == "landed");
    assert_eq!(r.show("top")["turn"], 1);
    r.ok("test -e f2; test -e b");
}

#[test]
fn a_conflict_with_a_squashed_parent_goes_back_to_the_childs_soldier() {
    let r = Repo::new();
    r.ended("--title one", "save a v$VEXILLUM_TURN");
    r.ended(
        "--title two --on one",
        "echo child$VEXILLUM_TURN >a; git commit -qam Child",
    );
    r.ok("git vx prompt one Again; git vx wait one; git vx land one --strategy squash");
    r.exits(3, "git vx land two");
    r.ok("git vx resume two; git vx wait two; git vx land two");
    assert_eq!(r.ok("cat a"), "child2");
}

#[test]
fn what_cannot_be_built_on_is_refused() {
    let r = Repo::new();
    r.ok("git vx add look --kind scout --run true; git vx add gone --run true; git vx strike gone");
    assert_has!(r.exits(2, "git vx add x --on look --run true"), "scout");
    assert_has!(r.exits(1, "git vx add x --on gone --run true"), "struck");
    r.write(
        "../plan.toml",
        "[[task]]\nname = 'a'\nprompt = 'A'\nrun = 'true'\non = 'a'",
    );
    assert_has!(r.exits(1, "git vx add --plan $T/plan.toml"), "cycle");
}

#[test]
fn following_a_parent_hides_no_red_check() {
    let r = Repo::new();
    r.configure("soldiers.verify_rounds = 0");
    let parent = r.done("save f$VEXILLUM_TURN");
    let red = r.ended(f!("--on {parent} --check false"), "save red");
    r.exits(3, f!("git vx verify {red}"));
    let verified = r.ended(
        f!("--on {parent} --verify --check 'test ! -e f2'"),
        "save b",
    );
    r.ok(f!("git vx prompt {parent} More"));
    crate::support::eventually("the second check", || {
        r.show(&verified)["status"] == "failed"
    });
    assert_eq!(r.show(&red)["phase"], "red");
}

#[test]
fn a_stack_is_shared_in_one_sync_and_a_teammate_does_not_land_its_parent_unasked() {
    let r = Repo::new().with_origin();
    r.ok("git config user.email first@example.invalid");
    let parent = r.done("save a");
    let child = r.ended(f!("--on {parent}"), "save b");
    assert_eq!(r.json("sync")["branches"].as_array().unwrap().len(), 2);

    let mate = r.another_clone("mate");
    mate.ok("git vx sync");
    let top = mate.ended(f!("--on {child}"), "test -e b && save c");
    assert!(!mate.show(&top)["next"].to_string().contains("land"));
    assert_has!(mate.exits(1, f!("git vx land {top}")), "has not landed");
    mate.ok(f!(
        "git vx land {parent} {child} {top} --check true; cat a b c"
    ));
}
