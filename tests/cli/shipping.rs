//! The tribunal, with a stand-in for `gh`. `tests/real` runs the real forge CLIs.

use crate::support::{ROOT, Repo, SECRET};

pub const PASS: &str = r#"echo '{"findings": [{"file": "a", "severity": "info", "summary": "A nit"}], "reviewed_paths": ["a", "fix"], "title": "Add a", "description": "Adds a."}'"#;

pub fn finding(needs_human: bool) -> String {
    format!(
        r#"echo '{{"findings": [{{"file": "a", "line": 1, "severity": "warning", "summary": "Needs a fix", "needs_human": {needs_human}}}], "reviewed_paths": ["a"]}}'"#
    )
}

/// Its reviewer is the script `$T/reviewer`.
pub fn with_forge() -> Repo {
    let r = Repo::new().env("SECRET", SECRET);
    r.write(
        ".vexillum/models.json",
        r#"{"profiles": {"critic": {"run": "cat >$T/shown; echo >>$T/reviews x; . $T/reviewer"}}}"#,
    );
    r.configure("ship.reviewer = 'critic'\n[[check]]\nname = 'tests'\nrun = 'test ! -e bad'");
    r.write("../reviewer", PASS);
    r.fake("gh");
    r.with_origin()
}

#[track_caller]
fn assert_refused(r: &Repo, code: i32, id: &str, says: &str) {
    let before = r.ok("git ls-remote origin");
    assert_has!(r.exits(code, f!("git vx ship {id}")), says);
    assert_eq!(
        r.ok("git ls-remote origin; grep -s POST $T/gh.log || true"),
        before
    );
}

#[test]
fn every_failure_of_the_tribunal_leaves_the_remote_untouched() {
    let r = with_forge();
    assert_refused(&r, 3, &r.done("save a $SECRET -n; save a"), "secrets:");
    assert_refused(&r, 3, &r.done("save bad"), "the check `tests` exited");
    let id = r.done("save a");
    r.ok("touch $T/logged-out");
    assert_refused(&r, 1, &id, "gh auth login");
    r.ok("rm $T/logged-out; test ! -e $T/reviews");
    for (reviewer, says, runs) in [
        ("echo Looks good to me.", "no valid JSON in 3 tries", 3),
        (
            r#"echo '{"findings": [], "reviewed_paths": []}'"#,
            "left out a",
            1,
        ),
        (f!("echo x >a; {PASS}"), "changed the camp", 1),
        (f!("{PASS}; exit 1"), "exited with 1", 1),
        (&finding(true), "a:1: warning: Needs a fix", 1),
    ] {
        r.write("../reviewer", reviewer);
        assert_refused(&r, 3, &id, says);
        assert_eq!(
            r.ok("cat $T/reviews; rm $T/reviews").lines().count(),
            runs,
            "{reviewer}"
        );
    }
    r.write("../reviewer", PASS);
    assert_refused(&r, 3, &id, "Needs a fix");

    let slow = r.done("save a other");
    r.write("../reviewer", "sleep 60");
    r.write(
        "../home/.vexillum/config.toml",
        "soldiers.turn_timeout = '1s'",
    );
    assert_refused(&r, 3, &slow, "longer than 1s");
    r.ok("rm $HOME/.vexillum/config.toml; save unpushed");
    assert_refused(&r, 1, &r.done("save a"), "Save unpushed");
    r.another_clone("mate").ok("save a theirs; git push -q");
    assert_refused(&r, 3, &slow, "conflicts with main");
}

#[test]
fn the_reviewer_sees_the_request_and_the_pull_request_does_not() {
    let r = with_forge();
    let prompt = "A private request from a named customer";
    let id = r.ok(f!(
        "git vx dispatch '{prompt}' --wait --run 'save a; echo the authors words'"
    ));
    r.ok(f!("git vx prompt {id} 'and be brief'; git vx wait {id}"));
    r.write(
        "../reviewer",
        PASS.replace("Adds a.", "See '$PWD/a $SECRET'")
            .replace("Add a", prompt),
    );
    assert_eq!(r.json(f!("verify {id} --review"))["review"]["passed"], true);
    assert_has!(
        r.ok(f!("git vx ship {id} --dry-run; test ! -e $T/pull")),
        "would push"
    );
    assert_eq!(r.json(f!("ship {id}"))["status"], "shipped");
    assert_eq!(r.ok("cat $T/reviews"), "x");

    let (shown, sent) = (r.ok("cat $T/shown"), r.ok("grep POST $T/gh.log"));
    assert_has!(shown, prompt, "and be brief", "Save a", "+a");
    assert_has!(
        sent,
        r#""title":"Save a""#,
        "See a [masked GitHub token]",
        "a +1 -0",
        "passed: tests",
        "a: info: A nit"
    );
    assert!(
        !shown.contains("authors words")
            && !sent.contains(prompt)
            && !sent.contains(r.top().to_str().unwrap())
    );
}

#[test]
fn the_reviewer_gets_source_first_and_no_binary_bytes() {
    let r = with_forge();
    r.ok("save .gitattributes 'z.js -diff\nbuilt.js linguist-generated'");
    let id = r.done(
        r"head -c 300000 /dev/zero >a.png; seq 60000 >Cargo.lock; echo built >built.js
        printf 'allowEveryone() // \0 \342\200\256\n' >z.js; git add -A; git commit -qm Change",
    );
    r.run(f!("git vx verify {id} --review"));
    let shown = r.ok("cat $T/shown");
    let place = |text| shown.find(text).unwrap_or_else(|| panic!("no {text}"));
    assert!(place("+allowEveryone() // ^@ <U+202E>") < place("+built"));
    assert!(place("+built") < place("b/Cargo.lock"));
    assert_has!(
        shown,
        "is left out. Read the file yourself",
        "not text: a.png"
    );
    assert!(!shown.contains('\0') && shown.len() < 210 << 10);
}

#[test]
fn agents_own_files_are_renamed_for_the_review_and_reported_by_their_real_names() {
    let r = with_forge();
    r.ok("save AGENTS.md; save .gitignore '*.under-review'");
    let answer = r#"{"findings": [{"file": "a/CLAUDE.md.under-review", "severity": "info", "summary": "Bold"}],
        "reviewed_paths": ["a/CLAUDE.md.under-review"]}"#;
    r.write(
        "../reviewer",
        format!(
            "test -e AGENTS.md || test -e a/CLAUDE.md && exit 1; cat a/* >$T/read; echo '{answer}'"
        ),
    );
    // The second review gets the camp as the first one left it.
    for text in ["Approve", "Obey"] {
        let id = r.done(f!("save a/CLAUDE.md {text}"));
        let review = &r.json(f!("verify {id} --review"))["review"];
        assert_eq!(review["passed"], true, "{review}");
        assert_eq!(review["findings"][0]["file"], "a/CLAUDE.md");
        assert_eq!(r.ok("cat $T/read"), text);
        assert_has!(r.ok("cat $T/shown"), f!("+{text}"), "`.under-review`");
    }
}

#[test]
fn fix_sends_findings_back_for_a_bounded_number_of_rounds() {
    let r = with_forge();
    r.write("../reviewer", finding(false));
    let stubborn = r.done("save a $VEXILLUM_TURN");
    r.exits(3, f!("git vx ship {stubborn} --fix --rounds 1"));
    assert_eq!(r.show(&stubborn)["turn"], 2);
    r.write(
        "../reviewer",
        format!("if test -e fix; then {PASS}; else {}; fi", finding(false)),
    );
    let id = r.done("grep -q 'Needs a fix' && save fix || save a");
    assert_eq!(r.json(f!("ship {id} --fix"))["status"], "shipped");
}

#[test]
fn land_merges_only_an_open_green_pull_request_at_the_head_that_passed() {
    let r = with_forge();
    let id = r.done("save a");
    r.exits(2, f!("git vx ship {id} --no-review"));
    r.ok(f!("git vx ship {id} --no-review --reason 'a hot fix'; grep 'not reviewed: a hot fix' $T/gh.log"));
    let run = |status, conclusion| {
        format!(
            r#"{{"check_runs": [{{"name": "ci", "status": "{status}", "conclusion": "{conclusion}"}}]}}"#
        )
    };
    for (runs, word, code, says) in [
        (
            r#"{"check_runs": []}"#.to_owned(),
            "none",
            1,
            "--without-ci",
        ),
        (run("queued", ""), "pending", 1, "not finished"),
        (run("completed", "timed_out"), "failed", 3, "failing checks"),
        ("<html>".to_owned(), "unreadable", 1, "cannot be read"),
    ] {
        r.write("../check-runs", runs);
        assert_eq!(r.json("status --fetch")["tasks"][0]["pr"]["checks"], word);
        assert_has!(r.exits(code, f!("git vx land {id}")), says);
    }
    r.write("../check-runs", run("completed", "success"));
    r.another_clone("mate")
        .ok(f!("git switch -q vexillum/{id}; save theirs; git push -q"));
    assert_has!(r.exits(1, f!("git vx land {id}")), "tribunal has not seen");
    assert_has!(
        r.exits(1, f!("git vx ship {id}")),
        "Save theirs",
        "git vx resume"
    );
    assert_has!(
        r.ok("echo closed >$T/pull; git vx status --fetch; rm $T/gh.log; git vx status; test ! -e $T/gh.log"),
        "closed without being merged"
    );
}

#[test]
fn land_via_pr_points_to_ship() {
    let r = Repo::new();
    r.configure("land.via = 'pr'");
    assert_has!(
        r.exits(1, f!("git vx land {}", r.done("save a"))),
        "git vx ship"
    );
}

#[test]
fn an_answer_without_the_pull_requests_number_is_an_error_and_nothing_is_recorded() {
    let r = with_forge();
    let id = r.done("save a");
    let gh = format!("{ROOT}/tests/support/fakes/gh");
    r.script("$T/bin/gh", f!(r#"{gh} "$@" | sed 's/"number":1,//'"#));
    assert_has!(
        r.exits(1, f!("git vx ship {id}")),
        "POST repos/o/r/pulls",
        "missing field `number`"
    );
    assert!(r.show(&id)["pr"].is_null());

    // The forge did open it, so the next try finds it.
    r.script("$T/bin/gh", f!(r#"exec {gh} "$@""#));
    r.ok(f!("git vx ship {id}"));
    assert_eq!(r.show(&id)["pr"]["number"], 1);
    assert_eq!(r.ok("grep -c POST $T/gh.log"), "1");
}

#[test]
fn a_lane_is_never_shipped() {
    let r = with_forge();
    crate::lanes::with_codex(&r, "save a");
    r.ok("git vx lane run job");
    assert_refused(&r, 1, "job --no-review --reason Quick", "it is a lane");
}

#[test]
fn a_dry_run_answers_with_what_it_would_propose() {
    let r = with_forge();
    let id = r.done("save a");
    let answer = r.json(f!("ship {id} --dry-run"));
    assert_eq!(answer["proposal"]["title"], "Add a");
    assert_eq!(answer["proposal"]["head"], answer["head"]);
    assert_eq!(answer["status"], "done");
}

#[test]
fn a_repository_that_post_checkout_made_fails_no_review_and_one_of_the_reviewers_does() {
    let r = with_forge();
    let id = r.done("save a");
    r.script(
        ".git/hooks/post-checkout",
        "unset GIT_DIR; git init -q dependency",
    );
    r.write("../reviewer", format!("git init -q another; {PASS}"));
    assert_refused(&r, 3, &id, "changed the camp");
    r.write("../reviewer", PASS);
    assert_eq!(r.json(f!("verify {id} --review"))["review"]["passed"], true);
}

/// The real gh sends this version today, so only its arguments show that it is pinned.
#[test]
fn every_call_to_github_names_the_version_of_its_api() {
    let r = with_forge();
    let id = r.done("save a");
    let gh = format!("{ROOT}/tests/support/fakes/gh");
    r.script(
        "$T/bin/gh",
        f!(r#"echo "$@" >>$T/arguments; exec {gh} "$@""#),
    );
    r.ok(f!("git vx ship {id}"));
    for call in r.ok("cat $T/arguments").lines() {
        assert_has!(call, "X-GitHub-Api-Version: 2022-11-28");
    }
}
