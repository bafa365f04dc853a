use super::*;
use crate::{git::RefUpdate, task::event::CheckRun};

fn note_of(scratch: &Scratch, id: TaskId) -> String {
    scratch.sh(&format!("git notes --ref=vexillum show {id}"))
}

#[test]
fn a_fixed_time_and_seed_give_the_same_ids_and_commits() {
    let history = |seed| {
        let scratch = with_fixed_time_and_seed(Scratch::new(), seed);
        let ledger = ledger_of(&scratch);
        let first = add(&ledger, "Same");
        let second = add(&ledger, "Same");
        assert_ne!(first, second);
        prompt(&ledger, second, "more");
        let dates = scratch.sh("git log --format='%ai%n%ci' refs/vexillum/tasks | sort -u");
        assert_eq!(dates, "2030-01-02 03:04:05 +0000");
        scratch.sh("git log --format='%H %s' refs/vexillum/tasks")
    };
    assert_eq!(history("1"), history("1"));
    assert_ne!(history("1"), history("2"));
}

#[test]
fn the_seal_is_the_last_key_of_a_line_that_is_otherwise_unchanged() {
    let scratch = with_fixed_time_and_seed(Scratch::new(), "1");
    let ledger = ledger_of(&scratch);
    let mut order = order("Say \"caf\u{e9}\" \\ \u{1}");
    order.max_tokens = Some(u64::MAX);
    let id = ledger.write(|tx| create(tx, order.clone())).unwrap();

    let note = note_of(&scratch, id);
    let mut event = crate::task::event::Event::parse(note.as_bytes()).unwrap();
    event.body = order.into();
    let unsealed = event.line(&mut |_| unreachable!()).unwrap();
    let keys = unsealed.strip_suffix('}').unwrap();
    let task = ledger.read().unwrap().get(id).unwrap();
    let seal = ledger.identity().seal(&task);
    assert_eq!(note, format!(r#"{keys},"seal":"{seal}"}}"#));
}

#[test]
fn a_task_with_a_long_prompt_and_a_secret_is_trusted_as_it_is_read_back() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let secret = concat!("ghp_", "q7Zr2Lm9Vc4Hd8Kw3Tn6", "Bp5Jq7Zr2Lm9Vc4H");
    let mut order = order(&format!("Use {secret}"));
    order.prompt = format!("{secret} {}", "long ".repeat(1000)).into();
    let id = ledger.write(|tx| create(tx, order.clone())).unwrap();
    scratch.sh("git gc -q --prune=now");

    let mut task = ledger.read().unwrap().get(id).unwrap();
    assert!(matches!(task.order.prompt, Text::Stored { .. }));
    assert!(ledger.text(&task.order.prompt).unwrap().ends_with("long "));
    assert!(
        !scratch
            .sh("git log -p refs/vexillum/tasks")
            .contains(secret)
    );
    assert!(ledger.identity().trusts(&task));
    task.order.checks.push("another command".into());
    assert!(!ledger.identity().trusts(&task));
}

#[test]
fn a_write_that_fails_leaves_no_ref_and_no_object() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let struck = add(&ledger, "Struck");
    strike(&ledger, struck);
    let state = || scratch.sh("git for-each-ref; git count-objects");
    let before = state();
    let refused = ledger.write(|tx| {
        create(tx, order("Lost"))?;
        tx.append(struck, prompted("too late")).cloned()
    });
    assert!(refused.is_err());
    ledger.repo.flush().unwrap();
    assert_eq!(state(), before);
}

#[test]
fn a_write_inside_a_write_is_an_error_and_the_outer_one_stands() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    // So that a wait for the lock would fail the test, and not hang it.
    let _short_waits = ledger.limit_lock_wait();
    let inner = ledger.write(|tx| {
        create(tx, order("Outer"))?;
        assert!(ledger.is_indexed_rightly().is_err());
        Ok(ledger.write(|tx| create(tx, order("Inner"))))
    });
    let error = inner.unwrap().unwrap_err().to_string();
    assert!(error.contains("already being written"), "{error}");
    add(&ledger, "Later");
    assert_eq!(titles(ledger.open_tasks()), ["Outer", "Later"]);
    assert_sound(&scratch);
}

#[test]
fn a_write_is_made_again_when_plain_git_moves_the_ref_under_it() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let id = add(&ledger, "Task");
    let mut runs = 0;
    let written = ledger.write(|tx| {
        runs += 1;
        if runs == 1 {
            scratch.sh(&format!("git notes --ref=vexillum append -m remark {id}"));
        }
        tx.append(id, prompted("once")).cloned()
    });
    written.unwrap();
    assert_eq!(runs, 2);
    assert_eq!(prompts(&ledger, id), ["once"]);
    assert!(note_of(&scratch, id).contains("remark"));
}

#[test]
fn another_ref_moves_with_the_events_or_neither_does() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let stale = scratch.sha("HEAD");
    let current = scratch.commit("file", "text");
    scratch.sh("git branch topic");
    let add_and_delete = |old| {
        ledger.write(|tx| {
            let name = "refs/heads/topic".into();
            tx.update_ref(RefUpdate::Delete { name, old });
            create(tx, order("Task"))
        })
    };
    assert!(add_and_delete(stale).is_err());
    assert!(ledger.open_tasks().unwrap().is_empty());
    add_and_delete(current).unwrap();
    assert_eq!(titles(ledger.open_tasks()), ["Task"]);
    assert_eq!(scratch.sh("git branch --list topic"), "");
}

#[test]
fn a_proposal_counts_only_once_it_is_absorbed() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let id = add(&ledger, "Task");
    let proposed = ledger.propose(|tx| tx.append(id, prompted("maybe")).map(drop));
    assert!(prompts(&ledger, id).is_empty());
    let another_process = ledger_of(&scratch);
    let absorbed = another_process.absorb(NotesRef::Tasks, proposed.unwrap());
    absorbed.unwrap();
    assert_eq!(prompts(&ledger, id), ["maybe"]);
}

#[test]
fn many_tasks_share_one_commit_and_each_has_its_own_name_and_a_note_that_git_finds() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let many = |tx: &mut Transaction| (0..100).map(|_| create(tx, order("Same"))).collect();
    let ids: Vec<TaskId> = ledger.write(many).unwrap();
    assert_eq!(
        scratch.sh("git log -1 --format=%s refs/vexillum/tasks"),
        format!("100 tasks, from {} created: Same", ids[0])
    );
    assert_eq!(
        scratch.sh("git notes --ref=vexillum list").lines().count(),
        100
    );
    let top = scratch.sh("git ls-tree --name-only refs/vexillum/tasks");
    assert!(
        top.lines().all(|name| name.len() <= "FORMAT".len()),
        "{top}"
    );

    let snapshot = ledger.read().unwrap();
    for task in snapshot.get_each(&ids).unwrap() {
        assert_eq!(
            snapshot.find(task.order.agent.as_str()).unwrap().id,
            task.id
        );
    }
    assert_sound(&scratch);
}

#[test]
fn a_receipt_names_its_commit_on_every_line_and_keeps_what_was_there() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let id = add(&ledger, "Task");
    let commit = scratch.sha("HEAD");
    let tree = scratch.sha("HEAD^{tree}");
    let check = CheckRun {
        name: "test".into(),
        command: "make\ntest".into(),
        exit_code: Some(0),
    };
    for checks in [vec![], vec![check]] {
        let written = ledger.write(|tx| {
            let grounds = crate::ledger::Grounds {
                tree,
                checks: &checks,
                waivers: &[],
                notices: &[],
                review: None,
            };
            let receipt = Receipt::new(tx.task(id)?, vec![commit], &grounds);
            tx.receipt(receipt);
            Ok(())
        });
        written.unwrap();
    }
    let start = format!("{:.12} task {id}", commit.to_string());
    let expected = [
        format!("{start} check: test exit 0 on tree {tree}: make test"),
        format!("{start} soldier: manual"),
        format!("{start} title: Task"),
        format!("{start} unchecked: tree {tree}"),
    ];
    let note = scratch.sh("git notes --ref=vexillum-receipts show HEAD");
    assert_eq!(note, expected.join("\n"));
}
