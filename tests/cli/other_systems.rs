//! The code for macOS, run on this system: no `/proc`, no adoption of orphans, and no news of a file
//! that is still open. Also what WSL lacks.

use crate::support::{Repo, eventually};

fn not_on_linux() -> Repo {
    Repo::new().env("VEXILLUM_TEST_NOT_LINUX", 1)
}

/// Like Apple's own programs, it shows no environment. Its parent ends at once.
const HIDDEN_ORPHAN: &str = "(env -i sleep 1000 & echo $! >$T/orphan)";

#[test]
fn every_stop_ends_the_soldier_also_one_that_ignores_sigterm() {
    let r = not_on_linux();
    for trap in ["", "", "", "", "trap '' TERM;"] {
        let soldier =
            format!("{trap} {HIDDEN_ORPHAN}; echo $$ >$T/pid; touch $T/began; sleep 1000");
        let id = r.dispatch("", &soldier);
        r.ok(f!("await began; rm $T/began; git vx stop {id}"));
        assert!(!r.is_alive(&r.ok("cat $T/pid")), "{trap}");
        assert!(!r.is_alive(&r.ok("cat $T/orphan")), "{trap}");
    }
}

#[test]
fn a_turn_leaves_no_orphan_and_its_work_lands() {
    let r = not_on_linux();
    r.configure("[[check]]\nrun = 'test -e a'");
    let id = r.done(f!("save a; {HIDDEN_ORPHAN}"));
    assert!(!r.is_alive(&r.ok("cat $T/orphan")));
    r.ok(f!("git vx land {id}; test -e a"));
}

#[test]
fn a_killed_runner_takes_its_soldier_with_it() {
    let r = not_on_linux();
    let id = r.dispatch("", "echo $$ >$T/pid; touch $T/began; sleep 1000");
    let soldier = r.ok("await began; cat $T/pid");
    r.kill_runner(&id);
    eventually("the soldier's end", || !r.is_alive(&soldier));
}

#[test]
fn a_transcript_is_followed_while_it_grows() {
    let r = not_on_linux();
    let id = r.dispatch("", "echo one; await more; echo two; await enough");
    r.ok(f!("git vx log -f {id} >$T/seen 2>&1 &"));
    eventually("the first line", || r.ok("cat $T/seen").contains("one"));
    r.ok("touch $T/more");
    eventually("the second line", || r.ok("cat $T/seen").contains("two"));
    r.ok("touch $T/enough");
    r.settle(&id);
}

/// A preloaded library makes `mkfifo` fail as it does on a Windows drive under WSL.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_file_system_without_pipes_is_refused_before_a_task_is_made() {
    let r = Repo::new();
    r.write(
        "../no-pipes.c",
        "#include <errno.h>\nint mkfifo(const char *path, unsigned mode) { errno = EOPNOTSUPP; return -1; }",
    );
    r.ok("cc -shared -fPIC -o $T/no-pipes.so $T/no-pipes.c");
    let library = r.top().join("no-pipes.so");
    let r = r.env("LD_PRELOAD", library.display());
    for verb in [
        "dispatch --run true x",
        "dispatch --harness manual x",
        "doctor",
    ] {
        let said = r.exits(1, f!("git vx {verb} >&2"));
        assert_has!(said, "Windows drive", "clone the repository");
        assert!(!said.contains("resume"), "{said}");
    }
    assert_eq!(r.ok("git for-each-ref refs/notes"), "");
}
