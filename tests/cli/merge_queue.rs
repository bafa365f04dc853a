//! One merge queue for runners and verbs, and the line in which conflicts are resolved.

use crate::support::{Repo, eventually};

/// Each run adds a line to `$T/runs`. The first waits for `$T/go`. It fails if there is a file `bad`.
const CHECK: &str =
    "[[check]]\nrun = 'echo run >>$T/runs; touch $T/checking; await go; test ! -e bad'\n";

fn with_slow_check(soldiers: &str) -> Repo {
    let r = Repo::new();
    r.configure(f!("[soldiers]\nmax_parallel = 20\n{soldiers}\n{CHECK}"));
    r
}

fn runs(r: &Repo) -> usize {
    r.ok("cat $T/runs").lines().count()
}

fn await_tickets(r: &Repo, count: usize) {
    let tickets = || {
        r.run("find .git/vexillum/tickets -type f -size +0")
            .stdout
            .lines()
            .count()
    };
    eventually("the tickets", || tickets() == count);
}

/// A task whose check has begun, and which has the turn until `$T/go` exists.
fn first(r: &Repo) -> String {
    let id = r.dispatch("--land", "save first");
    r.ok("await checking");
    id
}

fn turns(r: &Repo) -> u64 {
    let all = r.json("status --all");
    let tasks = all["tasks"].as_array().unwrap().iter();
    tasks.map(|task| task["turn"].as_u64().unwrap()).sum()
}

#[test]
fn sixteen_tasks_that_end_during_one_check_land_in_the_next() {
    let r = with_slow_check("");
    let mut ids = vec![first(&r)];
    ids.extend((1..16).map(|n| r.dispatch("--land", f!("save f{n}"))));
    await_tickets(&r, 15);
    r.ok(f!("touch $T/go; git vx wait {}", ids.join(" ")));

    assert_eq!(runs(&r), 2);
    assert_eq!(r.json("status")["tasks"], serde_json::json!([]));
    for id in &ids {
        let commit = &r.show(id)["landed"]["commit"];
        let receipt = r.ok(f!("git notes --ref=vexillum-receipts show {commit}"));
        assert_has!(receipt, f!("task {id} check: "));
        assert!(!receipt.contains("unchecked"), "{receipt}");
    }
    r.assert_sound();
}

#[test]
fn verbs_and_runners_share_a_batch_and_each_keeps_its_strategy() {
    let r = with_slow_check("");
    let (squashed, plain) = (r.done("save a; save b"), r.done("save c"));
    first(&r);
    let unattended = r.dispatch("--land", "save d");
    let lands = format!(
        "git vx land {squashed} --strategy squash & other=$!; git vx land {plain}; wait $other"
    );
    std::thread::scope(|scope| {
        let landing = scope.spawn(|| r.exits(0, &lands));
        await_tickets(&r, 3);
        r.ok("touch $T/go");
        let said = landing.join().unwrap();
        assert_has!(
            said,
            f!("landed {}", &squashed[..8]),
            f!("landed {}", &plain[..8])
        );
    });
    r.ok(f!("git vx wait {unattended}; cat a b c d"));
    assert_eq!(runs(&r), 2);
    let parents = |id| {
        r.ok(f!(
            "git show -s --format=%p {}",
            r.show(id)["landed"]["commit"]
        ))
        .split(' ')
        .count()
    };
    assert_eq!((parents(&squashed), parents(&plain)), (1, 2));
}

#[test]
fn a_bad_task_in_a_batch_fails_alone() {
    let r = with_slow_check("verify_rounds = 0");
    first(&r);
    let bad = r.dispatch("--land", "save bad");
    let good: Vec<String> = (0..7)
        .map(|n| r.dispatch("--land", f!("save f{n}")))
        .collect();
    await_tickets(&r, 8);
    r.ok(f!("touch $T/go; git vx wait {}", good.join(" ")));
    assert_eq!(r.settle(&bad), "failed: checks");
    assert_eq!(r.show(&bad)["phase"], "failed");
    r.ok("test ! -e bad");
    assert_eq!(turns(&r), 9);
}

#[test]
fn a_task_that_needs_a_person_does_not_land_in_the_batch_of_a_verb() {
    let r = with_slow_check("");
    let by_hand = r.done("save a");
    let guest = r.dispatch("--land", "await checking; save .mcp.json");
    first(&r);
    await_tickets(&r, 1);
    let runner = r.runner_of(&guest);
    r.ok(f!(
        "kill -STOP {runner}; touch $T/go; git vx land {by_hand}; kill -CONT {runner}"
    ));
    r.settle(&guest);
    assert_has!(r.show(&guest)["detail"], "held for a person");
    r.ok("test -e a; test ! -e .mcp.json");
}

/// Two tasks that are being checked together. The guest's runner has never had the turn.
fn host_and_guest(r: &Repo) -> (String, String) {
    r.configure("[[check]]\nrun = 'touch $T/checking; await go; if test -e guest; then touch $T/both; await end; fi'");
    first(r);
    let guest = r.dispatch("--land", "save guest");
    let host = r.dispatch("--land", "save host");
    await_tickets(r, 2);
    let runner = r.runner_of(&guest);
    r.ok(f!(
        "kill -STOP {runner}; touch $T/go; await both; kill -CONT {runner}"
    ));
    (host, guest)
}

#[test]
fn a_task_that_is_stopped_or_prompted_while_another_checks_it_does_not_land() {
    for verb in ["stop $id", "prompt $id more"] {
        let r = Repo::new();
        let (host, guest) = host_and_guest(&r);
        r.ok(f!(
            "id={guest}; git vx {verb}; touch $T/end; git vx wait {host}"
        ));
        let landed_with_host = r.run(f!(
            "git cat-file -e {}:guest",
            r.show(&host)["landed"]["commit"]
        ));
        assert_ne!(landed_with_host.code, 0);
        r.settle(&guest);
        let task = r.show(&guest);
        assert!(task["landed"].is_null() || task["turn"] == 2, "{task}");
    }
}

#[test]
fn a_guest_lands_by_itself_when_its_host_is_killed() {
    let r = Repo::new();
    let (host, guest) = host_and_guest(&r);
    r.kill_runner(&host);
    r.ok(f!(
        "touch $T/end; git vx wait {guest}; test -e guest; test ! -e host"
    ));
}

#[test]
fn a_guest_records_its_landing_when_its_host_is_killed_just_after_the_move() {
    let r = Repo::new();
    let (host, guest) = host_and_guest(&r);
    let runner = r.runner_of(&host);
    r.script(
        ".git/hooks/reference-transaction",
        f!("if [ $1 = committed ] && grep -q refs/heads/main; then kill -9 {runner}; fi; true"),
    );
    r.ok(f!("touch $T/end; git vx wait {guest}; test -e guest"));
    // The landing is recorded first, and that already ends the wait.
    eventually("the guest's strike", || r.show(&guest)["open"] == false);
    assert_eq!(r.show(&host)["phase"], "landed");
    assert_has!(r.receipt(), f!("task {guest} check: "));
}

/// Adds a line to the changelog, and resolves a conflict by keeping both sides.
fn changelog_soldier(line: &str, before_resolving: &str) -> String {
    format!(
        "if [ $VEXILLUM_TURN = 1 ]; then await start; echo {line} >>CHANGES
        else {before_resolving}; grep -v '^[<=>]\\{{7\\}}' CHANGES >kept; mv kept CHANGES; fi
        git commit -qam {line}"
    )
}

fn with_changelog() -> Repo {
    let r = Repo::new();
    r.ok("save CHANGES");
    r.configure("[soldiers]\nmax_parallel = 8\nverify_rounds = 0\n[[check]]\nrun = 'true'");
    r
}

#[test]
fn eight_tasks_that_collide_all_land_with_one_more_turn_each() {
    let r = with_changelog();
    let ids: Vec<String> = (0..8)
        .map(|n| r.dispatch("--land", &changelog_soldier(f!("fix{n}"), "true")))
        .collect();
    r.ok(f!("touch $T/start; git vx wait {}", ids.join(" ")));
    assert_eq!(r.ok("grep -c fix CHANGES"), "8");
    assert_eq!(turns(&r), 15);
}

#[test]
fn tasks_that_are_to_be_reviewed_resolve_their_conflicts_in_line_too() {
    let r = with_changelog();
    let passes = r#"echo '{"findings": [], "reviewed_paths": ["CHANGES"]}'"#;
    let profiles = serde_json::json!({"profiles": {"critic": {"run": passes}}});
    r.write("../home/.vexillum/models.json", profiles.to_string());
    r.write("../home/.vexillum/config.toml", "ship.reviewer = 'critic'");
    let dispatch = |n| r.dispatch("--land --review", &changelog_soldier(f!("fix{n}"), "true"));
    let ids: Vec<String> = (0..5).map(dispatch).collect();
    r.ok(f!(
        "echo mine >>CHANGES; git commit -qam Mine; touch $T/start; git vx wait {}",
        ids.join(" ")
    ));
    assert_eq!(turns(&r), 10);
}

#[test]
fn a_task_that_resolves_a_conflict_is_overtaken_only_in_other_files() {
    let r = with_changelog();
    let resolver = r.dispatch(
        "--land",
        &changelog_soldier("early", "touch $T/resolving; await resolved"),
    );
    r.ok("echo mine >>CHANGES; git commit -qam Mine; touch $T/start; await resolving");

    // This one merges cleanly with the base as it is.
    let later = r.dispatch("--land", &changelog_soldier("later", "true"));
    eventually("its wait", || {
        r.ok(f!("git vx show {later}"))
            .contains("to resolve a conflict")
    });
    assert_eq!(r.settle(&r.dispatch("--land", "save other")), "done");

    r.ok(f!("touch $T/resolved; git vx wait {resolver} {later}"));
    assert_eq!(r.show(&resolver)["turn"], 2);
}

#[test]
fn a_conflict_that_is_never_resolved_has_a_bound_and_then_frees_the_line() {
    let r = with_changelog();
    let stubborn = r.dispatch(
        "--land",
        &changelog_soldier("never", "git merge --abort; exit 0"),
    );
    let willing = r.dispatch("--land", &changelog_soldier("willing", "true"));
    r.ok("echo mine >>CHANGES; git commit -qam Mine; touch $T/start");
    assert_eq!(r.settle(&stubborn), "failed: checks");
    assert_eq!(r.show(&stubborn)["turn"], 6);
    r.ok(f!("git vx wait {willing}; grep -q willing CHANGES"));
}
