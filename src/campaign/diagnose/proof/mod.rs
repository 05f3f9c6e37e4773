//! Gives a survivor to the prover, which shows it to be equivalent or finds the inputs that tell it from the original.

pub mod builds;
mod comparison;
mod models;
mod prove;
mod simulator_check;

pub use comparison::ProofSearch;
pub use models::Models;
