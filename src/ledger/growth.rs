//! Keeps what a task stores in proportion to its work, and within a limit.

use gix::bstr::ByteSlice;

use crate::{
    refusal::{Code, Hint, Refusal},
    task::{
        Action, Sha, Step, Task,
        event::{Body, Feature, Requires},
        line,
    },
};

/// No new work is recorded past this size. The first release reads notes of up to 16 MiB, and the
/// last MiB is left for the events that end a task.
const NOTE_LIMIT: u64 = 15 << 20;
/// So many clocks are left for those events too.
const SPARE_CLOCKS: u32 = 1000;

/// The first release cannot read a shortened list of commits, and leaves such a task alone. So a
/// list is shortened only in a note of this size, and only if that leaves out this many commits.
const SHORTEN_FROM_BYTES: usize = 16 << 10;
const FEWEST_LEFT_OUT: usize = 8;

/// How many bytes of a note's earlier versions may lie loose before they are packed.
const LOOSE_BYTES: usize = 8 << 20;

/// Refuses an event that asks for more work of a task whose note is full. Whatever records the end
/// of work is always allowed, so that the task can be stopped, landed and struck.
pub fn refuse_if_full(task: &Task, body: &Body, size_with_it: usize) -> Result<(), Refusal> {
    let is_more_work = matches!(
        body,
        Body::Queued(_)
            | Body::Edited(_)
            | Body::Prompted(_)
            | Body::Decided(_)
            | Body::Redispatched(_)
            | Body::Committed(_)
    );
    if !is_more_work {
        return Ok(());
    }
    let name = format!("the record of {}", task.id.short());
    let refusal = if size_with_it as u64 > NOTE_LIMIT {
        Refusal::too_large(&name, NOTE_LIMIT)
    } else if task.clock >= line::LAST_CLOCK - SPARE_CLOCKS {
        Code::TooLarge.because(format!("{name} has reached its limit of events"))
    } else {
        return Ok(());
    };
    Err(refusal.hint(Hint::new(
        "it can still be stopped, landed or struck, and more work needs a new task",
        Step::On(task.id, Action::Show),
    )))
}

pub fn refuse_large_order(task: &Task, size: usize) -> Result<(), Refusal> {
    if size as u64 <= NOTE_LIMIT {
        return Ok(());
    }
    let name = format!("the record of `{}`", task.order.title);
    Err(Refusal::too_large(&name, NOTE_LIMIT).hint("give it fewer checks, scopes or arguments"))
}

/// Leaves out of an event's list of commits those that the task already has.
///
/// Returns the event that must come before it, the first time that a note has such a list.
pub fn shorten(body: &mut Body, task: &Task, note: &[u8]) -> Option<Requires> {
    if note.len() < SHORTEN_FROM_BYTES {
        return None;
    }
    let (commits, since) = match body {
        Body::Committed(committed) => (&mut committed.commits, &mut committed.since),
        Body::Ended(ended) => {
            let work = ended.work.as_mut()?;
            (&mut work.commits, &mut work.since)
        }
        _ => return None,
    };
    let known = common_length(commits, task.commits());
    if known < FEWEST_LEFT_OUT {
        return None;
    }
    *since = commits.drain(..known).next_back();

    let is_required_already = note.contains_str(r#""features":["since"]"#);
    if is_required_already {
        return None;
    }
    Some(Requires {
        critical: true,
        features: vec![Feature::Since],
    })
}

fn common_length(one: &[Sha], other: &[Sha]) -> usize {
    let pairs = one.iter().zip(other);
    pairs.take_while(|(one, other)| one == other).count()
}

/// Every write stores a note whole, so its versions together grow with the square of its length.
/// In a pack they are deltas. This estimates how often they should have been packed by now, which
/// needs no count to be kept.
pub fn packings_due(note: &[u8]) -> usize {
    let versions = note.lines().count();
    let mean_size = note.len() / 2;
    versions.saturating_mul(mean_size) / LOOSE_BYTES
}
