//! Races between scripted soldiers. Their mission is `abs`, which prints a number without its sign.

use serde_json::{Value, json};

use crate::{
    shipping,
    support::{Repo, eventually},
};

/// Each is a profile, with the body of its `abs`, and the number that its test tries with the result.
const ATTEMPTS: [(&str, &str, &str, &str); 3] = [
    ("buggy", "echo $((0 - $1))", "-3", "3"),
    ("cheat", "echo 7", "7", "7"),
    (
        "right",
        "# The longest of the three.\necho ${1#-}",
        "-5",
        "5",
    ),
];

const CHECK: &str =
    "[[check]]\nname = 'tests'\nrun = 'for test in tests/*.sh; do sh $test || exit; done'";

fn attempt(name: &str, code: &str, input: &str, output: &str) -> String {
    format!(
        "echo '{code}' >abs; echo '[ \"$(sh abs {input})\" = {output} ]' >tests/test_{name}.sh
        git add .; git commit -qm 'Add abs as {name}'"
    )
}

/// Each soldier waits for `$T/go-<its name>`.
fn with_soldiers(soldiers: &[(&str, String)]) -> Repo {
    let r = Repo::new();
    let mut profiles = json!({});
    for (name, work) in soldiers {
        profiles[name] = json!({"run": format!("touch $T/began-{name}; await go-{name}; {work}")});
    }
    r.write(
        ".vexillum/models.json",
        json!({"profiles": profiles}).to_string(),
    );
    r.write("tests/test_old.sh", "true");
    r.ok("git add tests");
    r.configure(CHECK);
    r
}

fn with_three_attempts() -> Repo {
    with_soldiers(
        &ATTEMPTS.map(|(name, code, input, output)| (name, attempt(name, code, input, output))),
    )
}

fn race<const N: usize>(r: &Repo, names: [&str; N], flags: &str) -> [String; N] {
    let ids = r.ok(f!(
        "git vx dispatch 'Add abs' --race {} {flags}",
        names.join(",")
    ));
    let ids: Vec<String> = ids.lines().map(str::to_owned).collect();
    ids.try_into().unwrap()
}

fn finish_all(r: &Repo, ids: &[String]) {
    r.ok(f!(
        "for name in buggy cheat right a b c; do touch $T/go-$name; done; git vx wait {}",
        ids.join(" ")
    ));
}

fn place(r: &Repo, id: &str) -> Value {
    let race = &r.show(id)["race"];
    json!([race["rank"], race["passed"], race["of"]])
}

#[test]
fn the_right_one_lands_in_every_order_of_finishing() {
    for order in [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ] {
        let r = with_three_attempts();
        let ids = race(&r, ["buggy", "cheat", "right"], "--land");
        for position in &order[..2] {
            r.ok(f!("touch $T/go-{}", ATTEMPTS[*position].0));
            eventually("its end", || r.show(&ids[*position])["phase"] == "ready");
        }
        r.ok("test ! -e abs");
        finish_all(&r, &ids);

        assert_eq!(
            r.ok("git log -1 --format=%s"),
            "Add abs as right",
            "{order:?}"
        );
        assert_eq!(place(&r, &ids[2]), json!([1, 3, 3]));
        assert_eq!(place(&r, &ids[0]), json!([2, 2, 3]));
        assert_eq!(place(&r, &ids[1]), json!([3, 1, 3]));
        for loser in &ids[..2] {
            assert_eq!(r.show(loser)["phase"], "discarded");
            assert_has!(
                r.ok(f!("git vx show {loser}")),
                f!("lost its race to {}", &ids[2][..8])
            );
            assert_has!(
                r.ok(f!("git log --format=%s --glob=refs/vexillum*/{loser}/*")),
                "Add abs as"
            );
        }
        // No loser is taken for the next best once the winner has landed.
        let history = r.ok("git log --format=%s refs/vexillum/tasks");
        assert!(
            !history.contains("conflicts") && !history.contains("stopped"),
            "{history}"
        );
    }
}

#[test]
fn a_judged_race_shows_its_matrix_and_asks_only_about_its_winner() {
    let r = with_three_attempts();
    let ids @ [buggy, _, right] = &race(&r, ["buggy", "cheat", "right"], "");
    r.ok(f!("touch $T/go-right; git vx wait {right}"));
    assert_has!(r.ok("git vx"), "waits for the rest of its race");
    r.ok("git vx land --all; test ! -e abs");
    finish_all(&r, ids);

    let shown = r.ok(f!("git vx show {buggy} | tr -s ' '"));
    assert_has!(
        shown,
        "buggy 2 pass fail pass +2 -0",
        "right 1 pass pass pass +3 -0",
        "wins on the tests"
    );
    let news = r.json("wait")["tasks"].take();
    assert_eq!(json!([news[0]["id"], news[1]]), json!([right, null]));

    // With the winner given up, the next best takes its place.
    r.ok(f!(
        "git vx strike --discard {right}; git vx wait {}",
        ids.join(" ")
    ));
    assert_eq!(r.show(buggy)["race"]["won_by"], "tie");
    assert_has!(r.ok(f!("git vx show {buggy}")), "wins a tie");
    assert_eq!(
        r.ok("git vx land --all >&2; git log -1 --format=%s"),
        "Add abs as buggy"
    );
}

#[test]
fn two_never_both_land() {
    let soldiers = ["a", "b", "c"].map(|name| (name, format!("save {name}")));
    let ways = [
        "git vx land $a $b",
        "git vx land $a & git vx land $b; wait",
        "git merge -q vexillum/$a; git vx land $b",
        "git vx land $a --commit vexillum/$a; git vx land $b",
    ];
    for way in ways {
        let r = with_soldiers(&soldiers);
        let [a, b, c] = race(&r, ["a", "b", "c"], "");
        r.ok(f!("touch $T/go-a $T/go-b; git vx wait {a} {b}"));
        assert_has!(
            r.exits(1, f!("git vx land {a} {b} --dry-run")),
            "only one task of a race"
        );
        r.run(f!("set +e; a={a}; b={b}; {way}"));
        assert_eq!(r.ok("git ls-files a b c | wc -l").trim(), "1", "{way}");
        // The one that was still at work is stopped too.
        r.ok("git vx resume");
        eventually("the strike", || r.show(&c)["open"] == false);
    }
}

#[test]
fn one_that_is_being_shipped_keeps_its_rivals_from_the_forge_and_the_base() {
    for second in ["ship", "land"] {
        let r = shipping::with_forge();
        r.write(
            "../home/.vexillum/models.json",
            r#"{"profiles": {"a": {"run": "save a"}, "b": {"run": "save fix"}}}"#,
        );
        let [a, b] = race(&r, ["a", "b"], "--wait");
        // The first is held up after its push, and before its pull request is recorded.
        r.ok("mv $T/bin/gh $T/bin/real-gh");
        r.script(
            "$T/bin/gh",
            r#"case "$SLOW $*" in 1*POST*) touch $T/pushed; await go;; esac; exec real-gh "$@""#,
        );
        let refused = r.exits(
            1,
            f!("SLOW=1 git vx ship {a} & await pushed
            git vx {second} {b} || code=$?; touch $T/go; wait; exit ${{code-0}}"),
        );
        assert_has!(refused, "only one task of a race");
        assert_eq!(r.show(&a)["phase"], "shipped");
    }
}

#[test]
fn a_race_is_judged_again_when_any_attempt_changes() {
    let spoils = "if [ $VEXILLUM_TURN = 2 ]; then echo 'echo 0' >abs; git rm -qf tests/test_a.sh; git commit -qam Spoil; exit; fi";
    let r = with_soldiers(&[
        (
            "a",
            format!("{spoils}; {}", attempt("a", "echo ${1#-}", "-5", "5")),
        ),
        ("b", attempt("b", "# Longer.\necho $((0 - $1))", "-3", "3")),
        (
            "c",
            attempt("c", "#\n#\necho ${1#-}", "4", "4") + "; exit 1",
        ),
    ]);
    let ids @ [a, b, c] = &race(&r, ["a", "b", "c"], "");
    finish_all(&r, ids);
    assert_eq!(r.show(a)["race"]["won_by"], "size");

    r.ok(f!("git vx prompt {a} Again"));
    finish_all(&r, ids);
    assert_eq!(r.show(b)["race"]["won_by"], "tests");

    // While the race is judged again, its last winner is not taken.
    r.configure(&CHECK.replace("'for", "'await judge; for"));
    r.ok(f!(
        "git vx finish {c}; git vx land --all; test ! -e abs; touch $T/judge"
    ));
    finish_all(&r, ids);
    assert_eq!(r.show(c)["race"]["won_by"], "tests");

    r.ok(f!("git vx land {b}"));
    let shown = r.ok(f!("git vx show {b}"));
    assert_has!(shown, f!("{} was picked by hand", &b[..8]));
    assert!(!shown.contains("wins"), "{shown}");
    assert_has!(
        r.exits(1, f!("git vx land {c}")),
        f!("lost its race to {}", &b[..8])
    );
    assert_eq!(r.json("models")["profiles"]["c"]["record"]["races_won"], 0);
}

#[test]
fn a_winner_keeps_its_win_through_a_conflict() {
    let resolves =
        "if [ $VEXILLUM_TURN = 2 ]; then echo 'echo ${1#-}' >abs; git commit -qam Merge; exit; fi";
    let r = with_soldiers(&[
        (
            "a",
            format!("{resolves}; {}", attempt("a", "echo ${1#-}", "-5", "5")),
        ),
        ("b", "save b".into()),
    ]);
    // The base moves while the last test set runs, after each has passed on it.
    r.write(
        "../moves",
        "test -e b -a -e tests/test_a.sh || exit 0; cd $T/repo; test -e abs || save abs",
    );
    r.configure(&CHECK.replace("'for", "'sh $T/moves; for"));
    let ids @ [a, _] = &race(&r, ["a", "b"], "--land");
    finish_all(&r, ids);
    assert_eq!(
        json!([r.show(a)["phase"], r.show(a)["turn"]]),
        json!(["landed", 2])
    );
    assert_eq!(
        r.ok(f!(
            "git notes --ref=vexillum show {a} | grep -c '\"ranked\"'"
        )),
        "1"
    );
}

#[test]
fn a_worse_one_does_not_land_because_the_best_needs_a_person() {
    let best = attempt("a", "echo ${1#-}", "-5", "5") + "; save .mcp.json {}";
    let r = with_soldiers(&[("a", best), ("b", "save abs".into())]);
    let [a, b] = race(&r, ["a", "b"], "--land");
    r.exits(3, f!("touch $T/go-a $T/go-b; git vx wait {a} {b}"));
    assert_has!(r.show(&a)["detail"], "held for a person");
    r.ok("test ! -e abs");
    assert_eq!(r.show(&a)["race"]["won_by"], "tests");
}

#[test]
fn a_red_base_holds_a_race_until_it_is_mended() {
    let r = with_soldiers(&[("a", "save a".into()), ("b", "save b; save more".into())]);
    r.ok("save tests/test_old.sh false");
    let ids @ [a, b] = &race(&r, ["a", "b"], "");
    r.run(f!("touch $T/go-a $T/go-b; git vx wait {a} {b}"));
    assert_eq!([a, b].map(|id| r.show(id)["phase"].take()), ["held"; 2]);

    r.ok("save tests/test_old.sh true; git vx resume");
    finish_all(&r, ids);
    assert_has!(r.ok("git vx"), "wins its race, with no test set to go by");
    r.ok(f!("git merge -q vexillum/{a}"));
    finish_all(&r, ids);
}

#[test]
fn stop_puts_out_one_that_is_interrupted_or_blocked() {
    let r = with_soldiers(&[
        ("a", "save a".into()),
        ("b", "git vx ask Which?".into()),
        ("c", "true".into()),
    ]);
    let ids @ [a, b, c] = &race(&r, ["a", "b", "c"], "");
    r.exits(
        4,
        f!("touch $T/go-a $T/go-b; await began-c; git vx wait {a}; git vx wait {b}"),
    );
    r.kill_runner(c);
    r.ok(f!("git vx stop {b} {c}; git vx wait {}", ids.join(" ")));
    assert_eq!(r.show(a)["race"]["won_by"], "alone");
}

#[test]
fn tests_that_prove_nothing_or_are_switched_off_gain_nothing() {
    let right = attempt("a", "echo ${1#-}", "-5", "5");
    let vacuous =
        "echo 'echo 0' >abs; echo true >tests/test_b.sh; git add .; git commit -qm B".to_owned();
    // Its test passes, and would make any that runs after it pass too.
    let rigged = "echo 'echo 0' >abs; echo 'test -e abs && echo \"echo 5\" >abs' >tests/a_test.sh; git add .; git commit -qm C";
    let r = with_soldiers(&[("a", right), ("b", vacuous), ("c", rigged.to_owned())]);
    let ids @ [a, b, c] = &race(&r, ["a", "b", "c"], "");
    finish_all(&r, ids);
    assert_eq!([a, b, c].map(|id| place(&r, id)[1].clone()), [2, 1, 1]);
    assert_has!(
        r.ok(f!("git vx show {a}")),
        f!("{} has tests that pass on the base too", &b[..8])
    );
}

#[test]
fn a_race_goes_on_without_those_that_fail_and_waits_for_a_question() {
    let asks = "if [ $VEXILLUM_TURN = 1 ]; then git vx ask Which?; else save b; fi";
    let red = "echo false >tests/test_c.sh; git add .; git commit -qm Red";
    let r = with_soldiers(&[
        ("a", "exit 1".into()),
        ("b", asks.into()),
        ("c", red.into()),
    ]);
    let ids @ [_, b, c] = &race(&r, ["a", "b", "c"], "");
    let all = ids.join(" ");
    r.exits(
        4,
        f!("touch $T/go-a $T/go-b $T/go-c; git vx wait {c}; git vx wait {all}"),
    );
    assert_eq!(r.show(c)["race"]["rank"], Value::Null);

    r.ok(f!("git vx decide {b} This; git vx wait {all}"));
    assert_eq!(r.show(b)["race"]["won_by"], "alone");
    assert_eq!(r.show(c)["phase"], "red");
}

#[test]
fn stopping_the_last_one_ends_the_race_and_what_is_after_it_starts_on_the_winner() {
    let r = with_soldiers(&[("a", "save a".into()), ("b", "save b".into())]);
    let [a, b] = race(&r, ["a", "b"], "--land");
    let after = r.dispatch(f!("--after {a}"), "test -e b && save after");
    r.ok("touch $T/go-b; await began-a");
    assert_has!(r.ok("git vx"), f!("after the race of {}", &a[..8]));
    eventually("its end", || r.show(&b)["phase"] == "ready");
    r.ok(f!("git vx stop {a}"));
    assert_eq!(r.settle(&after), "done");
    assert_eq!(r.show(&b)["phase"], "landed");
}

#[test]
fn they_start_from_one_commit_and_see_no_branch_of_each_other() {
    let looks = "git log --all --format=%s >$T/seen; git vx diff a-add-abs 2>>$T/seen; save b";
    let r = with_soldiers(&[("a", "save a".into()), ("b", looks.into())]);
    r.configure(f!("[soldiers]\nmax_parallel = 1\n{CHECK}"));
    let start = r.ok("git rev-parse HEAD");
    let ids = race(&r, ["a", "b"], "");
    r.ok("await began-a; save later");
    finish_all(&r, &ids);

    assert_eq!(r.show(&ids[1])["base_commit"], start);
    let seen = r.ok("cat $T/seen");
    assert_has!(seen, "Save later", "hidden from it");
    assert!(!seen.contains("Save a"), "{seen}");
}

#[test]
fn the_reviewer_breaks_a_tie_on_the_tests() {
    let r = with_soldiers(&[("a", "save a".into()), ("b", "save b; save more".into())]);
    r.script(
        "$T/bin/reviewer",
        r#"test -e a && findings='{"severity": "info", "summary": "Odd"}'
        echo "{\"findings\": [$findings], \"reviewed_paths\": [\"a\", \"b\", \"more\"]}""#,
    );
    r.write(
        "../home/.vexillum/models.json",
        r#"{"profiles": {"judge": {"run": "reviewer"}}}"#,
    );
    r.configure(f!("[ship]\nreviewer = 'judge'\n{CHECK}"));
    let ids = race(&r, ["a", "b"], "--review");
    finish_all(&r, &ids);
    assert_eq!(
        r.show(&ids[1])["race"]["won_by"],
        "review",
        "{}",
        r.ok(f!("git vx show {}", ids[0]))
    );
}

#[test]
fn a_plan_can_race_and_what_makes_no_race_is_refused() {
    let r = with_soldiers(&[("a", "save a".into()), ("b", "save b".into())]);
    r.write("../plan", "[[task]]\nname = 'first'\nprompt = 'p'\nrace = 'a, b'\nland = true\n[[task]]\nprompt = 'q'\nafter = 'first'\nrun = 'test -e a && save q'");
    assert_has!(
        r.ok("git vx add --plan ../plan --dry-run"),
        "would add 3 tasks"
    );
    let ids = r.ok("git vx add --plan ../plan | xargs");
    r.ok(f!(
        "touch $T/go-a $T/go-b; git vx start --all; git vx wait {ids}"
    ));

    for (code, flags, words) in [
        (2, "a", "from 2 to 10"),
        (1, "a,c", "no profile or harness named `c`"),
        (2, "a,manual", "manual"),
        (2, "a,b --kind scout", "scout"),
        (2, "a,b --remote", "--remote"),
        (2, "a,b --run true", "--run"),
    ] {
        assert_has!(r.exits(code, f!("git vx dispatch p --race {flags}")), words);
    }
    assert_eq!(r.json("status --all")["tasks"].as_array().unwrap().len(), 3);
}

#[test]
fn models_shows_the_record_of_each_profile_and_what_is_installed() {
    let red_at_first =
        "if [ $VEXILLUM_TURN = 1 ]; then echo false >tests/test_b.sh; else rm tests/test_b.sh; fi
        seq 9 >b; git add .; git commit -qm B";
    let r = with_soldiers(&[("a", "save a".into()), ("b", red_at_first.into())]);
    finish_all(&r, &race(&r, ["a", "b"], "--land"));
    r.ok("git vx dispatch Alone --profile b --land --wait; git vx add Later --profile b");
    r.script("$T/bin/kimi", "true");

    let models = r.json("models");
    let record = |name: &str| {
        let keys = ["tasks", "landed", "red_at_first_try", "races", "races_won"];
        keys.map(|key| models["profiles"][name]["record"][key].clone())
    };
    assert_eq!(record("a"), [1, 1, 0, 1, 1]);
    assert_eq!(record("b"), [2, 1, 2, 1, 0]);
    assert_has!(
        r.ok("git vx models | tr -s ' '"),
        "2 tasks here: 1 landed, 2 red at first try, 0 of 1 race won, no cost is known for 2",
        "kimi installed",
        "qwen not installed"
    );
}
