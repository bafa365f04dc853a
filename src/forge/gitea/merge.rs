//! Gitea's rules for merging. It holds an admin to them too, unless it is told to force the merge.

use anyhow::Result;
use globset::Glob;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{
    Gitea,
    replies::{Ancestry, BaseBranch, Protection},
};
use crate::{
    config::Strategy,
    forge::{
        CheckState, MergeMessage, Pull, Ruling, Status,
        api::encoded,
        client::{Method, Request},
        merging, unless_limited,
    },
};

impl Gitea {
    pub(super) fn full_ruling(&self, pull: &Pull, statuses: &[Status]) -> Result<Ruling> {
        let is_running = statuses.iter().any(|it| it.state == CheckState::Pending);
        if is_running || pull.first_ruling != Ruling::Allowed {
            return Ok(pull.first_ruling.clone());
        }
        let path = format!(
            "{}/branches/{}",
            self.repository_path(),
            encoded(&pull.base)
        );
        let base: BaseBranch = self.api.get(&path)?;
        if !base.protected {
            return Ok(Ruling::Allowed);
        }
        if self.must_catch_up(pull, &base)? {
            return Ok(Ruling::Behind);
        }
        if base.enable_status_check {
            let mut awaited = base.status_check_contexts.unwrap_or_default();
            awaited.retain(|pattern| !has_reported(pattern, statuses));
            if !awaited.is_empty() {
                return Ok(Ruling::AwaitsChecks(awaited));
            }
        }
        if base.required_approvals > 0 {
            let reviews = self.reviews_in_force(pull.number)?;
            let approvals = reviews.iter().filter(|it| it.is_official_approval());
            if approvals.count() < base.required_approvals {
                return Ok(Ruling::blocked("needs an approval"));
            }
        }
        if !base.user_can_merge {
            return Ok(Ruling::blocked(
                "must be merged by someone who may merge into its base",
            ));
        }
        Ok(Ruling::Allowed)
    }

    /// False for a user who may not read that rule. Gitea then refuses the merge, and says why.
    fn must_catch_up(&self, pull: &Pull, base: &BaseBranch) -> Result<bool> {
        let rule = encoded(&base.effective_branch_protection_name);
        let path = format!("{}/branch_protections/{rule}", self.repository_path());
        let protection = unless_limited(self.api.get::<Protection>(&path), "read the protection")?;
        if !protection.is_some_and(|it| it.block_on_outdated_branch) {
            return Ok(false);
        }
        let ancestry: Ancestry = self.api.get(&self.pull_path(pull.number))?;
        if !ancestry.is_behind() {
            return Ok(false);
        }
        // Gitea notes a new merge base only some time after a push, but lists commits as they are.
        let Some(head) = pull.head else {
            return Ok(true);
        };
        let path = format!(
            "{}/commits?sha={}&not={head}&limit=1&stat=false&files=false",
            self.repository_path(),
            encoded(&pull.base)
        );
        let lacking = unless_limited(
            self.api.get::<Vec<IgnoredAny>>(&path),
            "compare it with its base",
        )?;
        Ok(lacking.is_none_or(|commits| !commits.is_empty()))
    }

    pub(super) fn merge_now(
        &self,
        pull: &Pull,
        strategy: Strategy,
        message: Option<&MergeMessage>,
    ) -> Result<()> {
        let mut fields = json!({"Do": strategy, "head_commit_id": pull.known_head()?});
        if let Some(message) = message {
            if let Some(subject) = &message.subject {
                fields["MergeTitleField"] = json!(subject);
            }
            fields["MergeMessageField"] = json!(message.body);
        }
        let path = format!("{}/merge", self.pull_path(pull.number));
        let request = Request::new(Method::Post, &path, fields);
        let mut reply = self.api.reply_to(&request)?;
        // Every refusal is a 405, and only its words tell that Gitea is still checking.
        let request = request.retry_on(&[405]);
        if reply.status == Some(405) && reply.complaint().contains("again later") {
            reply = self.api.reply_to(&request)?;
        }
        if reply.status == Some(405) && reply.complaint().contains("merge style") {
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

fn has_reported(pattern: &str, statuses: &[Status]) -> bool {
    let Ok(glob) = Glob::new(pattern) else {
        // Gitea has the last word on a pattern that we cannot read.
        return true;
    };
    let matcher = glob.compile_matcher();
    statuses.iter().any(|status| matcher.is_match(&status.name))
}
