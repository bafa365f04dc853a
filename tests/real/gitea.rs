//! A real Gitea, with the user `o`.

use std::process::Stdio;

use crate::{
    Running,
    support::{Repo, eventually},
};

pub struct Gitea {
    _server: Running,
    pub port: u16,
    pub token: String,
}

impl Gitea {
    /// Also makes the repository `o/r`, and pushes `r` to it as `origin`.
    pub fn start(r: &Repo) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let top = r.top().display();
        r.at("gitea").write(
            "app.ini",
            format!(
                "WORK_PATH={top}/gitea\n[server]\nHTTP_PORT={port}\nROOT_URL=http://127.0.0.1:{port}/\nDISABLE_SSH=true\nOFFLINE_MODE=true\n\
                 [database]\nDB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL\n[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n"
            ),
        );
        // Gitea refuses root.
        r.script("$T/bin/gitea", "HOME=$T/gitea USER=git exec unshare --map-user=1000 --map-group=1000 $TOOLS/forges/bin/gitea -c $T/gitea/app.ini \"$@\"");
        let token = r.ok("{ gitea migrate; gitea admin user create --username o --password a-password --email o@example.invalid --admin --must-change-password=false; } >&2
            gitea admin user generate-access-token -u o -t test --scopes all --raw | tail -1");
        let server = Running(
            r.command("gitea")
                .arg("web")
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let url = format!("http://127.0.0.1:{port}");
        eventually("Gitea", || {
            r.run(f!("curl -sf {url}/api/healthz")).code == 0
        });
        r.ok(f!("curl -sf -H 'Authorization: token {token}' --json '{{\"name\": \"r\"}}' {url}/api/v1/user/repos
            git config --global http.extraHeader 'Authorization: token {token}'; git remote add origin {url}/o/r.git; git push -qu origin main"));
        Self {
            _server: server,
            port,
            token,
        }
    }
}
