//! Looking at tasks and waiting for them. Looking starts nothing.

mod detours;
pub mod diff;
pub mod forecast;
pub mod group;
pub mod log;
mod prospects;
pub mod recent;
pub mod results;
pub mod task_view;
pub mod wait;
pub mod watcher;
