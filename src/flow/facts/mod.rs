//! What git shows of a task, and bringing the ledger into line with that.

mod arrival;
pub mod checkout;
pub mod commits;
pub mod judge;
pub mod ownership;
pub mod proof;
pub mod reconcile;
pub mod undoing;
