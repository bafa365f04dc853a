//! What `prune` removes, what goes by itself, and what stays.

use serde_json::Value;

use crate::{
    lanes,
    support::{Repo, eventually},
};

/// The same world, long after all that has happened in it.
fn later(r: &Repo) -> Repo {
    r.clone().env("VEXILLUM_TEST_TIME", "2099-01-01T00:00:00Z")
}

fn local_files(r: &Repo) -> String {
    r.ok("find .git/vexillum $HOME/.vexillum ! -name prune.lock | sort; git for-each-ref")
}

fn has_logs(r: &Repo, id: &str) -> bool {
    r.path.join(".git/vexillum/transcripts").join(id).exists()
}

fn kinds(answer: &Value) -> Vec<&str> {
    let removed = answer["removed"].as_array().unwrap().iter();
    let mut kinds: Vec<&str> = removed.map(|it| it["kind"].as_str().unwrap()).collect();
    kinds.dedup();
    kinds
}

/// Returns once no runner is left to write a file or to start the upkeep.
fn await_runners(r: &Repo) {
    let scheduler = std::fs::File::open(r.path.join(".git/vexillum/duty.lock")).unwrap();
    scheduler.lock().unwrap();
}

#[test]
fn all_of_a_task_that_was_struck_long_ago_goes_and_a_dry_run_says_so_first() {
    let r = Repo::new();
    r.configure("check = [{run = 'true'}]");
    let mission = r.done("save a; echo hello");
    let scout = r.ended("--kind scout", "echo Found >$VEXILLUM_REPORT");
    let asker = r.ended("", "git vx ask Which");
    r.ok(f!(
        "git vx land {mission}; git vx strike {scout} {asker}; git vx strike {scout}
         mkdir .git/vexillum/merge-killed; touch .git/vexillum/runners/{asker}.bell"
    ));
    await_runners(&r);
    assert_eq!(r.ok("git vx prune"), "Nothing to prune.");

    let before = local_files(&r);
    let would = later(&r).json("prune --dry-run");
    assert_has!(
        later(&r).ok("git vx prune --dry-run"),
        "would remove the logs of 3 tasks"
    );
    assert_eq!(local_files(&r), before);

    let did = later(&r).json("prune");
    assert_eq!(did["removed"], would["removed"]);
    assert_eq!(kinds(&did), ["logs", "files", "evidence", "files"]);
    assert!(did["bytes"].as_u64() > Some(0));
    let left = local_files(&r);
    for gone in [&mission, &scout, &asker, "passes/", "merge-killed"] {
        assert!(!left.contains(gone), "{gone} in {left}");
    }
    assert_has!(r.exits(1, f!("git vx log {mission}")), "have been pruned");
    assert_has!(r.json(f!("log {mission} -f"))["error"]["message"], "pruned");
    assert_eq!(r.ok(f!("git vx report {scout}")), "Found");
}

#[test]
fn nothing_of_an_open_task_goes_however_old() {
    let r = Repo::new();
    r.configure("transcripts.keep = '0s'\ncheck = [{run = 'echo ran >>$T/runs'}]");
    let waived = r.ended("--scope src", "save a a --no-verify");
    r.ok(f!("git vx verify {waived} --allow scope --reason Fine"));
    let redone = r.done("save b; echo A=1 >.env");
    r.ok(f!("git vx redispatch {redone}; git vx wait {redone}"));
    r.ended("--kind scout", "echo Found >$VEXILLUM_REPORT");
    r.ended("", "git vx ask Which");
    await_runners(&r);
    let before = local_files(&r);

    for r in [r.clone(), later(&r)] {
        assert_eq!(r.ok("git vx prune --salvage"), "Nothing to prune.");
    }

    assert_eq!(local_files(&r), before);
    assert_eq!(r.ok(f!("git vx land {waived} >&2; cat $T/runs")), "ran");
}

#[test]
fn salvage_goes_only_when_asked_and_never_in_the_run_that_made_it() {
    let r = Repo::new();
    r.configure("soldiers.max_parallel = 1");
    let ids = [r.done("save a; echo A=1 >.env"), r.done("save b")];
    let spare = r.camp(&ids[1]);
    let scout = r.ended("--kind scout", r"printf 'a\0b' >$VEXILLUM_REPORT");
    let report = r.ok("ls $HOME/.vexillum/projects/*/mail/*/report.md");
    r.ok(f!("git vx strike {scout} --discard"));
    later(&r).ok("git vx prune");
    r.ok(f!(
        "git vx strike {} --discard; test -e {report}",
        ids.join(" ")
    ));
    spare.ok("echo mine >draft");

    let answer = r.json("prune --salvage");

    assert_eq!(kinds(&answer), ["salvage", "camp"]);
    let refs = r.ok("git for-each-ref --format='%(refname)' refs/vexillum-local/salvage");
    assert_eq!(answer["salvage"][0]["ref"], refs.as_str());
    assert_eq!(r.ok(f!("git show {refs}:draft")), "mine");
    r.ok(f!(
        "test ! -e {report}; test ! -e .git/vexillum/salvage/{}",
        ids[0]
    ));
    later(&r).ok(f!("git vx prune; git show {refs}"));
}

#[test]
fn old_logs_go_by_themselves_but_not_for_a_look_and_not_a_lanes() {
    let r = Repo::new();
    lanes::with_codex(&r, "save a\nsay delivered: a");
    let lane = r.json("lane run 'Add a' --task c1")["id"].clone();
    let lane = lane.as_str().unwrap();
    r.ok(f!("git vx lane reject {lane} --reason No"));
    let old = r.done("save b");
    let next = r.done("save c");
    r.ok(f!("git vx land {old}"));
    await_runners(&r);
    let before = r.ok("cat .git/vexillum/pruned");

    later(&r).ok(f!(
        "git vx; git vx log {old}; git vx wait {next}; git vx land {next} --dry-run; git vx doctor || true"
    ));
    assert_eq!(r.ok("cat .git/vexillum/pruned"), before);

    later(&r).ok(f!("git vx land {next}"));
    eventually("the upkeep", || !has_logs(&r, &old));
    // This waits for the upkeep to end, and finds nothing of its own that is old.
    r.ok("git vx prune");
    assert!(has_logs(&r, lane) && has_logs(&r, &next));
    later(&r).ok("git vx prune");
    assert!(!has_logs(&r, lane));
}

#[test]
fn the_camps_of_many_landed_tasks_do_not_remain() {
    let r = Repo::new();
    r.configure("soldiers.max_parallel = 2");
    let ids: Vec<String> = (0..8)
        .map(|_| r.dispatch("", "save $VEXILLUM_TASK"))
        .collect();
    r.ok(f!("git vx wait {}; git vx land --all", ids.join(" ")));
    eventually("the upkeep", || {
        r.ok("ls $HOME/.vexillum/projects/*/camps | cut -d- -f1-3 | xargs")
            == "vexillum-camp-1 vexillum-camp-2"
    });
    r.done("save more");
    r.assert_sound();
}

#[test]
fn doctor_says_what_takes_the_space_and_what_prune_would_free() {
    let r = Repo::new();
    let id = r.done("save a; seq 500000");
    r.ok(f!("git vx strike {id} --discard"));
    let said = later(&r).run("git vx doctor").stdout;
    assert_has!(
        said,
        "transcripts and logs 3.",
        f!("MiB of {})", &id[..8]),
        "1 ref",
        "older than transcripts.keep",
        "git vx prune"
    );
}

#[test]
fn a_soldier_cannot_prune_and_a_bad_setting_is_named() {
    let r = Repo::new();
    let id = r.ended("", "git vx prune --salvage");
    assert_has!(r.ok(f!("git vx log {id}")), "only the commander");
    for (setting, said) in [
        ("keep = 'a month'", "not a length of time"),
        ("keep = '-1d'", "not a length of time"),
        ("max_size = 'big'", "not a size"),
        ("max_size = -1", "a size such as"),
    ] {
        r.write(".vexillum/config.toml", format!("[transcripts]\n{setting}"));
        assert_has!(r.exits(1, "git vx prune"), "line 2", said);
    }
}

/// Leaves one idle camp too many, and returns its path.
fn with_a_spare_camp(r: &Repo) -> String {
    r.configure("soldiers.max_parallel = 1");
    let ids = [r.done("save a"), r.done("save b")];
    let camp = r.show(&ids[1])["camp"].as_str().unwrap().to_owned();
    r.ok(f!("git vx land {}", ids.join(" ")));
    await_runners(r);
    camp
}

#[test]
#[cfg(target_os = "linux")]
fn a_spare_camp_stays_while_somebody_works_in_it() {
    let r = Repo::new();
    let camp = with_a_spare_camp(&r);
    let said = r.exits(
        0,
        f!("(cd {camp}; git -C {} vx prune; true)", r.path.display()),
    );
    assert_has!(said, "stays, since some process works in it");
    r.ok(f!("test -d {camp}; git vx prune; test ! -e {camp}"));
}

#[test]
fn doctor_tells_of_work_that_the_upkeep_salvaged() {
    let r = Repo::new();
    let camp = with_a_spare_camp(&r);
    r.ok(f!("echo mine >{camp}/notes"));
    later(&r).ok("git vx strike $(git vx add x --run true)");
    let log = r.path.join(".git/vexillum/upkeep.log");
    eventually("the salvage", || {
        std::fs::read_to_string(&log).is_ok_and(|text| text.contains("salvage/"))
    });
    assert_has!(r.run("git vx doctor").stdout, "the upkeep salvaged work");
}
