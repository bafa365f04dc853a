//! An event in a few words, for the subject of the ledger's commit.

use super::{
    Text,
    event::{Body, Ended, Landed, LaneResult, Outcome},
};
use crate::text::{count, headline, secret};

impl Body {
    /// What happened, for a person: `blocked: Keep the old flag?`.
    pub fn subject(&self) -> String {
        let word = match self {
            Self::Ended(ended) => outcome_word(&ended.outcome),
            other => other.word(),
        };
        let about = headline(&secret::mask(&self.detail()), 100);
        if about.is_empty() {
            return word.to_owned();
        }
        format!("{word}: {about}")
    }

    fn detail(&self) -> String {
        match self {
            Self::Created(order) => order.title.clone(),
            Self::Queued(queued) if queued.on.is_none() => "for any worker".to_owned(),
            Self::Claimed(claim) => format!("attempt {}", claim.attempt),
            Self::Started(start) => format!("turn {}", start.turn),
            Self::Connected(connected) => format!("conversation {}", connected.conversation),
            Self::Committed(commit) => format!("{} {}", commit.head.short(), commit.subject),
            Self::Ended(ended) => ending_detail(ended),
            Self::Prompted(prompt) => text_or_placeholder(&prompt.text),
            Self::Decided(decision) => text_or_placeholder(&decision.text),
            Self::Redispatched(again) => again.soldier.harness.to_string(),
            Self::Requires(requires) => {
                let words: Vec<&str> = requires.features.iter().map(|it| it.word()).collect();
                words.join(", ")
            }
            Self::Edited(edit) => {
                let words: Vec<&str> = edit.fields.iter().map(|it| it.word()).collect();
                words.join(", ")
            }
            Self::Read(read) => read.head.short(),
            Self::Stacked(stacked) => format!("on {}", stacked.onto.short()),
            Self::Undone(undone) => match undone.commit {
                Some(commit) => format!("as of {}", commit.short()),
                None => "no longer".to_owned(),
            },
            Self::Noticed(notice) => notice.text.clone(),
            Self::Ranked(ranked) => match ranked.rank {
                Some(rank) => format!("rank {rank}"),
                None => "out".to_owned(),
            },
            Self::Waived(waiver) => format!("{}, {}", waiver.gate, waiver.reason),
            Self::Checked(checked) => match &checked.problem {
                Some(problem) => problem.clone(),
                None if checked.checks.is_empty() => "gates pass, no checks".to_owned(),
                None => format!("{} passed", count(checked.checks.len(), "check")),
            },
            Self::Reviewed(review) => match &review.skipped {
                Some(reason) => format!("skipped, {reason}"),
                None => count(review.findings.len(), "finding"),
            },
            Self::Shipped(pr) => format!("#{} {}, checks {}", pr.number, pr.state, pr.checks),
            Self::Followed(followed) => followed
                .detail
                .clone()
                .unwrap_or(followed.watch.to_string()),
            Self::Landing(landing) => about_landing(&landing.landed),
            Self::Landed(landed) => about_landing(landed),
            Self::Lane(record) => record.result.map_or("", LaneResult::word).to_owned(),
            Self::Struck(struck) if struck.discarded => "work discarded".to_owned(),
            Self::Queued(_)
            | Self::Sealed(_)
            | Self::Renewed(_)
            | Self::Struck(_)
            | Self::Unknown { .. } => String::new(),
        }
    }
}

fn outcome_word(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Done => "done",
        Outcome::Checking => "checking",
        Outcome::Blocked(_) => "blocked",
        Outcome::Paused(_) => "paused",
        Outcome::Failed(_) => "failed",
        Outcome::Unconfirmed => "unconfirmed",
        Outcome::Interrupted => "interrupted",
    }
}

fn ending_detail(ended: &Ended) -> String {
    let detail = ended.detail.clone().unwrap_or_default();
    match &ended.outcome {
        Outcome::Done | Outcome::Checking => ended.summary.clone().unwrap_or(detail),
        Outcome::Blocked(asked) => asked.question.clone(),
        Outcome::Paused(pause) => pause.reason.clone(),
        Outcome::Failed(reason) => format!("{reason}, {detail}"),
        Outcome::Unconfirmed | Outcome::Interrupted => detail,
    }
}

fn about_landing(landed: &Landed) -> String {
    format!("{} into {}", landed.commit.short(), landed.into)
}

fn text_or_placeholder(text: &Text) -> String {
    match text {
        Text::Inline(text) => text.clone(),
        Text::Stored { .. } => "a long text".to_owned(),
    }
}
