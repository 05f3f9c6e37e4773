//! The code that bitmoth adds to a design, to choose a mutant and to learn what a simulation did.

pub mod file_probe;
pub mod guard;
pub mod hang_counter;
pub mod monitor;
pub mod protocol;
