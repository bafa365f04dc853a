//! Paths, names and messages that are not UTF-8.

use crate::support::Repo;

/// `café` in Latin-1, as a word of a shell command.
const LATIN: &str = r#""$(printf 'caf\351')""#;

#[test]
fn a_landing_keeps_a_message_whatever_its_encoding_and_the_users() {
    let r = Repo::new();
    r.ok("git config i18n.commitEncoding KOI8-R; git config i18n.logOutputEncoding UTF-8");
    for strategy in ["squash", "rebase"] {
        for (encoding, bytes, text) in [
            ("ISO-8859-1", r"caf\351", "café"),
            ("Shift_JIS", r"\223\372\226\173", "日本"),
            ("UTF-8", "naïve", "naïve"),
        ] {
            let id = r.done(f!(
                "echo >$VEXILLUM_TASK; git add .; git -c i18n.commitEncoding={encoding} commit -qm \"$(printf '{bytes}')\""
            ));
            r.ok(f!(
                "save moved-{id}; git vx land {id} --strategy {strategy}"
            ));
            assert_eq!(r.ok("git log -1 --format=%s"), text, "{strategy}");
        }
    }
}

#[test]
fn a_report_with_a_stray_byte_is_a_report() {
    let r = Repo::new();
    let id = r.ended(
        "--kind scout",
        f!("echo {LATIN} and more >$VEXILLUM_REPORT"),
    );
    assert_eq!(r.show(&id)["status"], "done");
    assert_has!(r.ok(f!("git vx report {id}")), "caf\u{fffd} and more");
}

// The disks of macOS take only names that are UTF-8.
#[cfg(target_os = "linux")]
mod names {
    use super::*;

    #[test]
    fn a_repository_or_a_home_at_such_a_path_is_refused_before_anything_is_made() {
        let r = Repo::new();
        for (place, hint) in [
            (
                format!("git clone -q . ../{LATIN}; cd ../{LATIN}"),
                "rename",
            ),
            (
                format!("export VEXILLUM_HOME=$T/home/{LATIN}"),
                "VEXILLUM_HOME",
            ),
        ] {
            let said = r.exits(1, f!("{place}; git vx dispatch x --run true"));
            assert_has!(said, "is not UTF-8", hint);
        }
        assert_eq!(
            r.ok("git for-each-ref refs/vexillum; git worktree list | sed 1d"),
            ""
        );
    }

    #[test]
    fn such_a_branch_is_no_base_and_a_soldiers_commit_there_is_saved() {
        let r = Repo::new();
        let id = r.ended("", f!("git switch -qc x{LATIN}; save a"));
        r.ok(f!("git vx strike {id} --discard; git branch -qD x{LATIN}"));
        assert_has!(r.ok("git log --all --format=%s"), "Save a");

        let said = r.exits(1, f!("git switch -qc {LATIN}; git vx add x --run true"));
        assert_has!(said, "whose name is UTF-8", "--base main");
    }

    #[test]
    fn a_landing_updates_a_checkout_of_the_base_at_such_a_path() {
        let r = Repo::new();
        let id = r.done("save a");
        r.ok(f!(
            "git switch -qd; git worktree add -q ../{LATIN} main; git vx land {id}"
        ));
        assert_eq!(
            r.ok(f!("cd ../{LATIN}; git status --porcelain; cat a")),
            "a"
        );
    }
}

#[test]
fn a_clone_that_cannot_get_an_id_says_so_and_queues_nothing() {
    let r = Repo::new();
    let said = r.exits(
        1,
        "mkdir -p .git/vexillum/clone/x; git vx dispatch x --run true",
    );
    assert_has!(said, "this clone cannot be given an id", "vexillum/clone");
    assert_eq!(r.ok("git for-each-ref refs/vexillum"), "");
}
