//! Plain git commands keep the ledger true, and the user's own hooks are never harmed.

use crate::support::{BINARY, Repo, quote};

/// The scripts of the first release, which stay in users' repositories after an upgrade.
const RELEASED_CAMP_SCRIPT: &str = include_str!("released_hooks/camp");
const RELEASED_CHECKOUT_SCRIPT: &str = include_str!("released_hooks/checkout");

/// Writes an executable file through a child, for the reason that `Repo::script` gives.
fn install(r: &Repo, path: &str, text: &str) {
    r.ok(f!(
        "rm -f {path}; printf %s {} >{path}; chmod +x {path}",
        quote(text)
    ));
}

/// Commits a change in the camp, and returns the message with `T` for the task's trailer.
fn committed_message(camp: &Repo, id: &str, command: &str) -> String {
    camp.ok(f!("echo x >>README.md; git add README.md; {command}"));
    camp.ok("git log -1 --format=%B")
        .replace(f!("Vexillum-Task: {id}"), "T")
}

/// How many events of one type the ledger has for a task. No verb runs, so only hooks can have
/// written them.
fn count_events(r: &Repo, id: &str, event_type: &str) -> usize {
    let note = r.ok(f!("git notes --ref=vexillum show {id}"));
    let quoted_type = format!("\"{event_type}\"");
    note.lines()
        .filter(|line| line.contains(&quoted_type))
        .count()
}

/// Fails if the environment that a soldier wrote to `$T/env` has anything that git sets for a hook.
#[track_caller]
fn assert_nothing_of_the_hook_was_inherited(r: &Repo) {
    let environment = r.ok("cat $T/env");
    assert_has!(&environment, "VEXILLUM_TASK=");
    for start in [
        "GIT_AUTHOR_",
        "GIT_DIR=",
        "GIT_EDITOR=",
        "GIT_INDEX_FILE=",
        "GIT_PREFIX=",
        "GIT_REFLOG_ACTION=",
        "GITHEAD_",
    ] {
        let inherited = environment.lines().find(|line| line.starts_with(start));
        assert_eq!(inherited, None);
    }
}

#[test]
fn a_manual_task_goes_from_dispatch_to_struck_with_only_commit_and_merge() {
    let r = Repo::new();
    r.ok("git vx init");
    let (id, camp) = r.manual();
    camp.ok("save a");
    assert_has!(r.ok("git vx"), "working", "1 commit");
    assert_eq!(
        camp.ok("git log -1 --format='%(trailers:key=Vexillum-Task,valueonly)'"),
        id
    );
    camp.ok("save b b -m 'Delivered: both files'");
    assert_has!(
        r.ok("git log -1 --format=%s refs/vexillum/tasks"),
        f!("{id} done: both files")
    );
    r.ok(f!("git merge -q vexillum/{id}"));
    assert_has!(
        r.ok("git log -2 --format=%s refs/vexillum/tasks"),
        "landed",
        "struck"
    );
    assert_has!(
        r.ok("git notes --ref=vexillum-receipts show HEAD~1"),
        "soldier: manual",
        "unchecked"
    );
    assert_eq!(r.ok("git for-each-ref refs/heads/vexillum"), "");
}

#[test]
fn finish_finds_that_a_manual_task_was_merged_before_it_was_delivered() {
    let r = Repo::new();
    let (id, camp) = r.manual();
    camp.ok("save a");
    r.ok(f!("git merge -q vexillum/{id}"));
    let task = r.json(f!("finish {id}"));
    assert_eq!(task["status"], "done");
    assert_eq!(task["landed"]["into"], "main");
    assert!(task.get("error").is_none());
}

#[test]
fn a_call_in_the_users_own_hook_counts_only_where_it_runs_and_acts_once_in_a_camp() {
    let r = Repo::new();
    let call = "git-vx hook post-commit";
    for idle in [
        f!("exit 0\n{call}"),
        f!("# {call}"),
        f!("exec true\n{call}"),
    ] {
        r.script(".git/hooks/post-commit", idle);
        assert_has!(
            r.run("git vx doctor").stdout,
            "post-commit does not call git vx"
        );
    }
    r.script(
        ".git/hooks/post-commit",
        f!("exec </dev/null\n{call}\nexit 0"),
    );
    assert_has!(r.run("git vx doctor").stdout, "post-commit fires");
    let (id, camp) = r.manual();
    camp.ok("touch a; git add a; git commit -m a -m 'Delivered: a'");
    assert_eq!(count_events(&r, &id, "ended"), 1);
    r.ok("git vx init --remove; test ! -e .git/vexillum/hooks");
}

#[test]
fn commits_are_still_recorded_when_the_binary_moves_or_the_user_adds_a_hook() {
    let r = Repo::new();
    r.ok("mkdir \"$T/o ld\"; cp -L $T/bin/git-vx \"$T/o ld\"");
    let id = r.ok("\"$T/o ld/git-vx\" dispatch --harness manual x");
    let camp = r.camp(&id);
    camp.ok("save a");
    camp.ok("mv \"$T/o ld\" $T/old; PATH=$T/old:$PATH save moved");
    camp.ok("rm -r $T/old; save b");

    r.script(".git/hooks/post-commit", "touch $T/mine");
    camp.ok("save c; test -e $T/mine");
    r.ok("rm .git/hooks/post-commit");
    camp.ok("save d");
    assert_eq!(count_events(&r, &id, "committed"), 5);
}

#[test]
fn a_manual_task_can_ask_and_pause_and_cannot_push() {
    let r = Repo::new().with_origin();
    let (id, camp) = r.manual();
    camp.ok("git vx ask Which? --option This");
    assert_eq!(r.state(&id), "blocked");
    assert_eq!(r.json(f!("decide {id} 1"))["status"], "running");
    camp.ok("git vx pause lunch");
    assert_eq!(r.show(&id)["pause"]["reason"], "lunch");
    assert_has!(
        camp.exits(1, "save a; git push origin HEAD"),
        "nothing is pushed from a camp"
    );
    assert_eq!(r.show(&id)["pause"], serde_json::Value::Null);
    r.exits(1, "git vx ask 'From the checkout?'");
    assert_eq!(r.json(f!("finish {id}"))["status"], "done");
}

/// Whether a task with two commits counts as landed after `script`, in which `$B` is its branch.
fn is_landed_after(script: &str) -> bool {
    let r = Repo::new();
    let id = r.done("save a; save b");
    let without_work = r.ended("", "true");
    r.ok(f!("B=vexillum/{id}; {script}"));
    let is_landed = r.json("status")["tasks"][0]["landed"].is_object();
    assert_eq!(r.show(&id)["open"], true, "{script}");
    assert!(r.show(&without_work)["landed"].is_null(), "{script}");
    is_landed
}

#[test]
fn work_that_plain_git_brought_to_the_base_has_landed() {
    for script in [
        "git merge -q $B",
        "save other; git merge -q -m m $B",
        "git merge -q --squash $B; git commit -qm squashed",
        "git merge -q --squash $B; git commit -qm squashed; save a edited",
        "save other; git cherry-pick ..$B",
        "save a theirs; git merge -q $B || true; echo both >a; git commit -qam merge",
        "git clone -q . $T/c
        (cd $T/c; git merge -q --squash origin/$B; git commit -qm s; save a edited)
        save other; git pull -q --no-edit $T/c main",
    ] {
        assert!(is_landed_after(script), "{script}");
    }
}

#[test]
fn work_that_is_not_wholly_on_the_base_has_not_landed() {
    for script in [
        "git merge -q --squash $B",
        "git merge -q -s ours -m m $B; save a unrelated",
        "git cherry-pick $B~1",
        "git switch -qc side; git merge -q $B",
        "git merge -q --squash $B; git commit -qm squashed; git revert --no-edit HEAD",
    ] {
        assert!(!is_landed_after(script), "{script}");
    }
}

#[test]
fn the_checkouts_hook_strikes_only_a_clean_camp_and_credits_a_tree_that_passed() {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'true'");
    r.ok("git vx init");
    let clean = r.done("save a");
    let dirty = r.done("save b; touch draft");
    let child = r.dispatch(f!("--after {clean}"), "test -e a && save c");
    r.ok(f!("git vx verify {clean}"));
    r.ok(f!(
        "git merge -q --squash vexillum/{clean}; git commit -qm squashed"
    ));
    assert_has!(
        r.ok("git notes --ref=vexillum-receipts show"),
        "check: true exit 0"
    );
    assert_eq!(r.settle(&child), "done");
    r.ok(f!("git merge -q -m m vexillum/{dirty}"));
    assert_has!(r.ok("git notes --ref=vexillum-receipts show"), "unchecked");
    assert_eq!(r.show(&clean)["open"], false);
    assert_eq!(r.show(&dirty)["open"], true);
}

#[test]
fn a_dependant_that_a_merge_starts_keeps_its_detached_commit_at_landing() {
    let r = Repo::new();
    r.ok("git vx init");
    let parent = r.done("save a");
    let soldier = "env >$T/env
        git checkout -q --detach; save side; git rev-parse HEAD >$T/side
        git checkout -q vexillum/$VEXILLUM_TASK; save b";
    // In a sandbox, that commit would be salvaged when the turn ends.
    let child = r.dispatch(f!("--after {parent} --sandbox off"), soldier);
    r.ok(f!("git merge -q vexillum/{parent}"));
    // No verb runs before this, so it is the hook that started the dependant.
    r.ok("await side");
    assert_eq!(r.settle(&child), "done");
    assert_nothing_of_the_hook_was_inherited(&r);

    r.ok(f!("git vx land {child}"));
    assert_eq!(r.show(&child)["open"], true, "its camp holds a commit");
    r.ok(f!("git vx strike {child} --discard"));
    r.ok("git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(r.ok("git show $(cat $T/side):side"), "side");
}

#[test]
fn a_dependant_that_a_commit_starts_does_not_take_that_commits_author_or_date() {
    let r = Repo::new();
    r.ok("git vx init");
    let parent = r.done("save a");
    let child = r.dispatch(f!("--after {parent}"), "env >$T/env; save b");
    r.ok(f!("git merge -q --squash vexillum/{parent}"));
    r.ok("git commit -qm s --author 'Other <other@example.invalid>' --date 2001-01-01T12:00:00Z");
    // No verb runs before this, so it is the hook that started the dependant.
    r.ok("await env");
    assert_eq!(r.settle(&child), "done");
    assert_nothing_of_the_hook_was_inherited(&r);

    let show = |format| r.ok(f!("git log -1 --format='{format}' vexillum/{child}"));
    assert_eq!(
        show("%s by %an <%ae>"),
        "Save b by Test <test@example.invalid>"
    );
    assert!(!show("%as").starts_with("2001"));
}

#[test]
fn the_camp_hooks_of_the_first_release_work_until_a_commit_refreshes_them() {
    let r = Repo::new();
    let (id, camp) = r.manual();
    let folder = "$T/repo/.git/vexillum/hooks";
    r.ok(f!("rm {folder}/commit-msg"));
    for name in ["pre-commit", "prepare-commit-msg", "pre-push"] {
        install(&r, f!("{folder}/{name}"), RELEASED_CAMP_SCRIPT);
    }
    let post_commit =
        format!("#!{BINARY} __post-commit\n# Installed by git vx, which overwrites any change.\n");
    install(&r, f!("{folder}/post-commit"), &post_commit);

    // This skips `pre-commit`, which is what refreshes the hooks.
    let message = committed_message(&camp, &id, "git commit -qm old --no-verify");
    assert_eq!(message, "old\n\nT");
    assert_eq!(count_events(&r, &id, "committed"), 1);
    assert_eq!(r.ok(f!("cat {folder}/post-commit")), post_commit.trim_end());

    // The released `post-commit` would never run this one.
    r.script(".git/hooks/post-commit", "touch $T/mine");
    let message = committed_message(&camp, &id, "git commit -qm new");
    assert_eq!(message, "new\n\nT");
    assert_eq!(count_events(&r, &id, "committed"), 2);
    r.ok(f!(
        "test -e $T/mine; cmp {folder}/pre-commit {folder}/post-commit"
    ));
}

#[test]
fn the_checkout_hook_of_the_first_release_works_and_is_removed_unless_it_was_edited() {
    let r = Repo::new();
    let id = r.done("save a");
    install(&r, ".git/hooks/post-merge", RELEASED_CHECKOUT_SCRIPT);
    // The edit keeps the script's length and its opening lines.
    let edited = RELEASED_CHECKOUT_SCRIPT.replace("exit 0", ": mine");
    install(&r, ".git/hooks/post-commit", &edited);

    r.ok(f!("git merge -q vexillum/{id}"));
    assert_has!(r.ok("git log -1 --format=%s refs/vexillum/tasks"), "struck");

    r.ok("git vx init; git vx init --remove; test ! -e .git/hooks/post-merge");
    assert_eq!(r.ok("cat .git/hooks/post-commit"), edited.trim_end());
}

#[test]
fn called_from_a_hook_it_never_resets_the_users_worktree() {
    let r = Repo::new();
    let earlier = r.done("save warm");
    r.ok(f!("git vx land {earlier}"));
    r.ok("git worktree add -q -b mine $T/mine");
    r.script(
        ".git/hooks/post-commit",
        "[ $PWD != $T/mine ] || git vx dispatch x --wait --run 'save b' >$T/id",
    );
    let mine = r.at("mine");
    mine.ok("echo draft >README.md; save a");
    assert_eq!(mine.ok("git status --porcelain"), " M README.md");
    assert_eq!(mine.ok("git branch --show-current"), "mine");
    assert_eq!(r.state(&r.ok("cat $T/id")), "done");
}

#[test]
fn a_hook_neither_deadlocks_nor_waits_long_while_git_vx_holds_its_lock() {
    let r = Repo::new();
    r.ok("git vx init");
    let a = r.done("save a");
    let b = r.done("save b");
    r.script(
        ".git/hooks/reference-transaction",
        "git vx status >/dev/null; git vx hook post-merge",
    );
    r.ok(f!("git vx land {a}; rm .git/hooks/reference-transaction"));
    let lock = std::fs::File::open(r.path.join(".git/vexillum/ledger.lock")).unwrap();
    lock.lock().unwrap();
    r.ok(f!("git merge -q -m m vexillum/{b}"));
    lock.unlock().unwrap();
    assert!(r.show(&b)["landed"].is_object());
}

#[test]
fn the_users_hooks_run_in_camps_with_the_same_arguments_stdin_and_effect() {
    let r = Repo::new().with_origin();
    r.script(
        ".git/hooks/pre-commit",
        ". \"$(dirname \"$0\")/sibling\"; test ! -e forbidden",
    );
    r.write(".git/hooks/sibling", "echo sibling >>$T/log");
    r.script(
        ".git/hooks/pre-push",
        "echo \"$1 $(cut -d' ' -f3)\" >>$T/log",
    );
    r.script(".git/hooks/post-merge", "echo merged >>$T/log");
    let listing = "ls -l .git/hooks | cut -c1-10; cat .git/hooks/*; cat .git/config";
    let before = r.ok(listing);
    assert_has!(
        r.ok("git vx init; git vx init"),
        "git-vx hook post-merge",
        "Nothing to change"
    );
    let (id, camp) = r.manual();
    camp.exits(1, "touch forbidden; save a");
    // One that the user adds while the camp is in use.
    r.script(".git/hooks/commit-msg", "echo Checked: yes >>\"$1\"");
    r.script(
        ".git/hooks/reference-transaction",
        "grep -o refs/heads/vexillum | sed \"s/^/$1 /\" | grep committed >>$T/log; true",
    );
    assert_has!(camp.ok("rm forbidden; save a; git log -1"), "Checked: yes");
    r.ok("rm .git/hooks/commit-msg .git/hooks/reference-transaction");
    r.fake("gh");
    r.ok(f!(
        "git vx finish {id}; git vx ship {id} --no-review --reason x"
    ));
    assert_eq!(
        r.ok("uniq $T/log"),
        format!("sibling\ncommitted refs/heads/vexillum\norigin refs/heads/vexillum/{id}")
    );
    r.ok("git vx init --remove");
    assert_eq!(r.ok(listing), before);
    assert_eq!(r.state(&id), "shipped");
}

#[test]
fn hooks_in_an_ignored_folder_run_in_camps_and_ours_survive_its_reinstallation() {
    let r = Repo::new();
    r.script(".husky/_/pre-commit", "echo \"$PWD\" >>$T/log");
    r.ok("echo '*' >.husky/_/.gitignore; git config core.hooksPath .husky/_");
    assert_has!(r.ok("git vx init"), ".husky/post-merge is not ours");
    let id = r.done("git config core.hooksPath .husky/_; save a");
    assert_eq!(r.ok("cat $T/log"), r.camp(&id).path.to_str().unwrap());
    assert_has!(r.ok(f!("git log -1 vexillum/{id}")), "Vexillum-Task");
}

#[test]
fn a_missing_or_failing_git_vx_never_blocks_a_commit_in_the_checkout() {
    let r = Repo::new();
    r.ok("git vx init; rm $T/bin/git-vx");
    assert_eq!(r.exits(0, "save a"), "");
    r.script("$T/bin/git-vx", "exit 1");
    r.ok("save b; git switch -qc side HEAD~1; git merge -q main");
}

#[test]
fn in_a_camp_an_empty_message_still_aborts_and_the_base_takes_no_commit() {
    let r = Repo::new();
    let (_, camp) = r.manual();
    camp.ok("touch a; git add a");
    for commit in [
        "GIT_EDITOR=true git commit",
        "GIT_EDITOR=true git commit -v",
        "GIT_EDITOR=true git commit -s",
        "GIT_EDITOR=: git commit -v",
        "git commit -m ''",
        "git commit -m '' --no-verify",
        "git config core.commentChar ';'; GIT_EDITOR=true git commit -v",
    ] {
        assert_has!(camp.exits(1, commit), "empty commit message");
    }
    r.ok("git switch -qc other");
    assert_has!(
        camp.exits(1, "git switch -q main; save a"),
        "only a landing moves the base"
    );
}

#[test]
fn the_trailer_joins_the_others_once_and_stays_above_the_comments() {
    let r = Repo::new();
    let (id, camp) = r.manual();
    for (options, message) in [
        ("-m 'fix: a'", "fix: a\n\nT"),
        (
            "-m '#12 100% \\n' -m 'Body: text\nthat goes on'",
            "#12 100% \\n\n\nBody: text\nthat goes on\n\nT",
        ),
        (
            "-s -m a",
            "a\n\nSigned-off-by: Test <test@example.invalid>\nT",
        ),
        (
            "--amend -v",
            "a\n\nSigned-off-by: Test <test@example.invalid>\nT",
        ),
        ("-v -e -m edited", "edited\n\nT"),
        ("-e -m a -m '---' -m b", "a\n\n---\n\nb\n\nT"),
        (
            "-m a -m '---' -m 'Acked-by: Me'",
            "a\n\n---\n\nAcked-by: Me\nT",
        ),
        // Git would respell these, or move the trailer above them, if it wrote the message.
        ("-m a -m https://x.test", "a\n\nhttps://x.test\nT"),
        ("-e -m a -m https://x.test", "a\n\nhttps://x.test\nT"),
        ("-m a -m 'It fixes\n#12'", "a\n\nIt fixes\n#12\n\nT"),
    ] {
        let commit = format!("GIT_EDITOR=true git commit -q {options}");
        assert_eq!(committed_message(&camp, &id, &commit), message);
    }
    let on_branch = camp.ok("git rev-list --reverse main..");
    let on_branch: Vec<_> = on_branch.lines().collect();
    assert_eq!(r.show(&id)["commits"], serde_json::json!(on_branch));
}

#[test]
fn a_message_typed_in_an_editor_and_a_merges_message_get_the_trailer() {
    let r = Repo::new();
    let (id, camp) = r.manual();
    r.script(
        "$T/bin/type-subject",
        "sed '1s/^/typed/' \"$1\" >$T/typed; cp $T/typed \"$1\"",
    );
    r.ok("save theirs; git branch first; save more");
    for (command, message) in [
        ("GIT_EDITOR=type-subject git commit -q", "typed\n\nT"),
        ("GIT_EDITOR=type-subject git commit -qv", "typed\n\nT"),
        (
            "GIT_EDITOR=type-subject git commit -qs",
            "typed\n\nSigned-off-by: Test <test@example.invalid>\nT",
        ),
        ("GIT_EDITOR=: git commit -qve -m a", "a\n\nT"),
        // Git hands the hook a merge's message without a final newline.
        ("git commit -qm a; git merge -q -m m first", "m\n\nT"),
        (
            "git commit -qm a; GIT_EDITOR=true git merge -q -e -m m main",
            "m\n\nT",
        ),
        (
            "git config core.commentChar ';'; GIT_EDITOR=type-subject git commit -qv",
            "typed\n\nT",
        ),
    ] {
        assert_eq!(committed_message(&camp, &id, command), message, "{command}");
    }
}

#[test]
fn the_users_trailer_settings_neither_change_the_trailer_nor_add_others() {
    let r = Repo::new();
    let (id, camp) = r.manual();
    r.ok("git config trailer.ifmissing doNothing; git config --global trailer.separators '#'");
    r.ok("git config trailer.see.command 'echo more'");
    for options in ["", "-e"] {
        let commit = format!(
            "GIT_EDITOR=true git -c trailer.where=start commit -q {options} -m a -m 'Acked-by: Me'"
        );
        assert_eq!(
            committed_message(&camp, &id, &commit),
            "a\n\nAcked-by: Me\nT"
        );
    }
}
