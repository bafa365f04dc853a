//! `--from` and `--wip`.

use crate::support::Repo;

#[test]
fn a_branch_is_brought_along_left_as_it_is_and_is_no_proof() {
    let r = Repo::new();
    r.ok("git switch -qc draft; save mine; git switch -q main; save moved");
    let tip = r.ok("git rev-parse draft");
    let idle = r.ended("--from draft", "test -e mine");
    assert_has!(r.state(&idle), "unconfirmed");

    let id = r.ended("--from draft", "test -e mine && save theirs");
    r.ok(f!(
        "git vx land {id} --strategy rebase; cat mine theirs moved"
    ));
    assert_eq!(r.ok("git rev-parse draft"), tip);
    assert_eq!(
        r.ok("git for-each-ref refs/vexillum-local/brought | wc -l")
            .trim(),
        "1"
    );
    assert_has!(
        r.exits(1, "git vx add x --run true --from main"),
        "no commit that main lacks"
    );
}

#[test]
fn uncommitted_changes_are_copied_without_secrets_and_stay_in_the_checkout() {
    let r = Repo::new();
    r.ok("save gone; rm gone; echo more >>README.md; mkdir new; echo a >'new/a b'; echo s >staged; git add staged; echo k >.env");
    let before = r.ok("git status --porcelain; git stash list");
    let said = r.ok("git vx add Go --wip --run 'cat >$T/told; save theirs' 2>&1");
    assert_has!(said, "leaves out", ".env");
    r.ok("git gc -q --prune=now; git vx start go; git vx wait go");
    assert_eq!(
        r.ok("git vx diff go --name-only"),
        "README.md\ngone\nnew/a b\nstaged\ntheirs"
    );
    assert_has!(r.ok("cat $T/told"), "commander's own work");
    assert_eq!(r.ok("git status --porcelain; git stash list"), before);
    r.exits(2, "git vx add x --run true --wip --remote");
}

#[test]
fn the_only_copy_of_what_was_brought_is_not_struck_away() {
    let r = Repo::new();
    r.ok("echo more >>README.md; git vx add Go --wip --run true; git checkout -q .");
    assert_has!(r.exits(1, "git vx strike go"), "Work in progress");
    r.ok("git vx strike go --discard; git gc -q --prune=now");
    assert_has!(
        r.ok("git log -p --glob=refs/vexillum-local/salvage"),
        "+more"
    );
}
