//! What a task that has fallen short on a worker takes home. Its transcript stays behind, and the
//! machine may be gone by the time that anyone asks why.

use anyhow::Result;

use crate::{
    flow::project::Project,
    process::{
        Environment, OrTrace, Tail,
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

/// A variable with one of these in its name holds a secret, whatever that looks like.
const SECRET_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL"];
/// A shorter value would be found in ordinary words too.
const SHORTEST_SECRET: usize = 8;

pub(super) fn add_to(ended: &mut Ended, project: &Project, task: &Task) {
    let has_fallen_short = matches!(ended.outcome, Outcome::Failed(_) | Outcome::Unconfirmed);
    if !has_fallen_short || !task.is_leased() {
        return;
    }
    if let Some(detail) = &mut ended.detail {
        *detail = mask_variables(project.environment(), detail);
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
    masked.push(mask_variables(project.environment(), &tail.text()).as_bytes());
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

/// The ledger masks the secrets that it knows by their shape. A worker's own may have any.
fn mask_variables(environment: &Environment, text: &str) -> String {
    let mut text = text.to_owned();
    for (name, value) in environment.variables() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let is_secret = SECRET_WORDS
            .iter()
            .any(|word| name.to_uppercase().contains(word));
        if is_secret && value.len() >= SHORTEST_SECRET {
            text = text.replace(&*value, &format!("[masked {name}]"));
        }
    }
    text
}
