//! git vx with the real outside programs. Only the model behind an agent is scripted. Run it
//! through `tests/real/run`.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod acp;
mod agents;
mod disks;
mod engines;
mod forge_rules;
mod forges;
mod gitea;
mod habits;
mod hook_managers;
mod lanes;
mod limits;
mod mcp;
mod outside;
mod reviewers;
mod sandbox;
mod scanner;
mod subfolders;
mod tampering;
mod terminal;
mod toolchains;
mod upgrade;
mod workers;
mod worktrees;

use outside::{Running, repo, scripted, serve};
