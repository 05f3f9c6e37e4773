//! Explains the survivors of formal tests.

mod elaboration;
mod explain;
mod wording;

pub use explain::{FormalSearch, Setup};
