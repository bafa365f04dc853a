//! Setting a repository up, what its hooks do, and looking it over.

mod block;
mod branches;
pub mod doctor;
pub mod edits;
pub mod git_hooks;
mod guards;
pub mod init;
pub mod kit;
pub mod manual;
mod mcp_files;
mod readiness;
pub mod repair;
pub mod repairs;
mod space;
pub mod stop_hook;
