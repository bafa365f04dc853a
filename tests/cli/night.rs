//! A whole night with no verb after its start, and the page of news in the morning.

use serde_json::{Value, json};

use crate::support::{ROOT, Repo, eventually};

/// `tests` is red while a file `broken` or `wrong-*` exists. `flaky` fails the first time that it
/// sees the file `t07`.
const SETTINGS: &str = r#"
[soldiers]
max_parallel = 6
on_limit = "wait"

[[check]]
name = "tests"
run = 'test ! -e broken && ! ls wrong-* 2>/dev/null'

[[check]]
name = "flaky"
run = 'test ! -e t07 || ! mkdir $T/flaked 2>/dev/null'
retries = 1
"#;

/// Stands in for Claude. Its first run for each task meets a limit that ends in two seconds.
fn limited_claude(r: &Repo) {
    let streams = format!("{ROOT}/tests/transcripts");
    r.script(
        "$T/bin/claude",
        f!(r#"if mkdir $T/limit-$VEXILLUM_TASK 2>/dev/null; then
            sed "s/\"resetsAt\":[0-9]*/\"resetsAt\":$(($(date +%s) + 2))/" {streams}/claude.limit.jsonl
            exit 1
        fi
        save $VEXILLUM_TASK >/dev/null; cat {streams}/claude.jsonl"#),
    );
}

fn plan() -> String {
    let mut plan = "[defaults]\nland = true\n".to_owned();
    let mut task = |name: &str, more: &str| {
        plan += &format!("[[task]]\nname = '{name}'\nprompt = 'Do {name}'\n{more}\n")
    };
    let run = |script: &str| format!("run = '''{script}'''");

    // These two are at work when the base goes red, and the mender begins only once they are held.
    for name in ["early-a", "early-b"] {
        task(name, &run(f!("await red; save {name}")));
    }
    task(
        "mender",
        &run("await mend; git merge -q main; git rm -q broken; git commit -qm Mend; save mended"),
    );
    for n in 0..10 {
        let script = format!(
            "if [ $VEXILLUM_TURN = 1 ]; then echo line{n} >>CHANGES
            else grep -v '^[<=>]' CHANGES >kept; mv kept CHANGES; fi; git commit -qam line{n}"
        );
        task(f!("line{n}"), f!("after = 'mender'\n{}", run(&script)));
    }
    for n in 0..3 {
        task(f!("limited{n}"), "after = 'mender'\nharness = 'claude'");
    }
    for n in 0..2 {
        let script = format!(
            "if [ $VEXILLUM_TURN = 1 ]; then save wrong-{n}; else git mv wrong-{n} right-{n}; git commit -qm Fix; fi"
        );
        task(f!("twice{n}"), f!("after = 'mender'\n{}", run(&script)));
    }
    task(
        "never",
        f!(
            "after = 'mender'\n{}",
            run("save wrong-always $VEXILLUM_TURN")
        ),
    );
    // Chains that hang on the tasks above. Each link needs the file of the one before.
    let roots = ["early-a", "early-b", "line9", "limited0", "twice1"];
    for n in 0..31 {
        let (parent, needs) = match roots.get(n) {
            Some(root) => ((*root).to_owned(), "README.md".to_owned()),
            None => (format!("t{:02}", n - 5), format!("t{:02}", n - 5)),
        };
        task(
            f!("t{n:02}"),
            f!(
                "after = '{parent}'\n{}",
                run(f!("test -e {needs} && save t{n:02}"))
            ),
        );
    }
    plan
}

fn names(report: &Value, group: &str) -> Vec<String> {
    let tasks = report["tasks"].as_array().unwrap();
    let name = |id: &Value| {
        tasks.iter().find(|task| task["id"] == *id).unwrap()["agent"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    report["since"][group]
        .as_array()
        .unwrap()
        .iter()
        .map(name)
        .collect()
}

#[test]
fn fifty_tasks_run_alone_and_the_morning_tells_all_of_it() {
    let r = Repo::new();
    r.ok("save CHANGES");
    r.configure(SETTINGS);
    limited_claude(&r);
    r.write("../plan.toml", plan());
    r.ok("git vx add --plan $T/plan.toml; git vx start --all; save broken; touch $T/red");

    eventually("two held tasks", || {
        ["early-a", "early-b"]
            .iter()
            .all(|name| r.show(name)["phase"] == "held")
    });
    r.ok("touch $T/mend");
    let ids =
        r.ok("git vx status --all --json | grep -o '\"id\": *\"[0-9a-f]*' | grep -o '[0-9a-f]*$'");
    r.exits(
        3,
        f!("git vx wait --timeout 10m {}", ids.replace('\n', " ")),
    );

    let moves = r.ok("git reflog main --format='%H %gs' | grep 'git vx land' | cut -d' ' -f1");
    assert!(moves.lines().count() > 5, "{}", r.ok("git vx"));
    for commit in moves.lines() {
        let files = r.ok(f!("git ls-tree --name-only {commit}"));
        assert!(
            !files.contains("broken") && !files.contains("wrong-"),
            "{files}"
        );
    }
    assert_eq!(r.ok("grep -c line CHANGES; git status --short"), "10");
    r.assert_sound();

    let report = r.json("status --since 1h");
    let since = &report["since"];
    assert_eq!(names(&report, "landed").len(), 49, "{}", r.ok("git vx"));
    assert_eq!(names(&report, "failed"), ["never"]);
    assert_eq!(
        (&since["needs_you"], &since["working"]),
        (&json!([]), &json!([]))
    );
    let retries = &since["retries"];
    assert_eq!(
        (&retries["checks"], &retries["limits"], &retries["holds"]),
        (&4.into(), &3.into(), &2.into())
    );
    let conflicts = retries["conflicts"].as_u64().unwrap();
    assert!((1..=9).contains(&conflicts), "{conflicts}");
    assert_eq!(since["turns"], 50 + 4 + 3 + conflicts);
    assert_eq!(
        since["usage"],
        json!({"input_tokens": 6000, "output_tokens": 300, "cost_usd": 0.03})
    );
    assert_has!(
        r.ok("git vx status --since 1h"),
        "49 landed, 1 failed, 0 for you, 0 at work",
        "Do never",
        "checks: the check `tests` exited with 1",
        f!("retries: 4 red checks, {conflicts} conflict"),
        "3 usage limits, 2 holds",
        "flaky:   the check `flaky` failed, and then passed",
        "$0.01  Do limited0",
        "$0.03; no cost is known for shell"
    );
}

#[test]
fn only_what_lies_in_the_time_is_counted() {
    let r = Repo::new().env("VEXILLUM_TEST_TIME", "2030-01-01T10:00:00Z");
    r.script(
        "$T/bin/claude",
        f!("save f$VEXILLUM_TASK$VEXILLUM_TURN; cat {ROOT}/tests/transcripts/claude.jsonl"),
    );
    r.script(
        "$T/bin/codex",
        f!("save g; cat {ROOT}/tests/transcripts/codex.jsonl"),
    );
    r.ok("git vx dispatch old --land --check true --wait; git vx dispatch waiting --wait; git vx dispatch late --wait");

    let r = r.env("VEXILLUM_TEST_TIME", "2030-01-02T10:00:00Z");
    r.ok("git vx land late; git vx dispatch new --harness codex --wait");
    for since in ["12h", "2030-01-02", "2030-01-02T09:00:00Z"] {
        let report = r.json(f!("status --since {since}"));
        assert_eq!(names(&report, "landed"), ["late"]);
        assert_eq!(names(&report, "needs_you"), ["waiting", "new"]);
        assert_eq!(report["tasks"].as_array().unwrap().len(), 3);
        assert_eq!(
            report["usage"],
            json!({"input_tokens": 2000, "output_tokens": 100, "cost_usd": null})
        );
        assert_eq!(report["unpriced"], json!(["codex"]));
    }
    assert_eq!(r.json("status --since 2d")["usage"]["cost_usd"], 0.03);
    assert_has!(
        r.ok("git vx"),
        "spent by open tasks: 4000 tokens in, 200 out, $0.01; no cost is known for codex"
    );
    assert_has!(
        r.ok("git vx status --all"),
        "spent by all tasks: 8000 tokens in"
    );
    assert_has!(r.exits(2, "git vx status --since yesterday"), "such as 12h");
    assert_has!(Repo::new().ok("git vx status --since 1h"), "0 landed");
}
