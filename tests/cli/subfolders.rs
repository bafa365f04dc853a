//! A task that is sent from below the top. `tests/real` has the real agents start there.

use crate::{shipping::with_forge, support::Repo};

#[test]
fn the_briefs_name_the_folder_and_scripts_stay_at_the_top() {
    let r = with_forge();
    r.ok("save 'my api/src/main'; git push -q; mkdir -p 'my api/node_modules/x'");
    let below = r.at("repo/my api/node_modules/x");
    let id = below.ended(
        "--verify --scope a --check 'test -e README.md'",
        "cat >$T/told; test -e README.md && save a",
    );
    assert_eq!(r.state(&id), "done");
    assert_has!(r.ok("cat $T/told"), "sent from the folder `my api`");
    assert_has!(
        r.ok(f!("git vx ship {id}; cat $T/shown")),
        "asked from\n\nmy api"
    );

    r.done("cat >$T/told; save b");
    assert!(!r.ok("cat $T/told").contains("sent from"));
}

#[test]
fn an_agent_starts_in_the_folder_for_as_long_as_its_camp_has_it() {
    let r = Repo::new();
    r.ok("save api/main");
    r.script("../bin/pi", "pwd >$T/started-in");
    let id = r.at("repo/api").ok("git vx dispatch Tidy --harness pi");
    r.settle(&id);
    let camp = r.camp(&id);
    let started_in = || r.at(r.ok("cat $T/started-in; rm $T/started-in")).path;
    assert_eq!(started_in(), camp.path.join("api"));

    r.ok(f!("git vx attach {id}"));
    assert_eq!(started_in(), camp.path.join("api"));

    camp.ok("rm -r api; ln -s $T api");
    r.ok(f!("git vx resume {id}"));
    r.settle(&id);
    assert_eq!(started_in(), camp.path);
}
