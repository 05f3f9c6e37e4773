//! Parses Boogie programs, and rewrites them in ways that keep their meaning.

mod cursor;
mod declaration;
mod generate;
mod lexer;
mod operators;
mod outline;
mod parser;
mod program;
mod text;
mod variant;

pub use cursor::{Offer, offers};
pub use generate::{DrawRecipe, Weights, generate};
pub use operators::{OPERATORS, Operator};
pub use program::Body;
pub use variant::{Rewrite, Variant};

pub fn is_source(path: impl AsRef<std::path::Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bpl"))
}

#[cfg(test)]
mod tests;
