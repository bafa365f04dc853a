//! What release b554bd9 left in a repository is carried to its end by this build.
//!
//! Each test arranges its tasks with the released binary, which `tests/real/install` builds from
//! this repository's history. It then puts this build at the same path, as `cargo install` does.
//!
//! A task's soldier commits a file with the task's name, so the base shows whose work has landed.

use serde_json::Value;

use crate::support::{BINARY, Repo, SECRET, eventually, quote};

const SETTINGS: &str = "
ship.reviewer = 'critic'
[[check]]
name = 'tests'
run = 'test ! -e bad'
";

/// A reviewer who finds nothing wrong with the tasks named `reviewed` and `shipped`.
const PROFILES: &str = r#"{"profiles": {"critic": {"run": "cat >/dev/null; cat $T/review"}}}"#;
const REVIEW: &str = r#"{"findings": [], "reviewed_paths": ["reviewed", "shipped"]}"#;

/// A repository where the release is installed and has run `init`, with a forge and one check.
fn released() -> Repo {
    let r = crate::outside::plain_repo();
    install(&r, "$TOOLS/release-b554bd9/git-vx");
    r.write(".vexillum/models.json", PROFILES);
    r.write("../review", REVIEW);
    r.configure(SETTINGS);
    r.ok("git vx init");
    r.fake("gh");
    r.with_origin()
}

/// Renames a copy into place, so that processes of the binary that was there run on.
fn install(r: &Repo, binary: &str) {
    r.ok(f!("cp {binary} $T/bin/new; mv $T/bin/new $T/bin/git-vx"));
}

/// Installs this build, and asserts that it sees every task as the release saw it.
#[track_caller]
fn upgrade(r: &Repo) {
    let before = r.json("status --all");
    install(r, &quote(BINARY));
    for old in before["tasks"].as_array().unwrap() {
        let new = r.show(old["id"].as_str().unwrap());
        for key in ["agent", "status", "reason", "branch", "camp", "commits"] {
            assert_eq!(new[key], old[key], "`{key}` of {}", old["agent"]);
        }
    }
}

fn dispatch(r: &Repo, name: &str, flags: &str, soldier: &str) {
    r.ok(f!(
        "git vx dispatch {name} {flags} --run {}",
        quote(soldier)
    ));
}

/// Dispatches a task, and waits until it has settled in `status`.
#[track_caller]
fn settled(r: &Repo, name: &str, flags: &str, soldier: &str, status: &str) {
    dispatch(r, name, flags, soldier);
    r.settle(name);
    assert_eq!(r.show(name)["status"], status, "{name}");
}

#[track_caller]
fn done(r: &Repo, name: &str) {
    settled(r, name, "", f!("save {name}"), "done");
}

/// Dispatches a task that commits, and runs `then` once `$T/go` exists. Its later turns only say
/// that it has delivered. Returns the process id of its runner.
fn working(r: &Repo, name: &str, flags: &str, then: &str) -> String {
    let soldier = format!(
        "test -e {name} && echo delivered: {name} && exit
         save {name}; touch $T/began-{name}; await go || exit
         {then}"
    );
    dispatch(r, name, flags, &soldier);
    r.ok(f!("await began-{name}"));
    r.runner_of(&id_of(r, name))
}

fn id_of(r: &Repo, name: &str) -> String {
    r.show(name)["id"].as_str().unwrap().to_owned()
}

fn await_pause(r: &Repo, name: &str) {
    eventually("the pause", || r.show(name)["pause"].is_object());
}

/// Waits until the task is done, and lands it.
#[track_caller]
fn land(r: &Repo, name: &str) {
    r.ok(f!("git vx wait {name} --timeout 120s; git vx land {name}"));
    assert_landed(r, name);
}

#[track_caller]
fn assert_landed(r: &Repo, name: &str) {
    assert!(r.show(name)["landed"].is_object(), "{}", r.show(name));
    assert_eq!(r.ok(f!("git show main:{name}")), name);
}

/// No task is open, no branch or lease is left, and the camps serve a new task.
#[track_caller]
fn assert_all_ended(r: &Repo) {
    assert_eq!(r.json("status")["tasks"], Value::Array(Vec::new()));
    assert_eq!(
        r.ok("git for-each-ref refs/heads/vexillum refs/heads/codex"),
        ""
    );
    let worktrees = r.ok("git worktree list --porcelain");
    assert!(!worktrees.contains("\nlocked"), "{worktrees}");

    done(r, "afterwards");
    land(r, "afterwards");
    r.ok("git vx doctor");
    r.assert_sound();
}

#[test]
fn tasks_that_have_not_started_are_started() {
    let r = released();
    r.ok("git vx add pending --run 'save pending'");
    dispatch(&r, "dependant", "--after pending", "save dependant");
    upgrade(&r);

    r.ok("git vx start pending");
    land(&r, "pending");
    land(&r, "dependant");
    assert_all_ended(&r);
}

#[test]
fn tasks_that_ended_badly_go_on_in_their_camps() {
    let r = released();
    let asks = "if grep -q 'answer: Blue'; then git add blocked; git commit -qm Blue
                else echo blocked >blocked; git vx ask Which? --option Red --option Blue; fi";
    settled(&r, "blocked", "", asks, "blocked");
    let fails = "test -e failed || { save failed; exit 1; }";
    settled(&r, "failed", "", fails, "failed");
    let forgets = "if test -e unconfirmed; then git add unconfirmed; git commit -qm Late
                   else echo unconfirmed >unconfirmed; fi";
    settled(&r, "unconfirmed", "", forgets, "unconfirmed");
    working(&r, "interrupted", "", "");
    r.kill_runner(&id_of(&r, "interrupted"));
    assert_eq!(r.show("interrupted")["status"], "interrupted");
    upgrade(&r);

    r.ok("git vx decide blocked 2");
    for name in ["failed", "unconfirmed", "interrupted"] {
        r.ok(f!("git vx resume {name}"));
    }
    for name in ["blocked", "failed", "unconfirmed", "interrupted"] {
        land(&r, name);
        assert_eq!(r.show(name)["turn"], 2, "{name}");
    }
    assert_all_ended(&r);
}

#[test]
fn work_that_was_examined_lands_or_is_refused_as_before() {
    let r = released();
    done(&r, "unexamined");
    done(&r, "verified");
    r.ok("git vx verify verified");
    done(&r, "reviewed");
    r.ok("git vx verify reviewed --review");
    let strays = "save waived waived --no-verify";
    settled(&r, "waived", "--scope src", strays, "done");
    r.ok("git vx verify waived --allow scope --reason 'It belongs at the top'");
    let mends = "if test -e bad; then git rm -q bad; git commit -qm Mend
                 else save bad; save red; fi";
    settled(&r, "red", "", mends, "done");
    r.exits(3, "git vx verify red");
    upgrade(&r);

    assert_has!(r.exits(3, "git vx land red"), "the check `tests`");
    r.ok("git vx resume red");
    for name in ["unexamined", "verified", "reviewed", "red", "waived"] {
        land(&r, name);
    }
    assert_has!(
        r.ok("git notes --ref=vexillum-receipts show main"),
        "It belongs at the top"
    );
    assert_all_ended(&r);
}

#[test]
fn a_partial_landing_is_completed_and_what_had_ended_stays_ended() {
    let r = released();
    done(&r, "landed");
    r.ok("git vx land landed");
    settled(&r, "partly", "", "save first; save partly", "done");
    let first = &r.show("partly")["commits"][0];
    r.ok(f!("git vx land partly --commit {first}"));
    settled(&r, "struck", "", "save struck; exit 1", "failed");
    r.ok("git vx strike struck --discard");
    settled(&r, "unwanted", "", "save a; echo loose >b", "done");
    upgrade(&r);

    land(&r, "partly");
    assert_eq!(r.ok("git log --format=%s main -- first"), "Save first");
    assert_landed(&r, "landed");
    assert_eq!(r.show("struck")["status"], "struck");
    r.exits(1, "git vx strike unwanted");
    r.ok("git vx strike unwanted --discard");
    assert_all_ended(&r);

    r.ok("git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_has!(
        r.ok("git log -p --glob=refs/vexillum-local/salvage"),
        "+struck",
        "+a",
        "+loose"
    );
}

#[test]
fn a_scout_keeps_its_report_even_if_it_is_still_writing() {
    let r = released();
    let reports = "echo found >$VEXILLUM_REPORT";
    settled(&r, "finished", "--kind scout", reports, "done");
    let waits = format!("{reports}; touch $T/began; await go");
    dispatch(&r, "writing", "--kind scout", &waits);
    r.ok("await began");
    let is_cut_off = format!("test -e $T/go || {{ {reports}; touch $T/began-too; await go; }}");
    dispatch(&r, "cut-off", "--kind scout", &is_cut_off);
    r.ok("await began-too");
    r.kill_runner(&id_of(&r, "cut-off"));
    upgrade(&r);

    assert_eq!(
        r.ok(f!("cat {}", r.show("finished")["report_path"])),
        "found"
    );
    r.ok("touch $T/go; git vx resume cut-off");
    for name in ["finished", "writing", "cut-off"] {
        r.ok(f!(
            "git vx wait {name} --timeout 120s; git vx strike {name}"
        ));
        assert_eq!(r.ok(f!("git vx report {name}")), "found", "{name}");
    }
    assert_all_ended(&r);
}

#[test]
fn a_pull_request_is_followed_to_its_merge() {
    let r = released();
    done(&r, "shipped");
    r.ok("git vx ship shipped");
    upgrade(&r);

    assert_eq!(r.json("ship shipped")["status"], "shipped");
    assert_eq!(r.ok("grep -c 'POST .*/pulls ' $T/gh.log"), "1");
    let branch = r.show("shipped")["branch"].clone();
    r.another_clone("forge")
        .ok(f!("git merge -q --no-ff origin/{branch}; git push -q"));
    r.ok("git pull -q");
    assert_landed(&r, "shipped");
    assert_all_ended(&r);
}

#[test]
fn a_lane_is_accepted_or_rejected() {
    let r = released();
    r.fake("codex");
    for name in ["wanted", "unwanted"] {
        r.write("../codex", format!("save {name}\n"));
        r.ok(f!("git vx lane run {name} --task t_{name}"));
    }
    upgrade(&r);

    assert_has!(r.ok("git vx lane accept t_wanted"), r#""accepted""#);
    assert_landed(&r, "wanted");
    assert_has!(
        r.ok("git vx lane reject t_unwanted --reason No"),
        r#""rejected""#
    );
    assert_has!(
        r.ok("git log -p --glob=refs/vexillum-local/salvage"),
        "+unwanted"
    );
    assert_all_ended(&r);
}

/// The check, and the task that is queued, are started by the old runner through the new binary.
#[test]
fn an_old_runner_checks_and_lands_its_task_and_starts_the_next() {
    let r = released();
    r.configure(f!("soldiers.max_parallel = 1\n{SETTINGS}"));
    let runner = working(&r, "ahead", "--land", "");
    dispatch(&r, "queued", "", "save queued");
    assert_eq!(r.show("queued")["status"], "pending");
    upgrade(&r);
    assert!(r.is_alive(&runner));

    r.ok("touch $T/go; git vx wait ahead --timeout 120s");
    assert_landed(&r, "ahead");
    assert_has!(
        r.ok("git notes --ref=vexillum-receipts show main"),
        "check: tests exit 0"
    );
    land(&r, "queued");
    assert_all_ended(&r);
}

#[test]
fn an_old_runner_is_stopped_and_its_task_resumed() {
    let r = released();
    let runner = working(&r, "stopped", "", "");
    upgrade(&r);
    assert!(r.is_alive(&runner));

    r.ok("git vx stop stopped");
    assert_eq!(r.state("stopped"), "failed: stopped");
    eventually("the runner's end", || !r.is_alive(&runner));
    r.ok("git vx resume stopped");
    land(&r, "stopped");
    assert_all_ended(&r);
}

#[test]
fn a_soldier_that_outlived_its_old_runner_and_keeper_is_ended_before_the_next_turn() {
    let r = released();
    let soldier = "test -e orphan && exit
                   save orphan; echo $PPID >$T/keeper; echo $$ >$T/soldier; touch $T/began
                   await never";
    dispatch(&r, "orphan", "", soldier);
    r.ok("await began");
    // Both are halted first, so that neither can end the soldier when the other dies.
    let both = format!("{} $(cat $T/keeper)", r.runner_of(&id_of(&r, "orphan")));
    r.ok(f!("kill -STOP {both}; kill -9 {both}"));
    assert_has!(r.settle("orphan"), "interrupted");
    upgrade(&r);

    let pid = r.ok("cat $T/soldier");
    assert!(r.is_alive(&pid));
    r.ok("git vx resume orphan");
    r.settle("orphan");
    assert!(!r.is_alive(&pid));
    land(&r, "orphan");
    assert_all_ended(&r);
}

#[test]
fn an_old_runner_takes_an_urgent_prompt() {
    let r = released();
    working(&r, "prompted", "", "");
    upgrade(&r);

    r.ok("git vx prompt prompted --now 'That will do'");
    land(&r, "prompted");
    assert_eq!(r.show("prompted")["turn"], 2);
    assert_all_ended(&r);
}

#[test]
fn an_old_runner_hears_a_question_that_is_asked_with_the_new_binary() {
    let r = released();
    working(&r, "asking", "", "git vx ask Which? --option Red");
    upgrade(&r);

    r.ok("touch $T/go");
    r.settle("asking");
    assert_eq!(r.show("asking")["status"], "blocked");
    assert_has!(r.ok("git vx show asking"), "Which?", "Red");
    r.ok("git vx decide asking 1");
    land(&r, "asking");
    assert_all_ended(&r);
}

#[test]
fn an_old_runner_pauses_for_the_new_binary_and_is_woken_by_it() {
    let r = released();
    let pauses = "git vx pause lunch --until 1h";
    let paused_runner = working(&r, "paused", "", pauses);
    r.ok("touch $T/go");
    await_pause(&r, "paused");
    r.ok("rm $T/go");
    let pausing_runner = working(&r, "pausing", "", pauses);
    upgrade(&r);

    r.ok("touch $T/go");
    await_pause(&r, "pausing");
    assert!(r.is_alive(&paused_runner) && r.is_alive(&pausing_runner));
    for name in ["paused", "pausing"] {
        assert_eq!(r.show(name)["pause"]["reason"], "lunch");
        r.ok(f!("git vx resume {name}"));
        land(&r, name);
    }
    assert_all_ended(&r);
}

/// Dispatches a task for a person, and then installs this build without running it, since any verb
/// might renew the hooks. Returns the task's id and its camp.
fn manual_task_with_old_hooks(r: &Repo) -> (String, Repo) {
    let (id, camp) = r.manual();
    install(r, &quote(BINARY));
    (id, camp)
}

#[test]
fn old_hooks_take_a_manual_task_to_its_end_with_git_alone() {
    let r = released();
    let (id, camp) = manual_task_with_old_hooks(&r);

    assert_has!(camp.exits(1, f!("save key {SECRET}")), "secrets");
    camp.ok("git rm -qf key; save by-hand by-hand -m 'Delivered: all of it'");
    assert_has!(camp.ok("git log -1 --format=%B"), f!("Vexillum-Task: {id}"));
    camp.exits(1, "git push -q origin HEAD");
    r.ok(f!("git merge -q vexillum/{id}"));

    // Looking would record the landing too, but only the checkout's hook strikes the camp.
    assert_eq!(r.ok("git for-each-ref refs/heads/vexillum"), "");
    assert_eq!(r.show(&id)["summary"], "all of it");
    assert_landed(&r, "by-hand");
    assert_all_ended(&r);
}

/// `--no-verify` skips `pre-commit`, so nothing can renew `post-commit` before it runs.
#[test]
fn an_old_post_commit_hook_that_names_the_binary_as_its_interpreter_still_records() {
    let r = released();
    let (id, camp) = manual_task_with_old_hooks(&r);
    let first_line = camp.ok("head -1 $(git rev-parse --git-path hooks/post-commit)");
    assert_has!(first_line, "/bin/git-vx __post-commit");

    camp.ok("save by-hand by-hand --no-verify -m 'Delivered: all of it'");
    assert_eq!(r.show(&id)["status"], "done");
    land(&r, "by-hand");
    assert_all_ended(&r);
}

#[test]
fn init_takes_out_the_hooks_that_the_release_installed() {
    let r = released();
    done(&r, "landed");
    r.ok("git vx land landed");
    let hooks = "ls .git/hooks | grep -v '[.]sample$' | xargs";
    assert_eq!(r.ok(hooks), "post-commit post-merge");
    upgrade(&r);

    r.ok("git vx init --remove");
    assert_eq!(r.ok(hooks), "");
    assert!(!r.ok("cat .git/config").contains("includeIf"));
}

#[test]
fn the_release_does_not_run_a_task_whose_review_it_would_ignore() {
    let r = released();
    upgrade(&r);
    r.ok("git vx add job --review --land --run 'save job'");
    install(&r, "$TOOLS/release-b554bd9/git-vx");
    assert_has!(r.exits(1, "git vx start job"), "is read-only");
}

#[test]
fn the_release_reads_edited_and_stacked_tasks_and_runs_none() {
    let r = released();
    install(&r, &quote(BINARY));
    r.ok("git vx add edited --run 'touch $T/ran'; git vx add stacked --on edited --run 'touch $T/ran'");
    r.ok("git vx sync");
    let other = r.another_clone("other");
    other.ok("git vx sync; git vx edit edited --title Theirs");
    r.ok("git vx edit edited --prompt Mine; git vx sync");
    other.ok("git vx sync");
    dispatch(&r, "undone", "--wait", "save undone");
    r.ok("git vx land undone; git vx revert undone; git vx sync");

    install(&r, "$TOOLS/release-b554bd9/git-vx");
    assert_eq!(r.json("status --all")["tasks"].as_array().unwrap().len(), 4);
    for name in ["edited", "stacked"] {
        assert_has!(r.exits(1, f!("git vx start {name}")), "read-only");
    }
    r.ok("git vx start --all || true; git vx resume; git vx sync; test ! -e $T/ran");
}
