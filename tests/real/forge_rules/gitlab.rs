use serde_json::{Value, json};

use super::{SHIP, Scripted, told};
use crate::repo;

const PULL: &str = "GET /merge_requests/1";
const MERGE: &str = "PUT /merge_requests/1/merge";

/// A green merge request that can be merged.
pub fn shipped() -> Scripted {
    let r = repo().env("GLAB_SEND_TELEMETRY", "false");
    let forge = Scripted::start(r, "gitlab", |r, port| {
        let host = format!("127.0.0.1:{port}");
        let login = format!("{{token: dummy, api_protocol: http, api_host: '{host}'}}");
        r.write(
            "../home/.config/glab-cli/config.yml",
            format!("hosts:\n  {host}: {login}\n"),
        );
        r.ok("chmod 600 $HOME/.config/glab-cli/config.yml");
        format!("http://{host}")
    });
    let open = json!({
        "iid": 1, "web_url": "http://127.0.0.1/o/r/-/merge_requests/1", "title": "t", "description": null,
        "state": "opened", "draft": false, "sha": "HEAD", "merge_commit_sha": null, "squash_commit_sha": null,
        "source_project_id": 1, "target_branch": "main", "detailed_merge_status": "mergeable",
        "has_conflicts": false, "user": {"can_merge": true}, "head_pipeline": pipeline(7, "success"),
    });
    let mut merged = open.clone();
    merged["state"] = json!("merged");
    let routes = json!({
        "GET /user": {"json": {"id": 1}},
        "GET /": {"json": {"id": 1}},
        "GET /merge_requests": {"json": []},
        "POST /merge_requests": {"status": 201, "json": open, "then": {"GET /merge_requests": {"json": [open]}}},
        PULL: {"json": open},
        "PUT /merge_requests/1": {"json": open},
        "GET /merge_requests/1/approvals": {"json": {"approved_by": []}},
        "GET /merge_requests/1/reviewers": {"json": []},
        "GET /merge_requests/1/discussions": {"json": []},
        MERGE: {"json": merged, "then": {PULL: {"json": merged}}},
    });
    forge.r.write("../routes.json", routes.to_string());
    forge.r.ok(SHIP);
    forge
}

fn pipeline(id: u64, status: &str) -> Value {
    json!({"id": id, "project_id": 1, "sha": "HEAD", "ref": "topic", "status": status})
}

fn job(id: u64, name: &str, status: &str) -> Value {
    json!({"id": id, "name": name, "status": status, "allow_failure": false})
}

#[test]
fn the_detailed_status_is_the_reason() {
    let forge = shipped();
    for (status, code, says) in [
        ("not_approved", 1, "needs an approval"),
        ("need_rebase", 1, "up to date"),
        (
            "discussions_not_resolved",
            1,
            "threads that must be resolved",
        ),
        ("conflict", 3, "conflicts"),
        ("ci_must_pass", 1, "required checks"),
        ("locked_paths", 1, "locked_paths"),
    ] {
        forge.change(PULL, "detailed_merge_status", json!(status));
        assert_has!(forge.land_is_refused(code, "--without-ci"), says);
    }
    forge.change(PULL, "target_branch", json!("release"));
    assert_has!(forge.land_is_refused(1, ""), "into release, not main");
}

#[test]
fn a_bare_refusal_is_explained() {
    let forge = shipped();
    forge.refuse(MERGE, 401, "401 Unauthorized");
    let said = forge.r.exits(1, "git vx land t");
    assert!(
        said.contains("who may merge") && !said.contains("login"),
        "{said}"
    );

    // An approval is taken back just before the merge.
    let mut unapproved = forge.routes()[PULL].take();
    unapproved["json"]["detailed_merge_status"] = json!("not_approved");
    let bare = json!({"message": "405 Method Not Allowed"});
    forge.reply(
        MERGE,
        json!({"status": 405, "json": bare, "then": {PULL: unapproved}}),
    );
    assert_has!(forge.r.exits(1, "git vx land t"), "needs an approval");
}

#[test]
fn a_manual_job_can_be_passed_over_only_where_gitlab_allows_it() {
    let forge = shipped();
    forge.change(PULL, "head_pipeline", pipeline(7, "manual"));
    forge.change(PULL, "detailed_merge_status", json!("ci_must_pass"));
    assert_has!(forge.land_is_refused(1, "--without-ci"), "manual job");

    forge.change(PULL, "detailed_merge_status", json!("mergeable"));
    assert_has!(forge.land_is_refused(1, ""), "manual job", "--without-ci");
    forge.land_merges("--without-ci");
}

#[test]
fn a_merge_train_is_joined_once() {
    let forge = shipped();
    let project = json!({"id": 1, "merge_pipelines_enabled": true, "merge_trains_enabled": true});
    forge.answer("GET /", project);
    let car = json!({"id": 267, "status": "idle", "target_branch": "main"});
    let on_train = json!({"GET /merge_trains/merge_requests/1": {"json": car}});
    let join = "POST /merge_trains/merge_requests/1";
    forge.reply(
        join,
        json!({"status": 201, "json": [car], "then": on_train}),
    );
    for _ in 0..2 {
        assert_has!(forge.r.ok("git vx land t 2>&1"), "is in the merge queue");
    }
    let requests = forge.take_requests_to(join);
    assert_eq!(requests.len(), 1);
    assert_eq!(requests[0]["body"]["sha"], forge.r.show("t")["head"]);
}

#[test]
fn a_job_that_failed_must_be_in_the_pipeline_that_passed() {
    let forge = shipped();
    forge
        .r
        .ok(f!("git vx prompt t more; git vx wait t; {SHIP}"));
    let pipelines = json!([pipeline(7, "success"), pipeline(6, "failed")]);
    forge.answer("GET /merge_requests/1/pipelines", pipelines);
    forge.answer("GET /pipelines/6/jobs", json!([job(1, "e2e", "failed")]));
    forge.answer("GET /pipelines/7/jobs", json!([job(2, "lint", "success")]));
    assert_has!(forge.land_is_refused(1, ""), "earlier commit: e2e");

    forge.answer("GET /pipelines/7/jobs", json!([job(3, "e2e", "success")]));
    forge.land_merges("");
}

#[test]
fn the_soldier_gets_the_trace_and_only_the_notes_of_developers() {
    let forge = shipped();
    forge.change(PULL, "head_pipeline", pipeline(7, "failed"));
    forge.answer("GET /pipelines/7/jobs", json!([job(9, "unit", "failed")]));
    let trace = "section_start:1893553445:step_script\r\x1b[0K\x1b[32;1m$ make test\x1b[0;m\n  expected 2\n";
    forge.reply("GET /jobs/9/trace", json!({"text": trace}));
    let note = |id: u64, name: &str, body: &str| json!({"id": id, "author": {"id": id, "username": name}, "body": body, "system": false});
    let notes = [
        note(2, "developer", "Rename it"),
        note(3, "reporter", "Unheard"),
        note(4, "stranger", "Unheard"),
    ];
    forge.answer(
        "GET /merge_requests/1/discussions",
        json!([{"notes": notes}]),
    );
    forge.answer("GET /members/all/2", json!({"access_level": 30}));
    forge.answer("GET /members/all/3", json!({"access_level": 20}));

    let told = told(&forge.r);
    assert_has!(
        told,
        "> $ make test\n>   expected 2",
        "> developer: Rename it"
    );
    assert!(!told.contains("Unheard"), "{told}");
}

#[test]
fn a_description_runs_no_command_and_keeps_its_code() {
    let forge = shipped();
    let code = "```sh\n/usr/bin/env ls\n/init\n```";
    forge
        .r
        .write("../body", format!("/merge\nText\n\n{code}\n"));
    forge.r.ok(f!("{SHIP} --body-file ../body"));
    let edits = forge.take_requests_to("PUT /merge_requests/1");
    let description = edits[0]["body"]["description"].as_str().unwrap();
    assert_has!(description, "\\/merge\n", code);
}
