//! The rules of the domain, as pure code: no I/O and no clock.

pub mod brief;
pub mod event;
mod fold;
mod globs;
mod ids;
pub mod line;
pub mod marker;
mod order;
pub mod pause;
mod refusal;
pub mod secret;
mod state;
pub mod text;
pub mod verdict;

pub use globs::Globs;
pub use ids::{AgentName, Branch, CloneId, ConversationId, EventId, Sha, TaskId};
pub use order::{Harness, Kind, LaneMode, LaneOrder, Limit, Order, Pane, Soldier};
pub use refusal::{Code, Refusal};
pub use state::{Message, Run, Status, Task};
pub use text::Text;

/// Declares an enum whose variants are stored, shown and typed as fixed words.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, clap::ValueEnum)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] #[value(name = $word)] $variant),*
        }

        impl $name {
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }
    };
}
pub(crate) use words;
