//! Kills git vx before and after its Nth git call, through a `git` on PATH. Inside the update of the
//! checkout, a filter and git's hooks kill it with all its children. The product has no hook for this.
//!
//! A few points of each verb are tried by default. `CRASH_MATRIX=all cargo test crashes` tries
//! every one, as `.ci/run --all` does.

use std::fmt;

use serde_json::Value;

use crate::{
    half_done, lanes, shipping,
    support::{ROOT, Repo, eventually},
};

/// Prints what the user has staged, changed and left untracked in the checkout.
const USERS_FILES: &str = "git diff --cached -- README.md; cat README.md untracked";
/// Prints every line of the ledger.
const EVENTS: &str =
    "git notes --ref=vexillum list | cut -d' ' -f1 | git cat-file --batch= | grep . | sort";

/// The exit code of `wait` while something still runs.
const TIMED_OUT: i32 = 124;

/// Two git calls that start at the same instant can both miss their number, so that neither kills.
/// A point is tried this often before that counts as a failure.
const MOST_TRIES: usize = 3;

/// Where to kill, counting git calls from 1. It is shown as the `git` on PATH reads it.
#[derive(Clone, Copy)]
enum Point {
    Before(usize),
    After(usize),
}

impl Point {
    const NEVER: Self = Self::After(9999);
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Before(call) => write!(f, "before {call}"),
            Self::After(call) => write!(f, "after {call}"),
        }
    }
}

/// What happened in one run of a verb.
struct Run {
    git_calls: usize,
    was_killed: bool,
}

/// A repository that is ready for a verb.
struct Scene {
    repo: Repo,
    /// The verb to kill, with its arguments.
    verb: String,
}

/// For each point, kills the verb in a new scene. `finish` then repeats the verb, and checks that
/// the job is done.
fn matrix(name: &str, prepare: fn() -> Scene, finish: fn(&Repo, &str)) {
    let run = |point: Point| {
        let scene = prepare();
        crash_and_recover(&scene.repo, &scene.verb, point, finish)
    };
    let whole = run(Point::NEVER);
    assert!(!whole.was_killed && whole.git_calls > 1);

    let is_confined = std::env::var_os("VX_TEST_SANDBOX").is_some();
    let points = points_to_try(whole.git_calls);
    for &point in &points {
        let (Point::Before(call) | Point::After(call)) = point;
        let mut most_calls = 0;
        let was_killed = (0..MOST_TRIES).any(|_| {
            let run = run(point);
            most_calls = most_calls.max(run.git_calls);
            run.was_killed
        });
        // A confined turn has more calls whenever it lasts long enough for its commit to be followed.
        let is_past_the_end = is_confined && most_calls < call;
        assert!(
            was_killed || is_past_the_end,
            "{name}: nothing was killed {point}"
        );
    }
    let all = whole.git_calls * 2;
    println!("{name}: {} of {all} kill points passed", points.len());
}

/// Every point, or else three or so, spread evenly back from the last.
fn points_to_try(git_calls: usize) -> Vec<Point> {
    let points = (1..=git_calls).flat_map(|call| [Point::Before(call), Point::After(call)]);
    if std::env::var_os("CRASH_MATRIX").is_some() {
        return points.collect();
    }
    // An odd step takes `Before` and `After` in turn.
    let step = (git_calls * 2 / 3) | 1;
    points.rev().step_by(step).collect()
}

fn crash_and_recover(r: &Repo, verb: &str, point: Point, finish: fn(&Repo, &str)) -> Run {
    r.ok("echo staged >README.md; git add README.md
          echo unstaged >README.md
          echo mine >untracked");
    let users_files = r.ok(USERS_FILES);
    let events_before = r.ok(EVENTS);

    let run = crash(r, verb, point);
    // A test's output is shown only when it fails, and the last such line then says where.
    eprintln!("`{verb}`, {point}: git {}", r.ok("tail -1 $T/calls"));

    r.assert_sound();
    let is_in_base = r.run("git cat-file -e main:work").code == 0;
    // The ledger must agree with git about whether the work has landed.
    for task in r.json("status --all")["tasks"].as_array().unwrap() {
        assert_ne!(task["status"], "running");
        assert_eq!(task["landed"].is_object(), is_in_base);
    }

    finish(r, verb);
    assert_eq!(r.ok(USERS_FILES), users_files);
    let events_after = r.ok(EVENTS);
    for event in events_before.lines() {
        assert!(events_after.contains(event), "lost: {event}");
    }
    r.ok("git gc -q --prune=now; git vx doctor");
    r.assert_sound();
    run
}

/// Runs `verb` until the kill, and waits for whatever it had started.
fn crash(r: &Repo, verb: &str, point: Point) -> Run {
    r.fake("git");
    r.run(f!("echo {point} >$T/crash; git-vx {verb}"));
    // The runner, and any git that the killed process had started, end on their own.
    eventually("quiet", || {
        let is_running = r.run("git-vx wait --timeout 0").code == TIMED_OUT;
        !is_running && r.ok("find .git/refs .git/HEAD* -name '*.lock'").is_empty()
    });
    // A task that was only queued just now is waited for too, however it ends.
    for task in r.json("status")["tasks"].as_array().unwrap() {
        r.run(f!("git-vx wait {}", task["id"]));
    }

    // The `git` on PATH removes this file when it kills.
    let was_killed = !r.top().join("crash").exists();
    if was_killed {
        eventually("the kill", || r.top().join("killed").exists());
    }
    let git_calls = r.ok("rm -f $T/crash; cat $T/calls").lines().count();
    Run {
        git_calls,
        was_killed,
    }
}

fn receipt(r: &Repo) -> String {
    r.ok("git notes --ref=vexillum-receipts show main")
}

/// The file `work` is in the base and in the checkout, nothing was done twice, and nothing is left.
fn assert_landed_once(r: &Repo) {
    assert_eq!(r.ok("cat work"), "work");
    assert_eq!(r.ok("git status --porcelain work"), "");

    let commits = r.ok("git log --format=%s main");
    let count = |start| commits.lines().filter(|it| it.starts_with(start)).count();
    assert_eq!(count("Save work"), 1, "{commits}");
    assert!(count("Merge branch") <= 1, "{commits}");
    let writes = r.ok("git log --format=%s refs/vexillum/tasks");
    assert_eq!(writes.matches("landed:").count(), 1, "{writes}");
    let receipt = receipt(r);
    assert_eq!(receipt.matches("soldier").count(), 1, "{receipt}");

    assert_eq!(
        r.ok("git for-each-ref refs/heads/vexillum refs/heads/codex"),
        ""
    );
    let worktrees = r.ok("git worktree list --porcelain");
    assert!(!worktrees.contains("\nlocked"), "{worktrees}");
}

#[test]
fn dispatch_and_the_end_of_a_turn() {
    let prepare = || Scene {
        repo: Repo::new(),
        verb: "dispatch job --run 'test -e work || save work'".to_owned(),
    };
    matrix("dispatch", prepare, |r, verb| {
        // The verb is repeated only if it was killed before it had made the task.
        r.ok(f!("git vx show job || git vx {verb}"));
        r.ok("git vx resume; git vx wait job; git vx land job");
        assert_landed_once(r);
    });
}

#[test]
fn land() {
    let prepare = || {
        let repo = Repo::new();
        repo.configure("[[check]]\nrun = 'test -e work'");
        let id = repo.done("save work");
        repo.ok("save moved");
        let verb = format!("land {id}");
        Scene { repo, verb }
    };
    matrix("land", prepare, |r, verb| {
        r.ok(f!("git vx {verb}"));
        assert_landed_once(r);
        assert_has!(receipt(r), "check: test -e work exit 0");
    });
}

/// Git runs the filter for each file, and the hooks once it has locked the branch, written the index
/// and moved the branch.
#[test]
fn land_inside_the_update_of_the_checkout() {
    const POINTS: usize = 10;
    let is_whole = std::env::var_os("CRASH_MATRIX").is_some();
    let step = if is_whole { 1 } else { 3 };
    for at in (1..=POINTS).step_by(step) {
        let r = half_done::with_every_kind_of_change(Repo::new());
        r.ok(f!("save moved; echo staged >README.md; git add README.md
             echo unstaged >README.md; echo mine >untracked
             for hook in reference-transaction post-index-change; do
                 ln -s {ROOT}/tests/support/fakes/tripwire .git/hooks/$hook
             done"));
        let users_files = r.ok(USERS_FILES);
        let before = r.ok(half_done::CHECKOUT);

        let signal = half_done::trip(&r, "land job", "KILL", at);
        assert_eq!(signal, Some(9), "nothing was killed at {at}");
        eprintln!("killed in {}", r.ok("tail -1 $T/passed"));

        let has_landed = r.show("job")["landed"].is_object();
        assert_eq!(has_landed, r.run("git cat-file -e main:work").code == 0);
        if !has_landed {
            assert_eq!(r.ok(half_done::CHECKOUT), before);
        }
        r.ok("git vx land job; git gc -q --prune=now; git vx doctor");
        assert_landed_once(&r);
        assert_eq!(r.ok(USERS_FILES), users_files);
        assert_eq!(r.ok("git status --porcelain"), "MM README.md\n?? untracked");
    }
}

#[test]
fn strike_and_then_another_turn() {
    let prepare = || {
        let repo = Repo::new();
        repo.ok(
            "git vx dispatch job --wait --run 'save turn-$VEXILLUM_TURN; echo more >>README.md'",
        );
        let verb = "strike job --discard".to_owned();
        Scene { repo, verb }
    };
    matrix("strike, then a turn", prepare, |r, _| {
        let task = r.show("job");
        if task["open"] == false {
            return;
        }
        r.ok("git vx prompt job more; git vx wait job");
        let branch = task["branch"].as_str().unwrap();
        assert_eq!(r.camp("job").ok("git branch --show-current"), branch);
        r.ok(f!(
            "git cat-file -e {branch}:turn-1; git cat-file -e {branch}:turn-2"
        ));
    });
}

#[test]
fn strike() {
    let prepare = || {
        let repo = Repo::new();
        let id = repo.done(
            "save work
             echo staged >twice; git add twice; echo on-disk >twice
             echo loose >loose
             echo A=1 >.env",
        );
        let verb = format!("strike {id} --discard");
        Scene { repo, verb }
    };
    matrix("strike", prepare, |r, verb| {
        r.ok(f!("git vx {verb}"));
        r.ok("git reflog expire --expire=now --all; git gc -q --prune=now");
        assert_has!(r.ok("cat .git/vexillum/salvage/*/*/.env"), "A=1");
        assert_has!(
            r.ok("git log -p --glob=refs/vexillum-local/salvage"),
            "+work",
            "+staged",
            "+on-disk",
            "+loose"
        );
        assert_eq!(r.json("status")["tasks"], Value::Array(Vec::new()));
        assert_eq!(r.ok("git branch --list 'vexillum/*'"), "");
    });
}

#[test]
fn ship() {
    let prepare = || {
        let repo = shipping::with_forge();
        let id = repo.done("save a");
        let verb = format!("ship {id}");
        Scene { repo, verb }
    };
    matrix("ship", prepare, |r, verb| {
        assert_eq!(r.json(verb)["status"], "shipped");
        // Only one pull request was opened.
        assert_eq!(r.ok("grep -c POST $T/gh.log"), "1");
    });
}

#[test]
fn lane_accept() {
    let prepare = || {
        let repo = Repo::new();
        lanes::with_codex(&repo, "save work");
        repo.ok("git vx lane run x --check 'test -e work'; save moved");
        let verb = "lane accept t_manual".to_owned();
        Scene { repo, verb }
    };
    matrix("lane accept", prepare, |r, verb| {
        assert_has!(r.ok(f!("git vx {verb}")), r#""result":"accepted""#);
        assert_landed_once(r);
    });
}

#[test]
fn sync() {
    let prepare = || {
        let repo = Repo::new().with_origin();
        let mate = repo.another_clone("mate");
        mate.ok("git vx add theirs --run true; git vx sync");
        repo.done("save a");
        let verb = "sync".to_owned();
        Scene { repo, verb }
    };
    matrix("sync", prepare, |r, verb| {
        // Each clone then has the other's task.
        r.ok(f!("git vx {verb}; git vx show theirs"));
        let mate = r.at("mate");
        mate.ok("git vx sync; git vx land do-the-work");
        assert_eq!(mate.ok("cat a"), "a");
    });
}

/// The point at which the matrix finds a camp that is off its branch and still the task's.
#[test]
fn a_turn_after_a_strike_that_was_killed_once_it_had_left_the_branch() {
    let r = Repo::new();
    let id = r.done("save turn-$VEXILLUM_TURN");
    r.script(
        "$T/bin/git",
        r#"$REAL_GIT "$@"; code=$?
           case "$*" in *"update-ref --no-deref HEAD"*) kill -9 $PPID ;; esac; exit $code"#,
    );
    r.exits(137, f!("git-vx strike {id} --discard; true"));
    r.ok(f!(
        "ln -sf $REAL_GIT $T/bin/git
         git vx prompt {id} more; git vx wait {id}; git vx land {id}; cat turn-1 turn-2"
    ));
}
