//! A camp that cannot be reset holds nothing up, and loses nothing.

use crate::support::Repo;

const EMPTY_THE_INDEXES: &str = "for index in .git/worktrees/*/index; do : >$index; done";

fn camps(r: &Repo) -> usize {
    r.ok("git worktree list").lines().count() - 1
}

fn set_aside(r: &Repo) -> usize {
    let listing = r.ok("git worktree list --porcelain");
    listing.matches("locked git vx set this aside").count()
}

/// A repository with one idle camp, which is returned too.
fn with_idle_camp(r: Repo) -> (Repo, Repo) {
    let id = r.done("save first");
    let camp = r.camp(&id);
    r.ok(f!("git vx land {id}"));
    (r, camp)
}

#[test]
fn a_bad_camp_is_named_and_replaced_and_its_work_is_salvaged_when_it_is_cleared() {
    for clear in ["prune", "doctor --repair"] {
        let (r, bad) = with_idle_camp(Repo::new());
        bad.ok("save committed; echo mine >draft");
        r.ok(EMPTY_THE_INDEXES);

        let said = r.exits(0, "git vx dispatch next --wait --run 'save b'");

        let path = bad.path.display();
        assert_has!(said, path, "set aside", "git vx prune");
        assert_has!(r.run("git vx doctor").stdout, path, "set aside");
        assert_eq!(bad.ok("cat draft"), "mine");

        r.ok(f!("git vx {clear}"));
        assert!(!bad.path.exists(), "{clear}");
        assert_eq!((camps(&r), set_aside(&r)), (1, 0));
        let saved = r.ok("git log -p --glob=refs/vexillum-local/salvage");
        assert_has!(saved, "+mine", "Save committed");
        r.ok("git vx land next");
        r.assert_sound();
    }
}

#[test]
fn a_task_starts_whatever_is_wrong_with_the_idle_camp() {
    for spoil in [
        ": >$(git rev-parse --git-dir)/HEAD",
        "rm $(git rev-parse --git-dir)/index; mkdir $(git rev-parse --git-dir)/index",
        "echo '[broken' >$(git rev-parse --git-dir)/index; rm -r $PWD",
        "save $(printf 'a/%.0s' $(seq 300))file deep",
    ] {
        let (r, bad) = with_idle_camp(Repo::new());
        bad.ok(spoil);
        r.ok(f!("git vx land {}; git vx prune", r.done("save b")));
        assert_eq!((camps(&r), set_aside(&r)), (1, 0), "{spoil}");
    }
}

#[test]
fn a_check_takes_another_camp_too() {
    let r = Repo::new();
    r.configure("check = [{run = 'true'}]");
    let (r, _) = with_idle_camp(r);
    let id = r.done("save b");
    r.ok("echo ../nowhere >.git/worktrees/vexillum-check-2/commondir");

    let said = r.exits(0, f!("git vx land {id}"));

    assert_has!(said, "vexillum-check-2", "set aside", "1 check passed");
    r.ok("git vx prune; test ! -e .git/worktrees/vexillum-check-2");
}

#[test]
fn a_cause_that_fails_in_every_camp_makes_no_more_camps() {
    let r = Repo::new();
    r.configure("check = [{run = 'true'}]");
    let (r, _) = with_idle_camp(r);
    let waiting = r.done("save new.txt");
    r.ok(f!("git vx strike {} --discard", r.done("save other")));
    r.ok("save .gitattributes '*.txt filter=gone'; save base.txt
          git config filter.gone.required true; git config filter.gone.clean cat
          git config filter.gone.smudge false");
    let before = r.ok("ls .git/worktrees $HOME/.vexillum/projects/*/camps");

    for _ in 0..2 {
        let id = r.ended("", "save b");
        assert_has!(r.show(&id)["detail"], "filter gone failed");
        assert_has!(
            r.exits(1, f!("git vx land {waiting}")),
            "filter gone failed"
        );
    }

    assert_eq!(
        r.ok("ls .git/worktrees $HOME/.vexillum/projects/*/camps"),
        before
    );
    assert_eq!(set_aside(&r), 0);
    r.ok(f!(
        "git config filter.gone.smudge cat; git vx land {waiting}"
    ));
    r.done("save b");
}

#[test]
fn a_cause_that_spoils_every_camp_that_is_used_does_not_pile_them_up() {
    let r = Repo::new();
    r.ok("save .gitignore made/");
    r.script(".git/hooks/post-checkout", "mkdir made");
    for _ in 0..7 {
        r.ok(f!("git vx land {}", r.done("save $VEXILLUM_TASK")));
    }
    crate::support::eventually("the upkeep", || set_aside(&r) <= 4);
}

#[test]
fn a_tasks_own_camp_with_a_damaged_index_is_mended_or_struck_with_its_work() {
    let r = Repo::new();
    let id = r.done("save a; echo mine >draft");
    let camp = r.camp(&id);

    r.ok(EMPTY_THE_INDEXES);
    assert_has!(r.run("git vx doctor").stdout, "is damaged");
    r.ok("git vx doctor --repair");
    assert_eq!(camp.ok("git status --porcelain"), "?? draft");

    r.ok(f!("{EMPTY_THE_INDEXES}; git vx strike {id} --discard"));
    assert_has!(
        r.ok("git log -p --glob=refs/vexillum-local/salvage"),
        "+mine"
    );
}

#[test]
fn files_of_another_user_stop_neither_a_strike_nor_the_next_task() {
    let root = Repo::new();
    if root.ok("id -u") != "0" {
        // Only root can make such files.
        return;
    }
    let r = root.clone().unprivileged();
    let id = r.done("save a");
    let bad = r.camp(&id);
    root.at(&bad.path)
        .ok("mkdir volume; echo mine >volume/data");

    assert_has!(
        r.exits(0, f!("git vx strike {id} --discard")),
        "could not be reset"
    );
    assert_ne!(r.camp(&r.done("save b")).path, bad.path);
    assert_has!(r.exits(0, "git vx prune"), "only another user can remove");

    assert_eq!(set_aside(&r), 0);
    let salvage = r.ok("git for-each-ref --format='%(refname)' refs/vexillum-local/salvage");
    // The camp's removal salvages it once more, since a checkout has moved HEAD from under it.
    let first = salvage.lines().next().unwrap();
    assert_eq!(r.ok(f!("git show {first}:volume/data")), "mine");
}

#[test]
fn an_idle_camp_that_cannot_even_be_leased_is_passed_over() {
    let (r, bad) = with_idle_camp(Repo::new().unprivileged());
    r.ok("chmod a-w .git/worktrees/vexillum-camp-1");
    let next = r.done("save b");
    r.ok("chmod u+w .git/worktrees/vexillum-camp-1");
    assert_ne!(r.camp(&next).path, bad.path);
}
