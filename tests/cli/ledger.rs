//! The ledger outlives whatever plain git does to it.

use std::collections::HashSet;

use crate::support::{Repo, SECRET};

const EVENT: &str = r#"{"clock":"00000009","id":"a1","type":"from_the_future","at":"2030-01-01T00:00:00Z","by":"x","clone":"c""#;

fn add(r: &Repo, title: &str) -> String {
    r.ok(f!("git vx add {title} --run true"))
}

fn count_listed(r: &Repo, verb: &str) -> usize {
    r.json(verb)["tasks"].as_array().unwrap().len()
}

#[test]
fn no_event_is_lost_when_something_else_edits_rewinds_or_deletes_the_ledger() {
    let r = Repo::new();
    let first = add(&r, "first");
    let early = r.ok("git rev-parse refs/vexillum/tasks");
    let second = add(&r, "second");
    r.ok(f!("git vx strike {first}"));
    for damage in [
        f!("git notes --ref=vexillum append -m 'a remark by hand' {second}"),
        f!("git notes --ref=vexillum add -f -m replaced {first}"),
        f!("git notes --ref=vexillum remove {second}"),
        f!("git update-ref refs/vexillum/tasks {early}"),
        "git update-ref -d refs/notes/vexillum",
        "git update-ref -d refs/vexillum-local/tasks",
        "git init -q --bare --object-format=$(git rev-parse --show-object-format) $T/empty
         git fetch -q --prune $T/empty '+refs/vexillum/*:refs/vexillum/*' || true",
    ] {
        r.ok(damage);
        assert_eq!(count_listed(&r, "status"), 1, "{damage}");
        assert_eq!(
            [r.state(&first), r.state(&second)],
            ["struck: abandoned", "pending"],
            "{damage}"
        );
        assert_has!(
            r.ok(f!("git notes --ref=vexillum show {second}")),
            "a remark by hand",
            "created"
        );
    }
    r.assert_sound();
}

#[test]
fn any_fan_out_is_read_and_no_note_ever_has_two_entries() {
    let r = Repo::new();
    let first = add(&r, "first");
    for round in 0..2 {
        r.write(
            "../plan.toml",
            "[[task]]\nprompt = 'p'\nrun = 'true'\n".repeat(90),
        );
        r.ok("git vx add --plan ../plan.toml >$T/ids");
        // Git chooses its own fan-out whenever it writes a note.
        r.ok(f!(
            "git notes --ref=vexillum append -m reshape{round} {first}"
        ));
        r.ok("git vx strike $(head -40 $T/ids)");
    }
    let names = r.ok("git ls-tree -r --name-only refs/vexillum/tasks | grep -v '^[Fot]' | tr -d /");
    assert_eq!(names.lines().count(), 181);
    assert_eq!(names.lines().collect::<HashSet<_>>().len(), 181);
    assert_eq!(r.ok("git notes --ref=vexillum list").lines().count(), 181);
    assert_eq!(count_listed(&r, "status"), 101);
    assert_eq!(count_listed(&r, "status --all"), 181);
    r.assert_sound();
}

#[test]
fn a_large_ledger_reads_the_same_however_git_has_stored_it() {
    let r = Repo::new();
    let task = |n| format!("[[task]]\nprompt = 'Rename flag {n}'\nrun = 'true'\n");
    r.write("../plan", (0..1100).map(task).collect::<String>());
    r.ok("git vx add --plan ../plan | tail -n +4 | xargs git vx strike");
    let whole = r.json("status --all");
    assert_eq!(whole["tasks"].as_array().unwrap().len(), 1100);
    let same = || {
        assert!(r.json("status --all") == whole);
        assert_eq!(
            r.json("status")["tasks"].as_array().unwrap()[..],
            whole["tasks"].as_array().unwrap()[..3]
        );
        assert_eq!(r.show("rename-flag-900")["id"], whole["tasks"][900]["id"]);
    };
    for by_offset in [false, true] {
        r.ok(f!(
            "git -c repack.useDeltaBaseOffset={by_offset} repack -qadf"
        ));
        assert_has!(
            r.ok("git verify-pack -s .git/objects/pack/*.idx"),
            "chain length = 2"
        );
        same();
    }
    r.ok("mkdir $T/store; mv .git/objects/pack $T/store");
    r.ok("echo $T/store >.git/objects/info/alternates");
    same();
}

#[test]
fn the_cache_that_an_earlier_release_kept_is_ignored_and_a_repair_removes_it() {
    let r = Repo::new();
    let cache = ".git/vexillum/open-objects";
    add(&r, "first");
    let shown = r.json("status");
    r.write(cache, b"blob 18446744073709551615\0");
    assert_eq!(r.json("status"), shown);
    r.run("git vx doctor --repair");
    assert!(!r.path.join(cache).exists());
}

#[test]
fn a_fixed_time_and_seed_make_whole_outputs_repeatable() {
    let transcript = || {
        let r = Repo::new()
            .env("VEXILLUM_TEST_TIME", "2030-01-02T03:04:05Z")
            .env("VEXILLUM_TEST_SEED", "1");
        r.ok(
            "git vx add first --run true; git vx add second --run true; git vx strike first
              git vx status --all --json; git log --format=raw refs/vexillum/tasks",
        )
    };
    let first = transcript();
    // The same instant, as an event and as a commit spell it.
    assert_has!(first, "2030-01-02T03:04:05", "1893553445 +0000");
    assert_eq!(first, transcript());
}

#[test]
fn an_unknown_event_is_kept_and_a_critical_one_makes_its_task_read_only() {
    let r = Repo::new();
    let plain = add(&r, "plain");
    let critical = add(&r, "critical");
    let append = "git notes --ref=vexillum append -m";
    r.ok(f!("{append} '{EVENT}}}' {plain}"));
    r.ok(f!(r#"{append} '{EVENT},"critical":true}}' {critical}"#));
    r.ok(f!("git vx strike {plain}"));
    assert_has!(
        r.ok(f!("git notes --ref=vexillum show {plain}")),
        "from_the_future",
        r#""clock":"00000011""#
    );
    assert_has!(r.exits(1, f!("git vx start {critical}")), "read-only");
    assert_eq!(r.state(&critical), "pending: needs a newer git vx");
}

#[test]
fn a_newer_format_is_refused_by_name_before_anything_is_written() {
    let r = Repo::new();
    add(&r, "first");
    r.ok("tree=$(printf '100644 blob %s\\tFORMAT\\n' $(echo 2 | git hash-object -w --stdin) | git mktree)
          git update-ref refs/vexillum/tasks $(git commit-tree -p refs/vexillum/tasks -m newer $tree)");
    let refs = r.ok("git for-each-ref");
    for verb in ["status", "add x --run true"] {
        assert_has!(r.exits(1, f!("git vx {verb}")), "format 2", "upgrade");
    }
    assert_eq!(r.ok("git for-each-ref"), refs);
}

#[test]
fn long_texts_are_blobs_and_secrets_are_masked_before_they_are_written() {
    let r = Repo::new().env("SECRET", SECRET);
    let id =
        r.ok("(echo use $SECRET; seq 3000) | git vx dispatch --file - --wait --run 'save a; echo delivered: $SECRET'");
    r.ok("git gc -q --prune=now");
    assert_has!(
        r.show(&id)["prompt"],
        "use [masked GitHub token]",
        "\\n3000"
    );
    assert!(
        r.ok(f!("git notes --ref=vexillum show {id}"))
            .lines()
            .all(|line| line.len() < 1000)
    );
    assert!(!r.ok("git log -p refs/vexillum/tasks").contains(SECRET));
    assert_has!(
        r.exits(1, "git vx add x --run \"curl -u $SECRET\""),
        "holds a secret"
    );
}

#[test]
fn a_lock_that_a_killed_git_left_is_cleared_and_the_users_hooks_do_not_run() {
    let r = Repo::with("");
    add(&r, "first");
    r.script(".git/hooks/reference-transaction", "exit 1");
    r.ok("touch .git/refs/vexillum/tasks.lock");
    assert_eq!(r.state(&add(&r, "second")), "pending");
}

#[test]
fn a_repository_that_cannot_be_written_gives_a_clear_error_and_can_still_be_looked_at() {
    let r = Repo::new();
    let done = r.done("save a");
    let lost = r.running("", "", "");
    r.kill_runner(&lost);
    let refs = r.ok("git for-each-ref");
    // Root ignores permissions, so there a limit on the size of files makes the writes fail.
    let guard = if r.ok("id -u") == "0" {
        "trap '' XFSZ; ulimit -f 0;"
    } else {
        "chmod -R a-w .git; trap 'chmod -R u+w .git' EXIT;"
    };
    assert_has!(r.ok(f!("{guard} git vx status")), "interrupted", "ready");
    for verb in ["add x --run true", f!("land {done}")] {
        assert_has!(r.exits(1, f!("{guard} git vx {verb}")), "error: cannot");
    }
    assert_eq!(r.ok("git for-each-ref"), refs);
    r.ok(f!("git vx land {done}"));
    r.assert_sound();
}

#[test]
fn a_task_that_only_a_later_release_can_read_is_shown_and_left_alone() {
    let r = Repo::new();
    let known = r.ok("git vx add known --run true");
    let changes = [
        r#"s/"harness":"shell"/"harness":"later"/"#,
        r#"s/"kind":"mission"/"kind":"race"/"#,
        r#"s/"base":"main"/"base":7/"#,
    ];
    for (change, number) in changes.into_iter().zip(1..) {
        let anchor = r.ok(f!("echo {number} | git hash-object -w --stdin"));
        r.ok(f!("git notes --ref=vexillum show {known} | sed '{change}' | git notes --ref=vexillum add -F - {anchor}"));
        let id = &anchor[..12];
        assert_eq!(r.state(id), "pending: needs a newer git vx", "{change}");
        assert_has!(r.ok("git vx status"), &id[..8]);
        assert_has!(
            r.ok("git vx doctor"),
            f!("{} needs a newer git vx", &id[..8])
        );
        for verb in ["start", "strike", "redispatch"] {
            assert_eq!(
                r.json(f!("{verb} {id}"))["error"]["code"],
                "newer_format",
                "{verb}"
            );
        }
    }
}
