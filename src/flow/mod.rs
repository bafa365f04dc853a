//! The use cases, a folder for each subject. A module may call only those that are listed after it
//! here, and `tests/cli/layers.rs` holds that order.

pub mod lane;

pub mod setup;

pub mod share;

pub mod create;

pub mod steer;

pub mod look;

pub mod run;

pub mod accept;

pub mod examine;

pub mod prune;

pub mod camps;

pub mod facts;

pub mod project;

pub mod batch;

pub mod progress;
