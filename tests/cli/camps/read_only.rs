//! Folders that their own user may not write or read, as Go's module cache has them.

use crate::support::Repo;

const SHUT: &str = "mkdir -p out/x/empty; echo mine >out/x/f; chmod -R a-w out";

#[test]
fn what_a_check_leaves_read_only_stops_no_later_landing() {
    let r = Repo::new().unprivileged();
    r.configure(f!("check = [{{run = 'test ! -e out && {SHUT}'}}]"));
    for name in ["a", "b"] {
        let said = r.exits(0, f!("git vx land {}", r.done(f!("save {name}"))));
        assert!(!said.contains("warning"), "{said}");
    }
    // The test's own folder could not be removed otherwise.
    r.ok("chmod -R u+w $HOME");
}

#[test]
fn what_a_soldier_leaves_shut_is_salvaged_once_and_the_next_task_gets_the_same_camp_clean() {
    for shut in [
        SHUT,
        "mkdir -p out/x; echo mine >out/x/f; chmod 0 out/x",
        "save out/x/f mine; chmod -R a-w out; chmod a-w src .",
    ] {
        let r = Repo::new().unprivileged();
        r.ok("save src/old");
        let id = r.ended("", shut);
        let camp = r.camp(&id);
        r.exits(1, f!("git vx strike {id}"));
        r.ok(f!("git vx strike {id} --discard"));
        let salvage = r.ok("git for-each-ref --format='%(refname)' refs/vexillum-local/salvage");
        assert_eq!(r.ok(f!("git show {salvage}:out/x/f")), "mine", "{shut}");

        let next = r.done("test ! -e out && save src/new");
        assert_eq!(r.camp(&next).path, camp.path, "{shut}");
    }
}

#[test]
fn a_secret_and_a_folder_that_ignores_itself_are_moved_out_of_read_only_folders() {
    let r = Repo::new().unprivileged();
    let id = r.ended(
        "",
        "mkdir -p a notes; echo A=1 >a/.env; echo '*' >notes/.gitignore; echo plan >notes/plan
         chmod a-w a notes",
    );
    r.ok(f!("git vx strike {id} --discard"));
    r.done("test ! -e a && test ! -e notes && save b");
    let saved = r.ok("cd .git/vexillum/salvage; cat */*/a/.env */*/notes/plan");
    assert_eq!(saved, "A=1\nplan");
}

#[test]
fn an_included_file_is_copied_afresh_into_a_folder_that_was_left_read_only() {
    let r = Repo::new().unprivileged();
    r.ok("save .gitignore local/; echo local/ >.worktreeinclude; mkdir local; echo 1 >local/env");
    let first = r.done("chmod a-w local; save a");
    let camp = r.camp(&first);
    r.ok(f!("git vx land {first}; echo 2 >local/env"));
    r.done("save b");
    assert_eq!(camp.ok("cat local/env b"), "2\nb");
}

#[test]
fn a_spare_camp_goes_with_its_read_only_folders_and_what_its_links_lead_to_is_untouched() {
    let r = Repo::new().unprivileged();
    r.ok("save .gitignore out; mkdir $T/outside; touch $T/outside/f; chmod a-w $T/outside");
    r.configure("soldiers.max_parallel = 1");
    let soldier = format!("mkdir out; ln -s $T/outside out/link; {SHUT}; save $VEXILLUM_TASK");
    let ids = [r.done(&soldier), r.done(&soldier)];
    let spare = r.camp(&ids[1]);
    r.ok(f!("git vx land {}; git vx doctor --repair", ids.join(" ")));
    assert!(!spare.path.exists());
    r.ok("test -e $T/outside/f; test ! -w $T/outside");
}
