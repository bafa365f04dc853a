//! The program behind a soldier: an open name, and a description for each name that this release
//! knows. The module comment of `soldier` says how to add one.

mod descriptions;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use descriptions::DESCRIPTIONS;

/// Any name can be read from the ledger, so that a task of a later release stays visible. Only a
/// known one can be run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Harness(Cow<'static, str>);

/// How git vx speaks with a harness. Each has one driver in `soldier/`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Claude,
    Codex,
    Opencode,
    Pi,
    /// The Agent Client Protocol. With no launch, the task has the command.
    Acp(Option<AcpLaunch>),
    /// Any command. Its output is plain text.
    Shell,
    /// A person does the work, so nothing is run.
    Manual,
}

/// How to make an agent's program speak ACP.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AcpLaunch {
    pub argument: &'static str,
    /// Lets its file tools reach one more folder, where it would not ask for that.
    pub folder_flag: Option<&'static str>,
}

/// When an agent says how many tokens it has used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenReports {
    AsItWorks,
    /// Only when a turn ends, so a limit on them cannot cut one short.
    AtTheEnd,
    /// Or not so that it can be relied on.
    Never,
}

/// The facts about a harness that need no code.
pub struct Description {
    /// Also the extension of its transcripts, and the name of its program if it has its own.
    pub name: &'static str,
    pub protocol: Protocol,
    pub agent: Option<Agent>,
}

/// The facts that only a coding agent has.
pub struct Agent {
    /// How a person logs in to it.
    pub login: &'static str,
    /// The arguments that ask it whether someone has.
    pub login_query: &'static [&'static str],
    logged_in_if: LoginSign,
    /// The argument before a conversation's id that opens its own interface on that conversation.
    pub resume_argument: &'static str,
    models: Models,
    /// Every effort that it knows. No agent rejects an unknown one, so git vx has to. Over
    /// ACP an agent lists its own as a turn begins.
    pub efforts: &'static [&'static str],
    pub tokens: TokenReports,
    /// It says what its tokens have cost, if it knows the model's price.
    pub reports_cost: bool,
    /// Where it looks for a project's skills, from the top of the checkout.
    pub skills_folder: &'static str,
    pub hooks: Option<Hooks>,
    /// How a project registers an MCP server with it, where `init` can do that.
    pub mcp: Option<McpFile>,
    /// What it writes in the home folder, which a strict sandbox must allow.
    pub state: &'static [State],
    /// A variable that moves its databases, which would otherwise lie among its settings.
    pub databases_variable: Option<&'static str>,
}

/// A folder in which an agent writes while it works.
pub struct State {
    /// Names the place of `folder`.
    pub variable: &'static str,
    /// That place without the variable, from the home folder.
    pub default: &'static str,
    /// Empty if the place is itself the folder.
    pub folder: &'static str,
    /// Where the folder holds settings too, only these entries may be written. A subfolder ends in `/`.
    pub only: Option<&'static [&'static str]>,
    /// The file with its login, which it rewrites when a token is renewed.
    pub login: Option<&'static str>,
}

/// Where an agent looks for a project's hooks.
pub struct Hooks {
    /// From the top of the checkout.
    pub file: &'static str,
    /// What a person must still do before a new hook runs.
    pub advice: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum McpFile {
    Claude,
    Codex,
    Opencode,
}

/// What shows, in the answer to a `login_query`, that someone is logged in.
enum LoginSign {
    ExitsZero,
    OutputLacks(&'static str),
    OutputStartsWith(&'static str),
    /// There is no such query.
    Unknown,
}

/// What `--model` may be.
enum Models {
    Any,
    /// Any `provider/model`.
    WithProvider,
    /// One of these, or what its driver recognises as a model's full name.
    Aliases(&'static [&'static str]),
}

impl Agent {
    /// `answer` is what the `login_query` printed, or None if it failed. The result is None where
    /// that does not tell.
    pub fn is_logged_in(&self, answer: Option<&str>) -> Option<bool> {
        match self.logged_in_if {
            LoginSign::ExitsZero => Some(answer.is_some()),
            LoginSign::OutputLacks(words) => Some(!answer?.contains(words)),
            LoginSign::OutputStartsWith(words) => Some(answer?.starts_with(words)),
            LoginSign::Unknown => None,
        }
    }

    /// It names a model as `provider/model`.
    pub fn needs_provider(&self) -> bool {
        matches!(self.models, Models::WithProvider)
    }

    /// None if its models have no aliases.
    pub fn model_aliases(&self) -> Option<&'static [&'static str]> {
        match self.models {
            Models::Aliases(aliases) => Some(aliases),
            Models::Any | Models::WithProvider => None,
        }
    }
}

impl Harness {
    pub const CLAUDE: Self = Self::named("claude");
    pub const CODEX: Self = Self::named("codex");
    pub const SHELL: Self = Self::named("shell");
    pub const ACP: Self = Self::named("acp");
    pub const MANUAL: Self = Self::named("manual");

    const fn named(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        DESCRIPTIONS
            .iter()
            .map(|description| Self::named(description.name))
    }

    /// Those that can be installed.
    pub fn agents() -> impl Iterator<Item = Self> {
        Self::all().filter(Self::has_own_program)
    }

    /// None for a name that this release does not know.
    pub fn known(name: &str) -> Option<Self> {
        Self::all().find(|harness| harness.name() == name)
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    pub fn description(&self) -> Option<&'static Description> {
        DESCRIPTIONS
            .iter()
            .find(|description| description.name == self.name())
    }

    pub fn protocol(&self) -> Option<Protocol> {
        Some(self.description()?.protocol)
    }

    /// None unless it is a coding agent, with a model and a conversation.
    pub fn agent(&self) -> Option<&'static Agent> {
        self.description()?.agent.as_ref()
    }

    /// Whether it runs its commands in a sandbox that it starts itself.
    pub fn has_own_sandbox(&self) -> bool {
        self.protocol() == Some(Protocol::Codex)
    }

    pub fn is_agent(&self) -> bool {
        self.agent().is_some()
    }

    /// Whether a task of this harness brings its own command.
    pub fn takes_a_command(&self) -> bool {
        *self == Self::SHELL || *self == Self::ACP
    }

    /// Whether it runs the program of its name.
    pub fn has_own_program(&self) -> bool {
        self.is_agent() && !self.takes_a_command()
    }

    pub fn speaks_acp(&self) -> bool {
        matches!(self.protocol(), Some(Protocol::Acp(_)))
    }

    pub fn token_reports(&self) -> TokenReports {
        self.agent()
            .map_or(TokenReports::Never, |agent| agent.tokens)
    }

    /// Whether its turns may have cost money of which nothing is known.
    pub fn spends_unseen(&self) -> bool {
        *self != Self::MANUAL && self.token_reports() == TokenReports::Never
    }
}

impl std::fmt::Display for Harness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
