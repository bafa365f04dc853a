use super::*;
use crate::refusal::{Code, Refusal};

#[test]
fn a_task_is_found_by_its_id_its_name_or_its_branch() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let id = add(&ledger, "Rename the flag");
    let snapshot = ledger.read().unwrap();
    let names = [
        id.to_string(),
        id.short()[..4].to_uppercase(),
        format!("vexillum/{id}"),
        "rename-the-flag".to_owned(),
    ];
    for name in &names {
        assert_eq!(snapshot.find(name).unwrap().id, id, "{name}");
    }
    assert_eq!(snapshot.find_each(&names).unwrap().len(), 1);

    let too_short = Refusal::of(&snapshot.find(&id.short()[..3]).unwrap_err());
    assert_eq!(too_short.code, Code::NotFound);
    assert_eq!(too_short.evidence, ["an id needs at least 4 digits"]);
}

#[test]
fn a_name_means_the_open_task_and_otherwise_the_latest() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let meant = || ledger.read().unwrap().find("same").unwrap().id;
    let first = add(&ledger, "Same");
    strike(&ledger, first);
    assert_eq!(meant(), first);
    let second = add(&ledger, "Same");
    assert_eq!(meant(), second);
    strike(&ledger, second);
    assert_eq!(meant(), second);
}

#[test]
fn a_note_at_two_depths_is_read_whole_and_written_back_once() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let id = add(&ledger, "Task");
    prompt(&ledger, id, "one");
    // The first line stays at the top, and the second moves two folders down.
    scratch.sh(&format!(
        r#"export GIT_INDEX_FILE=../index; tasks=refs/vexillum/tasks; anchor=$(git rev-parse {id})
        put() {{
            blob=$(git show $tasks:$anchor | sed -n $1p | git hash-object -w --stdin)
            git update-index --add --cacheinfo 100644,$blob,$2
        }}
        git read-tree $tasks; put 1 $anchor; put 2 $(echo $anchor | sed 's,\(..\)\(..\),\1/\2/,')
        commit=$(git commit-tree -p $tasks -m split $(git write-tree))
        git update-ref $tasks $commit; git update-ref refs/vexillum-local/tasks $commit"#
    ));
    assert_eq!(prompts(&ledger, id), ["one"]);
    prompt(&ledger, id, "two");
    assert_eq!(prompts(&ledger, id), ["one", "two"]);
    let paths = scratch.sh("git ls-tree -r --name-only refs/vexillum/tasks | grep '^[0-9a-f]'");
    assert_eq!(paths.lines().count(), 1, "{paths}");
    assert_sound(&scratch);
}

#[test]
fn a_read_mends_whichever_copy_was_moved_or_deleted() {
    let reftable = Scratch::try_init("--ref-format=reftable");
    for scratch in std::iter::once(Scratch::new()).chain(reftable) {
        let ledger = ledger_of(&scratch);
        let first = add(&ledger, "First");
        add(&ledger, "Second");
        for damage in [
            "git update-ref refs/vexillum/tasks refs/vexillum/tasks~2",
            "git update-ref -d refs/vexillum/tasks",
            "git update-ref -d refs/vexillum-local/tasks",
            "git symbolic-ref -d refs/notes/vexillum",
            "git update-ref refs/vexillum/tasks HEAD:README.md",
            &format!("git notes --ref=vexillum remove {first}"),
        ] {
            scratch.sh(damage);
            assert!(!ledger.is_sound(NotesRef::Tasks).unwrap(), "{damage}");
            assert_eq!(titles(ledger.open_tasks()), ["First", "Second"], "{damage}");
            assert_sound(&scratch);
        }
    }
}

#[test]
fn a_ref_that_cannot_be_parsed_is_restored_from_the_other_copy() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    add(&ledger, "Task");
    scratch.write(".git/refs/vexillum/receipts", "rubbish");
    assert_eq!(titles(ledger.open_tasks()), ["Task"]);

    scratch.write(".git/refs/vexillum/tasks", "rubbish");

    assert_eq!(titles(ledger.open_tasks()), ["Task"]);
    assert_sound(&scratch);
}

#[test]
fn a_lost_index_is_noticed_and_rebuilt() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    add(&ledger, "Open");
    strike(&ledger, add(&ledger, "Struck"));
    scratch.sh("tasks=refs/vexillum/tasks
        tree=$(git ls-tree $tasks | grep -v 'open$' | git mktree)
        commit=$(git commit-tree -p $tasks -m 'no index' $tree)
        git update-ref $tasks $commit; git update-ref refs/vexillum-local/tasks $commit");
    assert!(!ledger.is_indexed_rightly().unwrap());
    ledger.reindex().unwrap();
    assert_eq!(titles(ledger.open_tasks()), ["Open"]);
    assert_sound(&scratch);
}

#[test]
fn a_read_inside_a_write_does_not_wait_for_the_lock_even_when_the_ledger_needs_mending() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    add(&ledger, "First");
    scratch.sh("git update-ref -d refs/vexillum/tasks");
    let seen = ledger.write(|tx| {
        create(tx, order("Second"))?;
        ledger.read()?.all_tasks()
    });
    assert_eq!(titles(seen), ["First"]);
    assert_eq!(titles(ledger.open_tasks()), ["First", "Second"]);
    assert_sound(&scratch);
}
