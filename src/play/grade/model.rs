//! The prover's model of a design in Play.

use crate::prover::{Circuit, CircuitPair, Driving};

pub struct Model {
    pub circuit: Circuit,
    pub resets: Vec<(String, bool)>,
}

impl Model {
    /// Only the reference says which inputs are clocks, so that a design cannot choose how it is tested.
    pub fn driving(&self) -> Driving {
        Driving::of(&[&self.circuit], &self.resets, None)
    }

    pub fn with<'p>(&'p self, design: &'p Circuit) -> CircuitPair<'p> {
        CircuitPair { original: &self.circuit, mutant: design, driving: self.driving() }
    }
}
