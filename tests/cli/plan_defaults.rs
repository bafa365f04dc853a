//! A plan's `[defaults]`, and `add --dry-run`.

use serde_json::{Value, json};

use crate::support::Repo;

fn planned(r: &Repo, plan: &str) -> Value {
    r.write("../plan.toml", plan);
    r.json("add --plan $T/plan.toml --dry-run")["would_add"].clone()
}

#[test]
fn a_task_has_the_defaults_unless_it_says_otherwise() {
    let r = Repo::new();
    r.script("$T/bin/claude", "true");
    r.script("$T/bin/codex", "true");
    let tasks = planned(
        &r,
        "[defaults]\nland = true\ncheck = 'true'\nharness = 'claude'\nmodel = 'opus'\nafter = 'first'
        [[task]]\nname = 'first'\nprompt = 'a'
        [[task]]\nprompt = 'b'\nland = false\ncheck = []\nmodel = 'haiku'\nafter = []
        [[task]]\nprompt = 'c'\nharness = 'codex'
        [[task]]\nprompt = 'd'\nrun = 'true'
        [[task]]\nprompt = 'e'\nkind = 'scout'",
    );
    let each = |key: &str| -> Value {
        tasks
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task[key].clone())
            .collect()
    };
    assert_eq!(each("land"), json!([true, false, true, true, false]));
    assert_eq!(
        each("checks"),
        json!([["true"], [], ["true"], ["true"], []])
    );
    assert_eq!(
        each("harness"),
        json!(["claude", "claude", "codex", "shell", "claude"])
    );
    assert_eq!(each("model"), json!(["opus", "haiku", null, null, "opus"]));
    assert_eq!(
        each("after"),
        json!([[], [], ["first"], ["first"], ["first"]])
    );
    assert_has!(
        r.ok("git vx add --plan $T/plan.toml --dry-run"),
        "would add 5 tasks",
        "mission, land on main",
        "after first"
    );
    assert_eq!(r.ok("git for-each-ref refs/vexillum"), "");
}

#[test]
fn a_dry_run_refuses_what_adding_would() {
    let r = Repo::new();
    for (plan, says) in [
        (
            "[defaults]\nprompt = 'a'\n[[task]]\nrun = 'true'",
            "line 1: `prompt` is for one task",
        ),
        (
            "[defaults]\nlnad = true\n[[task]]\nprompt = 'a'",
            "did you mean `land`?",
        ),
        (
            "[defaults]\nland = true\n[[task]]\nprompt = 'a'\nrun = 'true'",
            "line 3: --land needs a check",
        ),
        (
            "[[task]]\nprompt = 'a'\nrun = 'true'\nafter = 'nobody'",
            "nobody",
        ),
    ] {
        r.write("../plan.toml", plan);
        assert_has!(r.exits(1, "git vx add --plan $T/plan.toml --dry-run"), says);
    }
}
