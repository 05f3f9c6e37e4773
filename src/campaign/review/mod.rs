//! What an engineer does with verdicts: audit some, or inspect one mutant, replay it, accept a test for it or waive it.

pub mod audit;
pub mod inspect;
pub mod replay;
pub mod suggestion;
mod waive;

pub use waive::{Signer, add_rule, remove_rule, unwaive, waive};
