//! What `land`, `ship`, `strike` and `sync` have to say beyond the tasks themselves.

use super::{Page, Tone, inbox};
use crate::{
    api::{Rehearsal, Shipped, SyncResult, TaskAnd},
    text::count,
};

pub fn add_rehearsals(page: &mut Page, rehearsals: &[Rehearsal]) {
    for rehearsal in rehearsals {
        let id = rehearsal.id.short();
        if let Some(number) = rehearsal.pull_request {
            page.line(
                Tone::Plain,
                format!("would merge pull request #{number} of {id}"),
            );
            continue;
        }
        let files = count(rehearsal.files.len(), "file");
        page.line(
            Tone::Plain,
            format!("would land {id} on {}: {files}", rehearsal.into),
        );
        if rehearsal.checks.is_empty() {
            page.indented(Tone::Warn, "unchecked: there is no check");
        } else {
            let checks = rehearsal.checks.join(", ");
            page.indented(
                Tone::Plain,
                format!("the result would first have to pass: {checks}"),
            );
        }
    }
}

pub fn shipped(shipped: &TaskAnd<Shipped>, width: usize) -> Page {
    let mut page = inbox::line(&shipped.task, width);
    if let Some(pr) = &shipped.task.task.pr {
        page.line(Tone::Plain, &pr.url);
    }
    if let Some(proposal) = &shipped.more.proposal {
        page.line(
            Tone::Plain,
            format!(
                "would push {} to {} as {} and propose:",
                proposal.head.short(),
                proposal.remote,
                proposal.branch
            ),
        );
        page.heading(&proposal.title);
        page.line(Tone::Plain, format!("\n{}", proposal.body));
    }
    page
}

pub fn synced(synced: &SyncResult) -> Page {
    let received = if synced.received { "news" } else { "nothing" };
    let sent = if synced.sent { "news" } else { "nothing" };
    let verb = if synced.dry_run { "would send" } else { "sent" };
    let mut page = Page::of(&format!(
        "{}: received {received}, {verb} {sent}",
        synced.remote
    ));
    for branch in &synced.branches {
        page.indented(Tone::Plain, branch);
    }
    page
}
