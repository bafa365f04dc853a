//! Installs hook scripts, and chains them to the user's own. What a hook does is a flow.

pub mod camps;
pub mod checkout;
pub mod trailer;
mod user;

pub use user::{is_executable, tracked_folder};
