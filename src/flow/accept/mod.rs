//! Accepting a mission's work: landing it on its base, or shipping it as a pull request.

pub mod connection;
pub mod feedback;
pub mod land;
mod merge_queue;
pub mod post_merge;
pub mod pull_request;
mod pull_text;
pub mod pushed_name;
pub mod reading;
pub mod required_review;
pub mod review;
mod review_answer;
mod review_diff;
pub mod ship;
pub mod standing;
pub mod unattended;
mod writers;
