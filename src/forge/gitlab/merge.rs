//! Merging on GitLab. Its merge call goes past a merge train, so a train is looked for first.

use anyhow::Result;
use serde_json::json;

use super::{
    Gitlab,
    replies::{Car, MAY_NOT_MERGE, Project},
};
use crate::{
    config::Strategy,
    forge::{
        Forge, MergeMessage, Pull, Ruling,
        client::{Method, Request},
    },
    refusal::Code,
};

impl Gitlab {
    pub(super) fn has_merge_trains(&self) -> Result<bool> {
        if let Some(known) = self.has_merge_trains.get() {
            return Ok(known);
        }
        let has_them = self.api.get::<Project>(&self.target)?.has_merge_trains();
        self.has_merge_trains.set(Some(has_them));
        Ok(has_them)
    }

    fn car_path(&self, pull: &Pull) -> String {
        format!(
            "{}/merge_trains/merge_requests/{}",
            self.target, pull.number
        )
    }

    pub(super) fn is_on_train(&self, pull: &Pull) -> Result<bool> {
        let car = self.api.try_get::<Car>(&self.car_path(pull))?;
        Ok(car.is_some_and(|car| car.is_under_way()))
    }

    pub(super) fn join_train(&self, pull: &Pull, strategy: Strategy) -> Result<()> {
        let fields = json!({"sha": pull.known_head()?, "squash": strategy == Strategy::Squash});
        let request = Request::new(Method::Post, &self.car_path(pull), fields);
        let reply = self.api.reply_to(&request)?;
        // Someone else may have just added it.
        if reply.is_success() || self.is_on_train(pull)? {
            return Ok(());
        }
        Err(self.api.refusal(&request, &reply).into())
    }

    /// Between a merge and a rebase, the project's own setting chooses.
    pub(super) fn merge_now(
        &self,
        pull: &Pull,
        strategy: Strategy,
        message: Option<&MergeMessage>,
    ) -> Result<()> {
        let mut fields = json!({"sha": pull.known_head()?, "squash": strategy == Strategy::Squash});
        if let Some(MergeMessage { subject, body }) = message {
            let field = match strategy {
                Strategy::Squash => "squash_commit_message",
                Strategy::Merge | Strategy::Rebase => "merge_commit_message",
            };
            let subject = subject.as_ref().unwrap_or(&pull.title);
            fields[field] = json!(format!("{subject}\n\n{body}"));
        }
        let path = format!("{}/merge", self.pull_path(pull.number));
        // GitLab answers 405 or 422 while it is still checking whether it can merge.
        let request = Request::new(Method::Put, &path, fields).retry_on(&[405, 422]);
        let reply = self.api.reply_to(&request)?;
        if reply.is_success() {
            return Ok(());
        }
        let refusal = self.api.refusal(&request, &reply);
        if reply.complaint().to_lowercase().contains("squash") {
            return Err(refusal
                .hint("give another --strategy, or set land.strategy")
                .into());
        }
        let why = match reply.status {
            // The same login has just read the merge request, so it is the right that is lacking.
            Some(401) => Some(MAY_NOT_MERGE.to_owned()),
            // The reply is bare, and the reason is in the merge request.
            Some(405 | 422) => in_words(self.pull(pull.number)?.first_ruling),
            _ => None,
        };
        let Some(why) = why else {
            return Err(refusal.into());
        };
        let message = format!("pull request #{} {why}", pull.number);
        Err(Code::Forge
            .because(message)
            .evidence([refusal.message])
            .into())
    }
}

fn in_words(ruling: Ruling) -> Option<String> {
    match ruling {
        Ruling::Blocked(why) => Some(why),
        Ruling::Conflicts => Some("conflicts with its base".to_owned()),
        Ruling::Behind => Some("must be brought up to date with its base".to_owned()),
        Ruling::AwaitsChecks(names) => Some(format!("waits for its {}", names.join(", "))),
        Ruling::Computing | Ruling::ConflictsOrComputing => {
            Some("is still being checked by the forge".to_owned())
        }
        Ruling::Allowed | Ruling::Queued => None,
    }
}
