//! What is remembered of a check is its latest result, and says no more than was seen.

use crate::support::Repo;

/// Counts its runs in `$T/runs`, and fails while `$T/red` exists.
const CHECK: &str = "[[check]]\nname = 't'\nrun = 'echo >>$T/runs; test ! -e $T/red'\n";
/// Fails once for each time that `$T/flake` is made.
const FLAKY: &str = "[[check]]\nname = 't'\nrun = '! rm $T/flake'\n";

fn runs(r: &Repo) -> usize {
    r.ok("wc -l <$T/runs").trim().parse().unwrap()
}

#[test]
fn a_pass_is_remembered_until_the_setup_changes_or_it_is_asked_for_again() {
    let r = Repo::new();
    r.configure(CHECK);
    let id = r.done("save a");
    r.ok(f!("git vx verify {id}; git vx verify {id}"));
    assert_eq!(runs(&r), 1);

    r.write(
        ".vexillum/config.toml",
        format!("camp.setup = 'true'\n{CHECK}"),
    );
    r.ok(f!("git vx verify {id}"));
    assert_eq!(runs(&r), 2);

    r.ok("touch $T/red");
    r.exits(3, f!("git vx land {id} --recheck"));
    r.exits(3, f!("git vx land {id}"));
    // Each failure is followed by a run on the base alone.
    assert_eq!(runs(&r), 6);
}

#[test]
fn ship_runs_the_checks_again_when_asked() {
    let r = crate::shipping::with_forge();
    let id = r.ended("--check 'test ! -e $T/red'", "save a");
    r.ok(f!(
        "git vx ship {id} --dry-run; touch $T/red; git vx ship {id} --dry-run"
    ));
    r.exits(3, f!("git vx ship {id} --dry-run --recheck"));
}

#[test]
fn a_setup_that_fails_on_a_recheck_leaves_no_pass_behind() {
    let r = Repo::new();
    r.configure("camp.setup = 'test ! -e $T/red'\n[[check]]\nrun = 'true'");
    let id = r.done("save a");
    r.ok(f!("git vx verify {id}; touch $T/red"));
    r.exits(3, f!("git vx verify {id} --recheck"));
    r.exits(3, f!("git vx land {id}"));
}

#[test]
fn a_check_that_passes_on_a_retry_lands_and_is_told_as_flaky() {
    let r = Repo::new();
    r.configure(f!("{FLAKY}retries = 1"));
    r.ok("touch $T/flake");
    let id = r.ended("--land", "save a");
    assert_eq!(r.show(&id)["turn"], 1);
    assert_eq!(r.notices(&id), ["flaky"]);
    assert_has!(r.ok(f!("git vx show {id}")), "flaky: the check `t` failed");
    assert_has!(
        r.receipt(),
        "check: t exit 0",
        "notice: flaky: the check `t`"
    );
}

#[test]
fn retries_have_an_end() {
    let r = Repo::new();
    r.configure(f!("{CHECK}retries = 2"));
    let id = r.done("save a; touch $T/red");
    r.exits(3, f!("git vx land {id}"));
    assert_eq!(runs(&r), 3 + 3, "on the work, and on the base");
}

#[test]
fn a_retry_does_not_see_what_the_failed_try_left() {
    let r = Repo::new();
    r.ok("save .gitignore built");
    r.configure("[[check]]\nrun = 'test -e built || { touch built; false; }'\nretries = 1");
    let id = r.done("save a");
    r.exits(3, f!("git vx land {id}"));
}

#[test]
fn a_batch_that_fails_and_then_passes_in_halves_is_told_as_flaky() {
    let r = Repo::new();
    r.configure(FLAKY);
    r.done("save a");
    let last = r.done("save b");
    assert_has!(r.exits(0, "touch $T/flake; git vx land --all"), "flaky");
    assert_eq!(r.notices(&last), ["flaky"]);
}

#[test]
fn work_that_reached_the_base_without_checks_says_so_everywhere() {
    let r = Repo::new();
    let without_any = r.done("save a");
    r.ok(f!("git vx land {without_any}"));
    r.configure(CHECK);
    let by_hand = r.done("save b");
    r.ok(f!("git merge -q vexillum/{by_hand}"));
    assert_has!(r.ok("git vx status"), "unchecked");
    for id in [without_any, by_hand] {
        assert_eq!(r.notices(&id), ["unchecked"]);
        assert_has!(r.ok(f!("git vx show {id}")), "unchecked");
    }

    let verified = r.done("save c");
    r.ok(f!(
        "git vx verify {verified}; git merge -q vexillum/{verified}"
    ));
    assert_eq!(r.notices(&verified), [""; 0]);
}

#[test]
fn a_pass_does_not_outlive_the_included_file_that_it_needed() {
    let r = Repo::new();
    r.ok("save .gitignore local; touch local; echo local >.worktreeinclude");
    let id = r.ended("--check 'test -e local'", "save a");
    r.ok(f!("git vx verify {id}; rm .worktreeinclude"));
    r.exits(3, f!("git vx land {id}"));
}

#[test]
fn what_an_install_hook_no_longer_generates_does_not_pass_a_check() {
    let r = Repo::new();
    r.ok(r#"save .gitignore node_modules; save package.json '{"scripts": {"postinstall": "sh tools/generate.sh"}}'"#);
    r.ok("save tools/generate.sh 'mkdir -p node_modules; touch node_modules/.client'");
    // It stands for `npm install`, which runs the hook.
    r.script("../bin/install-packages", "sh tools/generate.sh");
    r.configure("camp.setup = 'install-packages'\n[[check]]\nrun = 'test -e node_modules/.client'");
    r.ok(f!("git vx land {}", r.done("save a")));
    r.exits(
        3,
        f!("git vx land {}", r.done("save tools/generate.sh true")),
    );
}

#[test]
fn a_deleted_source_is_not_taken_for_a_folder_of_its_name_beside_the_checkout() {
    let r = Repo::new();
    r.ok("mkdir $T/utils; save utils.js");
    r.script(
        "../bin/run-tests",
        "test -e utils.js || { echo Cannot find module ../utils; exit 1; }",
    );
    let id = r.ended(
        "--check run-tests",
        "git rm -q utils.js; git commit -qm Drop",
    );
    assert_has!(
        r.exits(3, f!("git vx land {id}")),
        "have its soldier fix it"
    );
}
