//! Robustness: rewrites a Boogie program without changing its meaning, and learns which proofs depend on the wording.

mod compare;
mod conduct;
mod event;
pub mod example;
mod figures;
mod lab;
mod order;
mod shrink;
mod study;

pub use compare::{Difference, Effort, Run, Standing, Witness};
pub use conduct::Job;
pub use event::{Event, Phase};
pub use figures::{Figures, Finding, Share, Tested};
pub use lab::{Lab, Options, stem};
pub use order::{Order, read_program, read_weights};
pub use study::{Study, Trial, Verdict};
