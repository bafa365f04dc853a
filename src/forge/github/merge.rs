//! GitHub's rules for merging. Its REST merge lets an admin past them, so they are read first.

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{
    Github,
    graphql::{ADMISSION_QUERY, Admission, Answer, ENQUEUE_MUTATION, PullData, QUEUE_FIELDS},
    replies::{BaseBranch, Rule},
};
use crate::{
    config::Strategy,
    forge::{
        CheckState, MergeMessage, Merging, Pull, Ruling, Status,
        api::encoded,
        client::{Method, Request},
        merging, unless_limited,
    },
};

impl Github {
    pub(super) fn full_ruling(&self, pull: &Pull, statuses: &[Status]) -> Result<Ruling> {
        // While a check runs, a block is most likely that check, so nothing more is asked.
        let is_running = statuses.iter().any(|it| it.state == CheckState::Pending);
        if is_running || pull.first_ruling == Ruling::Conflicts {
            return Ok(pull.first_ruling.clone());
        }
        let admission = self.admission(pull)?;
        if admission.is_in_merge_queue {
            return Ok(Ruling::Queued);
        }
        if matches!(pull.first_ruling, Ruling::Allowed | Ruling::Computing) {
            return Ok(pull.first_ruling.clone());
        }
        // A merge queue brings the branch up to date itself.
        if pull.first_ruling == Ruling::Behind && !admission.is_merge_queue_enabled {
            return Ok(Ruling::Behind);
        }
        let mut awaited = self.required_checks(&pull.base)?;
        awaited.retain(|name| !statuses.iter().any(|status| status.name == *name));
        if !awaited.is_empty() {
            return Ok(Ruling::AwaitsChecks(awaited));
        }
        Ok(match admission.review_decision.as_deref() {
            Some("REVIEW_REQUIRED") => Ruling::blocked("needs an approval"),
            Some("CHANGES_REQUESTED") => Ruling::blocked("has a request for changes"),
            // The queue can itself be the block, and it holds even an admin to the other rules.
            _ if admission.is_merge_queue_enabled => Ruling::Allowed,
            _ => pull.first_ruling.clone(),
        })
    }

    fn admission(&self, pull: &Pull) -> Result<Admission> {
        let variables = self.variables_for(pull.number);
        let mut answer: Answer<PullData<Admission>> = self.graphql(ADMISSION_QUERY, &variables)?;
        if answer.complains_of("MergeQueue") && answer.complains_of("doesn't exist") {
            answer = self.graphql(&ADMISSION_QUERY.replace(QUEUE_FIELDS, ""), &variables)?;
        }
        answer.into_fields("read the rules for merging")
    }

    /// They only explain a block, so it is no error if they cannot be read.
    fn required_checks(&self, base: &str) -> Result<Vec<String>> {
        let repository = self.repository_path();
        let base = encoded(base);
        let branch = self
            .api
            .get::<BaseBranch>(&format!("{repository}/branches/{base}"));
        let branch = unless_limited(branch, "read the base's protection")?;
        let rules = self
            .api
            .list::<Rule>(&format!("{repository}/rules/branches/{base}"));
        let rules = unless_limited(rules, "read the base's rulesets")?;

        let mut names = branch
            .map(BaseBranch::into_required_checks)
            .unwrap_or_default();
        for rule in rules.unwrap_or_default() {
            names.extend(rule.into_required_checks());
        }
        names.sort();
        names.dedup();
        Ok(names)
    }

    pub(super) fn merge_or_enqueue(
        &self,
        pull: &Pull,
        strategy: Strategy,
        message: Option<&MergeMessage>,
    ) -> Result<Merging> {
        let admission = self.admission(pull)?;
        if !admission.is_merge_queue_enabled {
            self.merge_now(pull, strategy, message)?;
            return Ok(Merging::Done);
        }
        let variables = json!({"id": admission.id, "head": pull.known_head()?});
        let answer: Answer<IgnoredAny> = self.graphql(ENQUEUE_MUTATION, &variables)?;
        // Someone else may have just added it.
        if answer.has_errors() && !self.admission(pull)?.is_in_merge_queue {
            return Err(answer.refusal("add the pull request to the merge queue"));
        }
        Ok(Merging::Queued)
    }

    fn merge_now(
        &self,
        pull: &Pull,
        strategy: Strategy,
        message: Option<&MergeMessage>,
    ) -> Result<()> {
        let mut fields = json!({"sha": pull.known_head()?, "merge_method": strategy});
        if let Some(message) = message {
            if let Some(subject) = &message.subject {
                fields["commit_title"] = json!(subject);
            }
            fields["commit_message"] = json!(message.body);
        }
        let path = format!("{}/merge", self.pull_path(pull.number));
        let request = Request::new(Method::Put, &path, fields);
        let reply = self.api.reply_to(&request)?;
        if reply.status == Some(405) && is_about_strategy(&reply.complaint()) {
            return Err(merging::wrong_strategy(
                &self.api,
                &self.repository_path(),
                strategy,
                &reply,
            ));
        }
        self.api.body_of(&request, reply)?;
        Ok(())
    }
}

fn is_about_strategy(complaint: &str) -> bool {
    let complaint = complaint.to_lowercase();
    let signs = [
        "merge commits",
        "squash merges",
        "rebase merges",
        "be rebased",
        "merge method",
    ];
    signs.iter().any(|sign| complaint.contains(sign))
}
