//! git vx with the real outside programs. Only the model behind an agent is scripted. Run it
//! through `tests/real/run`.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod agents;
mod disks;
mod forges;
mod gitea;
mod habits;
mod hook_managers;
mod lanes;
mod reviewers;
mod scanner;
mod subfolders;
mod tampering;
mod terminal;
mod toolchains;
mod upgrade;
mod workers;
mod worktrees;

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Stdio},
};

use support::{ROOT, Repo};

/// The folders under `$VX_TOOLS` whose programs are put on PATH. See `tests/real/install`.
const TOOLS_ON_PATH: [&str; 4] = ["node", "npm", "forges", "python"];

/// A repository with the outside programs on PATH, and their folder in `$TOOLS`.
fn repo() -> Repo {
    let tools = std::env::var("VX_TOOLS").expect("run these tests through tests/real/run");
    assert!(!has_default_route(), "this network has a way out");

    // Not under `/tmp`, which Codex's sandbox leaves writable.
    let r = Repo::under(Path::new("/var/tmp"), "");
    let mut path = r.ok("echo $PATH");
    for folder in TOOLS_ON_PATH {
        path += &format!(":{tools}/{folder}/bin");
    }
    path += ":/usr/sbin";
    // The system may have a `node` too, which would come first on PATH.
    r.ok(f!("ln -s {tools}/node/bin/node $T/bin/node"));
    r.env("PATH", path).env("TOOLS", tools)
}

fn has_default_route() -> bool {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    // The second column is a route's destination, which is 0.0.0.0 for the default one.
    let mut destinations = routes.lines().filter_map(|route| route.split('\t').nth(1));
    destinations.any(|destination| destination == "00000000")
}

/// A child that is ended, by its id, when the test ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Either fails only if the child has already gone.
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Starts one of the Python servers beside this file, and returns it with its port.
fn serve(r: &Repo, script: &str, arguments: &[&str]) -> (Running, String) {
    let mut child = r
        .command("python3")
        .arg(format!("{ROOT}/tests/real/{script}"))
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // It prints the port once it is listening.
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let server = Running(child);
    let port = lines.next().expect("the server did not start").unwrap();
    (server, port)
}
