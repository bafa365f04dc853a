use super::*;

/// Shell functions for a script that does damage.
const TOOLS: &str = r#"tasks=refs/vexillum/tasks
file() { echo .git/objects/$(git rev-parse $1 | sed 's,..,&/,'); }
lose() { rm -f $(for name; do file $name; done); }
fill() { path=$(file $1); cat >../bytes; rm -f $path; mv ../bytes $path; }
"#;

fn damage(scratch: &Scratch, script: &str) {
    scratch.sh(&format!("{TOOLS}{script}"));
}

fn either_storage() -> impl Iterator<Item = Scratch> {
    std::iter::once(Scratch::new()).chain(Scratch::try_init("--ref-format=reftable"))
}

/// Two tasks. The second is told `one`, and then the first is told `two` and `three`.
fn two_tasks(scratch: &Scratch) -> (TaskId, TaskId) {
    let ledger = ledger_of(scratch);
    let (first, second) = (add(&ledger, "First"), add(&ledger, "Second"));
    prompt(&ledger, second, "one");
    prompt(&ledger, first, "two");
    prompt(&ledger, first, "three");
    (first, second)
}

#[track_caller]
fn assert_git_works(scratch: &Scratch) {
    scratch.sh("git fsck --strict; git fetch -q . main:copy; git gc -q --prune=now");
    assert_sound(scratch);
}

#[test]
fn the_loss_of_any_one_object_costs_at_most_one_event_which_is_named() {
    let original = Scratch::new();
    let (first, second) = two_tasks(&original);
    let objects = original.sh("git rev-list --objects --no-object-names refs/vexillum/tasks");
    let mut all_losses = Vec::new();
    for object in objects.lines() {
        let scratch = original.clone_as(object);
        scratch.sh(&format!(
            "rm -rf .git; cp -R ../repo/.git .; {TOOLS} lose {object}"
        ));
        let ledger = ledger_of(&scratch);
        assert!(!ledger.is_sound(NotesRef::Tasks).unwrap(), "{object}");
        assert!(ledger.recover().unwrap());
        assert!(!ledger.recover().unwrap());
        assert_eq!(titles(ledger.open_tasks()), ["First", "Second"]);
        let kept = [prompts(&ledger, first), prompts(&ledger, second)].concat();
        let mut expected = Vec::new();
        for (id, text) in [(second, "one"), (first, "two"), (first, "three")] {
            if !kept.contains(&text.to_owned()) {
                expected.push(format!("{} prompted: {text}", id.short()));
            }
        }
        assert_eq!(ledger.losses().unwrap(), expected, "{object}");
        assert!(expected.len() <= 1);
        all_losses.extend(expected);
        assert_sound(&scratch);
    }
    // The latest note of each task, and the latest top folder.
    assert_eq!(all_losses.len(), 3);
}

#[test]
fn a_read_and_a_write_each_recover_from_a_tip_that_is_empty_torn_or_gone() {
    for script in [
        "lose $tasks",
        "fill $tasks </dev/null",
        "head -c 200 /dev/zero | fill $tasks",
        "head -c 90 $(file $tasks) | fill $tasks",
    ] {
        for (number, scratch) in either_storage().enumerate() {
            scratch.sh("git config core.logAllRefUpdates always");
            let (first, _) = two_tasks(&scratch);
            damage(&scratch, script);
            let ledger = ledger_of(&scratch);
            if number == 0 {
                add(&ledger, "Third");
            }
            assert_eq!(prompts(&ledger, first), ["three", "two"], "{script}");
            let report = ledger.take_recovery_report().unwrap();
            assert!(report.last().unwrap().ends_with("nothing of it was lost"));
            assert!(ledger.take_recovery_report().unwrap().is_empty());
            assert_git_works(&scratch);
        }
    }
}

#[test]
fn destroyed_refs_come_back_with_the_tip_log_or_without() {
    let empty = ": >.git/$tasks; : >.git/refs/vexillum-local/tasks";
    let both = "for copy in $tasks refs/vexillum-local/tasks; do git update-ref";
    let no_tip_log = "rm -r .git/vexillum/recovery";
    for script in [
        empty.to_owned(),
        format!("{no_tip_log}; {empty}; echo junk >.git/refs/notes/vexillum"),
        format!("{both} -d $copy; done"),
        format!("{no_tip_log}; {both} $copy HEAD:README.md; done"),
        "git update-ref -d refs/vexillum-local/tasks; git update-ref $tasks $tasks~3".to_owned(),
    ] {
        let scratch = Scratch::new();
        let (first, _) = two_tasks(&scratch);
        scratch.sh("git pack-refs --all");
        prompt(&ledger_of(&scratch), first, "unpacked");
        let tip = scratch.sha("refs/vexillum/tasks");
        damage(&scratch, &script);
        let ledger = ledger_of(&scratch);
        assert_eq!(ledger.read().unwrap().tip, Some(tip), "{script}");
        assert!(ledger.losses().unwrap().is_empty());
        assert_git_works(&scratch);
    }
}

#[test]
fn a_ledger_with_no_tip_log_goes_back_to_the_commit_before_a_lost_tip() {
    let scratch = Scratch::new();
    let (first, _) = two_tasks(&scratch);
    let tip = scratch.sha("refs/vexillum/tasks").short();
    damage(&scratch, "rm -r .git/vexillum/recovery; lose $tasks");
    let ledger = ledger_of(&scratch);
    assert_eq!(prompts(&ledger, first), ["two"]);
    let loss = format!("whatever the commit {tip} recorded");
    assert_eq!(ledger.losses().unwrap(), [loss]);
    assert_git_works(&scratch);
}

#[test]
fn long_texts_are_kept_from_a_lost_folder_and_a_lost_one_is_named() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let id = add(&ledger, "Task");
    let long = "word ".repeat(2000);
    prompt(&ledger, id, &long);
    damage(&scratch, "lose $tasks:texts");
    assert!(ledger_of(&scratch).recover().unwrap());
    scratch.sh("git prune");
    assert_eq!(prompts(&ledger_of(&scratch), id), [long.as_str()]);

    let blob = ledger.repo.blob_id(long.as_bytes()).unwrap();
    damage(&scratch, &format!("lose {blob}"));
    let ledger = ledger_of(&scratch);
    let error = ledger.text(&Text::Stored { blob }).unwrap_err();
    assert_eq!(error.to_string(), "a long text is lost from the ledger");
    let loss = format!("a long text of {}, the blob {}", id.short(), blob.short());
    assert_eq!(ledger.losses().unwrap(), [loss]);
    assert_git_works(&scratch);
}

#[test]
fn objects_that_are_only_out_of_reach_are_not_given_up() {
    let scratch = Scratch::new();
    two_tasks(&scratch);
    let refs = scratch.sh("git for-each-ref");
    scratch.sh(
        "git repack -qad; mkdir ../away; mv .git/objects/pack ../away
        echo $PWD/../store >.git/objects/info/alternates",
    );
    let error = ledger_of(&scratch).open_tasks().unwrap_err();
    let words = crate::refusal::Refusal::of(&error).in_full();
    assert!(words.contains("cannot open the alternate"), "{words}");
    scratch.sh("mv ../away ../store");
    assert_eq!(scratch.sh("git for-each-ref"), refs);
    assert_eq!(ledger_of(&scratch).open_tasks().unwrap().len(), 2);
}

#[test]
fn the_tip_log_stays_small_and_keeps_the_latest_commits() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let tip_log = ledger.tip_log(NotesRef::Tasks);
    let mut commit = ledger.repo.commit(scratch.sha("HEAD")).unwrap();
    for number in 0..5000 {
        commit.message = number.to_string();
        tip_log.add(std::slice::from_ref(&commit)).unwrap();
    }
    let kept = tip_log.read().unwrap();
    assert!((1000..3500).contains(&kept.len()), "{}", kept.len());
    assert_eq!(kept.last().unwrap().message, "4999");
}
