//! Pull requests, through each forge's own CLI, so that logins, hosts and proxies are the user's.
//!
//! Each forge has a folder. Its `mod.rs` makes the calls, and its `replies.rs` has the shapes of
//! the answers. `api` retries a call and reads pages, and `client` runs the CLI.

mod api;
mod client;
mod gitea;
mod github;
mod gitlab;
mod location;
mod review;
mod shape;

use anyhow::Result;

use crate::{
    config::{ForgeKind, Strategy},
    process::{Environment, OrTrace},
    refusal::{Code, Refusal},
    task::{
        Branch, Sha,
        event::{PullChecks, PullReview, PullState},
    },
};

pub use location::Location;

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

/// For the commit that merging a pull request makes.
pub struct MergeMessage {
    /// None for the pull request's title, in the forge's usual form.
    pub subject: Option<String>,
    pub body: String,
}

pub struct Pull {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    /// None while the forge is still working it out.
    pub head: Option<Sha>,
    pub state: PullState,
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

/// One check on the forge.
pub struct Status {
    pub name: String,
    /// `Pending`, `Passed` or `Failed`.
    pub state: PullChecks,
    /// What the forge says of it, and where to read more.
    pub about: String,
}

impl Status {
    fn new(
        name: String,
        state: PullChecks,
        about: impl IntoIterator<Item = Option<String>>,
    ) -> Self {
        let about: Vec<String> = about.into_iter().flatten().collect();
        Self {
            name,
            state,
            about: about.join(" "),
        }
    }
}

pub trait Forge {
    /// Refuses unless the CLI is logged in to this host.
    fn require_login(&self) -> Result<()>;
    fn find_open(&self, branch: &Branch, base: &Branch) -> Result<Option<Pull>>;
    fn open(&self, proposal: &Proposal) -> Result<Pull>;
    /// A draft stays one.
    fn edit(&self, pull: &Pull, title: &str, body: &str) -> Result<()>;
    fn pull(&self, number: u64) -> Result<Pull>;
    fn statuses(&self, pull: &Pull) -> Result<Vec<Status>>;
    fn review(&self, number: u64) -> Result<PullReview>;
    /// What reviewers have written and is not resolved.
    fn comments(&self, number: u64) -> Result<Vec<String>>;
    /// Only if its head is still `pull.head`. With no message, the forge writes one.
    fn merge(&self, pull: &Pull, strategy: Strategy, message: Option<&MergeMessage>) -> Result<()>;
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

/// The state of the worst check. Having none, and failing to read them, are states of their own.
pub fn overall(statuses: &Result<Vec<Status>>) -> PullChecks {
    let Some(statuses) = statuses.as_ref().or_trace("read the pull request's checks") else {
        return PullChecks::Unreadable;
    };
    let worst_first = [PullChecks::Failed, PullChecks::Pending, PullChecks::Passed];
    worst_first
        .into_iter()
        .find(|state| statuses.iter().any(|status| status.state == *state))
        .unwrap_or(PullChecks::None)
}
