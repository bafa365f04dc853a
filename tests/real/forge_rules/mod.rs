//! What `land` refuses and what a soldier is told, forge by forge. The replies of GitHub and GitLab
//! are scripted from their documentation, and reach git vx through the real `gh` and `glab`.

mod gitea;
mod github;
mod gitlab;
mod issues;

use serde_json::{Value, json};

use crate::{Running, serve, support::Repo};

const SOLDIER: &str = "cat >$T/told; save turn-$VEXILLUM_TURN";
const SHIP: &str = "git vx ship t --no-review --reason test";

/// Makes the done task `t`.
fn dispatch(r: &Repo) {
    r.ok(f!("git vx dispatch t --wait --run '{SOLDIER}'"));
}

/// What the soldier of `t` is told by `resume`.
fn told(r: &Repo) -> String {
    r.ok("git vx resume t >&2; git vx wait t >&2; cat $T/told")
}

/// The repository `o/r` on `scripted_forge.py`.
pub struct Scripted {
    r: Repo,
    _server: Running,
}

impl Scripted {
    /// `log_in` is given the server's port, and returns the forge's address.
    fn start(r: Repo, kind: &str, log_in: impl FnOnce(&Repo, &str) -> String) -> Self {
        r.write("../routes.json", "{}");
        let (server, port) = serve(&r, "scripted_forge.py", &[]);
        let address = format!("{}/o/r.git", log_in(&r, &port));
        r.write(
            "../home/.vexillum/config.toml",
            format!("ship.forge = '{kind}'"),
        );
        r.ok(f!("git clone -q --bare . $T/o.git
            git config --global url.$T/o.git.insteadOf {address}
            git remote add origin {address}; git fetch -q origin"));
        dispatch(&r);
        Self { r, _server: server }
    }

    fn routes(&self) -> Value {
        serde_json::from_str(&self.r.ok("cat $T/routes.json")).unwrap()
    }

    fn reply(&self, route: &str, reply: Value) {
        let mut routes = self.routes();
        routes[route] = reply;
        self.r.write("../routes.json", routes.to_string());
    }

    fn answer(&self, route: &str, body: Value) {
        self.reply(route, json!({"json": body}));
    }

    fn refuse(&self, route: &str, status: u16, message: &str) {
        self.reply(
            route,
            json!({"status": status, "json": {"message": message}}),
        );
    }

    /// Changes one key of what a route answers.
    fn change(&self, route: &str, key: &str, value: Value) {
        let mut reply = self.routes()[route].take();
        reply["json"][key] = value;
        self.reply(route, reply);
    }

    /// Those since the last call.
    fn take_requests(&self) -> Vec<Value> {
        let lines = self
            .r
            .ok("touch $T/requests; cat $T/requests; rm $T/requests");
        lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    fn take_requests_to(&self, route: &str) -> Vec<Value> {
        let mut requests = self.take_requests();
        requests.retain(|request| request["route"] == route);
        requests
    }

    /// Returns what `land` says, and asserts that it never asked for the merge.
    #[track_caller]
    fn land_is_refused(&self, code: i32, flags: &str) -> String {
        self.take_requests();
        let said = self.r.exits(code, f!("git vx land t {flags}"));
        for request in self.take_requests() {
            let route = request["route"].as_str().unwrap();
            assert!(!route.starts_with("PUT") && route != "enqueue", "{route}");
        }
        said
    }

    #[track_caller]
    fn land_merges(&self, flags: &str) {
        assert_has!(self.r.ok(f!("git vx land t {flags} 2>&1")), "is merged");
    }
}
