//! What `status --forecast` costs, and what one bad mission does to it.

use serde_json::{Value, json};

use crate::support::Repo;

/// How often it starts `git merge-tree`.
fn merges(r: &Repo) -> usize {
    let trace = r.exits(0, "VEXILLUM_TRACE=1 git vx status --forecast");
    trace.matches("\"merge-tree\"").count()
}

#[test]
fn missions_on_different_files_are_merged_only_with_their_base() {
    let r = Repo::new();
    for number in 0..5 {
        r.done(f!("save src/{number}"));
    }
    r.ok("save moved");
    assert_eq!(merges(&r), 5);
}

#[test]
fn missions_on_one_file_start_no_git_for_each_pair_and_leave_no_merges_behind() {
    let r = Repo::new();
    r.ok("seq 50 >shared; git add shared; git commit -qm Shared");
    let edit = |line| {
        r.done(f!(
            "sed '{line}s/$/ '$VEXILLUM_TASK/ shared >new; mv new shared; git commit -qam Edit"
        ))
    };
    let ids = [1, 20, 1, 40, 20, 1].map(edit);
    let blobs = || r.ok("git cat-file --batch-all-objects --batch-check | grep -c blob");
    r.ok("git vx status");
    let blobs_before = blobs();

    assert_eq!(merges(&r), 5);
    assert_eq!(blobs(), blobs_before);
    let forecasts = r.json("status --forecast")["forecast"].clone();
    for (position, expected) in [(0, &[2, 5][..]), (1, &[4]), (3, &[]), (5, &[0, 2])] {
        let mut forecasts = forecasts.as_array().unwrap().iter();
        let forecast = forecasts.find(|it| it["id"] == *ids[position]).unwrap();
        let collisions = expected
            .iter()
            .map(|other| json!({"with": ids[*other], "files": ["shared"]}));
        assert_eq!(forecast["collisions"], Value::from_iter(collisions));
    }
}

#[test]
fn a_file_collides_with_a_folder_of_its_name_in_either_order() {
    let r = Repo::new();
    let ids = ["save name", "save name/file", "save name other"].map(|soldier| r.done(soldier));
    let collisions = &r.json("status --forecast")["forecast"][1]["collisions"];
    assert_eq!(
        [&collisions[0]["with"], &collisions[1]["with"]],
        [&ids[0], &ids[2]]
    );
}

#[test]
fn a_mission_that_cannot_be_merged_leaves_the_others_their_forecast() {
    let r = Repo::new();
    let bad = r.done("save bad");
    let good = r.done("save good");
    r.ok(f!("git update-ref refs/heads/vexillum/{bad} $(git commit-tree -m Unrelated vexillum/{bad}^{{tree}})"));
    let ran = r.run("git vx status --forecast");
    assert_has!(ran.stderr, f!("{} has no forecast", &bad[..8]));
    assert_has!(ran.stdout, f!("{}  lands cleanly", &good[..8]));
}
