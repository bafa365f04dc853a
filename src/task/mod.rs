//! The rules of the domain, as pure code: no I/O and no clock.

pub mod doings;
pub mod edit;
pub mod event;
mod fold;
mod following;
mod harness;
mod ids;
mod limit;
pub mod line;
pub mod marker;
mod next;
mod notice;
mod order;
pub mod pause;
mod phase;
pub mod race;
pub mod record;
mod rules;
mod setback;
mod state;
mod step;
#[cfg(test)]
pub mod story;
mod subject;
pub mod verdict;

pub use event::Text;
pub use harness::{AcpLaunch, Harness, McpFile, Protocol, State, TokenReports};
pub use ids::{AgentName, Branch, CloneId, ConversationId, EventId, Sha, Subfolder, TaskId};
pub use limit::{Age, Limit};
pub use next::next;
pub use notice::{Notice, NoticeKind};
pub use order::{Kind, LaneMode, LaneOrder, Order, Pane, SandboxLevel, Soldier, Source, Start};
pub use phase::Phase;
pub use rules::{Here, WhyNot, allows};
pub use setback::{Cause, Setback};
pub use state::{Message, Move, Run, Status, TASK_BRANCHES, Task};
pub use step::{Action, Flag, Step};
