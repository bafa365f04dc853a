//! Pull requests and issues, through each forge's own CLI, so that logins, hosts and proxies are the user's.
//!
//! Each forge has a folder. Its `mod.rs` makes the calls, and its `replies.rs` has the shapes of
//! the answers. `api` retries a call and reads pages, and `client` runs the CLI.

mod api;
mod checks;
mod client;
mod gitea;
mod github;
mod gitlab;
mod issues;
mod job_log;
mod location;
mod merging;
mod rate_limit;
mod review;
mod shape;

use anyhow::Result;

use crate::{
    config::{ForgeKind, Strategy},
    process::Environment,
    refusal::{Code, Refusal},
    task::{Branch, Sha, event::PullState},
};

pub use checks::{CheckState, Status, overall};
pub use issues::{Issue, Issues};
pub use location::Location;
pub use merging::{MergeMessage, Merging, Ruling};
pub use rate_limit::{RateLimited, unless_limited};
#[allow(unused_imports, reason = "no verb keeps the id of a comment yet")]
pub use review::CommentId;
pub use review::{Author, Comment, Verdict, review_of};

pub const PROGRAMS: [(ForgeKind, &str); 3] = [
    (ForgeKind::Github, program_of(ForgeKind::Github)),
    (ForgeKind::Gitlab, program_of(ForgeKind::Gitlab)),
    (ForgeKind::Gitea, program_of(ForgeKind::Gitea)),
];

const fn program_of(kind: ForgeKind) -> &'static str {
    match kind {
        ForgeKind::Github => "gh",
        ForgeKind::Gitlab => "glab",
        ForgeKind::Gitea => "tea",
    }
}

#[derive(Clone)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    /// None while the forge is still working it out.
    pub head: Option<Sha>,
    /// The branch that it asks to be merged into.
    pub base: String,
    pub state: PullState,
    /// As far as the pull request's own record tells. `Forge::ruling` has the whole answer.
    first_ruling: Ruling,
    pub merge_commit: Option<Sha>,
}

impl Pull {
    pub fn known_head(&self) -> Result<Sha> {
        let Some(head) = self.head else {
            let message = format!("pull request #{} has no head yet", self.number);
            return Err(Code::Forge.because(message).into());
        };
        Ok(head)
    }

    /// For forges that mark a draft by how its title begins: `title`, marked if this is one.
    fn retitled(&self, draft_prefix: &str, title: &str) -> String {
        if self.state == PullState::Draft {
            return with_prefix(draft_prefix, title);
        }
        title.to_owned()
    }
}

pub struct Proposal<'a> {
    pub branch: &'a Branch,
    pub base: &'a Branch,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

impl Proposal<'_> {
    /// For forges that mark a draft by how its title begins.
    fn marked_title(&self, draft_prefix: &str) -> String {
        if self.draft {
            return with_prefix(draft_prefix, self.title);
        }
        self.title.to_owned()
    }
}

fn with_prefix(prefix: &str, title: &str) -> String {
    if title.starts_with(prefix) {
        return title.to_owned();
    }
    format!("{prefix} {title}")
}

pub trait Forge: Issues {
    /// Refuses unless the CLI is logged in to this host.
    fn require_login(&self) -> Result<()>;
    fn find_open(&self, branch: &Branch, base: &Branch) -> Result<Option<Pull>>;
    fn open(&self, proposal: &Proposal) -> Result<Pull>;
    /// A draft stays one.
    fn edit(&self, pull: &Pull, title: &str, body: &str) -> Result<()>;
    fn retarget(&self, number: u64, base: &Branch) -> Result<()>;

    fn pull(&self, number: u64) -> Result<Pull>;
    /// The checks of its head, without runs that later ones have superseded.
    fn statuses(&self, pull: &Pull) -> Result<Vec<Status>>;
    /// The end of the log of a check's job, fit to be passed on. None if the forge keeps no log.
    fn log_tail(&self, pull: &Pull, status: &Status) -> Result<Option<String>>;
    /// Everyone's approvals and requests for changes, oldest first.
    fn verdicts(&self, number: u64) -> Result<Vec<Verdict>>;
    /// Everything that anyone has written and is not resolved. See `Comment::is_feedback`.
    fn comments(&self, number: u64) -> Result<Vec<Comment>>;
    /// Whether that person may push to the repository.
    fn may_write(&self, author: &Author) -> Result<bool>;
    /// Posts a comment as it is, except that it cannot give the forge a command.
    fn post(&self, number: u64, text: &str) -> Result<()>;
    /// What the forge's rules say, as they apply to someone who may not bypass them.
    fn ruling(&self, pull: &Pull, statuses: &[Status]) -> Result<Ruling>;
    /// Only if its head is still `pull.head`. With no message, the forge writes one. Where the base
    /// has a merge queue, the pull request joins that.
    fn merge(
        &self,
        pull: &Pull,
        strategy: Strategy,
        message: Option<&MergeMessage>,
    ) -> Result<Merging>;

    /// Posts a comment that never comes back as feedback.
    fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.post(number, &review::marked_as_ours(body))
    }

    /// The names of the checks that failed on one of the `earlier` heads, and are not among the
    /// `statuses` of the present one.
    fn unanswered_failures(
        &self,
        pull: &Pull,
        earlier: &[Sha],
        statuses: &[Status],
    ) -> Result<Vec<String>> {
        let mut before = Vec::new();
        for head in earlier {
            let as_it_was = Pull {
                head: Some(*head),
                ..pull.clone()
            };
            before.extend(self.statuses(&as_it_was)?);
        }
        Ok(checks::unanswered(&before, statuses))
    }
}

/// The forge of `target`. Branches are pushed to `source`, which is the same repository or a fork
/// of it.
pub fn connect(
    environment: &Environment,
    kind: Option<ForgeKind>,
    target: Location,
    source: Location,
) -> Result<Box<dyn Forge>> {
    let kind = match kind {
        Some(kind) => kind,
        None => guess_kind(environment, &target)?,
    };
    let program = program_of(kind);
    if !environment.is_installed(program) {
        let message = format!("{program} is not installed, and {kind} is reached through it");
        let refusal = Code::NotInstalled.because(message);
        return Err(refusal.hint(format!("install {program} and log in")).into());
    }
    Ok(match kind {
        ForgeKind::Github => Box::new(github::Github::new(environment, &target, &source)),
        ForgeKind::Gitlab => Box::new(gitlab::Gitlab::new(environment, &target, &source)),
        ForgeKind::Gitea => Box::new(gitea::Gitea::new(environment, &target, &source)?),
    })
}

fn guess_kind(environment: &Environment, target: &Location) -> Result<ForgeKind, Refusal> {
    let host_has = |word: &str| target.host.contains(word);
    if host_has("github") || host_has(".ghe.") {
        return Ok(ForgeKind::Github);
    }
    if host_has("gitlab") {
        return Ok(ForgeKind::Gitlab);
    }
    let is_named_gitea = host_has("gitea") || host_has("codeberg") || host_has("forgejo");
    if is_named_gitea || gitea::login_for(environment, target).is_some() {
        return Ok(ForgeKind::Gitea);
    }
    Err(Code::Forge
        .because(format!("cannot tell which forge {} is", target.host))
        .hint("set ship.forge to github, gitlab or gitea in .vexillum/config.toml"))
}

#[cfg(test)]
mod tests {
    use std::{ffi::OsString, fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn a_comment_on_gitlab_is_marked_and_runs_no_command() {
        let folder = tempfile::tempdir().unwrap();
        let glab = folder.path().join("glab");
        let script = "#!/bin/sh\n{ echo \"$@\"; cat; } >\"$0.sent\"; printf 'HTTP/1.1 201\\n\\n{}'";
        fs::write(&glab, script).unwrap();
        fs::set_permissions(&glab, fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}:/usr/bin:/bin", folder.path().display());
        let environment: Environment = [(OsString::from("PATH"), OsString::from(path))]
            .into_iter()
            .collect();
        let location = Location::parse(&environment, "https://gitlab.test/o/r").unwrap();

        let forge = connect(&environment, None, location.clone(), location).unwrap();
        forge.comment(7, "/merge").unwrap();
        let sent = fs::read_to_string(glab.with_extension("sent")).unwrap();
        let body = r#"{"body":"<!-- git vx: comment -->\n\n\\/merge"}"#;
        assert!(
            sent.ends_with(&format!("merge_requests/7/notes\n{body}")),
            "{sent}"
        );
    }
}
