//! Running tasks: the queue, the start of a runner, and the runner itself.

mod after_proof;
mod briefing;
mod budget;
mod follower;
mod last_words;
pub mod launch;
pub mod notify;
pub mod obstacles;
mod oversight;
pub mod provider;
mod pull_watch;
pub mod queue;
mod races;
pub mod runner;
pub mod sessions;
mod setbacks;
pub mod shipping;
mod straying;
mod test_runs;
mod turn;
pub mod upkeep;

pub use oversight::Oversight;
