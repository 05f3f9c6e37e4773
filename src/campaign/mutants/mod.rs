//! Makes, loads and selects mutants.

pub mod add;
pub mod changed_lines;
pub mod filter;
pub mod generate;
pub mod load;
pub mod snippet;
pub mod unmutated;
