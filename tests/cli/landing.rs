//! What reaches the base has been checked as it will stand there, and the user's checkout comes through whole.

use crate::support::Repo;

const COUNTED: &str = "[[check]]\nname = 'test'\nrun = 'echo run >>$T/runs; test ! -e bad && ! { test -e x && test -e y; }'";
const FINGERPRINT: &str =
    "git diff --cached; git diff; git status --porcelain --ignored; cat untracked ignored";

/// A checkout with staged, unstaged, untracked and ignored work in it.
struct Busy {
    r: Repo,
    before: String,
}

impl Busy {
    fn new() -> Self {
        let r = Repo::new();
        r.ok("save .gitignore ignored; save staged; save unstaged");
        Self {
            r,
            before: String::new(),
        }
    }

    fn dirty(&mut self) -> Repo {
        self.r.ok("echo s1 >staged; git add staged; echo s2 >staged; printf 'u\\r\\n' >unstaged; echo t >untracked; echo i >ignored");
        self.before = self.r.ok(FINGERPRINT);
        self.r.clone()
    }

    #[track_caller]
    fn assert_intact(&self) {
        assert_eq!(self.r.ok(FINGERPRINT), self.before);
    }

    #[track_caller]
    fn assert_refused(&self, code: i32, verb: &str) -> String {
        let base = self.r.ok("git rev-parse main");
        let said = self.r.exits(code, verb);
        assert_eq!(self.r.ok("git rev-parse main"), base);
        self.assert_intact();
        said
    }
}

fn runs(r: &Repo) -> usize {
    r.ok("cat $T/runs; rm $T/runs").lines().count()
}

fn many(r: &Repo, bad: Option<usize>) -> String {
    let soldier = |n| {
        if Some(n) == bad {
            "save bad".to_owned()
        } else {
            format!("save f{n}")
        }
    };
    let ids: Vec<String> = (0..16).map(|n| r.dispatch("", &soldier(n))).collect();
    r.ok(f!("git vx wait {}", ids.join(" ")));
    bad.map(|n| ids[n][..8].to_owned()).unwrap_or_default()
}

#[test]
fn of_two_that_pass_alone_and_fail_together_exactly_one_lands() {
    for both in [
        "git vx land $a $b",
        "git vx land $a & git vx land $b || s=$?; wait $! || s=$?; exit $s",
    ] {
        let r = Repo::new();
        r.configure(COUNTED);
        let (a, b) = (r.done("save x"), r.done("save y"));
        r.exits(
            3,
            f!("a={a} b={b}; git vx verify $a; git vx verify $b; {both}"),
        );
        assert_eq!(r.ok("git log -g --format=%H main | while read c; do git ls-tree --name-only $c x y | wc -l; done | sort | tail -1").trim(), "1");
    }
}

#[test]
fn sixteen_good_missions_land_with_one_check_run() {
    let r = Repo::new();
    r.configure(COUNTED);
    many(&r, None);
    r.ok("git vx land --all");
    assert_eq!((runs(&r), r.ok("ls f*").lines().count()), (1, 16));
}

#[test]
fn with_one_bad_among_sixteen_fifteen_land_in_at_most_ten_runs() {
    let r = Repo::new();
    r.configure(COUNTED);
    let bad = many(&r, Some(5));
    assert_has!(
        r.exits(3, "git vx land --all"),
        f!("cannot land {bad}: the check `test` exited with 1")
    );
    assert!(runs(&r) <= 10);
    assert_eq!(r.ok("test ! -e bad; ls f*").lines().count(), 15);
}

#[test]
fn verify_and_then_land_runs_the_checks_once_in_a_camp_that_no_soldier_had() {
    let r = Repo::new();
    r.ok("save .gitignore planted");
    r.configure("[[check]]\nrun = 'echo $PWD >>$T/runs; echo rewritten >a'\n[[check]]\nrun = 'test ! -e planted && grep -qx a a'");
    let id = r.done("save a; touch planted");
    r.ok(f!("save moved; git vx verify {id}; git vx land {id}"));
    assert_has!(r.ok("cat $T/runs"), "vexillum-check-");
    assert_eq!(runs(&r), 1);
    assert_eq!(r.show(&id)["checks"][1]["owner"], "commander");
}

#[test]
fn a_check_has_a_timeout_and_leaves_no_process() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'seq 100; sleep 300 & echo $! >$T/pid; wait'\ntimeout = '3s'");
    let said = r.exits(3, f!("git vx verify {}", r.done("save a")));
    assert_has!(said, "ran longer than 3s", "  100\n");
    assert!(!said.contains("  50\n") && !r.is_alive(&r.ok("cat $T/pid")));
    assert_eq!(
        r.ok(f!(
            "wc -l <{}",
            said.split("full output: ")
                .nth(1)
                .unwrap()
                .lines()
                .next()
                .unwrap()
        ))
        .trim(),
        "100"
    );
}

#[test]
fn each_strategy_lands_past_unrelated_work_whatever_the_merge_settings_say() {
    for (strategy, history) in [
        ("merge", "Merge branch 'vexillum/ID': Save a|Save moved"),
        ("squash", "Save a|Save moved"),
        ("rebase", "Save b|Save a|Save moved"),
    ] {
        let mut busy = Busy::new();
        let id = busy.r.done("save a; GIT_AUTHOR_NAME=Soldier save b");
        busy.r.ok("save moved; git config merge.autoStash true; git config branch.main.mergeOptions --squash");
        let r = busy.dirty();
        r.ok(f!("git vx land {id} --strategy {strategy} --dry-run; test ! -e a; git vx land {id} --strategy {strategy}; cat a b"));
        busy.assert_intact();
        assert!(
            r.ok("git log --first-parent --format=%s")
                .replace('\n', "|")
                .replace(&id, "ID")
                .starts_with(history),
            "{strategy}"
        );
        assert_eq!(
            r.ok("git log -1 --format=%an"),
            if strategy == "rebase" {
                "Soldier"
            } else {
                "Test"
            }
        );
        assert_has!(
            r.ok("git notes --ref=vexillum-receipts show"),
            f!("task {id} soldier: shell")
        );
        assert_eq!(
            (r.ok("git stash list"), &r.show(&id)["open"]),
            (String::new(), &false.into())
        );
    }
}

#[test]
fn commits_that_land_makes_are_signed_and_the_ledgers_need_no_identity() {
    let r = Repo::new();
    let id = r.done("save a");
    r.script("$T/bin/sign", "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'");
    r.ok(f!(
        "save moved; git config commit.gpgSign true; git config gpg.program sign; git vx land {id}"
    ));
    assert_has!(r.ok("git cat-file commit main"), "gpgsig");
    r.ok("git config --global --remove-section user; git config user.useConfigOnly true; git vx add x --run true");
    assert!(
        !r.ok("git cat-file commit refs/vexillum/tasks")
            .contains("gpgsig")
    );
}

#[test]
fn an_overlap_with_any_kind_of_uncommitted_file_is_refused_with_nothing_changed() {
    let mut busy = Busy::new();
    let files = [
        "staged",
        "unstaged",
        "untracked",
        "ignored",
        "ignored/below",
    ];
    let ids = files.map(|file| busy.r.done(f!("save also; save {file} theirs")));
    busy.dirty();
    for (id, file) in ids.iter().zip(files) {
        for flag in ["--dry-run", ""] {
            assert_has!(
                busy.assert_refused(1, f!("git vx land {id} {flag}")),
                file.split('/').next().unwrap()
            );
        }
        assert_eq!(busy.r.state(id), "done");
    }
}

#[test]
fn the_base_may_be_checked_out_elsewhere_or_nowhere() {
    let mut busy = Busy::new();
    let (a, b) = (busy.r.done("save a"), busy.r.done("save b"));
    let r = busy.dirty();
    r.ok(f!("git switch -qc other; git vx land {a}; git worktree add -q $T/elsewhere main; git vx land {b}"));
    assert_eq!(
        r.at("elsewhere")
            .ok("git status --porcelain; cat a b; test ! -e $T/repo/a"),
        "a\nb"
    );
    busy.assert_intact();
}

#[test]
fn a_base_that_is_being_rebased_or_bisected_is_refused() {
    let mut busy = Busy::new();
    let id = busy.r.done("save a");
    let r = busy.dirty();
    r.ok("git switch -qc other; git worktree add -q $T/elsewhere main");
    for (begin, word, end) in [
        (
            "git rebase -x false HEAD~1",
            "rebased",
            "git rebase --abort",
        ),
        (
            "git bisect start HEAD HEAD~2",
            "bisected",
            "git bisect reset",
        ),
        (
            "git switch -qc top; save t; git rebase --update-refs -x false HEAD~2",
            "rebased",
            "git rebase --abort",
        ),
    ] {
        r.at("elsewhere").run(begin);
        assert_has!(
            busy.assert_refused(1, f!("git vx land {id}")),
            f!("main is being {word}")
        );
        r.at("elsewhere").ok(end);
    }
}

#[test]
fn a_commit_that_the_user_dropped_is_not_brought_back() {
    let mut busy = Busy::new();
    busy.r.ok("save mistake");
    let id = busy.r.done("save a");
    busy.r.ok("git reset -q --hard HEAD~1");
    let r = busy.dirty();
    assert_has!(
        busy.assert_refused(1, f!("git vx land {id}")),
        "Save mistake",
        "--strategy rebase"
    );
    r.ok(f!(
        "git vx land {id} --strategy rebase; test -e a; test ! -e mistake"
    ));
    busy.assert_intact();
}

#[test]
fn when_the_base_moves_during_the_checks_it_starts_over() {
    let mut busy = Busy::new();
    busy.r.configure(
        "[[check]]\nrun = 'echo >>$T/runs x; test -e meanwhile || (cd $T/repo && save meanwhile)'",
    );
    let id = busy.r.done("save a");
    let r = busy.dirty();
    assert_has!(
        r.exits(0, f!("git vx land {id}; cat a meanwhile")),
        "moved meanwhile"
    );
    assert_eq!(runs(&r), 2);
    busy.assert_intact();
}

#[test]
fn part_of_a_task_lands_and_the_rest_can_follow() {
    let r = Repo::new();
    let id = r.ended("", "save a; save b; save c; exit 1");
    r.exits(1, f!("git vx land {id} --commit main"));
    assert_has!(
        r.exits(
            0,
            f!("git vx land {id} --commit vexillum/{id}~1; test -e b -a ! -e a")
        ),
        "keeps its camp"
    );
    assert_eq!(r.state(&id), "failed: harness");
    r.ok(f!("git vx finish {id}; git vx land {id}; cat a b c"));
    assert_eq!(r.show(&id)["open"], false);
}

#[test]
fn resume_gives_the_soldier_the_conflict_or_the_red_check() {
    let r = Repo::new();
    r.configure("land.strategy = 'rebase'\n[[check]]\nrun = 'test -e fix || { echo fix is missing; exit 1; }'");
    let id = r.done("cat >$T/told; case $VEXILLUM_TURN in 1) save README.md mine;; 2) echo both >README.md; git commit -qam merge;; 3) save fix;; esac");
    r.ok("save README.md theirs; save unrelated");
    assert_has!(
        r.exits(3, f!("git vx land {id}")),
        "it conflicts with main\n  README.md",
        f!("git vx resume {id}")
    );
    assert_has!(
        r.ok(f!("git vx resume {id}; git vx wait {id}; cat $T/told")),
        "Resolve the conflicts",
        "- README.md"
    );
    r.exits(3, f!("git vx land {id}"));
    assert_has!(
        r.ok(f!("git vx resume {id}; git vx wait {id}; cat $T/told")),
        "fix is missing"
    );
    assert_eq!(
        r.json(f!("diff {id} --since-turn 2"))["diff"]["files"],
        serde_json::json!([{"path": "fix", "added": 1, "removed": 0}])
    );
    assert_eq!(
        r.ok(f!("git vx land {id} >&2; cat README.md; git log --merges")),
        "both"
    );
}

#[test]
fn the_runner_sends_failures_back_a_bounded_number_of_times_and_lands_when_green() {
    let r = Repo::new();
    assert_has!(
        r.exits(1, "git vx dispatch x --land --run true"),
        "needs a check"
    );
    let learns = r.ended("--land --check 'test -e f2'", "save f$VEXILLUM_TURN");
    assert_eq!(
        (r.state(&learns), r.ok("cat f2")),
        ("done".to_owned(), "f2".to_owned())
    );
    let never = r.ended("--verify --check false", "save g$VEXILLUM_TURN");
    assert_eq!(
        (r.state(&never), &r.show(&never)["turn"]),
        ("failed: checks".to_owned(), &3.into())
    );
    let verified = r.show(&r.ended("--verify --check true", "save h"));
    assert_eq!(
        (&verified["checks"][0]["exit_code"], &verified["landed"]),
        (&0.into(), &().into())
    );
}

#[test]
fn the_forecast_names_what_collides_and_where() {
    let r = Repo::new();
    let ids = [
        "save a one",
        "save a two",
        "save README.md mine",
        "save free",
    ]
    .map(|soldier| r.done(soldier));
    r.ok("save README.md theirs");
    let forecast = &r.json("status --forecast")["forecast"];
    assert_eq!(
        forecast[0]["collisions"],
        serde_json::json!([{"with": ids[1], "files": ["a"]}])
    );
    assert_eq!(forecast[2]["conflicts"][0], "README.md");
    assert_has!(
        r.ok("git vx status --forecast"),
        f!("{}  lands cleanly", &ids[3][..8])
    );
}

#[test]
fn diff_marks_words_and_is_a_patch_that_git_applies() {
    let r = Repo::new();
    r.ok("save text 'the quick brown fox'; save gone");
    let id = r.done("save text 'the quick red fox'; git rm -q gone; printf new >new; git add new; git commit -qm more");
    r.ok("save moved");
    assert_has!(
        r.ok(f!("git vx diff {id} --words")),
        "-the quick [-brown-] fox",
        "+the quick {+red+} fox"
    );
    assert_has!(
        r.ok(f!("git config color.ui always; git vx diff {id} --words")),
        "\x1b[7m\x1b[32m{+red+}"
    );
    assert_has!(
        r.ok(f!("NO_COLOR=1 git vx diff {id} --stat")),
        "3 files changed, +2 -2"
    );
    r.ok(f!("NO_COLOR=1 git vx diff {id} | git apply --index; git rm -qf moved; git diff --quiet vexillum/{id}"));
}

#[test]
fn prove_tests_says_whether_the_tests_need_the_change_and_the_receipt_keeps_it() {
    let r = Repo::new();
    r.ok("save tests/old.sh true; save tests/kept.sh true");
    r.configure("[[check]]\nrun = 'for t in tests/*; do sh $t || exit; done'");
    let proves = r.done("save feature; save tests/new.sh 'test -e feature'; git rm -q tests/old.sh; git commit -qm rm");
    for (id, proof) in [
        (&proves, "fail_without_change"),
        (
            &r.done("save b; save tests/b.sh true"),
            "pass_without_change",
        ),
        (&r.done("save c"), "no_test_files"),
    ] {
        assert_eq!(r.json(f!("verify {id} --prove-tests"))["tests"], proof);
    }
    assert_has!(
        r.exits(0, f!("git vx land {proves}")),
        "removes tests or their data: tests/old.sh"
    );
    assert_has!(
        r.ok("git notes --ref=vexillum-receipts show"),
        "tests: fail_without_change"
    );
}

#[test]
fn a_receipt_copied_to_an_amended_commit_still_names_the_original() {
    let r = Repo::new();
    r.ok(f!("git vx land {} --check true", r.done("save a")));
    let (commit, tree) = (
        r.ok("git rev-parse --short=12 HEAD"),
        r.ok("git rev-parse HEAD^{tree}"),
    );
    r.ok("git config notes.rewriteRef refs/notes/vexillum-receipts; echo x >a; git commit -qa --amend --no-edit");
    let receipt = r.ok("git notes --ref=vexillum-receipts show");
    assert!(
        receipt.lines().all(|line| line.starts_with(&commit)) && receipt.contains(&tree),
        "{receipt}"
    );
}

#[test]
fn a_remembered_build_is_never_paired_with_another_trees_output() {
    let r = Repo::new();
    r.ok("save .gitignore dist; save src good");
    r.configure("[[check]]\nrun = 'cp src dist'\n[[check]]\nrun = 'grep -q good dist'");
    let (broken, good) = (r.done("save src bad"), r.done("save other"));
    r.exits(3, f!("git vx verify {broken}"));
    r.exits(3, f!("git vx verify {good}; git vx land {broken}"));
}

#[test]
fn a_file_in_an_ignored_nested_repository_is_not_overwritten() {
    let r = Repo::new();
    r.ok("save .gitignore lib; git init -q lib; echo mine >lib/f");
    assert_has!(
        r.exits(1, f!("git vx land {}", r.done("save lib/f theirs"))),
        "lib/f"
    );
    assert_eq!(r.ok("cat lib/f"), "mine");
}

#[test]
fn a_commit_that_the_soldier_merged_and_the_user_then_dropped_is_not_brought_back() {
    let r = Repo::new();
    let id = r.running(
        "",
        "save a",
        "git merge -q -m merge main; git -C $T/repo reset -q --hard HEAD~1",
    );
    r.ok(f!("save mistake; touch $T/go; git vx wait {id}"));
    assert_has!(r.exits(1, f!("git vx land {id}")), "Save mistake");
}

#[test]
fn a_task_that_merged_another_lands_after_it() {
    let r = Repo::new();
    let first = r.done("save a");
    r.ok(f!(
        "git vx land {} {first}",
        r.done(f!("git merge -q vexillum/{first}; save b"))
    ));
    assert_eq!(r.json("status")["tasks"], serde_json::json!([]));
}

#[test]
fn an_undone_landing_is_not_called_landed_and_its_work_keeps_a_ref() {
    let r = Repo::new();
    let id = r.done("save a");
    r.ok(f!("git vx init; git merge -q vexillum/{id}; git reset -q --hard HEAD~1; git reflog expire --expire=now --all; git gc -q --prune=now"));
    let said = r.exits(1, f!("git vx land {id}"));
    assert_eq!(
        r.ok(f!("{} -q; cat a", said.split("by hand: ").nth(1).unwrap())),
        "a"
    );
}

#[test]
fn waiting_for_a_task_that_was_to_land_and_could_not_is_no_success() {
    let r = Repo::new();
    let said =
        r.exits(1, "echo mine >README.md; git vx dispatch x --wait --land --check true --run 'save README.md theirs'");
    assert_has!(
        said,
        "is done, but has not landed",
        "it would overwrite uncommitted changes",
        "README.md"
    );
}

#[test]
fn the_json_tells_a_part_that_has_landed_from_the_whole() {
    let r = Repo::new();
    let id = r.done("save a; save b");
    r.ok(f!("git vx land {id} --commit vexillum/{id}~1"));
    assert_eq!(r.show(&id)["landed"]["whole"], false);
    r.ok(f!("git vx land {id}"));
    assert_eq!(r.show(&id)["landed"]["whole"], true);
}

#[test]
fn a_check_that_has_just_failed_on_a_tree_does_not_count_as_passed() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'test ! -e $T/red'");
    let id = r.done("save a");
    r.ok(f!("git vx verify {id}; touch $T/red"));
    r.exits(3, f!("git vx verify {id} --check true"));
    r.exits(3, f!("git vx land {id}"));
}

#[test]
fn a_dry_run_and_a_salvage_are_part_of_the_answer() {
    let r = Repo::new();
    let id = r.ended("--check true", "save a");
    let rehearsal = &r.json(f!("land {id} --dry-run"))["would_land"][0];
    assert_eq!(rehearsal["files"], serde_json::json!(["a"]));
    assert_eq!(rehearsal["checks"], serde_json::json!(["true"]));

    let struck = r.json(f!("strike {id} --discard"));
    let kept = struck["salvage"][0]["ref"].as_str().unwrap();
    assert_eq!(r.ok(f!("git show {kept}:a")), "a");
}
