use super::*;
use crate::{
    refusal::{Code, Refusal},
    task::event::{Committed, Queued, Started, Work},
};

fn commit_id(number: usize) -> Sha {
    format!("{number:040x}").parse().unwrap()
}

/// Records a turn that makes one commit. Every third takes the place of the last one.
fn turn(tx: &mut Transaction, id: TaskId, number: usize) -> anyhow::Result<Vec<Sha>> {
    let amends = number.is_multiple_of(3);
    let base = commit_id(0);
    let head = commit_id(number);
    let started = Started {
        attempt: 0,
        turn: number as u32,
        base_commit: base,
    };
    let task = tx.append(id, started)?;
    let run = task.run_id();
    let mut commits = task.commits().to_vec();
    if amends {
        commits.pop();
    }
    commits.push(head);
    let committed = Committed {
        run: run.clone().unwrap(),
        head,
        on_top: !amends,
        since: None,
        commits: if amends { commits.clone() } else { Vec::new() },
        subject: String::new(),
    };
    assert_eq!(tx.append(id, committed)?.commits(), commits);
    let mut ended = Ended::new(run, Outcome::Done, None);
    ended.work = Some(Work {
        head,
        base,
        since: None,
        commits: commits.clone(),
        added: 1,
        removed: 0,
    });
    tx.append(id, ended)?;
    Ok(commits)
}

#[test]
fn a_note_grows_in_proportion_to_its_turns_and_still_gives_every_commit() {
    let note_after = |turns: usize| {
        let scratch = Scratch::new();
        let ledger = ledger_of(&scratch);
        let id = add(&ledger, "Task");
        let written = ledger.write(|tx| {
            let mut commits = Vec::new();
            for number in 1..=turns {
                commits = turn(tx, id, number)?;
            }
            Ok(commits)
        });
        let task = ledger.read().unwrap().get(id).unwrap();
        assert_eq!(task.commits(), written.unwrap());
        assert!(!task.read_only);
        scratch.sh(&format!("git notes --ref=vexillum show {id}"))
    };
    let (few, many) = (note_after(12), note_after(120));
    assert!(many.len() < 11 * few.len(), "{}", many.len());
    // The first release can carry on a short task, and is kept from a long one.
    assert!(!few.contains("since"));
    let guard = r#""critical":true,"features":["since"]"#;
    assert_eq!(many.matches(guard).count(), 1);
    assert!(many.find(guard) < many.find(r#""since":"#));
}

#[test]
fn the_versions_of_a_long_note_are_packed() {
    let scratch = Scratch::new();
    scratch.sh("git config maintenance.auto true");
    let ledger = ledger_of(&scratch);
    let id = add(&ledger, "Task");
    let fill = |count| {
        let text = "word ".repeat(400);
        let written = ledger
            .write(|tx| (0..count).try_for_each(|_| tx.append(id, prompted(&text)).map(drop)));
        written.unwrap();
    };
    fill(50);
    assert_eq!(scratch.sh("ls .git/objects/pack"), "");
    fill(50);
    scratch.sh("for try in $(seq 600); do
            git count-objects | grep -q '^0 objects' && exit; sleep 0.1
        done; exit 1");
    assert_eq!(prompts(&ledger, id).len(), 100);
}

/// Adds lines to a task's note with plain git.
fn append_by_hand(scratch: &Scratch, id: TaskId, lines: &str) {
    scratch.write("../lines", lines);
    scratch.sh(&format!("git notes --ref=vexillum append -F ../lines {id}"));
}

fn unknown_event(clock: u32, padding: usize) -> String {
    let start = r#""id":"a","type":"other","at":"2030-01-01T00:00:00Z","by":"x","clone":"c""#;
    let padding = "x".repeat(padding);
    format!("{{\"clock\":\"{clock:08}\",{start},\"padding\":\"{padding}\"}}\n")
}

#[test]
fn a_full_task_takes_no_more_work_and_is_still_read_shared_and_struck() {
    for filling in [unknown_event(9, 17 << 20), unknown_event(99_999_990, 0)] {
        let scratch = Scratch::new();
        let ledger = ledger_of(&scratch);
        let id = add(&ledger, "Full");
        append_by_hand(&scratch, id, &filling);
        let queued = Queued {
            only_checks: false,
            now: false,
            on: None,
            seal: None,
        };
        let refused = ledger.write(|tx| tx.append(id, queued.clone()).map(drop));
        let refusal = Refusal::of(&refused.unwrap_err());
        assert_eq!(refusal.code, Code::TooLarge);
        assert!(refusal.message.contains(&id.short()));

        ledger.reindex().unwrap();
        let other = scratch.clone_as("other");
        other.sh("git fetch -q origin refs/vexillum/tasks");
        let theirs = ledger_of(&other);
        theirs
            .absorb(NotesRef::Tasks, Some(other.sha("FETCH_HEAD")))
            .unwrap();
        assert_eq!(titles(theirs.open_tasks()), ["Full"]);
        strike(&theirs, id);
        assert_eq!(titles(theirs.read().unwrap().all_tasks()), ["Full"]);
    }
}

#[test]
fn a_huge_line_that_is_no_event_does_not_fill_a_task() {
    let scratch = Scratch::new();
    let ledger = ledger_of(&scratch);
    let id = add(&ledger, "Task");
    append_by_hand(&scratch, id, &"x".repeat(17 << 20));
    prompt(&ledger, id, "more");
    assert_eq!(prompts(&ledger, id), ["more"]);
}
