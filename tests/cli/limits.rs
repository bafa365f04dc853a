//! Usage limits, faults of a provider, fallbacks and budgets, with streams that the real agents wrote.

use jiff::Timestamp;

use crate::support::{ROOT, Repo, eventually};

const WAIT: &str = "[soldiers]\non_limit = 'wait'\n";

/// A stand-in that prints `recording` while `$T/<harness>.down` exists, and otherwise does its work.
/// Each run adds its task to `$T/<harness>.runs`. A limit of Claude's ends at the time in that file.
pub fn flaky_provider(r: &Repo, recording: &str) {
    let harness = recording.split('.').next().unwrap();
    let streams = format!("{ROOT}/tests/transcripts");
    r.script(
        f!("$T/bin/{harness}"),
        f!(r#"cat >$T/{harness}.told
        echo $VEXILLUM_TASK >>$T/{harness}.runs
        if [ -e $T/{harness}.down ]; then
            echo begun >begun
            sed "s/\"resetsAt\":[0-9]*/\"resetsAt\":0$(cat $T/{harness}.down)/; s/:0\([0-9]\)/:\1/" {streams}/{recording}.jsonl
            exit 1
        fi
        echo $VEXILLUM_TURN >$VEXILLUM_TASK; git add -A; git commit -qm Work
        cat {streams}/{harness}.jsonl"#),
    );
    r.ok(f!("touch $T/{harness}.down"));
}

fn runs(r: &Repo, harness: &str) -> usize {
    r.run(f!("cat $T/{harness}.runs")).stdout.lines().count()
}

fn await_pause(r: &Repo, id: &str) -> Timestamp {
    eventually("a pause", || !r.show(id)["pause"].is_null());
    r.show(id)["pause"]["until"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn a_limit_or_an_empty_account_is_a_usage_limit_and_a_missing_login_is_not() {
    for (recording, reason, says) in [
        ("claude.limit", "usage_limit", "soldiers.on_limit"),
        ("codex.limit", "usage_limit", "soldiers.on_limit"),
        ("claude.credit", "usage_limit", "Credit balance"),
        ("codex.credit", "usage_limit", "out of credits"),
        ("codex.quota", "usage_limit", "Quota exceeded"),
        ("opencode.credit", "usage_limit", "402"),
        ("pi.credit", "usage_limit", "402"),
        ("claude.nologin", "harness", "claude auth login"),
        ("codex.nologin", "harness", "codex login"),
        ("opencode.401", "harness", "opencode auth login"),
    ] {
        let r = Repo::new();
        flaky_provider(&r, recording);
        let harness = recording.split('.').next().unwrap();
        let task = r.json(f!("dispatch x --wait --harness {harness}"));
        assert_eq!(task["reason"], reason, "{recording}");
        assert_has!(task["detail"], says);
    }
}

#[test]
fn a_limit_pauses_its_task_and_its_harness_until_the_reset_and_both_go_on() {
    let r = Repo::new();
    r.configure(WAIT);
    flaky_provider(&r, "claude.limit");
    let reset = Timestamp::now().as_second() + 8;
    r.ok(f!("echo {reset} >$T/claude.down"));
    let first = r.ok("git vx dispatch first");
    assert_eq!(await_pause(&r, &first).as_second(), reset);
    r.ok("rm $T/claude.down");

    let second = r.ok("git vx dispatch second");
    assert_has!(r.state(&second), "pending: claude met its usage limit");
    r.done("save other");
    r.ok(f!("git vx wait {second}; git vx wait {first}"));
    assert!(Timestamp::now().as_second() >= reset);
    assert_eq!(runs(&r, "claude"), 3);
}

#[test]
fn a_limit_that_names_no_time_is_tried_ever_less_often() {
    let r = Repo::new();
    r.configure(WAIT);
    flaky_provider(&r, "pi.429");
    let id = r.ok("git vx dispatch x --harness pi");
    for (tries, seconds) in [(1, 60), (2, 120), (3, 240)] {
        eventually("another try", || runs(&r, "pi") == tries);
        let until = await_pause(&r, &id);
        let paused_at: Timestamp = r.show(&id)["updated_at"].as_str().unwrap().parse().unwrap();
        let length = paused_at.duration_until(until).as_secs();
        assert!((seconds - 20..=seconds).contains(&length), "{length}");
        r.ok("git vx resume");
    }
}

#[test]
fn what_a_turn_at_a_limit_was_told_is_told_again() {
    let r = Repo::new();
    r.configure(WAIT);
    flaky_provider(&r, "claude.limit");
    let id = r.ok("rm $T/claude.down; git vx dispatch x --wait");
    r.ok(f!("touch $T/claude.down; git vx prompt {id} 'rename it'"));
    await_pause(&r, &id);
    r.run(f!("rm $T/claude.down; git vx resume; git vx wait {id}"));
    assert_has!(r.ok("cat $T/claude.told"), "rename it");
}

#[test]
fn a_passing_fault_is_tried_a_few_times_more() {
    for recording in ["claude.529", "claude.offline", "codex.500"] {
        let r = Repo::new().env("VEXILLUM_TEST_DELAY", "10ms");
        flaky_provider(&r, recording);
        let harness = recording.split('.').next().unwrap();
        let task = r.json(f!("dispatch x --wait --harness {harness}"));
        assert_eq!(task["reason"], "harness", "{recording}");
        assert_has!(task["detail"], "it was tried 4 times");
        assert_eq!(runs(&r, harness), 4);
        r.ok(f!(
            "rm $T/{harness}.down; git vx resume; git vx wait {}",
            task["id"]
        ));
    }
}

#[test]
fn a_missing_login_or_credit_fails_one_task_and_not_the_queue() {
    for recording in ["claude.nologin", "claude.credit"] {
        let r = Repo::new();
        r.configure(f!("{WAIT}max_parallel = 1"));
        flaky_provider(&r, recording);
        r.ok("for name in a b c; do git vx add $name; done; git vx add d --run 'save d'");
        r.ok("git vx start --all; git vx wait d");
        assert_eq!(runs(&r, "claude"), 1);
        assert_has!(
            r.exits(1, "git vx wait b"),
            "claude had no",
            "git vx resume"
        );
        r.ok("rm $T/claude.down; git vx resume; git vx wait a b c");
    }
}

#[test]
fn a_task_that_is_dispatched_after_a_missing_login_is_tried() {
    let r = Repo::new();
    flaky_provider(&r, "claude.nologin");
    r.exits(3, "git vx dispatch a --wait");
    r.ok("rm $T/claude.down; git vx dispatch b --wait");
}

fn with_fallbacks() -> Repo {
    let r = Repo::new();
    r.write(
        ".vexillum/models.json",
        r#"{"profiles": {
            "one": {"harness": "claude", "fallback": "two"},
            "two": {"harness": "codex", "fallback": "one"},
            "typo": {"fallback": "twoo"}
        }}"#,
    );
    flaky_provider(&r, "claude.limit");
    flaky_provider(&r, "codex.limit");
    r
}

#[test]
fn a_fallback_takes_the_work_over_as_it_stands() {
    let r = with_fallbacks();
    let task = r.json("dispatch 'Do it' --profile one --land --check true --wait");
    assert_eq!(task["reason"], "usage_limit", "both are at their limits");
    assert_eq!((runs(&r, "claude"), runs(&r, "codex")), (2, 1));

    r.ok("rm $T/codex.down; git vx resume; git vx wait do-it");
    assert_eq!(r.show("do-it")["harness"], "codex");
    assert_has!(r.ok("cat $T/codex.told"), "Do it", "Another soldier began");
    assert_eq!(r.ok("git show main:begun"), "begun");
}

#[test]
fn a_fallback_that_cannot_be_used_is_told_of_at_the_dispatch() {
    let r = with_fallbacks();
    assert_has!(
        r.exits(1, "git vx dispatch x --profile typo"),
        "no profile named `twoo`, which is given as a fallback",
        "did you mean `two`?"
    );
    let said = r.exits(3, "rm $T/bin/codex; git vx dispatch x --profile one --wait");
    assert_has!(said, "fallback `two` will not be used", "not installed");
}

#[test]
fn past_the_budget_no_turn_starts_although_the_tasks_that_spent_it_are_struck() {
    for (budget, says) in [
        ("usd_per_day = 0.015", "$0.02 of $0.01"),
        ("tokens_per_day = 4000", "4200 of 4000"),
    ] {
        let r = Repo::new();
        r.configure(f!("[soldiers]\nmax_parallel = 1\n[budget]\n{budget}"));
        flaky_provider(&r, "claude.limit");
        r.ok("rm $T/claude.down; for name in a b c; do git vx add $name --land --check true; done");
        r.ok("git vx start --all; git vx wait a b");
        assert_has!(r.exits(1, "git vx wait c"), "is spent", says);
        assert_eq!(r.show("c")["turn"], 0);

        let tomorrow = Timestamp::now() + jiff::SignedDuration::from_hours(25);
        r.ok(f!(
            "export VEXILLUM_TEST_TIME={tomorrow}; git vx resume; git vx wait c"
        ));
    }
}

#[test]
fn past_the_budget_a_red_check_does_not_go_back_to_the_soldier() {
    let r = Repo::new();
    r.configure("[budget]\nusd_per_day = 0.01");
    flaky_provider(&r, "claude.limit");
    r.ok("rm $T/claude.down");
    let task = r.json("dispatch x --verify --check 'test -e $T/good' --wait");
    assert_eq!(task["reason"], "budget");
    assert_eq!(runs(&r, "claude"), 1);

    r.configure("[budget]\nusd_per_day = 5");
    r.run("touch $T/good; git vx resume; git vx wait x");
    assert_eq!(r.show("x")["turn"], 2);
    assert_has!(r.ok("cat $T/claude.told"), "cannot land as it is");
}

#[test]
fn a_harness_that_reports_no_cost_is_said_to() {
    let r = Repo::new();
    r.configure("[budget]\nusd_per_day = 5");
    flaky_provider(&r, "codex.limit");
    let said = r.exits(
        0,
        "rm $T/codex.down; git vx dispatch x --harness codex --wait",
    );
    assert_has!(said, "codex reports no cost");
    assert_has!(
        r.exits(0, "git vx add y --run true"),
        "shell reports no cost"
    );
}

#[test]
fn waits_for_a_limit_use_up_no_try_after_a_passing_fault() {
    let r = Repo::new().env("VEXILLUM_TEST_DELAY", "10ms");
    r.configure(WAIT);
    r.script(
        "$T/bin/claude",
        f!(
            "echo run >>$T/claude.runs; test $VEXILLUM_TURN -le 3 && fault=429 || fault=529
        cat {ROOT}/tests/transcripts/claude.$fault.jsonl"
        ),
    );
    r.exits(3, "git vx dispatch x --wait");
    assert_eq!(runs(&r, "claude"), 3 + 4);
}
