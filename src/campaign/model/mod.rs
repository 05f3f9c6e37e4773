//! Asks a language model for mutants, and for a test that catches a survivor.

pub mod conversation;
pub mod mutants;
pub mod python_safety;
pub mod test_request;
