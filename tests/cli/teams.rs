//! Several clones, with git as the only coordinator.

use crate::support::{Repo, SECRET, eventually};

fn stored(r: &Repo) -> std::collections::BTreeSet<String> {
    r.ok("git notes --ref=vexillum list | cut -d' ' -f1 | git cat-file --batch= | grep . || true")
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_teammate_reads_answers_verifies_and_lands_after_one_sync() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'echo run >>$T/runs'");
    let r = r.with_origin().env("SECRET", SECRET);
    let mission = r.ended("--check 'touch $T/own-check'", "save a");
    let leaky = r.done("save key $SECRET -n");
    let scout = r.ended("--kind scout", "echo found >$VEXILLUM_REPORT");
    let asking = r.ended(
        "",
        "grep -q 'answer: this' && save b || echo 'needs-decision: Which?'",
    );
    assert_has!(
        r.exits(
            0,
            f!("git vx verify {mission}; rm $T/own-check; git vx sync")
        ),
        "publishes",
        "4 tasks",
        f!("{} is not pushed", &leaky[..8])
    );
    assert!(!r.exits(0, "git vx sync").contains("publishes"));

    let mate = r.another_clone("mate");
    assert_has!(
        mate.ok("git vx sync; git vx"),
        "checks passed on another clone"
    );
    assert_eq!(mate.ok(f!("git vx report {scout}")), "found");
    assert_has!(
        mate.exits(
            0,
            f!("git vx decide {asking} this; git vx land {mission}; git push -q; git vx sync")
        ),
        "from another clone is not run"
    );
    assert_eq!(
        (
            mate.state(&asking),
            r.ok("test ! -e $T/own-check; cat $T/runs")
        ),
        (
            "blocked: queued on another clone".to_owned(),
            "run\nrun".to_owned()
        )
    );

    let camp = r.camp(&mission).path;
    r.ok(f!("git vx sync; git vx wait {asking}; git pull -q"));
    assert_eq!(
        r.camp(&mission).path,
        camp,
        "another clone's strike frees no camp here"
    );
    assert_has!(
        r.ok(f!(
            "git vx strike {mission}; git notes --ref=vexillum-receipts show"
        )),
        mission
    );
    r.exits(1, f!("git vx path {mission}"));
}

#[test]
fn another_clones_task_runs_only_through_an_explicit_start() {
    let r = Repo::new().with_origin();
    let running = r.running("", "", "");
    let pending = r.ok("git vx add x --run 'save a'");
    let mate = r.another_clone("mate");
    mate.ok("(cd $T/repo; git vx sync); git vx sync; git vx start --all; git vx resume");
    assert_eq!(
        [mate.state(&running), mate.state(&pending)],
        ["running", "pending"]
    );
    mate.ok(f!("git vx start {pending}; git vx wait {pending}"));
}

#[test]
fn a_hostile_ledger_neither_crashes_a_verb_nor_runs_anything() {
    let r = Repo::new().with_origin();
    let id = r.ok("git vx add mine --run true; git vx sync >&2");
    let me = r.ok(f!(
        "git notes --ref=vexillum show {id} | sed 's/.*\"clone\":\"\\([^\"]*\\)\".*/\\1/'"
    ));
    let line = |clock: u32, rest: &str| {
        format!(
            r#"{{"clock":"{clock:08}","id":"e{clock}","at":"2030-01-01T00:00:00Z","by":"\u001b[2J","clone":"{me}",{rest}}}"#
        ) + "\n"
    };
    let evil = r#""soldier":{"harness":"shell","run":"touch $T/pwned"}"#;
    let created = |agent: &str, more: &str| {
        line(
            1,
            f!(
                r#""type":"created","title":"\u001b[2J","kind":"mission","agent":"{agent}","base":"main","checks":["touch $T/pwned"],{evil},{more}"#
            ),
        )
    };
    let queued = line(3, f!(r#""type":"queued","on":"{me}""#));
    let missing = "1".repeat(r.ok("git rev-parse HEAD").len());
    let started = line(
        4,
        f!(r#""type":"started","attempt":0,"turn":4294967295,"base_commit":"{missing}""#),
    );
    let ended = line(
        5,
        f!(
            r#""type":"ended","run":"e4","outcome":"done","work":{{"head":"{missing}","base":"{}","commits":["{missing}"]}}"#,
            "2".repeat(64)
        ),
    );
    let notes = [
        created("ok", r#""prompt":"p""#) + &queued,
        created("../../escape", r#""prompt":"p""#),
        created(
            "blob",
            f!(r#""prompt":{{"blob":"{missing}"}},"land":true,"remote":true"#),
        ) + &started
            + &ended
            + &line(99_999_999, r#""type":"renewed","attempt":0"#),
        created("lost", r#""prompt":"p""#) + &started,
        "\0garbage\n{\"clock\":\n".to_owned(),
        "x".repeat(17 << 20),
    ];
    let attacker = r.another_clone("attacker");
    attacker.ok("git fetch -q origin refs/vexillum/tasks:refs/notes/commits");
    for (at, note) in notes.iter().enumerate() {
        attacker.write("note", note);
        attacker.ok(f!(
            "git notes add -C $(git hash-object -w note) $(echo {at} | git hash-object -w --stdin)"
        ));
    }
    attacker.write(
        "note",
        line(2, f!(r#""type":"redispatched",{evil}"#)) + &queued,
    );
    attacker.ok(f!(
        "git notes append -F note {id}; git push -q origin refs/notes/commits:refs/vexillum/tasks"
    ));

    assert!(
        !r.ok("git vx sync; git vx start --all; git vx resume; git vx status --all --forecast; git vx status --graph")
            .contains('\x1b')
    );
    for task in r.json("status")["tasks"].as_array().unwrap() {
        for verb in [
            "show", "diff", "log", "report", "path", "verify", "land", "finish", "resume", "wait",
            "strike",
        ] {
            assert!(
                r.run(f!("git vx {verb} {}", task["id"])).code <= 3,
                "{verb} {task}"
            );
        }
    }
    r.ok("git vx sync; git vx doctor; test ! -e $T/pwned");
}

#[test]
fn random_offline_edits_and_syncs_among_three_clones_converge_with_no_event_lost() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let r = Repo::new().with_origin();
        let clones = [r.another_clone("b"), r.another_clone("c"), r];
        let mut written = std::collections::BTreeSet::new();
        for step in 0..30 {
            let clone = &clones[random.usize(..3)];
            let id = clone.json("status")["tasks"]
                .as_array()
                .and_then(|tasks| random.choice(tasks))
                .map(|task| task["id"].to_string());
            match (random.usize(..6), id) {
                (0 | 1, _) => _ = clone.ok("git vx sync"),
                (2, Some(id)) => _ = clone.run(f!("git vx start {id} --remote")),
                (3, Some(id)) => _ = clone.run(f!(
                    "git vx stop {id}; git vx redispatch {id} --run 'echo {step}'; git vx wait {id}"
                )),
                (4, Some(id)) => _ = clone.run(f!("git vx strike {id}")),
                _ => _ = clone.ok(f!("git vx add 'task {step}' --run true")),
            }
            written.extend(stored(clone));
        }
        clones
            .iter()
            .chain(&clones)
            .for_each(|clone| _ = clone.ok("git vx sync"));
        let states = |clone: &Repo| {
            clone.json("status --all")["tasks"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| format!("{} {} {}", it["id"], it["status"], it["open"]))
                .collect::<Vec<_>>()
        };
        for clone in &clones {
            assert!(stored(clone).is_superset(&written), "seed {seed}");
            assert_eq!(
                (states(clone), clone.ok("git rev-parse refs/vexillum/tasks")),
                (
                    states(&clones[0]),
                    clones[0].ok("git rev-parse refs/vexillum/tasks")
                )
            );
            clone.ok("git vx doctor | grep 'ok  *ledger'");
        }
    }
}

#[test]
fn workers_run_each_offered_task_once_and_the_owner_lands_them() {
    let r = Repo::new().with_origin();
    r.write("../plan", "[[task]]\nprompt = 'p'\nremote = true\nland = true\ncheck = 'true'\nrun = 'echo $VEXILLUM_TASK >>$T/ran; save $VEXILLUM_TASK'\n".repeat(8));
    r.ok("git vx add --plan ../plan | sort >$T/ids; git vx start --all; git vx sync");
    r.another_clone("one");
    r.another_clone("two");
    r.ok("(cd ../one; git vx work --once --jobs 2) & (cd ../two; git vx work --once --jobs 2); wait $!");
    assert_eq!(r.ok("sort $T/ran"), r.ok("cat $T/ids"));
    assert_eq!(r.ok("git -C ../origin.git rev-list --count main; git -C ../one for-each-ref refs/heads/vexillum"), "1");
    r.ok("git vx sync; cat $(cat $T/ids)");
}

#[test]
fn a_dead_workers_task_is_claimed_again_and_its_late_result_changes_nothing() {
    let r = Repo::new().with_origin();
    let id = r.dispatch(
        "--remote",
        "[ $WHO = second ] || { touch $T/began; await go; }; save $WHO",
    );
    r.ok("git vx sync");
    let (first, second) = (
        r.another_clone("first").env("WHO", "first"),
        r.another_clone("second").env("WHO", "second"),
    );
    let mut worker = first
        .command("git-vx")
        .args(["work", "--lease", "2s"])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    r.ok("await began");
    worker.kill().and_then(|()| worker.wait()).unwrap();
    assert_eq!(
        second.ok(f!(
            "git vx work --once; git vx show {id} --json | grep -c '\"running\"'"
        )),
        "1",
        "not before the lease has run out"
    );
    eventually("the second claim", || {
        second.ok("git vx work --once").contains("ready")
    });

    first.ok(f!("touch $T/go; git vx wait {id}; git vx work --once"));
    r.ok(f!(
        "git vx sync; git vx land {id}; test -e second -a ! -e first"
    ));
    assert_has!(
        first.ok("git log --glob=refs/vexillum-local/salvage --format=%s"),
        "Save first"
    );
}

#[test]
fn sigterm_hands_the_work_back_and_the_next_worker_goes_on_from_it() {
    let r = Repo::new().with_origin();
    let id = r.dispatch(
        "--remote",
        "test -e half && exec save whole; save half; touch $T/began; await go",
    );
    r.ok("git vx sync");
    r.another_clone("first")
        .ok("git-vx work & await began; kill $!; wait $!");
    assert_has!(r.ok(f!("git vx sync; git vx show {id}")), "interrupted");
    r.another_clone("second").ok("git vx work --once");
    r.ok(f!("git vx sync; git vx land {id}; cat half whole"));
}

#[test]
fn a_soldier_that_dies_of_the_signal_before_its_runner_hears_it_has_not_failed() {
    let r = Repo::new();
    let id = r.dispatch("", "echo $$ >$T/pid; touch $T/began; await go");
    r.ok("await began");
    let runner = r.runner_of(&id);
    r.ok(f!(
        "kill -STOP {runner}; kill $(cat $T/pid); sleep 0.3; kill {runner}; kill -CONT {runner}"
    ));
    assert_has!(r.settle(&id), "interrupted");
}

#[test]
fn a_runner_whose_task_another_clone_took_stops_and_runs_none_of_its_commands() {
    let r = Repo::new().with_origin();
    let id = r.running("", "", "save late");
    let runner = r.runner_of(&id);
    r.ok("git vx sync");
    let mate = r.another_clone("mate").env("WHO", "mate");
    mate.ok(f!("git vx sync; git vx redispatch {id} --run 'touch $T/ran-$WHO; await never'; git vx start {id}; git vx prompt {id} more; git vx sync"));
    r.ok("git vx sync");
    eventually("the runner's end", || !r.is_alive(&runner));
    assert_eq!(
        r.ok(f!(
            "test ! -e $T/ran-; git vx show {id} | grep -c 'on another clone'"
        )),
        "1"
    );
}

#[test]
fn sync_keeps_back_a_branch_that_holds_the_users_unpushed_commits() {
    let r = Repo::new().with_origin();
    r.ok("save private");
    r.done("save a");
    assert_has!(r.exits(0, "git vx sync"), "first: git push origin main");
    assert_eq!(
        r.ok(
            "git ls-remote --heads origin | wc -l; git push -q; git vx sync >&2; git ls-remote --heads origin | wc -l"
        )
        .replace(' ', ""),
        "1\n2"
    );
}

#[test]
fn a_prompt_that_crosses_with_a_workers_result_is_still_heard() {
    let r = Repo::new().with_origin();
    let id = r.dispatch(
        "--remote --land --check true",
        "grep -q 'one more' && exec save more; touch $T/began; await go; save a",
    );
    let worker = r.another_clone("worker");
    r.ok(f!("git vx sync; (cd ../worker; git vx work --once) & await began; git vx sync; git vx prompt {id} 'one more'; touch $T/go; wait; git vx sync; test ! -e a"));
    worker.ok("git vx work --once");
    r.ok("git vx sync; cat a more");
}

#[test]
fn two_tasks_of_the_same_name_from_two_clones_have_a_mailbox_each() {
    let r = Repo::new().with_origin();
    let mate = r.another_clone("mate");
    let works = mate.ok("git vx add 'Fix lint' --run 'touch $T/began; await asked; save b'");
    mate.ok("git vx sync");
    let asks = r.ok("git vx add 'Fix lint' --run 'await began; git vx ask Which?; touch $T/asked'");
    r.ok(f!("git vx sync; git vx start {asks} {works}"));

    assert_eq!(r.show(&asks)["agent"], r.show(&works)["agent"]);
    assert_eq!(r.settle(&asks), "blocked");
    assert_eq!(r.settle(&works), "done");
}

#[test]
fn sync_does_not_claim_to_have_sent_a_branch_that_was_declined() {
    let r = Repo::new().with_origin();
    r.script(
        "$T/origin.git/hooks/update",
        "case $1 in refs/heads/*) exit 1; esac",
    );
    r.done("save a");
    assert_eq!(r.json("sync")["sent"], true, "the ledger goes");

    let again = r.json("sync");
    assert_eq!(again["sent"], false);
    assert_eq!(again["branches"], serde_json::json!([]));
}
