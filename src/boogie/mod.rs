//! Parses Boogie programs, rewrites them in ways that keep their meaning, and puts faults into them.

mod assertion;
mod cursor;
mod declaration;
pub mod faults;
mod fixed_names;
mod generate;
mod lexer;
mod operators;
mod outline;
mod parser;
mod program;
mod text;
mod variant;

pub use assertion::{Assertion, AssertionKind, Place, Unproved};
pub use cursor::{Offer, offers};
pub use generate::{DrawRecipe, Weights, generate};
pub use lexer::with_true_positions;
pub use operators::{ChangeKind, OPERATORS, Operator, SOLVER_SEED};
pub use program::{Body, Program};
pub use variant::{Rewrite, Variant};

pub fn is_source(path: impl AsRef<std::path::Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bpl"))
}

#[cfg(test)]
mod tests;
