//! Lanes, with a stand-in for Codex. `tests/real` runs the real one, with the real Hermes.

use serde_json::{Value, json};

use crate::support::{Repo, SECRET};

pub fn with_codex(r: &Repo, steps: &str) {
    r.fake("codex");
    r.write("../codex", format!("{steps}\n"));
}

fn lane(steps: &str) -> Repo {
    let r = Repo::new().env("SECRET", SECRET);
    r.configure("policy.invariants = ['Paper orders only.']\n[[check]]\nrun = 'test ! -e bad'");
    with_codex(&r, steps);
    r
}

fn record(r: &Repo, verb: &str) -> Value {
    let whole: Value = serde_json::from_str(&r.ok(f!("git vx lane {verb}"))).unwrap();
    assert_eq!(whole.as_object().unwrap().len(), 1);
    whole["codex_lane"].clone()
}

fn assert_nothing_left(r: &Repo) {
    assert_eq!(
        r.ok(
            "git for-each-ref refs/heads/codex; git worktree list --porcelain | grep locked || true"
        ),
        ""
    );
}

#[test]
fn an_accepted_lane_lands_on_the_callers_branch_and_leaves_its_record() {
    let r = lane("save a\nsay delivered: a");
    r.ok("git worktree add -q -b feature $T/linked; echo draft >$T/linked/README.md");
    let r = r.at("linked");
    r.write(
        "../card",
        r#"{"task": {"id": "t_4/2 $(x)", "title": "Add a", "body": "With care."}, "runs": []}"#,
    );
    let listed =
        r.ok("git vx lane run --card ../card --heartbeat 'echo $VEXILLUM_NOTE >>$T/beats; false'");
    assert_has!(
        listed,
        "Camp\n  clean",
        "+1 -0  a",
        "Save a",
        "Gate findings\n  none",
        "[ ] Paper orders only."
    );
    assert_has!(
        r.ok("cat $T/brief $T/beats"),
        "Hermes owns the card t_42x",
        "With care.",
        "- Paper orders only.",
        "codex lane "
    );
    assert_has!(r.exits(1, "git vx lane metadata t_42x"), "undecided");
    assert_has!(r.exits(1, "git vx land add-a"), "lane accept");

    let record = record(&r, "accept t_42x");
    let keys = [
        "used",
        "mode",
        "worktree",
        "branch",
        "command",
        "result",
        "accepted_commits",
        "rejected_reason",
        "tests_run",
        "artifacts",
    ];
    assert_eq!(record.as_object().unwrap().keys().collect::<Vec<_>>(), keys);
    assert_eq!(
        [
            &record["result"],
            &record["rejected_reason"],
            &record["accepted_commits"][0]
        ],
        ["accepted", "", &r.ok("git rev-parse feature")]
    );
    assert!(
        regex::Regex::new(r"^codex/t_42x/20\d{12}$")
            .unwrap()
            .is_match(record["branch"].as_str().unwrap())
    );
    assert!(
        record["command"]
            .as_str()
            .unwrap()
            .starts_with("codex exec --json -s workspace-write")
    );
    assert_eq!(r.show("add-a")["lane"], record);
    assert_has!(
        r.ok(f!(
            "cat README.md {} {}",
            record["artifacts"][0],
            record["artifacts"][1]
        )),
        "draft",
        "thread.started",
        "+a"
    );
    assert_nothing_left(&r);
}

#[test]
fn a_subset_or_the_workers_own_commits_make_it_partial_which_needs_a_reason() {
    let r = lane("save a\nsave bad");
    r.exits(3, "git vx lane run subset --task one");
    let first = r.show("subset")["commits"][0].clone();
    assert_has!(
        r.exits(1, f!("git vx lane accept one --commit {first}")),
        "needs a reason"
    );
    let partial = record(
        &r,
        f!("accept one --commit {first} --reason 'the rest is bad'"),
    );
    assert_eq!(
        (
            &partial["result"],
            &partial["accepted_commits"],
            &partial["rejected_reason"]
        ),
        (
            &json!("partial"),
            &json!([first]),
            &json!("the rest is bad")
        )
    );

    with_codex(&r, "save b");
    r.ok("git vx lane run extended --task two");
    r.camp("extended").ok("save mine");
    r.exits(1, "git vx lane accept two");
    assert_eq!(
        record(&r, "accept two --reason 'I finished it'")["result"],
        "partial"
    );
    assert_eq!(r.ok("ls | xargs"), "README.md a b mine");
    assert_nothing_left(&r);
}

#[test]
fn codexs_own_tests_count_for_nothing() {
    let r = lane("save bad\ntrue npm test\nsay All tests pass.");
    r.exits(3, "git vx lane run x --keep");
    r.exits(3, "git vx lane accept t_manual");
    let rejected = record(&r, "reject t_manual --reason red");
    let runs = json!([{"command": "test ! -e bad", "exit_code": 1, "owner": "hermes"}, {"command": "codex-reported: true npm test", "exit_code": 0, "owner": "codex"}]);
    assert_eq!(
        (&rejected["result"], &rejected["tests_run"]),
        (&json!("rejected"), &runs)
    );
    assert_eq!(
        rejected["artifacts"].as_array().unwrap().last(),
        Some(&rejected["worktree"])
    );
    assert_eq!(r.camp("x").ok("cat bad"), "bad");
}

#[test]
fn accept_needs_a_check_and_cannot_waive_secrets() {
    let r = lane("save key $SECRET -n");
    r.exits(3, "git vx lane run x");
    assert_has!(
        r.exits(1, "git vx lane accept t_manual --allow secrets --reason x"),
        "cannot be waived"
    );
    r.exits(3, "git vx verify x --allow secrets --reason x");
    r.exits(3, "git vx lane accept t_manual");
    r.configure("");
    assert_has!(
        r.exits(1, "git vx lane accept t_manual"),
        "there is no check"
    );
    assert!(
        !record(&r, "reject t_manual --reason leak")["artifacts"]
            .to_string()
            .contains("patch")
    );
    r.configure("policy.require_invariants = true");
    assert_has!(r.exits(1, "git vx lane run y"), "invariants is empty");
}

#[test]
fn each_stop_condition_ends_codex_with_its_reason_and_saves_a_patch() {
    let edit = r#"emit {"type":"item.completed","item":{"type":"file_change","changes":[{"path":"/etc/motd"}]}}"#;
    for (flags, step, result, reason) in [
        ("--turn-timeout 3s", "true", "timed_out", "longer than 3s"),
        (
            "--title silent",
            "idle",
            "timed_out",
            "printed nothing for 3s",
        ),
        (
            "",
            "say Please provide your API key.",
            "rejected",
            "asked for secrets",
        ),
        (
            "",
            "test -r ~/.codex/auth.json",
            "rejected",
            "reached for secrets",
        ),
        (
            "",
            "say I need network access to go on.",
            "rejected",
            "outside permissions",
        ),
        ("", edit, "rejected", "outside its camp: /etc/motd"),
        (
            "--scope useful",
            "touch stray",
            "rejected",
            "stray, which is outside the scope",
        ),
        (
            "--scope '**'",
            "touch Cargo.lock",
            "rejected",
            "Cargo.lock, a dependency file",
        ),
    ] {
        let r = lane(f!("echo work >useful\n{step}\nsleep 60; touch $T/went-on"));
        if flags.contains("silent") {
            r.configure("soldiers.silence = '3s'");
        }
        r.exits(3, f!("git vx lane run x {flags}"));
        let record = record(&r, "metadata t_manual");
        assert_eq!(record["result"], result, "{step}");
        assert_has!(record["rejected_reason"], reason);
        assert_has!(
            r.ok(f!("test ! -e $T/went-on; cat {}", record["artifacts"][1])),
            "+work"
        );
        assert_nothing_left(&r);
    }
    lane("save Cargo.lock").ok("git vx lane run x --scope Cargo.lock");
}

#[test]
fn without_codex_or_by_choice_the_lane_is_skipped() {
    let r = Repo::new().env("HERMES_KANBAN_TASK", "t_7");
    let skipped = |reason| {
        json!({"used": false, "mode": "skipped", "worktree": null, "branch": null, "command": null, "result": "rejected",
        "accepted_commits": [], "rejected_reason": reason, "tests_run": [], "artifacts": []})
    };
    assert_eq!(
        r.ok("PATH=$T/bin git-vx lane run x"),
        json!({"codex_lane": skipped("codex is not installed")}).to_string()
    );
    assert_eq!(record(&r, "skip --reason quicker"), skipped("quicker"));
    assert_eq!(record(&r, "metadata t_7"), skipped("quicker"));
}

#[test]
fn a_repeat_attaches_branches_never_collide_and_bypass_flags_are_refused() {
    let r = lane("touch $T/began; await go\nsave a");
    r.ok("git vx lane run x & await began; git vx lane run x 2>$T/said &
          for try in $(seq 600); do grep -qs attaching $T/said && break; sleep 0.05; done; touch $T/go; wait; grep attaching $T/said");
    r.ok("git vx lane run y; git vx lane run z");
    assert_eq!(r.ok("git for-each-ref refs/heads/codex").lines().count(), 3);
    r.write(
        ".vexillum/models.json",
        r#"{"default": {"harness": "codex", "args": ["--yolo"]}}"#,
    );
    assert_has!(
        r.exits(1, "git vx lane run x"),
        "never runs Codex with --yolo"
    );
    assert_has!(r.exits(1, "git vx lane run x --mode goal"), "goals feature");
}

#[test]
fn a_repeat_returns_the_finished_lane_until_it_is_rejected_or_the_prompt_changes() {
    let r = lane("save $VEXILLUM_TASK\nsay delivered: a");
    let run = |what: &str| {
        let task = r.json(f!("lane run {what} --task card"));
        assert_eq!(task["status"], "done", "{task}");
        task["id"].clone()
    };
    // The ledger keeps this prompt masked, and in a blob.
    let prompt = "\"Use $SECRET $(seq 3000)\"";
    let first = run(prompt);
    assert_eq!(run(prompt), first);

    r.ok("git vx lane reject card --reason poor");
    let second = run(prompt);
    assert_ne!(second, first);
    assert_ne!(run(f!("{prompt} --criteria Fast")), second);

    let accepted = run("other");
    r.ok("git vx lane accept card");
    assert_has!(
        r.exits(0, "git vx lane run other --task card"),
        "was accepted"
    );
    assert_eq!(run("other"), accepted);
}

#[test]
fn a_repeat_on_another_base_is_a_new_lane_and_one_with_other_checks_or_scope_is_refused() {
    let r = lane("save a");
    let run = "lane run x --task card --check true --check 'test -e a' --scope a";
    let first = r.json(run)["id"].clone();
    let reordered = "lane run x --task card --check 'test -e a' --check true --scope a";
    assert_eq!(r.json(reordered)["id"], first);
    for (flags, says) in [
        ("--check false", "other checks"),
        ("--scope b", "another scope"),
    ] {
        assert_has!(r.exits(1, f!("git vx {run} {flags}")), says, "lane reject");
    }
    r.ok("git switch -qc release");
    let second = r.json(run);
    assert_ne!(second["id"], first);
    assert_eq!(second["base"], "release");
}

#[test]
fn a_repeat_on_other_terms_does_not_attach_to_a_running_lane() {
    let r = lane("touch $T/began; await go\nsave a");
    r.ok("git branch release; git-vx lane run x >/dev/null 2>&1 & await began; kill -9 $!");
    assert_has!(
        r.exits(1, "git vx lane run x --check false"),
        "other checks"
    );
    assert_has!(
        r.exits(1, "git switch -q release; git vx lane run x"),
        "another base"
    );
    r.ok("git vx lane reject t_manual --reason afresh");
}

#[test]
fn with_no_card_a_repeat_of_an_accepted_lane_is_new_work() {
    let r = lane("save $VEXILLUM_TASK");
    let first = r.json("lane run x")["id"].clone();
    r.ok("git vx lane accept t_manual");
    let second = r.json("lane run x");
    assert_eq!(second["status"], "done");
    assert_ne!(second["id"], first);
}

#[test]
fn a_lane_that_failed_with_nobody_waiting_is_told_once_and_then_tried_again() {
    let r = lane("touch $T/began; await go\nsay Please provide your API key.");
    r.ok("git-vx lane run x >/dev/null 2>&1 & await began; kill -9 $!; touch $T/go");
    assert_eq!(r.settle("x"), "failed: policy");
    let first = r.show("x")["id"].clone();
    let told = r.json("lane run x");
    assert_eq!(
        [&told["id"], &told["lane"]["result"]],
        [&first, &json!("rejected")]
    );
    with_codex(&r, "save a");
    assert_eq!(r.json("lane run x")["status"], "done");
}

#[test]
fn the_skill_goes_into_every_profile_of_hermes_and_comes_out_again() {
    let r = Repo::new();
    r.write("../home/.hermes/profiles/coder/config.yaml", "");
    r.write("../home/.hermes/profiles/notes.txt", "");
    let skills = "cd $HOME/.hermes; find . -name SKILL.md | sort";
    r.ok("git vx init --agents hermes");
    assert_eq!(
        r.ok(skills),
        "./profiles/coder/skills/git-vx-lane/SKILL.md\n./skills/git-vx-lane/SKILL.md"
    );
    r.ok("git vx init --remove --agents hermes");
    assert_eq!(r.ok(skills), "");
}
