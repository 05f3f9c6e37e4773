//! Works with the model that SymbiYosys has made for a formal task: what its properties can see, and what they cannot.

mod comparison;
mod cone;
mod hierarchy;
mod machine;
mod model;

pub use comparison::{BenchDifference, BenchFinding, BenchModel};
pub use hierarchy::BenchInstance;
pub use model::{Bench, BenchFile};
