//! The three forge CLIs pass one suite: `tea` against a real Gitea, and `gh` and `glab` against
//! `forge.py`.

use serde_json::{Value, json};

use crate::{
    gitea::Gitea,
    repo, serve,
    support::{Repo, eventually, quote},
};

const HOSTILE: &str = "--title=$(touch $T/pwned), `x`; @/etc/passwd {owner} :id";

/// What people do on the forge, in Gitea's API, which the mock serves too.
struct Forge<'a> {
    r: &'a Repo,
    port: String,
    token: String,
}

impl Forge<'_> {
    /// None if the forge refuses.
    fn call(&self, method: &str, path: &str, body: Value) -> Option<Value> {
        let url = format!("http://127.0.0.1:{}/api/v1/repos/o/r/{path}", self.port);
        let header = format!("Authorization: token {}", self.token);
        let body = quote(&body.to_string());
        let ran = self.r.run(f!(
            "curl -sf -X {method} -H '{header}' --json {body} '{url}'"
        ));
        if ran.code != 0 {
            return None;
        }
        // Some answers have no body.
        Some(serde_json::from_str(&ran.stdout).unwrap_or_default())
    }

    fn get(&self, path: &str) -> Value {
        self.call("GET", path, json!({})).unwrap()
    }

    fn post(&self, path: &str, body: Value) {
        self.call("POST", path, body).unwrap();
    }

    fn patch(&self, path: &str, body: Value) {
        self.call("PATCH", path, body).unwrap();
    }

    /// Sets the state of the one check on the task's pushed branch.
    fn report(&self, id: &str, state: &str) {
        let head = self.r.ok(f!(
            "git ls-remote origin refs/heads/vexillum/{id} | cut -f1"
        ));
        let status = json!({"state": state, "context": "unit-tests"});
        self.post(f!("statuses/{head}"), status);
    }

    /// Reviews the first pull request as the user `critic`, since nobody may review their own.
    fn review(&self, event: &str, body: &str, comments: &[Value]) {
        let review = json!({"event": event, "body": body, "comments": comments});
        self.post("pulls/1/reviews?sudo=critic", review);
    }

    fn await_checks(&self, id: &str, word: &str) {
        eventually(word, || {
            let inbox = self.r.ok("git vx status --fetch");
            let task = self.r.show(id);
            inbox.contains(f!("checks {word}")) && task["pr"]["head"] == task["head"]
        });
    }

    fn ship(&self, id: &str, flags: &str) -> String {
        self.r
            .ok(f!("git vx ship {id} --no-review --reason test {flags}"))
    }
}

/// The steps share one server, and each counts on the pull requests of those before it.
fn suite(forge: &Forge) {
    let id = forge.r.done("cat >$T/told; save turn-$VEXILLUM_TURN");
    any_text_arrives_as_it_is(forge, &id);
    resume_takes_in_checks_comments_and_commits(forge, &id);
    shipping_again_keeps_what_people_wrote(forge, &id);
    only_a_green_pull_request_is_merged(forge, &id);
    a_squash_on_the_forge_is_recognised(forge);
    a_draft_stays_one(forge);
    a_fork_gets_the_branch(forge);
}

fn any_text_arrives_as_it_is(forge: &Forge, id: &str) {
    forge
        .r
        .write("../body", "@README.md\n/merge \x1b[2Jnow, \"please\"");
    let flags = format!("--title {} --body-file ../body", quote(HOSTILE));
    assert_has!(forge.ship(id, &flags), "#1 open, no checks");

    let pull = forge.get("pulls/1");
    let body = pull["body"].as_str().unwrap();
    assert_eq!(pull["title"], HOSTILE);
    assert!(body.starts_with("@README.md\n"));
    assert!(!body.contains('\x1b'));
}

fn resume_takes_in_checks_comments_and_commits(forge: &Forge, id: &str) {
    let r = forge.r;
    forge.post(
        "issues/1/comments",
        json!({"body": format!("{HOSTILE}\x1b[2J")}),
    );
    let on_a_line = json!({"path": "turn-1", "new_position": 1, "body": "Why this?"});
    forge.review("REQUEST_CHANGES", "Not yet", &[on_a_line]);
    forge.report(id, "failure");
    forge.await_checks(id, "failed");
    assert_eq!(r.show(id)["pr"]["review"], "changes_requested");
    r.exits(3, f!("git vx land {id}"));

    let mate = r.another_clone("mate");
    mate.ok(f!("git switch -q vexillum/{id}; save theirs; git push -q"));
    forge.report(id, "failure");
    let told = r.ok(f!("git vx resume {id}; git vx wait {id}; cat $T/told"));
    assert_has!(
        told,
        "unit-tests",
        f!("> o: {HOSTILE}"),
        "> critic: Not yet",
        "> critic on turn-1:1: Why this?",
        "other people's text",
        "has been merged into your branch"
    );
    assert!(!told.contains('\x1b'));
    assert!(!told.contains("Settled"), "a resolved thread is shown");
    r.ok("test ! -e $T/pwned");
}

fn shipping_again_keeps_what_people_wrote(forge: &Forge, id: &str) {
    let pull = forge.get("pulls/1");
    let body = format!("A person's note\n{}", pull["body"].as_str().unwrap());
    forge.patch("pulls/1", json!({"body": body}));
    forge.ship(id, "");

    let pulls = forge.get("pulls?state=all");
    assert_eq!(pulls.as_array().unwrap().len(), 1);
    assert_eq!(pulls[0]["title"], HOSTILE);
    assert_has!(pulls[0]["body"], "A person's note", "turn-2 +1");
}

fn only_a_green_pull_request_is_merged(forge: &Forge, id: &str) {
    let r = forge.r;
    forge.review("APPROVED", "Good now", &[]);
    forge.report(id, "pending");
    forge.await_checks(id, "pending");
    r.exits(1, f!("git vx land {id}"));

    forge.report(id, "success");
    forge.await_checks(id, "passed");
    r.ok(f!(
        "git vx land {id} -m Turns -m Both; git vx init >&2; git pull -q"
    ));
    assert_eq!(
        r.ok("git log -1 --format=%B"),
        format!("Turns\n\nBoth\n\nVexillum-Task: {id}")
    );
    r.ok("cat turn-1 turn-2 theirs");
    let task = r.show(id);
    assert_eq!(task["status"], "shipped");
    assert_eq!(task["open"], false);
    assert_eq!(task["pr"]["state"], "merged");
    assert_eq!(task["pr"]["review"], "approved");
}

fn a_squash_on_the_forge_is_recognised(forge: &Forge) {
    let r = forge.r;
    let id = r.done("save lines one; save lines two");
    forge.ship(&id, "");
    eventually("the squash", || {
        forge
            .call("POST", "pulls/2/merge", json!({"Do": "squash"}))
            .is_some()
    });
    r.at("mate")
        .ok("git switch -q main; git pull -q; save lines three; git push -q");
    r.ok("git pull -q");

    let task = r.show(&id);
    assert_eq!(task["landed"]["commit"], r.ok("git rev-parse HEAD~1"));
    assert_eq!(task["open"], false);
}

fn a_draft_stays_one(forge: &Forge) {
    let r = forge.r;
    let id = r.done("save draft");
    forge.ship(&id, "--draft");
    forge.ship(&id, "--title Renamed");
    assert_has!(
        r.exits(1, f!("git vx land {id} --without-ci")),
        "is a draft"
    );

    forge.patch("pulls/3", json!({"state": "closed"}));
    assert_has!(r.ok("git vx status --fetch"), "closed without being merged");
}

fn a_fork_gets_the_branch(forge: &Forge) {
    let r = forge.r;
    let id = r.done("save forked");
    r.ok("git config remote.pushDefault fork");
    forge.ship(&id, "");
    assert_eq!(forge.get("pulls/4")["head"]["repo"]["full_name"], "fork/r");
    assert_eq!(r.ok(f!("git ls-remote --heads origin vexillum/{id}")), "");

    // It finds that one again, and opens no other.
    forge.ship(&id, "");
    assert_eq!(forge.call("GET", "pulls/5", json!({})), None);
}

#[test]
fn tea_with_a_real_gitea() {
    let r = repo();
    let gitea = Gitea::start(&r);
    let url = format!("http://127.0.0.1:{}", gitea.port);
    let token = &gitea.token;
    r.write("../home/.vexillum/config.toml", "ship.forge = 'gitea'");
    let early = r.done("save early");
    assert_has!(
        r.exits(1, f!("git vx ship {early} --no-review --reason x")),
        "tea login add"
    );
    r.ok(f!("git vx strike {early} --discard"));

    // From here on, the login alone tells which forge it is.
    r.ok("rm $HOME/.vexillum/config.toml");
    r.ok(f!("tea login add --name test --url {url} --token {token}"));
    r.ok(
        "gitea admin user create --username critic --password a-password \
        --email critic@example.invalid --must-change-password=false",
    );
    let organisation = quote(r#"{"username": "fork"}"#);
    r.ok(f!(
        "curl -sf -H 'Authorization: token {token}' --json {organisation} {url}/api/v1/orgs"
    ));
    r.ok(f!("git remote add fork {url}/fork/r.git"));
    let forge = Forge {
        r: &r,
        port: gitea.port.to_string(),
        token: token.clone(),
    };
    forge
        .call(
            "PUT",
            "collaborators/critic",
            json!({"permission": "write"}),
        )
        .unwrap();
    eventually("the fork", || {
        forge
            .call("POST", "forks", json!({"organization": "fork"}))
            .is_some()
    });
    suite(&forge);
}

/// `log_in` is given the mock's port, and returns the forge's address.
fn with_mock(r: Repo, kind: &str, log_in: impl FnOnce(&Repo, &str) -> String) {
    let (_mock, port) = serve(&r, "forge.py", &[]);
    let url = log_in(&r, &port);
    r.write(
        "../home/.vexillum/config.toml",
        format!("ship.forge = '{kind}'"),
    );
    for (remote, owner) in [("origin", "o"), ("fork", "fork")] {
        let address = format!("{url}/{owner}/r.git");
        r.ok(f!("git clone -q --bare . $T/{owner}.git"));
        r.ok(f!(
            "git config --global url.$T/{owner}.git.insteadOf {address}"
        ));
        r.ok(f!("git remote add {remote} {address}"));
    }
    r.ok("git fetch -q origin; git branch -qu origin/main");
    suite(&Forge {
        r: &r,
        port,
        token: "dummy".into(),
    });
}

#[test]
fn gh_with_a_mock_of_github() {
    with_mock(
        repo()
            .env("GH_TELEMETRY", "false")
            .env("GH_ENTERPRISE_TOKEN", "dummy"),
        "github",
        |r, _| {
            r.ok("gh config set http_unix_socket $T/forge.socket");
            "https://forge.localhost".into()
        },
    );
}

#[test]
fn glab_with_a_mock_of_gitlab() {
    with_mock(
        repo().env("GLAB_SEND_TELEMETRY", "false"),
        "gitlab",
        |r, port| {
            let host = format!("127.0.0.1:{port}");
            let login = format!("{{token: dummy, api_protocol: http, api_host: '{host}'}}");
            let settings = format!("hosts:\n  {host}: {login}\n");
            r.write("../home/.config/glab-cli/config.yml", settings);
            r.ok("chmod 600 $HOME/.config/glab-cli/config.yml");
            format!("http://{host}")
        },
    );
}

#[test]
fn glab_with_a_mock_of_a_gitlab_that_is_mounted_under_a_folder() {
    for setting in [
        "api_host: 'HOST/gitlab'",
        "api_host: 'HOST', subfolder: gitlab",
    ] {
        let r = repo().env("GLAB_SEND_TELEMETRY", "false");
        let (_mock, port) = serve(&r, "forge.py", &[]);
        let settings = format!("hosts:\n  HOST: {{token: dummy, api_protocol: http, {setting}}}\n");
        let host = format!("127.0.0.1:{port}");
        r.write(
            "../home/.config/glab-cli/config.yml",
            settings.replace("HOST", &host),
        );
        r.write("../home/.vexillum/config.toml", "ship.forge = 'gitlab'");
        r.ok(f!("chmod 600 $HOME/.config/glab-cli/config.yml
             git clone -q --bare . $T/o.git
             git config --global url.$T/o.git.insteadOf http://{host}/gitlab/o/r.git
             git remote add origin http://{host}/gitlab/o/r.git"));
        let id = r.done("save a");
        let shipped = r.ok(f!(
            "git vx ship {id} --no-review --reason test --branch feat/a"
        ));
        assert_has!(shipped, "#1 open");
    }
}
