//! The program behind a soldier: an open name, and a description for each name that this release
//! knows. The module comment of `soldier` says how to add one.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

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
    /// Any command. Its output is plain text.
    Shell,
    /// A person does the work, so nothing is run.
    Manual,
}

/// The facts about a harness that need no code.
pub struct Description {
    /// Also the extension of its transcripts, and the name of its program if it is an agent.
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
    /// Every effort that it knows. No agent rejects an unknown one, so git vx has to.
    pub efforts: &'static [&'static str],
    /// It reports its tokens only when a turn ends, so a limit on them cannot cut one short.
    pub counts_tokens_late: bool,
    /// It says what its tokens have cost, if it knows the model's price.
    pub reports_cost: bool,
    /// Where it looks for a project's skills, from the top of the checkout.
    pub skills_folder: &'static str,
    pub hooks: Option<Hooks>,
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

/// What shows, in the answer to a `login_query`, that someone is logged in.
enum LoginSign {
    ExitsZero,
    OutputLacks(&'static str),
    OutputStartsWith(&'static str),
}

/// What `--model` may be.
enum Models {
    Any,
    /// Any `provider/model`.
    WithProvider,
    /// One of these, or what its driver recognises as a model's full name.
    Aliases(&'static [&'static str]),
}

const DESCRIPTIONS: &[Description] = &[
    Description {
        name: "claude",
        protocol: Protocol::Claude,
        agent: Some(Agent {
            login: "claude auth login",
            login_query: &["auth", "status"],
            logged_in_if: LoginSign::ExitsZero,
            resume_argument: "--resume",
            models: Models::Aliases(&[
                "default", "best", "fable", "opus", "opusplan", "sonnet", "haiku",
            ]),
            efforts: &["low", "medium", "high", "xhigh", "max"],
            counts_tokens_late: false,
            reports_cost: true,
            skills_folder: ".claude/skills",
            hooks: Some(Hooks {
                file: ".claude/settings.json",
                advice: None,
            }),
            state: &[State {
                variable: "CLAUDE_CONFIG_DIR",
                default: ".claude",
                folder: "",
                only: Some(&["projects/"]),
                login: Some(".credentials.json"),
            }],
            databases_variable: None,
        }),
    },
    Description {
        name: "codex",
        protocol: Protocol::Codex,
        agent: Some(Agent {
            login: "codex login",
            login_query: &["login", "status"],
            logged_in_if: LoginSign::ExitsZero,
            resume_argument: "resume",
            // It can be pointed at any provider, so a model need not be in its catalogue.
            models: Models::Any,
            efforts: &[
                "none",
                "minimal",
                "low",
                "medium",
                "high",
                "xhigh",
                "max",
                "ultra",
                "persistent",
            ],
            counts_tokens_late: true,
            reports_cost: false,
            skills_folder: ".agents/skills",
            hooks: Some(Hooks {
                file: ".codex/hooks.json",
                advice: Some("Codex runs the Stop hook only once you have trusted it there."),
            }),
            state: &[State {
                variable: "CODEX_HOME",
                default: ".codex",
                folder: "",
                only: Some(&["sessions/", "thread-writer-locks/", "installation_id"]),
                login: Some("auth.json"),
            }],
            databases_variable: Some("CODEX_SQLITE_HOME"),
        }),
    },
    Description {
        name: "opencode",
        protocol: Protocol::Opencode,
        agent: Some(Agent {
            login: "opencode auth login",
            login_query: &["auth", "list"],
            logged_in_if: LoginSign::OutputLacks(" 0 credentials"),
            resume_argument: "-s",
            models: Models::WithProvider,
            // They differ from provider to provider. These are all the names that it builds in.
            efforts: &[
                "none", "minimal", "low", "medium", "high", "xhigh", "max", "thinking",
            ],
            counts_tokens_late: false,
            reports_cost: true,
            skills_folder: ".agents/skills",
            hooks: None,
            state: &[
                State {
                    variable: "XDG_DATA_HOME",
                    default: ".local/share",
                    folder: "opencode",
                    only: None,
                    login: Some("auth.json"),
                },
                State {
                    variable: "XDG_STATE_HOME",
                    default: ".local/state",
                    folder: "opencode",
                    only: None,
                    login: None,
                },
                State {
                    variable: "XDG_CONFIG_HOME",
                    default: ".config",
                    folder: "opencode",
                    only: Some(&[]),
                    login: None,
                },
            ],
            databases_variable: None,
        }),
    },
    Description {
        name: "pi",
        protocol: Protocol::Pi,
        agent: Some(Agent {
            login: "pi, then /login",
            // It prints its table of models only when it has a key for one of them.
            login_query: &["--list-models"],
            logged_in_if: LoginSign::OutputStartsWith("provider"),
            resume_argument: "--session",
            models: Models::WithProvider,
            efforts: &["off", "minimal", "low", "medium", "high", "xhigh", "max"],
            counts_tokens_late: false,
            reports_cost: true,
            skills_folder: ".agents/skills",
            hooks: None,
            state: &[State {
                variable: "PI_CODING_AGENT_DIR",
                default: ".pi/agent",
                folder: "",
                only: Some(&["sessions/"]),
                login: Some("auth.json"),
            }],
            databases_variable: None,
        }),
    },
    Description {
        name: "shell",
        protocol: Protocol::Shell,
        agent: None,
    },
    Description {
        name: "manual",
        protocol: Protocol::Manual,
        agent: None,
    },
];

impl Agent {
    /// `answer` is what the `login_query` printed, or None if it failed. The result is None where
    /// that does not tell.
    pub fn is_logged_in(&self, answer: Option<&str>) -> Option<bool> {
        match self.logged_in_if {
            LoginSign::ExitsZero => Some(answer.is_some()),
            LoginSign::OutputLacks(words) => Some(!answer?.contains(words)),
            LoginSign::OutputStartsWith(words) => Some(answer?.starts_with(words)),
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
    pub const MANUAL: Self = Self::named("manual");

    const fn named(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        DESCRIPTIONS
            .iter()
            .map(|description| Self::named(description.name))
    }

    pub fn agents() -> impl Iterator<Item = Self> {
        Self::all().filter(Self::is_agent)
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

    /// None unless it is a coding agent, with a program of its own, a model and a conversation.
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
}

impl std::fmt::Display for Harness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
