//! What a commander, or a soldier, says to a task that exists. There is a file for each verb.

pub mod ask;
pub mod attach;
pub mod decide;
pub mod exec;
pub mod finish;
pub mod prompt;
pub mod redispatch;
pub mod resume;
pub mod review;
pub mod ship_with_fixes;
pub mod start;
pub mod stop;
pub mod verify_on_request;
pub mod vet;
pub mod watch;
