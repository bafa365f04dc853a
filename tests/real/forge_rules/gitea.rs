use serde_json::{Value, json};

use super::{SHIP, dispatch, told};
use crate::{
    gitea::Gitea,
    repo,
    support::{Repo, eventually, quote},
};

/// A real Gitea. `o` owns the repository, `mate` and `dev` may write to it, and `stranger` may not.
pub struct Site {
    pub r: Repo,
    gitea: Gitea,
}

impl Site {
    /// With tea logged in as `user`.
    pub fn start(user: &str) -> Self {
        let r = repo();
        let gitea = Gitea::start(&r);
        let site = Self { r, gitea };
        for name in ["mate", "dev", "stranger"] {
            let account = json!({
                "username": name, "email": format!("{name}@example.invalid"),
                "password": "a-password", "must_change_password": false,
            });
            site.curl("POST", "v1/admin/users", &account, "");
        }
        for name in ["mate", "dev"] {
            site.call(
                "PUT",
                f!("collaborators/{name}"),
                json!({"permission": "write"}),
            );
        }
        let port = site.gitea.port;
        site.r.ok(f!("token=$(gitea admin user generate-access-token -u {user} -t tea --scopes all --raw | tail -1)
            tea login add --name test --url http://127.0.0.1:{port} --token $token"));
        site
    }

    fn curl(&self, method: &str, path: &str, body: &Value, flags: &str) -> Value {
        let Gitea { port, token, .. } = &self.gitea;
        let body = quote(&body.to_string());
        let answer = self.r.ok(f!(
            "curl -sS --fail-with-body -X {method} -H 'Authorization: token {token}' {flags} \
            --json {body} 'http://127.0.0.1:{port}/api/{path}'"
        ));
        // Some answers have no body.
        serde_json::from_str(&answer).unwrap_or_default()
    }

    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        self.curl(method, f!("v1/repos/o/r/{path}"), &body, "")
    }

    fn ship(&self) {
        dispatch(&self.r);
        self.r.ok(SHIP);
    }

    /// About a second after a push to the base, Gitea checks the pull request again, and meanwhile
    /// names no rule. A slow test may miss that, and then finds it over.
    fn await_recheck(&self) {
        let is_mergeable = || self.call("GET", "pulls/1", json!({}))["mergeable"] == true;
        let pushed = std::time::Instant::now();
        eventually("the check's start", || {
            !is_mergeable() || pushed.elapsed().as_secs() > 10
        });
        eventually("the check's end", is_mergeable);
    }

    fn report(&self, check: &str, state: &str) {
        let task = self.r.show("t");
        let head = task["head"].as_str().unwrap();
        self.call(
            "POST",
            f!("statuses/{head}"),
            json!({"state": state, "context": check}),
        );
    }

    fn review(&self, user: &str, event: &str) {
        let review = json!({"event": event, "body": format!("Review by {user}")});
        self.call("POST", f!("pulls/1/reviews?sudo={user}"), review);
    }

    fn comment(&self, user: &str) {
        let comment = json!({"body": format!("Comment by {user}")});
        self.call("POST", f!("issues/1/comments?sudo={user}"), comment);
    }
}

#[test]
fn a_writers_request_for_changes_holds_with_no_protection() {
    // Gitea tells `dev`, who is no admin, nobody else's permission.
    for user in ["o", "dev"] {
        let site = Site::start(user);
        site.ship();
        site.report("ci", "success");
        site.review("mate", "REQUEST_CHANGES");
        assert_has!(site.r.exits(1, "git vx land t"), "request for changes");

        site.review("mate", "APPROVED");
        site.review("stranger", "REQUEST_CHANGES");
        if user == "dev" {
            assert_has!(
                site.r.exits(1, "git vx land t"),
                "cannot tell whether stranger"
            );
            site.review("stranger", "APPROVED");
        }
        assert_has!(site.r.ok("git vx land t 2>&1"), "is merged");
    }
}

#[test]
fn a_stranger_never_reaches_the_soldier() {
    let site = Site::start("o");
    site.ship();
    for user in ["stranger", "mate", "o"] {
        site.comment(user);
    }
    site.review("stranger", "APPROVED");
    site.review("stranger", "COMMENT");
    let told = told(&site.r);
    assert_has!(told, "Comment by mate", "Comment by o");
    assert!(!told.contains("stranger"), "{told}");
    assert_eq!(site.r.show("t")["pr"]["review"], "none");
}

#[test]
fn each_rule_of_a_protected_branch_is_named() {
    let site = Site::start("o");
    let r = &site.r;
    site.ship();
    r.another_clone("mate").ok("save theirs; git push -q");
    site.await_recheck();
    let protection = json!({
        "rule_name": "main", "required_approvals": 1, "block_on_outdated_branch": true,
        "enable_status_check": true, "status_check_contexts": ["e2e/*"],
    });
    site.call("POST", "branch_protections", protection);
    site.report("lint", "failure");
    r.exits(3, "git vx land t");
    site.report("lint", "success");
    assert_has!(r.exits(1, "git vx land t"), "up to date");

    site.report("slow", "failure");
    assert_has!(
        told(r),
        "slow",
        "up to date",
        "has been merged into your branch"
    );
    r.ok(SHIP);
    site.report("lint", "success");
    assert_has!(r.exits(1, "git vx land t"), "required checks: e2e/*");
    site.report("e2e/web", "success");
    assert_has!(r.exits(1, "git vx land t"), "needs an approval");
    site.review("mate", "APPROVED");
    assert_has!(r.exits(1, "git vx land t"), "earlier commit: slow");
    site.report("slow", "success");

    let styles = json!({"has_pull_requests": true, "allow_merge_commits": false, "allow_squash_merge": true});
    site.curl("PATCH", "v1/repos/o/r", &styles, "");
    assert_has!(r.exits(1, "git vx land t"), "--strategy squash");
    assert_has!(r.ok("git vx land t --strategy squash 2>&1"), "is merged");
}

#[test]
fn a_conflict_is_told_from_a_forge_that_is_still_checking() {
    let site = Site::start("o");
    site.ship();
    site.report("ci", "success");
    site.r
        .another_clone("mate")
        .ok("save turn-1 theirs; git push -q");
    eventually("the conflict", || {
        site.call("GET", "pulls/1", json!({}))["mergeable"] == false
    });
    assert_has!(site.r.exits(3, "git vx land t"), "conflicts with its base");
    let told = site
        .r
        .ok("git vx resume t; git vx wait t || true; cat $T/told");
    assert_has!(told, "conflicts with its base", "Resolve the conflicts");
}

#[test]
fn the_soldier_gets_the_log_of_a_job_of_gitea_actions() {
    let site = Site::start("o");
    let workflow =
        "on: pull_request\njobs:\n  unit:\n    runs-on: any\n    steps:\n      - run: make test\n";
    site.r.write(".gitea/workflows/ci.yml", workflow);
    site.r.ok("git add -A; git commit -qm CI; git push -q");
    site.ship();

    // The test plays the runner.
    let service = |call: &str| format!("actions/runner.v1.RunnerService/{call}");
    let token = site.call("POST", "actions/runners/registration-token", json!({}))["token"].take();
    let registration = json!({"name": "test", "token": token, "labels": ["any"]});
    let runner = site.curl("POST", &service("Register"), &registration, "")["runner"].take();
    let login = format!(
        "-H x-runner-uuid:{} -H x-runner-token:{}",
        runner["uuid"], runner["token"]
    );
    let as_runner = |call: &str, body: Value| site.curl("POST", &service(call), &body, &login);
    let mut id = Value::Null;
    eventually("the job", || {
        id = as_runner("FetchTask", json!({}))["task"]["id"].clone();
        !id.is_null()
    });
    let row =
        json!({"time": "2030-01-02T03:04:05Z", "content": "\x1b[31mexpected 2\x1b[0m, got 3"});
    as_runner(
        "UpdateLog",
        json!({"taskId": id, "index": 0, "rows": [row], "noMore": true}),
    );
    as_runner(
        "UpdateTask",
        json!({"state": {"id": id, "result": "RESULT_FAILURE"}}),
    );

    assert_has!(told(&site.r), "unit", "> expected 2, got 3");
}

impl Site {
    /// Its reviewer passes everything, and its base needs the check `ci` and an approval.
    fn for_a_night() -> Self {
        let mut site = Self::start("o");
        site.r = site.r.env("VEXILLUM_TEST_DELAY", "300ms");
        let passes = r#"echo '{"findings": [], "reviewed_paths": ["work", "more"]}'"#;
        let profiles = json!({"profiles": {"critic": {"run": passes}}});
        site.r.write(".vexillum/models.json", profiles.to_string());
        site.r.configure("ship.reviewer = 'critic'");
        site.r.ok("git push -q");
        let protection = json!({
            "rule_name": "main", "required_approvals": 1,
            "enable_status_check": true, "status_check_contexts": ["ci"],
        });
        site.call("POST", "branch_protections", protection);
        site
    }

    /// Only the forge is asked, since no verb is to be run meanwhile.
    fn await_head(&self, number: u32, subject: &str) -> String {
        let newest = format!("git ls-remote origin refs/pull/{number}/head | cut -f1");
        let mut head = String::new();
        eventually(subject, || {
            head = self.r.ok(&newest);
            !head.is_empty() && self.r.ok(f!("git log -1 --format=%s {head}")) == subject
        });
        head
    }

    fn set_ci(&self, head: &str, state: &str) {
        let status = json!({"state": state, "context": "ci", "description": "3 tests ran"});
        self.call("POST", f!("statuses/{head}"), status);
    }
}

#[test]
fn one_dispatch_goes_through_red_checks_and_a_review_to_the_merge() {
    let site = Site::for_a_night();
    let r = &site.r;
    let soldier = "cat >$T/told-$VEXILLUM_TURN; echo $VEXILLUM_TURN >work; git add work
        git commit -qm \"Turn $VEXILLUM_TURN\"; echo \"delivered: answer $VEXILLUM_TURN\"";
    let id = r.dispatch("--ship --land", soldier);

    let first = site.await_head(1, "Turn 1");
    site.comment("stranger");
    site.set_ci(&first, "failure");
    site.set_ci(&site.await_head(1, "Turn 2"), "success");
    site.review("stranger", "REQUEST_CHANGES");
    site.review("mate", "REQUEST_CHANGES");
    site.set_ci(&site.await_head(1, "Turn 3"), "success");
    assert_eq!(site.call("GET", "pulls/1", json!({}))["merged"], false);
    site.review("mate", "APPROVED");
    eventually("the merge", || {
        site.call("GET", "pulls/1", json!({}))["merged"] == true
    });

    r.ok(f!("git vx wait {id}; git pull -q"));
    let task = r.show(&id);
    assert_eq!(
        (&task["phase"], &task["turn"]),
        (&"landed".into(), &3.into())
    );
    assert_has!(r.ok("cat $T/told-2"), "3 tests ran");
    assert_has!(r.ok("cat $T/told-3"), "Review by mate");
    assert!(!r.ok("cat $T/told-*").contains("stranger"));
    assert_has!(
        site.call("GET", "issues/1/comments", json!({})),
        "answer 2",
        "answer 3"
    );
}

#[test]
fn slow_a_conflict_goes_to_the_soldier_and_a_dependant_starts_from_the_merge() {
    let site = Site::for_a_night();
    let r = &site.r;
    site.call("DELETE", "branch_protections/main", json!({}));
    let parent = r.dispatch(
        "--ship --land",
        "echo $VEXILLUM_TURN >work; git add work; git commit -qm \"Turn $VEXILLUM_TURN\"",
    );
    let child = r.dispatch(f!("--ship --after {parent}"), "grep -q 2 work && save more");

    site.await_head(1, "Turn 1");
    r.another_clone("mate").ok("save work theirs; git push -q");
    site.set_ci(&site.await_head(1, "Turn 2"), "success");
    site.set_ci(&site.await_head(2, "Save more"), "success");
    r.ok(f!("git vx wait {parent} {child}"));
    assert_eq!(r.show(&child)["commits"].as_array().unwrap().len(), 1);
    assert_eq!(site.call("GET", "pulls/2", json!({}))["state"], "open");
}

/// A parent that is changed after its children began, and then squashed.
#[test]
fn slow_a_stack_of_three_is_retargeted_and_merged_one_squash_after_another() {
    let site = Site::start("o");
    let r = &site.r;
    r.ended(
        "--title one",
        "printf \"v$VEXILLUM_TURN\\n\\n\\n\\n\" >notes; git add notes; git commit -qm One",
    );
    r.ended(
        "--title two --on one",
        "echo two >>notes; git commit -qam Two",
    );
    r.ended(
        "--title three --on two",
        "echo three >>notes; git commit -qam Three",
    );
    let ship = |name: &str| format!("git vx ship {name} --no-review --reason none");
    assert_has!(r.exits(1, &ship("two")), "has not been shipped");
    for name in ["one", "two", "three"] {
        r.ok(&ship(name));
    }
    let target =
        |number: u32| site.call("GET", f!("pulls/{number}"), json!({}))["base"]["ref"].take();
    assert_eq!(
        (target(2), target(3)),
        (
            r.show("one")["branch"].take(),
            r.show("two")["branch"].take()
        )
    );
    r.ok(f!(
        "git vx prompt one Again; git vx wait one; {}",
        ship("one")
    ));

    let land = |name: &str| {
        r.run(f!("git vx land {name} --without-ci --strategy squash"))
            .stderr
    };
    eventually("the first merge", || land("one").contains("is merged"));
    r.ok("git vx status --fetch");
    assert_eq!(target(2), "main");
    eventually("the other merges", || {
        land("three").contains("#3 is merged")
    });
    r.ok("git pull -q");
    assert_eq!(r.ok("grep . notes"), "v2\ntwo\nthree");
    assert_eq!(r.ok("git log --format=%s -- notes | wc -l"), "3");
    for name in ["one", "two", "three"] {
        assert_eq!(r.show(name)["phase"], "landed");
    }
}

#[test]
fn a_stack_is_shipped_and_squashed_with_nobody_attending() {
    let site = Site::for_a_night();
    let r = &site.r;
    site.call("DELETE", "branch_protections/main", json!({}));
    r.configure("ship.reviewer = 'critic'\nland.strategy = 'squash'");
    r.ok("git push -q");
    let parent = r.dispatch("--ship --land", "save work one");
    let child = r.dispatch(f!("--ship --land --on {parent}"), "save work two");
    let pass = |number: u32| {
        let head = r.ok(f!("git ls-remote origin refs/pull/{number}/head | cut -f1"));
        if !head.is_empty() {
            site.set_ci(&head, "success");
        }
    };
    eventually("the child to wait", || {
        pass(2);
        r.ok("git vx").contains("must be merged first")
    });
    pass(1);
    eventually("the child's merge", || {
        pass(2);
        r.show(&child)["pr"]["state"] == "merged"
    });
    assert_eq!(r.ok("git pull -q; cat work"), "two");
}
