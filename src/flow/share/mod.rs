//! Sharing the ledger through a remote, and working for other clones.

mod ability;
mod branches;
mod leases;
pub mod remote;
pub mod sync;
pub mod worker;
