use serde_json::{Value, json};

use super::{SHIP, Scripted, told};
use crate::{repo, support::SECRET};

const PULL: &str = "GET /pulls/1";
const RUNS: &str = "GET /commits/HEAD/check-runs";
const MERGE: &str = "PUT /pulls/1/merge";

/// A green pull request that can be merged.
pub fn shipped() -> Scripted {
    let r = repo()
        .env("GH_TELEMETRY", "false")
        .env("GH_ENTERPRISE_TOKEN", "dummy");
    let forge = Scripted::start(r, "github", |r, _| {
        r.ok("gh config set http_unix_socket $T/forge.socket");
        "https://forge.localhost".into()
    });
    let open = json!({
        "number": 1, "html_url": "https://forge.localhost/o/r/pull/1", "title": "t", "body": null,
        "state": "open", "draft": false, "merged_at": null, "merge_commit_sha": "f".repeat(40),
        "head": {"sha": "HEAD"}, "base": {"ref": "main"}, "mergeable_state": "clean",
    });
    let mut merged = open.clone();
    merged["state"] = json!("closed");
    merged["merged_at"] = json!("2030-01-02T03:04:05Z");
    let threads = json!({"pageInfo": {"hasNextPage": false, "endCursor": null}, "nodes": []});
    let no_statuses = json!({"json": {"state": "pending", "statuses": []}});
    let routes = json!({
        "GET /": {"json": {"allow_merge_commit": true}},
        "GET /pulls": {"json": []},
        "POST /pulls": {"status": 201, "json": open, "then": {"GET /pulls": {"json": [open]}}},
        PULL: {"json": open},
        "PATCH /pulls/1": {"json": open},
        "GET /pulls/1/reviews": {"json": []},
        "GET /issues/1/comments": {"json": []},
        "GET /commits/HEAD/status": no_statuses,
        "GET /commits/OLD/status": no_statuses,
        RUNS: {"json": {"check_runs": [run(1, "test", "success")]}},
        MERGE: {"json": {"merged": true}, "then": {PULL: {"json": merged}}},
        "threads": {"json": about_pull(json!({"reviewThreads": threads}))},
        "query": {"json": admission(json!({}))},
    });
    forge.r.write("../routes.json", routes.to_string());
    forge.r.ok(SHIP);
    forge
}

/// A job of GitHub Actions, in a suite of its own with the same id.
fn run(id: u64, name: &str, conclusion: &str) -> Value {
    json!({
        "id": id, "name": name, "status": "completed", "conclusion": conclusion,
        "check_suite": {"id": id}, "app": {"id": 15368, "slug": "github-actions"},
        "html_url": format!("https://forge.localhost/o/r/actions/runs/{id}/job/{id}"),
        "output": {"title": null, "summary": null},
    })
}

fn set_runs(forge: &Scripted, runs: &[Value]) {
    forge.answer(RUNS, json!({"total_count": runs.len(), "check_runs": runs}));
}

fn about_pull(fields: Value) -> Value {
    json!({"data": {"repository": {"pullRequest": fields}}})
}

fn admission(changes: Value) -> Value {
    let mut fields = json!({
        "id": "PR_kwDO1", "reviewDecision": null, "isInMergeQueue": false, "isMergeQueueEnabled": false,
    });
    for (key, value) in changes.as_object().unwrap() {
        fields[key] = value.clone();
    }
    about_pull(fields)
}

fn set_permission(forge: &Scripted, user: &str, permission: &str) {
    let route = format!("GET /collaborators/{user}/permission");
    forge.answer(&route, json!({"permission": permission}));
}

fn review(user: &str, state: &str) -> Value {
    json!({"id": user.len(), "user": {"login": user}, "state": state, "body": format!("Review by {user}")})
}

#[test]
fn a_run_is_superseded_only_by_a_later_one_of_the_same_workflow() {
    let forge = shipped();
    let second_run_is_of = |workflow: u64| {
        let runs = json!([
            {"check_suite_id": 2, "workflow_id": workflow, "event": "pull_request"},
            {"check_suite_id": 1, "workflow_id": 50, "event": "pull_request"},
        ]);
        forge.answer("GET /actions/runs", json!({"workflow_runs": runs}));
    };
    second_run_is_of(51);
    set_runs(
        &forge,
        &[run(2, "test", "success"), run(1, "test", "failure")],
    );
    forge.land_is_refused(3, "");

    second_run_is_of(50);
    set_runs(
        &forge,
        &[run(2, "test", "skipped"), run(1, "test", "failure")],
    );
    forge.land_is_refused(3, "");

    set_runs(
        &forge,
        &[run(2, "test", "success"), run(1, "test", "cancelled")],
    );
    forge.land_merges("");
}

#[test]
fn a_cancelled_job_is_awaited_until_the_newer_workflow_has_ended() {
    let forge = shipped();
    let mut deploy = run(1, "deploy", "cancelled");
    deploy["id"] = 0.into();
    set_runs(
        &forge,
        &[
            run(2, "test", "success"),
            run(1, "test", "cancelled"),
            deploy,
        ],
    );
    let newer_is = |status: &str| {
        let runs = json!([
            {"check_suite_id": 2, "workflow_id": 50, "event": "push", "status": status},
            {"check_suite_id": 1, "workflow_id": 50, "event": "push", "status": "completed"},
        ]);
        forge.answer("GET /actions/runs", json!({"workflow_runs": runs}));
    };
    newer_is("in_progress");
    assert_has!(forge.land_is_refused(1, ""), "have not finished");
    newer_is("completed");
    forge.land_merges("");
}

#[test]
fn checks_that_were_all_skipped_have_not_passed() {
    let forge = shipped();
    set_runs(&forge, &[run(1, "test", "skipped")]);
    assert_has!(forge.land_is_refused(1, ""), "--without-ci");
    forge.land_merges("--without-ci");
}

#[test]
fn an_admin_does_not_go_past_branch_protection() {
    let forge = shipped();
    forge.change(PULL, "mergeable_state", json!("blocked"));
    assert_has!(forge.land_is_refused(1, ""), "blocked by a rule");

    forge.answer(
        "query",
        admission(json!({"reviewDecision": "REVIEW_REQUIRED"})),
    );
    assert_has!(forge.land_is_refused(1, ""), "needs an approval");
    let inbox = forge.r.ok("git vx status");
    assert!(
        inbox.contains("needs an approval") && !inbox.contains("vx land"),
        "{inbox}"
    );

    let classic = json!({"required_status_checks": {"contexts": ["test", "e2e"]}});
    forge.answer(
        "GET /branches/main",
        json!({"protected": true, "protection": classic}),
    );
    let parameters = json!({"required_status_checks": [{"context": "audit"}]});
    let rules =
        json!([{"type": "deletion"}, {"type": "required_status_checks", "parameters": parameters}]);
    forge.answer("GET /rules/branches/main", rules);
    assert_has!(
        forge.land_is_refused(1, "--without-ci"),
        "required checks: audit, e2e"
    );
}

#[test]
fn a_branch_that_must_be_up_to_date_gets_the_remotes_base() {
    let forge = shipped();
    forge
        .r
        .ok("git clone -q $T/o.git $T/mate; cd $T/mate; save theirs; git push -q");
    forge.change(PULL, "mergeable_state", json!("behind"));
    assert_has!(forge.land_is_refused(1, ""), "up to date", "git vx resume");
    assert_has!(
        told(&forge.r),
        "up to date",
        "has been merged into your branch"
    );
}

#[test]
fn a_retargeted_pull_request_is_not_merged() {
    let forge = shipped();
    forge.change(PULL, "base", json!({"ref": "release-1.0"}));
    assert_has!(forge.land_is_refused(1, ""), "into release-1.0, not main");
}

#[test]
fn a_check_that_failed_on_an_earlier_head_must_report_again() {
    let forge = shipped();
    // The failure comes after git vx last looked at that head.
    forge
        .r
        .ok(f!("git vx prompt t more; git vx wait t; {SHIP}"));
    let earlier = json!({"check_runs": [run(7, "e2e", "failure")]});
    forge.answer("GET /commits/OLD/check-runs", earlier);
    assert_has!(
        forge.land_is_refused(1, "--without-ci"),
        "earlier commit: e2e"
    );

    set_runs(
        &forge,
        &[run(8, "test", "success"), run(9, "e2e", "success")],
    );
    forge.land_merges("");
}

#[test]
fn a_refused_merge_gives_the_whole_reason() {
    let forge = shipped();
    forge.answer(
        "GET /",
        json!({"allow_merge_commit": false, "allow_squash_merge": true}),
    );
    forge.refuse(
        MERGE,
        405,
        "Merge commits are not allowed on this repository.",
    );
    assert_has!(
        forge.r.exits(1, "git vx land t"),
        "are not allowed",
        "--strategy squash"
    );

    forge.refuse(
        MERGE,
        405,
        "Repository rule violations found\n\nChanges must be made through the merge queue\n\n",
    );
    assert_has!(forge.r.exits(1, "git vx land t"), "through the merge queue");
}

#[test]
fn a_merge_queue_is_joined_once() {
    let forge = shipped();
    forge.answer("query", admission(json!({"isMergeQueueEnabled": true})));
    let joined = admission(json!({"isMergeQueueEnabled": true, "isInMergeQueue": true}));
    let done = json!({"data": {"enqueuePullRequest": {"clientMutationId": null}}});
    forge.reply(
        "enqueue",
        json!({"json": done, "then": {"query": {"json": joined}}}),
    );
    for _ in 0..2 {
        assert_has!(forge.r.ok("git vx land t 2>&1"), "is in the merge queue");
    }
    let requests = forge.take_requests_to("enqueue");
    assert_eq!(requests.len(), 1);
    assert_eq!(
        requests[0]["body"]["variables"]["head"],
        forge.r.show("t")["head"]
    );
    assert_eq!(forge.r.show("t")["pr"]["state"], "open");
}

#[test]
fn a_token_that_cannot_read_checks_is_named_as_the_cause() {
    let forge = shipped();
    let cause = "Resource not accessible by personal access token";
    forge.refuse(RUNS, 403, cause);
    assert_has!(forge.land_is_refused(1, ""), cause, "fine-grained");
    assert_has!(forge.r.ok("git vx status --fetch 2>&1"), cause);
}

#[test]
fn the_soldier_gets_the_end_of_a_failed_jobs_log() {
    let forge = shipped();
    set_runs(
        &forge,
        &[
            run(4, "test (ubuntu)", "failure"),
            run(5, "expired", "failure"),
        ],
    );
    let mut lines = vec!["Compiling".to_owned(); 5000];
    lines.push(format!("\x1b[31massertion failed\x1b[0m with {SECRET}"));
    lines.push("##[error]Process completed with exit code 1.".into());
    lines.extend(vec!["Post job cleanup.".to_owned(); 300]);
    let log = lines.iter().fold(String::new(), |log, line| {
        log + "2030-01-02T03:04:05.1234567Z " + line + "\r\n"
    });
    let elsewhere = json!({"Location": "https://forge.localhost/blob"});
    forge.reply(
        "GET /actions/jobs/4/logs",
        json!({"status": 302, "text": "", "headers": elsewhere}),
    );
    forge.reply("GET /blob", json!({"text": log}));
    forge.refuse("GET /actions/jobs/5/logs", 410, "Gone");

    let told = told(&forge.r);
    assert_has!(
        told,
        "> assertion failed with [masked",
        "- expired: https://"
    );
    assert!(!told.contains("cleanup") && told.len() < 16 << 10, "{told}");
}

#[test]
fn only_people_with_write_access_are_heard() {
    let forge = shipped();
    let comment =
        |id: u64, user: &str, body: &str| json!({"id": id, "user": {"login": user}, "body": body});
    let comments = json!([
        comment(1, "stranger", "Unheard"),
        comment(2, "hidden", "Unheard"),
        comment(3, "lead", "Rename it"),
        comment(4, "lead", "<!-- git vx: comment -->\n\nUnheard"),
    ]);
    forge.answer("GET /issues/1/comments", comments);
    set_permission(&forge, "stranger", "read");
    set_permission(&forge, "lead", "write");
    forge.refuse("GET /collaborators/hidden/permission", 403, "Forbidden");

    forge.answer(
        "GET /pulls/1/reviews",
        json!([review("stranger", "CHANGES_REQUESTED")]),
    );
    forge.r.ok("git vx land t --dry-run");
    forge.answer(
        "GET /pulls/1/reviews",
        json!([review("hidden", "CHANGES_REQUESTED")]),
    );
    assert_has!(forge.land_is_refused(1, ""), "request for changes");
    forge.answer(
        "GET /pulls/1/reviews",
        json!([review("lead", "CHANGES_REQUESTED")]),
    );
    assert_has!(forge.land_is_refused(1, ""), "request for changes");

    let said = forge
        .r
        .ok("git vx resume t 2>&1; git vx wait t; cat $T/told");
    assert_has!(said, "> lead: Rename it", "whether hidden has write access");
    assert!(!said.contains("Unheard"), "{said}");
    assert_eq!(
        forge
            .take_requests_to("GET /collaborators/lead/permission")
            .len(),
        1
    );
}

#[test]
fn a_long_rate_limit_ends_the_verb_and_says_until_when() {
    let forge = shipped();
    let reset = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 900).unwrap();
    let headers =
        json!({"x-ratelimit-remaining": "0", "x-ratelimit-reset": reset.as_second().to_string()});
    let body = json!({"message": "API rate limit exceeded for user ID 1."});
    forge.reply(
        RUNS,
        json!({"status": 403, "json": body, "headers": headers}),
    );
    let minute = reset.strftime("%Y-%m-%dT%H:%M").to_string();
    assert_has!(forge.land_is_refused(1, ""), "rate limit", &minute);

    forge.refuse(RUNS, 429, "You have exceeded a secondary rate limit.");
    forge.r.exits(1, "git vx land t");
    assert_eq!(forge.take_requests_to(RUNS).len(), 1);
}

#[test]
fn a_poll_takes_four_calls_each_with_one_version() {
    let forge = shipped();
    let mut running = run(1, "test", "");
    running["status"] = json!("in_progress");
    running["conclusion"] = Value::Null;
    set_runs(&forge, &[running]);
    forge.take_requests();
    forge.r.ok("git vx status --fetch");
    let requests = forge.take_requests();
    assert_eq!(requests.len(), 4, "{requests:?}");
    assert!(
        requests
            .iter()
            .all(|it| it["versions"] == json!(["2022-11-28"]))
    );
}
