//! Making camps ready, and giving them back.

pub mod causes;
pub mod confine;
pub mod equip;
pub mod merging;
mod overwrites;
pub mod provision;
pub mod replace;
pub mod scripts;
pub mod spare;
pub mod strike;
