//! Accepting a mission's work: landing it on its base, or shipping it as a pull request.

pub mod conflict_line;
pub mod connection;
pub mod feedback;
pub mod holds;
pub mod judging;
pub mod land;
mod merge_queue;
pub mod parents;
pub mod post_merge;
pub mod pull_request;
mod pull_text;
pub mod pushed_name;
pub mod reading;
mod recording;
pub mod required_review;
pub mod review;
mod review_answer;
mod review_diff;
pub mod rivals;
pub mod ship;
mod stack;
pub mod standing;
mod tickets;
pub mod unattended;
mod with_parents;
mod writers;
