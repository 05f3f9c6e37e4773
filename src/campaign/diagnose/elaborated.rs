//! The design as the tests elaborate it. Simulations and formal tasks each have their own way to learn that.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use tokio::task::block_in_place;

use super::hierarchy::Hierarchy;
use super::structure::Structure;
use crate::campaign::exec::Executor;
use crate::error::bad_input;
use crate::mutant::Mutant;
use crate::tools::Simulator;
use crate::verilog::Design;
use crate::verilog::formal::Harness;
use crate::verilog::instrument::monitor::Monitors;
use crate::verilog::instrument::protocol::ResetAtStart;

pub struct Elaborated<'e> {
    pub executor: &'e Executor,
    pub monitors: Arc<Monitors>,
    pub hierarchy: Hierarchy,
    pub structure: Structure,
    pub harness: Harness,
    /// Some test has compiled these macros with another meaning than the parser assumed.
    pub mismatched_macros: BTreeSet<String>,
    pub starts: BTreeSet<ResetAtStart>,
}

impl<'e> Elaborated<'e> {
    /// Makes the monitors for the `survivors`. Until a `simulator` has run those, no instance is known.
    pub fn new(
        executor: &'e Executor,
        design: &Design,
        survivors: &[Arc<Mutant>],
        simulator: Simulator,
    ) -> Result<Self> {
        let (config, snapshot) = (&executor.project.config, &executor.workspaces.snapshot().folder.clone());
        let is_target = |path: &str| {
            config.targets.iter().any(|target| target == path)
                || survivors.iter().any(|mutant| mutant.source.path() == path)
        };
        let may_change = |path: &str| {
            let copy = snapshot.join(path);
            !config.testbenches.iter().any(|name| name == path) && copy.starts_with(snapshot) && copy.is_file()
        };
        let mut monitors = block_in_place(|| design.monitors(&is_target, &may_change, survivors, simulator));
        monitors
            .follow(&config.terms, config.design_top.as_deref())
            .map_err(|problem| bad_input!("{}: {problem}", config.path.display()))?;
        let (monitors, (structure, mismatched_macros, starts)) = (Arc::new(monitors), Default::default());
        let hierarchy = Hierarchy::of(Arc::clone(&monitors), Vec::new(), None);
        Ok(Self { executor, monitors, hierarchy, structure, harness: Harness::of(&[]), mismatched_macros, starts })
    }
}
