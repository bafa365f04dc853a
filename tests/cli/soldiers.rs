//! Scouts, questions, pauses, limits and recovery: no state is a dead end.

use crate::support::{Repo, eventually};

/// A soldier that keeps its text in `$T/told`, and runs the script for the turn that it is in.
fn by_turn(turns: &[&str]) -> String {
    let arms: String = turns
        .iter()
        .zip(1..)
        .map(|(turn, number)| format!("{number}) {turn};;\n"))
        .collect();
    format!("cat >$T/told; case $VEXILLUM_TURN in\n{arms}esac")
}

#[test]
fn the_brief_states_everything_and_quoting_it_back_asks_nothing() {
    let r = Repo::new();
    r.configure("policy.invariants = ['Never  weaken a *limit*.']\n[[check]]\nrun = 'make lint'");
    let id = r.ended(
        "--criteria 'It is green' --scope src --check 'make test'",
        "tee $T/told",
    );
    assert_eq!(r.state(&id), "unconfirmed: no commit of its own");
    let told = r.ok("cat $T/told");
    let camp = r.camp(&id).path;
    assert_has!(
        told,
        id,
        "Do the work",
        "It is green",
        camp.display(),
        r.path.display(),
        f!("vexillum/{id}"),
        "change: src",
        "owns the task"
    );
    assert_has!(
        told,
        "delivered:",
        "risks",
        "secrets",
        "git stash",
        "- make lint\n- make test",
        "needs-decision:",
        "paused:",
        "background job",
        "Never  weaken a *limit*."
    );
}

#[test]
fn a_soldier_has_no_authority_and_verbs_that_change_tasks_refuse() {
    let r = Repo::new()
        .env("GH_TOKEN", "t")
        .env("GITLAB_TOKEN", "t")
        .env("HERMES_KANBAN_TASK", "t_1")
        .env("OPENAI_API_KEY", "kept");
    // It may look at its own project, and may command only in another.
    let soldier = "set -e
        env >$T/env
        git vx status
        if git vx add x --run true 2>$T/said; then exit 1; fi
        (git init -q $T/own; cd $T/own; save a; git vx add x --run true)
        save a";
    let as_in_a_hook = "GIT_DIR=$PWD/.git GIT_INDEX_FILE=$PWD/.git/index";
    let id = r.ok(f!(
        "{as_in_a_hook} git vx dispatch x --wait --run '{soldier}'"
    ));
    assert_eq!(
        r.ok("grep -E '^(GIT_[DIW]|GH_|GITLAB|HERMES|OPENAI|VEXILLUM_T)' $T/env | sort"),
        format!("OPENAI_API_KEY=kept\nVEXILLUM_TASK={id}\nVEXILLUM_TURN=1")
    );
    assert_has!(r.ok("cat $T/said"), "only the commander");
}

#[test]
fn a_scouts_report_outlives_its_camp_and_the_home_folder() {
    let r = Repo::new();
    let id = r.ended(
        "--kind scout",
        "git symbolic-ref -q HEAD || printf '# Found\\r\\nit' >$VEXILLUM_REPORT",
    );
    assert!(
        r.show(&id)["report_path"]
            .as_str()
            .unwrap()
            .ends_with(f!("/mail/do-the-work-{id}/report.md"))
    );
    r.exits(1, f!("git vx land {id}"));
    r.ok(f!("git vx strike {id}"));
    r.ok("rm -r $HOME/.vexillum; git gc -q --prune=now");
    assert_eq!(r.ok("git vx report do-the-work"), "# Found\nit");
}

#[test]
fn a_scout_that_commits_or_writes_no_report_is_not_done() {
    let r = Repo::new();
    let state_after = |soldier| r.state(&r.ended("--kind scout", soldier));
    // The hook refuses the first commit, and `-n` skips the hook.
    let commits = "echo r >$VEXILLUM_REPORT; save a a && exit 1; save a a -n";
    assert_has!(state_after(commits), "unconfirmed: a scout must not commit");
    let writes_too_much = "head -c 9000000 /dev/zero | tr '\\0' x >$VEXILLUM_REPORT";
    assert_has!(state_after(writes_too_much), "over the limit of 8 MiB");
    assert_has!(state_after("mkfifo $VEXILLUM_REPORT"), "not a plain file");

    let silent = r.ended("--kind scout", "echo >$VEXILLUM_REPORT");
    assert_has!(
        r.exits(1, f!("git vx strike {silent}")),
        "no report",
        "--discard"
    );
    r.ok(f!("git vx strike {silent} --discard"));
}

#[test]
fn a_question_blocks_until_it_is_decided_by_number_or_in_words() {
    let r = Repo::new();
    let id = r.ended(
        "",
        &by_turn(&[
            "printf '**Needs-decision:** Keep it?\\n1. Yes\\n2. Drop it\\n'",
            "git vx ask 'And the docs?'",
            "save a",
        ]),
    );
    assert_eq!(
        r.show(&id)["decision"],
        serde_json::json!({"question": "Keep it?", "options": ["Yes", "Drop it"], "answer": null})
    );
    assert_has!(
        r.ok("git log --oneline refs/vexillum/tasks"),
        f!("{id} blocked: Keep it?")
    );
    assert_has!(r.exits(2, f!("git vx decide {id} 3")), "no option 3");
    assert_eq!(r.json(f!("decide {id} 2"))["decision"]["answer"], "Drop it");
    assert_eq!(r.settle(&id), "blocked");
    r.ok(f!("git vx decide {id} 'Leave them'; git vx wait {id}"));
    assert_has!(
        r.ok("cat $T/told"),
        "Do the work",
        "answer: Drop it",
        "## News\n\nYou asked: And the docs?\nThe commander's answer: Leave them"
    );
    r.exits(1, f!("git vx decide {id} again"));
}

#[test]
fn a_pause_is_shown_and_is_woken_on_time_or_by_resume() {
    let r = Repo::new();
    let id = r.dispatch(
        "",
        &by_turn(&[
            "echo 'paused: soon\nuntil: 1s' >$VEXILLUM_PAUSE",
            "git vx pause 'the deploy' --until 150m",
            "save a",
        ]),
    );
    eventually("the second pause", || {
        r.show(&id)["pause"]["reason"] == "the deploy"
    });
    assert_has!(r.ok("git vx"), "Working", "paused for 2h more: the deploy");
    r.ok(f!("git vx resume {id}"));
    assert_eq!(r.settle(&id), "done");
}

#[test]
fn deleting_the_pause_file_is_not_finishing_and_pauses_are_bounded() {
    let r = Repo::new();
    let pause = "git vx pause CI --until 10ms";
    let quiet = r.ended(
        "",
        &by_turn(&[f!("save a; {pause}"), "rm -f $VEXILLUM_PAUSE"]),
    );
    assert_has!(
        r.state(&quiet),
        "unconfirmed: nothing added since its pause"
    );
    r.ok(f!("git vx finish {quiet}"));

    let delivers = by_turn(&[f!("save a; {pause}"), "echo delivered: it is green"]);
    assert_has!(r.state(&r.ended("", &delivers)), "done");

    let no_reason = r.ended("", "echo 'until: 1m' >$VEXILLUM_PAUSE");
    assert_has!(
        r.state(&no_reason),
        "unconfirmed",
        "no `paused: <reason>` line"
    );

    let forever = r.show(&r.ended("", pause));
    assert_eq!(forever["status"], "unconfirmed");
    assert_eq!(forever["turn"], 6);
}

#[test]
fn a_prompt_waits_for_the_next_turn_unless_it_is_for_now() {
    let r = Repo::new();
    let first = "cat >$T/told; [ $VEXILLUM_TURN = 2 ] && exec save $VEXILLUM_TASK";
    let urgent = r.running("", first, "");
    r.ok(f!("git vx prompt {urgent} --now 'change course'"));
    r.ok(f!("git vx wait {urgent}"));
    assert_has!(r.ok("cat $T/told"), "change course");

    let patient = r.running("", first, "touch $T/finished");
    r.ok(f!("git vx prompt {patient} 'and then this'"));
    r.ok(f!("touch $T/go; git vx wait {patient}"));
    assert_has!(r.ok("cat $T/told"), "and then this");
    r.ok("test -e $T/finished");
    assert_has!(
        r.ok(f!("git vx log {patient}")),
        "turn 2",
        "> The commander says: and then this"
    );
}

#[test]
fn each_limit_ends_the_turn_with_its_reason_and_resume_goes_on() {
    let r = Repo::new();
    let then_saves = |first: &str| by_turn(&[first, "save a"]);
    let busy = "while :; do echo busy; sleep 0.1; done";
    assert_eq!(
        r.state(&r.ended("--turn-timeout 1s", busy)),
        "failed: timeout"
    );
    // As settings, the limits can be lifted for the resumed turns, which a slow machine could not
    // finish in time.
    r.configure("soldiers.turn_timeout = '1s'");
    let late = r.ended("", &then_saves(busy));
    r.configure("");
    let crashed = r.ended("", &then_saves("echo 'no such module' >&2; exit 9"));
    let stopped = r.running("", "[ $VEXILLUM_TURN = 2 ] && exec save a", "");
    r.ok(f!("git vx stop {stopped}"));
    r.configure("soldiers.silence = '1s'");
    let silent = r.ended("", &then_saves("sleep 60"));
    r.configure("");
    assert_eq!(
        r.show(&crashed)["detail"],
        "shell exited with 9: no such module"
    );
    for (id, reason) in [
        (late, "timeout"),
        (crashed, "harness"),
        (stopped, "stopped"),
        (silent, "silence"),
    ] {
        assert_eq!(r.state(&id), format!("failed: {reason}"));
        r.ok(f!("git vx resume {id}; git vx wait {id}"));
    }
}

#[test]
fn redispatch_salvages_and_starts_over_or_hands_the_work_on() {
    let r = Repo::new();
    let id = r.ended("", "save first; exit 1");
    let goes_on = "cat >$T/told; test -e first && save second";
    r.ok(f!("git vx redispatch {id} --keep --run '{goes_on}'"));
    r.ok(f!("git vx wait {id}"));
    assert_has!(r.ok("cat $T/told"), "Save first", "Another soldier began");

    let starts_over = "test ! -e first && save third";
    let said = r.exits(0, f!("git vx redispatch {id} --run '{starts_over}'"));
    assert_has!(said, "bring it back");
    r.ok(f!("git vx wait {id}"));
    assert_eq!(r.ok(f!("git vx land {id} >&2; ls")), "README.md\nthird");
}

#[test]
fn attach_runs_a_command_in_the_camp_and_judges_it_afterwards() {
    let r = Repo::new();
    let id = r.ended("", "echo 'needs-decision: Which?'");
    assert_eq!(
        r.ok(f!("git vx attach {id} -- git branch --show-current")),
        format!("vexillum/{id}")
    );
    assert_eq!(r.state(&id), "blocked");
    r.ok(f!("git vx attach {id} -- save a"));
    assert_eq!(r.state(&id), "done");
}

#[test]
fn huge_or_invalid_output_leaves_the_verdict_right_and_log_follows_to_the_end() {
    let r = Repo::new();
    let id = r.running(
        "",
        "head -c 3000000 /dev/zero | tr '\\0' x; printf '\\377\\376\\033[2J\\n'",
        "save a; echo delivered: fine",
    );
    assert_eq!(
        r.ok(f!(
            "(sleep 0.3; touch $T/go) & git vx log {id} -f | tail -1"
        )),
        "delivered: fine"
    );
    assert_eq!(r.show(&id)["summary"], "fine");
    assert_eq!(r.exits(0, f!("git vx log {id} | head -c 1")), "");
    assert!(r.ok(f!("git vx log {id} --raw")).contains('\x1b'));
    assert!(!r.ok(f!("git vx log {id}")).contains('\x1b'));
}

#[test]
fn closing_a_herdr_pane_interrupts_the_task() {
    let r = Repo::new();
    r.fake("herdr");
    let id = r.running("--pane herdr", "echo live words", "save a");
    eventually("the transcript in the pane", || {
        r.run("cat $T/pane.screen").stdout.contains("live words")
    });
    r.ok("kill $(cat $T/pane.pid)");
    assert_has!(r.settle(&id), "interrupted");
    r.ok(f!("touch $T/go; git vx resume {id}; git vx wait {id}"));
}

#[test]
fn notify_runs_once_for_each_piece_of_news_with_the_task_on_stdin() {
    let r = Repo::new();
    r.configure("notify.run = 'cat >>$T/news'");
    let id = r.ended("", &by_turn(&["echo 'needs-decision: Which?'", "save a"]));
    let statuses = || {
        let mut statuses = Vec::new();
        for line in r.run("cat $T/news").stdout.lines() {
            let task: serde_json::Value = serde_json::from_str(line).unwrap();
            statuses.push(task["status"].clone());
        }
        statuses
    };
    eventually("the question", || statuses() == ["blocked"]);
    r.ok(f!(
        "git vx resume; git vx decide {id} this; git vx wait {id}; git vx verify {id}"
    ));
    eventually("the result", || statuses() == ["blocked", "done"]);
}
