//! How long a real agent takes to make its first tool call, with git vx and without.

use std::{process::Command, time::Instant};

use serde_json::{Value, json};

use crate::{
    fixtures::{USUAL_FILES, add_files},
    outside::{repo, scripted},
    support::Repo,
    table::{NO_TARGET, against, row},
    timing::{Times, milliseconds_since, rounds},
};

const ROUNDS: usize = 21;
/// How many times each round starts the agent.
const STARTS: usize = 4;

/// Each harness, with the command that starts it bare, as free to act as a soldier is.
const AGENTS: [(&str, &str); 2] = [
    (
        "claude",
        "claude -p Go --permission-mode acceptEdits --allowedTools Bash",
    ),
    ("codex", "codex exec Go --sandbox workspace-write"),
];

/// The least that a start in a used camp needs: a look for work that was left there, and a sandbox.
const LOOK_FOR_WORK: &str = "git --no-optional-locks status --porcelain -uall --ignored=matching";
const EMPTY_SANDBOX: &str = "bwrap --unshare-user --dev-bind / / --";

const REMOVE_AGENTS_WORKTREES: &str =
    "git worktree list --porcelain | sed -n '2,$s/^worktree //p' |
    grep -v vexillum-camp | xargs -rn1 git worktree remove -ff";

pub fn first_tool_call() {
    if std::env::var_os("VX_TOOLS").is_none() {
        eprintln!("the agents are timed only by tests/real/run --bench");
        return;
    }
    for (files, size) in [(USUAL_FILES, "700 files"), (20_000, "20,000 files")] {
        let r = repo().confined("repo");
        add_files(&r, files);
        for (harness, bare) in AGENTS {
            compare(r.clone(), harness, bare, size);
        }
    }
}

fn compare(r: Repo, harness: &str, bare: &str, size: &str) {
    // Codex's own sandbox leaves this folder writable.
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let pipe = folder.path().join("called").display().to_string();
    r.ok(f!("mkfifo {pipe}"));
    let turn = [
        json!({"cmd": format!("tee {pipe} </dev/null")}),
        json!({"text": "Done."}),
    ];
    let steps = turn.iter().cycle().take(turn.len() * STARTS * (ROUNDS + 1));
    let (r, _model) = scripted(r, harness, Value::from_iter(steps.cloned()));

    let mut alone = Times::default();
    let mut ours = Times::default();
    let mut least = Times::default();
    let mut own_worktree = Times::default();
    for n in rounds(ROUNDS) {
        r.ok(f!("save moved-{harness}{n}; sync"));
        alone.push(time_until_called(&r, f!("exec {bare}"), &pipe));
        let dispatch = format!("exec git vx dispatch Go --harness {harness}");
        ours.push(time_until_called(&r, &dispatch, &pipe));
        r.settle("go");
        assert_eq!(r.show("go")["sandbox"], "repo");
        r.ok("git vx strike go");
        let line = format!("{LOOK_FOR_WORK}; exec {EMPTY_SANDBOX} {bare}");
        least.push(time_until_called(&r, &line, &pipe));
        own_worktree.push(time_until_called(&r, f!("exec {bare} --worktree"), &pipe));
        r.ok(REMOVE_AGENTS_WORKTREES);
    }
    row(
        f!("`dispatch` until {harness} calls a tool, {size}, against {harness} with no worktree"),
        &against(&ours, &alone),
        "1.15",
    );
    row(
        "the same, against its own `--worktree`",
        &against(&ours, &own_worktree),
        "1.0",
    );
    row(
        "one `git status` and an empty sandbox, with no git vx, against no worktree",
        &against(&least, &alone),
        NO_TARGET,
    );
}

fn time_until_called(r: &Repo, line: &str, pipe: &str) -> f64 {
    let mut command: Command = r.command("sh");
    command.args(["-c", f!("exec </dev/null >/dev/null 2>&1; {line}")]);
    let began = Instant::now();
    let mut child = command.spawn().unwrap();
    // Reading a named pipe ends when its writer has opened and closed it.
    std::fs::read(pipe).unwrap();
    let taken = milliseconds_since(began);
    assert!(child.wait().unwrap().success(), "{line}");
    taken
}
