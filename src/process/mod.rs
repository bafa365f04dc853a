//! Child processes, locks and the operating system. The only module with `unsafe`.
//!
//! Every child starts from a `Job`. One that a soldier wrote or chose is supervised: `supervised`
//! reads its output and holds it to its limits, `control` brings a stop from another process, and
//! `keeper` and `family` see to it that none of its processes is left. Any other is a tool,
//! which `running` holds to its limits. `waiter` does the same for every wait for a lock. A job of
//! either kind may be confined by a `sandbox`.

pub mod capped;
pub mod commands;
pub mod control;
mod disk;
mod environment;
pub mod family;
mod files;
mod holder;
mod inheritance;
mod invocation;
mod job;
pub mod keeper;
mod lock;
mod postponed;
mod running;
pub mod sandbox;
mod session;
mod signals;
mod supervised;
mod system;
mod table;
mod tail;
pub mod thread;
mod timer;
pub mod trace;
mod waiter;
pub mod watch;

pub use disk::{entries, free_space, space_taken};
pub use environment::{Environment, own_binary};
pub use files::{
    append, open_all_to_owner, open_plain_file, open_to_owner, read_argument, read_bytes,
    read_text, remove, temporary_file, text_if_present, write_atomically, write_if_changed,
};
pub use holder::{Holder, RUNNER_VERB};
pub use invocation::Invocation;
pub use job::{Job, Limits, Role, Streams};
pub use lock::{Lock, most_held_at_once};
pub use postponed::PostponedSignals;
pub use running::{Running, TimedOut};
pub use session::take_inherited;
pub use signals::on_termination;
pub use supervised::{End, Observer, Stage, Stream};
pub use tail::Tail;
pub use trace::OrTrace;
pub use waiter::{LONGEST_WAIT, Patience, Tenure, Waiter, Wanted};
