//! Output of any length takes bounded space on disk, and bounded memory to read back.

use crate::support::{ROOT, Repo};

const GAP: &str = "git vx left out";
const FLOOD: &str = "echo first words; seq 300000; echo last words";

fn capped(more: &str) -> Repo {
    let r = Repo::new();
    r.configure(f!("transcripts.max_size = '64KiB'\n{more}"));
    r
}

/// The bytes in those of the task's logs whose names match `pattern`.
fn stored(r: &Repo, id: &str, pattern: &str) -> usize {
    let count = format!("cat .git/vexillum/transcripts/{id}/{pattern} | wc -c");
    r.ok(&count).trim().parse().unwrap()
}

#[test]
fn past_the_cap_a_turn_goes_on_and_its_start_its_end_and_its_marker_are_kept() {
    let r = capped("");
    let id = r.done(f!("{FLOOD}; save a; echo delivered: All of it"));

    assert_eq!(r.show(&id)["summary"], "All of it");
    assert!(stored(&r, &id, "*.shell*") <= 64 << 10);
    for form in ["", "--raw", "--json", "-f", "-f --json"] {
        let log = r.ok(f!("git vx log {id} {form}"));
        assert_has!(log, "first words", GAP, "last words");
        assert!(!log.contains("150000"), "{form}");
    }
    let raw = r.ok(f!("git vx log {id} --raw"));
    let numbers: Vec<&str> = raw.lines().filter(|it| it.parse::<u32>().is_ok()).collect();
    let kept: usize = numbers.iter().map(|line| line.len() + 1).sum();
    let whole = r.ok("seq 300000").len() + 1;
    assert_has!(raw, f!("\n[{GAP} {} bytes", whole - kept));
}

#[test]
fn events_in_the_part_that_is_left_out_still_count() {
    let r = capped("");
    let noise = r#"yes '{"type":"noise"}' | head -n 20000"#;
    r.script(
        "$T/bin/claude",
        f!("cat >/dev/null; save a >/dev/null; seq 300000 >&2
            {noise}; cat {ROOT}/tests/transcripts/claude.jsonl; {noise}"),
    );
    let task = r.json("dispatch x --wait");

    assert_eq!(task["status"], "done", "{task}");
    assert_eq!(task["usage"]["input_tokens"], 2000);
    let id = task["id"].as_str().unwrap();
    assert!(stored(&r, id, "*.claude*") + stored(&r, id, "*.err*") <= 64 << 10);
    let raw = r.ok(f!("git vx log {id} --raw"));
    assert_has!(raw, GAP);
    assert!(!raw.contains("All done."));
    for line in raw.lines() {
        serde_json::from_str::<serde_json::Value>(line).expect(line);
    }
}

#[test]
fn a_follower_sees_what_is_printed_past_the_cap_and_a_killed_runner_leaves_the_end() {
    let r = capped("");
    let id = r.running("", FLOOD, "");
    r.ok(f!("git vx log {id} -f >$T/followed 2>&1 &"));
    crate::support::eventually("the end of the flood", || {
        r.run("cat $T/followed").stdout.ends_with("last words")
    });

    r.kill_runner(&id);

    assert_has!(
        r.ok(f!("git vx log {id}")),
        "first words",
        GAP,
        "last words"
    );
}

#[test]
fn a_check_a_setup_and_a_teardown_each_leave_one_file_with_their_start_and_end() {
    let r = capped(f!(
        "camp.setup = '{FLOOD}'\ncamp.teardown = '{FLOOD}'\ncheck = [{{run = 'test ! -e a || {{ {FLOOD}; false; }}'}}]"
    ));
    let id = r.done("save a");
    assert_has!(r.exits(3, f!("git vx land {id}")), "last words");

    let head = r.ok(f!("git rev-parse --short=8 vexillum/{id}"));
    for pattern in [
        f!("check-{head}*").as_str(),
        "setup.log*",
        "teardown-for-checks.log*",
    ] {
        let file = r.ok(f!("ls .git/vexillum/transcripts/{id}/{pattern}"));
        let log = std::fs::read_to_string(r.path.join(file)).unwrap();
        assert_has!(log, "first words", GAP, "last words");
        assert!(log.len() < 65 << 10, "{pattern}");
    }
}

#[test]
fn the_runners_own_log_is_cut_down_when_the_next_runner_starts() {
    let r = Repo::new();
    let id = r.done("save turn-$VEXILLUM_TURN");
    r.ok(f!("seq 300000 >>.git/vexillum/transcripts/{id}/runner.log
         git vx prompt {id} more; git vx wait {id}"));
    assert!(stored(&r, &id, "runner.log*") < 200 << 10);
}

/// Only Linux holds a process to a limit on its data.
#[cfg(target_os = "linux")]
#[test]
fn a_log_larger_than_the_memory_allowed_is_printed_as_one_json_object() {
    let r = Repo::new();
    let id = r.done("save a >/dev/null; yes 'a line of a long build' | head -c 40000000");
    r.ok(f!("ulimit -d 30000; git-vx log {id} --json >$T/log.json"));

    let file = std::fs::read(r.top().join("log.json")).unwrap();
    let answer: serde_json::Value = serde_json::from_slice(&file).unwrap();
    assert_eq!(answer["id"], id.as_str());
    let printed = answer["log"].as_array().unwrap().iter().skip(1);
    let length: usize = printed.map(|it| it["text"].as_str().unwrap().len()).sum();
    assert_eq!(length, 40_000_000);
    // A reader that has seen enough is no fault.
    let cut = format!("(git vx log {id} --json || echo failed >&2) | head -c 10");
    assert_eq!(r.exits(0, &cut), "");
}
