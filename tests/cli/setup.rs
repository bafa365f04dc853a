//! `init`, the commander's kit, `doctor` and completion.

use crate::support::Repo;

#[test]
fn init_drafts_settings_from_what_it_finds_and_never_overwrites_them() {
    for (files, drafted) in [
        ("touch Cargo.toml", "cargo test"),
        ("touch go.mod", "go vet ./..."),
        (
            "touch pnpm-lock.yaml; echo '{\"scripts\":{\"test\":\"x\"}}' >package.json",
            "setup = \"pnpm install --frozen-lockfile\"\n\n[[check]]\nname = \"test\"\nrun = \"pnpm run test\"",
        ),
        ("touch pyproject.toml uv.lock", "uv run pytest"),
        ("echo 'check: all' >Makefile", "make check"),
    ] {
        let r = Repo::new();
        r.ok("for tool in cargo go make pnpm uv; do ln -s /usr/bin/true $T/bin/$tool; done");
        assert_has!(
            r.ok(f!(
                "{files}; git vx init --dry-run; test ! -e .vexillum -a ! -e .git/hooks/post-merge"
            )),
            "+[[check]]",
            "+#!/bin/sh"
        );
        assert_has!(
            r.ok("git vx init; cat .vexillum/config.toml; git vx add x --run true"),
            drafted
        );
        assert_eq!(r.ok("echo '# mine' >.vexillum/config.toml; git vx init >&2; cat .vexillum/config.toml; git rev-list --count main"), "# mine\n1");
    }
}

#[test]
fn show_notes_puts_receipts_in_plain_git_log() {
    let r = Repo::new();
    assert_eq!(r.exits(0, "git vx init --show-notes; git log"), "");
    assert_has!(
        r.ok(f!("git vx land {}; git log -1", r.done("save a"))),
        "soldier: shell"
    );
    assert!(!r.ok("git vx init --remove; git log").contains("soldier"));
}

#[test]
fn the_kit_merges_into_existing_files_and_remove_undoes_it() {
    let r = Repo::new();
    let settings = "{\n  \"model\": \"opus\",\n  \"hooks\": {\n    \"Stop\": [\n      {\n        \"hooks\": [\n          {\n            \"command\": \"mine\"\n          }\n        ]\n      }\n    ]\n  }\n}\n";
    r.write(".claude/settings.json", settings);
    r.ok("save CLAUDE.md '# Ours'; ln -s CLAUDE.md AGENTS.md; git vx init; git add -A; git commit -qm x; git vx init --agents");
    assert_eq!(r.json("init --agents")["changes"], serde_json::json!([]));
    assert_has!(
        r.ok("cat .claude/settings.json .codex/hooks.json"),
        "opus",
        "mine",
        "git vx hook stop"
    );
    assert_has!(
        r.ok("test -L AGENTS.md; cat CLAUDE.md .claude/skills/git-vx/SKILL.md .agents/skills/git-vx/SKILL.md"),
        "# Ours",
        "name: git-vx",
        "Never send a scout"
    );
    assert_eq!(
        r.ok("git vx init --remove >&2; git status --porcelain; ls -A .claude"),
        "settings.json"
    );
    assert_has!(
        r.ok("git vx init --agents hermes; cat $HOME/.hermes/skills/git-vx-lane/SKILL.md"),
        "live trading"
    );
    assert_has!(
        r.exits(
            1,
            "echo '{oops' >.claude/settings.json; git vx init --agents"
        ),
        "cannot add to"
    );
}

#[test]
fn the_stop_hook_waits_for_news_tells_it_once_and_is_silent_in_a_camp() {
    let r = Repo::new();
    assert_eq!(r.ok("git vx hook stop"), "");
    let id = r.running("", "", "save a");
    assert_eq!(r.camp(&id).ok("git vx hook stop"), "");
    let said: serde_json::Value =
        serde_json::from_str(&r.ok("(sleep 0.3; touch $T/go) & git vx hook stop")).unwrap();
    assert_eq!(said["decision"], "block");
    assert_has!(said["reason"], f!("git vx land {id}"));
    assert_eq!(r.ok("git vx hook stop"), "");
}

#[test]
fn doctor_names_each_fault_and_repair_mends_them() {
    let r = Repo::with("");
    let ids = ["a", "b", "c"].map(|file| r.done(f!("save {file}")));
    r.ok(f!(
        "rm -r {}; git vx land {} {}; git vx init",
        r.camp(&ids[0]).path.display(),
        ids[1],
        ids[2]
    ));
    r.configure("soldiers.max_parallel = 1");
    r.ok("unindexed=$(git commit-tree -p refs/vexillum/tasks -m x $(git ls-tree refs/vexillum/tasks | grep -v open | git mktree))
          git update-ref refs/vexillum-local/tasks $unindexed; git update-ref refs/vexillum/tasks $unindexed
          echo garbage >.git/refs/vexillum/receipts; touch .git/refs/vexillum/tasks.lock; chmod -x .git/hooks/post-merge");
    let ran = r.run("git vx doctor");
    assert_eq!(ran.code, 1);
    assert_has!(
        ran.stdout,
        "index of open tasks",
        "receipts is damaged",
        "tasks.lock was left",
        "is missing",
        "more are idle",
        "fix: chmod +x"
    );
    assert_has!(
        r.ok("chmod +x .git/hooks/post-merge; git vx doctor --repair"),
        "repaired camps        restored /",
        "repaired camps        removed the idle camp /",
        "1 open task",
        "2 camps, 1 idle"
    );
    r.ok(f!(
        "git vx land {}; git notes --ref=vexillum-receipts show HEAD~2",
        ids[0]
    ));
    r.assert_sound();
}

#[test]
fn completion_offers_verbs_flags_and_task_ids() {
    let r = Repo::new();
    let id = r.ok("git vx add 'A title' --run true");
    assert_has!(r.ok("git vx __complete -- la"), "land\t", "lane\t");
    assert_has!(r.ok("git vx __complete -- land --str"), "--strategy");
    assert_eq!(
        r.ok(f!("git vx __complete -- lane accept {}", &id[..2])),
        format!("{id}\tA title")
    );
}
