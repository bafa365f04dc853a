//! Repositories that are not a plain clone of `origin`: bare, single-branch, or with other remotes.

use crate::{shipping::with_forge, support::Repo};

#[test]
fn a_task_lands_from_anywhere_in_a_bare_repository_of_any_layout() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'test -e README.md'");
    r.ok(
        "git clone -q --bare . $T/a/.git; git -C $T/a worktree add -q main main
        git clone -q --bare . $T/b/.bare; echo 'gitdir: .bare' >$T/b/.git
        git clone -q --bare . $T/c.git",
    );
    let places = [
        "a",
        "a/main",
        "a/.git",
        "a/.git/refs",
        "b",
        "c.git/refs",
        "repo/.git/refs",
    ];
    for (number, place) in places.iter().enumerate() {
        let there = r.at(place);
        let id = there.done(f!("save file-{number}"));
        assert_has!(there.exits(0, f!("git vx land {id}")), "1 check passed");
        there.ok(f!("git cat-file -e main:file-{number}"));
    }
    assert_eq!(
        r.at("a/main").ok("git status --short; cat file-3"),
        "file-3"
    );
}

#[test]
fn a_remote_by_another_name_needs_no_setting() {
    let r = with_forge();
    r.ok("git remote rename origin team/hub");
    let id = r.done("save a");
    assert_eq!(r.json("sync")["remote"], "team/hub");

    r.ok("git remote add team $T/nowhere");
    assert_eq!(r.json(f!("ship {id}"))["status"], "shipped");
    let later = r.json("add later --run true --base remotes/team/hub/main");
    assert_eq!(later["base"], "main");

    r.ok("git branch --unset-upstream");
    assert_has!(
        r.json("sync")["error"]["hint"],
        "ship.remote",
        "team, team/hub"
    );
}

#[test]
fn what_a_single_branch_or_bare_clone_has_pushed_counts_as_pushed() {
    for option in ["--single-branch", "--bare"] {
        let r = with_forge();
        r.ok(f!(
            "git clone -q {option} https://github.test/o/r.git $T/narrow"
        ));
        let narrow = r.at("narrow");
        let synced = narrow.done("save b");
        narrow.ok(f!("git vx sync; git vx strike {synced}"));
        r.ok(f!("git -C $T/origin.git branch -qD vexillum/{synced}"));
        let shipped = narrow.done("save a");
        narrow.ok(f!("git vx ship {shipped}; git vx strike {shipped}"));
    }
}

#[test]
fn the_hint_for_a_base_that_only_the_remote_has_works() {
    let r = Repo::new();
    r.ok("git branch dev; git clone -q . $T/whole; git clone -q --single-branch -o up . $T/narrow");
    for clone in [r.at("whole"), r.at("narrow")] {
        let add = "add later --run true --base dev";
        let refusal = clone.json(add)["error"].clone();
        let (_, command) = refusal["hint"].as_str().unwrap().split_once(": ").unwrap();
        clone.ok(command);
        assert_eq!(clone.json(add)["base"], "dev");
    }
}

#[test]
fn the_forge_is_asked_under_the_host_that_an_ssh_alias_stands_for() {
    let r = Repo::new();
    r.script("../bin/ssh", "echo hostname ssh.github.com");
    r.script("../bin/gh", "echo $GH_HOST >$T/host; exit 4");
    r.ok("git remote add origin git@github.work:o/r.git");
    let id = r.done("save a");
    r.exits(1, f!("git vx ship {id} --no-review --reason test"));
    assert_eq!(r.ok("cat $T/host"), "github.com");
}
