//! Making tasks: one from the command line, or a whole plan in one transaction.

pub mod add;
mod base;
mod brought;
pub mod draft;
pub mod edit;
pub mod issues;
mod race;
pub mod revert;
