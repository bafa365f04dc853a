//! Where no sandbox can be had. `tests/real/sandbox/` has the tests that need one.

use crate::support::Repo;

/// `behaviour` is the script that stands in for bubblewrap.
fn with_bubblewrap_that(behaviour: &str) -> Repo {
    let r = Repo::new();
    r.ok("rm -f $HOME/.vexillum/config.toml");
    r.script("../bin/bwrap", behaviour);
    r
}

const FAILS: &str = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
const CONFINES_NOTHING: &str = "while [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"";

#[test]
fn the_task_runs_unconfined_and_dispatch_doctor_show_and_the_receipt_say_so() {
    for (behaviour, why) in [
        (FAILS, "setting up uid map"),
        (CONFINES_NOTHING, "allows a forbidden write"),
    ] {
        let r = with_bubblewrap_that(behaviour);
        r.configure("[sandbox]\nlevel = 'repo'");
        let dispatch = |name| r.exits(0, f!("git vx dispatch {name} --wait --run 'save {name}'"));
        assert_has!(dispatch("first"), "no sandbox", why);
        assert!(!dispatch("second").contains("sandbox"));

        assert_eq!(r.show("first")["sandbox"], "off");
        assert_has!(r.ok("git vx show first"), why);
        assert_has!(r.ok("git vx doctor"), "nothing is confined", why);
        r.ok("git vx land first");
        assert_has!(r.receipt(), "sandbox: off", why);
    }
}

#[test]
fn a_required_or_a_strict_sandbox_refuses_a_dispatch_a_turn_and_a_check() {
    for setting in ["level = 'repo'\nrequired = true", "level = 'strict'"] {
        let r = with_bubblewrap_that(FAILS);
        let done = r.done("save work");
        let waiting = r.ok("git vx add Later --run 'touch $T/ran'");
        r.configure(f!("[sandbox]\n{setting}"));

        assert_has!(
            r.exits(1, "git vx dispatch Task --run 'touch $T/ran'"),
            "a sandbox is required"
        );
        r.ok(f!("git vx start {waiting}"));
        assert_has!(r.settle(&waiting), "failed");
        assert_has!(r.show(&waiting)["detail"], "a sandbox is required");
        assert_has!(
            r.exits(1, f!("git vx verify {done} --check 'touch $T/ran'")),
            "a sandbox is required"
        );
        assert_has!(r.run("git vx doctor").stdout, "it is required");
        r.ok("test ! -e $T/ran");
        assert_eq!(r.settle(&r.dispatch("--sandbox off", "save other")), "done");
    }
}

#[test]
fn a_missing_bubblewrap_comes_with_the_command_that_installs_it() {
    let r = Repo::new();
    let said = r.exits(
        1,
        "PATH=$T/bin git vx dispatch Task --sandbox strict --run true",
    );
    assert_has!(said, "bubblewrap is not installed", "install bubblewrap");
}
