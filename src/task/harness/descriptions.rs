//! The harnesses that this release knows.

use super::{
    AcpLaunch, Agent, Description, Hooks, LoginSign, McpFile, Models, Protocol, State, TokenReports,
};

/// What holds for an agent of which nothing is known but that it speaks ACP.
const ANY_ACP_AGENT: Agent = Agent {
    login: "the agent's own command for that",
    login_query: &[],
    logged_in_if: LoginSign::Unknown,
    resume_argument: "",
    models: Models::Any,
    efforts: &[],
    tokens: TokenReports::Never,
    reports_cost: false,
    skills_folder: ".agents/skills",
    hooks: None,
    state: &[],
    mcp: None,
    databases_variable: None,
};

pub(super) const DESCRIPTIONS: &[Description] = &[
    Description {
        name: "claude",
        protocol: Protocol::Claude,
        agent: Some(Agent {
            login: "`claude auth login`",
            login_query: &["auth", "status"],
            logged_in_if: LoginSign::ExitsZero,
            resume_argument: "--resume",
            models: Models::Aliases(&[
                "default", "best", "fable", "opus", "opusplan", "sonnet", "haiku",
            ]),
            efforts: &["low", "medium", "high", "xhigh", "max"],
            tokens: TokenReports::AsItWorks,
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
            mcp: Some(McpFile::Claude),
            databases_variable: None,
        }),
    },
    Description {
        name: "codex",
        protocol: Protocol::Codex,
        agent: Some(Agent {
            login: "`codex login`",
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
            tokens: TokenReports::AtTheEnd,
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
            mcp: Some(McpFile::Codex),
            databases_variable: Some("CODEX_SQLITE_HOME"),
        }),
    },
    Description {
        name: "opencode",
        protocol: Protocol::Opencode,
        agent: Some(Agent {
            login: "`opencode auth login`",
            login_query: &["auth", "list"],
            logged_in_if: LoginSign::OutputLacks(" 0 credentials"),
            resume_argument: "-s",
            models: Models::WithProvider,
            // They differ from provider to provider. These are all the names that it builds in.
            efforts: &[
                "none", "minimal", "low", "medium", "high", "xhigh", "max", "thinking",
            ],
            tokens: TokenReports::AsItWorks,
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
            mcp: Some(McpFile::Opencode),
            databases_variable: None,
        }),
    },
    Description {
        name: "pi",
        protocol: Protocol::Pi,
        agent: Some(Agent {
            login: "`pi`, then `/login`",
            // It prints its table of models only when it has a key for one of them.
            login_query: &["--list-models"],
            logged_in_if: LoginSign::OutputStartsWith("provider"),
            resume_argument: "--session",
            models: Models::WithProvider,
            efforts: &["off", "minimal", "low", "medium", "high", "xhigh", "max"],
            tokens: TokenReports::AsItWorks,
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
            mcp: None,
            databases_variable: None,
        }),
    },
    Description {
        name: "gemini",
        protocol: Protocol::Acp(Some(AcpLaunch {
            argument: "--acp",
            folder_flag: Some("--include-directories"),
        })),
        agent: Some(Agent {
            login: "`gemini`, then `/auth`",
            resume_argument: "--resume",
            tokens: TokenReports::AtTheEnd,
            state: &[State {
                variable: "GEMINI_CLI_HOME",
                default: "",
                folder: ".gemini",
                only: Some(&["tmp/", "history/"]),
                login: Some("oauth_creds.json"),
            }],
            ..ANY_ACP_AGENT
        }),
    },
    Description {
        name: "copilot",
        protocol: Protocol::Acp(Some(AcpLaunch {
            argument: "--acp",
            folder_flag: None,
        })),
        agent: Some(Agent {
            login: "`copilot login`",
            resume_argument: "--resume",
            tokens: TokenReports::AtTheEnd,
            state: &[State {
                variable: "COPILOT_HOME",
                default: ".copilot",
                folder: "",
                only: Some(&["session-state/", "logs/"]),
                login: None,
            }],
            ..ANY_ACP_AGENT
        }),
    },
    Description {
        name: "qwen",
        protocol: Protocol::Acp(Some(AcpLaunch {
            argument: "--acp",
            folder_flag: Some("--include-directories"),
        })),
        agent: Some(Agent {
            login: "`qwen`, then `/auth`",
            resume_argument: "--resume",
            tokens: TokenReports::AsItWorks,
            state: &[State {
                variable: "QWEN_HOME",
                default: ".qwen",
                folder: "",
                only: Some(&["projects/", "tmp/", "debug/"]),
                login: Some("oauth_creds.json"),
            }],
            ..ANY_ACP_AGENT
        }),
    },
    Description {
        name: "kimi",
        protocol: Protocol::Acp(Some(AcpLaunch {
            argument: "acp",
            folder_flag: None,
        })),
        agent: Some(Agent {
            login: "`kimi login`",
            resume_argument: "--session",
            tokens: TokenReports::Never,
            state: &[State {
                variable: "KIMI_CODE_HOME",
                default: ".kimi-code",
                folder: "",
                only: Some(&["sessions/", "logs/", "cache/", "session_index.jsonl"]),
                login: Some("credentials"),
            }],
            ..ANY_ACP_AGENT
        }),
    },
    Description {
        name: "acp",
        protocol: Protocol::Acp(None),
        agent: Some(ANY_ACP_AGENT),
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
