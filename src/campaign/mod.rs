//! A campaign: puts bugs into a design, and learns which of them the tests miss.

mod agenda;
mod attempt;
mod basis;
mod calibration;
mod catalogue;
pub mod demo;
mod event;
mod filter;
pub mod inspect;
mod judge;
mod lab;
mod mutate;
mod pace;
mod plan;
pub mod prep;
mod project;
mod proof;
pub mod replay;
pub mod review;
mod run;
mod sandbox;
mod snippet;
mod standing;
mod trial;

pub use agenda::Agenda;
pub use basis::{Basis, digest_of, forget_other_conditions};
use calibration::Calibration;
pub use event::{Event, Events, Phase, Task};
pub use filter::Filter;
pub use judge::reports_failure;
pub use mutate::{Mutated, Selection, mutate};
pub use pace::Pace;
pub use project::Project;
pub use run::{Calibrated, Run};
pub use standing::{Entry, Standing};
