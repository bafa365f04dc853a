//! Text for people, and the only code that prints. Each file turns one kind of answer into a `Page`.

pub mod diff;
pub mod editor;
pub mod forecast;
pub mod gist;
pub mod graph;
pub mod inbox;
pub mod lane;
pub mod models;
mod output;
pub mod page;
mod progress;
pub mod prune;
mod race;
pub mod recent;
pub mod results;
pub mod review;
pub mod setup;
pub mod step;
pub mod task;
pub mod transcript;
mod ui;

pub use output::Output;
pub use page::{Colors, Page, Tone};
pub use progress::Narrator;
pub use ui::{Format, Ui};
