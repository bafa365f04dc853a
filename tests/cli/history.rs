//! What a landing leaves in the base's history: its shape, its messages, and whose work it holds.

use crate::{
    shipping::with_forge,
    support::{Repo, SECRET},
};

const TWO_COMMITS: &str = "save a-$VEXILLUM_TASK; save b-$VEXILLUM_TASK";

/// That of main's tip, with `ID` for the task's.
fn message(r: &Repo, id: &str) -> String {
    r.ok("git log -1 --format=%B main").replace(id, "ID")
}

fn subject(r: &Repo, id: &str) -> String {
    r.ok("git log -1 --format=%s main").replace(id, "ID")
}

/// Its main lacks the last commit of origin's, which adds `theirs`.
fn behind_origin() -> Repo {
    let r = Repo::new().with_origin();
    r.another_clone("mate").ok("save theirs; git push -q");
    r.ok("git fetch -q");
    r
}

#[test]
fn a_branch_that_has_merged_the_base_leaves_its_first_parent_line_alone() {
    for after_the_merge in ["true", "save later"] {
        let r = Repo::new();
        let id = r.running(
            "",
            "save task",
            f!("git merge -q --no-edit main; {after_the_merge}"),
        );
        let before = r.ok("save mine; git rev-parse main");
        r.ok(f!("touch $T/go; git vx wait {id} >&2; git vx land {id}"));
        assert_eq!(r.ok("git rev-parse main^"), before);

        let landed = &r.show(&id)["landed"]["commit"];
        r.ok(f!(
            "git revert --no-edit -m 1 {landed}; git diff --exit-code {before}"
        ));
    }
}

#[test]
fn work_on_top_of_the_base_is_a_fast_forward_unless_the_user_has_turned_that_off() {
    let r = Repo::new();
    let id = r.done("save a");
    assert_has!(
        r.exits(0, f!("git vx land {id} -m Unused")),
        "-m is not used"
    );
    assert_eq!(subject(&r, &id), "Save a");

    let id = r.done("save b");
    r.ok(f!("git config merge.ff false; git vx land {id}"));
    assert_eq!(
        message(&r, &id),
        "Merge branch 'vexillum/ID': Save b\n\nVexillum-Task: ID"
    );
}

#[test]
fn the_merge_options_of_the_base_beat_merge_ff() {
    let r = Repo::new();
    let id = r.done("save a");
    r.ok(f!(
        "git config merge.ff only; git config branch.main.mergeOptions '--ff --log --no-ff'
        git vx land {id}"
    ));
    assert_eq!(subject(&r, &id), "Merge branch 'vexillum/ID': Save a");
}

#[test]
fn where_only_fast_forwards_are_allowed_a_merge_commit_must_be_asked_for() {
    for setting in ["merge.ff only", "branch.main.mergeOptions --ff-only"] {
        let r = Repo::new();
        let [a, b, c] = ["a", "b", "c"].map(|file| r.done(f!("save {file}")));
        r.ok(f!(
            "git config -- {setting}; git vx land {a}; git vx verify {b}"
        ));
        assert_has!(
            r.exits(1, f!("git vx land {b}")),
            "only fast-forwards",
            "--strategy rebase"
        );
        r.ok(f!("git vx land {b} --strategy rebase"));
        assert_eq!(r.ok("git rev-list --merges main"), "");
        r.ok(f!("git vx land {c} --strategy merge; git rev-parse main^2"));
    }
}

#[test]
fn a_subject_comes_from_the_title_the_delivered_line_or_the_commits_and_never_the_prompt() {
    let r = Repo::new();
    let long = "word ".repeat(20);
    for (flags, delivered, expected) in [
        ("", "", "Save a-ID"),
        ("--title ' '", "", "Save a-ID"),
        ("--title 'feat: both'", "Add two files", "feat: both"),
        ("", "Add two files to $PWD/src", "Add two files to src"),
        ("", "Do the work", "Save a-ID"),
        ("", "do the  Work!", "Save a-ID"),
        ("", &long, "Save a-ID"),
    ] {
        for (strategy, start) in [("squash", ""), ("merge", "Merge branch 'vexillum/ID': ")] {
            let id = r.ended(flags, f!("{TWO_COMMITS}; echo \"delivered: {delivered}\""));
            r.ok(f!(
                "save moved {id}; git vx land {id} --strategy {strategy}"
            ));
            assert_eq!(subject(&r, &id), format!("{start}{expected}"));
        }
    }
    assert!(!r.ok("git log --format=%B").contains("Do the work"));
}

#[test]
fn the_delivered_line_of_a_later_turn_is_no_subject() {
    let r = Repo::new();
    let id = r.done("save turn-$VEXILLUM_TURN; echo delivered: mended a typo");
    r.ok(f!(
        "git vx prompt {id} more; git vx wait {id}; git vx land {id} --strategy squash"
    ));
    assert_eq!(subject(&r, &id), "Save turn-1");
}

const CREDITING: &str = "echo a >a; git add a
    git commit -qm 'Add a' -m 'Because of A.' -m 'Refs: 7\nCo-authored-by: Cy <cy@example.com>'
    echo b >b; git add b
    git commit -qm 'Add b' -m 'Because of B.' -m 'Co-authored-by: Cy <cy@example.com>' --author 'Ann <ann@example.com>'
    save c c --author 'C. Y. <CY@example.com>'";
const CREDITS: &str =
    "Co-authored-by: Cy <cy@example.com>\nCo-authored-by: Ann <ann@example.com>\nVexillum-Task: ID";

#[test]
fn a_squash_keeps_what_its_commits_said_and_credited() {
    let r = Repo::new();
    let id = r.ended("--title Letters", CREDITING);
    r.ok(f!("git vx land {id} --strategy squash"));
    let said = "* Add a\n\nBecause of A.\n\n* Add b\n\nBecause of B.\n\n* Save c";
    assert_eq!(
        message(&r, &id),
        format!("Letters\n\n{said}\n\nRefs: 7\n{CREDITS}")
    );
}

#[test]
fn a_given_message_replaces_the_text_and_keeps_the_credits() {
    let r = Repo::new();
    let (id, other) = (r.done(CREDITING), r.done("save other"));
    r.exits(2, f!("git vx land {id} -m ' '"));
    r.exits(2, f!("git vx land {id} {other} -m Both"));
    let said = r.exits(1, f!("git vx land {id} -m {SECRET}"));
    assert!(said.contains("holds a secret") && !said.contains(SECRET));

    r.ok(f!(
        "git vx land {id} --strategy squash -m '#1: letters' -m '- $(why)'"
    ));
    assert_eq!(
        message(&r, &id),
        format!("#1: letters\n\n- $(why)\n\n{CREDITS}")
    );
    r.ok(f!("git vx land {other} -m 'Take it'"));
    assert_eq!(message(&r, &other), "Take it\n\nVexillum-Task: ID");
}

#[test]
fn a_secret_in_a_message_that_a_squash_would_keep_fails_verify_too() {
    let r = Repo::new();
    r.configure("land.strategy = 'squash'");
    r.write("../secret", SECRET);
    let id = r.done("save a; save b b -m \"$(cat $T/secret)\"");
    r.exits(3, f!("git vx verify {id}"));
}

#[test]
fn a_squash_or_a_rebase_takes_in_nobody_elses_commits() {
    for strategy in ["squash", "rebase"] {
        for catch_up in ["rebase", "merge --no-edit"] {
            let r = behind_origin();
            let id = r.done(f!("save a; git {catch_up} -q origin/main; save b"));
            r.ok(f!("git vx land {id} --strategy {strategy}"));
            assert_eq!(r.ok("git diff --name-only main@{1} main"), "a\nb");
            assert_eq!(r.show(&id)["open"], false);
        }
    }
}

#[test]
fn a_commit_of_any_other_branch_is_neither_squashed_in_nor_proof() {
    for theirs in ["dev", "origin/shared"] {
        let r = Repo::new().with_origin();
        r.another_clone("mate")
            .ok("save theirs; git push -q origin HEAD:shared");
        r.ok(
            "git fetch -q; git switch -qc dev; save mine; git switch -q main
            git tag -am Tag v1; git update-ref refs/remotes/origin/tags/v1 v1",
        );
        let only_merged = r.ended("", f!("git merge -q {theirs}"));
        assert_has!(r.state(&only_merged), "unconfirmed");
        r.ok(f!("git vx strike {only_merged} --discard"));

        let id = r.done(f!("save a; git merge -q --no-edit {theirs}"));
        r.ok(f!("git vx land {id} --strategy squash"));
        assert_eq!(r.ok("git diff --name-only main@{1} main"), "a");
    }
}

#[test]
fn a_side_branch_or_a_backup_disowns_no_work_that_lacks_the_trailer() {
    const BARE_COMMIT: &str =
        "echo b >b; git add b; git -c core.hooksPath=/dev/null commit -qm 'No trailer'";
    for soldier in [
        format!("{BARE_COMMIT}; save a; git branch backup"),
        format!("git switch -qc side; {BARE_COMMIT}; git switch -q -; save a; git merge -q --no-edit side"),
        "save a; echo b >b; git add b; git reset -q $(git commit-tree -p HEAD -m Plumbing $(git write-tree)); git branch backup".to_owned(),
    ] {
        let r = Repo::new();
        let id = r.done(&soldier);
        r.ok(f!("git vx land {id} --strategy squash"));
        assert_eq!(r.ok("git diff --name-only main@{1} main"), "a\nb", "{soldier}");
    }
}

#[test]
fn what_a_merge_of_other_peoples_commits_changed_itself_still_lands() {
    for strategy in ["squash", "rebase"] {
        let r = behind_origin();
        let id = r.done(
            "save a; git merge -q --no-commit origin/main; echo mended >a; git commit -qam Merge",
        );
        r.ok(f!("git vx land {id} --strategy {strategy}"));
        assert_eq!(r.ok("test ! -e theirs; cat a"), "mended");
    }
}

#[test]
fn a_squash_of_work_that_changes_other_peoples_is_refused_until_the_base_has_that() {
    let r = behind_origin();
    let id = r.done("git merge -q origin/main; save theirs changed");
    let land = format!("git vx land {id} --strategy squash");
    assert_has!(r.exits(1, &land), "Save theirs", "--strategy merge");
    r.ok(f!("git vx land {id} --strategy merge --dry-run"));
    assert_eq!(r.ok(f!("git pull -q; {land} >&2; cat theirs")), "changed");
}

#[test]
fn a_squash_or_a_rebase_takes_what_has_landed_on_the_tasks_branch() {
    for strategy in ["squash", "rebase"] {
        let r = Repo::new();
        let parent = r.done("save parent");
        let child = r.ended(f!("--base vexillum/{parent}"), "save child");
        r.ok(f!(
            "git -C \"$(git vx path {parent})\" merge -q vexillum/{child}; git vx show {child}
            git vx finish {parent}; save moved
            git vx land {parent} --strategy {strategy}; cat parent child"
        ));
        assert_has!(r.ok("git log --format=%B"), "Save child");
    }
}

#[test]
fn a_forge_is_given_the_title_and_the_message_of_a_squash() {
    for (flags, subject, said) in [
        ("", None, Some("Because of B.")),
        ("-m 'feat: letters'", Some("feat: letters"), None),
    ] {
        let r = with_forge();
        let id = r.ended("--title Letters", CREDITING);
        r.ok(f!("git vx ship {id} --no-review --reason none
            git vx land {id} --without-ci --strategy squash {flags}"));
        assert_has!(r.ok("grep POST.*pulls $T/gh.log"), r#""title":"Letters""#);
        let sent = r.ok("grep PUT $T/gh.log");
        let sent: serde_json::Value =
            serde_json::from_str(&sent[sent.find('{').unwrap()..]).unwrap();
        assert_eq!(sent["commit_title"].as_str(), subject);
        let body = sent["commit_message"].as_str().unwrap().replace(&id, "ID");
        assert!(body.ends_with(CREDITS), "{body}");
        assert_eq!(body.lines().find(|line| *line == "Because of B."), said);
    }
}
