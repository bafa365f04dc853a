//! `--branch`: the name under which a mission is shipped.

use crate::{shipping::with_forge, support::Repo};

fn branches_of_origin(r: &Repo) -> String {
    r.ok("git -C $T/origin.git branch --format='%(refname:short)'")
}

#[test]
fn the_name_from_a_dispatch_or_a_plan_is_pushed_and_proposed() {
    for make in [
        "git vx dispatch Work --branch feat/login --run 'save a'",
        "git vx add --plan ../plan.toml; git vx start --all >&2",
    ] {
        let r = with_forge();
        r.write(
            "../plan.toml",
            "[[task]]\nprompt = 'Work'\nbranch = 'feat/login'\nrun = 'save a'",
        );
        let id = r.ok(make);
        r.settle(&id);
        assert_has!(r.ok(f!("git vx ship {id} --dry-run")), "as feat/login");
        r.ok(f!("git vx ship {id}"));
        assert_eq!(branches_of_origin(&r), "feat/login\nmain");
        assert_has!(r.ok("grep POST $T/gh.log"), "feat/login");
        r.ok(f!("git vx strike {id}"));
    }
}

#[test]
fn the_name_given_to_ship_wins_and_stays() {
    let r = with_forge();
    r.ok("git -C $T/origin.git branch feat/login-page main");
    let id = r.ended("--branch feat/other", "save a turn-$VEXILLUM_TURN");
    r.ok(f!(
        "git vx ship {id} --branch feat/login; git vx status --fetch"
    ));
    assert_has!(
        r.exits(1, f!("git vx ship {id} --branch feat/third")),
        "is from feat/login"
    );

    r.another_clone("mate")
        .ok("git switch -q feat/login; save fix; git push -q");
    r.ok(f!("git vx resume {id}; git vx wait {id}; git vx ship {id}"));
    assert_eq!(
        r.ok("git -C $T/origin.git show feat/login:a feat/login:fix"),
        "turn-2\nfix"
    );
    assert_eq!(branches_of_origin(&r), "feat/login\nfeat/login-page\nmain");
}

#[test]
fn a_child_is_proposed_to_the_name_that_its_parent_was_shipped_under() {
    let r = with_forge();
    let parent = r.done("save a");
    r.ok(f!("git vx ship {parent} --branch feat/login"));
    let child = r.ended(f!("--base vexillum/{parent}"), "save fix");
    // The stand-in for the forge knows one pull request at a time.
    r.ok(f!("rm $T/pull $T/gh.log; git vx ship {child}"));
    assert_has!(r.ok("grep POST $T/gh.log"), r#""base":"feat/login""#);
}

#[test]
fn nothing_is_pushed_onto_a_branch_that_is_not_the_tasks() {
    let r = with_forge();
    r.ok("git -C $T/origin.git branch release main");
    let id = r.done("save a");
    let before = r.ok("git ls-remote origin");
    assert_has!(
        r.exits(1, f!("git vx ship {id} --branch release")),
        "already has a branch release"
    );
    for name in ["main", "vexillum/x", "refs/heads/x", "'a b'", "+a:b"] {
        r.exits(2, f!("git vx ship {id} --branch {name}"));
        r.exits(2, f!("git vx add Work --run true --branch {name}"));
    }
    r.exits(
        2,
        "git vx add Look --run true --kind scout --branch feat/login",
    );
    assert_eq!(r.ok("git ls-remote origin"), before);
}
