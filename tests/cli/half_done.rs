//! A landing never leaves the user's checkout half updated, and waits for a lock that git holds.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use crate::support::{ROOT, Repo, eventually};

/// Prints the branch, the index, and every folder, link and file with its mode and content.
pub const CHECKOUT: &str = "git rev-parse main; git ls-files --stage
    find . -name .git -prune -o -type d -print -o -type l -exec sh -c 'echo $0 $(readlink $0)' {} \\; \
        -o -exec cksum {} \\; -perm -100 -print | sort";

const LOCKS: &str = "find .git -name '*.lock' -not -path '.git/vexillum/*'";

/// Git writes the files in the order of their names, so this one comes last.
const LAST_FILE: usize = 7;

/// The task `job` is done. It changes files in every way that there is.
pub fn with_every_kind_of_change(r: Repo) -> Repo {
    r.ok(f!("wire={ROOT}/tests/support/fakes/tripwire
         git config filter.wire.smudge \"$wire smudge %f\"
         printf '* filter=wire\\n*.crlf text eol=crlf\\n' >.gitattributes
         mkdir was-folder; seq 400 >edited.crlf
         for file in deleted mode was-file was-folder/a zz-last; do echo old >$file; done
         ln -s mode link; git add -A 2>/dev/null; git commit -qm files
         rm edited.crlf; git checkout -q edited.crlf"));
    r.ok(
        "git vx dispatch job --wait --run 'rm -r deleted was-file was-folder link
             mkdir -p was-file new/deep; seq 900 >edited.crlf; chmod +x mode; ln -s zz-last link
             for file in new/deep/file was-file/b was-folder work zz-last; do echo work >$file; done
             git add -A; git commit -qm \"Save work\"'",
    );
    r
}

/// Runs `git vx <verb>` in a process group of its own, which gets `signal` from the tripwire's Nth
/// call. Returns the signal of which it died.
pub fn trip(r: &Repo, verb: &str, signal: &str, at: usize) -> Option<i32> {
    r.ok(f!("echo {signal} {at} >$T/trip; : >$T/passed"));
    let mut command = r.command(r.top().join("bin/git-vx"));
    let output = command.args(verb.split(' ')).process_group(0).output();
    output.unwrap().status.signal()
}

fn kill_at_the_last_file(r: &Repo) {
    assert_eq!(trip(r, "land job", "KILL", LAST_FILE), Some(9));
    assert_has!(r.ok("tail -1 $T/passed"), "zz-last");
    assert_eq!(r.ok("cat work"), "work");
}

#[track_caller]
fn assert_lands(r: &Repo) {
    r.ok("git vx land job");
    assert_eq!(r.ok("cat zz-last"), "work");
    assert_eq!(r.ok("git status --porcelain"), "");
    assert_eq!(r.ok(LOCKS), "");
}

#[test]
fn after_a_signal_the_files_are_back_before_land_has_ended() {
    let r = with_every_kind_of_change(Repo::new());
    let before = r.ok(CHECKOUT);
    for (name, number) in [("TERM", 15), ("HUP", 1)] {
        assert_eq!(trip(&r, "land job", name, LAST_FILE), Some(number));
        assert_eq!(r.ok(CHECKOUT), before, "{name}");
        assert_eq!(r.ok(LOCKS), "");
    }
    assert_lands(&r);
}

#[test]
fn after_a_kill_doctor_says_so_and_any_other_verb_puts_the_files_back() {
    let r = with_every_kind_of_change(Repo::new());
    let before = r.ok(CHECKOUT);
    for verb in ["status", "doctor --repair"] {
        kill_at_the_last_file(&r);
        // As a kill in the middle of a write would.
        r.ok("head -c 1024 edited.crlf >$T/cut; cat $T/cut >edited.crlf; : >work");
        let doctor = r.run("git vx doctor");
        assert_eq!(doctor.code, 1);
        assert_has!(doctor.stdout, "a landing on main was cut short");
        assert!(!doctor.stdout.contains("index.lock"), "{}", doctor.stdout);

        let ran = r.run(f!("git vx {verb}"));
        assert_eq!(ran.code, 0, "{}", ran.stdout);
        assert_has!(ran.stderr, "are back as they were");
        assert_eq!(r.ok(CHECKOUT), before, "{verb}");
        assert_eq!(r.ok(LOCKS), "");
    }
    assert_lands(&r);
}

#[test]
fn a_kill_is_undone_in_a_reftable_repository_too() {
    if Repo::new().run("git init --ref-format=reftable $T/x").code != 0 {
        return;
    }
    let r = with_every_kind_of_change(Repo::with("--ref-format=reftable"));
    kill_at_the_last_file(&r);
    assert_lands(&r);
}

#[test]
fn what_the_user_changed_before_or_since_the_kill_stays() {
    let r = with_every_kind_of_change(Repo::new());
    r.ok("rm mode; echo mine >README.md");
    kill_at_the_last_file(&r);
    r.ok("rm .git/index.lock
          seq 899 | sed 's/$/\r/' >edited.crlf; echo mine >zz-last; echo mine >new/deep/other
          chmod +x work; echo staged >deleted; git add deleted");

    let told = r.exits(0, "git vx status");
    assert_has!(told, "left 4 files", "deleted, edited.crlf, work, zz-last");
    assert_eq!(
        r.ok("git status --porcelain -uall"),
        " M README.md\nM  deleted\n M edited.crlf\n D mode\n M zz-last\n?? new/deep/other\n?? work"
    );
    assert_eq!(r.ok("cat zz-last deleted"), "mine\nstaged");
    assert_has!(r.exits(1, "git vx land job"), "it would overwrite");
}

#[test]
fn an_edit_that_is_saved_during_the_undo_stays() {
    let r = with_every_kind_of_change(Repo::new());
    kill_at_the_last_file(&r);
    // The undo hashes the files in order, so it has judged `edited.crlf` when it comes to `work`.
    r.script(
        "$T/editor",
        "test $1 != work || echo mine >edited.crlf; cat",
    );
    r.ok("git config filter.wire.clean \"$T/editor %f\"");
    assert_has!(r.exits(0, "git vx status"), "left 1 file", "edited.crlf");
    assert_eq!(r.ok("cat edited.crlf"), "mine");
}

#[test]
fn a_landing_that_git_refuses_puts_nothing_back() {
    let r = Repo::new();
    r.ok("save a; save b");
    let id = r.done("save a new; save b new");
    // This hook runs after the journal is written, and before git looks at the files.
    r.script(
        ".git/hooks/reference-transaction",
        "test $1 != prepared || : >b",
    );
    let said = r.exits(1, f!("echo mine >a; git vx land {id}"));
    assert_has!(said, "it would overwrite");
    assert_eq!(r.ok("cat a b"), "mine");
}

#[test]
fn one_repair_removes_a_stale_lock_and_then_undoes_the_landing() {
    let r = with_every_kind_of_change(Repo::new());
    let before = r.ok(CHECKOUT);
    kill_at_the_last_file(&r);
    r.ok("rm .git/index.lock; touch -t 200101010000 .git/index.lock; git vx doctor --repair");
    assert_eq!(r.ok(CHECKOUT), before);
}

#[test]
fn a_stop_while_the_files_are_written_puts_them_back() {
    let r = Repo::new();
    r.ok("echo '[ab] filter=slow' >.gitattributes; git add -A; save a; save b");
    let hangs = "if [ $1 = b ] && [ $PWD = $T/repo ] && mkdir $T/writing; then sleep 1000; fi; cat";
    r.script("$T/slow", hangs);
    r.ok("git config filter.slow.smudge \"$T/slow %f\"");
    let before = r.ok(CHECKOUT);
    r.ok(
        "git vx dispatch job --land --check true --run 'save a new; save b new'; await writing
          test $(cat a) = new; git vx stop job",
    );
    assert_eq!(r.ok(CHECKOUT), before);
    assert_eq!(r.ok(LOCKS), "");
}

#[test]
fn a_lock_that_another_git_has_taken_since_the_kill_stays() {
    let r = with_every_kind_of_change(Repo::new());
    kill_at_the_last_file(&r);
    r.ok("rm .git/index.lock; touch -t 200101010000 .git/index.lock");
    assert_has!(r.exits(0, "git vx status"), "cannot be put back yet");
    r.ok("rm .git/index.lock");
    assert_lands(&r);
}

#[test]
fn a_kill_after_the_branch_has_moved_is_finished_even_if_the_user_has_removed_the_lock() {
    for since in ["true", "rm .git/index.lock"] {
        let r = with_every_kind_of_change(Repo::new());
        r.script(
            ".git/hooks/reference-transaction",
            "test $1 != committed || { rm $0; kill -9 0; }",
        );
        assert_eq!(trip(&r, "land job", "KILL", 999), Some(9));
        r.ok(since);
        assert_has!(r.exits(0, "git vx status"), "is now complete");
        assert_eq!(r.ok("git status --porcelain"), "");
        assert!(r.show("job")["landed"].is_object());
        assert_lands(&r);
    }
}

#[test]
fn a_git_that_outlives_its_landing_is_waited_for() {
    let r = with_every_kind_of_change(Repo::new());
    r.script(
        "$T/slow",
        "if [ $1 = work ] && mkdir $T/writing; then await go; fi; cat",
    );
    r.ok("git config filter.wire.smudge \"$T/slow %f\"
          git-vx land job >/dev/null 2>&1 & await writing; kill -9 $!");
    assert_eq!(r.exits(0, "git vx status"), "");
    assert_eq!(r.ok("cat was-folder"), "work");
    r.ok("(sleep 0.3; touch $T/go) >/dev/null 2>&1 &");
    assert_lands(&r);
}

#[test]
fn a_file_that_cannot_be_written_whole_is_put_back_at_once() {
    let r = Repo::new();
    r.ok(
        "save big; git vx dispatch job --wait --run 'save a; seq 99999 >big; git commit -qam big'",
    );
    let before = r.ok(CHECKOUT);
    r.exits(1, "ulimit -f 200; git vx land job");
    assert_eq!(r.ok(CHECKOUT), before);
    r.ok("git vx land job; test $(wc -l <big) = 99999");
}

#[test]
fn locks_that_git_holds_for_a_moment_are_waited_for() {
    let r = Repo::new();
    let id = r.done("save a");
    let branch = format!("refs/heads/vexillum/{id}");
    r.ok(f!("cd .git; mkdir -p refs/heads/vexillum
         touch index.lock refs/heads/main.lock {branch}.lock
         (for lock in refs/heads/main index {branch}; do sleep 0.8; rm $lock.lock; done) &
         cd ..; git vx land {id}; wait"));
    assert_eq!(r.ok("cat a; git branch --list 'vexillum/*'"), "a");
}

#[test]
fn an_old_lock_that_a_killed_git_left_on_head_stops_no_landing() {
    let r = Repo::new();
    let id = r.done("save a");
    r.ok(f!(
        "touch -t 200101010000 .git/HEAD.lock; git vx land {id}; test -e a"
    ));
}

#[test]
fn a_soldiers_commit_starts_no_housekeeping_for_the_turns_end_to_kill() {
    let r = Repo::new();
    r.ok("git config maintenance.auto true");
    r.done("touch a; git add a; GIT_TRACE=$T/trace git commit -qm Work");
    let trace = r.ok("cat $T/trace");
    assert_has!(trace, "git commit");
    assert!(!trace.contains("maintenance run"), "{trace}");
}

#[test]
fn a_lock_that_stays_is_named_and_left() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'echo >>$T/runs'");
    r.done("save a");
    r.done("save b");
    r.ok("touch -t 200101010000 .git/index.lock");
    assert_has!(
        r.exits(1, "git vx land --all"),
        "another git holds",
        "index.lock"
    );
    assert_eq!(r.ok("grep -c '' $T/runs"), "1");
    r.ok("rm .git/index.lock; git vx land --all; cat a b");
}

#[test]
fn an_autostash_cannot_take_the_landing_for_the_users_changes() {
    let r = Repo::new();
    r.ok("git branch other; save mine");
    let id = r.done("save a; save README.md landed");
    // This hook runs when the files are written, and the branch has not moved yet.
    r.script(
        ".git/hooks/post-index-change",
        "rm $0; unset GIT_INDEX_FILE; git rebase --autostash other; touch $T/tried",
    );
    r.ok(f!("git vx land {id}; test -e $T/tried"));
    assert_eq!(r.ok("git status --porcelain; git stash list"), "");
    assert_eq!(
        r.ok("git branch --show-current; cat README.md"),
        "main\nlanded"
    );
}

#[test]
fn a_chain_lands_with_few_descriptors_while_git_status_runs_without_a_pause() {
    const TASKS: usize = 12;
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'true'");
    let mut plan = String::new();
    for n in 1..=TASKS {
        plan += &format!("[[task]]\nname = 't{n}'\nprompt = 'p'\nland = true\nrun = 'save f{n}'\n");
        if n > 1 {
            plan += &format!("after = 't{}'\n", n - 1);
        }
    }
    r.write("../plan", plan);
    r.ok("(while [ -e $T/plan ]; do git status; done; touch $T/ended) >/dev/null 2>&1 &");
    r.ok(f!(
        "ulimit -n 64; git vx add --plan ../plan; git vx start --all
         git vx wait t{TASKS} --timeout 120s; rm $T/plan"
    ));
    eventually("the loop's end", || r.top().join("ended").exists());
    assert_eq!(r.ok("ls f*").lines().count(), TASKS);
    assert_eq!(r.ok("git status --porcelain"), "");
}
