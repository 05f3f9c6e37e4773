//! What an engineer does with one mutant: inspect it, replay it, accept a test for it, or waive it.

pub mod inspect;
pub mod replay;
pub mod suggestion;
mod waive;

pub use waive::{unwaive, waive};
