//! The ledger in a real repository, with plain git to damage it and to say what it holds.

mod growth;
mod reading;
mod recovery;
mod sharing;
mod writing;

use super::*;
use crate::{
    git::scratch::Scratch,
    task::{
        Harness, Order, Sha, Soldier, Task, TaskId, Text,
        event::{Ended, Outcome, Prompted, Reason, Struck},
    },
};

fn ledger_of(scratch: &Scratch) -> Rc<Ledger> {
    let repo = scratch.repo();
    let folder = repo.state_folder();
    Ledger::new(repo, folder)
}

fn with_fixed_time_and_seed(scratch: Scratch, seed: &str) -> Scratch {
    scratch
        .with_variable("VEXILLUM_TEST_TIME", "2030-01-02T03:04:05Z")
        .with_variable("VEXILLUM_TEST_SEED", seed)
}

fn order(title: &str) -> Order {
    let soldier = Soldier::plain(Harness::MANUAL);
    Order::plain(title.into(), title.into(), "main".parse().unwrap(), soldier)
}

fn create(tx: &mut Transaction, order: Order) -> anyhow::Result<TaskId> {
    let id = tx.reserve(&order.title)?;
    tx.create(id, order)?;
    Ok(id)
}

fn add(ledger: &Ledger, title: &str) -> TaskId {
    ledger.write(|tx| create(tx, order(title))).unwrap()
}

fn prompted(text: &str) -> Prompted {
    Prompted {
        text: text.into(),
        automatic: false,
        merge: None,
        round: None,
        about: Vec::new(),
    }
}

fn prompt(ledger: &Ledger, id: TaskId, text: &str) {
    let appended = ledger.write(|tx| tx.append(id, prompted(text)).cloned());
    appended.unwrap();
}

fn strike(ledger: &Ledger, id: TaskId) {
    let abandoned = Ended::new(None, Outcome::Failed(Reason::Abandoned), None);
    let struck = ledger.write(|tx| {
        tx.append(id, abandoned.clone())?;
        tx.append(id, Struck::default()).cloned()
    });
    struck.unwrap();
}

fn titles(tasks: anyhow::Result<Vec<Task>>) -> Vec<String> {
    let tasks = tasks.unwrap().into_iter();
    tasks.map(|task| task.order.title.clone()).collect()
}

/// What a task has been told since it was created, sorted.
fn prompts(ledger: &Ledger, id: TaskId) -> Vec<String> {
    let task = ledger.read().unwrap().get(id).unwrap();
    let mut texts = Vec::new();
    for message in &task.messages {
        texts.push(ledger.text(&message.text).unwrap());
    }
    texts.sort();
    texts
}

#[track_caller]
fn assert_sound(scratch: &Scratch) {
    let ledger = ledger_of(scratch);
    assert!(ledger.is_sound(NotesRef::Tasks).unwrap());
    assert!(ledger.is_indexed_rightly().unwrap());
    scratch.sh("git fsck --strict");
}
