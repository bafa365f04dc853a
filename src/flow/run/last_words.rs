//! What a task that has fallen short on a worker takes home. Its transcript stays behind, and the
//! machine may be gone by the time that anyone asks why.

use anyhow::Result;

use crate::{
    flow::project::Project,
    ledger::OwnSecrets,
    process::{
        OrTrace, Tail,
        capped::{Piece, Reader},
    },
    soldier::{
        Signal,
        transcript::{self, Decoder},
    },
    task::{
        Task,
        event::{Ended, Outcome},
        line::INLINE_LIMIT,
    },
};

const MOST_LINES: usize = 40;

pub(super) fn add_to(ended: &mut Ended, project: &Project, task: &Task) {
    let has_fallen_short = matches!(ended.outcome, Outcome::Failed(_) | Outcome::Unconfirmed);
    if !has_fallen_short || !task.is_leased() {
        return;
    }
    let end = end_of_transcript(project, task).or_trace("read the end of the transcript");
    ended.transcript_end = end.filter(|text| !text.is_empty());
}

fn end_of_transcript(project: &Project, task: &Task) -> Result<String> {
    let Some((path, harness)) = transcript::streams(&project.paths.transcripts(task.id)).pop()
    else {
        return Ok(String::new());
    };
    let mut decoder = Decoder::new(&harness);
    let mut tail = Tail::default();
    Reader::new(&path).read_on(&mut |piece| {
        if let Piece::Bytes(bytes) = piece {
            for signal in decoder.feed(bytes) {
                tail.push(as_text(signal).as_bytes());
            }
        }
        Ok(())
    })?;
    Reader::new(&path.with_extension("err")).read_on(&mut |piece| {
        if let Piece::Bytes(bytes) = piece {
            tail.push(bytes);
        }
        Ok(())
    })?;

    // It is masked before any line is cut, since a part of a secret would not be recognised.
    let mut masked = Tail::default();
    masked.push(
        OwnSecrets::of(project.environment())
            .mask(&tail.text())
            .as_bytes(),
    );
    let mut lines = masked.lines(MOST_LINES);
    // The ledger would cut off the last lines, which matter most.
    while lines.join("\n").len() > INLINE_LIMIT {
        lines.remove(0);
    }
    Ok(lines.join("\n"))
}

fn as_text(signal: Signal) -> String {
    match signal {
        Signal::Printed(text) => text,
        Signal::Began(command) => format!("$ {command}\n"),
        Signal::Said(text)
        | Signal::Used(text)
        | Signal::Notice(text)
        | Signal::Failed(text)
        | Signal::Ran { output: text, .. }
        | Signal::Refused { output: text, .. } => text + "\n",
        _ => String::new(),
    }
}
