//! Trying and reading a task's work: `exec`, verbs inside a camp, `diff` and `review`.

use serde_json::json;

use crate::support::{Repo, eventually};

#[test]
fn a_server_runs_in_a_camp_through_two_turns_and_holds_nothing_up() {
    let r = Repo::new();
    r.configure("camp.setup = 'sleep 1; echo ready >$T/set-up'");
    let id = r.dispatch("", "await go; save f$VEXILLUM_TURN");
    r.script(
        "$T/bin/server",
        "cat $T/set-up >$T/seen; echo $VEXILLUM_PORT >$T/port; await end; test -e f2; exit 7",
    );
    std::thread::scope(|scope| {
        let server = scope.spawn(|| r.run(f!("git vx exec {id} -- server")));
        r.ok(f!("await port; touch $T/go; git vx wait {id}; git vx prompt {id} more; git vx wait {id}; touch $T/end"));
        assert_eq!(server.join().unwrap().code, 7);
    });
    assert_eq!(r.ok("cat $T/seen"), "ready");
    assert_eq!(r.show(&id)["port"].to_string(), r.ok("cat $T/port"));
    assert_eq!(r.json(f!("exec {id} -- echo noise"))["exit_code"], 0);
    assert_has!(
        r.exits(1, "git vx add later --run true; git vx exec later -- true"),
        "no camp"
    );
}

#[test]
fn inside_a_camp_the_task_need_not_be_named_and_a_commit_needs_no_finish() {
    let r = Repo::new();
    let id = r.done("save sub/a$VEXILLUM_TURN");
    let camp = r.camp(&id);
    assert_eq!(camp.json("show")["id"], id);
    assert_eq!(camp.ok("cd sub; git vx exec -- ls"), "a1");
    camp.ok(f!(
        "git vx prompt 'One more'; git vx wait {id}; save mine; git vx verify"
    ));
    assert_eq!(
        camp.ok("git vx diff --name-only | xargs"),
        "mine sub/a1 sub/a2"
    );
    assert_eq!(r.show(&id)["commits"].as_array().unwrap().len(), 3);
    r.ok(f!("git vx land {id}; test -e mine"));
    for verb in ["show", "land", "prompt text", "stop", "start", "decide yes"] {
        r.exits(2, f!("git vx {verb}"));
    }
}

#[test]
fn a_diff_is_narrowed_to_paths_from_where_it_is_run() {
    let r = Repo::new();
    r.ok("save src/old");
    let id = r.done("save src/a.rs; save src/deep/b.rs; save srcs/c.md; save top");
    let names = |folder: &str, paths: &str| {
        r.ok(f!(
            "cd {folder}; git vx diff {id} --name-only -- {paths} | xargs"
        ))
    };
    assert_eq!(names(".", "src"), "src/a.rs src/deep/b.rs");
    assert_eq!(names("src", "deep/ ../top"), "src/deep/b.rs top");
    assert_eq!(names(".", "'*.md' nothing"), "srcs/c.md");
    r.ok(f!(
        "git vx diff {id} -- top | git apply; test -e top; test ! -e srcs"
    ));
    assert_has!(
        r.exits(1, f!("git vx diff {id} -- ../x")),
        "outside the repository"
    );
}

#[test]
fn uncommitted_work_is_told_of_apart_from_the_patch() {
    let r = Repo::new();
    let id = r.running(
        "",
        "save a; echo edit >>README.md; echo new >new.py; echo x >.env",
        "true",
    );
    eventually("the commit", || r.show(&id)["commits"][0].is_string());
    let piped = r.run(f!("git vx diff {id}"));
    assert!(
        piped.stdout.contains("b/a") && !piped.stdout.contains("README"),
        "{}",
        piped.stdout
    );
    assert_has!(piped.stderr, "3 uncommitted files: README.md, new.py, .env");
    let diff = &r.json(f!("diff {id}"))["diff"];
    assert_eq!(diff["files"].as_array().unwrap().len(), 1);
    assert_has!(diff["uncommitted"]["patch"], "+edit", "+new");
    assert_eq!(diff["uncommitted"]["withheld"], json!([".env"]));
    assert_has!(r.ok(f!("git vx show {id}")), "3 uncommitted files");
    assert_eq!(
        r.camp(&id)
            .ok("git diff --cached --name-only -- README.md new.py"),
        ""
    );
}

#[test]
fn added_lines_reach_the_soldier_with_their_places_and_a_second_review_shows_only_the_news() {
    let r = Repo::new();
    r.ok("seq 20 >code; git add code; git commit -qm Code");
    let id = r.done(
        "cat >$T/told; if [ $VEXILLUM_TURN = 1 ]; then sed -i.old 's/^12$/twelve/' code; rm code.old; git commit -qam Edit; else save later; fi",
    );
    // It also strips the spaces at the ends of lines, and deletes one line.
    r.script(
        "$T/bin/editor",
        r#"awk '/^diff/ {print "Overall: fine."} /^ 9$/ {next} /^ 14$/ {$0 = $0 "  why here?"} {print}
        /^-12/ {print "Keep this."} /^\+twelve/ {print "Use digits."; print "- always"}' "$1" >"$1.new"; mv "$1.new" "$1""#,
    );
    r.ok(f!("GIT_EDITOR=editor git vx review {id}; git vx wait {id}"));
    assert_has!(
        r.ok("cat $T/told"),
        "commit.\n\nOverall: fine.",
        "code:12 (a line that you removed)\n> 12\nKeep this.",
        "code:12\n> twelve\nUse digits.\n- always",
        "code:14\n> 14\nwhy here?"
    );

    let shown = || r.exits(0, f!("GIT_EDITOR=cat git vx review {id}"));
    let second = shown();
    assert!(
        second.contains("b/later") && !second.contains("twelve"),
        "{second}"
    );
    assert_has!(second, "since your last review", "told nothing");
    assert_has!(shown(), "b/later", "twelve");
    assert_eq!(r.show(&id)["turn"], 2);
}

#[test]
fn a_landing_tells_of_a_server_that_still_runs_in_the_camp() {
    let r = Repo::new();
    let id = r.done("save a");
    let said = r.ok(f!("git vx exec {id} -- sh -c 'touch $T/up; await go' &
        await up; git vx land {id} 2>&1; touch $T/go; wait"));
    assert_has!(said, "still runs in the camp");
}
