//! Gathers what git and the mailbox show of a task, and has `task::verdict` judge it.

use anyhow::Result;

use super::proof;
use crate::{
    camp::Contents,
    flow::project::Project,
    task::{
        Kind, Task, Text,
        event::Ended,
        verdict::{Ending, Evidence, Past, verdict},
    },
    text::{count, secret},
};

/// So many uncommitted files are named in the detail of a verdict.
const MOST_FILES_NAMED: usize = 5;

/// The event that ends the task's latest turn. It is not recorded yet.
pub fn judge(project: &Project, task: &Task, ending: &Ending, past: Past) -> Result<Ended> {
    let camp = project.pool.leased(task.id)?;
    let camp_head = match &camp {
        Some(camp) => camp.head()?,
        None => None,
    };
    let head = match task.order.kind {
        Kind::Mission => project.tip_of(task)?,
        Kind::Scout => camp_head,
    };

    let mut evidence = Evidence::default();
    let mut work = None;
    if let Some(head) = head {
        let proof = proof::examine(project, task, head)?;
        evidence.commits = proof.made;
        evidence.changes_base = proof.changes_base;
        evidence.added = Some(head) != task.head_before_turn;
        work = Some(proof.work);
    }
    if let Some(camp) = &camp {
        let contents = camp.contents()?;
        project.note_leftovers(task.id, &contents);
        if contents.is_dirty() {
            evidence.seen.push(describe_uncommitted(&contents));
        }
    }
    if camp_head.is_some() && camp_head != head {
        evidence
            .seen
            .push("its camp is not on its branch".to_owned());
    }
    let mut report = None;
    if task.order.kind == Kind::Scout {
        report = new_report(project, task, &mut evidence)?;
        evidence.added = report.is_some();
        evidence.report = report.is_some() || task.report.is_some();
    }

    let (outcome, detail) = verdict(task.order.kind, ending, &evidence, past);
    Ok(Ended {
        summary: ending
            .delivered
            .clone()
            .filter(|summary| !summary.is_empty()),
        work,
        report: report.map(Text::from),
        ..Ended::new(task.run_id(), outcome, detail)
    })
}

/// Judges the camp as it stands. All of the task's proof counts, whichever turn made it.
pub fn as_it_stands(project: &Project, task: &Task, delivered: Option<&str>) -> Result<Ended> {
    let ending = Ending {
        delivered: delivered.map(str::to_owned),
        ..Ending::default()
    };
    judge(project, task, &ending, Past::default())
}

fn describe_uncommitted(contents: &Contents) -> String {
    let named = contents.files().take(MOST_FILES_NAMED);
    let named: Vec<String> = named.map(ToString::to_string).collect();
    let how_many = count(contents.files().count(), "uncommitted file");
    format!("{how_many}: {}", named.join(", "))
}

/// The scout's report, unless the ledger has it already. One that cannot be read is noted in
/// `evidence`.
fn new_report(project: &Project, task: &Task, evidence: &mut Evidence) -> Result<Option<String>> {
    let written = match project.mailbox(task).report() {
        Some(Ok(text)) => text,
        Some(Err(why)) => {
            evidence.seen.push(why);
            return Ok(None);
        }
        None => return Ok(None),
    };
    // The ledger's copy has its secrets masked.
    let recorded = project.optional_text(task.report.as_ref())?;
    if recorded.as_deref() == Some(&secret::mask(&written)) {
        return Ok(None);
    }
    Ok(Some(written))
}
