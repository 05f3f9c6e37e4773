//! Has the project's simulator confirm what the prover says, whether that is a difference or a proof.

use anyhow::Result;
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use crate::campaign::exec::{Executor, Slot, saved_tests};
use crate::campaign::oracle::reports_failure;
use crate::mutant::Mutant;
use crate::pool::Lease;
use crate::prover::rehearsal::{Outputs, Rehearsal, disagree};
use crate::prover::testbench::TestbenchSpec;
use crate::prover::{CircuitPair, Stimulus, testbench};
use crate::store::attachments::ProverTest;
use crate::tools::{Simulator, text};
use crate::verilog::Outline;

/// Simulates one module on its own, with and without a mutant.
pub struct SimulatorCheck<'t> {
    pub executor: &'t Executor,
    pub simulator: Simulator,
    pub outlines: &'t [Outline],
    pub lease: &'t Lease,
    pub mutant: &'t Mutant,
    pub module: &'t str,
    pub parameters: &'t [(String, String)],
}

impl SimulatorCheck<'_> {
    fn spec<'s>(&'s self, name: &'s str, heading: &'s str) -> TestbenchSpec<'s> {
        let unset = (!self.simulator.is_four_state).then_some(false);
        TestbenchSpec { name, module: self.module, parameters: self.parameters, heading, unset }
    }

    /// Builds and runs the testbench `name`, whose source is `text`, and returns what it prints.
    async fn run(&self, name: &str, text: &str, is_mutated: bool) -> Result<String> {
        let Self { executor, simulator, outlines, module, .. } = *self;
        let file = format!("{name}.v");
        let Some((build, run)) = saved_tests::commands(&executor.project, outlines, simulator, (&file, name), module)
        else {
            return Ok(format!("the source of `{module}` is not known"));
        };
        let mut changes = vec![(file, text.as_bytes().to_vec())];
        changes.extend(is_mutated.then(|| (self.mutant.source.path().to_owned(), self.mutant.apply())));
        let mut workspace = executor.workspaces.get(self.lease, Slot::Plain).await?;
        executor.run_own_testbench(&mut workspace, &changes, &format!("{build} && {run}")).await
    }

    /// Checks a proof against a simulation on random inputs, and returns the reason not to believe it, if there is one.
    /// `original` caches the outputs of the unchanged module for the next mutant.
    pub async fn objection(
        &self,
        rehearsal: &Rehearsal<'_>,
        original: &OnceCell<Result<Outputs, String>>,
    ) -> Result<Option<String>> {
        let (spec, module) = (self.spec("bitmoth_rehearsal", ""), self.module);
        let testbench = rehearsal.testbench(&spec);
        let outputs = async |is_mutated| {
            let printed = self.run(spec.name, &testbench, is_mutated).await?;
            anyhow::Ok(Rehearsal::seen(&printed).ok_or_else(|| {
                let end = text::excerpt(text::tail(&printed, 2));
                format!("the simulator cannot run {module} on random inputs, to check the prover's model ({end})")
            }))
        };
        let checked_original = async || {
            anyhow::Ok(outputs(false).await?.and_then(|seen| {
                if disagree(&block_in_place(|| rehearsal.expected(spec.unset)), &seen, false) {
                    return Err(format!("on random inputs, {module} does not do in the simulator what Yosys has read"));
                }
                Ok(seen)
            }))
        };
        Ok(match original.get_or_try_init(checked_original).await? {
            Err(cause) => Some(cause.clone()),
            Ok(ours) => outputs(true).await?.map_or_else(Some, |theirs| {
                disagree(ours, &theirs, true)
                    .then(|| format!("on random inputs, the simulator sees {module} differ where the prover does not"))
            }),
        })
    }

    /// Returns a testbench that applies the `stimulus`, if it passes the original and fails the mutant.
    pub async fn test(&self, pair: &CircuitPair<'_>, stimulus: Stimulus) -> Result<Option<ProverTest>> {
        let Self { simulator, mutant, module, .. } = *self;
        let name = format!("catch_{}", mutant.id);
        let heading = format!(
            "Fails if {module} has this bug, at {}:\n  {}\n{}{}.",
            mutant.location(),
            text::plain(mutant.summary().as_bytes()),
            saved_tests::SIMULATOR,
            simulator.name
        );
        let Some(text) = block_in_place(|| testbench::write(pair, stimulus, &self.spec(&name, &heading))) else {
            return Ok(None);
        };
        let passed = self.run(&name, &text, false).await?;
        if !passed.lines().any(|line| line == "PASS") || passed.lines().any(reports_failure) {
            if !passed.contains("FAIL") {
                let end = text::excerpt(text::tail(&passed, 2));
                self.executor.events.warn(format!("a testbench from the prover does not run: {end}")).await;
            }
            return Ok(None);
        }
        let failed = self.run(&name, &text, true).await?;
        Ok(failed.lines().find(|line| line.starts_with("FAIL")).map(|failure| ProverTest {
            name,
            text,
            module: module.to_owned(),
            failure: failure.to_owned(),
        }))
    }
}
